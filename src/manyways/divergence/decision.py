"""From the network's logits and the coverage of words to a score, marks and word errors.

Only the score can reject a pair, so it falls below 0.5 only where the sides are far apart, or a
negation is nearly certain. Any other doubt is a warning.

The constants are log-odds, or weights of log-odds. The model card says how they were set.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import regex
from scipy.special import log_softmax

from manyways.divergence.calibration import Calibration
from manyways.divergence.coverage import Comparison, Floats
from manyways.divergence.detectors.protocol import Assessment, WordError, sigmoid
from manyways.divergence.word_errors import KIND, KINDS, MARKED, WRONG, subword_shares
from manyways.text.words import Span, marked_spans, merge_spans, overlapping

# The score.
_APART_WEIGHT, _WRONG_WEIGHT, _LENIENCE = 0.25, 0.05, 2.15
_SURELY_APART = 1.5  # beyond it, good coverage of the other words is no excuse
_SURE_NEGATION = 4.5
_WARNED_SHARE = 0.5  # of its log-odds, that a pair with a wrong word keeps

# Warnings.
_WARNING, _GRAVE = 1.6, 1.0
_DOUBTFUL = 0.5  # a pair that passes by less gets one too
# Translators often choose another word, and seldom lose a negation.
_LEADS = {"negation": 1.5, "opposite": -1.0, "word": -1.0}
# In a free translation some word always looks wrong, so each counts for less.
_LITERAL, _FREEDOM_WEIGHT = 3.0, 0.8
# So it does in a long pair, or paragraphs would all warn.
_FEWEST_WORDS, _USUAL_WORDS, _LENGTH_WEIGHT = 16, 30, 2.0  # words of both sides
_MOST_ERRORS = 3

# Spans.
_RATER_MARKS, _RATER_WRONG_WEIGHT = -1.8, 0.15
_SAME_PHRASE = 2.0  # how far a neighbour's log-odds may fall short of a wrong word's
_COUNTERPART = 5.0  # and those of the word that stands for it on the other side
_CLOSENESS = 8  # log-odds for a cosine of 1
_JOINED_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}\d]++(?:['’-][\p{Latin}\p{Cyrillic}\d]++)*+")
_NEGATION = KINDS.index("negation")


def decide(comparison: Comparison, calibration: Calibration) -> Assessment:
    source, target, apart, grave = comparison.logits
    coverage, marks = calibration.log_odds_and_marks(comparison.evidence())
    wrong = np.logaddexp.reduce(np.concatenate([source, target])[:, WRONG])
    together = _LENIENCE + coverage - _APART_WEIGHT * apart - _WRONG_WEIGHT * wrong
    together -= max(apart - _SURELY_APART, 0)
    if together < 0:  # single words would not explain it
        return Assessment(float(sigmoid(together)), marks[0], marks[1])

    odds = _odds_of_kinds(comparison, coverage)
    by_kind = np.logaddexp.reduce(np.concatenate(odds))
    same_polarity = _SURE_NEGATION - by_kind[_NEGATION]
    errors: tuple[WordError, ...] = ()
    if same_polarity < 0:
        # A low score makes every word error an error, so the less certain ones are left out.
        odds = [np.where(np.arange(len(KINDS)) == _NEGATION, side, -np.inf) for side in odds]
        errors = tuple(_word_errors(comparison, odds))
    elif np.logaddexp.reduce(by_kind) > _WARNING or grave > _GRAVE:
        errors, together = tuple(_word_errors(comparison, odds)), _WARNED_SHARE * together
    elif together < _DOUBTFUL and any(marks):
        errors = (WordError("unmatched", *marks),)

    objections = target[:, MARKED] + _RATER_WRONG_WEIGHT * target[:, WRONG]
    rated = marked_spans(comparison.words[1], objections > _RATER_MARKS)
    return Assessment(
        float(sigmoid(min(together, same_polarity))),
        merge_spans([*marks[0], *(span for one in errors for span in one.source_spans)]),
        merge_spans([*marks[1], *rated, *(span for one in errors for span in one.target_spans)]),
        errors,
    )


def _odds_of_kinds(comparison: Comparison, coverage: float) -> list[Floats]:
    """(W, kinds) for each side: the log-odds that a word is an error of a kind, worth reporting."""
    size = max(sum(map(len, comparison.words)), _FEWEST_WORDS)
    allowance = _FREEDOM_WEIGHT * max(_LITERAL - coverage, 0)
    allowance += _LENGTH_WEIGHT * np.log(size / _USUAL_WORDS)
    prior = np.array([_LEADS.get(kind, 0) - allowance for kind in KINDS])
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
        spans[own] = _take_phrase(comparison.pair[own], words[own], odds[own], at)
        if kind == "negation":  # its auxiliary is doubted too, and is no second error
            yield WordError(kind, *spans)
            return
        closest = int((odds[other] + _CLOSENESS * (cosines, cosines.T)[own][at]).argmax())
        if odds[other][closest] > top - (_SAME_PHRASE if kind == "unmatched" else _COUNTERPART):
            spans[other] = _take_phrase(comparison.pair[other], words[other], odds[other], closest)
        texts = [
            [text[a:b].casefold() for a, b in side]
            for text, side in zip(comparison.pair, spans, strict=True)
        ]
        if texts[0] != texts[1]:  # a loanword that is a false friend too: "tag" and "Tag"
            yield WordError(kind, *spans)


def _take_phrase(text: str, words: Sequence[Span], odds: Floats, at: int) -> tuple[Span, ...]:
    """Return a word with its doubtful neighbours, and strike them all from `odds`."""
    first, last, least = at, at, odds[at] - _SAME_PHRASE
    while first > 0 and odds[first - 1] > least:
        first -= 1
    while last + 1 < len(odds) and odds[last + 1] > least:
        last += 1
    start, end = words[first][0], words[last][1]
    for joined in _JOINED_WORD.finditer(text):  # "can't" has three words, and reads as one
        if joined.start() < end and start < joined.end():
            start, end = min(start, joined.start()), max(end, joined.end())
    odds[overlapping(words, [(start, end)])] = -np.inf
    return ((start, end),)
