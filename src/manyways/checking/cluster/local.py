"""A cluster on this machine, which listens on loopback alone.

The workers are started by Dask's own command, whose nannies restart any that dies. `LocalCluster`
would run the caller's script again in each, and would answer Ctrl-C with a traceback for each.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import LocalCluster

from manyways.checking.settings import ClusterSettings

# Given no host, Dask finds its own address by opening a socket towards a public DNS server.
_HOST = "127.0.0.1"
_ANY_PORT = f"{_HOST}:0"  # for the HTTP server that Dask starts even without a dashboard
_STANDARD_ERROR = 2


@contextmanager
def local_cluster(settings: ClusterSettings) -> Iterator[str]:
    """Start a scheduler and its workers, and give its address."""
    count = settings.workers or CPU_COUNT
    with (
        local_scheduler() as address,
        subprocess.Popen(
            _command(address, count, settings.timeout),
            env=_environment(count),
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


def _command(scheduler: str, workers: int, timeout: float) -> list[str]:
    return [
        *(sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler),
        *("--host", _HOST, "--no-dashboard", "--dashboard-address", _ANY_PORT),
        *("--nworkers", str(workers), "--nthreads", "1", "--death-timeout", str(timeout)),
        # At its limit a worker pauses until memory is freed, and a loaded model never is.
        *("--memory-limit", "0"),
    ]


def _environment(workers: int) -> dict[str, str]:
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
