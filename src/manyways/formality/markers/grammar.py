"""A language's file of markers. docs/contributing.md describes the format.

A sentence meets few of the hundreds of patterns, so each is compiled at its first use.
"""

import functools
import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal, NamedTuple, Self

import regex
from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationInfo, model_validator

from manyways.text.patterns import lazy_pattern

# "third" is a form of the third person: formal, unless the text also has an informal form.
AddressMark = Literal["formal", "informal", "plural", "third", "unclear", "none"]

_FILES = files(__package__) / "languages"
_LIST = re.compile(r"\{([a-z_]+)\}")
_WORD_FACTS = ("start", "opening", "capital", "small", "marked")
# What a source may show. Where its file lacks a cue, the one named beside it stands in.
SOURCE_CUES = {
    "you": None,
    "your": "you",
    "you_first": None,
    "you_subject": None,
    "you_asked": None,
    "first_person": None,
    "command": None,
    "description": None,
    "plural": None,
    "third": None,
    "third_first": None,
    "they": "third",
    "her": "third",
    "his": "third",
    "he": "third",
    "other": "third",
}


class Fact(NamedTuple):
    """A condition, written `name`, `scope.name`, or with a leading "!" for its opposite."""

    scope: str  # "source", "region", or empty for the word and its text
    name: str
    wanted: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        scope, _, name = text.removeprefix("!").rpartition(".")
        return cls(scope, name, not text.startswith("!"))


def _expand(pattern: str, lists: Mapping[str, str]) -> str:
    """Replace each {name} by a choice among that list's entries."""

    def choice(name: re.Match[str]) -> str:
        if name[1] not in lists:
            raise ValueError(f"there is no list named {name[1]}")
        return _expand(f"(?:{'|'.join(lists[name[1]].split())})", lists)

    return _LIST.sub(choice, pattern)


def _word_pattern(pattern: str, info: ValidationInfo) -> re.Pattern[str]:
    # The long lists of verbs are in these, and `re` compiles them faster than `regex` does.
    return lazy_pattern(re.compile, _expand(pattern, info.context or {}), re.VERBOSE)


def _text_pattern(frame: str) -> PlainValidator:
    def compiled(pattern: str, info: ValidationInfo) -> regex.Pattern[str]:
        expanded = frame.format(_expand(pattern, info.context or {}))
        return lazy_pattern(regex.compile, expanded, regex.IGNORECASE | regex.VERBOSE)

    return PlainValidator(compiled)


_EDGE = r"(?:(?<!\w)|(?!\w))"  # anywhere but inside a word
Facts = tuple[Annotated[Fact, PlainValidator(Fact.parse)], ...]
WordPattern = Annotated[re.Pattern[str], PlainValidator(_word_pattern)]
Anywhere = Annotated[regex.Pattern[str], _text_pattern("{}")]
Before = Annotated[regex.Pattern[str], _text_pattern(rf"(?<={_EDGE}(?:{{}})\s*)")]
After = Annotated[regex.Pattern[str], _text_pattern(rf"\s*+(?:{{}}){_EDGE}")]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Condition(_Section):
    """What must be true of a word's place and surroundings."""

    when: Facts = ()
    before: Before | None = None
    not_before: Before | None = None
    after: After | None = None
    not_after: After | None = None


class MarkerRule(Condition):
    """Gives `mark` to a word. The first rule that fits decides."""

    word: WordPattern
    mark: AddressMark


class Swap(Condition):
    """Informal forms, each with the formal ones that may stand in its place."""

    forms: tuple[tuple[WordPattern, str], ...]
    verbs: bool = False  # if so, a capital inside a sentence shows a noun or name instead


class Grammar(_Section):
    lead_ins: WordPattern | None = None  # words after which a clause has still not begun
    cues: dict[str, Anywhere] = {}
    rules: tuple[MarkerRule, ...] = ()
    swaps: tuple[Swap, ...] = ()

    @classmethod
    def parse(cls, toml: str) -> Self:
        tables: dict[str, Any] = tomllib.loads(toml)
        lists = tables.pop("lists", {})
        return cls.model_validate(tables, context=lists)

    @model_validator(mode="after")
    def _facts_are_known(self) -> Self:
        known = {"": [*_WORD_FACTS, *self.cues], "source": ["given", *SOURCE_CUES]}
        conditions: tuple[Condition, ...] = (*self.rules, *self.swaps)
        for scope, name, _ in (fact for each in conditions for fact in each.when):
            if scope != "region" and name not in known.get(scope, ()):
                raise ValueError(f"there is no fact named {name}")
        return self


def described_languages() -> list[str]:
    names = (file.name for file in _FILES.iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


@functools.cache
def load_grammar(language: str) -> Grammar:
    return Grammar.parse((_FILES / f"{language}.toml").read_text("utf-8"))
