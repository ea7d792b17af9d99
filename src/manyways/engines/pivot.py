"""Two engines in a row, for a pair that has models only to and from a third language."""

from collections.abc import Sequence

from manyways.engines.protocol import (
    Candidate,
    Engine,
    Matrix,
    SearchSettings,
    SourceSegment,
    SourceVocabulary,
    Steps,
    Words,
)
from manyways.text.languages import Languages
from manyways.text.truecase import Recased
from manyways.text.words import word_spans

_REMEMBERED = 10_000  # sentences in the middle language, for second tries and for `align`


class PivotEngine(Engine):
    """The first engine gives one translation. The second gives register and alternatives."""

    def __init__(self, first: Engine, second: Engine) -> None:
        self._first, self._second = first, second
        self._middles: dict[str, Candidate] = {}
        self.languages = Languages(first.languages.source, second.languages.target)
        self.name = f"{first.name} + {second.name}"
        self.vocabulary = _PivotVocabulary(first.vocabulary, second.vocabulary)
        self.max_batch = first.max_batch or second.max_batch
        self.capabilities = second.capabilities._replace(
            alignment=first.capabilities.alignment and second.capabilities.alignment,
            tags=first.capabilities.tags and second.capabilities.tags,
            context=False,
        )

    def check(self, settings: SearchSettings) -> None:
        self._second.check(settings)

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        found = {row: beam for step in self.steps(segments, settings) for row, beam in step.items()}
        return [found[row] for row in range(len(segments))]

    def steps(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        middles: dict[str, Candidate] = {}
        yield from self._find_middles(
            [one.text for one in segments if not one.rewrite], middles, settings
        )
        firsts = [Candidate(one.text) if one.rewrite else middles[one.text] for one in segments]
        asked = [one._replace(text=first.text) for one, first in zip(segments, firsts, strict=True)]
        for step in self._second.steps(asked, settings):
            yield {row: [_after(firsts[row], one) for one in beam] for row, beam in step.items()}

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        texts = self._middle_texts([source.text for source, _ in pairs])
        middles = [Words(text, word_spans(text)) for text in texts]
        sources, targets = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        firsts = self._first.align(list(zip(sources, middles, strict=True)))
        seconds = self._second.align(list(zip(middles, targets, strict=True)))
        # (target, middle) @ (middle, source), where each middle word hands on all of its weight
        return [
            second @ (first / (first.sum(1, keepdims=True) + 1e-9))
            for first, second in zip(firsts, seconds, strict=True)
        ]

    def score(self, pairs: Sequence[tuple[SourceSegment, str]]) -> list[float]:
        texts = self._middle_texts([segment.text for segment, _ in pairs])
        return self._second.score(
            [(one._replace(text=text), to) for (one, to), text in zip(pairs, texts, strict=True)]
        )

    def _middle_texts(self, texts: Sequence[str]) -> list[str]:
        middles: dict[str, Candidate] = {}
        for _ in self._find_middles(texts, middles, SearchSettings()):
            pass
        return [middles[text].text for text in texts]

    def _find_middles(
        self, texts: Sequence[str], found: dict[str, Candidate], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        """Fill `found` with each text's translation by the first engine. The steps are empty."""
        found |= {text: self._middles[text] for text in texts if text in self._middles}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        beam = min(settings.beam, SearchSettings().beam)
        plain = settings.model_copy(update={"sample": None, "factor": None, "beam": beam})
        for step in self._first.steps([SourceSegment(text) for text in new], plain) if new else ():
            found |= {new[row]: beam[0] for row, beam in step.items()}
            yield {}
        self._middles = found | self._middles if len(self._middles) < _REMEMBERED else dict(found)


def _after(first: Candidate, second: Candidate) -> Candidate:
    """Keep the first engine's doubts, so that a confident second one does not hide them."""
    return second._replace(
        log_prob=second.log_prob + first.log_prob,
        length=second.length + first.length,
        cut_off=first.cut_off or second.cut_off,
        has_gap=first.has_gap or second.has_gap,
        warning=second.warning or first.warning,
    )


class _PivotVocabulary(SourceVocabulary):
    """The first engine reads the text, but stand-ins must pass through both."""

    def __init__(self, first: SourceVocabulary, second: SourceVocabulary) -> None:
        self._first = first
        self.stand_ins = [
            one for one in first.stand_ins if one in second.stand_ins
        ] or first.stand_ins
        self.max_tokens = min(first.max_tokens, second.max_tokens)

    def count_tokens(self, sentence: str) -> int:
        return self._first.count_tokens(sentence)

    def count_subwords(self, word: str) -> int:
        return self._first.count_subwords(word)

    def knows(self, text: str) -> bool:
        return self._first.knows(text)

    def truecase(self, sentence: str) -> list[Recased]:
        return self._first.truecase(sentence)
