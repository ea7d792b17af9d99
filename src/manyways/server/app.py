"""The ASGI application, and running it under uvicorn until a signal comes."""

import asyncio
import contextlib
import functools
import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import cast

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from manyways.server.access import Access
from manyways.server.connections import Connection, quiet_config, url_of
from manyways.server.failures import error_response
from manyways.server.metrics import Metrics
from manyways.server.routes import (
    deepl,
    deepl_glossaries,
    files,
    libretranslate,
    opus_cat,
    page,
    status,
)
from manyways.server.service import Service
from manyways.server.uploads import Uploads

log = logging.getLogger(__name__)

ROUTERS = [one.router for one in (deepl, deepl_glossaries, libretranslate, files, opus_cat, status)]
_BACKLOG = 128  # also the most that are accepted at once, before idle ones can make room
_LAST_ANSWERS_SECONDS = 1
_EXIT_SECONDS = 0.5
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # answers hold users' text
}


def run(service: Service, access: Access, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl+C, then give accepted requests a moment to finish."""
    server = create_server(service, access)
    # uvicorn ends by sending the signal again, to the handler that it found. This one only asks
    # it to stop, so an orderly end has status 0.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    if access.key is None and not access.on_loopback:
        log.warning(
            "Anyone who can reach this machine can use the server, as it has no key. "
            "Set MANYWAYS_API_KEY, or leave out --host."
        )
    elif service.settings.open_opus_cat and not access.on_loopback:
        log.warning("Anyone who can reach this machine can translate through OPUS-CAT's routes.")
    url = url_of(listener)
    log.info(f"Serving at {url}, with the API described at {url}/docs. Ctrl+C stops it.")
    gc.freeze()  # or each full collection would walk torch's objects, and hold everybody up
    server.run([listener])
    if server.should_exit:  # Python would wait for searches that cannot be stopped, however long
        deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])
        deadline.daemon = True
        deadline.start()


def create_server(service: Service, access: Access) -> uvicorn.Server:
    # Its warnings quote the bytes of a broken form.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    connection = functools.partial(Connection, idle_seconds=service.settings.idle_seconds)
    config = quiet_config(
        create_app(service, access),
        http=cast(type[Connection], connection),
        backlog=_BACKLOG,
        lifespan="on",
    )
    return _Server(config, service)


def create_app(service: Service, access: Access) -> FastAPI:
    uploads = Uploads(service)

    @contextlib.asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        async with service.scheduler.running(), uploads.running():
            yield

    app = FastAPI(
        title="manyways",
        summary="Local translation, through the APIs of DeepL, LibreTranslate and OPUS-CAT.",
        version=version("manyways"),
        lifespan=running,
        exception_handlers={HTTPException: _refuse},
        # FastAPI's own pages load from a CDN, and its telemetry records exceptions' messages.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,  # a redirect would put the query, and so text, in a header
    )
    app.state.service, app.state.access = service, access
    app.state.uploads, app.state.preorders = uploads, opus_cat.Preorders(service)
    for router in (*ROUTERS, page.router, status.read_pages()):
        app.include_router(router)
    app.add_middleware(Gateway, access, service.metrics, service.settings.log_requests)
    if access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["*"],
            allow_private_network=True,
        )
    return app


async def _refuse(request: Request, error: HTTPException) -> Response:
    return error_response(request.scope["path"], error)


class Gateway:
    """Middleware that checks each request's site, answers any error and counts the response."""

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, log_requests: bool) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        scope["path"] = opus_cat.spelt_as_routed(scope["path"])

        async def respond(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                self._count(scope, message["status"], time.perf_counter() - started)
            await send(message)

        try:
            self._access.check_site(Headers(scope=scope))
            await self._app(scope, receive, respond)
        except Exception as error:
            await error_response(scope["path"], error)(scope, receive, respond)
        return None

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the path or the query: those are the client's own words.
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status).inc()
        self._metrics.request_seconds.labels(route).observe(seconds)
        if self._log_requests:
            log.info(f"{route} {status} {seconds * 1000:.0f} ms")


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would wait for every request, however long, and for its answer to be read."""
        loop, grace = asyncio.get_running_loop(), self._service.settings.shutdown_seconds
        loop.call_later(grace, self._service.scheduler.refuse_unfinished)
        loop.call_later(grace + _LAST_ANSWERS_SECONDS, self._close_connections)
        await super().shutdown(sockets)

    def _close_connections(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
