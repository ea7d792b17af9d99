import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close

from manyways.models.latent import Gaussian
from manyways.models.protocol import Tokens
from tests.support import KINDS, random_tokens, tiny_network

every_kind = pytest.mark.parametrize(("arch", "latent"), [k for k in KINDS if k[1] != "none"])
SOURCE, TARGET = random_tokens([5, 2, 3]), random_tokens([4, 4, 2], seed=1)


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


@every_kind
def test_the_posterior_sends_no_gradient_to_the_generator(arch, latent):
    network = tiny_network(arch, latent)
    _, state = decoded(network, reference=TARGET)
    sum(sum(draw.posterior).sum() for draw in state.chain.draws).backward()
    assert with_gradient(network) == {n for n, _ in network.named_parameters() if "inference" in n}


@every_kind
def test_reconstruction_trains_the_posterior_and_only_the_kl_trains_the_prior(arch, latent):
    network = tiny_network(arch, latent)
    posterior = {name for name, _ in network.named_parameters() if "inference" in name}
    prior = {name for name, _ in network.named_parameters() if "prior" in name}
    network.force(SOURCE, TARGET.ids, TARGET).hidden.square().sum().backward()
    assert posterior <= with_gradient(network)
    assert not prior & with_gradient(network)
    network.zero_grad()
    network.force(SOURCE, TARGET.ids, TARGET).latent.kl.sum().backward()
    assert posterior | prior <= with_gradient(network)


def test_the_look_ahead_sees_this_word_and_later_ones_only():
    network = tiny_network("lstm", "word")

    def look_ahead(row, position):
        ids = TARGET.ids.clone()
        ids[row, position] = 1
        future = network.encode(SOURCE, reference=Tokens(ids, TARGET.mask)).chain.future
        return future[row, :, :16]

    unchanged = network.encode(SOURCE, reference=TARGET).chain.future[..., :16]
    assert (look_ahead(0, 2) != unchanged[0]).any(-1).tolist() == [True, True, True, False]
    assert look_ahead(2, 3)[:2].equal(unchanged[2, :2])  # padding


@every_kind
def test_mean_decoding_ignores_the_seed_and_the_inference_network(arch, latent):
    network = tiny_network(arch, latent)
    expected, _ = decoded(network)
    torch.manual_seed(123)
    for weight in network.chain.inference.parameters():
        weight.data.fill_(torch.nan)
    assert decoded(network)[0].equal(expected)
    assert not decoded(network, noise=torch.randn(3, 5, 8))[0].allclose(expected)


@pytest.mark.parametrize("arch", ["transformer", "lstm"])
@pytest.mark.parametrize(
    "options", [{}, {"residual_posterior": True, "latent_entry": "output"}], ids=["paper", "code"]
)
def test_the_kl_sums_each_real_position_given_the_posteriors_previous_draw(arch, options):
    network = tiny_network(arch, "word", **options)
    _, state = decoded(network, reference=TARGET)
    first, *words = draws = state.chain.draws
    expected = first.posterior.kl_from(network.chain.first_prior(first.feature))
    for previous, draw, real in zip(draws, words, TARGET.mask.T, strict=False):
        prior = network.chain.next_prior(draw.feature, previous.z)
        expected = expected + real * draw.posterior.kl_from(prior)
    assert_close(network.chain.terms(state.chain, TARGET.mask).kl, expected)


@pytest.mark.parametrize(("entry", "attends_anew"), [("input", True), ("output", False)])
def test_a_latent_in_the_lstm_input_moves_attention_at_once(entry, attends_anew):
    network = tiny_network("lstm", "word", latent_entry=entry)
    first, second = (
        decoded(network, noise=torch.randn(3, 5, 8), attention=True)[1].attention for _ in range(2)
    )
    assert first[:, 0].equal(second[:, 0]) != attends_anew
