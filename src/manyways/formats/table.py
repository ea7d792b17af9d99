"""Finding the pairs in rows of cells, whatever file the rows came from."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from manyways.errors import InputError, SidesError
from manyways.formats.columns import find_sides, heads_two_columns, language_places, languages_of
from manyways.formats.keys import SAMPLE, Column, Fields, Keys
from manyways.formats.units import UNTRANSLATED, Pair, Side
from manyways.text.languages import Languages, matches, names_language

log = logging.getLogger(__name__)

Columns = tuple[int, int]  # of source and target, counted from 1
HEADER_WINDOW = 10  # a header is among this many first rows that are not empty

_IDS = ("id", "unit id", "key")
_MAX_FIELDS = 50  # of a table without a header, which in a workbook has no last column


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


class TableHeader(NamedTuple):
    row: Row
    columns: Columns


def parse_columns(text: str) -> Columns:
    try:
        source, target = map(int, text.split(","))
    except ValueError:
        raise InputError(f"Cannot read the columns {text!r}. Give two numbers, as 3,4.") from None
    return source, target


def find_header(rows: Sequence[Row], languages: Languages | None) -> TableHeader | None:
    """Find the header. Only titles and notes may stand above it."""
    rows = _below_titles(rows)
    for at, row in enumerate(rows):
        below = rows[at + 1 :]
        # Notes such as `Client, Acme` could be pairs, unless the table below them is wider.
        if at and not (len(row.filled) > 2 and all(len(note.filled) == 2 for note in rows[:at])):
            continue
        has_codes = not below or bool(languages_of(below[0].filled))
        if sides := find_sides(row.cells, languages or header_languages(row), has_codes=has_codes):
            if len(row.cells) > 2 and below and _repeats(row, below[0], sides):
                return None  # columns of language codes beside the texts
            return TableHeader(row, (sides[0] + 1, sides[1] + 1))
    if len(cells := rows[0].cells) == 2 and heads_two_columns(cells[0], cells[1], languages):
        return TableHeader(rows[0], (1, 2))
    return None


def header_like(rows: Iterable[Row], languages: Languages | None) -> Row | None:
    """Return the first row that names both sides, whatever stands above it."""
    return next((row for row in rows if find_sides(row.cells, languages)), None)


def _below_titles(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if len(row.filled) > 1] or [Row(0, [])]


def _repeats(row: Row, following: Row, places: Iterable[int]) -> bool:
    return all(following.cells[at : at + 1] == [row.cells[at]] for at in places)


def header_languages(row: Row) -> Languages | None:
    """Return the languages of a row that names just two."""
    codes = languages_of(row.filled)
    if len(codes) != 2 or codes[0] == codes[1]:
        return None
    # `English (USA)` beside `Englisch (USA)` is a translated name, though one may lack its region.
    is_one_language = matches(*codes) or matches(*reversed(codes))
    return (
        None if is_one_language and any("(" in cell for cell in row.filled) else Languages(*codes)
    )


def languages_named(rows: Iterable[Row]) -> Languages | None:
    header = find_header(first_rows(rows), None)
    return header_languages(header.row) if header else None


def labels_for(languages: Languages | None) -> list[str]:
    """Return a header that reads back with or without the languages."""
    if languages and header_languages(Row(0, list(languages))):
        return list(languages)
    return ["source", "target"]


def first_rows(rows: Iterable[Row]) -> list[Row]:
    return list(itertools.islice((row for row in rows if row.filled), HEADER_WINDOW))


@dataclass(frozen=True)
class Table:
    name: str
    header: Row | None
    columns: Columns
    width: int  # text in a cell beyond this is an error
    rows: Iterator[Row]  # those below the header

    def announce(self) -> None:
        if self.header:
            columns = ",".join(map(str, self.columns))
            log.info(f"{self.name}:{self.header.number} is a header. Reading columns {columns}.")

    def pairs(self, skipped: Counter[str] | None = None) -> Iterator[tuple[int, Pair]]:
        """Yield each pair with the number of its row."""
        source, target = (column - 1 for column in self.columns)
        needed, id_place = max(self.columns), self._id_place()
        original: Side = "source" if source < target else "target"
        others = self._other_fields()
        is_multilingual = any(field.is_language for field in others.values())

        def fields_of(cells: list[str]) -> Fields:
            found = ((field, cells[at].strip()) for at, field in others.items() if at < len(cells))
            return {field: text for field, text in found if text}

        rows = (row for row in self.rows if "".join(row.cells).strip())
        sample = list(itertools.islice(rows, SAMPLE if others else 0))
        keys = Keys(fields_of(row.cells) for row in sample)
        for number, cells in itertools.chain(sample, rows):
            fields = fields_of(cells) if others else {}
            has_key = bool(fields) and keys.has_key(fields, number)
            if has_key and source < len(cells) < needed:  # an editor trimmed its empty cells
                cells = cells + [""] * (needed - len(cells))
            is_too_wide = len(cells) > self.width and "".join(cells[self.width :]).strip()
            if len(cells) < needed or is_too_wide:
                problem = _misfit(len(cells), max(self.width, needed))
                kind = SidesError if len(cells) > needed else InputError
                raise kind(f"{self.name}:{number}: {problem}")
            if (is_multilingual or has_key) and not (
                cells[source].strip() and cells[target].strip()
            ):
                if skipped is not None:
                    skipped[UNTRANSLATED] += 1
                continue
            name = "" if id_place is None else "".join(cells[id_place : id_place + 1]).strip()
            name = name or str(number)
            pair = Pair(name, cells[source], cells[target], line=number, cells=tuple(cells))
            yield number, keys.with_context(pair, fields, number, original) if fields else pair

    def _other_fields(self) -> dict[int, Column]:
        """Describe each column that holds neither source nor target, by its place."""
        headings = self.header.cells if self.header else [""] * min(self.width, _MAX_FIELDS)
        languages = set(self._language_places()) - {self._id_place()}
        return {
            at: Column(heading, at + 1 - min(self.columns), at in languages)
            for at, heading in enumerate(headings)
            if at + 1 not in self.columns
        }

    def _language_places(self) -> list[int]:
        """Find the columns headed by a language, if source and target are among them."""
        places = language_places(self.header.cells if self.header else [])
        return places if all(column - 1 in places for column in self.columns) else []

    def _id_place(self) -> int | None:
        labels = enumerate(self.header.cells if self.header else [])
        places = (at for at, label in labels if label.strip().lower() in _IDS)
        return next((at for at in places if at + 1 not in self.columns), None)

    def cells_with(self, pair: Pair) -> list[str]:
        """Return the row that a pair came from, holding the texts that it has now."""
        texts = dict(zip(self.columns, (pair.source, pair.target), strict=True))
        return [texts.get(column, cell) for column, cell in enumerate(pair.cells, 1)]


def find_table(
    rows: Iterator[Row], name: str, languages: Languages | None, columns: Columns | None
) -> Table:
    if columns and (min(columns) < 1 or columns[0] == columns[1]):
        raise InputError(f"Columns {columns} must be two different numbers, counted from 1.")
    head = first_rows(rows)
    if header := find_header(head, languages) or _header_over(columns, head):
        below = itertools.chain(head[head.index(header.row) + 1 :], rows)
        return Table(name, header.row, columns or header.columns, len(header.row.cells), below)
    if not columns:
        _refuse_unusable_header(head, name, languages)
    if titles := _titles(head):
        log.info(f"{name}:{head[0].number} is a title. Reading from row {head[titles].number}.")
        del head[:titles]
    if len(head) > 1 and head[0].filled == [head[0].cells[0].strip()] and head[0].cells[1:]:
        log.warning(
            f"{name}:{head[0].number} fills one cell, and is read as a pair. If it is a title, "
            "remove it, or put a header such as source and target below it."
        )
    width = len(head[0].cells) if columns and head else 2
    return Table(name, None, columns or (1, 2), width, itertools.chain(head, rows))


def _titles(head: list[Row]) -> int:
    """Count the rows of one cell that an empty row sets off from a table without a header."""
    first = next((at for at, row in enumerate(head) if len(row.filled) > 1), 0)
    return first if first and head[first].number > head[first - 1].number + 1 else 0


def _header_over(columns: Columns | None, head: list[Row]) -> TableHeader | None:
    """Find a header that names the languages of the columns picked, whatever else it names."""
    top = _below_titles(head)[0]
    if not columns or max(columns) > len(top.cells):
        return None
    picked = Row(top.number, [top.cells[column - 1] for column in columns])
    return TableHeader(top, columns) if header_languages(picked) else None


def _refuse_unusable_header(head: list[Row], name: str, languages: Languages | None) -> None:
    """Read as pairs, such a table could have its sides swapped or be in other languages."""
    top, *below = _below_titles(head)
    names_one = len(languages_of(top.filled)) == 1 and find_sides(top.cells, None)
    if languages and (names_one or header_languages(top) not in (None, languages)):
        raise SidesError(
            f"{name}:{top.number}: the header names {', '.join(top.filled)}, not "
            f"{languages}. Correct --langs, or pick the columns with --columns."
        )
    if len(codes := dict.fromkeys(languages_of(top.filled))) > 2:
        raise SidesError(
            f"{name}:{top.number}: the header names the languages {', '.join(codes)}. "
            "Choose two of them with --langs."
        )
    if languages and (lone := _lone_label(head, languages)):
        raise InputError(
            f"{name}:{head[0].number}: the header has {lone}, but no other column is filled. "
            "Give sources and their translations."
        )
    if not header_like([top], languages) and (late := header_like(below, languages)):
        raise InputError(
            f"{name}:{late.number}: this looks like a header, but row {top.number} above it fills "
            "several cells. Remove the rows above the header or, if it is a pair, head the table "
            "source and target."
        )


def _lone_label(head: list[Row], languages: Languages) -> str | None:
    if head and all(len(row.filled) == 1 for row in head):
        label = head[0].filled[0]
        return label if any(names_language(label, code) for code in languages) else None
    return None


def _misfit(found: int, expected: int) -> str:
    remedy = (
        "If every row is this wide, head two columns source and target or pick them with "
        "--columns. Otherwise remove the stray cell or separator."
        if found > expected
        else "Put source and target on one line, or remove the line if it is a title or note."
    )
    return f"expected {expected} fields, found {found}. {remedy}"
