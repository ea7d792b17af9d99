"""The interface of an objective, and maximum likelihood, whose parts the others reuse."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from manyways.models.batch import Batch
from manyways.models.protocol import LatentTerms, Model
from manyways.training.settings import KL_RAMP_SHARE, ObjectiveSettings

_CPU_BLOCK = 2**18  # logits at a time, so that their fp32 copy stays in the cache


class Progress(NamedTuple):
    update: int  # how many have been made
    fraction: float  # of the budget


class Loss(NamedTuple):
    total: Tensor  # summed over the batch
    count: int  # type: ignore[assignment]  # what to divide it by
    statistics: dict[str, Tensor]  # summed likewise, for the log


class Objective(Protocol):
    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss: ...


@dataclass(frozen=True)
class MaximumLikelihood:
    """Cross-entropy, which for a latent model becomes the negative ELBO."""

    settings: ObjectiveSettings

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        forced = model.force(batch.source, batch.inputs, batch.target)
        loss = word_loss(model, batch, forced.hidden, self.settings)
        return with_kl(loss, forced.latent, progress, self.settings)


def word_loss(model: Model, batch: Batch, hidden: Tensor, settings: ObjectiveSettings) -> Loss:
    """Return the cross-entropy of the reference, given the decoder's states (B, T, H)."""
    labels = batch.unpadded(batch.target.ids)
    logits = model.logits(batch.unpadded(hidden))
    total, nll = cross_entropy(logits, labels, settings.label_smoothing)
    return Loss(total, len(labels), {"nll": nll})


def with_kl(
    loss: Loss, latent: LatentTerms | None, progress: Progress, settings: ObjectiveSettings
) -> Loss:
    """Add what the posterior's samples cost, if there were any."""
    if latent is None:
        return loss
    kl = latent.kl.sum()
    total = loss.total + kl_penalty(kl, loss.count, progress, settings)
    return Loss(total, loss.count, loss.statistics | {"kl": kl.detach()})


def kl_penalty(kl: Tensor, tokens: int, progress: Progress, settings: ObjectiveSettings) -> Tensor:
    """Return beta * max(KL, floor * tokens), for a KL summed over the batch.

    The ramp of Schulz, Aziz and Cohn (2018), section 4.1, and the free bits of Kingma et al.
    (2016). The reconstruction term has the same denominator, so batch size changes no weight.
    """
    if settings.kl_ramp is None:
        beta = progress.fraction / KL_RAMP_SHARE
    else:
        beta = progress.update / settings.kl_ramp if settings.kl_ramp else 1
    if settings.kl_floor:  # a flow's KL is sampled and may be negative, so even 0 would bias it
        kl = kl.clamp(min=settings.kl_floor * tokens)
    return min(beta, 1) * kl


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """Return the summed smoothed loss and, without gradient, the summed plain one.

    `logits` (N, V) are overwritten by their gradient.
    """
    return _CrossEntropy.apply(logits, labels, smoothing)  # type: ignore[no-untyped-call]


def block_rows(logits: Tensor) -> int:
    """How many rows of `logits` (N, V) to work on at a time."""
    return max(1, _CPU_BLOCK // logits.size(1)) if logits.is_cpu else len(logits)


class _CrossEntropy(torch.autograd.Function):
    """Label-smoothed cross-entropy that passes over the logits once."""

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
