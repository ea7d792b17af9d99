"""Reading a glossary, and finding the terms that must come out as they are listed."""

import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from manyways.files import read_raw_lines, without_mark
from manyways.formats import jsonl, tbx
from manyways.formats.columns import words_of
from manyways.formats.protocol import Reading, Tabular
from manyways.formats.registry import named_languages, read_pairs, reader_of, table_header
from manyways.formats.table import find_table
from manyways.formats.tbx import TermStatus
from manyways.formats.units import NoPairsError
from manyways.text.identification import SAMPLE, guess_languages
from manyways.text.languages import Languages
from manyways.text.words import Span, word_spans

log = logging.getLogger(__name__)

_LETTER = "[A-Za-zÀ-ɏЀ-ӿ]"  # of the scripts that part words by spaces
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
    ending: int = 3  # letters that grammar may add to the target

    def count_in(self, translation: str) -> int:
        first, rest = self.target[0], re.escape(self.target[1:])
        # The first letter's case is the sentence's to choose only at its start.
        spelling = rf"(?:{re.escape(first)}|^{re.escape(first.upper())}){rest}"
        pattern = rf"(?<!{_LETTER}){spelling}(?!{_LETTER}{{{self.ending + 1}}})"
        return len(re.findall(pattern, translation))


class Glossary:
    """Finds listed terms as whole words, the longest first.

    A term in small letters matches any case. One with capitals, such as Word or IT, needs them.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._entries: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        for source, target in terms.items():
            source, target = _tidy(source), _tidy(target)
            if source and target:
                self._entries.setdefault(_key(source), []).append((source, target))
        self._lengths = sorted(set(map(len, self._entries)), reverse=True)

    def __len__(self) -> int:
        return sum(map(len, self._entries.values()))

    def find(self, text: str) -> list[Term]:
        spans, words = word_spans(text), _key(text)
        terms, at = [], 0
        while at < len(words):
            taken = 1
            for length in (length for length in self._lengths if at + length <= len(words)):
                start, end = spans[at][0], spans[at + length - 1][1]
                entries = self._entries.get(words[at : at + length], ())
                if fitting := [one for one in entries if has_capitals_of(one[0], text[start:end])]:
                    source, target = min(fitting)  # capitals sort first
                    terms.append(Term((start, end), source, target))
                    taken = length
                    break
            at += taken
        return terms


class _UnorderedGlossary(Glossary):
    """A table whose terms are too few to tell which side is which, so it watches the text."""

    def __init__(self, terms: Mapping[str, str], path: Path) -> None:
        super().__init__(terms)
        self._path = path
        self._reversed: Glossary | None = Glossary({b: a for a, b in terms.items()})

    def find(self, text: str) -> list[Term]:
        terms = super().find(text)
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
    concepts = [concept for concept in tbx.concepts(reading) if concept.targets]
    if not concepts:
        raise NoPairsError(f"{reading.name} holds no terms. Give terms and their translations.")
    for concept in concepts:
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
        if not _marks_status(heading) or value in _UNTICKED:
            continue
        if TermStatus.parse(heading) is not TermStatus.FORBIDDEN:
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
    return is_status or TermStatus.parse(heading) is TermStatus.FORBIDDEN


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


def _key(text: str) -> tuple[str, ...]:
    words = (text[start:end] for start, end in word_spans(text))
    return tuple(unicodedata.normalize("NFC", word).casefold().replace("’", "'") for word in words)


def has_capitals_of(term: str, found: str) -> bool:
    letters = zip(term.replace(" ", ""), "".join(found.split()), strict=False)
    return all(ours.isupper() for listed, ours in letters if listed.isupper())
