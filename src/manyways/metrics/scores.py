"""BLEU and chrF through sacreBLEU, with bootstrap intervals and paired tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from manyways.corpus.marks import UNSPACED_LANGUAGES
from manyways.text.languages import base_language

# Languages without spaces. sacreBLEU's own choice for Japanese needs MeCab.
BLEU_TOKENIZERS = dict.fromkeys(UNSPACED_LANGUAGES, "char") | {"zh": "zh"}
_RESAMPLES = 1000
_MAX_RESAMPLED_SENTENCES = 5_000_000  # sacreBLEU holds every resample in memory at once


@dataclass(frozen=True)
class Score:
    score: float
    low: float  # the 95% confidence interval
    high: float
    p_value: float | None  # of the difference from the first system, by paired bootstrap
    signature: str


def score_systems(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], language: str | None
) -> list[tuple[Score, Score]]:
    """Return each system's BLEU and chrF. A sentence may have any number of references."""
    tokenizer = BLEU_TOKENIZERS.get(base_language(language)) if language else None
    signatures, results = PairedTest(
        [(str(number), outputs) for number, outputs in enumerate(systems)],
        {"BLEU": BLEU(tokenize=tokenizer), "chrF": CHRF()},
        references=list(zip_longest(*references)),
        test_type="bs",
        n_samples=max(min(_RESAMPLES, _MAX_RESAMPLED_SENTENCES // len(references)), 100),
    )()
    bleu, chrf = (_scores(results[name], str(signature)) for name, signature in signatures.items())
    return list(zip(bleu, chrf, strict=True))


def _scores(results: list[Any], signature: str) -> list[Score]:
    scores = []
    for number, result in enumerate(results):
        value, margin = float(result.score), float(result.ci)
        # sacreBLEU counts strictly larger differences, which makes a tie look significant.
        p_value = 1.0 if number and result.score == results[0].score else result.p_value
        low, high = max(value - margin, 0.0), min(value + margin, max(value, 100.0))
        scores.append(Score(value, low, high, p_value, signature))
    return scores
