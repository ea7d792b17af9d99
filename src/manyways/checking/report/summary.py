"""The totals of a check and its worst pairs, in memory that does not grow with the corpus."""

import heapq
import itertools
import math
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from manyways.checking.verdict import Verdict
from manyways.formats.units import Code
from manyways.rules.findings import Reason
from manyways.text.languages import Languages
from manyways.text.words import Span

# A segment with its inline codes in place, cut at its marks and shortened round them.

_SHORTEST = 40  # characters left of a stretch; fewer would say nothing
_LAST_WORD = re.compile(r"(?<=\S)\s\S{0,15}\Z")  # which a cut may have broken
_FIRST_WORD = re.compile(r"\A\S{0,15}\s(?=\S)")


class Stretch(NamedTuple):
    """Text that is all marked or all plain. If it was long, its middle is left out."""

    marked: bool
    head: str
    omitted: int = 0  # characters between the head and the tail
    tail: str = ""
    is_code: bool = False

    @property
    def shown(self) -> int:
        return len(self.head) + len(self.tail)


Excerpt = tuple[Stretch, ...]


PlacedCode = tuple[int, Stretch]  # by its offset in the text


def excerpt(
    text: str, spans: Sequence[Span], limit: int, codes: Sequence[PlacedCode] = ()
) -> Excerpt:
    """Cut `text` at spans that are sorted and apart, keeping at most `limit` characters."""
    waiting, stretches = deque(codes), []
    edges = itertools.pairwise([0, *itertools.chain.from_iterable(spans), len(text)])
    for number, (start, end) in enumerate(edges):
        while waiting and waiting[0][0] <= end:
            offset, code = waiting.popleft()
            stretches += [Stretch(number % 2 == 1, text[start:offset]), code]
            start = offset
        stretches.append(Stretch(number % 2 == 1, text[start:end]))
    return shorten(tuple(stretch for stretch in stretches if stretch.head), limit)


def placed_codes(ours: Sequence[Code], theirs: Sequence[Code], marking: bool) -> list[PlacedCode]:
    """Spell one side's codes. If `marking`, mark those that the other side lacks."""
    odd = _odd(ours, theirs) if marking else set()
    # Two codes may hold the same markup and differ in their numbers alone.
    twins = {theirs[at].markup for at in _odd(theirs, ours)}
    placed = []
    for at, code in enumerate(ours):
        label = code.name if at in odd and code.markup in twins else code.markup or code.name
        placed.append((code.offset, Stretch(at in odd, label, is_code=True)))
    return placed


def _odd(ours: Sequence[Code], theirs: Sequence[Code]) -> set[int]:
    unused, odd = Counter(code.name for code in theirs), set()
    for at, code in enumerate(ours):
        unused[code.name] -= 1
        if unused[code.name] < 0:
            odd.add(at)
    return odd


def shorten(stretches: Excerpt, limit: int) -> Excerpt:
    """Take the middles out of the longest stretches, so that a mark keeps its neighbours."""
    if sum(stretch.shown for stretch in stretches) <= limit:
        return stretches
    if _room(stretches, limit) < len(stretches):  # many codes must not crowd out a mark
        stretches = tuple(_with_plain_codes(stretches))
    room = _room(stretches, limit)
    kept, rest = stretches[:room], stretches[room:]
    share = _fair_share([stretch.shown for stretch in kept], limit)
    shortened = tuple(_cut(stretch, share) for stretch in kept)
    if not rest:
        return shortened
    omitted = sum(stretch.shown + stretch.omitted for stretch in rest)
    return (*shortened, Stretch(any(stretch.marked for stretch in rest), "", omitted))


def _room(stretches: Excerpt, limit: int) -> int:
    least = itertools.accumulate(min(stretch.shown, _SHORTEST) for stretch in stretches)
    return sum(total <= limit for total in least)


def _with_plain_codes(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Join each run of unmarked stretches, codes and all, into one that can be shortened."""
    for marked, group in itertools.groupby(stretches, lambda stretch: stretch.marked):
        run = list(group)
        if marked or len(run) == 1:
            yield from run
        elif cuts := [at for at, stretch in enumerate(run) if stretch.omitted]:
            head = "".join(stretch.head for stretch in run[: cuts[0] + 1])
            tail = run[cuts[-1]].tail + "".join(stretch.head for stretch in run[cuts[-1] + 1 :])
            length = sum(stretch.shown + stretch.omitted for stretch in run)
            yield Stretch(False, head, length - len(head) - len(tail), tail)
        else:
            yield Stretch(False, "".join(stretch.head for stretch in run))


def _fair_share(lengths: list[int], total: int) -> int:
    """Return the cap on each length that brings their sum down to `total`."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - done)):
            return share
        total -= length
    return max(lengths, default=0)


def _cut(stretch: Stretch, length: int) -> Stretch:
    if stretch.shown <= length:
        return stretch
    head = _LAST_WORD.sub("", stretch.head[: length // 2])
    tail = _FIRST_WORD.sub("", (stretch.tail or stretch.head)[-(length // 2) :])
    omitted = stretch.omitted + stretch.shown - len(head) - len(tail)
    return stretch._replace(head=head, omitted=omitted, tail=tail)


# The totals of a check and its worst pairs, in memory that does not grow with the corpus.

BINS = 50  # of equal width, over scores from 0 to 1
WORST = 3000
WORST_OF_A_REASON = 300
WORST_OF_THE_FILES = 2000  # shared equally, so that one bad file does not hide the others
LOWEST_PASSED = 1000
LONGEST = 1000  # characters of a segment or a place


class ShownPair(NamedTuple):
    """What is shown of a verdict. Entries sort by score, then in input order."""

    score: float
    number: int
    divergent: bool
    reasons: tuple[Reason, ...]
    file: str
    place: str
    languages: Languages
    source: Excerpt
    target: Excerpt


class Shortlist:
    """The lowest of the entries offered."""

    def __init__(self, limit: int) -> None:
        self.bar = math.inf  # only a score below this can still get in
        self._limit = limit
        self._heap: list[tuple[float, int, ShownPair]] = []  # the next to leave is on top

    def offer(self, entry: ShownPair) -> None:
        if entry.score < self.bar:
            heapq.heappush(self._heap, (-entry.score, -entry.number, entry))
            self.shrink(self._limit)

    def shrink(self, limit: int) -> None:
        self._limit = limit
        while len(self._heap) > limit:
            heapq.heappop(self._heap)
        if len(self._heap) == limit:
            self.bar = self._heap[0][2].score

    def entries(self) -> list[ShownPair]:
        return sorted(entry for _, _, entry in self._heap)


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
            if score < self._lowest_passed.bar:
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
        if any(score < shortlist.bar for shortlist in shortlists):
            entry = self._entry(verdict)
            for shortlist in shortlists:
                shortlist.offer(entry)

    def worst(self, count: int = WORST) -> list[ShownPair]:
        """Return up to `count` divergent pairs, and no more than `WORST`, lowest score first."""
        return self._worst.entries()[:count]

    def entries(self) -> list[ShownPair]:
        """Return all that were kept, divergent or not, lowest score first."""
        shortlists = [self._worst, self._lowest_passed, *self._worst_of.values()]
        shortlists += [file.worst for file in self.files.values()]
        kept = {entry.number: entry for shortlist in shortlists for entry in shortlist.entries()}
        return sorted(kept.values())

    def _entry(self, verdict: Verdict) -> ShownPair:
        # Not the verdict itself, whose texts, id and cells may each run to megabytes.
        place, pair = verdict.place, verdict.pair
        marking = Reason.PLACEHOLDERS in verdict.reasons
        source_codes = placed_codes(pair.source_codes, pair.target_codes, marking)
        target_codes = placed_codes(pair.target_codes, pair.source_codes, marking)
        return ShownPair(
            verdict.score,
            self.pairs,
            verdict.divergent,
            verdict.reasons,
            verdict.file,
            place if len(place) <= LONGEST else f"{place[:LONGEST]}...",
            pair.languages or self.files[verdict.file].languages,
            excerpt(pair.source, verdict.source_spans, LONGEST, source_codes),
            excerpt(pair.target, verdict.target_spans, LONGEST, target_codes),
        )
