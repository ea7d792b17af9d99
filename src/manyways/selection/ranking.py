"""A corpus's scores, which wait on disk, and the best share of them."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.selection.kneser_ney import Floats

# Rounded scores take few values, so a tally of them ranks any corpus in little memory.
_DECIMALS = 4


class Cutoff(NamedTuple):
    kept: int
    lowest: float  # of the scores kept
    ties: int  # how many pairs with just that score are kept


class Ranking:
    def __init__(self, batches: Iterable[Floats], spool: Path) -> None:
        self._spool, self._tally = spool, Counter[float]()
        with spool.open("wb") as stream:
            for batch in batches:
                scores = (batch.round(_DECIMALS) + 0.0).tolist()  # adding 0 turns -0 into 0
                self._tally.update(scores)
                stream.write("".join(f"{score:.{_DECIMALS}f}\n" for score in scores).encode())

    def _scores(self) -> Iterator[float]:
        with self._spool.open(encoding="ascii") as stream:
            yield from map(float, stream)

    def cutoff(self, keep: float) -> Cutoff:
        """Find where the best fraction ends. It holds at least one pair."""
        size = missing = max(round(keep * self._tally.total()), 1)
        for lowest in sorted(self._tally, reverse=True):
            if missing <= self._tally[lowest]:
                break
            missing -= self._tally[lowest]
        return Cutoff(size, lowest, missing)

    def choices(self, cutoff: Cutoff) -> Generator[tuple[float, bool], None, None]:
        """Yield each score and whether its pair is kept. Of two equals, the earlier is."""
        _, lowest, ties = cutoff
        for score in self._scores():
            ties -= score == lowest
            yield score, score > lowest or (score == lowest and ties >= 0)
