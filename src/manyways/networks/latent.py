"""The chain of Gaussian latent variables of Schulz, Aziz and Cohn (2018).

    prior      p(z_0) = G(h_m)                 p(z_i) = G([t_{i-1}; z_{i-1}])
    posterior  q(z_0) = G([sg(h_m); b_n])      q(z_i) = G([sg(t_{i-1}); z_{i-1}; r_i; sg(E y_i)])

h_m summarises the source, t_{i-1} is the decoder's state before word i, b_n summarises the
reference, r_i summarises y_i..y_n, and sg stops gradients. `word` (SDEC) has the whole chain;
`sentence` (SENT) has z_0 alone. A decoder starts a chain, then advances it before each word.
Each G is a head, which may have several factors or a flow.

Translation uses the prior's means, which the paper's training never shows the decoder. Two changes
close that gap. A relative posterior only shifts and scales the prior, which so learns from every
word, even while the KL is under its floor. And latent dropout trains some sentences at those means.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from manyways.models.manifest import FlowPlace, ModelSettings
from manyways.models.protocol import LatentTerms
from manyways.networks.distributions import Distribution, Head, Relative, Sample, build_head
from manyways.networks.layers import BackwardLSTM, BiLSTM, stack_positions


def _head(settings: ModelSettings, place: FlowPlace, inputs: int) -> Head:
    flow_depth = settings.flow_depth if settings.flow == place else 0
    return build_head(inputs, settings.factor_sizes, flow_depth)


class InferenceNetwork(nn.Module):
    """Everything that reads the reference. Translation never runs it."""

    def __init__(self, settings: ModelSettings, summary_size: int, feature_size: int) -> None:
        super().__init__()
        width, size = settings.width, settings.latent_size
        self.reader = BiLSTM(width, width)
        self.first = _head(settings, "posterior", summary_size + width)
        if settings.latent == "word":
            self.look_ahead = BackwardLSTM(width, width // 2)
            self.next = _head(settings, "posterior", feature_size + size + width // 2 + width)
        for head in self.children():
            if settings.relative_posterior and isinstance(head, Head):
                head.start_at_zero()  # so q starts as the prior


class Draw(NamedTuple):
    """One sample from the posterior, and the generator's feature on which its prior depends."""

    feature: Tensor
    sample: Sample


class ChainState(NamedTuple):
    z: Tensor  # (B, Z): the latest variable
    position: int  # of that variable; 0 is z_0
    noise: Tensor | None  # (B, T + 1, Z); None takes the means
    supplied: Tensor | None  # (B, Z): what `sentence` gives the decoder for every word
    # [r_i; sg(E y_i)] for each word, when drawing from q. A list, because the gradient of each
    # slice of a tensor would be as large as the whole.
    future: list[Tensor] | None
    draws: list[Draw]
    kept: Tensor | None = None  # (B, 1): 0 for the sentences that latent dropout took, else 1


class LatentChain(nn.Module):
    def __init__(self, settings: ModelSettings, summary_size: int, feature_size: int) -> None:
        super().__init__()
        self.size = settings.latent_size
        self.per_word = settings.latent == "word"
        self.residual, self.relative = settings.residual_posterior, settings.relative_posterior
        self.dropout = settings.latent_dropout
        self.first_prior = _head(settings, "prior", summary_size)
        if self.per_word:
            self.next_prior = _head(settings, "prior", feature_size + self.size)
        else:
            self.supply = nn.Sequential(nn.Linear(self.size, self.size), nn.Tanh())
        self.inference = InferenceNetwork(settings, summary_size, feature_size)

    def from_prior(self, summary: Tensor, noise: Tensor | None) -> ChainState:
        """Start a chain of prior samples, or of prior means if there is no `noise`."""
        sample = self.first_prior(summary).draw(None if noise is None else noise[:, 0])
        return self._start(sample.z, noise)

    def from_posterior(
        self, summary: Tensor, noise: Tensor | None, reference: Tensor, mask: Tensor
    ) -> ChainState:
        """Start a chain of posterior samples, given the reference's embeddings (B, T, D)."""
        reference = reference.detach()
        if noise is None:
            noise = torch.randn(len(mask), mask.size(1) + 1, self.size, device=mask.device)
        kept = None
        if self.training and self.dropout:
            kept = (torch.rand(len(mask), 1, device=mask.device) >= self.dropout).float()
            noise = noise * kept.unsqueeze(-1)
        _, whole = self.inference.reader(reference, mask)
        own = self.inference.first(summary.detach(), whole)
        posterior = Relative(self.first_prior(summary), own, kept) if self.relative else own
        sample = posterior.draw(noise[:, 0])
        state = self._start(sample.z, noise)._replace(draws=[Draw(summary, sample)], kept=kept)
        if not self.per_word:
            return state
        future = torch.cat([self.inference.look_ahead(reference, mask), reference], dim=-1)
        return state._replace(future=list(future.unbind(1)))

    def advance(self, feature: Tensor, state: ChainState) -> tuple[Tensor, ChainState]:
        """Return what the decoder is given for its next word (B, Z), from its state (B, H)."""
        if state.supplied is not None:
            return state.supplied, state
        position = state.position + 1
        noise = None if state.noise is None else state.noise[:, position]
        sample = self._next_distribution(feature, state).draw(noise)
        draws = [] if state.future is None else [*state.draws, Draw(feature, sample)]
        return sample.z, state._replace(z=sample.z, position=position, draws=draws)

    def terms(self, state: ChainState, mask: Tensor) -> LatentTerms:
        """Compare the posterior draws with their priors, over the positions in `mask` (B, T)."""
        sums = self._sum(_kl_and_log_ratio, state, mask)
        if state.kept is not None:  # as in any dropout, what is kept stands in for the rest
            sums = sums * mask.sum() / (mask * state.kept).sum().clamp(min=1)
        return LatentTerms(*sums)

    def factor_kls(self, state: ChainState, mask: Tensor) -> Tensor:
        """(K, B): what each factor carries, in a model without a flow."""
        return self._sum(_factor_kls, state, mask)

    def _sum(
        self, compare: Callable[[Sample, Sample], Tensor], state: ChainState, mask: Tensor
    ) -> Tensor:
        """Sum `compare(q, p)` over z_0 and the real words."""
        first, *rest = state.draws
        total = compare(first.sample, _under_prior(first.sample, self.first_prior, first.feature))
        if not rest:
            return total
        # All positions take one call.
        features, q = stack_positions(rest)
        previous = torch.stack([draw.sample.z for draw in state.draws[:-1]], 1)
        p = _under_prior(q, self.next_prior, features, previous)
        return total + compare(q, p).masked_fill(~mask, 0).sum(-1)

    def _start(self, z: Tensor, noise: Tensor | None) -> ChainState:
        return ChainState(z, 0, noise, None if self.per_word else self.supply(z), None, [])

    def _next_distribution(self, feature: Tensor, state: ChainState) -> Distribution | Relative:
        if state.future is None:
            return self.next_prior(feature, state.z)
        future = state.future[state.position]
        if self.relative:  # z now depends on the generator, so q must not pass gradients through it
            change = self.inference.next(feature.detach(), state.z.detach(), future)
            return Relative(self.next_prior(feature, state.z), change, state.kept)
        centre = self.next_prior(feature, state.z) if self.residual else None
        return self.inference.next(feature.detach(), state.z, future, centre=centre)


def _under_prior(q: Sample, prior: Head, *features: Tensor) -> Sample:
    """Return q's value as a sample of the prior, which a relative posterior has already run."""
    return q._replace(gaussians=q.priors) if q.priors else prior(*features).recover(q.z)


def _kl_and_log_ratio(q: Sample, p: Sample) -> Tensor:
    log_ratio = q.log_density() - p.log_density()
    has_closed_form = q.log_det is None and p.log_det is None
    return torch.stack([_factor_kls(q, p).sum(0) if has_closed_form else log_ratio, log_ratio])


def _factor_kls(q: Sample, p: Sample) -> Tensor:
    """The chain rule's terms: each factor's exact KL, given the earlier factors that q drew."""
    pairs = zip(q.gaussians, p.gaussians, strict=True)
    return torch.stack([posterior.kl_from(prior) for posterior, prior in pairs])
