"""Mutual entailment: the linear SVM of Carpuat, Vyas and Niu (2017), on people's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from manyways.alignment.aligner import Aligner, Floats
from manyways.alignment.bitext import PADDING, Grid, known
from manyways.alignment.links import Links, Mask
from manyways.alignment.statistics import length_statistics, run_lengths
from manyways.corpus.pair import Texts
from manyways.divergence.detectors.linear import AlignmentClassifier
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.detectors.scale import sigmoid
from manyways.divergence.detectors.state import State
from manyways.errors import InputError

MIN_LABELLED = 10  # of each class
_FUNCTION_WORDS = 50  # those that most often translate nothing


class Entailment(AlignmentClassifier):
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
        learnt = Entailment.learn(classifier, bitext, equivalent, material.aligner)
        return material.aligner_state() | learnt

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
        # The SVM's own boundary is the line, and its margins fall near 0.1 and 0.9.
        return [one._replace(score=float(sigmoid(2 * one.score))) for one in super().assess(pairs)]
