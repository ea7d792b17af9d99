import copy

import pytest
import torch
from torch import nn

from manyways.training.metrics import average
from manyways.training.optimizer import Optimizer, orthogonalise
from manyways.training.settings import OptimizerSettings
from tests.support import tiny_network


def test_orthogonalising_flattens_singular_values_and_keeps_zero():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, 16, 48) * 100))
    assert 0.6 < values.min() < values.max() < 1.25
    assert not orthogonalise(torch.zeros(1, 4, 4)).any()


@pytest.mark.parametrize("shape", [(64, 192), (64, 64), (192, 64)])
@pytest.mark.parametrize("rank", [1, 8, 64])
def test_orthogonalising_in_bf16_stays_bounded_and_keeps_the_direction(shape, rank):
    torch.manual_seed(rank)
    matrices = torch.randn(2, shape[0], rank) @ torch.randn(2, rank, shape[1]) * 1e-5
    exact, rounded = orthogonalise(matrices.double()), orthogonalise(matrices.bfloat16()).double()
    assert torch.linalg.svdvals(rounded).max() < 1.5
    assert torch.cosine_similarity(exact.flatten(1), rounded.flatten(1)).min() > 0.97


@pytest.mark.parametrize(("name", "tolerance"), [("adam", 1e-6), ("muon", 0.3)])
def test_updates_follow_torchs_own_optimisers(name, tolerance):
    torch.manual_seed(0)
    ours = nn.ParameterList(torch.randn(shape) * 0.01 for shape in [(8, 24), (24, 8), (8, 24)])
    theirs = copy.deepcopy(ours)
    settings = OptimizerSettings(name=name, weight_decay=0.5, momentum=0.8)
    optimizer = Optimizer(ours, settings, torch.float32)
    reference = torch.optim.AdamW(theirs, 0.1, weight_decay=0.5)
    if name == "muon":
        reference = torch.optim.Muon(theirs, 0.1, 0.5, 0.8, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one) * 0.01  # too small to be clipped
            other.grad = one.grad.clone()
        optimizer.step(0.1)
        reference.step()
    # Either Muon leaves the singular values only near 1, each in its own way.
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).norm() < tolerance * other.norm()


def test_muon_takes_hidden_matrices_and_no_word_table():
    network = tiny_network("lstm", tie_embeddings=False)
    matrices = {name for name, weight in network.named_parameters() if weight.dim() == 2}
    taken = Optimizer(network, OptimizerSettings(), torch.float32).matrices
    assert taken == matrices - {"embedding.weight", "output.weight"}


def test_schedules():
    cooling = OptimizerSettings(learning_rate=1, warmup=10, cooldown=0.5)
    rates = [cooling.rate(update, update / 100, halvings=3) for update in (0, 9, 50, 75, 130)]
    assert rates == [0.1, 1, 1, 0.5, 0]
    plateau = OptimizerSettings(learning_rate=1, warmup=0, schedule="plateau")
    assert plateau.rate(99, 0.99, halvings=2) == 0.25
    assert [stale for stale in range(8) if plateau.halves_after(stale)] == [3, 6]


def test_averaging():
    assert average({"w": torch.tensor(value)} for value in (1.0, 2.0, 6.0))["w"] == 3
