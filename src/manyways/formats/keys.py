"""What the fields beside a pair's texts say about it, in a table or in JSONL.

A key names a string that a program will ask for, so its row must never be lost. A context only
tells a row from another with the same texts. Row numbers, scores, dates and URLs do neither.
People call these fields anything, and losing a key is worse than keeping a duplicate. So a field
is ignored only where its heading or its values show what else it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from manyways.formats.columns import words_of
from manyways.formats.units import Pair, Side

SAMPLE = 200  # rows that show what each field holds
_REMEMBERED = 200_000  # rows, which is more than string tables have
_FIRST_RESOURCE_ID = 100  # where numbering starts this high, it does not count a file's lines

_KEY_WORDS = {"key", "keys", "context", "msgctxt", "resname", "resource", "identifier", "name"}
_KEY_WORDS |= {"schlussel", "kontext", "cle", "contexte", "clave", "contexto", "chiave", "chave"}
_PROVENANCE = {"source", "origin", "corpus", "dataset", "subset", "split", "author", "translator"}
_PROVENANCE |= {"url", "site", "website", "host", "score", "date"}
# What the headings of numbers call keys, measures, rows, and things that may be either.
_NUMBERED = {"string", "stringid", "str", "message", "msg", "code", "error", "section", "step"}
_MEASURES = {"score", "rating", "quality", "confidence", "match", "votes", "weight", "count"}
_MEASURES |= {"length", "len", "words", "chars", "tokens", "year", "time", "timestamp", "created"}
_ROWS = {"row", "line", "index", "idx"}
_COUNTERS = _ROWS | {"id", "n", "no", "nr", "num", "number", "sentence", "segment", "pair"}
_COUNTERS |= {"unnamed", "0"}  # as pandas heads its index

_INTEGER = re.compile(r"\d{1,18}")
_NUMBERING = re.compile(r"-?\d+|[1-9]\d*(?:\.(?:0|[1-9]\d?))+")  # 4001, or a section's 2.1
_URL = re.compile(r"(?i)[a-z]+://|www\.")
_SCORE_OR_DATE = re.compile(
    r"""[-+]?(?:\d*[.,])?\d+(?:e[-+]?\d+)?\ ?%? | nan | n/?a | null | none | -?inf
    | (?:\d{4}[-./]\d\d?[-./]\d\d? | \d\d?[-./]\d\d?[-./]\d{4} | \d\d?/\d\d?/\d\d)(?:[\ t,].*)?
    """,
    re.IGNORECASE | re.VERBOSE,
)


class Column(NamedTuple):
    heading: str  # empty in a table without a header
    place: int  # negative before the texts
    is_language: bool = False


Fields = Mapping[Column, str]  # those of one row that are filled, apart from source and target


class _Role(Enum):
    KEY = auto()
    CONTEXT = auto()
    ROW_NUMBER = auto()
    METADATA = auto()


class Keys:
    """Gives the pairs of one file their contexts, and marks those whose rows must stay."""

    def __init__(self, sample: Iterable[Fields], *, may_have_line_ids: bool = False) -> None:
        """In JSONL that we wrote, `id` may be the line that a pair had in another file."""
        rows, values = 0, defaultdict[Column, list[str]](list)
        for fields in sample:
            rows += 1
            for field, value in fields.items():
                values[field].append(value)
        self._roles = {field: _role(field, values[field], rows) for field in values}
        self._first = {field: values[field][0] for field in values}
        is_crawl = any(_mostly(map(_URL.match, own)) for own in values.values())
        for field, role in self._roles.items():
            is_hash = not field.heading or "hash" in words_of(field.heading)
            if is_crawl and is_hash and role is _Role.KEY:  # as Bitextor and Bifixer add
                self._roles[field] = _Role.METADATA
            if may_have_line_ids and field.heading == "id" and _are_lines(values[field]):
                self._roles[field] = _Role.METADATA
        self._seen: set[int] = set()

    def has_key(self, fields: Fields, line: int) -> bool:
        return any(self._role_at(field, fields[field], line) is _Role.KEY for field in fields)

    def with_context(self, pair: Pair, fields: Fields, line: int, original: Side) -> Pair:
        """`original` is the side that any other languages translate too."""
        roles = {field: self._role_at(field, fields[field], line) for field in fields}
        context = tuple(fields[one] for one in fields if roles[one] in (_Role.KEY, _Role.CONTEXT))
        if not context:
            return pair
        is_multilingual = any(field.is_language for field in fields)
        if not (is_multilingual or _Role.KEY in roles.values()) or self._repeats(pair, context):
            return replace(pair, context=context)
        return replace(pair, context=context, shared=original if is_multilingual else "source")

    def _role_at(self, field: Column, value: str, line: int) -> _Role:
        """Below the sample, a field may be filled for the first time, or stop counting rows."""
        role = self._roles.get(field) or _role(field, [value], SAMPLE)
        if role is _Role.ROW_NUMBER and not _is_in_step(value, self._first.get(field, value), line):
            return _Role.KEY
        return role

    def _repeats(self, pair: Pair, context: tuple[str, ...]) -> bool:
        """A row's second copy may go whole. Emptied, it would override the first on import."""
        if (digest := hash((pair.source, pair.target, context))) in self._seen:
            return True
        if len(self._seen) < _REMEMBERED:
            self._seen.add(digest)
        return False


def _role(field: Column, values: list[str], rows: int) -> _Role:
    words = words_of(field.heading)
    is_distinct = 2 * len(set(values)) > rows
    is_numbering = all(map(_NUMBERING.fullmatch, values))
    if field.is_language:
        return _Role.CONTEXT
    is_crawled = _mostly(map(_URL.match, values)) and not {"key", "id"}.intersection(words)
    if is_crawled or _is_provenance(words):
        return _Role.METADATA
    if _KEY_WORDS.intersection(words):
        return _Role.KEY
    if is_numbering and "id" not in words and _MEASURES.intersection(words):
        return _Role.METADATA
    if is_numbering and _NUMBERED.intersection(words):
        return _Role.KEY
    if _counts_rows(field.heading, values):
        return _Role.ROW_NUMBER
    if "id" in words or (is_numbering and is_distinct):
        return _Role.KEY
    # Whole numbers among other text are no scores, as in 100, 101, 101a.
    others = [value for value in values if not _INTEGER.fullmatch(value)]
    if _mostly(map(_SCORE_OR_DATE.fullmatch, others)):
        return _Role.METADATA
    # After the texts, only names are keys. The rest are notes.
    are_names = _mostly(" " not in value and not value.isdecimal() for value in values)
    return _Role.KEY if is_distinct and (field.place < 0 or are_names) else _Role.CONTEXT


def _is_provenance(words: list[str]) -> bool:
    """`Corpus name` says where a pair came from, but `Source key` names a string."""
    if words[-1:] in (["id"], ["name"]) and words[0] != "source":
        words = words[:-1]
    return bool(_PROVENANCE.intersection(words[-1:]))


def _counts_rows(heading: str, values: list[str]) -> bool:
    """Cleaning leaves gaps and splitting a late start, but both need a heading that allows it."""
    numbers = list(map(int, values)) if all(map(_INTEGER.fullmatch, values)) else []
    if not numbers or numbers != sorted(set(numbers)):
        return False
    words = set(words_of(heading))
    if not words <= _COUNTERS:
        return numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers)
    first = values[0] if heading.strip() == "#" or (words & _ROWS and "id" not in words) else "1"
    return _is_in_step(values[-1], first, len(values))


def _is_in_step(value: str, first: str, rows: int) -> bool:
    """Tell whether counting from `first` reaches this value, if up to half the rows are gone."""
    return bool(_INTEGER.fullmatch(value)) and int(value) - int(first) <= 2 * rows


def _are_lines(ids: list[str]) -> bool:
    lines = [one.partition("[")[0] for one in ids]  # a plural form's is 26[1]
    return all(map(_INTEGER.fullmatch, lines)) and min(map(int, lines)) < _FIRST_RESOURCE_ID


def _mostly(tests: Iterable[object]) -> bool:
    passed = list(map(bool, tests))
    return 2 * sum(passed) > len(passed)
