"""Sentence similarity and word coverage, from one pass of a pretrained multilingual encoder."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import safetensors.numpy

from manyways.divergence.calibration import Calibration, built_in_seeds, calibrate
from manyways.divergence.coverage import compare
from manyways.divergence.decision import decide
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, from_json, nested, section, to_json
from manyways.divergence.encoder import Encoder
from manyways.divergence.settings import DetectorSettings, encoder_location
from manyways.divergence.word_errors import open_network
from manyways.formats.units import Texts

log = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
NETWORK_FILE = Path(__file__).parents[1] / "labse" / "word_errors.safetensors"
_SEEDS = 600  # pairs of --fit-on that a calibration is fitted on


class Meaning:
    traits = Traits(
        max_words=600,
        marks_words=True,
        calibrated=True,
        knows_corpus_only=False,
        options=("--encoder", "--fit-on"),
    )

    @staticmethod
    def fit(material: Material) -> State:
        name = material.encoder or DEFAULT_ENCODER
        state = shipped_state(name)
        if material.is_given or not section(state, "calibration"):
            state |= nested("calibration", _fit_calibration(name, material)._asdict())
        return state

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._name, self._settings = to_json(state["encoder"]), settings
        self._calibration = Calibration(**section(state, "calibration"))
        # Other encoders, and the detectors that an earlier release saved, have no network.
        self._network = open_network(weights) if (weights := section(state, "network")) else None
        self.traits = replace(self.traits, warns=self._network is not None)

    @cached_property
    def _encoder(self) -> Encoder:
        """Opened late, because a cache may hold every answer."""
        return Encoder(self._name, self._settings.device, self._settings.precision)

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        if self._network is None:
            compared = compare(self._encoder, pairs)
            return [self._calibration.assess(one.evidence()) for one in compared]
        compared = compare(self._encoder, pairs, self._network.to(self._encoder.device))
        return [decide(one, self._calibration) for one in compared]


def shipped_state(name: str = DEFAULT_ENCODER) -> State:
    """Return what ships for an encoder: a calibration for some, and for LaBSE the network too."""
    state = {"encoder": from_json(encoder_location(name))}
    stored = json.loads(files("manyways.divergence").joinpath("calibrations.json").read_bytes())
    for encoder, weights in stored.items():
        if _is_copy_of(encoder, name):
            state |= nested("calibration", weights)
    if _is_copy_of(DEFAULT_ENCODER, name):
        state |= nested("network", safetensors.numpy.load_file(NETWORK_FILE))
    return state


def _is_copy_of(encoder: str, name: str) -> bool:
    """Know an encoder by the last part of its name, which a copy in a folder keeps."""
    return encoder.rpartition("/")[2].lower() in re.split(r"[/\\]|--", name.lower())


def _fit_calibration(name: str, material: Material) -> Calibration:
    settings = material.settings
    groups = [material.sample[:_SEEDS]] if material.is_given else built_in_seeds()
    encoder = Encoder(name, settings.device, settings.precision)
    log.info(f"Calibrating {name} on {sum(map(len, groups))} pairs.")
    return calibrate(encoder, groups, settings.seed)
