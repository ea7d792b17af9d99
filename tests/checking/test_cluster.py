"""`check`, `clean` and bare tasks on real worker processes, and each way for a cluster to fail."""

import os
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from distributed import Client

from manyways.checking.cluster.workers import (
    TASKS_PER_WORKER,
    connect,
    local_cluster,
    local_scheduler,
)
from manyways.checking.settings import ClusterSettings
from manyways.errors import InputError, JobError
from tests.checking.cluster_work import POISON, Failing, Numbered
from tests.divergence.corpora import LANGS, invented, mismatched
from tests.support import assert_refused, cli, read_jsonl, spawn, write_tsv

# Each Python process that finds this notes its use of the network, and is stopped short of leaving
# loopback.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event == "import" and arguments[0] in ("dask", "distributed"):
        host = "imported"
    else:
        return
    with open(os.path.join(os.path.dirname(__file__), "seen"), "a") as seen:
        print(os.getpid(), host or "anywhere", file=seen)
    if host not in ("127.0.0.1", "imported"):
        raise OSError(f"{event} {host}")

sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def observer():
    """A client of a running cluster: a scheduler and two worker processes, on loopback."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        local_cluster(ClusterSettings(workers=2)) as address,
        Client(address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(observer):
    observer.wait_for_workers(2, timeout=120)  # an earlier test may have killed one
    return observer.scheduler.address


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    """Many batches, with faults in them and repeats across them."""
    monkeypatch.chdir(tmp_path)
    right = invented(600)
    padded = [(s, f"{t} {right[at][1]}") for at, (s, t) in enumerate(invented(20, seed=1))]
    pairs = [*right[:300], (f"{POISON} ivy", "sumo"), *padded, *right[300:], *right[:5]]
    write_tsv(Path("corpus.tsv"), pairs + mismatched(right[:20]))


def check(detector, *flags, run=cli, **options):
    flags = f"--langs={LANGS}", f"--detector={detector}", "--format=jsonl", *flags
    return run("check", "corpus.tsv", *flags, **options)


def on(address):
    return f"--set=cluster.scheduler={address}"


def test_check_gives_the_same_rows_for_several_files(address):
    other = write_tsv(Path("other.tsv"), invented(30))
    alone, shared = check("lexical", other), check("lexical", other, on(address))
    assert (shared.status, shared.out) == (0, alone.out)
    reasons = {reason for row in read_jsonl(shared.out) for reason in row["reasons"]}
    assert {"duplicate", "unrelated"} <= reasons


@pytest.mark.parametrize("flags", [["--repair"], ["--keep=0.5"]])
def test_clean_writes_the_same_files(address, flags):
    def written(folder, *more):
        folder.mkdir()
        outputs = (f"--{name}={folder / name}.jsonl" for name in ("out", "rejected", "scores-out"))
        options = f"--langs={LANGS}", "--detector=lexical", *outputs, *flags, *more
        assert cli("clean", "corpus.tsv", *options).status == 0
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    alone = written(Path("alone"))
    assert all(alone.values())
    assert written(Path("shared"), on(address)) == alone


def test_a_plugin_file_that_changes_between_jobs_is_read_again(address):
    for score in (0.25, 0.875):
        Path("mine.py").write_text(f"def f(pairs): return [{score}] * len(pairs)", "utf-8")
        assert read_jsonl(check("mine.py:f", on(address)).out)[0]["score"] == score


def test_a_killed_workers_batches_are_done_again(address, tmp_path):
    grave = tmp_path / "grave"
    lethal = f"tests.checking.cluster_work:lengths(lethal=True, once_by={str(grave)!r})"
    shared = check(lethal, on(address))
    assert grave.exists()
    assert (shared.status, shared.out) == (0, check("tests.checking.cluster_work:lengths").out)


def test_a_pair_that_kills_every_worker_ends_the_job_and_nothing_is_written(address):
    flags = (
        f"--langs={LANGS}",
        "--detector=tests.checking.cluster_work:lengths(lethal=True)",
        on(address),
    )
    result = cli("clean", "corpus.tsv", "--out=out.tsv", *flags)
    assert result.status == 1
    assert "error: 2 workers in turn died at or just before corpus.tsv, pairs" in result.err
    assert not Path("out.tsv").exists()


def test_settings_that_would_be_ignored_are_refused():
    assert_refused(check("rules", on("head:8786"), "--set=cluster.workers=2"), "its own workers")
    flags = "--out=out.tsv", "--scores=scores", on("local")
    assert_refused(cli("clean", "corpus.tsv", *flags), "nothing is checked")


def test_a_local_cluster_stays_on_loopback(tmp_path):
    Path("sitecustomize.py").write_text(WATCH, "utf-8")
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    watched = {"run": spawn, "env": os.environ | {"PYTHONPATH": search_path}}
    alone = check("rules")
    assert check("rules", "--set=cluster.workers=2", **watched)[:2] == (0, alone.out)
    seen = [line.split() for line in Path("seen").read_text("utf-8").splitlines()]
    assert {host for _, host in seen} == {"imported", "127.0.0.1"}
    assert len({process for process, _ in seen}) == 4  # with that of the nannies


def cluster_at(address, **settings):
    return connect(ClusterSettings(scheduler=address, **settings))


def test_two_workers_answer_in_order_and_few_tasks_are_read_ahead(address, tmp_path):
    read, ahead, results = [], [], []
    tasks = (read.append(n) or Numbered(n, tmp_path / "sign") for n in range(40))
    with cluster_at(address) as cluster:
        cluster.set_up(os.getpid)
        for result in cluster.map(tasks):
            ahead.append(len(read) - len(results))
            results.append(result)
    numbers, processes = zip(*results, strict=True)
    assert numbers == tuple(range(40))
    assert len(set(processes) - {os.getpid()}) == 2
    assert max(ahead) == 2 * TASKS_PER_WORKER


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
    with cluster_at(address) as cluster, pytest.raises(kind, match=f"^Worker tcp://.*{message}"):
        cluster.set_up(dict)
        list(cluster.map([Failing(error)]))


def test_a_job_leaves_nothing_on_the_workers(address, observer):
    def has_state():
        plugins = observer.run(lambda dask_worker: list(dask_worker.plugins))
        return any(name.startswith("manyways") for names in plugins.values() for name in names)

    with cluster_at(address) as cluster:
        cluster.set_up(dict)
        assert has_state()
    assert any(not has_state() or time.sleep(0.1) for _ in range(600))


def test_a_scheduler_without_workers_ends_the_job():
    with (
        local_scheduler() as address,
        cluster_at(address, timeout=1) as cluster,
        pytest.raises(JobError, match=f"No worker has joined .* `dask worker {address}`"),
    ):
        cluster.set_up(dict)


def test_a_lost_scheduler_ends_the_job():
    with ExitStack() as scheduler:
        address = scheduler.enter_context(local_scheduler())

        def tasks():
            yield Failing(ValueError("no worker is there to run it"))
            scheduler.close()

        with (
            cluster_at(address, timeout=1) as cluster,
            pytest.raises(JobError, match="Lost the sched"),
        ):
            list(cluster.map(tasks()))


@pytest.mark.parametrize("listening", [False, True])
def test_a_port_that_refuses_or_is_silent_is_no_scheduler(listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address = "{}:{}".format(*port.getsockname())
        refused = pytest.raises(InputError, match=f"Cannot reach a Dask scheduler at {address}")
        with refused, cluster_at(address, timeout=0.3):
            pass


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert_refused(check("rules", on("local")), "pip install 'manyways[cluster]'")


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
