"""Telling which of the languages served a text is in."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from manyways.server.codes import LanguageCode
from manyways.text.prose import visible_text
from manyways.text.words import has_letters

_SURE = 0.9  # a clear sentence reaches this; names and menu items stay far below it


class Detection(NamedTuple):
    language: LanguageCode
    probability: float  # among all the languages that the identifier knows


class LanguageDetector:
    def __init__(self) -> None:
        self._identifier = _identifier()

    def likelihoods(self, text: str) -> "Likelihoods":
        visible = visible_text(text)
        ranked = self._identifier.rank(visible) if has_letters(visible) else []
        return Likelihoods({_code(label): probability for label, probability in ranked})


class Likelihoods(NamedTuple):
    of: dict[LanguageCode, float]  # the likeliest first; empty for a text without words

    def among(self, languages: Iterable[LanguageCode]) -> list[Detection]:
        """Rank `languages`, keeping their order where nothing tells them apart."""
        found = (Detection(one, self.of.get(one.bare, 0)) for one in dict.fromkeys(languages))
        return sorted(found, key=lambda detection: -detection.probability)

    def certain(self) -> Detection | None:
        return next((Detection(*best) for best in self.of.items() if best[1] >= _SURE), None)


@functools.cache
def _code(label: str) -> LanguageCode:
    return LanguageCode.of_model(label)


@functools.cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
