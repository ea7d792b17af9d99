"""Getting the files that a model needs from the Hugging Face hub, and no others."""

import fnmatch
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info, try_to_load_from_cache

from manyways.errors import InputError
from manyways.hub import cached_or_downloaded
from manyways.models.naming import OPUS_MT
from manyways.models.pretrained.files import (
    CONFIG,
    VOCABULARIES,
    WEIGHTS,
    check_family,
    missing_from,
)

_SETTINGS = ("*vocab.json", "*_config.json", "special_tokens_map.json", "added_tokens.json")
_TIMEOUT = 30  # seconds


def fetch(name: str) -> Path:
    """Return the folder of the hub's model `name`. Once it is there, no host is contacted."""

    def attempt(local: bool) -> Path:
        if not local:
            return _download(name)
        config = try_to_load_from_cache(name, CONFIG)
        if not isinstance(config, str) or missing_from(Path(config).parent):
            raise FileNotFoundError(name)
        return Path(config).parent

    otherwise = "Or give a model's folder; docs/pretrained.md says how."
    if name.startswith(OPUS_MT):  # the user may have named only the languages
        otherwise = "Or name a folder or another model: facebook/m2m100_418M has 100 languages."
    return cached_or_downloaded(f"the model {name}", attempt, otherwise)


def _download(name: str) -> Path:
    # Without a network this fails at once, where list_repo_files retries for half a minute.
    listed = model_info(name, timeout=_TIMEOUT).siblings or []
    files = [file.rfilename for file in listed if "/" not in file.rfilename]
    if CONFIG not in files:
        raise InputError(f"{name} has no {CONFIG}. Name a model in the format of transformers.")
    config = Path(hf_hub_download(name, CONFIG))
    check_family(name, config)  # before gigabytes
    weights = next((pattern for pattern in WEIGHTS if fnmatch.filter(files, pattern)), None)
    if weights is None:
        raise InputError(f"{name} has no weights for PyTorch. Name a model that has them.")
    # In this order, the file by which a folder counts as whole arrives last.
    for pattern in (*_SETTINGS, *VOCABULARIES, weights, f"{weights}.index.json"):
        for file in fnmatch.filter(files, pattern):
            hf_hub_download(name, file, revision=config.parent.name)
    return config.parent
