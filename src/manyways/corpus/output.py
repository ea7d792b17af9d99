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
from manyways.formats import aligned
from manyways.formats.protocol import HasVariants, Reading, Tabular
from manyways.formats.registry import (
    files_of,
    is_working_file,
    named_languages,
    read_pairs,
    reader_of,
    source_files,
    write_pairs,
    writer_of,
)
from manyways.formats.table import Columns
from manyways.formats.units import ALTERNATIVE, Decide, Edit, Pair, Reject, Trim
from manyways.text.identification import SAMPLE, other_language
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_CORPORA = ("out", "rejected")  # the outputs that are corpora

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
    reading, has_rows = Reading(path, languages, columns), isinstance(reader_of(path), Tabular)

    def edit_in_place(pair: Pair) -> Edit:
        edit = decide(pair) if for_checking or not pair.check_only else None
        if isinstance(edit, Reject) and pair.shared and has_rows:
            return _empty_faulty_cell(pair, edit)
        return edit

    def edit_for_export(pair: Pair) -> Edit:
        edit = decide(pair)
        return edit if is_exported(pair) else Reject("not reviewed")

    if _keeps_format(path, out, languages):
        _copy(reading, out, edit_in_place)
    else:
        _export(reading, out, edit_for_export, for_checking)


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
    reading = Reading(path, languages, columns)

    def is_wanted(pair: Pair) -> bool:
        return (for_checking or not pair.check_only) and wanted(pair)

    def decide(pair: Pair) -> Reject | None:
        return None if is_wanted(pair) else Reject("not wanted")

    # Rewriting a working file would delete nothing.
    if not _keeps_format(path, out, languages) or is_working_file(path):
        _export(reading, out, decide, for_checking)
    elif isinstance(reader := reader_of(path), HasVariants):
        reader.extract(reading, out, is_wanted)
    else:
        _copy(reading, out, decide)


def convert(path: Path, out: Path, languages: Languages | None, columns: Columns | None) -> int:
    """Write a corpus in the format that `out` names, and return the number of its pairs."""
    reader_of(path)  # refuses what is no corpus
    with transaction(
        _files_written(path, out, languages), [*files_of(path, languages), *source_files(path)]
    ):
        if not _keeps_format(path, out, languages):
            pairs = warning_if_swapped(read_pairs(path, languages, columns), path, languages)
            return write_pairs(pairs, out, languages or named_languages(path))
        with spooled(path) as copy:
            count = sum(1 for _ in read_pairs(copy, languages, columns, Counter()))
            rewrite(copy, out, languages, columns, lambda pair: None)
        return count


def is_exported(pair: Pair) -> bool:
    """In another format, a pair that still needs review would pass for finished work."""
    return pair.check_only in (None, ALTERNATIVE)


def read_back(path: Path, out: Path, edited: Iterable[_Edited[T]]) -> Iterator[tuple[Pair, T]]:
    """Yield the pairs that `out` will give once it is rewritten, each with its own value."""
    reader = reader_of(path)
    if reader is writer_of(out) and is_working_file(path):  # one edit makes a whole unit fuzzy
        unchanged = (unit for unit in _by_unit(edited) if not any(edit for _, edit, _ in unit))
        edited = itertools.chain.from_iterable(unchanged)
    elif reader is writer_of(out) and isinstance(reader, HasVariants):
        edited = (row for unit in _by_unit(edited) for row in _main_variant(unit))
    for pair, edit, value in edited:
        if is_exported(pair) and not isinstance(edit, Reject):
            pair = edit.apply(pair) if edit else pair
            yield replace(pair, check_only=None) if pair.check_only else pair, value


def checked_outputs(
    inputs: list[Path], languages: Languages | None, **outputs: Path | None
) -> AbstractContextManager[None]:
    """Refuse outputs that cannot be written or would overwrite something, before the slow part.

    Each goes by the name of its flag. Return the transaction in which to write them.
    """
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


def warning_if_swapped(
    pairs: Iterator[Pair], path: Path, languages: Languages | None
) -> Iterator[Pair]:
    """Pass on the pairs of `path`, and warn if its sides seem to be the other way round."""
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


def _copy(reading: Reading, out: Path, decide: Decide) -> None:
    with spooled(reading.path) as copy:
        reader_of(reading.path).rewrite(replace(reading, path=copy), out, decide)


def _export(reading: Reading, out: Path, decide: Decide, for_checking: bool) -> None:
    path, languages = reading.path, reading.languages
    pairs = read_pairs(path, languages, reading.columns, Counter(), for_checking=for_checking)

    def kept() -> Iterator[Pair]:
        for pair in pairs:
            if not isinstance(edit := decide(pair), Reject):
                yield edit.apply(pair) if edit else pair

    write_pairs(kept(), out, languages or named_languages(path))


def _empty_faulty_cell(pair: Pair, edit: Reject) -> Trim:
    """A row with a key or other languages must stay, so it loses only the faulty text."""
    if edit.leaving(pair) == "source":
        return Trim((0, 0), (0, len(pair.target)), edit.note)
    return Trim((0, len(pair.source)), (0, 0), edit.note)


def _keeps_format(path: Path, out: Path, languages: Languages | None) -> bool:
    """Tell whether `out` has the input's format. Refuse it if it is the input."""
    reader, writer = reader_of(path), writer_of(out)
    read = aligned.files_read(path, languages) if reader is aligned else [path]
    for written in _files_written(path, out, languages):
        refuse_overwriting(written, *read)
    return reader is writer


def _files_written(path: Path, out: Path, languages: Languages | None) -> list[Path]:
    if writer_of(out) is aligned:
        return aligned.files_written(out, languages or named_languages(path))
    return [out]


def _by_unit(rows: Iterable[_Edited[T]]) -> Iterator[list[_Edited[T]]]:
    for unit, group in itertools.groupby(rows, key=lambda row: row[0].unit_number):
        if unit is None:
            yield from ([row] for row in group)
        else:
            yield list(group)


def _main_variant(unit: list[_Edited[T]]) -> list[_Edited[T]]:
    """Where a TMX unit loses its main variant, the next of that language takes its place."""
    pair, edit, _ = unit[0]
    if isinstance(edit, Reject):
        lost = edit.leaving(pair)
        unit = [row for row in unit if row[0].shared != lost and not isinstance(row[1], Reject)]
    return unit[:1]


def _identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else real_path(path)
