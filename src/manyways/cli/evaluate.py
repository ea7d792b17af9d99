"""The commands `evaluate` and `experiment`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options
from manyways.errors import InputError, JobError


def evaluate(
    corpus: Annotated[
        Path,
        Argument(
            metavar="CORPUS",
            help=f"{options.CORPUS_HELP}; or a set of formal and informal references.",
        ),
    ],
    source: options.Source = None,
    langs: options.Langs = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="A model to score; repeatable.")
    ] = None,
    hypotheses: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Translations to score; repeatable. FORMAL,INFORMAL gives one system's two files.",
        ),
    ] = None,
    formality: options.Formality = None,
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    sample: options.Sample = None,
    seed: options.Seed = None,
    output_format: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "text",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Score models or translations on a test set, and test their differences."""
    from manyways.evaluation.report import as_text
    from manyways.files import STANDARD, writing

    results = manyways.evaluate(
        corpus,
        models=models or [],
        hypotheses=hypotheses or [],
        source=source,
        langs=langs,
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    with writing(STANDARD) as stream:
        if output_format == "json":
            print(json.dumps({"systems": list(map(asdict, results))}, indent=2), file=stream)
        else:
            print(as_text(results), file=stream)


def experiment(
    tables: Annotated[list[Path], Argument(metavar="TABLE.toml", help="The tables to fill.")],
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder of data sets.")] = None,
    work: Annotated[
        Path, Option(metavar="DIR", help="Where models, outputs and logs are kept.")
    ] = Path("runs"),
    results: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="By default results/ beside the table, or in --work with --set."
        ),
    ] = None,
    jobs: Annotated[
        int, Option(metavar="N", min=1, help="Run N steps at once, each on one thread.")
    ] = 1,
    minutes: Annotated[
        float | None, Option(metavar="M", min=0, max=1e4, help="Stop after this long, resumably.")
    ] = None,
    seeds: Annotated[list[str] | None, Option(metavar="1,2", help="Run just these seeds.")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="SYSTEM,...", help="Run just these systems.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A variable, or a setting of every training."),
    ] = None,
    device: options.Device = "auto",
    report: Annotated[
        bool, Option("--report", help="Run nothing; write the tables from stored results.")
    ] = False,
) -> None:
    """Train and score what a table of experiments still lacks, and write the table."""
    from manyways.experiments.job import open_experiments, run_experiments

    if not all(seed.isdecimal() for seed in _items(seeds)):
        raise InputError("Give --seeds whole numbers, as 1,2.")
    overrides = options.settings_from(None, assignments)
    experiments = open_experiments(tables, overrides, work, results, data)
    failures = 0
    if not report:
        failures = run_experiments(
            experiments,
            data=data,
            work=work,
            device=device,
            jobs=jobs,
            minutes=minutes,
            seeds=list(map(int, _items(seeds))),
            only=_items(only),
        )
    sys.stdout.write("\n".join(one.report() for one in experiments))
    if failures:
        raise JobError(f"Steps that failed: {failures}. The same command tries them again.")


def _items(lists: list[str] | None) -> list[str]:
    return ",".join(lists or []).replace(",", " ").split()
