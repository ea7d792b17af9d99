"""The models being served: opening them, and finding the one for a pair of languages."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from manyways.engines.registry import open_engine
from manyways.errors import InputError
from manyways.formality.markers import markers_for
from manyways.formats.registry import named_languages
from manyways.models.hub import default_model
from manyways.server.engine import SharedEngine
from manyways.server.languages import LanguageCode
from manyways.server.settings import ServeSettings
from manyways.text.languages import Languages, Register, base_language, matches, parse_languages
from manyways.text.markup.marks import MarkupKind
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.result import Translation
from manyways.translation.settings import Splitting
from manyways.translation.translator import Translator

log = logging.getLogger(__name__)

_WITH_PAIR = re.compile(r"(.+)@([A-Za-z]{2,3}[-:_][-:\w]+)")
_WORKERS = 4  # for an engine whose batches cannot be paused: short ones run beside long


class RequestOptions(NamedTuple):
    """What a request chooses. What it leaves empty is the server's choice."""

    formality: Register | None = None
    alternatives: int = 0
    markup: MarkupKind | None = None
    split: Splitting | None = None
    ignore_tags: tuple[str, ...] = ()
    splitting_tags: tuple[str, ...] = ()
    non_splitting_tags: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ServedModel:
    translator: Translator
    settings: Mapping[str, Any]
    takes_formality: bool
    formality: Register | None = None  # for requests that choose none
    glossary: Glossary | None = None

    @cached_property
    def source(self) -> LanguageCode:
        return LanguageCode.of_model(self.translator.languages.source)

    @cached_property
    def target(self) -> LanguageCode:
        return LanguageCode.of_model(self.translator.languages.target)

    def __str__(self) -> str:
        return str(self.translator.languages)

    def translate(self, texts: Sequence[str], options: RequestOptions) -> Iterator[Translation]:
        settings = {
            **self.settings,
            **{name: one for name, one in options._asdict().items() if one},
        }
        return self.translator.translate_all(texts, glossary=self.glossary, settings=settings)


class ServedModels:
    """Among models that fit equally well, the one named first is taken."""

    def __init__(self, models: Sequence[ServedModel]) -> None:
        self.models = models

    def into(self, target: LanguageCode) -> list[ServedModel]:
        """Return the models that can write `target`, the closest variety first."""
        distances = {model: model.target.distance(target) for model in self.models}
        return _closest_first(distances)

    def find(self, source: LanguageCode, target: LanguageCode) -> ServedModel:
        distances = {model: model.source.source_distance(source) for model in self.into(target)}
        # The target's variety shows in the translation, so it counts before the source's.
        fitting = sorted(_closest_first(distances), key=lambda m: m.target.distance(target) or 0)
        if not fitting:
            raise self.refusal(f"No model translates {source} into {target}.")
        return fitting[0]

    def translates(self, source: LanguageCode, target: LanguageCode) -> bool:
        return any(model.source.source_distance(source) is not None for model in self.into(target))

    def code(self, text: str, role: str) -> LanguageCode:
        if code := LanguageCode.parse(text):
            return code
        raise self.refusal(f"The {role} language {text[:20]!r} is not a code such as de or pt-BR.")

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{problem} This server translates {', '.join(map(str, self.models))}.")


def load_catalogue(
    models: Sequence[str],
    glossaries: Sequence[str],
    settings: ServeSettings,
    *,
    langs: str | None = None,
    device: str = "auto",
) -> ServedModels:
    """Open `NAME` or `NAME@en-fr` for each of `models`; `langs` is the pair of those without."""
    loaded: dict[Languages, tuple[str, Translator]] = {}
    for name, pair in map(_name_and_pair, models or [default_model(parse_languages(langs))]):
        engine = open_engine(name, parse_languages(pair or langs), device, _WORKERS)
        translator = Translator(SharedEngine(engine))
        if (languages := translator.languages) in loaded:
            raise InputError(
                f"Models {loaded[languages][0]} and {name} both translate {languages}. "
                "Requests choose a model by its pair, so serve one of them on another --port."
            )
        loaded[languages] = name, translator
    terms = _read_glossaries(glossaries, list(loaded))
    served = {
        _serve(translator, terms.get(languages), settings): name
        for languages, (name, translator) in loaded.items()
    }
    if settings.formality and not any(model.formality for model in served):
        raise InputError(
            "--formality needs a model with a formality switch, and none here has one. Teach it: "
            "manyways train CORPUS --formality --from MODEL --out DIR. Or use --set rerank=true."
        )
    for model, name in served.items():
        # Settings that a model refuses should stop the start, not each request.
        list(model.translate(["Hello."], RequestOptions(formality=model.formality)))
        log.info(f"{model}: {name}, {_abilities(model)}.")
        if settings.formality and not model.formality:
            log.warning(f"--formality does not apply to {name}, which has no formality switch.")
    return ServedModels(list(served))


def _name_and_pair(text: str) -> tuple[str, str | None]:
    found = None if Path(text).exists() else _WITH_PAIR.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def _serve(translator: Translator, terms: Glossary | None, settings: ServeSettings) -> ServedModel:
    source, target = translator.languages
    able = translator.has_formality or bool(settings.rerank and markers_for(target, source))
    default = settings.formality if able else None
    return ServedModel(translator, settings.for_translator(), able, default, terms)


def _abilities(model: ServedModel) -> str:
    formality = "with formality" if model.takes_formality else "without formality"
    default = f"{model.formality} by default" if model.formality else ""
    glossary = "" if model.glossary is None else "with a glossary"
    return ", ".join(filter(None, [formality, default, glossary]))


def _read_glossaries(names: Sequence[str], served: list[Languages]) -> dict[Languages, Glossary]:
    glossaries: dict[Languages, Glossary] = {}
    for name, pair in map(_name_and_pair, names):
        for languages in _pairs_of_glossary(Path(name), pair, served):
            if languages in glossaries:
                raise InputError(f"{name} is a second glossary for {languages}. Join the two.")
            glossaries[languages] = read_glossary(Path(name), languages)
    return glossaries


def _pairs_of_glossary(path: Path, pair: str | None, served: list[Languages]) -> list[Languages]:
    """German terms in a table without a heading must not end up in French translations."""
    if pair:
        wanted = Languages.parse(pair)
        pairs = [one for one in served if all(map(matches, wanted, one))]
    elif len(served) == 1:
        return served
    elif named := named_languages(path):
        wanted = named
        pairs = [one for one in served if _bases(one) == _bases(named)]
    else:
        raise InputError(
            f"Cannot tell which pair the glossary {path} is for. "
            f"Name it, as in --glossary {path}@{served[0]}."
        )
    if not pairs:
        choices = ", ".join(map(str, served))
        raise InputError(f"The glossary {path} is for {wanted}; the models translate {choices}.")
    return pairs


def _bases(languages: Languages) -> set[str]:
    return set(map(base_language, languages))


def _closest_first(distances: Mapping[ServedModel, int | None]) -> list[ServedModel]:
    fitting = {model: distance for model, distance in distances.items() if distance is not None}
    return sorted(fitting, key=fitting.__getitem__)
