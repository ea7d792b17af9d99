"""The chain of Gaussian latent variables of Schulz, Aziz and Cohn (2018).

    prior      p(z_0) = G(h_m)                 p(z_i) = G([t_{i-1}; z_{i-1}])
    posterior  q(z_0) = G([sg(h_m); b_n])      q(z_i) = G([sg(t_{i-1}); z_{i-1}; r_i; sg(E y_i)])

h_m summarises the source, t_{i-1} is the decoder's state before word i, b_n summarises the
reference, r_i summarises y_i..y_n, and sg stops gradients. `word` (SDEC) has the whole chain;
`sentence` (SENT) has z_0 alone. A decoder starts a chain, then advances it before each word.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from manyways.models.layers import BackwardLSTM, BiLSTM
from manyways.models.protocol import LatentTerms
from manyways.models.settings import ModelSettings

MIN_DEVIATION = 1e-5


class Gaussian(NamedTuple):
    """A diagonal Gaussian over the last dimension."""

    mean: Tensor
    deviation: Tensor

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.deviation * noise

    def log_density(self, z: Tensor) -> Tensor:
        """Leaves out the constant, which cancels in every ratio."""
        return -(self.deviation.log() + ((z - self.mean) / self.deviation).square() / 2).sum(-1)

    def kl_from(self, prior: "Gaussian") -> Tensor:
        """KL(self || prior)."""
        spread = self.deviation.square() + (self.mean - prior.mean).square()
        log_ratio = (prior.deviation / self.deviation).log()
        return (log_ratio + spread / (2 * prior.deviation.square()) - 0.5).sum(-1)


class GaussianHead(nn.Module):
    """Two independent networks, each with one tanh layer of twice the latent size."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.mean, self.deviation = (
            nn.Sequential(nn.Linear(inputs, 2 * size), nn.Tanh(), nn.Linear(2 * size, size))
            for _ in range(2)
        )

    def forward(self, *features: Tensor) -> Gaussian:
        joined = torch.cat(features, dim=-1)
        # A small KL is a difference of nearly equal numbers, so it needs fp32.
        deviation = F.softplus(self.deviation(joined).float()) + MIN_DEVIATION
        return Gaussian(self.mean(joined).float(), deviation)


class InferenceNetwork(nn.Module):
    """Everything that reads the reference. Translation never runs it."""

    def __init__(self, settings: ModelSettings, summary_size: int, feature_size: int) -> None:
        super().__init__()
        width, size = settings.width, settings.latent_size
        self.reader = BiLSTM(width, width)
        self.first = GaussianHead(summary_size + width, size)
        if settings.latent == "word":
            self.look_ahead = BackwardLSTM(width, width // 2)
            self.next = GaussianHead(feature_size + size + width // 2 + width, size)


class Draw(NamedTuple):
    """One sample from the posterior, and the generator's feature on which its prior depends."""

    feature: Tensor
    posterior: Gaussian
    z: Tensor


class ChainState(NamedTuple):
    z: Tensor  # (B, Z): the latest variable
    position: int  # of that variable; 0 is z_0
    noise: Tensor | None  # (B, T + 1, Z); None takes the means
    future: Tensor | None  # (B, T, .): [r_i; sg(E y_i)], present when drawing from q
    draws: list[Draw]


class LatentChain(nn.Module):
    def __init__(self, settings: ModelSettings, summary_size: int, feature_size: int) -> None:
        super().__init__()
        self.size = settings.latent_size
        self.per_word = settings.latent == "word"
        self.residual = settings.residual_posterior
        self.first_prior = GaussianHead(summary_size, self.size)
        if self.per_word:
            self.next_prior = GaussianHead(feature_size + self.size, self.size)
        else:
            self.supply = nn.Sequential(nn.Linear(self.size, self.size), nn.Tanh())
        self.inference = InferenceNetwork(settings, summary_size, feature_size)

    def from_prior(self, summary: Tensor, noise: Tensor | None) -> ChainState:
        """Start a chain of prior samples, or of prior means if there is no `noise`."""
        prior = self.first_prior(summary)
        z = prior.mean if noise is None else prior.sample(noise[:, 0])
        return ChainState(z, 0, noise, None, [])

    def from_posterior(
        self, summary: Tensor, noise: Tensor | None, reference: Tensor, mask: Tensor
    ) -> ChainState:
        """Start a chain of posterior samples, given the reference's embeddings (B, T, D)."""
        reference = reference.detach()
        if noise is None:
            noise = torch.randn(len(mask), mask.size(1) + 1, self.size, device=mask.device)
        _, whole = self.inference.reader(reference, mask)
        posterior = self.inference.first(summary.detach(), whole)
        z = posterior.sample(noise[:, 0])
        future = None
        if self.per_word:
            future = torch.cat([self.inference.look_ahead(reference, mask), reference], dim=-1)
        return ChainState(z, 0, noise, future, [Draw(summary, posterior, z)])

    def advance(self, feature: Tensor, state: ChainState) -> tuple[Tensor, ChainState]:
        """Return what the decoder is given for its next word (B, Z), from its state (B, H)."""
        if not self.per_word:
            return self.supply(state.z), state
        position = state.position + 1
        if state.future is None:
            gaussian = self.next_prior(feature, state.z)
        else:
            gaussian = self.inference.next(feature.detach(), state.z, state.future[:, position - 1])
            if self.residual:
                prior = self.next_prior(feature, state.z)
                gaussian = gaussian._replace(mean=prior.mean + gaussian.mean)
        z = gaussian.mean if state.noise is None else gaussian.sample(state.noise[:, position])
        draws = [] if state.future is None else [*state.draws, Draw(feature, gaussian, z)]
        return z, state._replace(z=z, position=position, draws=draws)

    def terms(self, state: ChainState, mask: Tensor) -> LatentTerms:
        """Compare the posterior draws with their priors, over the positions in `mask` (B, T)."""
        first, *rest = state.draws
        terms = _compare(first, self.first_prior(first.feature))  # (2, B)
        if rest:
            # The draws do not depend on the priors, so all positions take one call.
            features, posteriors, zs = zip(*rest, strict=True)
            posterior = Gaussian(*(torch.stack(part, 1) for part in zip(*posteriors, strict=True)))
            words = Draw(torch.stack(features, 1), posterior, torch.stack(zs, 1))
            prior = self.next_prior(words.feature, torch.stack([first.z, *zs[:-1]], 1))
            terms = terms + _compare(words, prior).masked_fill(~mask, 0).sum(-1)
        return LatentTerms(*terms)


def _compare(draw: Draw, prior: Gaussian) -> Tensor:
    log_ratio = draw.posterior.log_density(draw.z) - prior.log_density(draw.z)
    return torch.stack([draw.posterior.kl_from(prior), log_ratio])
