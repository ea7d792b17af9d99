"""Inferring the missing half of a training example as training goes (Niu and Carpuat 2020).

Both methods wrap any objective. They need a tag at the start of every source and target, which
is the neutral one for a translation pair of unknown register.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from manyways.models.batch import Batch
from manyways.models.protocol import Model, Tokens
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import padded_batch, token_log_probs
from manyways.networks.search import Constraints, run_to_end, sample_steps
from manyways.text.languages import REGISTERS
from manyways.training.objectives import Loss, Objective, Progress
from manyways.training.settings import FormalitySettings


def with_inference(
    inner: Objective, settings: FormalitySettings, tokenizer: Tokenizer
) -> Objective:
    if settings.enabled and settings.recipe == "osi":
        return StyleInference(inner, tokenizer, balance=settings.osi_rule == "code")
    if settings.enabled and settings.recipe == "oti":
        return TargetInference(inner, tokenizer, settings.oti_weight)
    return inner


@dataclass(frozen=True)
class StyleInference:
    """OSI: a pair takes the tag under which the model finds its target clearly likelier."""

    inner: Objective
    tokenizer: Tokenizer
    balance: bool

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        given = batch.source.ids[:, 0]
        formal, informal = (torch.full_like(given, self.tokenizer.tag(one)) for one in REGISTERS)
        with _evaluation_mode(model):
            gains = token_log_probs(model, _retag(batch, formal))[0]
            gains -= token_log_probs(model, _retag(batch, informal))[0]
        words = batch.target.mask & (batch.target.ids != self.tokenizer.end)
        unknown = given == self.tokenizer.tag(None)
        styles = infer_styles(gains[:, 1:], words[:, 1:], self.balance) * unknown
        tags = torch.where(styles > 0, formal, torch.where(styles < 0, informal, given))
        loss = self.inner(model, _retag(batch, tags), progress)
        weight = loss.count / unknown.sum().clamp(min=1)  # the log divides by the count
        shares = {"formal": (styles > 0).sum() * weight, "informal": (styles < 0).sum() * weight}
        return loss._replace(statistics=loss.statistics | shares)


def infer_styles(gains: Tensor, words: Tensor, balance: bool) -> Tensor:
    """Return 1 for each formal row, -1 for each informal one, and 0 for the unknown.

    `gains` (B, T) holds log p(y_t | formal) - log p(y_t | informal) wherever `words` is true.
    With `balance`, most words must agree as well, as the authors' code demands.
    """
    gains, lengths = gains * words, words.sum(1)
    tau = gains.abs().sum() / lengths.sum().clamp(min=1)
    difference = gains[:, 1:].sum(1) / (lengths - 1).clamp(min=1)  # without the first word
    formal, informal = difference > tau, difference < -tau
    if balance:
        formal &= ((gains > 0).sum(1) / lengths > 0.8) & (gains.amin(1) > -tau)
        informal &= (gains < 0).sum(1) / lengths > 0.6
    return formal.long() - informal.long()


@dataclass(frozen=True)
class TargetInference:
    """OTI: the model rewrites a target into a random register, and learns to translate so."""

    inner: Objective
    tokenizer: Tokenizer
    weight: float

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        rows = (batch.source.ids[:, 0] == self.tokenizer.tag(None)).nonzero()[:, 0]
        if not self.weight or not len(rows):
            return self.inner(model, batch, progress)
        inferred = self.inner(model, self._rewrite(model, batch, rows), progress)
        loss = self.inner(model, batch, progress)
        extra = inferred.total * loss.count / inferred.count  # each term is a mean of its own
        return loss._replace(total=(1 - self.weight) * loss.total + self.weight * extra)

    def _rewrite(self, model: Model, batch: Batch, rows: Tensor) -> Batch:
        tokenizer = self.tokenizer
        choices = rows.new_tensor([tokenizer.tag(register) for register in REGISTERS])
        batch = _retag(batch, choices[torch.randint_like(batch.source.ids[:, 0], len(choices))])
        # A tagged target is just what the rewriting task takes as its source.
        targets = Tokens(batch.target.ids[rows], batch.target.mask[rows])
        limits = torch.full_like(rows, targets.ids.size(1))
        tags = Tokens(targets.ids[:, :1], targets.mask[:, :1])
        with _evaluation_mode(model):
            rules = Constraints(tokenizer.start, tokenizer.end, tokenizer.banned, limits, tags)
            rewrites = [one.tokens for one in run_to_end(sample_steps(model, targets, rules))]
        ids, lengths = batch.source.ids[rows].tolist(), batch.source.mask[rows].sum(1).tolist()
        sources = [row[:length] for row, length in zip(ids, lengths, strict=True)]
        return padded_batch(sources, rewrites, tokenizer).to(rows.device)


def _retag(batch: Batch, tags: Tensor) -> Batch:
    """Return a copy in which both sides of row i begin with `tags[i]`."""
    source, target = (Tokens(side.ids.clone(), side.mask) for side in (batch.source, batch.target))
    inputs = batch.inputs.clone()
    source.ids[:, 0] = inputs[:, 1] = target.ids[:, 0] = tags
    return Batch(source, inputs, target, batch.real)


@contextmanager
def _evaluation_mode(model: Model) -> Iterator[None]:
    """Use the model in the middle of an update, without dropout or gradients."""
    module = cast(nn.Module, model)
    was_training = module.training
    try:
        with torch.no_grad():
            module.eval()
            yield
    finally:
        module.train(was_training)
        torch.clear_autocast_cache()  # else the update would reuse weights cast without gradient
