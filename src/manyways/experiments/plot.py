"""A table's results as a picture: a panel for each column, then any learning curves."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manyways.atomic import replacing
from manyways.experiments.results import ResultColumn, TableResults

_MAX_ACROSS = 4  # panels
_REFERENCE_COLOUR = "C1"


def draw(results: TableResults, path: Path) -> None:
    curves = [name for name, test in results.table.tests.items() if test.curves]
    in_threes = all(len(test.columns) == 3 for test in results.table.tests.values())
    down = math.ceil(len(results.columns) / (3 if in_threes else _MAX_ACROSS))  # a test in each row
    across = math.ceil(len(results.columns) / down)
    heights = [down * (0.7 + 0.24 * len(results.titles)), *([3.5] if curves else [])]
    figure = Figure((max(1.8 + 2.4 * across, 6), 0.4 + sum(heights)), layout="constrained")
    figure.suptitle(results.table.title)
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    panels = list(parts[0].subplots(down, across, sharey=True, squeeze=False).flat)
    for axes, column in zip(panels, results.columns, strict=False):
        _draw_column(axes, results, column)
    for axes in panels[len(results.columns) :]:
        axes.remove()
    if curves:
        panels = list(parts[1].subplots(1, len(curves), squeeze=False).flat)
        for axes, test in zip(panels, curves, strict=True):
            _draw_curves(axes, results, test)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=100)


def _draw_column(axes: Axes, results: TableResults, column: ResultColumn) -> None:
    rows = len(results.titles)
    for row, system in enumerate(results.titles):
        if estimate := results.estimate(system, column):
            is_reference = system == results.table.reference
            colour = _REFERENCE_COLOUR if is_reference else "C0"
            axes.plot(estimate.interval, (row, row), color=colour)
            axes.plot(estimate.value, row, "o", color=colour, markersize=4)
            if is_reference:
                axes.vlines(estimate.value, -1, rows, colour, "dotted", linewidth=0.6)
    axes.set_yticks(range(rows), list(results.titles.values()))
    axes.set_ylim(rows - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="y", color="0.92")
    _style(axes, column.heading)


def _draw_curves(axes: Axes, results: TableResults, test: str) -> None:
    systems = [system for system in results.titles if results.cells(system, test)]
    colours = [f"C{number}" for number in range(len(systems) + 1)]
    if results.table.reference in systems:
        colours.remove(_REFERENCE_COLOUR)
        colours.insert(systems.index(results.table.reference), _REFERENCE_COLOUR)
    drawn: list[list[tuple[int, float]]] = []  # systems that only decode differently share theirs
    for system, colour in zip(systems, colours, strict=False):
        trainings = [run.training for run in results.runs(system, test) if run.training]
        curves = [one.curve for one in trainings if one.curve and one.curve not in drawn]
        drawn += curves
        for at, curve in enumerate(curves):
            updates, losses = zip(*curve, strict=True)
            label = None if at else results.titles[system]
            axes.plot(updates, losses, ".-", color=colour, linewidth=1, label=label)
    if axes.lines:
        axes.legend(fontsize=8, frameon=False)
    axes.set(xlabel="Updates", ylabel="Development loss")
    _style(axes, results.table.tests[test].title or "Learning curves")


def _style(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
