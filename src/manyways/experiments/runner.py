"""Running the steps that tables still need, and storing each result as it comes."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from manyways.experiments.ordering import urgencies
from manyways.experiments.results import Run, store_run
from manyways.experiments.steps import Cell, Step
from manyways.experiments.workers import Processes, ThisProcess, Workers
from manyways.experiments.workshop import Workshop

log = logging.getLogger(__name__)


class Wanted(NamedTuple):
    cell: Cell
    results: Path
    turn: int  # its seed's place among the table's


class Runner:
    def __init__(self, wanted: Sequence[Wanted], workshop: Workshop) -> None:
        self._wanted, self._workshop = wanted, workshop
        self._waiting = list(dict.fromkeys(self._undone(one.cell.step for one in wanted)))
        self._running: dict[Step, float] = {}  # with the time at which each started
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

    def _undone(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if not self._workshop.is_done(step):
                yield from self._undone(step.needs)
                yield step

    def _workers(self, jobs: int, deadline: float | None) -> Workers:
        if jobs == 1 and deadline is None:
            return ThisProcess(self._workshop.perform)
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

    def _is_finished(self, step: Step) -> bool:
        return step not in self._running and step not in self._waiting

    def _finish(self, step: Step, failure: str | None) -> None:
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

    def _store(self, step: Step, run: Run) -> None:
        for cell, results, _ in self._wanted:
            if cell.step == step:
                store_run(results, cell, run)
