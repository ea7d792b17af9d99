import sys
import time

import pytest

from manyways.experiments.steps import ExperimentStep
from manyways.experiments.workers import Processes
from tests.experiments.helpers import nothing, perform


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_a_worker_is_reused_replaced_when_it_dies_and_told_before_it_is_stopped(tmp_path):
    workers = Processes(perform, 1, nothing)

    def outcome(action):
        workers.start(ExperimentStep(action, action, {}, ()))
        assert not workers.has_room
        return next(workers.finished(60))[1]

    note = tmp_path / "note"
    try:
        assert outcome("pid") == outcome("pid")
        assert "status 7" in outcome("die")
        workers.start(ExperimentStep("linger", "linger", {"path": str(note)}, ()))
        deadline = time.monotonic() + 60
        while not note.exists() and time.monotonic() < deadline:
            assert not list(workers.finished(0.05))
    finally:
        workers.stop(interrupted=False)
    assert note.read_text() == "saved"
