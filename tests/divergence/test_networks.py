import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize, pad

from manyways.divergence.detectors.neural import learn_vectors
from manyways.divergence.detectors.pairwise import PairwiseNetwork, focus, greedy_matching
from manyways.divergence.detectors.tagger import TaggerNetwork, tagging_loss
from tests.divergence.corpora import DICTIONARY, invented, material_of
from tests.support import random_tokens

SOURCE, TARGET = random_tokens([5, 2, 9]).ids, random_tokens([3, 7, 6], seed=1).ids


def shared_vectors():
    torch.manual_seed(0)
    return torch.randn(1, 20, 8).repeat(2, 1, 1)


def pairwise(grid=32):
    return PairwiseNetwork(shared_vectors(), 8, grid)


def unpadded(ids, row):
    return ids[row][ids[row] > 0][None]


def test_vectors_recover_the_dictionary_and_keep_the_languages_apart():
    pairs = [(f"{source} Oslo", f"{target} Oslo") for source, target in invented(6000)]
    material = material_of(pairs)
    vectors = normalize(torch.from_numpy(learn_vectors(material, 64)), dim=-1)
    row = material.vocabulary.words.index
    sources, targets = (list(map(row, words)) for words in (DICTIONARY, DICTIONARY.values()))
    nearest = (vectors[0, sources] @ vectors[1, targets].T).argmax(1)
    assert (nearest == torch.arange(len(sources))).float().mean() > 0.9
    assert not torch.equal(*vectors[:, row("oslo")])


def test_swapping_the_sentences_transposes_the_cube():
    network = pairwise()
    cube = network.cube(SOURCE, TARGET)
    assert cube.shape == (3, 13, 9, 7)
    torch.testing.assert_close(network.cube(TARGET, SOURCE), cube.mT)


def test_each_focus_pass_picks_one_cell_for_each_word_of_the_shorter_side():
    cube = pairwise().cube(SOURCE, TARGET)
    real = cube[:, -1] > 0
    picked = greedy_matching(cube[:, 9], real)
    assert picked.sum((1, 2)).tolist() == [3, 2, 6]
    assert picked.sum(1).max() == picked.sum(2).max() == 1
    mask = focus(cube)
    assert (mask[picked] == 1).all() and (mask[~real] == 0).all()
    assert mask[real].unique().tolist() == pytest.approx([0.1, 1])


def test_greedy_matching_takes_the_best_cell_first():
    similarity = torch.tensor([[[0.9, 0.8], [0.7, 0.1]]])
    assert greedy_matching(similarity, similarity > 0)[0].tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("grid", [32, 48])
@pytest.mark.parametrize("shape", [(1, 1), (2, 7), (8, 15), (16, 31), (32, 30)])
def test_convolving_the_corner_equals_convolving_the_whole_grid(grid, shape):
    network, corner = pairwise(grid), torch.randn(2, 13, *shape)
    whole = pad(corner, (0, grid - shape[1], 0, grid - shape[0]))
    outputs = network.convolve(corner), torch.nn.Sequential(*network.blocks)(whole)
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    bias = network.blocks[0][0].bias  # which the blank part depends on too
    gradients = [torch.autograd.grad(output.sum(), bias) for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-3)


def test_scores_ignore_the_padding_of_a_batch():
    scorer, tagger = pairwise(), TaggerNetwork(shared_vectors()).eval()
    scores, tags = scorer(SOURCE, TARGET), tagger(SOURCE, TARGET)
    for row in range(3):
        alone = unpadded(SOURCE, row), unpadded(TARGET, row)
        torch.testing.assert_close(scorer(*alone)[0], scores[row])
        torch.testing.assert_close(tagger(*alone).similarity[0], tags.similarity[row])
        support = tagger(*alone).support[0][0]
        torch.testing.assert_close(support, tags.support[0][row, : len(support)])


def test_gradients_are_finite_for_identical_sentences():
    network = pairwise()
    network(SOURCE, SOURCE).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_words_support_is_a_soft_maximum_of_its_matches():
    tags = TaggerNetwork(shared_vectors()).eval()(SOURCE, TARGET)
    for row, word in itertools.product(range(3), range(2)):
        best, count = tags.matches[row, word].max(), (TARGET[row] > 0).sum()
        assert best <= tags.support[0][row, word] <= best + math.log(count)


def test_the_tagging_loss_by_its_equation():
    loss = tagging_loss(torch.tensor([2.0, 2.0, 9.0]), torch.tensor([-1.0, 1.0, 0.0]))
    assert loss.item() == pytest.approx(np.log1p(np.exp(-2)) + np.log1p(np.exp(2)))
