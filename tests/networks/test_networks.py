import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from manyways.models.protocol import Tokens
from manyways.networks.attention import KeysValues, _attend
from manyways.networks.layers import Dropout
from tests.support import KINDS, random_tokens, tiny_network

every_kind = pytest.mark.parametrize(("arch", "latent"), KINDS)
SOURCE, TARGET = random_tokens([5, 2, 3]), random_tokens([4, 4, 2], seed=1)


def log_probs(network, source, inputs):
    return network.logits(network.force(source, inputs).hidden).log_softmax(-1)


@every_kind
@pytest.mark.parametrize("sampled", [False, True])
def test_cached_steps_match_the_full_pass_after_reorder(arch, latent, sampled):
    network = tiny_network(arch, latent)
    noise = torch.randn(3, 5, 8) if sampled else None
    hidden, _ = network.decode(network.embed(TARGET.ids), network.encode(SOURCE, noise=noise))
    expected = network.logits(hidden).log_softmax(-1)

    _, state = network.step(TARGET.ids[:, 0], network.encode(SOURCE, noise=noise))
    rows = torch.tensor([2, 0, 0])  # move, repeat and drop, as a beam does
    state = network.reorder(state, rows)
    for position in range(1, 4):
        actual, state = network.step(TARGET.ids[rows, position], state)
        assert_close(actual, expected[rows, position])


@every_kind
def test_rows_that_share_a_sentence_decode_as_if_each_had_its_own(arch, latent):
    network = tiny_network(arch, latent)
    shared = plain = network.encode(SOURCE, attention=True)
    for rows in ([[0, 0], [1, 1], [2, 2]], [[5, 4, 4], [0, 1, 0]], [[4], [2]]):
        rows = torch.tensor(rows)
        previous = torch.arange(rows.numel()) + 4
        actual, shared = network.step(previous, network.reorder(shared, rows))
        expected, plain = network.step(previous, network.reorder(plain, rows.flatten()))
        assert_close(actual, expected)
        assert_close(shared.attention, plain.attention)


@every_kind
def test_padding_changes_nothing(arch, latent):
    network = tiny_network(arch, latent)
    alone = Tokens(SOURCE.ids[2:, :3], SOURCE.mask[2:, :3])
    expected = log_probs(network, alone, TARGET.ids[2:, :2])
    assert_close(log_probs(network, SOURCE, TARGET.ids)[2:, :2], expected)


@every_kind
def test_one_hot_rows_equal_ids_and_get_gradients_through_steps(arch, latent):
    network = tiny_network(arch, latent)
    rows = F.one_hot(TARGET.ids, 20).float().requires_grad_()
    assert_close(network.embed(rows), network.embed(TARGET.ids))
    _, state = network.decode(network.embed(rows[:, :1]), network.encode(SOURCE))
    hidden, _ = network.decode(network.embed(TARGET.ids[:, 1:]), state)
    network.logits(hidden)[..., 5].sum().backward()
    assert rows.grad[:, 0].any(dim=-1).all()


def step_by_step(network, ids, state):
    hidden = []
    for column in ids.split(1, dim=1):
        latest, state = network.decode(network.embed(column), state)
        hidden.append(latest)
    return torch.cat(hidden, 1), state


def test_steps_have_the_gradients_of_the_full_pass_even_where_they_branch():
    network = tiny_network()
    trunk, *branches = (random_tokens([length] * 3, seed=length).ids for length in (5, 2, 14))
    _, state = step_by_step(network, trunk, network.encode(SOURCE))
    stepped = [step_by_step(network, branch, state)[0] for branch in branches]
    whole = [network.force(SOURCE, torch.cat([trunk, one], 1)).hidden[:, 5:] for one in branches]

    def gradients(hidden):
        loss = network.logits(torch.cat(hidden, 1)).sin().mean()
        return torch.autograd.grad(loss, list(network.parameters()))

    assert_close(stepped, whole)
    assert_close(gradients(stepped), gradients(whole))


def test_a_transformers_steps_keep_memory_in_proportion_to_their_number():
    def saved_bytes(length):
        storages = {}

        def keep(tensor):
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        network, ids = tiny_network(), random_tokens([length] * 8)
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            step_by_step(network, ids.ids, network.encode(ids))
        return sum(storage.nbytes() for storage in storages.values())

    assert saved_bytes(120) < 4.5 * saved_bytes(30)


@every_kind
def test_attention_is_a_distribution_over_real_source_tokens(arch, latent):
    attention = tiny_network(arch, latent).force(SOURCE, TARGET.ids, attention=True).attention
    assert_close(attention.sum(-1), torch.ones(3, 4))
    assert (attention > 0).equal(SOURCE.mask[:, None].expand(3, 4, 5))


@every_kind
@pytest.mark.parametrize("bf16", [False, True])
def test_every_weight_gets_a_gradient(arch, latent, bf16):
    if bf16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("this processor has no bf16 kernels")
    network = tiny_network(arch, latent, dropout=0.1, tie_embeddings=bf16).train()
    with torch.autocast("cpu", enabled=bf16):
        forced = network.force(SOURCE, TARGET.ids, TARGET)
        loss = network.logits(forced.hidden).float().square().sum()
    (loss + (forced.latent.kl.sum() if forced.latent else 0)).backward()
    assert [n for n, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_attention_in_bf16_agrees_with_the_fused_kernel():
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 3, 2, 5, 16)
    mask = SOURCE.mask[:, None, None]
    plain = _attend(queries.bfloat16(), KeysValues(keys.bfloat16(), values.bfloat16()), mask)
    assert_close(plain.float(), _attend(queries, KeysValues(keys, values), mask), atol=0.04, rtol=0)


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_dropout_drops_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(333, 1001))
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.02)
