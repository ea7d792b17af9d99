"""The processes that train one model together, and the update that each takes part in.

There is one process, unless torchrun started more. Rank 0 is the leader: it alone prepares the
data, draws batches, keeps time, validates and writes. It broadcasts each step to the workers, so
nothing but an update needs to know how many there are.
"""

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

from manyways.batches import Indices
from manyways.errors import JobError
from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.networks.base import padded_batch
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware
from manyways.training.checkpoints import Checkpoint
from manyways.training.data.examples import Examples
from manyways.training.objectives import Loss, Objective, Progress
from manyways.training.optimizer import Optimizer
from manyways.training.settings import TrainSettings

_BETWEEN_UPDATES = timedelta(minutes=30)  # which may hold a validation and a checkpoint
_AROUND_TRAINING = timedelta(days=2)  # reading a large corpus takes hours


class ProcessGroup:
    """The ranks of a run. This base class is a single process, which has nothing to exchange."""

    rank = 0
    size = 1

    def broadcast(self, message: Any, *, long_wait: bool = False) -> Any:
        """Return the leader's `message`, which JSON must be able to hold, on every rank."""
        return message

    def sum_counts(self, own: int) -> int:
        return own

    def sum_tensors(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        return values

    def parallel(self, module: nn.Module) -> nn.Module:
        """Return a module whose backward pass averages the gradients of all ranks."""
        return module


SINGLE_PROCESS = ProcessGroup()


class _TorchGroup(ProcessGroup):
    def __init__(self) -> None:
        if not dist.is_initialized():
            backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
            dist.init_process_group(backend, timeout=_BETWEEN_UPDATES)
            atexit.register(dist.destroy_process_group)
        self.rank, self.size = dist.get_rank(), dist.get_world_size()
        # Messages stay on the CPU, so that none waits for a GPU.
        self._short_wait, self._long_wait = (
            dist.new_group(backend="gloo", timeout=wait)
            for wait in (_BETWEEN_UPDATES, _AROUND_TRAINING)
        )

    def broadcast(self, message: Any, *, long_wait: bool = False) -> Any:
        group = self._long_wait if long_wait else self._short_wait
        content = torch.frombuffer(bytearray(json.dumps(message).encode()), dtype=torch.uint8)
        dist.broadcast(length := torch.tensor(len(content)), 0, group)
        if self.rank:
            content = content.new_empty(int(length))
        dist.broadcast(content, 0, group)
        return json.loads(content.numpy().tobytes())

    def sum_counts(self, own: int) -> int:
        dist.all_reduce(total := torch.tensor([own]), group=self._short_wait)
        return total.tolist()[0]

    def sum_tensors(self, values: dict[str, Tensor]) -> dict[str, Tensor]:
        names = sorted(values)
        dist.all_reduce(sums := torch.stack([values[name].float() for name in names]))
        return dict(zip(names, sums, strict=True))

    def parallel(self, module: nn.Module) -> nn.Module:
        # An objective need not use every weight, and no buffer changes in training.
        # Newer torch deprecates `broadcast_buffers`, but older torch lacks its replacement.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return nn.parallel.DistributedDataParallel(
                module, find_unused_parameters=True, broadcast_buffers=False
            )


@functools.cache
def join_process_group() -> ProcessGroup:
    with explain_lost_ranks("Check the addresses given to torchrun."):
        return _TorchGroup() if int(os.environ.get("WORLD_SIZE", 1)) > 1 else SINGLE_PROCESS


@contextmanager
def explain_lost_ranks(advice: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error):  # gloo has no error class
            raise JobError(f"Another rank stopped, or cannot be reached. {advice}") from error
        raise


class Step(NamedTuple):
    indices: Indices  # the examples of the whole batch
    progress: Progress
    rate: float


class UpdateRunner:
    """Makes one update of the weights, in which each rank takes its share of the batch."""

    def __init__(
        self,
        model: TranslationModel,
        objective: Objective,
        examples: Examples,
        checkpoint: Checkpoint,
        settings: TrainSettings,
        hardware: Hardware,
        group: ProcessGroup,
    ) -> None:
        self.model, self.examples, self.hardware, self.group = model, examples, hardware, group
        self._seed = settings.run.seed
        learner = _Learner(model.network, objective).to(hardware.device).train()
        model.network.load_learnt(checkpoint.model)
        self.optimizer = Optimizer(model.network, settings.optimizer, hardware.dtype)
        self.optimizer.restore(checkpoint.optimizer)
        self._learner = group.parallel(learner)

    def lead(self, step: Step) -> tuple[Loss, Tensor]:
        """Return the whole batch's loss, and whether its gradient was finite."""
        self.group.broadcast([step.indices.tolist(), step.progress, step.rate])
        return self._apply(step)

    def stop_workers(self) -> None:
        self.group.broadcast(None)

    def follow(self) -> None:
        """Take part in the leader's steps until it stops the workers."""
        while message := self.group.broadcast(None):
            indices, progress, rate = message
            step = Step(np.array(indices), Progress(*progress), rate)
            # Only the leader's random state is saved, so a worker derives its own.
            entropy = [self._seed, self.group.rank, step.progress.update]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            self._apply(step)

    def _apply(self, step: Step) -> tuple[Loss, Tensor]:
        group, hardware = self.group, self.hardware
        share = step.indices[group.rank :: group.size]
        # With fewer examples than ranks, the idle ones must still join the backward pass.
        weight, share = (1, share) if len(share) else (0, step.indices[:1])
        batch = padded_batch(*self.examples.sentences(share), self.model.tokenizer)
        with hardware.autocast():
            total, own, statistics = self._learner(batch.to(hardware.device), step.progress)
        count = group.sum_counts(weight * own)
        (weight * group.size * total / count).backward()  # the ranks' gradients are averaged
        finite = self.optimizer.step(step.rate, wait=not hardware.runs_ahead)
        figures = {"loss": total.detach(), **statistics}
        sums = group.sum_tensors({name: weight * value for name, value in figures.items()})
        return Loss(sums.pop("loss"), count, sums), finite


class _Learner(nn.Module):
    """Runs an objective inside one `forward`, which is all that DistributedDataParallel sees."""

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__()
        self.model = model
        self.objective = objective

    def forward(self, batch: Batch, progress: Progress) -> Loss:
        return self.objective(self.model, batch, progress)
