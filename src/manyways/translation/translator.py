"""Text in, translations out."""

import functools
import secrets
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from manyways.engines.torch import Engine, TorchEngine
from manyways.errors import InputError, require_extra
from manyways.formality.markers import markers_for
from manyways.models.tokenizer import Tokenizer
from manyways.networks.folder import AnyModel, ExportedModel
from manyways.networks.hardware import Hardware
from manyways.text.languages import Languages, Register, parse_register
from manyways.translation.attempts import Method
from manyways.translation.chunks import chunks
from manyways.translation.gathering import Search, gather, widened
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.pipeline import Pipeline
from manyways.translation.register import OneRegister, RegisterControl, register_of_pairs
from manyways.translation.restyling import as_written, restyle
from manyways.translation.result import Translation
from manyways.translation.settings import Sampling, TranslateSettings

Terms = str | Path | Mapping[str, str] | Glossary


class Translator:
    """A loaded model. Get one from `manyways.load`."""

    def __init__(
        self, engine: Engine, tokenizer: Tokenizer, languages: Languages, max_source_tokens: int
    ) -> None:
        self.languages = languages
        self._engine = engine
        self._tokenizer = tokenizer
        self._pipeline = functools.partial(Pipeline, engine, tokenizer, max_source_tokens)
        self._search: Search = functools.partial(gather, engine, tokenizer)

    @property
    def has_formality(self) -> bool:
        return self._tokenizer.tagging is not None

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
        prefer: Register | None = None,
    ) -> Iterator[Translation]:
        """Translate a stream of texts, in batches and in order.

        Without `formality`, each text keeps to one register: the model's choice, or `prefer`.
        That is never refused, and changes only the sentences that come out in the other one.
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
        self._engine.check(chosen)
        if chosen.seed is None:
            chosen = chosen.model_copy(
                update={"seed": secrets.randbits(32) if chosen.sample else 0}
            )
        method = self._translating(chosen, None if prefer is None else parse_register(prefer))
        pipeline = self._pipeline(self.languages, method, chosen, self._glossary(glossary))
        return pipeline.stream(chunks(texts, live=live))

    def register_of(self, pairs: Iterable[tuple[str, str]]) -> Register | None:
        """Return the register of most of these (source, translation) pairs, if any has one.

        Give it as `prefer` to go on in that register with further parts of the same text.
        """
        markers = markers_for(self.languages.target, self.languages.source)
        if markers is None:
            return None
        return register_of_pairs(pairs, markers)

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
        method = self._restyling(parse_register(formality), chosen)
        within = Languages(self.languages.target, self.languages.target)
        rows = self._pipeline(within, method, chosen).stream(chunks(texts, live=live))
        is_by_address = self._tokenizer.tagging and self._tokenizer.tagging.address_only
        return map(as_written, rows) if is_by_address else rows

    def _translating(self, settings: TranslateSettings, preferred: Register | None) -> Method:
        register, tagging = settings.formality, self._tokenizer.tagging
        markers = markers_for(self.languages.target, self.languages.source)
        if register is None:
            if markers and settings.check_formality and (tagging or settings.rerank is not False):
                return OneRegister(self._search, tagging, markers, preferred, settings)
            return self._asking(settings, preferred if tagging else None)
        rerank = self._tokenizer.is_pretrained if settings.rerank is None else settings.rerank
        if not tagging and not (markers and rerank):
            reranking = "--set rerank=true" if markers else "--format nbest and manyways rerank"
            raise InputError(
                "This model has no formality switch. Teach it one: manyways train CORPUS "
                f"--formality --from MODEL --out DIR. Or pick from its candidates: {reranking}."
            )
        if markers and (settings.check_formality or not tagging):
            return RegisterControl(self._search, tagging, markers, register, settings)
        return self._asking(settings, register)

    def _restyling(self, register: Register, settings: TranslateSettings) -> Method:
        tagging = self._tokenizer.tagging
        if not (tagging and tagging.rewrites):
            raise InputError(
                "This model has not learnt to rewrite. Teach it: manyways train CORPUS "
                "--formality --rewrites PAIRS --from MODEL --out DIR."
            )
        markers = markers_for(self.languages.target)
        if markers and tagging.address_only and settings.check_formality:
            tries = settings, widened(settings)
            return lambda tasks: restyle(tasks, self._search, markers, register, tries)
        return self._asking(settings, register, rewrite=True)

    def _asking(
        self, settings: TranslateSettings, register: Register | None = None, rewrite: bool = False
    ) -> Method:
        """Take whatever the model gives."""
        return lambda tasks: self._search(
            [task._replace(register=register, rewrite=rewrite) for task in tasks], settings
        )

    def _glossary(self, terms: Terms | None) -> Glossary | None:
        if isinstance(terms, str | Path):
            return read_glossary(Path(terms), self.languages)
        return Glossary(terms) if isinstance(terms, Mapping) else terms


def translator_for(model: AnyModel, hardware: Hardware) -> Translator:
    engine: Engine
    if isinstance(model, ExportedModel):
        require_extra("An exported model", "export", "ctranslate2")
        from manyways.engines.ctranslate2 import ExportedEngine

        engine = ExportedEngine(model, hardware)
    else:
        engine = TorchEngine(model.network.to(hardware.device).eval(), model.tokenizer, hardware)
    return Translator(engine, model.tokenizer, model.languages, model.max_source_tokens)
