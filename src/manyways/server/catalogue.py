"""The models being served: opening them, and finding the one for a pair of languages."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from manyways.api.translate import translate_document
from manyways.engines.protocol import Engine
from manyways.engines.registry import open_engine
from manyways.errors import InputError, SidesError
from manyways.formats import jsonl
from manyways.formats.protocol import Tabular
from manyways.formats.registry import named_languages, reader_of
from manyways.formats.units import NoPairsError
from manyways.server.engine import SharedEngine
from manyways.server.languages import LanguageCode
from manyways.server.settings import ServeSettings
from manyways.text.languages import Languages, Register, base_language, matches, parse_languages
from manyways.text.markup.marks import MarkupKind
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.interactive import InteractiveTranslator
from manyways.translation.memory import Memory, open_memory
from manyways.translation.register import takes_formality
from manyways.translation.result import Translation
from manyways.translation.settings import Splitting, TranslateSettings
from manyways.translation.translator import Translator

log = logging.getLogger(__name__)

_WITH_PAIR = re.compile(r"(.+)@([A-Za-z]{2,3}[-:_][-:\w]+)")
# For an engine that cannot be paused: short, medium and long requests run side by side.
_WORKERS = 3


class RequestOptions(NamedTuple):
    """What a request chooses. What it leaves empty is the server's choice."""

    formality: Register | None = None
    alternatives: int = 0
    markup: MarkupKind | None = None
    split: Splitting | None = None
    ignore_tags: tuple[str, ...] = ()
    splitting_tags: tuple[str, ...] = ()
    non_splitting_tags: tuple[str, ...] = ()
    glossary: Glossary | None = None
    context: str = ""


@dataclass(frozen=True, eq=False)
class ServedModel:
    engine: Engine
    translator: Translator
    settings: Mapping[str, Any]
    takes_formality: bool
    formality: Register | None = None  # for requests that choose none
    glossary: Glossary | None = None
    memory: Memory | None = None

    @cached_property
    def source(self) -> LanguageCode:
        return LanguageCode.of_model(self.translator.languages.source)

    @cached_property
    def target(self) -> LanguageCode:
        return LanguageCode.of_model(self.translator.languages.target)

    def __str__(self) -> str:
        return str(self.translator.languages)

    def translate(self, texts: Sequence[str], options: RequestOptions) -> Iterator[Translation]:
        return self.translator.translate_all(
            texts, context=options.context or None, **self._arguments(options)
        )

    def translate_document(self, path: Path, out: Path, options: RequestOptions) -> None:
        translate_document(path, out=out, model=self.translator, **self._arguments(options))

    def interactive(
        self, options: RequestOptions, prefer: Register | None = None
    ) -> InteractiveTranslator:
        settings = TranslateSettings.parse(self._arguments(options)["settings"])
        return InteractiveTranslator(
            self.translator, self.engine, settings, self.glossary, self.memory, prefer
        )

    def _arguments(self, options: RequestOptions) -> dict[str, Any]:
        chosen = {name: one for name, one in options._asdict().items() if one}
        glossary = chosen.pop("glossary", self.glossary)
        chosen.pop("context", None)
        return {
            "glossary": glossary,
            "memory": self.memory,
            "settings": {**self.settings, **chosen},
        }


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
    memories: Sequence[Path] = (),
    langs: str | None = None,
    device: str = "auto",
) -> ServedModels:
    """Open `NAME` or `NAME@en-fr` for each of `models`; `langs` is the pair of those without."""
    loaded: dict[Languages, Engine] = {}
    named: list[tuple[str | None, str | None]] = [*map(_name_and_pair, models)]
    for given, pair in named or [(None, None)]:
        engine = open_engine(given, parse_languages(pair or langs), device, _WORKERS)
        if (languages := engine.languages) in loaded:
            raise InputError(
                f"Models {loaded[languages].name} and {engine.name} both translate {languages}. "
                "Requests choose a model by its pair, so serve one of them on another --port."
            )
        loaded[languages] = SharedEngine(engine)
    terms = _read_glossaries(glossaries, list(loaded))
    opened = _open_memories(memories, list(loaded))
    served = [_serve(loaded[pair], terms.get(pair), opened[pair], settings) for pair in loaded]
    if settings.formality and not any(model.formality for model in served):
        raise InputError(
            "--formality needs a model with a formality switch, and none here has one. Teach it: "
            "manyways train CORPUS --formality --from MODEL --out DIR. Or use --set rerank=true."
        )
    for model in served:
        name = model.engine.name
        # Settings that a model refuses should stop the start, not each request.
        list(model.translate(["Hello."], RequestOptions(formality=model.formality)))
        log.info(f"{model}: {name}, {_abilities(model)}.")
        if settings.formality and not model.formality:
            log.warning(f"--formality does not apply to {name}, which has no formality switch.")
    return ServedModels(served)


def _name_and_pair(text: str) -> tuple[str, str | None]:
    found = None if Path(text).exists() else _WITH_PAIR.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def _serve(
    engine: Engine, terms: Glossary | None, memory: Memory | None, settings: ServeSettings
) -> ServedModel:
    translator = Translator(engine)
    able = takes_formality(engine, settings.rerank)
    default = settings.formality if able else None
    return ServedModel(engine, translator, settings.for_translator(), able, default, terms, memory)


def _abilities(model: ServedModel) -> str:
    formality = "with formality" if model.takes_formality else "without formality"
    default = f"{model.formality} by default" if model.formality else ""
    glossary = "" if model.glossary is None else "with a glossary"
    memory = "" if model.memory is None else "with a memory"
    return ", ".join(filter(None, [formality, default, glossary, memory]))


def _open_memories(
    paths: Sequence[Path], served: list[Languages]
) -> dict[Languages, Memory | None]:
    """A memory serves each pair that it names. One that names none is for a lone model only."""
    held: dict[Languages, list[Path]] = {languages: [] for languages in served}
    for name, pair in map(_name_and_pair, map(str, paths)):
        path, refusal = Path(name), None
        for languages in served:
            if pair and not all(map(matches, Languages.parse(pair), languages)):
                continue
            if not pair and served[1:] and _is_unlabelled(path):
                raise InputError(
                    f"Cannot tell which pair the memory {path} is for. "
                    f"Name it, as in --memory {path}@{languages}."
                )
            try:
                open_memory(path, languages)
                held[languages].append(path)
            except (NoPairsError, SidesError) as error:
                refusal = error
        if not any(path in paths for paths in held.values()):
            raise refusal or InputError(f"The memory {path} is for {pair}, which is not served.")
    return {pair: open_memory(own, pair) if own else None for pair, own in held.items()}


def _is_unlabelled(path: Path) -> bool:
    """A table or JSONL file without languages in its header would be read as any pair."""
    is_rows = path.is_file() and (isinstance(reader_of(path), Tabular) or reader_of(path) is jsonl)
    return is_rows and not named_languages(path)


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
