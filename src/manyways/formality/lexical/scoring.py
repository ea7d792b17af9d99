"""From vectors and seeds to a score for each word, and from those to a score for a sentence."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from manyways.formality.lexical.settings import Method
from manyways.formality.lexical.vectors import Floats, Vocabulary, WordVectors, words_of


def _simdiff(formal: Floats, informal: Floats) -> Floats:
    """A mean of cosines is the dot product with the mean of the unit vectors."""
    return formal.mean(0) - informal.mean(0)


def _svm(formal: Floats, informal: Floats) -> Floats:
    labels = np.repeat([1, 0], [len(formal), len(informal)])
    classifier = SVC(kernel="linear", class_weight="balanced")
    return classifier.fit(np.vstack([formal, informal]), labels).coef_[0].astype(np.float32)


def _pca(formal: Floats, informal: Floats) -> Floats:
    seeds = np.vstack([formal, informal])
    component = np.linalg.svd(seeds - seeds.mean(0), full_matrices=False).Vh[0]
    return component if component @ _simdiff(formal, informal) >= 0 else -component


# Each finds the direction of formality from the seeds' unit vectors. An intercept would cancel
# when the neutral word's score is subtracted.
_DIRECTIONS: dict[Method, Callable[[Floats, Floats], Floats]] = {
    "simdiff": _simdiff,
    "svm": _svm,
    "pca": _pca,
}


def score_words(
    vectors: WordVectors,
    formal: Sequence[int],
    informal: Sequence[int],
    neutral: int | None,
    method: Method,
) -> NDArray[np.float64]:
    """Give every word its L(w) in [-1, 1], from the rows of the seeds and of the neutral word.

    Without a neutral word, the median word is taken for one.
    """
    matrix = vectors.matrix
    lengths = np.sqrt(np.einsum("vd,vd->v", matrix, matrix))
    divisors = np.where(lengths > 0, lengths, 1)
    seeds = (normalize(matrix[list(rows)]) for rows in (formal, informal))
    raw = (np.dot(matrix, _DIRECTIONS[method](*seeds)) / divisors).astype(np.float64)
    raw -= np.median(raw) if neutral is None else raw[neutral]
    raw[lengths == 0] = 0  # such a vector says nothing
    return raw / np.where(raw > 0, raw.max() or 1, -raw.min() or 1)


class LexicalScorer:
    """Formality(s) = sum |L(w)| L(w) / sum |L(w)|, so strongly marked words count most."""

    def __init__(self, vocabulary: Vocabulary, word_scores: NDArray[np.float64]) -> None:
        self._vocabulary, self._word_scores = vocabulary, word_scores

    def score(
        self, texts: Sequence[str], sources: Sequence[str] | None = None
    ) -> NDArray[np.float64]:
        return np.array([self._score(text) for text in texts], dtype=np.float64)

    def _score(self, text: str) -> float:
        scores = self._word_scores[self._vocabulary.rows(words_of(text))]
        weights = np.abs(scores)
        return float(weights @ scores / weights.sum()) if weights.any() else 0.0
