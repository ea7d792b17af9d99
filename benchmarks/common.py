"""Running a command and reading its cost. This needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands between them.
_MEASURE = """
import json, resource, subprocess, sys, time
started = time.monotonic()
status = subprocess.call(sys.argv[2:])
seconds = time.monotonic() - started
with open(sys.argv[1], "w") as cost:
    json.dump([status, seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss], cost)
"""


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
    stolen = _stolen_seconds()
    with tempfile.NamedTemporaryFile("r") as cost:
        done = subprocess.run(
            list(map(str, [sys.executable, "-c", _MEASURE, cost.name, *limit, *command])),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_errors else None,
            encoding="utf-8",
            check=True,
        )
        status, seconds, kilobytes = json.load(cost)
    if status and not (stop_after and seconds >= stop_after):
        sys.exit(f"{done.stdout}\nFailed: {' '.join(map(str, command))}")
    return Run(done.stdout, seconds, kilobytes // 1024, (_stolen_seconds() - stolen) / seconds)


def manyways(*arguments: object) -> Run:
    return run(sys.executable, "-m", "manyways", *arguments)


def spread(values: Sequence[float]) -> list[float]:
    return [median(values), min(values), max(values)]


def tatoeba(data: Path, langs: str, name: str) -> Path:
    return data / "tatoeba" / langs / name
