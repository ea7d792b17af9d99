"""Parallel or not: the classifier of Munteanu and Marcu (2005), on synthetic mismatches."""

import numpy as np

from manyways.alignment.aligner import Aligner, Floats
from manyways.alignment.bitext import PADDING, Grid
from manyways.alignment.links import Links, Mask
from manyways.alignment.statistics import length_statistics, side_statistics
from manyways.divergence.detectors.linear import AlignmentClassifier
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.state import State


class Lexical(AlignmentClassifier):
    @staticmethod
    def fit(material: Material) -> State:
        from sklearn.linear_model import LogisticRegression

        examples = material.training
        classifier = LogisticRegression(class_weight="balanced", solver="newton-cholesky", C=0.01)
        bitext = material.bitext.take(examples.sources, examples.targets)
        learnt = Lexical.learn(classifier, bitext, examples.equivalent, material.aligner)
        return material.aligner_state() | learnt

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
