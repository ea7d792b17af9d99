"""A check of some corpora, as it runs and once it has."""

import collections
import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from manyways.atomic import as_private_as
from manyways.checking.cluster.pool import Pool, open_pool
from manyways.checking.inputs import Corpus, Duplicates
from manyways.checking.repair import Repair, Repairer, Tried
from manyways.checking.report.page import write_page
from manyways.checking.report.summary import Summary
from manyways.checking.report.text import RowFormat, print_summary, write_rows
from manyways.checking.settings import Cuts
from manyways.checking.setup import DetectorChoice
from manyways.checking.verdict import PairChecker, Verdict
from manyways.formats.units import Pair, Side
from manyways.grouping import batches
from manyways.progress import tracked
from manyways.rules.findings import Reason, parse_reasons

# The judges of a check, at work in this process or on a cluster.
#
# Batches are cut, and duplicates found, here and in input order. So where a batch is judged changes
# nothing.

_FIRST_BATCH, _BATCH_CHARACTERS = 8, 1_000_000


class CheckTask(NamedTuple):
    corpus: int
    file: str
    pairs: list[Pair]
    repeated: list[bool]

    @property
    def subject(self) -> str:
        return f"{self.file}, pairs {self.pairs[0].id} to {self.pairs[-1].id}"

    def run(self, judges: Sequence[PairChecker]) -> list[Verdict]:
        return judges[self.corpus].judge(self.pairs, self.file, self.repeated)


class RepairTask(NamedTuple):
    divergent: list[Verdict]
    cuts: Cuts
    original: Side | None

    @property
    def subject(self) -> str:
        return f"the repair of {self.divergent[0].place}" if self.divergent else "a repair"

    def run(self, judges: Sequence[PairChecker]) -> list[Repair | None]:
        (judge,) = judges
        repairer = Repairer(judge, self.cuts, self.original)
        return repairer.repair(self.divergent) if self.divergent else []


class CheckRunner:
    def __init__(
        self, corpora: Sequence[Corpus], choice: DetectorChoice, pool: Pool[list[PairChecker]]
    ) -> None:
        self._corpora, self._choice, self._pool = corpora, choice, pool
        pool.equip(choice.briefing(corpora).judges)

    def verdicts(self) -> Iterator[list[Verdict]]:
        """Judge every corpus, as one stream, so that many small files are shared out too."""
        tasks = itertools.starmap(self._tasks, enumerate(self._corpora))
        return self._pool.map(itertools.chain.from_iterable(tasks))

    def with_repairs(self, verdicts: Iterable[list[Verdict]]) -> Iterator[list[Tried]]:
        (corpus,), cuts = self._corpora, self._choice.settings.cuts
        waiting: deque[list[Verdict]] = deque()

        def tasks() -> Iterator[RepairTask]:
            for batch in verdicts:
                waiting.append(batch)
                yield RepairTask([one for one in batch if one.divergent], cuts, corpus.original)

        for repairs in map(iter, self._pool.map(tasks())):
            yield [(one, next(repairs) if one.divergent else None) for one in waiting.popleft()]

    def _tasks(self, number: int, corpus: Corpus) -> Iterator[CheckTask]:
        """Batches start small, so that the first results and the time left come at once."""
        ignored = Reason.DUPLICATE in parse_reasons(self._choice.settings.ignore)
        # In a working file, one string rightly stands in many places.
        seen = None if corpus.original or ignored else Duplicates()
        limits = self._choice.traits.batch, _BATCH_CHARACTERS
        for pairs in batches(corpus.read(), *limits, lambda pair: pair.characters, _FIRST_BATCH):
            yield CheckTask(number, corpus.name, pairs, seen.seen_before(pairs) if seen else [])


@contextmanager
def open_runner(corpora: Sequence[Corpus], choice: DetectorChoice) -> Iterator[CheckRunner]:
    """The cluster comes before the fitting, so that a wrong address is found at once."""
    with open_pool(choice.settings.cluster) as pool:
        yield CheckRunner(corpora, choice, pool)


# A check of some corpora, as it runs and once it has.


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
            panel = held.enter_context(open_runner(corpora, choice))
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
    panel: CheckRunner, total: int, summary: Summary, held: ExitStack
) -> Generator[Verdict, None, None]:
    """Not a method, so that a check that is dropped half read is in no cycle, and ends at once."""
    with held:
        for batch in tracked(panel.verdicts(), total, "Checking", size=len):
            for verdict in batch:
                summary.add(verdict)
                yield verdict
