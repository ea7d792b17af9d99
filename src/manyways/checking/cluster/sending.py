"""Sending tasks to a cluster's workers, and taking their results back in order."""

import logging
import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, Generic

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from manyways.checking.cluster.pool import BatchTask, Result, Tool
from manyways.checking.cluster.receiving import CleanupPlugin, WorkerState, perform
from manyways.checking.settings import ClusterSettings
from manyways.errors import InputError, JobError, first_line

log = logging.getLogger(__name__)

TASKS_A_WORKER = 4  # in flight: enough that one slow batch leaves no other worker idle
_RECOUNT, _POLL = 2.0, 0.1  # seconds


class Cluster(Generic[Tool]):
    """A `Pool`. Dask runs a lost worker's tasks again; what it would wait for forever ends here."""

    def __init__(self, client: Client, settings: ClusterSettings) -> None:
        self._client, self._settings = client, settings
        self._job = f"manyways-{uuid.uuid4().hex}"
        self._known: set[str] = set()  # the workers' addresses
        self._counted = 0.0

    def equip(self, build: Callable[[], Tool]) -> None:
        with self._explaining():
            self._wait_for(lambda: bool(self._workers()), "has joined")
            try:
                self._ask(self._client.register_plugin, CleanupPlugin(self._job, self._client.id))
                # A worker that dies or freezes now fails this call. The scheduler has the plug-in
                # all the same, and gives it to the others.
                with suppress(OSError):
                    self._ask(self._client.register_plugin, WorkerState(self._job, build))
            except ImportError as error:
                raise InputError(
                    f"The cluster cannot import manyways ({first_line(error)}). On the scheduler "
                    "and each worker, run in a clone of this version: pip install '.[cluster]'"
                ) from error

    def map(self, tasks: Iterable[BatchTask[Tool, Result]]) -> Iterator[Result]:
        flying: deque[tuple[Future[bytes], str]] = deque()
        for task in tasks:
            with self._explaining():
                future = self._client.submit(perform, self._job, pickle.dumps(task), pure=False)
                flying.append((future, task.subject))
                limit = TASKS_A_WORKER * self._worker_count()
            while len(flying) >= limit:
                yield self._result(*flying.popleft())
        while flying:
            yield self._result(*flying.popleft())

    def _result(self, future: Future[bytes], subject: str) -> Any:
        with self._explaining():
            while True:
                try:
                    return pickle.loads(future.result(self._settings.timeout))
                except TimeoutError:
                    self._wait_for(lambda: future.done() or self._is_working(), "is working")
                except KilledWorker as error:
                    raise JobError(
                        f"{error.allowed_failures + 1} workers in turn died at or just before "
                        f"{subject}. If memory ran out, run fewer workers on each machine."
                    ) from None

    def _wait_for(self, condition: Callable[[], bool], lack: str) -> None:
        deadline = time.monotonic() + self._settings.timeout
        while not condition():
            if time.monotonic() > deadline:
                address = self._settings.address
                remedy = f"Start some with `dask worker {address}`" if address else "Free memory"
                raise JobError(
                    f"No worker {lack} after {self._settings.timeout:g} seconds. "
                    f"{remedy}, or raise cluster.timeout."
                )
            time.sleep(_POLL)

    def _is_working(self) -> bool:
        counts = (worker["metrics"]["task_counts"] for worker in self._workers().values())
        return any(count.get("executing") for count in counts)

    def _worker_count(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT:
            self._workers()
        return max(len(self._known), self._settings.workers or 1)

    def _workers(self) -> dict[str, Any]:
        client = self._client
        if client.status != "running" or client.scheduler is None:
            raise ConnectionError
        identity = self._ask(client.scheduler.identity)
        for address in self._known - identity["workers"].keys():
            log.warning(f"Lost the worker {address}. Its batches will be done again.")
        self._known, self._counted = set(identity["workers"]), time.monotonic()
        return identity["workers"]

    def _ask(self, method: Callable[..., Any], *arguments: object) -> Any:
        """Called directly, Dask's methods would wait forever for an answer."""
        return self._client.sync(method, *arguments, callback_timeout=self._settings.timeout)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, ClosedClientError) as error:
            raise JobError(
                f"Lost the scheduler {self._settings.address or 'on this machine'}. "
                "Run the command again once it is up."
            ) from error
