"""IBM Model 2 in both directions, with the diagonal prior of Dyer et al. (2013)."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma

from manyways.alignment.bitext import PADDING, UNKNOWN, Bitext, Grid, Ids, known
from manyways.alignment.links import Links, Mask

Floats = NDArray[np.float32]

_ITERATIONS = 5
_TENSION = 4.0  # how strongly links keep to the diagonal
_NULL = 0.08  # the prior probability that a word translates nothing
_CONCENTRATION = 0.01  # of the Dirichlet prior, which stops rare words from collecting links
_SAME_SPELLING = 0.1  # the least probability that a word translates as itself


@dataclass(frozen=True)
class Aligner:
    """Word pairs are numbered from 1, by source word. Entry 0 stands for any other pair."""

    starts: Ids  # (V + 1,): where each source word's entries begin in `partners`
    partners: Ids  # (entries - 1,): target words
    tables: Floats  # (2, entries): t(target | source), then t(source | target)
    nulls: Floats  # (2, V): t(target | nothing), then t(source | nothing)
    linked: Mask  # (entries,): the dictionary, of pairs that were linked at least once

    @classmethod
    def fit(cls, bitext: Bitext, size: int) -> Self:
        # A word pair seen only once would be explained by the very sentences it is to judge.
        together = bitext.source.counts(size).sign().T.tocsr() @ bitext.target.counts(size).sign()
        together.data[together.data < 2] = 0
        together.data[together.indices == UNKNOWN] = 0
        together.data[slice(*together.indptr[UNKNOWN : UNKNOWN + 2])] = 0
        together.eliminate_zeros()
        together.sort_indices()
        aligner = cls(
            together.indptr.astype(np.int32),
            together.indices.astype(np.int32),
            np.full((2, together.nnz + 1), 1 / size, dtype=np.float32),
            np.full((2, size), 1 / size, dtype=np.float32),
            np.zeros(together.nnz + 1, dtype=np.bool_),
        )
        aligner.tables[:, 0] = 0
        grids = [(grid, aligner._entries(grid)) for grid in bitext.grids()]
        for _ in range(_ITERATIONS):
            aligner._improve(grids)
        for grid, entries in grids:
            aligner.linked[entries[aligner._links(grid, entries).grown]] = True
        aligner.linked[0] = False
        return aligner

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def align(self, grid: Grid) -> tuple[Links, Mask]:
        """Return the likeliest links, and every cell whose two words the dictionary pairs."""
        entries = self._entries(grid)
        return self._links(grid, entries), self.linked[entries] | _same_spelling(grid)

    def dictionary(self) -> csr_array:
        """(V, V): 1 where a source word has been linked to a target word."""
        return self._matrix(self.linked[1:].astype(np.float32))

    def likely_translations(self, probability: float) -> csr_array:
        """(V, V): 1 where the geometric mean of the two directions is above `probability`."""
        is_likely = self.tables[:, 1:].prod(0) > probability**2
        matrix = self._matrix(is_likely.astype(np.float32)).copy()  # it shares our indices
        matrix.eliminate_zeros()
        return matrix

    def _matrix(self, values: Floats | Ids) -> csr_array:
        return csr_array((values, self.partners, self.starts), (self.size, self.size))

    @cached_property
    def _numbers(self) -> csr_array:
        return self._matrix(np.arange(1, len(self.linked), dtype=np.int32))

    def _entries(self, grid: Grid) -> Ids:
        source, target = np.broadcast_arrays(
            known(grid.source, self.size)[:, :, None], known(grid.target, self.size)[:, None, :]
        )
        return self._numbers[source.ravel(), target.ravel()].reshape(source.shape)

    def _weights(self, grid: Grid, entries: Ids) -> list[tuple[Floats, Floats]]:
        """For each direction, p(word, link) as (B, M, N), and p(word, no link) with one axis 1."""
        prior, floor = _diagonal(grid), _same_spelling(grid) * np.float32(_SAME_SPELLING)
        weights = []
        for direction, words in enumerate((grid.target, grid.source)):
            axis = direction + 1  # that of the words which are conditioned on
            share = (1 - _NULL) / np.maximum(prior.sum(axis, keepdims=True), 1e-9)
            linked = np.maximum(self.tables[direction][entries], floor) * prior * share
            alone = _NULL * self.nulls[direction][known(words, self.size)]
            weights.append((linked, np.expand_dims(alone, axis)))
        return weights

    def _links(self, grid: Grid, entries: Ids) -> Links:
        masks = []
        for axis, (linked, alone) in enumerate(self._weights(grid, entries), 1):
            places = np.expand_dims(np.arange(linked.shape[axis]), (0, 3 - axis))
            best = linked.argmax(axis, keepdims=True)
            masks.append((places == best) & (np.take_along_axis(linked, best, axis) > alone))
        return Links(*masks)

    def _improve(self, grids: list[tuple[Grid, Ids]]) -> None:
        """One round of variational EM."""
        counts, null_counts = np.zeros_like(self.tables), np.zeros_like(self.nulls)
        for grid, entries in grids:
            for direction, (linked, alone) in enumerate(self._weights(grid, entries)):
                total = linked.sum(direction + 1, keepdims=True) + alone
                words = known((grid.target, grid.source)[direction], self.size)
                np.add.at(counts[direction], entries.ravel(), (linked / total).ravel())
                np.add.at(null_counts[direction], words.ravel(), (alone / total).ravel())
        sides: list[Ids] = [np.repeat(np.arange(self.size), np.diff(self.starts)), self.partners]
        for direction, given in enumerate(sides):
            smoothed = counts[direction, 1:] + _CONCENTRATION
            totals = np.bincount(given, smoothed, self.size)[given]
            self.tables[direction, 1:] = np.exp(digamma(smoothed) - digamma(totals))
        null_counts[:, PADDING] = 0
        self.nulls[:] = (null_counts + 1) / (null_counts + 1).sum(1, keepdims=True)


def _same_spelling(grid: Grid) -> Mask:
    return (grid.source[:, :, None] == grid.target[:, None, :]) & (grid.source != PADDING)[
        ..., None
    ]


def _diagonal(grid: Grid) -> Floats:
    """exp(-tension |i/m - j/n|), and 0 on padding."""
    real = [ids != PADDING for ids in (grid.source, grid.target)]
    i, j = (
        ((mask.cumsum(1) - 0.5) / mask.sum(1, keepdims=True).clip(1)).astype(np.float32)
        for mask in real
    )
    closeness = np.exp(-_TENSION * np.abs(i[:, :, None] - j[:, None, :]))
    return closeness * (real[0][:, :, None] & real[1][:, None, :])
