"""What a run measures: the rows of its log, and its likelihood on the development set."""

import itertools
import json
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from manyways.atomic import replace_bytes
from manyways.evaluation.likelihood import Likelihood, measure_likelihood, scoring_batches
from manyways.networks.base import Weights
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware
from manyways.training.data.examples import Examples
from manyways.training.objectives import Loss

_OWN_COLUMNS = {"update", "seconds", "tokens", "loss", "learning_rate", "tokens_per_second"}
_CURRICULUM_COLUMNS = {"stage", "eligible"}


class MetricsLog:
    """`log.jsonl`: one JSON object for each interval of updates and for each validation."""

    def __init__(self, path: Path, size: int) -> None:
        """Open the log, dropping what was written after the checkpoint that had `size` bytes."""
        self._path = path
        if not path.exists():
            replace_bytes(path, b"")  # which makes it as private as the run's other files
        with path.open("ab") as file:
            file.truncate(min(size, file.tell()))
        self.restart_interval()

    @property
    def size(self) -> int:
        return self._path.stat().st_size

    def restart_interval(self) -> None:
        self._sums: defaultdict[str, Tensor | float] = defaultdict(float)
        self._count = 0
        self._started = time.monotonic()

    def add(self, loss: Loss, finite: Tensor) -> None:
        for name, value in {"loss": loss.total, **loss.statistics}.items():
            self._sums[name] += value.where(finite, 0)
        self._count += loss.count

    def end_interval(self) -> dict[str, float]:
        """Return the means for each token since the last interval; nothing if it was empty."""
        means = {name: float(total) / self._count for name, total in self._sums.items()}
        if means:
            means["tokens_per_second"] = self._count / max(time.monotonic() - self._started, 1e-3)
        self.restart_interval()
        return means

    def write(self, row: dict[str, float]) -> None:
        rounded = {name: v if isinstance(v, int) else float(f"{v:.6g}") for name, v in row.items()}
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(rounded) + "\n")


def is_reserved(column: str) -> bool:
    """Whether the loop writes this column, so that an objective's statistic may not."""
    return column in _OWN_COLUMNS | _CURRICULUM_COLUMNS or column.startswith(("dev_", "final_"))


class BestWeights(NamedTuple):
    name: str
    weights: Weights
    likelihood: Likelihood


class Validator:
    """Scores a model on the development set."""

    def __init__(self, model: TranslationModel, dev: Examples, hardware: Hardware) -> None:
        self._network, self._hardware = model.network, hardware
        self._tags = model.tokenizer.target_tags
        self._batches = list(scoring_batches(*dev.sentences(np.arange(len(dev))), model.tokenizer))

    def score(self) -> Likelihood:
        network = self._network.eval()
        likelihood = measure_likelihood(network, self._batches, self._hardware, tags=self._tags)
        self._network.train()
        return likelihood

    def load_best(self, options: Iterable[tuple[str, Weights]], kl_floor: float) -> BestWeights:
        """Leave the network with whichever of the named weights scores best."""
        scored = itertools.starmap(self._try, options)
        best = min(scored, key=lambda one: one.likelihood.cost(kl_floor))
        self._network.load_learnt(best.weights)
        return best

    def _try(self, name: str, weights: Weights) -> BestWeights:
        self._network.load_learnt(weights)
        return BestWeights(name, weights, self.score())


def average(snapshots: Iterable[Weights]) -> Weights:
    """Return the mean, holding one snapshot at a time."""
    mean: Weights = {}
    for count, weights in enumerate(snapshots, 1):
        mean = {
            name: mean.get(name, value).lerp(value, 1 / count) for name, value in weights.items()
        }
    return mean


def describe_likelihood(likelihood: Likelihood) -> str:
    if likelihood.elbo is None:
        return f"perplexity {likelihood.perplexity:.2f}"
    return f"ELBO {likelihood.elbo:.3f}, KL per token {likelihood.kl:.3f}"
