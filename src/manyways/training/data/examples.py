"""Tokenised examples, in flat, memory-mapped integer arrays."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.grouping import Indices
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import Ids
from manyways.training.data.spool import TextExample

log = logging.getLogger(__name__)

# One record for each example. Its source and then its target start at `offset` in the tokens.
_RECORD = np.dtype(
    [("offset", "<i8"), ("row", "<i8"), ("corpus", "<i4"), ("source", "<i2"), ("target", "<i2")]
)
_TOKEN = np.dtype("<i4")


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
        if (
            len(self._tokens)
            != self._offsets[-1] + self.source_lengths[-1] + self.target_lengths[-1]
        ):
            raise ValueError("the tokens and their index disagree")

    def __len__(self) -> int:
        return len(self.rows)

    def lengths(self, indices: Indices) -> Indices:
        return np.maximum(
            self.source_lengths[indices], self.target_lengths[indices], dtype=np.int64
        )

    def sentences(self, indices: Indices) -> tuple[list[Ids], list[Ids]]:
        """Return the sources and the targets."""
        starts = self._offsets[indices]
        middles = starts + self.source_lengths[indices]
        ends = middles + self.target_lengths[indices]
        sources: list[Ids] = [
            self._tokens[start:end] for start, end in zip(starts, middles, strict=True)
        ]
        targets: list[Ids] = [
            self._tokens[start:end] for start, end in zip(middles, ends, strict=True)
        ]
        return sources, targets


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
        for corpus, row, source, target in examples:
            record = (offset, row, corpus, len(source), len(target))
            records.write(np.array(record, _RECORD).tobytes())
            tokens.write(np.array(source + target, _TOKEN).tobytes())
            offset += len(source) + len(target)
