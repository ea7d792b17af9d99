"""Objectives against exposure bias, which train a model on its own words.

Shapes are those of `models.protocol`, with J for the steps of a pass over the model's own words.
"""

import logging
import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from manyways.errors import InputError
from manyways.models.batch import Batch
from manyways.models.protocol import Model, State
from manyways.models.tokenizer import Tokenizer
from manyways.training.objectives.gumbel import Unroller
from manyways.training.objectives.likelihood import Loss, Progress, with_kl, word_loss
from manyways.training.settings import ObjectiveSettings, RunSettings

log = logging.getLogger(__name__)

STAGES = 100
# With these, each schedule ends at a rate near 0.5.
_DEFAULT_K = {"inverse-sigmoid": 30, "exponential": 0.993, "linear": 0.005}


class ScheduledSampling:
    """Bengio et al. (2015): some inputs are the model's own words, and label t is still y_t.

    Each label keeps its position, so a latent model keeps its posterior and pays its KL as in ML.
    """

    def __init__(self, settings: ObjectiveSettings, tokenizer: Tokenizer) -> None:
        self.settings, self.unroller = settings, Unroller(settings, tokenizer)

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        rate = teacher_forcing(self.settings, progress)
        state = model.encode(batch.source, reference=batch.target)
        forced = self.unroller.draw_forced(batch.inputs, rate)
        (total, count, statistics), state = self._decode(model, batch, state, forced)
        statistics["teacher_forcing"] = total.new_full((), rate * count)  # logged per token
        latent = model.latent_terms(state, batch.target.mask)
        return with_kl(Loss(total, count, statistics), latent, progress, self.settings)

    def _decode(
        self, model: Model, batch: Batch, state: State, forced: Tensor
    ) -> tuple[Loss, State]:
        # No gradient passes through a choice, so the words are chosen first, and the pass that
        # learns takes all positions at once.
        fed = model.embed(self.unroller.mixed_inputs(model, state, batch.inputs, forced))
        hidden, state = model.decode(torch.where(forced[..., None], fed, fed.detach()), state)
        return word_loss(model, batch, hidden, self.settings), state


class DifferentiableSampling(ScheduledSampling):
    """Goyal, Dyer and Berg-Kirkpatrick (2017): the gradient also passes through each choice."""

    def _decode(
        self, model: Model, batch: Batch, state: State, forced: Tensor
    ) -> tuple[Loss, State]:
        labels = batch.target.ids.unsqueeze(-1)
        reading, _, state = self.unroller.unroll(model, state, batch.inputs, forced, labels)
        nll = -batch.unpadded(reading.log_probs).sum()
        uniform = -batch.unpadded(reading.mean_log_prob).sum()
        total = torch.lerp(nll, uniform, self.settings.label_smoothing)
        return Loss(total, len(batch.real), {"nll": nll.detach()}), state


def teacher_forcing(settings: ObjectiveSettings, progress: Progress) -> float:
    """Return how often scheduled sampling feeds the reference's word.

    The papers count checkpoints, c = 1, 2, ... Here c runs from 1 to 100 over the schedule's
    length, so that one k suits a run of any length.
    """
    if settings.schedule == "constant":
        return settings.teacher_forcing
    # Whichever is further on, so that a schedule longer than the run still ends with it.
    done = max(progress.fraction, progress.update / (settings.schedule_updates or math.inf))
    c = min(1 + math.floor(STAGES * done), STAGES)
    k = settings.k or _DEFAULT_K[settings.schedule]
    match settings.schedule:
        case "inverse-sigmoid":
            return k / (k + math.exp(c / k))
        case "exponential":
            return k**c
        case "linear":
            return max(0.5, 1 - k * c)


def check_schedule(settings: ObjectiveSettings) -> None:
    k, wants_large_k = settings.k, settings.schedule == "inverse-sigmoid"
    if k is not None and (k >= 1) != wants_large_k:
        raise InputError(
            f"The {settings.schedule} schedule needs objective.k "
            f"{'of at least' if wants_large_k else 'below'} 1, not {k:g}. "
            f"The default is {_DEFAULT_K[settings.schedule]:g}."
        )


def announce_scaling(settings: ObjectiveSettings, run: RunSettings) -> None:
    length = settings.schedule_updates
    if length and run.updates and length > run.updates:
        log.warning(
            f"The schedule of {length:,} updates is longer than the run, "
            f"and is scaled to its {run.updates:,} updates."
        )
    elif length and run.minutes:
        log.info(
            f"If {run.minutes:g} minutes hold fewer than {length:,} updates, "
            "the schedule is scaled to end with the run."
        )


@dataclass(frozen=True)
class SoftAligned:
    """Soft-aligned maximum likelihood (Xu, Niu and Carpuat 2019).

        a_tj = softmax_j(o_j[y_t])
        L_SA = -sum_t log sum_j a_tj p(y_t | the sample before j, x)
        L    = (1 - w) L_ML + w L_SA,  each a mean over its own tokens

    o_j are the logits at step j of a pass that is fed only the model's own words.
    """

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
