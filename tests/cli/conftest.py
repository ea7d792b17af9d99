import os
import sys
import threading

import pytest


@pytest.fixture
def pipe_in(monkeypatch):
    """Give a command that runs in this process a real pipe as its standard input."""
    reading, writing = os.pipe()

    def write(content):
        with os.fdopen(writing, "wb") as stream:
            stream.write(content)

    with os.fdopen(reading, encoding="utf-8") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda content: threading.Thread(target=write, args=[content], daemon=True).start()
