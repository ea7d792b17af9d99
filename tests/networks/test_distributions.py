import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd.functional import jacobian
from torch.distributions import Normal
from torch.testing import assert_close

from manyways.networks.distributions import Flow, build_head

FEATURES = 5
few = settings(max_examples=15)


def perturbed(module):
    """Away from the identity with which a flow starts."""
    for weight in module.parameters():
        weight.data.add_(0.2 * torch.randn_like(weight))
    return module


@few
@given(size=st.integers(2, 9), depth=st.integers(1, 5))
def test_a_flow_starts_as_the_identity(size, depth):
    u = torch.randn(4, size)
    z, log_det = Flow(FEATURES, size, depth)(u, torch.randn(4, FEATURES))
    assert z.equal(u)
    assert not log_det.any()


@few
@given(size=st.integers(2, 9), depth=st.integers(1, 5))
def test_a_flow_inverts_and_its_log_determinant_is_the_jacobians(size, depth):
    torch.manual_seed(size)
    flow = perturbed(Flow(FEATURES, size, depth))
    u, features = torch.randn(size), torch.randn(FEATURES)
    z, log_det = flow(u, features)
    assert (z != u).all() == (depth > 1)
    assert not flow(u, -features)[0].allclose(z)
    assert_close(log_det, jacobian(lambda u: flow(u, features)[0], u).slogdet().logabsdet)
    assert_close(flow.inverse(z, features), (u, log_det))


@few
@given(sizes=st.lists(st.integers(2, 4), min_size=1, max_size=4), depth=st.integers(0, 3))
def test_the_density_is_that_of_the_noise_by_change_of_variables(sizes, depth):
    torch.manual_seed(depth)
    distribution = perturbed(build_head(FEATURES, sizes, depth))(torch.randn(FEATURES))
    noise = torch.randn(sum(sizes))
    stretch = jacobian(lambda noise: distribution.draw(noise).z, noise).slogdet().logabsdet
    constant = len(noise) * math.log(2 * math.pi) / 2
    expected = Normal(0, 1).log_prob(noise).sum() - stretch + constant
    sample = distribution.draw(noise)
    assert_close(sample.log_density(), expected, atol=1e-4, rtol=0)
    assert_close(distribution.recover(sample.z).log_density(), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("factor", range(3))
def test_resampling_a_factor_keeps_the_earlier_ones_and_moves_the_later_means(factor):
    torch.manual_seed(0)
    distribution = build_head(FEATURES, [3, 3, 2], 0)(torch.randn(4, FEATURES))
    noise = torch.zeros(4, 8)
    noise.split(3, -1)[factor].normal_()
    means, sample = distribution.draw(None), distribution.draw(noise)
    for index, block in enumerate(sample.z.split(3, -1)):
        assert block.equal(means.factors[index]) == (index < factor)
        assert block.equal(sample.gaussians[index].mean) == (index != factor)
