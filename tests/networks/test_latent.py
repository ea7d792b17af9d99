from itertools import product

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from manyways.models.protocol import Tokens
from manyways.networks.distributions import Coupling, Gaussian
from tests.support import KINDS, random_tokens, tiny_network

RICHER = {
    "factors": {"latent_factors": 3},
    "posterior-flow": {"flow": "posterior"},
    "prior-flow": {"flow": "prior", "flow_depth": 3},
    "factors-and-flow": {"latent_factors": 2, "flow": "posterior"},
}
LATENT_KINDS = [kind for kind in KINDS if kind[1] != "none"]
SOURCE, TARGET = random_tokens([5, 2, 3]), random_tokens([4, 4, 2], seed=1)


@pytest.fixture(
    params=product(LATENT_KINDS, ["plain", *RICHER]), ids=lambda p: "-".join([*p[0], p[1]])
)
def network(request):
    """Each kind of latent model, with its flows moved away from the identity."""
    kind, name = request.param
    network = tiny_network(*kind, **RICHER.get(name, {}))
    for module in network.modules():
        if isinstance(module, Coupling):
            module.output.reset_parameters()
    return network


def unsettled(network):
    """Move a relative posterior away from the prior."""
    for module in network.chain.inference.modules():
        if isinstance(module, torch.nn.Linear):
            module.reset_parameters()
    return network


def with_gradient(network):
    return {n for n, p in network.named_parameters() if p.grad is not None and p.grad.any()}


def decoded(network, source=SOURCE, inputs=TARGET.ids, **options):
    return network.decode(network.embed(inputs), network.encode(source, **options))


def test_kl_and_density_ratio_match_torch_on_unequal_variances():
    torch.manual_seed(0)
    q = Gaussian(torch.randn(4, 3), torch.rand(4, 3) + 0.1)
    p = Gaussian(torch.randn(4, 3), torch.rand(4, 3) + 2)
    assert_close(q.kl_from(p), kl_divergence(Normal(*q), Normal(*p)).sum(-1))
    z = q.sample(torch.randn(4, 3))
    expected = (Normal(*q).log_prob(z) - Normal(*p).log_prob(z)).sum(-1)
    assert_close(q.log_density(z) - p.log_density(z), expected)


def test_the_posterior_sends_no_gradient_to_the_generator(network):
    _, state = decoded(network, reference=TARGET)
    sum(draw.sample.z.sum() for draw in state.chain.draws).backward()
    assert with_gradient(network) == {n for n, _ in network.named_parameters() if "inference" in n}


def test_reconstruction_trains_the_posterior_and_only_the_kl_trains_the_prior(network):
    posterior = {name for name, _ in network.named_parameters() if "inference" in name}
    prior = {name for name, _ in network.named_parameters() if "prior" in name}
    network.force(SOURCE, TARGET.ids, TARGET).hidden.square().sum().backward()
    assert posterior <= with_gradient(network)
    assert not prior & with_gradient(network)
    network.zero_grad()
    network.force(SOURCE, TARGET.ids, TARGET).latent.kl.sum().backward()
    assert posterior | prior <= with_gradient(network)


@pytest.mark.parametrize("options", [{}, RICHER["factors-and-flow"]], ids=["plain", "richer"])
def test_the_look_ahead_sees_this_word_and_later_ones_only(options):
    network = tiny_network("lstm", "word", **options)

    def states(reference):
        return torch.stack(network.encode(SOURCE, reference=reference).chain.future, 1)[..., :16]

    def look_ahead(row, position):
        ids = TARGET.ids.clone()
        ids[row, position] = 1
        return states(Tokens(ids, TARGET.mask))[row]

    unchanged = states(TARGET)
    assert (look_ahead(0, 2) != unchanged[0]).any(-1).tolist() == [True, True, True, False]
    assert look_ahead(2, 3)[:2].equal(unchanged[2, :2])  # padding


def test_mean_decoding_ignores_the_seed_and_the_inference_network(network):
    expected, _ = decoded(network)
    torch.manual_seed(123)
    for weight in network.chain.inference.parameters():
        weight.data.fill_(torch.nan)
    assert decoded(network)[0].equal(expected)
    assert not decoded(network, noise=torch.randn(3, 5, 8))[0].allclose(expected)


@pytest.mark.parametrize("arch", ["transformer", "lstm"])
@pytest.mark.parametrize("factors", [1, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"residual_posterior": True, "latent_entry": "output"}, {"relative_posterior": True}],
    ids=["paper", "code", "ours"],
)
def test_the_kl_sums_each_real_position_given_the_posteriors_previous_draw(arch, factors, options):
    def kl(draw, prior):
        pairs = zip(draw.sample.gaussians, prior.recover(draw.sample.z).gaussians, strict=True)
        return sum(kl_divergence(Normal(*q), Normal(*p)).sum(-1) for q, p in pairs)

    network = unsettled(tiny_network(arch, "word", latent_factors=factors, **options))
    _, state = decoded(network, reference=TARGET)
    first, *words = draws = state.chain.draws
    expected = kl(first, network.chain.first_prior(first.feature))
    for previous, draw, real in zip(draws, words, TARGET.mask.T, strict=False):
        expected += real * kl(draw, network.chain.next_prior(draw.feature, previous.sample.z))
    assert_close(network.latent_terms(state, TARGET.mask).kl, expected)
    assert_close(network.chain.factor_kls(state.chain, TARGET.mask).sum(0), expected)


@pytest.mark.parametrize("factors", [1, 3])
def test_a_residual_posterior_with_no_offset_has_the_priors_means(factors):
    network = tiny_network("lstm", "word", latent_factors=factors, residual_posterior=True)
    for weight in network.chain.inference.next.parameters():
        weight.data.zero_()
    first, second, *_ = decoded(network, reference=TARGET)[1].chain.draws
    prior = network.chain.next_prior(second.feature, first.sample.z).recover(second.sample.z)
    assert_close([q.mean for q in second.sample.gaussians], [p.mean for p in prior.gaussians])


def relative_network(arch, **options):
    return tiny_network(arch, "word", relative_posterior=True, **options)


every_relative = pytest.mark.parametrize(("arch", "factors"), [("lstm", 1), ("transformer", 3)])


@every_relative
def test_a_relative_posterior_starts_as_the_prior(arch, factors):
    network, noise = relative_network(arch, latent_factors=factors), torch.randn(3, 5, 8)
    hidden, state = decoded(network, noise=noise, reference=TARGET)
    assert_close(hidden, decoded(network, noise=noise)[0])
    assert_close(network.latent_terms(state, TARGET.mask).kl, torch.zeros(3))


@every_relative
def test_with_it_the_words_train_the_prior_and_the_kl_trains_the_posterior_alone(arch, factors):
    network = unsettled(relative_network(arch, latent_factors=factors))
    names = dict(network.named_parameters())
    network.force(SOURCE, TARGET.ids, TARGET).hidden.square().sum().backward()
    assert {name for name in names if "chain" in name} <= with_gradient(network)
    network.zero_grad()
    network.force(SOURCE, TARGET.ids, TARGET).latent.kl.sum().backward()
    moved = {n for n, p in names.items() if p.grad is not None and p.grad.abs().max() > 1e-4}
    assert moved == {name for name in names if "inference" in name}


@every_relative
def test_latent_dropout_trains_some_sentences_as_they_are_translated(arch, factors):
    network = unsettled(relative_network(arch, latent_factors=factors, latent_dropout=0.5))
    source, target = random_tokens([4] * 20), random_tokens([3] * 20, seed=1)
    noise = torch.randn(20, 4, 8)
    at_means, _ = decoded(network, source, target.ids)
    _, whole = decoded(network, source, target.ids, noise=noise, reference=target)
    hidden, state = decoded(network.train(), source, target.ids, noise=noise, reference=target)
    kl, full = (network.latent_terms(one, target.mask).kl for one in (state, whole))
    dropped = hidden.isclose(at_means, atol=1e-5).flatten(1).all(1)
    assert 4 < dropped.sum() < 16
    assert full.all()
    assert_close(kl, full.masked_fill(dropped, 0) * 20 / (~dropped).sum())


def test_steps_cost_what_one_pass_does(network):
    noise = torch.randn(3, 5, 8)
    _, whole = decoded(network, noise=noise, reference=TARGET)
    state = network.encode(SOURCE, noise=noise, reference=TARGET)
    for previous in TARGET.ids.T:
        _, state = network.step(previous, state)
    assert_close(network.latent_terms(state, TARGET.mask), network.latent_terms(whole, TARGET.mask))
    assert network.latent_terms(decoded(network, noise=noise)[1], TARGET.mask) is None


def test_padding_costs_nothing(network):
    noise = torch.randn(3, 5, 8)
    _, batched = decoded(network, noise=noise, reference=TARGET)
    source = Tokens(SOURCE.ids[2:, :3], SOURCE.mask[2:, :3])
    target = Tokens(TARGET.ids[2:, :2], TARGET.mask[2:, :2])
    _, alone = decoded(network, source, target.ids, noise=noise[2:], reference=target)
    expected = torch.stack(network.latent_terms(alone, target.mask))
    assert_close(torch.stack(network.latent_terms(batched, TARGET.mask))[:, 2:], expected)


@pytest.mark.parametrize(
    "noise", [None, torch.linspace(-2, 2, 120).view(3, 5, 8)], ids=["means", "drawn"]
)
def test_cached_steps_match_the_full_pass_after_reorder(network, noise):
    expected = network.logits(decoded(network, noise=noise)[0]).log_softmax(-1)
    _, state = network.step(TARGET.ids[:, 0], network.encode(SOURCE, noise=noise))
    rows = torch.tensor([2, 0, 0])
    state = network.reorder(state, rows)
    for position in range(1, 4):
        actual, state = network.step(TARGET.ids[rows, position], state)
        assert_close(actual, expected[rows, position])


def test_a_posterior_flow_is_not_used_for_samples():
    network = tiny_network("lstm", "word", flow="posterior")
    noise = torch.randn(3, 5, 8)
    expected, _ = decoded(network, noise=noise)
    flows = [weight for name, weight in network.named_parameters() if "flow" in name]
    for weight in flows:
        weight.data.fill_(torch.nan)
    assert flows
    assert decoded(network, noise=noise)[0].equal(expected)


@pytest.mark.parametrize("latent", ["sentence", "word"])
@pytest.mark.parametrize("flow", ["posterior", "prior"])
def test_a_new_flows_sampled_kl_agrees_with_the_analytic_one(latent, flow):
    plain, flowed = (tiny_network("lstm", latent, flow=place) for place in ("none", flow))
    flowed.load_state_dict(plain.state_dict(), strict=False)
    source, target = (Tokens(*(x[2:].expand(2000, -1) for x in t)) for t in (SOURCE, TARGET))
    noise = torch.randn(2000, 5, 8)
    with torch.no_grad():
        exact, sampled = (
            n.latent_terms(
                decoded(n, source, target.ids, noise=noise, reference=target)[1], target.mask
            )
            for n in (plain, flowed)
        )
    assert_close(sampled.kl, exact.log_ratio)
    error = (sampled.kl - exact.kl).std() / 2000**0.5
    assert abs(sampled.kl.mean() - exact.kl.mean()) < 4 * error < exact.kl.mean() / 2


@pytest.mark.parametrize("name", RICHER)
def test_importance_sampling_agrees_with_sampling_from_the_prior(name):
    network = tiny_network("lstm", "word", latent_size=3, hidden=8, width=8, **RICHER[name])
    for weight in network.chain.parameters():
        weight.data *= 0.4  # q stays near p, or the weights would be too uneven to average
    for module in network.modules():
        if isinstance(module, Coupling):
            module.output.bias.data.fill_(0.1)  # a lost log-determinant would cost 0.6 or more
    count = 4000
    source, target = (Tokens(*(x[:1, :1].expand(count, 1) for x in t)) for t in (SOURCE, TARGET))

    def log_likelihoods(hidden):
        return network.logits(hidden[:, 0]).log_softmax(-1)[:, target.ids[0, 0]]

    with torch.no_grad():
        hidden, _ = decoded(network, source, target.ids, noise=torch.randn(count, 2, 3))
        forced = network.force(source, target.ids, target)
        weighted = log_likelihoods(forced.hidden) - forced.latent.log_ratio
        assert abs(weighted.logsumexp(0) - log_likelihoods(hidden).logsumexp(0)) < 0.1


@pytest.mark.parametrize("name", RICHER)
def test_densities_stay_in_fp32_under_bf16(name):
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor has no bf16 kernels")
    network = tiny_network("lstm", "word", **RICHER[name])
    noise = torch.randn(3, 5, 8)
    expected = network.latent_terms(decoded(network, noise=noise, reference=TARGET)[1], TARGET.mask)
    with torch.autocast("cpu"):
        _, state = decoded(network, noise=noise, reference=TARGET)
        terms = network.latent_terms(state, TARGET.mask)
    sample = state.chain.draws[-1].sample
    assert {x.dtype for x in (sample.z, sample.log_density(), *sample.gaussians[-1])} == {
        torch.float32
    }
    assert_close(terms, expected, atol=0.05, rtol=0.02)


@pytest.mark.parametrize(("entry", "attends_anew"), [("input", True), ("output", False)])
def test_a_latent_in_the_lstm_input_moves_attention_at_once(entry, attends_anew):
    network = tiny_network("lstm", "word", latent_entry=entry)
    first, second = (
        decoded(network, noise=torch.randn(3, 5, 8), attention=True)[1].attention for _ in range(2)
    )
    assert first[:, 0].equal(second[:, 0]) != attends_anew
