import sys
import time
from types import SimpleNamespace

import pytest

from manyways.experiments.workers import StepWorkers
from tests.experiments.helpers import nothing, perform


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_worker_is_reused_replaced_when_it_dies_and_told_before_it_is_stopped(tmp_path):
    def outcome(action):
        workers.start(SimpleNamespace(action=action))
        assert not workers.has_room
        return next(workers.finished(60))[1]

    note = tmp_path / "note"
    with StepWorkers(perform, 1, nothing) as workers:
        assert outcome("pid") == outcome("pid")
        assert "status 7" in outcome("die")
        workers.start(SimpleNamespace(action="linger", arguments={"path": note}))
        deadline = time.monotonic() + 60
        while not note.exists() and time.monotonic() < deadline:
            assert not list(workers.finished(0.05))
    assert note.read_text() == "saved"
