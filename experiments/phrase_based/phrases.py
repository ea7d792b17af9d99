"""Extracting and scoring the phrase pairs of a word-aligned corpus."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import coo_array

from manyways.batches import Indices
from manyways.corpus.aligner import Aligner, Floats, Mask
from manyways.corpus.bitext import PADDING, Bitext, Grid, Ids, Sentences

Keys = NDArray[np.uint64]

MAX_LENGTH = 5  # words of a phrase, on either side
MAX_TRANSLATIONS = 20  # of a source phrase
MONOTONE, SWAP, DISCONTINUOUS = range(3)

_DISCOUNT = 0.75  # taken from each pair's count, since most pairs seen once are accidents
_ORIENTATION_PRIOR = 0.5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class PhraseTable(NamedTuple):
    """A row for each pair, sorted by source. All scores are natural logs."""

    sources: Keys  # (P,)
    targets: Ids  # (P, MAX_LENGTH), padded
    scores: Floats  # (P, 4): p(t | s), p(s | t), and the lexical weights in the same order
    orientations: Floats  # (P, 3): of lying monotone, swapped or apart after the phrase before

    def rows_of(self, keys: Keys) -> tuple[Indices, Indices]:
        """Return where each source phrase's rows start and end."""
        return self.sources.searchsorted(keys), self.sources.searchsorted(keys, "right")


def hash_rows(rows: NDArray[np.integer]) -> Keys:
    """(..., K) -> (...). In 64 bits, a collision is unlikely among even 100 million rows."""
    keys = np.zeros(rows.shape[:-1], np.uint64)
    for column in np.moveaxis(rows, -1, 0):
        keys = (keys ^ keys >> np.uint64(29) ^ column.astype(np.uint64)) * _MULTIPLIER
    return keys


class _Occurrences(NamedTuple):
    sources: Keys
    targets: Keys
    starts: Ids  # of the target phrase, among all the corpus's target words
    lengths: NDArray[np.int8]  # of the target phrase
    lexical: Floats  # (N, 2)
    orientations: NDArray[np.int8]


def align(bitext: Bitext, stems: Ids) -> list[tuple[Grid, Mask]]:
    """Link each pair's words by their `stems`, which are less sparse than the words."""
    sides = (Sentences(stems[side.ids], side.starts) for side in (bitext.source, bitext.target))
    stemmed = Bitext(*sides)
    aligner = Aligner.fit(stemmed, int(stems.max()) + 1)
    return [(bitext.grid(grid.rows), aligner.align(grid)[0].grown) for grid in stemmed.grids()]


def build_table(bitext: Bitext, aligned: list[tuple[Grid, Mask]]) -> PhraseTable:
    weights = _word_weights(aligned)
    parts = (
        part
        for (grid, links), lexical in zip(aligned, weights, strict=True)
        for part in _extract(grid, links, lexical, bitext.target.starts)
    )
    found = _Occurrences(*map(np.concatenate, zip(*parts, strict=True)))
    pairs = hash_rows(np.column_stack([found.sources, found.targets]))
    _, firsts, pair_of, counts = np.unique(
        pairs, return_index=True, return_inverse=True, return_counts=True
    )
    scores = np.full((len(counts), 4), -np.inf, np.float32)
    for side, keys in enumerate((found.sources, found.targets)):
        phrase_of = np.unique(keys[firsts], return_inverse=True)[1]
        scores[:, side] = np.log((counts - _DISCOUNT) / np.bincount(phrase_of, counts)[phrase_of])
        # A pair that was aligned in several ways gets its best lexical weight.
        np.maximum.at(scores[:, 2 + side], pair_of, found.lexical[:, side])
    seen = np.bincount(3 * pair_of + found.orientations, minlength=3 * len(counts)).reshape(-1, 3)
    shares = (seen + _ORIENTATION_PRIOR) / (counts[:, None] + 3 * _ORIENTATION_PRIOR)

    kept = _best_of_each(found.sources[firsts], scores[:, 0] + scores[:, 1:].mean(1))
    chosen, places = firsts[kept], np.arange(MAX_LENGTH)
    words = bitext.target.ids.take(found.starts[chosen, None] + places, mode="clip")
    targets = np.where(places < found.lengths[chosen, None], words, np.int32(PADDING))
    return PhraseTable(
        found.sources[chosen], targets, scores[kept], np.log(shares[kept], dtype=np.float32)
    )


def _best_of_each(sources: Keys, merits: Floats) -> Indices:
    order = np.lexsort((-merits, sources))
    ranks = np.arange(len(order)) - sources[order].searchsorted(sources[order])
    return order[ranks < MAX_TRANSLATIONS]


def _word_weights(aligned: list[tuple[Grid, Mask]]) -> Iterator[tuple[Floats, Floats]]:
    """For each grid, yield log w(word | its links) of the target words, then of the source words.

    w is the relative frequency of links, averaged over a word's own. A word with none is linked to
    PADDING. No link leaves a phrase pair, so its lexical weight is the sum over its words.
    """
    cells = []  # for each grid, its links as (row, source place, target place), and their words
    for grid, links in aligned:
        links = np.pad(links, ((0, 0), (0, 1), (0, 1)))
        source, target = (np.pad(ids, ((0, 0), (0, 1))) for ids in (grid.source, grid.target))
        links[:, :, -1] = ~links.any(2) & (source != PADDING)
        links[:, -1, :] = ~links.any(1) & (target != PADDING)
        row, i, j = links.nonzero()
        cells.append((links.shape, row, i, j, source[row, i], target[row, j]))
    sources, targets = (np.concatenate([cell[at] for cell in cells]) for at in (-2, -1))
    counts = coo_array((np.ones(len(sources)), (sources, targets))).tocsr()
    of_source, of_target = counts.sum(1), counts.sum(0)

    def mean_logs(shape: tuple[int, int], places: tuple[Indices, Indices], w: Floats) -> Floats:
        sums, links = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        np.add.at(sums, places, w.astype(np.float32))
        np.add.at(links, places, np.float32(1))
        return np.log(np.divide(sums, links, out=np.ones_like(sums), where=links > 0))[:, :-1]

    for (rows, m, n), row, i, j, source, target in cells:
        together = counts[source, target]
        yield (
            mean_logs((rows, n), (row, j), together / of_source[source]),
            mean_logs((rows, m), (row, i), together / of_target[target]),
        )


def _extract(
    grid: Grid, links: Mask, lexical: tuple[Floats, Floats], target_starts: Indices
) -> Iterator[_Occurrences]:
    """Find every box of the alignment that holds a link, and that no link enters from outside."""
    # links: (B, M, N)
    rows, m, n = links.shape
    lengths = [(ids != PADDING).sum(1) for ids in (grid.source, grid.target)]
    sums = np.zeros((rows, m + 1, n + 1), np.int16)  # the links above and left of each corner
    sums[:, 1:, 1:] = links.cumsum(1).cumsum(2)
    # Shifted by one, with a link before both sentences, so that a first phrase is monotone.
    framed = np.pad(links, ((0, 0), (1, 1), (1, 0)))
    framed[:, 0, 0] = True
    totals = [np.pad(weights.cumsum(1), ((0, 0), (1, 0))) for weights in lexical]
    sources, targets = (_window_keys(ids) for ids in (grid.source, grid.target))
    for height, width in itertools.product(sources, targets):
        strips = sums[:, height:] - sums[:, :-height]
        inside = strips[:, :, width:] - strips[:, :, :-width]  # (B, source start, target start)
        in_columns = sums[:, -1:, width:] - sums[:, -1:, :-width]
        row, i, j = (
            (inside > 0) & (inside == strips[:, :, -1:]) & (inside == in_columns)
        ).nonzero()
        fits = (i + height <= lengths[0][row]) & (j + width <= lengths[1][row])
        row, i, j = row[fits], i[fits], j[fits]
        forward = totals[0][row, j + width] - totals[0][row, j]
        backward = totals[1][row, i + height] - totals[1][row, i]
        # The target word before the box is linked to the source word before it, or after it.
        corners = [framed[row, i, j], framed[row, i + height + 1, j]]
        yield _Occurrences(
            sources[height][row, i],
            targets[width][row, j],
            (target_starts[grid.rows[row]] + j).astype(np.int32),
            np.full(len(row), width, np.int8),
            np.column_stack([forward, backward]),
            np.select(corners, [MONOTONE, SWAP], DISCONTINUOUS).astype(np.int8),
        )


def _window_keys(ids: Ids) -> dict[int, Keys]:
    """For each length, the key of the phrase that starts at each place."""
    lengths = range(1, min(MAX_LENGTH, ids.shape[1]) + 1)
    return {length: hash_rows(sliding_window_view(ids, length, 1)) for length in lengths}
