"""Checking a request to adapt a pretrained model, and picking its schedule."""

import logging
import math
from typing import TYPE_CHECKING

from manyways.errors import InputError
from manyways.settings import Values
from manyways.training.plan import Situation, batch_tokens, for_objective
from manyways.training.settings import TrainSettings
from manyways.training.split import Holding

if TYPE_CHECKING:
    from manyways.networks.pretrained import PretrainedNetwork

log = logging.getLogger(__name__)

# Validating a large model is slow, so few pairs are held out. Their verdict decides whether the
# result is kept at all, so a small memory gives up a large share.
HOLDING = Holding(size=200, share=0.2, min_sources=21, samples_given=True)

_SMALL = 1000  # pairs
# T5's weights are ten to a hundred times as large as the other families'.
_RATES = {"lora": {"t5": 1e-3, "other": 3e-4}, "full": {"t5": 3e-4, "other": 3e-5}}
_BATCH_TOKENS = {"cpu": 768, "cuda": 4096}
_MIN_BATCHES = 6  # in an epoch
_EFFICIENCY = {"cpu": 0.5, "cuda": 0.05}  # training's share of the matrix-product rate
_VALIDATIONS = 5  # in a run that is shorter than as many epochs


def check_adaptation(values: Values, base: str | None, is_pretrained: bool) -> None:
    """Refuse settings that do not apply, before anything is downloaded."""
    if not is_pretrained:
        for name in (name for name in values if name.startswith("adaptation.")):
            raise InputError(f"{name} applies only --from a Hugging Face model. Leave it out.")
        return
    if values.get("model.latent", "none") != "none":
        raise InputError(
            f"{base} cannot take latent variables: its decoder was pretrained without a place for "
            "them. Leave --latent out and vary it with --alternatives, or train without --from."
        )
    if values.get("run.storage") == "int8":
        raise InputError("An adapted model is stored for transformers to read. Drop run.storage.")
    harmless = {"model.dropout": values.get("model.dropout"), "model.latent": "none"}
    harmless["model.arch"] = "transformer"
    for name, value in values.items():
        if name.startswith("model.") and harmless.get(name) != value:
            raise InputError(
                f"{base} has a shape of its own, which fine-tuning cannot change. "
                f"Leave {name} out, or train without --from."
            )
        if name in ("adaptation.rank", "adaptation.alpha") and _method(values) == "full":
            raise InputError(f"{name} is LoRA's, and adaptation.method is full. Leave one out.")


def plan_adaptation(
    given: Values, situation: Situation, network: "PretrainedNetwork"
) -> TrainSettings:
    """Complete `given`, as `plan` does for our own models."""
    if situation.pairs < _SMALL:
        log.warning(
            f"The corpus is small: {situation.pairs:,} pairs can teach some terms and style, and "
            "validate only roughly. Expect little change; a few thousand pairs do much more."
        )
    family = network.model.config.model_type
    rates = _RATES[_method(given)]
    picked = {
        "model.dropout": 0.0,
        "data.batch_tokens": _BATCH_TOKENS[situation.device],
        "data.batch_pairs": math.ceil(situation.pairs / _MIN_BATCHES),
        "objective.label_smoothing": 0.0,
        "optimizer.name": "adam",
        "optimizer.learning_rate": rates.get(family, rates["other"]),
        "optimizer.weight_decay": 0.0,
        "run.patience": 3,
        "run.average": 2,
    }
    settings = TrainSettings.parse(picked | given)
    _check_fit(settings, network)
    per_update = batch_tokens(settings, situation)
    epoch = math.ceil(situation.tokens / per_update)
    if minutes := settings.run.minutes:
        operations = 60 * minutes * situation.flops * _EFFICIENCY[situation.device]
        # A frozen weight needs no gradient, which leaves four operations a token of the six.
        cost = (4 if _method(given) == "lora" else 6) * network.size
        updates = math.ceil(operations / cost / per_update)
    else:
        updates = settings.run.updates or max(2 * epoch, min(5 * epoch, 200))
        picked["run.updates"] = updates
    picked |= {
        "data.max_length": min(settings.data.max_length, _longest(settings, network)),
        "optimizer.warmup": min(updates // 20, epoch, 200),
        # A small memory is memorised in a few epochs, whatever the budget.
        "run.validate_every": max(min(updates // _VALIDATIONS, epoch, 2000), 5),
    }
    return TrainSettings.parse(picked | for_objective(settings) | given)


def _method(values: Values) -> str:
    return values.get("adaptation.method", "lora")


def _longest(settings: TrainSettings, network: "PretrainedNetwork") -> int:
    objective = settings.objective  # whose samples may outlast their references
    return network.max_tokens - (0 if objective.name == "ml" else objective.overrun)


def _check_fit(settings: TrainSettings, network: "PretrainedNetwork") -> None:
    longest = _longest(settings, network)
    if "max_length" in settings.data.model_fields_set and settings.data.max_length > longest:
        raise InputError(f"This model has {longest} positions to train on. Lower data.max_length.")
    if settings.formality.enabled and not network.shares_vocabulary:
        raise InputError(
            "This model has a vocabulary for each language, so it cannot learn tags that both "
            "sides share. Leave --formality out, or choose a model with one vocabulary."
        )
