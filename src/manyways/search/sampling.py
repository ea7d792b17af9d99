"""One random output for each row: random words, or the best words under random latents.

The caller supplies the randomness row by row, so a result never depends on its batch.
"""

import torch
from torch import Tensor

from manyways.models.protocol import Decodable, Tokens
from manyways.search.hypothesis import Hypothesis, Rules


def sample(
    model: Decodable,
    source: Tokens,
    rules: Rules,
    *,
    noise: Tensor | None = None,  # (B, T + 1, Z), standard normal; None takes the prior means
    uniforms: Tensor | None = None,  # (B, T), in [0, 1); None takes the likeliest words
    temperature: float = 1.0,
    min_p: float = 0.0,
) -> list[Hypothesis]:
    rows = torch.arange(len(source.ids), device=source.ids.device)
    tokens = rows.new_zeros(len(rows), int(rules.max_lengths.max()))
    totals = torch.zeros(len(rows), device=rows.device)
    lengths = torch.zeros_like(rows)
    previous, state = torch.full_like(rows, rules.start), model.encode(source, noise=noise)
    for position in range(tokens.size(1)):
        log_probs, state = model.step(previous, state)
        log_probs = rules.restrict(log_probs, rows, position)
        if uniforms is None:
            previous = log_probs.argmax(-1)
        else:
            previous = _draw(log_probs, uniforms[rows, position], temperature, min_p)
        tokens[rows, position] = previous
        totals[rows] += log_probs.gather(1, previous[:, None])[:, 0]
        lengths[rows] += 1
        going = (previous != rules.end).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            rows, previous, state = rows[going], previous[going], model.reorder(state, going)
    return [
        Hypothesis(row[:length], total)
        for row, length, total in zip(
            tokens.tolist(), lengths.tolist(), totals.tolist(), strict=True
        )
    ]


def _draw(log_probs: Tensor, uniforms: Tensor, temperature: float, min_p: float) -> Tensor:
    """Invert the cumulative distribution, without words below `min_p` times the likeliest."""
    weights = (log_probs - log_probs.amax(-1, keepdim=True)).div_(temperature).exp_()
    cumulative = weights.masked_fill_(weights < min_p, 0).cumsum_(-1)
    # The goal lies in (0, total], so the first place that reaches it has weight of its own.
    return torch.searchsorted(cumulative, (1 - uniforms[:, None]) * cumulative[:, -1:])[:, 0]
