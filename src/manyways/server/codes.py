"""The language codes that clients send, and how well a model's language answers one."""

import re
from typing import NamedTuple, Self

from langcodes import Language

from manyways.text.languages import base_language

# Read here because langcodes keeps every tag that it parses, and clients may send any number.
_CODE = re.compile(r"([a-z]{2,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?")
_SYNONYMS = {"pb": "pt-br", "zt": "zh-hant"}  # LibreTranslate's older codes
_SAME_LANGUAGE = {"no": "nb", "tl": "fil", "iw": "he"}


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
