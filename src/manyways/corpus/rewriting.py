"""Writing a corpus again: within its format all else survives, and across formats the pairs do."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from manyways.corpus import aligned, tmx
from manyways.corpus.edits import Decide, Edit, Reject, Trim
from manyways.corpus.formats import (
    Tabular,
    is_working_file,
    named_languages,
    read_pairs,
    reader_of,
    write_pairs,
    writer_of,
)
from manyways.corpus.pair import Pair
from manyways.corpus.reading import Reading
from manyways.corpus.swapped import warning_if_swapped
from manyways.corpus.table import Columns
from manyways.files import refuse_overwriting, spooled
from manyways.text.languages import Languages


def rewrite(
    path: Path, out: Path, languages: Languages | None, columns: Columns | None, decide: Decide
) -> None:
    """Write the corpus with each pair kept, rejected or trimmed, whole or not at all."""
    if not _keeps_format(path, out, languages):
        _write_survivors(path, out, languages, columns, decide)
    elif isinstance(reader_of(path), Tabular):
        _copy(path, out, languages, columns, lambda pair: _sparing_the_row(pair, decide(pair)))
    else:
        _copy(path, out, languages, columns, decide)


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
) -> None:
    """Write only the wanted pairs: within a format, as whole rows or whole TMX units."""

    def decide(pair: Pair) -> Reject | None:
        return None if wanted(pair) else Reject("not wanted")

    # Rewriting a working file would delete nothing.
    if not _keeps_format(path, out, languages) or is_working_file(path):
        _write_survivors(path, out, languages, columns, decide)
    elif reader_of(path) is tmx:
        tmx.extract(Reading(path, languages, columns), out, wanted)
    else:
        _copy(path, out, languages, columns, decide)


def convert(path: Path, out: Path, languages: Languages | None, columns: Columns | None) -> int:
    """Write a corpus in the format that `out` names, and return the number of its pairs."""
    if not _keeps_format(path, out, languages):
        pairs = warning_if_swapped(read_pairs(path, languages, columns), path, languages)
        return write_pairs(pairs, out, languages or named_languages(path))
    with spooled(path) as copy:
        count = sum(1 for _ in read_pairs(copy, languages, columns, Counter()))
        rewrite(copy, out, languages, columns, lambda pair: None)
    return count


def _write_survivors(
    path: Path, out: Path, languages: Languages | None, columns: Columns | None, decide: Decide
) -> None:
    def survivors() -> Iterator[Pair]:
        for pair in read_pairs(path, languages, columns, Counter()):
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
