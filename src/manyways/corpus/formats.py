"""Choosing a corpus's format from its name."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from manyways.corpus import aligned, jsonl, tsv
from manyways.corpus.pair import Pair
from manyways.corpus.table import Columns
from manyways.errors import InputError
from manyways.files import STANDARD, describe, split_compression
from manyways.text.languages import Languages, is_code

log = logging.getLogger(__name__)


class Format(Protocol):
    def read(
        self, path: Path, languages: Languages | None, columns: Columns | None, /
    ) -> Iterator[Pair]: ...

    def write(self, pairs: Iterable[Pair], path: Path, languages: Languages | None, /) -> None: ...


FORMATS: dict[str, Format] = {
    ".tsv": tsv,
    ".tab": tsv,
    ".txt": tsv,
    ".jsonl": jsonl,
    ".ndjson": jsonl,
}
# Any other extension may be part of a prefix, as in `corpus.clean`.
_UNSUPPORTED = {".csv", ".json", ".po", ".sdlxliff", ".tmx", ".xlf", ".xliff", ".xlsx", ".xml"}
_CHOICES = "Give a .tsv or .jsonl file, or the prefix of two aligned files"


def read_pairs(
    path: Path, languages: Languages | None = None, columns: Columns | None = None
) -> Iterator[Pair]:
    """Stream a corpus. One without any pair is an error."""
    empty, reader = True, _reader(path)
    if columns and reader is not tsv:
        log.warning(f"{path} is not a table, so --columns does not apply to it.")
    for pair in reader.read(path, languages, columns):
        empty = False
        yield pair
    if empty:
        raise InputError(
            f"{describe(path)} holds no pairs. Give a source and a target on each line."
        )


def named_languages(path: Path) -> Languages | None:
    """Return the languages that a file itself names. A pipe is left unread."""
    return tsv.named_languages(path) if path.is_file() and _reader(path) is tsv else None


def write_pairs(pairs: Iterable[Pair], path: Path, languages: Languages | None = None) -> int:
    """Write a corpus whole or not at all, and return the number of pairs."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. {_CHOICES}.")
    count = 0

    def counted() -> Iterator[Pair]:
        nonlocal count
        for pair in pairs:
            count += 1
            yield pair

    is_stream = path == STANDARD or path.is_fifo() or path.is_char_device()
    (_by_name(path) or (tsv if is_stream else aligned)).write(counted(), path, languages)
    return count


def _by_name(path: Path) -> Format | None:
    suffix = split_compression(path)[0].suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} is not a supported format. {_CHOICES}.")
    return FORMATS.get(suffix)


def _reader(path: Path) -> Format:
    if path == STANDARD:
        return tsv
    if path.exists() and not path.is_dir():
        plain = split_compression(path)[0]
        if is_code(plain.suffix[1:]) and not _by_name(path) and "-" not in plain.suffix:
            raise InputError(f"{path} is one language. {_CHOICES}: {plain.with_suffix('')}.")
        return _by_name(path) or tsv
    if aligned.files_by_code(path) and not _by_name(path):
        return aligned
    raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such file'}. {_CHOICES}.")
