"""Sharing the models among concurrent requests: a bounded queue, fair batches, one worker thread.

Requests take turns. The one that has waited longest sets the next batch's model and options, and
all that want the same add a text each until it is full. A large request thus delays a small one
by a batch, not by its own length.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from manyways.api.translating import Translation
from manyways.errors import InputError, JobError
from manyways.server.catalogue import Options, ServedModel
from manyways.server.failures import QueueFullError, report_crash
from manyways.server.metrics import Metrics
from manyways.server.settings import ServeSettings

_OVERHEAD = 10  # characters that any text is counted as longer, so that empty ones are not free

Outcome = list[Translation] | InputError | JobError


class Work(NamedTuple):
    """Texts can share a batch if they have this in common."""

    model: ServedModel
    options: Options

    def cost(self, text: str) -> int:
        return (len(text) + _OVERHEAD) * (1 + self.options.alternatives)


@dataclass(eq=False)
class _Job:
    work: Work
    waiting: deque[str]
    result: asyncio.Future[list[Translation]]
    translated: list[Translation] = field(default_factory=list)


class Batcher:
    def __init__(self, settings: ServeSettings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._turns: dict[_Job, None] = {}  # an ordered set
        self._backlog = 0  # the cost of the unanswered jobs
        self._arrived = asyncio.Event()
        metrics.queued_characters.set_function(lambda: self._backlog)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        with ThreadPoolExecutor(1, "manyways-models") as worker:
            dispatching = asyncio.create_task(self._dispatch(worker))
            try:
                yield
            finally:
                dispatching.cancel()

    async def translate(self, work: Work, texts: Sequence[str]) -> list[Translation]:
        """Wait for the translations. Cancelling this drops the texts that no batch has taken."""
        capacity = self._settings.queue_characters
        # However large a request is, it fits an empty queue and leaves room for others.
        cost = min(sum(map(work.cost, texts)), capacity // 2)
        if self._backlog + cost > capacity:
            raise QueueFullError
        job = _Job(work, deque(texts), asyncio.get_running_loop().create_future())
        self._turns[job] = None
        self._backlog += cost
        self._arrived.set()
        try:
            return await job.result
        finally:
            self._turns.pop(job, None)
            self._backlog -= cost

    async def _dispatch(self, worker: ThreadPoolExecutor) -> None:
        loop, clients = asyncio.get_running_loop(), 0
        while True:
            await self._until_waiting(1)
            # Clients that were just answered are about to ask again. One alone never waits.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._settings.linger_ms / 1000):
                    await self._until_waiting(clients)
            if not self._turns:
                continue
            work, shares = self._next_batch()
            self._metrics.batch_texts.observe(sum(map(len, shares.values())))
            outcomes = await loop.run_in_executor(worker, _run, work, list(shares.values()))
            clients = len(self._turns) + len(shares)
            for job, outcome in zip(shares, outcomes, strict=True):
                self._deliver(job, outcome)

    async def _until_waiting(self, jobs: int) -> None:
        while len(self._turns) < jobs:
            self._arrived.clear()
            await self._arrived.wait()

    def _next_batch(self) -> tuple[Work, dict[_Job, list[str]]]:
        work = next(iter(self._turns)).work
        sharing = deque(job for job in self._turns if job.work == work)
        shares: dict[_Job, list[str]] = {}
        room = self._settings.batch_characters
        while sharing:
            job = sharing.popleft()
            cost = work.cost(job.waiting[0])
            if shares and cost > room:
                continue
            room -= cost
            shares.setdefault(job, []).append(job.waiting.popleft())
            if job.waiting:
                sharing.append(job)
        for job in shares:
            del self._turns[job]
        return work, shares

    def _deliver(self, job: _Job, outcome: Outcome) -> None:
        if job.result.cancelled():
            return
        if isinstance(outcome, Exception):
            job.result.set_exception(outcome)
            return
        job.translated += outcome
        if job.waiting:
            self._turns[job] = None  # behind those that came meanwhile
        else:
            job.result.set_result(job.translated)


def _run(work: Work, shares: list[list[str]]) -> list[Outcome]:
    """Translate together, or if that fails apart, so that only the request at fault fails."""
    try:
        found = iter(work.model.translate([t for texts in shares for t in texts], work.options))
        return [[next(found) for _ in texts] for texts in shares]
    except BaseException as error:  # a panic in a library written in Rust is no Exception
        if len(shares) == 1:
            return [error if isinstance(error, InputError | JobError) else report_crash(error)]
    return [outcome for texts in shares for outcome in _run(work, [texts])]
