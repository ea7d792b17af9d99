"""Soft-aligned maximum likelihood (Xu, Niu and Carpuat 2019).

    a_tj = softmax_j(o_j[y_t])
    L_SA = -sum_t log sum_j a_tj p(y_t | the sample before j, x)
    L    = (1 - w) L_ML + w L_SA,  each a mean over its own tokens

o_j are the logits at step j of a pass that is fed only the model's own words.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from manyways.models.batch import Batch
from manyways.models.protocol import Model, State
from manyways.models.tokenizer import Tokenizer
from manyways.training.exposure.unrolling import Unroller
from manyways.training.objectives import Loss, ObjectiveSettings, Progress, with_kl, word_loss


@dataclass(frozen=True)
class SoftAligned:
    settings: ObjectiveSettings
    tokenizer: Tokenizer

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        encoded = model.encode(batch.source, reference=batch.target)
        hidden, state = model.decode(model.embed(batch.inputs), encoded)
        ml = word_loss(model, batch, hidden, self.settings)
        ml = with_kl(ml, model.latent_terms(state, batch.target.mask), progress, self.settings)
        if model.latent_size:
            # The posterior has read the reference, and would tell the sample its words for free.
            # This pass takes the prior's means, as translation does.
            encoded = model.encode(batch.source)
        aligned = ml.count * self._mean_aligned_loss(model, batch, encoded)
        total = torch.lerp(ml.total, aligned, self.settings.weight)
        return Loss(total, ml.count, ml.statistics | {"soft_aligned": aligned.detach()})

    def _mean_aligned_loss(self, model: Model, batch: Batch, state: State) -> Tensor:
        unroller, overrun = Unroller(self.settings, self.tokenizer), self.settings.overrun
        tags, end = self.tokenizer.target_tags, self.tokenizer.end
        inputs = F.pad(batch.inputs, (0, overrun), value=self.tokenizer.padding)  # (B, J)
        words, real = (part[:, tags:] for part in batch.target)
        asked = words.unsqueeze(1).expand(-1, inputs.size(1), -1)
        forced = unroller.draw_forced(inputs, rate=0)
        reading, chosen, _ = unroller.unroll(model, state, inputs, forced, asked)
        # The steps that predict a tag are no part of the sample.
        steps = sample_mask(chosen[:, tags:] == end, real.sum(1), overrun)
        log_probs = aligned_log_probs(reading.logits[:, tags:], reading.log_probs[:, tags:], steps)
        counted = real & (words != end)
        return -log_probs.masked_fill(~counted, 0).sum() / counted.sum().clamp(min=1)


def sample_mask(is_end: Tensor, lengths: Tensor, overrun: int) -> Tensor:
    """Return the steps (B, J) that words may align to, for references of `lengths` (B,).

    They are as many as the reference's tokens. A sample that has not yet ended gets up to
    `overrun` more. The cap is each sentence's own, so padding changes nothing.
    """
    beyond = torch.arange(is_end.size(1), device=is_end.device) - lengths[:, None]
    has_ended = is_end.cumsum(1) > is_end  # before this step
    return (beyond < 0) | ((beyond < overrun) & ~has_ended)


def log_alignments(logits: Tensor, steps: Tensor) -> Tensor:
    """Return log a_tj as (B, J, T), from raw logits o_j[y_t]: log-probabilities would not do."""
    return logits.masked_fill(~steps.unsqueeze(-1), -torch.inf).log_softmax(1)


def aligned_log_probs(logits: Tensor, log_probs: Tensor, steps: Tensor) -> Tensor:
    """Return log sum_j a_tj p_j(y_t) as (B, T)."""
    return (log_alignments(logits, steps) + log_probs).logsumexp(1)
