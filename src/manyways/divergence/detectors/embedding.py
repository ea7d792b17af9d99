"""The cosine of two sentences' mean word vectors."""

from collections.abc import Sequence

import numpy as np

from manyways.alignment.bitext import Vocabulary
from manyways.corpus.pair import Texts
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, to_json
from manyways.divergence.detectors.vectors import DIMENSION, learn_vectors
from manyways.divergence.settings import DetectorSettings


class Embedding:
    traits = Traits(batch=4096, max_words=2000)

    @staticmethod
    def fit(material: Material) -> State:
        vectors = learn_vectors(material, material.settings.width or DIMENSION)
        return material.vocabulary_state() | {"vectors": vectors}

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._vocabulary = Vocabulary(to_json(state["vocabulary"]))
        self._vectors = state["vectors"]

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        bitext, size = self._vocabulary.encode(pairs), len(self._vocabulary)
        source = bitext.source.counts(size) @ self._vectors[0]
        target = bitext.target.counts(size) @ self._vectors[1]
        lengths = np.linalg.norm(source, axis=1) * np.linalg.norm(target, axis=1)
        return list(map(Assessment, ((source * target).sum(1) / lengths.clip(1e-9)).tolist()))
