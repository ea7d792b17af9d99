"""The curricula, and the sampler that goes through the stages of one."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from manyways.batches import Indices
from manyways.training.data.examples import POOL, Examples, Place, shuffled_batches
from manyways.training.objectives import Progress
from manyways.training.settings import CurriculumSettings, TrainSettings

# Each stage costs a pass over the ranking. With the default floors, it drops under 4% of the pool.
_STAGES = 64
_FLOORS = {"mixed": 0.1, "cascaded": 0.2}
_HALF_LIVES = (400_000, 900_000)  # the paper's, of which only the ratio is kept
LATEST_END = 0.9  # of a budget in minutes, for a curriculum whose length is in updates
_ROUNDING = 1e-9

_Pass = Iterator[tuple[int, Indices]]  # each batch, with the number of its group


@dataclass(frozen=True)
class Ranking:
    """The examples of the corpora, as their scores order them. Rewrites are not among them."""

    order: Indices  # best first
    unscored: int  # how many lead `order` because their corpus has no scores
    domain: Indices  # for a cascade, the rank by domain of each of the rest of `order`


class Curriculum(Protocol):
    """A sequence of stages, which name the examples that may be drawn."""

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


class CurriculumSampler:
    """The feed of a run with a curriculum.

    A pass goes once through the examples of a stage. It depends only on the seed, its number and
    the stage, so a `Place` restores it.
    """

    def __init__(
        self, ranking: Ranking, examples: Examples, settings: TrainSettings, place: Place
    ) -> None:
        """The examples that `ranking` leaves out are drawn throughout, at their natural share."""
        self.place, self._examples, self._settings = place, examples, settings
        self._curriculum = build_curriculum(ranking, settings.curriculum)
        self._ranked = len(ranking.order)
        self._by_pass = settings.curriculum.timing == "pass"
        self._groups = self._curriculum.groups(place.stage)
        self._rest: _Pass = itertools.islice(self._pass(), place.batch, None)

    @property
    def is_settled(self) -> bool:
        return self.place.stage == self._curriculum.last_stage

    def figures(self) -> dict[str, float]:
        eligible = sum(map(len, self._groups)) / self._ranked
        return {"stage": self.place.stage, "eligible": eligible}

    def status(self) -> str:
        return (
            f"stage {self.place.stage} of {self._curriculum.last_stage}, "
            f"{self.figures()['eligible']:.0%} of the pairs"
        )

    def draw(self, progress: Progress) -> Indices:
        if not progress.update:
            self.place = self.place._replace(origin=progress.fraction)
        due = self._stages_due(progress)
        if not self._by_pass and not self.is_settled and due >= self.place.stage + 1:
            self._begin_pass(int(min(due, self._curriculum.last_stage)), due)
        if (found := next(self._rest, None)) is None:
            waited = self._by_pass and not self.is_settled and due >= self.place.opened + 1
            self._begin_pass(self.place.stage + waited, due)
            found = next(self._rest)
        group, indices = found
        self.place = self.place._replace(batch=self.place.batch + 1, group=group)
        return indices

    def _stages_due(self, progress: Progress) -> float:
        # Preparing the corpus counts towards a budget in minutes, and must not use up a stage.
        spent = (progress.fraction - self.place.origin) / max(1 - self.place.origin, _ROUNDING)
        if not self._curriculum.length:
            done = spent / self._settings.curriculum.course
        else:
            by_clock = spent / LATEST_END if self._settings.run.minutes else 0
            done = max(progress.update / self._curriculum.length, by_clock)
        return done * self._curriculum.last_stage + _ROUNDING

    def _begin_pass(self, stage: int, due: float) -> None:
        place = self.place
        if stage != place.stage:
            self._groups = self._curriculum.groups(stage)
            place = place._replace(stage=stage, opened=due - 2 * _ROUNDING)
        self.place = place._replace(pool=place.pool + 1, batch=0, follows=place.group)
        self._rest = self._pass()

    def _pass(self) -> _Pass:
        random = np.random.default_rng([self._settings.run.seed, 3, self.place.pool])
        groups = self._with_unranked(random)
        streams = [self._batches(group, random) for group in groups]
        if self._by_pass:
            order = random.permutation(len(groups))
            for number in np.roll(order, int(order[0] == self.place.follows)).tolist():
                yield from zip(itertools.repeat(number), streams[number])
            return
        # A stage may end long before its pass would, so the groups take turns batch by batch.
        left = np.array([len(group) for group in groups])
        while (ends := left.cumsum())[-1]:
            number = int(ends.searchsorted(random.integers(ends[-1]), side="right"))
            indices = next(streams[number])
            left[number] -= len(indices)
            yield number, indices

    def _with_unranked(self, random: np.random.Generator) -> list[Indices]:
        if not (unranked := len(self._examples) - self._ranked):
            return self._groups
        sizes = np.cumsum([len(group) for group in self._groups])
        # Rounding at random keeps the share right even where it is under one example a pass.
        ends = (sizes * unranked + random.integers(self._ranked)) // self._ranked
        drawn = self._ranked + random.choice(unranked, ends[-1], replace=False)
        return [
            np.concatenate(parts)
            for parts in zip(self._groups, np.split(drawn, ends[:-1]), strict=True)
        ]

    def _batches(self, group: Indices, random: np.random.Generator) -> Iterator[Indices]:
        for pool in np.array_split(random.permutation(group), math.ceil(len(group) / POOL)):
            yield from shuffled_batches(self._examples, pool, self._settings.data, random)
