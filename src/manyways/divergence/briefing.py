"""Plain data from which any process builds the same judges."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from manyways.divergence.cache import Cache
from manyways.divergence.detectors.fitted import Fitted
from manyways.divergence.judging import Judge
from manyways.divergence.reasons import parse_reasons
from manyways.divergence.rules import Rules
from manyways.divergence.scoring import Scorer
from manyways.divergence.settings import CheckSettings
from manyways.plugins import Plugin, is_plugin
from manyways.text.languages import Languages


class PluginFile(NamedTuple):
    """A plug-in's code, sent along for workers that lack the file or have another edition of it."""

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
        """Prefer the file in its own place, where its neighbours are."""
        if not (self.path.is_file() and self.path.read_bytes() == self.code):
            (folder / self.path.name).write_bytes(self.code)
            return folder / self.path.name
        for name, module in list(sys.modules.items()):  # an earlier job's may be out of date
            if getattr(module, "__dict__", {}).get("__file__") == str(self.path):
                del sys.modules[name]
        return self.path


@dataclass(frozen=True)
class Briefing:
    detectors: Sequence[Fitted]
    corpora: Sequence[tuple[int, Languages]]  # each one's place in `detectors`, and its languages
    settings: CheckSettings
    cache: Cache
    plugin: PluginFile | None = None

    def judges(self) -> list[Judge]:
        """One for each corpus."""
        if self.plugin is None:
            return self._judges(self.detectors)
        with TemporaryDirectory(prefix="manyways-") as folder:
            path, name = self.plugin.unpack(Path(folder)), self.detectors[0].name
            name = name.replace(Plugin.parse(name).place, str(path), 1)
            return self._judges([replace(fitted, name=name) for fitted in self.detectors])

    def _judges(self, detectors: Sequence[Fitted]) -> list[Judge]:
        settings, ignore = self.settings, parse_reasons(self.settings.ignore)
        scorers = [Scorer(fitted, settings.detector, self.cache) for fitted in detectors]
        return [
            Judge(scorers[detector], Rules(languages, ignore), settings.threshold)
            for detector, languages in self.corpora
        ]
