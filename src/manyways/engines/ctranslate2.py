"""The backend that runs an exported model in CTranslate2."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

from manyways.batches import group_by_length
from manyways.engines.protocol import Engine, SearchSettings, Steps, wait_in_steps
from manyways.engines.seq2seq import LACK_OF_MEMORY, Attention, Request, Seq2SeqEngine
from manyways.errors import InputError, require_extra
from manyways.models.folder import ExportedModel, find_model, load_exported
from manyways.models.manifest import ExportedManifest
from manyways.networks.hardware import Hardware, explain_out_of_memory, inference_hardware
from manyways.networks.search import Hypothesis, run_to_end
from manyways.stored import explain_damage
from manyways.text.languages import Languages

_FRAMED = {"return_end_token": True, "max_input_length": 0}  # as our own search frames a sentence
_BATCH_TOKENS = 4096  # its steps have little overhead, so larger batches only add padding


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    name, folder, manifest = find_model(name, languages)
    assert isinstance(manifest, ExportedManifest)
    model = load_exported(name, folder, manifest)
    return exported_engine(model, inference_hardware(device), workers)


def exported_engine(model: ExportedModel, hardware: Hardware, workers: int = 1) -> Engine:
    backend = CTranslate2Backend(model, hardware, workers)
    return Seq2SeqEngine(backend, model.tokenizer, model.languages, model.max_source_tokens)


class CTranslate2Backend:
    sampling = None  # CTranslate2 has one random stream, so a draw would depend on its batch

    def __init__(self, model: ExportedModel, hardware: Hardware, workers: int = 1) -> None:
        """As many searches as there are `workers` can run at once. They share the weights."""
        require_extra("An exported model", "export", "ctranslate2")
        import ctranslate2

        folder, device, tokenizer = model.folder, hardware.device, model.tokenizer
        self._sources, self._targets = (_vocabulary(folder, side) for side in ("source", "target"))
        self._ids = {piece: index for index, piece in enumerate(self._targets)}
        self._end = tokenizer.end
        self._reads_attention = model.is_pretrained  # see `PretrainedNetwork.force`
        with explain_damage(folder / "config.json") as path:
            first = self._ids[json.loads(path.read_bytes())["decoder_start_token"]]
        # M2M100 starts from the end token, and is then given its language.
        self._lead = [] if first == tokenizer.start else [tokenizer.start]
        with explain_damage(folder / "model.bin"):
            self._translator = ctranslate2.Translator(
                str(folder),
                device.type,
                device_index=device.index or 0,
                inter_threads=workers,
                intra_threads=torch.get_num_threads(),
            )
        self._callers = ThreadPoolExecutor(workers, "manyways-ctranslate2")

    def check(self, settings: SearchSettings) -> None:
        if settings.sample == "latent" or settings.factor:
            raise InputError("An exported model has no latent variables. Use --sample words.")
        if settings.sample and settings.seed is not None:
            raise InputError(
                "An exported model cannot repeat its samples. "
                "Leave out --seed, or use the model that it was made from."
            )

    def generate(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        return run_to_end(self.steps(requests, settings))

    def steps(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        """CTranslate2 cannot pause a batch, so it runs in the background while a step waits."""
        width = settings.width
        options: dict[str, Any] = {"beam_size": width, "num_hypotheses": width}
        if settings.sample:  # no more words than this can all be as likely as `min_p`
            words = min(math.ceil(1 / settings.min_p), len(self._targets)) if settings.min_p else 0
            options |= {"sampling_topk": words, "sampling_temperature": settings.temperature}
        lengths = [len(request.source) for request in requests]
        budget = (settings.batch_tokens or _BATCH_TOKENS) // width
        for group in group_by_length(lengths, budget):
            batch = [requests[index] for index in group]
            limit = max(request.max_length for request in batch)
            running = self._callers.submit(self._run, batch, limit, return_scores=True, **options)
            yield from wait_in_steps(running)
            yield {
                int(index): [
                    self._hypothesis(pieces, score, request)
                    for pieces, score in zip(result.hypotheses, result.scores, strict=True)
                ]
                for index, request, result in zip(group, batch, running.result(), strict=True)
            }

    def attention(
        self, requests: Sequence[Request], targets: Sequence[Hypothesis]
    ) -> list[Attention]:
        forced = [
            request._replace(prefix=target.tokens[:-1])
            for request, target in zip(requests, targets, strict=True)
        ]
        limit = max(len(target.tokens) for target in targets)
        matrices = []
        for request, result in zip(
            forced, self._run(forced, limit, beam_size=1, return_attention=True), strict=True
        ):
            rows = result.attention[0][len(self._lead) :][: len(request.prefix) + 1]
            matrices.append([*rows[1:], rows[-1]] if self._reads_attention else rows)
        return matrices

    def _run(self, batch: Sequence[Request], limit: int, **options: Any) -> list[Any]:
        sources = [[self._sources[token] for token in request.source] for request in batch]
        prefixes = [
            [self._targets[token] for token in (*self._lead, *request.prefix)] for request in batch
        ]
        with explain_out_of_memory(LACK_OF_MEMORY):
            return self._translator.translate_batch(
                sources,
                prefixes if any(prefixes) else None,
                max_decoding_length=len(self._lead) + limit,
                **_FRAMED | options,
            )

    def _hypothesis(self, pieces: list[str], score: float, request: Request) -> Hypothesis:
        tokens = [self._ids[piece] for piece in pieces[len(self._lead) :][: request.max_length]]
        if tokens[-1] != self._end:  # cut off
            tokens = [*tokens[: request.max_length - 1], self._end]
        return Hypothesis(tokens, score * len(pieces))  # their score is a mean


def _vocabulary(folder: Path, side: str) -> list[str]:
    own = folder / f"{side}_vocabulary.json"
    with explain_damage(own if own.exists() else folder / "shared_vocabulary.json") as path:
        return list(json.loads(path.read_bytes()))
