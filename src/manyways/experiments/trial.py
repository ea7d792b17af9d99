"""One system on one test set: how it gets its outputs, and what measures share."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, ValidationInfo, field_validator

from manyways.batches import group_by_length
from manyways.corpus.contrastive import is_contrastive, read_contrastive
from manyways.engines.protocol import (
    Candidate,
    Engine,
    Matrix,
    SearchSettings,
    SourceSegment,
    Words,
)
from manyways.engines.registry import engine_for
from manyways.errors import InputError
from manyways.formality.nbest import RerankSettings, rank
from manyways.formality.protocol import Scorer
from manyways.formality.rewrites import read_rewrites
from manyways.formality.scorers import LabellerSettings, choose_scorer
from manyways.formats.registry import read_pairs
from manyways.models.folder import ExportedModel
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import AnyModel, TranslationModel
from manyways.networks.hardware import Hardware
from manyways.text.languages import REGISTERS, Languages, Register
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator

_SCORING_TOKENS = 4096  # in a batch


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
    """The ways in which a system can get outputs from its model."""

    def __init__(
        self, model: AnyModel | Engine, hardware: Hardware, settings: DecodeSettings
    ) -> None:
        self._model, self.hardware, self.settings = model, hardware, settings
        self._engine = model if isinstance(model, Engine) else engine_for(model, hardware)
        self._translator = Translator(self._engine)

    @property
    def model(self) -> TranslationModel:
        if isinstance(self._model, Engine):
            raise InputError("An outside system has no likelihood. Leave it out of this test.")
        if isinstance(self._model, ExportedModel):
            raise InputError(
                "An exported model gives no likelihood and no whole beam. "
                "Give the model it was made from."
            )
        return self._model

    @property
    def _beam_engine(self) -> Engine:
        """An engine that gives its whole beam, which an exported model's does not."""
        is_outside = isinstance(self._model, Engine)
        return self._engine if is_outside else engine_for(self.model, self.hardware)

    def outputs(
        self, texts: Sequence[str], register: Register | None, *, restyle: bool
    ) -> list[list[str]]:
        """Return each text's outputs, the main one first."""
        settings, translator = self.settings, self._translator
        if register and settings.control == "rerank":
            translator = Translator(_RerankingEngine(self._beam_engine, register, self._scorer))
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
        segments = [SourceSegment(text, register, rewrite=restyle) for text in texts]
        beams = self._beam_engine.translate(segments, self.settings)
        return [[one.text for one in beam[: self.settings.outputs]] for beam in beams]

    @cached_property
    def _scorer(self) -> Scorer:
        rewrites = list(read_rewrites(self.settings.rewrites)) if self.settings.rewrites else []
        samples = [one.formal for one in rewrites], [one.informal for one in rewrites]
        return choose_scorer(
            self.settings.scorer, self._engine.languages, samples=samples, prefix="decode.scorer."
        )


class _RerankingEngine(Engine):
    """Orders each of another engine's beams by formality, with no help from its model."""

    def __init__(self, engine: Engine, register: Register, scorer: Scorer) -> None:
        self.languages, self.vocabulary = engine.languages, engine.vocabulary
        self.capabilities = engine.capabilities._replace(formality=False, scoring=False)
        self._engine, self._register, self._scorer = engine, register, scorer

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        return list(map(self._rerank, segments, self._engine.translate(segments, settings)))

    def check(self, settings: SearchSettings) -> None:
        self._engine.check(settings)

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        return self._engine.align(pairs)

    def _rerank(self, segment: SourceSegment, beam: list[Candidate]) -> list[Candidate]:
        texts, scores = [one.text for one in beam], [one.score for one in beam]
        ranked = rank(texts, scores, self._register, self._scorer, RerankSettings(), segment.text)
        return [beam[at] for at in ranked.order]


class Trial:
    """One system on one test set. Whatever several measures need is computed once."""

    def __init__(
        self, corpus: Path, languages: Languages, decoder: Decoder | None, restyle: Register | None
    ) -> None:
        self.language = languages.target
        self._decoder, self._restyle = decoder, restyle
        self.contrasts = (
            read_contrastive(corpus, languages) if is_contrastive(corpus, languages) else []
        )
        pairs = [] if self.contrasts else list(read_pairs(corpus, languages))
        self.sources = [row.source for row in self.contrasts] or [pair.source for pair in pairs]
        self._targets = [pair.targets for pair in pairs]
        self.decoded: dict[Register | None, list[list[str]]] = {}

    def references(self, register: Register | None = None) -> list[tuple[str, ...]]:
        """A plain corpus has the same references for both registers."""
        registers = [register] if register else REGISTERS
        return self._targets or [tuple(map(row.reference, registers)) for row in self.contrasts]

    def outputs(self, register: Register | None = None) -> list[list[str]]:
        if self._decoder is None or self._decoder.settings.control == "none":
            register = None  # one decoding serves for both
        if register not in self.decoded:
            self.decoded[register] = self.decode(self.sources, register)
        return self.decoded[register]

    def firsts(self, register: Register | None = None) -> list[str]:
        return [texts[0] for texts in self.outputs(register)]

    def decode(self, texts: Sequence[str], register: Register | None) -> list[list[str]]:
        if self._decoder is None:
            return [[text] for text in texts]
        return self._decoder.outputs(texts, register or self._restyle, restyle=bool(self._restyle))

    @cached_property
    def likelihoods(self) -> NDArray[np.float64]:
        """(sentences, 3): the ELBO, KL and tokens of each one's references."""
        if self._decoder is None:
            raise InputError("A system that copies has no likelihood. Leave it out of this test.")
        model, hardware = self._decoder.model, self._decoder.hardware
        rows, sources, targets = [], [], []
        for row, references in enumerate(self.references()):
            for reference in references:
                rows.append(row)
                sources.append(model.tokenizer.encode_source(self.sources[row]))
                targets.append(model.tokenizer.encode_target(reference))
        lengths = list(map(max, map(len, sources), map(len, targets)))
        sums = np.zeros((len(self.sources), 3))
        with torch.no_grad(), hardware.autocast(), hardware.seeded(0):
            for group in group_by_length(lengths, _SCORING_TOKENS):
                sides = [sources[at] for at in group], [targets[at] for at in group]
                batch = padded_batch(*sides, model.tokenizer).to(hardware.device)
                log_probs, latent = sentence_log_probs(model.network, batch, posterior=True)
                kl = latent.kl if latent else torch.zeros_like(log_probs)
                terms = torch.stack([log_probs - kl, kl, batch.target.mask.sum(1)], 1)
                np.add.at(sums, np.take(rows, group), terms.cpu().numpy())
        return sums
