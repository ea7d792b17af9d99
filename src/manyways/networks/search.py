"""Batched beam search and sampling. A sentence leaves the batch as soon as it is finished.

A step waits for the device once, to read its few best tokens. The hypotheses are kept on the host
in numpy, where a small operation takes a microsecond and launches no kernel.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manyways.models.protocol import Decodable, Tokens
from manyways.models.protocol import Hypothesis as Hypothesis
from manyways.models.protocol import run_to_end as run_to_end

T = TypeVar("T")
Array = NDArray[Any]

# A search that its caller can pause or drop. Each step gives the rows that it finished, by index.
SearchSteps = Iterator[dict[int, T]]

_BLOCK = 32
_MIN_VALUES = 100_000  # below this, the blocks of `best_of_rows` cost more than they save


class Constraints(NamedTuple):
    """How an output starts and ends, which tokens it may hold, and how long it may be."""

    start: int
    end: int
    banned: Sequence[int]
    max_lengths: Tensor  # (B,), counting the end token
    prefixes: Tokens | None = None  # what each output begins with at no cost, banned or not


class _Restriction:
    """Constraints, read from the device once for a whole search."""

    def __init__(self, constraints: Constraints, device: torch.device) -> None:
        self._end, self.max_lengths = constraints.end, constraints.max_lengths.cpu().numpy()
        self._banned = _send(np.array(constraints.banned, np.int64), device)
        self._given = np.empty((len(self.max_lengths), 0), np.int64)  # -1 after a prefix's end
        if constraints.prefixes:
            ids, mask = constraints.prefixes
            self._given = ids.masked_fill(~mask, -1).cpu().numpy()

    def apply(self, log_probs: Tensor, rows: Array, position: int) -> Tensor:
        """Rule out, in place, the tokens that sentences `rows` may not have at `position`."""
        # log_probs: (N, V); rows: (N,)
        has_given = position < self._given.shape[1]
        given = self._given[rows, position] if has_given else np.full_like(rows, -1)
        is_last = (position + 1 >= self.max_lengths[rows]) & (given < 0)
        if is_last.any():
            last = _send(np.flatnonzero(is_last), log_probs.device)
            endings = log_probs[last, self._end]
        log_probs.index_fill_(1, self._banned, -torch.inf)
        if position == 0:
            log_probs[:, self._end].fill_(-torch.inf)  # no empty output
        if is_last.any():
            log_probs.index_fill_(0, last, -torch.inf)[last, self._end] = endings
        if len(bound := np.flatnonzero(given >= 0)):
            at, tokens = _send(np.stack([bound, given[bound]]), log_probs.device)
            log_probs.index_fill_(0, at, -torch.inf)[at, tokens] = log_probs.new_zeros(())
        return log_probs


class _Beams(NamedTuple):
    """K hypotheses for each of the N unsettled sentences, likeliest first."""

    sentences: Array  # (N,): rows of the source batch
    tokens: Array  # (N, K, length), after the start token
    log_probs: Array  # (N, K)
    parents: Array  # (N, K): rows of the decoder state that they continue


def beam_steps(
    model: Decodable, source: Tokens, constraints: Constraints, width: int
) -> SearchSteps[list[Hypothesis]]:
    """Find up to `width` hypotheses for each sentence, best score first. Width 1 is greedy."""
    count, device = len(source.ids), source.ids.device
    restriction, rows = _Restriction(constraints, device), np.arange(count)
    beams = _Beams(
        rows, np.empty((count, 1, 0), np.int64), np.zeros((count, 1), np.float32), rows[:, None]
    )
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    previous, state = source.ids.new_full([count], constraints.start), model.encode(source)
    yield {}
    unsettled = set(range(count))
    while True:
        log_probs, state = model.step(previous, state)
        _, live, length = beams.tokens.shape
        log_probs = restriction.apply(log_probs, beams.sentences.repeat(live), length)
        # At most `width` of these end here, so twice as many always refill the beam.
        extended = _extend(beams, log_probs, 2 * width)
        ended = extended.tokens[..., -1] == constraints.end
        _finish(extended, ended, finished, width)
        beams = _drop_settled(_best_unended(extended, ended, width), finished, width)
        settled = unsettled.difference(beams.sentences.tolist())
        unsettled -= settled
        yield {sentence: finished[sentence] for sentence in settled}
        if not unsettled:
            return
        words, parents = _send(np.stack([beams.tokens[..., -1], beams.parents]), device)
        previous, state = words.flatten(), model.reorder(state, parents)


def _extend(beams: _Beams, log_probs: Tensor, keep: int) -> _Beams:
    count, live, _ = beams.tokens.shape
    so_far = _send(beams.log_probs.reshape(-1, 1), log_probs.device)
    totals = log_probs.add_(so_far).view(count, -1)  # (N, K * V)
    best, places = _read(*best_of_rows(totals, min(keep, totals.size(1))))
    ranks, words = np.divmod(places, log_probs.size(1))
    rows = np.arange(count)[:, None]
    tokens = np.concatenate([beams.tokens[rows, ranks], words[..., None]], axis=-1)
    return _Beams(beams.sentences, tokens, best, live * rows + ranks)


def _finish(beams: _Beams, ended: Array, finished: list[list[Hypothesis]], width: int) -> None:
    """Record the endings that rank within the beam."""
    for row, rank in np.argwhere((ended & np.isfinite(beams.log_probs))[:, :width]):
        found = finished[beams.sentences[row]]
        found.append(Hypothesis(beams.tokens[row, rank].tolist(), beams.log_probs.item(row, rank)))
        found.sort(key=lambda one: -one.score)
        del found[width:]


def _best_unended(beams: _Beams, ended: Array, width: int) -> _Beams:
    log_probs = np.where(ended, -np.inf, beams.log_probs)
    best = np.arange(len(ended))[:, None], np.argsort(-log_probs, kind="stable")[:, :width]
    return _Beams(beams.sentences, beams.tokens[best], log_probs[best], beams.parents[best])


def _drop_settled(beams: _Beams, finished: list[list[Hypothesis]], width: int) -> _Beams:
    """A sentence is settled once `width` endings all score as well as its best live hypothesis."""
    to_beat = [
        finished[sentence][-1].score if len(finished[sentence]) == width else -np.inf
        for sentence in beams.sentences.tolist()
    ]
    is_unsettled = beams.log_probs[:, 0] / beams.tokens.shape[2] > np.array(to_beat)
    return _Beams(*(field[is_unsettled] for field in beams))


def _send(array: Array, device: torch.device) -> Tensor:
    """A blocking copy would wait for all that the device has yet to do."""
    return torch.from_numpy(array).to(device, non_blocking=True)


def _read(log_probs: Tensor, indices: Tensor) -> tuple[Array, Array]:
    """Bring two tensors of one shape to the host, in one copy."""
    bits, places = torch.stack([log_probs.float().view(torch.int32), indices.int()]).cpu().numpy()
    return bits.view(np.float32), places.astype(np.int64)


def sample_steps(
    model: Decodable,
    source: Tokens,
    constraints: Constraints,
    *,
    noise: Tensor | None = None,  # (B, T + 1, Z), standard normal; None takes the prior means
    uniforms: Tensor | None = None,  # (B, T), in [0, 1); None takes the likeliest words
    temperature: float = 1.0,
    min_p: float = 0.0,
) -> SearchSteps[Hypothesis]:
    """Draw one output for each row: random words, or the best words under random latents.

    The caller supplies the randomness row by row, so a result never depends on its batch.
    """
    count, device = len(source.ids), source.ids.device
    restriction, rows = _Restriction(constraints, device), np.arange(count)
    tokens = np.zeros((count, restriction.max_lengths.max()), np.int64)
    totals = np.zeros(count, np.float32)
    previous = source.ids.new_full([count], constraints.start)
    state = model.encode(source, noise=noise)
    yield {}
    for position in range(tokens.shape[1]):
        log_probs, state = model.step(previous, state)
        log_probs = restriction.apply(log_probs, rows, position)
        if uniforms is None:
            previous = log_probs.argmax(-1)
        else:
            previous = _draw(log_probs, uniforms[_send(rows, device), position], temperature, min_p)
        drawn, words = _read(log_probs.gather(1, previous[:, None])[:, 0], previous)
        tokens[rows, position] = words
        totals[rows] += drawn
        ends = (words == constraints.end) | (position + 1 == tokens.shape[1])
        yield {
            row: Hypothesis(tokens[row, : position + 1].tolist(), totals.item(row))
            for row in rows[ends].tolist()
        }
        if ends.all():
            return
        if ends.any():
            going = _send(np.flatnonzero(~ends), device)
            rows, previous, state = rows[~ends], previous[going], model.reorder(state, going)


def _draw(log_probs: Tensor, uniforms: Tensor, temperature: float, min_p: float) -> Tensor:
    """Invert the cumulative distribution, without words below `min_p` times the likeliest."""
    weights = (log_probs - log_probs.amax(-1, keepdim=True)).div_(temperature).exp_()
    cumulative = weights.masked_fill_(weights < min_p, 0).cumsum_(-1)
    # The goal lies in (0, total], so the first place that reaches it has weight of its own.
    return torch.searchsorted(cumulative, (1 - uniforms[:, None]) * cumulative[:, -1:])[:, 0]


def best_of_rows(scores: Tensor, keep: int) -> tuple[Tensor, Tensor]:
    """Do what `scores.topk(keep)` does for (N, M), but for the order of ties.

    A CPU's topk reads one value at a time, while its maximum is vectorised. The `keep` greatest
    values all lie in the `keep` blocks with the greatest maxima, so only those are read again.
    """
    count, length = scores.shape
    block = math.gcd(length, _BLOCK)
    if not scores.is_cpu or block < 8 or scores.numel() < _MIN_VALUES or length < keep * block:
        return scores.topk(keep)
    blocks = scores.view(count, block, -1)  # a block is a column, so one pass finds every maximum
    columns = blocks.amax(1).topk(keep).indices
    places = (columns[:, None] + blocks.size(2) * torch.arange(block)[:, None]).flatten(1)
    best, ranks = scores.gather(1, places).topk(keep)
    return best, places.gather(1, ranks)
