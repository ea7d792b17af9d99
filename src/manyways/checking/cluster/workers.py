"""Running tasks on Dask's workers: reaching or starting a cluster, and what runs on it.

Tasks and their shared state travel as bytes, so that the scheduler neither imports their code nor
walks through their contents.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import (
    Client,
    Future,
    KilledWorker,
    LocalCluster,
    Scheduler,
    SchedulerPlugin,
    Security,
    Worker,
    WorkerPlugin,
    get_worker,
)
from distributed.client import ClosedClientError
from distributed.comm.core import connect as open_connection
from distributed.versions import VersionMismatchWarning

from manyways.checking.settings import ClusterSettings
from manyways.errors import InputError, JobError, first_line

log = logging.getLogger(__name__)

TASKS_PER_WORKER = 4  # in flight: enough that one slow batch leaves no other worker idle
_RECOUNT, _POLL = 2.0, 0.1  # seconds
_HANDSHAKE = 10.0  # seconds for a scheduler to answer, or to close a connection
# Given no host, Dask finds its own address by opening a socket towards a public DNS server.
_HOST = "127.0.0.1"
_ANY_PORT = f"{_HOST}:0"  # for the HTTP server that Dask starts even without a dashboard
_STANDARD_ERROR = 2

Result = TypeVar("Result", covariant=True)


class ClusterTask(Protocol[Result]):
    """One batch and what to do with it. It is pickled, and may be run more than once."""

    @property
    def subject(self) -> str:
        """What a message calls this batch."""

    def run(self, state: Any, /) -> Result: ...


class Cluster:
    """One job on a cluster. Dask repeats a lost worker's tasks, and every wait has a timeout."""

    def __init__(self, client: Client, settings: ClusterSettings) -> None:
        self._client, self._settings = client, settings
        self._job = f"manyways-{uuid.uuid4().hex}"
        self._known: set[str] = set()  # the workers' addresses
        self._counted = 0.0

    def set_up(self, build: Callable[[], object]) -> None:
        """Say, once and first, how each worker builds the state that its tasks are run with."""
        with self._scheduler_errors():
            self._wait_for(lambda: bool(self._workers()), "has joined")
            try:
                self._call(self._client.register_plugin, CleanupPlugin(self._job, self._client.id))
                # A worker that dies or freezes now fails this call. The scheduler has the plug-in
                # all the same, and gives it to the others.
                with suppress(OSError):
                    self._call(self._client.register_plugin, WorkerState(self._job, build))
            except ImportError as error:
                raise InputError(
                    f"The cluster cannot import manyways ({first_line(error)}). On the scheduler "
                    "and each worker, run in a clone of this version: pip install '.[cluster]'"
                ) from error

    def map(self, tasks: Iterable[ClusterTask[Result]]) -> Iterator[Result]:
        """Yield every result in the order of `tasks`, reading only a bounded number ahead."""
        in_flight: deque[tuple[Future[bytes], str]] = deque()
        for task in tasks:
            with self._scheduler_errors():
                future = self._client.submit(run_task, self._job, pickle.dumps(task), pure=False)
                in_flight.append((future, task.subject))
                limit = TASKS_PER_WORKER * self._worker_count()
            while len(in_flight) >= limit:
                yield self._result(*in_flight.popleft())
        while in_flight:
            yield self._result(*in_flight.popleft())

    def _result(self, future: Future[bytes], subject: str) -> Any:
        with self._scheduler_errors():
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

    def _wait_for(self, condition: Callable[[], bool], predicate: str) -> None:
        deadline = time.monotonic() + self._settings.timeout
        while not condition():
            if time.monotonic() > deadline:
                address = self._settings.address
                remedy = f"Start some with `dask worker {address}`" if address else "Free memory"
                raise JobError(
                    f"No worker {predicate} after {self._settings.timeout:g} seconds. "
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
        identity = self._call(client.scheduler.identity)
        for address in self._known - identity["workers"].keys():
            log.warning(f"Lost the worker {address}. Its batches will be done again.")
        self._known, self._counted = set(identity["workers"]), time.monotonic()
        return identity["workers"]

    def _call(self, method: Callable[..., Any], *arguments: object) -> Any:
        """Called directly, Dask's methods would wait forever for an answer."""
        return self._client.sync(method, *arguments, callback_timeout=self._settings.timeout)

    @contextmanager
    def _scheduler_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, ClosedClientError) as error:
            raise JobError(
                f"Lost the scheduler {self._settings.address or 'on this machine'}. "
                "Run the command again once it is up."
            ) from error


@contextmanager
def connect(settings: ClusterSettings) -> Iterator[Cluster]:
    """Reach the scheduler of the settings, or start one with workers on this machine."""
    with ExitStack() as stack:
        stack.enter_context(_without_dask_logs())
        address = settings.address or stack.enter_context(local_cluster(settings))
        client = _open_client(address, min(settings.timeout, _HANDSHAKE))
        stack.callback(_close, client)
        yield Cluster(client, settings)


def _open_client(address: str, timeout: float) -> Client:
    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, _probe(address, timeout)).result()
        with warnings.catch_warnings():
            # It is a table of many lines. A difference that matters is reported when it is met.
            warnings.simplefilter("ignore", VersionMismatchWarning)
            return Client(address, timeout=timeout, set_as_default=False)
    except Exception as error:  # sockets, TLS and the handshake each have their own
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({first_line(error.__cause__ or error)}). "
            "Start one with `dask scheduler`, or use this machine: --set cluster.scheduler=local."
        ) from error


async def _probe(address: str, timeout: float) -> None:
    """A `Client` would wait forever on a port that accepts the connection and then is silent."""
    connecting = open_connection(address, timeout, **Security().get_connection_args("client"))
    (await asyncio.wait_for(connecting, 2 * timeout)).abort()


def _close(client: Client) -> None:
    with suppress(OSError):  # the scheduler has gone already
        client.close(_HANDSHAKE)


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each lost connection, also for those that it recovers from."""
    names = "distributed", "distributed.client", "tornado.application"
    before = {name: logging.getLogger(name).level for name in names}
    for name in before:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for name, level in before.items():
            logging.getLogger(name).setLevel(level)


@contextmanager
def local_cluster(settings: ClusterSettings) -> Iterator[str]:
    """Start a scheduler and its workers on loopback, and give its address.

    The workers are started by Dask's own command, whose nannies restart any that dies. Those of
    `LocalCluster` would each run the caller's script again, and answer Ctrl-C with a traceback.
    """
    count = settings.workers or CPU_COUNT
    with (
        local_scheduler() as address,
        subprocess.Popen(
            _worker_command(address, count, settings.timeout),
            env=_worker_environment(count),
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,  # standard output is for results
            start_new_session=True,  # Ctrl-C is for this process, which then stops the workers
        ) as nannies,
    ):
        try:
            yield address
        finally:
            nannies.kill()  # a worker ends with its nanny, and both end without their scheduler


@contextmanager
def local_scheduler() -> Iterator[str]:
    with dask.config.set({"distributed.scheduler.http.routes": []}):
        cluster = LocalCluster(
            n_workers=0,
            host=_HOST,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": _ANY_PORT},
            silence_logs=False,
        )
    with cluster:
        yield cluster.scheduler_address


def _worker_command(scheduler: str, workers: int, timeout: float) -> list[str]:
    return [
        *(sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler),
        *("--host", _HOST, "--no-dashboard", "--dashboard-address", _ANY_PORT),
        *("--nworkers", str(workers), "--nthreads", "1", "--death-timeout", str(timeout)),
        # At its limit a worker pauses until memory is freed, and a loaded model never is.
        *("--memory-limit", "0"),
    ]


def _worker_environment(workers: int) -> dict[str, str]:
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(CPU_COUNT // workers, 1))
    limits = {f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")}
    return dict(os.environ) | {
        "DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON": repr(limits),
        "PYTHONWARNINGS": "ignore:resource_tracker",  # which frees what killed workers held
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_LOGGING__DISTRIBUTED": "critical",
        "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    }


class WorkerState(WorkerPlugin):
    """Dask gives it once to each worker, also to one that joins late or is restarted."""

    def __init__(self, job: str, build: Callable[[], object]) -> None:
        self.name, self._build, self._version = job, pickle.dumps(build), version("manyways")

    def setup(self, worker: Worker) -> None:
        self._lock = threading.Lock()  # the state need not be safe for threads

    def run(self, task: bytes) -> Any:
        with self._lock:
            state = self._state  # first, since it checks that this version can read the task
            return pickle.loads(task).run(state)

    @cached_property
    def _state(self) -> Any:
        """Built by the first task, because `setup` would hold up the worker's heartbeat."""
        if (own := version("manyways")) != self._version:
            raise InputError(f"It has manyways {own}. Install {self._version} there too.")
        return pickle.loads(self._build)()


class CleanupPlugin(SchedulerPlugin):
    """Frees the workers of a job's state once its client has left, even if it was killed."""

    def __init__(self, job: str, client: str) -> None:
        self.name, self._client = job, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def run_task(job: str, task: bytes) -> bytes:
    """Raise only our own errors, so that any other that reaches the client is the cluster's."""
    worker = get_worker()
    try:
        plugin = worker.plugins[job]
        assert isinstance(plugin, WorkerState)
        return pickle.dumps(plugin.run(task))
    except (InputError, JobError) as error:
        raise type(error)(f"Worker {worker.address}: {error}") from None
    except (Exception, SystemExit) as error:
        raise JobError(
            f"Worker {worker.address} failed with {type(error).__name__}: {first_line(error)}. "
            "Run without the cluster to see where."
        ) from None
