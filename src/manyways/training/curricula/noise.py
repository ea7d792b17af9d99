"""The noise score of Wang, Caswell and Chelba (2019).

    clean(x, y) = [log p(y | x; tuned) - log p(y | x; noisy)] / |y|

The noisy model learnt the whole corpus, and the tuned one is its copy after a little trusted data.
"""

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from manyways.formats.units import Pair
from manyways.grouping import batches, group_by_length
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import TranslationModel
from manyways.networks.hardware import Hardware

log = logging.getLogger(__name__)

WORST = -100.0  # nats a token
_MAX_RATIO = 9  # of the lengths of a translation's two sides
_CHUNK_PAIRS, _CHUNK_CHARACTERS = 10_000, 5_000_000  # sorted by length together
_BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}

Floats = NDArray[np.float64]
Texts = tuple[str, str]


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

    def fits(texts: Texts) -> bool:
        return all(max(map(len, _encode(texts, one))) <= max_length for one in (tuned, noisy))

    for chunk in batches(pairs, _CHUNK_PAIRS, _CHUNK_CHARACTERS, lambda pair: pair.characters):
        cut = [_parts((pair.source, pair.target), fits) for pair in chunk]
        parts = [part for parts in cut for part in parts]
        owners = np.repeat(np.arange(len(chunk)), list(map(len, cut)))
        after, lengths = _log_probs(parts, tuned, hardware)
        before, _ = _log_probs(parts, noisy, hardware)
        gains, tokens = (np.bincount(owners, one, len(chunk)) for one in (after - before, lengths))
        scores = np.where(tokens, gains / tokens.clip(min=1), WORST)
        unscored += cut.count([])
        yield from zip(chunk, np.fmax(scores, WORST).round(6).tolist(), strict=True)
    if unscored:
        log.warning(
            f"Pairs scored {WORST:g} for an empty side, or for a long one that is many times as "
            f"long as the other: {unscored:,}."
        )


def _parts(texts: Texts, fits: Callable[[Texts], bool]) -> list[Texts]:
    """Halve both sides until they fit. A pair that cannot be a translation has no parts."""
    shorter, longer = sorted(len(text.strip()) for text in texts)
    if shorter and fits(texts):
        return [texts]
    if shorter < 2 or longer > _MAX_RATIO * shorter:
        return []
    sources, targets = map(_halves, texts)
    return [part for half in zip(sources, targets, strict=True) for part in _parts(half, fits)]


def _halves(text: str) -> tuple[str, str]:
    """Cut at the last space before the middle, if one is near."""
    text = text.strip()
    middle = len(text) // 2
    space = text.rfind(" ", middle * 2 // 3, middle + 1)
    cut = space if space > 0 else middle
    return text[:cut], text[cut:]


def _encode(texts: Texts, model: TranslationModel) -> tuple[list[int], list[int]]:
    return model.tokenizer.encode_source(texts[0]), model.tokenizer.encode_target(texts[1])


def _log_probs(
    parts: list[Texts], model: TranslationModel, hardware: Hardware
) -> tuple[Floats, list[int]]:
    """Return each target's log-probability and its length."""
    encoded = [_encode(texts, model) for texts in parts]
    lengths = [max(map(len, sides)) for sides in encoded]
    log_probs = np.zeros(len(parts))
    with torch.inference_mode(), hardware.autocast():
        for rows in group_by_length(lengths, _BATCH_TOKENS[hardware.device.type]):
            sources, targets = zip(*(encoded[row] for row in rows), strict=True)
            batch = padded_batch(sources, targets, model.tokenizer)
            log_probs[rows] = sentence_log_probs(model.network, batch.to(hardware.device))[0].cpu()
    return log_probs, [len(target) for _, target in encoded]
