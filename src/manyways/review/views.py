"""What the page shows, as JSON. It gets one page of the list at a time, however long that is."""

from collections.abc import Sequence
from dataclasses import asdict

from manyways.checking.report.excerpt import excerpt, placed_codes
from manyways.checking.report.page import segment_data, usual_direction
from manyways.checking.report.text import counted, escape_controls, score_text
from manyways.checking.verdict import abridged, errors_among, reasons_of, spans_of
from manyways.files import describe
from manyways.formats.registry import marks_rejected
from manyways.formats.units import FUZZY, Pair, Side
from manyways.review.edits import editor_parts, side_of
from manyways.review.session import Review
from manyways.review.suggestions import Suggestion
from manyways.review.worklist import Filter, Item, position_of
from manyways.rules.findings import Finding, Reason
from manyways.text.diff import common_subsequence
from manyways.text.languages import Languages, language_name
from manyways.text.words import Span, merge_spans, word_spans

PAGE = 50  # rows of the list
_IN_A_ROW, _IN_A_NEIGHBOUR, _IN_FULL = 160, 400, 20_000  # characters of a segment
_LONGEST_MESSAGE, _MOST_FINDINGS, _MOST_COUNTS = 500, 50, 6

_SIDES: tuple[Side, Side] = ("source", "target")

Json = dict[str, object]
_Marks = tuple[Sequence[Span], Sequence[Span]]


def state(review: Review, wanted: Filter, shown: list[Item], current: Item | None) -> Json:
    worklist, project = review.worklist, review.project
    position = min(position_of(current, shown), max(len(shown) - 1, 0)) if current else 0
    first = position - position % PAGE
    return {
        "version": review.version,
        "name": describe(project.path),
        "out": describe(project.out),
        "baseline": describe(project.baseline),
        "checking": review.is_checking and {"done": review.checked, "total": review.total},
        "known": len(worklist.items),
        "statuses": worklist.statuses,
        "reasons": [
            [one, one.label, worklist.reasons[one]] for one in Reason if one in worklist.reasons
        ],
        "files": [[file.name, worklist.files[file]] for file in project.files if file.name],
        "shown": len(shown),
        "open": _open_count(review, wanted, shown),
        "position": position,
        "first": first,
        "rows": list(map(_row, shown[first : first + PAGE])),
        "unit": current and unit(current),
        "undo": _last_step(review),
        "saved": review.saved and asdict(review.saved) | {"current": review.is_saved},
    }


def _open_count(review: Review, wanted: Filter, shown: list[Item]) -> int:
    if wanted == Filter():
        return review.worklist.statuses["open"]
    if wanted.reason or wanted.severity:
        return sum(map(wanted.is_open, shown))
    return sum(1 for item in shown if item.pending)


def _last_step(review: Review) -> Json | None:
    step = review.journal.last_step
    if not (keys := review.journal.units_of(step)):
        return None
    item = review.worklist.by_key.get(keys[0])
    label = item.verdict.place if item and len(keys) == 1 else counted(len(keys), "unit")
    return {"step": step, "label": escape_controls(label)}


def _row(item: Item) -> Json:
    findings = item.pending or item.checked[None]
    return {
        "number": item.number,
        "status": item.status,
        "severity": "error" if errors_among(findings) else "warning",
        "reasons": [reason.label for reason in reasons_of(findings)],
        "id": escape_controls(abridged(item.verdict.pair.id, 30)),
        **_sides(item, item.pair, _IN_A_ROW, item.pending),
    }


def unit(item: Item) -> Json:
    pair, old, file = item.pair, item.verdict.pair, item.file
    context = [] if pair.shared and pair.languages else pair.context
    shares_flag = old.is_plural_form and old.check_only == FUZZY and marks_rejected(file.path)
    return {
        "number": item.number,
        "step": item.step,
        "status": item.status,
        "place": escape_controls(item.verdict.place),
        "score": None if item.decision.revision else score_text(item.verdict.score),
        "state": "fuzzy until each form is edited" if shares_flag else pair.check_only,
        "plural": _counts_served(pair.plural_counts),
        "context": [escape_controls(abridged(one, 200)) for one in context if one != pair.id][:5],
        "languages": list(map(language_name, _languages(item, pair))),
        "directions": dict(zip(_SIDES, map(usual_direction, _languages(item, pair)), strict=True)),
        **checked(item, pair, item.findings),
        "was": item.decision.revision and _changed_sides(item, old, pair),
        "parts": {side: editor_parts(pair, side) for side in _SIDES},
        "editable": file.editable(pair),
        "marksDropped": marks_rejected(file.path),
        "before": [_neighbour(item, one) for one in item.before],
        "after": [_neighbour(item, one) for one in item.after],
    }


def _counts_served(counts: Sequence[int]) -> str:
    listed = ", ".join(map(str, counts[:_MOST_COUNTS])) + ", …" * (len(counts) > _MOST_COUNTS)
    return listed and f"plural form for {listed}"


def checked(item: Item, pair: Pair, findings: Sequence[Finding]) -> Json:
    """Describe a wording of the unit with its findings."""
    accepted = item.decision.accepted if pair == item.pair else ()
    listed = [
        {
            "severity": finding.severity,
            "label": finding.reason.label,
            "description": finding.reason.description,
            "message": escape_controls(abridged(finding.message, _LONGEST_MESSAGE)),
            "accepted": finding.reason in accepted and not item.decision.is_dropped,
        }
        for finding in findings[:_MOST_FINDINGS]
    ]
    return {"findings": listed, **_sides(item, pair, _IN_FULL, findings)}


def suggestion(item: Item, one: Suggestion) -> Json:
    pair = one.revision.apply(item.verdict.pair)
    source = excerpt(one.other_source, _differing(one.other_source, pair.source), _IN_A_NEIGHBOUR)
    return {
        "kind": one.kind,
        "label": one.label,
        **_changed_sides(item, pair, item.pair),
        "near": one.other_source and segment_data(source, _languages(item, pair).source),
        "parts": {side: editor_parts(pair, side) for side in _SIDES},
        "findings": checked(item, pair, one.findings)["findings"],
    }


def _neighbour(item: Item, pair: Pair) -> Json:
    return {"id": escape_controls(abridged(pair.id, 30)), **_sides(item, pair, _IN_A_NEIGHBOUR)}


def _languages(item: Item, pair: Pair) -> Languages:
    return pair.languages or item.file.corpus.languages


def _sides(
    item: Item,
    pair: Pair,
    limit: int,
    findings: Sequence[Finding] = (),
    marks: _Marks | None = None,
) -> Json:
    marking = any(finding.reason is Reason.PLACEHOLDERS for finding in findings)
    codes = (
        placed_codes(pair.source_codes, pair.target_codes, marking),
        placed_codes(pair.target_codes, pair.source_codes, marking),
    )
    texts, spans = (pair.source, pair.target), marks or spans_of(findings)
    return {
        side: segment_data(
            excerpt(texts[at], spans[at], limit, codes[at]), _languages(item, pair)[at]
        )
        for at, side in enumerate(_SIDES)
    }


def _changed_sides(item: Item, pair: Pair, other: Pair) -> Json:
    """Describe the sides of `pair` that are not those of `other`, with what is new marked."""
    marks = _differing(pair.source, other.source), _differing(pair.target, other.target)
    described = _sides(item, pair, _IN_FULL, marks=marks)
    return {side: described[side] for side in _SIDES if side_of(pair, side) != side_of(other, side)}


def _differing(text: str, other: str) -> tuple[Span, ...]:
    """Mark the words that `other` lacks, unless that is most of them."""
    spans = word_spans(text)
    words = [text[slice(*span)] for span in spans]
    links = common_subsequence(words, [other[slice(*span)] for span in word_spans(other)])
    if 3 * len(links) < len(words):
        return ()
    kept = {at for at, _ in links}
    return merge_spans(
        (spans[at - 1][1] if at and at - 1 not in kept else start, end)
        for at, (start, end) in enumerate(spans)
        if at not in kept
    )
