"""How much each pair of a corpus is like a domain's text (Axelrod, He and Gao 2011)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from manyways.corpus.pair import Pair, Side
from manyways.selection.difference import Difference
from manyways.selection.kneser_ney import Floats
from manyways.selection.sampling import Sample
from manyways.selection.settings import SelectSettings
from manyways.text.identification import guess_languages

# Both models are equally surprised by a third language, which would thus outrank ordinary text.
_FOREIGN_LEAD = 15.0  # nats by which the identifier prefers another language
_FOREIGN_PENALTY = 10.0  # nats a word


class DomainText(NamedTuple):
    lines: Sequence[str]
    language: str


Domain = Mapping[Side, DomainText]  # the text to be like, on one side or both


class Likeness:
    """Adds up the cross-entropy differences of the domain's sides. Higher is more alike."""

    def __init__(self, domain: Domain, corpus: Iterable[Pair], settings: SelectSettings) -> None:
        samples = {
            side: Sample(2 * sum(map(len, like.lines)), settings.seed)
            for side, like in domain.items()
        }
        self.corpus_size = 0
        for pair in corpus:
            self.corpus_size += 1
            for side, sample in samples.items():
                sample.offer(getattr(pair, side))
        self._domain = domain
        self._sides = {
            side: _HeldOut(domain[side].lines, sample.texts(), settings.order)
            for side, sample in samples.items()
        }

    def score(self, pairs: Sequence[Pair]) -> Floats:
        scores = np.zeros(len(pairs))
        for side, difference in self._sides.items():
            texts = [getattr(pair, side) for pair in pairs]
            guesses = guess_languages(texts, self._domain[side].language)
            is_foreign = [bool(guess and guess.lead > _FOREIGN_LEAD) for guess in guesses]
            scores += difference.score(texts) - _FOREIGN_PENALTY * np.array(is_foreign)
        return scores


class _HeldOut:
    """A difference whose general model has never seen the text that it scores.

    A model knows its own sample by heart, which would sink those texts and all their copies.
    So half of `general` trains the usual model, and the other half one to score that half.
    """

    def __init__(self, like: Sequence[str], general: Sequence[str], order: int) -> None:
        self._seen = frozenset(general[::2])
        self._usual = Difference(like, general[::2], order)
        self._spare = Difference(like, general[1::2], order)

    def score(self, texts: Sequence[str]) -> Floats:
        scores = self._usual.score(texts)
        seen = [row for row, text in enumerate(texts) if text in self._seen]
        scores[seen] = self._spare.score(texts[row] for row in seen)
        return scores
