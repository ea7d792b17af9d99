"""The few greatest values of long rows."""

import math

import torch
from torch import Tensor

_BLOCK = 32
_MIN_VALUES = 100_000  # below this, the extra calls cost more than they save


def best_of_rows(scores: Tensor, keep: int) -> tuple[Tensor, Tensor]:
    """Do what `scores.topk(keep)` does for (N, M), but for the order of ties.

    A CPU's topk reads one value at a time, while its maximum is vectorised. The `keep` greatest
    values all lie in the `keep` blocks with the greatest maxima, so only those are read again.
    """
    count, length = scores.shape
    block = math.gcd(length, _BLOCK)
    if not scores.is_cpu or block < 8 or scores.numel() < _MIN_VALUES or length < keep * block:
        return scores.topk(keep)
    blocks = scores.view(count, block, -1)  # a block is a column, so one pass finds every maximum
    columns = blocks.amax(1).topk(keep).indices
    places = (columns[:, None] + blocks.size(2) * torch.arange(block)[:, None]).flatten(1)
    best, ranks = scores.gather(1, places).topk(keep)
    return best, places.gather(1, ranks)
