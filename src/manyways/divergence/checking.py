"""A check of some corpora, as it runs and once it has."""

import collections
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TextIO

from manyways.atomic import as_private_as
from manyways.divergence.inputs import Corpus
from manyways.divergence.panel import Panel, convened
from manyways.divergence.preparing import DetectorChoice
from manyways.divergence.reasons import Reason
from manyways.divergence.report.page import write_page
from manyways.divergence.report.rows import RowFormat, write_rows
from manyways.divergence.report.terminal import print_summary
from manyways.divergence.summary import Summary
from manyways.divergence.verdict import Verdict
from manyways.progress import tracked


class Check:
    """A stream of verdicts, in input order, which can be read once.

    The totals and reports first judge whatever pairs are left.
    """

    def __init__(self, corpora: Sequence[Corpus], choice: DetectorChoice, held: ExitStack):
        self._corpora, self._summary = corpora, Summary(choice.detector, choice.settings.threshold)
        for corpus in corpora:
            self._summary.add_file(corpus.name, corpus.languages)
            self._summary.skipped += corpus.skipped
        self._files = [file for corpus in corpora for file in corpus.files]
        with as_private_as(*self._files):  # a saved detector knows their words
            panel = held.enter_context(convened(corpora, choice))
        total = sum(corpus.size for corpus in corpora)
        self._held = held.pop_all()
        self._verdicts = _counted(panel, total, self._summary, self._held)

    def __iter__(self) -> Iterator[Verdict]:
        return self._verdicts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stop early. Reading to the end frees the cluster and temporary files by itself."""
        self._verdicts.close()
        self._held.close()

    @property
    def pairs(self) -> int:
        return self._finished().pairs

    @property
    def divergent(self) -> int:
        return self._finished().divergent

    @property
    def reasons(self) -> dict[Reason, int]:
        """How many divergent pairs have each reason."""
        return dict(self._finished().reasons.most_common())

    def print_summary(self, stream: TextIO) -> None:
        """Print the worst pairs and the totals."""
        print_summary(self._finished(), stream)

    def write_rows(self, stream: TextIO, row_format: RowFormat = "jsonl") -> None:
        """Write one row for each verdict not yet read."""
        write_rows(self, stream, row_format, self._corpora[0].header)

    def write_report(self, path: str | Path) -> None:
        """Write one HTML page that holds all it needs."""
        summary = self._finished()
        with as_private_as(*self._files):
            write_page(summary, Path(path))

    def _finished(self) -> Summary:
        collections.deque(self, maxlen=0)
        return self._summary


def _counted(
    panel: Panel, total: int, summary: Summary, held: ExitStack
) -> Generator[Verdict, None, None]:
    """Not a method, so that a check that is dropped half read is in no cycle, and ends at once."""
    with held:
        for batch in tracked(panel.verdicts(), total, "Checking", size=len):
            for verdict in batch:
                summary.add(verdict)
                yield verdict
