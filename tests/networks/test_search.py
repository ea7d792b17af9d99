import functools
import itertools
import math

import pytest
import torch
from torch.overrides import TorchFunctionMode

from manyways.models.protocol import Tokens
from manyways.networks.search import Constraints, beam_steps, best_of_rows, run_to_end, sample_steps
from tests.support import KINDS, random_tokens, tiny_network

START, END = 2, 3
LENGTHS, LIMITS = [5, 2, 3], [7, 3, 5]
SOURCE = random_tokens(LENGTHS)
CONSTRAINTS = Constraints(START, END, [0, 1, 2], torch.tensor(LIMITS))
every_kind = pytest.mark.parametrize(("arch", "latent"), KINDS)


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def beam_search(*arguments):
    return run_to_end(beam_steps(*arguments))


def sample(*arguments, **randomness):
    return run_to_end(sample_steps(*arguments, **randomness))


def alone(row):
    return Tokens(*(part[row : row + 1, : LENGTHS[row]] for part in SOURCE))


def true_log_prob(network, source, tokens):
    hidden = network.force(source, torch.tensor([[START, *tokens[:-1]]])).hidden
    return network.logits(hidden)[0].log_softmax(-1)[range(len(tokens)), tokens].sum().item()


@every_kind
def test_batched_equals_single_and_scores_are_the_models(arch, latent):
    network = tiny_network(arch, latent)
    for row, beam in enumerate(beam_search(network, SOURCE, CONSTRAINTS, 4)):
        constraints = CONSTRAINTS._replace(max_lengths=CONSTRAINTS.max_lengths[row : row + 1])
        (single,) = beam_search(network, alone(row), constraints, 4)
        assert [one.tokens for one in beam] == [one.tokens for one in single]
        assert len({tuple(one.tokens) for one in beam}) == 4
        for tokens, log_prob in beam:
            assert log_prob == pytest.approx(true_log_prob(network, alone(row), tokens), abs=1e-4)
            assert 1 < len(tokens) <= LIMITS[row]
            assert tokens[-1] == END
            assert min(tokens[:-1]) > END


@pytest.mark.parametrize("arch", ["transformer", "lstm"])
def test_a_beam_wider_than_all_outputs_returns_exactly_them_in_order(arch):
    network = tiny_network(arch)
    constraints = Constraints(START, END, [0, 1, 2, *range(7, 20)], torch.tensor([4]))
    outputs = [[*words, END] for n in (1, 2, 3) for words in itertools.product([4, 5, 6], repeat=n)]
    outputs.sort(key=lambda tokens: -true_log_prob(network, alone(0), tokens) / len(tokens))
    (beam,) = beam_search(network, alone(0), constraints, 100)
    assert [one.tokens for one in beam] == outputs


@every_kind
@pytest.mark.parametrize("seed", range(3))
def test_a_beam_of_one_is_greedy(arch, latent, seed):
    network = tiny_network(arch, latent, seed, tie_embeddings=False)
    network.output.bias[END] += 0.3  # so that ending competes with going on
    greedy = [one.tokens for one in sample(network, SOURCE, CONSTRAINTS)]
    assert [beam[0].tokens for beam in beam_search(network, SOURCE, CONSTRAINTS, 1)] == greedy


def test_settled_sentences_leave_the_batch(monkeypatch):
    network, rows = tiny_network(), []
    step = network.step
    monkeypatch.setattr(
        network, "step", lambda ids, state: rows.append(len(ids)) or step(ids, state)
    )
    beam_search(network, SOURCE, CONSTRAINTS, 2)
    assert rows == [3, 6, 6, 4, 4, 2, 2]


class Waits(TorchFunctionMode):
    """Counts the calls that would wait for a GPU."""

    count = 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name = function.__name__
        self.count += name in ("cpu", "tolist", "item", "nonzero", "__bool__", "__int__", "tensor")
        if name in ("__getitem__", "__setitem__"):  # a mask's size is unknown, and a list is copied
            parts = arguments[1] if isinstance(arguments[1], tuple) else [arguments[1]]
            self.count += any(
                isinstance(part, list) or getattr(part, "dtype", None) is torch.bool
                for part in parts
            )
        return function(*arguments, **keywords or {})


@pytest.mark.parametrize("search", [functools.partial(beam_steps, width=3), sample_steps])
def test_a_step_waits_for_the_device_once(search):
    ids = torch.tensor([[1, 9], [0, 0], [7, 0]])
    steps = search(tiny_network(), SOURCE, CONSTRAINTS._replace(prefixes=Tokens(ids, ids > 0)))
    next(steps)  # encodes
    with Waits() as waits:
        assert len(list(steps)) == waits.count == max(LIMITS)


def test_outputs_begin_with_their_prefix_even_a_banned_token():
    ids = torch.tensor([[1, 9], [0, 0], [7, 0]])
    constraints, network = CONSTRAINTS._replace(prefixes=Tokens(ids, ids > 0)), tiny_network()
    first, second, third = beam_search(network, SOURCE, constraints, 3)
    assert {tuple(one.tokens[:2]) for one in first} == {(1, 9)}
    assert {one.tokens[0] for one in third} == {7}
    assert second[0].tokens == beam_search(network, SOURCE, CONSTRAINTS, 3)[1][0].tokens
    assert sample(network, SOURCE, constraints)[0].tokens[:2] == [1, 9]


@pytest.mark.parametrize(("temperature", "min_p"), [(1, 0), (2, 0), (1, 0.3)])
def test_word_samples_follow_the_distribution(temperature, min_p):
    network, count = tiny_network("lstm"), 2000
    source = Tokens(*(part.expand(count, -1) for part in alone(0)))
    uniforms = (torch.arange(count) / count)[:, None].expand(-1, 2)
    constraints = CONSTRAINTS._replace(max_lengths=torch.full([count], 2))
    found = sample(
        network, source, constraints, uniforms=uniforms, temperature=temperature, min_p=min_p
    )
    weights = [math.exp(true_log_prob(network, alone(0), [w]) / temperature) for w in range(4, 20)]
    weights = [weight * (weight >= min_p * max(weights)) for weight in weights]
    shares = [sum(one.tokens[0] == word for one in found) / count for word in range(4, 20)]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.002)


@pytest.mark.parametrize("shape", [(1, 7), (40, 20_000), (40, 4_008), (40, 4_001), (900, 128)])
@pytest.mark.parametrize("keep", [1, 7])
@pytest.mark.parametrize("ruled_out", [0, 0.9999])
def test_best_of_rows_agrees_with_topk(shape, keep, ruled_out):
    random = torch.Generator().manual_seed(0)
    scores = torch.randn(shape, generator=random)
    scores[0, :: max(shape[1] // 32, 1)] += 10  # the best of a row may share one block
    scores[torch.rand(shape, generator=random) < ruled_out] = -torch.inf
    best, places = best_of_rows(scores, keep)
    assert torch.equal(best, scores.topk(keep).values)
    assert torch.equal(best, scores.gather(1, places))
    assert all(len(set(row)) == keep for row in places.tolist())
