"""The co-curricula of Wang, Caswell and Chelba (2019): a pool shrinks to its best pairs."""

import math
from typing import NamedTuple

import numpy as np

from manyways.grouping import Indices
from manyways.training.curricula.protocol import Ranking
from manyways.training.curricula.settings import CurriculumSettings

# Each stage costs a pass over the ranking. With the default floors, it drops under 4% of the pool.
_STAGES = 64
_FLOORS = {"mixed": 0.1, "cascaded": 0.2}
_HALF_LIVES = (400_000, 900_000)  # the paper's, of which only the ratio is kept


class Pace(NamedTuple):
    half_life: float
    floor: float

    @property
    def length(self) -> float:
        """The time that it takes to reach the floor."""
        return self.half_life * math.log2(1 / self.floor)

    def keep(self, count: int, time: float) -> int:
        return max(round(count * max(self.floor, 0.5 ** (time / self.half_life))), 1)


class Narrowing:
    """Keeps the top of the ranking and, in a cascade, the top of that by domain."""

    def __init__(self, ranking: Ranking, settings: CurriculumSettings) -> None:
        self._unscored, self._scored = np.split(ranking.order, [ranking.unscored])
        self._domain = ranking.domain
        ratio = _HALF_LIVES[1] / _HALF_LIVES[0]
        first = settings.half_life or (settings.domain_half_life or ratio) / ratio
        self._pace = Pace(first, settings.floor or _FLOORS[settings.name])
        self._domain_pace = Pace(
            settings.domain_half_life or first * ratio,
            settings.domain_floor if settings.name == "cascaded" else 1,
        )
        self._end = max(self._pace.length, self._domain_pace.length)
        self.last_stage = _STAGES if self._end else 0
        self.length = self._end if settings.half_life or settings.domain_half_life else None

    def groups(self, stage: int) -> list[Indices]:
        first_cut, second_cut = self._sizes(stage)
        kept = self._scored[:first_cut]
        if second_cut < first_cut:
            ranks = self._domain[:first_cut]
            kept = kept[ranks < np.partition(ranks, second_cut)[second_cut]]
        return [np.concatenate([self._unscored, kept])]

    def _sizes(self, stage: int) -> tuple[int, int]:
        time = self._end * stage / _STAGES
        first_cut = self._pace.keep(len(self._scored), time)
        return first_cut, self._domain_pace.keep(first_cut, time)

    def describe(self) -> str:
        start, end = (len(self._unscored) + self._sizes(stage)[1] for stage in (0, _STAGES))
        return f"a pool that shrinks from {start:,} pairs to {end:,}"

    def lengths_for(self, updates: float) -> dict[str, float]:
        lengths = {"half_life": self._pace.half_life}
        if self._domain_pace.length:
            lengths["domain_half_life"] = self._domain_pace.half_life
        return {name: length * updates / self._end for name, length in lengths.items()}
