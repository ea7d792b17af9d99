"""Parts of networks: dropout, LSTMs, and handling the tensors of a state."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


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
