"""The verdict on a pair, and how a detector's score and the rules' findings make one.

`Verdict` is the one result type: rows, reports, repairs and cleaned files are all made from it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.scorer import PairScorer
from manyways.formats.units import Pair, Side
from manyways.rules.findings import Finding, Reason
from manyways.rules.registry import Rules
from manyways.text.words import Span, merge_spans

_UNRELATED_SHARE = 0.6  # of each side's text, marked
_MINOR_SHARE = 1 / 3  # of what is marked on the other side
_QUOTED_SPANS, _QUOTED_CHARACTERS = 3, 60  # the most that a message quotes, and of each


@dataclass(frozen=True, slots=True)
class Verdict:
    """A pair's score, and why and where it differs."""

    pair: Pair
    file: str
    score: float  # from 0 to 1; higher is closer in meaning
    divergent: bool  # one of the findings is an error
    reasons: tuple[Reason, ...] = ()  # of the errors
    # What the errors and the detector mark, sorted and apart.
    source_spans: tuple[Span, ...] = ()
    target_spans: tuple[Span, ...] = ()
    side: Side = "target"  # at fault, where that can be told
    findings: tuple[Finding, ...] = ()  # the errors, then the warnings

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
        errors = errors_among(findings)
        factors = {error.reason: error.factor for error in errors}  # each counts once
        if Reason.EMPTY in factors or not (pair.source.strip() and pair.target.strip()):
            score, source_spans, target_spans = 1.0, (), ()  # the rule for empty sides decides
        side = errors[0].side if errors else "target"
        for error in errors:
            source_spans = merge_spans(source_spans + error.source_spans)
            target_spans = merge_spans(target_spans + error.target_spans)
        if round(score, 6) < self.threshold:
            errors = (*explain_low_score(pair, *assessment[1:]), *errors)
        score = round(math.prod(factors.values(), start=score), 6)
        reasons, spans = reasons_of(errors), (source_spans, target_spans)
        findings = errors + warnings_among(findings)
        return Verdict(pair, file, score, bool(errors), reasons, *spans, side, findings)


def errors_among(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.severity == "error")


def warnings_among(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.severity == "warning")


def reasons_of(findings: Iterable[Finding]) -> tuple[Reason, ...]:
    return tuple(dict.fromkeys(finding.reason for finding in findings))


def spans_of(findings: Sequence[Finding]) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Return all that the findings mark in the source, and in the target."""
    return (
        merge_spans(span for finding in findings for span in finding.source_spans),
        merge_spans(span for finding in findings for span in finding.target_spans),
    )


def explain_low_score(
    pair: Pair, source_spans: tuple[Span, ...], target_spans: tuple[Span, ...]
) -> tuple[Finding, ...]:
    """Give the errors that a detector's low score stands for, by how much it marked."""
    source, target = (sum(b - a for a, b in spans) for spans in (source_spans, target_spans))
    if not (source or target):
        return (Finding(Reason.MEANING, message=Reason.MEANING.description),)
    shares = source / (len(pair.source) or 1), target / (len(pair.target) or 1)
    if min(shares) >= _UNRELATED_SHARE:
        message = Reason.UNRELATED.description
        return (Finding(Reason.UNRELATED, source_spans, target_spans, message=message),)
    errors, least = [], _MINOR_SHARE * max(source, target)
    if source >= least:
        message = f"{_without_counterpart(pair.source, source_spans)} in the target."
        errors.append(Finding(Reason.SOURCE_ONLY, source_spans, message=message))
    if target >= least:
        message = f"{_without_counterpart(pair.target, target_spans)} in the source."
        errors.append(Finding(Reason.TARGET_ONLY, (), target_spans, message=message))
    return tuple(errors)


def _without_counterpart(text: str, spans: Sequence[Span]) -> str:
    quoted = [f"“{abridged(text[a:b], _QUOTED_CHARACTERS)}”" for a, b in spans[:_QUOTED_SPANS]]
    if more := len(spans) - len(quoted):
        quoted.append(f"{more:,} more")
    *others, last = quoted
    subject = f"{', '.join(others)} and {last} have" if others else f"{last} has"
    return f"{subject} no counterpart"


def abridged(text: str, limit: int) -> str:
    """Take the middle out of a text of over `limit` characters."""
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"
