"""An engine that hands its work to the scheduler, so that the pipeline runs as it always does.

Texts are not cut apart, so each gets the translation that `Translator.translate` would give it.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from manyways.engines.protocol import (
    Candidate,
    Engine,
    Matrix,
    SearchSettings,
    SourceSegment,
    Steps,
    Words,
)
from manyways.server.scheduler import batched
from manyways.translation.streams import yield_point

T = TypeVar("T")
Item = TypeVar("Item")

# A sentence of 40 characters has about 12 tokens, and a step for one hypothesis costs about as
# much as reading 2 tokens. With a beam of 5, its size is then near its length.
_TOKEN_SIZE, _HYPOTHESIS_SIZE = 2, 4
# Requests share a batch if they agree on these settings.
_OF_A_BATCH = SearchSettings.model_fields.keys() - {"alternatives", "seed"}


class SharedEngine(Engine):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.languages, self.vocabulary = engine.languages, engine.vocabulary
        self.capabilities, self.name = engine.capabilities, engine.name
        self.max_batch = engine.max_batch

    def check(self, settings: SearchSettings) -> None:
        self._engine.check(settings)

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        kind = self, *settings.model_dump(include=_OF_A_BATCH).values()
        sizes = [self._size(one.text) + _HYPOTHESIS_SIZE * settings.width for one in segments]
        return batched(kind, lambda batch: self._engine.steps(batch, settings), segments, sizes)

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        sizes = [self._size(source.text) + self._size(target.text) for source, target in pairs]
        return batched((self, "align"), _in_one_step(self._engine.align), pairs, sizes)

    def score(self, pairs: Sequence[tuple[SourceSegment, str]]) -> list[float]:
        sizes = [self._size(segment.text) + self._size(text) for segment, text in pairs]
        return batched((self, "score"), _in_one_step(self._engine.score), pairs, sizes)

    def _size(self, text: str) -> int:
        yield_point()
        return _TOKEN_SIZE * self.vocabulary.count_tokens(text)


def _in_one_step(run: Callable[[list[Item]], list[T]]) -> Callable[[list[Item]], Steps[T]]:
    def steps(items: list[Item]) -> Steps[T]:
        yield dict(enumerate(run(items)))

    return steps
