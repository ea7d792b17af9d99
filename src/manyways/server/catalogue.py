"""The models being served, and which of them answers a pair of languages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from manyways.api.translating import Translation, Translator
from manyways.errors import InputError
from manyways.server.codes import LanguageCode
from manyways.text.languages import Register
from manyways.text.markup.marks import MarkupKind
from manyways.translation.glossary import Glossary
from manyways.translation.settings import Splitting


class Options(NamedTuple):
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

    def translate(self, texts: Sequence[str], options: Options) -> Iterator[Translation]:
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


def _closest_first(distances: Mapping[ServedModel, int | None]) -> list[ServedModel]:
    fitting = {model: distance for model, distance in distances.items() if distance is not None}
    return sorted(fitting, key=fitting.__getitem__)
