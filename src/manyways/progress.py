"""A progress bar with the time left, on standard error when that is a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

T = TypeVar("T")


class Show(Protocol):
    def __call__(self, fraction: float, seconds: float, status: str = "") -> None: ...


def time_left(fraction: float, seconds: float) -> str:
    """Extrapolate from the share of the work done in `seconds`."""
    if fraction <= 0:
        return ""
    return f"{timedelta(seconds=round(seconds * max(1 - fraction, 0) / fraction))} left"


@contextmanager
def progress_bar(label: str) -> Iterator[Show]:
    bar = Progress(
        TextColumn(label, markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
    )
    task = bar.add_task("", total=1)

    def show(fraction: float, seconds: float, status: str = "") -> None:
        bar.update(
            task, completed=fraction, description=f"{time_left(fraction, seconds)}  {status}"
        )

    with bar:
        yield show


def tracked(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    started = time.monotonic()
    with progress_bar(label) as show:
        for done, item in enumerate(items, 1):
            yield item
            show(done / total, time.monotonic() - started)
