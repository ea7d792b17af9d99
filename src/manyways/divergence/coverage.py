"""How well each word of a pair is covered by the other side, in an encoder's vectors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyways.batches import batches, group_by_length
from manyways.divergence.encoder import Encoded, Encoder
from manyways.divergence.word_errors import WordErrorNetwork, interact, subword_shares
from manyways.formats.units import Texts
from manyways.text.words import Span, whole_word_spans

Floats = NDArray[np.float32]

_FULL_WEIGHT = 8  # letters; a shorter word is likelier to be grammar, and says less
_REACH = 2  # words, over which a neighbour's evidence fades by a factor of e
_PAUSES = dict.fromkeys(",;:()—–،，、", 1.5) | dict.fromkeys(".!?…|。！？؟।", 4.0)  # in words

_BATCH_PAIRS, _BATCH_CHARACTERS = 512, 50_000  # whose subword vectors are held at once
_NETWORK_SUBWORDS = 1024  # of one side, at once
_UPPER_LAYERS = slice(-3, None)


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
    words: tuple[list[Span], list[Span]]
    logits: list[Floats]  # of the network, if there is one: `Logits.of_pair`

    def evidence(self) -> Evidence:
        grids = self.grid, self.grid.transpose(0, 2, 1)
        subwords = self.source_spans, self.target_spans
        source, target = map(_word_coverage, self.pair, self.words, subwords, grids)
        return Evidence(self.cosine, (source, target))


def compare(
    encoder: Encoder, pairs: Iterable[Texts], network: WordErrorNetwork | None = None
) -> Iterator[Comparison]:
    for batch in batches(pairs, _BATCH_PAIRS, _BATCH_CHARACTERS, lambda pair: sum(map(len, pair))):
        yield from _compare_batch(encoder, batch, network)


def _compare_batch(
    encoder: Encoder, pairs: Sequence[Texts], network: WordErrorNetwork | None
) -> list[Comparison]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    encoded = dict(zip(texts, encoder.encode(texts), strict=True))
    sides = [(encoded[source], encoded[target]) for source, target in pairs]
    words = [(whole_word_spans(source), whole_word_spans(target)) for source, target in pairs]
    logits = _run_network(network, sides, words) if network else [[] for _ in pairs]
    cosines, *arrays = _copy_to_host(
        torch.stack([source.sentence @ target.sentence for source, target in sides]),
        *(one.tokens[_UPPER_LAYERS] @ other.tokens[_UPPER_LAYERS].mT for one, other in sides),
        *(tensor for tensors in logits for tensor in tensors),
    )
    copies = iter(arrays[len(pairs) :])
    return [
        Comparison(
            pairs[at],
            float(cosines[at]),
            arrays[at],
            source.spans,
            target.spans,
            words[at],
            [next(copies) for _ in logits[at]],
        )
        for at, (source, target) in enumerate(sides)
    ]


@torch.no_grad()
def _run_network(
    network: WordErrorNetwork,
    sides: list[tuple[Encoded, Encoded]],
    words: list[tuple[list[Span], list[Span]]],
) -> list[list[Tensor]]:
    found: list[list[Tensor]] = [[] for _ in sides]
    lengths = [max(len(source.spans), len(target.spans)) for source, target in sides]
    for group in group_by_length(lengths, _NETWORK_SUBWORDS):
        logits = network(*interact([sides[at] for at in group], [words[at] for at in group]))
        for row, at in enumerate(group):
            found[at] = logits.of_pair(row, *map(len, words[at]))
    return found


def _copy_to_host(*tensors: Tensor) -> list[Floats]:
    """Copy them as one, because each copy waits for a GPU to finish."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]


def _word_coverage(
    text: str, words: list[Span], subwords: list[Span], cosines: Floats
) -> WordCoverage:
    """`cosines` is (layers, this side's subwords, the other's)."""
    best = cosines.max(2)
    # A word with no counterpart still has a closest subword, but that one is already taken.
    gap = np.take_along_axis(cosines.max(1), cosines.argmax(2), axis=1) - best
    shares = subword_shares(words, subwords)
    lengths = np.array([len(text[a:b].encode()) for a, b in words], dtype=np.float32)
    # The pause comes after a punctuation mark, which so belongs to the words before it.
    steps = [1 + _PAUSES.get(text[a:b], 0) for a, b in words]
    places = np.cumsum([0, *steps[:-1]], dtype=np.float32)
    weights = np.minimum(lengths / _FULL_WEIGHT, 1)
    return WordCoverage(words, shares @ best.T, shares @ gap.T, weights, places)
