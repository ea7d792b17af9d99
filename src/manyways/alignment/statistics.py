"""What links say about each sentence of a grid."""

import numpy as np

from manyways.alignment.aligner import Floats
from manyways.alignment.links import Mask
from manyways.grouping import Indices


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
