"""Running the application under uvicorn until a signal comes."""

import asyncio
import functools
import gc
import logging
import signal
import socket
from typing import cast

import uvicorn

from manyways.server.access import Access
from manyways.server.app import create_app
from manyways.server.connections import Connection
from manyways.server.listening import url_of
from manyways.server.service import Service

log = logging.getLogger(__name__)

_BACKLOG = 128  # also the most that are accepted at once, before idle ones can make room
_LAST_ANSWERS_SECONDS = 1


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


def create_server(service: Service, access: Access) -> uvicorn.Server:
    # Its warnings quote the bytes of a broken form. uvicorn's access log would quote the query.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    connection = functools.partial(Connection, idle_seconds=service.settings.idle_seconds)
    config = uvicorn.Config(
        create_app(service, access),
        http=cast(type[Connection], connection),
        backlog=_BACKLOG,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        lifespan="on",
        ws="none",
    )
    return _Server(config, service)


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
    url = url_of(listener)
    log.info(f"Serving at {url}, with the API described at {url}/docs. Ctrl+C stops it.")
    gc.freeze()  # or each full collection would walk torch's objects, and hold everybody up
    server.run([listener])
