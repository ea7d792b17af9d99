"""Finding the forms of address in a text, and labelling it by them."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from langcodes import Language
from numpy.typing import NDArray

from manyways.formality.markers.grammar import Swap, described_languages
from manyways.formality.markers.matcher import TAG, Analysis, Matcher, Word, matcher_for
from manyways.formality.protocol import Label
from manyways.text.languages import REGISTERS, Register, opposite, standard_code
from manyways.text.words import Span

_ONLY_A_SOURCE = {"en"}  # one "you" for everybody
_SCORES: dict[Label, float] = {"formal": 1.0, "informal": -1.0, None: 0.0}
# An elided word keeps its apostrophe, so that "t'" can become "vous".
_TOKEN = re.compile(r"\w+(?:'(?=\w))?|\S")
_FORM_TOKEN = re.compile(r"\w+'?|\S")


class Address(NamedTuple):
    """The words by which a text speaks to someone. With no spans at all, it speaks to nobody."""

    formal: tuple[Span, ...] = ()
    informal: tuple[Span, ...] = ()
    unclear: tuple[Span, ...] = ()  # may be address, but what was given does not tell
    plural: bool = False  # informal plural forms, although no source shows several people

    def has(self, register: Register) -> bool:
        return bool(self.formal if register == "formal" else self.informal)

    @property
    def register(self) -> Label:
        if bool(self.formal) == bool(self.informal):
            return None
        return "formal" if self.formal else "informal"

    @property
    def kind(self) -> str:
        """Sum it up as formal, informal, plural, mixed, unclear or nobody."""
        if self.formal and self.informal:
            return "mixed"
        if self.plural:
            return "plural"
        return self.register or ("unclear" if self.unclear else "nobody")


class Markers:
    """The labeller of one language. A source, where given, settles what the text leaves open."""

    def __init__(self, matcher: Matcher, source_matcher: Matcher | None = None) -> None:
        self.language = matcher.language
        self.source_language = source_matcher.language if source_matcher else None
        self._matcher = matcher
        self._source_matcher = source_matcher

    def find(self, text: str, source: str | None = None) -> Address:
        origin = self._read_source(source)
        analysis = Analysis(self._matcher, text, origin)
        if not (marks := analysis.marks):
            return Address()
        if len(analysis.text) != len(text):
            at = _letters_read(text)
            marks = {(at[start][0], at[end - 1][1]): mark for (start, end), mark in marks.items()}

        def spans(*kinds: str) -> tuple[Span, ...]:
            return tuple(span for span, mark in marks.items() if mark in kinds)

        plural = "plural" in marks.values() and not (origin and origin.shows("plural"))
        return Address(spans("formal"), spans("informal", "plural"), spans("unclear"), plural)

    def label(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Label]:
        if sources is None:
            return [self.find(text).register for text in texts]
        return [self.find(*pair).register for pair in zip(texts, sources, strict=True)]

    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        return np.array([_SCORES[label] for label in self.label(texts, sources)], np.float64)

    def differ_only_in_address(self, one: str, other: str) -> bool:
        """Tell whether these are one sentence in the two registers, in either order."""
        first, second = Analysis(self._matcher, one), Analysis(self._matcher, other)
        orders = (first, second), (second, first)
        return any(self._differ_in_address(*order, REGISTERS) for order in orders)

    def is_restyled(self, original: str, rewrite: str, register: Register) -> bool:
        """Tell whether `rewrite` is `original`, which may be mixed, put wholly into `register`."""
        old, new = Analysis(self._matcher, original), Analysis(self._matcher, rewrite)
        informal, formal = (old, new) if register == "formal" else (new, old)
        return self._differ_in_address(informal, formal, [opposite(register)])

    def source_addresses(self, source: str) -> bool | None:
        """Tell whether `source` speaks to someone, or None if its language has no file."""
        if self._source_matcher is None:
            return None
        analysis = Analysis(self._source_matcher, source)
        return analysis.shows("you") or analysis.shows("command")

    def source_says_you(self, source: str) -> bool:
        """Tell whether `source` has a second person, which is surer than a seeming command."""
        return self.source_shows(source, "you")

    def source_shows(self, source: str | None, cue: str) -> bool:
        """Tell whether there is a source that can be read, and it has one of `SOURCE_CUES`."""
        analysis = self._read_source(source)
        return analysis is not None and analysis.shows(cue)

    def _read_source(self, source: str | None) -> Analysis | None:
        if self._source_matcher is None or not source or source.isspace():
            return None
        return Analysis(self._source_matcher, source)

    def _differ_in_address(
        self, informal: Analysis, formal: Analysis, must_change: Sequence[Register]
    ) -> bool:
        """Tell whether the two differ in address, and no register in `must_change` is in both."""
        return (
            not {"formal", "unclear"}.isdisjoint(formal.marks.values())
            and not ("informal" in must_change and formal.starts_of("informal"))
            and not ("formal" in must_change and informal.starts_of("formal"))
            and _can_swap(informal, formal, self._matcher.grammar.swaps, must_change)
        )


def markers_for(language: str, source_language: str | None = None) -> Markers | None:
    """Return None for a language without markers. A source language without any is ignored."""
    matcher = _matcher_for_code(language)
    if matcher is None or not matcher.grammar.rules:
        return None
    return Markers(matcher, _matcher_for_code(source_language) if source_language else None)


def marked_languages() -> list[str]:
    return [code for code in described_languages() if code not in _ONLY_A_SOURCE]


def _matcher_for_code(code: str) -> Matcher | None:
    language = Language.get(standard_code(code) or "und")
    if language.language not in described_languages():
        return None
    return matcher_for(language.language, language.territory)


def _letters_read(text: str) -> list[Span]:
    """Locate in `text` each character that the rules read: those of its NFC form, less tags."""
    letters = (one for one in regex.finditer(rf"({TAG.pattern})|\X", text) if not one[1])
    return [one.span() for one in letters for _ in unicodedata.normalize("NFC", one[0])]


def _can_swap(
    informal: Analysis, formal: Analysis, swaps: Sequence[Swap], must_change: Container[Register]
) -> bool:
    """Tell whether keeping or swapping each token of `informal` can spell `formal`.

    No token may be merely kept if it has the mark of a register in `must_change`. Reading the
    other sentence is not enough: beside "Sie", a kept "Warte" no longer counts as an imperative.
    """
    tokens = list(_TOKEN.finditer(formal.text))
    wanted = [token[0] for token in tokens]
    if wanted == _TOKEN.findall(informal.text) or formal.shows("garbled"):
        return False
    informal_only = informal.starts_of("informal") if "informal" in must_change else set()
    formal_only = formal.starts_of("formal") if "formal" in must_change else set()
    shared = {at: one[0] for at, one in enumerate(tokens) if one.start() not in formal_only}
    words = {word.span[0]: word for word, _ in informal.words()}
    # How many tokens are spelt so far, and whether a verb must still change with its subject.
    reached = {(0, informal.count("subject") > formal.count("subject"))}
    for token in _TOKEN.finditer(informal.text):
        may_stay = token.start() not in informal_only
        further = {
            (at + 1, owed) for at, owed in reached if may_stay and shared.get(at) == token[0]
        }
        if word := words.get(token.start()):
            further |= {
                (at + len(form), owed and not is_verb)
                for form, is_verb in _formal_forms(token[0], word, informal, swaps)
                for at, owed in reached
                if _spells(form, wanted[at : at + len(form)], word.start, formal.has_case)
            }
        if not (reached := further):
            return False
    return (len(wanted), False) in reached


def _formal_forms(
    token: str, word: Word, analysis: Analysis, swaps: Sequence[Swap]
) -> Iterator[tuple[list[str], bool]]:
    for swap in swaps:
        if (swap.verbs and analysis.is_capital(word)) or not analysis.meets(swap, word):
            continue
        for pattern, templates in swap.forms:
            if found := pattern.fullmatch(token.lower()):
                for form in found.expand(templates).split("|"):
                    yield _FORM_TOKEN.findall(form), swap.verbs


def _spells(form: list[str], tokens: list[str], at_start: bool, has_case: bool) -> bool:
    """Capitals count: "Sie" is not "sie", and "Ihr" is not "ihr"."""
    if form == tokens or (at_start and [form[0].capitalize(), *form[1:]] == tokens):
        return True
    return not has_case and [*map(str.casefold, form)] == [*map(str.casefold, tokens)]
