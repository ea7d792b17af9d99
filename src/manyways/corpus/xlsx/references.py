"""Where a reference points once rows are deleted. Row numbers are given in ascending order."""

import bisect
import re

from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

Deleted = dict[str, list[int]]  # row numbers by sheet

_COLUMN = r"\$?[A-Z]{1,3}\$?"
_CELL = re.compile(rf"({_COLUMN})(\d+)")
_AREA = re.compile(rf"({_COLUMN}|\$?)(\d+):({_COLUMN}|\$?)(\d+)")


def closed_up(reference: str, numbers: list[int], least_rows: int = 0) -> str | None:
    """Return where a cell or an area lies after the deletion, or None if nothing is left of it."""
    if cell := _CELL.fullmatch(reference):
        row = moved_row(int(cell[2]), numbers)
        return None if row is None else f"{cell[1]}{row}"
    if not (area := _AREA.fullmatch(reference)):
        return reference  # a name, or whole columns
    top, bottom = int(area[2]), int(area[4])
    top -= bisect.bisect_left(numbers, top)
    bottom = max(bottom - bisect.bisect_right(numbers, bottom), top + least_rows - 1)
    return f"{area[1]}{top}:{area[3]}{bottom}" if top <= bottom else None


def moved_row(number: int, numbers: list[int]) -> int | None:
    above = bisect.bisect_left(numbers, number)
    return None if numbers[above : above + 1] == [number] else number - above


def adjusted(formula: str, title: str, deleted: Deleted) -> str:
    """Make a formula on the sheet `title` follow the cells that it names, as Excel would."""
    try:
        parsed = Tokenizer(formula)
    except (TokenizerError, IndexError):  # syntax that openpyxl does not know
        return formula
    for token in parsed.items:
        if token.subtype == Token.RANGE:
            sheet, mark, reference = token.value.rpartition("!")
            if numbers := deleted.get(sheet.strip("'").replace("''", "'") or title):
                token.value = sheet + mark + (closed_up(reference, numbers) or "#REF!")
    return "=" + "".join(token.value for token in parsed.items)
