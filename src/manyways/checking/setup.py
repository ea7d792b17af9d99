"""From the detector that a user asks for to a checker for each corpus."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

from manyways.checking.inputs import Corpus
from manyways.checking.settings import CheckSettings
from manyways.checking.verdict import PairChecker
from manyways.corpus.scores import as_number
from manyways.divergence.cache import Cache
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Traits
from manyways.divergence.detectors.registry import (
    DETECTORS,
    Fitted,
    detector_class,
    fit_state,
    refuse_occupied,
)
from manyways.divergence.detectors.state import from_json
from manyways.divergence.prose import prose_of
from manyways.divergence.scorer import PairScorer
from manyways.divergence.settings import place_of
from manyways.errors import InputError, SidesError
from manyways.formats.registry import find_corpora, read_pairs, table_header
from manyways.formats.units import FUZZY, Texts
from manyways.plugins import Plugin, is_plugin
from manyways.rules.findings import parse_reasons
from manyways.rules.registry import Rules
from manyways.text.languages import Languages, base_language

# Pairs that people have labelled as equivalent or divergent.

# A spreadsheet spells its truth values in the user's language.
_EQUIVALENT = ("equivalent", "yes", "true", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
_DIVERGENT = ("divergent", "no", "false", "falsch", "faux", "falso")


def read_labels(path: Path, languages: Languages) -> list[tuple[Texts, bool]]:
    """Read a table of source, target and label. With a header, the order is free."""
    header = [cell.strip().lower() for cell in table_header(path, languages, None) or ()]
    column = header.index("label") if "label" in header else 2
    labelled = []
    for pair in read_pairs(path, languages, None if header else (1, 2)):
        label = "".join(pair.cells[column : column + 1]).strip().lower()
        number = as_number(label)
        if number not in (0, 1) and label not in _EQUIVALENT + _DIVERGENT:
            raise InputError(
                f"{path}:{pair.line}: expected a label in column {column + 1}, found "
                f"{label[:40]!r}. Give a table with 1 there for equivalent and 0 for divergent."
            )
        labelled.append(((pair.source, pair.target), number == 1 or label in _EQUIVALENT))
    return labelled


# Plain data from which any process builds the same judges.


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
class CheckerSpec:
    detectors: Sequence[Fitted]
    corpora: Sequence[tuple[int, Languages]]  # each one's place in `detectors`, and its languages
    settings: CheckSettings
    cache: Cache
    plugin: PluginFile | None = None

    def judges(self) -> list[PairChecker]:
        """One for each corpus."""
        if self.plugin is None:
            return self._judges(self.detectors)
        with TemporaryDirectory(prefix="manyways-") as folder:
            path, name = self.plugin.unpack(Path(folder)), self.detectors[0].name
            name = name.replace(Plugin.parse(name).place, str(path), 1)
            return self._judges([replace(fitted, name=name) for fitted in self.detectors])

    def _judges(self, detectors: Sequence[Fitted]) -> list[PairChecker]:
        settings, ignore = self.settings, parse_reasons(self.settings.ignore)
        scorers = [PairScorer(fitted, settings.detector, self.cache) for fitted in detectors]
        return [
            PairChecker(scorers[detector], Rules(languages, ignore), settings.threshold)
            for detector, languages in self.corpora
        ]


# From the detector that a user asks for to a fitted one for each corpus.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectorChoice:
    """A detector's name, plug-in or folder, and what goes with it. A bad one is refused at once."""

    detector: str
    settings: CheckSettings
    encoder: str | None = None
    fit_on: Sequence[Path] = ()
    labels: Path | None = None
    save_to: Path | None = None

    def __post_init__(self) -> None:
        given = {"--encoder": self.encoder, "--fit-on": self.fit_on, "--labels": self.labels}
        given["detector.plugin"] = self.settings.detector.plugin
        taken = {*self.traits.options} - ({"--fit-on", "--labels"} if self.saved else set())
        if self.saved and is_plugin(self.name):
            taken.add("detector.plugin")
        for option, value in given.items():
            if value and option not in taken:
                log.warning(f"Detector {self.detector} has no use for {option}.")
        parse_reasons(self.settings.ignore)
        if self.save_to:
            refuse_occupied(self.save_to)

    @cached_property
    def saved(self) -> Fitted | None:
        if self.detector.lower() in DETECTORS or self._names_a_plugin:
            return None
        fitted = Fitted.load(Path(self.detector), self.settings.detector.plugin)
        moved = {"encoder": from_json(place_of(self.encoder))} if self.encoder else {}
        return replace(fitted, state=fitted.state | moved)

    @property
    def name(self) -> str:
        if self.saved:
            return self.saved.name
        return self.detector if self._names_a_plugin else self.detector.lower()

    @property
    def _names_a_plugin(self) -> bool:
        # Unlike Path.is_dir, this never fails on text that is too long for a file name.
        return is_plugin(self.detector) and not os.path.isdir(self.detector)  # noqa: PTH112

    @cached_property
    def traits(self) -> Traits:
        return detector_class(self.name).traits

    def languages(self, given: Languages | None) -> Languages | None:
        bound = self.saved if self.traits.knows_corpus_only else None
        return given or (bound.languages if bound else None)

    def briefing(self, corpora: Sequence[Corpus]) -> CheckerSpec:
        """Corpora share a detector, unless it knows one language pair and they have several."""
        settings, cache = self.settings, Cache(self.settings.cache, self.encoder)
        keys = [self._group(corpus.languages) for corpus in corpora]
        distinct, detectors = list(dict.fromkeys(keys)), []
        if self.save_to and len(distinct) > 1:
            raise InputError("These files have several language pairs. Choose one with --langs.")
        for key in distinct:
            group = [corpus for corpus, own in zip(corpora, keys, strict=True) if own == key]
            detectors.append(self._reused(group[0]) or self._fit(group, cache))
        if self.save_to:
            detectors[0].save(self.save_to)
        cases = [(distinct.index(key), c.languages) for c, key in zip(corpora, keys, strict=True)]
        plugin = PluginFile.of(self.name) if settings.cluster.is_used else None
        return CheckerSpec(detectors, cases, settings, cache, plugin)

    def _group(self, languages: Languages) -> tuple[str, ...]:
        return tuple(map(base_language, languages)) if self.traits.knows_corpus_only else ()

    def _reused(self, corpus: Corpus) -> Fitted | None:
        if self.saved and self._group(self.saved.languages) != self._group(corpus.languages):
            raise InputError(
                f"Detector {self.detector} knows {self.saved.languages}, and {corpus.name} is in "
                f"{corpus.languages}. Fit a new one with --detector {self.name}."
            )
        return self.saved

    def _fit(self, corpora: Sequence[Corpus], cache: Cache) -> Fitted:
        languages = corpora[0].languages

        def read() -> Iterator[Texts]:
            if not self.fit_on:
                if drafts := sum(corpus.check_only[FUZZY] for corpus in corpora):
                    log.info(f"Fuzzy pairs, which the detector does not learn from: {drafts:,}.")
                pairs = (pair for corpus in corpora for pair in corpus.read())
                yield from ((pair.source, pair.target) for pair in pairs if not pair.check_only)
            for path in find_corpora(self.fit_on, languages):
                try:
                    yield from ((p.source, p.target) for p in read_pairs(path, languages))
                except SidesError as error:
                    raise InputError(
                        f"{error} For --fit-on, do that with `convert` first."
                    ) from None

        labelled = read_labels(self.labels, languages) if self.labels else []
        material = Material(
            languages,
            self.settings.detector,
            read,
            is_given=bool(self.fit_on),
            encoder=self.encoder,
            labelled=[(prose_of(pair), label) for pair, label in labelled],
        )
        fit = partial(fit_state, self.name, material)
        if not self.traits.slow:
            return Fitted(self.name, languages, fit())
        sample = material.sample if self.traits.knows_corpus_only or self.fit_on else None
        recipe = [self.name, self.settings.detector.flat(), self.encoder, sample]
        return Fitted(self.name, languages, cache.state(recipe, fit))
