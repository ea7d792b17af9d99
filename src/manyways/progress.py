"""A progress bar with the time left, on standard error when that is a terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")
_FIRST_NOTICE, _NOTICE_GAP = 1.0, 60.0  # seconds


class ProgressCallback(Protocol):
    def __call__(self, fraction: float, seconds: float, status: str = "") -> None: ...


def time_left(fraction: float, seconds: float) -> str:
    """Extrapolate from the share of the work done in `seconds`."""
    if fraction <= 0:
        return ""
    return f"{timedelta(seconds=round(seconds * max(1 - fraction, 0) / fraction))} left"


@contextmanager
def progress_bar(label: str) -> Iterator[ProgressCallback]:
    from rich.console import Console  # slow to load, and one line of text has no bar
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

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


def tracked(
    items: Iterable[T], total: int, label: str, size: Callable[[T], int] = lambda item: 1
) -> Iterator[T]:
    """Show the time left: on a bar or, where there is no terminal, in a notice now and then."""
    done, clock, next_notice = 0, None, _FIRST_NOTICE
    with progress_bar(label) as show:
        for item in items:
            done += size(item)
            # The first item is left out of the rate, because it pays for opening a model.
            started, first = clock = clock or (time.monotonic(), done)
            fraction, seconds = (done - first) / max(total - first, 1), time.monotonic() - started
            show(fraction, seconds)
            if seconds >= next_notice and fraction < 0.9 and not sys.stderr.isatty():
                log.info(f"{label}: {done:,} of {total:,}, {time_left(fraction, seconds)}.")
                next_notice = seconds + _NOTICE_GAP
            yield item
