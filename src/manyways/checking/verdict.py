"""The verdict on a pair, and how a detector's score and the rules' findings make one.

`Verdict` is the one result type: rows, reports, repairs and cleaned files are all made from it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from manyways.divergence.cache import Cache
from manyways.divergence.detectors.protocol import Assessment, WordError
from manyways.divergence.detectors.registry import Fitted
from manyways.divergence.scorer import PairScorer
from manyways.divergence.settings import DetectorSettings
from manyways.formats.units import Pair, Side, Texts
from manyways.rules.findings import Finding, Reason, Severity
from manyways.rules.registry import Rules
from manyways.text.languages import Languages
from manyways.text.words import Span, merge_spans

_UNRELATED_SHARE = 0.6  # of each side's text, marked
_MINOR_SHARE = 1 / 3  # of what is marked on the other side
_QUOTED_SPANS, _QUOTED_CHARACTERS = 3, 60  # the most that a message quotes, and of each
# A warning with such a reason moves the score towards the threshold, and never past it.
_OF_CONTENT, _WARNING_FACTOR = {Reason.NUMBERS, Reason.PLACEHOLDERS}, 0.1
_OF_THE_WHOLE = {Reason.UNTRANSLATED, Reason.LANGUAGE}
_MESSAGES = {
    "unmatched": "{source} and {target} do not seem to match.",
    "negation": "One side seems to be negated: {source} became {target}.",
    "opposite": "{source} became {target}, which may be the opposite.",
    "word": "{source} became {target}, which may mean something else.",
    "name": "{source} became {target}, which may be another name.",
    "grammar": "{source} became {target}, which may change the modal or the tense.",
}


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
        score, source_spans, target_spans, word_errors = assessment
        errors = errors_among(findings)
        factors = {error.reason: error.factor for error in errors}  # each counts once
        if Reason.EMPTY in factors or not (pair.source.strip() and pair.target.strip()):
            score, source_spans, target_spans, word_errors = Assessment(1.0)  # its rule decides
        is_low = round(score, 6) < self.threshold
        meant = _detected(pair, Assessment(score, source_spans, target_spans, word_errors), is_low)
        # A rule has said more exactly what is wrong with a number or a copied text.
        meant = tuple(one for one in meant if is_low or not _is_explained(one, findings))
        side = errors[0].side if errors else "target"
        for error in errors:
            source_spans = merge_spans(source_spans + error.source_spans)
            target_spans = merge_spans(target_spans + error.target_spans)
        errors = errors_among(meant) + errors
        if any(one.reason in _OF_CONTENT for one in warnings_among(findings)):
            floor = 0 if is_low else self.threshold
            score = floor + _WARNING_FACTOR * (score - floor)
        score = round(math.prod(factors.values(), start=score), 6)
        reasons, spans = reasons_of(errors), (source_spans, target_spans)
        findings = errors + warnings_among(meant + findings)
        return Verdict(pair, file, score, bool(errors), reasons, *spans, side, findings)


def default_scorer(device: str = "auto", *, cache: bool = False) -> PairScorer:
    """Return the `meaning` detector as it ships, which needs no corpus and no languages."""
    from manyways.divergence.detectors.meaning import shipped_state  # it imports torch

    fitted = Fitted("meaning", Languages("", ""), shipped_state())
    return PairScorer(fitted, DetectorSettings(device=device), Cache(cache))


def meaning_findings(
    device: str = "auto",
) -> Callable[[Sequence[Texts]], list[tuple[Finding, ...]]]:
    """Return a function that gives the default detector's findings for each pair, without rules."""
    scorer = default_scorer(device)
    return lambda pairs: [
        _detected(Pair("", *pair), assessment, assessment.score < 0.5)
        for pair, assessment in zip(pairs, scorer.assess(pairs), strict=True)
    ]


def _detected(pair: Pair, assessment: Assessment, is_low: bool) -> tuple[Finding, ...]:
    warnings = tuple(_explain_word_error(pair, error) for error in assessment.word_errors)
    if not is_low:
        return warnings
    spans = assessment.source_spans, assessment.target_spans
    return with_severity("error", warnings) or explain_low_score(pair, *spans)


def _is_explained(doubt: Finding, findings: Sequence[Finding]) -> bool:
    return any(
        one.reason in _OF_CONTENT | _OF_THE_WHOLE
        and (one.reason in _OF_THE_WHOLE or doubt._replace(reason=one.reason).repeats(one))
        for one in findings
    )


def _explain_word_error(pair: Pair, error: WordError) -> Finding:
    kind, source_spans, target_spans = error
    if source_spans and target_spans:
        source, target = _quoted(pair.source, source_spans), _quoted(pair.target, target_spans)
        reason, message = Reason.MEANING, _MESSAGES[kind].format(source=source, target=target)
    elif source_spans:
        reason = Reason.SOURCE_ONLY
        message = f"{_without_counterpart(pair.source, source_spans)} in the target."
    else:
        reason = Reason.TARGET_ONLY
        message = f"{_without_counterpart(pair.target, target_spans)} in the source."
    if kind == "negation" and reason is not Reason.MEANING:
        reason = Reason.MEANING
        message = f"A negation is {'lost' if source_spans else 'added'}: {message}"
    return Finding(reason, source_spans, target_spans, message=message, severity="warning")


def with_severity(severity: Severity, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(finding._replace(severity=severity) for finding in findings)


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
    return f"{_quoted(text, spans)} {'has' if len(spans) == 1 else 'have'} no counterpart"


def _quoted(text: str, spans: Sequence[Span]) -> str:
    quoted = [f"“{abridged(text[a:b], _QUOTED_CHARACTERS)}”" for a, b in spans[:_QUOTED_SPANS]]
    if more := len(spans) - len(quoted):
        quoted.append(f"{more:,} more")
    *others, last = quoted
    return f"{', '.join(others)} and {last}" if others else last


def abridged(text: str, limit: int) -> str:
    """Take the middle out of a text of over `limit` characters."""
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"
