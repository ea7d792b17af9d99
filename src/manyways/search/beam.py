"""Batched beam search. A sentence leaves the batch as soon as it is settled."""

from typing import NamedTuple

import torch
from torch import Tensor

from manyways.models.protocol import Decodable, Tokens
from manyways.search.best import best_of_rows
from manyways.search.hypothesis import Hypothesis, Rules, Steps, run_to_end


class _Beams(NamedTuple):
    """K hypotheses for each of the N unsettled sentences, likeliest first."""

    sentences: Tensor  # (N,): rows of the source batch
    tokens: Tensor  # (N, K, length), after the start token
    log_probs: Tensor  # (N, K)
    parents: Tensor  # (N, K): rows of the decoder state that they continue

    def keep_sentences(self, kept: Tensor) -> "_Beams":
        return _Beams(*(field[kept] for field in self))


def beam_search(
    model: Decodable, source: Tokens, rules: Rules, width: int
) -> list[list[Hypothesis]]:
    """Return up to `width` hypotheses for each sentence, best score first. Width 1 is greedy."""
    return run_to_end(beam_steps(model, source, rules, width))


def beam_steps(
    model: Decodable, source: Tokens, rules: Rules, width: int
) -> Steps[list[Hypothesis]]:
    count, device = len(source.ids), source.ids.device
    rows = torch.arange(count, device=device)
    beams = _Beams(
        rows, rows.new_empty(count, 1, 0), torch.zeros(count, 1, device=device), rows[:, None]
    )
    finished: list[list[Hypothesis]] = [[] for _ in range(count)]
    previous, state = torch.full_like(rows, rules.start), model.encode(source)
    yield {}
    unsettled = set(range(count))
    while True:
        log_probs, state = model.step(previous, state)
        _, live, length = beams.tokens.shape
        log_probs = rules.restrict(log_probs, beams.sentences.repeat_interleave(live), length)
        # At most `width` of these end here, so twice as many always refill the beam.
        extended = _extend(beams, log_probs, 2 * width)
        ended = extended.tokens[..., -1] == rules.end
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
    return beams.keep_sentences(torch.tensor(unsettled, device=beams.sentences.device))
