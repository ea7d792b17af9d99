"""Tokenised examples in memory-mapped arrays, and an endless, resumable stream of their batches.

Examples are drawn a pool at a time, sorted by length, cut into batches and shuffled. A pool
depends only on the seed and its number, so two integers restore the stream's place.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from manyways.batches import Indices, batches, group_by_length
from manyways.errors import InputError
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import Ids
from manyways.training.data.spool import TextExample
from manyways.training.objectives import Progress
from manyways.training.settings import DataSettings, TrainSettings

log = logging.getLogger(__name__)

# One record for each example. Its source and then its target start at `offset` in the tokens.
_RECORD = np.dtype(
    [("offset", "<i8"), ("row", "<i8"), ("corpus", "<i4"), ("source", "<i2"), ("target", "<i2")]
)
_TOKEN = np.dtype("<i4")
POOL = 100_000  # examples


class Example(NamedTuple):
    corpus: int  # its place among the corpora given
    row: int  # the pair's place in that corpus, from 0, counting pairs that were left out
    source: list[int]
    target: list[int]


class Examples:
    """The examples in the files `prefix.tokens` and `prefix.index`."""

    def __init__(self, prefix: Path) -> None:
        # As plain arrays, because slicing a np.memmap costs ten times as much.
        self._tokens = np.asarray(np.memmap(prefix.with_suffix(".tokens"), _TOKEN, "r"))
        records = np.asarray(np.memmap(prefix.with_suffix(".index"), _RECORD, "r"))
        self._offsets: Indices = records["offset"]
        self.rows: Indices = records["row"]
        self.corpora: NDArray[np.int32] = records["corpus"]  # ascending
        self.source_lengths: NDArray[np.int16] = records["source"]
        self.target_lengths: NDArray[np.int16] = records["target"]
        end = self._offsets[-1] + self.source_lengths[-1] + self.target_lengths[-1]
        if end != len(self._tokens):
            raise ValueError("the tokens and their index disagree")

    def __len__(self) -> int:
        return len(self.rows)

    def lengths(self, indices: Indices) -> Indices:
        longer = np.maximum(self.source_lengths[indices], self.target_lengths[indices])
        return longer.astype(np.int64)

    def sentences(self, indices: Indices) -> tuple[list[Ids], list[Ids]]:
        """Return the sources and the targets."""
        starts = self._offsets[indices]
        middles = starts + self.source_lengths[indices]
        ends = middles + self.target_lengths[indices]
        return self._slices(starts, middles), self._slices(middles, ends)

    def _slices(self, starts: Indices, ends: Indices) -> list[Ids]:
        return [self._tokens[start:end] for start, end in zip(starts, ends, strict=True)]


def write_examples(
    examples: Iterable[TextExample],
    names: Sequence[str],
    tokenizer: Tokenizer,
    limit: int,
    prefix: Path,
) -> None:
    """Tokenise and store those of at most `limit` tokens a side. Each corpus must keep one."""
    kept: Counter[int] = Counter()
    too_long: dict[int, dict[int, str]] = {}  # each corpus's rows and their ids

    def encode() -> Iterator[Example]:
        for corpus, row, pair_id, source, target, register, rewrite in examples:
            source_ids = tokenizer.encode_source(source, register, rewrite=rewrite)
            target_ids = tokenizer.encode_target(target, register)
            if max(len(source_ids), len(target_ids)) <= limit:
                kept[corpus] += 1
                yield Example(corpus, row, source_ids, target_ids)
            else:
                too_long.setdefault(corpus, {})[row] = pair_id

    store_examples(encode(), prefix)
    for corpus, ids in too_long.items():
        name = names[corpus] if corpus < len(names) else "The rewriting task"
        log.warning(
            f"{name}: pairs left out as longer than data.max_length ({limit} tokens): "
            f"{len(ids):,}, first at {next(iter(ids.values()))}."
        )
    emptied = [name for corpus, name in enumerate(names) if corpus in too_long and not kept[corpus]]
    if emptied and (prefix.name == "train" or not kept):
        raise InputError(
            f"{emptied[0]} has no pair left of at most {limit} tokens a side. "
            "Split it into sentences, or raise data.max_length."
        )


def store_examples(examples: Iterable[Example], prefix: Path) -> None:
    """Write the two files that `Examples` reads."""
    paths = prefix.with_suffix(".tokens"), prefix.with_suffix(".index")
    for path in paths:
        path.touch(0o600)  # they can be decoded into the user's corpus
    offset = 0
    with paths[0].open("wb") as tokens, paths[1].open("wb") as records:
        for block in batches(examples, 1000, 10**6, lambda example: len(example.target)):
            index, ids = [], list[int]()
            for corpus, row, source, target in block:
                index.append((offset + len(ids), row, corpus, len(source), len(target)))
                ids += source + target
            records.write(np.array(index, _RECORD).tobytes())
            tokens.write(np.array(ids, _TOKEN).tobytes())
            offset += len(ids)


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
    lengths = examples.lengths(drawn)
    groups = list(group_by_length(lengths, settings.batch_tokens, settings.batch_pairs))
    return [drawn[groups[number]] for number in random.permutation(len(groups))]
