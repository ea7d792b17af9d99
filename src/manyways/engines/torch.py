"""The backend that runs a network in torch: beam search, sampling and attention."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from manyways.batches import group_by_length
from manyways.engines.protocol import Engine, Sampling, SearchSettings, Steps
from manyways.engines.seq2seq import (
    Attention,
    Request,
    Seq2SeqEngine,
    check_factor,
    check_latents,
    halving,
)
from manyways.models.batch import Batch
from manyways.models.protocol import Hypothesis, Model, run_to_end
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import pad, padded_batch, token_log_probs
from manyways.networks.folder import TranslationModel, load_model
from manyways.networks.hardware import Hardware, inference_hardware
from manyways.networks.search import Constraints, beam_steps, sample_steps
from manyways.text.languages import Languages


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    """torch needs no `workers`, since its searches can take turns at each step."""
    return torch_engine(load_model(name, languages), inference_hardware(device), str(name))


def torch_engine(model: TranslationModel, hardware: Hardware, name: str = "") -> Engine:
    backend = TorchBackend(model.network.to(hardware.device).eval(), model.tokenizer, hardware)
    return Seq2SeqEngine(backend, model.tokenizer, model.languages, model.max_source_tokens, name)


class TorchBackend:
    def __init__(self, model: Model, tokenizer: Tokenizer, hardware: Hardware) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.hardware = hardware
        # Large batches are faster, until their logits take too much memory.
        self._batch_tokens = min(max(2**26 // len(tokenizer), 4096), 16_384)

    @property
    def sampling(self) -> Sampling:
        return "latent" if self.model.latent_size else "words"

    def check(self, settings: SearchSettings) -> None:
        check_latents(settings, len(self.model.factor_sizes))

    def generate(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        with self._inferring():
            return run_to_end(self._search(requests, settings))

    def steps(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        search = self._search(requests, settings)
        while True:
            with self._inferring():  # torch keeps its modes by thread, so none may span a pause
                finished = next(search, None)
            if finished is None:
                return
            yield finished

    def next_tokens(self, request: Request, count: int) -> list[int]:
        batch = self._batch([request], [Hypothesis([*request.prefix, self.tokenizer.end], 0)])
        with self._inferring():
            logits = self.model.logits(self.model.force(batch.source, batch.inputs).hidden[0, -1])
            logits[self.tokenizer.banned] = -torch.inf
            return logits.topk(min(count, len(logits))).indices.tolist()

    def score(self, requests: Sequence[Request], targets: Sequence[Hypothesis]) -> list[float]:
        with self._inferring():
            log_probs, _ = token_log_probs(self.model, self._batch(requests, targets))
            return [
                row[len(request.prefix) :].sum().item()
                for row, request in zip(log_probs.cpu(), requests, strict=True)
            ]

    def attention(
        self, requests: Sequence[Request], targets: Sequence[Hypothesis]
    ) -> list[Attention]:
        batch = self._batch(requests, targets)
        with self._inferring():
            weights = self.model.force(batch.source, batch.inputs, attention=True).attention
        assert weights is not None
        return [
            rows[: len(target.tokens), : len(request.source)].tolist()
            for rows, request, target in zip(weights, requests, targets, strict=True)
        ]

    @contextmanager
    def _inferring(self) -> Iterator[None]:
        with torch.inference_mode(), self.hardware.autocast():
            yield

    def _search(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        check_factor(settings.factor, len(self.model.factor_sizes))
        run = self._sample if settings.sample else self._search_beam

        def search(rows: list[int]) -> Steps[list[Hypothesis]]:
            for finished in run([requests[row] for row in rows], settings):
                yield {rows[place]: found for place, found in finished.items()}

        budget = (settings.batch_tokens or self._batch_tokens) // settings.width
        for group in group_by_length([len(request.source) for request in requests], budget):
            yield from halving(search, group.tolist())

    def _search_beam(
        self, requests: list[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        source = pad([request.source for request in requests], self.tokenizer)
        constraints = self._constraints(requests)
        return beam_steps(self.model, source.to(self.hardware.device), constraints, settings.beam)

    def _sample(self, requests: list[Request], settings: SearchSettings) -> Steps[list[Hypothesis]]:
        source = pad([request.source for request in requests], self.tokenizer)
        source, constraints = source.to(self.hardware.device), self._constraints(requests)
        length = max(request.max_length for request in requests)
        if settings.sample == "words":
            uniforms = self._draw(requests, lambda random: random.random(length, np.float32))
            steps = sample_steps(
                self.model,
                source,
                constraints,
                uniforms=uniforms,
                temperature=settings.temperature,
                min_p=settings.min_p,
            )
        else:
            shape = (length + 1, self.model.latent_size)
            noise = self._draw(requests, lambda random: random.standard_normal(shape, np.float32))
            noise *= self._noise_scales(settings)
            steps = self._rescore(
                requests, sample_steps(self.model, source, constraints, noise=noise)
            )
        return ({row: [found] for row, found in finished.items()} for finished in steps)

    def _noise_scales(self, settings: SearchSettings) -> Tensor:
        """(Z,): the temperature, but 0 for the factors that stay at their means."""
        scales = [
            settings.latent_temperature if settings.factor in (None, factor) else 0.0
            for factor, size in enumerate(self.model.factor_sizes, 1)
            for _ in range(size)
        ]
        return torch.tensor(scales, device=self.hardware.device)

    def _rescore(self, requests: list[Request], steps: Steps[Hypothesis]) -> Steps[Hypothesis]:
        """Score at the prior means, as the beam does: given its own z, any sample looks sure."""
        samples: dict[int, Hypothesis] = {}
        for finished in steps:
            samples |= finished
            yield {}
        found = [samples[row] for row in range(len(requests))]
        log_probs = self.score(requests, found)
        yield dict(enumerate(map(Hypothesis, (one.tokens for one in found), log_probs)))

    def _draw(
        self, requests: list[Request], draw: Callable[[np.random.Generator], np.ndarray]
    ) -> Tensor:
        rows = [draw(np.random.default_rng(request.seed)) for request in requests]
        return torch.from_numpy(np.stack(rows)).to(self.hardware.device)

    def _constraints(self, requests: list[Request]) -> Constraints:
        tokenizer, device = self.tokenizer, self.hardware.device
        limits = torch.tensor([request.max_length for request in requests], device=device)
        limits = limits.clamp(max=self.model.max_tokens - 1)
        prefixes = None
        if any(request.prefix for request in requests):
            prefixes = pad([request.prefix for request in requests], tokenizer).to(device)
        return Constraints(tokenizer.start, tokenizer.end, tokenizer.banned, limits, prefixes)

    def _batch(self, requests: Sequence[Request], targets: Sequence[Hypothesis]) -> Batch:
        sources = [request.source for request in requests]
        tokens = [target.tokens for target in targets]
        return padded_batch(sources, tokens, self.tokenizer).to(self.hardware.device)
