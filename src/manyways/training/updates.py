"""One update of the weights, which every rank takes part in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from manyways.grouping import Indices
from manyways.hardware import Hardware
from manyways.models.batch import Batch
from manyways.models.folder import TranslationModel
from manyways.training.checkpoints import Checkpoint
from manyways.training.examples import Examples
from manyways.training.objectives import Learner, Loss, Objective, Progress
from manyways.training.optimizer import Optimizer
from manyways.training.settings import TrainSettings
from manyways.training.team import Team


class Order(NamedTuple):
    indices: Indices  # the examples of the whole batch
    progress: Progress
    rate: float


class Updater:
    def __init__(
        self,
        model: TranslationModel,
        objective: Objective,
        examples: Examples,
        checkpoint: Checkpoint,
        settings: TrainSettings,
        hardware: Hardware,
        team: Team,
    ) -> None:
        self.model, self.examples, self.hardware, self.team = model, examples, hardware, team
        self._seed = settings.run.seed
        learner = Learner(model.network, objective).to(hardware.device).train()
        model.network.load_learnt(checkpoint.model)
        self.optimizer = Optimizer(model.network, settings.optimizer, hardware.dtype)
        self.optimizer.restore(checkpoint.optimizer)
        self._learner = team.parallel(learner)

    def lead(self, order: Order) -> tuple[Loss, Tensor]:
        """Return the whole batch's loss, and whether its gradient was finite."""
        self.team.tell([order.indices.tolist(), order.progress, order.rate])
        return self._apply(order)

    def dismiss(self) -> None:
        self.team.tell(None)

    def follow(self) -> None:
        for order in self._orders():
            # Only the leader's random state is saved, so this one must follow from the place.
            place = [self._seed, self.team.rank, order.progress.update]
            torch.manual_seed(int(np.random.SeedSequence(place).generate_state(1)[0]))
            self._apply(order)

    def _orders(self) -> Iterator[Order]:
        while message := self.team.tell(None):
            indices, progress, rate = message
            yield Order(np.array(indices), Progress(*progress), rate)

    def _apply(self, order: Order) -> tuple[Loss, Tensor]:
        team, hardware = self.team, self.hardware
        share = order.indices[team.rank :: team.size]
        # With fewer examples than ranks, the idle ones must still join the backward pass.
        weight, share = (1, share) if len(share) else (0, order.indices[:1])
        batch = Batch.of(*self.examples.sentences(share), self.model.tokenizer)
        with hardware.autocast():
            total, own, statistics = self._learner(batch.to(hardware.device), order.progress)
        count = team.count(weight * own)
        (weight * team.size * total / count).backward()  # the ranks' gradients are averaged
        finite = self.optimizer.step(order.rate, wait=not hardware.runs_ahead)
        figures = {"loss": total.detach(), **statistics}
        sums = team.add_up({name: weight * value for name, value in figures.items()})
        return Loss(sums.pop("loss"), count, sums), finite
