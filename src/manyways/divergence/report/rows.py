"""One row for each verdict, for other programs."""

from collections.abc import Iterable, Sequence
from typing import Literal, TextIO

from manyways.corpus.scores import Rating, json_row, tsv_row
from manyways.divergence.verdict import Verdict

RowFormat = Literal["jsonl", "tsv"]


def write_rows(
    verdicts: Iterable[Verdict], stream: TextIO, row_format: RowFormat, header: Sequence[str] | None
) -> None:
    if row_format == "jsonl":
        stream.writelines(json_row(one.pair, rating_of(one), one.file) for one in verdicts)
        return
    if header:
        stream.write(tsv_row(header, "score"))
    for verdict in verdicts:
        pair = verdict.pair
        cells = pair.cells or (pair.source, pair.target)
        padding = [""] * (len(header or ()) - len(cells))
        stream.write(tsv_row([*cells, *padding], f"{verdict.score:.6f}"))


def rating_of(verdict: Verdict) -> Rating:
    spans = verdict.source_spans, verdict.target_spans
    return Rating(verdict.score, verdict.divergent, *spans, verdict.reasons, verdict.side)
