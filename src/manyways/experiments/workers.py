"""Processes that each load torch once, and then run one step after another."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from multiprocessing.process import BaseProcess
from typing import Generic, NamedTuple, Self, TypeVar

T = TypeVar("T")  # a step

_GRACE = 15.0  # seconds in which an interrupted training saves its checkpoint


class _Worker(NamedTuple):
    pool: ProcessPoolExecutor
    process: BaseProcess


class StepWorkers(Generic[T]):
    """Each process has a pool to itself, since one that is killed breaks its whole pool."""

    def __init__(
        self, perform: Callable[[T], str | None], count: int, prepare: Callable[[], None]
    ) -> None:
        """`perform` returns why a step failed, if it did."""
        self._perform, self._prepare = perform, prepare
        self._idle = [self._spawn() for _ in range(count)]
        self._busy: dict[Future[str | None], tuple[_Worker, T]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        busy = [worker for worker, _ in self._busy.values()]
        # Ctrl-C has reached every process, and a second signal would cut its checkpoint short.
        for worker in () if error is KeyboardInterrupt else busy:
            worker.process.terminate()
        wait(self._busy, _GRACE)
        for worker in (*self._idle, *busy):
            worker.process.kill()
            worker.pool.shutdown()

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    def start(self, step: T) -> None:
        worker = self._idle.pop()
        worker = worker if worker.process.is_alive() else self._spawn()
        self._busy[worker.pool.submit(_perform_interruptibly, self._perform, step)] = worker, step

    def finished(self, seconds: float | None) -> Iterator[tuple[T, str | None]]:
        """Wait at most `seconds` for some steps to end."""
        for future in wait(self._busy, seconds, FIRST_COMPLETED).done:
            worker, step = self._busy.pop(future)
            self._idle.append(worker)
            try:
                failure = future.result()
            except BrokenExecutor:
                worker.pool.shutdown()
                failure = (
                    f"Its process ended with status {worker.process.exitcode}. "
                    "If memory ran out, use fewer --jobs."
                )
            yield step, failure

    def _spawn(self) -> _Worker:
        others = set(multiprocessing.active_children())
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        pool = ProcessPoolExecutor(1, context, _exit_with_parent)
        pool.submit(self._prepare)
        (process,) = set(multiprocessing.active_children()) - others
        return _Worker(pool, process)


def _exit_with_parent() -> None:
    """A pool's process would wait for work forever once its parent had been killed."""

    def exit_after(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(
        target=exit_after, args=[multiprocessing.parent_process()], daemon=True
    ).start()


def _perform_interruptibly(perform: Callable[[T], str | None], step: T) -> str | None:
    """Accept Ctrl-C only during a step, since an idle process would print a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return perform(step)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
