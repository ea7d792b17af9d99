"""Kneser-Ney n-gram language models, and their cross-entropy difference (Moore and Lewis 2010)."""

import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.batches import Indices, batches
from manyways.text.words import word_spans

UNKNOWN, START, END = range(3)

Floats = NDArray[np.float64]
ORDER = 5
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])

BATCH_TEXTS, BATCH_CHARACTERS = 4096, 500_000


class EncodedTexts(NamedTuple):
    ids: Indices  # all texts in a row, each between START and END
    starts: Indices  # where each text's START is


class NgramVocabulary:
    """Every word of `texts`, in its own letter case. Any other is UNKNOWN."""

    def __init__(self, texts: Iterable[str]) -> None:
        distinct = dict.fromkeys(itertools.chain.from_iterable(map(_words, texts)))
        self._ids = {word: number for number, word in enumerate(distinct, END + 1)}

    def __len__(self) -> int:
        return END + 1 + len(self._ids)

    def encode(self, texts: Iterable[str]) -> EncodedTexts:
        row, find = list[int](), self._ids.get
        for text in texts:
            row += [START, *[find(word, UNKNOWN) for word in _words(text)], END]
        ids = np.array(row, dtype=np.int64)
        return EncodedTexts(ids, np.flatnonzero(ids == START))


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text)
    return [text[start:end] for start, end in word_spans(text)]


class Difference:
    """Scores H_unlike - H_like in nats a word: above 0, a text is more like the first sample.

    Both models know the words of both samples, so they are distributions over the same events.
    """

    def __init__(self, like: Sequence[str], unlike: Sequence[str], order: int = ORDER) -> None:
        self._vocabulary = vocabulary = NgramVocabulary([*like, *unlike])
        self._like = KneserNey(vocabulary.encode(like), len(vocabulary), order)
        self._unlike = KneserNey(vocabulary.encode(unlike), len(vocabulary), order)

    def score(self, texts: Iterable[str]) -> Floats:
        scores = [np.empty(0)]
        for batch in batches(texts, BATCH_TEXTS, BATCH_CHARACTERS, len):
            encoded = self._vocabulary.encode(batch)
            like, unlike = (model.cross_entropies(encoded) for model in (self._like, self._unlike))
            scores.append(unlike - like)
        return np.concatenate(scores)


class _Counts(NamedTuple):
    keys: Indices
    counts: Indices


class _Order(NamedTuple):
    keys: Indices
    discounted: Floats  # the first term, for each key
    backoffs: Floats  # for each history; 1 if nothing ever followed it


class KneserNey:
    """An n-gram model with interpolated, modified Kneser-Ney smoothing (Chen and Goodman 1998).

    With c the adjusted count, and h' the history h without its first word:

        p(w | h) = (c(hw) - D(c(hw))) / c(h.) + backoff(h) p(w | h')

    The n-grams of each order are one sorted array of keys. A key is `history * V + word`, where
    `history` is the place of the first n - 1 words in the order below, so no two n-grams collide.
    """

    def __init__(self, texts: EncodedTexts, vocabulary_size: int, order: int = ORDER) -> None:
        self._size = vocabulary_size
        self._orders: list[_Order] = []
        histories = 1  # of unigrams: the empty one
        for counts in _adjusted_counts(texts.ids, vocabulary_size, order):
            self._orders.append(_estimate(counts, histories, vocabulary_size))
            histories = len(counts.keys)

    def probabilities(self, texts: EncodedTexts) -> Floats:
        """Return each id's probability after those before it in its text. START's is 1."""
        ids = texts.ids
        probabilities = np.full(len(ids), 1 / (self._size - 1))  # START is never predicted
        ends, histories = np.arange(len(ids)), np.zeros_like(ids)
        for keys, discounted, backoffs in self._orders:
            wanted = histories * self._size + ids[ends]
            places = np.searchsorted(keys, wanted)
            seen = keys.take(places, mode="clip") == wanted if len(keys) else places > 0
            probabilities[ends] *= backoffs[histories]
            probabilities[ends[seen]] += discounted[places[seen]]
            ends, histories = _extend(ids, ends[seen], places[seen])
        probabilities[texts.starts] = 1
        return probabilities

    def cross_entropies(self, texts: EncodedTexts) -> Floats:
        """Return each text's nats a word. Its end counts as a word."""
        totals = np.add.reduceat(np.log(self.probabilities(texts)), texts.starts)
        return -totals / (np.diff(texts.starts, append=len(texts.ids)) - 1)


def _extend(ids: Indices, ends: Indices, places: Indices) -> tuple[Indices, Indices]:
    """Make each n-gram the history of the word after it, within its text."""
    goes_on = ids[ends] != END
    return ends[goes_on] + 1, places[goes_on]


def _adjusted_counts(ids: Indices, size: int, order: int) -> list[_Counts]:
    """Count the different words before each n-gram or, where there are none, the n-gram itself."""
    orders: list[_Counts] = []
    ends, histories = np.arange(len(ids)), np.zeros_like(ids)
    ending_at = np.zeros_like(ids)  # the place of the last order's n-gram that ends at each id
    for _ in range(order):
        keys, places, counts = np.unique(
            histories * size + ids[ends], return_inverse=True, return_counts=True
        )
        if orders:
            suffixes = np.empty_like(keys)
            suffixes[places] = ending_at[ends]
            shorter = orders[-1].counts
            continued = np.bincount(suffixes, minlength=len(shorter))
            np.copyto(shorter, continued, where=continued > 0)
        else:
            counts[keys == START] = 0
        orders.append(_Counts(keys, counts))
        ending_at[ends] = places
        ends, histories = _extend(ids, ends, places)
    return orders


def _estimate(order: _Counts, history_count: int, size: int) -> _Order:
    keys, counts = order
    histories = keys // size
    discounts = _discounts(counts)[counts.clip(max=3)]
    totals = np.bincount(histories, counts, history_count)
    freed = np.bincount(histories, discounts, history_count)
    backoffs = np.divide(freed, totals, out=np.ones(history_count), where=totals > 0)
    return _Order(keys, (counts - discounts) / totals[histories], backoffs)


def _discounts(counts: Indices) -> Floats:
    """Return D(0), D(1), D(2) and D(3 or more): fixed ones, if a small text gives no estimate."""
    n = np.bincount(counts.clip(max=5), minlength=6)  # n[k] n-grams have the count k
    if n[1:5].all():
        k = np.arange(1, 4)
        discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
        if (discounts > 0).all():
            return np.append(0, discounts)
    return _FALLBACK_DISCOUNTS
