"""Word alignment: IBM Model 2 in both directions, with the diagonal prior of Dyer et al. (2013)."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from scipy.special import digamma, expit, logit

from manyways.batches import Indices
from manyways.corpus.bitext import PADDING, UNKNOWN, Bitext, Grid, Ids, known

Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]
Values = NDArray[np.float64]

_ITERATIONS = 5
_TENSION = 4.0  # how strongly links keep to the diagonal
_NULL = 0.08  # the prior probability that a word translates nothing
_CONCENTRATION = 0.01  # of the Dirichlet prior, which stops rare words from collecting links
_SAME_SPELLING = 0.1  # the least probability that a word translates as itself


# For `translation_probabilities`:
_USUAL = 0.1  # the least probability of a usual translation
_COMMON = 8  # pairs; a rarer word's translation may have been learnt from the pair being judged
_MAX_RELATEDNESS = 0.5  # of wrong pairs, from 0 at chance to 1 at the right pairs' rate
_PRIOR_PAIRS = 2  # how strongly a word's rate is drawn to that of all words
_MAX_ITERATIONS, _TOLERANCE = 40, 1e-3


class Links:
    """Word links in both directions, and their combinations. Every mask is (B, M, N)."""

    def __init__(self, forward: Mask, backward: Mask) -> None:
        self.forward = forward  # at most one link for each target word
        self.backward = backward  # at most one for each source word
        self.intersection = forward & backward
        self.union = forward | backward

    @cached_property
    def grown(self) -> Mask:
        """Grow-diag-final-and (Koehn et al. 2003), adding each round's links all at once."""
        links = self.intersection.copy()
        while True:
            free_source, free_target = _unlinked(links)
            added = self.union & _neighbours(links) & (free_source | free_target)
            if not added.any():
                break
            links |= added
        for direction in (self.forward, self.backward):
            free_source, free_target = _unlinked(links)
            links |= direction & free_source & free_target
        return links


def _unlinked(links: Mask) -> tuple[Mask, Mask]:
    return ~np.any(links, 2, keepdims=True), ~np.any(links, 1, keepdims=True)


def _neighbours(links: Mask) -> Mask:
    """Spread each link to its eight neighbours."""
    tall = links.copy()
    tall[:, 1:] |= links[:, :-1]
    tall[:, :-1] |= links[:, 1:]
    wide = tall.copy()
    wide[:, :, 1:] |= tall[:, :, :-1]
    wide[:, :, :-1] |= tall[:, :, 1:]
    return wide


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
            aligner._em_step(grids)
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

    def _em_step(self, grids: list[tuple[Grid, Ids]]) -> None:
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
    source = grid.source[:, :, None]
    return (source == grid.target[:, None, :]) & (source != PADDING)


def _diagonal(grid: Grid) -> Floats:
    """exp(-tension |i/m - j/n|), and 0 on padding."""
    real = [ids != PADDING for ids in (grid.source, grid.target)]
    i, j = (
        ((mask.cumsum(1) - 0.5) / mask.sum(1, keepdims=True).clip(1)).astype(np.float32)
        for mask in real
    )
    closeness = np.exp(-_TENSION * np.abs(i[:, :, None] - j[:, None, :]))
    return closeness * (real[0][:, :, None] & real[1][:, None, :])


def run_lengths(flags: Mask) -> Indices:
    """(B, L): how long the run of true flags has lasted, at each place."""
    places = np.arange(1, flags.shape[1] + 1)
    return places - np.maximum.accumulate(places * ~flags, axis=1)


def in_runs(flags: Mask, length: int) -> Mask:
    """Keep the flags that belong to a run of at least `length`."""
    return run_lengths(flags) + run_lengths(flags[:, ::-1])[:, ::-1] > length


def side_statistics(fertilities: Indices, real: Mask) -> Floats:
    """(B, 7), from Munteanu and Marcu (2005): the count and share of unlinked words, the three
    largest fertilities, and the longest linked and unlinked runs."""
    unlinked = real & (fertilities == 0)
    count = unlinked.sum(1)
    largest = np.sort(np.pad(fertilities, ((0, 0), (0, 2))), axis=1)[:, :-4:-1]
    runs = [run_lengths(flags).max(1) for flags in (fertilities > 0, unlinked)]
    return np.column_stack([count, count / real.sum(1).clip(1), largest, *runs]).astype(np.float32)


def length_statistics(source: Mask, target: Mask) -> Floats:
    """(B, 5): both lengths, their difference and their ratios."""
    m, n = source.sum(1).clip(1), target.sum(1).clip(1)
    return np.column_stack([m, n, np.abs(m - n), m / n, n / m]).astype(np.float32)


def translation_probabilities(bitext: Bitext, aligner: Aligner, ratios: Values) -> Values:
    """Give each pair's probability of being right. `ratios` are the logs of their length ratios.

    The model is a mixture of right and wrong pairs, fitted by EM. A common word either has one of
    its usual translations on the other side, or has not. In right pairs, each word has its own
    rate. In wrong pairs the rate is that of chance, or higher if the texts share a subject, but at
    most halfway to the right pairs' rate. That bound keeps EM from dividing a clean corpus into its
    literal and its free translations. Right pairs also agree more closely in length.
    """
    words, matched, by_chance = _occurrences(bitext, aligner)
    if not matched.nnz:
        return np.ones(len(bitext))
    missed, counts = words - matched, words.sum(0)
    chance = (by_chance.sum(0) + 0.1) / (counts + 1)
    surplus = matched.sum(1) - words @ (matched.sum(0) / counts)
    right = np.where(surplus >= np.median(surplus), 0.95, 0.05)
    for _ in range(_MAX_ITERATIONS):
        wrong = 1 - right
        found, seen = right @ matched, right @ words
        rates = (found + _PRIOR_PAIRS * found.sum() / seen.sum()) / (seen + _PRIOR_PAIRS)
        rates = np.maximum(rates, chance)
        found, seen = wrong @ matched, wrong @ words
        relatedness = (found.sum() - seen @ chance) / max(seen @ (rates - chance), 1e-9)
        wrong_rates = chance + np.clip(relatedness, 0, _MAX_RELATEDNESS) * (rates - chance)
        high, low = rates.clip(0.01, 0.98), wrong_rates.clip(0.01, 0.98)
        # Halved, because the two sides mostly reflect the same links.
        odds = (matched @ np.log(high / low) + missed @ np.log((1 - high) / (1 - low))) / 2
        odds += _log_density(ratios, right) - _log_density(ratios, wrong)
        before, right = right, expit(odds + logit(right.mean())).clip(1e-6, 1 - 1e-6)
        if np.abs(right - before).mean() < _TOLERANCE:
            break
    return right


def _occurrences(bitext: Bitext, aligner: Aligner) -> tuple[csr_array, csr_array, csr_array]:
    """Return three matrices (pairs, common words of both sides): the words that a pair has,
    those that its other side translates, and those that another pair's other side translates."""
    usual = aligner.likely_translations(_USUAL)
    source, target = (side.counts(aligner.size).sign() for side in (bitext.source, bitext.target))
    offered = hstack([target @ usual.T, source @ usual], format="csr").sign()
    words = hstack([source, target], format="csr")
    is_common = (words.sum(0) >= _COMMON) & (np.concatenate([usual.sum(1), usual.sum(0)]) > 0)
    words, offered = words[:, is_common].astype(np.float64), offered[:, is_common]
    return words, words * offered, words * offered[np.roll(np.arange(len(bitext)), 1)]


def _log_density(values: Values, weights: Values) -> Values:
    """Under the Laplace distribution of the weighted values, but for a constant."""
    distances = np.abs(values - np.average(values, weights=weights))
    spread = np.average(distances, weights=weights) + 1e-3
    return -distances / spread - np.log(spread)
