"""Reading and writing a folder in the format of transformers."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import logging as their_logging

from manyways.atomic import replacing
from manyways.errors import InputError, first_line
from manyways.models.network import Network
from manyways.models.pretrained.families import FAMILIES, Frame
from manyways.models.pretrained.files import CONFIG, STAGING
from manyways.models.pretrained.network import PretrainedNetwork
from manyways.models.pretrained.tokenizer import PretrainedTokenizer
from manyways.models.tags import CONTROL_TAGS, Tagging
from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages

_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def read_pretrained(
    name: str, folder: Path, wanted: Languages | None, tagging: Tagging | None
) -> tuple[PretrainedNetwork, PretrainedTokenizer]:
    """No code in the folder is run, and a .bin file may hold nothing but tensors."""
    with _quietly(), _explaining(name):
        pieces, frame = _pieces_and_frame(name, folder, wanted)
        model, loading = AutoModelForSeq2SeqLM.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            attn_implementation="eager",  # the fused kernels give no attention weights
            output_loading_info=True,
            **_SAFELY,
        )
        if missing := loading["missing_keys"]:  # transformers would leave them random
            raise ValueError(f"its weights lack {min(missing)}")
    words = _words(len(model.get_output_embeddings().weight), tagging)
    network = PretrainedNetwork(model, frame.lead).eval()
    return network, PretrainedTokenizer(pieces, frame, words, tagging)


def read_pieces(
    name: str, folder: Path, languages: Languages, tagging: Tagging | None, size: int
) -> PretrainedTokenizer:
    """Read just the tokenizer, of a model that has `size` outputs."""
    with _quietly(), _explaining(name):
        pieces, frame = _pieces_and_frame(name, folder, languages)
    return PretrainedTokenizer(pieces, frame, _words(size, tagging), tagging)


def write_pretrained(network: Network, tokenizer: Tokenizer, folder: Path) -> list[str]:
    """Return the names of the files that we will read back."""
    assert isinstance(network, PretrainedNetwork) and isinstance(tokenizer, PretrainedTokenizer)
    with _quietly(), TemporaryDirectory(prefix=STAGING, dir=folder) as staging:
        network.model.save_pretrained(staging)
        tokenizer.pieces.save_pretrained(staging)
        # A folder counts as a model once it has a configuration.
        files = sorted(Path(staging).iterdir(), key=lambda file: file.name == CONFIG)
        for file in files:
            with replacing(folder / file.name) as temporary:
                shutil.copyfile(file, temporary)  # moved, the weights would stay private
    return [file.name for file in files if file.name != "generation_config.json"]


def _pieces_and_frame(name: str, folder: Path, wanted: Languages | None) -> tuple[Any, Frame]:
    config = AutoConfig.from_pretrained(folder, **_SAFELY)
    pieces = AutoTokenizer.from_pretrained(folder, **_SAFELY)
    return pieces, FAMILIES[config.model_type](name, config, pieces, wanted)


def _words(size: int, tagging: Tagging | None) -> int:
    return size - (len(CONTROL_TAGS) if tagging else 0)


@contextmanager
def _quietly() -> Iterator[None]:
    their_logging.set_verbosity_error()
    had_bars = their_logging.is_progress_bar_enabled()
    their_logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            # Marian's tokenizer asks for a normaliser that it never calls.
            warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")
            yield
    finally:
        if had_bars:  # the switch is the hub's too
            their_logging.enable_progress_bar()


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each file format has its own
        raise InputError(
            f"Cannot open the model {name}: {first_line(error)}. Copy or download it again."
        ) from error
