"""Excel workbooks. Every sheet whose header names the two sides is read."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import openpyxl
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.worksheet.worksheet import Worksheet

from manyways.atomic import destination
from manyways.corpus.edits import Decide, Reject
from manyways.corpus.pair import Pair
from manyways.corpus.reading import Reading
from manyways.corpus.table import (
    Row,
    Table,
    find_header,
    find_table,
    first_rows,
    labels_for,
    languages_named,
)
from manyways.corpus.xlsx.deleting import delete_rows
from manyways.corpus.xlsx.workbook import (
    MAX_COLUMNS,
    MAX_ROWS,
    Sheets,
    load,
    opened,
    set_text,
    survives_saving,
)
from manyways.errors import InputError
from manyways.text.languages import Languages


def read(reading: Reading) -> Iterator[Pair]:
    with opened(reading.path) as sheets:
        tables = _tables(sheets, reading)
        for title, table in tables.items():
            table.announce()
            pairs = _pairs(table, title if len(tables) > 1 else None, reading.skipped)
            yield from (pair for _, pair in pairs)


def header_row(reading: Reading) -> Row | None:
    with opened(reading.path) as sheets:
        return next((table.header for table in _tables(sheets, reading).values()), None)


def named_languages(path: Path) -> Languages | None:
    with opened(path) as sheets:
        named = set(map(languages_named, sheets.values())) - {None}
    return named.pop() if len(named) == 1 else None


def _tables(sheets: Sheets, reading: Reading) -> dict[str, Table]:
    heads = {title: head for title, rows in sheets.items() if (head := first_rows(rows))}
    chosen = [title for title, head in heads.items() if find_header(head, reading.languages)]
    if not reading.languages and len(set(map(languages_named, heads.values())) - {None}) > 1:
        raise InputError(f"{reading.name}: its sheets differ in language. Choose with --langs.")
    if not chosen and len(heads) > 1 and not reading.columns:
        raise InputError(
            f"{reading.name}: none of the sheets {', '.join(heads)} has a header that names "
            f"{reading.languages or 'the two sides'}. Head the columns source and target, "
            "or read every sheet with --columns."
        )
    if chosen and len(chosen) < len(heads):
        reading.skipped["other sheets"] += len(heads) - len(chosen)
    return {
        title: _table(itertools.chain(heads[title], sheets[title]), title, reading)
        for title in chosen or heads
    }


def _table(rows: Iterator[Row], title: str, reading: Reading) -> Table:
    """A sheet omits empty cells at the end of a row, and no separator can stray into its text."""
    table = find_table(rows, f"{reading.name}[{title}]", reading.languages, reading.columns)
    least = max(*table.columns, table.width)
    padded = (Row(number, cells + [""] * (least - len(cells))) for number, cells in table.rows)
    is_labelled = table.header or reading.columns
    return replace(table, rows=padded, width=MAX_COLUMNS if is_labelled else table.width)


def _pairs(
    table: Table, title: str | None, skipped: Counter[str] | None = None
) -> Iterator[tuple[int, Pair]]:
    for number, pair in table.pairs(skipped):
        yield number, replace(pair, id=f"{title}!{pair.id}") if title else pair


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Pairs")
    sheet.freeze_panes = "A2"
    for column in "AB":
        sheet.column_dimensions[column].width = 80
    rows = ((pair, target) for pair in pairs for target in pair.targets)
    with destination(path) as place:
        try:
            sheet.append(labels_for(languages))
            for number, (pair, target) in enumerate(rows, 2):
                if number > MAX_ROWS:
                    raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. Write .csv.")
                texts = (pair.source, target)
                sheet.append([set_text(WriteOnlyCell(sheet), text, pair) for text in texts])
        finally:
            book.save(place)  # nothing else makes openpyxl close and delete its scratch file


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    with opened(reading.path) as sheets, destination(out) as place:
        book, tables = load(reading.path, rich_text=True), _tables(sheets, reading)
        rejected: dict[str, list[int]] = {}
        for title, table in tables.items():
            for number, pair in _pairs(table, title if len(tables) > 1 else None):
                if isinstance(edit := decide(pair), Reject):
                    rejected.setdefault(title, []).append(number)
                else:
                    _store(edit.apply(pair) if edit else pair, book[title], number, table)
        delete_rows(book, rejected)
        book.save(place)


def _store(pair: Pair, sheet: Worksheet, number: int, table: Table) -> None:
    """Leave alone what would read back the same, so that numbers and rich text stay as they are."""
    for column, text in zip(table.columns, (pair.source, pair.target), strict=True):
        cell, is_unchanged = sheet.cell(number, column), text == pair.cells[column - 1]
        if isinstance(cell, Cell) and not (is_unchanged and survives_saving(cell, text)):
            set_text(cell, text, pair)
