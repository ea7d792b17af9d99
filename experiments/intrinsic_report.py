"""The intrinsic results as Markdown tables and a bar chart."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

Results = dict[str, dict[str, Any]]  # by detector


def print_tables(results: Results) -> None:
    for name in _sets(results):
        columns = ["Equivalent P/R/F", "Divergent P/R/F", "Weighted F", "F, tuned line", "AUC"]
        _print_table(
            [name, *columns], ([row, *_cells(r["sets"][name])] for row, r in results.items())
        )
    _print_table(
        ["", "Marked words, F", "Mismatches in Tatoeba, F", "Mismatches in ParaCrawl, F"],
        (
            [row, "" if result["word_f"] is None else f"{result['word_f']:.2f}"]
            + [f"{domain['f']:.2f}" for domain in result["mismatches"].values()]
            for row, result in results.items()
        ),
    )


def _sets(results: Results) -> list[str]:
    return list(next(iter(results.values()))["sets"])


def _cells(measures: dict[str, Any]) -> list[str]:
    classes = ("/".join(f"{100 * n:.0f}" for n in measures[c]) for c in ("equivalent", "divergent"))
    return [
        *classes,
        f"{measures['f']:.2f}",
        f"{measures['tuned_f']:.2f}",
        f"{measures['auc']:.3f}",
    ]


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


def draw_chart(results: Results, path: Path) -> None:
    sets, figure = _sets(results), Figure(figsize=(11, 6), layout="constrained")
    titles, width = {"f": "Weighted F at the default threshold", "auc": "AUC"}, 0.88 / len(results)
    for axes, (key, title) in zip(figure.subplots(2), titles.items(), strict=True):
        for at, (row, result) in enumerate(results.items()):
            heights = [result["sets"][name][key] for name in sets]
            bars = axes.bar(np.arange(len(sets)) + at * width, heights, width, label=row)
            axes.bar_label(bars, fmt="%.2f", fontsize=7)
        axes.set_xticks(np.arange(len(sets)) + width * (len(results) - 1) / 2, sets)
        axes.set(title=title, ylim=(0, 1.05))
        axes.margins(x=0.01)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(results))
    figure.savefig(path, dpi=100)
