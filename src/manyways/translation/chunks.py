"""Grouping a stream of lines into batches without ever waiting to fill one."""

import queue
import threading
from collections.abc import Iterable, Iterator, Sequence

_MAX_CHARACTERS = 32_000  # in a chunk: enough to sort by length, little enough to stream
_MAX_LINES = 1000


def chunks(lines: Iterable[str], *, live: bool) -> Iterator[list[str]]:
    """Yield the lines in order. If they are `live`, a chunk also ends where the input pauses."""
    chunk: list[str] = []
    size = 0
    try:
        for line in _with_pauses(lines) if live and not isinstance(lines, Sequence) else lines:
            if line is not None:
                chunk.append(line)
                size += len(line)
            if chunk and (line is None or size >= _MAX_CHARACTERS or len(chunk) == _MAX_LINES):
                yield chunk
                chunk, size = [], 0
    except Exception:
        if chunk:  # the lines before a bad one still get their answers
            yield chunk
        raise
    if chunk:
        yield chunk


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
