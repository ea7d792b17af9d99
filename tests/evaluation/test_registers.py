import json
import math

import pytest
import sacrebleu

import manyways
from manyways.evaluation.metrics import lepod
from tests.support import ASKING, assert_refused, cli, toy_pairs, write_tsv

PAIRS = toy_pairs(20, seed=5)
SOURCES = [f"Do you have {source}" for source, _ in PAIRS]
FORMAL, INFORMAL = (
    [f"{ASKING[r]} {target}" for _, target in PAIRS] for r in ("formal", "informal")
)


def lines_file(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture
def contrastive(tmp_path):
    rows = [("source", "formal", "informal"), *zip(SOURCES, FORMAL, INFORMAL, strict=True)]
    return lines_file(tmp_path / "set.tsv", map("\t".join, rows))


def test_two_files_are_one_system_with_a_mean_and_lepod(contrastive, tmp_path):
    formal = [*FORMAL[:12], *INFORMAL[12:16], *["Wie bitte"] * 4]
    files = lines_file(tmp_path / "a,b", formal), lines_file(tmp_path / "c", INFORMAL)
    both, single = manyways.evaluate(contrastive, hypotheses=["{},{}".format(*files), files[0]])
    parts = both.registers
    assert parts["formal"].bleu.score == pytest.approx(
        sacrebleu.corpus_bleu(formal, [FORMAL]).score
    )
    assert both.bleu.score == pytest.approx((parts["formal"].bleu.score + 100) / 2)
    assert [each.matched.accuracy.share for each in (*parts.values(), both)] == [0.75, 1, 0.875]
    assert both.matched.coverage.share == pytest.approx(0.9)
    assert both.matched.outcomes == {"formal": 12, "informal": 24, "neutral": 4, "mixed": 0}
    assert (both.lepod, both.coverage) == (lepod(formal, INFORMAL), None)
    assert (single.lepod, single.matched.accuracy.share) == (None, 0.5)
    assert single.matched.accuracy.p_value < 0.01


def test_one_register_of_a_file_as_json_and_text(contrastive, tmp_path):
    flags = ["--hypotheses", lines_file(tmp_path / "o", INFORMAL), "--formality", "Informal"]
    (result,) = json.loads(cli("evaluate", contrastive, *flags, "--format=json").out)["systems"]
    assert (result["formality"], list(result["registers"])) == ("informal", ["informal"])
    assert (result["matched"]["accuracy"]["share"], result["lepod"]) == (1, None)
    assert "matched accuracy  100.0% [83.9%, 100.0%]" in cli("evaluate", contrastive, *flags).out


def test_nothing_covered_is_reported(contrastive, tmp_path):
    outputs = lines_file(tmp_path / "o", ["Wie bitte"] * len(PAIRS))
    report = cli("evaluate", contrastive, "--hypotheses", f"{outputs},{outputs}").out
    assert report.count("undefined: nothing is covered") == 3
    assert "0.00 lexical, 0.00 positional" in report


def test_a_model_with_the_switch_runs_in_both_registers(polite_model, toy_model, contrastive):
    switched, plain = manyways.evaluate(contrastive, models=[polite_model, toy_model], beam=1)
    assert (switched.matched.accuracy.share, switched.matched.coverage.share) == (1, 1)
    assert switched.bleu.score > 70
    assert switched.lepod.lexical > 30
    assert all(part.likelihood.perplexity < 1.5 for part in switched.registers.values())
    assert (plain.lepod, plain.matched.accuracy) == (None, None)
    formal, informal = plain.registers.values()
    assert not math.isclose(formal.likelihood.perplexity, informal.likelihood.perplexity)
    (alone,) = manyways.evaluate(contrastive, models=polite_model, formality="informal", beam=1)
    assert alone.registers == {"informal": switched.registers["informal"]}


def test_formality_on_an_ordinary_corpus(polite_model, tmp_path):
    corpus = write_tsv(tmp_path / "t.tsv", zip(SOURCES, FORMAL, strict=True))
    formal, informal = (
        manyways.evaluate(corpus, models=polite_model, settings={"formality": register})[0]
        for register in ("formal", "informal")
    )
    assert (formal.formality, formal.matched) == ("formal", None)
    assert formal.bleu.score > informal.bleu.score + 20
    assert formal.likelihood.perplexity < informal.likelihood.perplexity


def test_refusals(toy_model, contrastive, tmp_path):
    flags = "--formality=formal", "--set=rerank=false"
    result = cli("evaluate", contrastive, "--model", toy_model, *flags)
    assert_refused(result, str(toy_model), "no formality switch")
    result = cli("evaluate", contrastive, "--hypotheses", f"{contrastive},{tmp_path / 'absent'}")
    assert_refused(result, "FORMAL,INFORMAL")
    result = cli("evaluate", contrastive, "--hypotheses", lines_file(tmp_path / "o", ["Ja"]))
    assert_refused(result, "1 lines but the test set has 20")
