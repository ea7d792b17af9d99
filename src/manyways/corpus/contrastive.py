"""Test sets that give each source a formal and an informal translation.

`[F]..[/F]` stands around the words of a reference that show its register.
"""

import contextlib
import itertools
import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.corpus import cocoa
from manyways.errors import InputError
from manyways.formats import csv, tsv
from manyways.formats.columns import find_sides
from manyways.formats.protocol import Reading, Tabular
from manyways.formats.registry import reader_of
from manyways.formats.table import HEADER_WINDOW, Row
from manyways.formats.units import NoPairsError
from manyways.text.diff import common_subsequence
from manyways.text.languages import REGISTERS, Languages, Register, base_language, language_of
from manyways.text.words import Span, marked_spans, word_spans

log = logging.getLogger(__name__)

OPEN, CLOSE = "[F]", "[/F]"
UNSPACED_LANGUAGES = frozenset({"zh", "ja", "th", "km", "lo", "my"})

_TOKEN = re.compile("[^ ]+")


class Contrast(NamedTuple):
    """A source and its references, which hold `[F]..[/F]` around what shows their register."""

    source: str
    formal: str
    informal: str

    def reference(self, register: Register) -> str:
        """Return the translation in `register`, without marks."""
        return strip_marks(self.formal if register == "formal" else self.informal)


class _Table(NamedTuple):
    name: str
    header: Row
    rows: Iterator[Row]


def is_contrastive(path: Path, languages: Languages | None = None) -> bool:
    """Tell such a set from an ordinary corpus. A pipe is left unread."""
    if cocoa.find_domains(path):
        return True
    with contextlib.suppress(InputError):  # the reader of ordinary corpora will say what is wrong
        return any(_tables(path, languages))
    return False


def contrastive_languages(path: Path) -> Languages | None:
    """Return the languages that the files' names state."""
    named = {domain.languages() for domain in cocoa.find_domains(path)}
    return named.pop() if len(named) == 1 else None


def read_contrastive(
    path: Path, languages: Languages | None = None, limit: int | None = None
) -> list[Contrast]:
    """Read a set, or its first `limit` rows. If it has no marks, mark where references differ."""
    if cocoa.find_domains(path):
        rows = cocoa.read_domains(path, languages)
    else:
        rows = (row for table in _tables(path, languages) for row in _texts(table, languages))
    contrasts = [Contrast(*map(str.strip, row)) for row in itertools.islice(rows, limit)]
    if not contrasts:
        raise NoPairsError(
            f"{path} holds no contrastive references. Give CoCoA-MT's files, or a table or JSONL "
            "with rows of source, formal and informal."
        )
    if any(OPEN in row.formal + row.informal for row in contrasts):
        _check_marks(contrasts, path)
        return contrasts
    log.info(f"{path} has no {OPEN} marks. Marking the words in which its references differ.")
    named = languages or contrastive_languages(path)
    target = named.target if named else None
    return [
        Contrast(source, *mark_differences(formal, informal, target))
        for source, formal, informal in contrasts
    ]


def strip_marks(reference: str) -> str:
    return reference.replace(OPEN, "").replace(CLOSE, "")


def marked_phrases(reference: str) -> list[str]:
    closed = reference.split(CLOSE)[:-1]
    return [part.partition(OPEN)[2] for part in closed if OPEN in part]


def phrase_test(text: str, language: str | None) -> Callable[[str], bool]:
    """Return CoCoA-MT's test of whether `text` holds a phrase: all its tokens, in any order."""
    if _is_unspaced(language):
        return text.__contains__
    tokens = set(text.strip().split(" "))
    return lambda phrase: tokens.issuperset(phrase.split(" "))


def mark_differences(one: str, other: str, language: str | None) -> tuple[str, str]:
    """Mark in each text the runs of words by which it can be told from the other."""
    ours, theirs = _token_spans(one, language), _token_spans(other, language)
    links = common_subsequence(
        [one[start:end] for start, end in ours], [other[start:end] for start, end in theirs]
    )
    return (
        _mark_phrases(one, ours, {i for i, _ in links}, phrase_test(other, language)),
        _mark_phrases(other, theirs, {j for _, j in links}, phrase_test(one, language)),
    )


def _is_unspaced(language: str | None) -> bool:
    return language is not None and base_language(language) in UNSPACED_LANGUAGES


def _token_spans(text: str, language: str | None) -> list[Span]:
    if _is_unspaced(language):
        return word_spans(text)
    return [token.span() for token in _TOKEN.finditer(text)]


def _mark_phrases(
    text: str, tokens: Sequence[Span], shared: Collection[int], in_other: Callable[[str], bool]
) -> str:
    parts, done = [], 0
    for start, end in marked_spans(tokens, (at not in shared for at in range(len(tokens)))):
        if not in_other(text[start:end]):  # words that only moved would match both references
            parts += [text[done:start], OPEN, text[start:end], CLOSE]
            done = end
    return "".join([*parts, text[done:]])


def _check_marks(contrasts: list[Contrast], path: Path) -> None:
    for register in REGISTERS:
        references = [getattr(row, register) for row in contrasts]
        if not any(OPEN in text for text in references):
            raise InputError(
                f"{path}: the {register} references have no {OPEN} marks, but the others do. "
                "Mark both registers, or neither."
            )
        if odd := [text for text in references if text.count(OPEN) != text.count(CLOSE)]:
            log.warning(
                f"{path}: {register} references whose {OPEN} and {CLOSE} do not pair up: "
                f"{len(odd)}, first {odd[0][:80]!r}."
            )


def _tables(path: Path, languages: Languages | None) -> Iterator[_Table]:
    reader = reader_of(path) if path.is_file() else None
    may_be_csv = reader is tsv  # a spreadsheet may save CSV under any name
    if not isinstance(reader, Tabular):
        return
    sheets = reader.sheets(reading := Reading(path, columns=(1, 3)))
    if may_be_csv:
        sheets = itertools.chain(sheets, csv.sheets(reading))
    for name, rows in sheets:
        if table := _table(name, rows, languages):
            yield table
            if may_be_csv:
                return


def _table(name: str, rows: Iterator[Row], languages: Languages | None) -> _Table | None:
    """Find the header. One that also names a source and a target is an ordinary corpus's."""
    for row in itertools.islice((row for row in rows if row.filled), HEADER_WINDOW):
        if find_sides(row.cells, languages):
            break
        if len(row.filled) > 2 and set(REGISTERS) <= set(_labels(row)):
            return _Table(name, row, rows)
    return None


def _labels(header: Row) -> list[str]:
    return [cell.strip().lower() for cell in header.cells]


def _places(table: _Table, languages: Languages | None) -> list[int]:
    labels = _labels(table.header)
    if sides := find_sides([*labels, "target"], languages):
        sources = [sides[0]]
    else:
        named = (at for at, label in enumerate(labels) if label != "id" and language_of(label))
        sources = [] if languages else list(named)
    if len(sources) != 1 or any(labels.count(register) > 1 for register in REGISTERS):
        raise InputError(
            f"{table.name}:{table.header.number}: expected source, formal and informal once "
            f"each, found {', '.join(table.header.filled)}. Rename them."
        )
    return [*sources, *map(labels.index, REGISTERS)]


def _texts(table: _Table, languages: Languages | None) -> Iterator[list[str]]:
    places, width = _places(table, languages), len(table.header.cells)
    for row in table.rows:
        if not row.filled or row.cells == table.header.cells:
            continue
        if any(map(str.strip, row.cells[width:])):
            raise InputError(
                f"{table.name}:{row.number}: expected {width} fields, found {len(row.cells)}. "
                "Remove the stray cell or separator."
            )
        texts = [row.cells[at] if at < len(row.cells) else "" for at in places]
        for field, text in zip(Contrast._fields, texts, strict=True):
            if not text.strip():
                raise InputError(
                    f"{table.name}:{row.number}: no {field} text. Give it, or remove the row."
                )
        yield texts
