import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

import manyways
from manyways.atomic import replace_bytes, replacing, transaction
from tests.support import COMMAND, assert_refused, cli, write_tsv

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs file modes and signals")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replacement_is_never_more_readable_than_the_old_file(tmp_path, usual_umask, mode):
    (path := tmp_path / "a").touch()
    path.chmod(mode)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert not mode_of(temporary) & ~mode
    assert (mode_of(path), path.read_text()) == (mode, "new")


@posix
@pytest.mark.parametrize(
    ("given", "new"), [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o444, 0o644)]
)
def test_a_new_file_is_as_private_as_the_most_private_input(tmp_path, usual_umask, given, new):
    public, private, out = (tmp_path / name for name in ("public", "private", "out"))
    public.touch(0o644)
    private.touch(given)
    with transaction([out], [public, private]):
        replace_bytes(out, b"text")
    assert mode_of(out) == new


def test_a_name_of_the_greatest_length_can_be_replaced(tmp_path):
    replace_bytes(path := tmp_path / f"{'n' * 250}.tsv", b"text")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failing", ["a", "b", "new", "c", "the block", None])
def test_all_outputs_change_or_none(tmp_path, monkeypatch, failing):
    for name in "abc":
        (tmp_path / name).write_text("old")
    outputs, rename = [tmp_path / name for name in ("a", "b", "new", "c")], Path.replace

    def locked(self, target):  # as Windows treats a file that a spreadsheet has open
        if failing in (self.name, target.name):
            raise PermissionError(13, "In use", str(self))
        return rename(self, target)

    def write():
        with transaction(outputs, []):
            for path in outputs:
                replace_bytes(path, b"new")
            if failing == "the block":
                raise OSError(28, "No space left")

    monkeypatch.setattr(Path, "replace", locked)
    if failing is None:
        write()
        assert contents(tmp_path) == {path.name: "new" for path in outputs}
    else:
        with pytest.raises(OSError):
            write()
        assert contents(tmp_path) == dict.fromkeys("abc", "old")


@posix
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_piped_text(tmp_path, stop):
    (scratch := tmp_path / "scratch").mkdir()
    command = [*COMMAND, "clean", "-", "--langs=en-de", "--detector=rules", "--out=out.tsv"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path, env=environment) as run:
        run.stdin.write(b"A secret.\tEin Geheimnis.\n")
        run.stdin.flush()
        while run.poll() is None and not any(scratch.glob("*/*")):
            time.sleep(0.05)
        run.send_signal(getattr(signal, stop))
        assert run.wait(60) == 128 + getattr(signal, stop)
    assert list(tmp_path.rglob("*")) == [scratch]


PAIRS = [("I have 3 cats.", "Ich habe 4 Katzen."), ("The door is open.", "Die Tür ist offen.")]
RULES = "--langs=en-de --detector=rules"


@pytest.fixture
def folder(tmp_path, monkeypatch, usual_umask):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "in.tsv", PAIRS)
    (tmp_path / "in.txt").write_text("Where is the door?\n")
    (tmp_path / "in.po").write_text('msgid "Where is the door?"\nmsgstr ""\n')
    return tmp_path


@posix
@pytest.mark.parametrize(
    "command",
    [
        f"clean in.tsv {RULES} --out=out.tmx --rejected=out.csv --scores-out=out.jsonl",
        f"check in.tsv {RULES} --report=out.html",
        "convert in.tsv out --langs=en-de",
        "convert in.tsv out.xlsx --langs=en-de",
        "select in.tsv --langs=en-de --like=in.tsv --keep=0.5 --out=out.tsv --scores-out=out.txt",
        "translate in.txt --out=out.txt",
        "translate in.po --out=out.po",
        "restyle in.txt --formality=formal --out=out.txt",
    ],
)
def test_no_command_writes_private_text_for_others_to_read(folder, command):
    for path in folder.iterdir():
        path.chmod(0o600)
    assert cli(*command.split()).status == 0
    assert {mode_of(path) for path in folder.glob("out*")} == {0o600}


def test_clean_leaves_its_other_outputs_alone_when_the_main_one_fails(folder):
    manyways.write_corpus([manyways.Pair("1", "Two\nlines.", "Zwei\nZeilen.")], "in.jsonl")
    for name in ("rejected.tsv", "scores.txt", "out.en"):
        (folder / name).write_text("old")
    before = contents(folder)
    outputs = "--out=out --rejected=rejected.tsv --scores-out=scores.txt"
    assert_refused(cli(*f"clean in.jsonl {RULES} {outputs}".split()), "line break")
    assert contents(folder) == before
