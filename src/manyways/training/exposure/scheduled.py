"""Scheduled sampling: some inputs are the model's own words, and label t is still y_t.

Each label keeps its position, so a latent model keeps its posterior and pays its KL as in ML.
"""

import torch
from torch import Tensor

from manyways.models.batch import Batch
from manyways.models.protocol import Model, State
from manyways.models.tokenizer import Tokenizer
from manyways.training.exposure.schedule import teacher_forcing
from manyways.training.exposure.unrolling import Unroller
from manyways.training.objectives import Loss, ObjectiveSettings, Progress, with_kl, word_loss


class ScheduledSampling:
    """Bengio et al. (2015)."""

    def __init__(self, settings: ObjectiveSettings, tokenizer: Tokenizer) -> None:
        self.settings, self.unroller = settings, Unroller(settings, tokenizer)

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        rate = teacher_forcing(self.settings, progress)
        state = model.encode(batch.source, reference=batch.target)
        forced = self.unroller.draw_forced(batch.inputs, rate)
        (total, count, statistics), state = self._decode(model, batch, state, forced)
        statistics["teacher_forcing"] = total.new_full((), rate * count)  # the log divides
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
