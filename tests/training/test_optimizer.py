import pytest
import torch
from torch.testing import assert_close

from manyways.training.metrics import average
from manyways.training.optimizer import Muon, Optimizer, orthogonalise
from manyways.training.settings import OptimizerSettings
from tests.support import tiny_network


def test_orthogonalising_flattens_singular_values_and_keeps_zero():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, 16, 48) * 100))
    assert 0.6 < values.min() < values.max() < 1.25
    assert not orthogonalise(torch.zeros(1, 4, 4)).any()


@pytest.mark.parametrize("rank", [0, 1, 8, 64])
def test_the_shortcut_for_wide_matrices_gives_the_plain_iterations_result(rank):
    torch.manual_seed(rank)
    matrices = torch.randn(3, 64, rank) @ torch.randn(3, rank, 192)
    plain = orthogonalise(matrices.double())
    assert torch.allclose(orthogonalise(matrices).double(), plain, atol=2e-3)


def test_muon_follows_torchs_within_bf16_rounding():
    torch.manual_seed(0)
    ours = [torch.randn(shape) * 0.01 for shape in [(8, 24), (24, 8), (8, 24)]]
    theirs = [matrix.clone() for matrix in ours]
    optimizers = [
        Muon(ours, 0.1, 0.5, torch.float32),
        torch.optim.Muon(theirs, 0.1, 0.5, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_close(ours, theirs, atol=0.004, rtol=0)


def test_muon_takes_hidden_matrices_and_no_word_table():
    network = tiny_network("lstm", tie_embeddings=False)
    adam, muon = Optimizer(network, OptimizerSettings(), torch.float32).parts
    taken = {id(weight) for weight in muon.param_groups[0]["params"]}
    matrices = {name: id(p) in taken for name, p in network.named_parameters() if p.dim() == 2}
    assert {n for n, is_taken in matrices.items() if not is_taken} == {
        "embedding.weight",
        "output.weight",
    }
    assert len(taken) + len(adam.param_groups[0]["params"]) == len(list(network.parameters()))


def test_schedules():
    cooling = OptimizerSettings(learning_rate=1, warmup=10, cooldown=0.5)
    rates = [cooling.rate(update, update / 100, halvings=3) for update in (0, 9, 50, 75, 130)]
    assert rates == [0.1, 1, 1, 0.5, 0]
    plateau = OptimizerSettings(learning_rate=1, warmup=0, schedule="plateau")
    assert plateau.rate(99, 0.99, halvings=2) == 0.25
    assert [stale for stale in range(8) if plateau.halves_after(stale)] == [3, 6]


def test_averaging():
    assert average({"w": torch.tensor(value)} for value in (1.0, 2.0, 6.0))["w"] == 3
