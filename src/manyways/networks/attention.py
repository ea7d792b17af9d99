"""The Transformer's attention, with rotary positions and a cache. It normalises its own input."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ROTARY_BASE = 10_000.0


@dataclass
class _Room:
    """Memory for keys and values, with space for later positions."""

    space: Tensor  # (2, B, heads, capacity, head size)
    latest: Tensor | None = None  # the keys that fill it so far; only those may grow in place


class KeysValues(NamedTuple):
    keys: Tensor  # (B, heads, length, head size)
    values: Tensor
    room: _Room | None = None

    def extended(self, new: "KeysValues") -> "KeysValues":
        """Append the positions of `new`.

        The backward pass needs each step's keys and values. As copies, they would take memory that
        grows with the square of the length, so in training they are all views of one room.
        """
        sides = (self.keys, new.keys), (self.values, new.values)
        if not new.keys.requires_grad:
            return KeysValues(torch.cat(sides[0], 2), torch.cat(sides[1], 2))
        rows, heads, length, size = self.keys.shape
        needed, room = length + new.keys.size(2), self.room
        if room is None or room.latest is not self.keys or room.space.size(3) < needed:
            room = _Room(new.keys.new_empty(2, rows, heads, 2 * needed, size))
            room.space[:, :, :, :length] = torch.stack([self.keys, self.values]).detach()
        keys, values = (_Append.apply(*sides[side], room, side) for side in (0, 1))  # type: ignore[no-untyped-call]
        room.latest = keys
        return KeysValues(keys, values, room)


class _Append(torch.autograd.Function):
    """`torch.cat([past, new], 2)`, where one side of a room already holds `past`."""

    @staticmethod
    def forward(ctx: Any, past: Tensor, new: Tensor, room: _Room, side: int) -> Tensor:
        ctx.lengths = past.size(2), new.size(2)
        # Earlier steps' views do not reach this far. `data` keeps autograd from taking the write
        # for a change to them.
        joined = room.space.data[side, :, :, : sum(ctx.lengths)]
        joined[:, :, past.size(2) :] = new
        return joined

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *gradient.split_with_sizes(ctx.lengths, 2), None, None


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(
        self, x: Tensor, rope: Tensor, mask: Tensor | None, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        projected = self.query_key_value(self.norm(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.unbind(2)  # (B, T, heads, head size)
        memory = KeysValues(_rotate(keys, rope).transpose(1, 2), values.transpose(1, 2))
        if past:
            memory = past.extended(memory)
        return self.out(_attend(_rotate(queries, rope).transpose(1, 2), memory, mask)), memory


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
        # Contiguous, or a plain product would copy them at every step.
        return KeysValues(keys.transpose(1, 2).contiguous(), values.transpose(1, 2).contiguous())

    def forward(self, x: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        return self.out(_attend(self._queries(x, len(mask)), source, mask)).view(x.shape)

    def weights(self, x: Tensor, source: KeysValues, mask: Tensor) -> Tensor:
        """Return the heads' mean weights, which the fused kernel does not give: (B, T, S)."""
        weights = _attention_weights(self._queries(x, len(mask)), source.keys, mask).mean(1)
        return weights.view(*x.shape[:2], -1)

    def _queries(self, x: Tensor, sentences: int) -> Tensor:
        """Treat a beam's rows as positions of one sentence, so that they share its keys."""
        queries = self.query(self.norm(x)).view(sentences, -1, self.heads, x.size(2) // self.heads)
        return queries.transpose(1, 2)


def rope_factors(start: int, end: int, head_size: int, device: torch.device) -> Tensor:
    """Return rotary positions (Su et al. 2021) as unit complex numbers: (T, 1, head size / 2)."""
    return _rope_table(2 ** (end | 255).bit_length(), head_size, device)[start:end]


@functools.cache
@torch.inference_mode(False)  # training may come to use a table that a search made
def _rope_table(length: int, head_size: int, device: torch.device) -> Tensor:
    rates = ROTARY_BASE ** -(torch.arange(0, head_size, 2, device=device) / head_size)
    angles = torch.arange(length, device=device)[:, None, None] * rates
    return torch.polar(torch.ones_like(angles), angles)


def _rotate(x: Tensor, rope: Tensor) -> Tensor:
    # x: (B, T, heads, head size); neighbouring values form one complex number
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * rope).flatten(-2).to(x.dtype)


def _attend(queries: Tensor, memory: KeysValues, mask: Tensor | None) -> Tensor:
    is_search_step = queries.size(2) == 1 and not queries.requires_grad
    if queries.is_cpu and (queries.dtype == torch.bfloat16 or is_search_step):
        # A CPU's fused kernel is slower than plain products for one query, and backward in bf16.
        attended = _attention_weights(queries, memory.keys, mask) @ memory.values
    else:
        attended = F.scaled_dot_product_attention(queries, memory.keys, memory.values, mask)
    return attended.transpose(1, 2).flatten(2)  # (B, T, D)


def _attention_weights(queries: Tensor, keys: Tensor, mask: Tensor | None) -> Tensor:
    scores = (queries @ keys.mT).mul_(keys.size(-1) ** -0.5)
    if mask is not None:
        scores.masked_fill_(~mask, -torch.inf)
    return scores.softmax(-1)  # (B, heads, T, S)
