"""The languages of a request: the codes that clients send, and detection where they send none."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from langcodes import Language
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from manyways.text.languages import base_language
from manyways.text.prose import visible_text
from manyways.text.words import has_letters

# Read here because langcodes keeps every tag that it parses, and clients may send any number.
_CODE = re.compile(r"([a-z]{2,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?")
_SYNONYMS = {"pb": "pt-br", "zt": "zh-hant"}  # LibreTranslate's older codes
_SAME_LANGUAGE = {"no": "nb", "tl": "fil", "iw": "he"}
_SURE = 0.9  # a clear sentence reaches this; names and menu items stay far below it


class LanguageCode(NamedTuple):
    language: str
    script: str | None = None
    region: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read a client's `PT-BR`, `zh_Hans` or `de`."""
        text = text.strip().lower().replace("_", "-")
        if not (found := _CODE.fullmatch(_SYNONYMS.get(text, text))):
            return None
        language, script, region = found.groups()
        if len(language) == 3:  # memoQ's `ger`
            language = base_language(language)
        language = _SAME_LANGUAGE.get(language, language)
        return cls(language, script and script.title(), region and region.upper())

    @classmethod
    def of_model(cls, tag: str) -> Self:
        language, full = base_language(tag), Language.get(tag)
        return cls(_SAME_LANGUAGE.get(language, language), full.script, full.territory)

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def bare(self) -> "LanguageCode":
        return LanguageCode(self.language)

    def distance(self, asked: "LanguageCode") -> int | None:
        """Return 0 for the variety asked, more for another, and None for what cannot stand in."""
        if asked.language != self.language or asked._written_in() != self._written_in():
            return None
        if asked.region == self.region:
            return 0
        return 2 if self.is_another_region(asked) else 1

    def source_distance(self, asked: "LanguageCode") -> int | None:
        """DeepL's sources are bare, so there `ZH` stands for either script."""
        distance = self.distance(asked)
        return 3 if distance is None and asked == self.bare else distance

    def is_another_region(self, asked: "LanguageCode") -> bool:
        return bool(self.region and asked.region) and self.region != asked.region

    def _written_in(self) -> str | None:
        return self.script or Language.make(self.language, territory=self.region).maximize().script


class Detection(NamedTuple):
    language: LanguageCode
    probability: float  # among all the languages that the identifier knows


class Likelihoods(NamedTuple):
    of: dict[LanguageCode, float]  # the likeliest first; empty for a text without words

    def among(self, languages: Iterable[LanguageCode]) -> list[Detection]:
        """Rank `languages`, keeping their order where nothing tells them apart."""
        found = (Detection(one, self.of.get(one.bare, 0)) for one in dict.fromkeys(languages))
        return sorted(found, key=lambda detection: -detection.probability)

    def certain(self) -> Detection | None:
        return next((Detection(*best) for best in self.of.items() if best[1] >= _SURE), None)


def detect_language(text: str) -> Likelihoods:
    visible = visible_text(text)
    ranked = language_identifier().rank(visible) if has_letters(visible) else []
    return Likelihoods({_code(label): probability for label, probability in ranked})


@functools.cache
def language_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@functools.cache
def _code(label: str) -> LanguageCode:
    return LanguageCode.of_model(label)
