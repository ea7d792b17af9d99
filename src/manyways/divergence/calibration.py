"""Two small linear models that turn an encoder's evidence into marked words and a score.

They are fitted on synthetic divergences of graded size (Briakou and Carpuat 2020).
"""

import random
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyways.divergence.coverage import Evidence, Floats, WordCoverage, compare
from manyways.divergence.detectors.protocol import Assessment, Scores, sigmoid
from manyways.divergence.encoder import Encoder
from manyways.divergence.synthetic import CHANGES, Grade, GradedExample, Seed, diverge
from manyways.formats.units import Texts
from manyways.progress import tracked
from manyways.text.words import Span, marked_spans, overlapping

# Real divergences are subtler than synthetic ones, so a word is marked at low odds.
_MARK_LOG_ODDS = -1.8
_UNMARKED_SCORE = 0.97  # above it, marks are noise
MARGIN = 5
_FALSE_ALARMS = 0.025  # the share of the equivalent pairs that falls below the threshold
_DECAY = 0.03

Family = list[tuple[GradedExample, Evidence]]  # an equivalent pair, then each change of it


class Calibration(NamedTuple):
    """Each is a vector of weights, with the bias last."""

    word: NDArray[np.float64]  # the log-odds that a word is divergent
    pair: NDArray[np.float64]  # the log-odds that a pair is equivalent

    def assess(self, evidence: Evidence) -> Assessment:
        log_odds, (source, target) = self.log_odds_and_marks(evidence)
        return Assessment(float(sigmoid(log_odds)), source, target)

    def log_odds_and_marks(self, evidence: Evidence) -> tuple[float, list[tuple[Span, ...]]]:
        odds = word_log_odds(evidence, self.word)
        log_odds = float(affine(pair_features(evidence, odds), self.pair))
        if sigmoid(log_odds) > _UNMARKED_SCORE:
            return log_odds, [(), ()]
        return log_odds, list(map(_marks, evidence.sides, odds))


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
    shortness = sum(len(side.words) for side in evidence.sides) ** -0.5
    return np.array([evidence.cosine, *np.max(faults, axis=0), shortness])


def _marks(side: WordCoverage, odds: Scores) -> tuple[Span, ...]:
    votes = sigmoid(odds - _MARK_LOG_ODDS).astype(np.float32)
    return marked_spans(side.words, side.nearby(votes, reach=1, weighted=False) > 0.5)


def built_in_seeds() -> list[list[Texts]]:
    """Model-written pairs, grouped by language and by kind: sentences or interface strings."""
    text = files(__package__).joinpath("seeds.tsv").read_text(encoding="utf-8")
    groups = (group.splitlines() for group in text.split("\n\n"))
    return [[(line.split("\t")[0], line.split("\t")[1]) for line in group] for group in groups]


def calibrate(encoder: Encoder, groups: Sequence[Sequence[Texts]], seed: int) -> Calibration:
    """Each group holds equivalent pairs of one language pair, which lend each other words."""
    generator = random.Random(seed)
    families = (family for group in groups for family in make_families(encoder, group, generator))
    return fit(list(tracked(families, sum(map(len, groups)), "Calibrating the encoder")))


def make_families(
    encoder: Encoder, pairs: Sequence[Texts], generator: random.Random
) -> Iterator[Family]:
    seeds = []
    for pair, _, layers, source, target, *_ in compare(encoder, pairs):
        grid = layers[0]
        mutual = (grid == grid.max(0)) & (grid == grid.max(1, keepdims=True))
        seeds.append(Seed(*pair, [(source[i], target[j]) for i, j in np.argwhere(mutual)]))
    examples = []
    for at, seed in enumerate(seeds):
        donors = (seeds[at - generator.randrange(1, len(seeds))] for _ in CHANGES)
        examples.append(GradedExample(seed.source, seed.target))
        examples += [diverge(seed, d, c, generator) for d, c in zip(donors, CHANGES, strict=True)]
    compared = compare(encoder, (example[:2] for example in examples))
    weighed = zip(examples, (one.evidence() for one in compared), strict=True)
    return map(list, zip(*[weighed] * (1 + len(CHANGES)), strict=True))


def fit(families: Sequence[Family]) -> Calibration:
    from scipy.optimize import minimize  # slow to import, and a shipped calibration needs no fit

    word = _fit_words([member for family in families for member in family])
    features = np.array(  # (families, members, features)
        [[pair_features(one, word_log_odds(one, word)) for _, one in family] for family in families]
    )
    grades = np.array([[example.grade for example, _ in family] for family in families])
    spread = features.std((0, 1)) + 1e-9
    better, worse = np.nonzero(grades[0][:, None] + 1 == grades[0])
    contrasts = (features[:, better] - features[:, worse]).reshape(-1, len(spread)) / spread

    def objective(weights: Scores) -> float:
        return ranking_loss(contrasts @ weights) + _DECAY * float(weights @ weights)

    weights = minimize(objective, np.zeros(len(spread)), method="BFGS").x / spread
    # Ranking leaves the scores free to shift, so the threshold is set afterwards.
    raw, equivalent = features @ weights, grades == Grade.EQUIVALENT
    threshold = np.quantile(raw[equivalent], _FALSE_ALARMS)
    # The log-odds of two normal distributions that share a variance.
    good, bad = raw[equivalent], raw[~equivalent]
    slope = 2 * abs(good.mean() - bad.mean()) / (good.var() + bad.var() + 1e-9)
    return Calibration(word, slope * np.append(weights, -threshold))


def ranking_loss(gaps: Scores) -> float:
    """mean max(0, margin - (F(better) - F(worse)))"""
    return float(np.maximum(0, MARGIN - gaps).mean())


def _fit_words(members: Family) -> Scores:
    from sklearn.linear_model import LogisticRegression

    rows, labels = [], []
    for example, evidence in members:
        for side, spans in zip(evidence.sides, example[3:], strict=True):
            rows.append(side.features())
            labels.append(overlapping(side.words, spans))
    features = np.concatenate(rows, dtype=np.float64)
    spread = features.std(0) + 1e-9
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(features / spread, np.concatenate(labels))
    return np.append(model.coef_[0] / spread, model.intercept_)
