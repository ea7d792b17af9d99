"""The backend that runs a model in CTranslate2, and the choice of its device and threads."""

import ctypes
import itertools
import json
import logging
import math
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import ctranslate2

from manyways.batches import group_by_length
from manyways.engines.protocol import (
    STEP_SECONDS,
    Engine,
    Sampling,
    SearchSettings,
    Steps,
    work_level,
)
from manyways.engines.seq2seq import Attention, Request, Seq2SeqEngine, halving
from manyways.errors import InputError, first_line
from manyways.models.folder import ExportedModel, find_model, load_exported
from manyways.models.manifest import ExportedManifest
from manyways.models.protocol import Hypothesis, run_to_end
from manyways.stored import explain_damage
from manyways.text.languages import Languages

if TYPE_CHECKING:
    from manyways.networks.hardware import Hardware

log = logging.getLogger(__name__)

_FRAMED = {"return_end_token": True, "max_input_length": 0}  # as our own search frames a sentence
# Source tokens times the beam. A CPU's steps have little overhead, so more would only add padding.
_BATCH_TOKENS = {"cpu": 4096, "cuda": 16_384}
# A search cannot be stopped, so a server's are small: tokens times the bytes of the weights are at
# most this, which is about a second of one core. Below the floor, a search is hardly quicker.
_SERVED_WORK, _MIN_SERVED_TOKENS = 2**35, 256
_MAX_PARALLEL = 4  # batches; further cores share the work of each
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd")  # NVIDIA's and AMD's, on Linux


class Device(NamedTuple):
    kind: str = "cpu"
    number: int = 0
    precision: str = "default"  # as the weights are stored

    def __str__(self) -> str:
        return f"cuda:{self.number}" if self.kind == "cuda" else self.kind


class DeviceError(Exception):
    """CTranslate2 cannot use a GPU that is there. The message is a clause that says why."""


def choose_device(name: str, *, exact: bool = False) -> Device | None:
    """Return None for a name that is no device of CTranslate2's. `exact` keeps to fp32."""
    count = 0 if name == "cpu" else ctranslate2.get_cuda_device_count()
    if name != "cpu" and not count and any(Path(driver).exists() for driver in _GPU_DRIVERS):
        raise DeviceError("CTranslate2 was built without support for this GPU")
    if name == "cpu" or (name == "auto" and not count):
        has_int8 = "int8" in ctranslate2.get_supported_compute_types("cpu")
        return Device("cpu", 0, "int8" if has_int8 and not exact else "float32")
    if not (named := re.fullmatch(r"auto|cuda(?::([0-9]+))?", name)):
        return None
    if (number := int(named[1] or os.environ.get("LOCAL_RANK", 0))) >= count:
        return None
    try:  # fp16 overflows in T5
        has_bf16 = "bfloat16" in ctranslate2.get_supported_compute_types("cuda", number)
    except (RuntimeError, ValueError) as error:
        raise DeviceError(f"CTranslate2 cannot use the GPU ({first_line(error)})") from error
    return Device("cuda", number, "bfloat16" if has_bf16 and not exact else "float32")


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    """Open an exported model, which has no other engine to fall back on."""
    name, folder, manifest = find_model(name, languages)
    assert isinstance(manifest, ExportedManifest)
    model = load_exported(name, folder, manifest)
    try:
        if not (chosen := choose_device(device)):
            gpus = (f"cuda:{number}" for number in range(ctranslate2.get_cuda_device_count()))
            present = ", ".join(["auto", "cpu", *gpus])
            raise InputError(f"No device {device!r} here. Choose from: {present}.")
        backend = CTranslate2Backend(model, chosen._replace(precision="default"), workers)
    except DeviceError as error:
        if device != "auto":
            raise InputError(f"{error}. Use --device cpu, or the model's original.") from error
        log.info(f"Translating on the CPU, since {error}.")
        backend = CTranslate2Backend(model, Device(), workers)
    return Seq2SeqEngine(backend, model.tokenizer, model.languages, model.max_source_tokens, name)


def exported_engine(model: ExportedModel, hardware: "Hardware") -> Engine:
    try:
        backend = CTranslate2Backend(
            model, Device(hardware.device.type, hardware.device.index or 0)
        )
    except DeviceError as error:
        log.info(f"Translating on the CPU, since {error}.")
        backend = CTranslate2Backend(model, Device())
    return Seq2SeqEngine(backend, model.tokenizer, model.languages, model.max_source_tokens)


class CTranslate2Backend:
    # CTranslate2 has one random stream, so a draw would depend on its batch.
    sampling: Sampling | None = None

    def __init__(self, model: ExportedModel, device: Device, workers: int = 1) -> None:
        """Each of the `workers` searches for one `work_level`, and the last for all the rest."""
        folder, tokenizer = model.folder, model.tokenizer
        self._sources, self._targets = _vocabularies(folder)
        self._ids = {piece: index for index, piece in enumerate(self._targets)}
        self._end = tokenizer.end
        self._filler = tokenizer.encode_source("Yes.")  # a source that is soon translated
        self._reads_attention = model.is_pretrained  # see `PretrainedNetwork.force`
        # A pretrained model may have no more positions than this: see `networks.folder`.
        self._max_length = 4 * model.max_source_tokens - 1 if model.is_pretrained else sys.maxsize
        with explain_damage(folder / "config.json") as path:
            first = self._ids[json.loads(path.read_bytes())["decoder_start_token"]]
        # M2M100 starts from the end token, and is then given its language.
        self._lead = [] if first == tokenizer.start else [tokenizer.start]
        self._is_on_cpu = device.kind == "cpu"
        self._batch_tokens = _BATCH_TOKENS[device.kind]
        if workers > 1 and self._is_on_cpu:
            with explain_damage(folder / "model.bin") as path:
                fitting = _SERVED_WORK // max(path.stat().st_size, 1)
            self._batch_tokens = min(max(fitting, _MIN_SERVED_TOKENS), self._batch_tokens)
        # Cores do more with a batch each than with a share of one.
        cores = _count_cores() if device.kind == "cpu" else 1
        threads = math.ceil(cores / _MAX_PARALLEL)
        self._parallel = cores // threads
        searches = [self._parallel] * workers
        if workers > 1:  # small work may prove slow, or be dropped, and then keeps its threads
            searches[0] *= 2
        self._workers = [ThreadPoolExecutor(count, "manyways-ctranslate2") for count in searches]
        options = {
            "device": device.kind,
            "device_index": device.number,
            "compute_type": device.precision,
            "inter_threads": sum(searches) + (workers > 1),  # and one for alignment
            "intra_threads": threads,
        }

        def open_model() -> ctranslate2.Translator:
            # It sets the OpenMP threads of whichever thread opens it, and torch would obey that.
            return self._workers[0].submit(ctranslate2.Translator, str(folder), **options).result()

        if device.kind == "cpu":
            with explain_damage(folder / "model.bin"):
                self._translator = open_model()
            return
        try:  # cuBLAS is loaded only by the first product
            _preload_cublas()
            self._translator = open_model()
            self._run([Request([self._end])], 1)
        except (RuntimeError, ValueError) as error:
            raise DeviceError(f"CTranslate2 cannot use the GPU ({first_line(error)})") from error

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
        """CTranslate2 cannot pause a beam search, so it runs in the background while a step waits.

        Only a step starts a search, so the work pauses or ends once those under way are done.
        """

        def search(rows: list[int]) -> Steps[list[Hypothesis]]:
            beams = self._search([requests[row] for row in rows], settings)
            yield dict(zip(rows, beams, strict=True))

        # The longest go first, so that the cores finish together.
        batches = (halving(search, rows) for rows in reversed(self._group(requests, settings)))
        running = set(map(self._start, itertools.islice(batches, self._parallel)))
        try:
            while running:
                done, running = wait(running, STEP_SECONDS, FIRST_COMPLETED)
                found = {row: beam for one in done for row, beam in one.result().items()}
                running.update(map(self._start, itertools.islice(batches, len(done))))
                yield found
        finally:  # the caller may drop the search
            for batch in running:
                batch.cancel()

    def next_tokens(self, request: Request, count: int) -> list[int]:
        count, place = min(count, len(self._targets)), len(request.prefix)
        (result,) = self._run([request], place + 1, return_alternatives=True, num_hypotheses=count)
        return [self._ids[pieces[len(self._lead) + place]] for pieces in result.hypotheses]

    def score(self, requests: Sequence[Request], targets: Sequence[Hypothesis]) -> list[float]:
        results = self._translator.score_batch(
            [self._source(request) for request in requests],
            [self._target(target.tokens[:-1]) for target in targets],  # it adds the end token
            max_input_length=0,
            max_batch_size=self._batch_tokens // 4,  # it holds the logits of all positions
            batch_type="tokens",
        )
        return [
            sum(result.log_probs[len(self._lead) + len(request.prefix) :])
            for request, result in zip(requests, results, strict=True)
        ]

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

    def _start(self, batch: Steps[list[Hypothesis]]) -> Future[dict[int, list[Hypothesis]]]:
        worker = self._workers[min(work_level.get(), len(self._workers) - 1)]
        return worker.submit(lambda: {row: beam for step in batch for row, beam in step.items()})

    def _group(self, requests: Sequence[Request], settings: SearchSettings) -> list[list[int]]:
        """Return the rows of each batch, the shortest first."""
        lengths = [self._padded(len(request.source)) for request in requests]
        budget = (settings.batch_tokens or self._batch_tokens) // settings.width
        if not self._is_on_cpu:
            return [group.tolist() for group in group_by_length(lengths, budget)]
        share, groups = math.ceil(len(requests) / self._parallel), []
        order = sorted(range(len(requests)), key=lengths.__getitem__)
        for length, alike in itertools.groupby(order, lengths.__getitem__):
            rows = list(alike)
            count = math.ceil(len(rows) / max(min(budget // length, share), 1))
            groups += [rows[start::count] for start in range(count)]
        return groups

    def _search(self, batch: list[Request], settings: SearchSettings) -> list[list[Hypothesis]]:
        width = settings.width
        options: dict[str, Any] = {"beam_size": width, "num_hypotheses": width}
        if settings.sample:  # no more words than this can all be as likely as `min_p`
            words = min(math.ceil(1 / settings.min_p), len(self._targets)) if settings.min_p else 0
            options |= {"sampling_topk": words, "sampling_temperature": settings.temperature}
        limits = [min(request.max_length, self._max_length) for request in batch]
        longest = max(len(request.source) for request in batch)
        padded = (self._filler + [self._end] * self._padded(longest))[: self._padded(longest)]
        filler = Request(padded, max((request.prefix for request in batch), key=len))
        if len(padded) > longest:  # CTranslate2 pads only to the longest source
            batch = [*batch, filler]
        limit = min(filler.max_length, self._max_length)
        results = self._run(batch, limit, return_scores=True, **options)
        return [
            [
                self._hypothesis(pieces, score, limit)
                for pieces, score in zip(result.hypotheses, result.scores, strict=True)
            ]
            for result, limit in zip(results, limits, strict=False)
        ]

    def _padded(self, length: int) -> int:
        """Return the length to which a source is padded, whatever else is in its batch.

        Padding changes the last bits of a sum, and rounding to int8 magnifies that until some
        lines have other words. A GPU's sums depend on the batch anyway.
        """
        step = 8 if length <= 48 else 16 if length <= 96 else 32
        padded = math.ceil(length / step) * step
        return max(length, min(padded, self._max_length)) if self._is_on_cpu else length

    def _run(self, batch: Sequence[Request], limit: int, **options: Any) -> list[Any]:
        prefixes = [self._target(request.prefix) for request in batch]
        return self._translator.translate_batch(
            [self._source(request) for request in batch],
            prefixes if any(prefixes) else None,
            max_decoding_length=len(self._lead) + limit,
            **_FRAMED | options,
        )

    def _source(self, request: Request) -> list[str]:
        return [self._sources[token] for token in request.source]

    def _target(self, tokens: Sequence[int]) -> list[str]:
        return [self._targets[token] for token in (*self._lead, *tokens)]

    def _hypothesis(self, pieces: list[str], score: float, limit: int) -> Hypothesis:
        tokens = [self._ids[piece] for piece in pieces[len(self._lead) :][:limit]]
        if tokens[-1] != self._end:  # cut off
            tokens = [*tokens[: limit - 1], self._end]
        return Hypothesis(tokens, score * (len(self._lead) + len(tokens)))  # their score is a mean


def _vocabularies(folder: Path) -> tuple[list[str], list[str]]:
    """Return the names of the source's tokens, and of the target's."""

    def read(side: str) -> list[str]:
        with explain_damage(folder / f"{side}_vocabulary.json") as path:
            return list(json.loads(path.read_bytes()))

    if (folder / "source_vocabulary.json").exists():
        return read("source"), read("target")
    return (shared := read("shared")), shared


def _count_cores() -> int:
    """OMP_NUM_THREADS limits them, as it does for torch."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    allowed = getattr(os, "sched_getaffinity", None)  # only some systems have it
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def _preload_cublas() -> None:
    """pip puts NVIDIA's libraries where the system's loader does not look."""
    for entry in sys.path:
        for library in sorted(Path(entry).glob("nvidia/cublas/lib/libcublas*.so.*"), reverse=True):
            with suppress(OSError):
                ctypes.CDLL(str(library))
