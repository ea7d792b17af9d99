"""Warnings that compare a unit with the rest of its file: its translation, and its register.

Each check first surveys the file, to learn what is usual in it and whether it mixes by nature, as
a crawl does. A file that is held in memory is surveyed whole. Of a larger one only the start is,
so that it need not be read once more.
"""

import itertools
import logging
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import regex

from manyways.batches import batches
from manyways.checking.inputs import Corpus
from manyways.formality.markers import Address, Markers, markers_for
from manyways.formats.units import ALTERNATIVE, Pair
from manyways.rules.findings import Finding, Reason
from manyways.rules.literals import without_options
from manyways.text.languages import REGISTERS, Register, opposite
from manyways.text.prose import without_accelerator
from manyways.text.words import Span, has_letters, merge_spans

log = logging.getLogger(__name__)

SURVEYED_PAIRS, _SURVEYED_CHARACTERS = 10_000, 5_000_000  # of a file that is not in memory
MEMORY_BUDGET = 50_000_000  # bytes, roughly, for the translations that are remembered
_TRANSLATION_BYTES = 300  # of the objects, without their text
MOST_WARNINGS = 200  # of one check, in a file that translators do not work in
_FEW = 30  # exceptions, which are worth a look whatever their share
# Above these shares of exceptions, a file that translators do not work in mixes by nature.
_VARIED_SHARE, _MIXED_SHARE = 0.03, 0.03
_REGISTER_SAMPLE = 2000  # pairs
LABELLED_PAIRS, _LABELLED_ONE_IN = 3000, 10
_SENTENCE_WORDS = 4
_CLEAR_LEAD = 4  # a file's register has this many units for each in the other, and no fewer in all
_QUOTED = 80  # characters of a text in a message

_SENTENCE_END = regex.compile(r"(?r)\p{STerm}[\"”»)\s]{0,3}\Z")
_WRAP = regex.compile(r"(?<=\w)\n(?=\p{Ll})")
_HEADING_END = regex.compile(r"\s?:")  # as after "Note"
_FINAL_MARKS = regex.compile(r"(?r)[\p{Term}…\s]*+\Z")


class FileCheck(Protocol):
    def survey(self, pairs: Sequence[Pair]) -> bool:
        """Learn from the file's first pairs, and tell whether the check applies to it."""

    def find(self, pair: Pair) -> Finding | None:
        """Judge the file's next pair, starting again from its first."""


class FileChecks:
    """The checks of one file that are not switched off."""

    def __init__(self, corpus: Corpus, ignored: Container[Reason]) -> None:
        self._corpus = corpus
        self._counts = Counter[Reason]()
        self._checks: list[FileCheck] = []
        if Reason.INCONSISTENT_TRANSLATION not in ignored:
            self._checks.append(TranslationCheck(corpus))
        if Reason.INCONSISTENT_REGISTER not in ignored and (
            markers := markers_for(corpus.languages.target, corpus.languages.source)
        ):
            self._checks.append(RegisterCheck(corpus, markers))

    def survey(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """Pass on the file's pairs, once the checks have looked ahead."""
        if not self._checks:
            return iter(pairs)
        rest: Iterator[Pair] = iter(())
        if not isinstance(pairs, Sequence):
            rest, limits = iter(pairs), (SURVEYED_PAIRS, _SURVEYED_CHARACTERS)
            pairs = next(batches(rest, *limits, lambda pair: pair.characters), [])
        self._checks = [check for check in self._checks if check.survey(pairs)]
        return itertools.chain(pairs, rest)

    def find(self, pair: Pair) -> tuple[Finding, ...]:
        findings: tuple[Finding, ...] = ()
        for check in self._checks:
            if not (finding := check.find(pair)):
                continue
            findings += (finding,)
            self._counts[finding.reason] += 1
            if self._counts[finding.reason] == MOST_WARNINGS and not self._corpus.original:
                self._checks = [other for other in self._checks if other is not check]
                log.info(
                    f"{self._corpus.name}: {finding.reason} was found {MOST_WARNINGS} times, so it "
                    f"is left out after {name_of(pair)}."
                )
        return findings


class _UsualTranslation(NamedTuple):
    text: str
    id: str
    line: int | None


class TranslationCheck:
    """Warns of each translation that is not its source's commonest, or else its first."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._usual: dict[int, _UsualTranslation] = {}
        self._room = MEMORY_BUDGET

    def survey(self, pairs: Sequence[Pair]) -> bool:
        groups: dict[int, list[Pair]] = {}
        for pair in pairs:
            if not pair.check_only and (key := _source_key(pair)) is not None:
                groups.setdefault(key, []).append(pair)
        exceptions = 0
        for key, group in groups.items():
            usual = group[0]
            if any(pair.target != usual.target for pair in group):
                wordings = [_plain_wording(pair.target) for pair in group]
                commonest, count = Counter(wordings).most_common(1)[0]
                usual = group[wordings.index(commonest)]
                exceptions += len(group) - count
            self._remember(key, usual)
        # In a shuffled file, the share of repeated sources grows with the part that is read.
        share = exceptions * self._corpus.size / max(len(pairs), 1) ** 2
        if not self._corpus.original and exceptions > _FEW and share > _VARIED_SHARE:
            log.info(
                f"{self._corpus.name}: many sources have several translations, so "
                f"{Reason.INCONSISTENT_TRANSLATION} is left out."
            )
            return False
        return True

    def find(self, pair: Pair) -> Finding | None:
        if (key := _source_key(pair)) is None:
            return None
        if (usual := self._usual.get(key)) is None:
            if self._room > 0 and not pair.check_only:
                self._remember(key, pair)
            return None
        if usual.text == pair.target or not has_letters(pair.source):
            return None
        if _plain_wording(usual.text) == _plain_wording(pair.target):
            return None
        return Finding(
            Reason.INCONSISTENT_TRANSLATION,
            target_spans=_differing_words(pair.target, usual.text),
            message=f"The same source is translated as {_quoted(usual.text)} in {name_of(usual)}.",
            severity="warning",
        )

    def _remember(self, key: int, pair: Pair) -> None:
        self._usual[key] = _UsualTranslation(pair.target, pair.id, pair.line)
        size = _TRANSLATION_BYTES + len(pair.target) + len(pair.id)
        if 0 < self._room <= size and len(self._usual) < self._corpus.size:
            log.info(
                f"{self._corpus.name}: sources that first come after {name_of(pair)} are left "
                f"out of {Reason.INCONSISTENT_TRANSLATION}, to save memory."
            )
        self._room -= size


class RegisterCheck:
    """Warns of du in a file that says Sie, or the other way round."""

    def __init__(self, corpus: Corpus, markers: Markers) -> None:
        self._corpus, self._markers = corpus, markers
        self._register: Register = "formal"
        # Labelling a pair takes half as long as all the rules, so a large file gets a share.
        self._labels_left = max(LABELLED_PAIRS, corpus.size // _LABELLED_ONE_IN)
        self._looks_for_commands = bool(corpus.original) or corpus.size <= SURVEYED_PAIRS

    def survey(self, pairs: Sequence[Pair]) -> bool:
        step = 1 + len(pairs) // _REGISTER_SAMPLE
        sample = filter(self._may_address, pairs[::step])
        counts = Counter(self._address(pair).register for pair in sample)
        self._register = max(REGISTERS, key=counts.__getitem__)
        usual, others = counts[self._register], counts[opposite(self._register)]
        if usual < _CLEAR_LEAD * max(others, 1):
            return False
        is_mixed = others * step > _FEW and others > _MIXED_SHARE * (usual + others)
        return bool(self._corpus.original) or not is_mixed

    def find(self, pair: Pair) -> Finding | None:
        if self._labels_left < 0 or not self._may_address(pair):
            return None
        self._labels_left -= not self._corpus.original
        if self._labels_left < 0:
            log.info(
                f"{self._corpus.name}: {Reason.INCONSISTENT_REGISTER} is left out from "
                f"{name_of(pair)} on, to save time."
            )
            return None
        address, other = self._address(pair), opposite(self._register)
        if not (spans := address.formal if other == "formal" else address.informal):
            return None
        # One word against several is likelier a homonym, as "un autre ton" among "vous" is.
        if len(spans) == 1 and len(address.formal + address.informal) > 2:
            return None
        words = list(dict.fromkeys(_quoted(pair.target[start:end]) for start, end in spans))[:3]
        return Finding(
            Reason.INCONSISTENT_REGISTER,
            target_spans=merge_spans(spans),
            message=f"{', '.join(words)} {'are' if words[1:] else 'is'} {other}, but the file is "
            f"{self._register}.",
            severity="warning",
        )

    def _may_address(self, pair: Pair) -> bool:
        """In a label such as "Help", a noun is easily taken for an imperative: "Aide"."""
        source = pair.source
        if self._markers.source_language != "en":
            return bool(_SENTENCE_END.match(source)) or len(source.split()) >= _SENTENCE_WORDS
        if "you" in source.lower() and self._markers.source_says_you(source):
            return True
        is_wanted = self._looks_for_commands and _SENTENCE_END.match(source)
        return bool(is_wanted and self._markers.source_addresses(source))

    def _address(self, pair: Pair) -> Address:
        # A verb is taken for a command by its place, which a wrapped line or an option would feign.
        target = _WRAP.sub(" ", without_options(pair.target))
        address = self._markers.find(target, pair.source)
        if not (address.formal or address.informal) or self._markers.source_says_you(pair.source):
            return address
        # Without a "you" in the source, only its command shows that a word is a verb at all.
        if address.register is None:
            return Address()
        formal, informal = (
            tuple(span for span in spans if not _HEADING_END.match(pair.target, span[1]))
            for spans in (address.formal, address.informal)
        )
        return Address(formal, informal)


def _source_key(pair: Pair) -> int | None:
    """Return what is equal for the pairs that should be translated alike, if any should."""
    if pair.is_plural_form or pair.other_targets or not pair.target.strip():
        return None
    if pair.check_only == ALTERNATIVE and not pair.languages:  # a termbase's synonym
        return None
    source = pair.source.strip().replace("&", "").replace("_", "").replace("~", "")
    if context := pair.context:
        # A key tells the meanings of "Open" apart, but a sentence has only one. And the context
        # of a multilingual unit has its own texts too.
        own = pair.target, pair.id if len(source.split()) >= _SENTENCE_WORDS else None
        context = tuple(part for part in context if part not in own)
    return hash((source, context, pair.languages))


def _plain_wording(text: str) -> str:
    """Leave out the differences of accelerator, case, spacing and final mark."""
    text = unicodedata.normalize("NFC", without_accelerator(text)).casefold().replace("’", "'")
    text = text.replace("&", "").replace("_", "").replace("~", "")
    return " ".join(_FINAL_MARKS.sub("", text, count=1).lstrip("¿¡").split())


def _differing_words(text: str, other: str) -> tuple[Span, ...]:
    """Mark what lies between the words that both start and end with, or else all."""
    words, others = list(regex.finditer(r"\S+", text)), other.split()
    start, end = 0, len(words)
    while start < min(end, len(others)) and words[start][0] == others[start]:
        start += 1
    while start < min(end, len(others)) and words[end - 1][0] == others[-1]:
        end -= 1
        others.pop()
    marked = words[start:end] or words
    return ((marked[0].start(), marked[-1].end()),)


def name_of(unit: Pair | _UsualTranslation) -> str:
    if unit.id == str(unit.line):
        return f"line {unit.line}"
    return f"unit {unit.id}" if unit.line is None else f"line {unit.line}, unit {unit.id}"


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text}”" if len(text) <= _QUOTED else f"“{text[: _QUOTED - 1]}…”"
