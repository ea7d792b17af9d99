"""How well each word of a pair is covered by the other side."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.text.spans import Span
from manyways.text.words import word_spans

Floats = NDArray[np.float32]

_FULL_WEIGHT = 8  # letters; a shorter word is likelier to be grammar, and says less
_REACH = 2  # words, over which a neighbour's evidence fades by a factor of e
_PAUSES = dict.fromkeys(",;:()—–،，、", 1.5) | dict.fromkeys(".!?…|。！？؟।", 4.0)  # in words


class Coverage(NamedTuple):
    """One side's words, seen from the other side."""

    words: list[Span]
    best: Floats  # (W, layers): the cosine with the closest subword there
    gap: Floats  # (W, layers): how much closer that subword is to its own favourite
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
    source: Coverage
    target: Coverage

    @property
    def sides(self) -> tuple[Coverage, Coverage]:
        return self.source, self.target


def cover(text: str, subwords: list[Span], cosines: Floats) -> Coverage:
    """`cosines` is (layers, this side's subwords, the other's)."""
    best = cosines.max(2)
    # A word with no counterpart still has a closest subword, but that one is already taken.
    gap = np.take_along_axis(cosines.max(1), cosines.argmax(2), axis=1) - best
    words = word_spans(text)
    word, subword = np.array(words)[:, None], np.array(subwords)[None]
    shares = ((subword[..., 0] < word[..., 1]) & (word[..., 0] < subword[..., 1])).astype(
        np.float32
    )
    unseen = ~shares.any(1)  # the tokenizer drops some characters
    shares[unseen] = 1
    shares /= shares.sum(1, keepdims=True)
    lengths = np.array([len(text[a:b].encode()) for a, b in words], dtype=np.float32)
    # A mark keeps to the words before it.
    steps = [1 + _PAUSES.get(text[a:b], 0) for a, b in words]
    places = np.cumsum([0, *steps[:-1]], dtype=np.float32)
    weights = np.minimum(lengths / _FULL_WEIGHT, 1)
    return Coverage(words, shares @ best.T, shares @ gap.T, weights, places)
