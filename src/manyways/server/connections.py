"""Taking a port, and closing the connections that send no request or do not read their answer."""

import asyncio
import errno
import ipaddress
import os
import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from manyways.errors import InputError

MAX_WAITING = 400  # well under the 1,024 open files that a process is usually allowed
_REMEDIES = {
    errno.EADDRINUSE: "Stop what is using it, or choose another --port.",
    errno.EACCES: "Choose a --port above 1023.",
}
_OTHERWISE = "Give a --host of this machine, such as 127.0.0.1."


def listen(host: str, port: int) -> socket.socket:
    """Do this before loading the models, so that a busy port fails at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host.strip("[]"), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        is_of_name = isinstance(error, socket.gaierror | UnicodeError)
        cause = "no such host" if is_of_name else os.strerror(number).lower()
        remedy = _REMEDIES.get(number, _OTHERWISE)
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. {remedy}") from None
    # asyncio sets this only on sockets that it made. Without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def quiet_config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    """Set uvicorn up to log only errors, since its access log would quote each query."""
    return uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        ws="none",
        **options,
    )


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return (
        f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"
    )


class Connection(H11Protocol):
    """uvicorn times only the silence after an answer, and one byte stops that clock for good."""

    def __init__(self, *arguments: Any, idle_seconds: float, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._idle_seconds = idle_seconds
        self._deadline: asyncio.TimerHandle | None = None
        self._waiting_since = 0.0
        self._unsent = 0  # bytes, at the last deadline

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()
        waiting = [one for one in self.connections if isinstance(one, Connection) and one._waits]
        if len(waiting) > MAX_WAITING:
            min(waiting, key=lambda one: one._waiting_since).transport.abort()

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        super().shutdown()
        if self._waits:
            self.transport.abort()

    @property
    def _waits(self) -> bool:
        """Whether all that it is doing is to wait for a request, or for the rest of one."""
        is_busy = self._has_header and not self.cycle.more_body
        return not (is_busy or self.transport.is_closing() or self._buffered)

    @property
    def _has_header(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _buffered(self) -> int:
        return self.transport.get_write_buffer_size()

    def _await_request(self) -> None:
        self._waiting_since, self._unsent = self.loop.time(), 0
        self._set_deadline()

    def _set_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(self._idle_seconds, self._close_if_idle)

    def _close_if_idle(self) -> None:
        """A body has its own time limit, which is answered with 408."""
        unsent = self._buffered
        is_active = unsent != self._unsent if unsent else self._has_header
        self._unsent = unsent
        if is_active:
            self._set_deadline()
        else:
            self.transport.abort()
