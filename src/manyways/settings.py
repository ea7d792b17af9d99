"""How settings are read and checked. Each group of them lives beside the code it sets."""

import difflib
import functools
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NewType, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from manyways.errors import InputError, first_line
from manyways.files import MAX_LINE, UTF8, read_lines

MAX_DEPTH = 20  # of TOML, which is walked by recursion

Values = dict[str, Any]  # dotted names to values: {"model.width": 256}
Verbatim = NewType("Verbatim", str)  # a setting whose letter case matters


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _normalise(cls, value: Any, info: ValidationInfo) -> Any:
        """Most text settings are one of a few lower-case words, and a list needs no brackets."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if get_origin(kind) is tuple:
            return _as_list(value, of_names=str in get_args(kind))
        keeps_case = any(one in (Path, Verbatim) for one in (kind, *get_args(kind)))
        return value.lower() if isinstance(value, str) and not keeps_case else value

    @classmethod
    def parse(cls, values: Mapping[str, Any], **arguments: Any) -> Self:
        """Build from nested or dotted values, and over them any `arguments` that are not None."""
        flat = flatten(values) | given(arguments)
        cls._check_names(flat)
        try:
            return cls.model_validate(_nest(flat))
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(str(part) for part in problem["loc"])
            rule = problem["msg"].removeprefix("Value error, ")
            found = "" if isinstance(problem["input"], dict) else f", not {problem['input']!r}"
            raise InputError(f"Setting {name}: {rule[0].lower()}{rule[1:]}{found}.") from None

    @classmethod
    def validated(cls, values: Values) -> Values:
        """Return just the `values` given, checked and in their proper types."""
        parsed = cls.parse(values).flat()
        return {name: parsed[name] for name in values}

    @classmethod
    def _check_names(cls, names: Iterable[str]) -> None:
        known = _setting_names(cls)
        for name in names:
            if name not in known:
                close = [full for full in known if full.endswith(f".{name}")]
                close = close or difflib.get_close_matches(name, known, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}."
                raise InputError(f"Unknown setting {name!r}. {hint}")

    def flat(self) -> Values:
        return flatten(self.model_dump(mode="json"))


@functools.cache
def _setting_names(kind: type[Settings]) -> list[str]:
    return list(kind().flat())


def _as_list(value: Any, *, of_names: bool) -> Any:
    """Split text at commas. The items of a list may be paths, which keep theirs."""
    if of_names and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    if isinstance(value, str):
        parts = (value.lower() if of_names else value).split(",")
        return [part.strip() for part in parts if part.strip()]
    return [value] if isinstance(value, int | float | Path) else value


def flatten(values: Mapping[str, Any], prefix: str = "") -> Values:
    flat: Values = {}
    for key, value in values.items():
        name = prefix + key.strip().lower().replace("-", "_")
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def given(values: Mapping[str, Any]) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def _nest(flat: Values) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        *sections, key = name.split(".")
        table = nested
        for section in sections:
            table = table.setdefault(section, {})
        table[key] = value
    return nested


def read_settings(path: Path) -> Values:
    return flatten(read_toml(path))


def read_toml(path: Path) -> Values:
    text = ""
    for line in read_lines(path, UTF8):  # as TOML requires
        text += f"{line}\n"
        if len(text) > MAX_LINE:
            raise InputError(f"{path} has over {MAX_LINE:,} characters. Name a file of settings.")
    try:
        return _parse_toml(text)
    except ValueError as error:
        raise InputError(f"{path}: {first_line(error)}. Write it in TOML: name = value.") from None


def _parse_toml(text: str) -> Values:
    with suppress(RecursionError):
        if _depth(content := tomllib.loads(text)) <= MAX_DEPTH:
            return content
    raise ValueError(f"tables or lists are nested over {MAX_DEPTH} deep")


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def parse_assignments(assignments: Iterable[str]) -> Values:
    """Read `name=value` pairs. A value is TOML; lists need no brackets, nor strings quotes."""
    values: Values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"Cannot read the setting {assignment!r}. Write it as name=value.")
        values[name] = _parse_value(text)
    return flatten(values)


def _parse_value(text: str) -> Any:
    for spelling in (text, f"[{text}]"):
        with suppress(ValueError):
            return _parse_toml(f"value = {spelling}")["value"]
    return text.strip()
