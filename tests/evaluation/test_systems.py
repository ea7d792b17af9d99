import json
import math

import pytest
import sacrebleu
import torch

import manyways
from manyways.evaluation.likelihood import measure_likelihood, scoring_batches
from manyways.evaluation.metrics import score_systems
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from tests.support import FIXTURES, tiny_network, toy_pairs, write_tsv

PAIRS = toy_pairs(60, seed=3)


def lines_file(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def test_scores_are_sacrebleus_with_intervals_and_tests(tmp_path):
    references = [target for _, target in PAIRS]
    poor = [text.replace("Hund", "Maus") for text in references]
    files = [
        lines_file(tmp_path / n, lines)
        for n, lines in zip("abc", [poor, references, poor], strict=True)
    ]
    first, better, same = manyways.evaluate(write_tsv(tmp_path / "t.tsv", PAIRS), hypotheses=files)
    assert first.bleu.score == pytest.approx(sacrebleu.corpus_bleu(poor, [references]).score)
    assert first.chrf.score == pytest.approx(sacrebleu.corpus_chrf(poor, [references]).score)
    assert first.bleu.low < first.bleu.score < first.bleu.high
    assert "case:mixed|eff:no|tok:13a" in first.bleu.signature
    assert (first.bleu.p_value, same.bleu.p_value) == (None, 1)
    assert better.bleu.p_value < 0.01


def test_chinese_is_not_scored_as_one_word():
    ((bleu, _),) = score_systems([["我今天很高兴见到你"]], [["我今天很高兴见到您"]], "zh-CN")
    assert bleu.score > 80


def test_any_reference_counts_and_coverage_counts_them_all(tmp_path):
    known = [["Wo bist du denn?", "Wo sind Sie denn?", "Wo seid ihr?"], ["Das ist sehr gut."]]
    corpus = lines_file(
        tmp_path / "t.jsonl", (json.dumps({"source": "x", "references": k}) for k in known)
    )
    rows = [
        {"text": "Wo sind Sie denn?", "alternatives": [{"text": "wo seid ihr"}, {"text": "Wo?"}]},
        {"text": "Das ist sehr gut."},
    ]
    outputs = lines_file(tmp_path / "o.jsonl", map(json.dumps, rows))
    (result,) = manyways.evaluate(corpus, hypotheses=outputs)
    assert result.bleu.score == pytest.approx(100)
    assert "nrefs:var" in result.bleu.signature
    assert (result.coverage.share, result.coverage.outputs) == (pytest.approx((2 / 3 + 1) / 2), 2)


def test_blank_rows_may_stand_in_both_files_but_a_missing_line_may_not(tmp_path):
    corpus = write_tsv(tmp_path / "t.tsv", [("a", "w x y z"), ("", ""), ("b", "z y x w")])
    outputs = lines_file(tmp_path / "o", ["w x y z", "", "z y x w"])
    assert manyways.evaluate(corpus, hypotheses=outputs)[0].bleu.score == pytest.approx(100)
    with pytest.raises(manyways.InputError, match="1 lines but the test set has 2"):
        manyways.evaluate(corpus, hypotheses=lines_file(outputs, ["w"]))


def test_an_overlong_pair_is_left_out_of_perplexity_with_a_warning(toy_model, tmp_path, caplog):
    corpus = write_tsv(tmp_path / "t.tsv", [*PAIRS, ("; " * 5000, "; " * 5000)])
    (result,) = manyways.evaluate(corpus, models=toy_model)
    assert 1 < result.likelihood.perplexity < 1.5
    assert "not in the perplexity: 1" in caplog.text


def likelihood(network, tokenizer, samples=1):
    sources = [tokenizer.encode_source(source) for source, _ in PAIRS]
    targets = [tokenizer.encode_target(target) for _, target in PAIRS]
    batches = scoring_batches(sources, targets, tokenizer)
    return measure_likelihood(network, batches, inference_hardware("cpu"), samples)


def test_a_uniform_model_has_the_vocabulary_as_its_perplexity(toy_model):
    model = load_model(toy_model)
    model.network.embedding.weight.data.zero_()
    assert likelihood(model.network, model.tokenizer).perplexity == pytest.approx(
        len(model.tokenizer), rel=1e-4
    )


def test_importance_sampling_recovers_the_likelihood_that_the_elbo_bounds(toy_model):
    tokenizer = load_model(toy_model).tokenizer
    network = tiny_network("lstm", "word", vocabulary=len(tokenizer), latent_size=2)
    network.embedding.weight.data.zero_()  # p(y | x, z) is now uniform, whatever z is
    state = torch.get_rng_state()
    result = likelihood(network, tokenizer, samples=100)
    assert result.kl > 0.02
    assert -result.elbo == pytest.approx(math.log(len(tokenizer)) + result.kl, rel=1e-5)
    assert math.log(result.perplexity / len(tokenizer)) == pytest.approx(0, abs=result.kl / 5)
    assert torch.get_rng_state().equal(state)


def test_a_latent_model_reports_elbo_and_kl(tmp_path):
    corpus = write_tsv(tmp_path / "t.tsv", PAIRS)
    (result,) = manyways.evaluate(corpus, models=FIXTURES / "model-v1-lstm-word")
    assert 0 < math.log(result.likelihood.perplexity) < -result.likelihood.elbo


@pytest.mark.parametrize(
    ("language", "reference"),
    [
        ("zh", "我今天很高兴在 Windows 上见到您"),
        ("ja", "今日は東京で会えてとても嬉しいです"),
        ("th", "วันนี้ฉันดีใจมากที่ได้พบคุณ"),
        ("de", "Er wohnt seit vielen Jahren in 北京 und bleibt dort"),
    ],
)
def test_a_file_gets_the_same_bleu_without_its_languages(tmp_path, language, reference):
    test = write_tsv(tmp_path / "t.tsv", [("I am glad to see you today", reference)])
    output = lines_file(tmp_path / "output", [reference[:-1]])
    (named,), (unnamed,) = (
        manyways.evaluate(test, hypotheses=output, langs=langs)
        for langs in (f"en-{language}", None)
    )
    assert unnamed.bleu == named.bleu
    assert named.bleu.score > 50
