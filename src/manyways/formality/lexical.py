"""The lexical formality score: from seed words and vectors to each word, and so to a sentence."""

import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from manyways.errors import InputError
from manyways.files import UTF8, describe, read_lines
from manyways.formality.word_vectors import (
    Floats,
    WordIndex,
    WordVectors,
    encoder_vectors,
    learn_vectors,
    project_on_paraphrases,
    read_vectors,
    words_of,
)
from manyways.settings import Settings, Verbatim
from manyways.text.languages import REGISTERS, base_language, language_name
from manyways.text.words import has_letters

Method = Literal["svm", "simdiff", "pca"]
Samples = tuple[Sequence[str], Sequence[str]]  # formal, informal
Seeds = tuple[list[str], list[str]]

SUGGESTED_ENCODER = "sentence-transformers/LaBSE"
_LISTS = Path(__file__).with_name("seed_lists")
_NEUTRAL_WORDS = {"en": "at", "de": "bei", "fr": "à"}
_DRAWN = 100  # seeds that the samples may give each register
_MIN_Z = 2.0  # standard deviations from chance, for such a seed


class LexicalSettings(Settings):
    vectors: Path | None = None  # word2vec, GloVe or fastText, as text
    encoder: Verbatim | None = None  # a pretrained model whose input embeddings serve
    lsa_text: Path | None = None  # a text to learn vectors from
    max_words: int = Field(200_000, ge=2)  # the most frequent; bounds the vectors' memory
    paraphrases: Path | None = None  # word pairs, whose differences span the space of style
    method: Method = "svm"
    formal_seeds: Path | None = None
    informal_seeds: Path | None = None
    neutral_word: Verbatim | None = None


class LexicalScorer:
    """Formality(s) = sum |L(w)| L(w) / sum |L(w)|, so strongly marked words count most."""

    def __init__(self, vocabulary: WordIndex, word_scores: NDArray[np.float64]) -> None:
        self._vocabulary, self._word_scores = vocabulary, word_scores

    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        return np.array([self._score(text) for text in texts], dtype=np.float64)

    def _score(self, text: str) -> float:
        scores = self._word_scores[self._vocabulary.rows(words_of(text))]
        weights = np.abs(scores)
        return float(weights @ scores / weights.sum()) if weights.any() else 0.0


def build_scorer(
    settings: LexicalSettings,
    language: str,
    samples: Samples | None = None,
    corpus: Sequence[str] = (),
    prefix: str = "",
) -> LexicalScorer:
    """Score words by the seeds and vectors that `settings` name, or else by the texts at hand."""
    seeds = choose_seeds(settings, language, samples, prefix)  # before the slow part
    vectors = choose_vectors(settings, [*corpus, *itertools.chain(*samples or ())], prefix)
    return fit_scorer(vectors, seeds, settings, language, prefix)


def fit_scorer(
    vectors: WordVectors, seeds: Seeds, settings: LexicalSettings, language: str, prefix: str = ""
) -> LexicalScorer:
    if settings.paraphrases:
        vectors = project_on_paraphrases(vectors, settings.paraphrases)
    vocabulary = vectors.vocabulary
    formal, informal = _seed_rows(seeds, vocabulary, language, prefix)
    neutral = _neutral_row(settings, vocabulary, language, prefix)
    scores = score_words(vectors, formal, informal, neutral, settings.method)
    return LexicalScorer(vocabulary, scores)


def choose_vectors(
    settings: LexicalSettings, texts: Sequence[str], prefix: str = ""
) -> WordVectors:
    choices = (
        f"one of --set {prefix}vectors=FILE, --set {prefix}encoder={SUGGESTED_ENCODER} "
        f"and --set {prefix}lsa_text=FILE"
    )
    if sum(map(bool, (settings.vectors, settings.encoder, settings.lsa_text))) > 1:
        raise InputError(f"The word vectors have several sources. Give just {choices}.")
    if settings.vectors:
        return read_vectors(settings.vectors, settings.max_words)
    if settings.encoder:
        return encoder_vectors(settings.encoder, settings.max_words)
    if not (settings.lsa_text or texts):
        raise InputError(f"The lexical labeller needs word vectors. Give {choices}.")
    lines = read_lines(settings.lsa_text) if settings.lsa_text else texts
    return learn_vectors(lines, settings.max_words)


def choose_seeds(
    settings: LexicalSettings, language: str, samples: Samples | None = None, prefix: str = ""
) -> Seeds:
    """Without files, what the samples show is added to the lists in the package."""
    if settings.formal_seeds and settings.informal_seeds:
        return read_seeds(settings.formal_seeds), read_seeds(settings.informal_seeds)
    if settings.formal_seeds or settings.informal_seeds:
        raise InputError(f"Only one register has seed words. Give {_seed_flags(prefix)}.")
    drawn = draw_seeds(samples) if samples else ([], [])
    own = built_in_seeds(language) or ([], [])
    formal, informal = drawn[0] + own[0], drawn[1] + own[1]
    if not (formal and informal):
        reason = ", and the samples are too few or too alike to give any" if samples else ""
        raise InputError(
            f"There are no seed words for {language_name(language)}{reason}. Give lists of "
            f"words with {_seed_flags(prefix)}, or sample sentences with {sample_flags(prefix)}."
        )
    return formal, informal


def read_seeds(path: Path, encoding: str | None = None) -> list[str]:
    """Read words, one on a line or parted by commas. A line that starts with # is a comment."""
    lines = (line for line in read_lines(path, encoding) if not line.lstrip().startswith("#"))
    fields = (field.strip().strip('"') for line in lines for field in re.split("[\t\r,;]", line))
    if not (words := [unicodedata.normalize("NFC", field) for field in fields if field]):
        raise InputError(f"{describe(path)} has no seed words. Put one word on each line.")
    return words


def built_in_seeds(language: str) -> Seeds | None:
    formal, informal = (_LISTS / f"{base_language(language)}.{each}.txt" for each in REGISTERS)
    return (read_seeds(formal, UTF8), read_seeds(informal, UTF8)) if formal.exists() else None


def draw_seeds(samples: Samples) -> Seeds:
    """Take the words whose log-odds between the samples are furthest from chance."""
    one, other = (Counter(word for text in texts for word in words_of(text)) for texts in samples)
    odds = (one.total() + 1) / (other.total() + 1)

    def z_score(word: str) -> float:
        here, there = one[word] + 0.5, other[word] + 0.5
        # The pooled variance, or a word absent from one side would never count.
        return (here - odds * there) / math.sqrt(odds * (here + there))

    scores = {word: z_score(word) for word in one + other if has_letters(word)}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return (
        [word for word in ranked[:_DRAWN] if scores[word] >= _MIN_Z],
        [word for word in ranked[::-1][:_DRAWN] if scores[word] <= -_MIN_Z],
    )


def score_words(
    vectors: WordVectors,
    formal: list[int],
    informal: list[int],
    neutral: int | None,
    method: Method,
) -> NDArray[np.float64]:
    """Give every word its L(w) in [-1, 1], from the rows of the seeds and of the neutral word.

    Without a neutral word, the median word is taken for one.
    """
    matrix = vectors.matrix
    lengths = np.sqrt(np.einsum("vd,vd->v", matrix, matrix))
    divisors = np.where(lengths > 0, lengths, 1)
    seeds = (
        (matrix[rows] / divisors[rows, None]).astype(np.float32) for rows in (formal, informal)
    )
    raw = (np.dot(matrix, _formality_direction(method, *seeds)) / divisors).astype(np.float64)
    raw -= np.median(raw) if neutral is None else raw[neutral]
    raw[lengths == 0] = 0  # such a vector says nothing
    return raw / np.where(raw > 0, raw.max() or 1, -raw.min() or 1)


def _formality_direction(method: Method, formal: Floats, informal: Floats) -> Floats:
    """Find the direction of formality from the seeds' unit vectors.

    An intercept would cancel when the neutral word's score is subtracted.
    """
    seeds = np.vstack([formal, informal])
    if method == "svm":
        from sklearn.svm import SVC  # slow, and the other labellers never need it

        labels = np.repeat([1, 0], [len(formal), len(informal)])
        classifier = SVC(kernel="linear", class_weight="balanced").fit(seeds, labels)
        return classifier.coef_[0].astype(np.float32)
    # A mean of cosines is the dot product with the mean of the unit vectors.
    simdiff = formal.mean(0) - informal.mean(0)
    if method == "simdiff":
        return simdiff
    component = np.linalg.svd(seeds - seeds.mean(0), full_matrices=False).Vh[0]
    return component if component @ simdiff >= 0 else -component


def _seed_rows(
    seeds: Seeds, vocabulary: WordIndex, language: str, prefix: str
) -> tuple[list[int], list[int]]:
    """A word in both lists tells nothing, and is left out."""
    formal, informal = (set(vocabulary.rows(words)) for words in seeds)
    rows = sorted(formal - informal), sorted(informal - formal)
    for register, found in zip(REGISTERS, rows, strict=True):
        if not found:
            raise InputError(
                f"No word that is only among the {register} seeds has a vector. Check that the "
                f"vectors are of {language_name(language)}, or give {_seed_flags(prefix)}."
            )
    return rows


def _neutral_row(
    settings: LexicalSettings, vocabulary: WordIndex, language: str, prefix: str
) -> int | None:
    word = settings.neutral_word or _NEUTRAL_WORDS.get(base_language(language))
    row = vocabulary.row(word) if word else None
    if settings.neutral_word and row is None:
        raise InputError(
            f"The neutral word {word!r} has no vector. "
            f"Give a commoner one with --set {prefix}neutral_word=WORD."
        )
    return row


def sample_flags(prefix: str) -> str:
    return f"--set {prefix}formal_text=FILE --set {prefix}informal_text=FILE"


def _seed_flags(prefix: str) -> str:
    return f"--set {prefix}formal_seeds=FILE --set {prefix}informal_seeds=FILE"
