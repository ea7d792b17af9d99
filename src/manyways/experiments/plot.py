"""A table's results as a picture: a panel for each column, then any learning curves."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manyways.atomic import replacing
from manyways.experiments.results import ResultColumn, TableResults

_MAX_ACROSS = 4  # panels


def draw(report: TableResults, path: Path) -> None:
    curves = [name for name, test in report.table.tests.items() if test.curves]
    in_threes = all(len(test.columns) == 3 for test in report.table.tests.values())
    down = math.ceil(len(report.columns) / (3 if in_threes else _MAX_ACROSS))  # a row a test
    across = math.ceil(len(report.columns) / down)
    heights = [down * (0.7 + 0.24 * len(report.titles)), *([3.5] if curves else [])]
    figure = Figure((max(1.8 + 2.4 * across, 6), 0.4 + sum(heights)), layout="constrained")
    figure.suptitle(report.table.title)
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    panels = list(parts[0].subplots(down, across, sharey=True, squeeze=False).flat)
    for axes, column in zip(panels, report.columns, strict=False):
        _draw_column(axes, report, column)
    for axes in panels[len(report.columns) :]:
        axes.remove()
    if curves:
        for axes, test in zip(
            parts[1].subplots(1, len(curves), squeeze=False)[0], curves, strict=True
        ):
            _draw_curves(axes, report, test)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=100)


def _draw_column(axes: Axes, report: TableResults, column: ResultColumn) -> None:
    for row, system in enumerate(report.titles):
        if estimate := report.estimate(system, column):
            is_reference = system == report.table.reference
            colour = "C1" if is_reference else "C0"
            axes.plot(estimate.interval, (row, row), color=colour)
            axes.plot(estimate.value, row, "o", color=colour, markersize=4)
            if is_reference:
                axes.vlines(estimate.value, -1, len(report.titles), colour, "dotted", linewidth=0.6)
    axes.set_yticks(range(len(report.titles)), list(report.titles.values()))
    axes.set_ylim(len(report.titles) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
    _style(axes, column.heading)


def _draw_curves(axes: Axes, report: TableResults, test: str) -> None:
    systems = [system for system in report.titles if report.cells(system, test)]
    for number, system in enumerate(systems):
        trainings = [run.training for run in report.runs(system, test) if run.training]
        for at, curve in enumerate(one.curve for one in trainings if one.curve):
            updates, losses = zip(*curve, strict=True)
            label = None if at else report.titles[system]
            axes.plot(updates, losses, ".-", color=f"C{number}", linewidth=1, label=label)
    if axes.lines:
        axes.legend(fontsize=8, frameon=False)
    axes.set(xlabel="Updates", ylabel="Development loss")
    _style(axes, report.table.tests[test].title or "Learning curves")


def _style(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=9)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
