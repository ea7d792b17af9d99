"""Opening memories, and deciding which of their units is reused for a text and which suggested."""

import functools
import html
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from langcodes import Language
from rapidfuzz.distance import Indel, Levenshtein

from manyways.files import describe, one_or_more
from manyways.formality.markers import markers_for
from manyways.formats.registry import (
    files_of,
    find_corpora,
    named_languages,
    read_pairs,
    source_files,
)
from manyways.formats.strings.record import record_path
from manyways.formats.units import NoPairsError, Pair, WrongLanguagesError
from manyways.rules.registry import Rules
from manyways.text.languages import Languages, Register, base_language, opposite
from manyways.text.markup import lexer
from manyways.text.markup.marks import MarkupKind
from manyways.text.prose import without_accelerator
from manyways.text.typography import locale_of
from manyways.text.words import has_letters, rough_word_count, word_spans
from manyways.translation.glossary import Glossary
from manyways.translation.memory.index import MAX_CHARACTERS, Index, cached_index, source_wording
from manyways.translation.memory.substitution import Parts, parts_of, substitute, wording, written
from manyways.translation.register import register_of
from manyways.translation.result import MEMORY, Suggestion, Translation
from manyways.translation.streams import yield_point

log = logging.getLogger(__name__)

EXACT, SUBSTITUTED, NEAR = 100, 99, 98  # the most that each kind of match is given

_LABEL_WORDS = 2
_TRIES = 20  # of the units with a text's own words
_SHORTLIST = 24  # units of each index that are compared with a text in full
_SUGGESTIONS = 3


@dataclass(frozen=True)
class Memory:
    """Memories that are open, the one to prefer first. Several threads may share it."""

    indexes: tuple[Index, ...] = ()

    def after(self, pairs: Iterable[Pair]) -> "Memory":
        """Put a file's own translations first."""
        return Memory((Index.temporary(pairs), *self.indexes))


Memories = str | Path | Iterable[str | Path] | Memory


def open_memory(
    corpora: Memories | None, languages: Languages, *, skip_others: bool = False
) -> Memory:
    """Open corpora, or folders of them. One without pairs in `languages` is refused, or skipped."""
    if corpora is None or isinstance(corpora, Memory):
        return corpora or Memory()
    indexes = []
    for path in dict.fromkeys(map(Path, one_or_more(corpora))):
        try:
            found = find_corpora([path], _base_languages(languages))
            files = [file for corpus in found for file in _files_read(corpus, languages)]
            read = functools.partial(_pairs_in, path, found, languages)
            indexes.append(cached_index(path, files, languages, read))
        except NoPairsError as error:
            if not skip_others:
                raise
            log.info(f"{describe(path)} is left out for {languages}: {error}")
    return Memory(tuple(indexes))


def _files_read(corpus: Path, languages: Languages) -> list[Path]:
    """A string file is read with its original, and with the record of which keys are drafts."""
    originals, record = source_files(corpus), record_path(corpus)
    return [
        *files_of(corpus, languages),
        *originals,
        *[record] * bool(originals and record.exists()),
    ]


def _pairs_in(name: Path, corpora: list[Path], languages: Languages) -> Iterator[Pair]:
    """In a folder, a file may well have nothing translated yet."""
    errors = []
    for corpus in corpora:
        try:
            yield from _pairs_of(corpus, languages)
        except NoPairsError as error:
            errors.append(error)
    if len(errors) == len(corpora):
        raise (
            errors[0] if corpora == [name] else NoPairsError(f"{name} holds no {languages} pairs.")
        )


def _pairs_of(corpus: Path, languages: Languages) -> Iterator[Pair]:
    """A memory in `pt` serves for `pt-BR`, and one in `pt-PT` does not."""
    base, named = _base_languages(languages), None
    is_empty, has_text = True, False
    for wanted in dict.fromkeys([base._replace(target=languages.target), base]):
        try:
            for pair in read_pairs(corpus, wanted, skipped=Counter()):
                if not (pair.source.strip() and pair.target.strip()):
                    continue
                has_text = True
                if is_empty and not named:
                    named = named_languages(corpus) or languages
                if is_variety(languages.target, (pair.languages or named or languages).target):
                    is_empty = False
                    # The context of a multilingual TMX unit is its other languages.
                    yield replace(pair, context=()) if pair.shared and pair.languages else pair
        except WrongLanguagesError:
            if wanted == base:
                raise
        else:
            break
    if not has_text:
        raise NoPairsError(
            f"{describe(corpus)} holds no pairs. Give sources and their translations."
        )
    if is_empty:
        raise WrongLanguagesError(
            f"{describe(corpus)} is in another variety than {languages.target}, such as another "
            "script or region. Name the one that you want with --langs, as en:pt-BR."
        )


def _base_languages(languages: Languages) -> Languages:
    return Languages(*map(base_language, languages))


@functools.lru_cache(maxsize=256)
def is_variety(wanted: str, found: str) -> bool:
    """Tell whether the script and any region agree. Another language is a file read backwards."""
    ours, theirs = Language.get(wanted), Language.get(found)
    regions = {ours.territory, theirs.territory} - {None}
    is_same = len(regions) < 2 and ours.maximize().script == theirs.maximize().script
    return is_same or ours.language != theirs.language


class Query(NamedTuple):
    text: str
    markup: MarkupKind = "auto"
    context: tuple[str, ...] = ()  # such as a key
    is_ambiguous: bool = False  # it was given its context to tell it from others, as by msgctxt
    quantity: int | None = None  # for a plural form, a count that it serves
    original: str = ""  # as its file has it, if `text` is masked


class Matches(NamedTuple):
    reused: Translation | None = None
    suggestions: tuple[Suggestion, ...] = ()  # closest first
    examples: tuple[tuple[str, str], ...] = ()  # those that an engine may imitate


class Lookup:
    """Looks texts up for one job."""

    def __init__(
        self,
        memory: Memory,
        languages: Languages,
        min_match: int,
        register: Register | None = None,
        glossary: Glossary | None = None,
    ) -> None:
        self._indexes, self._languages, self._min_match = memory.indexes, languages, min_match
        self._register, self._glossary, self._rules = register, glossary, Rules(languages)

    def find(self, query: Query) -> Matches:
        if not self._indexes or len(query.text) > MAX_CHARACTERS:
            return Matches()
        yield_point()
        parts = parts_of(query.text, query.markup)
        if not has_letters(text := wording(parts)):
            return Matches()
        reused: Translation | None = None
        others: list[tuple[int, Pair]] = []
        for pair in self._same_words(query, text)[:_TRIES]:
            is_exact = _is_exact(query, pair)
            if reused and not (is_exact and self._may_reuse(query, text, pair)):
                continue
            fitted = self._fit(query, parts, pair)
            match = _likeness(text, pair) if fitted is None else EXACT if is_exact else SUBSTITUTED
            if reused or fitted is None or not self._may_reuse(query, text, pair):
                others += [] if reused and fitted == reused.text else [(match, pair)]
            elif self._is_sound(pair):
                reused = Translation(query.text, fitted, 0.0, origin=MEMORY, match=match)
                if _has_context(query, pair) and query.context:
                    return Matches(reused)
        if reused:  # only a rival to an exact match is worth a look
            rivals = self._suggest([one for one in others if one[0] == EXACT])
            suggestions = tuple(one for one, _ in rivals if one.text != reused.text)
            return Matches(replace(reused, suggestions=suggestions), suggestions)
        suggested = self._suggest([*others, *self._near(query, text)])
        examples = [
            (one.source, one.text)
            for one, pair in suggested
            if self._has_register(pair) and not _is_other_label(query, text, pair)
        ]
        return Matches(None, tuple(one for one, _ in suggested), tuple(examples))

    def _same_words(self, query: Query, text: str) -> list[Pair]:
        """Rank exact matches first; then by context, memory, frequency and the latest."""
        found = [
            (at, pair)
            for at, index in enumerate(self._indexes)
            for pair in index.same_words(text, query.context)
        ]
        uses = Counter((at, pair.source, pair.target) for at, pair in found)

        def rank(item: tuple[int, Pair]) -> tuple[int, ...]:
            at, pair = item
            count = uses[at, pair.source, pair.target]
            return not _is_exact(query, pair), not _has_context(query, pair), at, -count

        distinct: dict[object, Pair] = {}
        for _, pair in sorted(found, key=rank):
            details = pair.plural_counts, pair.target_codes, _is_other_label(query, text, pair)
            distinct.setdefault((pair.source, pair.target, details), pair)
        return list(distinct.values())

    def _near(self, query: Query, text: str) -> Iterator[tuple[int, Pair]]:
        for index in self._indexes:
            yield_point()
            scored = [(_likeness(text, pair), pair) for pair in index.similar(text, _SHORTLIST)]
            scored.sort(key=lambda one: -one[0])
            for match, first in scored[: _SUGGESTIONS + 1]:
                if match >= self._min_match:
                    alike = index.same_words(source_wording(first), query.context)
                    same = [pair for pair in alike if pair.source == first.source] or [first]
                    yield from ((match, pair) for pair in same[:_SUGGESTIONS])

    def _suggest(self, scored: list[tuple[int, Pair]]) -> list[tuple[Suggestion, Pair]]:
        chosen: dict[str, tuple[Suggestion, Pair]] = {}
        for match, pair in sorted(scored, key=lambda one: -one[0]):
            if match < self._min_match or len(chosen) == _SUGGESTIONS:
                break
            if pair.target not in chosen and self._is_sound(pair):
                chosen[pair.target] = Suggestion(pair.source, pair.target, match), pair
        return list(chosen.values())

    def _fit(self, query: Query, parts: Parts, pair: Pair) -> str | None:
        """Return the pair's translation as the query's own, with the query's space round it."""
        core = query.text.strip()
        before, _, after = query.text.partition(core)
        is_plain = query.markup in ("auto", "none") and not (pair.source_codes or pair.target_codes)
        if is_plain and pair.source.strip() == core:
            return before + pair.target.strip() + after
        if query.markup == "html" and not (pair.source_codes or pair.target_codes):
            pair = replace(
                pair, source=html.unescape(pair.source), target=html.unescape(pair.target)
            )
        source = parts_of(pair.source, codes=pair.source_codes)
        target = parts_of(pair.target, codes=pair.target_codes)
        escape = lexer.escaper(query.text, query.markup)
        quantity = query.quantity if pair.is_plural_form else None
        fitted = substitute(parts, source, target, self._languages, escape, quantity)
        return None if fitted is None else before + written(fitted, escape).strip() + after

    def _may_reuse(self, query: Query, text: str, pair: Pair) -> bool:
        return (
            self._serves(query, pair)
            and not _is_other_label(query, text, pair)
            and self._has_register(pair)
            and self._has_terms(text, pair)
        )

    def _serves(self, query: Query, pair: Pair) -> bool:
        """Tell whether it is the right plural form. Of two forms, the source says which."""
        if query.quantity is not None and pair.plural_counts:
            return query.quantity in pair.plural_counts
        if _plural_forms(self._languages.target) <= 2:
            return True
        if query.quantity is None:
            return not pair.plural_counts or 1 in pair.plural_counts
        is_shown = query.quantity == 1 or str(query.quantity) in _numbers(parts_of(query.text))
        return is_shown and not pair.is_plural_form

    def _has_register(self, pair: Pair) -> bool:
        """Many a label only looks like an imperative."""
        markers = markers_for(self._languages.target, self._languages.source)
        if not (self._register and markers):
            return True
        if rough_word_count(pair.source) <= _LABEL_WORDS and not markers.source_says_you(
            pair.source
        ):
            return True
        found = register_of([(pair.source, pair.target)], self._languages)
        return found != opposite(self._register)

    def _has_terms(self, text: str, pair: Pair) -> bool:
        """A term may be inflected, or be part of a compound."""
        text, target = without_accelerator(text), without_accelerator(pair.target)
        return all(
            term.target.casefold() in target.casefold() or term.spans_in(target)
            for term in (self._glossary.find(text, self._languages) if self._glossary else [])
        )

    def _is_sound(self, pair: Pair) -> bool:
        return all(finding.severity != "error" for finding in self._rules.find([pair])[0])


def _is_exact(query: Query, pair: Pair) -> bool:
    """A file's own codes are no part of its texts, so one side may lack them."""
    if pair.source.strip() == query.text.strip():
        return not pair.source_codes
    has_codes = query.markup == "xml" and "<" in query.text
    return pair.source.strip() == query.original.strip() and has_codes == bool(pair.source_codes)


def _has_context(query: Query, pair: Pair) -> bool:
    return set(pair.context) >= set(query.context) if query.context else not pair.context


def _is_other_label(query: Query, text: str, pair: Pair) -> bool:
    """`Open` may be a verb or a state. Most corpora give no contexts, which proves nothing."""
    if _has_context(query, pair) or rough_word_count(text) > _LABEL_WORDS:
        return False
    has_msgctxt = pair.context and pair.formats is not None
    return bool(query.is_ambiguous or has_msgctxt or (query.context and pair.context))


def _numbers(parts: Parts) -> list[str]:
    return [part.raw for part in parts if part.kind == "number"]


@functools.cache
def _plural_forms(language: str) -> int:
    locale = locale_of(language)
    return len(set(map(locale.plural_form, range(200)))) if locale else 2


def _likeness(text: str, pair: Pair) -> int:
    """Average the edit distances of the words and of the letters, as a percentage."""
    sides = [without_accelerator(side).casefold() for side in (text, source_wording(pair))]
    words: list[Sequence[str]] = [
        [side[start:end] for start, end in word_spans(side)] for side in sides
    ]
    by_word = Levenshtein.normalized_similarity(*words)
    by_letter = Indel.normalized_similarity(*map(" ".join, words))
    return min(round(50 * (by_word + by_letter)), NEAR)
