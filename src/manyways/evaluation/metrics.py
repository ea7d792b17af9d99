"""BLEU and chrF with paired tests, the coverage of known translations, and LePoD."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean
from typing import Any

from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from manyways.corpus.contrastive import UNSPACED_LANGUAGES
from manyways.text.diff import Link, extend_links, link_words
from manyways.text.languages import base_language
from manyways.text.words import stems, word_spans, wording

# Languages without spaces. sacreBLEU's own choice for Japanese needs MeCab.
BLEU_TOKENIZERS = dict.fromkeys(UNSPACED_LANGUAGES, "char") | {"zh": "zh"}
_RESAMPLES = 1000
_MAX_RESAMPLED_SENTENCES = 5_000_000  # sacreBLEU holds every resample in memory at once

_COMMAS = frozenset(",\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}")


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


@dataclass(frozen=True)
class Coverage:
    """How many of a sentence's known translations its outputs include, as means over sentences.

    Texts match if they differ only in case, spacing or punctuation.
    """

    share: float  # of the known translations that were produced
    found: float
    known: float
    outputs: float  # distinct ones


def measure_coverage(
    outputs: Sequence[Sequence[str]], references: Sequence[Sequence[str]]
) -> Coverage:
    rows = []
    for texts, translations in zip(outputs, references, strict=True):
        produced, known = set(map(wording, texts)), set(map(wording, translations))
        found = len(produced & known)
        rows.append((found / len(known), found, len(known), len(produced)))
    return Coverage(*map(fmean, zip(*rows, strict=True)))


@dataclass(frozen=True)
class LePoD:
    """How two translations differ in their words and in word order (Niu and Carpuat 2020).

    Each runs from 0, for no difference, to 100. Neither says that a translation is right.
    """

    lexical: float
    positional: float


def lepod(ones: Sequence[str], others: Sequence[str]) -> LePoD:
    """Average over sentences, of which `ones` and `others` each hold a translation."""
    rows = [sentence_lepod(one, other) for one, other in zip(ones, others, strict=True)]
    if not rows:
        return LePoD(0.0, 0.0)
    return LePoD(fmean(row.lexical for row in rows), fmean(row.positional for row in rows))


def sentence_lepod(one: str, other: str) -> LePoD:
    texts = [unicodedata.normalize("NFC", text).lower() for text in (one, other)]
    first, second = ([text[start:end] for start, end in word_spans(text)] for text in texts)
    if not (first and second):
        return LePoD(0.0 if first == second else 100.0, 0.0)
    exact = link_words(first, second)
    # LeD = (unmatched_1 / |S1| + unmatched_2 / |S2|) / 2
    lexical = fmean(1 - len(exact) / len(words) for words in (first, second))
    links = extend_links(exact, stems(texts[0]), stems(texts[1]))
    positional = _displacement([(i, j) for i, j in links if first[i] not in _COMMAS])
    return LePoD(100 * lexical, 100 * positional)


def _displacement(links: Sequence[Link]) -> float:
    """PoD = (1/N) sum over segments of max |d_k|, where link k moves by d_k ranks."""
    ranks = {j: rank for rank, j in enumerate(sorted(j for _, j in links))}
    total = running = largest = 0
    for rank, (_, j) in enumerate(links):
        shift = ranks[j] - rank
        running, largest = running + shift, max(largest, abs(shift))
        if running == 0:  # the words so far have only changed places with each other
            total, largest = total + largest, 0
    return total / len(links) if links else 0.0
