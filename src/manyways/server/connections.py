"""Closing the connections that send no request, or do not read their answer."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_WAITING = 400  # well under the 1,024 open files that a process is usually allowed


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
