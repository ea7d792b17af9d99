"""The detectors by name, and the folder that holds a fitted one."""

import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import safetensors.numpy

from manyways.atomic import replace_bytes
from manyways.divergence.detectors.plugin import plugin_detector
from manyways.divergence.detectors.protocol import Detector, Scale
from manyways.divergence.detectors.state import State, digest
from manyways.errors import InputError
from manyways.plugins import FORMS, Plugin, is_plugin
from manyways.stored import opening_stored, read_versioned
from manyways.text.languages import Languages

if TYPE_CHECKING:
    from manyways.divergence.detectors.material import Material

FORMAT_VERSION = 1
MANIFEST, STATE = "detector.json", "state.safetensors"

# Each is imported when it is asked for, so that the light ones do not wait for torch.
DETECTORS = {
    "meaning": "meaning.Meaning",
    "lexical": "lexical.Lexical",
    "pairwise": "pairwise.Pairwise",
    "embedding": "embedding.Embedding",
    "translation": "translation.TranslationScore",
    "entailment": "lexical.Entailment",
    "tagger": "tagger.Tagger",
    "rules": "protocol.RulesOnly",
}


def detector_class(name: str) -> type[Detector]:
    if is_plugin(name):
        return plugin_detector(Plugin.parse(name))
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
        with opening_stored(folder / MANIFEST) as path:
            manifest = read_versioned(path, FORMAT_VERSION)
            name, expected = str(manifest["detector"]), manifest["digest"]
            languages = Languages(*manifest["languages"])  # type: ignore[misc]
            if is_plugin(name):
                name = _confirm_plugin(folder, name, plugin)
            elif name not in DETECTORS:
                raise ValueError(name)
        with opening_stored(folder / STATE) as path:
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
