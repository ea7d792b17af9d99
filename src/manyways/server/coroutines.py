"""Running ordinary code a moment at a time, on a thread that has other work too."""

import sys
import time
import traceback
from collections.abc import Callable
from types import FrameType

from greenlet import greenlet


class Coroutine:
    """A function with a stack of its own. Use it only on the thread that made it."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._greenlet = greenlet(function)
        self._deadline = 0.0

    def resume(self, seconds: float | None = None) -> None:
        """Run it until it ends or suspends itself, or until the first call after `seconds`.

        Parsing a long text or placing its tags can take seconds, and that code knows nothing of
        turns. Python's hook for debuggers interrupts it, at the price of running it more slowly.
        """
        if seconds is None:
            self._greenlet.switch()
            return
        self._deadline, debugger = time.perf_counter() + seconds, sys.gettrace()
        sys.settrace(self._on_call)
        try:
            self._greenlet.switch()
        finally:
            sys.settrace(debugger)

    def suspend(self) -> None:
        """Go back to whoever resumed it. The function itself calls this."""
        assert self._greenlet.parent is not None
        self._greenlet.parent.switch()

    def close(self) -> None:
        """Raise GreenletExit where it is suspended."""
        self._greenlet.throw()

    def _on_call(self, frame: FrameType, event: str, argument: object) -> None:
        if time.perf_counter() >= self._deadline and _can_suspend(frame):
            sys.call_tracing(self.suspend, ())  # or the hook would stay off for the others


def _can_suspend(frame: FrameType) -> bool:
    """A library may be holding a lock, and a module that is being imported is half made."""
    module = frame.f_globals.get("__name__", "")
    if not module.startswith("manyways.") or module == __name__:
        return False
    return all(caller.f_code.co_name != "<module>" for caller, _ in traceback.walk_stack(frame))
