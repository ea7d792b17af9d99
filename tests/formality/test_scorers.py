import re
import subprocess
import sys

import pytest

from manyways.errors import InputError
from manyways.formality.lexical import LexicalScorer
from manyways.formality.markers import Markers
from manyways.formality.scorers import CrossEntropyScorer, LabellerSettings, choose_scorer
from manyways.settings import parse_assignments
from manyways.text.languages import Languages

SAMPLES = ["kan ni komma hit", "vill ni ha te"] * 5, ["kan du komma hit", "vill du ha te"] * 5
FILES = {"formal_text": "Formal.txt", "informal_text": "Informal.txt"}
UNMARKED = "en-fi"


@pytest.fixture(autouse=True)
def sample_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in zip(FILES.values(), SAMPLES, strict=True):
        (tmp_path / name).write_text("\n\n".join(lines), encoding="utf-8")


def choose(values, langs, **options):
    return choose_scorer(LabellerSettings.parse(values), Languages.parse(langs), **options)


@pytest.mark.parametrize(
    ("values", "langs", "samples", "kind"),
    [
        ({}, "en-US:de-AT", None, Markers),
        ({}, "en-de", SAMPLES, Markers),
        ({}, UNMARKED, SAMPLES, CrossEntropyScorer),
        (FILES, "en-de", None, CrossEntropyScorer),
        ({"labeller": "Cross-Entropy"}, "en-de", SAMPLES, CrossEntropyScorer),
        (FILES | {"labeller": "markers"}, "en-de", None, Markers),
        (FILES | {"lsa_text": "Formal.txt", "labeller": "markers"}, "en-de", None, Markers),
        (FILES | {"method": "simdiff"}, UNMARKED, None, LexicalScorer),
        ({"labeller": "lexical"}, UNMARKED, SAMPLES, LexicalScorer),
    ],
)
def test_the_scorer_follows_the_settings_then_the_language(values, langs, samples, kind):
    assert isinstance(choose(values, langs, samples=samples), kind)


def test_sample_files_come_before_the_callers_samples():
    assert choose(FILES, UNMARKED, samples=SAMPLES[::-1]).score(["vill ni komma"])[0] > 0


def test_each_remedy_offered_to_a_language_without_markers_works():
    with pytest.raises(InputError, match=r"Finnish has no markers.*de, .*fr") as refusal:
        choose({}, UNMARKED, prefix="formality.")
    remedies = str(refusal.value).split("For ")[1:]
    assert len(remedies) == 2
    for remedy in remedies:
        values = parse_assignments(re.findall(r"--set formality\.(\w+=[\w-]+)", remedy))
        values = {name: FILES.get(name, value) for name, value in values.items()}
        formal, informal = choose(values, UNMARKED).score(["vill ni komma", "vill du komma"])
        assert formal > informal


@pytest.mark.parametrize(
    ("values", "samples", "message"),
    [
        ({"labeller": "markers"}, SAMPLES, "no markers"),
        ({}, ([], []), "no markers"),
        ({"labeller": "cross-entropy"}, None, "--set formal_text=FILE --set informal_text=FILE"),
        ({"formal_text": "Formal.txt"}, SAMPLES, "Only one register"),
        (FILES | {"formal_text": "absent.txt"}, None, "absent.txt: no such file"),
    ],
)
def test_what_is_missing_is_named(values, samples, message):
    with pytest.raises(InputError, match=message):
        choose(values, UNMARKED, samples=samples)


def test_reranking_with_markers_imports_nothing_heavy():
    code = "import sys, manyways.api.reranking; print({'torch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
