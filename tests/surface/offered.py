"""The flags, settings, routes and Python names that the code offers.

Run as a module, this prints the lines that surface.txt lacks. Add those that a release documents.
"""

import dataclasses
import enum
import functools
import inspect
import pkgutil
import re
import types
import typing
from typing import Literal, NamedTuple

import typer

import manyways
from manyways.api.rerank import NbestSettings
from manyways.checking.settings import CheckSettings
from manyways.cli.main import app
from manyways.corpus.domain import SelectSettings
from manyways.engines.export import ExportSettings
from manyways.evaluation.systems import EvaluateSettings
from manyways.server.app import ROUTERS
from manyways.server.routes import status
from manyways.server.settings import ServeSettings
from manyways.settings import Settings
from manyways.training.settings import TrainSettings
from manyways.translation.settings import TranslateSettings
from tests.support import FIXTURES

SETTINGS = {
    "check": CheckSettings,
    "select": SelectSettings,
    "train": TrainSettings,
    "translate": TranslateSettings,
    "rerank": NbestSettings,
    "evaluate": EvaluateSettings,
    "export": ExportSettings,
    "serve": ServeSettings,
}

# The names that docs/objectives.md and docs/detectors.md offer to plug-ins.
FOR_PLUGINS = [
    "training.objectives:Loss",
    "training.objectives:Progress",
    "training.objectives:ObjectiveSettings",
    "training.objectives:MaximumLikelihood",
    "training.objectives:word_loss",
    "training.objectives:with_kl",
    "models.protocol:Model",
    "models.protocol:Tokens",
    "models.protocol:Forced",
    "models.protocol:LatentTerms",
    "models.batch:Batch",
    "models.tokenizer:Tokenizer",
    "divergence.detectors.protocol:Assessment",
    "divergence.detectors.protocol:Traits",
    "divergence.detectors.material:Material",
    "divergence.detectors.state:State",
    "divergence.detectors.state:from_json",
    "divergence.detectors.state:to_json",
    "divergence.settings:DetectorSettings",
]


class Flag(NamedTuple):
    name: str  # an option's, or an argument's in capitals
    value: str  # what follows an option
    choices: tuple[str, ...]
    required: bool
    repeats: bool
    help: str


def choices_of(annotation):
    if typing.get_origin(annotation) is Literal:
        return tuple(map(str, typing.get_args(annotation)))
    return tuple(choice for part in typing.get_args(annotation) for choice in choices_of(part))


def commands():
    """From each command's name to its help and its flags, arguments first."""
    found = {}
    for name, command in _leaves(typer.main.get_command(app)):
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        flags = [_flag(parameter, hints[parameter.name]) for parameter in command.params]
        found[name] = command.help, sorted(flags, key=lambda flag: flag.name.startswith("-"))
    return found


def _leaves(group, prefix=""):
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        yield from _leaves(command, f"{name} ") if is_group else [(prefix + name, command)]


def _flag(parameter, annotation):
    choices, spelling = choices_of(annotation), parameter.opts[0]
    if not spelling.startswith("-"):
        spelling, value = parameter.metavar or spelling.upper(), ""
    else:
        value = "" if parameter.is_flag else parameter.metavar or "|".join(choices) or "VALUE"
    repeats = parameter.multiple or parameter.nargs == -1
    return Flag(spelling, value, choices, parameter.required, repeats, parameter.help)


def settings_of(group, prefix=""):
    """From each dotted name to its pydantic field."""
    found = {}
    for name, field in group.model_fields.items():
        is_group = inspect.isclass(field.annotation) and issubclass(field.annotation, Settings)
        found |= settings_of(field.annotation, f"{name}.") if is_group else {prefix + name: field}
    return found


def own_settings(command):
    """Leave out those that a command shares with `translate`."""
    group = SETTINGS[command]
    shared = TranslateSettings.model_fields if TranslateSettings in group.__mro__[1:] else ()
    return {name: field for name, field in settings_of(group).items() if name not in shared}


def routes():
    routers = *ROUTERS, status.read_pages()
    found = (route for router in routers for route in router.routes)
    return sorted(
        f"{method} {route.path}"
        for route in found
        if not route.path.startswith("/static/")
        for method in route.methods
    )


def python_names():
    exported = {name: getattr(manyways, name) for name in manyways.__all__}
    results = manyways.Evaluation | manyways.RatingTable
    return exported | {kind.__name__: kind for kind in _classes_in(results)}


def _classes_in(annotation):
    """Yield our classes that a type mentions, and those of their fields."""
    parts = typing.get_args(annotation)
    if inspect.isclass(annotation) and annotation.__module__.startswith("manyways"):
        yield annotation
        parts = inspect.get_annotations(annotation).values()
    for part in parts:
        yield from _classes_in(part)


def members(kind):
    """From a class's public names to a field's type, a function, a property or an enum's value."""
    if issubclass(kind, enum.Enum):
        return {member.name: member.value for member in kind}
    found = {}
    for base in (base for base in kind.__mro__[::-1] if base.__module__.startswith("manyways")):
        found |= inspect.get_annotations(base)
        found |= {
            name: member
            for name, member in vars(base).items()
            if isinstance(member, types.FunctionType | property | functools.cached_property)
        }
    return {name: member for name, member in found.items() if not name.startswith("_")}


def parameters(function):
    return [p for p in inspect.signature(function).parameters.values() if p.name != "self"]


def spelled(annotation):
    """A type as source code would write it."""
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    text = re.sub(r"Optional\[(.*)\]$", r"\1 | None", re.sub(r"\b(\w+\.)+(?=\w)", "", text))
    return re.sub(r"'(\w+)'", r'"\1"', re.sub(r"<\w+ '(\w+)'>", r"\1", text))


def lines():
    """One line for each thing offered. A line holds all that a caller could depend on."""
    yield "manyways --version"
    for command, (_, flags) in commands().items():
        for place, flag in enumerate(flags, 1):
            name = flag.name if flag.name.startswith("-") else f"argument {place}"
            traits = {"VALUE": flag.value, "required": flag.required, "repeats": flag.repeats}
            yield " ".join(["manyways", command, name, *(t for t, has in traits.items() if has)])
            yield from (f"manyways {command} {name} {choice}" for choice in flag.choices)
    for command in SETTINGS:
        for name, field in own_settings(command).items():
            yield f"setting {command} {name}"
            yield from (f"setting {command} {name}={one}" for one in choices_of(field.annotation))
    yield from (f"route {route}" for route in routes())
    for name, thing in python_names().items():
        yield from _lines_of(f"python {name}", thing)
    for name in FOR_PLUGINS:
        yield from _lines_of(f"plug-in {name}", pkgutil.resolve_name(f"manyways.{name}"))


def _lines_of(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _calls(name, parameters(thing))
    elif inspect.isclass(thing):
        if dataclasses.is_dataclass(thing) or issubclass(thing, tuple):
            yield from _calls(name, parameters(thing))
        for member, value in members(thing).items():
            if isinstance(thing, enum.EnumType):
                yield f"{name}.{member} = {value}"
            elif inspect.isfunction(value):
                yield from _lines_of(f"{name}.{member}", value)
            else:
                yield f"{name}.{member}"


def _calls(name, taken):
    for place, parameter in enumerate(taken, 1):
        where = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}: "
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({where}{parameter.name}{default})"


def promised():
    listed = (FIXTURES / "surface.txt").read_text(encoding="utf-8").splitlines()
    return {line for line in listed if not line.startswith("#")}


if __name__ == "__main__":
    print(*sorted(set(lines()) - promised()), sep="\n")
