"""Answering a request for translations, whichever API it came through."""

import asyncio
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from manyways.api.translating import Translation
from manyways.errors import InputError
from manyways.server.batching import Batcher, Work
from manyways.server.catalogue import Catalogue, Options
from manyways.server.codes import Code
from manyways.server.detection import Detection, Detector
from manyways.server.metrics import Metrics
from manyways.server.pieces import PIECE_CHARACTERS, cut, joined, joined_alternatives
from manyways.server.settings import ServeSettings
from manyways.text.languages import language_name
from manyways.translation.markup import check_markup
from manyways.translation.settings import TranslateSettings


class Order(NamedTuple):
    texts: Sequence[str]
    source: str | None  # None to detect it
    target: str
    options: Options
    needs_formality: bool = True  # or else only prefers it
    detect_together: bool = False


class Answer(NamedTuple):
    text: str
    alternatives: list[str]
    warnings: list[str]
    source: Detection


class _Route(NamedTuple):
    work: Work | None  # None for a text that is in the target language already
    source: Detection
    warnings: tuple[str, ...]


class _Planned(NamedTuple):
    route: _Route
    pieces: list[str]


class Service:
    def __init__(self, catalogue: Catalogue, settings: ServeSettings) -> None:
        self.catalogue = catalogue
        self.settings = settings
        self.metrics = Metrics()
        self.batcher = Batcher(settings, self.metrics)
        self.detector = Detector()
        self.characters = 0  # translated since the start

    async def translate(self, order: Order) -> list[Answer]:
        # Handing over to a thread costs more than planning one short, plain text of known language.
        is_light = order.source and not order.options.markup and len(order.texts) == 1
        if is_light and len(order.texts[0]) <= PIECE_CHARACTERS:
            plan = self._plan(order)
        else:
            plan = await asyncio.to_thread(self._plan, order)
        found = {}
        for work in dict.fromkeys(route.work for route, _ in plan):
            pieces = [piece for route, pieces in plan if route.work == work for piece in pieces]
            copies = (Translation(piece, piece, 0) for piece in pieces)
            found[work] = iter(await self.batcher.translate(work, pieces)) if work else copies
        return [
            self._answer(route, list(itertools.islice(found[route.work], len(pieces))))
            for route, pieces in plan
        ]

    def _plan(self, order: Order) -> list[_Planned]:
        """Refuse what is wrong with an order, before it can share a batch."""
        target = self.catalogue.code(order.target, "target")
        if not self.catalogue.into(target):
            raise self.catalogue.refusal(f"No model translates into {target}.")
        if order.source:
            source = Detection(self.catalogue.code(order.source, "source"), 1)
            routes = [self._route(order, source, target)] * len(order.texts)
        elif order.detect_together:
            routes = [self._detected_route(order, "\n".join(order.texts), target)]
            routes *= len(order.texts)
        else:
            routes = [self._detected_route(order, text, target) for text in order.texts]
        if markup := order.options.markup:
            for number, text in enumerate(order.texts, 1):
                try:
                    check_markup(text, markup)
                except InputError as error:
                    raise InputError(f"Text {number}: {error}") from None
        return list(map(self._in_pieces, routes, order.texts))

    def _detected_route(self, order: Order, text: str, target: Code) -> _Route:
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

    def _route(self, order: Order, source: Detection, target: Code, *warnings: str) -> _Route:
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
        return _Route(Work(model, order.options._replace(formality=formality)), source, warnings)

    def _in_pieces(self, route: _Route, text: str) -> _Planned:
        if route.work is None or len(text) <= PIECE_CHARACTERS:
            return _Planned(route, [text])
        model, options = route.work
        settings = TranslateSettings.parse(model.settings_with(options))
        return _Planned(route, cut(text, model.translator.languages.source, settings))

    def _answer(self, route: _Route, pieces: list[Translation]) -> Answer:
        found = (warning for piece in pieces for warning in piece.warnings)
        warnings = list(dict.fromkeys([*route.warnings, *found]))
        alternatives = []
        if route.work:
            model, options = route.work
            alternatives = joined_alternatives(pieces, options.alternatives)
            characters = sum(len(piece.source) for piece in pieces)
            self.characters += characters
            self.metrics.characters.labels(str(model)).inc(characters)
            self.metrics.warned_texts.labels(str(model)).inc(bool(warnings))
        return Answer(joined(pieces), alternatives, warnings, route.source)
