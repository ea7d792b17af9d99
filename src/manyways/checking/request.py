"""What a user asks of `check` or `clean`, and the fitted detectors that follow from it."""

import logging
import os
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from manyways.atomic import check_writable
from manyways.checking.inputs import Corpus, read_labels
from manyways.checking.settings import CheckSettings
from manyways.divergence.cache import Cache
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
from manyways.divergence.settings import encoder_location
from manyways.errors import InputError, SidesError
from manyways.files import is_stream
from manyways.formats.registry import find_corpora, read_pairs
from manyways.formats.table import Columns
from manyways.formats.units import FUZZY, Texts
from manyways.plugins import is_plugin
from manyways.rules.findings import OF_MEANING, Reason, parse_reasons
from manyways.text.languages import Languages, base_language, parse_languages

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CheckRequest:
    """The arguments that `check` and `clean` share."""

    langs: str | None
    columns: Columns | None
    encoding: str | None
    detector: str  # a name, a plug-in, or the folder of a saved one
    encoder: str | None
    fit_on: Sequence[Path]
    labels: Path | None
    save_detector: Path | None
    threshold: float | None
    device: str
    values: Mapping[str, Any]  # of the settings
    glossary: Path | None = None
    baseline: Path | None = None
    update_baseline: bool = False
    allow_empty: bool = False

    def validate(self) -> None:
        """Refuse bad arguments before any corpus is read, and warn of those that have no use."""
        plugin = self.settings.detector.plugin
        given = {"--encoder": self.encoder, "--fit-on": self.fit_on, "--labels": self.labels}
        used = {*self.traits.options} - ({"--fit-on", "--labels"} if self.saved else set())
        if self.saved and is_plugin(self.detector_name):
            used.add("detector.plugin")
        for option, value in (given | {"detector.plugin": plugin}).items():
            if value and option not in used:
                log.warning(f"Detector {self.detector} has no use for {option}.")
        parse_reasons(self.settings.ignore)
        if self.save_detector:
            refuse_occupied(self.save_detector)
        if self.update_baseline:
            if self.baseline is None or is_stream(self.baseline):
                raise InputError(
                    "--update-baseline needs a file to write. Name it with --baseline."
                )
            check_writable(self.baseline)

    def command(self, *words: str | Path, source: Path | None = None) -> str:
        """Spell a command line with the flags that make it look for the same as this request."""
        given: dict[str, object] = {
            "source": source,
            "langs": self.langs,
            "columns": self.columns and ",".join(map(str, self.columns)),
            "encoding": self.encoding,
            "detector": None if self.detector == "meaning" else self.detector,
            "encoder": self.encoder,
            "threshold": self.threshold,
            "glossary": self.glossary,
            "baseline": self.baseline,
            "labels": self.labels,
        }
        flags = [*given.items(), *(("fit-on", path) for path in self.fit_on)]
        flags += [("set", assignment) for assignment in _assignments(self.values)]
        line = ["manyways", *map(str, words)]
        line += [word for name, one in flags if one is not None for word in (f"--{name}", str(one))]
        return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)

    @cached_property
    def settings(self) -> CheckSettings:
        device = None if self.device == "auto" else self.device
        flags = {"threshold": self.threshold, "detector.device": device}
        return CheckSettings.parse(self.values, **flags)

    @cached_property
    def languages(self) -> Languages | None:
        """Those given, or else those of a saved detector that knows no others."""
        bound = self.saved if self.traits.knows_corpus_only else None
        return parse_languages(self.langs) or (bound.languages if bound else None)

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.settings.cache, self.encoder)

    @cached_property
    def saved(self) -> Fitted | None:
        if self.detector.lower() in DETECTORS or self._names_a_plugin:
            return None
        fitted = Fitted.load(Path(self.detector), self.settings.detector.plugin)
        moved = {"encoder": from_json(encoder_location(self.encoder))} if self.encoder else {}
        return replace(fitted, state=fitted.state | moved)

    @property
    def detector_name(self) -> str:
        if self.saved:
            return self.saved.name
        return self.detector if self._names_a_plugin else self.detector.lower()

    @cached_property
    def traits(self) -> Traits:
        return detector_class(self.detector_name).traits

    @cached_property
    def unchecked(self) -> frozenset[Reason]:
        """The reasons that this check does not look for."""
        reasons = parse_reasons(self.settings.ignore) - OF_MEANING
        if self.detector_name == "rules":
            reasons |= OF_MEANING
        return reasons if self.glossary else reasons | {Reason.TERM, Reason.FORBIDDEN}

    @property
    def _names_a_plugin(self) -> bool:
        # Unlike Path.is_dir, this never fails on text that is too long for a file name.
        return is_plugin(self.detector) and not os.path.isdir(self.detector)  # noqa: PTH112


def _assignments(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """A cluster changes no finding, and its address is nothing to pass on."""
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{name}.")
        elif not f"{prefix}{name}".startswith("cluster."):
            spelled = ",".join(map(str, value)) if isinstance(value, list | tuple) else value
            yield f"{prefix}{name}={spelled}"


def fit_detectors(request: CheckRequest, corpora: Sequence[Corpus]) -> dict[Languages, Fitted]:
    """Fit or open the detector for each of the corpora's language pairs.

    All corpora share one, unless it can learn only one language pair and they have several.
    """
    groups: dict[tuple[str, ...], list[Corpus]] = defaultdict(list)
    for corpus in corpora:
        groups[_group_key(request, corpus.languages)].append(corpus)
    if request.save_detector and len(groups) > 1:
        raise InputError("These files have several language pairs. Choose one with --langs.")
    detectors: dict[Languages, Fitted] = {}
    for key, group in groups.items():
        if request.saved and _group_key(request, request.saved.languages) != key:
            raise InputError(
                f"Detector {request.detector} knows {request.saved.languages}, and {group[0].name} "
                f"is in {group[0].languages}. Fit a new one with --detector {request.saved.name}."
            )
        fitted = request.saved or _fit(request, group)
        if request.save_detector:
            fitted.save(request.save_detector)
        detectors |= {corpus.languages: fitted for corpus in group}
    return detectors


def _group_key(request: CheckRequest, languages: Languages) -> tuple[str, ...]:
    return tuple(map(base_language, languages)) if request.traits.knows_corpus_only else ()


def _fit(request: CheckRequest, corpora: Sequence[Corpus]) -> Fitted:
    name, languages, fit_on = request.detector_name, corpora[0].languages, request.fit_on
    if name == "rules":
        return Fitted(name, languages, {})
    from manyways.divergence.detectors.material import Material  # needs scipy, unlike the rules

    labelled = read_labels(request.labels, languages) if request.labels else []
    material = Material(
        languages,
        request.settings.detector,
        lambda: _texts_of_files(fit_on, languages) if fit_on else _texts_of_corpora(corpora),
        is_given=bool(fit_on),
        encoder=request.encoder,
        labelled=[(prose_of(pair), label) for pair, label in labelled],
    )
    if not request.traits.slow:
        return Fitted(name, languages, fit_state(name, material))
    sample = material.sample if request.traits.knows_corpus_only or fit_on else None
    recipe = [name, request.settings.detector.flat(), request.encoder, sample]
    return Fitted(name, languages, request.cache.state(recipe, lambda: fit_state(name, material)))


def _texts_of_corpora(corpora: Sequence[Corpus]) -> Iterator[Texts]:
    if drafts := sum(corpus.check_only[FUZZY] for corpus in corpora):
        log.info(f"Fuzzy pairs, which the detector does not learn from: {drafts:,}.")
    for corpus in corpora:
        yield from ((pair.source, pair.target) for pair in corpus.read() if not pair.check_only)


def _texts_of_files(paths: Sequence[Path], languages: Languages) -> Iterator[Texts]:
    for path in find_corpora(paths, languages):
        try:
            yield from ((pair.source, pair.target) for pair in read_pairs(path, languages))
        except SidesError as error:
            raise InputError(f"{error} For --fit-on, do that with `convert` first.") from None
