"""Reading a glossary, and finding the terms that must come out as they are listed."""

import itertools
import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from manyways.files import describe, read_raw_lines, without_mark
from manyways.formats import jsonl, tbx
from manyways.formats.columns import words_of
from manyways.formats.protocol import Reading, Tabular
from manyways.formats.registry import named_languages, read_pairs, reader_of, table_header
from manyways.formats.table import find_table
from manyways.formats.tbx import TermStatus
from manyways.formats.units import NoPairsError
from manyways.text.agreement import plural_of
from manyways.text.identification import SAMPLE, guess_languages
from manyways.text.languages import Languages, base_language
from manyways.text.terms import SHORTEST_STEM, TermFinder, VisibleWords, dictionary_of, folded
from manyways.text.truecase import capitalises_nouns
from manyways.text.words import Span, frequency, merge_spans

log = logging.getLogger(__name__)

_LETTER = "[A-Za-zÀ-ɏЀ-ӿ]"  # of the scripts that part words by spaces
_LETTERS = re.compile(r"[^\W\d_]+")
_BEFORE, _AFTER = re.compile(r"(\w+)[ -]\Z"), re.compile(r"[ -](\w+)")
_GRAMMATICAL = 1e-3  # share of running text, from which a word is an article or the like
_FORMS_OF_A_NOUN = 7  # at most, in the languages whose nouns have few cases
_UNTRANSLATABLE = re.compile(
    r"\W*(?:dnt|(?:do[\W_]?n[o']?t|no|never)[\W_]?translate|(?:un|non[\W_]?)translatable"
    r"|nicht übersetzen|ne pas traduire|no traducir)\W*",
    re.IGNORECASE,
)
_ADD_A_HEADER = "head the columns with their languages"
# Nats of evidence that a table's columns are swapped. Of correct tables with one real term, one in
# a hundred reaches the first, and none of 3,800 reached the second.
_LIKELY, _CERTAIN = 3, 15
_STATUS_WORDS = {"status", "state", "statut", "estado", "stato"}
_TICKED = {"yes", "y", "x", "1", "true", "✓", "✔", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
_UNTICKED = {"", "no", "n", "-", "0", "false", "n/a", "nein", "falsch", "non", "faux", "falso"}


class GlossaryEntry(NamedTuple):
    source: str  # empty for a target that is forbidden whatever the source says
    target: str
    status: TermStatus
    line: int | None


class Term(NamedTuple):
    span: Span  # in the sentence
    source: str
    target: str
    language: str = ""  # of the target, whose dictionary gives its inflections
    ending: int = 3  # letters that may be added to the target, whatever the dictionary says
    # Whether a word before it, and one after it, may make a compound with it.
    joins: tuple[bool, bool] = (False, False)
    is_kept: bool = False  # it is not to be translated, and so is not inflected either
    is_plural: bool = False  # where it is listed in the singular

    def spelling(self, sentence: str) -> str:
        """Return the target in the number, and with the opening capital, that it has here."""
        target = plural_of(self.target, self.language) if self.is_plural else self.target
        opens = not self.span[0] and sentence[:1].isupper() and not self.is_kept
        return target[0].upper() + target[1:] if opens else target

    def count_in(self, translation: str, wanted: int = 1) -> int:
        return len(self.spans_in(translation, wanted))

    def spans_in(self, translation: str, wanted: int = 1) -> list[Span]:
        """Find the target. A dictionary is slow to open, so it is asked only for those `wanted`."""
        first, rest = self.target[0], re.escape(self.target[1:])
        # The first letter's case is the sentence's to choose only at its start.
        spelling = rf"(?:{re.escape(first)}|^{re.escape(first.upper())}){rest}"
        pattern = rf"(?<!{_LETTER}){spelling}{_LETTER}{{0,{self.ending}}}(?!{_LETTER})"
        spans = [found.span() for found in re.finditer(pattern, translation)]
        if self.is_plural and len(spans) < wanted:
            plural = rf"\b{re.escape(plural_of(self.target, self.language))}\b"
            spans = sorted({*spans, *(one.span() for one in re.finditer(plural, translation))})
        if len(spans) >= wanted or self.is_kept:
            return spans
        words, dictionary = VisibleWords.of_plain(translation), dictionary_of(self.language)
        finder = TermFinder([self.target], dictionary, VisibleWords.of_plain)
        for _, (start, end) in finder.find(words):
            if all(map(dictionary.knows, _LETTERS.findall(translation[start:end]))):
                spans.append((start, end))
        if dictionary.has_compounds:
            spans += itertools.compress(words.spans, map(self._is_part_of, words.words))
            particle, verb = dictionary.split_particle(self.target)
            if particle in words.words:  # melden Sie sich an
                verbs = (verb in dictionary.forms(word) for word in words.words)
                spans += itertools.compress(words.spans, verbs)
        return list(merge_spans(spans))

    def _is_part_of(self, compound: str) -> bool:
        """`dream job` may be `Traumjob`, where `car` alone is no `Lastwagen`."""
        word, part = folded(compound), folded(self.target)
        if len(part) < SHORTEST_STEM or len(word) < len(part) + 3:
            return False
        is_last = bool(re.search(rf".{re.escape(part)}(?:e?[nrs]?|ern)$", word))
        is_first = word.startswith(part.removesuffix("e") if len(part) > 5 else part)
        return (self.joins[0] and is_last) or (self.joins[1] and is_first)


class Glossary:
    """Finds listed terms as whole words in any inflection, the longest first.

    A term in small letters matches any case. One with capitals, such as Word or IT, needs them.
    A term that is its own translation is not to be translated.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        tidied = ((_tidy(source), _tidy(target)) for source, target in terms.items())
        self._targets = {source: target for source, target in tidied if source and target}
        # A dictionary may file the plural of a name under a word of its own, as it does `slacks`.
        self._plurals = {f"{one}s": one for one, target in self._targets.items() if one == target}
        self._finders: dict[str, TermFinder] = {}  # by language

    def __len__(self) -> int:
        return len(self._targets)

    def __or__(self, other: "Glossary") -> "Glossary":
        return Glossary(self._targets | other._targets)

    def find(self, text: str, languages: Languages | None = None) -> list[Term]:
        """Without `languages`, terms are found only as they are listed."""
        ours, theirs = languages or ("", "")
        if ours not in self._finders:
            listed = [*self._targets, *(self._plurals if ours else ())]
            self._finders[ours] = TermFinder(listed, dictionary_of(ours), VisibleWords.of_plain)
        terms = []
        for found, (start, end) in self._finders[ours].find(VisibleWords.of_plain(text)):
            source = found if found in self._targets else self._plurals[found]
            target, written = self._targets[source], text[start:end]
            is_kept = source == target
            if _key(written) != _key(source):
                if not (
                    languages and _is_inflection(text, (start, end), source, target, languages)
                ):
                    continue
                if is_kept:
                    target = with_ending_of(written, source)
            beside = _BEFORE.search(text, max(start - 40, 0), start), _AFTER.match(text, end)
            before, after = (
                bool(one and ours and frequency(one[1], ours) < _GRAMMATICAL) for one in beside
            )
            term = Term((start, end), source, target, theirs, joins=(before, after))
            if is_kept:
                term = term._replace(ending=1, is_kept=True)
            elif languages and base_language(ours) == "en":
                term = term._replace(is_plural=any(map(_is_plural, _key(written), _key(source))))
            terms.append(term)
        return terms


class _UnorderedGlossary(Glossary):
    """A table whose terms are too few to tell which side is which, so it watches the text."""

    def __init__(self, terms: Mapping[str, str], path: Path) -> None:
        super().__init__(terms)
        self._path = path
        self._reversed: Glossary | None = Glossary({b: a for a, b in terms.items()})

    def find(self, text: str, languages: Languages | None = None) -> list[Term]:
        terms = super().find(text, languages)
        if (backwards := self._reversed) and (others := backwards.find(text)):
            # A word such as "hotel" is in both columns, and says nothing.
            taken = {at for term in terms for at in range(*term.span)}
            if other := next((one for one in others if not taken >= {*range(*one.span)}), None):
                self._reversed = None
                log.warning(
                    f"{self._path}: the text has {other.source!r}, which is in the second column "
                    f"and so is not used. If they are swapped, {_ADD_A_HEADER}."
                )
        return terms


def read_glossary(path: Path, languages: Languages | None) -> Glossary:
    """Give each term its preferred translation, or else its first that is not forbidden."""
    entries, is_ordered = read_entries(path, languages)
    chosen: dict[str, GlossaryEntry] = {}
    for entry in sorted(entries, key=lambda entry: entry.status):
        if entry.status is TermStatus.FORBIDDEN or not entry.source:
            continue
        first = chosen.setdefault(entry.source, entry)
        if first.target != entry.target and first.status is entry.status < TermStatus.ADMITTED:
            place = f"{path}:{entry.line}" if entry.line else path
            log.warning(
                f"{place}: {entry.source!r} is listed again, as {entry.target!r}; "
                f"{first.target!r} is used."
            )
    terms = {source: entry.target for source, entry in chosen.items()}
    return Glossary(terms) if is_ordered else _UnorderedGlossary(terms, path)


def read_entries(path: Path, languages: Languages | None) -> tuple[list[GlossaryEntry], bool]:
    """Read any corpus format, and tell whether anything shows which side is the source."""
    entries = [
        entry._replace(source=_tidy(entry.source), target=_tidy(entry.target))
        for entry in _listed_entries(path, languages)
    ]
    entries = [
        one._replace(target=one.source) if _says_not_to_translate(one) else one for one in entries
    ]
    if not any(
        one.target and (one.source or one.status is TermStatus.FORBIDDEN) for one in entries
    ):
        raise NoPairsError(f"{describe(path)} holds no terms. Give terms and their translations.")
    is_named = reader_of(path) is tbx or named_languages(path)
    is_headed = is_named or table_header(path, languages, None)
    order = "right" if is_headed else _order_of([entry[:2] for entry in entries], languages)
    if order == "swapped":
        entries = [entry._replace(source=entry.target, target=entry.source) for entry in entries]
        log.warning(
            f"{path}: its columns are swapped, so the second is taken as the source. "
            f"To be sure of that, {_ADD_A_HEADER}."
        )
    elif order == "suspect":
        log.warning(
            f"{path}: the first column is taken as the source, but looks like the target. "
            f"If they are swapped, {_ADD_A_HEADER}."
        )
    # A translation that one row lists and another forbids is forbidden.
    forbidden = {entry[:2] for entry in entries if entry.status is TermStatus.FORBIDDEN}
    entries = [
        one for one in entries if one.status is TermStatus.FORBIDDEN or one[:2] not in forbidden
    ]
    return [entry for entry in entries if entry.target], order != "unknown"


def _listed_entries(path: Path, languages: Languages | None) -> Iterator[GlossaryEntry]:
    reader, reading = reader_of(path), Reading(path, languages)
    if reader is tbx:
        yield from _entries_of_termbase(reading)
    elif isinstance(reader, Tabular) and any(
        map(_marks_status, table_header(path, languages, None) or ())
    ):
        # A forbidden term needs no source, and a row without one may be no pair.
        for name, rows in reader.sheets(reading):
            if (table := find_table(rows, name, languages, None)).header:
                for number, cells in table.rows:
                    source, target = ("".join(cells[at - 1 : at]) for at in table.columns)
                    fields = zip(table.header.cells, cells, strict=False)
                    yield from _entries_of_row(source, target, number, fields)
    else:
        has_objects = reader is jsonl and path.is_file()
        objects = list(without_mark(read_raw_lines(path))) if has_objects else []
        for pair in read_pairs(path, languages):
            row = json.loads(objects[pair.line - 1]) if objects and pair.line else {}
            values = [(key, _as_cell(value)) for key, value in row.items()]
            yield from _entries_of_row(pair.source, pair.target, pair.line, values)
            for other in pair.other_targets:
                yield GlossaryEntry(pair.source, other, TermStatus.ADMITTED, pair.line)


def _entries_of_termbase(reading: Reading) -> Iterator[GlossaryEntry]:
    for concept in tbx.concepts(reading):
        for source in [term.text for term in concept.sources] or [""]:
            for at, (target, status) in enumerate(concept.targets):
                status = max(status, TermStatus.ADMITTED) if at else status  # a synonym
                yield GlossaryEntry(source, target, status, concept.line)


def _entries_of_row(
    source: str, target: str, line: int | None, fields: Iterable[tuple[str, str]]
) -> Iterator[GlossaryEntry]:
    """A column of forbidden terms either ticks its row, or lists terms of its own."""
    status = TermStatus.UNMARKED
    for heading, cell in fields:
        value = cell.strip().lower()
        if _forbids_translating(heading, value):
            target = source
        elif _is_about_translating(heading) or not _marks_status(heading) or value in _UNTICKED:
            continue
        elif TermStatus.parse(heading) is not TermStatus.FORBIDDEN:
            status = status if status is TermStatus.FORBIDDEN else TermStatus.parse(value)
        elif value in _TICKED or value == heading.strip().lower():
            status = TermStatus.FORBIDDEN
        else:
            for term in re.split("[,;|\n]", cell):
                yield GlossaryEntry(source, term, TermStatus.FORBIDDEN, line)
    yield GlossaryEntry(source, target, status, line)


def _marks_status(heading: str) -> bool:
    words = words_of(heading)
    is_status = words in (["usage"], ["flags"]) or not _STATUS_WORDS.isdisjoint(words)
    is_forbidding = TermStatus.parse(heading) is TermStatus.FORBIDDEN
    return is_status or is_forbidding or _is_about_translating(heading)


def _is_about_translating(heading: str) -> bool:
    is_question = words_of(heading) in (["translate"], ["translatable"])
    return is_question or bool(_UNTRANSLATABLE.fullmatch(heading))


def _forbids_translating(heading: str, value: str) -> bool:
    """A tick under `DNT` does, and so do a no under `translate` and Weblate's flag."""
    if _UNTRANSLATABLE.fullmatch(heading):
        return value in _TICKED or bool(_UNTRANSLATABLE.fullmatch(value))
    if _is_about_translating(heading):
        return value in _UNTICKED - {"", "-", "n/a"}
    return _marks_status(heading) and bool("read-only" in value or _UNTRANSLATABLE.fullmatch(value))


def _says_not_to_translate(entry: GlossaryEntry) -> bool:
    return bool(_UNTRANSLATABLE.fullmatch(entry.target)) and not _UNTRANSLATABLE.match(entry.source)


def _as_cell(value: object) -> str:
    return ";".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _order_of(
    rows: Sequence[tuple[str, str]], languages: Languages | None
) -> Literal["right", "unknown", "suspect", "swapped"]:
    """Weigh the columns of a table that does not name them by the spelling of their terms."""
    rows = [row for row in rows if all(row) and _key(row[0]) != _key(row[1])][:SAMPLE]
    if not (languages and rows):
        return "unknown"

    def like_source(terms: Sequence[str]) -> float:
        """Return by how many nats they are likelier in the source language than the target."""
        source, target = (guess_languages(terms, code) for code in languages)
        return sum(one.lead for one in target if one) - sum(one.lead for one in source if one)

    first, second = map(like_source, zip(*rows, strict=True))
    # Each column must fit its language: both may be English, as in a list of abbreviations.
    if abs(first - second) >= _CERTAIN and first * second < 0:
        return "right" if first > second else "swapped"
    return "suspect" if second - first >= _LIKELY else "unknown"


def _tidy(term: str) -> str:
    return " ".join(unicodedata.normalize("NFC", term).split())


def _key(text: str) -> list[str]:
    return list(map(folded, VisibleWords.of_plain(text).words))


def with_ending_of(written: str, listed: str) -> str:
    """Spell a term as it is listed, but for the ending that it has in the text."""
    if folded(written).startswith(folded(listed)):
        return listed + written[len(listed) :].lower()
    return listed if _key(written) == _key(listed) else written


def _is_plural(word: str, singular: str) -> bool:
    return word in (f"{singular}s", f"{singular}es", f"{singular[:-1]}ies")


def _is_inflection(text: str, span: Span, source: str, target: str, languages: Languages) -> bool:
    """A wrong match would be forced on the model, so `Slackbot`, `Windows` and `filed` are none."""
    written, dictionary = text[slice(*span)], dictionary_of(languages.source)
    has_capital = (
        written[0].isupper() and source[0].islower() and any(map(str.isalnum, text[: span[0]]))
    )
    is_sentence = text.endswith(".") and not text.endswith("...")
    in_title = not is_sentence and not any(
        word.islower() for word in _LETTERS.findall(text) if len(word) > 3
    )
    if has_capital and not (in_title or text.isupper() or capitalises_nouns(languages.source)):
        return False
    changed = [pair for pair in zip(_key(written), _key(source), strict=True) if pair[0] != pair[1]]
    if base_language(languages.source) != "en":
        return all(
            dictionary.knows(word) or len(word) - len(listed) < 3 for word, listed in changed
        )
    plurals = [_is_plural(word, listed) for word, listed in changed]
    if all(plurals) or not all(dictionary.knows(word) for word, _ in changed):
        return all(plurals)
    if not any(word.endswith(("ed", "ing", "er", "est")) for word, _ in changed):
        return True
    # An English noun is often a verb too, so the translation must be one.
    forms = dictionary_of(languages.target).inflections(target.split()[0])
    return source != target and target[0].islower() and len(forms) >= _FORMS_OF_A_NOUN
