"""The phrase-based baseline, against plain versions of its algorithms."""

import itertools
import math
import random
import runpy
import sys
from collections import Counter, defaultdict

import numpy as np
import pytest

from experiments import phrase_based
from experiments.phrase_based.decoder import INITIAL_WEIGHTS, ORDER, Decoder
from experiments.phrase_based.phrases import MAX_LENGTH, align, build_table, hash_rows
from experiments.phrase_based.tokens import detokenize, learn_cases, tokenize, truecase
from experiments.phrase_based.tuning import tune
from manyways.corpus.bitext import Bitext, Sentences
from manyways.corpus.language_model import END, START, EncodedTexts, KneserNey
from manyways.formats.units import Pair
from tests.support import cli, polite_pairs, write_tsv


def bitext_of(pairs):
    return Bitext(*map(Sentences.of, zip(*pairs, strict=True)))


def entries(table, phrase):
    rows = range(*(int(end[0]) for end in table.rows_of(hash_rows(np.array([phrase])))))
    return {tuple(word for word in table.targets[row].tolist() if word): row for row in rows}


def spans(length):
    ends = itertools.combinations(range(length + 1), 2)
    return [range(start, end) for start, end in ends if end - start <= MAX_LENGTH]


@pytest.mark.parametrize("seed", range(3))
def test_the_table_holds_just_the_pairs_that_agree_with_the_links(seed):
    generator = random.Random(seed)
    pairs = [
        [generator.sample(range(3, 40), generator.randint(2, 7)) for _ in "st"] for _ in "1234"
    ]
    bitext = bitext_of(pairs)
    grid = bitext.grid(np.arange(len(pairs)))
    links = np.zeros((*grid.source.shape, grid.target.shape[1]), bool)
    counts = defaultdict(Counter)
    for row, (source, target) in enumerate(pairs):
        cells = [(i, generator.randrange(len(target))) for i in range(len(source)) if i != 1]
        links[row][tuple(zip(*cells, strict=True))] = True
        for one, other in itertools.product(spans(len(source)), spans(len(target))):
            if any(i in one for i, _ in cells) and all(
                (i in one) == (j in other) for i, j in cells
            ):
                counts[tuple(source[i] for i in one)][tuple(target[j] for j in other)] += 1
    table = build_table(bitext, [(grid, links)])
    assert len(table.sources) == sum(map(len, counts.values()))
    for phrase, targets in counts.items():
        found = {words: table.scores[row, 0] for words, row in entries(table, phrase).items()}
        expected = {words: math.log((n - 0.75) / targets.total()) for words, n in targets.items()}
        assert found == pytest.approx(expected, rel=1e-5)


def test_lexical_weights_and_orientations_have_their_known_values():
    bitext = bitext_of([([3, 4], [6, 5]), ([3], [7]), ([3], [5])])
    links = np.array([[[0, 1], [1, 0]], [[1, 0], [0, 0]], [[1, 0], [0, 0]]], bool)
    table = build_table(bitext, [(bitext.grid(np.arange(3)), links)])
    # w(5 | 3) w(6 | 4), and w(3 | 5) w(4 | 6)
    assert np.exp(table.scores[entries(table, [3, 4])[6, 5], 2:]) == pytest.approx([2 / 3, 1])
    # Once monotone and once swapped, with half a count for each orientation.
    shares = np.exp(table.orientations[entries(table, [3])[5,]])
    assert shares == pytest.approx(np.array([1.5, 1.5, 0.5]) / 3.5)


def test_a_wide_beam_gives_the_n_best_of_an_exhaustive_search():
    generator = random.Random(0)
    sources = [generator.sample(range(3, 8), generator.randint(1, 3)) for _ in range(60)]
    pairs = [(one, [word + generator.choice([5, 5, 10]) for word in one]) for one in sources]
    pairs = [(one, other[::-1] if one[0] == 3 else other) for one, other in pairs]
    bitext = bitext_of(pairs)
    table = build_table(bitext, align(bitext, np.arange(18, dtype=np.int32)))

    def encoded(texts):
        ids = np.array([word for text in texts for word in (START, *text, END)])
        return EncodedTexts(ids, np.flatnonzero(ids == START))

    model, weights = KneserNey(encoded(other for _, other in pairs), 18, ORDER), INITIAL_WEIGHTS
    source = [3, 6, 4, 7]

    def derivations(left, last):
        if not left:
            yield (), 0.0
        for span in (span for span in spans(len(source)) if left.issuperset(span)):
            jump = abs(span.start - last.stop)
            orientation = 0 if not jump else 1 if span.stop == last.start else 2
            for words, row in entries(table, [source[at] for at in span]).items():
                own = 0.2 * float(table.scores[row].sum()) + len(words) + 0.2
                own += 0.3 * (float(table.orientations[row, orientation]) - jump)
                for rest, score in derivations(left.difference(span), span):
                    yield words + rest, own + score

    best = dict(sorted(derivations(set(range(len(source))), range(0)), key=lambda one: one[1]))
    texts = encoded(best)
    fluency = np.add.reduceat(np.log(model.probabilities(texts)), texts.starts)
    scores = dict(zip(best, np.array(list(best.values())) + 0.5 * fluency, strict=True))
    found = Decoder(table, model, 18, weights, beam=1000).decode(source, 40)
    totals = [one.features @ weights for one in found]
    assert len({one.words for one in found}) == 40
    assert totals == pytest.approx([scores[one.words] for one in found], abs=1e-4)
    assert totals == pytest.approx(sorted(scores.values(), reverse=True)[:40], abs=1e-4)
    # With little room, a long sentence still gets a whole translation, and a new word is copied.
    (narrow,) = Decoder(table, model, 18, weights, 1, 2).decode([*source * 20, 99], 1)
    assert narrow.words.count(99) == 1 and len(narrow.words) >= 60


def test_tuning_turns_to_the_feature_that_marks_the_reference():
    def translate(weights, source):
        found = {f"a b c {source}": np.array([1.0, 0]), f"a c b {source}": np.array([0, 1.0])}
        return dict(sorted(found.items(), key=lambda one: -one[1] @ weights))

    pairs = [Pair(word, word, f"a b c {word}") for word in "xyz"]
    assert tune(translate, pairs, np.array([0, 0.5]), rounds=1).argmax() == 0


@pytest.mark.parametrize(
    "text", ["Geht's? Er sagte: „Nimm {0} E-Mails (um 3,5)!“", 'Tom ist "da", oder... nicht.']
)
def test_text_survives_tokenising_and_truecasing(text):
    words = truecase(tokenize(text), learn_cases([tokenize("So geht's, sagte er zu Tom.")]))
    assert words[0] in ("geht's", "Tom")
    assert detokenize(words, capital=True) == text


def test_rerank_takes_each_register_from_the_trained_systems_list(tmp_path, monkeypatch, capsys):
    pairs = polite_pairs(200)
    corpus, dev = write_tsv(tmp_path / "a.tsv", pairs[8:]), write_tsv(tmp_path / "b.tsv", pairs[:8])
    phrase_based.train(tmp_path, corpus, dev, "en-de", tuning_rounds=1)
    (source := tmp_path / "test.en").write_text("Do you have old green cat\n\nI have Zork\n")
    monkeypatch.setattr(sys, "argv", ["phrase_based", str(tmp_path), str(source)])
    runpy.run_module("experiments.phrase_based", run_name="__main__")
    (nbest := tmp_path / "test.nbest").write_text(capsys.readouterr().out, encoding="utf-8")
    for register, start in {"formal": "Haben Sie", "informal": "Hast du"}.items():
        result = cli("rerank", nbest, "--langs=en-de", "--formality", register, "--source", source)
        assert result.out.splitlines() == [f"{start} alt grün Katze", "", "Ich habe Zork"]
