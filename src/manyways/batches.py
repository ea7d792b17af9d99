"""Cutting work into batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Indices = NDArray[np.int64]


def group_by_length(
    lengths: Sequence[int] | Indices, max_tokens: int, max_rows: int | None = None
) -> Iterator[Indices]:
    """Yield the indices of similar lengths, in groups that fit `max_tokens` once padded.

    Equal lengths keep their order. A row longer than the limit is a group of its own.
    """
    order = np.argsort(lengths, kind="stable")
    start = 0
    for end, length in enumerate(np.asarray(lengths)[order].tolist()):
        if end > start and ((end - start + 1) * length > max_tokens or end - start == max_rows):
            yield order[start:end]
            start = end
    if len(order):
        yield order[start:]


def batches(
    items: Iterable[T], max_items: int, max_size: int, size: Callable[[T], int], first: int = 0
) -> Iterator[list[T]]:
    """Cut a stream into runs, each closed by whichever limit it reaches first.

    With `first`, the runs start at that many items and double.
    """
    batch: list[T] = []
    total, limit = 0, min(first or max_items, max_items)
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) == limit or total >= max_size:
            yield batch
            batch, total, limit = [], 0, min(2 * limit, max_items)
    if batch:
        yield batch
