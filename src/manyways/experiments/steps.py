"""From a table to the steps that fill it, and the order in which they start."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from manyways.errors import InputError
from manyways.experiments.table import PLACES, SystemSpec, TableSpec, TestSpec, check_known, merged
from manyways.settings import Values, flatten

# From a table to the steps that fill it.
#
# A step is known by a fingerprint of its arguments, which name the steps that it needs by theirs.
# So equal steps of different seeds, tests or tables are one, and a change reaches all that follow.

PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_PART = re.compile(r"\{([\w-]+) */ *([1-9][0-9]*)\}")  # as {updates/2}, for a stage of a budget
# The arguments of `train` that would outrank a setting.
_RIVALS = {
    **dict.fromkeys(["run.updates", "run.minutes"], ("updates", "minutes")),
    "run.seed": ("seed",),
    "run.device": ("device",),
    "model.arch": ("arch",),
    "model.latent": ("latent",),
    "objective.name": ("objective",),
    "curriculum.name": ("curriculum",),
    "curriculum.scores": ("scores",),
}


@dataclass(frozen=True)
class ExperimentStep:
    folder: str  # its name and fingerprint
    action: str = field(compare=False)
    arguments: Values = field(compare=False)  # with only the placeholders of PLACES left
    needs: tuple["ExperimentStep", ...] = field(compare=False)

    @property
    def name(self) -> str:
        return self.folder.rpartition("-")[0]


@dataclass(frozen=True)
class Cell:
    """One system on one test, with all the seeds that give this same run."""

    system: str
    test: str
    seeds: list[int]
    fingerprint: str  # of all but the measures, so that a new column outdates no other
    step: ExperimentStep

    @property
    def key(self) -> str:
        return f"{self.system}/{self.test}/{self.seeds[0]}"


def plan_cells(table: TableSpec) -> list[Cell]:
    cells: dict[tuple[str, str, str], Cell] = {}
    for seed in dict.fromkeys(table.seeds):
        for system_name, test_name in _wanted(table, seed):
            scope = _Scope(table, table.tests[test_name], seed)
            try:
                cell = scope.cell(system_name, test_name)
            except InputError as error:
                raise InputError(f"{table.path}: systems.{system_name}: {error}") from None
            cells.setdefault((system_name, test_name, cell.fingerprint), cell).seeds.append(seed)
    return list(cells.values())


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Change each string in `value`. One that becomes a list inside a list is spliced in."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        items = [map_strings(item, change) for item in value]
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    return change(value) if isinstance(value, str) else value


def _wanted(table: TableSpec, seed: int) -> Iterator[tuple[str, str]]:
    for name, system in table.systems.items():
        if seed in (system.seeds or table.seeds):
            yield from ((name, test) for test in system.tests or table.tests)


def _fingerprint(*description: Any) -> str:
    text = json.dumps(description, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class _Scope:
    """What placeholders mean for one test and one seed."""

    def __init__(self, table: TableSpec, test: TestSpec, seed: int) -> None:
        self._table, self._test = table, test
        self._settings = {name: value for name, value in table.overrides.items() if "." in name}
        self._variables = table.variables | test.variables | {"seed": seed}
        self._variables |= {k: v for k, v in table.overrides.items() if k in self._variables}
        self._steps = table.steps | {
            name: {"run": "train"} | system.train
            for name, system in table.systems.items()
            if system.train is not None
        }

    def cell(self, system_name: str, test_name: str) -> Cell:
        test, system = self._test, self._table.systems[system_name]
        needs: list[ExperimentStep] = []
        arguments = test.model_dump(include={"corpus", "langs", "restyle"})
        arguments["model"] = _model(system_name, system)
        arguments["decode"] = flatten(self._table.decode) | flatten(system.decode)
        arguments = self._expand(arguments, needs, ())
        fingerprint = _fingerprint(arguments)
        arguments |= test.model_dump(include={"examples", "curves"})
        arguments |= {"measures": sorted(test.columns), "device": "{device}"}
        step = _step(f"{system_name}-on-{test_name}", "measure", arguments, needs)
        return Cell(system_name, test_name, [], fingerprint, step)

    def _expand(self, value: Any, needs: list[ExperimentStep], path: tuple[str, ...]) -> Any:
        """Fill the placeholders in `value`, adding the steps that they name to `needs`."""

        def fill(text: str) -> Any:
            if part := _PART.fullmatch(text):
                total = self._meaning(part[1], needs, path)
                if not isinstance(total, int) or total % int(part[2]):
                    raise InputError(f"{text} is not a whole number. Change {part[1]}.")
                return total // int(part[2])
            if whole := PLACEHOLDER.fullmatch(text):  # keeps the type of a number or a list
                return self._meaning(whole[1], needs, path)
            return PLACEHOLDER.sub(lambda found: str(self._meaning(found[1], needs, path)), text)

        return map_strings(value, fill)

    def _meaning(self, name: str, needs: list[ExperimentStep], path: tuple[str, ...]) -> Any:
        if name in PLACES:
            return f"{{{name}}}"
        _check_circle(name, path)
        check_known(name, [*self._variables, *self._steps], "unknown variable or step")
        if name in self._variables:
            return self._expand(self._variables[name], needs, (*path, name))
        own_needs: list[ExperimentStep] = []
        description = self._inherited(name, ())
        if not isinstance(action := description.pop("run", None), str):
            raise InputError(f'steps.{name} does not say what to do. Add run = "train" or another.')
        if action == "train":
            description = {"seed": "{seed}"} | description
        arguments = self._expand(description, own_needs, (*path, name))
        if action == "train":
            arguments = self._for_training(arguments)
        needs.append(_step(name, action, arguments, own_needs))
        return f"{{work}}/{needs[-1].folder}"

    def _inherited(self, name: str, path: tuple[str, ...]) -> Values:
        _check_circle(name, path)
        description = dict(self._steps[name])
        if isinstance(settings := description.get("settings"), dict):
            description["settings"] = flatten(settings)
        if (parent := description.pop("extends", None)) is None:
            return description
        check_known(parent, self._steps, f"{name} extends an unknown step")
        return merged(self._inherited(parent, (*path, name)), description)

    def _for_training(self, arguments: Values) -> Values:
        if not isinstance(settings := arguments.get("settings", {}), dict):
            raise InputError(f"settings is {settings!r}. Give a table of names and values.")
        overrides = self._settings
        if "from" in arguments:  # its shape is that of the model that it starts from
            arguments["from_model"] = arguments.pop("from")
            overrides = {
                name: value
                for name, value in overrides.items()
                if not name.startswith("model.") or name == "model.dropout"
            }
        replaced = {rival for name in overrides for rival in _RIVALS.get(name, ())}
        arguments = {name: value for name, value in arguments.items() if name not in replaced}
        return arguments | {"settings": {"run.device": "{device}"} | flatten(settings) | overrides}


def _step(name: str, action: str, arguments: Values, needs: list[ExperimentStep]) -> ExperimentStep:
    folder = f"{name}-{_fingerprint(action, arguments)}"
    return ExperimentStep(folder, action, arguments, tuple(dict.fromkeys(needs)))


def _model(name: str, system: SystemSpec) -> str | None:
    return system.model if system.train is None else f"{{{name}}}"


def _check_circle(name: str, path: tuple[str, ...]) -> None:
    if name in path:
        circle = " -> ".join([*path[path.index(name) :], name])
        raise InputError(f"{name} depends on itself: {circle}. Break the circle.")


# Which step starts next, so that no worker idles at the end while one long chain runs on.

# Rough costs on a GPU, where an update's time hardly depends on the model's size.
_STEP_SECONDS = 20.0
_UPDATE_SECONDS = 0.03
_UNKNOWN_UPDATES = 1000


class Urgency(NamedTuple):
    """The least goes first."""

    turn: int  # of the earliest seed that needs the step
    is_preparatory: bool  # a measure is quick, and stores a result that a stop would leave unknown
    lead: float  # minus the seconds of the longest chain that starts with the step


def urgencies(
    steps: Sequence[ExperimentStep], turns: Iterable[tuple[ExperimentStep, int]]
) -> dict[ExperimentStep, Urgency]:
    """Each of `steps` comes after its needs, and `turns` covers those that none of them needs."""
    earliest: dict[ExperimentStep, int] = {}
    for step, turn in turns:
        earliest[step] = min(turn, earliest.get(step, turn))
    after: dict[ExperimentStep, float] = {}
    found = {}
    for step in reversed(steps):
        turn, chain = earliest[step], _seconds(step) + after.get(step, 0)
        found[step] = Urgency(turn, step.action != "measure", -chain)
        for need in step.needs:
            earliest[need] = min(turn, earliest.get(need, turn))
            after[need] = max(chain, after.get(need, 0))
    return found


def _seconds(step: ExperimentStep) -> float:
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


def _given(step: ExperimentStep, setting: str, argument: str | None = None) -> Any:
    """A training's setting, or the argument that stands for it."""
    argument = argument or setting.partition(".")[2]
    return step.arguments.get(argument) or step.arguments["settings"].get(setting)


def _inherited(step: ExperimentStep, setting: str) -> Any:
    for need in step.needs:
        if need.action == "train" and step.arguments.get("from_model") == f"{{work}}/{need.folder}":
            return _inherited(need, setting)
    return _given(step, setting)
