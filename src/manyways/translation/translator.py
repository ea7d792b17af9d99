"""`Translator`, which takes a user's texts and options and sets up the pipeline for them."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.engines.protocol import Engine, Sampling
from manyways.engines.registry import engine_for
from manyways.text.languages import Languages, Register, parse_register
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.pipeline import Pipeline
from manyways.translation.register import restyling_search, translation_search
from manyways.translation.restyler import restore_spelling
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import chunks

if TYPE_CHECKING:
    from manyways.networks.folder import AnyModel
    from manyways.networks.hardware import Hardware

Terms = str | Path | Mapping[str, str] | Glossary


class Translator:
    """A loaded model. Get one from `manyways.load`."""

    def __init__(self, engine: Engine) -> None:
        self.languages = engine.languages
        self._engine = engine

    @property
    def has_formality(self) -> bool:
        return self._engine.capabilities.formality

    def translate(
        self,
        text: str,
        *,
        formality: Register | None = None,
        alternatives: int | None = None,
        beam: int | None = None,
        sample: Sampling | None = None,
        seed: int | None = None,
        glossary: Terms | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Translation:
        """Translate one text, which may hold several sentences."""
        (translation,) = self.translate_all(
            [text],
            formality=formality,
            alternatives=alternatives,
            beam=beam,
            sample=sample,
            seed=seed,
            glossary=glossary,
            settings=settings,
        )
        return translation

    def translate_all(
        self,
        texts: Iterable[str],
        *,
        formality: Register | None = None,
        alternatives: int | None = None,
        beam: int | None = None,
        sample: Sampling | None = None,
        seed: int | None = None,
        glossary: Terms | None = None,
        settings: Mapping[str, Any] | None = None,
        live: bool = False,
    ) -> Iterator[Translation]:
        """Translate a stream of texts, in batches and in order.

        Without `formality`, each text keeps to the register that the model chooses for it.
        A `glossary` is a corpus of terms, or a mapping from each term to its translation.
        With `live`, a thread reads `texts`, and what has arrived is answered without waiting.
        """
        if isinstance(texts, str):
            raise TypeError("translate_all takes several texts; give one to translate")
        chosen = TranslateSettings.parse(
            settings or {},
            formality=formality,
            alternatives=alternatives,
            beam=beam,
            sample=sample,
            seed=seed,
        )
        if isinstance(glossary, str | Path):
            glossary = read_glossary(Path(glossary), self.languages)
        elif isinstance(glossary, Mapping):
            glossary = Glossary(glossary)
        return pipeline_for(self, chosen, glossary).run(chunks(texts, live=live))

    def restyle(
        self, text: str, *, formality: Register, settings: Mapping[str, Any] | None = None
    ) -> Translation:
        """Rewrite one text of the target language into a register."""
        (rewritten,) = self.restyle_all([text], formality=formality, settings=settings)
        return rewritten

    def restyle_all(
        self,
        texts: Iterable[str],
        *,
        formality: Register,
        settings: Mapping[str, Any] | None = None,
        live: bool = False,
    ) -> Iterator[Translation]:
        """Rewrite a stream of texts, as `translate_all` translates them."""
        if isinstance(texts, str):
            raise TypeError("restyle_all takes several texts; give one to restyle")
        chosen = TranslateSettings.parse({"seed": 0, **(settings or {})})
        engine, language = self._engine, self.languages.target
        search = restyling_search(engine, language, chosen, parse_register(formality))
        pipeline = Pipeline(engine, Languages(language, language), search, chosen)
        rows = pipeline.run(chunks(texts, live=live))
        return map(restore_spelling, rows) if engine.capabilities.address_only else rows


def translator_for(model: "AnyModel", hardware: "Hardware") -> Translator:
    return Translator(engine_for(model, hardware))


def pipeline_for(
    translator: Translator,
    settings: TranslateSettings,
    glossary: Glossary | None,
    prefer: Register | None = None,
) -> Pipeline:
    """Refuse the settings that the model cannot meet, or else set up its translation.

    A document keeps to one register through `prefer`. Unlike `formality` that is never refused,
    and changes only the sentences that come out in the other one.
    """
    engine, languages = translator._engine, translator.languages
    engine.check(settings)
    if settings.seed is None:
        seed = secrets.randbits(32) if settings.sample else 0
        settings = settings.model_copy(update={"seed": seed})
    search = translation_search(engine, languages, settings, prefer)
    return Pipeline(engine, languages, search, settings, glossary)
