"""Tokenised pairs in flat, memory-mapped integer arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.grouping import Indices
from manyways.networks.base import Ids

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


class ExampleWriter:
    def __init__(self, tokens: BinaryIO, records: BinaryIO) -> None:
        self._tokens, self._records = tokens, records
        self._offset = 0
        self.count = 0

    def add(self, example: Example) -> None:
        corpus, row, source, target = example
        record = (self._offset, row, corpus, len(source), len(target))
        self._records.write(np.array(record, _RECORD).tobytes())
        self._tokens.write(np.array(source + target, _TOKEN).tobytes())
        self._offset += len(source) + len(target)
        self.count += 1


@contextmanager
def writing_examples(prefix: Path) -> Iterator[ExampleWriter]:
    paths = prefix.with_suffix(".tokens"), prefix.with_suffix(".index")
    for path in paths:
        path.touch(0o600)  # they can be decoded into the user's corpus
    with paths[0].open("wb") as tokens, paths[1].open("wb") as records:
        yield ExampleWriter(tokens, records)


class Examples:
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
