"""Everything that a program may rely on, found from the code itself."""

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
from manyways.api.reranking import NbestSettings
from manyways.checking.settings import CheckSettings
from manyways.cli.main import app
from manyways.corpus.domain import SelectSettings
from manyways.engines.export import ExportSettings
from manyways.evaluation.systems import EvaluateSettings
from manyways.server.routes import deepl, libretranslate, pages, status
from manyways.server.settings import ServeSettings
from manyways.settings import Settings
from manyways.training.settings import TrainSettings
from manyways.translation.settings import TranslateSettings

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

# Reached only through the fields of other results.
NESTED = [
    "evaluation.metrics:Score",
    "evaluation.likelihood:Likelihood",
    "evaluation.metrics:Coverage",
    "evaluation.matched:MatchedShares",
    "evaluation.matched:Share",
    "evaluation.metrics:LePoD",
]
INTERNAL = {
    "Pair": {"source_codes", "target_codes", "cells", "is_plural_form", "shared", "context"}
    | {"characters"},
    "Traits": {"batch", "max_words", "slow", "knows_corpus_only", "reads_text", "options"},
}

# As docs/objectives.md and docs/detectors.md promise: each name, with its members if not all.
FOR_PLUGINS = {
    "training.objectives:Loss": None,
    "training.objectives:Progress": None,
    "training.objectives:ObjectiveSettings": [],
    "training.objectives:MaximumLikelihood": None,
    "training.objectives:word_loss": None,
    "training.objectives:with_kl": None,
    "models.protocol:Model": None,
    "models.protocol:Tokens": None,
    "models.protocol:Forced": None,
    "models.protocol:LatentTerms": None,
    "models.batch:Batch": None,
    "models.tokenizer:Tokenizer": ["padding", "start", "end", "banned", "target_tags", "decode"],
    "divergence.detectors.protocol:Assessment": None,
    "divergence.detectors.protocol:Traits": None,
    "divergence.detectors.material:Material": ["languages", "settings", "labelled", "sample"],
    "divergence.detectors.state:State": [],
    "divergence.detectors.state:from_json": None,
    "divergence.detectors.state:to_json": None,
    "divergence.settings:DetectorSettings": [],
}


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
    for name, command in typer.main.get_command(app).commands.items():
        hints = typing.get_type_hints(inspect.unwrap(command.callback))
        flags = [_flag(parameter, hints[parameter.name]) for parameter in command.params]
        found[name] = command.help, sorted(flags, key=lambda flag: flag.name.startswith("-"))
    return found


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
    routers = deepl.router, libretranslate.router, status.router, pages.read_pages()
    found = (route for router in routers for route in router.routes)
    return sorted(
        f"{method} {route.path}"
        for route in found
        if not route.path.startswith("/static/")
        for method in route.methods
    )


def resolve(name):
    return pkgutil.resolve_name(f"manyways.{name}")


def python_names():
    nested = {name.partition(":")[2]: resolve(name) for name in NESTED}
    return {name: getattr(manyways, name) for name in manyways.__all__} | nested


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
    hidden = INTERNAL.get(kind.__name__, ())
    return {n: member for n, member in found.items() if n[0] != "_" and n not in hidden}


def parameters(function):
    return [p for p in inspect.signature(function).parameters.values() if p.name != "self"]


def spelled(annotation):
    """A type as source code would write it."""
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    text = re.sub(r"Optional\[(.*)\]$", r"\1 | None", re.sub(r"\b(\w+\.)+(?=\w)", "", text))
    return re.sub(r"'(\w+)'", r'"\1"', re.sub(r"<\w+ '(\w+)'>", r"\1", text))


def promises():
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
        yield from _promises_of(f"python {name}", thing, is_built=name == "Pair")
    for name, only in FOR_PLUGINS.items():
        yield from _promises_of(f"plug-in {name}", resolve(name), only, is_built=only is None)


def _promises_of(name, thing, only=None, is_built=False):
    yield name
    if inspect.isfunction(thing):
        yield from _calls(name, parameters(thing))
    elif inspect.isclass(thing) and only != []:
        public = members(thing)
        if is_built and (dataclasses.is_dataclass(thing) or issubclass(thing, tuple)):
            yield from _calls(name, [p for p in parameters(thing) if p.name in public])
        for member in only or public:
            if isinstance(thing, enum.EnumType):
                yield f"{name}.{member} = {public[member]}"
            elif inspect.isfunction(public[member]):
                yield from _promises_of(f"{name}.{member}", public[member])
            else:
                yield f"{name}.{member}"


def _calls(name, taken):
    for place, parameter in enumerate(taken, 1):
        where = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{place}: "
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({where}{parameter.name}{default})"
