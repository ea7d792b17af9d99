"""Batching a stream of texts, and the yield points at which the server may pause a request."""

import itertools
import queue
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar

from manyways.errors import InputError

_MAX_CHARACTERS = 32_000  # in a chunk: enough to sort by length, little enough to stream
_MAX_LINES = 1000
_SURROGATE = re.compile("[\ud800-\udfff]")

# A server sets this for each request, to pause or drop it.
on_yield_point: ContextVar[Callable[[], None] | None] = ContextVar("on_yield_point", default=None)


def yield_point() -> None:
    """Let a server turn to other requests. Call it in every loop that grows with a text."""
    if pause := on_yield_point.get():
        pause()


def chunks(lines: Iterable[str], *, live: bool, most: int | None = None) -> Iterator[list[str]]:
    """Yield the lines in order. If they are `live`, a chunk also ends where the input pauses."""
    chunk: list[str] = []
    most = most or _MAX_LINES
    size, checked = 0, map(_check_text, itertools.count(), lines)
    try:
        for line in _with_pauses(checked) if live and not isinstance(lines, Sequence) else checked:
            if line is not None:
                chunk.append(line)
                size += len(line)
            if chunk and (line is None or size >= _MAX_CHARACTERS or len(chunk) == most):
                yield chunk
                chunk, size = [], 0
    except Exception:
        if chunk:  # the lines before a bad one still get their answers
            yield chunk
        raise
    if chunk:
        yield chunk


def _check_text(index: int, line: object) -> str:
    if not isinstance(line, str):  # such as the None or NaN of an empty cell
        raise InputError(f"Text {index} is {line!r:.40}, not a string. Give '' for an empty one.")
    if _SURROGATE.search(line):
        raise InputError(f"Text {index} holds half a surrogate pair. Decode it as UTF-8.")
    return line


def _with_pauses(lines: Iterable[str]) -> Iterator[str | None]:
    """Yield the lines, and None whenever the next has not arrived."""
    arrived: queue.Queue[str | Exception] = queue.Queue(_MAX_LINES)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(StopIteration())
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=0.01)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item
