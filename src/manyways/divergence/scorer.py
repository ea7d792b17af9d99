"""Any detector's scores, from 0 to 1, for texts as they come: long, short or full of markup."""

import functools
import itertools
import math
import re
from collections.abc import Sequence

from manyways.divergence.cache import Cache
from manyways.divergence.detectors.protocol import Assessment, WordError
from manyways.divergence.detectors.registry import Fitted, detector_class
from manyways.divergence.detectors.state import digest
from manyways.divergence.prose import Prose, pieces
from manyways.divergence.settings import DetectorSettings
from manyways.formats.units import Texts
from manyways.text.words import Span, merge_spans, rough_word_count

_LETTER = re.compile(r"[^\W\d_]")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_ENDS_A_SENTENCE = re.compile(r"[!?。！？؟।]\s*$|(?<!\.)\.\s*$")
_LABEL_WORDS, _LABEL_CHARACTERS = 4, 48
_LABEL_ODDS = 20  # how much likelier a label is to be right than its score says
_TERSE_WORDS, _HOPELESS = 5, 0.1  # a source of so few words is rejected only below this score


class PairScorer:
    def __init__(self, fitted: Fitted, settings: DetectorSettings, cache: Cache) -> None:
        self.detector = detector_class(fitted.name)(fitted.state, settings)
        self.traits = self.detector.traits
        self._scale, self._cache = fitted.scale, cache
        self._identity = digest(fitted.state, fitted.name, settings.precision)

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        if not self.traits.reads_text:
            return self.detector.assess(pairs)
        sides = [(Prose.of(source), Prose.of(target)) for source, target in pairs]
        texts = [(source.text, target.text) for source, target in sides]
        trivial = list(map(_assess_trivial, texts))
        others = [pair for pair, known in zip(texts, trivial, strict=True) if not known]
        detected = iter(self._assess_in_pieces(others))
        assessed = []
        for (source, target), pair, known in zip(sides, texts, trivial, strict=True):
            one = known or next(detected)
            if not known and _is_label(pair[0]) and _is_label(pair[1]):
                one = one._replace(score=self._label_score(one.score))
            if self.traits.warns and rough_word_count(pair[0]) <= _TERSE_WORDS:
                one = _doubt_as_warning(one)
            assessed.append(one.moved(source.locate, target.locate))
        return assessed

    def _label_score(self, score: float) -> float:
        """Raise a short label's score: its sense depends on its screen, and its words are rare."""
        if self.traits.knows_corpus_only:
            return max(score, 0.5)
        return _LABEL_ODDS * score / (_LABEL_ODDS * score + 1 - score)

    def _assess_in_pieces(self, pairs: list[Texts]) -> list[Assessment]:
        limit = self.traits.max_words
        long = {at: pair for at, pair in enumerate(pairs) if max(map(len, pair)) > limit}
        cuts = {at: pieces(pair, limit) for at, pair in long.items()}
        parts: list[Texts] = []
        for at, (source, target) in enumerate(pairs):
            if at in cuts:
                parts += [(source[slice(*one)], target[slice(*other)]) for one, other in cuts[at]]
            else:
                parts.append((source, target))
        assessed = iter(self._run_detector(parts))
        return [
            _join_pieces(cuts[at], list(itertools.islice(assessed, len(cuts[at]))))
            if at in cuts
            else next(assessed)
            for at in range(len(pairs))
        ]

    def _run_detector(self, pairs: list[Texts]) -> list[Assessment]:
        if not pairs:
            return []
        if self.traits.slow:
            raw = self._cache.assessments(self._identity, pairs, self.detector.assess)
        else:
            raw = self.detector.assess(pairs)
        if self._scale is None:
            return raw
        scores = self._scale.apply([one.score for one in raw]).tolist()
        return [one._replace(score=score) for score, one in zip(scores, raw, strict=True)]


def _assess_trivial(pair: Texts) -> Assessment | None:
    """Assess the pairs that give a detector nothing to compare."""
    source, target = map(str.strip, pair)
    if source == target or not (_LETTER.search(source) or _LETTER.search(target)):
        return Assessment(1.0)
    # `%H:%M` and `%H時%M分`
    if any(not (_LETTER.search(a) or _TWO_LETTERS.search(b)) for a, b in (pair, pair[::-1])):
        return Assessment(1.0)
    if source and target:
        return None
    if rough_word_count(source or target) <= 2:  # `%s` and `Datei %s`
        return Assessment(1.0)
    source_spans, target_spans = (merge_spans([(0, len(text.rstrip()))]) for text in pair)
    return Assessment(0.0, source_spans, target_spans)


def _doubt_as_warning(assessment: Assessment) -> Assessment:
    """Translators rightly spell out a terse message, so a middling score rejects nothing."""
    score, source_spans, target_spans, word_errors = assessment
    if word_errors or not (_HOPELESS < score < 0.5 and source_spans + target_spans):
        return assessment
    doubt = WordError("unmatched", source_spans, target_spans)
    return assessment._replace(score=0.5, word_errors=(doubt,))


def _is_label(text: str) -> bool:
    if len(text) > _LABEL_CHARACTERS:
        return False
    return rough_word_count(text) <= (1 if _ENDS_A_SENTENCE.search(text) else _LABEL_WORDS)


def _join_pieces(cuts: list[tuple[Span, Span]], parts: list[Assessment]) -> Assessment:
    """One bad piece makes a bad pair, so the mean is geometric."""
    moved = [
        part.moved(*(functools.partial(_shifted, start) for start, _ in cut))
        for cut, part in zip(cuts, parts, strict=True)
    ]
    return Assessment(
        math.prod(part.score ** (1 / len(parts)) for part in parts),
        merge_spans(span for part in moved for span in part.source_spans),
        merge_spans(span for part in moved for span in part.target_spans),
        tuple(error for part in moved for error in part.word_errors),
    )


def _shifted(offset: int, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    return tuple((offset + start, offset + end) for start, end in spans)
