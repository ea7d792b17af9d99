"""What detectors learn from. Each part is computed when it is first needed."""

import heapq
import logging
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from manyways.batches import Indices
from manyways.corpus.aligner import Aligner, Mask, translation_probabilities
from manyways.corpus.bitext import Bitext, Vocabulary
from manyways.divergence.detectors.state import State, from_json
from manyways.divergence.prose import prose_of
from manyways.divergence.settings import DetectorSettings
from manyways.divergence.synthetic import NEGATIVES, mismatches
from manyways.errors import InputError
from manyways.formats.units import Texts
from manyways.text.languages import Languages
from manyways.text.words import word_spans

log = logging.getLogger(__name__)

MIN_PAIRS = 200
_FEW_PAIRS = 5000
_MAX_WORDS = 120  # on one side of a pair that is learnt from
_MAX_CHARACTERS = 160  # a pair, on average; a corpus of longer pairs gives a smaller sample
_POSITIVES, _TUNING_POSITIVES = 5000, 600
_MIN_WRONG_SHARE = 0.03  # a smaller one is found in clean corpora too, and misleads no detector
_OWN_NEGATIVES = 4  # of the negatives for each positive, those that are the corpus's wrong pairs
_LENGTH_SMOOTHING = 5  # characters, so that short texts do not have extreme ratios


class LabelledPairs(NamedTuple):
    sources: Indices  # rows of the sample
    targets: Indices
    equivalent: Mask


@dataclass
class Material:
    languages: Languages
    settings: DetectorSettings
    read: Callable[[], Iterable[Texts]]
    is_given: bool = False  # the user named pairs to learn from, beside those to check
    encoder: str | None = None
    labelled: Sequence[tuple[Texts, bool]] = ()  # true for equivalent

    @cached_property
    def sample(self) -> list[Texts]:
        """Distinct pairs in random order, drawn in bounded memory."""
        draw, limit = random.Random(self.settings.seed).random, self.settings.sample
        drawn = heapq.nsmallest(limit, filter(_is_usable, self.read()), key=lambda _: draw())
        different = list(dict.fromkeys(filter(_is_usable, map(prose_of, drawn))))
        characters = np.cumsum([len(source) + len(target) for source, target in different])
        sample = different[: max(int(np.sum(characters <= limit * _MAX_CHARACTERS)), MIN_PAIRS)]
        if len(sample) < MIN_PAIRS:
            raise InputError(
                f"Found {len(sample)} different pairs to learn from, and this detector needs "
                f"{MIN_PAIRS}. Give a larger corpus with --fit-on, or use --detector meaning."
            )
        return sample

    @cached_property
    def vocabulary(self) -> Vocabulary:
        if len(self.sample) < min(_FEW_PAIRS, self.settings.sample // 10):
            log.warning(
                f"With only {len(self.sample):,} pairs to learn words from, scores will be rough. "
                "Give a larger corpus with --fit-on, or use --detector meaning."
            )
        return Vocabulary.learn(self.sample)

    @cached_property
    def bitext(self) -> Bitext:
        return self.vocabulary.encode(self.sample)

    @cached_property
    def is_wrong(self) -> Mask:
        """The pairs of the sample that are no translations, unless they are too few to matter."""
        lengths = np.array([(len(source), len(target)) for source, target in self.sample])
        ratios = np.diff(np.log(lengths + _LENGTH_SMOOTHING))[:, 0]
        is_wrong = translation_probabilities(self.bitext, self._first_aligner, ratios) < 0.5
        if is_wrong.mean() < _MIN_WRONG_SHARE or (~is_wrong).sum() < MIN_PAIRS:
            return np.zeros_like(is_wrong)
        log.info(
            f"About {is_wrong.mean():.0%} of the pairs to learn from seem not to be translations. "
            "They serve as examples of wrong pairs."
        )
        return is_wrong

    @cached_property
    def rows(self) -> list[Indices]:
        """The right pairs of the sample, in the three parts of `_split`."""
        return _split(np.flatnonzero(~self.is_wrong))

    @cached_property
    def aligner(self) -> Aligner:
        return self._aligner_of(self.rows[2]) if self.is_wrong.any() else self._first_aligner

    @cached_property
    def _first_aligner(self) -> Aligner:
        """Learnt before it is known which pairs are wrong."""
        return self._aligner_of(_split(np.arange(len(self.sample)))[2])

    def _aligner_of(self, rows: Indices) -> Aligner:
        return Aligner.fit(self.bitext.take(rows), len(self.vocabulary))

    @cached_property
    def tuning(self) -> LabelledPairs:
        return self._examples(self.rows[0], np.flatnonzero(self.is_wrong)[::2])

    @cached_property
    def training(self) -> LabelledPairs:
        return self._examples(self.rows[1], np.flatnonzero(self.is_wrong)[1::2])

    def texts(self, examples: LabelledPairs) -> list[Texts]:
        rows = zip(examples.sources, examples.targets, strict=True)
        return [(self.sample[i][0], self.sample[j][1]) for i, j in rows]

    def vocabulary_state(self) -> State:
        return {"vocabulary": from_json(self.vocabulary.words)}

    def _examples(self, rows: Indices, wrong: Indices) -> LabelledPairs:
        """Wrong pairs of the corpus's own, if it has any, stand in for most of the mismatches."""
        generator = np.random.default_rng(self.settings.seed)
        wrong = np.resize(wrong, _OWN_NEGATIVES * len(rows)) if len(wrong) else wrong
        bitext, wanted = self.bitext.take(rows), NEGATIVES * len(rows) - len(wrong)
        hard = mismatches(bitext, self.aligner.dictionary(), wanted, generator)
        if shortfall := wanted - len(hard.sources):
            log.info(
                f"Only {len(hard.sources):,} of {wanted:,} mismatched pairs look parallel. "
                "Plainer mismatches make up the rest."
            )
        # Always add some plain mismatches, since a detector meets those in use too.
        plain = mismatches(bitext, None, max(shortfall, len(rows)), generator)
        if not len(plain.sources):
            raise InputError(
                "The pairs to learn from all have the same source, or the same target. "
                "Give a varied corpus with --fit-on, or use --detector meaning."
            )
        sources, targets = (
            np.concatenate([rows, rows[one], rows[other], wrong])
            for one, other in zip(hard, plain, strict=True)
        )
        return LabelledPairs(sources, targets, np.arange(len(sources)) < len(rows))


def _split(rows: Indices) -> list[Indices]:
    """Three parts: for tuning, for training a classifier, for learning words.

    A classifier must see pairs that taught no words, as most of a large corpus will be.
    """
    tuning, training = min(_TUNING_POSITIVES, len(rows) // 8), min(_POSITIVES, len(rows) // 6)
    return np.split(rows, [tuning, tuning + training])


def _is_usable(pair: Texts) -> bool:
    source, target = pair
    return source != target and _is_sentence(source) and _is_sentence(target)


def _is_sentence(text: str) -> bool:
    if len(text) <= _MAX_WORDS:
        return bool(text.strip())
    return len(text) <= 20 * _MAX_WORDS and 0 < len(word_spans(text)) <= _MAX_WORDS
