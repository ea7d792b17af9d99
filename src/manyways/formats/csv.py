"""Comma-separated values, and the semicolons, tabs or bars that spreadsheets put for commas."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from manyways.errors import InputError
from manyways.files import BOM, MAX_LINE, read_raw_lines, splicing, writing
from manyways.formats.protocol import Reading
from manyways.formats.table import (
    Row,
    Table,
    find_header,
    find_table,
    first_rows,
    labels_for,
    languages_named,
)
from manyways.formats.units import Decide, Pair, Reject
from manyways.text.languages import Languages

_MAX_ROW = 5 * MAX_LINE  # characters; quoted cells let a row run over any number of lines
_SEPARATORS = ",;\t|"
LINE_END = re.compile("\r\n?|\n")
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
# An apostrophe keeps a spreadsheet from running a cell. Text that already looks guarded gets one
# more, so that reading can always take one off.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read(reading: Reading) -> Iterator[Pair]:
    table, _ = _table(reading)
    table.announce()
    return (_unguard(pair) for _, pair in table.pairs(reading.skipped))


def header_row(reading: Reading) -> Row | None:
    return _table(reading)[0].header


def sheets(reading: Reading) -> Iterator[tuple[str, Iterator[Row]]]:
    yield reading.name, _read_rows(reading)[0]


def named_languages(path: Path) -> Languages | None:
    rows, _ = _read_rows(Reading(path))
    return languages_named(rows)


def _table(reading: Reading) -> tuple[Table, str]:
    rows, separator = _read_rows(reading)
    return find_table(rows, reading.name, reading.languages, reading.columns), separator


def _read_rows(reading: Reading) -> tuple[Iterator[Row], str]:
    lines = read_raw_lines(reading.path, newline="")  # "CSV (Macintosh)" ends its rows in CR
    head = [next(lines, "").removeprefix(BOM), *itertools.islice(lines, 100)]
    if declared := _DECLARATION.fullmatch(head[0]):
        head[0], separator = "\n", declared[1]
    else:
        separator = _separator(head, reading)
    # A header typed as `en, de`, or else rows all typed so, show that the space is not text.
    rows = first_rows(_sample(head, separator))
    typed = [found.row] if (found := find_header(rows, reading.languages)) else rows
    spaced = all(cell.startswith(" ") for row in typed for cell in row.cells[1:])
    lines = itertools.chain(head, lines)
    return parse_rows(lines, separator, reading.name, spaced=spaced), separator


def _sample(head: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with contextlib.suppress(InputError):  # a wrong separator, or a cell that `head` cuts off
        rows.extend(parse_rows(head, separator, ""))
    return rows


def parse_rows(
    lines: Iterable[str], separator: str, name: str, *, spaced: bool = False
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    number, characters = 1, 0  # where the row starts, and its length so far

    def counted() -> Iterator[str]:
        nonlocal characters
        for line in lines:
            if (characters := characters + len(line)) > _MAX_ROW:
                raise csv.Error(f"a row has more than {_MAX_ROW:,} characters")
            yield line

    reader = csv.reader(counted(), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for cells in reader:
            yield Row(number, cells)
            number, characters = reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"{name}:{number}: not CSV ({error}). "
            "Close each quoted cell, and double the marks inside it."
        ) from None


def _separator(head: list[str], reading: Reading) -> str:
    """Choose the separator that reveals a header, or else gives the rows the width expected."""
    fits = {}
    for separator in _SEPARATORS:
        rows = _sample(head, separator)
        if find_header(first_rows(rows), reading.languages):
            return separator
        widths = [len(row.cells) for row in rows if row.filled]
        needed = max(reading.columns or (2,))
        fitting = sum(width >= needed if reading.columns else width == needed for width in widths)
        fits[separator] = (fitting, sum(width > 1 for width in widths))
    best, second = sorted(fits, key=fits.__getitem__, reverse=True)[:2]
    if fits[best] == fits[second] and fits[best][0]:
        raise InputError(
            f"{reading.name}: either {best!r} or {second!r} could separate its cells. "
            f"Add a first line that says which, as sep={second}"
        )
    return best


def _unguard(pair: Pair) -> Pair:
    source, target = (
        text.removeprefix("'") if _FORMULA.match(text) else text
        for text in (pair.source, pair.target)
    )
    unchanged = (source, target) == (pair.source, pair.target)
    return pair if unchanged else replace(pair, source=source, target=target)


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def spell_row(cells: Sequence[str], separator: str = ",", *, quote_all: bool = False) -> str:
    def spell(cell: str) -> str:
        # Any separator is quoted, because a spreadsheet splits on that of its own locale.
        is_plain = not quote_all and set(cell).isdisjoint(f'{_SEPARATORS}{separator}"\r\n')
        return cell if is_plain and not cell.startswith(" ") else quote(cell)

    return separator.join(map(spell, cells))


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    with writing(path) as stream:
        # Without the mark, Excel reads UTF-8 in a legacy code page.
        stream.write(f"{BOM}{spell_row(labels_for(languages))}\r\n")
        for pair in pairs:
            for target in pair.targets:
                stream.write(f"{spell_row([guard(pair.source), guard(target)])}\r\n")


def write_table(rows: Iterable[Sequence[str]], path: Path, *, is_guarded: bool = False) -> None:
    """Write any cells. Those that come from a CSV file have their apostrophes already."""
    with writing(path) as stream:
        stream.write(BOM)
        for row in rows:
            cells = [cell if is_guarded and cell.startswith("'") else guard(cell) for cell in row]
            stream.write(f"{spell_row(cells)}\r\n")


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    table, separator = _table(reading)
    with splicing(reading.path, out, newline="") as lines:
        for number, stored in table.pairs():
            pair = _unguard(stored)
            edit = decide(pair)
            height = 1 + sum(len(LINE_END.findall(cell)) for cell in pair.cells)
            if isinstance(edit, Reject):
                lines.replace(number, [], height)
            # Rows such as the dialogue "- Yes." stay as their owner's other tools know them.
            elif edit or stored.source.startswith("=") or stored.target.startswith("="):
                pair = edit.apply(pair) if edit else pair
                pair = replace(pair, source=guard(pair.source), target=guard(pair.target))
                lines.replace(number, [spell_row(table.cells_with(pair), separator)], height)
