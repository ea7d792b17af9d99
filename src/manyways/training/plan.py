"""Picking a model size, vocabulary, dropout and schedule for a corpus and a budget.

Whatever the user gave is kept, and the other choices are made round it.
"""

import math
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from manyways.models.manifest import ModelSettings
from manyways.networks.base import Weights
from manyways.settings import Values
from manyways.training.settings import (
    KL_RAMP_SHARE,
    MIN_VALIDATION_GAP,
    VALIDATION_SHARE,
    TrainSettings,
)

_BYTES_PER_TOKEN = 3.5
_EFFICIENCY = {"cpu": 0.45, "cuda": 0.05}  # training's share of the matrix-product rate
_DEFAULT_EPOCHS = 20
MIN_PLANNED_UPDATES = 200  # shorter runs are planned alike, so that one can extend another
_FEW_UPDATES, _SHORT_RUN = 1500, 5000  # updates
_FINE_TUNING_RATE = 5e-4
# Each dimension of z adds noise, and few are needed to carry the floor's share of a nat.
_LATENT_SIZE, _KL_FLOOR = 16, 0.3
# More costs less accuracy and gives less variety, of which an LSTM's samples have less to spare.
_LATENT_DROPOUT = {"transformer": 0.8, "lstm": 0.6}


class Size(NamedTuple):
    width: int
    layers: int  # on each side of a Transformer
    vocabulary: int
    batch_tokens: int
    learning_rate: float
    min_corpus: float  # target tokens that the corpus must hold for this size to help
    min_budget: float  # target tokens that the run must get through

    def values(self) -> Values:
        return {
            "model.width": self.width,
            "model.encoder_layers": self.layers,
            "model.decoder_layers": self.layers,
            "model.vocabulary": self.vocabulary,
            "data.batch_tokens": self.batch_tokens,
            "optimizer.learning_rate": self.learning_rate,
        }


SIZES = (
    Size(128, 2, 4000, 2048, 1e-2, 0, 0),
    Size(192, 2, 4000, 2048, 6e-3, 1e5, 3e6),
    Size(256, 3, 8000, 4096, 4e-3, 5e5, 1e7),
    Size(512, 4, 16_000, 8192, 2e-3, 1e7, 1.5e8),
    Size(768, 6, 32_000, 16_384, 1.5e-3, 1e8, 1.5e9),
)


@dataclass(frozen=True)
class Resources:
    """The size of the corpus and the speed of the device."""

    pairs: int
    bytes: int  # of both sides
    device: str
    flops: float  # of matrix products, each second; used only for a budget in minutes

    @property
    def tokens(self) -> float:
        """An estimate of the target tokens in one epoch."""
        return self.bytes / 2 / _BYTES_PER_TOKEN + self.pairs


def plan(given: Values, resources: Resources, base: ModelSettings | None = None) -> TrainSettings:
    """Complete `given`. With a `base` model to fine-tune, only the schedule is left to pick."""
    fixed = {f"model.{name}": value for name, value in base.flat().items()} if base else {}
    if base:
        fixed["optimizer.learning_rate"] = _FINE_TUNING_RATE
    else:
        fixed = _for_latents(TrainSettings.parse(given).model, given)
    for size in reversed(SIZES):
        picked = _with_widths(size.values() | fixed | given)
        settings = TrainSettings.parse(picked)
        updates = _expected_updates(settings, resources)
        tokens = updates * batch_tokens(settings, resources)
        if resources.tokens >= size.min_corpus and tokens >= size.min_budget:
            break
    if not (settings.run.minutes or settings.run.updates):
        picked["run.updates"] = updates
    if settings.run.minutes and updates < _FEW_UPDATES and resources.device == "cpu" and not base:
        # So little time goes further in more and smaller steps.
        picked |= {"data.batch_tokens": size.batch_tokens // 2} | given
        settings = TrainSettings.parse(picked)
        updates = _expected_updates(settings, resources)
    updates = max(updates, MIN_PLANNED_UPDATES)
    epochs = updates * batch_tokens(settings, resources) / resources.tokens
    schedule: Values = {
        "model.dropout": _dropout(epochs),
        "optimizer.warmup": min(updates // 20, 1000),
        # Early on, gradients change too quickly for a long average.
        "optimizer.momentum": 0.85 if updates < _SHORT_RUN else 0.95,
    }
    if not settings.run.minutes:  # else `updates` is a guess, and these two follow the clock
        gap = int(round(VALIDATION_SHARE * updates, -1))
        schedule["run.validate_every"] = min(max(gap, MIN_VALIDATION_GAP), 5000)
        schedule["objective.kl_ramp"] = min(int(KL_RAMP_SHARE * updates), 20_000)
    if base:
        schedule["objective.kl_ramp"] = 0  # the base has been through its ramp
    if settings.model.relative_posterior:  # its KL starts at 0, so it needs no ramp
        schedule |= {"objective.kl_ramp": 0, "objective.kl_floor": _KL_FLOOR}
    return TrainSettings.parse(picked | schedule | for_objective(settings) | given)


def _for_latents(model: ModelSettings, given: Values) -> Values:
    """SDEC gets a relative posterior and latent dropout, unless another posterior is asked for."""
    is_default = model.latent == "word" and model.flow == "none" and not model.residual_posterior
    if not given.get("model.relative_posterior", is_default):
        return {"model.relative_posterior": False}
    return {
        "model.relative_posterior": True,
        "model.latent_dropout": _LATENT_DROPOUT[model.arch],
        "model.latent_size": max(_LATENT_SIZE, model.latent_factors),
    }


def for_objective(settings: TrainSettings) -> Values:
    """Other objectives may lower likelihood, so it neither stops a run nor picks weights."""
    return {} if settings.objective.name == "ml" else {"run.patience": 0, "run.keep": "last"}


def batch_tokens(settings: TrainSettings, resources: Resources) -> float:
    """Real target tokens in a batch."""
    data = settings.data
    pairs = min(data.batch_pairs or resources.pairs, resources.pairs)
    return min(0.9 * data.batch_tokens, pairs * resources.tokens / resources.pairs)


def describe_plan(settings: TrainSettings, shape: str, trained: Weights) -> str:
    model, optimizer, run = settings.model, settings.optimizer, settings.run
    parameters = sum(weight.numel() for weight in trained.values())
    budget = f"{run.minutes:g} minutes" if run.minutes else f"{run.updates:,} updates"
    if settings.objective.name != "ml":  # without its folder, for this goes into the model card
        budget += f" of the objective {PurePath(settings.objective.name).name}"
    if settings.curriculum.name != "none":
        budget += f" in the curriculum {settings.curriculum.name}"
    return (
        f"Model: {shape}, dropout {model.dropout:g}, "
        f"{parameters / 1e6:.1f}M parameters.\n"
        f"Schedule: {budget}, batches of {settings.data.batch_tokens:,} tokens, {optimizer.name} "
        f"at {optimizer.learning_rate:g}, {optimizer.warmup:,} warm-up updates, then "
        f"{optimizer.schedule}."
    )


def describe_network(model: ModelSettings) -> str:
    if model.arch == "lstm":
        shape = f"LSTM of {model.hidden} units, embeddings of width {model.width}"
    else:
        shape = f"Transformer {model.encoder_layers}+{model.decoder_layers} of width {model.width}"
    if model.latent != "none":
        shape += f", a latent variable of size {model.latent_size} for each {model.latent}"
    if model.latent_factors > 1:
        shape += f" in {model.latent_factors} factors"
    if model.flow != "none":
        shape += f", a flow on the {model.flow}"
    return f"{shape}, vocabulary {model.vocabulary:,}"


def _with_widths(values: Values) -> Values:
    """Add the sizes that follow from the width."""
    width = int(values["model.width"])
    return {
        "model.heads": max(
            (n for n in range(1, width // 64 + 1) if width % (2 * n) == 0), default=1
        ),
        "model.feed_forward": 3 * width,
        "model.hidden": 2 * width,
        "model.attention": min(width, 256),
    } | values


def _expected_updates(settings: TrainSettings, resources: Resources) -> int:
    if settings.run.updates:
        return settings.run.updates
    if settings.run.minutes:
        operations = settings.run.minutes * 60 * resources.flops * _EFFICIENCY[resources.device]
        # Forward and backward cost six operations for each weight and token.
        tokens = operations / (6 * _weights(settings.model))
        return math.ceil(tokens / batch_tokens(settings, resources))
    return max(round(_DEFAULT_EPOCHS * resources.tokens / batch_tokens(settings, resources)), 500)


def _weights(model: ModelSettings) -> float:
    """Roughly, the weights that each token passes through."""
    width, hidden = model.width, model.hidden
    if model.arch == "lstm":
        body = 12 * width * hidden + 7 * hidden**2
    else:
        layer = 4 * width**2 + 3 * width * model.feed_forward
        body = model.encoder_layers * layer + model.decoder_layers * (layer + 4 * width**2)
    return (body + width * model.vocabulary) * (1 if model.latent == "none" else 1.4)


def _dropout(epochs: float) -> float:
    """Dropout only slows a run that never sees a pair often enough to memorise it."""
    steps = ((3, 0.0), (6, 0.05), (15, 0.1), (40, 0.2))
    return next((rate for limit, rate in steps if epochs < limit), 0.3)
