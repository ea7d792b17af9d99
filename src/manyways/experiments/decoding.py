"""The ways in which a system can get outputs from its model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from manyways.errors import InputError
from manyways.formality.protocol import Scorer
from manyways.formality.reranking import rerank
from manyways.formality.rewrites import read_rewrites
from manyways.formality.scorers import LabellerSettings, choose_scorer
from manyways.hardware import Hardware
from manyways.models.folder import AnyModel, ExportedModel, TranslationModel
from manyways.search.hypothesis import Hypothesis
from manyways.text.registers import Register
from manyways.translation.engine import Request, TorchEngine
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator, translator_for


class DecodeSettings(TranslateSettings):
    seed: int | None = Field(1, ge=0)
    control: Literal["tags", "rerank", "none"] = "tags"  # how it meets a request for a register
    scorer: LabellerSettings = LabellerSettings()  # for reranking
    rewrites: Path | None = None  # the scorer's samples, for a language without markers
    outputs: int = Field(1, ge=1, le=200)  # samples, or the best of the beam, unfiltered

    @field_validator("outputs")
    @classmethod
    def _fits_the_search(cls, outputs: int, info: ValidationInfo) -> int:
        if outputs > 1 and info.data.get("alternatives"):
            raise ValueError("give 1 beside alternatives")
        if outputs > info.data.get("beam", outputs) and not info.data.get("sample"):
            raise ValueError("give at most the beam's width")
        return outputs


class Decoder:
    def __init__(self, model: AnyModel, hardware: Hardware, settings: DecodeSettings) -> None:
        self._model, self.hardware, self.settings = model, hardware, settings
        self._translator = translator_for(model, hardware)

    @property
    def model(self) -> TranslationModel:
        if isinstance(self._model, ExportedModel):
            raise InputError(
                "An exported model gives no likelihood and no whole beam. "
                "Give the model it was made from."
            )
        return self._model

    def outputs(
        self, texts: Sequence[str], register: Register | None, *, restyle: bool
    ) -> list[list[str]]:
        """Return each text's outputs, the main one first."""
        settings, translator = self.settings, self._translator
        if register and settings.control == "rerank":
            translator = self._reranking(register)
        if settings.control != "tags":
            register = None
        if settings.outputs > 1 and not settings.sample:
            return self._beams(texts, register, restyle)
        search = settings.model_dump(include=set(TranslateSettings.model_fields))
        # A sample depends on its sentence's place, so each repeat gives another.
        repeated = [text for text in texts for _ in range(settings.outputs)]
        if restyle and register:
            rows = translator.restyle_all(repeated, formality=register, settings=search)
        else:
            rows = translator.translate_all(repeated, formality=register, settings=search)
        found = [[row.text, *(other.text for other in row.alternatives)] for row in rows]
        return [
            [text for row in found[start : start + settings.outputs] for text in row]
            for start in range(0, len(found), settings.outputs)
        ]

    def _beams(
        self, texts: Sequence[str], register: Register | None, restyle: bool
    ) -> list[list[str]]:
        tokenizer = self.model.tokenizer
        prefix = tokenizer.target_prefix(register)
        requests = [
            Request(tokenizer.encode_source(text, register, rewrite=restyle), prefix)
            for text in texts
        ]
        engine = TorchEngine(self.model.network, tokenizer, self.hardware)
        return [
            [tokenizer.decode(tokens) for tokens, _ in beam[: self.settings.outputs]]
            for beam in engine.generate(requests, self.settings)
        ]

    def _reranking(self, register: Register) -> Translator:
        model = self.model
        engine = _RerankingEngine(model, self.hardware, register, self._scorer)
        return Translator(engine, model.tokenizer, model.languages, model.max_source_tokens)

    @cached_property
    def _scorer(self) -> Scorer:
        rewrites = list(read_rewrites(self.settings.rewrites)) if self.settings.rewrites else []
        samples = [one.formal for one in rewrites], [one.informal for one in rewrites]
        return choose_scorer(
            self.settings.scorer, self.model.languages, samples=samples, prefix="decode.scorer."
        )


class _RerankingEngine(TorchEngine):
    """Orders each beam by formality, with no help from the model."""

    def __init__(
        self, model: TranslationModel, hardware: Hardware, register: Register, scorer: Scorer
    ) -> None:
        super().__init__(model.network, model.tokenizer, hardware)
        self._register, self._scorer = register, scorer

    def generate(
        self, requests: Sequence[Request], settings: TranslateSettings
    ) -> list[list[Hypothesis]]:
        return list(map(self._reranked, requests, super().generate(requests, settings)))

    def _reranked(self, request: Request, beam: list[Hypothesis]) -> list[Hypothesis]:
        texts = [self.tokenizer.decode(tokens) for tokens, _ in beam]
        scores = [log_prob / max(len(tokens), 1) for tokens, log_prob in beam]
        source = self.tokenizer.decode(request.source)
        return [
            beam[at] for at in rerank(texts, scores, self._register, self._scorer, source=source)
        ]
