"""The totals of a check and its worst pairs, in memory that does not grow with the corpus."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from manyways.checking.report.excerpt import Excerpt, excerpt, placed_codes
from manyways.checking.verdict import Verdict
from manyways.formats.units import Pair
from manyways.rules.findings import Reason
from manyways.text.languages import Languages

BINS = 50  # of equal width, over scores from 0 to 1
WORST = 3000
WORST_OF_A_REASON = 300
WORST_OF_THE_FILES = 2000  # shared equally, so that one bad file does not hide the others
LOWEST_PASSED = 1000
LONGEST = 1000  # characters of a segment or a place
_NO_PAIR = Pair("", "", "")


class ReportEntry(NamedTuple):
    """A verdict that a report lists. Excerpts stand for its pair, which may run to megabytes."""

    number: int  # in input order
    verdict: Verdict  # without its pair and spans
    place: str
    languages: Languages
    source: Excerpt
    target: Excerpt


class Shortlist:
    """The lowest of the entries offered."""

    def __init__(self, limit: int) -> None:
        self.cutoff = math.inf  # only a score below this can still get in
        self._limit = limit
        self._heap: list[tuple[float, int, ReportEntry]] = []  # the next to leave is on top

    def offer(self, entry: ReportEntry) -> None:
        if entry.verdict.score < self.cutoff:
            heapq.heappush(self._heap, (-entry.verdict.score, -entry.number, entry))
            self.shrink(self._limit)

    def shrink(self, limit: int) -> None:
        self._limit = limit
        while len(self._heap) > limit:
            heapq.heappop(self._heap)
        if len(self._heap) == limit:
            self.cutoff = self._heap[0][2].verdict.score

    def entries(self) -> list[ReportEntry]:
        return [entry for _, _, entry in sorted(self._heap, reverse=True)]


@dataclass(slots=True)
class FileSummary:
    languages: Languages
    worst: Shortlist
    pairs: int = 0
    divergent: int = 0


class Summary:
    """Counts every verdict, and keeps the few worth reading."""

    def __init__(self, detector: str, threshold: float) -> None:
        self.detector = detector
        self.threshold = threshold
        self.pairs = 0
        self.divergent = 0
        self.reasons: Counter[Reason] = Counter()  # of divergent pairs
        self.skipped: Counter[str] = Counter()  # text that was counted and not checked, by kind
        self.check_only: Counter[str] = Counter()  # pairs that are not learnt from, by cause
        self.pairs_in: Counter[Languages] = Counter()  # by the codes that the files give them
        self.divergent_in: Counter[Languages] = Counter()
        self.languages: set[Languages] = set()
        self.files: dict[str, FileSummary] = {}
        self.divergent_histogram = [0] * BINS
        self.passed_histogram = [0] * BINS
        self._worst = Shortlist(WORST)
        self._worst_of = {reason: Shortlist(WORST_OF_A_REASON) for reason in Reason}
        self._lowest_passed = Shortlist(LOWEST_PASSED)
        self._share_of_a_file = WORST_OF_THE_FILES

    def add_file(self, name: str, languages: Languages) -> None:
        """Announce a file, before its verdicts."""
        self.languages.add(languages)
        new = FileSummary(languages, Shortlist(self._share_of_a_file))
        self.files.setdefault(name, new).languages = languages
        if (share := max(1, WORST_OF_THE_FILES // len(self.files))) < self._share_of_a_file:
            self._share_of_a_file = share
            for file in self.files.values():
                file.worst.shrink(share)

    def add(self, verdict: Verdict) -> None:
        score, file = verdict.score, self.files[verdict.file]
        column = int(score * BINS) if score < 1 else BINS - 1
        self.pairs += 1
        file.pairs += 1
        languages = verdict.pair.languages or file.languages
        self.pairs_in[languages] += 1
        if verdict.pair.check_only:
            self.check_only[verdict.pair.check_only] += 1
        if not verdict.divergent:
            self.passed_histogram[column] += 1
            if score < self._lowest_passed.cutoff:
                self._lowest_passed.offer(self._entry(verdict))
            return
        self.divergent_histogram[column] += 1
        self.divergent += 1
        file.divergent += 1
        self.divergent_in[languages] += 1
        shortlists = [self._worst, file.worst]
        for reason in verdict.reasons:
            self.reasons[reason] += 1
            shortlists.append(self._worst_of[reason])
        if any(score < shortlist.cutoff for shortlist in shortlists):
            entry = self._entry(verdict)
            for shortlist in shortlists:
                shortlist.offer(entry)

    def worst(self, count: int = WORST) -> list[ReportEntry]:
        """Return up to `count` divergent pairs, and no more than `WORST`, lowest score first."""
        return self._worst.entries()[:count]

    def entries(self) -> list[ReportEntry]:
        """Return all that were kept, divergent or not, lowest score first."""
        shortlists = [self._worst, self._lowest_passed, *self._worst_of.values()]
        shortlists += [file.worst for file in self.files.values()]
        kept = {entry.number: entry for shortlist in shortlists for entry in shortlist.entries()}
        return sorted(kept.values(), key=lambda entry: (entry.verdict.score, entry.number))

    def _entry(self, verdict: Verdict) -> ReportEntry:
        place, pair = verdict.place, verdict.pair
        marking = Reason.PLACEHOLDERS in verdict.reasons
        source_codes = placed_codes(pair.source_codes, pair.target_codes, marking)
        target_codes = placed_codes(pair.target_codes, pair.source_codes, marking)
        return ReportEntry(
            self.pairs,
            replace(verdict, pair=_NO_PAIR, source_spans=(), target_spans=()),
            place if len(place) <= LONGEST else f"{place[:LONGEST]}...",
            pair.languages or self.files[verdict.file].languages,
            excerpt(pair.source, verdict.source_spans, LONGEST, source_codes),
            excerpt(pair.target, verdict.target_spans, LONGEST, target_codes),
        )
