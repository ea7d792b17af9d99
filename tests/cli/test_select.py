import gzip
import itertools
import random
from pathlib import Path

import pytest

import manyways
from manyways.corpus.scores import read_scores
from tests.support import FIXTURES, assert_refused, cli, write_tsv


def sentences(*slots):
    rows = (zip(*row, strict=True) for row in itertools.product(*slots))
    return [(" ".join(source), " ".join(target)) for source, target in rows]


COOKING = sentences(
    [("Please stir", "Bitte rühren Sie"), ("Now warm", "Nun erwärmen Sie")],
    [("the soup", "die Suppe"), ("the milk", "die Milch"), ("the sauce", "die Soße")],
    [("in a pot.", "in einem Topf."), ("over a low flame.", "auf kleiner Flamme.")],
)
TRAVEL = sentences(
    [("The train", "Der Zug"), ("Our bus", "Unser Bus"), ("The ferry", "Die Fähre")],
    [("leaves", "fährt"), ("arrives", "kommt"), ("stops", "hält")],
    [("today.", "heute."), ("at noon.", "mittags."), ("late.", "spät."), ("here.", "hier.")],
)
HIDDEN = COOKING[::3]
LIKE = [pair for pair in COOKING if pair not in HIDDEN]
MIXED = random.Random(0).sample(TRAVEL + HIDDEN, 40)
WANTED = [pair for pair in MIXED if pair in HIDDEN]
ENGLISH, GERMAN = ("".join(f"{text}\n" for text in side) for side in zip(*LIKE, strict=True))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "mixed.tsv", MIXED)
    write_tsv(tmp_path / "like.tsv", LIKE)
    for name, text in {"like.en": ENGLISH, "like.de": GERMAN, "like.txt": ENGLISH}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def select(*flags, corpus="mixed.tsv", like="like.txt", out="out.tsv", keep=0.1):
    fixed = "--langs=en-de", "--like", like, "--keep", keep, "--out", out
    return cli("select", corpus, *fixed, *flags)


def pairs_in(path):
    return [(pair.source, pair.target) for pair in manyways.read_corpus(path, langs="en-de")]


def scores(like, **settings):
    options = {"langs": "en-de", "scores_out": "scores", "settings": settings}
    manyways.select("mixed.tsv", like=like, **options)
    return list(map(float, Path("scores").read_text(encoding="utf-8").split()))


@pytest.mark.parametrize(
    ("name", "content", "sides"),
    [
        ("a.txt", ENGLISH, "source."),
        ("a.txt", GERMAN, "target."),
        ("a", "".join(f"{n}\t{text}\n" for n, (_, text) in enumerate(LIKE)), "target."),
        ("a.de", GERMAN, "target."),
        ("a.txt", "".join(f"{one}\t{other}\n" for one, other in LIKE), "source and target."),
        ("a.txt", "de;en\n" + "".join(f"{b};{a}\n" for a, b in LIKE), "source and target."),
        ("like", None, "source and target."),
    ],
    ids=["english", "german", "numbered", "named", "tabs", "header", "aligned"],
)
def test_the_hidden_pairs_are_found_in_input_order(folder, name, content, sides):
    if content:
        (folder / name).write_text(content, encoding="utf-8")
    result = select(like=name)
    assert f"40 scored by their {sides}" in result.err
    assert "Kept: 4," in result.err
    assert pairs_in("out.tsv") == WANTED


def test_a_text_as_users_save_it_gives_the_same_scores(folder):
    saved = "\ufeff\r\n" + GERMAN.replace("\n", "\r\n \r\n")
    (folder / "windows.TXT.gz").write_bytes(gzip.compress(saved.encode()))
    (folder / "mac.txt").write_bytes(GERMAN.replace("\n", "\r").encode())
    assert scores("windows.TXT.gz") == scores("mac.txt") == scores("like.de")


@pytest.mark.parametrize("name", ["s.gz", "s.jsonl"])
def test_scores_alone_are_readable_and_higher_for_the_domain(folder, name):
    result = cli("select", "mixed.tsv", "--langs=en-de", "--like=like.tsv", "--scores-out", name)
    assert result.status == 0
    rated = read_scores(folder / name, manyways.read_corpus("mixed.tsv"))
    best = sorted(rated, key=lambda both: both[1].score)[-4:]
    assert {(pair.source, pair.target) for pair, _ in best} == {*WANTED}


def test_the_scores_beside_a_selection_are_that_selections(folder):
    assert select("--scores-out=kept.jsonl").status == 0
    rated = read_scores(folder / "kept.jsonl", manyways.read_corpus("out.tsv"))
    assert sorted(rating.score for _, rating in rated) == sorted(scores("like.txt"))[-4:]


def test_settings_reach_the_scores():
    assert scores("like.tsv", side="source") == scores("like.en")
    assert scores("like.en", side="target") != scores("like.en")
    for setting in ({"seed": 1}, {"order": 2}, {"max_characters": 60}):
        assert scores("like.tsv", **setting) != scores("like.tsv")


def test_pipes_work_at_both_ends(folder, pipe_in):
    flags = "--langs=en-de", "--like=like.de", "--keep=0.1", "--out=-"
    pipe_in((folder / "mixed.tsv").read_bytes())
    result = cli("select", "-", *flags)
    assert result.out == "".join(f"{source}\t{target}\n" for source, target in WANTED)


def test_a_table_keeps_its_header_line_ends_and_whole_rows(folder):
    def table(pairs):
        return ("en,de,fr\r\n" + "".join(f"{a},{b},Oui\r\n" for a, b in pairs)).encode()

    (folder / "wide.csv").write_bytes(table(MIXED))
    select(corpus="wide.csv", out="out.csv")
    assert (folder / "out.csv").read_bytes() == table(WANTED)


@pytest.mark.parametrize("like", ["like.tsv", "wide-like.tsv"])
def test_columns_apply_to_the_text_only_if_it_needs_them(folder, like):
    for name, pairs in {"wide.tsv": MIXED, "wide-like.tsv": LIKE}.items():
        write_tsv(folder / name, [(f"7\tweb\t{source}", target) for source, target in pairs])
    select("--columns=3,4", corpus="wide.tsv", like=like, out="out.jsonl")
    assert pairs_in("out.jsonl") == WANTED


def test_a_memory_keeps_its_header_and_whole_units(folder):
    (folder / "lid.en").write_text("Close the lid.\nLift the lid.\n", encoding="utf-8")
    memory = FIXTURES / "corpora" / "memory.tmx"
    done = manyways.select(memory, like="lid.en", keep=0.5, out="out.tmx", langs="en-de")
    written = (folder / "out.tmx").read_text(encoding="utf-8")
    assert (done.pairs, done.kept, done.sides, done.only_marked) == (2, 1, ("source",), False)
    assert "Kitchen manual" in written
    assert "Fermez le couvercle." in written
    assert "Regler" not in written


@pytest.mark.parametrize("suffix", ["po", "xlf"])
def test_a_working_file_loses_nothing_and_reads_back_as_the_selection(folder, suffix):
    cli("convert", "mixed.tsv", f"work.{suffix}", "--langs=en-de")
    result = cli("select", f"work.{suffix}", "--like=like.txt", "--keep=.1", f"--out=o.{suffix}")
    assert "marked for review" in result.err
    written = (folder / f"o.{suffix}").read_text(encoding="utf-8")
    assert all(target in written for _, target in MIXED)
    assert written.count("not selected") == 36
    assert pairs_in(f"o.{suffix}") == WANTED


def test_one_pair_is_kept_however_small_the_fraction(folder):
    write_tsv(folder / "one.tsv", TRAVEL[:1])
    select(corpus="one.tsv", keep=0.001)
    assert pairs_in("out.tsv") == TRAVEL[:1]


@pytest.mark.parametrize(
    ("flags", "options", "phrase"),
    [
        ([], {"out": "mixed.tsv"}, "is an input too"),
        ([], {"out": "like.txt"}, "is an input too"),
        ([], {"out": "like", "like": "like.de"}, "is an input too"),
        (["--scores-out=out.tsv"], {}, "is --out too"),
        (["--scores-out=absent/scores"], {}, "folder that exists"),
        ([], {"keep": 10}, "fraction above 0"),
        ([], {"keep": "nan"}, "fraction above 0"),
        ([], {"like": "absent.txt"}, "no such file. Give --like"),
        ([], {"like": "."}, "is a folder"),
        ([], {"like": "-", "corpus": "-"}, "both be standard input"),
        (["--set=side=both"], {}, "is one language"),
        (["--set=order=0"], {}, "Setting order"),
        (["--langs=en-US:en-GB"], {}, "Cannot tell whether"),
        (["--langs=fr-es"], {}, "seems to be English, not French or Spanish"),
        (["--langs=de-en"], {"like": "like.tsv"}, "seems to be English to German"),
    ],
)
def test_bad_usage_is_refused_and_changes_no_file(folder, flags, options, phrase):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert_refused(select(*flags, **options), phrase)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--langs=en-de"], "--keep and --out together"),
        (["--langs=en-de", "--keep=0.5", "--scores-out=s"], "--keep and --out together"),
        (["--scores-out=s"], "does not name its languages"),
    ],
)
def test_missing_flags_are_named(flags, phrase):
    assert_refused(cli("select", "mixed.tsv", "--like=like.txt", *flags), phrase)


def test_a_text_without_words_is_refused(folder):
    (folder / "like.txt").write_text("\n***\n", encoding="utf-8")
    assert_refused(select(), "holds no words")


def test_no_scores_are_left_when_the_selection_cannot_be_written(folder):
    pairs = [manyways.Pair("1", "Stir\tthe soup.\nWait.", "Rühren.")]
    manyways.write_corpus(pairs, "tab.jsonl")
    assert_refused(select("--scores-out=scores", corpus="tab.jsonl"), "holds tabs or line breaks")
    assert not list(folder.glob("*scores"))
