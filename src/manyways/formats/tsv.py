"""Tab-separated pairs.

Two dialects share the name. In a corpus, a line is a pair and quotation marks are text. A
spreadsheet wraps some cells in them, as in CSV, and such a cell may hold tabs and line breaks.
"""

import itertools
import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError
from manyways.files import (
    MAX_LINE,
    encoding_of,
    read_raw_lines,
    splicing,
    without_ending,
    without_mark,
    writing,
)
from manyways.formats.csv import LINE_END, parse_rows, quote, spell_row
from manyways.formats.protocol import Reading
from manyways.formats.table import (
    HEADER_WINDOW,
    Row,
    Table,
    find_header,
    find_table,
    first_rows,
    header_like,
    languages_named,
)
from manyways.formats.units import Decide, Pair, Reject
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_SAMPLE = 200  # lines that show the dialect
_MAX_HEIGHT = 200  # lines of one row
_OTHER_SEPARATORS = {";": "semicolons", ",": "commas", "|": "bars"}
_WRAPPED = re.compile(r'"(?:[^"]++|"")*+"')
_CELL = re.compile(r'("(?:[^"]|"")*+"|[^\t\r\n]*)(\t|[\r\n]+|\Z)')
_OPEN_CELL = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+(?:\t|\Z)')
_SPECIAL = re.compile('["\t\r\n]')
_QUOTATION_MARK = re.compile("[\"'«»‹›„“”「」]")


class _Dialect(NamedTuple):
    separator: str | None = None  # set where the file follows all of CSV's rules
    wraps_cells: bool = False  # no cell's outer quotation marks are text
    ends_in_cr: bool = False


def read(reading: Reading) -> Iterator[Pair]:
    table, _ = _table(reading)
    table.announce()
    return (pair for _, pair in table.pairs(reading.skipped))


def header_row(reading: Reading) -> Row | None:
    return _table(reading)[0].header


def sheets(reading: Reading) -> Iterator[tuple[str, Iterator[Row]]]:
    yield reading.name, _read_rows(reading)[0]


def named_languages(path: Path) -> Languages | None:
    return languages_named(_read_rows(Reading(path))[0])


def _table(reading: Reading) -> tuple[Table, _Dialect]:
    rows, dialect = _read_rows(reading)
    if (head := first_rows(rows)) and all(len(row.cells) == 1 for row in head):
        for separator, plural in _OTHER_SEPARATORS.items():
            if all(separator in row.cells[0] for row in head):
                raise InputError(
                    f"{reading.name}:{head[0].number}: found {plural} but no tab. Separate source "
                    f"and target with a tab, or add the header line source{separator}target."
                )
    rows = itertools.chain(head, rows)
    return find_table(rows, reading.name, reading.languages, reading.columns), dialect


def _read_rows(reading: Reading) -> tuple[Iterator[Row], _Dialect]:
    lines = without_mark(read_raw_lines(reading.path))
    head = list(itertools.islice(lines, _SAMPLE))
    lines, ends_in_cr = itertools.chain(head, lines), any(line[-1] == "\r" for line in head[:-1])
    if separator := _csv_separator(head, reading):
        return parse_rows(lines, separator, reading.name), _Dialect(separator, True, ends_in_cr)
    widths = _widths(head, reading)
    sample = list(_split_rows(head, widths))
    wraps_cells, doubtful = _wraps_cells(sample), _wrapped_for_commas(sample)
    if doubtful and reading.path.is_file() and encoding_of(reading.path).startswith("utf-16"):
        wraps_cells = True  # Excel's "Unicode Text"
    if doubtful and not wraps_cells:
        log.warning(
            f"{reading.name}:{doubtful[0].number}: the quotation marks round a cell are read as "
            "text. If a spreadsheet added them, save the table as .csv or .xlsx."
        )
    return _unwrap(_split_rows(lines, widths), wraps_cells), _Dialect(None, wraps_cells, ends_in_cr)


def _cells(line: str) -> list[str]:
    return without_ending(line).split("\t")


def _widths(head: list[str], reading: Reading) -> range:
    """Return the numbers of cells that a row may have, going by the header or a plain row."""
    rows = [Row(0, _cells(line)) for line in head]
    header = find_header(first_rows(rows), reading.languages)
    plain = (row for row in rows if len(row.filled) > 1 and '"' not in "".join(row.cells))
    if not (model := header.row if header else next(plain, None)):
        return range(least := max(reading.columns or (2,)), least + 1)
    last = max(at for at, cell in enumerate(model.cells, 1) if cell.strip())
    return range(last, len(model.cells) + 1)


def _fits(cells: list[str], widths: range) -> bool:
    return len(cells) >= widths[0] and not any(map(str.strip, cells[widths[-1] :]))


def _split_rows(lines: Iterable[str], widths: range) -> Iterator[Row]:
    """Yield rows whose cells still have their quotation marks."""
    source, ahead, number = iter(lines), deque[str](), 1
    while line := ahead.popleft() if ahead else next(source, ""):
        cells, height = _cells(line), 1
        if '"' in line and (line[0] == '"' or '\t"' in line) and _OPEN_CELL.search(line):
            ahead.appendleft(line)
            cells, height = _quoted_row(ahead, source, widths) or (cells, 1)
            for _ in range(height):
                ahead.popleft()
        yield Row(number, cells)
        number += height


def _quoted_row(
    ahead: deque[str], source: Iterator[str], widths: range
) -> tuple[list[str], int] | None:
    """Read a row whose quoted cells hold tabs or line breaks, and count its lines.

    A quotation may also open in one pair and close in another. So the marks count as quoting only
    where that gives a whole row, and the lines are not whole rows without it.
    """
    text, marks = "", 0
    for height in range(1, _MAX_HEIGHT + 1):
        if len(ahead) < height:
            ahead.extend(itertools.islice(source, 1))
        if len(ahead) < height or len(text := text + ahead[height - 1]) > MAX_LINE:
            return None
        if (marks := marks + ahead[height - 1].count('"')) % 2 == 0:
            break
        if height == 2 and all(_fits(_cells(ahead[at]), widths) for at in (0, 1)):
            return None
    cells, start = [], 0
    while found := _CELL.match(text, start):
        cells.append(found[1])
        start = found.end()
        if found[2] != "\t":
            break
    lines = (line for line in itertools.islice(ahead, height) if line.strip())
    if start < len(text) or all(_fits(_cells(line), widths) for line in lines):
        return None
    return (cells, height) if _fits(cells, widths) else None


def _must_be_wrapped(cell: str) -> bool:
    """Only a program wraps a cell that has tabs, line breaks or doubled marks inside."""
    return bool(_WRAPPED.fullmatch(cell) and _SPECIAL.search(cell[1:-1]))


def _wraps_cells(sample: list[Row]) -> bool:
    """Tell whether a spreadsheet wrote these rows. It leaves no quotation mark unwrapped."""
    marked = [cell for row in sample for cell in row.cells if '"' in cell]
    if not all(map(_WRAPPED.fullmatch, marked)):
        return False
    # Dialogue is quoted on both sides, and seldom just where there is a comma.
    rows = _wrapped_for_commas(sample)
    is_lopsided = any(
        len(row.filled) > 1 and sum(bool(_QUOTATION_MARK.search(c)) for c in row.cells) == 1
        for row in rows
    )
    return any(map(_must_be_wrapped, marked)) or len(rows) >= 3 or is_lopsided


def _wrapped_for_commas(sample: list[Row]) -> list[Row]:
    """Excel wraps every cell with a comma, or in some locales a semicolon. Return such rows."""
    cells = [cell for row in sample for cell in row.cells]
    wrapped = [bool(_WRAPPED.fullmatch(cell)) for cell in cells]
    if wrapped not in ([mark in cell for cell in cells] for mark in ",;"):
        return []
    return [row for row in sample if any(map(_WRAPPED.fullmatch, row.cells))]


def _unwrap(rows: Iterable[Row], wraps_cells: bool) -> Iterator[Row]:
    is_wrapped = _WRAPPED.fullmatch if wraps_cells else _must_be_wrapped
    for row in rows:
        if '"' in "".join(row.cells):
            row.cells[:] = [c[1:-1].replace('""', '"') if is_wrapped(c) else c for c in row.cells]
        yield row


def _csv_separator(lines: list[str], reading: Reading) -> str | None:
    """Return the separator if the first lines show that this file follows CSV's rules instead."""
    filled = ((n, without_ending(line)) for n, line in enumerate(lines, 1) if line.strip())
    head = list(itertools.islice(filled, HEADER_WINDOW))
    has_tabs = any("\t" in line for _, line in head)
    for separator in "\t" if has_tabs else _OTHER_SEPARATORS:
        rows = [Row(n, [cell.strip('"') for cell in line.split(separator)]) for n, line in head]
        if header := find_header(rows, reading.languages):
            is_plain = has_tabs and not lines[header.row.number - 1].lstrip("\t").startswith('"')
            return None if is_plain else separator
    return "\t" if has_tabs and _all_wrapped([line for _, line in head]) else None


def _all_wrapped(lines: list[str]) -> bool:
    """Three rows with every cell in quotation marks come from a program, not a dialogue."""
    cells = [cell for line in lines for cell in line.split("\t")]
    return len(lines) >= 3 and all(map(_WRAPPED.fullmatch, cells))


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    rows = ((pair, [pair.source, target]) for pair in pairs for target in pair.targets)
    head = list(itertools.islice(rows, _SAMPLE))
    wrapped = _wrapping(texts for _, texts in head)
    with writing(path) as stream:
        lines = [_line(texts, pair, wrapped) for pair, texts in head]
        if _needs_header(lines[:HEADER_WINDOW], languages):
            stream.write("source\ttarget\n")
        rest = (_line(texts, pair, wrapped) for pair, texts in rows)
        stream.writelines(f"{line}\n" for line in itertools.chain(lines, rest))


def write_table(rows: Iterable[Sequence[str]], path: Path) -> None:
    """Write any cells, under a header."""
    rows = iter(rows)
    head = list(itertools.islice(rows, _SAMPLE))
    wrapped = _wrapping(head)
    with writing(path) as stream:
        for row in itertools.chain(head, rows):
            has_break = any("\t" in cell or "\n" in cell for cell in row)
            stream.write(
                "\t".join(_cell(cell, '"' if has_break else wrapped) for cell in row) + "\n"
            )


def _wrapping(head: Iterable[Sequence[str]]) -> str:
    """If the first rows could pass for a spreadsheet's, quotation marks are doubled as in one."""
    sample = [Row(0, [_cell(text, "") for text in texts]) for texts in head]
    has_quoting = any(_must_be_wrapped(cell) for row in sample for cell in row.cells)
    return '"' if has_quoting or _wraps_cells(sample) else ""


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    table, (separator, wraps_cells, ends_in_cr) = _table(reading)
    with splicing(reading.path, out) as lines:
        for number, pair in table.pairs():
            if not (edit := decide(pair)):
                continue
            text = "\t".join(pair.cells)
            height = 1 + (len(LINE_END.findall(text)) if ends_in_cr else text.count("\n"))
            if isinstance(edit, Reject):
                lines.replace(number, [], height)
                continue
            cells = table.cells_with(edit.apply(pair))
            if separator:
                lines.replace(number, [spell_row(cells, separator, quote_all=True)], height)
            else:
                lines.replace(number, [_line(cells, pair, '",' if wraps_cells else "")], height)


def _needs_header(head: list[str], languages: Languages | None) -> bool:
    """Tell whether a reader would mistake the first pairs for a title, a header or CSV."""
    lines = [line for row in head for line in row.split("\n")]
    rows = [Row(0, [cell.strip('"') for cell in line.split("\t")]) for line in lines]
    is_odd = any(len(row.cells) != 2 for row in rows) or any(len(r.filled) < 2 for r in rows[:1])
    is_headed = any(header_like(rows, one) or find_header(rows, one) for one in (languages, None))
    return bool(is_odd or is_headed or _all_wrapped(lines))


def _cell(text: str, wrapped: str) -> str:
    """Quote only what must be, or has a `wrapped` character. Most tools know no quoting in TSV."""
    has_break = "\t" in text or "\n" in text or text.endswith("\r")
    needs_quotes = has_break or _must_be_wrapped(text) or any(mark in text for mark in wrapped)
    return quote(text) if needs_quotes else text


def _line(texts: list[str], pair: Pair, wrapped: str) -> str:
    cells = [_cell(text, wrapped) for text in texts]
    if not any("\t" in cell or "\n" in cell for cell in cells):
        return "\t".join(cells)
    cells = [_cell(text, f'{wrapped}"') for text in texts]
    line = "\t".join(cells)
    lines = (f"{part}\n" for part in line.split("\n"))
    if next(_split_rows(lines, range(len(cells), len(cells) + 1))).cells != cells:
        raise InputError(
            f"Pair {pair.id} holds tabs or line breaks that would read as other pairs in TSV. "
            "Write .jsonl instead."
        )
    return line
