"""The curricula. Each is a sequence of stages, which name the examples that may be drawn."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from manyways.grouping import Indices
from manyways.training.settings import CurriculumSettings

# Each stage costs a pass over the ranking. With the default floors, it drops under 4% of the pool.
_STAGES = 64
_FLOORS = {"mixed": 0.1, "cascaded": 0.2}
_HALF_LIVES = (400_000, 900_000)  # the paper's, of which only the ratio is kept


@dataclass(frozen=True)
class Ranking:
    """The examples of the corpora, as their scores order them. Rewrites are not among them."""

    order: Indices  # best first
    unscored: int  # how many lead `order` because their corpus has no scores
    domain: Indices  # for a cascade, the rank by domain of each of the rest of `order`


class Curriculum(Protocol):
    @property
    def last_stage(self) -> int: ...

    @property
    def length(self) -> float | None:
        """The updates before the last stage, if the settings say."""

    def groups(self, stage: int) -> list[Indices]:
        """Return the examples that may be drawn. A batch comes from one group; none is empty."""

    def describe(self) -> str: ...

    def lengths_for(self, updates: float) -> dict[str, float]:
        """Return the settings under which `length` would be `updates`."""


def build_curriculum(ranking: Ranking, settings: CurriculumSettings) -> Curriculum:
    if settings.name == "shards":
        return ShardCurriculum(ranking, settings)
    return CoCurriculum(ranking, settings)


class ShardCurriculum:
    """The probabilistic curriculum of Zhang et al. (2019): shards open one by one, best first."""

    def __init__(self, ranking: Ranking, settings: CurriculumSettings) -> None:
        unscored, scored = np.split(ranking.order, [ranking.unscored])
        first = [unscored] if len(unscored) else []
        count = min(max(settings.shards - len(first), 1), len(scored))
        self._shards = first + np.array_split(scored, count)
        self.last_stage = len(self._shards) - 1
        self.length = settings.phase and settings.phase * self.last_stage

    def groups(self, stage: int) -> list[Indices]:
        return self._shards[: stage + 1]

    def describe(self) -> str:
        first, last = len(self._shards[0]), len(self._shards[-1])
        return f"{len(self._shards):,} shards, of {first:,} pairs (first) to {last:,} (last)"

    def lengths_for(self, updates: float) -> dict[str, float]:
        return {"phase": updates / self.last_stage}


class Pace(NamedTuple):
    half_life: float
    floor: float

    @property
    def length(self) -> float:
        """The time that it takes to reach the floor."""
        return self.half_life * math.log2(1 / self.floor)

    def keep(self, count: int, time: float) -> int:
        return max(round(count * max(self.floor, 0.5 ** (time / self.half_life))), 1)


class CoCurriculum:
    """Wang, Caswell and Chelba (2019): a pool shrinks to its best pairs.

    It keeps the top of the ranking and, in a cascade, the top of that by domain.
    """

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
