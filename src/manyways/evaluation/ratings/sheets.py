"""Writing the workbook that a rater fills in."""

import math
import random
import unicodedata
from collections import Counter
from pathlib import Path

import openpyxl
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.dimensions import RowDimension
from openpyxl.worksheet.worksheet import Worksheet
from rich.cells import cell_len

from manyways.atomic import destination
from manyways.evaluation.ratings.study import SCALES, Key, Scale
from manyways.formats.units import Pair
from manyways.formats.xlsx.workbook import set_text

# Each heading, with its column's width in characters.
_COLUMNS = {
    "ID": 12,
    "Text A": 55,
    "Text B": 55,
    **{f"{scale.name} (0 to {scale.top})": 16 for scale in SCALES},
    "Comment": 35,
}
_FIRST_RATING = 4  # its column
_LINE_HEIGHT, _MAX_HEIGHT = 15, 409  # points; Excel allows no taller row
_LINE_FILL = 0.85  # the share of a column's width that wrapped words use

_TASK = (
    "Each row of the sheet Ratings has two texts, in no particular order. Read both, and give the "
    "row two ratings, as whole numbers in the yellow cells."
)
_ADVICE = (
    "Formality shows in how the reader is addressed, in the choice of words, and in contractions, "
    "slang, spelling and punctuation. A mistake matters only if it changes formality or meaning.",
    "Rate each row by itself, and work alone. Some rows look alike.",
    "If you are unsure, choose the nearest rating and say so under Comment.",
    "You may sort and filter the rows. Leave the IDs, the texts and the headings as they are.",
    "When every row has both ratings, send this file back, or the sheet Ratings as CSV.",
)

_BOLD = Font(name="Calibri", size=11, bold=True)
_WRAPPED = Alignment(wrap_text=True, vertical="top")
_RIGHT_TO_LEFT = Alignment(wrap_text=True, vertical="top", horizontal="right", readingOrder=2)
_CENTRED = Alignment(horizontal="center", vertical="top")
_TO_FILL = PatternFill("solid", fgColor="FFF8D6")
_RULE = Side("thin", color="BFBFBF")
_BOXED = Border(left=_RULE, right=_RULE, top=_RULE, bottom=_RULE)  # a fill hides the grid


def write_sheet(key: Key, rater: str, path: Path) -> None:
    book = openpyxl.Workbook()
    _write_instructions(book.worksheets[0])
    _write_rows(book.create_sheet("Ratings"), key, rater)
    for sheet in book.worksheets:
        _fit_rows(sheet)
    with destination(path) as place:
        book.save(place)


class _FittedRow(RowDimension):
    """A row whose height a spreadsheet may fit again, as when rows are sorted."""

    @property
    def customHeight(self) -> bool:
        return False


def _fit_rows(sheet: Worksheet) -> None:
    """Without a stored height, LibreOffice shows only the first line of a wrapped text."""
    widths = [_LINE_FILL * column.width for column in sheet.column_dimensions.values()]
    for number, row in enumerate(sheet.values, 1):
        lines = (cell_len(str(text or "")) / width for text, width in zip(row, widths, strict=True))
        height = _LINE_HEIGHT * math.ceil(max(1, *lines))
        sheet.row_dimensions[number] = _FittedRow(sheet, number, ht=min(height, _MAX_HEIGHT))


def _write_instructions(sheet: Worksheet) -> None:
    sheet.title = "Instructions"
    sheet.sheet_view.showGridLines = False
    sheet.column_dimensions["A"].width = 110
    sections = {"How to rate": [_TASK]}
    sections |= {scale.name: [scale.question, *_legend(scale)] for scale in SCALES}
    sections["As you work"] = list(_ADVICE)
    for heading, lines in sections.items():
        for line in (heading, *lines, None):
            cell = WriteOnlyCell(sheet, line)
            cell.alignment = _WRAPPED
            if line == heading:
                cell.font = _BOLD
            sheet.append([cell])


def _legend(scale: Scale) -> list[str]:
    return [f"{rating} = {meaning}" for rating, meaning in enumerate(scale.points)]


def _write_rows(sheet: Worksheet, key: Key, rater: str) -> None:
    for column, (heading, width) in enumerate(_COLUMNS.items(), 1):
        cell = sheet.cell(1, column, heading)
        cell.font, cell.alignment = _BOLD, _WRAPPED
        sheet.column_dimensions[get_column_letter(column)].width = width
    # The ids are random, so their order is a shuffle, and another for each rater.
    rows = {item.ids[rater]: item for item in key.items if rater in item.ids}
    for name, item in sorted(rows.items()):
        texts = name, *random.Random(name).sample(item.texts, 2), ""
        pair = Pair(str(item.line), *item.texts)
        *shown, comment = (_text_cell(sheet, text, pair) for text in texts)
        ratings = [WriteOnlyCell(sheet) for _ in SCALES]
        for cell in ratings:
            cell.alignment, cell.fill, cell.border = _CENTRED, _TO_FILL, _BOXED
        sheet.append([*shown, *ratings, comment])
    for column, scale in enumerate(SCALES, _FIRST_RATING):
        letter = get_column_letter(column)
        sheet.add_data_validation(_validation(scale, f"{letter}2:{letter}{sheet.max_row}"))
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = sheet.dimensions


def _text_cell(sheet: Worksheet, text: str, pair: Pair) -> Cell:
    """Unless told the direction, LibreOffice lays out Arabic round a Latin word back to front."""
    cell = set_text(WriteOnlyCell(sheet), text, pair)
    letters = Counter(map(unicodedata.bidirectional, text))
    cell.alignment = _RIGHT_TO_LEFT if letters["R"] + letters["AL"] > letters["L"] else _WRAPPED
    return cell


def _validation(scale: Scale, cells: str) -> DataValidation:
    """Offer the scale's points in a list, show their meanings, and refuse anything else."""
    return DataValidation(
        sqref=cells,
        type="list",
        formula1=f'"{",".join(map(str, range(scale.top + 1)))}"',
        allow_blank=True,
        showInputMessage=True,
        promptTitle=scale.name,
        prompt="\n".join(_legend(scale)),
        showErrorMessage=True,
        errorTitle=scale.name,
        error=f"Give a whole number from 0 to {scale.top}.",
    )
