"""What to translate for one string, and how to put the translations together.

A message with ICU's `plural` or `select` is translated branch by branch, as whole sentences, and
its plurals get the target language's categories.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from manyways.formats.po.messages import Form, Message
from manyways.formats.strings.plurals import (
    counts_by_category,
    form_to_translate,
    is_one_language,
    source_category,
)
from manyways.formats.strings.tree import CATEGORIES
from manyways.formats.units import Draft, DraftError, SourceText, Translations
from manyways.text.languages import Languages
from manyways.text.syntax import find_markup, overwrite
from manyways.text.syntax.gettext_flags import FormatFlag
from manyways.text.words import has_letters

_LOST = "No translation kept the placeholders, so the key is left untranslated."
_MAX_NESTING = 6
_COUNT = "{n.count}"  # stands for a plural's number, under a name that tells `Message` so

_SYNTAX = re.compile(
    r"""(?P<choice>\{\s*+(?P<subject>[\w.]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,
        (?:\s*+offset:\s*+\d++)?) | \{[^{}]*+\} | (?P<brace>[{}])""",
    re.VERBOSE,
)
_BRANCH = re.compile(r"(\s*+)(=?[\w-]++)(\s*+\{)")
_CLOSING = re.compile(r"\s*+\}")
# To ICU, the apostrophe of `l'{name}` starts a quotation. Doubling it would show in Flutter.
_ELISION = re.compile(r"(?<=[^\W\d])'(?=\{(?!\{)|[<#])")


class _Branch(NamedTuple):
    before: str  # the white space before its selector
    after: str  # from the selector to the brace
    parts: "list[str | _Choice]"  # texts and choices in turn, with a text first and last


class _Choice(NamedTuple):
    opening: str
    subject: str
    kind: str
    branches: dict[str, _Branch]  # by their selectors
    closing: str


class StringMessage:
    """A string, or one form of a plural."""

    def __init__(self, form: Form, syntax: FormatFlag | None, languages: Languages) -> None:
        self._form, self._syntax, self._languages = form, syntax, languages
        parsed = _parse(form.message, 0, 0) if "{" in form.message else None
        is_icu = parsed and parsed[1] == len(form.message) and len(parsed[0]) > 1
        self._parts = parsed[0] if parsed and is_icu else None

    def texts(self) -> list[SourceText]:
        found: list[SourceText] = []

        def collect(form: Form) -> str:
            found.extend(Message(form, self._syntax).texts)
            return form.message

        self._build(collect)
        return found

    def draft(self, translations: Translations) -> Draft:
        warnings: list[str] = []
        copies: list[bool] = []

        def translate(form: Form) -> str:
            message = Message(form, self._syntax)
            if (draft := message.draft(translations)) is None:
                raise DraftError(_LOST)
            warnings.extend(warning.replace(_COUNT, "#") for warning in draft.warnings)
            copies.append(translations(message.texts[-1]).text == message.texts[-1].text)
            if self._syntax or _ELISION.search(form.message):
                return draft.text
            return _ELISION.sub("’", draft.text)

        text = self._build(translate)
        if all(copies) and is_one_language(self._languages):
            text = self._form.message
        return Draft(text, tuple(warnings))

    def _build(self, translate: Callable[[Form], str]) -> str:
        def words(form: Form) -> str:
            """A date's pattern, a separator or a switch has nothing to translate."""
            prose = overwrite(form.message, find_markup(form.message), " ")
            is_prose = has_letters(prose) and form.message not in ("true", "false")
            return translate(form) if is_prose else form.message

        return self._message(self._parts, words, "") if self._parts else words(self._form)

    def _message(self, parts: list[str | _Choice], words: Callable[[Form], str], count: str) -> str:
        """`count` is how the plural round this message spells its number."""
        choices = [part for part in parts if isinstance(part, _Choice)]
        texts = [part for part in parts if isinstance(part, str)]
        if len(choices) == 1 and has_letters("".join(texts)) and "#" not in "".join(texts):
            return self._choice(_taking_in(choices[0], *texts), words, count)
        masks = [f"{{choice.{at}}}" for at in range(len(choices))]
        frame = "".join(text + mask for text, mask in zip(texts, [*masks, ""], strict=True))
        frame = _unmasked(words(Form(_masked(frame, count))), count)
        spelled = {
            mask: self._choice(choice, words, count)
            for mask, choice in zip(masks, choices, strict=True)
        }
        if sorted(re.findall(r"\{choice\.\d+\}", frame)) != sorted(masks):
            raise DraftError(_LOST)
        return re.sub(r"\{choice\.\d+\}", lambda mask: spelled[mask[0]], frame)

    def _choice(self, choice: _Choice, words: Callable[[Form], str], count: str) -> str:
        old, is_ordinal = dict(choice.branches), choice.kind == "selectordinal"
        selectors = list(old)
        if choice.kind != "select":
            has_sign = any("#" in part for part in old["other"].parts if isinstance(part, str))
            count, selectors = "#" if has_sign else f"{{{choice.subject}}}", self._selectors(choice)
            if "=1" in old:
                old.setdefault("one", old["=1"])
        plain = {name: _masked(str(branch.parts[0]), count) for name, branch in old.items()}
        is_plain = all(len(branch.parts) == 1 for branch in old.values())
        # The first branch may be set off from the choice in another way than the rest.
        spaces = [branch.before for branch in choice.branches.values()]
        branches = []
        for at, name in enumerate(selectors):
            is_form = choice.kind != "select" and name in CATEGORIES
            like = source_category(name, old, self._languages, is_ordinal) if is_form else name
            if is_form and is_plain:
                form = form_to_translate(name, plain, self._languages, is_ordinal, self._syntax)
                text = _unmasked(words(form), count)
            else:
                text = self._message(old[like].parts, words, count)
            branches.append(f"{spaces[-1 if at else 0]}{name}{old[like].after}{text}}}")
        return choice.opening + "".join(branches) + choice.closing

    def _selectors(self, choice: _Choice) -> list[str]:
        counts = counts_by_category(self._languages.target, choice.kind == "selectordinal")
        # Flutter uses a `zero` in any language.
        exact = [
            name
            for name in choice.branches
            if name not in CATEGORIES or (name == "zero" and name not in counts)
        ]
        # A form is not needed if exact ones serve all its counts, as `=1` does for German's `one`.
        return exact + [
            category
            for category, served in counts.items()
            if category in choice.branches
            or not (served and all(f"={count}" in exact for count in served))
        ]


def _masked(text: str, count: str) -> str:
    return text.replace(count, _COUNT) if count else text


def _unmasked(text: str, count: str) -> str:
    return text.replace(_COUNT, count) if count else text


def _taking_in(choice: _Choice, before: str, after: str) -> _Choice:
    """Move the words round a choice into each branch, since they may have to agree with it."""
    branches = {}
    for name, branch in choice.branches.items():
        parts = [before + str(branch.parts[0]), *branch.parts[1:]]
        branches[name] = branch._replace(parts=[*parts[:-1], str(parts[-1]) + after])
    return choice._replace(branches=branches)


def _parse(text: str, at: int, depth: int) -> tuple[list[str | _Choice], int] | None:
    """Read a message up to its closing brace or its end. Return None for what is not ICU's."""
    parts: list[str | _Choice] = []
    start = at
    while (found := _SYNTAX.search(text, at)) and found["brace"] != "}":
        at = found.end()
        if found["brace"] or depth > _MAX_NESTING:
            return None
        if not found["choice"]:
            continue
        branches = {}
        while branch := _BRANCH.match(text, at):
            if (inner := _parse(text, branch.end(), depth + 1)) is None:
                return None
            branches[branch[2]], at = _Branch(branch[1], branch[3], inner[0]), inner[1] + 1
        if "other" not in branches or not (closing := _CLOSING.match(text, at)):
            return None
        choice = _Choice(found[0], found["subject"], found["kind"], branches, closing[0])
        parts += [text[start : found.start()], choice]
        start = at = closing.end()
    end = found.start() if found else len(text)
    return [*parts, text[start:end]], end
