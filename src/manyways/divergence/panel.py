"""The judges of a check, at work in this process or on a cluster.

Batches are cut, and duplicates found, here and in input order. So where a batch is judged changes
nothing.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from manyways.cluster.pool import Pool, open_pool
from manyways.corpus.pair import Pair, Side
from manyways.divergence.duplicates import Duplicates
from manyways.divergence.inputs import Corpus
from manyways.divergence.judging import Judge
from manyways.divergence.preparing import DetectorChoice
from manyways.divergence.reasons import Reason, parse_reasons
from manyways.divergence.repair import Repair, Repairer, Tried
from manyways.divergence.settings import Cuts
from manyways.divergence.verdict import Verdict
from manyways.grouping import batches

_FIRST_BATCH, _BATCH_CHARACTERS = 8, 1_000_000


class Judging(NamedTuple):
    corpus: int
    file: str
    pairs: list[Pair]
    repeated: list[bool]

    @property
    def subject(self) -> str:
        return f"{self.file}, pairs {self.pairs[0].id} to {self.pairs[-1].id}"

    def run(self, judges: Sequence[Judge]) -> list[Verdict]:
        return judges[self.corpus].judge(self.pairs, self.file, self.repeated)


class Repairing(NamedTuple):
    divergent: list[Verdict]
    cuts: Cuts
    original: Side | None

    @property
    def subject(self) -> str:
        return f"the repair of {self.divergent[0].place}" if self.divergent else "a repair"

    def run(self, judges: Sequence[Judge]) -> list[Repair | None]:
        (judge,) = judges
        repairer = Repairer(judge, self.cuts, self.original)
        return repairer.repair(self.divergent) if self.divergent else []


class Panel:
    def __init__(
        self, corpora: Sequence[Corpus], choice: DetectorChoice, pool: Pool[list[Judge]]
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

        def tasks() -> Iterator[Repairing]:
            for batch in verdicts:
                waiting.append(batch)
                yield Repairing([one for one in batch if one.divergent], cuts, corpus.original)

        for repairs in map(iter, self._pool.map(tasks())):
            yield [(one, next(repairs) if one.divergent else None) for one in waiting.popleft()]

    def _tasks(self, number: int, corpus: Corpus) -> Iterator[Judging]:
        """Batches start small, so that the first results and the time left come at once."""
        ignored = Reason.DUPLICATE in parse_reasons(self._choice.settings.ignore)
        # In a working file, one string rightly stands in many places.
        seen = None if corpus.original or ignored else Duplicates()
        limits = self._choice.traits.batch, _BATCH_CHARACTERS
        for pairs in batches(corpus.read(), *limits, lambda pair: pair.characters, _FIRST_BATCH):
            yield Judging(number, corpus.name, pairs, seen.seen_before(pairs) if seen else [])


@contextmanager
def convened(corpora: Sequence[Corpus], choice: DetectorChoice) -> Iterator[Panel]:
    """The cluster comes before the fitting, so that a wrong address is found at once."""
    with open_pool(choice.settings.cluster) as pool:
        yield Panel(corpora, choice, pool)
