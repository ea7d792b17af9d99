"""What the fields beside a pair's texts say about it, in a table or in JSONL.

A key names a string that a program will ask for, so its row must never be lost. A context only
tells a row from another with the same texts. Row numbers, scores, dates and URLs do neither.
People call these fields anything, so their values count for more than their headings.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from manyways.formats.columns import words_of
from manyways.formats.units import Pair, Side

SAMPLE = 200  # rows that show what each field holds
_REMEMBERED = 200_000  # rows, which is more than string tables have

_KEY_WORDS = {"key", "keys", "context", "msgctxt", "resname", "resource", "identifier", "name"}
_KEY_WORDS |= {"schlussel", "kontext", "cle", "contexte", "clave", "contexto", "chiave", "chave"}
_PROVENANCE = {"source", "origin", "corpus", "dataset", "subset", "split", "author", "translator"}
_PROVENANCE |= {"url", "site", "website", "host", "score", "date", "line", "row", "index"}
_NUMBER = re.compile(r"(?i)[-+#]?\.?\d[\d\s.,:/%+tze-]*|nan|n/?a|null|none|-?inf")  # or a date
_URL = re.compile(r"(?i)[a-z]+://|www\.")
_HASH = re.compile(r"(?i)[\da-f]{16,}")
_FIRST_RESOURCE_ID = 100  # where numbering starts this high, it does not count rows


class Column(NamedTuple):
    heading: str  # empty in a table without a header
    place: int  # negative before the texts
    is_language: bool = False


Fields = Mapping[Column, str]  # those of one row that are filled, apart from source and target


class Keys:
    """Gives the pairs of one file their contexts, and marks those whose rows must stay."""

    def __init__(self, sample: Iterable[Fields], *, numbered_resources: bool = False) -> None:
        """With `numbered_resources`, a field headed `id` may hold keys such as 1001."""
        rows, values = 0, defaultdict[Column, list[str]](list)
        for fields in sample:
            rows += 1
            for field, value in fields.items():
                values[field].append(value)
        self._keys = {
            field for field in values if _holds_keys(field, values[field], rows, numbered_resources)
        }
        self._ignored = {field for field in values if _is_metadata(field, values[field])}
        self._seen: set[int] = set()

    def has_key(self, fields: Fields) -> bool:
        return not self._keys.isdisjoint(fields)

    def with_context(self, pair: Pair, fields: Fields, original: Side) -> Pair:
        """`original` is the side that any other languages translate too."""
        if not (context := tuple(fields[one] for one in fields if self._tells(one, fields[one]))):
            return pair
        is_multilingual = any(field.is_language for field in fields)
        if not (is_multilingual or self.has_key(fields)) or self._repeats(pair, context):
            return replace(pair, context=context)
        return replace(pair, context=context, shared=original if is_multilingual else "source")

    def _tells(self, field: Column, value: str) -> bool:
        if field.is_language or field in self._keys:
            return True
        return field not in self._ignored and not _is_number_or_url(value)

    def _repeats(self, pair: Pair, context: tuple[str, ...]) -> bool:
        """A row's second copy may go whole. Emptied, it would override the first on import."""
        if (digest := hash((pair.source, pair.target, context))) in self._seen:
            return True
        if len(self._seen) < _REMEMBERED:
            self._seen.add(digest)
        return False


def _holds_keys(field: Column, values: list[str], rows: int, numbered_resources: bool) -> bool:
    words = set(words_of(field.heading))
    if field.is_language or _mostly(_URL.match(value) for value in values):
        return False
    if _mostly(_NUMBER.fullmatch(value) for value in values):
        if "id" in words and values[0].isdecimal() and len(values[0]) < 10:
            return (numbered_resources or len(words) > 1) and int(values[0]) >= _FIRST_RESOURCE_ID
        return "key" in words
    if words & (_KEY_WORDS | {"id"}):
        return words.isdisjoint(_PROVENANCE - {"source"})
    if _is_metadata(field, values) or 2 * len(set(values)) <= rows:
        return False
    return field.place < 0 or _mostly(" " not in value for value in values)  # else notes


def _is_metadata(field: Column, values: list[str]) -> bool:
    if _PROVENANCE.intersection(words_of(field.heading)[-1:]):
        return True
    return _mostly(_is_number_or_url(value) or _HASH.fullmatch(value) for value in values)


def _is_number_or_url(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value) or _URL.match(value))


def _mostly(tests: Iterable[object]) -> bool:
    passed = list(map(bool, tests))
    return 2 * sum(passed) > len(passed)
