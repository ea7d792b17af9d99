"""Reading and writing text files. `-` is standard input or output."""

import io
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from xopen import xopen

from manyways.atomic import destination
from manyways.errors import InputError

STANDARD = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1_000_000  # characters
BOM = "\ufeff"

_SPOOL = "manyways-spool-"

# Undecodable bytes arrive as lone surrogates, and UTF-16 as NULs.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def is_text(text: str) -> bool:
    return not _NOT_TEXT.search(text)


def describe(path: Path) -> str:
    """Name a file in text that can be written, even if its name is not UTF-8."""
    name = path.name if path.parent.name.startswith(_SPOOL) else path
    return "standard input" if path == STANDARD else os.fsencode(name).decode(errors="replace")


def is_stream(path: Path) -> bool:
    return path == STANDARD or path.is_fifo() or path.is_char_device()


def one_or_more(names: str | Path | Iterable[str | Path]) -> list[str | Path]:
    return [names] if isinstance(names, str | Path) else list(names)


def split_compression(path: Path) -> tuple[Path, str]:
    """Return `a.tsv` and `.gz` for `a.tsv.gz`, and no extension for a plain file."""
    return (
        (path.with_suffix(""), path.suffix) if path.suffix.lower() in COMPRESSIONS else (path, "")
    )


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of a text file, plain or compressed. Only LF or CRLF ends one."""
    lines = read_raw_lines(path, encoding)
    first = [line.removeprefix(BOM) for line in itertools.islice(lines, 1) if line != BOM]
    yield from map(without_ending, itertools.chain(first, lines))


def read_raw_lines(path: Path, encoding: str = "utf-8", newline: str = "\n") -> Iterator[str]:
    """Stream lines with their endings and any byte-order mark. `newline` is that of `open`."""
    with (
        _reading(path) as raw,
        xopen(
            raw, "rt", encoding=encoding, errors="surrogateescape", newline=newline, threads=0
        ) as stream,
    ):
        for number in itertools.count(1):
            if not (line := stream.readline(MAX_LINE + len(BOM + "\r\n"))):
                return
            if _NOT_TEXT.search(line):
                raise InputError(
                    f"{describe(path)}:{number}: a NUL, or bytes that are not {encoding.upper()}. "
                    f"Save the file as {encoding.upper()} text."
                )
            if len(line) > MAX_LINE and len(without_ending(line).removeprefix(BOM)) > MAX_LINE:
                raise InputError(
                    f"{describe(path)}:{number}: the line has more than {MAX_LINE:,} characters. "
                    "Put one sentence or paragraph on each line."
                )
            yield line


def without_ending(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def read_chunks(path: Path) -> Iterator[bytes]:
    """Stream the decompressed bytes of a file that states its own encoding."""
    with _reading(path) as raw, xopen(raw, "rb", threads=0) as stream:
        while chunk := stream.read(1 << 16):
            yield chunk


def marked_encoding(start: bytes) -> str | None:
    """Name the encoding of a byte-order mark, by a codec that keeps the mark as a character."""
    names = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
    return next((name for name in names if start.startswith(BOM.encode(name))), None)


def spellable(markup: str, encoding: str) -> str:
    """Write what an encoding lacks as the character references of XML and HTML."""
    return markup.encode(encoding, "xmlcharrefreplace").decode(encoding)


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with _open_bytes(path) as raw:
            yield raw
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except Exception as error:  # each decompressor has its own classes for a damaged stream
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read {describe(path)}: {reason}. Give a whole, readable file."
        ) from None


def _open_bytes(path: Path) -> BinaryIO:
    if path == STANDARD and sys.stdin is None:
        raise InputError("Standard input is closed. Name a file, or pipe text in.")
    # Not sys.stdin itself: Python aborts at exit if another thread is still waiting on that.
    return open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD else path.open("rb")


@contextmanager
def spooled(path: Path) -> Iterator[Path]:
    """Yield a path that can be read many times: for a stream, a copy that goes by its name."""
    if not is_stream(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix=_SPOOL) as folder:
        copy = Path(folder, Path(describe(path)).name)
        with _open_bytes(path) as stream, copy.open("wb") as spool:
            shutil.copyfileobj(stream, spool)
        yield copy


def refuse_overwriting(out: Path, *inputs: Path | None) -> None:
    files = (path for path in inputs if path and not is_stream(path) and path.is_file())
    if not is_stream(out) and out.is_file() and any(map(out.samefile, files)):
        raise InputError(f"{out} is an input too. Write to another file.")


@contextmanager
def writing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Write text whole or not at all, compressed as its name says."""
    if path == STANDARD:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding=encoding, newline="\n")
        yield sys.stdout
        sys.stdout.flush()
    else:
        with (
            destination(path) as place,
            xopen(place, "wt", encoding=encoding, newline="\n", threads=0) as stream,
        ):
            yield stream
