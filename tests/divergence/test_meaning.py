"""These download a small real encoder, once."""

from unittest import mock

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from torch.overrides import TorchFunctionMode

import manyways
from manyways.divergence.calibration import MARGIN, built_in_seeds, calibrate, ranking_loss
from manyways.divergence.coverage import compare
from manyways.divergence.detectors import meaning
from manyways.divergence.encoder import Encoder
from manyways.rules.findings import Reason
from tests.divergence.corpora import ENCODER, EXTRA, PADDED, RIGHT, UNRELATED, as_pairs
from tests.support import assert_refused, cli, write_tsv


@pytest.fixture(scope="module")
def encoder():
    return Encoder(ENCODER, "cpu", "fp32")


@pytest.fixture(scope="module")
def general_encoder():
    """The same, run as it is on a GPU."""
    with mock.patch("manyways.divergence.encoder.open_bert", return_value=None):
        return Encoder(ENCODER, "cpu", "fp32")


def check(pairs, **options):
    return list(manyways.check(as_pairs(pairs), langs="en-de", encoder=ENCODER, **options))


def test_a_few_pairs_are_judged_and_explained_with_no_fitting():
    missing = (f"{RIGHT[0][0]} Our neighbour sells fresh eggs at the market.", RIGHT[0][1])
    *right, padded, short, unrelated = check([*RIGHT, PADDED, missing, UNRELATED])
    assert not any(verdict.divergent for verdict in right)
    assert padded.reasons == (Reason.TARGET_ONLY,)
    assert short.reasons == (Reason.SOURCE_ONLY,)
    assert unrelated.reasons == (Reason.UNRELATED,)
    marked = "".join(PADDED[1][a:b] for a, b in padded.target_spans)
    assert marked in EXTRA and "frische Eier" in marked


def test_interface_strings_and_names_are_no_false_alarms():
    pairs = [
        ("Undo", "Annuler"),
        ("Thank you", "Merci"),
        ("Taxi", "Taxi"),
        ("C&ontinue", "&Continuer"),
        ("Save _As...", "Enregistrer _sous..."),
        ("Marie Curie", "Marie Curie"),
        ("%s of %s", "%s sur %s"),
        ("It costs 1,000.5 euros.", "Cela coûte 1 000,5 euros."),
    ]
    checked = manyways.check(as_pairs(pairs), langs="en-fr", encoder=ENCODER)
    assert [verdict.pair for verdict in checked if verdict.divergent] == []


def test_text_past_the_window_is_read(encoder):
    text = " ".join(source for source, _ in RIGHT * 30) + " Zebra"
    (encoded,) = encoder.encode([text])
    assert len(encoded.spans) == encoded.tokens.size(1) > 512
    assert encoded.spans[-1][1] == len(text)


def test_a_difference_past_the_window_is_marked():
    source, target = (" ".join(side) for side in zip(*RIGHT * 6, strict=True))
    same, longer = check([(source, target), (source, f"{target} {EXTRA}")])
    assert longer.score < same.score
    assert longer.target_spans[-1][0] >= len(target) - 1


@pytest.mark.parametrize("precision", ["auto", "bf16"])
def test_rounded_products_agree_with_plain_ones_in_any_batch(encoder, precision):
    texts = [text for pair in [RIGHT[0], PADDED] for text in pair]
    rounding = Encoder(ENCODER, "cpu", precision)
    for plain, fast, text in zip(encoder.encode(texts), rounding.encode(texts), texts, strict=True):
        (alone,) = rounding.encode([text])
        for other in (plain, alone):
            assert fast.sentence @ other.sentence > 0.995
            assert torch.linalg.vecdot(fast.tokens, other.tokens).mean() > 0.99


def test_the_encoder_gives_the_vectors_of_sentence_transformers(encoder, general_encoder):
    texts = [*PADDED, "ÉCOLE  Straße", "博物馆 😀", "\u200b", " ".join([EXTRA] * 20)]
    for ours, theirs in zip(encoder.encode(texts), general_encoder.encode(texts), strict=True):
        assert ours.spans == theirs.spans
        torch.testing.assert_close(ours[:2], theirs[:2])


class Waits(TorchFunctionMode):
    """Notes each call at which the host would wait for a GPU."""

    READS = frozenset(["cpu", "item", "tolist", "nonzero", "__bool__", "__float__", "__int__"])

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        index = args[1] if name == "__getitem__" and isinstance(args[1], tuple) else ()
        if name in self.READS or any(isinstance(part, list) for part in index):
            self.calls.append(name)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("pairs", [RIGHT[:2], [*RIGHT, PADDED, UNRELATED]])
def test_a_batch_of_any_size_is_read_from_the_device_once(general_encoder, pairs):
    encoder = general_encoder
    with Waits() as waits:
        compared = list(compare(encoder, pairs))
    assert waits.calls in (["cpu"], ["__bool__", "cpu"])  # transformers looks for padding
    for one in compared:
        source, target = encoder.encode(one.pair)
        assert one.cosine == pytest.approx(float(source.sentence @ target.sentence), abs=1e-5)
        np.testing.assert_allclose(one.grid, (source.tokens @ target.tokens.mT)[-3:], atol=1e-5)


def test_a_fresh_calibration_ranks_graded_divergences(encoder):
    calibration = calibrate(encoder, built_in_seeds()[:2], seed=0)
    compared = compare(encoder, [*RIGHT, PADDED, UNRELATED])
    *right, padded, unrelated = (calibration.assess(one.evidence()).score for one in compared)
    assert min(right) > 0.5 > padded > unrelated


def test_the_ranking_loss_ends_at_the_margin():
    assert ranking_loss(np.array([MARGIN, MARGIN + 1.0])) == 0
    assert ranking_loss(np.array([MARGIN - 3.0, MARGIN])) == 1.5


def test_an_encoder_that_cannot_be_downloaded_points_to_lexical(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(meaning, "Encoder", Encoder)  # and not one that is open already
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.setenv("MANYWAYS_CACHE", str(tmp_path))
    result = cli("check", write_tsv(tmp_path / "c.tsv", RIGHT), "--langs=en-de")
    assert_refused(result, "LaBSE", "--detector lexical")
