"""Answering a request for translations, whichever API it came through."""

import asyncio
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyways.errors import InputError
from manyways.server.catalogue import RequestOptions, ServedModel, ServedModels
from manyways.server.glossaries import GlossaryStore, default_path, terms_of
from manyways.server.languages import (
    Detection,
    LanguageCode,
    Likelihoods,
    detect_language,
    language_identifier,
)
from manyways.server.metrics import Metrics
from manyways.server.scheduler import RequestScheduler
from manyways.server.settings import ServeSettings
from manyways.text.languages import language_name
from manyways.text.markup import check_markup
from manyways.translation.glossary import Glossary
from manyways.translation.result import Translation
from manyways.translation.streams import yield_point

_UPLOADS_AT_ONCE = 16
_OVERHEAD = 10  # characters that any text is counted as longer, so that empty ones are not free


class TranslationRequest(NamedTuple):
    texts: Sequence[str]
    source: str | None  # None to detect it
    target: str
    options: RequestOptions
    needs_formality: bool = True  # or else only prefers it
    detect_together: bool = False

    @property
    def characters(self) -> int:
        """How much work it is. Alternatives count as further texts."""
        return sum(len(text) + _OVERHEAD for text in self.texts) * (1 + self.options.alternatives)


class TranslatedText(NamedTuple):
    text: str
    alternatives: list[str]
    warnings: list[str]
    source: Detection
    origin: str = ""  # the model's name, or `memory`
    match: int | None = None


class _ModelCall(NamedTuple):
    model: ServedModel
    options: RequestOptions


class _Route(NamedTuple):
    call: _ModelCall | None  # None for a text that is in the target language already
    source: Detection
    warnings: tuple[str, ...]


class Service:
    def __init__(self, catalogue: ServedModels, settings: ServeSettings, has_key: bool) -> None:
        self.catalogue = catalogue
        self.glossaries = GlossaryStore(default_path(), has_key)
        self.settings = settings
        self.metrics = Metrics()
        self.scheduler = RequestScheduler(settings, self.metrics)
        self.upload_slots = asyncio.Semaphore(_UPLOADS_AT_ONCE)
        language_identifier()  # loaded now, so that no request waits for it
        self.characters = 0  # translated since the start

    async def translate(self, asked: TranslationRequest) -> list[TranslatedText]:
        # Wrong languages are refused here, without waiting for a turn.
        target = self.catalogue.code(asked.target, "target")
        source = Detection(self.catalogue.code(asked.source, "source"), 1) if asked.source else None
        if source and self._is_weblates_check(asked, source.language, target):
            warning = str(self.catalogue.refusal("No model translates en into de."))
            return [TranslatedText(asked.texts[0], [], [warning], source)]
        route = self.check_languages(asked)
        return await self.scheduler.run(
            lambda: self._translate(asked, route, target), asked.characters
        )

    def check_languages(self, asked: TranslationRequest) -> _Route | None:
        """Refuse what no model can do. The route is known if the request names its source."""
        target = self.catalogue.code(asked.target, "target")
        if not self.catalogue.into(target):
            raise self.catalogue.refusal(f"No model translates into {target}.")
        if not asked.source:
            return None
        return self._route(asked, Detection(self.catalogue.code(asked.source, "source"), 1), target)

    def model_for(
        self, asked: TranslationRequest, sample: str, kind: str = "file"
    ) -> tuple[ServedModel, RequestOptions, Sequence[str]]:
        """Choose the model for a file or text that has this `sample`. The last are warnings."""
        target = self.catalogue.code(asked.target, "target")
        route = self.check_languages(asked) or self._detected_route(asked, sample, target)
        if route.call is None:
            raise InputError(f"The {kind} is in {language_name(str(target))} already.")
        return *route.call, route.warnings

    async def stored_terms(self, ids: Sequence[str], source: str | None, target: str) -> Glossary:
        """Join the stored glossaries with these ids, and lay them over the server's own."""
        if not source:
            raise InputError("A glossary needs source_lang.")
        codes = self.catalogue.code(source, "source"), self.catalogue.code(target, "target")
        own, pair = self.catalogue.find(*codes).glossary, (codes[0].language, codes[1].language)
        return await asyncio.to_thread(
            lambda: _glossary_of(own, *(self.glossaries.entries(one, pair) for one in ids))
        )

    def count(self, model: ServedModel, characters: int, has_warnings: bool) -> None:
        self.characters += characters
        self.metrics.characters.labels(str(model)).inc(characters)
        self.metrics.warned_texts.labels(str(model)).inc(has_warnings)

    async def detect(self, text: str) -> Likelihoods:
        return await self.scheduler.run(lambda: detect_language(text), len(text))

    def _is_weblates_check(
        self, asked: TranslationRequest, source: LanguageCode, target: LanguageCode
    ) -> bool:
        """Weblate saves a server's settings only if this request succeeds, whatever its pairs."""
        is_check = (list(asked.texts), str(source), str(target)) == (["test"], "en", "de")
        return is_check and not self.catalogue.translates(source, target)

    def _translate(
        self, asked: TranslationRequest, route: _Route | None, target: LanguageCode
    ) -> list[TranslatedText]:
        """This runs as a job of the scheduler. Without a `route`, the language is detected."""
        if route is None and asked.detect_together:
            route = self._detected_route(asked, "\n".join(asked.texts), target)
        routes = []
        texts: dict[_ModelCall | None, list[str]] = {}
        for number, text in enumerate(asked.texts, 1):
            yield_point()
            if asked.options.markup:
                try:
                    check_markup(text, asked.options.markup)
                except InputError as error:
                    raise InputError(f"Text {number}: {error}") from None
            routes.append(route or self._detected_route(asked, text, target))
            texts.setdefault(routes[-1].call, []).append(text)
        found = {call: _translations(call, own) for call, own in texts.items()}
        return [self._answer(one, next(found[one.call])) for one in routes]

    def _detected_route(self, asked: TranslationRequest, text: str, target: LanguageCode) -> _Route:
        """Take the likeliest source that has a model: short texts say little of their language."""
        likelihoods = detect_language(text)
        source, *_ = likelihoods.among(model.source for model in self.catalogue.into(target))
        certain = likelihoods.certain()
        if certain is None or certain.language == source.language.bare:
            return self._route(asked, source, target)
        if certain.language == target.bare:
            return _Route(None, certain, ())
        seems, taken = (language_name(one.language.language) for one in (certain, source))
        warning = f"This seems to be {seems}, which is not served. It was read as {taken}."
        return self._route(asked, source, target, warning)

    def _route(
        self, asked: TranslationRequest, source: Detection, target: LanguageCode, *warnings: str
    ) -> _Route:
        if source.language == target:
            return _Route(None, source, warnings)
        model = self.catalogue.find(source.language, target)
        if model.target.is_another_region(target):
            warnings += (f"The model writes {model.target}, not {target}.",)
        formality = asked.options.formality or model.formality
        if formality and not model.takes_formality:
            problem = f"The model for {model} has no formality switch."
            if asked.needs_formality:
                raise InputError(f"{problem} Leave formality out, or only prefer it.")
            formality, warnings = None, (*warnings, problem)
        return _Route(
            _ModelCall(model, asked.options._replace(formality=formality)), source, warnings
        )

    def _answer(self, route: _Route, translation: Translation) -> TranslatedText:
        warnings = list(dict.fromkeys([*route.warnings, *translation.warnings]))
        if route.call:
            self.count(route.call.model, len(translation.source), bool(warnings))
        alternatives = [one.text for one in translation.alternatives]
        return TranslatedText(
            translation.text,
            alternatives,
            warnings,
            route.source,
            translation.origin,
            translation.match,
        )


@functools.lru_cache(maxsize=8)
def _glossary_of(own: Glossary | None, *dictionaries: str) -> Glossary:
    stored = Glossary(terms_of(dictionaries))
    return own | stored if own else stored


def _translations(call: _ModelCall | None, texts: list[str]) -> Iterator[Translation]:
    if call is None:
        return (Translation(text, text, 0) for text in texts)
    return call.model.translate(texts, call.options)
