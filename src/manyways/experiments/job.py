"""The whole job, from tables to their results and reports."""

import logging
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.experiments.report import write_report
from manyways.experiments.results import TableResults, read_results
from manyways.experiments.steps import Cell, InputFiles, plan_cells
from manyways.experiments.table import TableSpec, check_known, read_tables
from manyways.settings import Values

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    """A table, with its cells and the file of its results."""

    table: TableSpec
    cells: list[Cell]
    results: Path

    def missing_cells(self, seeds: Sequence[int], only: Sequence[str]) -> list[Cell]:
        """Those of `seeds` and of the systems in `only`. Either, if empty, stands for all."""
        results = read_results(self.results)
        return [
            cell
            for cell in self.cells
            if not results.is_complete(cell)
            and (not only or cell.system in only)
            and (not seeds or set(seeds).intersection(cell.seeds))
        ]

    def report(self) -> str:
        """Write the Markdown and the plot beside the results, and return the Markdown."""
        results = TableResults(self.table, self.cells, read_results(self.results))
        return write_report(results, self.results)


def open_experiments(
    paths: Sequence[Path],
    overrides: Values,
    work: Path,
    results: Path | None,
    data: Path | None = None,
) -> list[Experiment]:
    if overrides and results is None:  # a run with --set must not replace the table's own results
        results = work / "results"
    tables = read_tables(paths, overrides)
    folders = [results or table.path.parent / "results" for table in tables]
    files = InputFiles(data and real_path(data), outputs=[work, *folders])
    experiments = []
    for table, folder in zip(tables, folders, strict=True):
        if any(path.is_file() for path in (folder, *folder.parents)):
            raise InputError(f"{folder} cannot be a folder: a file is in the way. Give --results.")
        cells = plan_cells(table, files)
        experiments.append(Experiment(table, cells, folder / f"{table.path.stem}.json"))
    return experiments


def run_experiments(
    experiments: Sequence[Experiment],
    *,
    data: Path | None,
    work: Path,
    device: str,
    jobs: int,
    minutes: float | None,
    seeds: Sequence[int],
    only: Sequence[str],
) -> int:
    """Run what is missing, and return the number of steps that failed."""
    deadline = None if minutes is None else time.monotonic() + 60 * minutes
    _check_choices([experiment.table for experiment in experiments], seeds, only)
    missing = [(one, cell) for one in experiments for cell in one.missing_cells(seeds, only)]
    if not missing:
        log.info("Every result is up to date.")
        return 0

    # These load torch, which a report does not need.
    from manyways.experiments.runner import PendingCell, Scheduler, StepRunner
    from manyways.networks.hardware import choose_hardware

    choose_hardware(device)
    # For a `module:name` beside a table, or beside a file that it includes. Workers inherit it.
    files = (file for one in experiments for file in (one.table.path, *one.table.included))
    folders = {str(file.parent.resolve()) for file in files}
    sys.path += sorted(folders.difference(sys.path))
    runner = StepRunner(data and real_path(data), real_path(work), device)
    pending = [
        PendingCell(cell, experiment.results, experiment.table.seeds.index(cell.seeds[0]))
        for experiment, cell in missing
    ]
    scheduler = Scheduler(pending, runner)
    scheduler.run(jobs, deadline)
    return scheduler.failures


def _check_choices(tables: Sequence[TableSpec], seeds: Sequence[int], only: Sequence[str]) -> None:
    for name in only:
        check_known(name, {one for table in tables for one in table.systems}, "--only: no system")
    for seed in seeds:
        if not any(seed in table.seeds for table in tables):
            raise InputError(f"--seeds: no table has seed {seed}. Add it to a table's seeds.")
