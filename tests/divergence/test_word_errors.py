"""The network that finds errors of a word or two. All pairs here are model-written."""

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache

import manyways
from manyways.divergence.cache import Cache
from manyways.divergence.coverage import compare
from manyways.divergence.detectors import meaning
from manyways.divergence.detectors.protocol import Assessment
from manyways.divergence.detectors.registry import Fitted
from manyways.divergence.detectors.state import nested, section
from manyways.divergence.scorer import PairScorer
from manyways.divergence.settings import DetectorSettings
from manyways.divergence.word_errors import FORMAT_VERSION, WordErrorNetwork, open_network
from manyways.errors import InputError
from manyways.rules.findings import Reason
from manyways.text.languages import Languages
from tests.divergence.corpora import ENCODER, EXTRA, PADDED, RIGHT, UNRELATED, as_pairs

needs_labse = pytest.mark.skipif(
    not try_to_load_from_cache(meaning.DEFAULT_ENCODER, "model.safetensors"),
    reason="needs LaBSE, which `manyways check` downloads",
)
SETTINGS = DetectorSettings(device="cpu", precision="fp32")
ODD = [
    ("a", "b c"),
    ("\u200b", "x"),
    ("日本語の文です。", "A sentence, in Japanese!"),
    ("é" * 90, "?a"),
]


def untrained(seed):
    """A network for the small encoder, whose doubts fall anywhere."""
    torch.manual_seed(seed)
    network = WordErrorNetwork(384).eval()
    network.words[-1].weight.data *= 10
    network.words[-1].bias.data += 2
    network.pair[-1].bias.data -= 5
    return network


def scorer_with(network, cache=False):
    state = meaning.shipped_state(ENCODER) | nested("network", network.state_dict())
    return PairScorer(Fitted("meaning", Languages("", ""), state), SETTINGS, Cache(cache))


def check(langs, *pairs):
    return list(manyways.check(as_pairs(pairs), langs=langs, settings={"cache": False}))


def marked(text, spans):
    return " ".join(text[a:b] for a, b in spans)


def test_a_pair_gets_the_same_logits_alone_in_a_batch_and_with_its_sides_swapped():
    encoder, network, pairs = meaning.Encoder(ENCODER, "cpu", "fp32"), untrained(0), RIGHT + ODD
    for batched in compare(encoder, pairs, network):
        (alone,) = compare(encoder, [batched.pair[::-1]], network)
        target, source, *whole = alone.logits
        for ours, theirs in zip(batched.logits, (source, target, *whole), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_every_word_error_marks_text_of_its_own(seed):
    pairs = [*RIGHT, *ODD, ("Save <b>all</b> &files", "Alle <b>Dateien</b> &speichern")]
    assessed = scorer_with(untrained(seed)).assess(pairs)
    assert any(one.word_errors for one in assessed)
    for pair, one in zip(pairs, assessed, strict=True):
        assert 0 <= one.score <= 1
        assert all(error.source_spans or error.target_spans for error in one.word_errors)
        for side, text in enumerate(pair, 1):
            edges = [
                at for span in sorted(s for e in one.word_errors for s in e[side]) for at in span
            ]
            assert edges == sorted(edges) and all(0 <= at <= len(text) for at in edges)


def test_the_cache_keeps_word_errors_and_tells_networks_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYWAYS_CACHE", str(tmp_path))
    fresh = [scorer_with(untrained(seed)).assess(RIGHT) for seed in (0, 1)]
    assert fresh[0] != fresh[1]
    for seed in (0, 1, 0):
        assert scorer_with(untrained(seed), cache=True).assess(RIGHT) == fresh[seed]


def test_the_weights_ship_for_labse_alone_and_a_later_format_is_refused():
    assert not section(meaning.shipped_state(ENCODER), "network")
    assert meaning.NETWORK_FILE.stat().st_size < 15e6
    weights = section(meaning.shipped_state("models/LaBSE"), "network")
    open_network(weights)
    with pytest.raises(InputError, match="Upgrade manyways"):
        open_network(weights | {"format_version": np.array(FORMAT_VERSION + 1)})


@needs_labse
@pytest.mark.parametrize(
    ("language", "source", "right", "wrong", "words"),
    [
        (
            "de",
            "The folder cannot be renamed.",
            "Der Ordner kann nicht umbenannt werden.",
            "Der Ordner kann umbenannt werden.",
            "cannot",
        ),
        (
            "es",
            "You can’t undo this step.",
            "No puede deshacer este paso.",
            "Puede deshacer este paso.",
            "can’t",
        ),
        (
            "fr",
            "The museum is open on Sundays.",
            "Le musée est ouvert le dimanche.",
            "Le musée est fermé le dimanche.",
            "fermé",
        ),
        (
            "ru",
            "The minister flew to Madrid after the vote.",
            "После голосования министр вылетел в Мадрид.",
            "После голосования министр вылетел в Варшаву.",
            "Варшаву",
        ),
        (
            "ja",
            "You can change the password later.",
            "パスワードは後で変更できます。",
            "パスワードは後で変更できません。",
            "できません",
        ),
        (
            "zh",
            "Prices rose sharply last year.",
            "去年物价大幅上涨。",
            "去年物价大幅下跌。",
            "下跌",
        ),
    ],
)
def test_one_wrong_word_is_found_and_named(language, source, right, wrong, words):
    (passed,), (found,) = (check(f"en-{language}", (source, one)) for one in (right, wrong))
    assert not passed.findings and found.score < passed.score
    first = found.findings[0]
    assert words in marked(source, first.source_spans) + marked(wrong, first.target_spans)
    assert words in first.message


@needs_labse
def test_what_is_far_apart_is_still_an_error():
    *right, padded, unrelated = check("en-de", *RIGHT, PADDED, UNRELATED)
    assert not any(verdict.findings for verdict in right)
    assert (padded.reasons, unrelated.reasons) == ((Reason.TARGET_ONLY,), (Reason.UNRELATED,))
    assert marked(PADDED[1], padded.findings[0].target_spans) in EXTRA


@pytest.mark.parametrize(
    ("source", "score", "is_error"),
    [
        ("Ports out of order.", 0.3, False),
        ("Ports out of order.", 0.05, True),
        (RIGHT[2][0], 0.3, True),
    ],
)
def test_a_terse_source_is_rejected_only_if_it_is_hopeless(monkeypatch, source, score, is_error):
    scorer = scorer_with(untrained(0))
    monkeypatch.setattr(scorer.detector, "assess", lambda _: [Assessment(score, ((0, 5),))])
    (assessed,) = scorer.assess([(source, "Die Anschlüsse sind nicht in der richtigen Folge.")])
    assert (assessed.score < 0.5) == is_error != bool(assessed.word_errors)


def test_a_date_format_has_no_words_to_judge():
    assert scorer_with(untrained(0)).assess([("%H:%M", "%H時%M分")]) == [Assessment(1.0)]


@pytest.mark.parametrize("seed", range(3))
def test_no_word_is_said_to_become_itself(seed):
    pairs = [(source, source.replace(".", "!")) for source, _ in RIGHT]
    for (source, target), one in zip(
        pairs, scorer_with(untrained(seed)).assess(pairs), strict=True
    ):
        for _, ours, theirs in one.word_errors:
            assert marked(source, ours).lower() != marked(target, theirs).lower()
