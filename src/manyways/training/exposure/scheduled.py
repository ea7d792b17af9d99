"""Scheduled sampling: some inputs are the model's own words, and label t is still y_t.

Each label keeps its position, so a latent model keeps its posterior and pays its KL as in ML.
"""

from dataclasses import dataclass

import torch

from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.models.tokenizer import Tokenizer
from manyways.training.exposure.schedule import teacher_forcing
from manyways.training.exposure.unrolling import Unroller
from manyways.training.objectives import Loss, ObjectiveSettings, Progress, with_kl, word_loss


@dataclass(frozen=True)
class ScheduledSampling:
    """Bengio et al. (2015).

    No gradient passes through a choice, so the words are chosen first, and the pass that learns
    takes all positions at once.
    """

    settings: ObjectiveSettings
    tokenizer: Tokenizer

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        unroller = Unroller(self.settings, self.tokenizer)
        rate = teacher_forcing(self.settings, progress)
        state = model.encode(batch.source, reference=batch.target)
        forced = unroller.draw_forced(batch.inputs, rate)
        fed = model.embed(unroller.mixed_inputs(model, state, batch.inputs, forced))
        hidden, state = model.decode(torch.where(forced[..., None], fed, fed.detach()), state)
        loss = _logging_rate(word_loss(model, batch, hidden, self.settings), rate)
        return with_kl(loss, model.latent_terms(state, batch.target.mask), progress, self.settings)


@dataclass(frozen=True)
class DifferentiableSampling:
    """Goyal, Dyer and Berg-Kirkpatrick (2017): the gradient also passes through each choice."""

    settings: ObjectiveSettings
    tokenizer: Tokenizer

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        unroller = Unroller(self.settings, self.tokenizer)
        rate = teacher_forcing(self.settings, progress)
        state = model.encode(batch.source, reference=batch.target)
        forced = unroller.draw_forced(batch.inputs, rate)
        labels = batch.target.ids.unsqueeze(-1)
        reading, _, state = unroller.unroll(model, state, batch.inputs, forced, labels)
        nll = -batch.unpadded(reading.log_probs).sum()
        uniform = -batch.unpadded(reading.mean_log_prob).sum()
        total = torch.lerp(nll, uniform, self.settings.label_smoothing)
        loss = _logging_rate(Loss(total, len(batch.real), {"nll": nll.detach()}), rate)
        return with_kl(loss, model.latent_terms(state, batch.target.mask), progress, self.settings)


def _logging_rate(loss: Loss, rate: float) -> Loss:
    summed = loss.total.new_full((), rate * loss.count)  # the log divides by the count
    return loss._replace(statistics=loss.statistics | {"teacher_forcing": summed})
