"""`log.jsonl`: one JSON object for each stretch of updates and for each validation."""

import json
import time
from collections import defaultdict
from pathlib import Path

from torch import Tensor

from manyways.training.objectives import Loss

_OWN_COLUMNS = {"update", "seconds", "tokens", "loss", "learning_rate", "tokens_per_second"}
_CURRICULUM_COLUMNS = {"stage", "eligible"}


def is_reserved(column: str) -> bool:
    """Whether the loop writes this column, so that an objective's statistic may not."""
    return column in _OWN_COLUMNS | _CURRICULUM_COLUMNS or column.startswith(("dev_", "final_"))


class MetricsLog:
    def __init__(self, path: Path, size: int) -> None:
        """Open the log, dropping what was written after the checkpoint that had `size` bytes."""
        self._path = path
        with path.open("ab") as file:
            file.truncate(min(size, file.tell()))
        self.restart_stretch()

    @property
    def size(self) -> int:
        return self._path.stat().st_size

    def restart_stretch(self) -> None:
        self._sums: defaultdict[str, Tensor | float] = defaultdict(float)
        self._count = 0
        self._started = time.monotonic()

    def add(self, loss: Loss, finite: Tensor) -> None:
        for name, value in {"loss": loss.total, **loss.statistics}.items():
            self._sums[name] += value.where(finite, 0)
        self._count += loss.count

    def end_stretch(self) -> dict[str, float]:
        """Return the means for each token since the last stretch; nothing if it was empty."""
        means = {name: float(total) / self._count for name, total in self._sums.items()}
        if means:
            means["tokens_per_second"] = self._count / max(time.monotonic() - self._started, 1e-3)
        self.restart_stretch()
        return means

    def write(self, row: dict[str, float]) -> None:
        rounded = {name: v if isinstance(v, int) else float(f"{v:.6g}") for name, v in row.items()}
        with self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(rounded) + "\n")
