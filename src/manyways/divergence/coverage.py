"""How well each word of a pair is covered by the other side, in an encoder's vectors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyways.batches import batches
from manyways.divergence.encoder import Encoder
from manyways.formats.units import Texts
from manyways.text.words import Span, word_spans

Floats = NDArray[np.float32]

_FULL_WEIGHT = 8  # letters; a shorter word is likelier to be grammar, and says less
_REACH = 2  # words, over which a neighbour's evidence fades by a factor of e
_PAUSES = dict.fromkeys(",;:()—–،，、", 1.5) | dict.fromkeys(".!?…|。！？؟।", 4.0)  # in words

_BATCH_PAIRS, _BATCH_CHARACTERS = 512, 50_000  # whose subword vectors are held at once


class WordCoverage(NamedTuple):
    """One side's words, seen from the other side."""

    words: list[Span]
    best: Floats  # (W, layers): the cosine with the closest subword there
    gap: Floats  # (W, layers): how much closer that subword is to its own best match
    weights: Floats  # (W,)
    places: Floats  # (W,): punctuation puts words further apart

    def nearby(self, values: Floats, reach: float = _REACH, weighted: bool = True) -> Floats:
        """Average over neighbours, because what is added or left out is mostly a phrase."""
        kernel = np.exp(-np.abs(self.places[:, None] - self.places) / reach)
        kernel *= self.weights if weighted else 1
        return kernel / kernel.sum(1, keepdims=True) @ values

    def features(self) -> Floats:
        own = np.hstack([self.best, self.gap])
        shortness = np.full((len(own), 1), len(own) ** -0.5, dtype=np.float32)
        return np.hstack([own, self.nearby(own), shortness])


class Evidence(NamedTuple):
    cosine: float  # of the two sentence vectors
    sides: tuple[WordCoverage, WordCoverage]  # the source and the target


class Comparison(NamedTuple):
    pair: Texts
    cosine: float  # of the two sentence vectors
    grid: Floats  # (layers, source subwords, target subwords): their cosines
    source_spans: list[Span]  # of the subwords
    target_spans: list[Span]

    def evidence(self) -> Evidence:
        source = _word_coverage(self.pair[0], self.source_spans, self.grid)
        target = _word_coverage(self.pair[1], self.target_spans, self.grid.transpose(0, 2, 1))
        return Evidence(self.cosine, (source, target))


def compare(encoder: Encoder, pairs: Iterable[Texts]) -> Iterator[Comparison]:
    for batch in batches(pairs, _BATCH_PAIRS, _BATCH_CHARACTERS, lambda pair: sum(map(len, pair))):
        yield from _compare_batch(encoder, batch)


def _compare_batch(encoder: Encoder, pairs: Sequence[Texts]) -> list[Comparison]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    encoded = dict(zip(texts, encoder.encode(texts), strict=True))
    sides = [(encoded[source], encoded[target]) for source, target in pairs]
    cosines, *grids = _copy_to_host(
        torch.stack([source.sentence @ target.sentence for source, target in sides]),
        *(source.tokens @ target.tokens.mT for source, target in sides),
    )
    return [
        Comparison(pair, float(cosine), grid, source.spans, target.spans)
        for pair, cosine, grid, (source, target) in zip(pairs, cosines, grids, sides, strict=True)
    ]


def _copy_to_host(*tensors: Tensor) -> list[Floats]:
    """Copy them as one, because each copy waits for a GPU to finish."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]


def _word_coverage(text: str, subwords: list[Span], cosines: Floats) -> WordCoverage:
    """`cosines` is (layers, this side's subwords, the other's)."""
    best = cosines.max(2)
    # A word with no counterpart still has a closest subword, but that one is already taken.
    gap = np.take_along_axis(cosines.max(1), cosines.argmax(2), axis=1) - best
    words = word_spans(text)
    word, subword = np.array(words)[:, None], np.array(subwords)[None]
    overlaps = (subword[..., 0] < word[..., 1]) & (word[..., 0] < subword[..., 1])
    shares = overlaps.astype(np.float32)
    unseen = ~shares.any(1)  # the tokenizer drops some characters
    shares[unseen] = 1
    shares /= shares.sum(1, keepdims=True)
    lengths = np.array([len(text[a:b].encode()) for a, b in words], dtype=np.float32)
    # The pause comes after a punctuation mark, which so belongs to the words before it.
    steps = [1 + _PAUSES.get(text[a:b], 0) for a, b in words]
    places = np.cumsum([0, *steps[:-1]], dtype=np.float32)
    weights = np.minimum(lengths / _FULL_WEIGHT, 1)
    return WordCoverage(words, shares @ best.T, shares @ gap.T, weights, places)
