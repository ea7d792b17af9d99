import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.corpus.language_model import Difference, KneserNey, NgramVocabulary

QUICK = settings(max_examples=40, derandomize=True, deadline=None)
TEXTS = st.lists(st.lists(st.sampled_from("abcd"), max_size=7).map(" ".join), max_size=25)


def trained(texts, order, vocabulary):
    return KneserNey(vocabulary.encode(texts), len(vocabulary), order)


def zipfian(count, seed):
    generator, names = random.Random(seed), [f"w{rank}" for rank in range(150)]
    weights = [1 / rank for rank in range(1, 151)]
    return [
        " ".join(generator.choices(names, weights, k=generator.randint(0, 8))) for _ in range(count)
    ]


class Textbook:
    """The same model, one n-gram at a time."""

    def __init__(self, texts, order, events):
        rows = [("<s>", *text.split(), "</s>") for text in texts]
        spans = ((row, at, n) for row in rows for at in range(len(row)) for n in range(order))
        raw = Counter(row[at - n : at + 1] for row, at, n in spans if at >= max(n, 1))
        before = Counter(gram[1:] for gram in raw)
        self.counts = {
            gram: count if len(gram) == order or gram[0] == "<s>" else before[gram]
            for gram, count in raw.items()
        }
        self.n = Counter((len(gram), count) for gram, count in self.counts.items())
        self.events = events

    def discount(self, length, count):
        k, n = min(count, 3), [self.n[length, k] for k in range(5)]
        return k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] if k else 0

    def probability(self, history, word):
        lower = self.probability(history[1:], word) if history else 1 / self.events
        after = {gram[-1]: count for gram, count in self.counts.items() if gram[:-1] == history}
        if not after:
            return lower
        count, length = after.get(word, 0), len(history) + 1
        freed = sum(self.discount(length, other) for other in after.values())
        return (count - self.discount(length, count) + freed * lower) / sum(after.values())


@pytest.mark.parametrize("order", [1, 2, 3])
def test_probabilities_are_those_of_the_textbook_recursion(order):
    texts = zipfian(200, seed=1)
    vocabulary = NgramVocabulary(texts)
    model, textbook = trained(texts, order, vocabulary), Textbook(texts, order, len(vocabulary) - 1)
    for text in [*texts[:5], *zipfian(5, seed=2), "w0 unheard w1"]:
        row = ("<s>", *text.split(), "</s>")
        expected = [
            textbook.probability(row[max(at - order + 1, 0) : at], row[at])
            for at in range(1, len(row))
        ]
        np.testing.assert_allclose(model.probabilities(vocabulary.encode([text]))[1:], expected)


def test_a_two_word_text_has_the_cross_entropy_worked_out_on_paper():
    # a, b and the end are each seen once: (1 - 0.5) / 3 + 0.5 / 4 alone, and after the right
    # word 0.5 more than half of that.
    vocabulary = NgramVocabulary(["a b"])
    entropies = trained(["a b"], 2, vocabulary).cross_entropies(vocabulary.encode(["a b", "b a"]))
    assert entropies == pytest.approx([-math.log(0.5 + 7 / 48), -math.log(7 / 48)])


@QUICK
@given(TEXTS, st.lists(st.sampled_from("abcdz"), max_size=5), st.integers(1, 6))
def test_conditional_probabilities_sum_to_one(texts, history, order):
    vocabulary = NgramVocabulary(["a b c d"])
    encoded = vocabulary.encode(" ".join([*history, word]) for word in [*"abcd", "unknown", ""])
    probabilities = trained(texts, order, vocabulary).probabilities(encoded)
    assert probabilities[encoded.starts + len(history) + 1].sum() == pytest.approx(1)
    assert probabilities.min() > 0


@QUICK
@given(TEXTS, TEXTS, TEXTS)
def test_swapping_samples_negates_the_score_and_identical_ones_give_zero(one, other, texts):
    scores = Difference(one, other).score(texts)
    assert scores == pytest.approx(-Difference(other, one).score(texts))
    assert Difference(one, one).score(texts).tolist() == [0] * len(texts)


def test_a_score_does_not_depend_on_the_texts_beside_it():
    like, unlike, texts = zipfian(50, seed=0), zipfian(50, seed=1), zipfian(30, seed=2)
    difference = Difference(like, unlike)
    assert difference.score(texts).tolist() == [difference.score([text])[0] for text in texts]


def test_scripts_without_spaces_and_decomposed_letters_are_read():
    like, unlike = ["猫が好きです", "schön grün"], ["会議は明日だ", "alt rot"]
    difference = Difference(like, unlike)
    cat, meeting, composed, decomposed = difference.score(["猫です", "明日", "grün", "gru\u0308n"])
    assert cat > 0 > meeting
    assert composed == decomposed > 0
