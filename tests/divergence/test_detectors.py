import json
import random
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

import manyways
from manyways.divergence.detectors.protocol import Scale, best_threshold
from manyways.divergence.detectors.registry import Fitted
from manyways.divergence.prose import Prose, pieces
from manyways.text.words import word_spans
from tests.divergence.corpora import LANGS, as_pairs, invented, material_of, mismatched
from tests.support import FIXTURES, assert_refused, cli, write_tsv

LEARNERS = ["lexical", "pairwise", "embedding", "translation", "entailment", "tagger"]
NEW = invented(60, seed=1)


def check(pairs, detector, **options):
    return list(manyways.check(as_pairs(pairs), langs=LANGS, detector=detector, **options))


def scores(*arguments, **options):
    return [verdict.score for verdict in check(*arguments, **options)]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_detector_tells_new_pairs_from_mismatches(fitted, name):
    verdicts = check(NEW + mismatched(NEW), fitted(name))
    truth = [True] * len(NEW) + [False] * len(NEW)
    assert roc_auc_score(truth, [verdict.score for verdict in verdicts]) > 0.9
    assert f1_score(truth, [not verdict.divergent for verdict in verdicts]) > 0.8
    assert all(0 <= one.score <= 1 and bool(one.reasons) == one.divergent for one in verdicts)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_score_does_not_depend_on_the_other_pairs(fitted, name):
    pairs, values = mismatched(NEW), {"cache": False, "detector.precision": "fp32"}
    together = scores(pairs, fitted(name), settings=values)
    assert scores(pairs[-1:], fitted(name), settings=values) == pytest.approx(
        together[-1:], abs=0.02
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_odd_text_gets_a_score_and_spans_inside_it(fitted, name):
    source, target = NEW[0]
    odd = ["", " ", "★", "\u200b", "%s", "x" * 3000, "; " * 400, "👩‍👩‍👧 \u0301", "<b></b>", "\0"]
    for verdict in check([(source, o) for o in odd] + [(o, target) for o in odd], fitted(name)):
        assert 0 <= verdict.score <= 1
        assert all(0 <= a < b <= len(verdict.pair.source) for a, b in verdict.source_spans)
        assert all(0 <= a < b <= len(verdict.pair.target) for a, b in verdict.target_spans)


@pytest.mark.parametrize("name", ["lexical", "tagger"])
def test_an_added_sentence_is_marked_more_than_the_rest(fitted, name):
    padded = [(source, f"{target} {NEW[at - 1][1]}") for at, (source, target) in enumerate(NEW)]
    verdicts = zip(check(padded, fitted(name)), NEW, strict=True)
    added = [
        at >= len(target)
        for one, (_, target) in verdicts
        for s in one.target_spans
        for at in range(*s)
    ]
    assert len(added) > 500 and np.mean(added) > 0.85


@pytest.mark.parametrize(
    ("pair", "is_label"),
    [
        (("Save as", "Speichern unter"), True),
        (("另存为", "名前を付けて保存"), True),
        (("Save the file.", "Speichere die Datei."), False),
        (("请保存文件。", "電源を切ってください。"), False),
    ],
)
def test_only_labels_get_the_benefit_of_the_doubt(fitted, pair, is_label):
    assert (scores([pair], fitted("lexical"))[0] >= 0.5) == is_label


def test_the_mean_vector_ignores_word_order(fitted):
    source, target = mismatched(NEW)[0]
    shuffled = " ".join(target[:-1].split()[::-1]) + "."
    first, second = scores([(source, target), (source, shuffled)], fitted("embedding"))
    assert first == pytest.approx(second, abs=1e-4)


def test_a_long_pair_is_scored_to_its_end(fitted):
    sources, targets = zip(*invented(120, seed=2), strict=True)
    spoilt = [*targets[:-20], *(target for _, target in invented(20, seed=3))]
    pairs = [(" ".join(sources), " ".join(side)) for side in (targets, spoilt)]
    right, wrong = check(pairs, fitted("lexical"))
    assert wrong.score < right.score
    assert wrong.target_spans[-1][1] > 0.95 * len(wrong.pair.target)


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([32, 48, 100]))
def test_pieces_are_small_enough_and_lose_no_word(sources, targets, limit):
    pair = " ".join(["ab", "c."][n % 7 == 0] for n in range(sources)), " ".join("d" * targets)
    for text, spans in zip(pair, zip(*pieces(pair, limit), strict=True), strict=True):
        inside = [[w for w in word_spans(text) if a <= w[0] and w[1] <= b] for a, b in spans]
        assert max(map(len, inside)) <= limit
        assert {word for piece in inside for word in piece} == {*word_spans(text)}


def test_marks_are_found_again_around_accelerators():
    text = "Save <b>%s</b> and c&ontinue now"
    prose = Prose.of(text)
    words = prose.locate(tuple(word_spans(prose.text)))
    assert [text[a:b] for a, b in words] == ["Save", "and", "c&ontinue", "now"]


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=20))
def test_the_best_threshold_is_that_of_a_full_search(rows):
    raw, equivalent = map(np.array, zip((0, False), (6, True), *rows, strict=True))

    def f(line):
        return f1_score(equivalent, raw >= line, average="weighted")

    found = best_threshold(raw.astype(float), equivalent, np.ones(len(raw)))
    assert f(found) == pytest.approx(max(map(f, range(1, 7))))


@given(st.floats(1e-4, 10), st.floats(1e-4, 10))
def test_typical_pairs_score_far_from_the_line_whatever_the_spreads(good_spread, bad_spread):
    steps = np.arange(1, 12)
    raw = np.concatenate([good_spread * steps, -bad_spread * steps])
    scaled = Scale.fit(raw, raw > 0).apply(raw)
    assert np.median(scaled.reshape(2, -1), axis=1) == pytest.approx([0.9, 0.1], abs=1e-3)


def partly_wrong(kind, share, count=2000):
    """Return pairs and which are right. A related target keeps two words of the right one."""
    generator, pairs = random.Random(0), invented(count)
    right = np.array([generator.random() >= share for _ in pairs])
    for at in np.flatnonzero(~right):
        (source, target), (_, other) = pairs[at], invented(1, seed=count + int(at))[0]
        if kind == "related":
            other = " ".join(target.split()[:2] + other.split()[2:])
        pairs[at] = source, other
    return pairs, right


@pytest.mark.parametrize(
    ("name", "kind", "share"),
    [
        ("lexical", "related", 0.1),
        ("lexical", "related", 0.5),
        ("lexical", "related", 0.7),
        ("lexical", "unrelated", 0.7),
        ("embedding", "unrelated", 0.5),
    ],
)
def test_a_detector_finds_the_wrong_pairs_of_the_corpus_that_it_learns_from(name, kind, share):
    pairs, right = partly_wrong(kind, share)
    kept = np.array(scores(pairs, name, settings={"detector.width": 48})) >= 0.5
    assert kept[right].mean() > 0.95 and kept[~right].mean() < 0.1


def test_free_translations_are_not_taken_for_wrong_pairs():
    generator, pairs = random.Random(0), invented(1000)
    for at, (source, target) in enumerate(pairs[:500]):
        words = target.split()
        words[generator.randrange(len(words) - 1)] = generator.choice(pairs[-at][1].split()[:-1])
        pairs[at] = source, " ".join(words)
    assert not material_of(pairs).is_wrong.any()


@pytest.mark.parametrize(
    "pairs",
    [mismatched(invented(300)), [(f"a{n} b{n}", f"c{n} d{n}") for n in range(300)]],
    ids=["all wrong", "no word twice"],
)
def test_a_corpus_with_nothing_to_learn_from_still_gets_scores(pairs):
    assert all(0 <= score <= 1 for score in scores(pairs, "lexical"))


def test_a_saved_detector_acts_as_it_did_when_fresh(tmp_path):
    pairs = invented(400) + mismatched(NEW)
    fresh = check(pairs, "lexical", save_detector=tmp_path / "saved")
    assert check(pairs, tmp_path / "saved") == fresh == check(pairs, "lexical")


@pytest.mark.parametrize("name", sorted({*LEARNERS, "meaning"} - {"pairwise"}))
def test_a_detector_of_format_1_gives_the_scores_it_gave(name):
    folder = FIXTURES / "detectors-v1"
    expected = json.loads((folder / "scores.json").read_bytes())
    pairs = list(map(tuple, expected["pairs"]))
    found = scores(pairs, folder / name, settings={"detector.precision": "fp32"})
    assert found == pytest.approx(expected[name], abs=0.02)


def test_the_pairwise_state_keeps_the_layout_of_format_1(fitted):
    """Its convolutions are too large for a fixture."""
    expected = json.loads((FIXTURES / "detectors-v1/pairwise-shapes.json").read_bytes())
    state = Fitted.load(fitted("pairwise")).state
    assert {key: list(array.shape) for key, array in state.items()} == expected


def test_a_corpus_too_small_to_fit_on_gets_both_counts(tmp_path):
    corpus = write_tsv(tmp_path / "small.tsv", NEW)
    result = cli("check", corpus, "--langs", LANGS, "--detector=lexical")
    assert_refused(result, "Found 60", "200", "--fit-on")
    larger = write_tsv(tmp_path / "larger.tsv", invented(400))
    assert not cli(
        "check", corpus, "--langs", LANGS, "--detector=lexical", "--fit-on", larger
    ).status


def test_entailment_asks_for_labels(tmp_path):
    command = ["check", write_tsv(tmp_path / "c.tsv", invented(300)), "--langs", LANGS]
    assert_refused(cli(*command, "--detector=entailment"), "Found 0", "10 of each", "--labels")
    labels = write_tsv(tmp_path / "labels.tsv", [("a", "b\t1"), ("c", "d\tmaybe")])
    result = cli(*command, "--detector=entailment", "--labels", labels)
    assert_refused(result, "labels.tsv:2", "maybe")


@pytest.mark.parametrize(
    ("file", "damage", "phrase"),
    [
        ("state.safetensors", lambda data: data[:-9], "state.safetensors"),
        ("state.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "state.safetensors"),
        ("detector.json", lambda data: data[:20], "detector.json"),
        ("detector.json", lambda data: data.replace(b"lexical", b"other"), "detector.json"),
        ("detector.json", lambda data: data.replace(b'version": 1', b'version": 9'), "9"),
        ("detector.json", lambda data: data.replace(b"qab", b"de"), "qaa-de"),
    ],
)
def test_a_damaged_newer_or_foreign_detector_is_refused(fitted, tmp_path, file, damage, phrase):
    folder = shutil.copytree(fitted("lexical"), tmp_path / "detector")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    corpus = write_tsv(tmp_path / "c.tsv", NEW)
    assert_refused(cli("check", corpus, "--langs", LANGS, "--detector", folder), phrase)
