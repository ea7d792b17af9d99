"""Checking pairs against a glossary: terms that the target lacks, and terms that it must not have.

A false alarm costs more than a miss. So a source term or a forbidden one counts only as a word in
one of its inflected forms, while anything like the translation counts as the translation.
"""

import functools
import logging
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path

import regex

from manyways.errors import InputError, SidesError
from manyways.formats.columns import languages_of
from manyways.formats.protocol import HasColumns
from manyways.formats.registry import reader_of, table_header
from manyways.formats.tbx import TermStatus
from manyways.formats.units import Pair
from manyways.rules.findings import Finding, Reason, Severity
from manyways.rules.literals import without_options
from manyways.text.languages import Languages, base_language
from manyways.text.prose import blank_markup
from manyways.text.terms import (
    HANGUL,
    LONGEST_WORD,
    REMEMBERED_WORDS,
    SHORTEST_STEM,
    TermFinder,
    VisibleWords,
    dictionary_of,
    folded,
    unaccented,
)
from manyways.text.words import Span, merge_spans, word_spans
from manyways.translation.glossary import GlossaryEntry, read_entries

log = logging.getLogger(__name__)

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_OKURIGANA = regex.compile(
    r"(?<=[\p{Han}\p{Katakana}ー]{2})\p{Hiragana}+$|(?<=\w\w)[うくぐすつぶむるい]$"
)
_ACCELERATOR_SIGN = re.compile("[&_~]")
# What inflection and compounding take off a word: Sprache and Sprachcode, supprimer and supprimé.
_ENDING = re.compile(r"(?<=\w{4})(?:en?|[аяое]|ть|[иы]и)$|(?<=\w{5})(?:[aei]re?|[aiouys])$|하다$")


class WordFilter:
    """Tells whether a text may have a wanted word, far quicker than its syntax can be read."""

    def __init__(self, is_wanted: Callable[[str], bool]) -> None:
        self._is_wanted = is_wanted
        self._passes = functools.lru_cache(REMEMBERED_WORDS)(self._has_wanted_word)

    def passes(self, text: str) -> bool:
        tokens = text.split()
        is_unspaced = max(map(len, tokens), default=0) > LONGEST_WORD
        return is_unspaced or any(map(self._passes, tokens))

    def _has_wanted_word(self, token: str) -> bool:
        spellings = {token, _ACCELERATOR_SIGN.sub("", token), token.replace("_", " ")}
        words = (one[start:end] for one in spellings for start, end in word_spans(one))
        return any(map(self._is_wanted, words))


class TermChecker:
    """Checks the pairs of one language pair."""

    def __init__(
        self, entries: Sequence[GlossaryEntry], languages: Languages, ignored: Container[Reason]
    ) -> None:
        self._allowed: dict[str, list[str]] = {}  # by source, the best first
        self._forbidden: dict[str, set[str]] = {}  # the sources for which each is
        for source, target, status, _ in sorted(entries, key=lambda entry: entry.status):
            if status is TermStatus.FORBIDDEN and Reason.FORBIDDEN not in ignored:
                self._forbidden.setdefault(target, set()).add(source)
            if source:
                allowed = self._allowed.setdefault(source, [])
                allowed += [target] * (status is not TermStatus.FORBIDDEN and target not in allowed)
        self._wants_terms = Reason.TERM not in ignored
        self._translations = {target for targets in self._allowed.values() for target in targets}
        self._dictionary = dictionary_of(languages.target)
        self._sources = TermFinder(self._allowed, dictionary_of(languages.source))
        # With the allowed terms among them, "Nutzer" is not found inside a longer one of those.
        targets = {*self._forbidden, *self._translations} if self._forbidden else ()
        self._targets = TermFinder(targets, self._dictionary)
        self._compounded = {folded(term): term for term in sorted(targets)}
        self._term_in_compound = functools.lru_cache(REMEMBERED_WORDS)(self._split_compound)
        self._forbidden_finder = TermFinder(self._forbidden, self._dictionary)
        self._source_filter = WordFilter(self._sources.starts_term)
        self._target_filter = WordFilter(self._may_be_forbidden)

    def find(self, pair: Pair) -> tuple[Finding, ...]:
        if not (pair.target.strip() and (self._wants_terms or self._forbidden)):
            return ()
        sources: dict[str, tuple[Span, ...]] = {}
        findings: list[Finding] = []
        if self._source_filter.passes(pair.source):
            words = VisibleWords.of(without_options(pair.source))
            sources = _spans_by_term(self._sources.find(words))
        if self._forbidden and self._target_filter.passes(pair.target):
            findings += self._forbidden_terms(
                VisibleWords.of(without_options(pair.target)), sources
            )
        visible = blank_markup(pair.target).casefold() if sources else ""
        target: VisibleWords | None = None  # most translations stand as listed, and need no words
        reported = {span for finding in findings for span in finding.source_spans}
        for source, spans in sources.items() if self._wants_terms else ():
            allowed = self._allowed[source]
            if not allowed or spans[0] in reported:
                continue
            if any(len(one) >= SHORTEST_STEM and one.casefold() in visible for one in allowed):
                continue
            target = target or VisibleWords.of(pair.target)
            if not any(self._has_translation(target, one) for one in allowed):
                message = f"The glossary translates “{source}” as {_choices(allowed)}."
                findings.append(Finding(Reason.TERM, spans, message=message, severity="warning"))
        return tuple(findings)

    def _may_be_forbidden(self, word: str) -> bool:
        if self._forbidden_finder.starts_term(word):
            return True
        return self._dictionary.has_compounds and self._term_in_compound(word) in self._forbidden

    def _forbidden_terms(
        self, target: VisibleWords, sources: dict[str, tuple[Span, ...]]
    ) -> Iterator[Finding]:
        """A term is forbidden for a meaning, so it is surely wrong only if the source has that."""
        found = list(self._targets.find(target))
        if self._dictionary.has_compounds:
            taken = {at for _, span in found for at in range(*span)}
            terms = zip(map(self._term_in_compound, target.words), target.spans, strict=True)
            found += [(term, span) for term, span in terms if term and span[0] not in taken]
        for term, spans in _spans_by_term(found).items():
            meanings = self._forbidden.get(term)
            if not meanings or any(term in self._allowed[source] for source in sources):
                continue
            present = sorted(meanings & sources.keys())
            severity: Severity = "error" if present or "" in meanings else "warning"
            if severity == "warning" and term in self._translations:
                continue
            source = min(present or meanings)
            meaning = f" for “{source}”" if source else ""
            remedy = f"; use {_choices(allowed)}" if (allowed := self._allowed.get(source)) else ""
            yield Finding(
                Reason.FORBIDDEN,
                merge_spans(span for one in present for span in sources[one]),
                spans,
                message=f"The glossary forbids “{term}”{meaning}{remedy}.",
                severity=severity,
            )

    def _split_compound(self, word: str) -> str | None:
        """Return the longest term that makes this word together with another known word."""
        if not 2 * SHORTEST_STEM <= len(word) <= LONGEST_WORD:
            return None
        forms, terms = self._dictionary.forms, []
        for cut in range(SHORTEST_STEM, len(word) - SHORTEST_STEM + 1):
            head, tail = word[:cut], word[cut:].capitalize()
            heads = {head, head.removesuffix("s")}
            listed = [(folded(one), tail) for one in heads]
            listed += [(form, one) for form in forms(tail) for one in heads]
            terms += [
                self._compounded[part]
                for part, other in listed
                if part in self._compounded and self._dictionary.knows(other)
            ]
        return max(sorted(terms), key=len, default=None)

    def _has_translation(self, target: VisibleWords, term: str) -> bool:
        if _UNSPACED.search(term):
            stem = _OKURIGANA.sub("", "".join(VisibleWords.of(term).words))
            return folded(stem) in folded("".join(target.words))
        text = unaccented(f" {' '.join(target.words)} ")
        words = VisibleWords.of(term).words
        # Articles and prepositions change with the sentence.
        wanted = [word for word in words if len(word) > 2] or words
        return all(self._has_word(target, text, word) for word in wanted)

    def _has_word(self, target: VisibleWords, text: str, word: str) -> bool:
        """`text` is the target's words between spaces, without accents."""
        plain, forms = unaccented(word), self._dictionary.forms
        if len(plain) >= SHORTEST_STEM or HANGUL.match(plain):
            if _ENDING.sub("", plain) in text:
                return True
        elif f" {plain}" in text or f"{plain} " in text:
            return True
        present = {unaccented(form) for one in target.words for form in forms(one)}
        if not present.isdisjoint(map(unaccented, forms(word))):
            return True
        particle, verb = self._dictionary.split_particle(plain)
        return bool(particle and particle in text and (verb in present or verb[:-2] in text))


def term_checkers(
    path: Path | None, pairs: Iterable[Languages], ignored: Container[Reason]
) -> dict[Languages, TermChecker]:
    """Read the glossary for each of these language pairs that it has, which must be one or more."""
    if path is None:
        return {}
    wanted = list(dict.fromkeys(pairs))
    checkers: dict[Languages, TermChecker] = {}
    refusals: dict[Languages, SidesError] = {}
    for languages in wanted:
        try:
            checkers[languages] = TermChecker(_entries_in(path, languages), languages, ignored)
        except SidesError as error:
            refusals[languages] = error
    if refusals and not checkers:
        raise refusals[wanted[0]]
    has_several = len(set(map(_without_regions, checkers))) > 1
    if has_several and not refusals and _is_unlabelled(path, wanted[0]):
        raise InputError(
            f"{path} does not name its languages, and the files have several. "
            "Head its columns with their languages, or choose one pair with --langs."
        )
    if refusals:
        log.info(f"{path} has no terms in {', '.join(map(str, refusals))}.")
    return checkers


def _entries_in(path: Path, languages: Languages) -> list[GlossaryEntry]:
    """A glossary of Portuguese serves a file in pt-BR too."""
    try:
        return read_entries(path, languages)[0]
    except SidesError:
        if (plain := _without_regions(languages)) == languages:
            raise
        return read_entries(path, plain)[0]


def _is_unlabelled(path: Path, languages: Languages) -> bool:
    header = table_header(path, _without_regions(languages), None)
    is_table = isinstance(reader_of(path), HasColumns)
    return is_table and len(languages_of(header or ())) < 2


def _without_regions(languages: Languages) -> Languages:
    return Languages(*map(base_language, languages))


def _spans_by_term(found: Iterable[tuple[str, Span]]) -> dict[str, tuple[Span, ...]]:
    spans: dict[str, list[Span]] = {}
    for term, span in found:
        spans.setdefault(term, []).append(span)
    return {term: merge_spans(own) for term, own in spans.items()}


def _choices(terms: Sequence[str]) -> str:
    return " or ".join(f"“{term}”" for term in terms[:3])
