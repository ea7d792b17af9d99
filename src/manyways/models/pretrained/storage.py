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

from manyways.errors import InputError, first_line
from manyways.files import replacing
from manyways.models.network import Network
from manyways.models.pretrained.families import FAMILIES
from manyways.models.pretrained.network import PretrainedNetwork
from manyways.models.pretrained.tokenizer import PretrainedTokenizer
from manyways.models.tags import CONTROL_TAGS, Tagging
from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages


def read_pretrained(
    name: str, folder: Path, wanted: Languages | None, tagging: Tagging | None
) -> tuple[PretrainedNetwork, PretrainedTokenizer]:
    """No code in the folder is run, and a .bin file may hold nothing but tensors."""
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with _quietly(), _explaining(name):
        config = AutoConfig.from_pretrained(folder, **safely)
        pieces = AutoTokenizer.from_pretrained(folder, **safely)
        frame = FAMILIES[config.model_type](name, config, pieces, wanted)
        model, loading = AutoModelForSeq2SeqLM.from_pretrained(
            folder,
            dtype=torch.float32,
            weights_only=True,
            attn_implementation="eager",  # the fused kernels give no attention weights
            output_loading_info=True,
            **safely,
        )
        if missing := loading["missing_keys"]:  # transformers would leave them random
            raise ValueError(f"its weights lack {min(missing)}")
    words = len(model.get_output_embeddings().weight) - (len(CONTROL_TAGS) if tagging else 0)
    network = PretrainedNetwork(model, frame.lead).eval()
    return network, PretrainedTokenizer(pieces, frame, words, tagging)


def write_pretrained(network: Network, tokenizer: Tokenizer, folder: Path) -> None:
    assert isinstance(network, PretrainedNetwork) and isinstance(tokenizer, PretrainedTokenizer)
    with _quietly(), TemporaryDirectory(prefix=".staging-", dir=folder) as staging:
        network.model.save_pretrained(staging)
        tokenizer.pieces.save_pretrained(staging)
        for file in Path(staging).iterdir():
            with replacing(folder / file.name) as temporary:
                shutil.copyfile(file, temporary)  # moved, the weights would stay private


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
