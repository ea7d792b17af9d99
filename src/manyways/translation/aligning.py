"""Which words of a translation come from which words of its source, by the model's attention."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.engines.torch import Engine, Request
from manyways.models.tokenizer import Tokenizer
from manyways.networks.search import Hypothesis
from manyways.text.words import Span, word_spans
from manyways.translation.masking import Masked

Matrix = NDArray[np.float64]

_BATCH = 32
_SAME_SPELLING = 2.0  # outweighs attention


class Words(NamedTuple):
    text: str
    spans: list[Span]  # punctuation marks count, and a stand-in is one word

    @classmethod
    def of(cls, text: str, masked: Masked) -> "Words":
        return cls(text, word_spans(masked.blanked(text, "x")))

    @property
    def spellings(self) -> list[str]:
        return [self.text[start:end].casefold() for start, end in self.spans]

    @property
    def is_sign(self) -> NDArray[np.bool_]:
        return np.array([not any(map(str.isalnum, word)) for word in self.spellings], dtype=bool)


class Alignment(NamedTuple):
    source: Words
    target: Words
    weights: Matrix  # (target words, source words); each row sums to 1


def align(
    pairs: Sequence[tuple[Masked, str]], engine: Engine, tokenizer: Tokenizer
) -> Iterator[Alignment]:
    for start in range(0, len(pairs), _BATCH):
        batch = pairs[start : start + _BATCH]
        requests = [Request(tokenizer.encode_source(masked.text)) for masked, _ in batch]
        targets = [Hypothesis(tokenizer.encode_target(text), 0) for _, text in batch]
        for (masked, text), attention in zip(
            batch, engine.attention(requests, targets), strict=True
        ):
            source, target = Words.of(masked.text, masked), Words.of(text, masked)
            by_token = np.array(attention)
            rows = _membership(target, tokenizer.encode_target, by_token.shape[0])
            columns = _membership(source, tokenizer.encode_source, by_token.shape[1])
            yield Alignment(source, target, _sharpened(rows @ by_token @ columns.T, source, target))


def _membership(words: Words, encode: Callable[[str], list[int]], tokens: int) -> Matrix:
    """(words, tokens). Encoding each beginning of the text finds offsets for any tokenizer."""
    ends = [len(encode(words.text[:end])) - 1 for end in (0, *(end for _, end in words.spans))]
    matrix = np.zeros((len(words.spans), tokens))
    for row, (start, end) in zip(matrix, itertools.pairwise(ends), strict=True):
        row[max(min(start, end - 1), 0) : end] = 1  # two words may share a token
    return matrix


def _sharpened(weights: Matrix, source: Words, target: Words) -> Matrix:
    # Attention rests on punctuation when it needs nothing, and on some words all the time.
    weights = weights * np.where(target.is_sign[:, None] == source.is_sign, 1, 0.01) + 1e-9
    weights /= weights.sum(1, keepdims=True)
    weights /= np.sqrt(weights.sum(0, keepdims=True) + 0.1)
    weights /= weights.sum(1, keepdims=True)
    ours, theirs = np.array(source.spellings, dtype=str), np.array(target.spellings, dtype=str)
    telling = np.array([len(word) > 3 or not word.isalpha() for word in ours], dtype=bool)
    weights += _SAME_SPELLING * ((theirs[:, None] == ours) & telling) * np.maximum(weights, 0.2)
    return weights / weights.sum(1, keepdims=True)
