"""A review in progress: the check that fills the worklist, the decisions on it, and saving.

The check runs in the thread that calls `work`. The rest is called from the server's threads.
"""

import copy
import functools
import itertools
import logging
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from manyways.checking.baseline import Baseline, fingerprint
from manyways.checking.checker import LocalChecker, PairBatch, read_batches
from manyways.checking.file_checks import SURVEYED_PAIRS, RegisterCheck
from manyways.checking.inputs import Corpus
from manyways.checking.report.text import counted
from manyways.checking.request import CheckRequest, fit_detectors
from manyways.checking.terms import term_checkers
from manyways.checking.verdict import Verdict, errors_among, reasons_of
from manyways.errors import InputError
from manyways.formality.markers import markers_for
from manyways.formats.units import Pair, Revision, Trim
from manyways.review.edits import check_revision
from manyways.review.journal import UNDECIDED, Decision, Journal
from manyways.review.project import Project, ReviewedFile, UnitKeys
from manyways.review.worklist import Filter, Item, Worklist
from manyways.rules.findings import Finding, Reason, parse_reasons
from manyways.rules.registry import DUPLICATE

log = logging.getLogger(__name__)

NEIGHBOURS = 2  # on each side of a unit
_SLOW_BATCH = 32  # pairs, which is the most that an edit's check waits for


class ConflictError(InputError):
    """A request from a page that shows an earlier state."""


class BrokenSyntaxError(InputError):
    """An edit that breaks a placeholder, and is taken only if the reviser insists."""


@dataclass
class Saved:
    """The last save, and how the check of its files went."""

    step: int
    state: Literal["unchecked", "checking", "checked"]
    errors: int = 0  # units that still have one
    reopened: int = 0  # units with a finding that only the saved files have


class Review:
    def __init__(self, project: Project, request: CheckRequest, journal: Journal) -> None:
        self.project, self.request, self.journal = project, request, journal
        self.worklist = Worklist()
        self.lock = threading.RLock()  # for all of the state
        self.version = 0  # rises with each change that a page would show
        self.checked, self.total = 0, sum(file.corpus.size for file in project.files)
        self.is_checking = True
        self.saved: Saved | None = None
        self._baseline = project.read_baseline(journal)
        languages = [file.corpus.languages for file in project.files]
        with project.reading():
            ignored = parse_reasons(request.settings.ignore)
            self._terms = term_checkers(request.glossary, languages, ignored)
        self._walks = {file.corpus.name: _Walk(file) for file in project.files}
        self._checker: LocalChecker
        self._checker_lock, self._turnstile = threading.Lock(), threading.Lock()
        self._was_saved = threading.Event()

    # The check

    def work(self, stop: threading.Event) -> None:
        """Check the corpus, and then each saved version of it, until `stop` is set."""
        self.check()
        while not stop.is_set():
            if self._was_saved.wait(0.2):  # on Windows, Ctrl+C ends no endless wait
                self.check_saved()

    def check(self) -> None:
        corpora = [file.corpus for file in self.project.files]
        with self.project.reading():
            self._checker = self._fit(corpora, self.request)
            for verdicts in self._verdicts(self._checker, corpora):
                with self._changing():
                    for verdict in verdicts:
                        walk = self._walks[verdict.file]
                        key = walk.step(verdict.pair)
                        verdict = self._baseline.apply(verdict)
                        if verdict.findings or self.journal.latest(key)[1] != UNDECIDED:
                            self._add(key, verdict, walk)
                    self.checked += len(verdicts)
        with self._changing():
            self.is_checking = False
            lost = len(self.journal.decisions().keys() - self.worklist.by_key.keys())
        log.info(f"Pairs: {self.total:,} checked, {self.worklist.statuses['open']:,} to review.")
        if lost:
            log.warning(f"Left out: {counted(lost, 'decision')} on texts that the corpus has lost.")

    def _fit(self, corpora: Sequence[Corpus], request: CheckRequest) -> LocalChecker:
        with self.project.privately():  # a saved detector knows the corpus's words
            return LocalChecker(fit_detectors(request, corpora), request.settings, request.cache)

    def _verdicts(self, checker: LocalChecker, corpora: list[Corpus]) -> Iterator[list[Verdict]]:
        for batch in read_batches(corpora, self.request):
            size = _SLOW_BATCH if self.request.traits.slow else len(batch.pairs)
            for at in range(0, len(batch.pairs), size):
                pairs, findings = batch.pairs[at : at + size], batch.findings[at : at + size]
                with self._checking():
                    (verdicts,) = checker.check([batch._replace(pairs=pairs, findings=findings)])
                yield verdicts

    @contextmanager
    def _checking(self) -> Iterator[None]:
        """Take turns. A thread that waits holds the turnstile, so a busy one cannot pass it."""
        with self._turnstile:
            self._checker_lock.acquire()
        try:
            yield
        finally:
            self._checker_lock.release()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.lock:
            try:
                yield
            finally:
                self.version += 1

    def _add(self, key: str, verdict: Verdict, walk: "_Walk") -> Item:
        item = Item(len(self.worklist.items), key, walk.file, verdict, *walk.neighbours())
        item.settle(*self._latest(item))
        self.worklist.add(item)
        return item

    def _latest(self, item: Item) -> tuple[int, Decision]:
        step, decision = self.journal.latest(item.key)
        if decision.revision and decision.revision not in item.checked:
            (item.checked[decision.revision],) = self.findings_in(item, [decision.revision])
        return step, decision

    def findings_in(self, item: Item, revisions: Iterable[Revision]) -> list[tuple[Finding, ...]]:
        """Check other wordings of a unit. Comparing translations of a source waits for the save."""
        corpus = item.file.corpus
        pairs = [revision.apply(item.verdict.pair) for revision in revisions]
        terms = self._terms.get(corpus.languages)
        known = [
            self._repeats(item, one)
            + (terms.find(one) if terms else ())
            + self._other_register(item, one)
            for one in pairs
        ]
        with self._checking():
            (checked,) = self._checker.check(
                [PairBatch(corpus.name, corpus.languages, pairs, known)]
            )
        return [self._baseline.apply(verdict).findings for verdict in checked]

    def _repeats(self, item: Item, pair: Pair) -> tuple[Finding, ...]:
        """Mending one of two translations in a memory often makes it a copy of the other."""
        corpus = item.file.corpus
        if corpus.original or Reason.DUPLICATE in self.request.unchecked:
            return ()
        keys = self._walks[corpus.name].keys.like(pair)
        others = (self.journal.latest(key)[1] for key in keys if key != item.key)
        if item.key in keys[:1] or all(one.revision or one.is_dropped for one in others):
            return ()
        return (DUPLICATE._replace(message="Another unit has these texts, so this one can go."),)

    def _other_register(self, item: Item, pair: Pair) -> tuple[Finding, ...]:
        if Reason.INCONSISTENT_REGISTER in self.request.unchecked:
            return ()
        check = self._walks[item.file.corpus.name].register_check
        finding = check and copy.copy(check).find(pair)  # it counts down as it reads a file
        return (finding,) if finding else ()

    def repair_of(self, item: Item) -> Trim | None:
        corpus = item.file.corpus
        if not (self.request.traits.marks_words and item.verdict.divergent):
            return None
        with self._checking():
            (((_, trim),),) = self._checker.repair(
                [[item.verdict]], corpus.languages, corpus.original
            )
        return trim

    # Decisions

    def item(self, number: int, step: int | None = None) -> Item:
        """Return an item, unless it has been decided since `step`."""
        if not 0 <= number < len(self.worklist.items):
            raise InputError(f"There is no unit {number}. Reload the page.")
        item = self.worklist.items[number]
        if step not in (None, item.step):
            raise ConflictError("Another tab has changed this unit. Look at it again.")
        return item

    def decide(self, number: int, step: int, action: Literal["accept", "drop", "reopen"]) -> None:
        with self._changing():
            item, decision = self.item(number, step), UNDECIDED
            if action == "accept":
                decision = Decision(reasons_of(item.findings), item.decision.revision)
            elif action == "drop":  # in a working file it stays, with its findings
                decision = Decision(reasons_of(item.checked[None]), is_dropped=True)
            self._record({item: decision})

    def try_revision(self, item: Item, revision: Revision) -> tuple[Finding, ...]:
        with self.project.reading():
            check_revision(item.file, item.verdict.pair, revision)
        return self.findings_in(item, [revision])[0]

    def revise(self, number: int, step: int, revision: Revision, *, insists: bool = False) -> None:
        item = self.item(number, step)
        findings, pair = self.try_revision(item, revision), item.verdict.pair
        with self._changing():
            self.item(number, step)
            if not insists and (broken := _broken_syntax(item.findings, findings)):
                raise BrokenSyntaxError(broken.message)
            if revision == Revision.of(pair) and revision.apply(pair).check_only == pair.check_only:
                self._record({item: UNDECIDED if item.decision.revision else item.decision})
            elif revision != item.decision.revision:
                item.checked.setdefault(revision, findings)
                self._record({item: Decision(revision=revision)})

    def accept_all(self, wanted: Filter, known: int) -> None:
        """Accept what a filter shows among the first `known` units, which the page has counted."""
        with self._changing():
            shown = (item for item in self.worklist.shown(wanted) if item.number < known)
            self._record({item: wanted.acceptance(item) for item in shown if item.pending})

    def undo(self, step: int) -> Item | None:
        """Take back the last step, and return its worst unit."""
        with self._changing():
            if step != self.journal.last_step:
                raise ConflictError("Another tab has decided since. Look at what Undo names now.")
            items = list(filter(None, map(self.worklist.by_key.get, self.journal.undo())))
            self._settle(items)
            return next(iter(items), None)

    def _record(self, decisions: Mapping[Item, Decision]) -> None:
        if changed := {item: new for item, new in decisions.items() if new != item.decision}:
            self.journal.record({item.key: new for item, new in changed.items()})
            self._settle(changed)

    def _settle(self, items: Iterable[Item]) -> None:
        for item in items:
            self.worklist.settle(item, *self._latest(item))

    # Saving

    @property
    def is_saved(self) -> bool:
        return bool(self.saved and self.saved.step == self.journal.last_step)

    def save(self) -> None:
        with self._changing():
            self.project.save(self.journal)
            self.saved = Saved(self.journal.last_step, "checking")
            self._was_saved.set()
        log.info(f"Saved {self.project.out}, and the baseline {self.project.baseline}.")

    def check_saved(self) -> None:
        """Check the saved files as `check` will, and open whatever is new in them.

        An edit may repeat another unit, and a detector that learns from the corpus has changed.
        """
        with self.lock:
            self._was_saved.clear()
            saved, decisions = self.saved, self.journal.decisions()
        assert saved
        outcome = Saved(saved.step, "checked")
        try:
            with self.project.reading():
                for file, verdicts in self._findings_in_saved().items():
                    outcome.errors += sum(verdict.divergent for verdict in verdicts.values())
                    outcome.reopened += self._reopen(file, verdicts, decisions)
        except (InputError, OSError) as error:
            log.warning(f"The saved files were not checked: {error}")
            outcome.state = "unchecked"
        with self._changing():
            if self.saved is saved:
                self.saved = outcome

    def _findings_in_saved(self) -> dict[ReviewedFile, dict[tuple[str, int], Verdict]]:
        """Return the verdicts with findings, each by its fingerprint and its count so far."""
        corpora, request = self.project.saved_corpora(), replace(self.request, save_detector=None)
        baseline, checker = Baseline.read(self.project.baseline), self._checker
        if request.traits.knows_corpus_only and corpora and not (request.saved or request.fit_on):
            checker = self._fit([*corpora.values()], request)
        found: dict[ReviewedFile, dict[tuple[str, int], Verdict]] = {}
        for file, corpus in corpora.items():
            counts = Counter[str]()
            for verdicts in self._verdicts(checker, [corpus]):
                if self._was_saved.is_set():
                    return {}
                for verdict in map(baseline.apply, verdicts):
                    counts[mark := fingerprint(verdict.pair)] += 1
                    if verdict.findings:
                        found.setdefault(file, {})[mark, counts[mark]] = verdict
        return found

    def _reopen(
        self,
        file: ReviewedFile,
        verdicts: Mapping[tuple[str, int], Verdict],
        decisions: Mapping[str, Decision],
    ) -> int:
        """Find the units from which the saved ones came. Count those that gain a finding."""
        walk, counts, reopened = _Walk(file), Counter[str](), 0
        for pair in file.corpus.read():
            _, revision, is_dropped = decisions.get(key := walk.step(pair), UNDECIDED)
            if is_dropped and not file.corpus.original:
                continue
            counts[mark := fingerprint(revision.apply(pair) if revision else pair)] += 1
            if not (verdict := verdicts.get((mark, counts[mark]))):
                continue
            item = self.worklist.by_key.get(key)
            known = item.checked[revision] if item else ()
            if new := [one for one in verdict.findings if _is_new(one, known)]:
                reopened += 1
                with self._changing():
                    if item:
                        item.checked[revision] = (*known, *new)
                        self._settle([item])
                    else:
                        self._add(key, replace(verdict, pair=pair, file=file.corpus.name), walk)
        return reopened


class _Walk:
    """Follows a file's pairs, to name each one and to give some their neighbours."""

    def __init__(self, file: ReviewedFile) -> None:
        self.file, self.keys = file, UnitKeys(file)
        self._recent = deque[Pair](maxlen=NEIGHBOURS + 1)
        self._waiting = deque[list[Pair]](maxlen=NEIGHBOURS)

    @functools.cached_property
    def register_check(self) -> RegisterCheck | None:
        """It is None if the file keeps to neither du nor Sie, or their like."""
        corpus = self.file.corpus
        if not (markers := markers_for(corpus.languages.target, corpus.languages.source)):
            return None
        check = RegisterCheck(corpus, markers)
        return check if check.survey([*itertools.islice(corpus.read(), SURVEYED_PAIRS)]) else None

    def step(self, pair: Pair) -> str:
        for following in self._waiting:
            if len(following) < NEIGHBOURS:
                following.append(pair)
        self._recent.append(pair)
        return self.keys.next(pair)

    def neighbours(self) -> tuple[list[Pair], list[Pair]]:
        self._waiting.append([])
        return [*self._recent][:-1], self._waiting[-1]


def _is_new(finding: Finding, known: Iterable[Finding]) -> bool:
    return all((one.reason, one.severity) != (finding.reason, finding.severity) for one in known)


def _broken_syntax(old: Iterable[Finding], new: Iterable[Finding]) -> Finding | None:
    known = {finding.message for finding in old}
    errors = (one for one in errors_among(new) if one.reason is Reason.PLACEHOLDERS)
    return next((error for error in errors if error.message not in known), None)
