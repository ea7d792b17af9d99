"""Trimming extra material from the edges of a pair (Pham et al. 2018)."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from manyways.checking.settings import Cuts
from manyways.checking.verdict import PairChecker, Verdict, errors_among
from manyways.divergence.detectors.protocol import MatchesWords, Scores
from manyways.formats.units import Pair, Side, Trim
from manyways.rules.findings import OF_MEANING, Reason
from manyways.text.sentences import split_sentences
from manyways.text.words import Span, overlapping, word_spans

_CANDIDATES = 15
_MAX_WORDS = 400  # on one side
_MAX_CUTS = 20  # from each end of a side
_MIN_WORDS = 2
_MIN_SHARE = 1 / 3  # of each side that stays, when both are cut
_MARKED, _UNMARKED = -3.0, 1.0  # a mark is stronger evidence than the lack of one
_UNREPAIRABLE = {Reason.EMPTY, Reason.UNTRANSLATED, Reason.DUPLICATE}
# The group is the gap, which neither part keeps.
_GAPS = {
    "punctuation": re.compile(
        r"""[.!?…؟।](?:["'”“’»«)\]]{1,3}|\s»(?=\s))?+(\s++)
        | [。！？][」』”）]?+(\s*+)
        | (?<!\s)(\s*+[;:]\s++ | \s++[-–—|/]\s++ | \s++(?=[(\[]) | \s*?\n\s*+)
        | [)\]](\s++)""",
        re.VERBOSE,
    ),
    "words": re.compile(r"(\s+)"),
}


# A pair's verdict and None or, if it was repaired, the verdict on what remains and the trim.
Repaired = tuple[Verdict, Trim | None]


@dataclass(frozen=True)
class Repairer:
    checker: PairChecker
    cuts: Cuts
    original: Side | None  # the side of a working file that must stay whole

    def repair(self, verdicts: Sequence[Verdict]) -> list[Repaired]:
        """Trim each divergent pair to the best remainder that passes, if there is one."""
        candidates = {at: self._candidates(one) for at, one in enumerate(verdicts) if one.divergent}
        results: list[Repaired] = [(verdict, None) for verdict in verdicts]
        if not candidates:
            return results
        # A short core always matches best, so both sides are cut only if one will not do.
        for sides_cut in (1, 2):
            tried = [
                (at, spans)
                for at, found in candidates.items()
                for spans in found
                if not results[at][1] and _sides_cut(verdicts[at].pair, spans) == sides_cut
            ]
            pairs = [_remainder(verdicts[at].pair, *spans) for at, spans in tried]
            checked = self.checker.check(pairs, verdicts[0].file)
            for (at, spans), verdict in zip(tried, checked, strict=True):
                best, trim = results[at]
                if not verdict.divergent and (not trim or verdict.score > best.score):
                    results[at] = verdict, Trim(*spans, _trim_note(verdicts[at].pair, *spans))
        return results

    def _candidates(self, verdict: Verdict) -> list[tuple[Span, Span]]:
        """Return the likeliest spans of the source and the target to keep."""
        pair = verdict.pair
        words = word_spans(pair.source), word_spans(pair.target)
        if not _may_hold_extra(verdict) or not all(0 < len(w) <= _MAX_WORDS for w in words):
            return []
        fixed, languages = pair.shared or self.original, self.checker.rules.languages
        sources, targets = (
            [(0, len(text))] if side == fixed else _spans_between_cuts(text, language, self.cuts)
            for side, text, language in (
                ("source", pair.source, languages.source),
                ("target", pair.target, languages.target),
            )
        )
        if len(sources) == len(targets) == 1:
            return []
        ranges = _word_ranges(words[0], sources), _word_ranges(words[1], targets)
        scores = span_scores(self._matches(verdict, *words), *ranges)
        ranked = np.unravel_index(np.argsort(-scores, axis=None, kind="stable"), scores.shape)
        found = ((sources[i], targets[j]) for i, j in zip(*ranked, strict=True))
        return list(itertools.islice((s for s in found if _is_a_trim(pair, s)), _CANDIDATES))

    def _matches(self, verdict: Verdict, source: list[Span], target: list[Span]) -> Scores:
        """(source words, target words): above 0 where two words correspond."""
        if isinstance(detector := self.checker.scorer.detector, MatchesWords):
            return detector.match_words((verdict.pair.source, verdict.pair.target)).astype(float)
        rows = np.where(overlapping(source, verdict.source_spans), _MARKED, _UNMARKED)
        columns = np.where(overlapping(target, verdict.target_spans), _MARKED, _UNMARKED)
        return np.minimum.outer(rows, columns)


def span_scores(matches: Scores, sources: Sequence[Span], targets: Sequence[Span]) -> Scores:
    """score(I, J) = sum_{i in I} max_{j in J} S_ij + sum_{j in J} max_{i in I} S_ij"""

    def covered(grid: Scores, rows: Sequence[Span], columns: Sequence[Span]) -> Scores:
        best = np.stack([grid[:, first:after].max(1) for first, after in columns], axis=1)
        totals, (starts, ends) = np.pad(best.cumsum(0), ((1, 0), (0, 0))), np.transpose(rows)
        return totals[ends] - totals[starts]

    return covered(matches, sources, targets) + covered(matches.T, targets, sources).T


def _may_hold_extra(verdict: Verdict) -> bool:
    """Where a number, placeholder or word is wrong, a cut would hide the fault, not mend it."""
    reasons = {*verdict.reasons}
    errors = errors_among(verdict.findings)
    if any(one.reason is Reason.MEANING and one.source_spans + one.target_spans for one in errors):
        return False
    return not reasons & _UNREPAIRABLE and bool(reasons & OF_MEANING or not reasons)


def _spans_between_cuts(text: str, language: str, cuts: Cuts) -> list[Span]:
    """Return the whole text, then each span of it that begins and ends at a cut."""
    gaps = [found.span(found.lastindex or 0) for found in _GAPS[cuts].finditer(text)]
    gaps = [(start, end) for start, end in gaps if text[:start].strip() and end < len(text)]
    if gaps and cuts == "punctuation":
        # A capital after a full stop may follow an abbreviation, as in "Dr. Smith".
        sentences = {*itertools.accumulate(map(len, split_sentences(text, language)))}
        gaps = [(a, b) for a, b in gaps if text[a - 1] != "." or text.islower() or b in sentences]
    starts = [0, *(end for _, end in gaps[:_MAX_CUTS])]
    ends = [len(text), *(start for start, _ in gaps[-_MAX_CUTS:])]
    whole, *others = itertools.product(starts, ends)
    return [whole, *(s for s in others if len(word_spans(text[slice(*s)])) >= _MIN_WORDS)]


def _word_ranges(words: list[Span], spans: list[Span]) -> list[Span]:
    starts = [start for start, _ in words]
    return list(map(tuple, np.searchsorted(starts, spans).tolist()))


def _shares(pair: Pair, spans: tuple[Span, Span]) -> Iterator[float]:
    for text, (start, end) in zip((pair.source, pair.target), spans, strict=True):
        yield (end - start) / len(text)


def _sides_cut(pair: Pair, spans: tuple[Span, Span]) -> int:
    return sum(share < 1 for share in _shares(pair, spans))


def _is_a_trim(pair: Pair, spans: tuple[Span, Span]) -> bool:
    sides = _sides_cut(pair, spans)
    return sides == 1 or (sides == 2 and min(_shares(pair, spans)) >= _MIN_SHARE)


def _remainder(pair: Pair, source: Span, target: Span) -> Pair:
    """Inline codes stay, as they will in the file."""
    return replace(pair, source=pair.source[slice(*source)], target=pair.target[slice(*target)])


def _trim_note(pair: Pair, source: Span, target: Span) -> str:
    sides = (("source", pair.source, source), ("target", pair.target, target))
    removals = [
        f'"{part.strip()}" from the {side}'
        for side, text, (start, end) in sides
        for part in (text[:start], text[end:])
        if part.strip()
    ]
    return f"manyways: removed {' and '.join(removals)}"
