"""Replacing files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from manyways.errors import InputError


def real_path(path: Path) -> Path:
    """Follow links. Unlike `Path.resolve`, leave a loop of them to whoever opens the path."""
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    temporary = path.with_name(f".partial-{os.getpid()}-{path.name}")  # keeps the extension
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, temporary)  # a private file stays private
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Delete what `replacing` left behind in a process that was killed."""
    for leftover in folder.glob(".partial-*"):
        leftover.unlink()


def replace_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def check_writable(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")


@contextmanager
def destination(path: Path) -> Iterator[Path]:
    """Yield where to write the user's output `path`. A failure leaves `path` as it was."""
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or device cannot be renamed over
        yield path
    else:
        with replacing(real_path(path)) as temporary:
            yield temporary
