"""What runs on the workers and the scheduler.

Tools and tasks travel as bytes, so that the scheduler neither imports their code nor walks
through their contents.
"""

import pickle
import threading
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from manyways.errors import InputError, JobError, first_line


class WorkerState(WorkerPlugin):
    """Dask gives it once to each worker, also to one that joins late or is restarted."""

    def __init__(self, job: str, build: Callable[[], object]) -> None:
        self.name, self._build, self._version = job, pickle.dumps(build), version("manyways")

    def setup(self, worker: Worker) -> None:
        self._turn = threading.Lock()  # a tool need not be safe for threads

    def run(self, task: bytes) -> Any:
        with self._turn:
            tool = self._tool
            return pickle.loads(task).run(tool)

    @cached_property
    def _tool(self) -> Any:
        """Built by the first task, because `setup` would hold up the worker's heartbeat."""
        if (own := version("manyways")) != self._version:
            raise InputError(f"It has manyways {own}. Install {self._version} there too.")
        return pickle.loads(self._build)()


class CleanupPlugin(SchedulerPlugin):
    """Frees the workers of a job's equipment once its client has left, even if it was killed."""

    def __init__(self, job: str, client: str) -> None:
        self.name, self._client = job, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def perform(job: str, task: bytes) -> bytes:
    """Raise only our own errors, so that any other that reaches the client is the cluster's."""
    worker = get_worker()
    try:
        equipment = worker.plugins[job]
        assert isinstance(equipment, WorkerState)
        return pickle.dumps(equipment.run(task))
    except (InputError, JobError) as error:
        raise type(error)(f"Worker {worker.address}: {error}") from None
    except (Exception, SystemExit) as error:
        raise JobError(
            f"Worker {worker.address} failed with {type(error).__name__}: {first_line(error)}. "
            "Run without the cluster to see where."
        ) from None
