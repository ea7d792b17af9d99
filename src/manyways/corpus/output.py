"""Writing a corpus again: within its format all else survives, and across formats the pairs do."""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from manyways.atomic import check_writable, real_path, transaction
from manyways.errors import InputError
from manyways.files import describe, is_stream, refuse_overwriting, spooled
from manyways.formats import aligned, tmx
from manyways.formats.registry import (
    Tabular,
    files_of,
    is_working_file,
    named_languages,
    read_pairs,
    reader_of,
    write_pairs,
    writer_of,
)
from manyways.formats.table import Columns
from manyways.formats.units import ALTERNATIVE, Decide, Edit, Pair, Reading, Reject, Trim
from manyways.text.identification import SAMPLE, other_language
from manyways.text.languages import Languages

# Noticing that a corpus which does not name its sides has them the other way round.

log = logging.getLogger(__name__)


def warning_if_swapped(
    pairs: Iterator[Pair], path: Path, languages: Languages | None
) -> Iterator[Pair]:
    """Pass on the pairs read from `path`. Swapped, they would be used backwards."""
    head = list(itertools.islice(pairs, SAMPLE))
    if languages and not named_languages(path):
        sides = [pair.source for pair in head], [pair.target for pair in head]
        if all(map(other_language, sides, languages)) and not any(
            map(other_language, sides, reversed(languages))
        ):
            log.warning(
                f"{describe(path)} seems to be {Languages(*reversed(languages))}, not {languages}. "
                "Head its columns with their languages, or give --columns 2,1."
            )
    yield from itertools.chain(head, pairs)


# Writing a corpus again: within its format all else survives, and across formats the pairs do.

T = TypeVar("T")
_Edited = tuple[Pair, Edit, T]  # with a value that goes along, such as its score


def rewrite(
    path: Path,
    out: Path,
    languages: Languages | None,
    columns: Columns | None,
    decide: Decide,
    *,
    for_checking: bool = False,
) -> None:
    """Write the corpus with each pair kept, rejected or trimmed, whole or not at all.

    `decide` is given the pairs that `read_pairs` gives with the same `for_checking`.
    """

    def decided(pair: Pair) -> Edit:
        return decide(pair) if for_checking or not pair.check_only else None

    def exported(pair: Pair) -> Edit:
        edit = decide(pair)
        return edit if is_exported(pair) else Reject("not reviewed")

    if not _keeps_format(path, out, languages):
        _write_survivors(path, out, languages, columns, exported, for_checking)
    elif isinstance(reader_of(path), Tabular):
        _copy(path, out, languages, columns, lambda pair: _sparing_the_row(pair, decide(pair)))
    else:
        _copy(path, out, languages, columns, decided)


def is_exported(pair: Pair) -> bool:
    """In another format, a pair that still needs review would pass for finished work."""
    return pair.check_only in (None, ALTERNATIVE)


def read_back(path: Path, out: Path, edited: Iterable[_Edited[T]]) -> Iterator[tuple[Pair, T]]:
    """Foresee the pairs that `out` will give once it is rewritten, each with its own value."""
    if reader_of(path) is writer_of(out) and is_working_file(path):
        edited = (row for unit in _by_unit(edited) for row in _unmarked(unit))
    elif reader_of(path) is writer_of(out) is tmx:
        edited = (row for unit in _by_unit(edited) for row in _main_variant(unit))
    for pair, edit, value in edited:
        if is_exported(pair) and not isinstance(edit, Reject):
            pair = edit.apply(pair) if edit else pair
            yield replace(pair, check_only=None) if pair.check_only else pair, value


def _by_unit(rows: Iterable[_Edited[T]]) -> Iterator[list[_Edited[T]]]:
    for unit, group in itertools.groupby(rows, key=lambda row: row[0].unit_number):
        if unit is None:
            yield from ([row] for row in group)
        else:
            yield list(group)


def _unmarked(unit: list[_Edited[T]]) -> list[_Edited[T]]:
    return [] if any(edit for _, edit, _ in unit) else unit


def _main_variant(unit: list[_Edited[T]]) -> list[_Edited[T]]:
    """Where a TMX unit loses its main variant, the next of that language takes its place."""
    pair, edit, _ = unit[0]
    if isinstance(edit, Reject):
        lost = edit.leaving(pair)
        unit = [row for row in unit if row[0].shared != lost and not isinstance(row[1], Reject)]
    return unit[:1]


def _copy(
    path: Path, out: Path, languages: Languages | None, columns: Columns | None, decide: Decide
) -> None:
    with spooled(path) as copy:
        reader_of(path).rewrite(Reading(copy, languages, columns), out, decide)


def _sparing_the_row(pair: Pair, edit: Edit) -> Edit:
    """A row with other languages loses only the faulty cell."""
    if not (isinstance(edit, Reject) and pair.shared):
        return edit
    if edit.leaving(pair) == "source":
        return Trim((0, 0), (0, len(pair.target)), edit.note)
    return Trim((0, len(pair.source)), (0, 0), edit.note)


def extract(
    path: Path,
    out: Path,
    languages: Languages | None,
    columns: Columns | None,
    wanted: Callable[[Pair], bool],
    *,
    for_checking: bool = False,
) -> None:
    """Write only the wanted pairs: within a format, as whole rows or whole TMX units."""

    def is_wanted(pair: Pair) -> bool:
        return (for_checking or not pair.check_only) and wanted(pair)

    def decide(pair: Pair) -> Reject | None:
        return None if is_wanted(pair) else Reject("not wanted")

    # Rewriting a working file would delete nothing.
    if not _keeps_format(path, out, languages) or is_working_file(path):
        _write_survivors(path, out, languages, columns, decide, for_checking)
    elif reader_of(path) is tmx:
        tmx.extract(Reading(path, languages, columns), out, is_wanted)
    else:
        _copy(path, out, languages, columns, decide)


def convert(path: Path, out: Path, languages: Languages | None, columns: Columns | None) -> int:
    """Write a corpus in the format that `out` names, and return the number of its pairs."""
    reader_of(path)  # refuses what is no corpus
    named = languages or (named_languages(path) if writer_of(out) is aligned else None)
    written = aligned.files_written(out, named) if writer_of(out) is aligned else [out]
    with transaction(written, files_of(path, languages)):
        return _convert(path, out, languages, columns)


def _convert(path: Path, out: Path, languages: Languages | None, columns: Columns | None) -> int:
    if not _keeps_format(path, out, languages):
        pairs = warning_if_swapped(read_pairs(path, languages, columns), path, languages)
        return write_pairs(pairs, out, languages or named_languages(path))
    with spooled(path) as copy:
        count = sum(1 for _ in read_pairs(copy, languages, columns, Counter()))
        rewrite(copy, out, languages, columns, lambda pair: None)
    return count


def _write_survivors(
    path: Path,
    out: Path,
    languages: Languages | None,
    columns: Columns | None,
    decide: Decide,
    for_checking: bool,
) -> None:
    def survivors() -> Iterator[Pair]:
        for pair in read_pairs(path, languages, columns, Counter(), for_checking=for_checking):
            if not isinstance(edit := decide(pair), Reject):
                yield edit.apply(pair) if edit else pair

    write_pairs(survivors(), out, languages or named_languages(path))


def _keeps_format(path: Path, out: Path, languages: Languages | None) -> bool:
    """Tell whether `out` has the input's format. Refuse it if it is the input."""
    reader, writer = reader_of(path), writer_of(out)
    languages = languages or (named_languages(path) if writer is aligned else None)
    read = aligned.files_read(path, languages) if reader is aligned else [path]
    for written in aligned.files_written(out, languages) if writer is aligned else [out]:
        refuse_overwriting(written, *read)
    return reader is writer


# Refusing, before the slow part, what could not be written or would overwrite something.

_CORPORA = ("out", "rejected")


def checked_outputs(
    inputs: list[Path], languages: Languages | None, **outputs: Path | None
) -> AbstractContextManager[None]:
    """Return the transaction in which to write. Each output goes by the name of its flag."""
    files = []
    taken = {_identity(path): "an input" for path in inputs if not is_stream(path)}
    for name, path in outputs.items():
        if path is None:
            continue
        if name in _CORPORA:
            writer_of(path)
        for file in files_of(path, languages) if name in _CORPORA else [path]:
            check_writable(file)
            if (identity := _identity(file)) in taken:
                raise InputError(f"{file} is {taken[identity]} too. Write to another file.")
            taken[identity] = f"--{name.replace('_', '-')}"
            files.append(file)
    return transaction(files, inputs)


def _identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else real_path(path)
