"""Cross-entropy difference (Moore and Lewis 2010)."""

from collections.abc import Iterable, Sequence

import numpy as np

from manyways.grouping import batches
from manyways.selection.kneser_ney import ORDER, Floats, KneserNey
from manyways.selection.vocabulary import Vocabulary

BATCH_TEXTS, BATCH_CHARACTERS = 4096, 500_000


class Difference:
    """Scores H_unlike - H_like in nats a word: above 0, a text is more like the first sample.

    Both models know the words of both samples, so they are distributions over the same events.
    """

    def __init__(self, like: Sequence[str], unlike: Sequence[str], order: int = ORDER) -> None:
        self._vocabulary = vocabulary = Vocabulary([*like, *unlike])
        self._like = KneserNey(vocabulary.encode(like), len(vocabulary), order)
        self._unlike = KneserNey(vocabulary.encode(unlike), len(vocabulary), order)

    def score(self, texts: Iterable[str]) -> Floats:
        scores = [np.empty(0)]
        for batch in batches(texts, BATCH_TEXTS, BATCH_CHARACTERS, len):
            encoded = self._vocabulary.encode(batch)
            scores.append(
                self._unlike.cross_entropies(encoded) - self._like.cross_entropies(encoded)
            )
        return np.concatenate(scores)
