"""From pairs of texts to evidence, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from manyways.corpus.pair import Texts
from manyways.divergence.encoding.encoder import Encoder
from manyways.divergence.encoding.evidence import Evidence, Floats, cover
from manyways.grouping import batches
from manyways.text.spans import Span

_PAIRS, _CHARACTERS = 512, 50_000  # whose subword vectors are held at once


class Comparison(NamedTuple):
    pair: Texts
    cosine: float  # of the two sentence vectors
    grid: Floats  # (layers, source subwords, target subwords): their cosines
    source_spans: list[Span]  # of the subwords
    target_spans: list[Span]

    def evidence(self) -> Evidence:
        return Evidence(
            self.cosine,
            cover(self.pair[0], self.source_spans, self.grid),
            cover(self.pair[1], self.target_spans, self.grid.transpose(0, 2, 1)),
        )


def compare(encoder: Encoder, pairs: Iterable[Texts]) -> Iterator[Comparison]:
    for batch in batches(pairs, _PAIRS, _CHARACTERS, lambda pair: len(pair[0]) + len(pair[1])):
        yield from _compared(encoder, batch)


def _compared(encoder: Encoder, pairs: Sequence[Texts]) -> list[Comparison]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    encoded = dict(zip(texts, encoder.encode(texts), strict=True))
    sides = [(encoded[source], encoded[target]) for source, target in pairs]
    cosines, *grids = _on_host(
        torch.stack([source.sentence @ target.sentence for source, target in sides]),
        *(source.tokens @ target.tokens.mT for source, target in sides),
    )
    return [
        Comparison(pair, float(cosine), grid, source.spans, target.spans)
        for pair, cosine, grid, (source, target) in zip(pairs, cosines, grids, sides, strict=True)
    ]


def _on_host(*tensors: Tensor) -> list[Floats]:
    """Copy them as one, because each copy waits for a GPU to finish."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]
