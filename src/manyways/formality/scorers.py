"""Choosing what tells formal text from informal, and turning its scores into labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.language_model import Difference
from manyways.errors import InputError
from manyways.files import describe, read_lines
from manyways.formality.lexical import (
    SUGGESTED_ENCODER,
    LexicalSettings,
    Samples,
    build_scorer,
    built_in_seeds,
    sample_flags,
)
from manyways.formality.markers import marked_languages, markers_for
from manyways.formality.protocol import Label, Scorer
from manyways.text.languages import REGISTERS, Languages, language_name


class LabellerSettings(LexicalSettings):
    labeller: Literal["auto", "markers", "cross-entropy", "lexical"] = "auto"
    formal_text: Path | None = None
    informal_text: Path | None = None


def choose_scorer(
    settings: LabellerSettings,
    languages: Languages,
    *,
    samples: Samples | None = None,
    corpus: Sequence[str] = (),
    prefix: str = "",
) -> Scorer:
    """Build the scorer for target-language text that `settings` name or imply.

    `samples` stand in for the sample files, and `corpus` for a text to learn word vectors from.
    Messages put `prefix`, such as `formality.`, before the name of each setting.
    """
    labeller = settings.labeller if settings.labeller != "auto" else _implied_labeller(settings)
    if labeller in (None, "markers"):
        if (markers := markers_for(languages.target, languages.source)) is not None:
            return markers
        if labeller == "markers" or not (samples and all(samples)):
            raise _no_markers(languages.target, prefix)
    samples = _read_samples(settings, prefix) or samples
    if labeller == "lexical":
        return build_scorer(settings, languages.target, samples, corpus, prefix)
    if not (samples and all(samples)):
        raise InputError(
            f"The cross-entropy labeller needs text in each register. Give {sample_flags(prefix)}."
        )
    return CrossEntropyScorer(*samples)


def _implied_labeller(settings: LabellerSettings) -> str | None:
    # Lexical settings come first, because that labeller can use the sample files too.
    if settings.model_dump(include=set(LexicalSettings.model_fields), exclude_defaults=True):
        return "lexical"
    return "cross-entropy" if settings.formal_text or settings.informal_text else None


def _read_samples(settings: LabellerSettings, prefix: str) -> Samples | None:
    if settings.formal_text and settings.informal_text:
        return _read_sample(settings.formal_text), _read_sample(settings.informal_text)
    if settings.formal_text or settings.informal_text:
        raise InputError(f"Only one register has a sample text. Give {sample_flags(prefix)}.")
    return None


def _read_sample(path: Path) -> list[str]:
    if not (lines := [line for line in read_lines(path) if line.strip()]):
        raise InputError(f"{describe(path)} has no text. Give one sample sentence on each line.")
    return lines


def _no_markers(language: str, prefix: str) -> InputError:
    # The samples can give the lexical labeller both its seeds and its vectors.
    needs, flags = "the same", sample_flags(prefix)
    if built_in_seeds(language):
        needs, flags = "word vectors", f"--set {prefix}encoder={SUGGESTED_ENCODER}"
    return InputError(
        f"{language_name(language)} has no markers of address here; these languages do: "
        f"{', '.join(sorted(marked_languages()))}. Two labellers work for it. For cross-entropy, "
        f"give sample sentences: --set {prefix}labeller=cross-entropy {sample_flags(prefix)}. "
        f"For lexical, give {needs}: --set {prefix}labeller=lexical {flags}."
    )


class CrossEntropyScorer:
    """Formality from samples of each register, in any language (Niu, Rao and Carpuat 2018).

    The score is H_informal - H_formal, in nats a word. Letter case counts: Sie is not sie.
    """

    def __init__(self, formal: Iterable[str], informal: Iterable[str]) -> None:
        samples = [list(filter(str.strip, texts)) for texts in (formal, informal)]
        for register, sample in zip(REGISTERS, samples, strict=True):
            if not sample:
                raise InputError(
                    f"The {register} sample is empty. Give some text in each register."
                )
        self._difference = Difference(samples[0], samples[1])

    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        return self._difference.score(texts)


@dataclass(frozen=True)
class Thresholded:
    """Labels the scores beyond two thresholds. Those on or between them are unknown."""

    scorer: Scorer
    informal_below: float
    formal_above: float

    def __post_init__(self) -> None:
        if not self.informal_below <= self.formal_above:
            raise InputError(
                f"Informal below {self.informal_below:g} overlaps formal above "
                f"{self.formal_above:g}. Put the informal threshold at or below the formal one."
            )

    def label(self, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[Label]:
        return [self._label(score) for score in self.scorer.score(texts, sources).tolist()]

    def _label(self, score: float) -> Label:
        if score > self.formal_above:
            return "formal"
        return "informal" if score < self.informal_below else None


def balanced(scorer: Scorer, texts: Sequence[str]) -> Thresholded:
    """Label as many of each register as the rarer has beyond the mean absolute score.

    This is DS-Tag (Niu and Carpuat 2020).
    """
    scores = scorer.score(texts)
    margin = np.abs(scores).mean() if len(scores) else 0
    return _label_ends(scorer, scores, int(min((scores < -margin).sum(), (scores > margin).sum())))


def extremes(scorer: Scorer, texts: Sequence[str], share: float) -> Thresholded:
    """Label that share of the texts at each end (Niu, Rao and Carpuat 2018)."""
    if not 0 <= share <= 0.5:
        raise InputError(f"The share to label in each register is {share:g}. Give 0 to 0.5.")
    count = math.floor(round(share * len(texts), 6))  # 0.29 * 100 is 28.999...
    return _label_ends(scorer, scorer.score(texts), count)


def _label_ends(scorer: Scorer, scores: NDArray[np.float64], count: int) -> Thresholded:
    """Set the thresholds that leave `count` scores beyond each.

    Equal scores share a label, so a tie across a threshold is unknown, and the other end gives up
    as many labels. If that would cost most of them, as with repeated texts, the sets stay unequal.
    """
    rising, sizes = np.sort(scores), np.arange(1, count + 1)
    falling = rising[::-1]
    lows, highs = (sizes[ends[sizes - 1] != ends[sizes]] for ends in (rising, falling))
    if not (len(lows) and len(highs)):
        return Thresholded(scorer, -math.inf, math.inf)
    low, high, equal = lows[-1], highs[-1], np.intersect1d(lows, highs).max(initial=0)
    if 2 * equal >= min(low, high):
        low = high = equal
    return Thresholded(
        scorer, float(rising[low - 1 : low + 1].mean()), float(falling[high - 1 : high + 1].mean())
    )
