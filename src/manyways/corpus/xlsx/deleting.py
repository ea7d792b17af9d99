"""Deleting many rows of a workbook in one pass.

openpyxl's own `delete_rows` moves the whole rest of the sheet at each call, and leaves behind
formulas, row heights, merged cells, links and the extent of tables.
"""

from typing import Any

from openpyxl import Workbook
from openpyxl.worksheet.cell_range import MultiCellRange
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.worksheet import Worksheet

from manyways.corpus.xlsx.references import Deleted, adjusted, closed_up, moved_row


def delete_rows(book: Workbook, deleted: Deleted) -> None:
    if not deleted:
        return
    for title, numbers in deleted.items():
        _move_cells(book[title], numbers)
        _move_heights(book[title], numbers)
        _move_areas(book[title], numbers)
    names = list(book.defined_names.values())
    for sheet in book.worksheets:
        _adjust_formulas(sheet, deleted)
        names += sheet.defined_names.values()
    for name in names:
        name.attr_text = adjusted(f"={name.attr_text or ''}", "", deleted)[1:]


def _cells(sheet: Any) -> dict[tuple[int, int], Any]:
    """Return the cells that exist. Every public way to them also creates those in between."""
    return sheet._cells


def _move_cells(sheet: Worksheet, numbers: list[int]) -> None:
    cells = _cells(sheet)
    before = list(cells.values())
    cells.clear()
    for cell in before:
        if row := moved_row(cell.row, numbers):
            cell.row, cells[row, cell.column] = row, cell
            if cell.hyperlink:
                cell.hyperlink.ref = cell.coordinate


def _move_heights(sheet: Worksheet, numbers: list[int]) -> None:
    before = dict(sheet.row_dimensions)
    sheet.row_dimensions.clear()
    for number, dimension in before.items():
        if row := moved_row(number, numbers):
            dimension.index, sheet.row_dimensions[row] = row, dimension


def _move_areas(sheet: Worksheet, numbers: list[int]) -> None:
    merged = (closed_up(area.coord, numbers) for area in sheet.merged_cells.ranges)
    sheet.merged_cells = MultiCellRange(" ".join(filter(None, merged)))
    tables = list(sheet.tables.values())
    for part in (sheet.auto_filter, *tables, *(table.autoFilter for table in tables)):
        if part is not None and part.ref:
            part.ref = closed_up(part.ref, numbers, least_rows=2)  # a header needs a row below


def _adjust_formulas(sheet: Worksheet, deleted: Deleted) -> None:
    for cell in _cells(sheet).values():
        if isinstance(array := cell.value, ArrayFormula):
            array.text = adjusted(array.text or "", sheet.title, deleted)
            array.ref = closed_up(array.ref, deleted.get(sheet.title, [])) or cell.coordinate
        elif cell.data_type == "f" and isinstance(cell.value, str):
            cell.value = adjusted(cell.value, sheet.title, deleted)
