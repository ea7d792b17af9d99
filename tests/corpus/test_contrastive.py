import csv
import json

import openpyxl
import pytest

from manyways.corpus.contrastive import Contrast, is_contrastive, read_contrastive, strip_marks
from manyways.errors import InputError
from manyways.files import writing
from manyways.text.languages import Languages
from tests.support import write_tsv

EN_DE = Languages("en", "de")
ROWS = [
    Contrast("Well, do you sing?", "Na, [F]singen Sie[/F] gern?", "Na, [F]singst du[/F] gern?"),
    Contrast("It is cold.", "Es ist kalt.", "Es ist kalt."),
    Contrast("Your hat is red.", "[F]Ihr[/F] Hut ist rot.", "[F]Dein[/F] Hut ist rot."),
]
PLAIN = [Contrast(*map(strip_marks, row)) for row in ROWS]


def write_lines(path, lines):
    with writing(path) as stream:
        stream.writelines(f"{line}\n" for line in lines)
    return path


def write_domain(stem, rows=ROWS, source=".en", target=".de"):
    def put(ending, lines):
        return write_lines(stem.with_name(stem.name + ending), lines)

    for register in ("formal", "informal"):
        marked = [getattr(row, register) for row in rows]
        put(f".{register}.annotated{target}", marked)
        put(f".{register}{target}", map(strip_marks, marked))
        put(f".{register}.feminine{target}", ["unused"] * len(rows))
    return put(source, [row.source for row in rows])


@pytest.mark.parametrize("endings", [(".en", ".de"), ("", ""), (".en.gz", ".de.gz")])
@pytest.mark.parametrize("prefix", ["", "formality-control."])
def test_cocoa_files_by_source_prefix_or_folder(tmp_path, endings, prefix):
    write_domain(tmp_path / f"{prefix}test.talk.en-de", ROWS[2:], *endings)
    sources = write_domain(tmp_path / f"{prefix}test.calls.en-de", ROWS[:2], *endings)
    assert read_contrastive(tmp_path) == ROWS
    write_domain(tmp_path / f"{prefix}train.calls.en-de", ROWS, *endings)
    assert read_contrastive(tmp_path / "test", EN_DE) == ROWS
    for path in (sources, tmp_path / "test.calls", tmp_path / f"{prefix}test.calls.en-de"):
        assert is_contrastive(path)
        assert read_contrastive(path) == ROWS[:2]
    assert not is_contrastive(tmp_path / "tes")
    with pytest.raises(InputError, match="holds test and train sets"):
        read_contrastive(tmp_path)


def test_languages_choose_among_files_and_must_match_them(tmp_path):
    write_domain(tmp_path / "test.en-de")
    write_domain(tmp_path / "test.en-fr", ROWS[:1], target=".fr")
    assert read_contrastive(tmp_path / "test", Languages("en-US", "de-AT")) == ROWS
    with pytest.raises(InputError, match=r"is in en-de, en-fr\. Choose"):
        read_contrastive(tmp_path / "test")
    with pytest.raises(InputError, match="not de-en"):
        read_contrastive(tmp_path / "test", Languages("de", "en"))


def test_files_that_are_short_missing_or_marked_on_one_side(tmp_path):
    sources = write_domain(tmp_path / "mine")
    write_lines(tmp_path / "mine.informal.annotated.de", ["Ja."])
    with pytest.raises(InputError, match=r"informal\.annotated\.de has no line 2"):
        read_contrastive(sources)
    (tmp_path / "mine.informal.annotated.de").unlink()
    with pytest.raises(InputError, match="the informal references have no"):
        read_contrastive(sources)
    (tmp_path / "mine.informal.de").unlink()
    with pytest.raises(InputError, match=r"Put .* mine\.informal\.de"):
        read_contrastive(sources)


@pytest.mark.parametrize("rows", [ROWS, PLAIN], ids=["marked", "plain"])
@pytest.mark.parametrize(
    ("name", "separator"), [("a.tsv", "\t"), ("a.csv", ","), ("a.csv", ";"), ("a.txt", ";")]
)
def test_tables_as_spreadsheets_save_them(tmp_path, rows, name, separator):
    header = ["Informal", "id", " SOURCE", "Formal"]
    body = [[row.informal, at, row.source, row.formal] for at, row in enumerate(rows)]
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(
            [["Our set"], [], header, *body, [""] * 4]
        )
    assert is_contrastive(tmp_path / name, EN_DE)
    assert read_contrastive(tmp_path / name, EN_DE) == ROWS


def test_every_fitting_sheet_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for rows in (ROWS[:1], ROWS[1:]):
        sheet = book.create_sheet()
        for row in [("English", "formal", "informal"), *rows]:
            sheet.append(list(row))
    book.save(tmp_path / "a.xlsx")
    assert read_contrastive(tmp_path / "a.xlsx") == ROWS
    assert read_contrastive(tmp_path / "a.xlsx", EN_DE, limit=2) == ROWS[:2]


def test_jsonl_keys_in_any_order_and_case(tmp_path):
    objects = [row._asdict() for row in ROWS]
    objects[1] = {key.title(): text for key, text in reversed(objects[1].items())} | {"n": 1}
    assert read_contrastive(write_lines(tmp_path / "a.jsonl", map(json.dumps, objects))) == ROWS


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.tsv", ["source\tformal\tinformal", "a\tb"], ":2: no informal text"),
        ("a.tsv", ["source\tformal\tinformal", "a\tb\tc\td"], ":2: expected 3 fields"),
        ("a.tsv", ["source\tformal\tinformal"], "holds no contrastive references"),
        ("a.tsv", ["what\tformal\tinformal", "a\tb\tc"], ":1: expected source"),
        ("a.csv", ["source,formal,informal,formal", "a,b,c,d"], "once each"),
        ("a.jsonl", ['{"source": "a", "formal": 1, "informal": "c"}'], ":1: no formal text"),
        ("a.jsonl", [json.dumps(ROWS[0]._asdict()), "{"], ":2: not a JSON object"),
    ],
)
def test_faults_are_named_by_line(tmp_path, name, lines, message):
    path = write_lines(tmp_path / name, lines)
    assert is_contrastive(path)
    with pytest.raises(InputError, match=message):
        read_contrastive(path)


def test_an_unclosed_mark_is_told(tmp_path, caplog):
    rows = [Contrast._fields, ROWS[0], ("Go", "[F]Gehen Sie", "[F]Geh[/F]")]
    read_contrastive(write_lines(tmp_path / "a.tsv", map("\t".join, rows)))
    assert "do not pair up: 1, first '[F]Gehen Sie'" in caplog.text


def test_ordinary_corpora_stay_ordinary(tmp_path):
    write_domain(tmp_path / "test")
    write_lines(tmp_path / "test.de", ["a", "b", "c"])
    labelled = {"source": "a", "target": "b", "formal": True, "informal": False}
    for path in (
        tmp_path / "test",
        write_tsv(tmp_path / "words.tsv", [("dog", "Hund"), ("formal", "informal")]),
        write_lines(tmp_path / "a.jsonl", [json.dumps(labelled)]),
    ):
        assert not is_contrastive(path, EN_DE)
    assert is_contrastive(tmp_path / "test.en", EN_DE)
