"""Tasks on real worker processes, and each way in which a cluster can be missing."""

import os
import socket
import sys
import time
from contextlib import ExitStack

import pytest

from manyways.checking.cluster.local import local_scheduler
from manyways.checking.cluster.pool import open_pool
from manyways.checking.cluster.sending import TASKS_A_WORKER
from manyways.checking.settings import ClusterSettings
from manyways.errors import InputError, JobError
from tests.cluster.work import Failing, Numbered


def pool_at(address, **settings):
    return open_pool(ClusterSettings(scheduler=address, **settings))


def test_two_workers_answer_in_order_and_few_tasks_are_read_ahead(address, tmp_path):
    read, ahead, results = [], [], []
    tasks = (read.append(n) or Numbered(n, tmp_path / "sign") for n in range(40))
    with pool_at(address) as pool:
        pool.equip(os.getpid)
        for result in pool.map(tasks):
            ahead.append(len(read) - len(results))
            results.append(result)
    numbers, processes = zip(*results, strict=True)
    assert numbers == tuple(range(40))
    assert len(set(processes) - {os.getpid()}) == 2
    assert max(ahead) == 2 * TASKS_A_WORKER


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (InputError("No such encoder."), InputError, "No such encoder."),
        (TimeoutError("slow disk"), JobError, "TimeoutError: slow disk"),
        (OSError("full disk"), JobError, "OSError: full disk"),
        (SystemExit(0), JobError, "SystemExit"),
    ],
)
def test_an_error_in_a_task_names_the_worker(address, error, kind, message):
    with pool_at(address) as pool, pytest.raises(kind, match=f"^Worker tcp://.*{message}"):
        pool.equip(dict)
        list(pool.map([Failing(error)]))


def test_a_job_leaves_nothing_on_the_workers(address, observer):
    def is_equipped():
        plugins = observer.run(lambda dask_worker: list(dask_worker.plugins))
        return any(name.startswith("manyways") for names in plugins.values() for name in names)

    with pool_at(address) as pool:
        pool.equip(dict)
        assert is_equipped()
    assert any(not is_equipped() or time.sleep(0.1) for _ in range(600))


def test_a_scheduler_without_workers_ends_the_job():
    with (
        local_scheduler() as address,
        pool_at(address, timeout=2) as pool,
        pytest.raises(JobError, match=f"No worker has joined .* `dask worker {address}`"),
    ):
        pool.equip(dict)


def test_a_lost_scheduler_ends_the_job():
    with ExitStack() as scheduler:
        address = scheduler.enter_context(local_scheduler())

        def tasks():
            yield Failing(ValueError("no worker is there to run it"))
            scheduler.close()

        with pool_at(address, timeout=2) as pool, pytest.raises(JobError, match="Lost the sched"):
            list(pool.map(tasks()))


@pytest.mark.parametrize("listening", [False, True])
def test_a_port_that_refuses_or_is_silent_is_no_scheduler(listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = "{}:{}".format(*port.getsockname())
        refused = pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}")
        with refused, pool_at(address, timeout=0.3):
            pass


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'manyways\[cluster\]'"):
        pool_at("local")


@pytest.mark.parametrize(
    ("typed", "address"),
    [(" Local", None), ("TCP://Head:8786/", "tcp://head:8786"), ("[::1]:8786", "[::1]:8786")],
)
def test_addresses_are_read_as_typed(typed, address):
    assert ClusterSettings.parse({"scheduler": typed}).address == address


@pytest.mark.parametrize("typed", ["", "head", ":8786", "head:0", "http://head:8787", "inproc://a"])
def test_other_addresses_are_refused_with_an_example(typed):
    with pytest.raises(InputError, match="tcp://HOST:8786"):
        ClusterSettings.parse({"scheduler": typed})
