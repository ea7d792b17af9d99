"""What every search is given, and what it gives back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from manyways.models.protocol import Tokens

T = TypeVar("T")

# A search that its caller can pause or drop. Each step gives the rows that it finished, by index.
Steps = Iterator[dict[int, T]]


class Rules(NamedTuple):
    """The tokens that frame an output, and how long it may be."""

    start: int
    end: int
    banned: Sequence[int]
    max_lengths: Tensor  # (B,), counting the end token
    prefixes: Tokens | None = None  # what each output must begin with, banned or not

    def restrict(self, log_probs: Tensor, rows: Tensor, position: int) -> Tensor:
        """Rule out, in place, the tokens that sentences `rows` may not have at `position`."""
        # log_probs: (N, V); rows: (N,)
        required = torch.where(position + 1 >= self.max_lengths[rows], self.end, -1)
        if self.prefixes and position < self.prefixes.ids.size(1):
            ids, mask = self.prefixes
            required = torch.where(mask[rows, position], ids[rows, position], required)
        bound = (required >= 0).nonzero()[:, 0]
        kept = log_probs[bound, required[bound]]
        log_probs[:, self.banned] = -torch.inf
        if position == 0:
            log_probs[:, self.end] = -torch.inf  # no empty output
        log_probs[bound] = -torch.inf
        log_probs[bound, required[bound]] = kept
        return log_probs


class Hypothesis(NamedTuple):
    tokens: list[int]  # with the end token
    log_prob: float

    @property
    def score(self) -> float:
        """The mean log-probability of a token."""
        return self.log_prob / len(self.tokens)


def run_to_end(steps: Steps[T]) -> list[T]:
    """Return every row's result, in order."""
    results = {row: result for finished in steps for row, result in finished.items()}
    return [results[row] for row in range(len(results))]
