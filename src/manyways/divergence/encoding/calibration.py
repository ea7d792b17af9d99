"""Two small linear models that turn an encoder's evidence into marks and a score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.detectors.scale import Scores, sigmoid
from manyways.divergence.encoding.evidence import Coverage, Evidence, Floats
from manyways.text.spans import Span
from manyways.text.words import marked_spans

# Real divergences are subtler than synthetic ones, so a word is marked at low odds.
_MARK_LOG_ODDS = -1.8
_UNMARKED_SCORE = 0.97  # above it, marks are noise


class Calibration(NamedTuple):
    """Each is a vector of weights, with the bias last."""

    word: NDArray[np.float64]  # the log-odds that a word is divergent
    pair: NDArray[np.float64]  # the log-odds that a pair is equivalent

    def assess(self, evidence: Evidence) -> Assessment:
        odds = word_log_odds(evidence, self.word)
        score = float(sigmoid(affine(pair_features(evidence, odds), self.pair)))
        if score > _UNMARKED_SCORE:
            return Assessment(score)
        return Assessment(score, *map(_marks, evidence.sides, odds))


def affine(features: Floats | Scores, weights: Scores) -> Scores:
    return features @ weights[:-1] + weights[-1]


def word_log_odds(evidence: Evidence, weights: Scores) -> list[Scores]:
    return [affine(side.features(), weights) for side in evidence.sides]


def pair_features(evidence: Evidence, odds: Sequence[Scores]) -> Scores:
    """Sentence similarity, and the coverage of whichever side is worse."""
    faults = [
        [
            side.weights @ side.gap[:, -1] / side.weights.sum(),
            side.weights @ -side.best[:, -2] / side.weights.sum(),
            chances.mean(),
            chances.max(),
        ]
        for side, chances in zip(evidence.sides, map(sigmoid, odds), strict=True)
    ]
    shortness = (len(evidence.source.words) + len(evidence.target.words)) ** -0.5
    return np.array([evidence.cosine, *np.max(faults, axis=0), shortness])


def _marks(side: Coverage, odds: Scores) -> tuple[Span, ...]:
    votes = sigmoid(odds - _MARK_LOG_ODDS).astype(np.float32)
    return marked_spans(side.words, side.nearby(votes, reach=1, weighted=False) > 0.5)
