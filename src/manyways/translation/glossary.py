"""Terms that must come out as they are listed."""

import logging
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from manyways.corpus.formats import named_languages, read_pairs, table_header
from manyways.text.languages import Languages
from manyways.text.spans import Span
from manyways.text.words import word_spans

log = logging.getLogger(__name__)

_LETTER = "[A-Za-zÀ-ɏЀ-ӿ]"  # of the scripts that part words by spaces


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


class _Unheaded(Glossary):
    """A table that does not name its sides. Terms are too short to identify, so the text tells."""

    def __init__(self, terms: Mapping[str, str], path: Path) -> None:
        super().__init__(terms)
        self._path = path
        self._reversed: Glossary | None = Glossary({b: a for a, b in terms.items()})

    def find(self, text: str) -> list[Term]:
        if terms := super().find(text):
            self._reversed = None
        elif (backwards := self._reversed) and backwards.find(text):
            self._reversed = None
            log.warning(
                f"{self._path}: the text has a term of its second column, and so far none of its "
                "first. If they are swapped, head the columns with their languages."
            )
        return terms


def read_glossary(path: Path, languages: Languages | None) -> Glossary:
    """Read any corpus format. Of two translations of a term, the first holds."""
    terms: dict[str, str] = {}
    for source, target, line in ((p.source, p.target, p.line) for p in read_pairs(path, languages)):
        source, target = _tidy(source), _tidy(target)
        if target and (first := terms.setdefault(source, target)) != target:
            place = f"{path}:{line}" if line else path
            log.warning(f"{place}: {source!r} is listed again, as {target!r}; {first!r} is used.")
    is_headed = named_languages(path) or table_header(path, languages, None)
    return Glossary(terms) if is_headed else _Unheaded(terms, path)


def _tidy(term: str) -> str:
    return " ".join(unicodedata.normalize("NFC", term).split())


def _key(text: str) -> tuple[str, ...]:
    words = (text[start:end] for start, end in word_spans(text))
    return tuple(unicodedata.normalize("NFC", word).casefold().replace("’", "'") for word in words)


def _has_capitals_of(term: str, found: str) -> bool:
    letters = zip(term.replace(" ", ""), "".join(found.split()), strict=False)
    return all(ours.isupper() for listed, ours in letters if listed.isupper())
