"""Answering a request for translations, whichever API it came through."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyways.api.translating import Translation
from manyways.errors import InputError
from manyways.server.catalogue import Options, ServedModel, ServedModels
from manyways.server.codes import LanguageCode
from manyways.server.detection import Detection, LanguageDetector, Likelihoods
from manyways.server.metrics import Metrics
from manyways.server.scheduler import Scheduler
from manyways.server.settings import ServeSettings
from manyways.text.languages import language_name
from manyways.text.markup import check_markup

_OVERHEAD = 10  # characters that any text is counted as longer, so that empty ones are not free


class Order(NamedTuple):
    texts: Sequence[str]
    source: str | None  # None to detect it
    target: str
    options: Options
    needs_formality: bool = True  # or else only prefers it
    detect_together: bool = False

    @property
    def characters(self) -> int:
        """How much work it is. Alternatives count as further texts."""
        return sum(len(text) + _OVERHEAD for text in self.texts) * (1 + self.options.alternatives)


class Answer(NamedTuple):
    text: str
    alternatives: list[str]
    warnings: list[str]
    source: Detection


class _Work(NamedTuple):
    model: ServedModel
    options: Options


class _Route(NamedTuple):
    work: _Work | None  # None for a text that is in the target language already
    source: Detection
    warnings: tuple[str, ...]


class Service:
    def __init__(self, catalogue: ServedModels, settings: ServeSettings) -> None:
        self.catalogue = catalogue
        self.settings = settings
        self.metrics = Metrics()
        self.scheduler = Scheduler(settings, self.metrics)
        self.detector = LanguageDetector()
        self.characters = 0  # translated since the start

    async def translate(self, order: Order) -> list[Answer]:
        # Wrong languages are refused here, without waiting for a turn.
        target = self.catalogue.code(order.target, "target")
        source = Detection(self.catalogue.code(order.source, "source"), 1) if order.source else None
        if source and self._is_weblates_check(order, source.language, target):
            warning = str(self.catalogue.refusal("No model translates en into de."))
            return [Answer(order.texts[0], [], [warning], source)]
        if not self.catalogue.into(target):
            raise self.catalogue.refusal(f"No model translates into {target}.")
        route = self._route(order, source, target) if source else None
        return await self.scheduler.run(
            lambda: self._translate(order, route, target), order.characters
        )

    async def detect(self, text: str) -> Likelihoods:
        return await self.scheduler.run(lambda: self.detector.likelihoods(text), len(text))

    def _is_weblates_check(self, order: Order, source: LanguageCode, target: LanguageCode) -> bool:
        """Weblate saves a server's settings only if this request succeeds, whatever its pairs."""
        is_check = (list(order.texts), source, target) == (
            ["test"],
            LanguageCode("en"),
            LanguageCode("de"),
        )
        return is_check and not self.catalogue.translates(source, target)

    def _translate(self, order: Order, route: _Route | None, target: LanguageCode) -> list[Answer]:
        """This runs as a job of the scheduler. Without a `route`, the language is detected."""
        if route is None and order.detect_together:
            route = self._detected_route(order, "\n".join(order.texts), target)
        routes = []
        texts: dict[_Work | None, list[str]] = {}
        for number, text in enumerate(order.texts, 1):
            if order.options.markup:
                try:
                    check_markup(text, order.options.markup)
                except InputError as error:
                    raise InputError(f"Text {number}: {error}") from None
            routes.append(route or self._detected_route(order, text, target))
            texts.setdefault(routes[-1].work, []).append(text)
        found = {work: _translations(work, own) for work, own in texts.items()}
        return [self._answer(one, next(found[one.work])) for one in routes]

    def _detected_route(self, order: Order, text: str, target: LanguageCode) -> _Route:
        """Take the likeliest source that has a model: short texts say little of their language."""
        likelihoods = self.detector.likelihoods(text)
        source, *_ = likelihoods.among(model.source for model in self.catalogue.into(target))
        certain = likelihoods.certain()
        if certain is None or certain.language == source.language.bare:
            return self._route(order, source, target)
        if certain.language == target.bare:
            return _Route(None, certain, ())
        seems, taken = (language_name(one.language.language) for one in (certain, source))
        warning = f"This seems to be {seems}, which is not served. It was read as {taken}."
        return self._route(order, source, target, warning)

    def _route(
        self, order: Order, source: Detection, target: LanguageCode, *warnings: str
    ) -> _Route:
        if source.language == target:
            return _Route(None, source, warnings)
        model = self.catalogue.find(source.language, target)
        if model.target.is_another_region(target):
            warnings += (f"The model writes {model.target}, not {target}.",)
        formality = order.options.formality or model.formality
        if formality and not model.takes_formality:
            problem = f"The model for {model} has no formality switch."
            if order.needs_formality:
                raise InputError(f"{problem} Leave formality out, or only prefer it.")
            formality, warnings = None, (*warnings, problem)
        return _Route(_Work(model, order.options._replace(formality=formality)), source, warnings)

    def _answer(self, route: _Route, translation: Translation) -> Answer:
        warnings = list(dict.fromkeys([*route.warnings, *translation.warnings]))
        if route.work:
            pair, characters = str(route.work.model), len(translation.source)
            self.characters += characters
            self.metrics.characters.labels(pair).inc(characters)
            self.metrics.warned_texts.labels(pair).inc(bool(warnings))
        alternatives = [one.text for one in translation.alternatives]
        return Answer(translation.text, alternatives, warnings, route.source)


def _translations(work: _Work | None, texts: list[str]) -> Iterator[Translation]:
    if work is None:
        return (Translation(text, text, 0) for text in texts)
    return work.model.translate(texts, work.options)
