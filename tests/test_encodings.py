import inspect
import os
import threading

import pytest

import manyways
from manyways.checking.inputs import read_labels
from manyways.cli.main import app
from manyways.corpus.scores import read_scores
from manyways.files import read_lines, using_encoding
from manyways.formats.html import read_page
from tests.corpus.helpers import EN_DE, saved
from tests.support import assert_refused, cli, read_jsonl

PAIRS = [("The café is open.", "Das Café ist geöffnet."), ("It costs 5 €.", "Es kostet 7 €.")]
FILES = {
    "a.csv": "en,de\r\n" + "".join(f"{a},{b}\r\n" for a, b in PAIRS),
    "a.txt": "".join(f"{a}\t{b}\r" for a, b in PAIRS),
    "a.jsonl": "".join(f'{{"source": "{a}", "target": "{b}"}}\n' for a, b in PAIRS),
}
RULES = ["--langs=en-de", "--detector=rules"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("mark", "encoding", "named"),
    [
        ("\ufeff", "utf-16-le", None),
        ("\ufeff", "utf-16-be", "cp1252"),
        ("\ufeff", "utf-8", "cp1252"),
        ("", "cp1252", "Latin-1"),
        ("", "mac-roman", "macintosh"),
        ("", "cp858", "cp858"),
        ("", "utf-16-le", "utf-16"),
    ],
)
def test_a_file_is_read_and_rewritten_in_its_own_encoding(tmp_path, name, mark, encoding, named):
    path, out = saved(tmp_path / name, mark + FILES[name], encoding), tmp_path / f"b{name}"
    assert [(p.source, p.target) for p in manyways.read_corpus(path, encoding=named)] == PAIRS
    manyways.clean(path, out=out, langs="en-de", detector="rules", encoding=named)
    assert out.read_bytes() == (mark + "".join(FILES[name].splitlines(True)[:-1])).encode(encoding)


def test_a_legacy_code_page_is_never_guessed(tmp_path):
    path = saved(tmp_path / "a.csv", FILES["a.csv"], "cp1252")
    assert_refused(cli("convert", path, "-"), "a.csv:2", "--encoding")
    assert_refused(cli("convert", path, "-", "--encoding=rot13"), "Unknown encoding")
    assert cli("convert", path, "-", "--encoding=windows-1252").out.startswith("\t".join(PAIRS[0]))


@pytest.mark.parametrize("rows", ["jsonl", "tsv"])
def test_scores_and_settings_stay_utf8_beside_a_legacy_corpus(tmp_path, rows):
    path, out = saved(tmp_path / "a.csv", FILES["a.csv"], "cp1252"), tmp_path / "b.jsonl"
    config = saved(tmp_path / "a.toml", "# für alle\n")
    checked = cli("check", path, *RULES, "--encoding=cp1252", "--format", rows, "--config", config)
    scores = saved(tmp_path / f"scores.{rows}", checked.out)
    assert cli("clean", path, "--out", out, "--scores", scores, "--encoding=cp1252").status == 0
    assert [row["source"] for row in read_jsonl(out.read_text("utf-8"))] == [PAIRS[0][0]]


def test_scores_and_labels_from_a_spreadsheet_follow_the_option(tmp_path):
    rows = "".join(f"{a};{b};{at},00;{('FALSCH', 'WAHR')[at]}\r" for at, (a, b) in enumerate(PAIRS))
    for labels in ("label;x", "x;label"):
        with using_encoding("cp1252"):
            path = saved(tmp_path / "a.csv", f"en;de;{labels}\r{rows}", "cp1252")
            assert read_labels(path, EN_DE) == [(PAIRS[0], False), (PAIRS[1], True)]
    saved(path, f"en;de;score;x\r{rows}".replace(";FALSCH", "").replace(";WAHR", ""), "cp1252")
    with using_encoding("cp1252"):
        scored = read_scores(path, [manyways.Pair("1", *pair) for pair in PAIRS])
        assert [rating.score for _, rating in scored] == [0, 1]


def test_a_utf8_file_among_legacy_ones_is_not_garbled(tmp_path):
    saved(tmp_path / "a.en", "café\n", "cp1252")
    saved(tmp_path / "a.de", "Tee\n" * 50_000 + "Café\n")
    result = cli("convert", tmp_path / "a", "-", "--langs=en-de", "--encoding=cp1252")
    assert_refused(result, "a.de is UTF-8")


def test_the_choice_holds_for_a_stream_and_for_no_other_file(tmp_path):
    legacy, modern = saved(tmp_path / "a", "é\n", "cp1252"), saved(tmp_path / "b", "é\n")
    with using_encoding("cp1252"):
        lines = read_lines(legacy)
    found = list(read_lines(modern))
    (reader := threading.Thread(target=found.extend, args=(lines,))).start()
    reader.join()
    assert found == ["é", "é"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_short_first_line_of_a_pipe_does_not_wait_for_the_next(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pipe.open("r+b", buffering=0) as writer:
        writer.write(b"a\n")
        found = []
        (reader := threading.Thread(target=lambda: found.append(next(read_lines(pipe))))).start()
        reader.join(30)
        assert found == ["a"]


def test_a_page_keeps_the_encoding_that_it_declares(tmp_path):
    with using_encoding("cp1251"):
        assert read_page(saved(tmp_path / "a", "<p>Да", "cp1251")).text == "<p>Да"
        assert read_page(saved(tmp_path / "b", "<meta charset=utf-8>é")).text.endswith("é")


def test_whatever_reads_a_corpus_takes_an_encoding():
    commands = [command.callback for command in app.registered_commands]
    public = [getattr(manyways, name) for name in manyways.__all__]
    for function in filter(inspect.isfunction, commands + public):
        names = set(inspect.signature(function).parameters)
        assert "encoding" in names or not names & {"columns", "file", "nbest", "document"}


def test_a_text_and_its_glossary_are_translated_from_their_encodings(tmp_path):
    text = saved(tmp_path / "a.txt", "The door is open at the café.\r", "cp1252")
    glossary = saved(tmp_path / "terms.csv", "\ufeffen,de\ndoor,Türchen\n", "utf-16-le")
    flags = ["--glossary", glossary, "--format=jsonl", "--beam=1", "--encoding=cp1252"]
    (row,) = read_jsonl(cli("translate", text, *flags).out)
    assert row["source"] == "The door is open at the café."
    assert "Türchen" in row["text"]
