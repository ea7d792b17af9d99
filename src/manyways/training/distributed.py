"""The processes that train one model together, and the update that each takes part in."""

import atexit
import functools
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from manyways.errors import JobError
from manyways.grouping import Indices
from manyways.networks.base import padded_batch
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware
from manyways.training.checkpoints import Checkpoint
from manyways.training.examples import Examples
from manyways.training.objectives import Learner, Loss, Objective, Progress
from manyways.training.optimizer import Optimizer
from manyways.training.settings import TrainSettings

# The processes that train one model together: a single one, unless torchrun started more.
#
# Rank 0 leads. It alone prepares the data, draws batches, keeps time, validates and writes, and the
# others do as it tells them. So nothing but an update needs to know how many there are.

_BETWEEN_UPDATES = timedelta(minutes=30)  # which may hold a validation and a checkpoint
_AROUND_TRAINING = timedelta(days=2)  # reading a large corpus takes hours


class ProcessGroup:
    """A team of one, which has nobody to tell."""

    rank = 0
    size = 1

    def tell(self, message: Any, *, patiently: bool = False) -> Any:
        """Return the leader's `message`, which JSON must be able to hold, on every rank."""
        return message

    def count(self, own: int) -> int:
        return own

    def add_up(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        return values

    def parallel(self, module: nn.Module) -> nn.Module:
        """Return a module whose backward pass averages the gradients of all ranks."""
        return module


ALONE = ProcessGroup()


class _Ranks(ProcessGroup):
    def __init__(self) -> None:
        if not dist.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
            dist.init_process_group(backend, timeout=_BETWEEN_UPDATES)
            atexit.register(dist.destroy_process_group)
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        # Messages stay on the CPU, so that none waits for a GPU.
        self._prompt, self._patient = (
            dist.new_group(backend="gloo", timeout=wait)
            for wait in (_BETWEEN_UPDATES, _AROUND_TRAINING)
        )

    def tell(self, message: Any, *, patiently: bool = False) -> Any:
        group = self._patient if patiently else self._prompt
        content = torch.frombuffer(bytearray(json.dumps(message).encode()), dtype=torch.uint8)
        dist.broadcast(length := torch.tensor(len(content)), 0, group)
        if self.rank:
            content = content.new_empty(int(length))
        dist.broadcast(content, 0, group)
        return json.loads(content.numpy().tobytes())

    def count(self, own: int) -> int:
        dist.all_reduce(total := torch.tensor([own]), group=self._prompt)
        return total.tolist()[0]

    def add_up(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        names = sorted(values)
        dist.all_reduce(sums := torch.stack([values[name].float() for name in names]))
        return dict(zip(names, sums, strict=True))

    def parallel(self, module: nn.Module) -> nn.Module:
        # An objective need not use every weight, and no buffer changes in training.
        # Newer torch prefers a name for the latter that the oldest we admit lacks.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return nn.parallel.DistributedDataParallel(
                module, find_unused_parameters=True, broadcast_buffers=False
            )


@functools.cache
def join_team() -> ProcessGroup:
    with explaining_lost_ranks("Check the addresses given to torchrun."):
        return _Ranks() if int(os.environ.get("WORLD_SIZE", 1)) > 1 else ALONE


@contextmanager
def explaining_lost_ranks(advice: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):  # which has no class for it
            raise JobError(f"Another rank stopped, or cannot be reached. {advice}") from error
        raise


# One update of the weights, which every rank takes part in.


class Step(NamedTuple):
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
        team: ProcessGroup,
    ) -> None:
        self.model, self.examples, self.hardware, self.team = model, examples, hardware, team
        self._seed = settings.run.seed
        learner = Learner(model.network, objective).to(hardware.device).train()
        model.network.load_learnt(checkpoint.model)
        self.optimizer = Optimizer(model.network, settings.optimizer, hardware.dtype)
        self.optimizer.restore(checkpoint.optimizer)
        self._learner = team.parallel(learner)

    def lead(self, order: Step) -> tuple[Loss, Tensor]:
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

    def _orders(self) -> Iterator[Step]:
        while message := self.team.tell(None):
            indices, progress, rate = message
            yield Step(np.array(indices), Progress(*progress), rate)

    def _apply(self, order: Step) -> tuple[Loss, Tensor]:
        team, hardware = self.team, self.hardware
        share = order.indices[team.rank :: team.size]
        # With fewer examples than ranks, the idle ones must still join the backward pass.
        weight, share = (1, share) if len(share) else (0, order.indices[:1])
        batch = padded_batch(*self.examples.sentences(share), self.model.tokenizer)
        with hardware.autocast():
            total, own, statistics = self._learner(batch.to(hardware.device), order.progress)
        count = team.count(weight * own)
        (weight * team.size * total / count).backward()  # the ranks' gradients are averaged
        finite = self.optimizer.step(order.rate, wait=not hardware.runs_ahead)
        figures = {"loss": total.detach(), **statistics}
        sums = team.add_up({name: weight * value for name, value in figures.items()})
        return Loss(sums.pop("loss"), count, sums), finite
