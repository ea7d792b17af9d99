"""Findings, from a rule or a detector to the rows, the exit status and a cleaned file."""

import json
from pathlib import Path

import pytest

import manyways
from manyways.checking.verdict import explain_low_score
from manyways.formats.units import Pair
from manyways.rules import registry
from manyways.rules.findings import Fault, Reason, Rule, Scope
from tests.support import FIXTURES, cli, read_jsonl, write_tsv

RULES = "--langs=en-de", "--detector=rules"
WARNED = ("Oh, take 3 tablets.", "Oh, nimm 3 Tabletten.")
BOTH = ("Oh, take 3 drops.", "Oh, nimm 8 Tropfen.")
RIGHT = ("Good night.", "Gute Nacht.")
SIGH = {"reason": "doubled-word", "severity": "warning", "message": "A sigh."}
SIGH |= {"source_spans": [], "target_spans": [[0, 2]]}


def find_sigh(pair, _):
    return Fault("A sigh.", (), ((0, 2),), severity="warning") if "Oh" in pair.target else None


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    """A rule that warns comes before those that find errors."""
    rules = [Rule(find_sigh, Reason.DOUBLED, Scope.PAIRS), *registry.RULES]
    monkeypatch.setattr(registry, "RULES", rules)
    monkeypatch.chdir(tmp_path)
    write_tsv(Path("in.tsv"), [WARNED, BOTH, RIGHT])


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
def test_a_row_is_divergent_exactly_when_it_has_an_error(threshold):
    result = cli("check", "in.tsv", *RULES, "--format=jsonl", f"--threshold={threshold}")
    warned, both, right = read_jsonl(result.out)
    error = {
        "reason": "numbers-differ",
        "severity": "error",
        "message": "A number changed: 3 became 8.",
    }
    error |= {"source_spans": [[9, 10]], "target_spans": [[9, 10]]}
    assert [row["findings"] for row in (warned, both, right)] == [[SIGH], [error, SIGH], []]
    assert [row["divergent"] for row in (warned, both, right)] == [False, True, False]
    assert (warned["score"], warned["reasons"], warned["target_spans"]) == (1, [], [])
    assert (both["reasons"], both["target_spans"]) == (["numbers-differ"], [[9, 10]])
    assert "1 divergent, 1 with warnings only" in result.err


@pytest.mark.parametrize(
    ("names", "status"), [("any", 0), ("numbers", 0), ("doubled", 1), ("any,doubled", 1)]
)
def test_a_warning_fails_only_a_check_that_names_its_reason(names, status):
    write_tsv(Path("in.tsv"), [WARNED])
    assert cli("check", "in.tsv", *RULES, "--fail-on", names).status == status


@pytest.mark.parametrize("flags", [[], ["--scores=s.jsonl"], ["--scores=s.jsonl", "--threshold=0"]])
def test_clean_drops_errors_and_passes_warnings_on(flags):
    Path("s.jsonl").write_text(cli("check", "in.tsv", *RULES, "--format=jsonl").out, "utf-8")
    cli("clean", "in.tsv", *RULES, *flags, "--out=out.tsv", "--scores-out=kept.jsonl")
    rows = read_jsonl(Path("kept.jsonl").read_text("utf-8"))
    assert [(row["target"], row["findings"]) for row in rows] == [
        (WARNED[1], [SIGH]),
        (RIGHT[1], []),
    ]


def test_old_rows_and_bare_scores_get_an_error_with_a_message():
    old = FIXTURES / "scores-v1.jsonl"
    write_tsv(
        Path("in.tsv"), [(r["source"], r["target"]) for r in read_jsonl(old.read_text("utf-8"))]
    )
    Path("bare.txt").write_text("1\n0\n1\n0\n0\n1\n")
    for scores, reason in ((old, Reason.NUMBERS), ("bare.txt", Reason.MEANING)):
        options = {"scores": scores, "keep": 1, "scores_out": "kept.jsonl"}
        manyways.clean("in.tsv", langs="en-de", out="out.tsv", **options)
        rows = read_jsonl(Path("kept.jsonl").read_text("utf-8"))
        assert [len(row["findings"]) for row in rows] == [0, 1, 0, 1, 1, 0]
        assert [rows[1]["findings"][0][key] for key in ("severity", "message")] == [
            "error",
            reason.description,
        ]


def test_a_threshold_decides_anew_on_the_meaning_of_scored_rows():
    write_tsv(Path("in.tsv"), [RIGHT])
    finding = {"reason": "unrelated", "severity": "error"}
    row = {"score": 0.4, "divergent": True, "reasons": ["unrelated"], "findings": [finding]}
    Path("s.jsonl").write_text(json.dumps(row))
    options = {"langs": "en-de", "scores": "s.jsonl", "out": "out.tsv"}
    assert manyways.clean("in.tsv", **options).reasons == {"unrelated": 1}
    assert manyways.clean("in.tsv", threshold=0.3, **options).rejected == 0


@pytest.mark.parametrize(
    ("source", "target", "messages"),
    [
        ((), (), ["The two sides seem to differ in meaning."]),
        (((9, 12),), (), ["“not” has no counterpart in the target."]),
        (((0, 19),), ((0, 18),), ["The two sides have little in common."]),
        (
            ((0, 2), (3, 8), (9, 12), (13, 15)),
            ((8, 12),),
            [
                "“It”, “could”, “not” and 1 more have no counterpart in the target.",
                "“leer” has no counterpart in the source.",
            ],
        ),
    ],
)
def test_a_low_score_is_explained_by_its_marks(source, target, messages):
    pair = Pair("1", "It could not be so.", "Es darf leer sein.")
    assert [error.message for error in explain_low_score(pair, source, target)] == messages


def test_every_reason_has_a_sentence():
    assert all(reason.description.endswith(".") for reason in Reason)
