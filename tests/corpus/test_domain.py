import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.corpus.domain import DomainScorer, DomainText, Reservoir, SelectSettings
from manyways.corpus.selection import SpooledScores
from manyways.formats.units import Pair

QUICK = settings(max_examples=50, derandomize=True, deadline=None)
BABBLE = "tlh"  # a language that the identifier does not know


def sampled(texts, characters, seed=0):
    sample = Reservoir(characters, seed)
    for text in texts:
        sample.offer(text)
    return sample


def babble(count, seed):
    generator = random.Random(seed)
    return [" ".join(f"w{generator.randrange(40)}" for _ in range(8)) for _ in range(count)]


@QUICK
@given(st.lists(st.text("ab", min_size=1, max_size=9)), st.integers(1, 60))
def test_a_sample_is_distinct_texts_that_just_reach_the_size(texts, characters):
    sample = sampled(texts, characters)
    held = sample.texts()
    assert len(held) == len(set(held) & set(texts))
    assert sample.is_whole == (set(held) == set(texts))
    assert sample.is_whole or sum(map(len, held)) >= characters
    assert sum(map(len, held[1:])) < characters


def test_every_place_in_the_stream_is_as_likely_to_be_sampled():
    drawn = Counter(text for seed in range(1000) for text in sampled("abcdefghij", 3, seed).texts())
    assert all(250 < drawn[text] < 350 for text in "abcdefghij")


def test_sampled_pairs_and_their_copies_score_like_the_rest():
    # All texts come from one distribution, so a general model that had seen one would sink it.
    pairs = [Pair("", text, "") for text in babble(400, seed=0)] * 2
    scores = DomainScorer(
        {"source": DomainText(babble(100, seed=1), BABBLE)}, pairs, SelectSettings()
    ).score(pairs)
    assert np.abs(scores).max() < 1
    assert scores[:400].tolist() == scores[400:].tolist()


def test_the_bilingual_score_is_the_sum_of_its_sides():
    pairs = [Pair("", *texts) for texts in zip(babble(60, 0), babble(60, 1), strict=True)]
    domain = {
        "source": DomainText(babble(10, 2), BABBLE),
        "target": DomainText(babble(10, 3), BABBLE),
    }
    source, target, both = (
        DomainScorer({side: domain[side] for side in sides}, pairs, SelectSettings()).score(pairs)
        for sides in (["source"], ["target"], domain)
    )
    np.testing.assert_allclose(both, source + target)


def test_a_third_language_ranks_below_ordinary_text_on_another_topic():
    def sentences(frame, first, second):
        return [frame.format(one, other) for one in first.split() for other in second.split()]

    like = sentences("Click the {} to open the {}.", "icon button tab link", "menu file list")
    ordinary = sentences("My {} went home with a {}.", "aunt son wife boss", "dog cake cold")
    foreign = ["Wczoraj wieczorem poszliśmy razem do kina.", "Вчера вечером мы ходили в кино."]
    pairs = [Pair("", text, "") for text in foreign + ordinary]
    likeness = DomainScorer({"source": DomainText(like, "en")}, pairs[2:], SelectSettings())
    scores = likeness.score(pairs)
    assert scores[:2].max() < scores[2:].min()


@QUICK
@given(st.lists(st.integers(-3, 3), min_size=1), st.floats(0.01, 1))
def test_the_best_share_is_that_of_a_stable_sort(numbers, keep):
    best = np.argsort(-np.array(numbers), kind="stable")[: max(round(keep * len(numbers)), 1)]
    with TemporaryDirectory() as folder:
        ranking = SpooledScores(np.array_split(np.array(numbers) / 7, 3), Path(folder, "scores"))
        kept = [kept for _, kept in ranking.choices(ranking.cutoff(keep))]
    assert np.flatnonzero(kept).tolist() == sorted(best)
