"""What detectors learn from. Each part is made when one first asks for it."""

import heapq
import logging
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manyways.alignment.aligner import Aligner
from manyways.alignment.bitext import Bitext, Vocabulary
from manyways.corpus.pair import Texts
from manyways.divergence.detectors.state import State, from_json, nested
from manyways.divergence.prose import prose_of
from manyways.divergence.settings import DetectorSettings
from manyways.divergence.synthetic.mismatches import NEGATIVES, Pairing, mismatches
from manyways.errors import InputError
from manyways.grouping import Indices
from manyways.text.languages import Languages
from manyways.text.words import word_spans

log = logging.getLogger(__name__)

MIN_PAIRS = 200
_FEW_PAIRS = 5000
_MAX_WORDS = 120  # on one side of a pair that is learnt from
_MAX_CHARACTERS = 160  # of an average pair in a full sample; fewer are taken of longer ones
_POSITIVES, _TUNING_POSITIVES = 5000, 600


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
        """Different pairs, in random order and bounded memory."""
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
    def rows(self) -> list[Indices]:
        """Three parts of the sample: for tuning, for training a classifier, for learning words.

        A classifier must see pairs that taught no words, as most of a large corpus will be.
        """
        count = len(self.sample)
        tuning, training = min(_TUNING_POSITIVES, count // 8), min(_POSITIVES, count // 6)
        return np.split(np.arange(count), [tuning, tuning + training])

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner.fit(self.bitext.take(self.rows[2]), len(self.vocabulary))

    @cached_property
    def tuning(self) -> Pairing:
        return self._examples(self.rows[0])

    @cached_property
    def training(self) -> Pairing:
        return self._examples(self.rows[1])

    def texts(self, examples: Pairing) -> list[Texts]:
        return [(self.sample[i][0], self.sample[j][1]) for i, j in zip(*examples, strict=True)]

    def vocabulary_state(self) -> State:
        return {"vocabulary": from_json(self.vocabulary.words)}

    def aligner_state(self) -> State:
        return self.vocabulary_state() | nested("aligner", self.aligner.arrays())

    def _examples(self, rows: Indices) -> Pairing:
        generator = np.random.default_rng(self.settings.seed)
        bitext, wanted = self.bitext.take(rows), NEGATIVES * len(rows)
        hard = mismatches(bitext, self.aligner.dictionary(), wanted, generator)
        if shortfall := wanted - len(hard.sources):
            log.info(
                f"Only {len(hard.sources):,} of {wanted:,} mismatched pairs look parallel. "
                "Plainer mismatches make up the rest."
            )
        # Some plain ones in any case: no filter keeps those from a detector in use.
        plain = mismatches(bitext, None, max(shortfall, len(rows)), generator)
        if not len(plain.sources):
            raise InputError(
                "The pairs to learn from all have the same source, or the same target. "
                "Give a varied corpus with --fit-on, or use --detector meaning."
            )
        sides = zip(hard, plain, strict=True)
        return Pairing(*(np.concatenate([rows, rows[one], rows[other]]) for one, other in sides))


def _is_usable(pair: Texts) -> bool:
    source, target = pair
    return source != target and _is_sentence(source) and _is_sentence(target)


def _is_sentence(text: str) -> bool:
    if len(text) <= _MAX_WORDS:
        return bool(text.strip())
    return len(text) <= 20 * _MAX_WORDS and 0 < len(word_spans(text)) <= _MAX_WORDS
