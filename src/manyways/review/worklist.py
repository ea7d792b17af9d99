"""The units that have findings, worst first, and the filters and moves that reach each of them."""

import itertools
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple

from manyways.checking.verdict import Verdict, reasons_of
from manyways.formats.units import Pair, Revision
from manyways.review.journal import UNDECIDED, Decision
from manyways.review.project import ReviewedFile
from manyways.rules.findings import Finding, Reason, Severity

Status = Literal["open", "accepted", "edited", "dropped"]
Move = Literal["next", "previous", "next-open", "previous-open"]

_rank = attrgetter("rank")


@dataclass(slots=True, eq=False)
class Item:
    """A unit in the list. Its place there is settled when it is found, whatever becomes of it."""

    number: int  # in the order of finding
    key: str  # in the journal
    file: ReviewedFile
    verdict: Verdict  # on the texts that the file has
    before: Sequence[Pair]
    after: Sequence[Pair]  # filled as the check goes on
    rank: tuple[bool, float, int] = field(init=False)
    checked: dict[Revision | None, tuple[Finding, ...]] = field(init=False)  # for each wording
    step: int = 0  # of its decision
    decision: Decision = UNDECIDED
    pending: tuple[Finding, ...] = ()  # the findings that wait for a decision
    status: Status = "open"

    def __post_init__(self) -> None:
        self.rank = not self.verdict.divergent, self.verdict.score, self.number
        self.checked = {None: self.verdict.findings}

    @property
    def pair(self) -> Pair:
        revision = self.decision.revision
        return revision.apply(self.verdict.pair) if revision else self.verdict.pair

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.checked[self.decision.revision]

    @property
    def all_findings(self) -> Iterable[Finding]:
        """A unit stays under a filter once it is mended."""
        return self.checked[None] + self.pending if self.decision.revision else self.checked[None]

    def settle(self, step: int, decision: Decision) -> None:
        """Take a decision whose wording has been `checked`."""
        self.step, self.decision = step, decision
        is_gone = decision.is_dropped and not self.file.corpus.original
        findings = () if is_gone else self.findings
        self.pending = tuple(one for one in findings if one.reason not in decision.accepted)
        if self.pending:
            self.status = "open"
        elif decision.is_dropped:
            self.status = "dropped"
        else:
            self.status = "edited" if decision.revision else "accepted"


class Filter(NamedTuple):
    reason: Reason | None = None
    severity: Severity | None = None
    file: str | None = None
    search: str = ""
    status: Status | None = None

    def shows(self, finding: Finding) -> bool:
        return self.reason in (None, finding.reason) and self.severity in (None, finding.severity)

    def is_open(self, item: Item) -> bool:
        return bool(item.pending) and any(map(self.shows, item.pending))

    def acceptance(self, item: Item) -> Decision:
        """Accept the findings shown. An entry holds for a whole reason, so none may be hidden."""
        hidden = {one.reason for one in item.pending if not self.shows(one)}
        shown = (reason for reason in reasons_of(item.pending) if reason not in hidden)
        return item.decision._replace(accepted=(*item.decision.accepted, *shown))


class Worklist:
    def __init__(self) -> None:
        self.items: list[Item] = []  # by number
        self.by_key: dict[str, Item] = {}
        self.statuses = Counter[Status]()
        self.reasons = Counter[Reason]()  # these two count open units
        self.files = Counter[ReviewedFile]()
        self._ranked: list[Item] = []
        self._matches: dict[Filter, list[Item]] = {}

    def add(self, item: Item) -> None:
        self.items.append(item)
        self.by_key[item.key] = item
        self._count(item, 1)
        self._matches.clear()

    def settle(self, item: Item, step: int, decision: Decision) -> None:
        if decision.revision != item.decision.revision or step == item.step:  # other findings
            self._matches.clear()
        self._count(item, -1)
        item.settle(step, decision)
        self._count(item, 1)

    def _count(self, item: Item, sign: int) -> None:
        self.statuses[item.status] += sign
        self.files[item.file] += sign * bool(item.pending)
        for reason in reasons_of(item.pending):
            self.reasons[reason] += sign

    def shown(self, wanted: Filter) -> list[Item]:
        if len(self._ranked) < len(self.items):
            self._ranked += self.items[len(self._ranked) :]
            self._ranked.sort(key=_rank)
        if (lasting := wanted._replace(status=None)) not in self._matches:
            # The one before is kept for a second tab.
            self._matches = dict([*self._matches.items()][-1:])
            self._matches[lasting] = _matching(self._ranked, lasting)
        items = self._matches[lasting]
        if wanted.status == "open":
            return list(filter(wanted.is_open, items))
        return [item for item in items if item.status == wanted.status] if wanted.status else items


def _matching(items: list[Item], wanted: Filter) -> list[Item]:
    if wanted.file:
        items = [item for item in items if item.file.name == wanted.file]
    if wanted.reason or wanted.severity:
        items = [item for item in items if any(map(wanted.shows, item.all_findings))]
    if search := wanted.search.strip().casefold():
        items = [item for item in items if search in _searchable(item)]
    return items


def _searchable(item: Item) -> str:
    old, new = item.verdict.pair, item.decision.revision or item.verdict.pair
    return "\n".join([old.id, old.source, old.target, new.source, new.target]).casefold()


def position_of(item: Item, shown: Sequence[Item]) -> int:
    """Return where an item is, or else would be."""
    return bisect_left(shown, item.rank, key=_rank)


def moved(item: Item, move: Move, shown: list[Item], wanted: Filter, known: int) -> Item | None:
    """Return the item that a move leads to, if any.

    The next open one may be above, if it was found after the first `known`. Both go round.
    """
    at = position_of(item, shown)
    above, below = shown[:at], shown[at + (item in shown[at : at + 1]) :]
    if move in ("next", "previous"):
        return next(iter(below) if move == "next" else reversed(above), None)
    if move == "next-open":
        candidates = itertools.chain((one for one in above if one.number >= known), below, above)
    else:
        candidates = itertools.chain(reversed(above), reversed(below))
    return next(filter(wanted.is_open, candidates), None)
