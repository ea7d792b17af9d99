"""Sentence similarity and word coverage, from one pass of a pretrained multilingual encoder."""

import json
import logging
import re
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files

import numpy as np

from manyways.divergence.calibration import Calibration, built_in_seeds, calibrate
from manyways.divergence.coverage import compare
from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, from_json, nested, section, to_json
from manyways.divergence.encoder import Encoder
from manyways.divergence.settings import DetectorSettings, encoder_location
from manyways.formats.units import Texts

log = logging.getLogger(__name__)

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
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
        if material.is_given or not (calibration := _shipped_calibration(name)):
            calibration = _fit_calibration(name, material)
        encoder = {"encoder": from_json(encoder_location(name))}
        return nested("calibration", calibration._asdict()) | encoder

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._name, self._settings = to_json(state["encoder"]), settings
        self._calibration = Calibration(**section(state, "calibration"))

    @cached_property
    def _encoder(self) -> Encoder:
        """Opened late, because a cache may hold every answer."""
        return Encoder(self._name, self._settings.device, self._settings.precision)

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        return [self._calibration.assess(one.evidence()) for one in compare(self._encoder, pairs)]


def _shipped_calibration(name: str) -> Calibration | None:
    """Know an encoder by the last part of its name, which a copy in a folder keeps."""
    parts = re.split(r"[/\\]|--", name.lower())
    stored = json.loads(files("manyways.divergence").joinpath("calibrations.json").read_bytes())
    for encoder, weights in stored.items():
        if encoder.rpartition("/")[2].lower() in parts:
            return Calibration(**{key: np.array(vector) for key, vector in weights.items()})
    return None


def _fit_calibration(name: str, material: Material) -> Calibration:
    settings = material.settings
    groups = [material.sample[:_SEEDS]] if material.is_given else built_in_seeds()
    encoder = Encoder(name, settings.device, settings.precision)
    log.info(f"Calibrating {name} on {sum(map(len, groups))} pairs.")
    return calibrate(encoder, groups, settings.seed)
