import pytest
import torch

from manyways.networks.search import best_of_rows


@pytest.mark.parametrize("shape", [(1, 7), (40, 20_000), (40, 4_008), (40, 4_001), (900, 128)])
@pytest.mark.parametrize("keep", [1, 7])
@pytest.mark.parametrize("ruled_out", [0, 0.9999])
def test_it_agrees_with_topk(shape, keep, ruled_out):
    random = torch.Generator().manual_seed(0)
    scores = torch.randn(shape, generator=random)
    scores[0, :: max(shape[1] // 32, 1)] += 10  # the best of a row may share one block
    scores[torch.rand(shape, generator=random) < ruled_out] = -torch.inf
    best, places = best_of_rows(scores, keep)
    assert torch.equal(best, scores.topk(keep).values)
    assert torch.equal(best, scores.gather(1, places))
    assert all(len(set(row)) == keep for row in places.tolist())
