"""Which step starts next, so that no worker idles at the end while one long chain runs on."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from manyways.experiments.steps import Step

# Rough costs on a GPU, where an update's time hardly depends on the model's size.
_STEP_SECONDS = 20.0
_UPDATE_SECONDS = 0.03
_UNKNOWN_UPDATES = 1000


class Urgency(NamedTuple):
    """The least goes first."""

    turn: int  # of the earliest seed that needs the step
    is_preparatory: bool  # a measure is quick, and stores a result that a stop would leave unknown
    lead: float  # minus the seconds of the longest chain that starts with the step


def urgencies(steps: Sequence[Step], turns: Iterable[tuple[Step, int]]) -> dict[Step, Urgency]:
    """Each of `steps` comes after its needs, and `turns` covers those that none of them needs."""
    earliest: dict[Step, int] = {}
    for step, turn in turns:
        earliest[step] = min(turn, earliest.get(step, turn))
    after: dict[Step, float] = {}
    found = {}
    for step in reversed(steps):
        turn, chain = earliest[step], _seconds(step) + after.get(step, 0)
        found[step] = Urgency(turn, step.action != "measure", -chain)
        for need in step.needs:
            earliest[need] = min(turn, earliest.get(need, turn))
            after[need] = max(chain, after.get(need, 0))
    return found


def _seconds(step: Step) -> float:
    if step.action != "train":
        return _STEP_SECONDS
    if minutes := _given(step, "run.minutes"):
        return 60 * float(minutes)
    slowdowns = (
        _inherited(step, "model.arch") == "lstm",
        _inherited(step, "model.latent") == "word",
        _given(step, "objective.name", "objective") not in (None, "ml"),
    )
    updates = float(_given(step, "run.updates") or _UNKNOWN_UPDATES)
    return _STEP_SECONDS + updates * _UPDATE_SECONDS * 2.0 ** sum(slowdowns)


def _given(step: Step, setting: str, argument: str | None = None) -> Any:
    """A training's setting, or the argument that stands for it."""
    argument = argument or setting.partition(".")[2]
    return step.arguments.get(argument) or step.arguments["settings"].get(setting)


def _inherited(step: Step, setting: str) -> Any:
    for need in step.needs:
        if need.action == "train" and step.arguments.get("from_model") == f"{{work}}/{need.folder}":
            return _inherited(need, setting)
    return _given(step, setting)
