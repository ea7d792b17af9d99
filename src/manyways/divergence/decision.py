"""From the network's logits and the coverage of words to a score, marks and word errors.

Only the score can reject a pair, so it falls below 0.5 only where the sides are far apart, or an
error is nearly certain. A lesser doubt about a word is a warning.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from manyways.divergence.calibration import Calibration
from manyways.divergence.coverage import Comparison, Floats
from manyways.divergence.detectors.protocol import Assessment, WordError, sigmoid
from manyways.divergence.word_errors import KIND, KINDS, MARKED, WRONG, subword_shares
from manyways.text.words import Span, marked_spans, merge_spans

# Log-odds, set on development data. The model card says which.
_WARNING, _SURE = 1.5, 7.0
_COVERAGE_WEIGHT, _APART_WEIGHT, _LENIENCE = 0.5, 0.5, 1.0
_RATER_MARKS = -1.0
_USUAL_WORDS = 60  # of both sides; a longer pair needs more evidence, or paragraphs would all warn
_SAME_PHRASE = 2.0  # how far a neighbour's log-odds may fall short of a wrong word's
_COUNTERPART = 5.0  # and those of the word that stands for it on the other side
_CLOSENESS = 8  # log-odds for a cosine of 1
_MOST_ERRORS = 3


def decide(comparison: Comparison, calibration: Calibration) -> Assessment:
    source, target, apart = comparison.logits
    coverage, marks = calibration.log_odds_and_marks(comparison.evidence())
    together = _COVERAGE_WEIGHT * coverage - _APART_WEIGHT * float(apart) + _LENIENCE
    odds = [side[:, WRONG] for side in (source, target)]
    length = np.log(max((len(source) + len(target)) / _USUAL_WORDS, 1))
    wrong = np.logaddexp.reduce(np.concatenate(odds)) - length
    score = float(min(sigmoid(together), sigmoid(_SURE - wrong)))
    if together < 0:  # single words would not explain it
        return Assessment(score, *marks)
    errors = tuple(_word_errors(comparison, _WARNING + length)) if wrong > _WARNING else ()
    rated = marked_spans(comparison.words[1], target[:, MARKED] > _RATER_MARKS)
    source_spans = merge_spans([*marks[0], *(s for one in errors for s in one.source_spans)])
    target_spans = merge_spans(
        [*marks[1], *rated, *(s for one in errors for s in one.target_spans)]
    )
    return Assessment(score, source_spans, target_spans, errors)


def _word_errors(comparison: Comparison, least: float) -> Iterator[WordError]:
    """Yield the likeliest error, then any other whose own log-odds reach `least`."""
    outputs, words = comparison.logits[:2], comparison.words
    odds = [side[:, WRONG].copy() for side in outputs]
    subwords = comparison.source_spans, comparison.target_spans
    source_shares, target_shares = map(subword_shares, words, subwords)
    cosines = source_shares @ comparison.grid[0] @ target_shares.T  # (source words, target words)
    for count in range(_MOST_ERRORS):
        own = int(odds[1].max() > odds[0].max())
        at, other = int(odds[own].argmax()), 1 - own
        top = odds[own][at]
        if count and top < least:
            return
        kind = KINDS[outputs[own][at, KIND].argmax()]
        spans: list[tuple[Span, ...]] = [(), ()]
        spans[own] = _take_phrase(words[own], odds[own], at)
        if kind != "negation":
            closest = int((odds[other] + _CLOSENESS * (cosines, cosines.T)[own][at]).argmax())
            if odds[other][closest] > top - (_SAME_PHRASE if kind == "unmatched" else _COUNTERPART):
                spans[other] = _take_phrase(words[other], odds[other], closest)
        yield WordError(kind, *spans)


def _take_phrase(words: Sequence[Span], odds: Floats, at: int) -> tuple[Span, ...]:
    """Return a word with its doubtful neighbours, and strike them all from `odds`."""
    first, last, least = at, at, odds[at] - _SAME_PHRASE
    while first > 0 and odds[first - 1] > least:
        first -= 1
    while last + 1 < len(odds) and odds[last + 1] > least:
        last += 1
    odds[first : last + 1] = -np.inf
    return ((words[first][0], words[last][1]),)
