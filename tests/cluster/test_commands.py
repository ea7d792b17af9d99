"""`check` and `clean` on two worker processes, against the same commands without them."""

import os
import sys
from pathlib import Path

import pytest

from tests.cluster.work import POISON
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
    lethal = f"tests.cluster.work:lengths(lethal=True, once_by={str(grave)!r})"
    shared = check(lethal, on(address))
    assert grave.exists()
    assert (shared.status, shared.out) == (0, check("tests.cluster.work:lengths").out)


def test_a_pair_that_kills_every_worker_ends_the_job_and_nothing_is_written(address):
    flags = f"--langs={LANGS}", "--detector=tests.cluster.work:lengths(lethal=True)", on(address)
    result = cli("clean", "corpus.tsv", "--out=out.tsv", *flags)
    assert result.status == 1
    assert "error: 2 workers in turn died at or just before corpus.tsv, pairs" in result.err
    assert not Path("out.tsv").exists()


def test_settings_that_would_be_ignored_are_refused():
    assert_refused(check("rules", on("head:8786"), "--set=cluster.workers=2"), "its own workers")
    flags = "--out=out.tsv", "--scores=scores", on("local")
    assert_refused(cli("clean", "corpus.tsv", *flags), "nothing is checked")


def test_dask_is_imported_only_for_a_cluster_and_a_local_one_stays_on_loopback(tmp_path):
    Path("sitecustomize.py").write_text(WATCH, "utf-8")
    search_path = os.pathsep.join([str(tmp_path), *sys.path])
    watched = {"run": spawn, "env": os.environ | {"PYTHONPATH": search_path}}
    alone = check("rules", **watched)
    assert not Path("seen").exists()
    assert check("rules", "--set=cluster.workers=2", **watched)[:2] == (0, alone.out)
    seen = [line.split() for line in Path("seen").read_text("utf-8").splitlines()]
    assert {host for _, host in seen} == {"imported", "127.0.0.1"}
    assert len({process for process, _ in seen}) == 4  # with that of the nannies
