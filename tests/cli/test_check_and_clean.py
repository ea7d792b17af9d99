import csv
import gzip
import html
import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import manyways
from manyways.formats.protocol import Reading
from manyways.formats.registry import reader_of
from manyways.formats.units import Code
from tests.divergence.corpora import RIGHT
from tests.support import FIXTURES, assert_refused, cli, read_jsonl, spawn, write_tsv

NUMBERS = ("Take 3 tablets each day.", "Nehmen Sie täglich 8 Tabletten.")
COPY = ("Please try again later.", "Please try again later.")
PAIRS = [RIGHT[0], NUMBERS, RIGHT[1], COPY, RIGHT[0], RIGHT[2]]
RULES = ["--langs=en-de", "--detector=rules"]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tsv(tmp_path / "in.tsv", PAIRS).relative_to(tmp_path)


def texts(path):
    return [(pair.source, pair.target) for pair in manyways.read_corpus(path, langs="en-de")]


def files_here():
    return sorted(path.name for path in Path().iterdir())


def test_rows_keep_input_order_and_spans_count_code_points(corpus):
    write_tsv(corpus, [*PAIRS, ("😀 Buy 2 apples.", "😀 Kauf 7 Äpfel.")])
    rows = read_jsonl(cli("check", corpus, *RULES, "--format=jsonl").out)
    assert [row["id"] for row in rows] == list("1234567")
    assert [row["reasons"] for row in rows if row["divergent"]] == [
        ["numbers-differ"],
        ["untranslated-copy"],
        ["duplicate"],
        ["numbers-differ"],
    ]
    assert (rows[-1]["source_spans"], rows[-1]["target_spans"]) == ([[6, 7]], [[7, 8]])


def test_tsv_adds_the_score_to_the_columns_of_a_pipe_without_torch_or_dask(corpus):
    lines = [
        f"https://example.com/{n}\t{n}\t{source}\t{target}"
        for n, (source, target) in enumerate(PAIRS)
    ]
    piped = gzip.compress("\n".join(lines).encode())
    flags = "--columns=3,4", "--format=tsv", "--report=page.html"
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = spawn("check", "-", *RULES, *flags, stdin=piped, env=profiled)
    imported = {line.rpartition(" ")[2] for line in result.err.splitlines()}
    assert result.status == 0 and "manyways.rules.registry" in imported
    assert not imported & {"torch", "dask", "distributed", "manyways.checking.cluster"}
    rows = [line.rsplit("\t", 1) for line in result.out.splitlines()]
    assert [cells for cells, _ in rows] == lines
    assert [float(score) >= 0.5 for _, score in rows] == [1, 0, 1, 0, 0, 1]


def test_a_folder_is_checked_and_each_fault_has_its_place(corpus, tmp_path):
    (tmp_path / "more").mkdir()
    manyways.write_corpus([manyways.Pair("u7", *NUMBERS)], "more/memory.tmx", langs="en-de")
    result = cli("check", ".", *RULES, "--report=page.html")
    assert result.status == 0
    assert "in.tsv:2" in result.out and "memory.tmx:" in result.out and "unit u7" in result.out
    assert "Tabletten" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--fail-on=any"], 1),
        (["--fail-on=Numbers,empty"], 1),
        (["--fail-on=empty", "--fail-on=placeholders"], 0),
        (["--fail-on=numbers", "--threshold=0.05"], 1),
        (["--fail-on=numbers", "--set=ignore=numbers"], 0),
        (["--fail-on=spelling"], 2),
        (["--threshold=50"], 2),
    ],
)
def test_the_exit_status(corpus, flags, status):
    assert cli("check", corpus, *RULES, *flags).status == status


@pytest.mark.parametrize("name", ["c.tsv", "c.csv.gz", "c.xlsx", "c.jsonl", "c.tmx", "c"])
def test_kept_and_rejected_add_up_to_the_input_in_order(corpus, name):
    assert cli("convert", corpus, name, "--langs=en-de").status == 0
    outputs = ["--out", f"kept-{name}", "--rejected", f"rejected-{name}", "--scores-out=s.txt"]
    result = cli("clean", name, *RULES, *outputs)
    assert texts(f"kept-{name}") == RIGHT[:3]
    assert texts(f"rejected-{name}") == [NUMBERS, COPY, RIGHT[0]]
    assert "6 read, 3 kept, 3 rejected" in result.err and "1  numbers differ" in result.err
    assert corpus.with_name("s.txt").read_text().split() == ["1.0"] * 3


@pytest.mark.parametrize("rejected", ["r.tsv", "r.csv", "r.xlsx", "r.jsonl"])
@pytest.mark.parametrize("kind", [".tmx", None])
def test_a_rejected_table_says_which_unit_and_why(corpus, kind, rejected):
    name, odd = f"c{kind or Path(rejected).suffix}", ('="5", 6 cats\n', '-7 "Katzen"')
    pairs = [manyways.Pair(str(at), *texts) for at, texts in enumerate([NUMBERS, odd], 1)]
    manyways.write_corpus(pairs, name, langs="en-de")
    ids = [pair.id for pair in manyways.read_corpus(name, langs="en-de")]
    assert cli("clean", name, *RULES, f"--out=o{name}", f"--rejected={rejected}").status == 0
    assert texts(rejected) == [NUMBERS, odd]
    [(_, rows)] = [
        (_, [*rows]) for _, rows in reader_of(Path(rejected)).sheets(Reading(Path(rejected)))
    ]
    first, second = (dict(zip(rows[0].cells, row.cells, strict=True)) for row in rows[1:])
    key = "id" if "id" in first else "unit id"
    assert [first[key], second[key], first["reason"]] == [*ids, "numbers-differ"]
    assert first["message"] == "A number changed: 3 became 8."


def test_a_rejected_row_keeps_its_other_columns(corpus):
    Path("c.tsv").write_text(f"a.org\t{NUMBERS[0]}\t{NUMBERS[1]}\n")
    cli("clean", "c.tsv", *RULES, "--columns=2,3", "--out=o.tsv", "--rejected=r.tsv")
    header, row = (line.split("\t") for line in Path("r.tsv").read_text().splitlines())
    assert header == ["column 1", "en", "de", "unit id", "reason", "message"]
    assert row[:5] == ["a.org", *NUMBERS, "1", "numbers-differ"]


def test_the_report_explains_its_findings_and_names_the_review_that_follows(corpus):
    french = (
        "The file could not be saved.",
        "Le fichier ne peut pas être enregistré dans ce dossier.",
    )
    write_tsv(Path("my c.tsv"), [RIGHT[0], french, RIGHT[0]])
    cli("check", "my c.tsv", *RULES, "--set=ignore=spacing,accelerator", "--report=r.html")
    page = html.unescape(Path("r.html").read_text("utf-8"))
    assert "The pair repeats line 1." in page and "seems to be in French, not German" in page
    assert "A side is in another language, or garbled.</span>" in page
    command = shlex.split(re.search("<code>manyways (review .*)</code>", page)[1])
    assert command[1:4] == ["my c.tsv", "--out", "reviewed-my c.tsv"]
    again = cli("check", command[1], *command[4:], "--format=jsonl")
    assert (again.status, command[-1]) == (0, "ignore=spacing,accelerator")


@pytest.mark.parametrize("name", ["c.po", "c.xlf"])
def test_a_working_file_loses_nothing_and_gains_a_note(corpus, name):
    write_tsv(corpus, [RIGHT[0], NUMBERS])
    cli("convert", corpus, name, "--langs=en-de")
    assert "1 marked for review" in cli("clean", name, *RULES, "--out", f"new-{name}").err
    written = corpus.with_name(f"new-{name}").read_text(encoding="utf-8")
    assert NUMBERS[1] in written and "manyways: numbers differ" in written
    assert "(score 0.09): A number changed: 3 became 8." in written
    assert texts(f"new-{name}") == [RIGHT[0]]


STRINGS = [
    ["key", "en", "de", "fr"],
    ["dialog.cancel", "Cancel", "Abbrechen", "Annuler"],
    ["wizard.cancel", "Cancel", "Abbrechen", "Annuler"],
    ["print", "Print now", "", "Imprimer"],
    ["count", "5 files", "6 Dateien", "5 fichiers"],
]


@pytest.mark.parametrize("langs", ["en-de", "de-en"])
@pytest.mark.parametrize("name", ["ui.csv", "ui.tsv"])
def test_a_string_table_loses_only_the_faulty_translation(corpus, name, langs):
    separator = "," if name.endswith("csv") else "\t"
    Path(name).write_text("".join(f"{separator.join(row)}\n" for row in STRINGS))
    outputs = ["--out", f"new-{name}", "--rejected", f"bad-{name}"]
    result = cli("clean", name, "--langs", langs, "--detector=rules", *outputs)
    assert Path(f"new-{name}").read_text() == Path(name).read_text().replace("6 Dateien", "")
    assert texts(f"bad-{name}") == [("5 files", "6 Dateien")]
    assert "1 rejected" in result.err and "Emptied: 1 of those rejected" in result.err
    assert "1 untranslated" in result.err and result.err.count("is a header") == 1
    assert cli("check", f"new-{name}", *RULES, "--fail-on=any").status == 0


@pytest.mark.parametrize(("out", "emptied"), [("out.jsonl", 1), ("out.tsv", 0)])
def test_only_the_rows_that_stay_count_as_emptied(corpus, out, emptied):
    rows = [dict(zip(STRINGS[0], row, strict=True)) for row in STRINGS[1:]]
    Path("ui.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    done = manyways.clean("ui.jsonl", langs="en-de", detector="rules", out=out)
    assert (done.rejected, done.emptied) == (1, emptied)
    assert Path(out).read_text().count("5 files") == emptied
    assert "Emptied" not in cli("clean", corpus, *RULES, "--out=plain.tsv").err


def test_a_memory_read_backward_keeps_its_originals_and_its_contexts(corpus):
    def unit(context, **texts):
        variants = (f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in texts.items())
        return f'<tu><prop type="x-file">{context}</prop>{"".join(variants)}</tu>'

    wrong = unit("a", en="5 files", de="6 Dateien", fr="5 fichiers")
    units = [wrong, *(unit(name, en="Cancel", de="Abbrechen") for name in "abb")]
    Path("in.tmx").write_text(f'<tmx><header srclang="en"/><body>{"".join(units)}</body></tmx>')
    cli("clean", "in.tmx", "--langs=de-en", "--detector=rules", "--out=out.tmx")
    written = Path("out.tmx").read_text()
    assert [written.count(text) for text in ("5 files", "6 Dateien", "Abbrechen")] == [1, 0, 2]


def test_a_folder_may_hold_other_languages_and_records_of_repairs(corpus):
    manyways.write_corpus([manyways.Pair("1", "Yes", "Oui")], "french.tmx", langs="en-fr")
    Path("in.tsv.repairs.jsonl").write_text('{"before": {}, "after": {}}\n')
    result = cli("check", ".", *RULES, "--format=jsonl")
    assert result.status == 0 and len(read_jsonl(result.out)) == len(PAIRS)
    assert "french.tmx" in result.err


def test_tsv_rows_never_change_their_columns(corpus):
    write_tsv(Path("swapped.tsv"), [("de", "en"), RIGHT[3][::-1]])
    result = cli("check", corpus, "swapped.tsv", *RULES, "--format=tsv")
    assert result.status == 2 and "swapped.tsv" in result.err and RIGHT[3][0] not in result.out


def test_a_report_cannot_overwrite_the_corpus(corpus):
    with pytest.raises(manyways.InputError, match="html"):
        manyways.check(corpus, langs="en-de", detector="rules").write_report(corpus)
    assert texts(corpus) == PAIRS


def test_a_lost_inline_code_marks_no_word():
    pair = manyways.Pair("1", "Press  now.", "Jetzt drücken.", source_codes=(Code(6, "x1"),))
    (verdict,) = manyways.check([pair], langs="en-de", detector="rules")
    assert (verdict.source_spans, verdict.target_spans) == ((), ())
    assert verdict.divergent


def test_a_formula_stays_text_in_a_spreadsheet(corpus):
    write_tsv(corpus, [("=1+2", "=1+2")])
    cli("clean", corpus, *RULES, "--out=out.csv")
    with corpus.with_name("out.csv").open(encoding="utf-8-sig") as stream:
        assert not any(cell.startswith("=") for row in csv.reader(stream) for cell in row)
    assert texts("out.csv") == [("=1+2", "=1+2")]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(-3, 3), min_size=1, max_size=12), st.floats(0.01, 1))
def test_no_dropped_pair_outscores_a_kept_one(corpus, scores, keep):
    write_tsv(corpus, [(f"s{n}", f"t{n}") for n in range(len(scores))])
    corpus.with_name("s.txt").write_text("\n".join(map(str, scores)))
    manyways.clean(corpus, langs="en-de", out="out.tsv", scores="s.txt", keep=keep)
    best = sorted(range(len(scores)), key=lambda n: -scores[n])[: max(round(keep * len(scores)), 1)]
    assert texts("out.tsv") == [(f"s{n}", f"t{n}") for n in sorted(best)]


@pytest.mark.parametrize("row_format", ["jsonl", "tsv"])
def test_an_earlier_check_is_reused_for_its_own_corpus_only(corpus, row_format):
    rows = cli("check", corpus, *RULES, "--format", row_format).out
    corpus.with_name("scores").write_text(rows, encoding="utf-8")
    command = ["clean", corpus, "--langs=en-de", "--scores=scores"]
    assert cli(*command, "--out=out.tsv").status == 0
    assert texts("out.tsv") == RIGHT[:3]
    write_tsv(corpus, [*PAIRS[:5], RIGHT[3]])
    assert_refused(cli(*command, "--out=no.tsv"), "scores:6", "another corpus")
    write_tsv(corpus, PAIRS[:4])
    assert_refused(cli(*command, "--out=no.tsv"), "6 scores for 4 pairs")
    assert files_here() == ["in.tsv", "out.tsv", "scores"]


def test_a_score_file_of_format_1_is_read(corpus):
    done = manyways.clean(corpus, langs="en-de", out="out.tsv", scores=FIXTURES / "scores-v1.jsonl")
    assert done.reasons == {"numbers-differ": 1, "untranslated-copy": 1, "duplicate": 1}


@pytest.mark.parametrize(
    "text", ["1\n0\n1\n0\n0\n1", "\ufeffScore\r\n0,9\r\n0,1\r\n\r\n0,8\r\n0\r\n1e-3\r\n 1 \r\n"]
)
def test_another_tools_scores_as_they_are_saved(corpus, text):
    corpus.with_name("s.txt").write_bytes(text.encode())
    cli("clean", corpus, "--langs=en-de", "--scores=s.txt", "--out=out.tsv")
    assert texts("out.tsv") == RIGHT[:3]


@pytest.mark.parametrize(
    ("text", "phrase"), [("1\nnan\n", "s.txt:2"), ("1\n-\n", "s.txt:2"), ("1\n-7\n", "--threshold")]
)
def test_a_bad_score_is_refused(corpus, text, phrase):
    corpus.with_name("s.txt").write_text(text)
    assert_refused(cli("clean", corpus, "--langs=en-de", "--scores=s.txt", "--out=o.tsv"), phrase)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--out=./in.tsv"], "an input"),
        (["--out=o.tsv", "--rejected=in.tsv"], "an input"),
        (["--out=o.tsv", "--scores-out=o.tsv"], "--out"),
        (["--out=o.tsv", "--keep=50"], "fraction"),
        (["--out=o.tsv", "--keep=0.5", "--threshold=0.5"], "--threshold"),
        (["--out=o.tsv", "--scores=in.tsv", "--threshold=nan"], "not nan"),
        (["--out=o.tsv", "--detector=menaing"], "meaning"),
    ],
)
def test_a_bad_request_writes_nothing(corpus, flags, phrase):
    assert_refused(cli("clean", corpus, *RULES, *flags), phrase)
    assert files_here() == ["in.tsv"] and texts(corpus) == PAIRS


def test_malformed_xml_is_reported_by_line_and_the_old_output_stays(corpus):
    cli("convert", corpus, "in.tmx", "--langs=en-de")
    memory, out = corpus.with_name("in.tmx"), corpus.with_name("out.tmx")
    before, _, after = memory.read_text(encoding="utf-8").rpartition("</seg>")
    memory.write_text(f"{before}</b>{after}", encoding="utf-8")
    out.write_text("old")
    line = before.count("\n") + 1
    assert_refused(cli("clean", memory, *RULES, "--out", out), f"in.tmx:{line}")
    assert out.read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_whose_name_is_not_utf8_is_checked_and_reported(corpus):
    name = os.fsdecode("Übersetzung.tsv".encode("latin-1"))
    corpus.rename(name)
    result = spawn(
        "check", name, *RULES, "--set=ignore=language", "--format=jsonl", "--report=r.html"
    )
    assert result.status == 0 and "bersetzung.tsv" in result.out
