"""Opening an encoder from a folder or the model hub."""

import logging
from typing import Any

import torch

from manyways.errors import InputError

log = logging.getLogger(__name__)


def open_encoder(name: str, device: torch.device) -> list[Any]:
    """Return the transformer, then the modules that make a sentence vector of its states."""
    from sentence_transformers import SentenceTransformer  # takes seconds
    from transformers.utils import logging as their_logging

    their_logging.set_verbosity_error()
    their_logging.disable_progress_bar()

    def attempt(local: bool) -> list[Any]:
        # No remote code is run, and nothing is unpickled.
        options = {"use_safetensors": True, "dtype": torch.float32}
        return list(
            SentenceTransformer(
                name, device=str(device), local_files_only=local, model_kwargs=options
            )
        )

    try:
        try:
            modules = attempt(local=True)
        except OSError:
            log.info(f"Downloading the encoder {name}. This happens once.")
            their_logging.enable_progress_bar()
            modules = attempt(local=False)
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot open the encoder {name}: {reason}. Check the name and the network, give a "
            "folder with --encoder, or use --detector lexical, which needs no download."
        ) from error
    if not getattr(getattr(modules[0], "tokenizer", None), "is_fast", False) or len(modules) < 2:
        raise InputError(
            f"The encoder {name} gives no vector for each subword. Choose a BERT-like one."
        )
    return modules
