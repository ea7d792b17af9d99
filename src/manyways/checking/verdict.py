"""The verdict on a pair, and how a detector's score and the rules' findings make one.

`Verdict` is the one result type: rows, reports, repairs and cleaned files are all made from it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.scorer import PairScorer
from manyways.formats.units import Pair, Side
from manyways.rules.findings import Finding, Reason
from manyways.rules.registry import Rules
from manyways.text.words import Span, merge_spans

_UNRELATED_SHARE = 0.6  # of each side's text, marked
_MINOR_SHARE = 1 / 3  # of what is marked on the other side


@dataclass(frozen=True, slots=True)
class Verdict:
    """A pair's score, and why and where it differs."""

    pair: Pair
    file: str
    score: float  # from 0 to 1; higher is closer in meaning
    divergent: bool  # the score is below the threshold
    reasons: tuple[Reason, ...] = ()  # never empty for a divergent pair
    source_spans: tuple[Span, ...] = ()  # sorted and apart
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"  # at fault, where that can be told

    @property
    def place(self) -> str:
        """`memory.tmx:12, unit 7`, or without the unit where the id is the line's number."""
        pair = self.pair
        where = self.file if pair.line is None else f"{self.file}:{pair.line}"
        return where if pair.id == str(pair.line) else f"{where}, unit {pair.id}"


@dataclass(frozen=True)
class PairChecker:
    scorer: PairScorer
    rules: Rules
    threshold: float

    def check(
        self, pairs: Sequence[Pair], file: str, known: Sequence[tuple[Finding, ...]] = ()
    ) -> list[Verdict]:
        """Give each pair its verdict. `known` has any findings that each has already."""
        assessments = self.scorer.assess([(pair.source, pair.target) for pair in pairs])
        findings = self.rules.find(pairs)
        for at, more in enumerate(known):
            findings[at] += more
        return [self._verdict(file, *row) for row in zip(pairs, assessments, findings, strict=True)]

    def _verdict(
        self, file: str, pair: Pair, assessment: Assessment, findings: tuple[Finding, ...]
    ) -> Verdict:
        score, source_spans, target_spans = assessment
        findings = tuple(finding for finding in findings if finding.severity == "error")
        factors = {finding.reason: finding.factor for finding in findings}  # each counts once
        reasons = tuple(factors)
        if Reason.EMPTY in reasons or not (pair.source.strip() and pair.target.strip()):
            score, source_spans, target_spans = 1.0, (), ()  # the rule for empty sides decides
        if round(score, 6) < self.threshold:
            reasons = (*_reasons_from_marks(pair, source_spans, target_spans), *reasons)
        score = math.prod(factors.values(), start=score)
        for finding in findings:
            source_spans = merge_spans(source_spans + finding.source_spans)
            target_spans = merge_spans(target_spans + finding.target_spans)
        score, side = round(score, 6), findings[0].side if findings else "target"
        divergent = score < self.threshold
        return Verdict(pair, file, score, divergent, reasons, source_spans, target_spans, side)


def _reasons_from_marks(
    pair: Pair, source_spans: Sequence[Span], target_spans: Sequence[Span]
) -> tuple[Reason, ...]:
    """Say why the detector gave a low score, from how much of each side it marked."""
    source, target = (sum(b - a for a, b in spans) for spans in (source_spans, target_spans))
    if not (source or target):
        return (Reason.MEANING,)
    if min(source / len(pair.source), target / len(pair.target)) >= _UNRELATED_SHARE:
        return (Reason.UNRELATED,)
    marked = {Reason.SOURCE_ONLY: source, Reason.TARGET_ONLY: target}
    return tuple(name for name, n in marked.items() if n >= _MINOR_SHARE * max(source, target))
