"""Deleting many rows of a sheet in one pass.

openpyxl's own `delete_rows` moves the whole rest of the sheet at each call, and leaves behind
row heights, merged cells, links and the extent of tables.
"""

import bisect
import itertools

from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet


def delete_rows(sheet: Worksheet, numbers: list[int]) -> None:
    """Delete the rows with these ascending numbers."""
    if not numbers:
        return
    merged = [area.coord for area in sheet.merged_cells.ranges]
    for area in merged:
        sheet.unmerge_cells(area)
    _move_cells(sheet, numbers)
    _move_heights(sheet, numbers)
    for moved in filter(None, (_closed_up(area, numbers) for area in merged)):
        sheet.merge_cells(moved)
    tables = list(sheet.tables.values())
    for part in (sheet.auto_filter, *tables, *(table.autoFilter for table in tables)):
        if part is not None and part.ref:
            part.ref = _closed_up(part.ref, numbers, least_rows=2)  # a header needs a row below


def _move_cells(sheet: Worksheet, numbers: list[int]) -> None:
    height, width = sheet.max_row, sheet.max_column
    for gone, (above, below) in enumerate(itertools.pairwise([*numbers, height + 1]), 1):
        if below - above > 1:
            between = CellRange(min_col=1, max_col=width, min_row=above + 1, max_row=below - 1)
            sheet.move_range(between, rows=-gone, translate=True)
    sheet.delete_rows(height - len(numbers) + 1, len(numbers))
    for cell in itertools.chain.from_iterable(sheet.iter_rows(min_row=numbers[0])):
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate


def _move_heights(sheet: Worksheet, numbers: list[int]) -> None:
    deleted = set(numbers)
    kept = {number: row for number, row in sheet.row_dimensions.items() if number not in deleted}
    sheet.row_dimensions.clear()
    for number, row in kept.items():
        row.index = number - bisect.bisect_left(numbers, number)
        sheet.row_dimensions[row.index] = row


def _closed_up(reference: str, numbers: list[int], least_rows: int = 0) -> str | None:
    """Return where an area lies after the deletion, or None if nothing is left of it."""
    area = CellRange(reference)
    top = area.min_row - bisect.bisect_left(numbers, area.min_row)
    bottom = max(area.max_row - bisect.bisect_right(numbers, area.max_row), top + least_rows - 1)
    if bottom < top:
        return None
    return CellRange(min_col=area.min_col, max_col=area.max_col, min_row=top, max_row=bottom).coord
