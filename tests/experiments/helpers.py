"""Actions and steps for the tests. It stays light, because worker processes import it."""

import os
import signal
import sys
import time
from pathlib import Path


def echo(out: Path, lines: list[str], diary: Path | None = None, seed: int = 0) -> None:
    (out / "corpus.tsv").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    if diary:
        with diary.with_suffix(".log").open("a") as file:
            file.write(f"{seed} ")


def copy(out: Path, source: Path) -> None:
    """Copy a file, or join those of a folder."""
    files = sorted(source.glob("*.tsv")) if source.is_dir() else [source]
    with (out / "corpus.tsv").open("xb") as corpus:
        corpus.writelines(file.read_bytes() for file in files)


def once(out: Path, marker: Path) -> None:
    """Fail the first time."""
    if not marker.exists():
        marker.touch()
        raise OSError(f"{marker} was missing")
    echo(out, ["a\ta"])


def perform(step):
    if step.action == "die":
        os._exit(7)
    if step.action == "linger":
        path = Path(step.arguments["path"])
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(path.write_text("saved") and 0))
        path.write_text("started")
        time.sleep(60)
    return str(os.getpid())


def nothing():
    pass
