"""What an objective is given: sentences as padded tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Self

from manyways.models.protocol import Tokens, sent_to

if TYPE_CHECKING:
    import torch
    from torch import Tensor


class Batch(NamedTuple):
    source: Tokens
    inputs: Tensor  # (B, T): the target, shifted right behind the start token
    target: Tokens
    real: Tensor  # (N,): where the flattened target is not padding

    def to(self, device: torch.device) -> Self:
        source, inputs, target, real = self
        inputs, real = (sent_to(device, tensor) for tensor in (inputs, real))
        return type(self)(source.to(device), inputs, target.to(device), real)

    def unpadded(self, values: Tensor) -> Tensor:
        """(B, T, ...) -> (N, ...). Unlike a boolean mask, this never waits for a GPU."""
        return values.flatten(0, 1).index_select(0, self.real)
