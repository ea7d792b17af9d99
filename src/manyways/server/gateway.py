"""What every request passes through: the check of its site, the last net for errors, the count."""

import logging
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from manyways.server.access import Access
from manyways.server.failures import error_response
from manyways.server.metrics import Metrics

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # answers hold users' text
}


class Gateway:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, log_requests: bool) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics
        self._log_requests = log_requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()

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
