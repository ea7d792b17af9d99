"""Turning sentences of ids into padded tensors."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyways.models.protocol import Tokens
from manyways.models.tokenizer import Tokenizer

Ids = Sequence[int] | NDArray[np.int32]


class Batch(NamedTuple):
    source: Tokens
    inputs: Tensor  # (B, T): the target, shifted right behind the start token
    target: Tokens
    real: Tensor  # (N,): where the flattened target is not padding

    @classmethod
    def of(cls, sources: Sequence[Ids], targets: Sequence[Ids], tokenizer: Tokenizer) -> Self:
        target = pad(targets, tokenizer)
        inputs = target.ids.roll(1, dims=1)
        inputs[:, 0] = tokenizer.start
        return cls(pad(sources, tokenizer), inputs, target, target.mask.flatten().nonzero()[:, 0])

    def to(self, device: torch.device) -> Self:
        source, inputs, target, real = self
        inputs, real = (tensor.to(device, non_blocking=True) for tensor in (inputs, real))
        return type(self)(source.to(device), inputs, target.to(device), real)

    def unpadded(self, values: Tensor) -> Tensor:
        """(B, T, ...) -> (N, ...). Unlike a boolean mask, this never waits for a GPU."""
        return values.flatten(0, 1).index_select(0, self.real)


def pad(sentences: Sequence[Ids], tokenizer: Tokenizer) -> Tokens:
    lengths = np.array([len(sentence) for sentence in sentences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, tokenizer.padding, dtype=np.int64)
    ids[mask] = np.concatenate(sentences)
    return Tokens(torch.from_numpy(ids), torch.from_numpy(mask))
