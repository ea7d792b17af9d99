"""One system on one test set. Whatever several measures need is computed once."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from manyways.corpus.contrastive import is_contrastive, read_contrastive
from manyways.corpus.formats import read_pairs
from manyways.errors import InputError
from manyways.experiments.decoding import Decoder
from manyways.experiments.figures import Numbers
from manyways.grouping import group_by_length
from manyways.models.batch import Batch
from manyways.models.scoring import sentence_log_probs
from manyways.text.languages import Languages
from manyways.text.registers import REGISTERS, Register

_SCORING_TOKENS = 4096  # in a batch


class Trial:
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
    def likelihoods(self) -> Numbers:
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
                batch = Batch.of(*sides, model.tokenizer).to(hardware.device)
                log_probs, latent = sentence_log_probs(model.network, batch, posterior=True)
                kl = latent.kl if latent else torch.zeros_like(log_probs)
                terms = torch.stack([log_probs - kl, kl, batch.target.mask.sum(1)], 1)
                np.add.at(sums, np.take(rows, group), terms.cpu().numpy())
        return sums
