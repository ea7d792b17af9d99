"""From the detector that a user asks for to a fitted one for each corpus."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from manyways.corpus.formats import find_corpora, read_pairs
from manyways.corpus.pair import Texts
from manyways.corpus.reading import FUZZY
from manyways.divergence.briefing import Briefing, PluginFile
from manyways.divergence.cache import Cache
from manyways.divergence.detectors.fitted import (
    DETECTORS,
    Fitted,
    detector_class,
    fit_state,
    refuse_occupied,
)
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Traits
from manyways.divergence.detectors.state import from_json
from manyways.divergence.encoding.naming import place_of
from manyways.divergence.inputs import Corpus
from manyways.divergence.labels import read_labels
from manyways.divergence.prose import prose_of
from manyways.divergence.reasons import parse_reasons
from manyways.divergence.settings import CheckSettings
from manyways.errors import InputError
from manyways.plugins import is_plugin
from manyways.text.languages import Languages, base_language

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

    def briefing(self, corpora: Sequence[Corpus]) -> Briefing:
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
        return Briefing(detectors, cases, settings, cache, plugin)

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
                except InputError as error:
                    if "--columns" not in str(error):
                        raise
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
