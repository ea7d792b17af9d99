"""Batched beam search and sampling. A sentence leaves the batch as soon as it is finished."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from manyways.models.protocol import Decodable, Tokens
from manyways.models.protocol import Hypothesis as Hypothesis
from manyways.models.protocol import run_to_end as run_to_end

T = TypeVar("T")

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

    def restrict(self, log_probs: Tensor, rows: Tensor, position: int) -> Tensor:
        """Rule out, in place, the tokens that sentences `rows` may not have at `position`."""
        # log_probs: (N, V); rows: (N,)
        required = torch.where(position + 1 >= self.max_lengths[rows], self.end, -1)
        is_given = torch.zeros_like(rows, dtype=torch.bool)
        if self.prefixes and position < self.prefixes.ids.size(1):
            ids, mask = self.prefixes
            is_given = mask[rows, position]
            required = torch.where(is_given, ids[rows, position], required)
        bound = (required >= 0).nonzero()[:, 0]
        kept = log_probs[bound, required[bound]].masked_fill(is_given[bound], 0)
        log_probs[:, self.banned] = -torch.inf
        if position == 0:
            log_probs[:, self.end] = -torch.inf  # no empty output
        log_probs[bound] = -torch.inf
        log_probs[bound, required[bound]] = kept
        return log_probs


class _Beams(NamedTuple):
    """K hypotheses for each of the N unsettled sentences, likeliest first."""

    sentences: Tensor  # (N,): rows of the source batch
    tokens: Tensor  # (N, K, length), after the start token
    log_probs: Tensor  # (N, K)
    parents: Tensor  # (N, K): rows of the decoder state that they continue


def beam_steps(
    model: Decodable, source: Tokens, constraints: Constraints, width: int
) -> SearchSteps[list[Hypothesis]]:
    """Find up to `width` hypotheses for each sentence, best score first. Width 1 is greedy."""
    count, device = len(source.ids), source.ids.device
    rows = torch.arange(count, device=device)
    beams = _Beams(
        rows, rows.new_empty(count, 1, 0), torch.zeros(count, 1, device=device), rows[:, None]
    )
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    previous, state = torch.full_like(rows, constraints.start), model.encode(source)
    yield {}
    unsettled = set(range(count))
    while True:
        log_probs, state = model.step(previous, state)
        _, live, length = beams.tokens.shape
        log_probs = constraints.restrict(log_probs, beams.sentences.repeat_interleave(live), length)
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
        previous = beams.tokens[..., -1].flatten()
        state = model.reorder(state, beams.parents)


def _extend(beams: _Beams, log_probs: Tensor, keep: int) -> _Beams:
    count, live, _ = beams.tokens.shape
    vocabulary = log_probs.size(1)
    totals = log_probs.add_(beams.log_probs.reshape(-1, 1)).view(count, -1)  # (N, K * V)
    best, places = best_of_rows(totals, min(keep, totals.size(1)))
    parents = places // vocabulary + live * torch.arange(count, device=best.device)[:, None]
    words = (places % vocabulary).unsqueeze(-1)
    tokens = torch.cat([beams.tokens.flatten(0, 1)[parents], words], dim=-1)
    return _Beams(beams.sentences, tokens, best, parents)


def _finish(beams: _Beams, ended: Tensor, finished: list[list[Hypothesis]], width: int) -> None:
    """Record the endings that rank within the beam."""
    rows, ranks = (ended & beams.log_probs.isfinite())[:, :width].nonzero(as_tuple=True)
    for sentence, tokens, log_prob in zip(
        beams.sentences[rows].tolist(),
        beams.tokens[rows, ranks].tolist(),
        beams.log_probs[rows, ranks].tolist(),
        strict=True,
    ):
        found = [*finished[sentence], Hypothesis(tokens, log_prob)]
        finished[sentence] = sorted(found, key=lambda one: -one.score)[:width]


def _best_unended(beams: _Beams, ended: Tensor, width: int) -> _Beams:
    log_probs = beams.log_probs.masked_fill(ended, -torch.inf)
    log_probs, ranks = log_probs.topk(min(width, log_probs.size(1)))
    rows = torch.arange(len(ranks), device=ranks.device)[:, None]
    return _Beams(beams.sentences, beams.tokens[rows, ranks], log_probs, beams.parents[rows, ranks])


def _drop_settled(beams: _Beams, finished: list[list[Hypothesis]], width: int) -> _Beams:
    """A sentence is settled once `width` endings all score as well as its best live hypothesis."""
    live_scores = (beams.log_probs[:, 0] / beams.tokens.size(2)).tolist()
    to_beat = [
        finished[sentence][-1].score if len(finished[sentence]) == width else -torch.inf
        for sentence in beams.sentences.tolist()
    ]
    unsettled = [live > bar for live, bar in zip(live_scores, to_beat, strict=True)]
    kept = torch.tensor(unsettled, device=beams.sentences.device)
    return _Beams(*(field[kept] for field in beams))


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
    rows = torch.arange(len(source.ids), device=source.ids.device)
    tokens = rows.new_zeros(len(rows), int(constraints.max_lengths.max()))
    totals = torch.zeros(len(rows), device=rows.device)
    previous, state = torch.full_like(rows, constraints.start), model.encode(source, noise=noise)
    yield {}
    for position in range(tokens.size(1)):
        log_probs, state = model.step(previous, state)
        log_probs = constraints.restrict(log_probs, rows, position)
        if uniforms is None:
            previous = log_probs.argmax(-1)
        else:
            previous = _draw(log_probs, uniforms[rows, position], temperature, min_p)
        tokens[rows, position] = previous
        totals[rows] += log_probs.gather(1, previous[:, None])[:, 0]
        ends = (previous == constraints.end) | (position + 1 == tokens.size(1))
        going = (~ends).nonzero()[:, 0]
        if len(going) == len(rows):
            yield {}
            continue
        ended = rows[ends]
        found = map(Hypothesis, tokens[ended, : position + 1].tolist(), totals[ended].tolist())
        yield dict(zip(ended.tolist(), found, strict=True))
        if not len(going):
            return
        rows, previous, state = rows[going], previous[going], model.reorder(state, going)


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
