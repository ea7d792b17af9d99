"""Score files: the rows of `check`, or any tool's table with a column of numbers."""

import itertools
import json
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from manyways.errors import InputError
from manyways.files import UTF8, describe, read_lines, suffix_of, writing
from manyways.formats.csv import parse_rows
from manyways.formats.table import HEADER_WINDOW, Row
from manyways.formats.units import Pair, Side
from manyways.stored import check_version
from manyways.text.words import Span

FORMAT_VERSION = 1

_SEPARATORS = "\t;,|"  # the comma comes late, since it may be a decimal one
_TWO_INTEGERS = re.compile(r"\s*(\d+),\d+\s*")
_ONE_LINE = str.maketrans("\t\n\r", "   ")
_REMEDY = "Score this corpus alone, with the same --langs and --columns, and give that file."
_EMPTY_SIDE = re.compile(r'(?<!\\)"(?:source|target)": " *"')


class RowFinding(BaseModel):
    """A finding as a row has it."""

    reason: str
    severity: Literal["error", "warning"]
    message: str = ""
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()


class Rating(NamedTuple):
    score: float
    divergent: bool | None = None  # None where the file draws no line
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    reasons: tuple[str, ...] = ()
    side: Side = "target"
    findings: tuple[RowFinding, ...] = ()


class _JsonRow(BaseModel):
    format_version: int = 1
    source: str | None = None
    target: str | None = None
    score: FiniteFloat
    divergent: bool | None = None
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    reasons: tuple[str, ...] = ()
    side: Side = "target"
    findings: tuple[RowFinding, ...] = ()
    check_only: str | None = None


class ScoreRow(NamedTuple):
    score: str
    others: list[str]
    id: str = ""  # from a column with that heading


class _Layout(NamedTuple):
    separator: str = "\t"
    first_line: int = 1  # below any titles and header
    column: int | None = None  # None: the last that is filled
    id_column: int | None = None


_Line = tuple[int, ScoreRow | str]  # a row of a score file, with the number of its line


def json_row(pair: Pair, rating: Rating, file: str) -> str:
    texts = {"id": pair.id, "source": pair.source, "target": pair.target}
    place = {"file": file, "line": pair.line, "format_version": FORMAT_VERSION}
    marks = {"check_only": pair.check_only} if pair.check_only else {}
    findings = {"findings": [finding.model_dump() for finding in rating.findings]}
    row = texts | rating._asdict() | findings | marks | place
    return json.dumps(row, ensure_ascii=False) + "\n"


def tsv_row(cells: Sequence[str], score: str) -> str:
    line = "\t".join([*cells, score])
    if line.count("\t") > len(cells) or "\n" in line or "\r" in line:
        line = "\t".join(cell.translate(_ONE_LINE) for cell in [*cells, score])
    return f"{line}\n"


def write_scores(path: Path, scored: Iterable[tuple[Pair, float]], corpus: str) -> None:
    with writing(path) as stream:
        stream.writelines(score_lines(path, scored, corpus))


def score_lines(path: Path, scored: Iterable[tuple[Pair, float]], corpus: str) -> Iterator[str]:
    """Give one number a line or, for a .jsonl file, rows whose text ties them to their corpus."""
    as_json = suffix_of(path) in (".jsonl", ".ndjson")
    for pair, score in scored:
        yield json_row(pair, Rating(score), corpus) if as_json else f"{score}\n"


def count_scores(path: Path) -> int:
    return sum(1 for _ in score_rows(path))


def read_scores(
    path: Path, pairs: Iterable[Pair], *, for_checking: bool = False
) -> Iterator[tuple[Pair, Rating]]:
    """Give each pair its rating. A file that was made from other pairs is refused.

    Rows that say `check_only` are passed over, unless the pairs were read `for_checking`.
    """
    name, pairs = describe(path), iter(pairs)
    lines = (found for found in score_rows(path) if for_checking or not _is_check_only(found[1]))
    last_id = ""
    for count, (pair, found) in enumerate(_zip_with_rows(pairs, lines)):
        if pair is None or found is None:
            more = count + 1 + sum(1 for _ in itertools.chain(pairs, lines))
            scores, wanted = (more, count) if found else (count, more)
            raise InputError(f"{name} has {scores:,} scores for {wanted:,} pairs. {_REMEDY}")
        number, row = found
        place = f"{name}:{number}"
        if isinstance(row, str):
            rating = _from_json(row, pair, place)
        else:
            _refuse_reordered(row.id, last_id, pair, place)
            rating, last_id = _from_cells(row, pair, place), row.id
        if rating is None:
            raise InputError(
                f"{place} was made from another corpus: its text is not that of pair "
                f"{pair.id}. {_REMEDY}"
            )
        yield pair, rating


def read_score_columns(paths: Sequence[Path], pairs: Iterable[Pair]) -> NDArray[np.float64]:
    """Return a row for each pair and a column for each file, reading the pairs once."""
    readers = map(read_scores, paths, itertools.tee(pairs, len(paths)))
    # Strict, so that each file is read to its end and one that is too long is refused.
    scores = (rating.score for row in zip(*readers, strict=True) for _, rating in row)
    return np.fromiter(scores, np.float64).reshape(-1, len(paths))


def _zip_with_rows(
    pairs: Iterator[Pair], lines: Iterator[_Line]
) -> Iterator[tuple[Pair | None, _Line | None]]:
    """Pass over the scores of untranslated rows that have a key, which are no pairs."""
    for pair in itertools.chain(pairs, itertools.repeat(None)):
        is_whole = pair is None or (pair.source.strip() and pair.target.strip())
        line = next((one for one in lines if not (is_whole and _is_untranslated(one[1]))), None)
        if pair is None and line is None:
            return
        yield pair, line


def _is_untranslated(row: ScoreRow | str) -> bool:
    return isinstance(row, str) and _EMPTY_SIDE.search(row) is not None


def _is_check_only(row: ScoreRow | str) -> bool:
    if not (isinstance(row, str) and '"check_only"' in row):
        return False
    try:
        return bool(_JsonRow.model_validate_json(row).check_only)
    except ValidationError:
        return False  # the fault is named when the row is read


def _refuse_reordered(found: str, last: str, pair: Pair, place: str) -> None:
    """Another tool may count rows in its own way, but upwards. A name must be the pair's own."""
    if (number := as_number(found)) is not None:
        is_misplaced = number < (as_number(last) or 0)
    else:
        is_misplaced = bool(found) and pair.id != str(pair.line)
    if is_misplaced and found != pair.id:
        raise InputError(
            f"{place} has the id {found}, where pair {pair.id} is due. "
            "Put the rows in the order of the corpus."
        )


def _from_json(line: str, pair: Pair, place: str) -> Rating | None:
    try:
        row = _JsonRow.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        field = "".join(f"{part}: " for part in problem["loc"][:1])
        raise InputError(f"{place}: {field}{problem['msg']}. {_REMEDY}") from None
    check_version(place, row.format_version, FORMAT_VERSION)
    if row.source not in (None, pair.source) or row.target not in (None, pair.target):
        return None
    return Rating(*(getattr(row, field) for field in Rating._fields))


def _from_cells(row: ScoreRow, pair: Pair, place: str) -> Rating | None:
    if (score := as_number(row.score)) is None or not math.isfinite(score):
        raise InputError(
            f"{place}: expected a score, found {row.score[:40]!r}. End each line with a number, "
            "or head its column score, or give the output of `check --format jsonl`."
        )
    cells = [cell for cell in map(_plain, row.others) if cell]
    texts = {_plain(pair.source), _plain(pair.target), ""}
    return Rating(score) if len(cells) < 2 or texts <= {*cells, ""} else None


def _plain(text: str) -> str:
    """Leave out what saving from a spreadsheet changes: quoting, spacing and composition."""
    return " ".join(unicodedata.normalize("NFC", text).replace('"', "").lstrip("'").split())


def score_rows(path: Path) -> Iterator[tuple[int, ScoreRow | str]]:
    """Yield each row with its line's number. A row of JSON comes as its text."""
    name = describe(path)
    # `check` writes UTF-8, whatever --encoding its corpus needed. Only other programs write CSV.
    is_csv = suffix_of(path) == ".csv"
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
    layout = _layout_from_header(head) or _layout_from_numbers(head) or _Layout()
    if _ends_in_ids(head, layout):
        raise InputError(f"{name}: its last column holds ids. Head the column of scores `score`.")
    for number, cells in _rows(lines, layout.separator, name):
        if number >= layout.first_line and any(map(str.strip, cells)):
            yield number, _score_row(cells, layout.column, layout.id_column)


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


def _layout_from_header(head: list[tuple[int, str]]) -> _Layout | None:
    for number, line in head:
        if as_number(_score_row(line.split("\t"), None).score) is not None:
            break  # a pair, even if its text is the word "score"
        for separator in _SEPARATORS:
            labels = [cell.strip(' "').lower() for cell in line.split(separator)]
            if places := [at for at, label in enumerate(labels) if label == "score"]:
                id_column = labels.index("id") if "id" in labels else None
                return _Layout(separator, number + 1, places[-1], id_column)
    return None


def _layout_from_numbers(head: list[tuple[int, str]]) -> _Layout | None:
    """The rows start at the first line that ends in a number and is as wide as the last."""
    for separator in _SEPARATORS:
        rows = {number: _score_row(line.split(separator), None) for number, line in head}
        scored = {at: row for at, row in rows.items() if as_number(row.score) is not None}
        if scored:
            has_others = bool(scored[max(scored)].others)
            first = next(at for at, row in scored.items() if bool(row.others) == has_others)
            return _Layout(separator, first)
    return None


def _ends_in_ids(head: list[tuple[int, str]], layout: _Layout) -> bool:
    above = [line.split(layout.separator) for number, line in head if number < layout.first_line]
    labels = [_score_row(cells, layout.column).score for cells in above[-1:]]
    return any(label.strip(' "').lower() == "id" for label in labels)


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    if separator == "\t":  # between tabs, quotation marks are text
        return (Row(number, line.split("\t")) for number, line in enumerate(lines, 1))
    return parse_rows((f"{line}\n" for line in lines), separator, name)


def _score_row(cells: list[str], column: int | None, id_column: int | None = None) -> ScoreRow:
    if column is None:
        column = max((at for at, cell in enumerate(cells) if cell.strip()), default=0)
    others = [cell for at, cell in enumerate(cells) if at not in (column, id_column)]
    return ScoreRow(_cell(cells, column), others, _cell(cells, id_column).strip(' "'))


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""
