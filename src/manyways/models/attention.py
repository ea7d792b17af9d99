"""Multi-head attention. Each block normalises its own input."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ROTARY_BASE = 10_000.0


class KeysValues(NamedTuple):
    keys: Tensor  # (B, heads, length, head size)
    values: Tensor


def rotations(positions: Tensor, head_size: int) -> Tensor:
    """Return rotary positions (Su et al. 2021) as unit complex numbers: (T, 1, head size / 2)."""
    rates = ROTARY_BASE ** -(torch.arange(0, head_size, 2, device=positions.device) / head_size)
    angles = positions[:, None, None] * rates
    return torch.polar(torch.ones_like(angles), angles)


def _rotate(x: Tensor, turns: Tensor) -> Tensor:
    # x: (B, T, heads, head size); neighbouring values form one complex number
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(x.dtype)


def _weights(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
    scores = (queries @ keys.mT).mul_(keys.size(-1) ** -0.5)
    return scores.masked_fill_(~mask, -torch.inf).softmax(-1)  # (B, heads, T, S)


def _attend(queries: Tensor, memory: KeysValues, mask: Tensor) -> Tensor:
    is_search_step = queries.size(2) == 1 and not queries.requires_grad
    if queries.is_cpu and (queries.dtype == torch.bfloat16 or is_search_step):
        # A CPU's fused kernel is slower than plain products for one query, and backward in bf16.
        attended = _weights(queries, memory.keys, mask) @ memory.values
    else:
        attended = F.scaled_dot_product_attention(queries, *memory, mask)
    return attended.transpose(1, 2).flatten(2)  # (B, T, D)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(
        self, x: Tensor, turns: Tensor, mask: Tensor, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        projected = self.query_key_value(self.norm(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.unbind(2)  # (B, T, heads, head size)
        memory = KeysValues(_rotate(keys, turns).transpose(1, 2), values.transpose(1, 2))
        if past:
            memory = KeysValues(*(torch.cat(both, 2) for both in zip(past, memory, strict=True)))
        return self.out(_attend(_rotate(queries, turns).transpose(1, 2), memory, mask)), memory


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def project(self, memory: Tensor) -> KeysValues:
        keys, values = self.key_value(memory).unflatten(-1, (2, self.heads, -1)).unbind(2)
        return KeysValues(keys.transpose(1, 2), values.transpose(1, 2))

    def forward(self, x: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        return self.out(_attend(self._queries(x, len(mask)), source, mask)).view(x.shape)

    def weights(self, x: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        """Return what the fused kernel never stores, averaged over heads: (B, T, S)."""
        weights = _weights(self._queries(x, len(mask)), source.keys, mask).mean(1)
        return weights.view(*x.shape[:2], -1)

    def _queries(self, x: Tensor, sentences: int) -> Tensor:
        """The rows of a beam ask as if they were positions, so that one source serves them all."""
        queries = self.query(self.norm(x)).view(sentences, -1, self.heads, x.size(2) // self.heads)
        return queries.transpose(1, 2)
