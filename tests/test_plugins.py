"""A user's own objective or detector, through the real command line."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manyways
from manyways.plugins import Plugin, is_plugin
from tests.support import (
    TINY_FLAGS,
    assert_refused,
    cli,
    read_jsonl,
    read_log,
    toy_pairs,
    write_tsv,
)

EXAMPLES = Path(__file__).parents[1] / "examples"
FOCAL, LENGTHS = EXAMPLES / "focal_loss.py", EXAMPLES / "length_detector.py"
LOPSIDED = ("the big red dog and the old green cat in the tree house", "Der Hund ist alt.")
LEAVES_A_MARK = "open('imported', 'w').close()\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "corpus.tsv", [LOPSIDED, *toy_pairs(400)])
    yield
    sys.modules.pop("mine", None)


def write(code, name="mine.py"):
    Path(name).write_text(code, encoding="utf-8")


def train(objective, *flags, out="model"):
    options = [f"--out={out}", "--updates=2", f"--objective={objective}", *TINY_FLAGS, *flags]
    return cli("train", "corpus.tsv", *options)


def check(detector, *flags):
    options = ["--langs=en-de", "--format=jsonl", "--set=ignore=duplicate,language", *flags]
    return cli("check", "corpus.tsv", f"--detector={detector}", *options)


def scores(result):
    assert result.status == 0, result.err
    return [row["score"] for row in read_jsonl(result.out)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pack.mod:Name", Plugin("pack.mod", "Name", {})),
        (
            r"C:\My Code\a.py:f(x='b:c', y=[1])",
            Plugin(r"C:\My Code\a.py", "f", {"x": "b:c", "y": [1]}),
        ),
        (" a/b.py : f () ", Plugin("a/b.py", "f", {})),
    ],
)
def test_references_are_read(text, expected):
    assert Plugin.parse(text) == expected


def test_names_and_folders_are_no_plugins():
    assert not any(map(is_plugin, ["lexical", r"C:\detectors\one", "runs/10:30", "a:b/c"]))


@settings(max_examples=25)
@given(st.one_of(st.text(), st.integers(), st.floats(-9, 9), st.booleans(), st.none()))
def test_any_plain_value_reaches_a_plugin(value):
    assert Plugin.parse(f"m:f(value={value!r})").options == {"value": value}


def test_the_example_objective_trains_and_takes_its_setting():
    for focus in (0, 50):
        assert train(f"{FOCAL}:FocalLoss(focus={focus})", out=focus).status == 0
    plain, focused = (read_log(Path(name))[0] for name in ("0", "50"))
    assert plain["loss"] == pytest.approx(plain["nll"])
    assert focused["loss"] < 0.99 * focused["nll"]


@pytest.mark.parametrize("name", ["length_ratio", "UsualRatio(deviations=4)"])
def test_the_example_detectors_find_a_lopsided_pair(name):
    lopsided, *rest = scores(check(f"{LENGTHS}:{name}"))
    assert lopsided < 0.5 < min(rest)
    assert manyways.clean("corpus.tsv", out="kept.tsv", langs="en-de", detector=f"{LENGTHS}:{name}")
    assert LOPSIDED[0] not in Path("kept.tsv").read_text("utf-8")


@pytest.mark.parametrize("place", ["mine", "mine.py"])
def test_a_plugin_in_the_current_folder_may_import_its_neighbour_and_mark_words(place):
    write("SPAN = (0, 3)", "neighbour.py")
    write(
        "from neighbour import SPAN\n"
        "from manyways.divergence.detectors.protocol import Assessment\n"
        "def Mark(pairs, score): return [Assessment(score, [SPAN]) for _ in pairs]"
    )
    path = list(sys.path)
    first = read_jsonl(check(f"{place}:Mark(score=0.25)").out)[0]
    assert (first["score"], first["source_spans"]) == (0.25, [[0, 3]])
    assert sys.path == path


def test_raw_scores_are_scaled_and_never_cached():
    code = (
        "class Raw:\n"
        "    def fit(material): return {}\n"
        "    def __init__(self, state, settings): pass\n"
        "    def assess(self, pairs): return [-abs(len(s) - len(t)) ** POWER for s, t in pairs]\n"
    )
    found = []
    for power in (1, 0.5):  # the same name and state, but other code
        write(f"POWER = {power}\n{code}")
        sys.modules.pop("mine", None)
        found.append(scores(check("mine:Raw")))
    assert found[0] != found[1]
    assert all(0 <= score <= 1 for score in found[0])
    assert found[0][0] == min(found[0])


@pytest.mark.parametrize("run", [train, check])
@pytest.mark.parametrize(
    ("reference", "code", "message"),
    [
        ("absent:f", "", "No module named 'absent'"),
        ("absent.py:f", "", "there is no Python file"),
        ("mine.py", "", "module:name or file.py:name"),
        ("mine:f", "g = 1", "mine.py defines no f"),
        ("mine.py:f", "def f(:", "SyntaxError"),
        ("mine.py:f", "\n1 / 0", "ZeroDivisionError: division by zero (mine.py, line 2)"),
        ("mine.py:f", "raise SystemExit(0)", "cannot be imported"),
        ("mine.py:f", "f = 3", "cannot be called as"),
        ("mine.py:f(size=1)", "def f(*arguments): pass", "unexpected keyword argument 'size'"),
        ("mine.py:f(1)", "", "Give each a name and a plain value"),
        ("mine.py:f(mode=fast)", "", "text in quotes"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_is_one_line(run, reference, code, message):
    write(code)
    assert_refused(run(reference), message)
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f(settings, tokenizer): raise ValueError('no')", "cannot be built: ValueError: no"),
        ("def f(settings, tokenizer): return lambda model: 0", "(model, batch, progress)"),
        ("def f(settings, tokenizer): return lambda *_: 0.5", "must return Loss(total, count"),
        ("import torch\ndef f(settings, tokenizer): return torch.nn.Linear(1, 1)", "has weights"),
    ],
)
def test_an_objective_of_the_wrong_shape_is_one_line(code, message):
    write(code)
    assert_refused(train("mine.py:f"), message)
    assert not Path("model").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("count=-1", "a positive int"),
        ("statistics={'mode': 'fast'}", "'mode' as a str"),
        ("statistics={'update': 5}", "Rename it"),
    ],
)
def test_a_loss_that_would_spoil_the_run_or_its_log_is_refused(change, message):
    write(
        "from manyways.training.objectives import MaximumLikelihood as ML\n"
        f"def f(settings, _): return lambda *call: ML(settings)(*call)._replace({change})"
    )
    assert_refused(train("mine.py:f"), message)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("class f: pass", "lacks fit and assess"),
        ("def f(pairs): return 0.5", "one score for each pair"),
        ("def f(pairs): return [7] * len(pairs)", "from 0 to 1"),
        ("def f(pairs): return [float('nan')] * len(pairs)", "gave nan for"),
        ("def f(pairs): return [Assessment(0.5, [(0, 999)])] * len(pairs)", "inside the texts"),
        ("class f(RulesOnly):\n    def fit(material): return {'a': 'text'}", "numeric arrays"),
    ],
)
def test_a_detector_of_the_wrong_shape_is_one_line(code, message):
    write(f"from manyways.divergence.detectors.protocol import Assessment, RulesOnly\n{code}")
    assert_refused(check("mine.py:f"), message)


def test_a_saved_detector_imports_only_the_code_that_the_user_names():
    fresh = scores(check(f"{LENGTHS}:UsualRatio(deviations=2)", "--save-detector=saved"))
    write(LEAVES_A_MARK)
    manifest = json.loads(Path("saved/detector.json").read_bytes())
    write(
        json.dumps(manifest | {"detector": "mine.py:UsualRatio(deviations=2)"}),
        "saved/detector.json",
    )
    assert_refused(check("saved"), "mine.py:UsualRatio", "detector.plugin")
    shutil.copy(LENGTHS, "Moved.py")
    assert_refused(check("saved", "--set=detector.plugin=Moved.py:UsualRatio"), "same name and")
    assert (
        scores(check("saved", "--set=detector.plugin=Moved.py:UsualRatio(deviations=2)")) == fresh
    )
    assert not Path("imported").exists()


def test_a_stored_run_imports_only_the_code_that_the_user_names():
    shutil.copy(FOCAL, "first.py")
    assert train("first.py:FocalLoss").status == 0
    record = Path("model/run/run.json")
    write(record.read_text("utf-8").replace("first.py", "mine.py"), record)
    write(LEAVES_A_MARK + FOCAL.read_text("utf-8"))
    resume = "train", "--resume", "--out=model", "--updates=3"
    assert_refused(cli(*resume), "mine.py:FocalLoss", "name it again with --objective")
    manyways.load("model")
    assert not Path("imported").exists()
    assert cli(*resume, "--objective=mine.py:FocalLoss").status == 0
    assert Path("imported").exists()
