"""An endless, resumable stream of batches of similar length.

Examples are drawn a pool at a time, sorted by length, cut into batches and shuffled. A pool
depends only on the seed and its number, so two integers restore the stream's place.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from manyways.grouping import Indices, group_by_length
from manyways.training.data.examples import Examples
from manyways.training.objectives import Progress
from manyways.training.settings import DataSettings, TrainSettings

POOL = 100_000  # examples


class Place(NamedTuple):
    """Where a feed stands. Checkpoints store the fields in this order."""

    pool: int = 0
    batch: int = 0
    # Only a curriculum uses the rest. It counts its passes in `pool`.
    stage: int = 0
    group: int = -1  # of the latest batch
    follows: int = -1  # the group that ended the pass before
    opened: float = 0  # how many stages were due when this one began
    origin: float = 0  # the share of the budget that was spent before the first update


class Feed(Protocol):
    """Where the loop gets its batches: from all the examples, or by a curriculum."""

    place: Place  # after the latest batch

    @property
    def is_settled(self) -> bool:
        """Whether the examples that may be drawn have stopped changing."""

    def draw(self, progress: Progress) -> Indices: ...

    def figures(self) -> dict[str, float]:
        """Return columns for the log."""

    def status(self) -> str:
        """Return a phrase for the progress bar."""


class EpochSampler:
    """The feed of a run without a curriculum."""

    is_settled = True

    def __init__(self, examples: Examples, settings: TrainSettings, place: Place) -> None:
        self.place = place
        self._stream = self._batches(examples, settings.data, settings.run.seed)

    def draw(self, progress: Progress) -> Indices:
        return next(self._stream)

    def figures(self) -> dict[str, float]:
        return {}

    def status(self) -> str:
        return ""

    def _batches(self, examples: Examples, data: DataSettings, seed: int) -> Iterator[Indices]:
        mixture, start = Mixture(examples, data.weights, seed), self.place
        for pool in itertools.count(start.pool):
            random = np.random.default_rng([seed, 1, pool])
            found = shuffled_batches(examples, random.permutation(mixture.draw(pool)), data, random)
            for number in range(start.batch if pool == start.pool else 0, len(found)):
                self.place = Place(pool, number + 1)
                yield found[number]


class Mixture:
    """Draws from each corpus in proportion to its weight, going through it in shuffled epochs.

    Examples that follow the weighted corpora, such as rewrites, keep their natural share.
    """

    def __init__(self, examples: Examples, weights: Sequence[float], seed: int) -> None:
        self.seed = seed
        # Without weights, there is only the last span.
        inner = np.searchsorted(examples.corpora, range(1, len(weights) + 1)).tolist()
        self.spans = list(itertools.pairwise([0, *inner, len(examples)]))
        rest = 1 - self.spans[-1][0] / len(examples)
        shares = np.array([*(weight / sum(weights) * (1 - rest) for weight in weights), rest])
        self.per_pool = shares * min(len(examples), POOL)
        self._orders: dict[int, tuple[int, Indices]] = {}  # each corpus's latest epoch

    def draw(self, pool: int) -> Indices:
        """Return the examples of the pool with this number."""
        drawn = [np.empty(0, np.int64)]
        for corpus, (first, last) in enumerate(self.spans):
            start, stop = (round(self.per_pool[corpus] * number) for number in (pool, pool + 1))
            while start < stop:
                epoch, at = divmod(start, last - first)
                drawn.append(first + self._order(corpus, epoch)[at : at + stop - start])
                start += len(drawn[-1])
        return np.concatenate(drawn)

    def _order(self, corpus: int, epoch: int) -> Indices:
        if self._orders.get(corpus, (None,))[0] != epoch:
            first, last = self.spans[corpus]
            random = np.random.default_rng([self.seed, 0, corpus, epoch])
            self._orders[corpus] = (epoch, random.permutation(last - first))
        return self._orders[corpus][1]


def shuffled_batches(
    examples: Examples, drawn: Indices, settings: DataSettings, random: np.random.Generator
) -> list[Indices]:
    # Among pairs whose longer sides are equal, bring equal shorter sides together too.
    drawn = drawn[np.lexsort((examples.source_lengths[drawn], examples.target_lengths[drawn]))]
    groups = list(
        group_by_length(examples.lengths(drawn), settings.batch_tokens, settings.batch_pairs)
    )
    return [drawn[groups[number]] for number in random.permutation(len(groups))]
