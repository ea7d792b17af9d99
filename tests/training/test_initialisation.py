import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.training.data.examples import Example, Examples, store_examples
from manyways.training.initialisation import subword_vectors
from tests.support import TINY_FLAGS, cli, read_log, toy_pairs, weights_of, write_tsv


def stored(pairs, folder):
    store_examples((Example(0, row, *pair) for row, pair in enumerate(pairs)), folder / "train")
    return Examples(folder / "train")


def test_a_subword_starts_nearest_to_its_translation(tmp_path):
    # Source word i is translated as 40 + i, and words of one parity keep company.
    draw = random.Random(0)
    sources = [draw.sample(range(row % 2, 40, 2), 4) for row in range(2000)]
    examples = stored([(words, [40 + word for word in words]) for words in sources], tmp_path)
    torch.manual_seed(0)
    vectors = subword_vectors(examples, 90, 32)
    assert (vectors[:40] @ vectors[40:].T).argmax(1).tolist() == list(range(40))
    assert not vectors[80:].any()


sentences = st.lists(st.integers(0, 11), min_size=1, max_size=5)


@settings(max_examples=25)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4), st.integers(1, 20))
def test_any_corpus_gives_finite_vectors_of_any_width(tmp_path_factory, pairs, width):
    vectors = subword_vectors(stored(pairs, tmp_path_factory.mktemp("run")), 12, width)
    assert vectors.shape == (12, width)
    assert vectors.norm(dim=1).max() < 1.001


@pytest.mark.parametrize("arch", ["transformer", "lstm"])
def test_a_short_run_ends_better_than_from_random_weights(tmp_path, arch):
    corpus = write_tsv(tmp_path / "pairs.tsv", toy_pairs(300))

    def final_loss(start):
        flags = [*TINY_FLAGS, f"--arch={arch}", f"--set=run.initialisation={start}", "--updates=40"]
        assert cli("train", corpus, f"--out={tmp_path / start}", *flags).status == 0
        return read_log(tmp_path / start)[-1]["final_loss"]

    assert final_loss("corpus") < final_loss("random")


def test_a_handful_of_pairs_starts_from_random_weights(tmp_path):
    corpus = write_tsv(tmp_path / "pairs.tsv", toy_pairs(3))
    for start in ("corpus", "random"):
        flags = [*TINY_FLAGS, f"--set=run.initialisation={start}", "--updates=1"]
        assert cli("train", corpus, f"--out={tmp_path / start}", *flags).status == 0
    assert weights_of(tmp_path / "corpus") == weights_of(tmp_path / "random")
