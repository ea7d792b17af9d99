"""Where steps run: in this process, or in several that each load torch once and stay."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, Protocol, cast

from manyways.experiments.steps import Step

Perform = Callable[[Step], str | None]  # returns why the step failed, if it did
Outcome = tuple[Step, str | None]

_GRACE = 15.0  # seconds in which an interrupted training saves its checkpoint


class Workers(Protocol):
    @property
    def has_room(self) -> bool: ...

    def start(self, step: Step) -> None: ...

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
        """Wait at most `seconds` for some steps to end."""

    def stop(self, *, interrupted: bool) -> None: ...


class ThisProcess:
    def __init__(self, perform: Perform) -> None:
        self._perform = perform
        self._steps: list[Step] = []

    @property
    def has_room(self) -> bool:
        return not self._steps

    def start(self, step: Step) -> None:
        self._steps.append(step)

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
        step = self._steps.pop()
        yield step, self._perform(step)

    def stop(self, *, interrupted: bool) -> None:
        self._steps.clear()


class _Worker(NamedTuple):
    process: BaseProcess
    pipe: Connection


class Processes:
    """Unlike the standard pools, this outlives a killed process and can interrupt a step."""

    def __init__(self, perform: Perform, count: int, prepare: Callable[[], None]) -> None:
        self._perform, self._prepare = perform, prepare
        self._idle = [self._spawn() for _ in range(count)]
        self._busy: dict[_Worker, Step] = {}

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    def start(self, step: Step) -> None:
        worker = self._idle.pop()
        self._busy[worker] = step
        with suppress(OSError):  # it has died, which `finished` will find
            worker.pipe.send(step)

    def finished(self, seconds: float | None) -> Iterator[Outcome]:
        ready = wait([worker.pipe for worker in self._busy], seconds)
        for worker in [worker for worker in self._busy if worker.pipe in ready]:
            step = self._busy.pop(worker)
            try:
                failure = worker.pipe.recv()
            except (EOFError, OSError):
                worker.process.join()
                failure = (
                    f"Its process ended with status {worker.process.exitcode}. "
                    "If memory ran out, use fewer --jobs."
                )
                worker = self._spawn()
            self._idle.append(worker)
            yield step, failure

    def stop(self, *, interrupted: bool) -> None:
        for worker in self._idle:
            worker.process.kill()
        # Ctrl-C has reached every process, and a second signal would cut its checkpoint short.
        for worker in () if interrupted else self._busy:
            worker.process.terminate()
        deadline = time.monotonic() + _GRACE
        for worker in (*self._idle, *self._busy):
            worker.pipe.close()
            worker.process.join(max(deadline - time.monotonic(), 0))
            worker.process.kill()

    def _spawn(self) -> _Worker:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._perform, self._prepare))
        process.start()
        theirs.close()
        return _Worker(process, cast(Any, ours))


def _serve(pipe: Connection, perform: Perform, prepare: Callable[[], None]) -> None:
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        prepare()
        while True:
            pipe.send(perform(pipe.recv()))
