"""From the network's logits and the coverage of words to a score, marks and word errors.

Only the score can reject a pair, so it falls below 0.5 only where the sides are far apart, or a
negation is nearly certain. Any other doubt is a warning.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import log_softmax

from manyways.divergence.calibration import Calibration
from manyways.divergence.coverage import Comparison, Floats
from manyways.divergence.detectors.protocol import Assessment, WordError, sigmoid
from manyways.divergence.word_errors import KIND, KINDS, MARKED, WRONG, subword_shares
from manyways.text.words import Span, marked_spans, merge_spans

# All are log-odds, or their weights. The model card says on which data they were set.
_APART_WEIGHT, _WRONG_WEIGHT, _LENIENCE = 0.15, 0.1, 2.0
_DOUBTFUL = 0.7  # a pair that passes by less gets a warning
_WARNING, _SURE_NEGATION = 4.2, 6.0
# Translators often choose another word, and seldom lose a negation.
_NEGATION_LEAD, _OTHER_WORD_LEAD = 2.0, -1.0
# In a free translation some word always looks wrong, so each counts for less.
_LITERAL, _FREEDOM_WEIGHT = 3.0, 0.4
# And a long pair has more words that may, or paragraphs would all warn.
_FEWEST_WORDS, _USUAL_WORDS, _LENGTH_WEIGHT = 16, 30, 1.5  # words of both sides
_RATER_MARKS = -1.0
_SAME_PHRASE = 2.0  # how far a neighbour's log-odds may fall short of a wrong word's
_COUNTERPART = 5.0  # and those of the word that stands for it on the other side
_CLOSENESS = 8  # log-odds for a cosine of 1
_MOST_ERRORS = 3


def decide(comparison: Comparison, calibration: Calibration) -> Assessment:
    source, target, apart = comparison.logits
    coverage, marks = calibration.log_odds_and_marks(comparison.evidence())
    wrong = np.logaddexp.reduce(np.concatenate([source, target])[:, WRONG])
    together = coverage - _APART_WEIGHT * apart - _WRONG_WEIGHT * wrong + _LENIENCE
    if together < 0:  # single words would not explain it
        return Assessment(float(sigmoid(together)), marks[0], marks[1])

    odds = _odds_of_kinds(comparison, coverage)
    by_kind = np.logaddexp.reduce(np.concatenate(odds))
    errors: tuple[WordError, ...] = ()
    if np.logaddexp.reduce(by_kind) > _WARNING:
        errors = tuple(_word_errors(comparison, odds))
    elif together < _DOUBTFUL and any(marks):
        errors = (WordError("unmatched", *marks),)
    if (doubt := _SURE_NEGATION + _NEGATION_LEAD - by_kind[KINDS.index("negation")]) < 0:
        together = doubt

    rated = marked_spans(comparison.words[1], target[:, MARKED] > _RATER_MARKS)
    return Assessment(
        float(sigmoid(together)),
        merge_spans([*marks[0], *(span for one in errors for span in one.source_spans)]),
        merge_spans([*marks[1], *rated, *(span for one in errors for span in one.target_spans)]),
        errors,
    )


def _odds_of_kinds(comparison: Comparison, coverage: float) -> list[Floats]:
    """(W, kinds) for each side: the log-odds that a word is an error of a kind, worth reporting."""
    size = max(sum(map(len, comparison.words)), _FEWEST_WORDS)
    allowance = _FREEDOM_WEIGHT * max(_LITERAL - coverage, 0)
    allowance += _LENGTH_WEIGHT * np.log(size / _USUAL_WORDS)
    leads = {"negation": _NEGATION_LEAD, "word": _OTHER_WORD_LEAD}
    prior = np.array([leads.get(kind, 0) - allowance for kind in KINDS])
    return [
        side[:, WRONG, None] + log_softmax(side[:, KIND], 1) + prior
        for side in comparison.logits[:2]
    ]


def _word_errors(comparison: Comparison, by_kind: Sequence[Floats]) -> Iterator[WordError]:
    """Yield the likeliest error, then any other that would be a warning by itself."""
    words, odds = comparison.words, [np.logaddexp.reduce(side, 1) for side in by_kind]
    subwords = comparison.source_spans, comparison.target_spans
    source_shares, target_shares = map(subword_shares, words, subwords)
    cosines = source_shares @ comparison.grid[0] @ target_shares.T  # (source words, target words)
    for count in range(_MOST_ERRORS):
        own = int(odds[1].max() > odds[0].max())
        at, other = int(odds[own].argmax()), 1 - own
        top = odds[own][at]
        if count and top < _WARNING:
            return
        kind = KINDS[by_kind[own][at].argmax()]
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
