"""Terms that must come out as they are listed."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from manyways.formats.registry import named_languages, read_pairs, table_header
from manyways.text.identification import SAMPLE, guess_languages
from manyways.text.languages import Languages
from manyways.text.words import Span, word_spans

log = logging.getLogger(__name__)

_LETTER = "[A-Za-zÀ-ɏЀ-ӿ]"  # of the scripts that part words by spaces
_ADD_A_HEADER = "head the columns with their languages"
# Nats of evidence that a table's columns are swapped. Of correct tables with one real term, one in
# a hundred reaches the first, and none of 3,800 reached the second.
_LIKELY, _CERTAIN = 3, 15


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
                if fitting := [one for one in entries if _has_capitals_of(one[0], text[start:end])]:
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
    """Read any corpus format. Of two translations of a term, the first holds."""
    rows = [(_tidy(p.source), _tidy(p.target), p.line) for p in read_pairs(path, languages)]
    is_headed = named_languages(path) or table_header(path, languages, None)
    order = "right" if is_headed else _order_of([row[:2] for row in rows], languages)
    if order == "swapped":
        rows = [(target, source, line) for source, target, line in rows]
        log.warning(
            f"{path}: its columns are swapped, so the second is taken as the source. "
            f"To be sure of that, {_ADD_A_HEADER}."
        )
    elif order == "suspect":
        log.warning(
            f"{path}: the first column is taken as the source, but looks like the target. "
            f"If they are swapped, {_ADD_A_HEADER}."
        )
    terms: dict[str, str] = {}
    for source, target, line in rows:
        if target and (first := terms.setdefault(source, target)) != target:
            place = f"{path}:{line}" if line else path
            log.warning(f"{place}: {source!r} is listed again, as {target!r}; {first!r} is used.")
    return _UnorderedGlossary(terms, path) if order == "unknown" else Glossary(terms)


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


def _has_capitals_of(term: str, found: str) -> bool:
    letters = zip(term.replace(" ", ""), "".join(found.split()), strict=False)
    return all(ours.isupper() for listed, ours in letters if listed.isupper())
