"""From an encoder's vectors to marked words and a score, calibrated on synthetic divergences."""

import random
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from manyways.divergence.detectors.protocol import Assessment, Scores, sigmoid
from manyways.divergence.encoder import Encoder
from manyways.divergence.synthetic import CHANGES, Grade, GradedExample, Seed, diverge
from manyways.formats.units import Texts
from manyways.grouping import batches
from manyways.progress import tracked
from manyways.text.words import Span, marked_spans, overlapping, word_spans

# How well each word of a pair is covered by the other side.

Floats = NDArray[np.float32]

_FULL_WEIGHT = 8  # letters; a shorter word is likelier to be grammar, and says less
_REACH = 2  # words, over which a neighbour's evidence fades by a factor of e
_PAUSES = dict.fromkeys(",;:()—–،，、", 1.5) | dict.fromkeys(".!?…|。！？؟।", 4.0)  # in words


class WordCoverage(NamedTuple):
    """One side's words, seen from the other side."""

    words: list[Span]
    best: Floats  # (W, layers): the cosine with the closest subword there
    gap: Floats  # (W, layers): how much closer that subword is to its own favourite
    weights: Floats  # (W,)
    places: Floats  # (W,): punctuation puts words further apart

    def nearby(self, values: Floats, reach: float = _REACH, weighted: bool = True) -> Floats:
        """Average over neighbours, because what is added or left out is mostly a phrase."""
        kernel = np.exp(-np.abs(self.places[:, None] - self.places) / reach)
        kernel *= self.weights if weighted else 1
        return kernel / kernel.sum(1, keepdims=True) @ values

    def features(self) -> Floats:
        own = np.hstack([self.best, self.gap])
        shortness = np.full((len(own), 1), len(own) ** -0.5, dtype=np.float32)
        return np.hstack([own, self.nearby(own), shortness])


class Evidence(NamedTuple):
    cosine: float  # of the two sentence vectors
    source: WordCoverage
    target: WordCoverage

    @property
    def sides(self) -> tuple[WordCoverage, WordCoverage]:
        return self.source, self.target


def cover(text: str, subwords: list[Span], cosines: Floats) -> WordCoverage:
    """`cosines` is (layers, this side's subwords, the other's)."""
    best = cosines.max(2)
    # A word with no counterpart still has a closest subword, but that one is already taken.
    gap = np.take_along_axis(cosines.max(1), cosines.argmax(2), axis=1) - best
    words = word_spans(text)
    word, subword = np.array(words)[:, None], np.array(subwords)[None]
    shares = ((subword[..., 0] < word[..., 1]) & (word[..., 0] < subword[..., 1])).astype(
        np.float32
    )
    unseen = ~shares.any(1)  # the tokenizer drops some characters
    shares[unseen] = 1
    shares /= shares.sum(1, keepdims=True)
    lengths = np.array([len(text[a:b].encode()) for a, b in words], dtype=np.float32)
    # A mark keeps to the words before it.
    steps = [1 + _PAUSES.get(text[a:b], 0) for a, b in words]
    places = np.cumsum([0, *steps[:-1]], dtype=np.float32)
    weights = np.minimum(lengths / _FULL_WEIGHT, 1)
    return WordCoverage(words, shares @ best.T, shares @ gap.T, weights, places)


# From pairs of texts to evidence, in bounded memory.

_PAIRS, _CHARACTERS = 512, 50_000  # whose subword vectors are held at once


class Comparison(NamedTuple):
    pair: Texts
    cosine: float  # of the two sentence vectors
    grid: Floats  # (layers, source subwords, target subwords): their cosines
    source_spans: list[Span]  # of the subwords
    target_spans: list[Span]

    def evidence(self) -> Evidence:
        return Evidence(
            self.cosine,
            cover(self.pair[0], self.source_spans, self.grid),
            cover(self.pair[1], self.target_spans, self.grid.transpose(0, 2, 1)),
        )


def compare(encoder: Encoder, pairs: Iterable[Texts]) -> Iterator[Comparison]:
    for batch in batches(pairs, _PAIRS, _CHARACTERS, lambda pair: len(pair[0]) + len(pair[1])):
        yield from _compared(encoder, batch)


def _compared(encoder: Encoder, pairs: Sequence[Texts]) -> list[Comparison]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    encoded = dict(zip(texts, encoder.encode(texts), strict=True))
    sides = [(encoded[source], encoded[target]) for source, target in pairs]
    cosines, *grids = _on_host(
        torch.stack([source.sentence @ target.sentence for source, target in sides]),
        *(source.tokens @ target.tokens.mT for source, target in sides),
    )
    return [
        Comparison(pair, float(cosine), grid, source.spans, target.spans)
        for pair, cosine, grid, (source, target) in zip(pairs, cosines, grids, sides, strict=True)
    ]


def _on_host(*tensors: Tensor) -> list[Floats]:
    """Copy them as one, because each copy waits for a GPU to finish."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]


# Two small linear models that turn an encoder's evidence into marks and a score.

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


def _marks(side: WordCoverage, odds: Scores) -> tuple[Span, ...]:
    votes = sigmoid(odds - _MARK_LOG_ODDS).astype(np.float32)
    return marked_spans(side.words, side.nearby(votes, reach=1, weighted=False) > 0.5)


# Calibrating an encoder on synthetic divergences of graded size (Briakou and Carpuat 2020).

Family = list[tuple[GradedExample, Evidence]]  # an equivalent pair, then each change of it

MARGIN = 5
_FALSE_ALARMS = 0.025  # the share of the equivalent pairs that falls below the line
_DECAY = 0.03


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
    for pair, _, layers, source, target in compare(encoder, pairs):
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
    # Ranking leaves the scores free to shift, so the line is drawn afterwards.
    raw, equivalent = features @ weights, grades == Grade.EQUIVALENT
    line = np.quantile(raw[equivalent], _FALSE_ALARMS)
    # The log-odds of two normal distributions that share a variance.
    good, bad = raw[equivalent], raw[~equivalent]
    slope = 2 * abs(good.mean() - bad.mean()) / (good.var() + bad.var() + 1e-9)
    return Calibration(word, slope * np.append(weights, -line))


def ranking_loss(gaps: Scores) -> float:
    """mean max(0, margin - (F(better) - F(worse)))"""
    return float(np.maximum(0, MARGIN - gaps).mean())


def _fit_words(members: Family) -> Scores:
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
