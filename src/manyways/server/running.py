"""Running the application under uvicorn until a signal comes."""

import logging
import signal
import socket

import uvicorn

from manyways.server.access import Access
from manyways.server.app import create_app
from manyways.server.listening import url_of
from manyways.server.service import Service

log = logging.getLogger(__name__)


def create_server(service: Service, access: Access) -> uvicorn.Server:
    # Its warnings quote the bytes of a broken form. uvicorn's access log would quote the query.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        create_app(service, access),
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        lifespan="on",
        ws="none",
    )
    return uvicorn.Server(config)


def run(service: Service, access: Access, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl+C, then finish the requests already accepted."""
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
    server.run([listener])
