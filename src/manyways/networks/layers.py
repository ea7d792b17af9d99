"""Parts of networks: dropout, LSTMs and attention. Attention normalises its own input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ROTARY_BASE = 10_000.0


class Dropout(nn.Module):
    """Dropout that cuts each random 64-bit word into four decisions.

    A CPU draws random numbers on one thread, which makes them the larger part of dropout's cost.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if x.device.type != "cpu":
            return F.dropout(x, self.rate)
        words = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: x.numel()].view(x.shape)
        kept = draws.ge_(int(self.rate * 2**16) - 2**15)
        return x * kept.to(x.dtype).div_(1 - self.rate)


class BiLSTM(nn.Module):
    """Two one-way LSTMs, which keep the fused kernels that packed sequences lose on a CPU."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, size // 2, batch_first=True)
        self.leftward = BackwardLSTM(inputs, size - size // 2)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return every state (B, T, size), and the last of each direction (B, size)."""
        rightward, leftward = _run_lstm(self.rightward, x), self.leftward(x, mask)
        last = rightward[torch.arange(len(x), device=x.device), mask.sum(1) - 1]
        return torch.cat([rightward, leftward], -1), torch.cat([last, leftward[:, 0]], -1)


class BackwardLSTM(nn.Module):
    """An LSTM that reads right to left from each row's true end, so padding never reaches it."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, size, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(x.size(1), device=x.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        mirrored = mirrored.unsqueeze(-1)  # (B, T, 1)
        states = _run_lstm(self.lstm, x.gather(1, mirrored.expand_as(x)))
        return states.gather(1, mirrored.expand_as(states))


def _run_lstm(lstm: nn.LSTM, x: Tensor) -> Tensor:
    if not x.is_cuda:
        return lstm(x)[0]
    # Autocast would give cuDNN fp16, even when asked for bf16, and small gradients would vanish.
    with torch.autocast("cuda", enabled=False):
        return lstm(x.float())[0].to(x.dtype)


class KeysValues(NamedTuple):
    keys: Tensor  # (B, heads, length, head size)
    values: Tensor


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(
        self, x: Tensor, rope: Tensor, mask: Tensor, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        projected = self.query_key_value(self.norm(x)).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = projected.unbind(2)  # (B, T, heads, head size)
        memory = KeysValues(_rotate(keys, rope).transpose(1, 2), values.transpose(1, 2))
        if past:
            memory = KeysValues(*(torch.cat(both, 2) for both in zip(past, memory, strict=True)))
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
        return KeysValues(keys.transpose(1, 2), values.transpose(1, 2))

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


def rope_factors(positions: Tensor, head_size: int) -> Tensor:
    """Return rotary positions (Su et al. 2021) as unit complex numbers: (T, 1, head size / 2)."""
    rates = ROTARY_BASE ** -(torch.arange(0, head_size, 2, device=positions.device) / head_size)
    angles = positions[:, None, None] * rates
    return torch.polar(torch.ones_like(angles), angles)


def _rotate(x: Tensor, rope: Tensor) -> Tensor:
    # x: (B, T, heads, head size); neighbouring values form one complex number
    pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * rope).flatten(-2).to(x.dtype)


def _attend(queries: Tensor, memory: KeysValues, mask: Tensor) -> Tensor:
    is_search_step = queries.size(2) == 1 and not queries.requires_grad
    if queries.is_cpu and (queries.dtype == torch.bfloat16 or is_search_step):
        # A CPU's fused kernel is slower than plain products for one query, and backward in bf16.
        attended = _attention_weights(queries, memory.keys, mask) @ memory.values
    else:
        attended = F.scaled_dot_product_attention(queries, *memory, mask)
    return attended.transpose(1, 2).flatten(2)  # (B, T, D)


def _attention_weights(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
    scores = (queries @ keys.mT).mul_(keys.size(-1) ** -0.5)
    return scores.masked_fill_(~mask, -torch.inf).softmax(-1)  # (B, heads, T, S)


def in_autocast_precision(x: Tensor) -> Tensor:
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


def join(*parts: Tensor) -> Tensor:
    """Concatenate the inputs of linear layers, already cast so that each need not cast them."""
    cast = [in_autocast_precision(part) for part in parts]
    return torch.cat(cast, dim=-1) if len(cast) > 1 else cast[0]


def stack_positions(steps: Sequence[Any]) -> Any:
    """Stack, as the second dimension, the tensors in equally nested lists and named tuples."""
    first = steps[0]
    if isinstance(first, Tensor):
        return torch.stack(list(steps), 1)
    if first is None:
        return None
    parts = [stack_positions(part) for part in zip(*steps, strict=True)]
    return parts if isinstance(first, list) else type(first)(*parts)


def select_rows(state: Any, rows: Tensor) -> Any:
    """Index the first dimension of every tensor in nested lists and named tuples."""
    if isinstance(state, Tensor):
        return state.index_select(0, rows)
    if isinstance(state, list):
        return [select_rows(part, rows) for part in state]
    if isinstance(state, tuple):
        return type(state)(*(select_rows(part, rows) for part in state))
    return state
