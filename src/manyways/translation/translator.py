"""Text in, translations out."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from manyways.errors import InputError
from manyways.hardware import Hardware
from manyways.models.folder import TranslationModel
from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages
from manyways.translation.assembly import assemble
from manyways.translation.chunks import chunks
from manyways.translation.engine import Engine, TorchEngine
from manyways.translation.gathering import gather
from manyways.translation.result import Translation
from manyways.translation.segments import split_line
from manyways.translation.settings import Sampling, TranslateSettings


class Translator:
    """A loaded model. Get one from `manyways.load`."""

    def __init__(
        self, engine: Engine, tokenizer: Tokenizer, languages: Languages, max_source_tokens: int
    ) -> None:
        self.languages = languages
        self._engine = engine
        self._tokenizer = tokenizer
        self._max_source_tokens = max_source_tokens

    def translate(
        self,
        text: str,
        *,
        alternatives: int | None = None,
        beam: int | None = None,
        sample: Sampling | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Translation:
        """Translate one text, which may hold several sentences."""
        (translation,) = self.translate_all(
            [text],
            alternatives=alternatives,
            beam=beam,
            sample=sample,
            seed=seed,
            settings=settings,
        )
        return translation

    def translate_all(
        self,
        texts: Iterable[str],
        *,
        alternatives: int | None = None,
        beam: int | None = None,
        sample: Sampling | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        live: bool = False,
    ) -> Iterator[Translation]:
        """Translate a stream of texts, in batches and in order.

        With `live`, a thread reads `texts`, and what has arrived is answered without waiting.
        """
        if isinstance(texts, str):
            raise TypeError("translate_all takes several texts; give one to translate")
        chosen = TranslateSettings.parse(
            settings or {}, alternatives=alternatives, beam=beam, sample=sample, seed=seed
        )
        if chosen.sample == "latent" and not self._engine.has_latents:
            raise InputError(
                "This model has no latent variables to sample. "
                "Use --sample words, or train one with --latent word."
            )
        if chosen.seed is None:
            chosen = chosen.model_copy(
                update={"seed": secrets.randbits(32) if chosen.sample else 0}
            )
        return self._stream(chunks(texts, live=live), chosen)

    def _stream(
        self, batches: Iterable[list[str]], settings: TranslateSettings
    ) -> Iterator[Translation]:
        done = 0
        for lines in batches:
            split = [split_line(line, self.languages.source, self._fits) for line in lines]
            wanted = [s.text for line in split for s in line.segments if s.translatable]
            found = gather(self._engine, self._tokenizer, wanted, done, settings)
            done += len(wanted)
            yield from (assemble(line, found, settings) for line in split)

    def _fits(self, text: str) -> bool:
        return len(self._tokenizer.encode_source(text)) <= self._max_source_tokens


def torch_translator(model: TranslationModel, hardware: Hardware) -> Translator:
    engine = TorchEngine(model.network.to(hardware.device).eval(), model.tokenizer, hardware)
    return Translator(engine, model.tokenizer, model.languages, model.max_source_tokens)
