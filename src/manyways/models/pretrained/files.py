"""The files of a Hugging Face model, and whether a folder has them."""

import json
import re
from pathlib import Path

from manyways.errors import InputError
from manyways.stored import digest_of

CONFIG = "config.json"
STAGING = ".staging-"  # begins the name of a folder that transformers is writing into
OWN_NAMES = (CONFIG, "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.json")
_FAMILIES = {"marian": "Marian (OPUS-MT)", "t5": "T5", "m2m_100": "M2M100 or NLLB"}
VOCABULARIES = ("tokenizer.json", "*.model", "*.spm")
# Best first. Each is one file, or shards and their index.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


def missing_from(folder: Path) -> str | None:
    """Name what a folder lacks. Without a vocabulary, transformers would make up an empty one."""
    if not any(any(folder.glob(pattern)) for pattern in VOCABULARIES):
        return "tokenizer"
    whole = (pattern.replace("*", "") + end for pattern in WEIGHTS for end in ("", ".index.json"))
    return None if any((folder / name).exists() for name in whole) else "weights"


def check_downloaded(folder: Path) -> None:
    """In the hub's cache, a large file is a link to one that is named by its SHA-256."""
    for path in filter(Path.is_symlink, folder.iterdir()):
        blob = path.readlink()
        is_used = any(map(path.match, (*WEIGHTS, *VOCABULARIES))) and path.suffix != ".json"
        is_named = blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name)
        if is_used and is_named and path.is_file() and digest_of(path) != blob.name:
            raise InputError(
                f"{path.resolve()} is damaged: it does not match its SHA-256 digest. "
                f"Delete it, and the model's {path.name} is downloaded again."
            )


def check_family(name: str, config: Path) -> None:
    try:
        kind = json.loads(config.read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{config} is damaged. Copy or download the model again.") from None
    if str(kind) not in _FAMILIES:
        raise InputError(
            f"Model {name} is of the type {kind}, which manyways cannot translate with. "
            f"Choose one of these families: {', '.join(_FAMILIES.values())}."
        )
