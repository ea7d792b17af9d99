"""A table's results as Markdown."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyways.atomic import replace_bytes
from manyways.experiments.figures import Estimate
from manyways.experiments.measures import MEASURES
from manyways.experiments.results import ResultColumn, TableResults

log = logging.getLogger(__name__)

_VERDICTS = {
    "higher": {1: "better", -1: "worse", 0: "not told apart"},
    "neither": {1: "higher", -1: "lower", 0: "not told apart"},
}


def write_report(report: TableResults, path: Path) -> str:
    """Write the Markdown and the plot beside the JSON at `path`; return the Markdown."""
    blocks = [
        f"# {report.table.title}",
        _figures_table(report),
        _notes(report),
        *_differences(report),
    ]
    blocks += _examples(report)
    if report.runs():
        plot = path.with_suffix(".png")
        _draw(report, plot)
        shown = [f"![The figures with their intervals]({plot.name})"] if plot.exists() else []
        replace_bytes(path.with_suffix(".md"), ("\n\n".join(blocks + shown) + "\n").encode())
        log.info(f"Wrote {path.with_suffix('.md')}.")
    return "\n\n".join(blocks) + "\n"


def _draw(report: TableResults, path: Path) -> None:
    try:
        from manyways.experiments.plot import draw
    except ImportError:
        log.warning("The plot needs matplotlib: pip install 'manyways[plots]'")
        path.unlink(missing_ok=True)  # it would show older results
    else:
        draw(report, path)


def _figures_table(report: TableResults) -> str:
    rows = (
        [title, _count_runs(report, system), *(_figure(report, system, c) for c in report.columns)]
        for system, title in report.titles.items()
    )
    return _markdown(["System", "Runs", *(column.heading for column in report.columns)], rows)


def _count_runs(report: TableResults, system: str) -> str:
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


def _figure(report: TableResults, system: str, column: ResultColumn) -> str:
    if estimate := report.estimate(system, column):
        return _with_interval(estimate, f".{MEASURES[column.measure].digits}f")
    cells, runs = report.cells(system, column.test), report.runs(system, column.test)
    if not cells or any(column.measure in run.figures for run in runs):
        return "n/a"
    if any(run.failed for run in runs):
        return "failed"
    return "out of date" if any(map(report.is_outdated, cells)) else "not run"


def _notes(report: TableResults) -> str:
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


def _differences(report: TableResults) -> Iterator[str]:
    if (reference := report.table.reference) is None or not report.runs(reference):
        return
    rows = (
        [title, *(_difference(report, system, reference, column) for column in report.columns)]
        for system, title in report.titles.items()
        if system != reference
    )
    yield f"## Differences from {report.titles[reference]}"
    yield _markdown(["System", *(column.heading for column in report.columns)], rows)


def _difference(report: TableResults, system: str, reference: str, column: ResultColumn) -> str:
    ours, theirs = report.estimate(system, column), report.estimate(reference, column)
    if not (ours and theirs):
        return ""
    measure, difference = MEASURES[column.measure], ours.minus(theirs)
    verdict = _VERDICTS[measure.better][difference.sign]
    return f"{_with_interval(difference, f'+z.{measure.digits}f')} {verdict}"


def _examples(report: TableResults) -> Iterator[str]:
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
