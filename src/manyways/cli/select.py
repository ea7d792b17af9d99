import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import manyways
from manyways.cli import options

log = logging.getLogger(__name__)


def select(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    like: Annotated[
        Path, Option(metavar="TEXT", help="A text file in either language, or a corpus in both.")
    ],
    keep: Annotated[
        float | None, Option(metavar="FRACTION", help="How much of the corpus to write, as 0.1.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="CORPUS", help="Where to write; its name is its format.")
    ] = None,
    scores_out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the kept pairs' scores here, or without --keep all."),
    ] = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Write the pairs of a corpus that are most like a given text."""
    done = manyways.select(
        corpus,
        like=like,
        keep=keep,
        out=out,
        scores_out=scores_out,
        langs=langs,
        columns=options.columns_from(columns),
        encoding=encoding,
        settings=options.settings_from(config, assignments),
    )
    log.info(f"Pairs: {done.pairs:,} scored by their {' and '.join(done.sides)}.")
    if done.kept is not None:
        rest = " The others are marked for review." if done.only_marked else ""
        log.info(f"Kept: {done.kept:,}, with scores of {done.lowest_kept:.4f} or more.{rest}")
    if done.skipped:
        log.info(f"Not scored: {', '.join(f'{n:,} {kind}' for kind, n in done.skipped.items())}.")
