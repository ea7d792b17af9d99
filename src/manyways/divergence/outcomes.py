"""What is known of each pair before any is written. It waits on disk, as there may be billions."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manyways.corpus.edits import Trim
from manyways.corpus.scores import Rating


class Outcome(NamedTuple):
    rating: Rating  # of what remains, where there is a trim
    trim: Trim | None = None
    kept: bool = True


class Outcomes:
    """Can be read many times. With `keep`, the line falls below that best share of the pairs."""

    def __init__(self, outcomes: Iterable[Outcome], spool: Path, keep: float | None) -> None:
        self._spool, self.count = spool, 0
        with spool.open("w", encoding="utf-8") as stream:
            for rating, trim, _ in outcomes:
                stream.write(json.dumps([rating, trim and (trim.source, trim.target, trim.note)]))
                stream.write("\n")
                self.count += 1
        self._cutoff = None if keep is None else self._lowest_kept(keep)

    def __iter__(self) -> Iterator[Outcome]:
        lowest, ties = self._cutoff or (0, 0)
        for rating, trim in self._read():
            if self._cutoff is None:
                kept = not rating.divergent
            else:
                ties -= rating.score == lowest  # the earlier of two equals stays
                kept = rating.score > lowest or (rating.score == lowest and ties >= 0)
            yield Outcome(rating, trim, kept)

    def _read(self) -> Iterator[tuple[Rating, Trim | None]]:
        with self._spool.open(encoding="utf-8") as stream:
            for rating, trim in map(json.loads, stream):
                yield Rating(*rating), trim and Trim(tuple(trim[0]), tuple(trim[1]), trim[2])

    def _lowest_kept(self, keep: float) -> tuple[float, int]:
        """Return that score, and how many pairs with it stay."""
        scores = np.fromiter((rating.score for rating, _ in self._read()), np.float64)
        count = max(round(keep * len(scores)), 1)
        scores.partition(-count)
        best = scores[-count:]
        return float(best[0]), int(np.sum(best == best[0]))
