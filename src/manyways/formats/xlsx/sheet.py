"""Editing the XML of one worksheet: changing the text of cells, and deleting rows."""

import bisect
import copy
import itertools
import re
from collections import defaultdict

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from manyways.errors import InputError
from manyways.formats.xlsx.package import Package, shared_indices
from manyways.formats.xlsx.workbook import escape_cell, unescape_cell
from manyways.formats.xml.pieces import XML_SPACE, Element, name_of
from manyways.text.diff import moved_offsets
from manyways.text.words import Span

# Rows can move beside these. Any other element, known or not, may be tied to a row.
_INDIFFERENT = {"sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData"}
_INDIFFERENT |= {"sheetProtection", "sortState", "phoneticPr", "ignoredErrors", "colBreaks"}
_INDIFFERENT |= {"printOptions", "pageMargins", "pageSetup", "headerFooter"}
_FEATURES = {
    "autoFilter": "a filter",
    "conditionalFormatting": "conditional formats",
    "dataValidations": "validation rules",
    "drawing": "pictures, charts or shapes",
    "extLst": "extensions, such as dropdown lists from another sheet",
    "hyperlinks": "links",
    "legacyDrawing": "comments",
    "mergeCells": "merged cells",
    "rowBreaks": "page breaks",
    "tableParts": "a table",
}
_ROW_NUMBER = re.compile(r"\d+")


class Sheet:
    def __init__(self, package: Package, title: str) -> None:
        self._package, self._title, self._part = package, title, package.sheets[title]
        self._root = package.edit(self._part)
        self._rows = _address_rows(self._root)
        self._table_headers = [
            CellRange(table.attrib["ref"])
            for table in map(package.read, package.related(self._part, "table").values())
            if table.get("headerRowCount") != "0"
        ]
        self._shared_formulas: dict[str | None, list[Element]] = defaultdict(list)
        self._array_cells: set[str | None] = set()
        self._index_formulas()
        self.released: set[int] = set()  # shared strings that edited cells used

    def _index_formulas(self) -> None:
        for formula in self._root.iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
            if formula.get("t") == "shared":
                self._shared_formulas[formula.get("si")].append(formula)
            elif ":" in (ref := formula.get("ref", "")):
                area = CellRange(ref)
                self._array_cells.update(
                    cell.get("r")
                    for number in range(area.min_row, area.max_row + 1)
                    for cell in self._rows.get(number, ())
                    if area.min_col <= _column(cell) <= area.max_col
                )

    def obstacle(self, first: int) -> str | None:
        """Say why the rows from `first` on must stay where they are, if they must."""
        for element in self._root.iterchildren("{*}*"):
            if self._is_tied(element, first):
                feature = _FEATURES.get(name_of(element), "features that are tied to their rows")
                return f"it has {feature}"
        if next(self._root.iter("{*}f"), None) is not None:
            return "it has formulas"
        if self._package.related(self._part, "pivotTable"):
            return "it has a pivot table"
        if self._package.refers_to(self._title):
            return "other parts of the workbook may refer to it"
        return None

    def _is_tied(self, element: Element, first: int) -> bool:
        match name_of(element):
            case "autoFilter":
                return any(row >= first for row in _row_numbers(element)[:1])
            case "mergeCells" | "hyperlinks":
                return any(row >= first for child in element for row in _row_numbers(child))
            case "drawing":  # Google Sheets gives every sheet an empty one
                parts = self._package.related(self._part, "drawing").values()
                return any(len(self._package.read(part)) for part in parts)
            case name:
                is_blank = not len(element) and set(element.keys()) <= {"count"}
                return not (name in _INDIFFERENT or is_blank)

    def delete_rows(self, numbers: list[int]) -> None:
        """Move the rest up. `numbers` ascend, and meet no `obstacle`."""
        for number in numbers:
            self.released |= shared_indices(row := self._rows.pop(number))
            _remove(row)
        for number, row in self._rows.items():
            row.set("r", moved := str(number - bisect.bisect_left(numbers, number)))
            for cell in row.iterfind("{*}c"):
                cell.set("r", _ROW_NUMBER.sub(moved, cell.get("r", "")))
        areas = ("{*}dimension", "{*}autoFilter", "{*}sortState", "{*}sortCondition")
        for area in self._root.iter(*areas):
            if len(rows := _row_numbers(area)) == 2:
                bottom = max(rows[1] - bisect.bisect_right(numbers, rows[1]), rows[0])
                area.set("ref", area.get("ref", "").rstrip("0123456789") + str(bottom))

    def cut(self, row: int, column: int, text: str, span: Span) -> None:
        """Keep only a span of the `text` that a cell shows, with its formatting."""
        address = f"{get_column_letter(column)}{row}"
        cell = self._rows[row].find(f"{{*}}c[@r='{address}']")
        if cell is None or text[slice(*span)] == text or self._heads_a_table(row, column):
            return
        string = self._string(cell, text)
        self._clear(cell)
        if text[slice(*span)]:
            _cut_runs(string, span)
            cell.set("t", "inlineStr")
            cell.insert(0, string)

    def reword(self, row: int, column: int, old: str, new: str) -> None:
        """Change the text that a cell shows. Its formatting stays with its words."""
        if new == old:
            return
        address, cells = f"{get_column_letter(column)}{row}", self._rows[row]
        if (cell := cells.find(f"{{*}}c[@r='{address}']")) is None:
            cell = cells.makeelement(etree.QName(etree.QName(cells).namespace, "c"), r=address)
            cells.insert(sum(_column(one) < column for one in cells.iterfind("{*}c")), cell)
        string = self._string(cell, old)
        self._clear(cell)
        if not len(string):
            etree.SubElement(string, etree.QName(etree.QName(cell).namespace, "t"))
        holders = list(string.iter("{*}t"))
        ends = itertools.accumulate(len(unescape_cell(one.text or "")) for one in holders[:-1])
        edges = [0, *moved_offsets(old, new, list(ends)), len(new)]
        for holder, (start, end) in zip(holders, itertools.pairwise(edges), strict=True):
            holder.text = escape_cell(new[start:end])
            holder.set(XML_SPACE, "preserve")
        cell.set("t", "inlineStr")
        cell.insert(0, string)

    def _heads_a_table(self, row: int, column: int) -> bool:
        """Excel takes a table for damaged if these cells differ from its own list of them."""
        return any(
            row == area.min_row and area.min_col <= column <= area.max_col
            for area in self._table_headers
        )

    def _string(self, cell: Element, text: str) -> Element:
        """Copy a cell's runs of text into an inline string. A number or a result makes one run."""
        namespace = etree.QName(cell).namespace
        string = cell.makeelement(f"{{{namespace}}}is")
        stored = [self._package.strings[index] for index in shared_indices(cell)]
        for item in stored or cell.iterfind("{*}is"):
            string.extend(map(copy.deepcopy, item.iterchildren("{*}t", "{*}r")))
        if "".join(unescape_cell(run.text or "") for run in string.iter("{*}t")) != text:
            string.clear()
            etree.SubElement(string, f"{{{namespace}}}t").text = escape_cell(text)
        return string

    def _clear(self, cell: Element) -> None:
        """Remove the content, and leave the style."""
        if (address := cell.get("r")) in self._array_cells:
            raise InputError(
                f"{self._title}!{address} is part of an array formula, so it cannot be changed "
                "alone. Paste the column as values, or write .csv instead."
            )
        self.released |= shared_indices(cell)
        if (formula := cell.find("{*}f")) is not None:
            self._package.drop_calculation_chain()
            if formula.get("t") == "shared" and formula.text:
                self._unshare(formula, cell.get("r", ""))
        cell[:] = []
        for attribute in ("t", "cm", "vm"):  # the type, and the metadata of formula and value
            cell.attrib.pop(attribute, None)

    def _unshare(self, master: Element, origin: str) -> None:
        """A formula that was filled down is spelt out in its first cell only."""
        translator = Translator(f"={master.text}", origin)
        for formula in self._shared_formulas.pop(master.get("si")):
            if (cell := formula.getparent()) is not None:
                formula.text = translator.translate_formula(cell.get("r"))[1:]
                formula.attrib.clear()


def _address_rows(root: Element) -> dict[int, Element]:
    """Give every row and cell its address, which a file may leave to their order."""
    rows, number = {}, 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        number = int(float(row.get("r", number + 1)))
        rows[number], previous = row, None
        row.set("r", str(number))
        for cell in row.iterfind("{*}c"):
            if cell.get("r") is None:
                column = 1 if previous is None else _column(previous) + 1
                cell.set("r", f"{get_column_letter(column)}{number}")
            previous = cell
    return rows


def _cut_runs(string: Element, span: Span) -> None:
    start, end = span
    for run in list(string):
        for holder in run.iter("{*}t"):
            text = unescape_cell(holder.text or "")
            holder.text = escape_cell(text[max(start, 0) : max(end, 0)])
            holder.set(XML_SPACE, "preserve")
            start, end = start - len(text), end - len(text)
            if not holder.text:
                _remove(run)


def _column(cell: Element) -> int:
    return column_index_from_string(cell.get("r", "A").rstrip("0123456789"))


def _row_numbers(area: Element) -> list[int]:
    return [int(digits) for digits in _ROW_NUMBER.findall(area.get("ref", ""))]


def _remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
