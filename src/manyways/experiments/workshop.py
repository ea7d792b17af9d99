"""Carrying out one step in the work folder."""

import logging
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from manyways.errors import InputError, JobError
from manyways.experiments.actions import OUTS, RUN, prepare_call
from manyways.experiments.results import Run
from manyways.experiments.steps import PLACEHOLDER, Step, map_strings
from manyways.hardware import choose_hardware

_DONE = "done"


@dataclass(frozen=True)
class Workshop:
    data: Path | None
    work: Path
    device: str

    def is_done(self, step: Step) -> bool:
        return (self.work / step.folder / _DONE).exists()

    def log_of(self, step: Step) -> Path:
        return self.work / "logs" / f"{step.folder}.log"

    def run_of(self, step: Step) -> Run:
        return Run.model_validate_json((self.work / step.folder / RUN).read_bytes())

    def check(self, step: Step) -> None:
        """Refuse bad arguments and missing data."""
        try:
            self._call(step)
            map_strings(step.arguments, self._check_data)
        except InputError as error:
            raise InputError(f"Step {step.name}: {error}") from None

    def perform(self, step: Step) -> str | None:
        """Run a step, or go on with it. If it fails, say why."""
        (self.work / step.folder).mkdir(parents=True, exist_ok=True)
        with _logging_to(self.log_of(step)):
            try:
                self._call(step)()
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
        """Pay for a process's start while it still waits for its first step."""
        if threads:
            torch.set_num_threads(threads)
        with suppress(RuntimeError):  # a step will report what is wrong with the device
            weight = torch.ones(8, 8, device=choose_hardware(self.device).device)
            torch.optim.AdamW([weight @ weight])  # the first optimiser imports much of torch

    def _call(self, step: Step) -> Callable[[], object]:
        arguments = {"out": OUTS.get(step.action, "{out}")} | step.arguments
        return prepare_call(
            step.action, map_strings(arguments, lambda text: self._fill(text, step))
        )

    def _fill(self, text: str, step: Step) -> str:
        out = self.work / step.folder
        places = {"data": self.data, "work": self.work, "out": out, "device": self.device}
        return PLACEHOLDER.sub(lambda found: str(places.get(found[1], found[0])), text)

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
def _logging_to(path: Path) -> Iterator[None]:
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
