import json

import pytest

from manyways import InputError, Pair
from manyways.formality.markers import markers_for
from manyways.formality.rewrites import Rewrite, mine_siblings, read_rewrites
from tests.support import FIXTURES, toy_pairs, write_tsv

REWRITES = [Rewrite("gotta run, bye", "I must leave."), Rewrite("thx a lot", "Many thanks.")]


def rows(template):
    return "".join(template.format(*rewrite) for rewrite in REWRITES)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("a.tsv", {"a.tsv": rows("{}\t{}\n")}),
        (
            "a.tsv",
            {"a.tsv": "\ufeffMy rewrites\r\n\r\nFormal\tINFORMAL\r\n" + rows("{1}\t{0}\r\n")},
        ),
        ("a.tsv", {"a.tsv": "formal_text\tinformal_text\n" + rows("{1}\t{0}\n")}),
        ("a.tsv", {"a.tsv": "Formal sentence\tcasual\n" + rows("{1}\t{0}\n")}),
        ("a.tsv", {"a.tsv": "Informal EN\tPolite EN\n" + rows("{0}\t{1}\n")}),
        ("a.formal", {"a.informal": rows("{0}\n"), "a.formal": rows("{1}\n")}),
        (".", {"informal": rows("{0}\n") + "\n", "formal": rows("{1}\n")}),
        ("a.csv", {"a.csv": "id;formal;informal\n" + rows("7;{1};{0}\n")}),
        ("a.jsonl", {"a.jsonl": "".join(json.dumps(one._asdict()) + "\n" for one in REWRITES)}),
        ("a", {"a.informal": rows("{0}\n"), "a.formal": rows("{1}\n")}),
        (".", {"informal": rows("{0}\n"), "formal": rows("{1}\n")}),
    ],
)
def test_rewrites_are_read_in_any_form(tmp_path, name, files):
    for file, text in files.items():
        (tmp_path / file).write_bytes(text.encode())
    assert list(read_rewrites(tmp_path / name)) == REWRITES


def test_markers_turn_a_pair_that_is_the_wrong_way_round(tmp_path):
    (path := tmp_path / "a.tsv").write_text("Haben Sie Zeit?\tHast du Zeit?\n")
    expected = Rewrite("Hast du Zeit?", "Haben Sie Zeit?")
    assert list(read_rewrites(path, markers_for("de"))) == [expected]


def test_a_file_that_holds_something_else_says_so(tmp_path, caplog):
    list(read_rewrites(write_tsv(tmp_path / "translations.tsv", toy_pairs(30))))
    assert "share no word" in caplog.text
    with pytest.raises(InputError, match=r"no pairs.*columns informal and formal"):
        list(read_rewrites(FIXTURES / "corpora/memory.tmx"))


def test_files_of_unequal_length_are_refused(tmp_path):
    (tmp_path / "informal").write_text("a\nb\n")
    (tmp_path / "formal").write_text("a\n")
    with pytest.raises(InputError, match=r"2 lines but .* has 1"):
        list(read_rewrites(tmp_path))


def test_siblings_share_a_source_and_differ_only_in_address():
    texts = [
        ("Are you cold?", "Frierst du?"),
        ("Do you know him?", "Kennen Sie ihn?"),
        ("Are you cold?", "Ist Ihnen kalt?"),
        ("Do you know him?", "Kennt ihr ihn?"),
        ("Do you know that man?", "Kennen Sie ihn?"),
        ("Do you know him?", "Kennst du ihn?"),
    ]
    pairs = [Pair(str(number), *two) for number, two in enumerate(texts)]
    mined = mine_siblings(pairs, markers_for("de", "en"))
    assert list(mined) == [Rewrite("Kennst du ihn?", "Kennen Sie ihn?")]
