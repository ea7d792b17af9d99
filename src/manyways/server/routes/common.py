"""What the routes share: reading parameters from JSON, a form or the query, and refusing them."""

import asyncio
import codecs
from collections.abc import AsyncGenerator, Awaitable, Iterable
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends
from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import from_json
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from manyways.errors import InputError
from manyways.server.failures import QueueFullError
from manyways.server.service import Service
from manyways.server.settings import ServeSettings
from manyways.server.uploads import UploadedFile

T = TypeVar("T")
Parameters = dict[str, Any]
Shape = TypeVar("Shape", bound=BaseModel)

_SECONDS_A_MEGABYTE = 8  # at 1 Mbit/s
_MEDIA_TYPES = ("application/json", "application/x-www-form-urlencoded")


# These are coroutines because FastAPI would hand a plain function to a thread.
async def _service(request: Request) -> Service:
    return request.app.state.service


AppService = Annotated[Service, Depends(_service)]


async def _read_parameters(request: Request, service: AppService) -> Parameters:
    settings = service.settings
    query = read_query(request, settings)
    body = await _read_body(request, settings.max_request_bytes, settings.upload_seconds)
    return query | await _parse_body(request, body, max_files=0)


async def _read_upload(request: Request, service: AppService) -> Parameters:
    query = read_query(request, service.settings)
    return query | await _parse_body(request, await read_upload_body(request, service), max_files=1)


async def read_upload_body(request: Request, service: Service) -> bytes:
    """A body that may be large gets longer to arrive, and few are taken at once."""
    if service.upload_slots.locked():
        raise QueueFullError
    settings = service.settings
    megabytes = min(_stated_length(request), settings.max_upload_bytes) / 1e6
    async with service.upload_slots:
        seconds = settings.upload_seconds + _SECONDS_A_MEGABYTE * megabytes
        return await _read_body(request, settings.max_upload_bytes, seconds)


def read_query(request: Request, settings: ServeSettings) -> Parameters:
    query: bytes = request.scope["query_string"]
    if len(query) > settings.max_request_bytes:
        raise HTTPException(414, "The URL is too long. Send the text in the body.")
    return _form(query)


async def _parse_body(request: Request, body: bytes, max_files: int) -> Parameters:
    """A name repeated in a form gives a list. A null is as if it were absent."""
    body = body.removeprefix(codecs.BOM_UTF8)
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith("multipart/form-data"):
        found = await _multipart(request, body, max_files)
    # curl -d, and a browser's fetch, give JSON another type unless told.
    elif body and ("json" in kind or body.lstrip().startswith(b"{")):
        found = _json(body)
    else:
        found = _form(body)
    return {name: value for name, value in found.items() if value is not None}


Params = Annotated[Parameters, Depends(_read_parameters)]
Upload = Annotated[Parameters, Depends(_read_upload)]  # a file, if any, is an `UploadedFile`
AnyCase = BeforeValidator(lambda value: str(value).lower())


def without_empty(given: Parameters, but: str = "") -> Parameters:
    """Forms send an option that is not set as an empty field."""
    return {name: value for name, value in given.items() if value != "" or name == but}


def parse_parameters(shape: type[Shape], parameters: Parameters) -> Shape:
    try:
        return shape.model_validate(parameters)
    except ValidationError as error:
        problem = error.errors()[0]
        name, *inner = problem["loc"]
        if inner and isinstance(inner[0], int) and inner[1:]:
            name = f"{name}[{inner[0]}].{inner[1]}"
        rule = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            raise InputError(f"Parameter {name} is missing.") from None
        raise InputError(f"Parameter {name}: {rule[0].lower()}{rule[1:]}.") from None


def body_of(shape: type[BaseModel]) -> dict[str, Any]:
    """Describe a body to OpenAPI. FastAPI would, but could then read only one of its forms."""
    schema = shape.model_json_schema()
    parts = schema.pop("$defs", {})  # in the whole description, a reference to these is lost
    for one in schema["properties"].values():
        if reference := one.get("items", {}).get("$ref"):
            one["items"] = parts[reference.rpartition("/")[2]]
    content = {kind: {"schema": schema} for kind in _MEDIA_TYPES}
    return {"requestBody": {"required": True, "content": content}}


def refusals(shape: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    causes = {
        400: "A bad parameter, language or markup",
        403: "A wrong key",
        413: "The request is too large",
        429: "The queue is full",
        503: "The server is stopping",
    }
    return {status: {"model": shape, "description": cause} for status, cause in causes.items()}


async def unless_disconnected(request: Request, work: Awaitable[T]) -> T:
    """A client that times out and asks again must not leave its first request in the queue."""
    answers = asyncio.ensure_future(work)
    gone = asyncio.ensure_future(request.receive())  # after the body, only its leaving can come
    try:
        await asyncio.wait([answers, gone], return_when=asyncio.FIRST_COMPLETED)
        if not answers.done():
            raise ClientDisconnect
        return answers.result()
    finally:
        answers.cancel()
        gone.cancel()


def _stated_length(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


async def _read_body(request: Request, limit: int, seconds: float) -> bytes:
    too_large = HTTPException(413, f"A request may have {limit:,} bytes. Send the text in parts.")
    if _stated_length(request) > limit:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        message = f"The request did not arrive within {seconds:.3g} seconds."
        raise HTTPException(408, message, {"Connection": "close"}) from None
    return bytes(body)


def _json(body: bytes) -> Parameters:
    try:
        found = from_json(body)  # unlike json's, it refuses half a surrogate pair
    except ValueError as error:
        raise InputError(f"The body is not valid JSON in UTF-8: {error}.") from None
    if not isinstance(found, dict):
        raise InputError("The body must be a JSON object of parameters.")
    return found


def _form(encoded: bytes) -> Parameters:
    # Starlette's reader takes unescaped bytes, as curl -d sends them, for Latin-1.
    try:
        return _group_fields(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeDecodeError:
        raise InputError("The parameters are not in UTF-8.") from None


async def _multipart(request: Request, body: bytes, max_files: int) -> Parameters:
    async def replay() -> AsyncGenerator[bytes, None]:
        yield body

    parser = MultiPartParser(
        request.headers, replay(), max_files=max_files, max_part_size=len(body)
    )
    parser.spool_max_size = len(body)  # nothing goes to the disk
    try:
        fields = (await parser.parse()).multi_items()
    except (MultiPartException, ValueError):
        parts = "text fields and one file" if max_files else "text fields"
        raise InputError(f"The body is not a valid multipart form of {parts}.") from None
    return _group_fields((name, _field(value)) for name, value in fields)


def _field(value: str | UploadFile) -> str | UploadedFile:
    if isinstance(value, str):
        return value
    with value.file as file:
        return UploadedFile(value.filename or "", file.read())


def _group_fields(fields: Iterable[tuple[str, Any]]) -> Parameters:
    groups: dict[str, list[Any]] = {}
    for name, value in fields:
        groups.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in groups.items()}
