"""How often a run reads its corpus, and what it finds across batches."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyways
from manyways.checking import inputs
from manyways.checking.checker import Duplicates
from manyways.formats import tsv
from manyways.formats.units import Code, Pair
from tests.divergence.corpora import LANGS, as_pairs, invented
from tests.support import assert_refused, cli, read_jsonl, write_tsv

RULES = f"--langs={LANGS}", "--detector=rules"
SIDE_FILES = "--scores-out=scores.jsonl", "--changes=changes.jsonl"


@pytest.fixture(params=["small", "large"])
def size(request, tmp_path, monkeypatch):
    """Write a corpus, which counts as small or as too large to keep in memory."""
    monkeypatch.chdir(tmp_path)
    write_tsv(Path("in.tsv"), invented(300) + invented(5))
    if request.param == "large":
        monkeypatch.setattr(inputs, "MEMORY_BUDGET", 10_000)
    return request.param


@pytest.fixture
def passes(monkeypatch):
    """Every pass over a TSV file, to read its pairs or to write it again."""
    made = []
    for name in ("read", "rewrite"):
        monkeypatch.setattr(tsv, name, recording(getattr(tsv, name), made))
    return made


def recording(function, calls):
    def recorded(*arguments):
        calls.append(function.__name__)
        return function(*arguments)

    return recorded


@pytest.mark.parametrize(
    ("command", "small", "large"),
    [
        (["check", "--format=jsonl", "--report=page.html"], 1, 2),
        (["check", "--detector=lexical"], 1, 3),
        (["clean", "--out=out.tsv", *SIDE_FILES], 2, 3),
        (["clean", "--out=out.tmx", "--keep=0.5", *SIDE_FILES], 2, 3),
        (["clean", "--out=out.tsv", "--rejected=bad.tsv", *SIDE_FILES], 2, 4),
    ],
)
def test_the_corpus_is_read_no_more_often_than_needed(size, passes, command, small, large):
    name, *flags = command
    assert cli(name, "in.tsv", *RULES, *flags).status == 0
    assert len(passes) == {"small": small, "large": large}[size]


def test_all_files_of_a_check_share_one_memory_budget(tmp_path, monkeypatch, passes):
    monkeypatch.setattr(inputs, "MEMORY_BUDGET", 150_000)  # enough for one of them
    for seed in range(3):
        write_tsv(tmp_path / f"{seed}.tsv", invented(150, seed))
    assert manyways.check(tmp_path, langs=LANGS, detector="rules").pairs == 450
    assert len(passes) == 1 + 2 + 2


def test_a_fault_on_the_last_line_leaves_no_output(size):
    Path("in.tsv").write_bytes(Path("in.tsv").read_bytes() + b"one\t\xff\n")
    checked = cli("check", "in.tsv", *RULES, "--format=jsonl")
    assert_refused(checked, "in.tsv:306")
    assert_refused(cli("clean", "in.tsv", *RULES, "--out=out.tsv", *SIDE_FILES), "in.tsv:306")
    assert not checked.out and list(Path().iterdir()) == [Path("in.tsv")]


def test_verdicts_are_read_in_the_named_encoding_after_check_returns(size):
    pairs = [(f"{source} é", f"{target} ü") for source, target in invented(100)]
    Path("in.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs), "cp1252")
    checked = manyways.check("in.tsv", langs=LANGS, detector="rules", encoding="cp1252")
    assert [verdict.pair for verdict in checked] == as_pairs(pairs)


def test_the_kept_scores_follow_whole_units_however_many_there_are(size):
    """Each unit has two right variants, of which `train` reads the first."""
    pairs = zip(invented(400), invented(400, seed=1), strict=True)
    units = [[("qaa", source), ("qab", one), ("qab", other)] for (source, one), (_, other) in pairs]
    del units[0][-1]  # so that a batch of an even size ends inside a unit
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = "".join(f"<tu>{''.join(variant(*one) for one in unit)}</tu>" for unit in units)
    Path("in.tmx").write_text(f'<tmx><header srclang="qaa"/><body>{body}</body></tmx>')
    assert cli("clean", "in.tmx", *RULES, "--out=out.tmx", *SIDE_FILES).status == 0
    rows = read_jsonl(Path("scores.jsonl").read_text("utf-8"))
    assert [row["target"] for row in rows] == [unit[1][1] for unit in units]


def test_only_the_same_texts_with_the_same_codes_are_copies():
    pairs = [
        Pair("1", "Go", "Geh"),
        Pair("2", "Go", "Gehen Sie"),
        Pair("3", "Geh", "Go"),
        Pair("4", "GoG", "eh"),
        Pair("5", "Go", "Geh", target_codes=(Code(0, "g1"),)),
        Pair("6", "Go", "Geh"),
    ]
    *others, [copy] = Duplicates(pairs).find(pairs)
    assert (others, copy.message) == ([()] * 5, "The pair repeats unit 1.")


def test_plural_forms_may_be_alike():
    form = Pair("1", "%d files", "%d fájl", is_plural_form=True)
    assert Duplicates().find([form, form]) == [(), ()]


@given(st.lists(st.lists(st.integers(0, 60).map(str))))
def test_any_batches_agree_with_a_list(batches):
    duplicates, lines = Duplicates(), itertools.count(1)
    found = [
        duplicates.find([Pair("1", text, "x", line=next(lines)) for text in batch])
        for batch in batches
    ]
    texts = [text for batch in batches for text in batch]
    expected = [
        [f"The pair repeats line {texts.index(text) + 1}."] * (text in texts[:at])
        for at, text in enumerate(texts)
    ]
    assert [[one.message for one in each] for batch in found for each in batch] == expected
