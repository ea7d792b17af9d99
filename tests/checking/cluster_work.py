"""Tasks and a detector that workers import. It is light, so that they start quickly."""

import os
import time
from pathlib import Path
from typing import NamedTuple

POISON = "poison"


def die(once_by=None):
    """End this process with no farewell, as the system does when memory runs out."""
    if once_by is None or not Path(once_by).exists():
        if once_by:
            Path(once_by).touch()
        os.kill(os.getpid(), 9)


def lengths(pairs, once_by=None, lethal=False):
    if lethal and any(POISON in source for source, _ in pairs):
        die(once_by)
    return [min(map(len, pair)) / max(map(len, pair)) for pair in pairs]


class Numbered(NamedTuple):
    """Number 0 ends only after another has, so results never come in order by themselves."""

    number: int
    sign: Path

    subject = "a number"

    def run(self, process):
        if self.number:
            self.sign.touch()
        while not self.sign.exists():
            time.sleep(0.01)
        return self.number, process


class Failing(NamedTuple):
    error: BaseException

    subject = "a failure"

    def run(self, _):
        raise self.error
