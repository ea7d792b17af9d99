"""Which pairs of an unlabelled corpus are translations: a mixture of two classes, fitted by EM.

A common word either has one of its usual translations on the other side, or has not. In a right
pair it has at a rate of its own. In a wrong pair it has by chance, and more often if the two
texts share a subject, but at most halfway from chance to the right pairs' rate. That bound keeps
EM from dividing a clean corpus into its literal and its free translations. Right pairs also
agree more closely in length.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from manyways.alignment.aligner import Aligner
from manyways.alignment.bitext import Bitext

Values = NDArray[np.float64]

_USUAL = 0.1  # the least probability of a usual translation
_COMMON = 8  # pairs; a rarer word's translation may have been learnt from the pair being judged
_MAX_RELATEDNESS = 0.5  # of wrong pairs, from 0 at chance to 1 at the right pairs' rate
_PRIOR_PAIRS = 2  # how strongly a word's rate is drawn to that of all words
_MAX_ITERATIONS, _TOLERANCE = 40, 1e-3


def translation_probabilities(bitext: Bitext, aligner: Aligner, ratios: Values) -> Values:
    """Give each pair's probability of being right. `ratios` are the logs of their length ratios."""
    words, matched, by_chance = _occurrences(bitext, aligner)
    if not matched.nnz:
        return np.ones(len(bitext))
    missed, counts = words - matched, words.sum(0)
    chance = (by_chance.sum(0) + 0.1) / (counts + 1)
    surplus = matched.sum(1) - words @ (matched.sum(0) / counts)
    right = np.where(surplus >= np.median(surplus), 0.95, 0.05)
    for _ in range(_MAX_ITERATIONS):
        wrong = 1 - right
        found, seen = right @ matched, right @ words
        rates = (found + _PRIOR_PAIRS * found.sum() / seen.sum()) / (seen + _PRIOR_PAIRS)
        rates = np.maximum(rates, chance)
        found, seen = wrong @ matched, wrong @ words
        relatedness = (found.sum() - seen @ chance) / max(seen @ (rates - chance), 1e-9)
        wrong_rates = chance + np.clip(relatedness, 0, _MAX_RELATEDNESS) * (rates - chance)
        high, low = rates.clip(0.01, 0.98), wrong_rates.clip(0.01, 0.98)
        # Halved, because the two sides mostly tell of the same links.
        odds = (matched @ np.log(high / low) + missed @ np.log((1 - high) / (1 - low))) / 2
        odds += _log_density(ratios, right) - _log_density(ratios, wrong)
        before, right = right, expit(odds + logit(right.mean())).clip(1e-6, 1 - 1e-6)
        if np.abs(right - before).mean() < _TOLERANCE:
            break
    return right


def _occurrences(bitext: Bitext, aligner: Aligner) -> tuple[csr_array, csr_array, csr_array]:
    """Three times (pairs, common words of both sides): the words that a pair has, those of them
    that its other side translates, and those that another pair's other side does."""
    usual = aligner.likely_translations(_USUAL)
    source, target = (side.counts(aligner.size).sign() for side in (bitext.source, bitext.target))
    offered = hstack([target @ usual.T, source @ usual], format="csr").sign()
    words = hstack([source, target], format="csr")
    is_common = (words.sum(0) >= _COMMON) & (np.concatenate([usual.sum(1), usual.sum(0)]) > 0)
    words, offered = words[:, is_common].astype(np.float64), offered[:, is_common]
    return words, words * offered, words * offered[np.roll(np.arange(len(bitext)), 1)]


def _log_density(values: Values, weights: Values) -> Values:
    """Under the Laplace distribution of the weighted values, but for a constant."""
    distances = np.abs(values - np.average(values, weights=weights))
    spread = np.average(distances, weights=weights) + 1e-3
    return -distances / spread - np.log(spread)
