"""Running a decoder on its own words, which Gumbel-softmax chooses from each step's logits o.

    soft  = softmax((o + gamma g) / tau),  g = -log(-log U)
    input = (soft + sg(onehot(argmax soft) - soft))^T E

Written so, each step would keep several (B, V) tensors. Here it keeps o alone, and the backward
pass recomputes both softmaxes from it. No step waits for the device.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from manyways.models.protocol import Model, State
from manyways.models.tokenizer import Tokenizer
from manyways.training.objectives.likelihood import block_rows
from manyways.training.settings import ObjectiveSettings


class StepLogits(NamedTuple):
    """All that a loss needs of a step's logits, in fp32. K words are asked about."""

    logits: Tensor  # (B, K)
    log_probs: Tensor  # (B, K)
    mean_log_prob: Tensor  # (B,): over the vocabulary, for label smoothing


class Unrolled(NamedTuple):
    reading: StepLogits  # each part is (B, J, ...)
    chosen: Tensor  # (B, J): the model's word at each step, whether it was then fed or not
    state: State


@dataclass(frozen=True)
class Unroller:
    """Step j is fed `inputs[:, j]` where `forced` (B, J) is true, and else the model's last word.

    The start token and the target's control tags are always fed.
    """

    settings: ObjectiveSettings
    tokenizer: Tokenizer

    def draw_forced(self, inputs: Tensor, rate: float) -> Tensor:
        """Choose the tokens that are teacher-forced, each with probability `rate`."""
        forced = torch.rand(inputs.shape, dtype=torch.float32, device=inputs.device) < rate
        forced[:, : 1 + self.tokenizer.target_tags] = True
        return forced

    def mixed_inputs(self, model: Model, state: State, inputs: Tensor, forced: Tensor) -> Tensor:
        """Return the ids (B, J) that are fed, from a pass without gradients."""
        fed = [inputs[:, 0]]
        with torch.no_grad():
            for j, noise in enumerate(self._noise(inputs)[:-1], 1):
                hidden, state = model.decode(model.embed(fed[-1][:, None]), state)
                chosen = choose(model.logits(hidden[:, 0]), noise)
                fed.append(torch.where(forced[:, j], inputs[:, j], chosen))
        # Some releases of torch would reuse the weights just cast, which carry no gradient.
        torch.clear_autocast_cache()
        return torch.stack(fed, 1)

    def unroll(
        self, model: Model, state: State, inputs: Tensor, forced: Tensor, words: Tensor
    ) -> Unrolled:
        """Decode with gradients through each choice, and read each step at `words` (B, J, K)."""
        tau, straight_through = self.settings.tau, self.settings.straight_through
        table = model.embed(torch.arange(len(self.tokenizer), device=inputs.device)[None])[0]
        given = model.embed(inputs).split(1, dim=1)
        fed, readings, chosen = given[0], [], []
        for j, noise in enumerate(self._noise(inputs)):
            hidden, state = model.decode(fed, state)
            logits = model.logits(hidden.squeeze(1))
            chosen.append(choose(logits.detach(), noise))
            reading, mixture = read_step(logits, words[:, j], noise, table, tau, straight_through)
            readings.append(reading)
            if j + 1 < len(given):
                own = mixture.unsqueeze(1)
                if straight_through:
                    own = own + model.embed(chosen[-1][:, None])
                fed = torch.where(forced[:, j + 1, None, None], given[j + 1], own)
        stacked = StepLogits(*(torch.stack(part, 1) for part in zip(*readings, strict=True)))
        return Unrolled(stacked, torch.stack(chosen, 1), state)

    def _noise(self, inputs: Tensor) -> Tensor:
        shape = inputs.size(1), len(inputs), len(self.tokenizer)
        return gumbel_noise(shape, self.settings.gamma, self.tokenizer.banned, inputs.device)


def gumbel_noise(
    shape: tuple[int, int, int], gamma: float, banned: Sequence[int], device: torch.device
) -> Tensor:
    """Return gamma g in fp32 as (J, B, V), with -inf for the words that search never chooses.

    Row b at step j is row b + j of one table, so there are B + J rows to draw and keep, not B J.
    No sentence meets a row twice: its sample is exact, and a sum over sentences stays unbiased.
    """
    steps, rows, vocabulary = shape
    uniform = torch.rand(rows + steps - 1, vocabulary, dtype=torch.float32, device=device)
    table = uniform.clamp_(min=torch.finfo().tiny).log_().neg_().log_().mul_(-gamma)
    table[:, banned] = -torch.inf
    return table.as_strided(shape, (vocabulary, vocabulary, 1))


def choose(logits: Tensor, noise: Tensor) -> Tensor:
    """Return words (B,) that follow softmax(o / gamma)."""
    rows = block_rows(logits)
    blocks = zip(logits.split(rows), noise.split(rows), strict=True)
    return torch.cat([(block + shift).argmax(-1) for block, shift in blocks])


def read_step(
    logits: Tensor, words: Tensor, noise: Tensor, table: Tensor, tau: float, straight_through: bool
) -> tuple[StepLogits, Tensor]:
    """Read `logits` (B, V) at `words` (B, K), and mix the embeddings `table` (V, D) by soft.

    If `straight_through`, the mixture (B, D) is zero and only has the gradient that soft would
    have: add it to the chosen word's embedding. The backward pass overwrites `logits`.
    """
    if straight_through:
        table = table.detach()
    *reading, mixture = _ReadStep.apply(logits, words, noise, table, tau, straight_through)  # type: ignore[no-untyped-call]
    return StepLogits(*reading), mixture


def _soft(logits: Tensor, noise: Tensor, tau: float) -> Tensor:
    perturbed = logits + noise
    return (perturbed if tau == 1 else perturbed.div_(tau)).softmax(-1)


class _ReadStep(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        words: Tensor,
        noise: Tensor,
        table: Tensor,
        tau: float,
        straight_through: bool,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        ctx.save_for_backward(logits, words, noise, table)
        ctx.tau = tau
        ctx.set_materialize_grads(False)
        rows, picked, means = block_rows(logits), [], []
        for block, wanted in zip(logits.split(rows), words.split(rows), strict=True):
            log_probs = block.log_softmax(-1, dtype=torch.float32)
            picked.append(log_probs.gather(1, wanted))
            means.append(log_probs.mean(1))
        if straight_through:
            mixture = table.new_zeros(len(logits), table.size(1))
        else:
            mixture = _soft(logits, noise, tau).to(table.dtype) @ table
        return logits.gather(1, words).float(), torch.cat(picked), torch.cat(means), mixture

    @staticmethod
    def backward(
        ctx: Any,
        d_logits: Tensor | None,
        d_log_probs: Tensor | None,
        d_mean: Tensor | None,
        d_mixture: Tensor | None,
    ) -> tuple[Tensor, None, None, Tensor | None, None, None]:
        logits, words, noise, table = ctx.saved_tensors
        if d_log_probs is None:
            d_log_probs = torch.zeros_like(words, dtype=torch.float32)
        d_picked = d_log_probs if d_logits is None else d_log_probs + d_logits
        d_normaliser = -d_log_probs.sum(1, keepdim=True)
        if d_mean is not None:
            d_normaliser -= d_mean[:, None]
        d_soft = d_table = None  # the last step's word is never fed, so it has neither
        if d_mixture is not None:
            d_soft = (d_mixture / ctx.tau) @ table.T
            if ctx.needs_input_grad[3]:
                d_table = _soft(logits, noise, ctx.tau).to(table.dtype).T @ d_mixture

        rows = block_rows(logits)
        for start in range(0, len(logits), rows):
            at = slice(start, start + rows)
            block = logits[at].float()
            gradient = block.softmax(-1).mul_(d_normaliser[at])
            gradient.scatter_add_(1, words[at], d_picked[at])
            if d_mean is not None:
                gradient += d_mean[at, None] / logits.size(1)
            if d_soft is not None:
                # Through a softmax s, the gradient d becomes s d - s (s . d).
                soft = _soft(block, noise[at], ctx.tau)
                weighted = soft * d_soft[at]
                gradient.add_(weighted).addcmul_(soft, weighted.sum(1, keepdim=True), value=-1)
            logits[at] = gradient
        return logits, None, None, d_table, None, None
