"""One random output for each row: random words, or the best words under random latents.

The caller supplies the randomness row by row, so a result never depends on its batch.
"""

from typing import Any

import torch
from torch import Tensor

from manyways.models.protocol import Decodable, Tokens
from manyways.search.hypothesis import Hypothesis, Rules, Steps, run_to_end


def sample(model: Decodable, source: Tokens, rules: Rules, **randomness: Any) -> list[Hypothesis]:
    """Run `sample_steps` to its end."""
    return run_to_end(sample_steps(model, source, rules, **randomness))


def sample_steps(
    model: Decodable,
    source: Tokens,
    rules: Rules,
    *,
    noise: Tensor | None = None,  # (B, T + 1, Z), standard normal; None takes the prior means
    uniforms: Tensor | None = None,  # (B, T), in [0, 1); None takes the likeliest words
    temperature: float = 1.0,
    min_p: float = 0.0,
) -> Steps[Hypothesis]:
    rows = torch.arange(len(source.ids), device=source.ids.device)
    tokens = rows.new_zeros(len(rows), int(rules.max_lengths.max()))
    totals = torch.zeros(len(rows), device=rows.device)
    previous, state = torch.full_like(rows, rules.start), model.encode(source, noise=noise)
    yield {}
    for position in range(tokens.size(1)):
        log_probs, state = model.step(previous, state)
        log_probs = rules.restrict(log_probs, rows, position)
        if uniforms is None:
            previous = log_probs.argmax(-1)
        else:
            previous = _draw(log_probs, uniforms[rows, position], temperature, min_p)
        tokens[rows, position] = previous
        totals[rows] += log_probs.gather(1, previous[:, None])[:, 0]
        ends = (previous == rules.end) | (position + 1 == tokens.size(1))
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
