"""Opening a workbook safely, and moving text into and out of its cells."""

import datetime
import functools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import Cell
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.office import check_archive
from manyways.formats.table import Row
from manyways.formats.units import Pair
from manyways.formats.xml.output import xml_text

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767  # Excel's own limits

# Excel spells a carriage return _x000D_, and the underscore of text that looks so _x005F_.
_ESCAPE = re.compile("_x(000[1-9A-F]|001[0-9A-F]|005F)_")
_NEEDS_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)|[\x01-\x08\x0b\x0c\x0e-\x1f]")

Sheets = dict[str, Iterator[Row]]


class NoResult(str):
    """The empty text of a formula that was never worked out, or that failed."""


@contextmanager
def open_workbook(path: Path) -> Iterator[Sheets]:
    """Stream the rows of each sheet as text."""
    with refusing_damage(path), zipfile.ZipFile(path) as archive:
        check_archive(archive, describe(path), "Save it as CSV")
    with ExitStack() as stack:

        @functools.cache
        def book(results: bool) -> openpyxl.Workbook:
            with refusing_damage(path):
                loaded = _without_warnings(
                    openpyxl.load_workbook, path, read_only=True, data_only=results
                )
            stack.callback(loaded.close)
            return loaded

        def values(title: str, results: bool) -> Iterator[tuple[Any, ...]]:
            """Yield rows of values and formulas, or else of cells that hold the results."""
            sheet: Any = book(results)[title]
            sheet.reset_dimensions()  # many programs state them wrongly
            rows = sheet.iter_rows(values_only=not results)
            yield from iter(functools.partial(_without_warnings, next, rows, None), None)

        titles = [sheet.title for sheet in book(False).worksheets]
        yield {title: _rows(functools.partial(values, title), path) for title in titles}


def _without_warnings(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """openpyxl warns of the features that it would lose on saving, which it is never asked to."""
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **options)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn any failure to parse the workbook into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(
            f"Cannot read {describe(path)} as a workbook: {error}. "
            "Save it as .xlsx, without a password."
        ) from None


def _rows(values: Callable[[bool], Iterator[tuple[Any, ...]]], path: Path) -> Iterator[Row]:
    """A formula stands for its stored result."""
    results = enumerate(values(True), 1)  # lazy: a sheet without formulas is parsed once
    with refusing_damage(path):
        for number, row in enumerate(values(False), 1):
            if number > MAX_ROWS:
                raise ValueError(f"a sheet has over {MAX_ROWS:,} rows")
            cells = list(map(_text, row))
            if any(cell.startswith("=") for cell in cells):
                worked_out = next(result for at, result in results if at == number)
                cells = [_result(new, old) for new, old in zip(worked_out, cells, strict=True)]
            yield Row(number, cells)


def _result(cell: Any, written: str) -> str:
    if not written.startswith("="):
        return written
    is_missing = cell.value is None and cell.data_type != "str"  # which is an empty string
    return NoResult() if is_missing or cell.data_type == "e" else _text(cell.value)


def _text(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return unescape_cell(value)
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"  # the digits that Excel shows
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case ArrayFormula() | DataTableFormula():
            return "="
    return str(value)


def unescape_cell(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def escape_cell(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def set_text(cell: Cell, text: str, pair: Pair) -> Cell:
    """Store `text` as a string, even if it looks like a formula or an error value."""
    text = escape_cell(xml_text(text, pair))
    if len(text) > MAX_CELL:
        raise InputError(
            f"Pair {pair.id} has over {MAX_CELL:,} characters, which a cell cannot hold. "
            "Write .csv instead."
        )
    cell.value, cell.data_type = text, "s"
    if text.startswith(("=", "+", "-", "@")):
        cell.quotePrefix = True  # so that it stays text when someone edits it
    return cell
