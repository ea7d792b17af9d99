"""The detectors by name, a user's own as a plug-in, and the folder that holds a fitted one."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import safetensors.numpy

from manyways.atomic import replace_bytes
from manyways.divergence.detectors.protocol import Assessment, Detector, Scale, Traits
from manyways.divergence.detectors.state import State, digest
from manyways.divergence.settings import DetectorSettings
from manyways.errors import InputError
from manyways.formats.units import Texts
from manyways.plugins import FORMS, Plugin, is_plugin
from manyways.stored import explain_damage, read_versioned
from manyways.text.languages import Languages
from manyways.text.words import Span, merge_spans

if TYPE_CHECKING:  # it needs scipy, which the rules do without
    from manyways.divergence.detectors.material import Material

FORMAT_VERSION = 1
MANIFEST, STATE = "detector.json", "state.safetensors"

# Each is imported when it is asked for, so that the light ones do not wait for torch.
DETECTORS = {
    "meaning": "meaning.Meaning",
    "lexical": "lexical.Lexical",
    "pairwise": "pairwise.Pairwise",
    "embedding": "neural.Embedding",
    "translation": "translation.TranslationScore",
    "entailment": "lexical.Entailment",
    "tagger": "tagger.Tagger",
    "rules": "protocol.RulesOnly",
}


def detector_class(name: str) -> type[Detector]:
    if is_plugin(name):
        return _plugin_detector(Plugin.parse(name))
    module, _, attribute = DETECTORS[name].partition(".")
    return getattr(import_module(f"{__package__}.{module}"), attribute)


def fit_state(name: str, material: "Material") -> State:
    """Fit a detector and then, unless it brings its own, the scale of its scores."""
    kind = detector_class(name)
    state = kind.fit(material)
    if not kind.traits.calibrated:
        assessed = kind(state, material.settings).assess(material.texts(material.tuning))
        scale = Scale.fit(np.array([one.score for one in assessed]), material.tuning.equivalent)
        state["scale"] = np.array(scale)
    return state


@dataclass(frozen=True, eq=False)
class Fitted:
    """A detector as plain data, which can be saved or sent to another process."""

    name: str
    languages: Languages
    state: State

    @property
    def scale(self) -> Scale | None:
        return Scale(*self.state["scale"].tolist()) if "scale" in self.state else None

    def save(self, folder: Path) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "detector": self.name,
            "languages": self.languages,
            "digest": digest(self.state),
        }
        folder.mkdir(parents=True, exist_ok=True)
        replace_bytes(folder / STATE, safetensors.numpy.save(self.state))
        # Last, because a folder counts as a detector once it has a manifest.
        replace_bytes(folder / MANIFEST, f"{json.dumps(manifest, indent=2)}\n".encode())

    @classmethod
    def load(cls, folder: Path, plugin: str | None = None) -> Self:
        """A folder that a plug-in made opens only with that `plugin`, as the user named it."""
        if not (folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} is not a detector. Give a folder made by --save-detector, your own as "
                f"{FORMS}, or one of {', '.join(DETECTORS)}."
            )
        with explain_damage(folder / MANIFEST) as path:
            manifest = read_versioned(path, FORMAT_VERSION)
            name, expected = str(manifest["detector"]), manifest["digest"]
            languages = Languages(*manifest["languages"])  # type: ignore[misc]
            if is_plugin(name):
                name = _confirm_plugin(folder, name, plugin)
            elif name not in DETECTORS:
                raise ValueError(name)
        with explain_damage(folder / STATE) as path:
            state = safetensors.numpy.load(path.read_bytes())
            if digest(state) != expected:
                raise ValueError("wrong digest")
        return cls(name, languages, state)


def _confirm_plugin(folder: Path, stored: str, asked: str | None) -> str:
    """A folder may come from anywhere, so the code that is run is what the user names."""
    if asked is None:
        raise InputError(
            f"{folder} was fitted by the plug-in {stored!r}, and a saved detector never imports "
            "code by itself. If you trust that code, name it again in the setting detector.plugin."
        )
    old, new = Plugin.parse(stored), Plugin.parse(asked)
    if (old.name, old.options) != (new.name, new.options):  # its file may have moved
        raise InputError(
            f"{folder} was fitted by {stored!r}, not {asked!r}. "
            "Give detector.plugin the same name and settings."
        )
    return asked


def refuse_occupied(folder: Path) -> None:
    if folder.is_file() or (folder / MANIFEST).exists():
        raise InputError(f"{folder} is taken. Remove it, or save the detector in another folder.")


def _plugin_detector(plugin: Plugin) -> type[Detector]:
    """Wrap a user's function or class, with its own settings bound and its answers checked."""
    found = plugin.load()
    kind = _check_class(plugin, found) if isinstance(found, type) else _as_class(plugin, found)

    class PluginDetector(kind):  # type: ignore[misc, valid-type]
        # Never cached: its author may change its code from one run to the next.
        traits = replace(getattr(kind, "traits", Traits()), slow=False)

        @staticmethod
        def fit(material: "Material") -> State:
            return _check_state(plugin, kind.fit(material, **plugin.options))

        def __init__(self, state: State, settings: DetectorSettings) -> None:
            with plugin.explaining("cannot be built"):
                super().__init__(state, settings, **plugin.options)

        def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
            return _check_answers(plugin, super().assess(pairs), pairs, self.traits.calibrated)

    return PluginDetector


def _as_class(plugin: Plugin, function: Callable[..., Any]) -> Any:
    """A function of pairs learns nothing, and so must score from 0 to 1 by itself."""
    plugin.check_call(function, "pairs")

    class FunctionDetector:
        traits = Traits(calibrated=True, knows_corpus_only=False, options=())

        @staticmethod
        def fit(*_: object, **__: object) -> State:
            return {}

        def __init__(self, *_: object, **__: object) -> None:
            pass

        def assess(self, pairs: Sequence[Texts]) -> Any:
            return function(pairs, **plugin.options)

    return FunctionDetector


def _check_class(plugin: Plugin, kind: Any) -> Any:
    if missing := [name for name in ("fit", "assess") if not hasattr(kind, name)]:
        raise InputError(f"Plug-in {plugin} is no detector: it lacks {' and '.join(missing)}.")
    if not isinstance(getattr(kind, "traits", Traits()), Traits):
        raise InputError(f"Plug-in {plugin} has traits that are not a Traits.")
    plugin.check_call(kind.fit, "material")
    plugin.check_call(kind, "state", "settings")
    plugin.check_call(kind.assess, "self", "pairs", with_options=False)
    return kind


def _check_state(plugin: Plugin, state: object) -> State:
    if isinstance(state, dict) and "scale" not in state:
        arrays = {str(name): np.asarray(value, order="C") for name, value in state.items()}
        if all(array.dtype.kind in "biuf" for array in arrays.values()):
            return arrays
    raise InputError(
        f"Plug-in {plugin}: fit must return a dict of numeric arrays, none of them named 'scale'."
    )


def _check_answers(
    plugin: Plugin, answers: object, pairs: Sequence[Texts], calibrated: bool
) -> list[Assessment]:
    listed = list(answers) if isinstance(answers, Iterable) else []
    if len(listed) != len(pairs):
        raise InputError(
            f"Plug-in {plugin} must give one score for each pair, "
            f"and gave {len(listed)} for {len(pairs)}."
        )
    assessed = []
    for answer, pair in zip(listed, pairs, strict=True):
        try:
            assessed.append(_to_assessment(answer, pair, calibrated))
        except (TypeError, ValueError):
            shown = " ".join(repr(answer).split())
            raise InputError(
                f"Plug-in {plugin} gave {shown:.80} for {pair[0][:40]!r}. Give a "
                f"{'number from 0 to 1' if calibrated else 'finite number'}, "
                "or an Assessment whose spans lie inside the texts."
            ) from None
    return assessed


def _to_assessment(answer: Any, pair: Texts, calibrated: bool) -> Assessment:
    given, *sides, _ = answer if isinstance(answer, Assessment) else Assessment(answer)
    score = float(given)
    if not (0 <= score <= 1 if calibrated else math.isfinite(score)):
        raise ValueError(score)
    source_spans, target_spans = map(_to_spans, sides, pair)
    return Assessment(score, source_spans, target_spans)


def _to_spans(given: Any, text: str) -> tuple[Span, ...]:
    spans = [(int(start), int(end)) for start, end in given]
    if not all(0 <= start <= end <= len(text) for start, end in spans):
        raise ValueError(spans)
    return merge_spans(spans)
