"""Pairs as flat arrays of word ids."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from manyways.batches import Indices, group_by_length
from manyways.formats.units import Texts
from manyways.text.words import stems

Ids = NDArray[np.int32]

PADDING, UNKNOWN = 0, 1
_GRID_CELLS = 1 << 16  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Sentences:
    ids: Ids
    starts: Indices  # one more than there are sentences

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Self:
        ids = np.fromiter(itertools.chain.from_iterable(sentences), np.int32)
        return cls(ids, np.cumsum([0, *map(len, sentences)]))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.starts)

    def take(self, rows: Indices) -> Self:
        lengths = self.lengths[rows]
        starts = np.concatenate([[0], lengths.cumsum()])
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return type(self)(self.ids[places], starts)

    def padded(self, rows: Indices) -> Ids:
        """(B, longest), and never of width 0."""
        starts, ends = self.starts[rows, None], self.starts[rows + 1, None]
        places = starts + np.arange((ends - starts).max(initial=1))
        padded = np.full(places.shape, PADDING, dtype=np.int32)
        padded[places < ends] = self.ids[places[places < ends]]
        return padded

    def counts(self, size: int) -> csr_array:
        """(sentences, size): how often each holds each word."""
        shape = (len(self.starts) - 1, size)
        ones = np.ones(len(self.ids), dtype=np.float32)
        matrix = csr_array((ones, known(self.ids, size), self.starts.astype(np.int32)), shape)
        matrix.sum_duplicates()
        return matrix


class Grid(NamedTuple):
    """Some pairs of similar length, padded."""

    rows: Indices
    source: Ids  # (B, M)
    target: Ids  # (B, N)


@dataclass(frozen=True)
class Bitext:
    source: Sentences
    target: Sentences

    def __len__(self) -> int:
        return len(self.source.starts) - 1

    def take(self, rows: Indices, target_rows: Indices | None = None) -> Self:
        others = rows if target_rows is None else target_rows
        return type(self)(self.source.take(rows), self.target.take(others))

    def grid(self, rows: Indices) -> Grid:
        return Grid(rows, self.source.padded(rows), self.target.padded(rows))

    def grids(self, max_rows: int | None = None) -> Iterator[Grid]:
        cells = np.maximum(self.source.lengths, self.target.lengths) ** 2
        return map(self.grid, group_by_length(cells, _GRID_CELLS, max_rows))


class Vocabulary:
    """The stems of both languages. One spelling has one id, so names match without training."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._ids = {word: number for number, word in enumerate(words)}

    @classmethod
    def learn(cls, pairs: Iterable[Texts]) -> Self:
        """Keep the stems that occur in at least two pairs, so that no pair explains itself."""
        counts = Counter(word for pair in pairs for word in {*stems(" ".join(pair))})
        return cls(["<padding>", "<unknown>", *sorted(w for w, n in counts.items() if n > 1)])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, pairs: Sequence[Texts]) -> Bitext:
        """Each new word gets an id of its own, past the vocabulary's."""
        new_ids = itertools.count(len(self._ids))
        number = defaultdict(lambda: next(new_ids), self._ids).__getitem__
        source, target = (
            Sentences.of([list(map(number, stems(pair[side]))) for pair in pairs])
            for side in (0, 1)
        )
        return Bitext(source, target)


def known(ids: Ids, size: int) -> Ids:
    return np.where(ids < size, ids, np.int32(UNKNOWN))
