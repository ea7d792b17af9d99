"""Batches of similar length, which waste little on padding."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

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
