"""Going through a curriculum's stages, as a resumable stream of batches.

A pass goes once through the examples of a stage. It depends only on the seed, its number and
the stage, so a `Place` restores it.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from manyways.grouping import Indices
from manyways.training.curricula.stages import Curriculum
from manyways.training.data.batches import POOL, Place, shuffled_batches
from manyways.training.data.examples import Examples
from manyways.training.objectives import Progress
from manyways.training.settings import TrainSettings

LATEST_END = 0.9  # of a budget in minutes, for a curriculum whose length is in updates
_ROUNDING = 1e-9

_Pass = Iterator[tuple[int, Indices]]  # each batch, with the number of its group


class CurriculumSampler:
    """The feed of a run with a curriculum."""

    def __init__(
        self,
        curriculum: Curriculum,
        examples: Examples,
        ranked: int,
        settings: TrainSettings,
        place: Place,
    ) -> None:
        """The examples after the first `ranked` are drawn throughout, at their natural share."""
        self.place = place
        self._curriculum, self._examples, self._ranked = curriculum, examples, ranked
        self._settings = settings
        self._by_pass = settings.curriculum.timing == "pass"
        self._groups = curriculum.groups(place.stage)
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
