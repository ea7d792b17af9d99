"""Reading and writing text files. `-` is standard input or output.

Bytes become text in `decode`. A byte-order mark decides the encoding. Without one it is what the
format declares, else what the user named with --encoding, else UTF-8.
"""

import codecs
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import BinaryIO, TextIO, TypeVar, cast

import webencodings
from xopen import xopen

from manyways.atomic import destination
from manyways.errors import InputError

STANDARD = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE = 1_000_000  # characters
BOM = "\ufeff"
UTF8 = "utf-8"

_SPOOL = "manyways-spool-"

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_QUOTED = re.compile('"[^"]*"')

# Undecodable bytes become NULs, so that they are reported with their line.
_AS_NUL = "manyways.nul"
codecs.register_error(_AS_NUL, lambda error: ("\0", cast(UnicodeDecodeError, error).end))

_named_encoding = ContextVar("encoding", default=UTF8)
_Item = TypeVar("_Item")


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


def suffix_of(path: Path) -> str:
    """Return `.tsv` for `a.TSV.gz`."""
    return split_compression(path)[0].suffix.lower()


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Stream the lines of a text file, plain or compressed.

    Give an `encoding` only where the format fixes or declares it. It overrides --encoding.
    """
    return map(without_ending, without_mark(read_raw_lines(path, encoding)))


def read_raw_lines(
    path: Path, encoding: str | None = None, newline: str | None = None
) -> Iterator[str]:
    """Stream lines with their endings and any byte-order mark.

    `newline` is that of `open`. By default LF and CRLF end a line, and CR only in a file that has
    no other line ends, so that a stray one cannot misalign two files.
    """
    expected = encoding or _named_encoding.get()
    lines = _split_lines(decode(read_chunks(path), describe(path), encoding), newline)

    def checked() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if number == 1:
                is_marked = line.startswith(BOM)
            # Decoded UTF-8 has no surrogates, and looking for a NUL alone is far quicker.
            if "\0" in line or (expected != UTF8 and not is_text(line)):
                if is_marked:
                    raise InputError(
                        f"{describe(path)}:{number}: a NUL, or bytes that do not fit the file's "
                        "byte-order mark. Save the file as UTF-8 text."
                    )
                raise undecodable(path, number, expected, is_declared=bool(encoding))
            if len(line) > MAX_LINE and len(without_ending(line).removeprefix(BOM)) > MAX_LINE:
                raise InputError(
                    f"{describe(path)}:{number}: the line has more than {MAX_LINE:,} characters. "
                    "Put one sentence or paragraph on each line."
                )
            yield line

    return checked()


def _split_lines(texts: Iterable[str], newline: str | None) -> Iterator[str]:
    rest = ""
    for text in texts:
        rest += text
        if newline is None and ("\n" in text or "\r" in rest[:-1]):
            # A spreadsheet that ends its rows in CR may still put LF inside a quoted cell.
            unquoted = _QUOTED.sub("", rest)
            newline = "" if "\r" in unquoted and "\n" not in unquoted else "\n"
        lines = io.StringIO(rest, newline).readlines() if newline is not None else [rest]
        is_unfinished = lines and not lines[-1].endswith("\n") and len(lines[-1]) <= 2 * MAX_LINE
        rest = lines.pop() if is_unfinished else ""
        yield from lines
    if rest:
        yield rest


def without_mark(lines: Iterator[str]) -> Iterator[str]:
    yield from (line.removeprefix(BOM) for line in itertools.islice(lines, 1) if line != BOM)
    yield from lines


def without_ending(line: str) -> str:
    return line.removesuffix("\n").rstrip("\r")  # text written twice over on Windows has CR CR LF


def read_chunks(path: Path) -> Iterator[bytes]:
    """Stream the decompressed bytes of a file. Those of a pipe come as soon as they arrive."""
    with _reading(path) as raw, xopen(raw, "rb", threads=0) as stream:
        read = cast(io.BufferedIOBase, stream).read1 if is_stream(path) else stream.read
        while chunk := read(1 << 16):
            yield chunk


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


class Splicer:
    """Copies a text file with some lines changed, so that every other byte survives.

    It takes changes in the order of the file, with new lines that lack their endings.
    """

    def __init__(self, lines: Iterator[str], stream: TextIO) -> None:
        first = next(lines, "")
        stream.write(BOM if first.startswith(BOM) else "")
        self._lines, self._stream = itertools.chain([first.removeprefix(BOM)], lines), stream
        self._ending = first[len(without_ending(first)) :] or "\n"
        self._passed = 0

    def replace(self, number: int, new: Sequence[str], count: int = 1) -> None:
        """Put `new` in place of `count` lines, of which the first has this number."""
        last = "\n"
        for last in itertools.islice(self._lines, number - 1 - self._passed):
            self._stream.write(last)
        if new and not last.endswith(("\n", self._ending)):  # a file's last line, or a row of PO
            self._stream.write(self._ending)
        old = "".join(itertools.islice(self._lines, count))
        ending = old[len(without_ending(old)) :] or self._ending
        self._passed = number - 1 + count
        self._stream.writelines(line + ending for line in new)

    def insert(self, before: int, new: Sequence[str]) -> None:
        self.replace(before, new, count=0)

    def finish(self) -> None:
        self._stream.writelines(self._lines)


@contextmanager
def splicing(
    path: Path, out: Path, encoding: str | None = None, newline: str | None = None
) -> Iterator[Splicer]:
    """The copy keeps its encoding, though standard output is UTF-8 unless the file declares one."""
    written = (encoding or UTF8) if out == STANDARD else encoding_of(path, encoding)
    with writing(out, written) as stream:
        yield (splicer := Splicer(read_raw_lines(path, encoding, newline), stream))
        splicer.finish()


def refuse_overwriting(out: Path, *inputs: Path | None) -> None:
    files = (path for path in inputs if path and not is_stream(path) and path.is_file())
    if not is_stream(out) and out.is_file() and any(map(out.samefile, files)):
        raise InputError(f"{out} is an input too. Write to another file.")


@contextmanager
def using_encoding(label: str | None) -> Iterator[None]:
    """Apply --encoding to the files that this block opens. None changes nothing."""
    token = _named_encoding.set(_named_encoding.get() if label is None else _codec(label))
    try:
        yield
    finally:
        _named_encoding.reset(token)


def with_encoding(items: Iterable[_Item], label: str | None) -> Iterator[_Item]:
    """Apply --encoding to a stream that opens its files only when it is read."""
    with using_encoding(label):
        context = copy_context()

    def stream() -> Iterator[_Item]:
        iterator = context.run(iter, items)
        with suppress(StopIteration):
            while True:
                yield context.run(next, iterator)

    return stream()


def _codec(label: str) -> str:
    """Take Python's names and the web's. As on the web, Latin-1 means its superset Windows-1252."""
    with suppress(LookupError, ValueError):
        label = codecs.lookup(label).name.removesuffix("-sig")
    known = webencodings.lookup(label)
    name = known.codec_info.name if known and known.name != "replacement" else label
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {label!r}. Give --encoding a name such as windows-1252 or shift_jis."
        ) from None
    return name


def encoding_of(path: Path, declared: str | None = None) -> str:
    """Name the encoding in which a file is read, to write it again in the same."""
    return marked_encoding(next(read_chunks(path), b"")) or declared or _named_encoding.get()


def marked_encoding(start: bytes) -> str | None:
    """Name the encoding of a byte-order mark, by a codec that keeps the mark as a character."""
    names = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
    return next((name for name in names if start.startswith(BOM.encode(name))), None)


def decode(chunks: Iterable[bytes], name: str, declared: str | None = None) -> Iterator[str]:
    """Stream the text of the file `name`, with any byte-order mark. Check it with `is_text`."""
    encoding = declared or _named_encoding.get()  # now, since another thread may do the reading
    unmarked = webencodings.Encoding(encoding, codecs.lookup(encoding))
    decoder = webencodings.IncrementalDecoder(unmarked, _AS_NUL)
    if not declared and encoding != UTF8:
        chunks = _refuse_utf8(iter(chunks), name, encoding)

    def texts() -> Iterator[str]:
        for chunk in chunks:
            is_first = decoder.encoding is None
            # A typed line may be shorter than a mark, and must not wait for the next one.
            text = decoder.decode(chunk, final=is_first and len(chunk) < 3 and b"\n" in chunk)
            yield BOM + text if is_first and decoder.encoding not in (None, unmarked) else text
        yield decoder.decode(b"", final=True)

    return texts()


def _refuse_utf8(chunks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    """One --encoding serves all of a command's files, and would garble one that is UTF-8."""
    for chunk in chunks:
        if chunk.isascii():
            yield chunk
            continue
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(UTF8)().decode(chunk)
            if not text.isascii() and not text.startswith(BOM):
                raise InputError(
                    f"{name} is UTF-8, which --encoding {encoding} would garble. Leave that out "
                    "and save any other input as UTF-8, or save this one with a byte-order mark."
                )
        yield chunk
        yield from chunks


def is_text(text: str) -> bool:
    return not _NOT_TEXT.search(text)


def undecodable(path: Path, line: int, encoding: str, *, is_declared: bool) -> InputError:
    remedy = (
        f"Save the file as {encoding.upper()} text."
        if is_declared
        else "Name the file's encoding with --encoding, such as windows-1252, or save it as UTF-8."
    )
    return InputError(
        f"{describe(path)}:{line}: a NUL, or bytes that are not {encoding.upper()}. {remedy}"
    )


def spellable(markup: str, encoding: str) -> str:
    """Write what an encoding lacks as the character references of XML and HTML."""
    return markup.encode(encoding, "xmlcharrefreplace").decode(encoding)
