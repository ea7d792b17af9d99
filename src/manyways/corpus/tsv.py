"""Tab-separated pairs, one on each line."""

import csv
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from manyways.corpus.csv import spell_row
from manyways.corpus.edits import Decide, Reject, Trim
from manyways.corpus.pair import Pair
from manyways.corpus.reading import Reading
from manyways.corpus.splicing import splicing
from manyways.corpus.table import (
    HEADER_WINDOW,
    Row,
    Table,
    find_header,
    find_table,
    header_like,
    languages_named,
)
from manyways.errors import InputError
from manyways.files import read_lines, writing
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_OTHER_SEPARATORS = {";": "semicolons", ",": "commas", "|": "bars"}
# Quotation marks are text in a corpus. Only a spreadsheet wraps a cell and doubles those inside.
_SPREADSHEET_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)+"')
_CSV_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


def read(reading: Reading) -> Iterator[Pair]:
    table, _ = _table(reading)
    table.announce()
    return (pair for _, pair in table.pairs(reading.skipped))


def header_row(reading: Reading) -> Row | None:
    return _table(reading)[0].header


def named_languages(path: Path) -> Languages | None:
    return languages_named(plain_rows(enumerate(read_lines(path), 1)))


def _table(reading: Reading) -> tuple[Table, str | None]:
    """Return the table and, if its cells are quoted as in CSV, their separator."""
    name = reading.name
    lines = ((n, line) for n, line in enumerate(read_lines(reading.path), 1) if line.strip())
    head = list(itertools.islice(lines, HEADER_WINDOW))
    if len(head) == 1 and "\r" in head[0][1] and head[0][1].count("\t") > 1:
        raise InputError(f"{name}: its lines end in CR alone. Save it with LF or CRLF line ends.")
    separator = _quoting_separator(head, name, reading.languages)
    everything = itertools.chain(head, lines)
    if separator:
        rows = _quoted_rows(everything, separator, name)
    else:
        rows = _warning_of_quotes(plain_rows(everything), name)
    return find_table(rows, name, reading.languages, reading.columns), separator


def plain_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        cells = line.split("\t")
        yield Row(number, [_unquoted(cell) for cell in cells] if '""' in line else cells)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _SPREADSHEET_QUOTED.fullmatch(cell) else cell


def _warning_of_quotes(rows: Iterator[Row], name: str) -> Iterator[Row]:
    """Excel wraps every cell that holds a comma, so the first such cell shows if it might have."""
    for row in rows:
        yield row
        if with_commas := [cell for cell in row.cells if "," in cell]:
            if all(map(_CSV_QUOTED.fullmatch, with_commas)):
                log.warning(
                    f"{name}:{row.number}: the quotation marks round a cell are read as text. "
                    "If a spreadsheet added them, save the table as .csv or .xlsx."
                )
            break
    yield from rows


def _quoted_rows(lines: Iterable[tuple[int, str]], separator: str, name: str) -> Iterator[Row]:
    for number, line in lines:
        try:
            yield Row(number, next(csv.reader([line], delimiter=separator, strict=True)))
        except csv.Error as error:
            raise InputError(f"{name}:{number}: {error}. Keep each pair on one line.") from None


def _quoting_separator(
    head: list[tuple[int, str]], name: str, languages: Languages | None
) -> str | None:
    """Return the separator if the first lines show that this file follows CSV's rules instead."""
    has_tabs = any("\t" in line for _, line in head)
    if has_tabs and find_header(list(plain_rows(head)), languages):
        return None
    if has_tabs and _all_quoted([line for _, line in head]):
        return "\t"
    for separator in "\t" if has_tabs else _OTHER_SEPARATORS:
        rows = [Row(n, [cell.strip('"') for cell in line.split(separator)]) for n, line in head]
        if find_header(rows, languages):
            return separator
    for separator, plural in _OTHER_SEPARATORS.items():
        if head and not has_tabs and all(separator in line for _, line in head):
            raise InputError(
                f"{name}:{head[0][0]}: found {plural} but no tab. Separate source and target "
                f"with a tab, or add the header line source{separator}target."
            )
    return None


def _all_quoted(lines: list[str]) -> bool:
    """Three rows with every cell in quotation marks come from a program, not a dialogue."""
    cells = [cell for line in lines for cell in line.split("\t")]
    return len(lines) >= 3 and all(map(_CSV_QUOTED.fullmatch, cells))


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    lines = (
        f"{_cell(pair.source, pair)}\t{_cell(target, pair)}"
        for pair in pairs
        for target in pair.targets
    )
    head = list(itertools.islice(lines, HEADER_WINDOW))
    with writing(path) as stream:
        if _needs_header(head, languages):
            stream.write("source\ttarget\n")
        stream.writelines(f"{line}\n" for line in itertools.chain(head, lines))


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    table, separator = _table(reading)
    with splicing(reading.path, out) as lines:
        for number, pair in table.pairs():
            match decide(pair):
                case Reject():
                    lines.replace(number, [])
                case Trim() as trim:
                    cells = table.cells_with(trim.apply(pair))
                    if separator:
                        lines.replace(number, [spell_row(cells, separator, quote_all=True)])
                    else:
                        lines.replace(number, ["\t".join(_cell(cell, pair) for cell in cells)])


def _needs_header(head: list[str], languages: Languages | None) -> bool:
    """Tell whether a reader would mistake one of the first pairs for a header, or for CSV."""
    rows = [Row(0, [cell.strip('"') for cell in line.split("\t")]) for line in head]
    return bool(header_like(rows, languages) or find_header(rows, None) or _all_quoted(head))


def _cell(text: str, pair: Pair) -> str:
    if "\t" in text or "\n" in text or text.endswith("\r"):
        raise InputError(
            f"Pair {pair.id} holds a tab or a line break, which TSV cannot. Write .jsonl instead."
        )
    return '"' + text.replace('"', '""') + '"' if _SPREADSHEET_QUOTED.fullmatch(text) else text
