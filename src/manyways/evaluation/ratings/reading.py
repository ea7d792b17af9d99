"""Reading sheets as raters send them back.

A row is known by its id alone, and a column by its heading. So neither the file's name nor the
order of rows and columns matters, and several raters' rows may share a file.
"""

import itertools
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from openpyxl.utils import get_column_letter

from manyways.errors import InputError
from manyways.evaluation.ratings.study import ID_LENGTH, ID_LETTERS, SCALES, Item, Key, Scale
from manyways.files import describe, suffix_of
from manyways.formats import csv, tsv, xlsx
from manyways.formats.protocol import Reading
from manyways.formats.table import Row

log = logging.getLogger(__name__)

MAX_ROWS = 200_000  # of one sheet

_WORKBOOKS, _TEXT_TABLES = (".xlsx", ".xlsm"), (".csv", ".tsv", ".txt")
_UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers")
_MAX_SHOWN = 50  # problems

# From a heading's letters, without its range, to its column.
_HEADINGS = {"id": "ID", "texta": "Text A", "textb": "Text B"}
_HEADINGS |= dict.fromkeys(["comment", "comments"], "Comment")
_HEADINGS |= {scale.name.lower().replace(" ", ""): scale.name for scale in SCALES}
_HEADINGS |= {scale.name.lower().split()[0]: scale.name for scale in SCALES}
_NEEDED = ["ID", *(scale.name for scale in SCALES)]
_NOT_HEADING = re.compile(r"\d\W*to\W*\d|[\W\d_]")

_ID = re.compile(f"[{ID_LETTERS}]{{{ID_LENGTH}}}")
# A number, perhaps with a remark that holds no second one: `2,0`, `2?`, `2 (unsure)`.
_RATING = re.compile(r"\+?(\d+(?:[.,]\d+)?)[.,]?((?:[\s?!(:=]\D*)?)")


class Judgement(NamedTuple):
    """One rater's row. A rating that is missing or faulty is None."""

    item: Item
    rater: str
    ratings: tuple[float | None, ...]  # on each scale
    comment: str


@dataclass(frozen=True)
class _Entry:
    """A row, with the places of the columns that its header names."""

    sheet: str
    row: Row
    columns: dict[str, int]

    def text(self, column: str) -> str:
        at = self.columns.get(column, len(self.row.cells))
        return self.row.cells[at].strip() if at < len(self.row.cells) else ""

    def cell(self, column: str) -> str:
        return f"{self.sheet}:{get_column_letter(self.columns[column] + 1)}{self.row.number}"


class _NoSheetError(InputError):
    """A file has another format, or holds no ratings."""


def read_judgements(paths: Sequence[Path], key: Key, *, partial: bool) -> list[Judgement]:
    """Refuse sheets with problems, and list them all. With `partial`, leave out what is faulty."""
    reader = _Reader(key)
    for path in _files(paths):
        try:
            for entry in _entries(path):
                reader.add(entry)
        except _NoSheetError as error:
            if path in paths:
                raise
            # A folder may hold an .ods beside its .xlsx, or the instructions as CSV. No rating is
            # lost unnoticed, since the key lists every row.
            log.warning(f"Skipped a file. {error}")
    judgements = list(reader.judgements())
    if problems := reader.problems:
        for problem in problems[:_MAX_SHOWN]:
            log.warning(problem)
        listed = "listed above" if len(problems) <= _MAX_SHOWN else f"the first {_MAX_SHOWN} above"
        count = f"Problems in the sheets: {len(problems):,}, {listed}."
        if not partial:
            raise InputError(f"{count} Correct them, or give --partial to leave those ratings out.")
        log.warning(f"{count} Those ratings are left out.")
    return judgements


def _files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        # An open workbook has a lock file beside it.
        found = [file for file in path.iterdir() if not file.name.startswith((".", "~$"))]
        found = [f for f in found if suffix_of(f) in (*_WORKBOOKS, ".csv", ".tsv", *_UNREADABLE)]
        if not found:
            raise InputError(f"{path} holds no .xlsx, .csv or .tsv file. Name the raters' sheets.")
        files += sorted(found)
    return list({file.resolve(): file for file in files}.values())


def _entries(path: Path) -> list[_Entry]:
    if (suffix := suffix_of(path)) not in (*_WORKBOOKS, *_TEXT_TABLES):
        raise _NoSheetError(f"Cannot read {describe(path)} as a sheet. Save it as .xlsx or .csv.")
    reading = Reading(path, columns=(1, len(_NEEDED)))
    # A spreadsheet may save CSV under any name.
    for reader in [xlsx] if suffix in _WORKBOOKS else [csv] if suffix == ".csv" else [tsv, csv]:
        if entries := [one for sheet in reader.sheets(reading) for one in _sheet_entries(*sheet)]:
            return entries
    raise _NoSheetError(
        f"{describe(path)} has no rows under the headings {', '.join(_NEEDED)}. "
        "Give the sheet Ratings, with its headings."
    )


def _sheet_entries(name: str, stream: Iterator[Row]) -> Iterator[_Entry]:
    rows = list(itertools.islice((row for row in stream if row.filled), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{name} has over {MAX_ROWS:,} rows. Give a sheet of `ratings sheets`.")
    headers = {row.number: found for row in rows if (found := _columns(row, name))}
    # Sorting may have moved the header below some of its rows.
    if columns := next(iter(headers.values()), None):
        for row in rows:
            columns = headers.get(row.number, columns)
            if row.number not in headers:
                yield _Entry(name, row, columns)


def _columns(row: Row, name: str) -> dict[str, int] | None:
    """Return the place of each column, if `row` is a header."""
    headings = [_HEADINGS.get(_NOT_HEADING.sub("", cell.lower())) for cell in row.cells]
    if not set(_NEEDED) <= set(headings):
        return None
    if repeated := [heading for heading in _NEEDED if headings.count(heading) > 1]:
        raise InputError(f"{name}:{row.number}: two columns are headed {repeated[0]}. Keep one.")
    return {heading: at for at, heading in enumerate(headings) if heading}


def _visible(text: str) -> str:
    """Drop direction marks, zero-width spaces, and the apostrophe that marks a cell as text."""
    text = unicodedata.normalize("NFKC", text)
    return "".join(char for char in text if unicodedata.category(char) != "Cf").strip().lstrip("'")


def _wording(texts: Iterable[str]) -> set[str]:
    return {" ".join(_visible(text).split()) for text in texts} - {""}


class _Reader:
    """Gathers the rows of all sheets by their ids, and notes each problem with its cell."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._items = {name: item for item in key.items for name in item.ids.values()}
        self._texts = _wording(text for item in key.items for text in item.texts)
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._faulty: set[str] = set()
        self.problems: list[str] = []

    def add(self, entry: _Entry) -> None:
        name = _visible(entry.text("ID")).upper()
        # A text that was merely edited, or that an encoding mangled, is no item's.
        known = _wording([entry.text("Text A"), entry.text("Text B")]) & self._texts
        if name not in self._items:
            if _ID.fullmatch(name) or known:  # or else it is a note or a total
                self.problems.append(
                    f"{entry.cell('ID')}: the key has no ID {name[:20]!r}. "
                    "Restore the ID, or give the key that was made with this sheet."
                )
            return
        if known - _wording(self._items[name].texts):
            problem = (
                f"{entry.cell('ID')}: this ID belongs to other texts, as when only some columns "
                "are sorted or cells are deleted. Undo that."
            )
        elif _visible(entry.text("Comment")).isdecimal():
            problem = (
                f"{entry.cell('Comment')}: the comment is a bare number, so the ratings may have "
                "slipped by a cell. Move them back, or clear it."
            )
        else:
            self._entries[name].append(entry)
            return
        self.problems.append(problem)
        self._faulty.add(name)

    def judgements(self) -> Iterator[Judgement]:
        for rater in self._key.raters:
            names = sorted(item.ids[rater] for item in self._key.items if rater in item.ids)
            entries = [entry for name in names for entry in self._entries.get(name, ())]
            is_begun = any(entry.text(scale.name) for entry in entries for scale in SCALES)
            if not is_begun and self._faulty.isdisjoint(names):
                self.problems.append(
                    f"{entries[0].sheet}: no row is rated. Give the sheet that {rater} filled in."
                    if entries
                    else f"The sheet of {rater} is missing. Name its file too."
                )
                continue
            for number, name in enumerate(names, 2):
                if found := self._entries.get(name):
                    ratings = tuple(self._rating(found, scale) for scale in SCALES)
                    yield Judgement(self._items[name], rater, ratings, _comment(found))
                elif name not in self._faulty:
                    self.problems.append(
                        f"The row {name} of {rater}, first in cell A{number}, is missing. "
                        "Put it back, or save the sheet again with its filter cleared."
                    )

    def _rating(self, entries: Sequence[_Entry], scale: Scale) -> float | None:
        """A blank copy of the sheet may lie beside the one that was filled in."""
        column = scale.name
        filled = [entry for entry in entries if _visible(entry.text(column))]
        if not filled:
            begun = max(entries, key=lambda entry: len(entry.row.filled))
            self.problems.append(
                f"{begun.cell(column)}: no rating of {column.lower()}. Give 0 to {scale.top}."
            )
            return None
        self.problems += [
            f"{entry.cell(column)}: repeats the rating in {filled[0].cell(column)}. Keep one."
            for entry in filled[1:]
        ]
        ratings = {self._parse(entry, scale) for entry in filled}
        return ratings.pop() if len(ratings) == 1 else None

    def _parse(self, entry: _Entry, scale: Scale) -> float | None:
        text, cell = entry.text(scale.name), entry.cell(scale.name)
        found = _RATING.fullmatch(_visible(text))
        rating = float(found[1].replace(",", ".")) if found else None
        if rating is None or rating > scale.top or rating % 0.5:
            self.problems.append(
                f"{cell}: {text[:40]!r} is not a rating of {scale.name.lower()}. "
                f"Give one whole number from 0 to {scale.top}."
            )
            return None
        if rating % 1:
            log.warning(f"{cell}: {text[:40]!r} lies between two points, and counts as {rating}.")
        return rating


def _comment(entries: Sequence[_Entry]) -> str:
    """Join the comment and any remarks that were typed beside a rating."""
    texts = []
    for entry in entries:
        found = (_RATING.fullmatch(_visible(entry.text(scale.name))) for scale in SCALES)
        texts += [entry.text("Comment"), *(one[0] for one in found if one and one[2])]
    return "; ".join(dict.fromkeys(filter(None, texts)))
