"""The choice between CTranslate2 and torch, for a model that was not exported.

CTranslate2 runs every model that it can, from a conversion that is made once and cached. Then
neither torch nor transformers is imported, unless a request asks for samples.
"""

import functools
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import ctranslate2
from pydantic import TypeAdapter

from manyways.engines.cache import cached_folder, fingerprint
from manyways.engines.ctranslate2 import CTranslate2Backend, Device, DeviceError, choose_device
from manyways.engines.protocol import Engine, Sampling, SearchSettings, Steps
from manyways.engines.seq2seq import Backend, Request, Seq2SeqEngine, check_latents
from manyways.errors import InputError, JobError, first_line
from manyways.models.families import Frame
from manyways.models.folder import ExportedModel, ModelFolder, find_model, load_tokenizer
from manyways.models.manifest import NativeManifest
from manyways.models.pretrained_tokenizer import PretrainedTokenizer
from manyways.models.protocol import Hypothesis
from manyways.models.stored_pieces import read_pieces, write_pieces
from manyways.models.tokenizer import Tagging, Tokenizer
from manyways.stored import digest_of
from manyways.text.languages import Languages

if TYPE_CHECKING:
    from manyways.networks.folder import TranslationModel

log = logging.getLogger(__name__)

_CHOICES = ("auto", "float32", "torch")  # of MANYWAYS_ENGINE
# The code that shapes a conversion. Unlike a version number, its digest follows a checkout too.
_CONVERTERS = (
    "engines/export.py",
    "models/families.py",
    "models/native_tokenizer.py",
    "models/pretrained_tokenizer.py",
    "models/stored_pieces.py",
    "networks/pretrained.py",
)
_FRAMING = "framing.json"


class _Framing(NamedTuple):
    """What a pretrained model's tokenizer needs beside its pieces, for one pair of languages."""

    frame: Frame
    size: int
    tagging: Tagging | None
    max_source_tokens: int


class _ConversionError(Exception):
    """The model is sound, but CTranslate2 cannot take it."""


def load(name: str | Path, languages: Languages | None, device: str, workers: int) -> Engine:
    choice = os.environ.get("MANYWAYS_ENGINE", "").strip().lower() or "auto"
    if choice not in _CHOICES:
        raise InputError(f"MANYWAYS_ENGINE is {choice!r}. Choose from: {', '.join(_CHOICES)}.")
    found = find_model(name, languages, verify=False)  # the weights are checked when they are read
    if choice != "torch" and _is_convertible(found):
        try:
            if chosen := choose_device(device, exact=choice == "float32"):
                return _converted_engine(found, languages, chosen, workers)
        except DeviceError as error:
            if device == "auto" and not _torch_has_gpu():
                log.info(f"Translating on the CPU, since {error}.")
                return load(name, languages, "cpu", workers)
            log.info(f"Translating with torch, since {error}.")
        except (_ConversionError, OSError) as error:
            log.warning(
                f"Translating with torch, which is slower, since {name} could not be converted "
                f"for CTranslate2: {first_line(error)}."
            )
    from manyways.engines import torch

    return torch.load(name, languages, device, workers)


def _is_convertible(found: ModelFolder) -> bool:
    if not isinstance(found.manifest, NativeManifest):
        return True
    return found.manifest.network.arch == "transformer" and found.manifest.network.latent == "none"


def _torch_has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def _converted_engine(
    found: ModelFolder, wanted: Languages | None, device: Device, workers: int
) -> Engine:
    marks = fingerprint(found.path)
    code = [digest_of(Path(__file__).parents[1] / file) for file in _CONVERTERS]
    recipe = [ctranslate2.__version__, code, marks]

    def read_original() -> "TranslationModel":
        from manyways.networks.folder import load_model

        model = load_model(found.name, wanted)
        if fingerprint(found.path) != marks:
            raise _ConversionError("it changed while it was read")
        return model

    original = functools.cache(read_original)

    def convert(folder: Path) -> None:
        from manyways.engines.export import write_network

        model = original()
        original.cache_clear()  # quantising overwrites the weights
        try:
            write_network(model, folder, device.precision)
        except (ValueError, TypeError, LookupError, AttributeError, RuntimeError) as error:
            raise _ConversionError(first_line(error)) from error

    def open_sampler() -> Backend:
        from manyways.engines.torch import TorchBackend
        from manyways.networks.hardware import inference_hardware

        try:
            model = read_original()
        except _ConversionError:
            raise JobError(f"Model {found.name} has changed. Load it again.") from None
        hardware = inference_hardware(str(device) if _torch_has_gpu() else "cpu")
        return TorchBackend(model.network.to(hardware.device).eval(), model.tokenizer, hardware)

    tokenizer, languages, limit = _read_tokenizer(found, [*recipe, wanted], original)
    with cached_folder([*recipe, device.precision], convert) as folder:
        model = ExportedModel(folder, tokenizer, languages, limit, tokenizer.is_pretrained)
        backend = ConvertedBackend(model, device, workers, open_sampler)
    original.cache_clear()
    return Seq2SeqEngine(backend, tokenizer, languages, limit, found.name)


def _read_tokenizer(
    found: ModelFolder, recipe: object, original: Callable[[], "TranslationModel"]
) -> tuple[Tokenizer, Languages, int]:
    """Return it with the model's languages, and the most tokens in a source."""
    if isinstance(manifest := found.manifest, NativeManifest):
        native = load_tokenizer(found.path, manifest.tagging, manifest.network.vocabulary)
        return native, manifest.languages, manifest.max_source_tokens
    framings = TypeAdapter(_Framing)

    def write(folder: Path) -> None:
        tokenizer, limit = original().tokenizer, original().max_source_tokens
        assert isinstance(tokenizer, PretrainedTokenizer)
        write_pieces(tokenizer.pieces, folder)
        framing = _Framing(tokenizer.frame, len(tokenizer), tokenizer.tagging, limit)
        (folder / _FRAMING).write_bytes(framings.dump_json(framing))

    with cached_folder(recipe, write) as folder:
        frame, size, tagging, limit = framings.validate_json((folder / _FRAMING).read_bytes())
        tokenizer = PretrainedTokenizer.of_size(read_pieces(folder), frame, size, tagging)
    return tokenizer, frame.languages, limit


class ConvertedBackend(CTranslate2Backend):
    """Leaves samples to torch, where a seed repeats them whatever their batch."""

    sampling: Sampling | None = "words"

    def __init__(
        self, model: ExportedModel, device: Device, workers: int, sampler: Callable[[], Backend]
    ) -> None:
        super().__init__(model, device, workers)
        self._sampler = functools.cache(sampler)
        if workers > 1:  # a server may outlive the model's files, and no request should wait
            self._sampler()

    def check(self, settings: SearchSettings) -> None:
        check_latents(settings, factors=0)

    def steps(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        if not (settings.sample and requests):
            return super().steps(requests, settings)
        return self._sampler().steps(requests, settings)
