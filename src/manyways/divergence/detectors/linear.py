"""A linear classifier over statistics of word alignments, which two detectors share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyways.alignment.aligner import Aligner, Floats
from manyways.alignment.bitext import PADDING, Bitext, Grid, Vocabulary
from manyways.alignment.links import Links, Mask
from manyways.alignment.statistics import in_runs
from manyways.corpus.pair import Texts
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, nested, section, to_json
from manyways.divergence.settings import DetectorSettings
from manyways.text.words import marked_spans, word_spans

_MARKED_RUN = 3  # words; shorter unlinked runs are mostly grammar


class AlignmentClassifier:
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
    def learn(cls, classifier: Any, bitext: Bitext, equivalent: Mask, aligner: Aligner) -> State:
        """Fit a scikit-learn classifier on standardised features, and fold the two into one."""
        rows, blocks = [], []
        for grid in bitext.grids():
            rows.append(grid.rows)
            blocks.append(cls.features(grid, *aligner.align(grid), aligner))
        features = np.concatenate(blocks, dtype=np.float64)
        mean, spread = features.mean(0), np.where(np.ptp(features, axis=0), features.std(0), 1)
        features -= mean
        features /= spread
        classifier.fit(features, equivalent[np.concatenate(rows)])
        weights = classifier.coef_[0] / spread
        return nested(
            "linear", {"weights": weights, "bias": classifier.intercept_ - weights @ mean}
        )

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
