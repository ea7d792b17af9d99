"""What training minimises. The loop sees only `Objective` and `Learner`."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pydantic import Field, NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.settings import Settings
from manyways.training.cross_entropy import cross_entropy

KL_RAMP_SHARE = 0.2


class ObjectiveSettings(Settings):
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    kl_ramp: NonNegativeInt | None = None  # updates; None is a share of the budget
    kl_floor: NonNegativeFloat = 0.4  # nats a token that cost nothing; 0 is the paper's loss


class Progress(NamedTuple):
    update: int  # how many have been made
    fraction: float  # of the budget


class Loss(NamedTuple):
    total: Tensor  # summed over the batch
    count: int  # type: ignore[assignment]  # what to divide it by
    statistics: dict[str, Tensor]  # summed likewise, for the log


class Objective(Protocol):
    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss: ...


class Learner(nn.Module):
    """Runs an objective inside one `forward`, which is all that DistributedDataParallel sees."""

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__()
        self.model = model
        self.objective = objective

    def forward(self, batch: Batch, progress: Progress) -> Loss:
        return self.objective(self.model, batch, progress)


@dataclass(frozen=True)
class MaximumLikelihood:
    """Cross-entropy, which for a latent model becomes the negative ELBO."""

    settings: ObjectiveSettings

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        forced = model.force(batch.source, batch.inputs, batch.target)
        labels = batch.unpadded(batch.target.ids)
        logits = model.logits(batch.unpadded(forced.hidden))
        total, nll = cross_entropy(logits, labels, self.settings.label_smoothing)
        if forced.latent is None:
            return Loss(total, len(labels), {"nll": nll})
        kl = forced.latent.kl.sum()
        total = total + kl_penalty(kl, len(labels), progress, self.settings)
        return Loss(total, len(labels), {"nll": nll, "kl": kl.detach()})


def kl_penalty(kl: Tensor, tokens: int, progress: Progress, settings: ObjectiveSettings) -> Tensor:
    """Return beta * max(KL, floor * tokens), for a KL summed over the batch.

    The ramp of Schulz, Aziz and Cohn (2018), section 4.1, and the free bits of Kingma et al.
    (2016). The reconstruction term has the same denominator, so batch size changes no weight.
    """
    if settings.kl_ramp is None:
        beta = progress.fraction / KL_RAMP_SHARE
    else:
        beta = progress.update / settings.kl_ramp if settings.kl_ramp else 1
    return min(beta, 1) * kl.clamp(min=settings.kl_floor * tokens)
