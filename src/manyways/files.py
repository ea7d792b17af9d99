"""Reading text and replacing files safely. `-` is standard input or output."""

import io
import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from manyways.errors import InputError

STANDARD = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1_000_000  # characters

# Undecodable bytes arrive as lone surrogates, and UTF-16 as NULs.
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


def describe(path: Path) -> str:
    return "standard input" if path == STANDARD else str(path)


def one_or_more(names: str | Path | Iterable[str | Path]) -> list[str | Path]:
    return [names] if isinstance(names, str | Path) else list(names)


def split_compression(path: Path) -> tuple[Path, str]:
    """Return `a.tsv` and `.gz` for `a.tsv.gz`, and no extension for a plain file."""
    return (
        (path.with_suffix(""), path.suffix) if path.suffix.lower() in COMPRESSIONS else (path, "")
    )


def read_lines(path: Path) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, plain or compressed. Only LF or CRLF ends one."""
    name = describe(path)
    try:
        with (
            _open_bytes(path) as raw,
            xopen(
                raw, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="\n", threads=0
            ) as stream,
        ):
            for number in itertools.count(1):
                if not (line := stream.readline(MAX_LINE + 2)):
                    return
                yield _checked(line.removesuffix("\n").removesuffix("\r"), name, number)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except Exception as error:  # each decompressor has its own classes for a damaged stream
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {reason}. Give a whole, readable file.") from None


def _open_bytes(path: Path) -> BinaryIO:
    # Not sys.stdin itself: Python aborts at exit if another thread is still waiting on that.
    return open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD else path.open("rb")


def _checked(line: str, name: str, number: int) -> str:
    if _NOT_TEXT.search(line):
        raise InputError(
            f"{name}:{number}: a NUL, or bytes that are not UTF-8. Save the file as UTF-8 text."
        )
    if len(line) > MAX_LINE:
        raise InputError(
            f"{name}:{number}: the line has more than {MAX_LINE:,} characters. "
            "Put one sentence or paragraph on each line."
        )
    return line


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


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """Write UTF-8 text, compressed as its name says. A failure leaves `path` as it was."""
    if path == STANDARD:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        yield sys.stdout
        sys.stdout.flush()
    elif path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
    elif path.exists() and not path.is_file():  # a pipe or device cannot be renamed over
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
    else:
        with (
            replacing(path.resolve()) as temporary,
            xopen(temporary, "wt", encoding="utf-8", newline="\n", threads=0) as compressed,
        ):
            yield compressed
