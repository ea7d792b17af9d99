"""A cluster on this machine, which listens on loopback alone.

Dask's nannies are not used. They run the caller's script again in each worker, set one thread for
the caller too, and answer Ctrl-C with a traceback each.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

from manyways.cluster.settings import ClusterSettings

# Given no host, Dask finds its own address by opening a socket towards a public DNS server.
_HOST = "127.0.0.1"
_ANY_PORT = f"{_HOST}:0"  # for the HTTP server that Dask starts even without a dashboard
_RESTART_PAUSE = 1.0  # seconds
_STANDARD_ERROR = 2


@contextmanager
def local_cluster(settings: ClusterSettings) -> Iterator[str]:
    """Start a scheduler and its workers, and give its address."""
    count = settings.workers or CPU_COUNT
    with local_scheduler() as address, ExitStack() as stack:
        command, environment = _command(address, settings.timeout), _environment(count)
        for _ in range(count):
            stack.callback(_Worker(command, environment).stop)
        yield address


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


class _Worker:
    """A process that is started again whenever it dies. It ends by itself if this one does."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._command, self._environment = command, environment
        self._stopped, self._changing = threading.Event(), threading.Lock()
        self._process = self._start()
        atexit.register(self.stop)
        threading.Thread(target=self._revive, daemon=True).start()

    def stop(self) -> None:
        with self._changing:
            self._stopped.set()
            self._process.kill()
        self._process.wait()
        atexit.unregister(self.stop)

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,  # standard output is for results
            start_new_session=True,  # Ctrl-C is for this process, which then stops the workers
        )

    def _revive(self) -> None:
        while True:
            self._process.wait()
            self._stopped.wait(_RESTART_PAUSE)
            with self._changing:
                if self._stopped.is_set():
                    return
                self._process = self._start()


def _command(scheduler: str, timeout: float) -> list[str]:
    return [
        *(sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler),
        *("--host", _HOST, "--no-dashboard", "--dashboard-address", _ANY_PORT),
        *("--no-nanny", "--nthreads", "1", "--death-timeout", str(timeout)),
        # At its limit a worker pauses until memory is freed, and a loaded model never is.
        *("--memory-limit", "0"),
    ]


def _environment(workers: int) -> dict[str, str]:
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(CPU_COUNT // workers, 1))
    return dict(os.environ) | {
        "OMP_NUM_THREADS": threads,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "DASK_LOGGING__DISTRIBUTED": "critical",
        "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    }
