"""Tuning the decoder's weights for BLEU, by minimum risk training (Smith and Eisner 2006)."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from sacrebleu import BLEU
from torch.nn.utils.rnn import pad_sequence

from manyways.corpus.aligner import Values
from manyways.formats.units import Pair

log = logging.getLogger("manyways.phrase_based")

# From weights and a source to its candidates, each with its features, best first.
Translate = Callable[[Values, str], dict[str, Values]]

_SHARPNESS = 2.0  # of the distribution over candidates, softmax(sharpness * score)
_TRUST = 0.02  # holds a round's weights near the last, whose candidates are all that it has seen


def tune(translate: Translate, pairs: Sequence[Pair], weights: Values, rounds: int) -> Values:
    """Decode, add the candidates to a pool, and fit the weights to the pool, `rounds` times.

    Return the weights whose own translations had the best BLEU.
    """
    metric, tried = BLEU(force=True), []
    # For each sentence, from a candidate to its features and its BLEU statistics.
    pools: list[dict[str, tuple[Values, list[int]]]] = [{} for _ in pairs]
    for number in range(rounds + 1):
        if number:
            weights = _maximise_expected_bleu(pools, weights)
        firsts = []
        for pair, pool in zip(pairs, pools, strict=True):
            candidates = translate(weights, pair.source)
            references = metric._cache_references([[text] for text in pair.targets])[0]
            for text, features in candidates.items():
                words = metric._preprocess_segment(text)
                known = pool.get(text)
                counts = (
                    known[1] if known else metric._compute_segment_statistics(words, references)
                )
                pool[text] = features, counts
            firsts.append(pool[next(iter(candidates))][1])
        tried.append((metric._aggregate_and_compute(firsts).score, weights))
        log.info(f"Round {number}: BLEU {tried[-1][0]:.2f} with {weights.round(2).tolist()}.")
    return max(tried, key=lambda one: one[0])[1]


def _maximise_expected_bleu(
    pools: Sequence[dict[str, tuple[Values, list[int]]]], start: Values
) -> Values:
    def padded(part: int) -> torch.Tensor:  # (sentences, candidates, values)
        rows = (np.array([one[part] for one in pool.values()], np.float64) for pool in pools)
        return pad_sequence(list(map(torch.from_numpy, rows)), batch_first=True)

    features, statistics, before = padded(0), padded(1), torch.tensor(start)
    is_padding = torch.arange(features.size(1)) >= torch.tensor(list(map(len, pools)))[:, None]
    weights = before.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=50, line_search_fn="strong_wolfe")

    def risk() -> torch.Tensor:
        optimizer.zero_grad()
        shares = (_SHARPNESS * features @ weights).masked_fill(is_padding, -torch.inf).softmax(1)
        sums = shares.flatten() @ statistics.flatten(0, 1) + 0.1
        length, reference_length, matches, totals = sums.split([1, 1, 4, 4])
        # log BLEU = min(1 - r / c, 0) + mean log precision, here of the expected counts
        bleu = (1 - reference_length / length).clamp(max=0).sum() + (matches / totals).log().mean()
        loss = _TRUST * (weights - before).square().sum() - bleu
        loss.backward()
        return loss

    optimizer.step(risk)
    return weights.detach().numpy()
