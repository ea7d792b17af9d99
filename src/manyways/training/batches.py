"""An endless, resumable stream of batches of similar length.

Examples are drawn a pool at a time, sorted by length, cut into batches and shuffled. A pool
depends only on the seed and its number, so two integers restore the stream's place.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manyways.grouping import Indices, group_by_length
from manyways.training.examples import Examples
from manyways.training.settings import DataSettings

POOL = 100_000  # examples

Draw = Callable[[int], Indices]  # from a pool's number to the examples in it


class Place(NamedTuple):
    pool: int = 0
    batch: int = 0
    # The rest is a curriculum's, for which a pool is a pass.
    stage: int = 0
    group: int = -1  # of the latest batch
    follows: int = -1  # the group that ended the pass before
    opened: float = 0  # how many stages were due when this one began
    origin: float = 0  # the share of the budget that was spent before the first update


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

    def __call__(self, pool: int) -> Indices:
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


def batches(
    examples: Examples, draw: Draw, settings: DataSettings, seed: int, place: Place
) -> Iterator[tuple[Indices, Place]]:
    """Yield each batch's examples from `place` on, with the place that follows it."""
    for pool in itertools.count(place.pool):
        random = np.random.default_rng([seed, 1, pool])
        found = shuffled_batches(examples, random.permutation(draw(pool)), settings, random)
        for number in range(place.batch if pool == place.pool else 0, len(found)):
            yield found[number], Place(pool, number + 1)


def shuffled_batches(
    examples: Examples, drawn: Indices, settings: DataSettings, random: np.random.Generator
) -> list[Indices]:
    # Among pairs whose longer sides are equal, bring equal shorter sides together too.
    drawn = drawn[np.lexsort((examples.source_lengths[drawn], examples.target_lengths[drawn]))]
    groups = list(
        group_by_length(examples.lengths(drawn), settings.batch_tokens, settings.batch_pairs)
    )
    return [drawn[groups[number]] for number in random.permutation(len(groups))]
