"""Remembering every pair seen, in eight bytes each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.pair import Pair


class Duplicates:
    """Finds later copies of a pair, by 64-bit hashes that last as long as the process.

    Among 100 million pairs, the chance that any two share a hash is 1 in 3,700.
    """

    def __init__(self) -> None:
        # Sorted runs, each over twice the next one's size, so there are few to search or merge.
        self._runs: list[NDArray[np.int64]] = []

    def seen_before(self, pairs: Sequence[Pair]) -> list[bool]:
        """Tell which pairs repeat an earlier one, of this call or another, and remember them."""
        hashes = np.fromiter(map(_hash, pairs), dtype=np.int64, count=len(pairs))
        fresh, first = np.unique(hashes, return_index=True)
        for run in self._runs:
            is_new = run.take(run.searchsorted(fresh), mode="clip") != fresh
            fresh, first = fresh[is_new], first[is_new]
        if len(fresh):
            self._remember(fresh)
        seen = np.ones(len(pairs), dtype=np.bool_)
        seen[first] = False
        # Two plural forms of one entry are often alike, and the entry needs both.
        return (seen & np.array([not pair.is_plural_form for pair in pairs], dtype=bool)).tolist()

    def _remember(self, run: NDArray[np.int64]) -> None:
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.concatenate([self._runs.pop(), run])
            run.sort(kind="stable")  # which merges two sorted halves in linear time
        self._runs.append(run)


def _hash(pair: Pair) -> int:
    codes = pair.source_codes, pair.target_codes
    return hash((pair.source, pair.target, codes, pair.context, pair.languages))
