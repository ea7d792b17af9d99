"""The totals of a check and its worst pairs, in memory that does not grow with the corpus."""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from manyways.checking.baseline import Baseline
from manyways.checking.report.excerpt import Excerpt, excerpt, placed_codes
from manyways.checking.verdict import Verdict, abridged, reasons_of, spans_of, warnings_among
from manyways.formats.units import Pair
from manyways.rules.findings import Finding, Reason, Severity
from manyways.text.languages import Languages
from manyways.text.words import merge_spans

BINS = 50  # of equal width, over scores from 0 to 1
WORST = 3000
WORST_OF_A_REASON = 300
WORST_OF_THE_FILES = 2000  # shared equally, so that one bad file does not hide the others
LOWEST_WARNED = 1000
LOWEST_PASSED = 1000
MOST_FINDINGS = 20  # of one pair
LONGEST = 1000  # characters of a segment or a place
LONGEST_MESSAGE = 300
LONGEST_CONTEXT = 120  # characters round one finding's own marks
_NO_PAIR = Pair("", "", "")

Status = Literal["divergent", "warned", "passed"]  # has an error, only warnings, or no finding
STATUSES: tuple[Status, ...] = ("divergent", "warned", "passed")


def status_of(verdict: Verdict) -> Status:
    return "divergent" if verdict.divergent else "warned" if verdict.findings else "passed"


class ListedFinding(NamedTuple):
    """A finding that a report lists. It has excerpts if the pair's marks are not all its own."""

    severity: Severity
    reason: Reason
    message: str
    source: Excerpt = ()
    target: Excerpt = ()


class ReportEntry(NamedTuple):
    """A verdict that a report lists. Excerpts stand for its pair, which may run to megabytes."""

    number: int  # in input order
    verdict: Verdict  # without its pair, spans and findings
    status: Status
    place: str
    languages: Languages
    source: Excerpt
    target: Excerpt
    findings: tuple[ListedFinding, ...]
    unlisted: int  # findings beyond those
    reasons: tuple[Reason, ...]  # of all its findings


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
    warned: int = 0


class Summary:
    """Counts every verdict, and keeps the few worth reading."""

    def __init__(self, detector: str, threshold: float) -> None:
        self.detector = detector
        self.threshold = threshold
        self.baseline = Baseline()
        self.pairs = 0
        self.divergent = 0
        self.warned = 0  # pairs with warnings and no error
        self.reasons: Counter[Reason] = Counter()  # pairs with an error of each
        self.warnings: Counter[Reason] = Counter()  # pairs with a warning of each
        self.found: Counter[tuple[Status, Reason]] = Counter()  # pairs with either
        self.skipped: Counter[str] = Counter()  # text that was counted and not checked, by kind
        self.check_only: Counter[str] = Counter()  # pairs that are not learnt from, by cause
        self.pairs_in: Counter[Languages] = Counter()  # by the codes that the files give them
        self.divergent_in: Counter[Languages] = Counter()
        self.languages: set[Languages] = set()
        self.files: dict[str, FileSummary] = {}
        self.divergent_histogram = [0] * BINS
        self.passed_histogram = [0] * BINS
        self._worst = Shortlist(WORST)
        self._worst_of: dict[tuple[Status, Reason], Shortlist] = defaultdict(
            lambda: Shortlist(WORST_OF_A_REASON)
        )
        self._lowest_warned = Shortlist(LOWEST_WARNED)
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
        status = status_of(verdict)
        if status == "divergent":
            self.divergent_histogram[column] += 1
            self.divergent += 1
            file.divergent += 1
            self.divergent_in[languages] += 1
            shortlists = [self._worst, file.worst]
        else:
            self.passed_histogram[column] += 1
            self.warned += status == "warned"
            file.warned += status == "warned"
            shortlists = [self._lowest_warned if status == "warned" else self._lowest_passed]
        if verdict.findings:
            self.reasons.update(verdict.reasons)
            self.warnings.update(reasons_of(warnings_among(verdict.findings)))
            for reason in reasons_of(verdict.findings):
                self.found[status, reason] += 1
                shortlists.append(self._worst_of[status, reason])
        if any(score < shortlist.cutoff for shortlist in shortlists):
            entry = self._entry(verdict)
            for shortlist in shortlists:
                shortlist.offer(entry)

    def worst(self, count: int = WORST) -> list[ReportEntry]:
        """Return up to `count` pairs with findings: the divergent first, lowest score first."""
        return (self._worst.entries() + self._lowest_warned.entries())[:count]

    def entries(self) -> list[ReportEntry]:
        """Return all that were kept: the divergent, the warned, then the others, each by score."""
        shortlists = [self._worst, self._lowest_warned, self._lowest_passed]
        shortlists += [*self._worst_of.values(), *(file.worst for file in self.files.values())]
        kept = {entry.number: entry for shortlist in shortlists for entry in shortlist.entries()}
        return sorted(
            kept.values(),
            key=lambda entry: (STATUSES.index(entry.status), entry.verdict.score, entry.number),
        )

    def _entry(self, verdict: Verdict) -> ReportEntry:
        place, pair, findings = verdict.place, verdict.pair, verdict.findings
        reasons = reasons_of(findings)
        marking = Reason.PLACEHOLDERS in reasons
        source_codes = placed_codes(pair.source_codes, pair.target_codes, marking)
        target_codes = placed_codes(pair.target_codes, pair.source_codes, marking)
        # The detector's marks on a pair that it passed would be taken for those of the findings.
        spans = spans_of(findings) if findings else (verdict.source_spans, verdict.target_spans)
        listed = tuple(_listed(one, pair, len(findings) > 1) for one in findings[:MOST_FINDINGS])
        return ReportEntry(
            self.pairs,
            replace(verdict, pair=_NO_PAIR, source_spans=(), target_spans=(), findings=()),
            status_of(verdict),
            place if len(place) <= LONGEST else f"{place[:LONGEST]}...",
            pair.languages or self.files[verdict.file].languages,
            excerpt(pair.source, spans[0], LONGEST, source_codes),
            excerpt(pair.target, spans[1], LONGEST, target_codes),
            listed,
            len(findings) - len(listed),
            reasons,
        )


def _listed(finding: Finding, pair: Pair, has_company: bool) -> ListedFinding:
    sides = (pair.source, finding.source_spans), (pair.target, finding.target_spans)
    excerpts = [
        excerpt(text, merge_spans(spans), LONGEST_CONTEXT) if has_company and spans else ()
        for text, spans in sides
    ]
    message = abridged(finding.message, LONGEST_MESSAGE)
    return ListedFinding(finding.severity, finding.reason, message, *excerpts)
