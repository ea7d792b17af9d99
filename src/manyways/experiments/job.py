"""The whole job, from tables to their results and reports."""

import logging
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.experiments.report import Report, write_report
from manyways.experiments.results import read_results
from manyways.experiments.steps import Cell, plan_cells
from manyways.experiments.table import TableSpec, check_known, read_tables
from manyways.settings import Values

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Experiment:
    """A table, with its cells and the file of its results."""

    table: TableSpec
    cells: list[Cell]
    results: Path

    def report(self) -> str:
        """Write the Markdown and the plot beside the results, and return the Markdown."""
        return write_report(
            Report(self.table, self.cells, read_results(self.results)), self.results
        )


def open_experiments(
    paths: Sequence[Path], overrides: Values, work: Path, results: Path | None
) -> list[Experiment]:
    if overrides and results is None:  # a trial must not replace the table's own results
        results = work / "results"
    sheets = []
    for table in read_tables(paths, overrides):
        folder = results or table.path.parent / "results"
        if any(path.is_file() for path in (folder, *folder.parents)):
            raise InputError(f"{folder} cannot be a folder: a file is in the way. Give --results.")
        sheets.append(Experiment(table, plan_cells(table), folder / f"{table.path.stem}.json"))
    return sheets


def run_experiments(
    sheets: Sequence[Experiment],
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
    if not (missing := _missing(sheets, seeds, only)):
        log.info("Every result is up to date.")
        return 0

    from manyways.experiments.actions import StepRunner
    from manyways.experiments.runner import Runner, Wanted
    from manyways.networks.hardware import choose_hardware

    choose_hardware(device)
    # For a `module:name` beside a table, or beside a file that it includes. Workers inherit it.
    files = (file for sheet in sheets for file in (sheet.table.path, *sheet.table.included))
    folders = {str(file.parent.resolve()) for file in files}
    sys.path += sorted(folders.difference(sys.path))
    workshop = StepRunner(data and real_path(data), real_path(work), device)
    wanted = [
        Wanted(cell, sheet.results, sheet.table.seeds.index(cell.seeds[0]))
        for sheet, cell in missing
    ]
    runner = Runner(wanted, workshop)
    runner.run(jobs, deadline)
    return runner.failures


def _missing(
    sheets: Sequence[Experiment], seeds: Sequence[int], only: Sequence[str]
) -> list[tuple[Experiment, Cell]]:
    for name in only:
        check_known(name, {s for one in sheets for s in one.table.systems}, "--only: no system")
    for seed in seeds:
        if not any(seed in sheet.table.seeds for sheet in sheets):
            raise InputError(f"--seeds: no table has seed {seed}. Add it to a table's seeds.")
    missing = []
    for sheet in sheets:
        results = read_results(sheet.results)
        missing += [
            (sheet, cell)
            for cell in sheet.cells
            if not results.is_complete(cell)
            and (not only or cell.system in only)
            and (not seeds or set(seeds).intersection(cell.seeds))
        ]
    return missing
