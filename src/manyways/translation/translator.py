"""`Translator`, which takes a user's texts and options and sets up the pipeline for them."""

import copy
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyways.engines.protocol import Context, Engine, Sampling
from manyways.engines.registry import engine_for
from manyways.errors import InputError
from manyways.text.languages import Languages, Register, parse_register
from manyways.translation.finishing import Verifier
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.memory import Lookup, Memories, Query, open_memory
from manyways.translation.pipeline import Pipeline
from manyways.translation.register import restyling_engine, restyling_search, translation_search
from manyways.translation.restyler import restore_spelling
from manyways.translation.result import Translation
from manyways.translation.resume import Journal, ResumablePipeline, journal_for
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import chunks

if TYPE_CHECKING:
    from manyways.networks.folder import AnyModel
    from manyways.networks.hardware import Hardware

Terms = str | Path | Mapping[str, str] | Glossary

_DECISIVE = {"formality", "markup", "alternatives", "beam", "sample", "verify"}
_BREAK = re.compile(r"\s*[\t\r\n]\s*")


class Translator:
    """A loaded model. Get one from `manyways.load`."""

    def __init__(self, engine: Engine, verifier: Verifier | None = None) -> None:
        self.languages = engine.languages
        self._engine, self._verifier = engine, verifier
        self._journal: Journal | None = None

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
        memory: Memories | None = None,
        context: str | Context | None = None,
        verify: bool | None = None,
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
            memory=memory,
            context=context,
            verify=verify,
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
        memory: Memories | None = None,
        context: str | Context | None = None,
        verify: bool | None = None,
        settings: Mapping[str, Any] | None = None,
        live: bool = False,
    ) -> Iterator[Translation]:
        """Translate a stream of texts, in batches and in order.

        Without `formality`, each text keeps to the register that the model chooses for it.
        A `glossary` is a corpus of terms, or a mapping from each term to its translation.
        A `memory` is one or more corpora of earlier translations, or what `open_memory` returned.
        `context` says what the texts are about, for a model that can be told.
        With `verify`, the detector of `check` has a say in the choice of each translation.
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
            verify=verify,
        )
        terms = glossary_from(glossary, self.languages)
        pipeline = resumable_pipeline(self, chosen, terms)
        opened = open_memory(memory, self.languages)
        lookup = Lookup(opened, self.languages, chosen.min_match, chosen.formality, terms)
        known = Context(notes=(context,)) if context and isinstance(context, str) else context
        return (
            row
            for batch in chunks(texts, live=live, most=self._engine.max_batch)
            for row in _with_memory(batch, known or Context(), lookup, pipeline, chosen)
        )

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
        engine, language = restyling_engine(self._engine), self.languages.target
        search = restyling_search(engine, language, chosen, parse_register(formality))
        pipeline = Pipeline(engine, Languages(language, language), search, chosen)
        rows = pipeline.run(chunks(texts, live=live, most=engine.max_batch))
        return map(restore_spelling, rows) if engine.capabilities.address_only else rows


def _with_memory(
    texts: list[str],
    context: Context,
    lookup: Lookup,
    pipeline: ResumablePipeline,
    settings: TranslateSettings,
) -> Iterator[Translation]:
    found = [lookup.find(Query(text, settings.markup)) for text in texts]
    drafts = pipeline.translate(
        [
            (text, context._replace(examples=(*matches.examples, *context.examples)))
            for text, matches in zip(texts, found, strict=True)
            if not matches.reused
        ]
    )
    for text, (reused, suggestions, _) in zip(texts, found, strict=True):
        if reused and not _BREAK.search(text):  # a line stays one line, and one column
            reused = replace(reused, text=_BREAK.sub(" ", reused.text))
        yield replace(reused or next(drafts), suggestions=suggestions)


def glossary_from(terms: Terms | None, languages: Languages) -> Glossary | None:
    if isinstance(terms, str | Path):
        return read_glossary(Path(terms), languages)
    return Glossary(terms) if isinstance(terms, Mapping) else terms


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
    if settings.verify and not translator._verifier:
        raise InputError("This translator has no detector to verify with. Get one from load.")
    search = translation_search(engine, languages, settings, prefer)
    verifier = translator._verifier if settings.verify else None
    return Pipeline(engine, languages, search, settings, glossary, verifier)


def resumable_pipeline(
    translator: Translator,
    settings: TranslateSettings,
    glossary: Glossary | None,
    prefer: Register | None = None,
) -> ResumablePipeline:
    # A second run may well have another time-out, so not every setting counts.
    asked = [prefer, *settings.model_dump(include=_DECISIVE).values()]

    def depends_on(text: str) -> object:
        terms = glossary.find(text, translator.languages) if glossary else []
        return [translator.languages, asked, [term.target for term in terms]]

    def new_pipeline() -> Pipeline:
        return pipeline_for(translator, settings, glossary, prefer)

    return ResumablePipeline(new_pipeline, translator._engine, translator._journal, depends_on)


@contextmanager
def resuming(translator: Translator, out: Path) -> Iterator[Translator]:
    """Yield a translator whose work for `out` is not lost if the block is cut short."""
    with journal_for(out) as journal:
        resumed = copy.copy(translator)
        resumed._journal = journal
        yield resumed
