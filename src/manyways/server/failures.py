"""Turning whatever goes wrong into a status and a message, in the form of the API called."""

import logging
import traceback

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from manyways.errors import InputError, JobError

log = logging.getLogger(__name__)

_DEEPL_PATHS = ("/v1/", "/v2/", "/v3/")
_CLIENT_LEFT = 499  # as nginx counts it; nobody receives this


class QueueFullError(HTTPException):
    def __init__(self) -> None:
        super().__init__(429, "The queue is full. Try again in a moment.", {"Retry-After": "1"})


class StoppingError(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "The server is stopping. Send the request again once it is back.")


def report_crash(error: BaseException) -> JobError:
    """Log where it happened, but not its message, which may quote the user's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error(f"A request failed with {type(error).__name__}:\n{frames.rstrip()}")
    return JobError("The server failed on this request. Its log says where.")


def error_response(path: str, error: Exception) -> JSONResponse:
    field = "message" if f"{path}/".startswith(_DEEPL_PATHS) else "error"
    match error:
        case HTTPException():
            return JSONResponse({field: error.detail}, error.status_code, error.headers)
        case InputError():
            return JSONResponse({field: str(error)}, 400)
        case ClientDisconnect():
            return JSONResponse({field: "The client left."}, _CLIENT_LEFT)
    failure = error if isinstance(error, JobError) else report_crash(error)
    return JSONResponse({field: str(failure)}, 500)
