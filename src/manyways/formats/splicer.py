"""Copying a text file with some lines changed, so that every other byte survives."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from manyways.files import BOM, STANDARD, UTF8, encoding_of, read_raw_lines, without_ending, writing


class Splicer:
    """Takes changes in the order of the file, with new lines that lack their endings."""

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
