"""A table's results as Markdown."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.atomic import replace_bytes
from manyways.experiments.figures import Estimate
from manyways.experiments.measures import MEASURES
from manyways.experiments.results import Results, Run
from manyways.experiments.steps import Cell
from manyways.experiments.table import TableSpec

log = logging.getLogger(__name__)

_VERDICTS = {
    "higher": {1: "better", -1: "worse", 0: "not told apart"},
    "neither": {1: "higher", -1: "lower", 0: "not told apart"},
}


class Column(NamedTuple):
    test: str
    measure: str
    heading: str


class Report:
    """The results that match a table's present description."""

    def __init__(self, table: TableSpec, cells: Sequence[Cell], results: Results) -> None:
        self.table, self._cells, self._results = table, cells, results
        self.titles = {name: system.title or name for name, system in table.systems.items()}
        self.columns = [
            Column(name, measure, f"{test.title}: {heading}" if test.title else heading)
            for name, test in table.tests.items()
            for measure, heading in test.columns.items()
        ]

    def cells(self, system: str, test: str) -> list[Cell]:
        return [cell for cell in self._cells if (cell.system, cell.test) == (system, test)]

    def runs(self, system: str | None = None, test: str | None = None) -> list[Run]:
        chosen = (c for c in self._cells if system in (None, c.system) and test in (None, c.test))
        return [run for run in map(self._results.current, chosen) if run]

    def estimate(self, system: str, column: Column) -> Estimate | None:
        runs = self.runs(system, column.test)
        figures = [figure for run in runs if (figure := run.figures.get(column.measure))]
        return Estimate.over_seeds(figures) if figures else None

    def is_outdated(self, cell: Cell) -> bool:
        return cell.key in self._results.runs and not self._results.current(cell)


def write_report(report: Report, results: Path) -> str:
    """Write the Markdown and the plot beside `results`, and return the Markdown."""
    blocks = [f"# {report.table.title}", _figures(report), _notes(report), *_differences(report)]
    blocks += _examples(report)
    if report.runs():
        plot = results.with_suffix(".png")
        _draw(report, plot)
        shown = [f"![The figures with their intervals]({plot.name})"] if plot.exists() else []
        replace_bytes(results.with_suffix(".md"), ("\n\n".join(blocks + shown) + "\n").encode())
        log.info(f"Wrote {results.with_suffix('.md')}.")
    return "\n\n".join(blocks) + "\n"


def _draw(report: Report, path: Path) -> None:
    try:
        from manyways.experiments.plot import draw
    except ImportError:
        log.warning("The plot needs matplotlib: pip install 'manyways[plots]'")
        path.unlink(missing_ok=True)  # it would show older results
    else:
        draw(report, path)


def _figures(report: Report) -> str:
    rows = (
        [title, _runs(report, system), *(_figure(report, system, c) for c in report.columns)]
        for system, title in report.titles.items()
    )
    return _markdown(["System", "Runs", *(column.heading for column in report.columns)], rows)


def _runs(report: Report, system: str) -> str:
    """Count the runs on the test that lacks the most, or else give their range over the tests."""
    counts = []
    for test in report.table.tests:
        runs, planned = report.runs(system, test), len(report.cells(system, test))
        lacking = planned - sum(bool(run.figures) for run in runs)
        counts.append((lacking, sum(bool(run.failed) for run in runs), planned))
    lacking, failed, planned = max(counts)
    fewest = min((count for *_, count in counts if count), default=0)
    text = str(planned) if fewest == planned else f"{fewest} to {planned}"
    if lacking:
        text = f"{planned - lacking} of {planned}"
    return f"{text}, {failed} failed" if failed else text


def _figure(report: Report, system: str, column: Column) -> str:
    if estimate := report.estimate(system, column):
        return _with_interval(estimate, f".{MEASURES[column.measure].digits}f")
    cells, runs = report.cells(system, column.test), report.runs(system, column.test)
    if not cells or any(column.measure in run.figures for run in runs):
        return "n/a"
    if any(run.failed for run in runs):
        return "failed"
    return "out of date" if any(map(report.is_outdated, cells)) else "not run"


def _notes(report: Report) -> str:
    notes = ["Brackets hold 95% intervals, from resampling the sentences and the runs."]
    sizes = {
        test.title or name: max((run.sentences for run in report.runs(test=name)), default=0)
        for name, test in report.table.tests.items()
    }
    if counted := [f"{title} {size:,}" for title, size in sizes.items() if size]:
        notes.append(f"Sentences: {', '.join(counted)}.")
    runs = report.runs()
    if trained := sorted({run.training.hardware for run in runs if run.training}):
        notes.append(f"Trained on {'; '.join(trained)}.")
    if decoded := sorted({run.hardware for run in runs if run.hardware}):
        notes.append(f"Decoded on {'; '.join(decoded)}.")
    if failed := sorted({run.failed for run in runs if run.failed}):
        notes.append(f"Steps that failed: {', '.join(failed)}.")
    return "\n".join(notes)


def _differences(report: Report) -> Iterator[str]:
    if (reference := report.table.reference) is None or not report.runs(reference):
        return
    rows = (
        [title, *(_difference(report, system, reference, column) for column in report.columns)]
        for system, title in report.titles.items()
        if system != reference
    )
    yield f"## Differences from {report.titles[reference]}"
    yield _markdown(["System", *(column.heading for column in report.columns)], rows)


def _difference(report: Report, system: str, reference: str, column: Column) -> str:
    ours, theirs = report.estimate(system, column), report.estimate(reference, column)
    if not (ours and theirs):
        return ""
    measure, difference = MEASURES[column.measure], ours.minus(theirs)
    verdict = _VERDICTS[measure.better][difference.sign]
    return f"{_with_interval(difference, f'+z.{measure.digits}f')} {verdict}"


def _examples(report: Report) -> Iterator[str]:
    for name, test in report.table.tests.items():
        for example in test.examples:
            rows = [
                [title, " / ".join(run.examples[example])]
                for system, title in report.titles.items()
                for run in report.runs(system, name)[:1]
                if example in run.examples
            ]
            if rows:
                yield f"## Example: {example}"
                yield _markdown(["System", "Outputs of its first run"], rows)


def _with_interval(estimate: Estimate, style: str) -> str:
    low, high = estimate.interval
    return f"{estimate.value:{style}} [{low:{style}}, {high:{style}}]"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    escaped = ([cell.replace("|", r"\|") for cell in cells] for cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)
