"""Excel workbooks. Every sheet whose header names the two sides is read."""

import itertools
import logging
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from manyways.atomic import destination
from manyways.errors import InputError, SidesError
from manyways.files import describe
from manyways.formats.protocol import Reading
from manyways.formats.table import (
    Columns,
    Row,
    Table,
    find_header,
    find_table,
    first_rows,
    labels_for,
    languages_named,
)
from manyways.formats.units import Decide, Pair, Reject, Revision, Trim
from manyways.formats.xlsx.package import Package
from manyways.formats.xlsx.sheet import Sheet
from manyways.formats.xlsx.workbook import (
    MAX_COLUMNS,
    MAX_ROWS,
    NoResult,
    Sheets,
    open_workbook,
    refusing_damage,
    set_text,
)
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_NO_RESULT = "with a formula that has no stored result"
_NOTHING = (0, 0)  # the span that is left of an emptied cell


def read(reading: Reading) -> Iterator[Pair]:
    with open_workbook(reading.path) as book:
        tables = _tables(book, reading)
        for title, table in tables.items():
            table.announce()
            pairs = _pairs(table, title if len(tables) > 1 else None, reading.skipped)
            yield from (pair for _, pair in pairs)


def header_row(reading: Reading) -> Row | None:
    with open_workbook(reading.path) as book:
        return next((table.header for table in _tables(book, reading).values()), None)


def sheets(reading: Reading) -> Iterator[tuple[str, Iterator[Row]]]:
    with open_workbook(reading.path) as book:
        yield from ((f"{reading.name}[{title}]", rows) for title, rows in book.items())


def named_languages(path: Path) -> Languages | None:
    with open_workbook(path) as book:
        named = set(map(languages_named, book.values())) - {None}
    return named.pop() if len(named) == 1 else None


def _tables(book: Sheets, reading: Reading) -> dict[str, Table]:
    heads = {title: head for title, rows in book.items() if (head := first_rows(rows))}
    chosen = [title for title, head in heads.items() if find_header(head, reading.languages)]
    if not reading.languages and len(set(map(languages_named, heads.values())) - {None}) > 1:
        raise SidesError(f"{reading.name}: its sheets differ in language. Choose with --langs.")
    if not chosen and len(heads) > 1 and not reading.columns:
        raise SidesError(
            f"{reading.name}: none of the sheets {', '.join(heads)} has a header that names "
            f"{reading.languages or 'the two sides'}. Head the columns source and target, "
            "or read every sheet with --columns."
        )
    if chosen and len(chosen) < len(heads):
        reading.skipped["other sheets"] += len(heads) - len(chosen)
    return {
        title: _table(itertools.chain(heads[title], book[title]), title, reading)
        for title in chosen or heads
    }


def _table(rows: Iterator[Row], title: str, reading: Reading) -> Table:
    """A sheet omits empty cells at the end of a row, and no separator can stray into its text.

    A row with neither text, as one that was emptied in place, is no pair.
    """
    table = find_table(rows, f"{reading.name}[{title}]", reading.languages, reading.columns)
    least = max(*table.columns, table.width)
    is_labelled = table.header or reading.columns

    def padded() -> Iterator[Row]:
        for number, cells in table.rows:
            row = Row(number, cells + [""] * (least - len(cells)))
            texts = [row.cells[column - 1] for column in table.columns]
            if any(isinstance(text, NoResult) for text in texts):
                reading.skipped[_NO_RESULT] += 1
            elif any(map(str.strip, texts)) or not is_labelled:
                yield row

    return replace(table, rows=padded(), width=MAX_COLUMNS if is_labelled else table.width)


def _pairs(
    table: Table, title: str | None, skipped: Counter[str] | None = None
) -> Iterator[tuple[int, Pair]]:
    for number, pair in table.pairs(skipped):
        yield number, replace(pair, id=f"{title}!{pair.id}") if title else pair


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    rows = ((pair, (pair.source, target)) for pair in pairs for target in pair.targets)
    _write_sheet(labels_for(languages), rows, path)


def write_table(rows: Iterable[Sequence[str]], path: Path) -> None:
    """Write any cells, under a header."""
    header = next(rows := iter(rows))
    named = ((Pair(f"in row {number}", "", ""), row) for number, row in enumerate(rows, 2))
    _write_sheet(header, named, path)


def _write_sheet(
    header: Sequence[str], rows: Iterable[tuple[Pair, Sequence[str]]], path: Path
) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Pairs")
    sheet.freeze_panes = "A2"
    for number in range(1, len(header) + 1):
        sheet.column_dimensions[get_column_letter(number)].width = 80 if len(header) == 2 else 40
    with destination(path) as place:
        try:
            headed = itertools.chain([(Pair("header", "", ""), header)], rows)
            for number, (pair, texts) in enumerate(headed, 1):
                if number > MAX_ROWS:
                    raise InputError(f"A sheet holds at most {MAX_ROWS:,} rows. Write .csv.")
                sheet.append([set_text(WriteOnlyCell(sheet), text, pair) for text in texts])
        finally:
            book.save(place)  # nothing else makes openpyxl close and delete its scratch file


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    """Copy the workbook. Rows are deleted where nothing depends on their place, or else emptied."""
    with open_workbook(reading.path) as book, zipfile.ZipFile(reading.path) as archive:
        with refusing_damage(reading.path):
            package = Package(archive)
        tables, released = _tables(book, reading), set[int]()
        for title, table in tables.items():
            pairs = _pairs(table, title if len(tables) > 1 else None)
            if edits := [(row, pair, edit) for row, pair in pairs if (edit := decide(pair))]:
                with refusing_damage(reading.path):
                    sheet = Sheet(package, title)
                    _apply(edits, sheet, table.columns, f"{describe(out)}[{title}]")
                released |= sheet.released
        with refusing_damage(reading.path):
            package.finish(released)
        with destination(out) as place:
            package.save(place)


def _apply(
    edits: list[tuple[int, Pair, Reject | Trim | Revision]],
    sheet: Sheet,
    columns: Columns,
    name: str,
) -> None:
    rejected = [row for row, _, edit in edits if isinstance(edit, Reject)]
    obstacle = sheet.obstacle(rejected[0]) if rejected else None
    spared = 0
    for row, pair, edit in edits:
        if isinstance(edit, Revision):
            sheet.reword(row, columns[0], pair.source, edit.source)
            sheet.reword(row, columns[1], pair.target, edit.target)
        elif isinstance(edit, Trim) or obstacle:
            spans = (edit.source, edit.target) if isinstance(edit, Trim) else (_NOTHING, _NOTHING)
            spared += spans.count(_NOTHING) == 1
            for column, text, span in zip(columns, (pair.source, pair.target), spans, strict=True):
                sheet.cut(row, column, text, span)
    if spared:
        log.info(
            f"{name}: only the faulty cell was emptied in {_rows(spared)}, "
            "to keep a key or other languages."
        )
    if obstacle:
        log.info(
            f"{name}: source and target were emptied in {_rows(len(rejected))}. "
            f"No row of the sheet was deleted, because {obstacle}."
        )
    elif rejected:
        sheet.delete_rows(rejected)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
