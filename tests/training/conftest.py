import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def unsynced_writes():
    """These runs write thousands of files, and waiting for the disk matters only in a power cut."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield
