"""Training under torchrun, with two real processes on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import manyways
from manyways.networks.hardware import Hardware
from manyways.training.distributed import UpdateRunner
from tests.support import TINY_FLAGS, TINY_RUN, polite_pairs, read_log, weights_of, write_tsv
from tests.training.processes import start, wait_for_model
from tests.training.ranks import RUNS, train_one

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback device")

ROOT = Path(__file__).parents[2]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "-m"]
    command = [*launcher, *map(str, arguments)]
    environment = os.environ | LOOPBACK
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
    return done.stderr.decode()


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "polite.tsv", polite_pairs(200))


@pytest.fixture(scope="module")
def by_two(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    torchrun("tests.training.ranks", corpus, folder)
    return folder


def curve(folder):
    rows = read_log(folder)
    return [value for row in rows for name, value in row.items() if name.endswith("loss")]


@pytest.mark.parametrize("name", ["plain", "lstm", "one-pair", "curriculum"])
def test_two_ranks_follow_the_curve_of_one(by_two, corpus, tmp_path, name):
    alone = train_one(name, corpus, tmp_path).folder
    assert curve(by_two / name) == pytest.approx(curve(alone), abs=2e-3)
    assert [row["tokens"] for row in read_log(by_two / name)] == [
        row["tokens"] for row in read_log(alone)
    ]


@pytest.mark.parametrize("name", RUNS)
def test_every_kind_of_run_learns_and_both_ranks_hear_the_result(by_two, name):
    losses = [row["dev_loss"] for row in read_log(by_two / name) if "dev_loss" in row]
    assert losses[-1] < losses[0]
    assert len({(by_two / f"{name}.{rank}").read_text() for rank in range(2)}) == 1


def test_resuming_gives_the_same_weights_even_with_dropout(by_two):
    assert weights_of(by_two / "resumed") == weights_of(by_two / "dropout")


def test_a_killed_rank_ends_the_job_which_then_resumes(corpus, tmp_path):
    out, errors = tmp_path / "model", tmp_path / "errors"
    flags = [*TINY_FLAGS, "--updates=100000", "--set=run.validate_every=5", "--set=run.patience=0"]
    command = ["train", corpus, "--out", out, *flags]
    job = LOOPBACK | {"WORLD_SIZE": "2", "MASTER_PORT": free_port()}
    leader = start(command, errors, RANK="0", **job)
    worker = start(command, tmp_path / "worker", RANK="1", **job)
    try:
        wait_for_model(leader, out, errors)
        worker.kill()
        leader.join(120)
    finally:
        leader.kill()
        worker.kill()
    assert leader.exitcode == 1
    assert "Traceback" not in errors.read_text("utf-8")
    assert "error: Another rank stopped" in errors.read_text("utf-8")
    updates = read_log(out)[-1]["update"] + 5
    assert manyways.train(out=out, resume=True, updates=updates).updates == updates


class _Reads(TorchDispatchMode):
    """Records the operations whose result the host would have to wait for."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {
            *operation.tags
        }
        if operation is torch.ops.aten.index.Tensor:  # only a mask makes its shape unknown
            waits = any(index is not None and index.dtype == torch.bool for index in args[1])
        if waits:
            self.found.append(str(operation))
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(
    "options", [{}, {"arch": "lstm", "latent": "word"}, {"objective": "soft-aligned"}], ids=str
)
def test_an_update_never_waits_for_a_gpu(corpus, tmp_path, monkeypatch, options):
    reads, lead = _Reads(), UpdateRunner.lead

    def watched(self, step):
        with reads:
            return lead(self, step)

    monkeypatch.setattr(Hardware, "runs_ahead", True)
    monkeypatch.setattr(UpdateRunner, "lead", watched)
    manyways.train(
        corpus, langs="en-de", out=tmp_path / "m", updates=2, settings=TINY_RUN, **options
    )
    assert reads.found == ["aten.nonzero.default"] * 2  # of each batch, before it leaves the host
