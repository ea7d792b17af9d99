"""Finding the pairs in rows of cells, whatever file the rows came from."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.text.languages import Languages, language_of, names_language

log = logging.getLogger(__name__)

Columns = tuple[int, int]  # of source and target, counted from 1
HEADER_WINDOW = 10  # a header is among this many first rows that are not empty

_ROLES = (
    {"source", "src", "source text", "source_text"},
    {"target", "tgt", "trg", "target text", "target_text", "translation"},
)


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class Header(NamedTuple):
    row: Row
    columns: Columns


def parse_columns(text: str) -> Columns:
    try:
        source, target = map(int, text.split(","))
    except ValueError:
        raise InputError(f"Cannot read the columns {text!r}. Give two numbers, as 3,4.") from None
    return source, target


def find_sides(labels: Sequence[str], languages: Languages | None) -> tuple[int, int] | None:
    """Return the places of the labels that name source and target.

    Languages come before roles: beside `en` and `de`, `source` says where a pair came from.
    """
    by_role = [
        [at for at, label in enumerate(labels) if label.strip().casefold() in roles]
        for roles in _ROLES
    ]
    by_language = [_places(labels, code) for code in languages] if languages else [[], []]
    mixed = [one + other for one, other in zip(by_language, by_role, strict=True)]
    options = (sides for way in (by_language, by_role, mixed) for sides in itertools.product(*way))
    return next(((source, target) for source, target in options if source != target), None)


def _places(labels: Sequence[str], code: str) -> list[int]:
    """The exact code is the best match, except a leading `id`, which is seldom Indonesian."""
    found = [at for at, label in enumerate(labels) if names_language(label, code)]
    plain = [label.strip().lower() for label in labels]
    return sorted(found, key=lambda at: ((at, plain[at]) == (0, "id"), plain[at] != code.lower()))


def find_header(rows: Iterable[Row], languages: Languages | None) -> Header | None:
    """Find the header. Only titles, which have one filled cell, may stand above it."""
    for row in rows:
        if len(row.filled) > 1:
            sides = find_sides(row.cells, languages or header_languages(row))
            return Header(row, (sides[0] + 1, sides[1] + 1)) if sides else None
    return None


def header_languages(row: Row) -> Languages | None:
    """Return the languages of a row that consists of the names of two different ones."""
    codes = [language_of(label) for label in row.filled] if len(row.filled) == 2 else []
    return Languages(*filter(None, codes)) if len({*codes} - {None}) == 2 else None


def read_table(
    rows: Iterable[Row], name: str, languages: Languages | None, columns: Columns | None
) -> Iterator[Pair]:
    if columns and (min(columns) < 1 or columns[0] == columns[1]):
        raise InputError(f"Columns {columns} must be two different numbers, counted from 1.")
    rows = (row for row in rows if any(map(str.strip, row.cells)))
    if not (head := list(itertools.islice(rows, HEADER_WINDOW))):
        return
    width = len(head[0].cells) if columns else 2
    if header := find_header(head, languages):
        head = head[head.index(header.row) + 1 :]
        width, columns = len(header.row.cells), columns or header.columns
        log.info(
            f"{name}:{header.row.number} is a header. Reading columns {columns[0]},{columns[1]}."
        )
    elif not columns and header_languages(head[0]):
        raise InputError(
            f"{name}:{head[0].number}: the header names {', '.join(head[0].filled)}, not "
            f"{languages}. Correct --langs, or pick the columns with --columns."
        )
    source, target = columns or (1, 2)
    needed = max(source, target)
    for number, cells in itertools.chain(head, rows):
        if len(cells) < needed or any(map(str.strip, cells[width:])):
            raise InputError(f"{name}:{number}: {_misfit(len(cells), max(width, needed))}")
        yield Pair(str(number), cells[source - 1], cells[target - 1])


def _misfit(found: int, expected: int) -> str:
    remedy = (
        "Remove the separator from the text or, if every row is this wide, pick two with --columns."
        if found > expected
        else "Put source and target on one line, or remove the line if it is a title or note."
    )
    return f"expected {expected} fields, found {found}. {remedy}"
