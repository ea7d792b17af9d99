"""Running a command and reading its cost. This needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Run(NamedTuple):
    output: str
    seconds: float
    megabytes: int  # peak resident memory
    stolen: float  # the share of the cores' time that the host gave to other virtual machines


def _stolen_seconds() -> float:
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks / os.sysconf("SC_CLK_TCK") / os.cpu_count()


def run(*command: object, merge_errors: bool = False, stop_after: float | None = None) -> Run:
    """Being stopped after so many seconds is no failure."""
    limit = ["timeout", stop_after] if stop_after else []
    started, stolen = time.monotonic(), _stolen_seconds()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        errors = output if merge_errors else None
        process = subprocess.Popen(list(map(str, [*limit, *command])), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    seconds = time.monotonic() - started
    if status and not (stop_after and seconds >= stop_after):
        sys.exit(f"{text}\nFailed: {' '.join(map(str, command))}")
    return Run(text, seconds, usage.ru_maxrss // 1024, (_stolen_seconds() - stolen) / seconds)


def manyways(*arguments: object) -> Run:
    return run(sys.executable, "-m", "manyways", *arguments)


def spread(values: Sequence[float]) -> list[float]:
    return [median(values), min(values), max(values)]


def tatoeba(data: Path, langs: str, name: str) -> Path:
    return data / "tatoeba" / langs / name
