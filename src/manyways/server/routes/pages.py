"""The page and the API's documentation, with every file they need, served from memory."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from fastapi import APIRouter, Response

# Windows may have told the mimetypes module that a script is plain text, which a browser refuses.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_PATHS = {"index.html": "/", "docs.html": "/docs"}


def read_pages() -> APIRouter:
    swagger = files("fastapi_swagger.resources")
    router = APIRouter(include_in_schema=False)
    for file in (*(files("manyways.server") / "page").iterdir(), *swagger.iterdir()):
        if media_type := _TYPES.get(file.name.rpartition(".")[2]):
            _add(router, file, media_type)
    return router


def _add(router: APIRouter, file: Traversable, media_type: str) -> None:
    content = file.read_bytes()

    @router.api_route(_PATHS.get(file.name, f"/static/{file.name}"), methods=["GET", "HEAD"])
    async def send() -> Response:
        return Response(content, media_type=media_type)
