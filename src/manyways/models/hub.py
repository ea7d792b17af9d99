"""From what `--model` says to a folder on this machine, downloaded once if need be.

The hub's client is slow to load, so only the functions that need it import it.
"""

import fnmatch
import logging
import re
import threading
from concurrent.futures import Future
from pathlib import Path

from manyways.errors import InputError, first_line
from manyways.models.families import (
    CONFIG,
    VOCABULARIES,
    WEIGHTS,
    check_family,
    is_language_model,
    missing_from,
)

log = logging.getLogger(__name__)

STARTER = "starter"

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FORMER_T5_NAME = re.compile("t5-(small|base|large|3b|11b)")  # from before names had owners
_SETTINGS = (
    "*vocab.json",
    "*_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "chat_template.j*",
)
_TIMEOUT, _SHORT_TIMEOUT = 30, 5  # seconds; the second where another model may do
_OFFLINE = "To work offline, run once with a network, or copy the cache that HF_HOME names."


class HubError(InputError):
    """A model that could not be had. If the cause `is_general`, no other could be either."""

    def __init__(self, name: str, reason: str, remedy: str, is_general: bool = False) -> None:
        super().__init__(f"Cannot get the model {name}: {reason}. {remedy}")
        self.reason, self.is_general = reason, is_general


def local_folder(name: str | Path) -> Path | None:
    folder = Path(__file__).with_name(STARTER) if name == STARTER else Path(name)
    return folder if folder.is_dir() else None


def lasting_name(name: str) -> str:
    """A name that means the same model from any working directory."""
    return str(folder.resolve()) if (folder := local_folder(name)) else name


def hub_name(name: str | Path) -> str:
    """Refuse what is surely a mistyped path, which the hub need not hear of."""
    text, path = str(name), Path(name)
    if "://" in text:  # not repeated, since it may hold a key
        raise InputError("A model's URL must start with http, and only serves to translate.")
    if _FORMER_T5_NAME.fullmatch(text):
        return f"google-t5/{text}"
    if _HUB_NAME.fullmatch(text) and not path.parent.exists():
        return text
    raise InputError(
        f"Model {name} is not a folder. Give the --out of `manyways train`, starter, "
        "a Hugging Face name such as google-t5/t5-small, or a server's URL with its http://."
    )


def readable_size(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"


def cached(name: str) -> Path | None:
    """Return the folder of the hub's model `name`, if all of it has been downloaded."""
    from huggingface_hub import constants  # the client's own look-up takes far longer to import

    home = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    try:
        folder = home / "snapshots" / (home / "refs" / "main").read_text("ascii").strip()
        return folder if (folder / CONFIG).is_file() and not missing_from(folder) else None
    except (OSError, ValueError):
        return None


def fetch(name: str, max_megabytes: int | None = None) -> Path:
    """Return the folder of the hub's model `name`. Once it is there, no host is contacted."""
    from huggingface_hub import constants

    if folder := cached(name):
        return folder
    if constants.HF_HUB_OFFLINE:
        raise HubError(name, "not in the cache, and HF_HUB_OFFLINE is set", _OFFLINE, True)
    try:
        return _download(name, max_megabytes)
    except InputError:
        raise
    except Exception as error:  # the hub, its HTTP client and file formats raise many types
        raise HubError(name, *_explain_failure(error)) from error


def _download(name: str, max_megabytes: int | None) -> Path:
    from huggingface_hub import hf_hub_download

    sizes = _list_files(name, _SHORT_TIMEOUT if max_megabytes else _TIMEOUT)
    weights = next((pattern for pattern in WEIGHTS if fnmatch.filter(sizes, pattern)), None)
    if fnmatch.filter(sizes, "*.gguf") and not weights:
        remedy = "Serve it with llama.cpp or Ollama, and give --model the server's URL."
        raise HubError(name, "it holds only GGUF files", remedy)
    if CONFIG not in sizes or weights is None:
        lacking = "weights for PyTorch" if CONFIG in sizes else CONFIG
        raise HubError(name, f"it has no {lacking}", "Name a model in the format of transformers.")
    # In this order, the file by which a folder counts as whole arrives last.
    patterns = (*_SETTINGS, *VOCABULARIES, weights, f"{weights}.index.json")
    files = [file for pattern in patterns for file in fnmatch.filter(sizes, pattern)]
    megabytes = sum(sizes[file] for file in files) / 1e6
    if max_megabytes and megabytes > max_megabytes:
        raise HubError(name, f"it takes {readable_size(megabytes)}", "Name it with --model.")
    config = Path(hf_hub_download(name, CONFIG))
    if not is_language_model(config):
        check_family(name, config)  # before gigabytes
    size = f" ({readable_size(megabytes)})" if megabytes else ""
    log.info(f"Downloading the model {name}{size}. This happens once; after that it works offline.")
    for file in files:
        hf_hub_download(name, file, revision=config.parent.name)
    return config.parent


def _list_files(name: str, seconds: float) -> dict[str, int]:
    """Return the size of each file at the top of a repository.

    Without a network `model_info` fails at once, where `list_repo_files` retries for half a
    minute. It runs in a thread because its time-out does not cover looking up the host.
    """
    from huggingface_hub import model_info

    listing: Future[dict[str, int]] = Future()

    def ask() -> None:
        try:
            files = model_info(name, timeout=2 * seconds, files_metadata=True).siblings or []
            listing.set_result({one.rfilename: one.size or 0 for one in files})
        except Exception as error:
            listing.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return {file: size for file, size in listing.result(seconds).items() if "/" not in file}


def _explain_failure(error: BaseException) -> tuple[str, str, bool]:
    """Return the reason, the remedy, and whether other models would fail too."""
    from huggingface_hub import errors

    cause: BaseException | None = error
    while cause:  # libraries wrap the informative error in a general one
        match cause:
            case errors.GatedRepoError():
                return "it is gated", "Accept its terms on its page, and set HF_TOKEN.", False
            case errors.RepositoryNotFoundError():
                remedy = "Check the spelling of the name or folder; a private model needs HF_TOKEN."
                return "the hub has no public model of that name", remedy, False
            case errors.HfHubHTTPError(response=response):
                status = response.status_code
                reason = f"the hub answered {status} {response.reason_phrase}"
                remedy = "Check the name or folder, any proxy and HF_TOKEN."
                return reason, remedy, status == 429 or status >= 500
            case TimeoutError():
                return "the hub did not answer in time", _OFFLINE, True
            case _ if any(kind.__name__ == "TransportError" for kind in type(cause).__mro__):
                return f"the hub cannot be reached: {first_line(cause)}", _OFFLINE, True
        cause = cause.__cause__
    return first_line(error), "Check the name, the network and the free disk space.", True
