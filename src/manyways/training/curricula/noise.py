"""The noise score of Wang, Caswell and Chelba (2019).

    clean(x, y) = [log p(y | x; tuned) - log p(y | x; noisy)] / |y|

The noisy model learnt the whole corpus, and the tuned one is its copy after a little trusted data.
"""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from manyways.corpus.pair import Pair
from manyways.grouping import batches, group_by_length
from manyways.hardware import Hardware
from manyways.models.batch import Batch
from manyways.models.folder import TranslationModel
from manyways.models.scoring import sentence_log_probs

log = logging.getLogger(__name__)

WORST = -100.0  # nats a token
_CHUNK_PAIRS, _CHUNK_CHARACTERS = 10_000, 5_000_000  # sorted by length together
_BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}

Floats = NDArray[np.float64]


def noise_scores(
    pairs: Iterable[Pair],
    tuned: TranslationModel,
    noisy: TranslationModel,
    hardware: Hardware,
    max_length: int,
) -> Iterator[tuple[Pair, float]]:
    """Yield each pair, in order, with its score. Higher is cleaner."""
    for model in (tuned, noisy):
        model.network.to(hardware.device)
        max_length = min(max_length, model.network.max_tokens)
    unscored = 0
    for chunk in batches(pairs, _CHUNK_PAIRS, _CHUNK_CHARACTERS, lambda pair: pair.characters):
        after, lengths = _log_probs(chunk, tuned, hardware, max_length)
        before, _ = _log_probs(chunk, noisy, hardware, max_length)
        scores = (after - before) / lengths
        unscored += int(np.isnan(scores).sum())
        yield from zip(chunk, np.fmax(scores, WORST).round(6).tolist(), strict=True)
    if unscored:
        log.warning(
            f"Pairs scored {WORST:g} for an empty side, or for one longer than data.max_length "
            f"({max_length} tokens): {unscored:,}."
        )


def _log_probs(
    pairs: list[Pair], model: TranslationModel, hardware: Hardware, max_length: int
) -> tuple[Floats, list[int]]:
    """Return each target's log-probability, or NaN where it has none, and its length."""
    tokenizer = model.tokenizer
    sources = [tokenizer.encode_source(pair.source) for pair in pairs]
    targets = [tokenizer.encode_target(pair.target) for pair in pairs]
    lengths = np.array([max(map(len, sides)) for sides in zip(sources, targets, strict=True)])
    has_text = [bool(pair.source.strip() and pair.target.strip()) for pair in pairs]
    usable = np.flatnonzero((lengths <= max_length) & has_text)
    log_probs = np.full(len(pairs), np.nan)
    with torch.inference_mode(), hardware.autocast():
        for group in group_by_length(lengths[usable], _BATCH_TOKENS[hardware.device.type]):
            rows = usable[group]
            batch = Batch.of([sources[i] for i in rows], [targets[i] for i in rows], tokenizer)
            log_probs[rows] = sentence_log_probs(model.network, batch.to(hardware.device))[0].cpu()
    return log_probs, [len(target) for target in targets]
