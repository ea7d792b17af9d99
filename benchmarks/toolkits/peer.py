"""What the peers have in common."""

import re
import sys
import sysconfig
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from common import Run, run

from toolkits.task import Task

# The peers' recipes warm Adam up for 4,000 updates, more than a race holds, to about this peak.
PEAK_RATE, WARM_UP, BETAS = 3e-3, 300, (0.9, 0.98)
SAVE_EVERY = 100  # updates


class Rate(NamedTuple):
    tokens_a_second: float  # of targets, without padding
    megabytes: int


class Output(NamedTuple):
    texts: list[str]  # for the development set
    seconds: float  # without loading
    megabytes: int


class Peer(ABC):
    name: str
    installs: tuple[str, ...]  # each is the arguments of one `pip install`

    def __init__(self, environments: Path) -> None:
        self.home = environments / self.name.lower()

    def install(self) -> None:
        """The environment sees ours beneath its own packages, so all use one build of torch."""
        if (done := self.home / "installed").exists():
            return
        run(sys.executable, "-m", "venv", "--without-pip", self.home)
        packages = Path(sysconfig.get_path("purelib", vars={"base": self.home}))
        (packages / "shared.pth").write_text(sysconfig.get_path("purelib"))
        constraints = Path(__file__).parents[2] / "constraints.txt"
        for arguments in self.installs:
            self.python("-m", "pip", "install", "--constraint", constraints, *arguments.split())
        done.touch()

    def python(self, *arguments: object, stop_after: float | None = None) -> Run:
        python = self.home / "bin" / "python"
        return run(python, *arguments, merge_errors=True, stop_after=stop_after)

    @abstractmethod
    def train(self, task: Task, out: Path, updates: int, stop_after: float | None = None) -> Run:
        """Train into a new folder, saving a model every SAVE_EVERY updates."""

    @abstractmethod
    def rate(self, task: Task, out: Path) -> Rate: ...

    @abstractmethod
    def models(self, out: Path) -> list[Path]:
        """List the models that `train` saved."""

    @abstractmethod
    def translate(self, task: Task, model: Path) -> Output: ...


def figures(pattern: str, log: Run) -> list[float]:
    if not (found := re.findall(pattern, log.output)):
        sys.exit(f"{log.output}\nThe log lacks {pattern}")
    return list(map(float, found))
