import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyways.cli import options
from manyways.errors import InputError, JobError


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
