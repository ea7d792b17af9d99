"""What the server says of itself, to a supervisor, to Prometheus and on its pages."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from manyways.server.routes.common import AppService
from manyways.text.languages import Register, language_name
from manyways.text.typography import locale_of


class ServedPair(BaseModel):
    source: str
    target: str
    name: str
    takes_formality: bool
    default_formality: Register | None


class ServedLanguage(BaseModel):
    name: str
    direction: str


class ServerInfo(BaseModel):
    needs_key: bool
    pairs: list[ServedPair]
    languages: dict[str, ServedLanguage]


router = APIRouter(tags=["Server"])


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health() -> dict[str, str]:
    """Answers once the models are loaded, however busy they are. Needs no key."""
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
async def metrics(request: Request, service: AppService) -> Response:
    """Prometheus's text format. Send the key, if there is one, as `Authorization: Bearer KEY`."""
    request.app.state.access.check_key(request.headers)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/pairs")
async def pairs(request: Request, service: AppService) -> ServerInfo:
    """One pair for each model. Needs no key."""
    served = [
        ServedPair(
            source=str(model.source),
            target=str(model.target),
            name=" → ".join(language_name(str(code)) for code in (model.source, model.target)),
            takes_formality=model.takes_formality,
            default_formality=model.formality,
        )
        for model in service.catalogue.models
    ]
    languages = {code: _language(code) for pair in served for code in (pair.source, pair.target)}
    needs_key = request.app.state.access.key is not None
    return ServerInfo(needs_key=needs_key, pairs=served, languages=languages)


def _language(code: str) -> ServedLanguage:
    locale = locale_of(code)
    direction = locale.text_direction if locale else "auto"
    return ServedLanguage(name=language_name(code), direction=direction)


# Windows may have told the mimetypes module that a script is plain text, which a browser refuses.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_PATHS = {"index.html": "/", "docs.html": "/docs"}


def read_pages() -> APIRouter:
    swagger = files("fastapi_swagger.resources")
    router = APIRouter(include_in_schema=False)
    page, look = files("manyways.server") / "page", files("manyways.pages") / "look.css"
    for file in (*page.iterdir(), look, *swagger.iterdir()):
        if media_type := _TYPES.get(file.name.rpartition(".")[2]):
            _add(router, file, media_type)
    return router


def _add(router: APIRouter, file: Traversable, media_type: str) -> None:
    content = file.read_bytes()

    @router.api_route(_PATHS.get(file.name, f"/static/{file.name}"), methods=["GET", "HEAD"])
    async def send() -> Response:
        return Response(content, media_type=media_type)
