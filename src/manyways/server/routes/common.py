"""What the routes share."""

import asyncio
from collections.abc import Awaitable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from pydantic import BaseModel, BeforeValidator
from starlette.requests import ClientDisconnect

from manyways.server.parameters import Parameters, read_parameters
from manyways.server.service import Service

T = TypeVar("T")

_MEDIA_TYPES = ("application/json", "application/x-www-form-urlencoded")


# These are coroutines because FastAPI would hand a plain function to a thread.
async def _service(request: Request) -> Service:
    return request.app.state.service


Serving = Annotated[Service, Depends(_service)]


async def _parameters(request: Request, service: Serving) -> Parameters:
    return await read_parameters(request, service.settings)


Given = Annotated[Parameters, Depends(_parameters)]
AnyCase = BeforeValidator(lambda value: str(value).lower())


def body_of(shape: type[BaseModel]) -> dict[str, Any]:
    """Describe a body to OpenAPI. FastAPI would, but could then read only one of its forms."""
    content = {kind: {"schema": shape.model_json_schema()} for kind in _MEDIA_TYPES}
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


async def unless_gone(request: Request, work: Awaitable[T]) -> T:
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
