"""From what `--model` says to a folder on this machine, downloaded once if need be.

The hub's client is slow to load, so only the functions that need it import it.
"""

import fnmatch
import logging
import re
from contextlib import suppress
from pathlib import Path

from manyways.errors import InputError, first_line
from manyways.models.families import CONFIG, VOCABULARIES, WEIGHTS, check_family, missing_from
from manyways.text.languages import Languages, base_language

log = logging.getLogger(__name__)

_OFFLINE = "To work offline, run once with a network, or copy the cache that HF_HOME names."

STARTER = "starter"
OPUS_MT = "Helsinki-NLP/opus-mt"

_STARTER_PAIR = ("en", "de")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FORMER_T5_NAME = re.compile("t5-(small|base|large|3b|11b)")  # from before names had owners

_SETTINGS = ("*vocab.json", "*_config.json", "special_tokens_map.json", "added_tokens.json")
_TIMEOUT = 30  # seconds


def default_model(languages: Languages | None) -> str:
    """The model inside the package, or else the pair's OPUS-MT model."""
    pair = tuple(map(base_language, languages)) if languages else _STARTER_PAIR
    return STARTER if pair == _STARTER_PAIR else "-".join([OPUS_MT, *pair])


def local_folder(name: str | Path) -> Path | None:
    folder = Path(__file__).with_name(STARTER) if name == STARTER else Path(name)
    return folder if folder.is_dir() else None


def lasting_name(name: str) -> str:
    """A name that means the same model from any working directory."""
    return str(folder.resolve()) if (folder := local_folder(name)) else name


def hub_name(name: str | Path) -> str:
    """Refuse what is surely a mistyped path, which the hub need not hear of."""
    text, path = str(name), Path(name)
    if _FORMER_T5_NAME.fullmatch(text):
        return f"google-t5/{text}"
    if _HUB_NAME.fullmatch(text) and not path.parent.exists():
        return text
    raise InputError(
        f"Model {name} is not a folder. Give the --out of `manyways train`, starter, "
        "or a Hugging Face name such as google-t5/t5-small."
    )


def fetch(name: str) -> Path:
    """Return the folder of the hub's model `name`. Once it is there, no host is contacted."""
    from huggingface_hub import constants, try_to_load_from_cache

    try:
        with suppress(OSError):
            config = try_to_load_from_cache(name, CONFIG)
            if isinstance(config, str) and not missing_from(Path(config).parent):
                return Path(config).parent
        if not constants.HF_HUB_OFFLINE:
            log.info(
                f"Downloading the model {name}. This happens once; after that it works offline."
            )
        return _download(name)
    except InputError:
        raise
    except Exception as error:  # the hub, its HTTP client and file formats raise many types
        otherwise = "Or give a model's folder; docs/models.md says how."
        if name.startswith(OPUS_MT):  # the user may have named only the languages
            otherwise = "Or name a folder or another model: facebook/m2m100_418M has 100 languages."
        reason = _explain_failure(error)
        raise InputError(f"Cannot get the model {name}: {reason} {otherwise}") from error


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, model_info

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


def _explain_failure(error: BaseException) -> str:
    from huggingface_hub import constants, errors

    if constants.HF_HUB_OFFLINE:
        return f"it is not in the cache, and HF_HUB_OFFLINE is set. {_OFFLINE}"
    cause: BaseException | None = error
    while cause:  # libraries wrap the informative error in a general one
        match cause:
            case errors.GatedRepoError():
                return "it is gated. Accept its terms on its page, and set HF_TOKEN."
            case errors.RepositoryNotFoundError():
                return (
                    "there is no such folder, and the hub has no public model of that name. "
                    "Check the spelling; a private model needs HF_TOKEN."
                )
            case errors.HfHubHTTPError(response=response):
                return (
                    f"there is no such folder, and the hub answered {response.status_code} "
                    f"{response.reason_phrase}. Check the name, any proxy and HF_TOKEN."
                )
            case _ if any(kind.__name__ == "TransportError" for kind in type(cause).__mro__):
                return f"the hub cannot be reached ({first_line(cause)}). {_OFFLINE}"
        cause = cause.__cause__
    return f"{first_line(error)}. Check the name, the network and the free disk space."
