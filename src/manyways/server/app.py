"""The ASGI application."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from manyways.server.access import Access
from manyways.server.failures import error_response
from manyways.server.gateway import Gateway
from manyways.server.routes import deepl, libretranslate, pages, status
from manyways.server.service import Service


def create_app(service: Service, access: Access) -> FastAPI:
    app = FastAPI(
        title="manyways",
        summary="Local translation, through DeepL's API and LibreTranslate's.",
        version=version("manyways"),
        lifespan=lambda _: service.scheduler.running(),
        exception_handlers={HTTPException: _refuse},
        # FastAPI's own pages load from a CDN, and its telemetry records exceptions' messages.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,  # a redirect would put the query, and so text, in a header
    )
    app.state.service, app.state.access = service, access
    for router in (deepl.router, libretranslate.router, status.router, pages.read_pages()):
        app.include_router(router)
    app.add_middleware(Gateway, access, service.metrics, service.settings.log_requests)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
        )
    return app


async def _refuse(request: Request, error: HTTPException) -> Response:
    return error_response(request.scope["path"], error)
