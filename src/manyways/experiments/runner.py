"""Running the steps that tables still need, and storing each result as it comes."""

import json
import logging
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from manyways.atomic import replace_bytes
from manyways.errors import InputError, JobError
from manyways.experiments.actions import OUTS, RUN, prepare_call
from manyways.experiments.results import Run, store_run
from manyways.experiments.steps import (
    PLACEHOLDER,
    Cell,
    Digests,
    ExperimentStep,
    have_changed,
    map_strings,
)
from manyways.experiments.workers import StepWorkers
from manyways.networks.hardware import choose_hardware

log = logging.getLogger(__name__)

_DONE = "done"

# Rough costs on a GPU, where an update's time hardly depends on the model's size.
_STEP_SECONDS = 20.0
_UPDATE_SECONDS = 0.03
_UNKNOWN_UPDATES = 1000


class PendingCell(NamedTuple):
    cell: Cell
    results: Path
    seed_rank: int  # its seed's place among the table's


@dataclass(frozen=True)
class StepRunner:
    """Carries out one step in the work folder."""

    data: Path | None
    work: Path
    device: str

    def is_done(self, step: ExperimentStep) -> bool:
        return (self.work / step.folder / _DONE).exists() and not self.is_outdated(step)

    def is_outdated(self, step: ExperimentStep) -> bool:
        return have_changed(self._read_inputs(step), step.inputs)

    def log_of(self, step: ExperimentStep) -> Path:
        return self.work / "logs" / f"{step.folder}.log"

    def run_of(self, step: ExperimentStep) -> Run:
        run = Run.model_validate_json((self.work / step.folder / RUN).read_bytes())
        return run.model_copy(update={"inputs": self._record_inputs(step)})

    def check(self, step: ExperimentStep) -> None:
        """Refuse bad arguments and missing data."""
        try:
            self._prepare(step)
            map_strings(step.arguments, self._check_data)
        except InputError as error:
            raise InputError(f"Step {step.name}: {error}") from None

    def perform(self, step: ExperimentStep) -> str | None:
        """Run a step, or go on with it. If it fails, say why."""
        if self.is_outdated(step):
            self._move_outdated(step)
        (self.work / step.folder).mkdir(parents=True, exist_ok=True)
        self._record_inputs(step)
        with _log_to(self.log_of(step)):
            try:
                self._prepare(step)()
            except (InputError, JobError) as error:
                print(error, file=sys.stderr)
                return str(error)
            except Exception as error:  # an action may be the user's own code
                traceback.print_exc()
                return f"{type(error).__name__}: {error}"
            finally:
                torch.cuda.empty_cache()  # other processes share the device
        (self.work / step.folder / _DONE).touch()
        return None

    def warm_up(self, threads: int | None) -> None:
        """Load torch and the device while the process waits for its first step."""
        if threads:
            torch.set_num_threads(threads)
        with suppress(RuntimeError):  # a step will report what is wrong with the device
            weight = torch.ones(8, 8, device=choose_hardware(self.device).device)
            torch.optim.AdamW([weight @ weight])  # the first optimiser imports much of torch

    def _inputs_file(self, step: ExperimentStep) -> Path:
        return self.work / "inputs" / f"{step.folder}.json"

    def _read_inputs(self, step: ExperimentStep) -> Digests:
        try:
            return json.loads(self._inputs_file(step).read_bytes())
        except FileNotFoundError:
            return {}

    def _record_inputs(self, step: ExperimentStep) -> Digests:
        """Record what a step reads, including files of its needs that no longer exist."""
        recorded = self._read_inputs(step)
        inputs = step.inputs | recorded
        for need in step.needs:
            inputs = self._record_inputs(need) | inputs
        if inputs != recorded:
            self._inputs_file(step).parent.mkdir(exist_ok=True)
            replace_bytes(self._inputs_file(step), json.dumps(inputs).encode())
        return inputs

    def _move_outdated(self, step: ExperimentStep) -> None:
        """Move a step's folder away, but keep it: the cause may be only a mistaken --data."""
        folder, kept = self.work / step.folder, self.work / "outdated" / step.folder
        if folder.exists():
            shutil.rmtree(kept, ignore_errors=True)
            kept.parent.mkdir(exist_ok=True)
            folder.rename(kept)
        self._inputs_file(step).unlink()

    def _prepare(self, step: ExperimentStep) -> Callable[[], object]:
        arguments = {"out": OUTS.get(step.action, "{out}")} | step.arguments
        out = self.work / step.folder
        places = {"data": self.data, "work": self.work, "out": out, "device": self.device}

        def fill(text: str) -> str:
            return PLACEHOLDER.sub(lambda found: str(places.get(found[1], found[0])), text)

        return prepare_call(step.action, map_strings(arguments, fill))

    def _check_data(self, text: str) -> None:
        if not text.startswith("{data}"):
            return
        if self.data is None:
            raise InputError(f"it reads {text}. Name that folder with --data.")
        path = Path(text.replace("{data}", str(self.data)))
        # A name may be the start of several files' names.
        if not path.exists() and not any(path.parent.glob(path.name.rstrip("*") + "*")):
            raise InputError(f"{path}: no such file. Check --data.")


@contextmanager
def _log_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    logger = logging.getLogger("manyways")
    handlers, level = logger.handlers, logger.level
    with path.open("a", encoding="utf-8", buffering=1) as file, redirect_stderr(file):
        logger.handlers = [logging.StreamHandler(file)]
        logger.setLevel(logging.INFO)
        try:
            yield
        finally:
            logger.handlers = handlers
            logger.setLevel(level)


class Scheduler:
    """Starts each step once its needs are met, and stores each result as it comes."""

    def __init__(self, pending: Sequence[PendingCell], runner: StepRunner) -> None:
        self._pending, self._runner = pending, runner
        self._waiting = list(dict.fromkeys(self._unfinished(one.cell.step for one in pending)))
        self._running: dict[ExperimentStep, float] = {}  # with the time at which each started
        self._total = len(self._waiting)
        self.failures = 0
        for step in self._waiting:
            runner.check(step)
        self._priority = priorities(
            self._waiting, ((one.cell.step, one.seed_rank) for one in pending)
        )

    def run(self, jobs: int, deadline: float | None) -> None:
        for step in {one.cell.step for one in self._pending}.difference(self._waiting):
            self._store(step, self._runner.run_of(step))
        if not self._waiting:
            return
        if outdated := sum(map(self._runner.is_outdated, self._waiting)):
            log.info(f"Steps whose input files have changed: {outdated}. They start anew.")
        log.info(f"Steps to run: {self._total}. Their logs are in {self._runner.work / 'logs'}.")
        try:
            if jobs > 1 or deadline is not None:
                self._run_in_workers(jobs, deadline)
            else:
                while ready := self._start_next():
                    self._finish(ready, self._runner.perform(ready))
        finally:
            if self._left:
                log.info(f"Stopped. Steps left: {self._left}. The same command goes on from here.")

    @property
    def _left(self) -> int:
        return len(self._waiting) + len(self._running)

    def _unfinished(self, steps: Iterable[ExperimentStep]) -> Iterator[ExperimentStep]:
        for step in steps:
            if not self._runner.is_done(step):
                yield from self._unfinished(step.needs)
                yield step

    def _run_in_workers(self, jobs: int, deadline: float | None) -> None:
        warm_up = partial(self._runner.warm_up, threads=1 if jobs > 1 else None)
        with StepWorkers(self._runner.perform, min(jobs, self._total), warm_up) as workers:
            while self._left:
                seconds = None if deadline is None else deadline - time.monotonic()
                if seconds is not None and seconds <= 0:
                    return
                while workers.has_room and (ready := self._start_next()):
                    workers.start(ready)
                for step, failure in workers.finished(seconds):
                    self._finish(step, failure)

    def _start_next(self) -> ExperimentStep | None:
        """Count as running the most urgent step whose needs are met, if there is one."""
        unfinished = {*self._waiting, *self._running}
        ready = (step for step in self._waiting if unfinished.isdisjoint(step.needs))
        if step := min(ready, key=self._priority.__getitem__, default=None):
            self._waiting.remove(step)
            self._running[step] = time.monotonic()
        return step

    def _finish(self, step: ExperimentStep, failure: str | None) -> None:
        seconds = time.monotonic() - self._running.pop(step)
        if failure is None:
            if step.action == "measure":
                self._store(step, self._runner.run_of(step))
            log.info(f"[{self._total - self._left}/{self._total}] {step.folder}: {seconds:.0f} s")
            return
        self.failures += 1
        log.warning(f"{step.name} failed (see {self._runner.log_of(step)}): {failure}")
        skipped = {step}
        for other in list(self._waiting):  # each comes after its needs
            if skipped.intersection(other.needs):
                self._waiting.remove(other)
                skipped.add(other)
        for other in skipped:
            self._store(other, Run(failed=step.name))

    def _store(self, step: ExperimentStep, run: Run) -> None:
        for cell, results, _ in self._pending:
            if cell.step == step:
                store_run(results, cell, run)


class Priority(NamedTuple):
    """The lowest starts first, so that no worker idles at the end while one long chain runs."""

    seed_rank: int  # of the earliest seed that needs the step
    is_preparatory: bool  # measures go first: they are quick, and give a result to store
    negated_seconds: float  # of the longest chain that starts with the step


def priorities(
    steps: Sequence[ExperimentStep], seed_ranks: Iterable[tuple[ExperimentStep, int]]
) -> dict[ExperimentStep, Priority]:
    """Each step comes after its needs, and `seed_ranks` covers those that no other step needs."""
    earliest: dict[ExperimentStep, int] = {}
    for step, seed_rank in seed_ranks:
        earliest[step] = min(seed_rank, earliest.get(step, seed_rank))
    after: dict[ExperimentStep, float] = {}
    found = {}
    for step in reversed(steps):
        seed_rank, chain = earliest[step], _estimate_seconds(step) + after.get(step, 0)
        found[step] = Priority(seed_rank, step.action != "measure", -chain)
        for need in step.needs:
            earliest[need] = min(seed_rank, earliest.get(need, seed_rank))
            after[need] = max(chain, after.get(need, 0))
    return found


def _estimate_seconds(step: ExperimentStep) -> float:
    if step.action != "train":
        return _STEP_SECONDS
    if minutes := _setting(step, "run.minutes"):
        return 60 * float(minutes)
    slowdowns = (
        _model_setting(step, "model.arch") == "lstm",
        _model_setting(step, "model.latent") == "word",
        _setting(step, "objective.name", "objective") not in (None, "ml"),
    )
    updates = float(_setting(step, "run.updates") or _UNKNOWN_UPDATES)
    return _STEP_SECONDS + updates * _UPDATE_SECONDS * 2.0 ** sum(slowdowns)


def _setting(step: ExperimentStep, setting: str, argument: str | None = None) -> Any:
    """A training's setting, or the argument that stands for it."""
    argument = argument or setting.partition(".")[2]
    return step.arguments.get(argument) or step.arguments["settings"].get(setting)


def _model_setting(step: ExperimentStep, setting: str) -> Any:
    for need in step.needs:
        if need.action == "train" and step.arguments.get("from_model") == f"{{work}}/{need.folder}":
            return _model_setting(need, setting)
    return _setting(step, setting)
