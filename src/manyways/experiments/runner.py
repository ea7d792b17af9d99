"""Running the steps that tables still need, and storing each result as it comes."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple, Protocol

from manyways.experiments.actions import StepRunner
from manyways.experiments.results import Run, store_run
from manyways.experiments.steps import Cell, ExperimentStep, urgencies

# Where steps run: in this process, or in several that each load torch once and stay.

Perform = Callable[[ExperimentStep], str | None]  # returns why the step failed, if it did
Outcome = tuple[ExperimentStep, str | None]

_GRACE = 15.0  # seconds in which an interrupted training saves its checkpoint


class Workers(Protocol):
    @property
    def has_room(self) -> bool: ...

    def start(self, step: ExperimentStep) -> None: ...

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
        """Wait at most `seconds` for some steps to end."""

    def stop(self, *, interrupted: bool) -> None: ...


class InProcess:
    def __init__(self, perform: Perform) -> None:
        self._perform = perform
        self._steps: list[ExperimentStep] = []

    @property
    def has_room(self) -> bool:
        return not self._steps

    def start(self, step: ExperimentStep) -> None:
        self._steps.append(step)

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
        step = self._steps.pop()
        yield step, self._perform(step)

    def stop(self, *, interrupted: bool) -> None:
        self._steps.clear()


class _Worker(NamedTuple):
    pool: ProcessPoolExecutor
    process: BaseProcess


class Processes:
    """Each process has a pool to itself, since one that is killed breaks its whole pool."""

    def __init__(self, perform: Perform, count: int, prepare: Callable[[], None]) -> None:
        self._perform, self._prepare = perform, prepare
        self._idle = [self._spawn() for _ in range(count)]
        self._busy: dict[Future[str | None], tuple[_Worker, ExperimentStep]] = {}

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    def start(self, step: ExperimentStep) -> None:
        worker = self._idle.pop()
        worker = worker if worker.process.is_alive() else self._spawn()
        self._busy[worker.pool.submit(_interruptible, self._perform, step)] = worker, step

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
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

    def stop(self, *, interrupted: bool) -> None:
        busy = [worker for worker, _ in self._busy.values()]
        # Ctrl-C has reached every process, and a second signal would cut its checkpoint short.
        for worker in () if interrupted else busy:
            worker.process.terminate()
        wait(self._busy, _GRACE)
        for worker in (*self._idle, *busy):
            worker.process.kill()
            worker.pool.shutdown()

    def _spawn(self) -> _Worker:
        others = set(multiprocessing.active_children())
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        pool = ProcessPoolExecutor(1, context, _follow_parent)
        pool.submit(self._prepare)
        (process,) = set(multiprocessing.active_children()) - others
        return _Worker(pool, process)


def _follow_parent() -> None:
    """A pool's process would wait for work forever once its parent had been killed."""

    def exit_after(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(
        target=exit_after, args=[multiprocessing.parent_process()], daemon=True
    ).start()


def _interruptible(perform: Perform, step: ExperimentStep) -> str | None:
    """Heed Ctrl-C only during a step. A process that waits for one would print a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return perform(step)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


# Running the steps that tables still need, and storing each result as it comes.

log = logging.getLogger(__name__)


class Wanted(NamedTuple):
    cell: Cell
    results: Path
    turn: int  # its seed's place among the table's


class Runner:
    def __init__(self, wanted: Sequence[Wanted], workshop: StepRunner) -> None:
        self._wanted, self._workshop = wanted, workshop
        self._waiting = list(dict.fromkeys(self._undone(one.cell.step for one in wanted)))
        self._running: dict[ExperimentStep, float] = {}  # with the time at which each started
        self._total = len(self._waiting)
        self.failures = 0
        for step in self._waiting:
            workshop.check(step)
        self._urgency = urgencies(self._waiting, ((one.cell.step, one.turn) for one in wanted))

    def run(self, jobs: int, deadline: float | None) -> None:
        for step in {one.cell.step for one in self._wanted}.difference(self._waiting):
            self._store(step, self._workshop.run_of(step))
        if not self._waiting:
            return
        log.info(f"Steps to run: {self._total}. Their logs are in {self._workshop.work / 'logs'}.")
        workers, interrupted = self._workers(jobs, deadline), False
        try:
            self._work(workers, deadline)
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            workers.stop(interrupted=interrupted)
            if self._left:
                log.info(f"Stopped. Steps left: {self._left}. The same command goes on from here.")

    @property
    def _left(self) -> int:
        return len(self._waiting) + len(self._running)

    def _undone(self, steps: Iterable[ExperimentStep]) -> Iterator[ExperimentStep]:
        for step in steps:
            if not self._workshop.is_done(step):
                yield from self._undone(step.needs)
                yield step

    def _workers(self, jobs: int, deadline: float | None) -> Workers:
        if jobs == 1 and deadline is None:
            return InProcess(self._workshop.perform)
        warm_up = partial(self._workshop.warm_up, threads=1 if jobs > 1 else None)
        return Processes(self._workshop.perform, min(jobs, self._total), warm_up)

    def _work(self, workers: Workers, deadline: float | None) -> None:
        while self._left:
            seconds = None if deadline is None else deadline - time.monotonic()
            if seconds is not None and seconds <= 0:
                return
            for step in sorted(self._waiting, key=self._urgency.__getitem__):
                if workers.has_room and all(map(self._is_finished, step.needs)):
                    self._waiting.remove(step)
                    self._running[step] = time.monotonic()
                    workers.start(step)
            for step, failure in workers.finished(seconds):
                self._finish(step, failure)

    def _is_finished(self, step: ExperimentStep) -> bool:
        return step not in self._running and step not in self._waiting

    def _finish(self, step: ExperimentStep, failure: str | None) -> None:
        seconds = time.monotonic() - self._running.pop(step)
        if failure is None:
            if step.action == "measure":
                self._store(step, self._workshop.run_of(step))
            log.info(f"[{self._total - self._left}/{self._total}] {step.folder}: {seconds:.0f} s")
            return
        self.failures += 1
        log.warning(f"{step.name} failed (see {self._workshop.log_of(step)}): {failure}")
        lost = {step}
        for other in list(self._waiting):  # each comes after its needs
            if lost.intersection(other.needs):
                self._waiting.remove(other)
                lost.add(other)
        for other in lost:
            self._store(other, Run(failed=step.name))

    def _store(self, step: ExperimentStep, run: Run) -> None:
        for cell, results, _ in self._wanted:
            if cell.step == step:
                store_run(results, cell, run)
