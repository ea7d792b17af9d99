"""The mean log-probability of a target, under a model trained for one epoch on the corpus."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from manyways.divergence.detectors.material import Material
from manyways.divergence.detectors.neural import hardware_for
from manyways.divergence.detectors.protocol import Assessment, Traits
from manyways.divergence.detectors.state import State, nested, section
from manyways.divergence.settings import DetectorSettings
from manyways.formats.registry import write_pairs
from manyways.formats.units import Pair, Texts
from manyways.models.folder import TOKENIZER, WEIGHTS
from manyways.models.manifest import MANIFEST
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.training.curricula.noise import target_log_probs
from manyways.training.run import run_training
from manyways.training.settings import TrainRequest

_BATCH_PAIRS, _BATCH_TOKENS = 64, 8192
_MODEL_FILES = (MANIFEST, TOKENIZER, WEIGHTS)


class TranslationScore:
    traits = Traits(max_words=100)

    @staticmethod
    def fit(material: Material) -> State:
        settings = material.settings
        pairs = [Pair(str(row), *material.sample[row]) for row in np.concatenate(material.rows[1:])]
        values = {
            "run.updates": -(-len(pairs) // _BATCH_PAIRS),
            "run.seed": settings.seed,
            "run.device": settings.device,
            "run.precision": "bf16" if hardware_for(settings).dtype == torch.bfloat16 else "fp32",
            "data.batch_pairs": _BATCH_PAIRS,
            "data.batch_tokens": _BATCH_TOKENS,
            "data.dev_size": 100,
        } | ({"model.width": settings.width} if settings.width else {})
        with TemporaryDirectory() as name:
            corpus, out = Path(name, "sample.jsonl"), Path(name, "model")
            write_pairs(pairs, corpus)
            request = TrainRequest([corpus], languages=material.languages, values=values)
            run_training(request, out, resume=False)
            return nested("model", {one: np.fromfile(out / one, np.uint8) for one in _MODEL_FILES})

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._hardware = inference_hardware(settings.device)
        with TemporaryDirectory() as name:
            for file in _MODEL_FILES:
                section(state, "model")[file].tofile(Path(name, file))
            self._model = load_model(name)
        self._model.network.to(self._hardware.device)

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        log_probs, lengths = target_log_probs(pairs, self._model, self._hardware)
        return list(map(Assessment, np.divide(log_probs, lengths, dtype=np.float32).tolist()))
