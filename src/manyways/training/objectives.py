"""What training minimises. The loop sees only `Objective` and `Learner`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)
from torch import Tensor, nn

from manyways.models.batch import Batch
from manyways.models.protocol import LatentTerms, Model
from manyways.plugins import FORMS, is_plugin
from manyways.settings import Settings, Verbatim
from manyways.training.cross_entropy import cross_entropy

KL_RAMP_SHARE = 0.2
BUILT_IN = ("ml", "scheduled", "differentiable", "soft-aligned")
SCHEDULED = ("scheduled", "differentiable")

Schedule = Literal["inverse-sigmoid", "exponential", "linear", "constant"]


class ObjectiveSettings(Settings):
    name: Verbatim = Verbatim("ml")
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    kl_ramp: NonNegativeInt | None = None  # updates; None is a share of the budget
    kl_floor: NonNegativeFloat = 0.4  # nats a token that cost nothing; 0 is the paper's loss

    # The model's own words
    gamma: NonNegativeFloat = 0.5  # the scale of the Gumbel noise; 0 takes the likeliest word
    tau: PositiveFloat = 1.0  # the temperature of the softmax that carries the gradient
    straight_through: bool = True  # else the decoder is fed that softmax's mixture of words

    # Scheduled sampling
    schedule: Schedule = "inverse-sigmoid"
    k: PositiveFloat | None = None  # the schedule's parameter; None ends near a half
    schedule_updates: PositiveInt | None = None  # None is the whole run
    teacher_forcing: float = Field(0.5, ge=0, le=1)  # the constant schedule's rate

    # Soft alignment
    weight: float = Field(0.5, gt=0, le=1)  # of the soft-aligned loss; ML has the rest
    overrun: int = Field(3, ge=0, le=256)  # tokens by which a sample may outlast its reference

    @field_validator("name")
    @classmethod
    def _built_in_or_plugin(cls, name: str) -> str:
        if is_plugin(name):
            return name.strip()
        if (name := name.strip().lower().replace("_", "-")) not in BUILT_IN:
            raise ValueError(f"should be {', '.join(BUILT_IN)}, or your own as {FORMS}")
        return name

    @property
    def follows_budget(self) -> bool:
        return self.name in SCHEDULED and self.schedule != "constant"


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
