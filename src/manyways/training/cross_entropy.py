"""Label-smoothed cross-entropy that passes over the logits once."""

from typing import Any

import torch
from torch import Tensor

_CPU_BLOCK = 2**18  # logits at a time, so that their fp32 copy stays in the cache


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Return the summed smoothed loss and, without gradient, the summed plain one.

    `logits` (N, V) are overwritten by their gradient.
    """
    return _CrossEntropy.apply(logits, labels, smoothing)  # type: ignore[no-untyped-call]


def block_rows(logits: Tensor) -> int:
    """How many rows of `logits` (N, V) to work on at a time."""
    return max(1, _CPU_BLOCK // logits.size(1)) if logits.is_cpu else len(logits)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, labels: Tensor, smoothing: float
    ) -> tuple[Tensor, Tensor]:
        rows, vocabulary = block_rows(logits), logits.size(1)
        nll, uniform = torch.zeros(2, device=logits.device).unbind()
        for block, wanted in zip(logits.split(rows), labels[:, None].split(rows), strict=True):
            log_probs = block.log_softmax(-1, dtype=torch.float32)
            right = log_probs.gather(1, wanted)
            nll = nll - right.sum()
            uniform = uniform - log_probs.sum() / vocabulary
            # d loss / d logits = softmax - (1 - smoothing) one-hot - smoothing / V
            gradient = log_probs.exp_().scatter_(1, wanted, right.exp() - (1 - smoothing))
            block.copy_(gradient.sub_(smoothing / vocabulary))
        ctx.save_for_backward(logits)
        ctx.mark_non_differentiable(nll)
        return (1 - smoothing) * nll + smoothing * uniform, nll

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0].mul_(scale), None, None
