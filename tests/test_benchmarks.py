"""The benchmarks' measure of a command."""

import sys

import pytest

from benchmarks.common import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.mark.parametrize("megabytes", [0, 100])
def test_peak_memory_is_the_commands_own_however_large_the_benchmark(megabytes):
    ballast = b"x" * 200 * 2**20
    cost = run(sys.executable, "-c", f"print(len(b'x' * {megabytes} * 2**20))")
    del ballast
    assert int(cost.output) == megabytes * 2**20
    assert megabytes <= cost.megabytes < megabytes + 60


def test_a_failed_command_ends_the_benchmark_but_a_stopped_one_does_not():
    with pytest.raises(SystemExit, match="Failed"):
        run(sys.executable, "-c", "raise SystemExit(3)")
    assert run("sleep", 60, stop_after=0.1).output == ""
