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
from manyways.grouping import group_by_length
from manyways.models.manifest import MANIFEST
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import TOKENIZER, WEIGHTS, load_model
from manyways.networks.hardware import inference_hardware
from manyways.training.run import run_training
from manyways.training.settings import TrainRequest

_BATCH_PAIRS = 64
_BATCH_TOKENS = 2048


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
            "data.batch_tokens": 4 * _BATCH_TOKENS,
            "data.dev_size": 100,
        } | ({"model.width": settings.width} if settings.width else {})
        with TemporaryDirectory() as name:
            corpus, out = Path(name, "sample.jsonl"), Path(name, "model")
            write_pairs(pairs, corpus)
            run_training(
                TrainRequest([corpus], None, material.languages, None, None, values), out, False
            )
            files = (MANIFEST, TOKENIZER, WEIGHTS)
            return nested("model", {file: np.fromfile(out / file, np.uint8) for file in files})

    def __init__(self, state: State, settings: DetectorSettings) -> None:
        self._hardware = inference_hardware(settings.device)
        with TemporaryDirectory() as name:
            for file in (MANIFEST, TOKENIZER, WEIGHTS):
                section(state, "model")[file].tofile(Path(name, file))
            self._model = load_model(name)
        self._model.network.to(self._hardware.device)

    @torch.no_grad()
    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        tokenizer, scores = self._model.tokenizer, np.empty(len(pairs))
        sources = [tokenizer.encode_source(source) for source, _ in pairs]
        targets = [tokenizer.encode_target(target) for _, target in pairs]
        lengths = [max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)]
        for rows in group_by_length(lengths, _BATCH_TOKENS):
            batch = padded_batch([sources[i] for i in rows], [targets[i] for i in rows], tokenizer)
            batch = batch.to(self._hardware.device)
            with self._hardware.autocast():
                log_probs, _ = sentence_log_probs(self._model.network, batch)
            scores[rows] = (log_probs / batch.target.mask.sum(1)).tolist()
        return list(map(Assessment, scores.tolist()))
