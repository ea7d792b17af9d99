"""The probabilistic curriculum of Zhang et al. (2019): shards open one by one, best first."""

import numpy as np

from manyways.grouping import Indices
from manyways.training.curricula.protocol import Ranking
from manyways.training.curricula.settings import CurriculumSettings


class Shards:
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
