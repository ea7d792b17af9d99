"""From the settings to an objective: one of ours, or a plug-in."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from manyways.errors import InputError
from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.models.tokenizer import Tokenizer
from manyways.plugins import Plugin, is_plugin
from manyways.settings import Values
from manyways.training.metrics import is_reserved
from manyways.training.objectives.exposure import (
    DifferentiableSampling,
    ScheduledSampling,
    SoftAligned,
    check_schedule,
)
from manyways.training.objectives.likelihood import Loss, MaximumLikelihood, Objective, Progress
from manyways.training.settings import SCHEDULED, ObjectiveSettings, TrainSettings

_BUILDERS: dict[str, Callable[[ObjectiveSettings, Tokenizer], Objective]] = {
    "ml": lambda settings, _: MaximumLikelihood(settings),
    "scheduled": ScheduledSampling,
    "differentiable": DifferentiableSampling,
    "soft-aligned": SoftAligned,
}
_RELAXED = ("differentiable", "soft-aligned")
# The objectives that use each setting. All of them use the others.
_USED_BY = {
    "gamma": ("scheduled", *_RELAXED),
    **dict.fromkeys(["tau", "straight_through"], _RELAXED),
    **dict.fromkeys(["schedule", "k", "schedule_updates", "teacher_forcing"], SCHEDULED),
    **dict.fromkeys(["weight", "overrun"], ("soft-aligned",)),
}


def build_objective(settings: TrainSettings, tokenizer: Tokenizer) -> Objective:
    chosen = settings.objective
    if chosen.name in _BUILDERS:
        return _BUILDERS[chosen.name](chosen, tokenizer)
    plugin = Plugin.parse(chosen.name)
    build = _load_builder(plugin)
    with plugin.explaining("cannot be built"):
        objective = build(chosen, tokenizer, **plugin.options)
    if isinstance(objective, nn.Module) and any(w.requires_grad for w in objective.parameters()):
        raise InputError(f"Plug-in {plugin} has weights, but only the model's can be trained.")
    plugin.check_call(objective, "model", "batch", "progress", with_options=False)
    return _CheckedObjective(plugin, objective)


def check_objective(settings: TrainSettings) -> None:
    """Refuse what makes no sense, before any corpus is read."""
    chosen = settings.objective
    if is_plugin(chosen.name):  # which may use any setting
        _load_builder(Plugin.parse(chosen.name))
    else:
        _refuse_unused(chosen)
    check_schedule(chosen)
    if chosen.name == "soft-aligned" and chosen.weight == 1:
        raise InputError(
            "The soft-aligned loss ignores word order, so it cannot train a model alone. "
            "Give objective.weight a value below 1."
        )


def check_resumed_objective(stored: TrainSettings, asked: Values) -> None:
    """A run's folder may come from anywhere, so only the user can ask to run a plug-in."""
    name = stored.objective.name
    if is_plugin(name) and asked.get("objective.name") != name:
        raise InputError(
            f"This run's objective is the plug-in {name!r}, and a stored run never imports code "
            "by itself. If you trust that code, name it again with --objective."
        )


def _refuse_unused(settings: ObjectiveSettings) -> None:
    defaults = ObjectiveSettings().flat()
    changed = [name for name, value in settings.flat().items() if value != defaults[name]]
    for name in changed:
        if settings.name not in _USED_BY.get(name, _BUILDERS):
            raise InputError(
                f"Objective {settings.name} has no use for objective.{name}. Leave it out, or "
                f"choose --objective {' or '.join(_USED_BY[name])}."
            )
        if settings.schedule == "constant" and name in ("k", "schedule_updates"):
            raise InputError(
                f"A constant schedule has no use for objective.{name}. "
                "Set its rate with objective.teacher_forcing."
            )
        if settings.schedule != "constant" and name == "teacher_forcing":
            raise InputError(
                f"The {settings.schedule} schedule sets the rate of teacher forcing itself. "
                "Add objective.schedule=constant, or leave objective.teacher_forcing out."
            )


def _load_builder(plugin: Plugin) -> Callable[..., Objective]:
    build = plugin.load()
    plugin.check_call(build, "settings", "tokenizer")
    return build


@dataclass(frozen=True)
class _CheckedObjective:
    """Explains a plug-in's wrong result, which would otherwise fail somewhere in the loop."""

    plugin: Plugin
    objective: Objective

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        match loss := self.objective(model, batch, progress):
            case Loss(Tensor(ndim=0, requires_grad=True), int(count), dict(figures)) if count > 0:
                kept = {name: self._statistic(name, value) for name, value in figures.items()}
                return loss._replace(statistics=kept)
        raise InputError(
            f"Plug-in {self.plugin} must return Loss(total, count, statistics): a scalar tensor "
            "with a gradient, a positive int and a dict of tensors."
        )

    def _statistic(self, name: object, value: object) -> Tensor:
        subject = f"Plug-in {self.plugin} gave the statistic {name!r}"
        if not isinstance(name, str) or is_reserved(name):
            raise InputError(f"{subject}, a name that the log cannot take. Rename it.")
        try:
            # The log adds these up, and must not keep every update's graph alive.
            return torch.as_tensor(value).detach().sum()
        except (TypeError, ValueError, RuntimeError):
            kind = type(value).__name__
            raise InputError(f"{subject} as a {kind}. Give a number or a tensor.") from None
