"""A run that is interrupted, killed or out of disk space resumes to the same weights."""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import manyways
from manyways.networks.folder import load_model
from tests.support import (
    FIXTURES,
    TINY_FLAGS,
    assert_refused,
    cli,
    flip_a_bit,
    toy_pairs,
    weights_of,
    write_tsv,
)
from tests.training.processes import start, wait_for_model

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")


def arguments(corpus, out, updates):
    often = ["--set=run.validate_every=3", "--set=run.patience=0"]
    small = [*TINY_FLAGS, "--set=data.batch_tokens=64", "--set=model.decoder_layers=1"]
    return ["train", str(corpus), f"--out={out}", f"--updates={updates}", *often, *small]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy_pairs(40))


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert cli(*arguments(corpus, out, 45)).status == 0
    return weights_of(out)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_loses_nothing(corpus, tmp_path, undisturbed, name):
    out, errors = tmp_path / "model", tmp_path / "errors"
    process = start(arguments(corpus, out, 45), errors)
    try:
        wait_for_model(process, out, errors)
        os.kill(process.pid, signal.SIGSTOP)
        assert_refused(cli("train", "--resume", "--out", out), "Another run is using")
        os.kill(process.pid, getattr(signal, name))
        if name != "SIGKILL":
            os.kill(process.pid, signal.SIGCONT)
        process.join(120)
    finally:
        process.kill()
    if name != "SIGKILL":
        assert process.exitcode == 130
        assert errors.read_text("utf-8").endswith(f"manyways train --resume --out {out}\n")
    assert weights_of(out) != undisturbed
    assert cli("train", "--resume", "--out", out).status == 0
    assert weights_of(out) == undisturbed


def test_the_disk_may_fill_at_any_write(corpus, tmp_path, monkeypatch):
    assert cli(*arguments(corpus, tmp_path / "whole", 5)).status == 0
    write_bytes = Path.write_bytes
    for failing in itertools.count():
        writes = itertools.count(-failing)

        def write(path, content, writes=writes):
            if next(writes) < 0:
                return write_bytes(path, content)
            write_bytes(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")

        command = arguments(corpus, out := tmp_path / str(failing), 5)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "write_bytes", write)
            result = cli(*command)
        if result.status == 0:
            break
        assert result.status == 1
        assert "No space left" in result.err.splitlines()[-1]
        if (out / "manyways.json").exists():  # even between its weights and their digest
            load_model(out)
        assert cli(*command, "--resume").status == 0
        assert weights_of(out) == weights_of(tmp_path / "whole")
        assert "weights.safetensors" in (out / "manyways.json").read_text("utf-8")
    assert failing > 10


def test_a_stored_run_resumes(tmp_path):
    out = shutil.copytree(FIXTURES / "run-v1", tmp_path / "model")
    assert manyways.train(out=out, resume=True, updates=8).updates == 8


@pytest.mark.parametrize("name", ["run.json", "last.safetensors", "train.tokens", "dev.index"])
def test_a_damaged_run_is_one_line(tmp_path, name):
    out = shutil.copytree(FIXTURES / "run-v1", tmp_path / "model")
    (out / "run" / name).write_bytes((out / "run" / name).read_bytes()[:-8])
    assert_refused(cli("train", "--resume", "--out", out), "damaged")


def test_one_wrong_bit_in_a_run_is_refused(corpus, tmp_path):
    assert cli(*arguments(corpus, tmp_path, 5)).status == 0
    tensors = ["last.safetensors", "steady.safetensors", "update-3.safetensors"]
    for name in [*tensors, "train.tokens", "train.index", "dev.tokens", "tokenizer.model"]:
        flip_a_bit(tmp_path / "run" / name)
        assert_refused(cli("train", "--resume", "--out", tmp_path), f"{name} is damaged")
        flip_a_bit(tmp_path / "run" / name)
    flip_a_bit(tmp_path / "weights.safetensors")  # which the run can write again
    assert cli("train", "--resume", "--out", tmp_path).status == 0
    load_model(tmp_path)


@posix_only
def test_only_its_owner_can_read_the_corpus_in_a_run(corpus, tmp_path):
    new, old = tmp_path / "new", shutil.copytree(FIXTURES / "run-v1", tmp_path / "old")
    assert cli(*arguments(corpus, new, 1)).status == 0
    assert cli("train", "--resume", "--out", old).status == 0
    for path in (
        new / "run",
        new / "run" / "train.tokens",
        new / "run" / "dev.tokens",
        old / "run",
    ):
        assert not path.stat().st_mode & 0o077


def readers_of(model):
    """Return the bits that let a group or others read each file."""
    return {path.stat().st_mode & 0o044 for path in model.iterdir() if path.is_file()}


@posix_only
@pytest.mark.parametrize("base", [None, "model-v1-lstm-word", "transformers-marian"])
def test_a_model_is_as_private_as_its_corpus_even_once_that_is_gone(tmp_path, base):
    corpus, out = write_tsv(tmp_path / "private.tsv", toy_pairs(10)), tmp_path / "model"
    corpus.chmod(0o600)
    flags = [f"--from={FIXTURES / base}", "--set=run.precision=fp32"] if base else TINY_FLAGS
    assert cli("train", corpus, "--out", out, "--updates=1", "--langs=en-de", *flags).status == 0
    assert readers_of(out) == {0}
    for file in [corpus, *filter(Path.is_file, out.iterdir())]:
        file.unlink()
    assert cli("train", "--resume", "--out", out).status == 0
    assert readers_of(out) == {0}


@posix_only
@pytest.mark.parametrize("name", [None, "pairs.de", "dev.tsv", "base/weights.safetensors"])
def test_any_private_input_makes_the_model_private(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("pairs.en").write_text("red dog\n")
    Path("pairs.de").write_text("rot Hund\n")
    write_tsv(Path("dev.tsv"), toy_pairs(2))
    shutil.copytree(FIXTURES / "model-v1-lstm-word", "base", copy_function=shutil.copyfile)
    usual = Path("pairs.en").stat().st_mode & 0o044
    if name:
        Path(name).chmod(0o600)
    options = {"dev": "dev.tsv", "updates": 1, "settings": {"run.precision": "fp32"}}
    out = manyways.train("pairs", out="model", from_model="base", **options).folder
    assert readers_of(out) == {0 if name else usual}
