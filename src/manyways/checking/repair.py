"""Trimming extra material from the edges of a pair (Pham et al. 2018)."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.checking.settings import Cuts
from manyways.checking.verdict import PairChecker, Verdict
from manyways.divergence.detectors.protocol import MatchesWords
from manyways.formats.units import Pair, Side
from manyways.rules.findings import OF_MEANING, Reason
from manyways.text.sentences import split_sentences
from manyways.text.words import Span, overlapping, word_spans

Scores = NDArray[np.float64]

_CANDIDATES = 15
_MAX_WORDS = 400  # on one side
_MAX_CUTS = 20  # from each end of a side
_MIN_WORDS = 2
_MIN_SHARE = 1 / 3  # of each side that stays, when both are cut
_MARKED, _UNMARKED = -3.0, 1.0  # marks miss more words than they invent
_HOPELESS = {Reason.EMPTY, Reason.UNTRANSLATED, Reason.DUPLICATE}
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


class Repair(NamedTuple):
    source: Span  # what stays
    target: Span
    verdict: Verdict  # on that


Tried = tuple[Verdict, Repair | None]


@dataclass(frozen=True)
class Repairer:
    judge: PairChecker
    cuts: Cuts
    original: Side | None  # the side of a working file that must stay whole

    def repair(self, verdicts: Sequence[Verdict]) -> list[Repair | None]:
        """Find for each divergent pair the best remainder that passes, if there is one."""
        options = {at: self._options(one) for at, one in enumerate(verdicts) if one.divergent}
        repairs: list[Repair | None] = [None] * len(verdicts)
        # A short core always matches best, so both sides are cut only if one will not do.
        for sides_cut in (1, 2):
            tried = [
                (at, spans)
                for at, found in options.items()
                for spans in found
                if not repairs[at] and _sides_cut(verdicts[at].pair, spans) == sides_cut
            ]
            pairs = [_trimmed(verdicts[at].pair, *spans) for at, spans in tried]
            judged = self.judge.judge(pairs, verdicts[0].file)
            for (at, spans), verdict in zip(tried, judged, strict=True):
                best = repairs[at]
                if not verdict.reasons and (not best or verdict.score > best.verdict.score):
                    repairs[at] = Repair(*spans, verdict)
        return repairs

    def _options(self, verdict: Verdict) -> list[tuple[Span, Span]]:
        pair = verdict.pair
        words = word_spans(pair.source), word_spans(pair.target)
        if not _may_hold_extra(verdict) or not all(0 < len(w) <= _MAX_WORDS for w in words):
            return []
        fixed, languages = pair.shared or self.original, self.judge.rules.languages
        sources, targets = (
            [(0, len(text))] if side == fixed else _stretches(text, language, self.cuts)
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
        if isinstance(detector := self.judge.scorer.detector, MatchesWords):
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
    """Where only a number or placeholder is wrong, a cut would hide the fault, not mend it."""
    reasons = {*verdict.reasons}
    return not reasons & _HOPELESS and bool(reasons & OF_MEANING or not reasons)


def _stretches(text: str, language: str, cuts: Cuts) -> list[Span]:
    """The whole text, then each stretch of it that begins and ends at a cut."""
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


def _word_ranges(words: list[Span], stretches: list[Span]) -> list[Span]:
    starts = [start for start, _ in words]
    return list(map(tuple, np.searchsorted(starts, stretches).tolist()))


def _shares(pair: Pair, spans: tuple[Span, Span]) -> Iterator[float]:
    for text, (start, end) in zip((pair.source, pair.target), spans, strict=True):
        yield (end - start) / len(text)


def _sides_cut(pair: Pair, spans: tuple[Span, Span]) -> int:
    return sum(share < 1 for share in _shares(pair, spans))


def _is_a_trim(pair: Pair, spans: tuple[Span, Span]) -> bool:
    sides = _sides_cut(pair, spans)
    return sides == 1 or (sides == 2 and min(_shares(pair, spans)) >= _MIN_SHARE)


def _trimmed(pair: Pair, source: Span, target: Span) -> Pair:
    """Inline codes stay, as they will in the file."""
    return replace(pair, source=pair.source[slice(*source)], target=pair.target[slice(*target)])
