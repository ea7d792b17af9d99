"""One row for each verdict, for other programs."""

from collections.abc import Iterable, Sequence
from typing import Literal, TextIO

from manyways.corpus.scores import Rating, json_row, tsv_row
from manyways.divergence.verdict import Verdict
from manyways.errors import InputError

RowFormat = Literal["jsonl", "tsv"]


def write_rows(
    verdicts: Iterable[Verdict], stream: TextIO, row_format: RowFormat, header: Sequence[str] | None
) -> None:
    if row_format == "jsonl":
        stream.writelines(json_row(one.pair, rating_of(one), one.file) for one in verdicts)
        return
    if row_format != "tsv":
        raise InputError(f"Rows are written as jsonl or tsv, not {row_format!r}.")
    if header:
        stream.write(tsv_row(header, "score"))
    places: list[set[int]] = []  # the columns that have held the source, and the target, so far
    for verdict in verdicts:
        pair = verdict.pair
        cells = pair.cells or (pair.source, pair.target)
        # A CSV cell may have an apostrophe before its text.
        own = [
            {at for at, cell in enumerate(cells) if cell in (text, f"'{text}")}
            for text in (pair.source, pair.target)
        ]
        places = list(map(set.intersection, own, places or own))
        if not all(places):
            raise InputError(
                f"{verdict.file}: pair {pair.id} has its sides in other columns than the pairs "
                "before it. Check one file or sheet at a time, or use --format jsonl."
            )
        padding = [""] * (len(header or ()) - len(cells))
        stream.write(tsv_row([*cells, *padding], f"{verdict.score:.6f}"))


def rating_of(verdict: Verdict) -> Rating:
    spans = verdict.source_spans, verdict.target_spans
    return Rating(verdict.score, verdict.divergent, *spans, verdict.reasons, verdict.side)
