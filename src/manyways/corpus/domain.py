"""A domain's text, and how much each pair of a corpus is like it (Axelrod, He and Gao 2011)."""

import heapq
import itertools
import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from manyways.corpus.language_model import ORDER, Difference, Floats
from manyways.errors import InputError
from manyways.files import describe, read_lines, split_compression
from manyways.formats import aligned, tsv
from manyways.formats.registry import named_languages, read_pairs, reader_of, table_header
from manyways.formats.table import Columns
from manyways.formats.units import Pair, Side
from manyways.settings import Settings
from manyways.text.identification import guess_languages, other_language
from manyways.text.languages import Languages, is_code, language_name, matches
from manyways.text.words import has_letters

log = logging.getLogger(__name__)

# Both models are equally surprised by a third language, which would thus outrank ordinary text.
_FOREIGN_LEAD = 15.0  # nats by which the identifier prefers another language
_FOREIGN_PENALTY = 10.0  # nats a word

SIDES: tuple[Side, Side] = ("source", "target")
_FIRST_LINES = 200  # enough to tell what kind of file it is
_LITTLE_TEXT = 2000  # characters
_NAME_THE_SIDE = "Say which side it should match, with --set side=source or --set side=target."


class SelectSettings(Settings):
    side: Literal["auto", "source", "target", "both"] = "auto"  # to compare with the text
    order: int = Field(ORDER, ge=1, le=9)
    seed: NonNegativeInt = 0
    max_characters: PositiveInt = 5_000_000  # of the text on each side; more is sampled


class Reservoir:
    """A random sample of a stream: distinct texts, just enough to reach `characters`.

    Each text offered draws a number, and those with the highest stay.
    """

    def __init__(self, characters: int, seed: int) -> None:
        self._wanted, self._random = characters, random.Random(seed)
        self._heap: list[tuple[float, str]] = []
        self._held: set[str] = set()
        self.characters = 0
        self.is_whole = True  # no text has been left out

    def offer(self, text: str) -> None:
        if not text.strip() or text in self._held:
            return
        number = self._random.random()
        if self.characters >= self._wanted and number < self._heap[0][0]:
            self.is_whole = False
            return
        heapq.heappush(self._heap, (number, text))
        self._held.add(text)
        self.characters += len(text)
        while self.characters - len(self._heap[0][1]) >= self._wanted:
            _, dropped = heapq.heappop(self._heap)
            self._held.remove(dropped)
            self.characters -= len(dropped)
            self.is_whole = False

    def texts(self) -> list[str]:
        """Return the sample in random order."""
        return [text for _, text in sorted(self._heap)]


class DomainText(NamedTuple):
    lines: Sequence[str]
    language: str


Domain = Mapping[Side, DomainText]  # the text to be like, on one side or both


class DomainScorer:
    """Adds up the cross-entropy differences of the domain's sides. Higher is more alike."""

    def __init__(self, domain: Domain, corpus: Iterable[Pair], settings: SelectSettings) -> None:
        samples = {
            side: Reservoir(2 * sum(map(len, like.lines)), settings.seed)
            for side, like in domain.items()
        }
        self.corpus_size = 0
        for pair in corpus:
            self.corpus_size += 1
            for side, sample in samples.items():
                sample.offer(getattr(pair, side))
        self._domain = domain
        self._sides = {
            side: _HeldOutDifference(domain[side].lines, sample.texts(), settings.order)
            for side, sample in samples.items()
        }

    def score(self, pairs: Sequence[Pair]) -> Floats:
        scores = np.zeros(len(pairs))
        for side, difference in self._sides.items():
            texts = [getattr(pair, side) for pair in pairs]
            guesses = guess_languages(texts, self._domain[side].language)
            is_foreign = [bool(guess and guess.lead > _FOREIGN_LEAD) for guess in guesses]
            scores += difference.score(texts) - _FOREIGN_PENALTY * np.array(is_foreign)
        return scores


class _HeldOutDifference:
    """A difference whose general model has never seen the text that it scores.

    A model overfits its own sample, which would lower the scores of those texts and their copies.
    So half of `general` trains the usual model, and the other half one to score that half.
    """

    def __init__(self, like: Sequence[str], general: Sequence[str], order: int) -> None:
        self._seen = frozenset(general[::2])
        self._usual = Difference(like, general[::2], order)
        self._spare = Difference(like, general[1::2], order)

    def score(self, texts: Sequence[str]) -> Floats:
        scores = self._usual.score(texts)
        seen = [row for row, text in enumerate(texts) if text in self._seen]
        scores[seen] = self._spare.score(texts[row] for row in seen)
        return scores


def read_domain(
    path: Path, languages: Languages, columns: Columns | None, settings: SelectSettings
) -> Domain:
    """Read plain text in one language, or a corpus.

    `path` is read several times. `languages` and `columns` are those of the corpus to select from.
    """
    name = describe(path)
    if _is_plain_text(path, languages):
        samples = _sample_text(path, languages, settings)
    else:
        samples = _sample_corpus(path, languages, columns, settings)
    for side, sample in samples.items():
        if not sample.characters:
            raise InputError(f"{name} has no {side} text. {_NAME_THE_SIDE}")
    if not all(sample.is_whole for sample in samples.values()):
        log.info(f"{name}: using a sample, as max_characters is {settings.max_characters:,}.")
    elif max(sample.characters for sample in samples.values()) < _LITTLE_TEXT:
        log.warning(f"{name} is short, so the ranking is rough. A few hundred sentences do better.")
    return {
        side: DomainText(one.texts(), getattr(languages, side)) for side, one in samples.items()
    }


def _is_plain_text(path: Path, languages: Languages) -> bool:
    """Where the name leaves it open, as `.txt` does, a corpus has a header or tabbed texts."""
    if not path.exists() and not aligned.files_by_code(path):
        raise InputError(f"{path}: no such file. Give --like a text file or a corpus.")
    if path.is_dir() and not aligned.files_by_code(path):
        raise InputError(f"{path} is a folder. Give --like one text file or corpus.")
    if path.is_file() and is_code(_extension(path)):
        return True
    if reader_of(path) is not tsv or _extension(path).lower() in ("tsv", "tab"):
        return False
    with suppress(InputError):
        if table_header(path, languages, None):
            return False
    lines = itertools.islice(_lines(path), _FIRST_LINES)
    rows = [sum(map(has_letters, line.split("\t"))) for line in lines]
    return 2 * sum(cells > 1 for cells in rows) <= len(rows)


def _extension(path: Path) -> str:
    return split_compression(path)[0].suffix[1:]


def _lines(path: Path) -> Iterator[str]:
    """Nothing is aligned with plain text, so any kind of line break ends a line."""
    return (part for line in read_lines(path) for part in line.splitlines() if has_letters(part))


def _sample_text(
    path: Path, languages: Languages, settings: SelectSettings
) -> dict[Side, Reservoir]:
    name, sample = describe(path), Reservoir(settings.max_characters, settings.seed)
    if settings.side == "both":
        raise InputError(f"{name} is one language. For side=both, give --like a corpus.")
    for line in _lines(path):
        sample.offer(line)
    if not sample.characters:
        raise InputError(f"{name} holds no words. Give --like some sentences, one on each line.")
    if settings.side != "auto":
        return {settings.side: sample}
    return {_side_of_text(path, sample.texts(), languages): sample}


def _side_of_text(path: Path, texts: Sequence[str], languages: Languages) -> Side:
    named = [side for side in SIDES if matches(getattr(languages, side), _extension(path))]
    if len(named) == 1:
        return named[0]
    others = {side: other_language(texts, getattr(languages, side)) for side in SIDES}
    fitting = [side for side in SIDES if others[side] is None]
    if len(fitting) == 1:
        return fitting[0]
    name, either = describe(path), " or ".join(map(language_name, languages))
    if found := others["source"]:
        raise InputError(f"{name} seems to be {found}, not {either}. {_NAME_THE_SIDE}")
    raise InputError(f"Cannot tell whether {name} is {either}. {_NAME_THE_SIDE}")


def _sample_corpus(
    path: Path, languages: Languages, columns: Columns | None, settings: SelectSettings
) -> dict[Side, Reservoir]:
    sides = [side for side in SIDES if settings.side in (side, "both", "auto")]
    samples = {side: Reservoir(settings.max_characters, settings.seed) for side in sides}
    for pair in _read_pairs(path, languages, columns):
        for side, sample in samples.items():
            sample.offer(getattr(pair, side))
    if settings.side == "auto" and not named_languages(path):
        _refuse_swapped_sides(path, samples, languages)
    return samples


def _read_pairs(path: Path, languages: Languages, columns: Columns | None) -> Iterator[Pair]:
    """The corpus's `columns` apply only to a table that cannot be read without them."""
    with suppress(InputError):
        next(read_pairs(path, languages, None, Counter()))
        columns = None
    return read_pairs(path, languages, columns)


def _refuse_swapped_sides(path: Path, samples: dict[Side, Reservoir], languages: Languages) -> None:
    source = other_language(samples["source"].texts(), languages.source)
    target = other_language(samples["target"].texts(), languages.target)
    if source and target:
        raise InputError(
            f"{describe(path)} seems to be {source} to {target}, not {languages}. Head its "
            "columns with their languages or, if they are right, add --set side=both."
        )
