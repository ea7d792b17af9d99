import io
import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways import InputError, Pair
from manyways.batches import group_by_length
from manyways.training.data.examples import EpochSampler, Examples, Mixture, Place, write_examples
from manyways.training.data.spool import Holdout, Split, Spool, TrainingCorpus
from manyways.training.objectives import Progress
from manyways.training.settings import TrainSettings
from tests.support import toy_pairs


def prepare(folder, *corpora):
    named = [
        TrainingCorpus(f"corpus{at}", [Pair(str(n), *pair) for n, pair in enumerate(pairs, 1)])
        for at, pairs in enumerate(corpora)
    ]
    spool = Spool(named, io.StringIO(), seed=0)
    tokenizer = spool.learn_tokenizer(400)
    split = Split(spool, None, Holdout())
    for name, part in {"train": split.training(), "dev": split.development()}.items():
        write_examples(part, spool.names, tokenizer, 256, folder / name)
    return Examples(folder / "train"), Examples(folder / "dev"), tokenizer


def texts(examples, tokenizer):
    sides = examples.sentences(np.arange(len(examples)))
    return list(
        zip(*([tokenizer.decode(ids.tolist()) for ids in side] for side in sides), strict=True)
    )


@given(st.lists(st.integers(1, 30)), st.integers(1, 60), st.none() | st.integers(1, 5))
def test_groups_hold_every_row_once_and_fit(lengths, max_tokens, max_rows):
    groups = list(group_by_length(lengths, max_tokens, max_rows))
    assert sorted(itertools.chain(*groups)) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or len(group) * max(lengths[i] for i in group) <= max_tokens
        assert len(group) <= (max_rows or max_tokens)


def test_examples_keep_their_rows_and_the_unusable_are_reported(tmp_path, caplog):
    pairs = [("", "leer"), ("; " * 5000, "lang"), *toy_pairs(50)]
    training, _, tokenizer = prepare(tmp_path, pairs)
    assert texts(training, tokenizer) == [pairs[row] for row in training.rows] == pairs[2:]
    assert "empty side: 1" in caplog.text
    assert "(256 tokens): 1, first at 2" in caplog.text


def test_a_held_out_source_takes_all_its_translations_along(tmp_path):
    pairs = [(f"line {number}", target) for target in ("du", "Sie") for number in range(400)]
    training, dev, tokenizer = prepare(tmp_path, pairs)
    trained, held = texts(training, tokenizer), texts(dev, tokenizer)
    assert sorted(trained + held) == sorted(pairs)
    assert len(held) == 40
    assert not dict(trained).keys() & dict(held).keys()


def test_holding_out_spares_common_sources_and_tiny_corpora(tmp_path):
    lines = [(f"line {number}", "Zeile") for number in range(200)]
    _, dev, tokenizer = prepare(tmp_path, lines)
    common, other, *_ = texts(dev, tokenizer)
    (tmp_path := tmp_path / "again").mkdir()
    training, dev, tokenizer = prepare(tmp_path, lines + [common] * 500, [other])
    assert len(dev) == 10
    assert len(training) == 691
    assert training.corpora[-1] == 1


@pytest.mark.parametrize("pairs", [[("a", " ")], [("; " * 5000, "b")]], ids=["empty", "long"])
def test_a_corpus_with_nothing_usable_is_named(tmp_path, pairs):
    with pytest.raises(InputError, match="corpus1 has no pair"):
        prepare(tmp_path, toy_pairs(9), pairs)


def test_an_epoch_sees_each_example_once_and_any_place_resumes(tmp_path):
    examples, _, _ = prepare(tmp_path, toy_pairs(60))

    def stream(place, count):
        sampler = EpochSampler(examples, TrainSettings.parse({"data.batch_tokens": 40}), place)
        return [(sampler.draw(Progress(0, 0)).tolist(), sampler.place) for _ in range(count)]

    whole = stream(Place(), 30)
    epochs = [[i for indices, at in whole if at.pool == pool for i in indices] for pool in (0, 1)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(60))
    assert epochs[0] != epochs[1]
    for done in range(1, 30):
        assert stream(whole[done - 1][1], 30 - done) == whole[done:]


@pytest.mark.parametrize(("weights", "share"), [((), 0.1), ((1, 3), 0.75), ((999, 1), 0.001)])
def test_weights_set_each_corpus_share(tmp_path, weights, share):
    examples, _, _ = prepare(tmp_path, toy_pairs(63), toy_pairs(7))
    drawn = np.concatenate(list(map(Mixture(examples, weights, 1).draw, range(200))))
    assert examples.corpora[drawn].mean() == pytest.approx(share, rel=0.01)
    counts = Counter(drawn[examples.corpora[drawn] == 1].tolist()).values()
    assert max(counts) - min(counts) <= 1


def test_a_corpus_after_the_weighted_ones_keeps_its_natural_share(tmp_path):
    examples, _, _ = prepare(tmp_path, toy_pairs(50), toy_pairs(6), toy_pairs(14))
    drawn = np.concatenate(list(map(Mixture(examples, (1, 3), 1).draw, range(200))))
    shares = np.bincount(examples.corpora[drawn]) / len(drawn)
    assert shares == pytest.approx([0.2, 0.6, 0.2], rel=0.01)
