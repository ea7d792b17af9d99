"""Finding the scores in a file, as a tool wrote it or a spreadsheet saved it again."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.corpus.csv import parse_rows
from manyways.corpus.table import HEADER_WINDOW, Row
from manyways.errors import InputError
from manyways.files import UTF8, describe, read_lines, split_compression

_SEPARATORS = "\t;,|"  # the comma comes late, since it may be a decimal one
_TWO_INTEGERS = re.compile(r"\s*(\d+),\d+\s*")


class ScoreRow(NamedTuple):
    score: str
    others: list[str]
    id: str = ""  # from a column with that heading


class _Layout(NamedTuple):
    separator: str = "\t"
    first_line: int = 1  # below any titles and header
    column: int | None = None  # None: the last that is filled
    id_column: int | None = None


def score_rows(path: Path) -> Iterator[tuple[int, ScoreRow | str]]:
    """Yield each row with its line's number. A row of JSON comes as its text."""
    name = describe(path)
    # `check` writes UTF-8, whatever --encoding its corpus needed. Only other programs write CSV.
    is_csv = split_compression(path)[0].suffix.lower() == ".csv"
    lines, ahead = itertools.tee(read_lines(path, None if is_csv else UTF8))
    filled = ((number, line) for number, line in enumerate(ahead, 1) if line.strip(" \t;,"))
    head = list(itertools.islice(filled, HEADER_WINDOW))
    del filled, ahead  # or `tee` would keep every line for them
    if head and head[0][1].lstrip().startswith("{") and "\t" not in head[0][1]:
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        return
    if _may_be_numbered([line for _, line in head]):
        raise InputError(
            f"{name}: {head[0][1].strip()} may be one number, or a row's number and its score. "
            "Add the header line id,score or score."
        )
    layout = _by_header(head) or _by_numbers(head) or _Layout()
    if _ends_in_ids(head, layout):
        raise InputError(f"{name}: its last column holds ids. Head the column of scores `score`.")
    for number, cells in _rows(lines, layout.separator, name):
        if number >= layout.first_line and any(map(str.strip, cells)):
            yield number, _parted(cells, layout.column, layout.id_column)


def as_number(text: str) -> float | None:
    try:
        return float(text.strip(' "').replace(",", "."))
    except ValueError:
        return None


def _may_be_numbered(lines: list[str]) -> bool:
    """Tell whether the numbers before what could be decimal commas count the rows."""
    starts = [found[1] if (found := _TWO_INTEGERS.fullmatch(line)) else "" for line in lines]
    counts = ([str(first + at) for at in range(len(lines))] for first in (0, 1))
    return len(lines) > 2 and starts in counts


def _by_header(head: list[tuple[int, str]]) -> _Layout | None:
    for number, line in head:
        if as_number(_parted(line.split("\t"), None).score) is not None:
            break  # a pair, even if its text is the word "score"
        for separator in _SEPARATORS:
            labels = [cell.strip(' "').lower() for cell in line.split(separator)]
            if places := [at for at, label in enumerate(labels) if label == "score"]:
                id_column = labels.index("id") if "id" in labels else None
                return _Layout(separator, number + 1, places[-1], id_column)
    return None


def _by_numbers(head: list[tuple[int, str]]) -> _Layout | None:
    """The rows start at the first line that ends in a number and is as wide as the last."""
    for separator in _SEPARATORS:
        rows = {number: _parted(line.split(separator), None) for number, line in head}
        scored = {at: row for at, row in rows.items() if as_number(row.score) is not None}
        if scored:
            has_others = bool(scored[max(scored)].others)
            first = next(at for at, row in scored.items() if bool(row.others) == has_others)
            return _Layout(separator, first)
    return None


def _ends_in_ids(head: list[tuple[int, str]], layout: _Layout) -> bool:
    above = [line.split(layout.separator) for number, line in head if number < layout.first_line]
    labels = [_parted(cells, layout.column).score for cells in above[-1:]]
    return any(label.strip(' "').lower() == "id" for label in labels)


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    if separator == "\t":  # between tabs, quotation marks are text
        return (Row(number, line.split("\t")) for number, line in enumerate(lines, 1))
    return parse_rows((f"{line}\n" for line in lines), separator, name)


def _parted(cells: list[str], column: int | None, id_column: int | None = None) -> ScoreRow:
    if column is None:
        column = max((at for at, cell in enumerate(cells) if cell.strip()), default=0)
    others = [cell for at, cell in enumerate(cells) if at not in (column, id_column)]
    return ScoreRow(_cell(cells, column), others, _cell(cells, id_column).strip(' "'))


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""
