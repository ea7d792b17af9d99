"""Sharing the models among concurrent requests, by the work that they take.

Each request is a job that runs in a greenlet on the one thread that uses the models. The job hands
its sentences to `batched`, which puts them in batches with other jobs'. A turn is one decoder step
of one batch, or a job's own code up to a `yield_point`. Before each turn the scheduler chooses.

Jobs are ranked in levels by their size, or by the time that they have taken if that is more. The
lowest level goes first, so a short request waits for one step of a long one, whatever that holds.
The levels that are passed over get a share of the time, so that none starves.

An engine that cannot be paused searches in the background, and its step is a short wait for that.
"""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import itertools
import math
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from greenlet import GreenletExit, greenlet

from manyways.engines.protocol import Steps, work_level
from manyways.errors import InputError, JobError
from manyways.server.failures import QueueFullError, StoppingError, report_crash
from manyways.server.metrics import Metrics
from manyways.server.settings import ServeSettings
from manyways.translation.streams import on_yield_point

T = TypeVar("T")
Item = TypeVar("Item")

_SHORT_CHARACTERS, _SHORT_SECONDS = 200, 0.5  # the most in level 0; each level holds 4 times more
_SLICE_SECONDS = 0.02  # of a job's own code in one turn
_STEP_SECONDS = 0.25  # batches are sized so that their slowest step takes about this long
_MIN_BATCH = 400  # characters; a step takes hardly less time for fewer
_SHARE = 0.25  # seconds for the levels passed over, for each second of the lowest


@dataclass(eq=False)
class _Call:
    """What a job is waiting for."""

    kind: Hashable
    run: Callable[[list[Any]], Steps[Any]]
    items: Sequence[Any]
    sizes: Sequence[int]
    waiting: deque[int]  # the items that are in no batch yet, smallest first
    results: dict[int, Any] = field(default_factory=dict)
    error: BaseException | None = None
    alone: bool = False  # it was in a batch that failed


@dataclass(eq=False)
class _Batch:
    kind: Hashable
    size: int
    steps: Steps[Any]
    rows: dict[int, tuple["_Job", _Call, int]]  # the unfinished ones, and which item each is
    jobs: Counter["_Job"]  # the number of unfinished rows of each
    slowest_step: float = 0


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    characters: int
    answer: asyncio.Future[Any]  # done early if the client leaves or the server stops
    code: greenlet = field(init=False)  # made on the models' thread
    turn_ends: float = 0  # on the clock of `time.perf_counter`
    call: _Call | None = None
    batch: _Batch | None = None
    seconds: float = 0
    last_turn: int = 0

    @property
    def level(self) -> int:
        return _level(max(self.characters / _SHORT_CHARACTERS, self.seconds / _SHORT_SECONDS))

    @property
    def rank(self) -> tuple[int, int, int]:
        """Within a level, a batch starts last: more jobs can then join it, and few are open."""
        stage = 0 if self.call is None else 1 if self.batch else 2
        return self.level, stage, self.last_turn

    def resume(self) -> None:
        # A short text takes too little time to be worth interrupting.
        self.turn_ends = time.perf_counter() + _SLICE_SECONDS if self.level else math.inf
        self.code.switch(self)

    def suspend(self) -> None:
        """Go back to the scheduler. The job's own code calls this."""
        assert self.code.parent is not None
        self.code.parent.switch()

    def suspend_if_due(self) -> None:
        if time.perf_counter() >= self.turn_ends:
            self.suspend()


_current_job: ContextVar[_Job | None] = ContextVar("job", default=None)
# On the thread of `run_on_thread`, this runs a function as a job and waits for it.
_as_job: ContextVar[Callable[[Callable[[], Any]], Any] | None] = ContextVar("as_job", default=None)


def batched(
    kind: Hashable,
    run: Callable[[list[Item]], Steps[T]],
    items: Sequence[Item],
    sizes: Sequence[int],
) -> list[T]:
    """Return `run`'s result for each item. Calls of one `kind` share batches.

    `sizes` are the items' costs, each as the characters of plain text that would cost as much.
    """
    if not items:
        return []
    if as_job := _as_job.get():
        return as_job(lambda: batched(kind, run, items, sizes))
    order = sorted(range(len(items)), key=sizes.__getitem__)
    call = _Call(kind, run, items, sizes, deque(order))
    if job := _current_job.get():
        job.call = call
        job.suspend()
    else:  # before the server runs, as when it tries its models
        for finished in run(list(items)):
            call.results |= finished
    if call.error:
        raise call.error
    return [call.results[index] for index in range(len(items))]


class RequestScheduler:
    def __init__(self, settings: ServeSettings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._arrivals: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()  # None: stop
        # The event loop's:
        self._accepted: dict[_Job, int] = {}  # with what each counts for in the queue
        metrics.queued_characters.set_function(lambda: sum(self._accepted.values()))
        # The model thread's:
        self._jobs: list[_Job] = []
        self._turns = itertools.count(1)
        self._level_turns: Counter[int] = Counter()  # the last turn of each level
        self._owed = 0.0  # seconds, to the levels that are being passed over
        self._clients = 0  # the most jobs at once since the last batch started
        self._batch_sizes: dict[Hashable, float] = {}
        self._stopped = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        thread = threading.Thread(target=self._take_turns, name="manyways-models")
        thread.start()
        try:
            yield
        finally:
            self._arrivals.put(None)
            thread.join()

    async def run(self, work: Callable[[], T], characters: int) -> T:
        """Run `work` as a job. Cancelling this drops the job after the current turn."""
        capacity, level = self._settings.queue_characters, _level(characters / _SHORT_CHARACTERS)
        # However large a request is, it fits an empty queue. It never shuts out a smaller one.
        counted = min(characters, capacity // 2)
        ahead = sum(count for other, count in self._accepted.items() if other.level <= level)
        if ahead + counted > capacity:
            raise QueueFullError
        return await self._accept(work, characters, counted)

    async def run_on_thread(self, work: Callable[[], T], characters: int) -> T:
        """Run work that cannot be paused, such as parsing a file. Only its batches are jobs.

        Cancelling this stops the work at its next batch or `yield_point`, and waits for that.
        """
        loop, dropped = asyncio.get_running_loop(), threading.Event()

        def stop_if_dropped() -> None:
            if dropped.is_set():
                raise StoppingError

        def as_job(call: Callable[[], Any]) -> Any:
            # Work that has begun is not refused for a full queue.
            job = asyncio.run_coroutine_threadsafe(self._accept(call, characters, 0), loop)
            try:
                while concurrent.futures.wait([job], _SLICE_SECONDS).not_done:
                    stop_if_dropped()
                return job.result()
            finally:
                job.cancel()

        context = contextvars.Context()
        context.run(_as_job.set, as_job)
        context.run(on_yield_point.set, stop_if_dropped)
        thread = loop.run_in_executor(None, context.run, work)
        try:
            return await asyncio.shield(thread)
        finally:
            dropped.set()
            await asyncio.gather(thread, return_exceptions=True)

    async def _accept(self, work: Callable[[], T], characters: int, counted: int) -> T:
        job = _Job(work, characters, asyncio.get_running_loop().create_future())
        self._accepted[job] = counted
        self._arrivals.put(job)
        try:
            return await job.answer
        finally:
            del self._accepted[job]

    def refuse_unfinished(self) -> None:
        for job in self._accepted:
            _settle(job.answer, None, StoppingError())

    def _take_turns(self) -> None:
        while not self._stopped:
            self._admit(timeout=0 if self._jobs else None)
            for job in [job for job in self._jobs if job.answer.done()]:
                self._drop(job)
            if self._jobs:
                self._take_turn()
        while self._jobs:
            self._drop(self._jobs[0])

    def _admit(self, timeout: float | None) -> None:
        """Take in the jobs that have arrived, waiting up to `timeout` for the first."""
        with contextlib.suppress(queue.Empty):
            job = self._arrivals.get(timeout=timeout)
            while job:
                job.code = greenlet(self._run_job)
                job.last_turn = next(self._turns)
                self._jobs.append(job)
                self._clients = max(self._clients, len(self._jobs))
                job = self._arrivals.get_nowait()
            self._stopped = True

    def _drop(self, job: _Job) -> None:
        self._jobs.remove(job)
        if job.batch:  # which ends here, unless other jobs are in it
            del job.batch.jobs[job]
        job.code.throw()  # raises GreenletExit where it is suspended
        job.call = job.batch = None

    def _take_turn(self) -> None:
        firsts: dict[int, _Job] = {}
        for job in sorted(self._jobs, key=lambda job: job.rank):
            firsts.setdefault(job.level, job)
        lowest, *passed_over = firsts
        is_repaid = bool(passed_over) and self._owed >= _STEP_SECONDS
        level = min(passed_over, key=self._level_turns.__getitem__) if is_repaid else lowest
        job = firsts[level]
        if job.call and not job.batch:
            if level == 0 and self._clients > len(self._jobs):
                return self._linger()
            self._start_batch(job)
        served = list(job.batch.jobs) if job.batch else [job]
        started = time.perf_counter()
        if job.batch:
            work_level.set(level)
            self._step(job.batch)
        else:
            job.resume()
        seconds = time.perf_counter() - started
        self._level_turns[level] = turn = next(self._turns)
        for one in served:
            one.seconds += seconds / len(served)
            one.last_turn = turn
        owed = self._owed + (-seconds if is_repaid else _SHARE * seconds)
        self._owed = owed if passed_over else 0
        return None

    def _linger(self) -> None:
        """Wait for the clients that were just answered to ask again, so that they share a batch."""
        end, expected = time.perf_counter() + self._settings.linger_ms / 1000, self._clients
        while len(self._jobs) < expected and (left := end - time.perf_counter()) > 0:
            self._admit(left)
        self._clients = 0

    def _run_job(self, job: _Job) -> None:
        _current_job.set(job)  # each greenlet has a context of its own
        on_yield_point.set(job.suspend_if_due)
        result = error = None
        try:
            result = job.work()
        except GreenletExit:
            return
        except (InputError, JobError) as refusal:
            error = refusal
        except BaseException as crash:  # a panic in a library written in Rust is no Exception
            error = report_crash(crash)
        self._jobs.remove(job)
        job.answer.get_loop().call_soon_threadsafe(_settle, job.answer, result, error)

    def _start_batch(self, first: _Job) -> None:
        """The jobs of one level that wait for the same thing add a row each until it is full."""
        assert first.call
        kind, run = first.call.kind, first.call.run
        sharing = deque([(first, first.call)])
        if not first.call.alone:
            sharing += (
                (job, job.call)
                for job in sorted(self._jobs, key=lambda job: job.last_turn)
                if job is not first and job.level == first.level and not job.batch
                if job.call and job.call.kind == kind and not job.call.alone
            )
        room = min(self._batch_sizes.get(kind, _MIN_BATCH), self._settings.batch_characters)
        rows: list[tuple[_Job, _Call, int]] = []
        size = 0
        while sharing:
            job, call = sharing.popleft()
            if rows and size + call.sizes[call.waiting[0]] > room:
                continue
            size += call.sizes[call.waiting[0]]
            rows.append((job, call, call.waiting.popleft()))
            if call.waiting:
                sharing.append((job, call))
        steps = run([call.items[index] for _, call, index in rows])
        batch = _Batch(kind, size, steps, dict(enumerate(rows)), Counter(job for job, *_ in rows))
        for job in batch.jobs:
            job.batch = batch
        self._clients = len(self._jobs)
        self._metrics.batch_texts.observe(len(rows))

    def _step(self, batch: _Batch) -> None:
        """A job goes on as soon as its own rows are finished."""
        started = time.perf_counter()
        try:
            finished = next(batch.steps)
        except BaseException as error:
            return _fail(batch, error)
        batch.slowest_step = max(batch.slowest_step, time.perf_counter() - started, 1e-6)
        for row, result in finished.items():
            job, call, index = batch.rows.pop(row)
            if job.batch is not batch:  # dropped
                continue
            call.results[index] = result
            batch.jobs[job] -= 1
            if not batch.jobs[job]:
                del batch.jobs[job]
                job.batch, job.call = None, call if call.waiting else None
        if not batch.jobs:
            self._resize(batch)
        return None

    def _resize(self, batch: _Batch) -> None:
        """A small batch is slow for its size, so only one that was too slow lowers the limit."""
        fitting = batch.size * _STEP_SECONDS / batch.slowest_step
        floor = self._batch_sizes.get(batch.kind, 0) if fitting >= batch.size else 0
        self._batch_sizes[batch.kind] = max(fitting, floor, _MIN_BATCH)


def _fail(batch: _Batch, error: BaseException) -> None:
    """Jobs that shared the batch try again apart, so that only the one at fault fails."""
    for job, call, index in batch.rows.values():
        if job.batch is batch:
            call.waiting.appendleft(index)
    for job in batch.jobs:
        assert job.call
        job.batch = None
        if job.call.alone:
            job.call.error, job.call = error, None
        else:
            job.call.alone = True


def _settle(answer: asyncio.Future[T], result: T, error: Exception | None) -> None:
    if answer.done():
        return
    if error:
        answer.set_exception(error)
    else:
        answer.set_result(result)


def _level(ratio: float) -> int:
    return math.ceil(math.log(max(ratio, 1), 4))
