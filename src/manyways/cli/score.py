"""`manyways score`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import manyways
from manyways.cli import options

log = logging.getLogger(__name__)


def score(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="One number a line, or with its pair in a .jsonl file.")
    ] = Path("-"),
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
