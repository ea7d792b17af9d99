"""The TOML file that describes a table."""

import difflib
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from manyways.errors import InputError
from manyways.experiments.measures import MEASURES
from manyways.settings import Values, read_toml

log = logging.getLogger(__name__)

PLACES = ("data", "work", "out", "device")  # filled in last, so no fingerprint depends on them

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*$")]  # it becomes part of a folder's name
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)]


class _Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class SystemSpec(_Spec):
    """A row. With neither `train` nor `model`, it copies its input."""

    title: str | None = None
    train: Values | None = None
    model: str | None = None
    engine: str | None = None  # the `module:name` of a function that opens an outside `model`
    decode: Values = Field(default_factory=dict)
    seeds: Seeds | None = None  # some of the table's
    tests: list[str] | None = None


class TestSpec(_Spec):
    """A test set, with the variables that hold while a system is trained for it and run on it."""

    title: str | None = None
    corpus: str
    langs: str = "{langs}"
    restyle: str | None = None  # the register to rewrite into
    variables: Values = Field(default_factory=dict)
    columns: dict[str, str] = Field(min_length=1)  # measures, with their headings
    examples: list[str] = Field(default_factory=list)
    curves: bool = False


class TableSpec(_Spec):
    path: Path
    included: list[Path]
    title: str
    seeds: Seeds = Field(default_factory=lambda: [1])
    reference: str | None = None
    variables: dict[Name, Any] = Field(default_factory=dict)
    overrides: Values = Field(default_factory=dict)  # of variables, and of training settings
    decode: Values = Field(default_factory=dict)  # for every system
    steps: dict[Name, Values] = Field(default_factory=dict)
    systems: dict[Name, SystemSpec] = Field(min_length=1)
    tests: dict[Name, TestSpec] = Field(min_length=1)

    @property
    def variable_names(self) -> set[str]:
        return set(self.variables).union(*(test.variables for test in self.tests.values()))


def read_tables(paths: Iterable[Path], overrides: Values) -> list[TableSpec]:
    """In `overrides`, a dotted name is a training setting, and any other is a variable."""
    tables = [_read_table(path, overrides) for path in dict.fromkeys(paths)]
    variables = {"seeds"}.union(*(table.variable_names for table in tables))
    for name in overrides:
        if "." not in name:
            check_known(name, variables, "--set: unknown variable")
    if len({table.path.stem for table in tables}) < len(tables):
        raise InputError("Two tables have the same file name, and so would their results.")
    return tables


def check_known(name: object, known: Iterable[str], complaint: str) -> None:
    if name not in (known := sorted(known)):
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known) or 'none'}."
        raise InputError(f"{complaint} {name!r}. {hint}")


def describe_error(error: ValidationError) -> str:
    problems = error.errors()
    # A misspelt key is also reported as a missing one, which says less.
    problem = next((one for one in problems if one["type"] == "extra_forbidden"), problems[0])
    place = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place}. Check its spelling."
    if problem["type"] == "missing":
        return f"{place} is missing. Add it."
    return f"{place}: {problem['msg'].lower()}, not {problem['input']!r}."


def deep_merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Values:
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = deep_merge(base[key], value) if nested else value
    return result


def _read_table(path: Path, overrides: Values) -> TableSpec:
    content = _read_toml(path, ()) | {"path": path, "overrides": overrides}
    try:
        table = TableSpec.model_validate(content)
        _check_names(table)
        if (seeds := overrides.get("seeds")) is not None:
            content["seeds"] = seeds if isinstance(seeds, list) else [seeds]
            table = TableSpec.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_error(error)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name, test in table.tests.items():
        if own := sorted(overrides.keys() & test.variables):
            log.warning(f"{path}: --set replaces the {', '.join(own)} of tests.{name} too.")
    return table


def _read_toml(path: Path, including: tuple[Path, ...]) -> Values:
    content = read_toml(path)
    if path.resolve() in including:
        raise InputError(f"{path} includes itself. Remove one `include`.")
    included = content.pop("include", [])
    names = included if isinstance(included, list) else [included]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{path}: include is {included!r}. Give a file's name, or a list of them.")
    base: Values = {}
    files: list[Path] = []
    for file in (path.parent / name for name in names):
        base = deep_merge(base, _read_toml(file, (*including, path.resolve())))
        files += [file, *base["included"]]
    return deep_merge(base, content) | {"included": files}


def _check_names(table: TableSpec) -> None:
    if table.reference is not None:
        check_known(table.reference, table.systems, "reference: unknown system")
    for name, system in table.systems.items():
        if system.train is not None and system.model is not None:
            raise InputError(f"systems.{name} has both train and model. Keep one.")
        if system.engine is not None and system.model is None:
            raise InputError(f"systems.{name} has an engine but no model for it to open. Add one.")
        if strays := [seed for seed in system.seeds or () if seed not in table.seeds]:
            raise InputError(f"systems.{name} has seed {strays[0]}. Add it to the table's seeds.")
        for test_name in system.tests or ():
            check_known(test_name, table.tests, f"systems.{name}: unknown test")
    for name, test in table.tests.items():
        for measure in test.columns:
            check_known(measure, MEASURES, f"tests.{name}: unknown measure")
    trained = [name for name, system in table.systems.items() if system.train is not None]
    names = [*PLACES, "seed", *table.variable_names, *table.steps, *trained]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{{{repeated[0]}}} would stand for two things. Rename one of them.")
