"""A language's file of markers, read and compiled. docs/markers.md describes the format."""

import functools
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator

Mark = Literal["formal", "informal", "plural", "unclear", "none"]

_FILES = files(__package__) / "languages"
_LIST = re.compile(r"\{([a-z_]+)\}")
_OF_THE_WORD = {"start", "opening", "capital", "small"}
_OF_THE_SOURCE = {"you", "your", "command", "plural", "third", "they", "her", "you_first"}


def _expand(pattern: str, lists: Mapping[str, str]) -> str:
    """Replace each {name} by a choice among that list's entries."""
    return _LIST.sub(
        lambda name: _expand(f"(?:{'|'.join(lists[name[1]].split())})", lists), pattern
    )


def _compiled(template: str) -> BeforeValidator:
    def compile_pattern(pattern: str, info: ValidationInfo) -> regex.Pattern[str]:
        expanded = _expand(pattern, info.context or {})
        return regex.compile(template.format(expanded), regex.IGNORECASE | regex.VERBOSE)

    return BeforeValidator(compile_pattern)


def _compile_word(pattern: str, info: ValidationInfo) -> re.Pattern[str]:
    # The long lists of verbs are here, and `re` compiles them several times faster.
    return re.compile(_expand(pattern, info.context or {}), re.VERBOSE)


Word = Annotated[re.Pattern[str], BeforeValidator(_compile_word)]
Anywhere = Annotated[regex.Pattern, _compiled("{}")]
Before = Annotated[regex.Pattern, _compiled(r"(?<=(?:(?<!\w)|(?!\w))(?:{})\s*)")]
After = Annotated[regex.Pattern, _compiled(r"\s*+(?:{})(?:(?<!\w)|(?!\w))")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)


class Rule(_Table):
    """Gives `mark` to a word in the right surroundings. The first rule that fits decides."""

    word: Word
    mark: Mark
    when: tuple[str, ...] = ()  # facts, each negated by a leading "!"
    before: Before | None = None
    not_before: Before | None = None
    after: After | None = None
    not_after: After | None = None


class Swap(_Table):
    """Informal forms, each with the formal ones that may stand in its place."""

    forms: tuple[tuple[Word, str], ...]
    when: tuple[str, ...] = ()
    verbs: bool = False  # if so, a capital inside a sentence shows a noun or name instead


class Grammar(_Table):
    lead_ins: Word | None = None  # words after which a clause has still not begun
    cues: dict[str, Anywhere] = {}
    rules: tuple[Rule, ...] = ()
    swaps: tuple[Swap, ...] = ()

    @model_validator(mode="after")
    def _facts_are_known(self) -> Self:
        known = {*_OF_THE_WORD, *self.cues, "marked", "source"}
        known |= {f"source.{cue}" for cue in _OF_THE_SOURCE}
        tables: tuple[Rule | Swap, ...] = (*self.rules, *self.swaps)
        if unknown := {fact.lstrip("!") for table in tables for fact in table.when} - known:
            raise ValueError(f"unknown facts {sorted(unknown)}; known are {sorted(known)}")
        return self


def described_languages() -> list[str]:
    names = (file.name for file in _FILES.iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


@functools.cache
def load_grammar(language: str) -> Grammar:
    tables: dict[str, Any] = tomllib.loads((_FILES / f"{language}.toml").read_text("utf-8"))
    lists = tables.pop("lists", {})
    return Grammar.model_validate(tables, context=lists)
