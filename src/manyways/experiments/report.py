"""A table's results as Markdown."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyways.atomic import replace_bytes
from manyways.experiments.measures import MEASURES, Estimate
from manyways.experiments.results import ResultColumn, TableResults

log = logging.getLogger(__name__)

_VERDICTS = {
    "higher": {1: "better", -1: "worse", 0: "not told apart"},
    "neither": {1: "higher", -1: "lower", 0: "not told apart"},
}


def write_report(results: TableResults, path: Path) -> str:
    """Write the Markdown and the plot beside the JSON at `path`; return the Markdown."""
    blocks = [f"# {results.table.title}", _figures_table(results), _notes(results)]
    blocks += [*_differences(results), *_examples(results)]
    if results.runs():
        plot = path.with_suffix(".png")
        _draw(results, plot)
        shown = [f"![The figures with their intervals]({plot.name})"] if plot.exists() else []
        replace_bytes(path.with_suffix(".md"), ("\n\n".join(blocks + shown) + "\n").encode())
        log.info(f"Wrote {path.with_suffix('.md')}.")
    return "\n\n".join(blocks) + "\n"


def _draw(results: TableResults, path: Path) -> None:
    try:
        from manyways.experiments.plot import draw
    except ImportError:
        log.warning("The plot needs matplotlib: pip install 'manyways[plots]'")
        path.unlink(missing_ok=True)  # it would show older results
    else:
        draw(results, path)


def _figures_table(results: TableResults) -> str:
    rows = (
        [title, _count_runs(results, name), *(_figure(results, name, c) for c in results.columns)]
        for name, title in results.titles.items()
    )
    return _markdown(["System", "Runs", *(column.heading for column in results.columns)], rows)


def _count_runs(results: TableResults, system: str) -> str:
    """Count the runs on the test that lacks the most, or else give their range over the tests."""
    counts = []
    for test in results.table.tests:
        runs, planned = results.runs(system, test), len(results.cells(system, test))
        lacking = planned - sum(bool(run.figures) for run in runs)
        counts.append((lacking, sum(bool(run.failed) for run in runs), planned))
    lacking, failed, planned = max(counts)
    fewest = min((count for *_, count in counts if count), default=0)
    text = str(planned) if fewest == planned else f"{fewest} to {planned}"
    if lacking:
        text = f"{planned - lacking} of {planned}"
    return f"{text}, {failed} failed" if failed else text


def _figure(results: TableResults, system: str, column: ResultColumn) -> str:
    if estimate := results.estimate(system, column):
        return _with_interval(estimate, f".{MEASURES[column.measure].digits}f")
    cells, runs = results.cells(system, column.test), results.runs(system, column.test)
    if not cells or any(column.measure in run.figures for run in runs):
        return "n/a"
    if any(run.failed for run in runs):
        return "failed"
    return "out of date" if any(map(results.is_outdated, cells)) else "not run"


def _notes(results: TableResults) -> str:
    notes = ["Brackets hold 95% intervals, from resampling the sentences and the runs."]
    sizes = {
        test.title or name: max((run.sentences for run in results.runs(test=name)), default=0)
        for name, test in results.table.tests.items()
    }
    if counted := [f"{title} {size:,}" for title, size in sizes.items() if size]:
        notes.append(f"Sentences: {', '.join(counted)}.")
    runs = results.runs()
    if trained := sorted({run.training.hardware for run in runs if run.training}):
        notes.append(f"Trained on {'; '.join(trained)}.")
    if decoded := sorted({run.hardware for run in runs if run.hardware}):
        notes.append(f"Decoded on {'; '.join(decoded)}.")
    if failed := sorted({run.failed for run in runs if run.failed}):
        notes.append(f"Steps that failed: {', '.join(failed)}.")
    return "\n".join(notes)


def _differences(results: TableResults) -> Iterator[str]:
    if (reference := results.table.reference) is None or not results.runs(reference):
        return
    rows = (
        [title, *(_difference(results, name, reference, column) for column in results.columns)]
        for name, title in results.titles.items()
        if name != reference
    )
    yield f"## Differences from {results.titles[reference]}"
    yield _markdown(["System", *(column.heading for column in results.columns)], rows)


def _difference(results: TableResults, system: str, reference: str, column: ResultColumn) -> str:
    ours, theirs = results.estimate(system, column), results.estimate(reference, column)
    if not (ours and theirs):
        return ""
    measure, difference = MEASURES[column.measure], ours.minus(theirs)
    verdict = _VERDICTS[measure.better][difference.sign]
    return f"{_with_interval(difference, f'+z.{measure.digits}f')} {verdict}"


def _examples(results: TableResults) -> Iterator[str]:
    for name, test in results.table.tests.items():
        for example in test.examples:
            rows = [
                [title, " / ".join(_spaced_alike(run.examples[example]))]
                for system, title in results.titles.items()
                for run in results.runs(system, name)[:1]
                if example in run.examples
            ]
            if rows:
                yield f"## Example: {example}"
                yield _markdown(["System", "Outputs of its first run"], rows)


def _spaced_alike(texts: Iterable[str]) -> Iterable[str]:
    """French has three kinds of space before `?`, and a reader would see one text thrice."""
    return dict.fromkeys(" ".join(text.split()) for text in texts)


def _with_interval(estimate: Estimate, style: str) -> str:
    low, high = estimate.interval
    return f"{estimate.value:{style}} [{low:{style}}, {high:{style}}]"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    escaped = ([cell.replace("|", r"\|") for cell in cells] for cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in escaped)
