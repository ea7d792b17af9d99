"""Applying a language's rules to the words of one text."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from manyways.formality.markers.grammar import Grammar, Mark, Rule, load_grammar
from manyways.text.spans import Span

_TOKEN = re.compile(r"(\w[\w\u0300-\u036f]*)|[\S\n]")
_ENDS_A_SENTENCE = frozenset(".!?…:—\n")
_STARTS_A_SENTENCE = _ENDS_A_SENTENCE | frozenset("\"'„“”‚‘«»‹›([¿¡–-*•>")
_OPENS_A_CLAUSE = frozenset(",;")


class Word(NamedTuple):
    text: str
    span: Span
    start: bool  # of a sentence or quotation, where any word has a capital
    opening: bool  # of a clause, where an imperative would stand


class _Entry(NamedTuple):
    lead_in: bool
    at_opening: tuple[Rule, ...]
    elsewhere: tuple[Rule, ...]


class Reader:
    """A grammar, and a memory of which rules concern which word."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        self.look_up = functools.lru_cache(maxsize=1 << 17)(self._look_up)

    def _look_up(self, word: str) -> _Entry:
        word = unicodedata.normalize("NFC", word).lower()
        lead_ins = self.grammar.lead_ins
        rules = tuple(rule for rule in self.grammar.rules if rule.word.fullmatch(word))
        elsewhere = tuple(rule for rule in rules if not {"start", "opening"} & set(rule.when))
        return _Entry(bool(lead_ins and lead_ins.fullmatch(word)), rules, elsewhere)


@functools.cache
def reader_for(language: str) -> Reader:
    return Reader(load_grammar(language))


class Reading:
    """One text in one language. Each fact is worked out only when a rule asks for it."""

    def __init__(self, reader: Reader, text: str, source: "Reading | None" = None) -> None:
        self.text = text.replace("’", "'").replace("ʼ", "'").replace("‑", "-")
        self._reader = reader
        self._source = source
        self._cues: dict[str, bool] = {}

    @functools.cached_property
    def has_case(self) -> bool:
        return not (self.text.islower() or self.text.isupper())

    @functools.cached_property
    def marks(self) -> dict[Span, Mark]:
        marks: dict[Span, Mark] = {}
        for word, rules in self.words(only_with_rules=True):
            for rule in rules:
                if self._fits(rule, word):
                    if rule.mark != "none":
                        marks[word.span] = rule.mark
                    break
        return marks

    def words(self, only_with_rules: bool = False) -> Iterator[tuple[Word, tuple[Rule, ...]]]:
        start = opening = True
        look_up = self._reader.look_up
        for token in _TOKEN.finditer(self.text):
            if text := token[1]:
                lead_in, at_opening, elsewhere = look_up(text)
                rules = at_opening if opening else elsewhere
                if rules or not only_with_rules:
                    yield Word(text, token.span(), start, opening), rules
                start, opening = False, opening and lead_in
            elif token[0] in _OPENS_A_CLAUSE:
                start, opening = False, True
            elif token[0] in _STARTS_A_SENTENCE and not self._closes_or_joins(token.start()):
                start = opening = True

    def _closes_or_joins(self, at: int) -> bool:
        """A quotation mark, apostrophe or hyphen that touches the word before starts nothing."""
        return self.text[at] not in _ENDS_A_SENTENCE and self.text[at - 1 : at].isalnum()

    def holds(self, facts: Iterable[str], word: Word) -> bool:
        return all(self._fact(fact.lstrip("!"), word) != (fact[0] == "!") for fact in facts)

    def shows(self, cue: str) -> bool:
        if cue not in self._cues:
            self._cues[cue] = self._find_cue(cue)
        return self._cues[cue]

    def _find_cue(self, cue: str) -> bool:
        if pattern := self._reader.grammar.cues.get(cue):
            return bool(pattern.search(self.text))
        # As a source, a language with markers of its own needs no second list of them.
        if cue in ("you", "your", "command"):
            return bool(self.marks)
        if cue in ("they", "her"):
            return self.shows("third")
        return cue == "plural" and "plural" in self.marks.values()

    def _fact(self, name: str, word: Word) -> bool:
        if name.startswith("source"):
            cue = name.partition(".")[2]
            return self._source is not None and (not cue or self._source.shows(cue))
        match name:
            case "start":
                return word.start
            case "opening":
                return word.opening
            case "capital":
                return not word.start and word.text.istitle() and self.has_case
            case "small":
                return word.text[0].islower() and self.has_case
            case "marked":
                return word.span in self.marks
        return self.shows(name)

    def _fits(self, rule: Rule, word: Word) -> bool:
        text, (start, end) = self.text, word.span
        return (
            self.holds(rule.when, word)
            and (rule.before is None or bool(rule.before.match(text, start)))
            and (rule.after is None or bool(rule.after.match(text, end)))
            and not (rule.not_before and rule.not_before.match(text, start))
            and not (rule.not_after and rule.not_after.match(text, end))
        )
