"""What a column can measure: statistics for every sentence, and a score of their sums.

Every system is scored on the same resamples of a test set. A figure keeps its score on each,
so that any two can later be compared in pairs, without their outputs.
"""

import base64
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import zip_longest
from statistics import fmean
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from sacrebleu import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from manyways.evaluation.matched import sentence_outcome
from manyways.evaluation.metrics import BLEU_TOKENIZERS, measure_coverage, sentence_lepod
from manyways.text.languages import REGISTERS, Register, base_language

if TYPE_CHECKING:  # a report needs this module, and should not wait for torch
    from manyways.experiments.trial import Trial

Numbers = NDArray[np.float64]

# Stored figures depend on these, and on RandomState, whose stream numpy has frozen.
_RESAMPLES = 400
_LEVELS = 255  # a resample's score is stored as one byte, between the lowest and the highest
_SEED_DRAWS = 10  # for each resample of the sentences


class Figure(BaseModel):
    """One measure of one run."""

    value: float
    span: tuple[float, float]
    resamples: str  # base64

    @classmethod
    def of(cls, rows: ArrayLike, score: Callable[[Numbers], float | None]) -> Self | None:
        """`rows` holds statistics for each sentence, and `score` takes their sums."""
        statistics = np.asarray(rows, dtype=np.float64)  # (sentences, K)
        if (value := score(statistics.sum(0))) is None:
            return None
        drawn = map(score, _counts(len(statistics)) @ statistics)
        scores = np.array([value if one is None else one for one in drawn])
        low, high = scores.min(), scores.max()
        levels = np.rint(_LEVELS * (scores - low) / (high - low or 1)).astype(np.uint8)
        resamples = base64.b64encode(levels.tobytes()).decode()
        return cls(value=round(value, 5), span=(round(low, 5), round(high, 5)), resamples=resamples)

    def scores(self) -> Numbers:
        levels = np.frombuffer(base64.b64decode(self.resamples), np.uint8).reshape(_RESAMPLES)
        low, high = self.span
        return low + (high - low) * (levels / _LEVELS)


class Estimate(NamedTuple):
    value: float
    draws: Numbers

    @classmethod
    def over_seeds(cls, figures: Sequence[Figure]) -> Self:
        """The mean of some runs, resampling the runs too."""
        scores = np.tile([figure.scores() for figure in figures], _SEED_DRAWS)  # (runs, draws)
        runs = np.random.RandomState(1).randint(len(figures), size=scores.shape, dtype=np.int64)
        value = float(np.mean([figure.value for figure in figures]))
        return cls(value, np.take_along_axis(scores, runs, 0).mean(0))

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.draws, [2.5, 97.5])
        return float(low), float(high)

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is above or below zero, and otherwise 0."""
        low, high = self.interval
        return (low > 0) - (high < 0)

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)


@lru_cache(maxsize=1)
def _counts(sentences: int) -> Numbers:
    """How often each resample draws each sentence: (resamples, sentences)."""
    random = np.random.RandomState(0)
    draws = (random.randint(sentences, size=sentences, dtype=np.int64) for _ in range(_RESAMPLES))
    return np.array([np.bincount(draw, minlength=sentences) for draw in draws], dtype=np.float64)


class Measure(NamedTuple):
    figure: Callable[["Trial"], Figure | None]
    better: Literal["higher", "neither"] = "higher"
    digits: int = 1


def _bleu(trial: "Trial", register: Register | None = None, of_all: bool = False) -> Figure | None:
    """Score each sentence's first output, or all of them."""
    metric = BLEU(tokenize=BLEU_TOKENIZERS.get(base_language(trial.language)), force=True)
    outputs = [texts if of_all else texts[:1] for texts in trial.outputs(register)]
    return _sacrebleu(metric, outputs, trial.references(register))


def _chrf(trial: "Trial") -> Figure | None:
    return _sacrebleu(CHRF(), [[text] for text in trial.firsts()], trial.references())


def _sacrebleu(
    metric: Metric, outputs: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> Figure | None:
    """Use the two methods that sacreBLEU's own bootstrap uses."""
    rows = [row for row, texts in enumerate(outputs) for _ in texts]
    statistics = metric._extract_corpus_statistics(
        [text for texts in outputs for text in texts],
        list(zip_longest(*(references[row] for row in rows))),
    )
    sums = np.zeros((len(outputs), len(statistics[0])))
    np.add.at(sums, rows, statistics)
    return Figure.of(sums, lambda total: metric._compute_score_from_stats(total.tolist()).score)


def _exact(trial: "Trial") -> Figure | None:
    rows = zip(trial.firsts(), trial.references(), strict=True)
    return _mean(100 * (text.strip() in map(str.strip, known)) for text, known in rows)


def _distinct(trial: "Trial") -> Figure | None:
    rows = zip(trial.outputs(), trial.references(), strict=True)
    return _mean(measure_coverage([texts], [known]).outputs for texts, known in rows)


def _known(trial: "Trial") -> Figure | None:
    rows = zip(trial.outputs(), trial.references(), strict=True)
    return _mean(100 * measure_coverage([texts], [known]).share for texts, known in rows)


def _matched_accuracy(trial: "Trial") -> Figure | None:
    def score(sums: Numbers) -> float | None:
        right, covered = sums.reshape(2, -1)  # each for both registers
        return 100 * fmean(right / covered) if covered.all() else None

    if not trial.contrasts:
        return None
    outcomes = _outcomes(trial)
    return Figure.of(np.hstack([outcomes == REGISTERS, np.isin(outcomes, REGISTERS)]), score)


def _matched_coverage(trial: "Trial") -> Figure | None:
    return _mean(100 * np.isin(_outcomes(trial), REGISTERS).mean(1)) if trial.contrasts else None


def _outcomes(trial: "Trial") -> np.ndarray:
    """(sentences, 2): the register that came out when each was asked for."""
    rows = zip(trial.contrasts, *map(trial.firsts, REGISTERS), strict=True)
    return np.array(
        [
            [sentence_outcome(text, row.formal, row.informal, trial.language) for text in texts]
            for row, *texts in rows
        ]
    )


def _lepod(trial: "Trial", part: Literal["lexical", "positional"]) -> Figure | None:
    differences = map(sentence_lepod, *map(trial.firsts, REGISTERS))
    return _mean(getattr(difference, part) for difference in differences)


def _per_token(trial: "Trial", term: int) -> Figure | None:
    return Figure.of(trial.likelihoods, lambda sums: sums[term] / sums[-1])


def _mean(values: Iterable[float]) -> Figure | None:
    return Figure.of([(value, 1) for value in values], lambda sums: sums[0] / sums[1])


MEASURES: dict[str, Measure] = {
    "bleu": Measure(_bleu),
    "chrf": Measure(_chrf),
    "exact": Measure(_exact),
    "elbo": Measure(partial(_per_token, term=0), digits=3),
    "kl": Measure(partial(_per_token, term=1), "neither", digits=3),
    "bleu_of_all": Measure(partial(_bleu, of_all=True)),
    "distinct": Measure(_distinct, "neither", digits=2),
    "known": Measure(_known),
    "formal_bleu": Measure(partial(_bleu, register="formal")),
    "informal_bleu": Measure(partial(_bleu, register="informal")),
    "matched_accuracy": Measure(_matched_accuracy),
    "matched_coverage": Measure(_matched_coverage),
    "led": Measure(partial(_lepod, part="lexical"), "neither"),
    "pod": Measure(partial(_lepod, part="positional"), "neither", digits=2),
}
