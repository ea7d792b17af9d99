"""Finding the pairs in rows of cells, whatever file the rows came from."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.text.languages import Languages, is_code, names_language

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
    """Return the places of the labels that name source and target, by role or by language."""
    found = []
    for side, roles in enumerate(_ROLES):
        places = [at for at, label in enumerate(labels) if label.strip().casefold() in roles]
        if languages and not places:
            places = [at for at, text in enumerate(labels) if names_language(text, languages[side])]
            # In a table of `id`, `en` and `en-GB`, the plain code is the better answer.
            places.sort(key=lambda at: labels[at].strip().lower() != languages[side].lower())
        found.append(places)
    return next(((s, t) for s, t in itertools.product(*found) if s != t), None)


def find_header(rows: Iterable[Row], languages: Languages | None) -> Header | None:
    """Find the header. Only titles, which have one filled cell, may stand above it."""
    for row in rows:
        if len(row.filled) > 1:
            sides = find_sides(row.cells, languages)
            if not sides and not languages and len(row.cells) == 2 and _all_codes(row):
                sides = (0, 1)
            return Header(row, (sides[0] + 1, sides[1] + 1)) if sides else None
    return None


def _all_codes(row: Row) -> bool:
    return len(set(row.filled)) > 1 and all(map(is_code, row.filled))


def names_other_languages(row: Row, languages: Languages | None) -> bool:
    return languages is not None and _all_codes(row) and not find_sides(row.cells, languages)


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
    elif not columns and names_other_languages(head[0], languages):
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
