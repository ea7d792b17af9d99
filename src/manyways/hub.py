"""Getting a model from the Hugging Face hub once, and saying in one line why that failed."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from huggingface_hub import constants, errors

from manyways.errors import InputError, first_line

log = logging.getLogger(__name__)

T = TypeVar("T")

_OFFLINE = "To work offline, run once with a network, or copy the cache that HF_HOME names."


def cached_or_downloaded(subject: str, attempt: Callable[[bool], T], otherwise: str) -> T:
    """Call `attempt(True)`, which reads only the cache, and on an OSError `attempt(False)`.

    `otherwise` is the sentence that says what the user can do without the download.
    """
    try:
        with suppress(OSError):
            return attempt(True)
        if not constants.HF_HUB_OFFLINE:
            log.info(f"Downloading {subject}. This happens once; after that it works offline.")
        return attempt(False)
    except InputError:
        raise
    except Exception as error:  # the hub, its HTTP client and each file format have their own
        raise InputError(
            f"Cannot get {subject}: {_why_and_what_to_do(error)} {otherwise}"
        ) from error


def _why_and_what_to_do(error: BaseException) -> str:
    if constants.HF_HUB_OFFLINE:
        return f"it is not in the cache, and HF_HUB_OFFLINE is set. {_OFFLINE}"
    cause: BaseException | None = error
    while cause:  # libraries wrap the telling error in a general one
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
