"""Perplexity and, for latent models, the ELBO and an importance-sampled estimate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch

from manyways.batches import group_by_length
from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import Ids, padded_batch, sentence_log_probs
from manyways.networks.hardware import Hardware

_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Likelihood:
    """Figures for each target subword, so comparable only under one vocabulary.

    A latent model's `perplexity` is importance-sampled: an upper bound that tightens with
    the number of samples. Its reconstruction alone has seen the answer, and is never reported.
    """

    perplexity: float
    tokens: int
    elbo: float | None = None  # nats a token; at most the log-likelihood
    kl: float | None = None  # nats a token

    @property
    def loss(self) -> float:
        return math.log(self.perplexity) if self.elbo is None else -self.elbo

    def cost(self, kl_floor: float) -> float:
        """What checkpoints are ranked by: the loss, with the KL's floor as in training.

        The plain ELBO would prefer an early one, which has yet to use its latent variables.
        """
        return self.loss + (0 if self.kl is None else max(kl_floor - self.kl, 0))

    def figures(self, prefix: str) -> dict[str, float]:
        named = {"loss": self.loss, "perplexity": self.perplexity, "kl": self.kl}
        return {prefix + name: value for name, value in named.items() if value is not None}


def scoring_batches(
    sources: Sequence[Ids], targets: Sequence[Ids], tokenizer: Tokenizer
) -> Iterator[Batch]:
    lengths = [max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)]
    for group in group_by_length(lengths, _BATCH_TOKENS):
        yield padded_batch([sources[i] for i in group], [targets[i] for i in group], tokenizer)


def measure_likelihood(
    model: Model, batches: Iterable[Batch], hardware: Hardware, samples: int = 1, tags: int = 0
) -> Likelihood:
    """Score with a fixed seed of its own, leaving the caller's random state as it was.

    The `tags` that start each target are copied from its source, so they do not count as tokens.
    """
    samples = samples if model.latent_size else 1
    sums = torch.zeros(3, dtype=torch.float64, device=hardware.device)
    tokens = 0
    with torch.no_grad(), hardware.autocast(), hardware.seeded(0):
        for batch in batches:
            batch = batch.to(hardware.device)
            drawn = torch.stack([_draw(model, batch) for _ in range(samples)], dim=1)
            log_probs, kl, log_ratio = drawn  # each (samples, B)
            # log p(y | x) ~ log mean_k p(y | x, z_k) p(z_k) / q(z_k)
            marginal = (log_probs - log_ratio).logsumexp(0) - math.log(samples)
            sums += torch.stack([marginal, (log_probs - kl).mean(0), kl.mean(0)]).sum(1)
            tokens += len(batch.real) - tags * len(batch.inputs)
    log_likelihood, elbo, mean_kl = sums / tokens
    perplexity = (-log_likelihood).exp().item()
    if not model.latent_size:
        return Likelihood(perplexity, tokens)
    return Likelihood(perplexity, tokens, elbo.item(), mean_kl.item())


def _draw(model: Model, batch: Batch) -> torch.Tensor:
    log_probs, latent = sentence_log_probs(model, batch, posterior=True)
    return torch.stack([log_probs, *(latent or [torch.zeros_like(log_probs)] * 2)])
