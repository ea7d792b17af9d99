"""Linear classifiers over word alignments: `lexical` and `entailment`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from manyways.corpus.aligner import (
    Aligner,
    Floats,
    Links,
    Mask,
    in_runs,
    length_statistics,
    run_lengths,
    side_statistics,
)
from manyways.corpus.bitext import PADDING, Bitext, Grid, Vocabulary, known
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment, Traits, sigmoid
from manyways.divergence.detectors.state import State, nested, section, to_json
from manyways.divergence.settings import DetectorSettings
from manyways.errors import InputError
from manyways.formats.units import Texts
from manyways.text.words import marked_spans, word_spans

_MARKED_RUN = 3  # words; shorter unlinked runs are mostly grammar
MIN_LABELLED = 10  # of each class
_FUNCTION_WORDS = 50  # those that most often translate nothing


class AlignmentClassifier:
    """A linear classifier over statistics of word alignments. A subclass chooses those."""

    traits = Traits(batch=4096, slow=False, marks_words=True)

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._vocabulary = Vocabulary(to_json(state["vocabulary"]))
        self._aligner = Aligner(**section(state, "aligner"))
        self._weights, self._bias = state["linear.weights"], state["linear.bias"]

    @staticmethod
    def features(grid: Grid, links: Links, in_dictionary: Mask, aligner: Aligner) -> Floats:
        """(B, features)"""
        raise NotImplementedError

    @classmethod
    def learn(cls, classifier: Any, bitext: Bitext, equivalent: Mask, material: Material) -> State:
        """Fit a scikit-learn classifier on standardised features, and fold the two into one."""
        aligner, rows, blocks = material.aligner, [], []
        for grid in bitext.grids():
            rows.append(grid.rows)
            blocks.append(cls.features(grid, *aligner.align(grid), aligner))
        features = np.concatenate(blocks, dtype=np.float64)
        mean, spread = features.mean(0), np.where(np.ptp(features, axis=0), features.std(0), 1)
        features -= mean
        features /= spread
        classifier.fit(features, equivalent[np.concatenate(rows)])
        weights = classifier.coef_[0] / spread
        linear = {"weights": weights, "bias": classifier.intercept_ - weights @ mean}
        learnt = nested("aligner", aligner.arrays()) | nested("linear", linear)
        return material.vocabulary_state() | learnt

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        found: dict[int, Assessment] = {}
        for grid in self._vocabulary.encode(pairs).grids():
            links, in_dictionary = self._aligner.align(grid)
            features = self.features(grid, links, in_dictionary, self._aligner)
            scores = features @ self._weights + self._bias
            rows = grid.rows.tolist()
            found.update(zip(rows, map(Assessment, scores.tolist()), strict=True))
            marks = [
                in_runs((ids != PADDING) & ~links.intersection.any(axis), _MARKED_RUN)
                for ids, axis in ((grid.source, 2), (grid.target, 1))
            ]
            for at in np.flatnonzero(marks[0].any(1) | marks[1].any(1)).tolist():
                source, target = (
                    marked_spans(word_spans(text), flags[at].tolist()) if flags[at].any() else ()
                    for text, flags in zip(pairs[rows[at]], marks, strict=True)
                )
                found[rows[at]] = Assessment(found[rows[at]].score, source, target)
        return [found[row] for row in range(len(pairs))]


class Lexical(AlignmentClassifier):
    """Parallel or not: the classifier of Munteanu and Marcu (2005), on synthetic mismatches."""

    @staticmethod
    def fit(material: Material) -> State:
        from sklearn.linear_model import LogisticRegression

        examples = material.training
        classifier = LogisticRegression(class_weight="balanced", solver="newton-cholesky", C=0.01)
        bitext = material.bitext.take(examples.sources, examples.targets)
        return Lexical.learn(classifier, bitext, examples.equivalent, material)

    @staticmethod
    def features(grid: Grid, links: Links, in_dictionary: Mask, aligner: Aligner) -> Floats:
        source, target = grid.source != PADDING, grid.target != PADDING
        columns = [length_statistics(source, target)]
        for ids, real, axis in ((grid.source, source, 2), (grid.target, target, 1)):
            # A new word is unlinked through no fault of the pair.
            for flags in (in_dictionary.any(axis), ids >= aligner.size):
                columns.append(flags.sum(1) / real.sum(1).clip(1))
            for mask in (links.intersection, links.union, links.grown):
                columns.append(side_statistics(mask.sum(axis), real))
        return np.column_stack(columns).astype(np.float32)


class Entailment(AlignmentClassifier):
    """Mutual entailment: the linear SVM of Carpuat, Vyas and Niu (2017), on people's labels."""

    traits = replace(AlignmentClassifier.traits, calibrated=True, options=("--labels", "--fit-on"))

    @staticmethod
    def fit(material: Material) -> State:
        from sklearn.svm import LinearSVC

        equivalent = np.array([label for _, label in material.labelled], dtype=np.bool_)
        if min(equivalent.sum(), (~equivalent).sum()) < MIN_LABELLED:
            raise InputError(
                f"Found {equivalent.sum()} pairs labelled equivalent and {(~equivalent).sum()} "
                f"divergent, and entailment needs {MIN_LABELLED} of each. Give them with --labels."
            )
        bitext = material.vocabulary.encode([pair for pair, _ in material.labelled])
        classifier = LinearSVC(C=0.01, class_weight="balanced", dual=False)
        return Entailment.learn(classifier, bitext, equivalent, material)

    @staticmethod
    def features(grid: Grid, links: Links, in_dictionary: Mask, aligner: Aligner) -> Floats:
        columns = [length_statistics(grid.source != PADDING, grid.target != PADDING)]
        for ids, axis, null in ((grid.source, 2, 1), (grid.target, 1, 0)):
            real, linked = ids != PADDING, np.asarray(links.grown.any(axis))
            function_words = np.argsort(aligner.nulls[null])[-_FUNCTION_WORDS:]
            content = real & ~np.isin(known(ids, aligner.size), function_words)
            columns.append((content & ~linked).sum(1) / content.sum(1).clip(1))
            for flags in (linked, real & ~linked):
                runs, words = run_lengths(flags), flags.sum(1)
                count = (runs == 1).sum(1)
                columns += [words / real.sum(1).clip(1), count, runs.max(1), words / count.clip(1)]
        return np.column_stack(columns).astype(np.float32)

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        # The SVM's own boundary is the threshold, and its margins fall near 0.1 and 0.9.
        return [one._replace(score=float(sigmoid(2 * one.score))) for one in super().assess(pairs)]
