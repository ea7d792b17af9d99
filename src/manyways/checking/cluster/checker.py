"""A checker that sends each batch to a `LocalChecker` on one of a cluster's workers."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from manyways.checking.checker import LocalChecker, PairBatch
from manyways.checking.cluster.workers import Cluster
from manyways.checking.repair import Repaired
from manyways.checking.settings import CheckSettings
from manyways.checking.verdict import Verdict
from manyways.divergence.cache import Cache
from manyways.divergence.detectors.registry import Fitted
from manyways.formats.units import Side
from manyways.plugins import Plugin, is_plugin
from manyways.text.languages import Languages


class ClusterChecker:
    def __init__(
        self,
        cluster: Cluster,
        detectors: Mapping[Languages, Fitted],
        settings: CheckSettings,
        cache: Cache,
    ) -> None:
        self._cluster = cluster
        plugin = _PluginFile.of(next(iter(detectors.values())).name)
        cluster.set_up(_CheckerSpec(detectors, settings, cache, plugin).build)

    def check(self, batches: Iterable[PairBatch]) -> Iterator[list[Verdict]]:
        return self._cluster.map(map(_CheckTask, batches))

    def repair(
        self, batches: Iterable[list[Verdict]], languages: Languages, original: Side | None
    ) -> Iterator[list[Repaired]]:
        """Only the divergent pairs travel, and the others wait here."""
        waiting: deque[list[Verdict]] = deque()

        def tasks() -> Iterator[_RepairTask]:
            for batch in batches:
                waiting.append(batch)
                yield _RepairTask([one for one in batch if one.divergent], languages, original)

        for results in map(iter, self._cluster.map(tasks())):
            yield [next(results) if one.divergent else (one, None) for one in waiting.popleft()]


class _CheckTask(NamedTuple):
    batch: PairBatch

    @property
    def subject(self) -> str:
        return f"{self.batch.file}, pairs {self.batch.pairs[0].id} to {self.batch.pairs[-1].id}"

    def run(self, checker: LocalChecker) -> list[Verdict]:
        return next(checker.check([self.batch]))


class _RepairTask(NamedTuple):
    divergent: list[Verdict]
    languages: Languages
    original: Side | None

    @property
    def subject(self) -> str:
        return f"the repair of {self.divergent[0].place}" if self.divergent else "a repair"

    def run(self, checker: LocalChecker) -> list[Repaired]:
        return next(checker.repair([self.divergent], self.languages, self.original))


class _PluginFile(NamedTuple):
    """A plug-in's code, sent along for workers that lack the file or have another version."""

    path: Path
    code: bytes

    @classmethod
    def of(cls, detector: str) -> Self | None:
        """Find the file of a plug-in, unless that is in a package, which workers must have."""
        if not is_plugin(detector):
            return None
        place = Plugin.parse(detector).place
        path = Path(place if place.lower().endswith(".py") else f"{place}.py").expanduser()
        imported = getattr(sys.modules.get(place), "__file__", None)
        if not path.is_file() or (imported and not path.samefile(imported)):
            return None
        return cls(path.resolve(), path.read_bytes())

    def unpack(self, folder: Path) -> Path:
        """Return the file to import: the original if it is here, since it may import others."""
        if not (self.path.is_file() and self.path.read_bytes() == self.code):
            (folder / self.path.name).write_bytes(self.code)
            return folder / self.path.name
        for name, module in list(sys.modules.items()):  # an earlier job's may be out of date
            if getattr(module, "__dict__", {}).get("__file__") == str(self.path):
                del sys.modules[name]
        return self.path


@dataclass(frozen=True)
class _CheckerSpec:
    """Plain data from which each worker builds the same checker."""

    detectors: Mapping[Languages, Fitted]
    settings: CheckSettings
    cache: Cache
    plugin: _PluginFile | None

    def build(self) -> LocalChecker:
        if self.plugin is None:
            return LocalChecker(self.detectors, self.settings, self.cache)
        with TemporaryDirectory(prefix="manyways-") as folder:
            path = str(self.plugin.unpack(Path(folder)))
            moved = {
                one: replace(one, name=one.name.replace(Plugin.parse(one.name).place, path, 1))
                for one in self.detectors.values()
            }
            detectors = {languages: moved[one] for languages, one in self.detectors.items()}
            return LocalChecker(detectors, self.settings, self.cache)
