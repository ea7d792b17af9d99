"""Applying a language's rules to the words of one text."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from manyways.formality.markers.grammar import (
    SOURCE_CUES,
    AddressMark,
    Condition,
    Fact,
    MarkerRule,
    load_grammar,
)
from manyways.text.languages import Register
from manyways.text.words import Span

_TOKEN = re.compile(r"(\w+)|(?<!\S)/[\w/.-]*\w|[\S\n]")  # a word, a path or a sign
TAG = re.compile(r"</?g\d+/?>")  # as an engine keeps them; they part no words
_ENDS_A_SENTENCE = frozenset(".!?…:—\n")
_MAY_START_A_SENTENCE = frozenset("\"'„“”‚‘«»‹›([¿¡–-*•>")
_OPENS_A_CLAUSE = frozenset(",;")
_OPENING = Fact.parse("opening")
_START = Fact.parse("start")
_REMEMBERED_WORDS = 1 << 17


class Word(NamedTuple):
    text: str
    span: Span
    start: bool  # of a sentence or quotation, where any word has a capital
    opening: bool  # of a clause, where an imperative would stand


class _WordRules(NamedTuple):
    lead_in: bool
    at_opening: tuple[MarkerRule, ...]
    elsewhere: tuple[MarkerRule, ...]


class Matcher:
    """A grammar, with a cache of the rules that concern each word. Most words have none."""

    def __init__(self, language: str, region: str | None = None) -> None:
        self.grammar = load_grammar(language)
        self.language = language
        self.region = region
        self.look_up = functools.lru_cache(_REMEMBERED_WORDS)(self._look_up)

    def _look_up(self, word: str) -> _WordRules:
        word = word.lower()
        lead_ins = self.grammar.lead_ins
        rules = [rule for rule in self.grammar.rules if rule.word.fullmatch(word)]
        elsewhere = [rule for rule in rules if not {_START, _OPENING} & set(rule.when)]
        lead_in = bool(lead_ins and lead_ins.fullmatch(word))
        return _WordRules(lead_in, _effective_rules(rules), _effective_rules(elsewhere))


@functools.lru_cache(maxsize=32)
def matcher_for(language: str, region: str | None = None) -> Matcher:
    return Matcher(language, region)


def _effective_rules(rules: list[MarkerRule]) -> tuple[MarkerRule, ...]:
    """Leave out the rules behind one that always fits, and any last ones that mark nothing."""
    reached = []
    for rule in rules:
        reached.append(rule)
        surroundings = (rule.before, rule.after, rule.not_before, rule.not_after)
        if set(rule.when) <= {_OPENING} and not any(surroundings):
            break
    while reached and reached[-1].mark == "none":
        reached.pop()
    return tuple(reached)


class Analysis:
    """One text in one language. Each fact is worked out only when a rule asks for it."""

    def __init__(self, matcher: Matcher, text: str, source: "Analysis | None" = None) -> None:
        composed = unicodedata.normalize("NFC", TAG.sub("", text))
        self.text = composed.replace("’", "'").replace("ʼ", "'").replace("‑", "-")
        self.has_case = not (text.islower() or text.isupper())
        self._matcher = matcher
        self._source = source
        self._cues: dict[str, bool] = {}

    @functools.cached_property
    def marks(self) -> dict[Span, AddressMark]:
        marks = {span: rule.mark for span, rule in self._marking_rules()}
        is_informal = not {"informal", "plural"}.isdisjoint(marks.values())
        return {
            span: "formal" if mark == "third" else mark
            for span, mark in marks.items()
            if not (mark == "third" and is_informal)
        }

    def _marking_rules(self) -> Iterator[tuple[Span, MarkerRule]]:
        for word, rules in self.words(only_with_rules=True):
            for rule in rules:
                if self.meets(rule, word):
                    if rule.mark != "none":
                        yield word.span, rule
                    break

    def words(self, only_with_rules: bool = False) -> Iterator[tuple[Word, tuple[MarkerRule, ...]]]:
        start = opening = True
        look_up = self._matcher.look_up
        for token in _TOKEN.finditer(self.text):
            if text := token[1]:
                lead_in, at_opening, elsewhere = look_up(text)
                rules = at_opening if opening else elsewhere
                if rules or not only_with_rules:
                    yield Word(text, token.span(), start, opening), rules
                start, opening = False, opening and lead_in
            elif token[0] in _OPENS_A_CLAUSE:
                start, opening = False, True
            elif self._starts_a_sentence(token[0], token.start()):
                start = opening = True

    def _starts_a_sentence(self, sign: str, at: int) -> bool:
        # A quotation mark, apostrophe or hyphen that touches the word before starts nothing.
        return sign in _ENDS_A_SENTENCE or (
            sign in _MAY_START_A_SENTENCE and not self.text[at - 1 : at].isalnum()
        )

    def shows(self, cue: str) -> bool:
        if cue not in self._cues:
            self._cues[cue] = self._find_cue(cue)
        return self._cues[cue]

    def count(self, cue: str) -> int:
        pattern = self._matcher.grammar.cues.get(cue)
        return len(pattern.findall(self.text)) if pattern else 0

    def starts_of(self, register: Register) -> set[int]:
        """Return where the words begin that are marked as of `register`."""
        marks = ("formal",) if register == "formal" else ("informal", "plural")
        return {start for (start, _), mark in self.marks.items() if mark in marks}

    def _find_cue(self, cue: str) -> bool:
        if pattern := self._matcher.grammar.cues.get(cue):
            return bool(pattern.search(self.text))
        # As a source, a language with markers of its own needs no second list of them.
        if cue == "you":
            return bool(self.marks)
        if cue == "command":
            rules = (rule for _, rule in self._marking_rules() if rule.mark != "unclear")
            return any(_OPENING in rule.when for rule in rules)
        if cue == "plural":
            return "plural" in self.marks.values()
        stand_in = SOURCE_CUES.get(cue)
        return stand_in is not None and self.shows(stand_in)

    def meets(self, condition: Condition, word: Word) -> bool:
        text, (start, end) = self.text, word.span
        return (
            (condition.after is None or bool(condition.after.match(text, end)))
            and (condition.before is None or bool(condition.before.match(text, start)))
            and all(self._is_true(fact, word) == fact.wanted for fact in condition.when)
            and not (condition.not_before and condition.not_before.match(text, start))
            and not (condition.not_after and condition.not_after.match(text, end))
        )

    def _is_true(self, fact: Fact, word: Word) -> bool:
        scope, name, _ = fact
        if scope == "source":
            return self._source is not None and (name == "given" or self._source.shows(name))
        if scope == "region":
            return name == self._matcher.region
        match name:
            case "start":
                return word.start
            case "opening":
                return word.opening
            case "capital":
                return self.is_capital(word)
            case "small":
                return self.has_case and word.text[0].islower()
            case "marked":
                return word.span in self.marks
        return self.shows(name)

    def is_capital(self, word: Word) -> bool:
        """Tell whether `word` has a capital that its place does not explain."""
        return self.has_case and not word.start and word.text.istitle()
