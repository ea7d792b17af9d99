"""A table's results, as one JSON file that needs neither the models nor the data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.experiments.measures import Estimate, Figure
from manyways.experiments.steps import Cell, Digests, have_changed
from manyways.experiments.table import TableSpec
from manyways.stored import read_versioned

FORMAT_VERSION = 1


class Training(BaseModel):
    hardware: str
    updates: int
    tokens: int
    seconds: float
    curve: list[tuple[int, float]] | None = None  # update and development loss, if asked for


class Run(BaseModel):
    """One system on one test, with one seed."""

    fingerprint: str = ""
    inputs: Digests = Field(default_factory=dict)
    failed: str | None = None  # the step at fault; its message may hold paths, so is not kept
    hardware: str | None = None  # of decoding
    training: Training | None = None
    sentences: int = 0
    figures: dict[str, Figure | None] = Field(default_factory=dict)  # None where undefined
    examples: dict[str, list[str]] = Field(default_factory=dict)


class Results(BaseModel):
    format_version: Literal[1] = 1
    runs: dict[str, Run] = Field(default_factory=dict)

    def current(self, cell: Cell) -> Run | None:
        """Return the cell's run, unless its description or its input files have changed since."""
        run = self.runs.get(cell.key)
        if run is None or run.fingerprint != cell.fingerprint:
            return None
        return None if have_changed(run.inputs, cell.step.inputs) else run

    def is_complete(self, cell: Cell) -> bool:
        run, asked = self.current(cell), cell.step.arguments
        return (
            run is not None
            and run.figures.keys() >= set(asked["measures"])
            and run.examples.keys() >= set(asked["examples"])
            and not (asked["curves"] and run.training and run.training.curve is None)
        )


def read_results(path: Path) -> Results:
    if not path.exists():
        return Results()
    try:
        results = Results.model_validate(read_versioned(path, FORMAT_VERSION))
        for run in results.runs.values():
            for figure in filter(None, run.figures.values()):
                figure.scores()
    except InputError:
        raise
    except (ValueError, TypeError, LookupError):
        raise InputError(f"{path} is damaged. Restore it, or delete it to start anew.") from None
    return results


def store_run(path: Path, cell: Cell, run: Run) -> None:
    results = read_results(path)  # another command may have added to it
    if run.failed and (earlier := results.current(cell)):
        run = earlier.model_copy(update={"failed": run.failed})
    runs = results.runs | {cell.key: run.model_copy(update={"fingerprint": cell.fingerprint})}
    # A line for each run keeps the file small, and its changes easy to review.
    lines = (f'"{key}": {runs[key].model_dump_json(exclude_defaults=True)}' for key in sorted(runs))
    body = ",\n".join(lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_bytes(
        path, f'{{"format_version": {FORMAT_VERSION}, "runs": {{\n{body}\n}}}}\n'.encode()
    )


class ResultColumn(NamedTuple):
    test: str
    measure: str
    heading: str


class TableResults:
    """The results that match a table's present description."""

    def __init__(self, table: TableSpec, cells: Sequence[Cell], results: Results) -> None:
        self.table, self._cells, self._results = table, cells, results
        self.titles = {name: system.title or name for name, system in table.systems.items()}
        self.columns = [
            ResultColumn(name, measure, f"{test.title}: {heading}" if test.title else heading)
            for name, test in table.tests.items()
            for measure, heading in test.columns.items()
        ]

    def cells(self, system: str, test: str) -> list[Cell]:
        return [cell for cell in self._cells if (cell.system, cell.test) == (system, test)]

    def runs(self, system: str | None = None, test: str | None = None) -> list[Run]:
        chosen = (c for c in self._cells if system in (None, c.system) and test in (None, c.test))
        return [run for run in map(self._results.current, chosen) if run]

    def estimate(self, system: str, column: ResultColumn) -> Estimate | None:
        runs = self.runs(system, column.test)
        figures = [figure for run in runs if (figure := run.figures.get(column.measure))]
        return Estimate.over_seeds(figures) if figures else None

    def is_outdated(self, cell: Cell) -> bool:
        return cell.key in self._results.runs and not self._results.current(cell)
