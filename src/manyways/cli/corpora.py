"""The commands `select`, `score` and `convert`."""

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
    source: options.Source = None,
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
        source=source,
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


def score(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="One number a line, or with its pair in a .jsonl file.")
    ] = Path("-"),
    source: options.Source = None,
    langs: options.Langs = None,
    trusted: Annotated[
        Path | None, Option(metavar="CORPUS", help="A few good pairs, to train the models with.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="TUNED", help="Instead, a model tuned on trusted pairs.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="NOISY", help="A model trained on the whole corpus.")
    ] = None,
    refine: Annotated[
        int, Option(metavar="N", help="Retune on the co-curriculum and rescore, N times.")
    ] = 0,
    domain: Annotated[
        Path | None, Option(metavar="FILE", help="Domain scores for --refine.")
    ] = None,
    work: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the models here, not in OUT.work.")
    ] = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="For the noisy model, and for each round.")
    ] = None,
    updates: Annotated[int | None, Option(metavar="N", help="The same, in updates.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="The random seed; 1 by default.")] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Give each pair a noise score for a curriculum. Higher is cleaner."""
    done = manyways.score(
        corpus,
        out=out,
        source=source,
        langs=langs,
        model=model,
        against=against,
        trusted=trusted,
        refine=refine,
        domain=domain,
        work=work,
        minutes=minutes,
        updates=updates,
        seed=seed,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    models = f" with --model {done.tuned} --against {done.noisy}" if trusted and done.tuned else ""
    log.info(f"Scored {done.pairs:,} pairs{models}.")


def convert(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[Path, Argument(metavar="OUT", help="The same; its name chooses the format.")],
    source: options.Source = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Write a corpus's pairs in another format. Within one format, everything is kept."""
    from manyways.api.corpora import convert_corpus

    count = convert_corpus(
        corpus,
        out,
        source=source,
        langs=langs,
        columns=options.columns_from(columns),
        encoding=encoding,
    )
    log.info(f"Pairs written: {count:,}.")
