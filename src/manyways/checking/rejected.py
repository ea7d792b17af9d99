"""The table of rejected pairs: each one's own row, then its id, reasons and messages."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.checking.inputs import Corpus
from manyways.files import read_lines, writing
from manyways.formats import csv, jsonl, tsv, xlsx
from manyways.formats.protocol import Reading, Tabular
from manyways.formats.registry import reader_of, writer_of
from manyways.formats.table import labels_for
from manyways.formats.units import Pair

_FIELDS = ("id", "reason", "message")


class Rejection(NamedTuple):
    pair: Pair
    reason: str
    message: str

    @property
    def fields(self) -> dict[str, str]:
        return dict(zip(_FIELDS, (self.pair.id, self.reason, self.message), strict=True))


def is_table(path: Path) -> bool:
    return isinstance(writer_of(path), Tabular)


def write_rejected(
    rejections: Iterable[Rejection], corpus: Corpus, reading: Reading, out: Path
) -> None:
    writer: object = writer_of(out)
    is_own_format = writer is reader_of(reading.path)
    if writer is jsonl:
        with writing(out) as stream:
            for row in _objects(rejections, reading.path if is_own_format else None):
                stream.write(json.dumps(row, ensure_ascii=False) + "\n")
        return
    own = _own_header(corpus, reading) if is_own_format else None
    header = own or labels_for(corpus.languages)
    names = _free_names(header)
    if "id" in names:  # beside two languages' codes, `id` would be Indonesian
        names["id"] = "unit id"

    def rows() -> Iterator[list[str]]:
        yield [*header, *names.values()]
        for one in rejections:
            if writer is tsv:  # a spreadsheet would run a message that looks like a formula
                one = one._replace(message=csv.guard(one.message))
            pair, added = one.pair, [one.fields[field] for field in names]
            if own:
                yield [*pair.cells[: len(own)], *[""] * (len(own) - len(pair.cells)), *added]
            else:
                yield from ([pair.source, target, *added] for target in pair.targets)

    if writer is xlsx:
        xlsx.write_table(rows(), out)
    elif writer is csv:
        csv.write_table(rows(), out, is_guarded=bool(own))
    else:
        tsv.write_table(rows(), out)


def _own_header(corpus: Corpus, reading: Reading) -> Sequence[str] | None:
    """Head the input's columns, if it has more than the texts and they are alike in all sheets."""
    reader = reader_of(reading.path)
    if not isinstance(reader, Tabular) or sum(1 for _ in reader.sheets(reading)) > 1:
        return corpus.header if _has_one_layout(corpus) else None
    if corpus.header or not reading.columns:
        return corpus.header
    sides = dict(zip(reading.columns, labels_for(corpus.languages), strict=True))
    width = len(next(iter(corpus.read())).cells)
    return [sides.get(number, f"column {number}") for number in range(1, width + 1)]


def _has_one_layout(corpus: Corpus) -> bool:
    """Tell whether a workbook's pairs are all in one sheet, so that their ids name none."""
    return "!" not in next(iter(corpus.read())).id


def _free_names(taken: Iterable[str]) -> dict[str, str]:
    """Name the fields to add. A row that has an `id` needs no other."""
    names = {name.strip().lower() for name in taken}
    fields = (field for field in _FIELDS if field != "id" or "id" not in names)
    return {field: f"manyways {field}" if field in names else field for field in fields}


def _objects(rejections: Iterable[Rejection], original: Path | None) -> Iterator[dict[str, object]]:
    lines = enumerate(read_lines(original) if original else (), 1)
    for one in rejections:
        pair = one.pair
        row: dict[str, object] = {"id": pair.id, "source": pair.source, "target": pair.target}
        if original:
            row = json.loads(next(line for number, line in lines if number == pair.line))
        elif pair.other_targets:
            row["references"] = pair.targets
        yield row | {name: one.fields[field] for field, name in _free_names(row).items()}
