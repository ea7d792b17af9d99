"""Ordering candidates by formality (Niu, Martindale and Carpuat 2017), and Moses n-best lists."""

import html
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from manyways.errors import InputError
from manyways.files import describe, read_lines
from manyways.formality.markers import Address, Markers
from manyways.formality.protocol import Scorer
from manyways.settings import Settings
from manyways.text.languages import Register, opposite

_GRADED_WEIGHT = 1.0  # lambda, for any scorer but the markers
_MAX_SKIP = 100_000  # ids that a list may leave out in a row

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_NOT_WORDS = re.compile(r"</?s>|\|\d+-\d+\|")  # sentence ends, and Moses's phrase spans
_ESCAPE = re.compile(r"&(?:amp|apos|quot|lt|gt|#\d{2,3});")
_TOKENISERS_SPACE = re.compile(r" (?=[,.!?;:)])|(?<=\w') (?=\w)|(?<=\w) (?='\w)")
_WORD_PENALTY = re.compile(r"\b(?:WordPenalty\d*=|w:)")
_MARIANS_SUM = re.compile(r"F0= *(\S+)")


class RerankSettings(Settings):
    level: float = Field(1.0, ge=0)  # how far from neutral; the register gives the sign
    weight: float | None = Field(None, ge=0)  # lambda; None suits it to the scorer


class RankedCandidates(NamedTuple):
    order: list[int]  # best first
    distances: NDArray[np.float64]  # from the formality asked for, in the order given
    weight: float


class _Fit(IntEnum):
    RIGHT = 0
    MAY_BE_RIGHT = 1
    NEUTRAL = 2
    MIXED = 3
    WRONG = 4


def rank(
    texts: Sequence[str],
    scores: Sequence[float],
    register: Register,
    scorer: Scorer,
    settings: RerankSettings,
    source: str | None = None,
) -> RankedCandidates:
    """Maximise score - weight * |formality - level|. `scores` are log-probabilities per token.

    Markers are seldom wrong, so unless a weight is set they decide, and the score breaks ties.
    """
    if not texts:
        return RankedCandidates([], np.zeros(0), 0.0)
    likelihoods, weight = np.asarray(scores, dtype=np.float64), settings.weight
    if weight is None and isinstance(scorer, Markers):
        addresses = [scorer.find(text, source) for text in texts]
        distances = _address_distances(addresses, int(likelihoods.argmax()), register)
        finite = likelihoods[np.isfinite(likelihoods)]
        weight = 1 + (float(np.ptp(finite)) if len(finite) else 0)
    else:
        formality = scorer.score(texts, None if source is None else [source] * len(texts))
        distances = np.abs(formality - settings.level * (1 if register == "formal" else -1))
        weight = _GRADED_WEIGHT if weight is None else weight
    # The score is the second key, since a huge penalty rounds it away.
    order = np.lexsort((-likelihoods, weight * distances - likelihoods))
    return RankedCandidates(order.tolist(), distances, weight)


def _address_distances(
    addresses: Sequence[Address], best: int, register: Register
) -> NDArray[np.float64]:
    fits = np.array([_fit(address, register) for address in addresses], dtype=np.float64)
    if addresses[best] == Address():
        # The sentence speaks to nobody, so a form of address would be the system's invention.
        return (fits - _Fit.NEUTRAL).clip(0)
    return fits


def _fit(address: Address, register: Register) -> _Fit:
    if address.register == register:
        return _Fit.MAY_BE_RIGHT if address.plural else _Fit.RIGHT  # du before a guessed ihr
    if address.register:
        return _Fit.WRONG
    if address.formal:
        return _Fit.MIXED
    # What markers cannot settle is mostly a polite pronoun that has a second meaning.
    return _Fit.MAY_BE_RIGHT if address.unclear and register == "formal" else _Fit.NEUTRAL


def miss_warning(
    texts: list[str], source: str | None, register: Register, markers: Markers
) -> str | None:
    """Warn if the first of the ordered `texts` has an address in the other register."""
    chosen = markers.find(texts[0], source)
    if not chosen.has(opposite(register)):
        return None
    outcome = f"the chosen one is {opposite(register) if chosen.register else 'mixed'}"
    if any(markers.find(text, source).register == register for text in texts):
        return f"a candidate is {register}, but at this weight and level {outcome}."
    return f"no candidate is {register}, and {outcome}."


class NbestEntry(NamedTuple):
    """A line `id ||| text ||| features ||| total`, perhaps with an alignment."""

    number: int  # of the line
    id: int
    fields: list[str]  # as written, from the id on
    total_at: int  # the features come just before; Marian's alignment before those, Moses's after

    @property
    def text(self) -> str:
        """The candidate as its system would print it."""
        return self.fields[1].replace("&#124;", "|")

    @property
    def features(self) -> str:
        return self.fields[self.total_at - 1]

    @property
    def total(self) -> float:
        return float(self.fields[self.total_at])

    def with_feature(self, name: str, value: float, weight: float) -> str:
        """Return the line with one more feature, counted in its total."""
        fields = list(self.fields)
        fields[self.total_at - 1] = f"{self.features} {name}= {value:z.6f}".lstrip()
        fields[self.total_at] = f"{self.total + weight * value:z.6f}"
        return " ||| ".join(fields)


def read_with_sources(
    path: Path, source: Path | None, first_id: int | None
) -> Iterator[tuple[int, list[NbestEntry], str | None]]:
    """Stream each id with its candidates, and with its line of `source` if that is given."""
    lists = _read_nbest(path, first_id)
    if source is None:
        yield from ((sentence, entries, None) for sentence, entries in lists)
        return

    def mismatch(ids: int, lines: int) -> InputError:
        return InputError(
            f"{describe(path)} has {ids:,} ids, but {describe(source)} has {lines:,} lines. Give "
            "the text that was translated. If its first line does not go with the list's first "
            "id, give that line's id with --set first_id=N."
        )

    origins, count, sentence = read_lines(source), 0, (first_id or 0) - 1
    for count, (sentence, entries) in enumerate(lists, 1):
        if (origin := next(origins, None)) is None:
            raise mismatch(count + sum(1 for _ in lists), count - 1)
        yield sentence, entries, plain_text(origin)
    # Some systems list nothing for a blank line.
    for extra, origin in enumerate(origins, 1):
        if origin.strip():
            raise mismatch(count, count + extra + sum(1 for _ in origins))
        yield sentence + extra, [], origin


def _read_nbest(path: Path, first_id: int | None) -> Iterator[tuple[int, list[NbestEntry]]]:
    """Stream each id from the first to the last, with its candidates: none if it was skipped."""
    lines = enumerate(read_lines(path), 1)
    entries = (_parse(line, path, number) for number, line in lines if line.strip())
    expected = first_id
    for current, group in itertools.groupby(entries, lambda entry: entry.id):
        candidates = list(group)
        expected = current if expected is None else expected
        place = f"{describe(path)}:{candidates[0].number}"
        if current < expected:
            raise InputError(
                f"{place}: id {current} comes where {expected} or more should. "
                "Give one list, sorted by id."
            )
        if current - expected > _MAX_SKIP:
            raise InputError(
                f"{place}: id {current} skips more than {_MAX_SKIP:,} sentences. "
                "Number the sentences in a row."
            )
        yield from ((skipped, []) for skipped in range(expected, current))
        yield current, candidates
        expected = current + 1


def _parse(line: str, path: Path, number: int) -> NbestEntry:
    fields = [field.strip() for field in line.split("|||")]
    total_at = next((at for at in range(3, len(fields)) if _NUMBER.fullmatch(fields[at])), None)
    if len(fields) < 4:
        problem = f"expected at least 4 fields, found {len(fields)}"
    elif not re.fullmatch("[0-9]{1,18}", fields[0]):
        problem = f"the id {fields[0][:20]!r} is not a sentence's number"
    elif total_at is None or not math.isfinite(float(fields[total_at])):
        problem = "the total score is not a finite number"
    elif any(field and not re.search(r"\d", field) for field in fields[2:total_at]):
        problem = "the features have no numbers, or the text has a ||| that is not escaped"
    else:
        return NbestEntry(number, int(fields[0]), fields, total_at)
    raise InputError(
        f"{describe(path)}:{number}: {problem}. Write id ||| text ||| features ||| total score."
    )


def plain_text(text: str) -> str:
    """Undo subword splitting, escaping and most tokenising, which would hide words from scorers."""
    text = _NOT_WORDS.sub(" ", text)
    if "▁" in text:
        text = text.replace(" ", "").replace("▁", " ")
    text = re.sub("@@(?: |$)", "", " ".join(text.split())).replace(" @-@ ", "-")
    text = _ESCAPE.sub(lambda escape: html.unescape(escape[0]), text)
    return _TOKENISERS_SPACE.sub("", text)


def totals(entries: Sequence[NbestEntry]) -> list[float]:
    """`translate` lists its choice first even where an alternative scores higher, so it ties."""
    found = [entry.total for entry in entries]
    return [max(found), *found[1:]] if entries[0].features.startswith("NMT0=") else found


def score_length(entries: Sequence[NbestEntry], normalised: bool | None = None) -> float:
    """Return what to divide the totals by for scores per token.

    All share one length: each one's own would overturn the order that the system was tuned for.
    """
    if normalised or (normalised is None and not _is_summed(entries[0])):
        return 1.0
    return fmean(len(entry.fields[1].split()) for entry in entries) + 1  # and the sentence's end


def _is_summed(entry: NbestEntry) -> bool:
    """Moses has a word penalty, and Marian without --normalize repeats its model's sum."""
    marian = _MARIANS_SUM.match(entry.features)
    repeated = marian is not None and marian[1] == entry.fields[entry.total_at]
    return repeated or bool(_WORD_PENALTY.search(entry.features))
