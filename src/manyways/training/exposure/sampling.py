"""Choosing the model's next word by Gumbel-softmax, and reading a step's logits o.

    soft  = softmax((o + gamma g) / tau),  g = -log(-log U)
    input = (soft + sg(onehot(argmax soft) - soft))^T E

Written so, each step would keep several (B, V) tensors. Here it keeps o alone, and the backward
pass recomputes both softmaxes from it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from manyways.training.cross_entropy import block_rows


def gumbel_noise(
    shape: tuple[int, int, int], gamma: float, banned: Sequence[int], device: torch.device
) -> Tensor:
    """Return gamma g in fp32 as (J, B, V), with -inf for the words that search never chooses.

    Row b at step j is row b + j of one table, so there are B + J rows to draw and keep, not B J.
    No sentence meets a row twice: its sample is exact, and a sum over sentences stays unbiased.
    """
    steps, rows, vocabulary = shape
    uniform = torch.rand(rows + steps - 1, vocabulary, dtype=torch.float32, device=device)
    table = uniform.clamp_(min=torch.finfo().tiny).log_().neg_().log_().mul_(-gamma)
    table[:, banned] = -torch.inf
    return table.as_strided(shape, (vocabulary, vocabulary, 1))


def choose(logits: Tensor, noise: Tensor) -> Tensor:
    """Return words (B,) that follow softmax(o / gamma)."""
    rows = block_rows(logits)
    blocks = zip(logits.split(rows), noise.split(rows), strict=True)
    return torch.cat([(block + shift).argmax(-1) for block, shift in blocks])


class StepLogits(NamedTuple):
    """All that a loss needs of a step's logits, in fp32. K words are asked about."""

    logits: Tensor  # (B, K)
    log_probs: Tensor  # (B, K)
    mean_log_prob: Tensor  # (B,): over the vocabulary, for label smoothing


def read_step(
    logits: Tensor, words: Tensor, noise: Tensor, table: Tensor, tau: float, straight_through: bool
) -> tuple[StepLogits, Tensor]:
    """Read `logits` (B, V) at `words` (B, K), and mix the embeddings `table` (V, D) by soft.

    If `straight_through`, the mixture (B, D) is zero and only has the gradient that soft would
    have: add it to the chosen word's embedding. The backward pass overwrites `logits`.
    """
    if straight_through:
        table = table.detach()
    *reading, mixture = _ReadStep.apply(logits, words, noise, table, tau, straight_through)  # type: ignore[no-untyped-call]
    return StepLogits(*reading), mixture


def _soft(logits: Tensor, noise: Tensor, tau: float) -> Tensor:
    perturbed = logits + noise
    return (perturbed if tau == 1 else perturbed.div_(tau)).softmax(-1)


class _ReadStep(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        words: Tensor,
        noise: Tensor,
        table: Tensor,
        tau: float,
        straight_through: bool,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        ctx.save_for_backward(logits, words, noise, table)
        ctx.tau = tau
        ctx.set_materialize_grads(False)
        rows, picked, means = block_rows(logits), [], []
        for block, wanted in zip(logits.split(rows), words.split(rows), strict=True):
            log_probs = block.log_softmax(-1, dtype=torch.float32)
            picked.append(log_probs.gather(1, wanted))
            means.append(log_probs.mean(1))
        if straight_through:
            mixture = table.new_zeros(len(logits), table.size(1))
        else:
            mixture = _soft(logits, noise, tau).to(table.dtype) @ table
        return logits.gather(1, words).float(), torch.cat(picked), torch.cat(means), mixture

    @staticmethod
    def backward(
        ctx: Any,
        d_logits: Tensor | None,
        d_log_probs: Tensor | None,
        d_mean: Tensor | None,
        d_mixture: Tensor | None,
    ) -> tuple[Tensor, None, None, Tensor | None, None, None]:
        logits, words, noise, table = ctx.saved_tensors
        if d_log_probs is None:
            d_log_probs = torch.zeros_like(words, dtype=torch.float32)
        d_picked = d_log_probs if d_logits is None else d_log_probs + d_logits
        d_normaliser = -d_log_probs.sum(1, keepdim=True)
        if d_mean is not None:
            d_normaliser -= d_mean[:, None]
        d_soft = d_table = None  # as they stay at the last step, whose word nothing is fed
        if d_mixture is not None:
            d_soft = (d_mixture / ctx.tau) @ table.T
            if ctx.needs_input_grad[3]:
                d_table = _soft(logits, noise, ctx.tau).to(table.dtype).T @ d_mixture

        rows = block_rows(logits)
        for start in range(0, len(logits), rows):
            at = slice(start, start + rows)
            block = logits[at].float()
            gradient = block.softmax(-1).mul_(d_normaliser[at])
            gradient.scatter_add_(1, words[at], d_picked[at])
            if d_mean is not None:
                gradient += d_mean[at, None] / logits.size(1)
            if d_soft is not None:
                # Through a softmax s, the gradient d becomes s d - s (s . d).
                soft = _soft(block, noise[at], ctx.tau)
                weighted = soft * d_soft[at]
                gradient.add_(weighted).addcmul_(soft, weighted.sum(1, keepdim=True), value=-1)
            logits[at] = gradient
        return logits, None, None, d_table, None, None
