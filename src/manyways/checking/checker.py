"""Batches of pairs, and the checker that turns each into verdicts.

Batches are cut in input order, and whatever needs to see a whole file is found while cutting them.
A checker sees one batch at a time, so its verdicts are the same in any process.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from manyways.batches import batches
from manyways.checking.file_checks import FileChecks, name_of
from manyways.checking.inputs import Corpus
from manyways.checking.repair import Repaired, Repairer
from manyways.checking.request import CheckRequest
from manyways.checking.settings import CheckSettings
from manyways.checking.terms import TermChecker, term_checkers
from manyways.checking.verdict import PairChecker, Verdict
from manyways.divergence.cache import Cache
from manyways.divergence.detectors.registry import Fitted
from manyways.divergence.scorer import PairScorer
from manyways.formats.units import Pair, Side
from manyways.rules.findings import Finding, Reason, parse_reasons
from manyways.rules.registry import DUPLICATE, Rules
from manyways.text.languages import Languages

BATCH_CHARACTERS = 1_000_000
_FIRST_BATCH = 8  # pairs; batches start small, so that results and the time left come at once
_WARNINGS = {Reason.TERM, Reason.INCONSISTENT_TRANSLATION, Reason.INCONSISTENT_REGISTER}


class PairBatch(NamedTuple):
    file: str
    languages: Languages
    pairs: list[Pair]
    findings: Sequence[tuple[Finding, ...]]  # of each pair, from comparing it with the whole file


class Checker(Protocol):
    """Both methods answer in the order of their batches, and read few of those ahead."""

    def check(self, batches: Iterable[PairBatch]) -> Iterator[list[Verdict]]: ...

    def repair(
        self, batches: Iterable[list[Verdict]], languages: Languages, original: Side | None
    ) -> Iterator[list[Repaired]]: ...


class LocalChecker:
    """A `Checker` that works in this process."""

    def __init__(
        self, detectors: Mapping[Languages, Fitted], settings: CheckSettings, cache: Cache
    ) -> None:
        ignore, self._cuts = parse_reasons(settings.ignore), settings.cuts
        # Language pairs that share a detector share its loaded model too.
        scorers = {one: PairScorer(one, settings.detector, cache) for one in {*detectors.values()}}
        self._checkers = {
            languages: PairChecker(scorers[fitted], Rules(languages, ignore), settings.threshold)
            for languages, fitted in detectors.items()
        }

    def check(self, batches: Iterable[PairBatch]) -> Iterator[list[Verdict]]:
        for batch in batches:
            yield self._checkers[batch.languages].check(batch.pairs, batch.file, batch.findings)

    def repair(
        self, batches: Iterable[list[Verdict]], languages: Languages, original: Side | None
    ) -> Iterator[list[Repaired]]:
        return map(Repairer(self._checkers[languages], self._cuts, original).repair, batches)


def read_batches(
    corpora: Sequence[Corpus], request: CheckRequest, *, warnings: bool = True
) -> Iterator[PairBatch]:
    """Make one stream of all corpora, so that a cluster can share out many small files too.

    Without `warnings`, the checks that can only warn are left out.
    """
    ignored = parse_reasons(request.settings.ignore) | (frozenset() if warnings else _WARNINGS)
    terms = term_checkers(request.glossary, [corpus.languages for corpus in corpora], ignored)
    return itertools.chain.from_iterable(
        _batches_of(corpus, request.traits.batch, terms.get(corpus.languages), ignored)
        for corpus in corpora
    )


def _batches_of(
    corpus: Corpus, size: int, terms: TermChecker | None, ignored: frozenset[Reason]
) -> Iterator[PairBatch]:
    # In a working file, one string rightly stands in many places.
    read = corpus.read()
    duplicates = None
    if not (corpus.original or Reason.DUPLICATE in ignored):
        duplicates = Duplicates(read if isinstance(read, Sequence) else None)
    file_checks = FileChecks(corpus, ignored)
    stream = file_checks.survey(read)
    for pairs in batches(stream, size, BATCH_CHARACTERS, lambda one: one.characters, _FIRST_BATCH):
        repeated = duplicates.find(pairs) if duplicates else [()] * len(pairs)
        findings = [
            again + (terms.find(pair) if terms else ()) + file_checks.find(pair)
            for pair, again in zip(pairs, repeated, strict=True)
        ]
        yield PairBatch(corpus.name, corpus.languages, pairs, findings)


class Duplicates:
    """Finds later copies of a pair, by 64-bit hashes that last as long as the process.

    Among 100 million pairs, the chance that any two share a hash is 1 in 3,700.
    """

    def __init__(self, whole: Sequence[Pair] | None = None) -> None:
        """With the `whole` file in memory, a first copy is named by its id as well as its line."""
        self._whole, self._count = whole, 0
        # Sorted runs, each over twice the next one's size, so there are few to search or merge.
        # Beside each hash is the place of its first copy: its number in the file, or else its line.
        self._runs: list[tuple[NDArray[np.int64], NDArray[np.uint32]]] = []

    def find(self, pairs: Sequence[Pair]) -> list[tuple[Finding, ...]]:
        """Find the pairs that repeat an earlier one, of this call or another, and remember them."""
        hashes = np.fromiter(map(_hash, pairs), dtype=np.int64, count=len(pairs))
        numbers = range(self._count, self._count + len(pairs))
        self._count += len(pairs)
        places = np.array(numbers if self._whole else [one.line or 0 for one in pairs], np.uint32)
        distinct, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        places, is_new = places[first], np.ones(len(distinct), dtype=np.bool_)
        for run, earlier in self._runs:
            at = run.searchsorted(distinct).clip(max=len(run) - 1)
            is_known = run[at] == distinct
            places[is_known], is_new[is_known] = earlier[at[is_known]], False
        if is_new.any():
            self._remember(distinct[is_new], places[is_new])
        is_copy = np.ones(len(pairs), dtype=np.bool_)
        is_copy[first[is_new]] = False
        # Two plural forms of one entry are often alike, and the entry needs both.
        return [
            (self._finding(pair, place),) if again and not pair.is_plural_form else ()
            for pair, again, place in zip(
                pairs, is_copy.tolist(), places[which].tolist(), strict=True
            )
        ]

    def _finding(self, pair: Pair, place: int) -> Finding:
        if self._whole:
            return DUPLICATE._replace(message=f"The pair repeats {name_of(self._whole[place])}.")
        if place in (0, pair.line):  # some tools write a whole file on one line
            return DUPLICATE
        return DUPLICATE._replace(message=f"The pair repeats line {place}.")

    def _remember(self, run: NDArray[np.int64], places: NDArray[np.uint32]) -> None:
        while self._runs and len(self._runs[-1][0]) <= 2 * len(run):
            older, earlier = self._runs.pop()
            at = older.searchsorted(run)
            run, places = np.insert(older, at, run), np.insert(earlier, at, places)
        self._runs.append((run, places))


def _hash(pair: Pair) -> int:
    codes = pair.source_codes, pair.target_codes
    return hash((pair.source, pair.target, codes, pair.context, pair.languages))
