"""Copying a text file with some lines changed, so that every other byte survives."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from manyways.files import BOM, read_raw_lines, without_ending, writing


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
        for line in itertools.islice(self._lines, number - 1 - self._passed):
            is_unended = new and not line.endswith(("\n", self._ending))  # as the last may be
            self._stream.write(line + self._ending if is_unended else line)
        for _ in range(count):
            next(self._lines, None)
        self._passed = number - 1 + count
        self._stream.writelines(line + self._ending for line in new)

    def insert(self, before: int, new: Sequence[str]) -> None:
        self.replace(before, new, count=0)

    def finish(self) -> None:
        self._stream.writelines(self._lines)


@contextmanager
def splicing(
    path: Path, out: Path, encoding: str = "utf-8", newline: str = "\n"
) -> Iterator[Splicer]:
    with writing(out, encoding) as stream:
        yield (splicer := Splicer(read_raw_lines(path, encoding, newline), stream))
        splicer.finish()
