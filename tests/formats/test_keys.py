import csv
import io
import json

import openpyxl
import pytest

from manyways.formats.keys import SAMPLE
from tests.support import cli

FORMATS = ["csv", "tsv", "jsonl", "xlsx"]
TEXTS = [("Cancel", "Abbrechen"), ("Cancel", "Abbrechen"), ("New", ""), ("5 files", "7 Dateien")]


def save(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        objects = (dict(zip(rows[0], row, strict=True)) for row in rows[1:])
        path.write_text("".join(f"{json.dumps(one)}\n" for one in objects))
    else:
        csv.writer(text := io.StringIO(), delimiter=separator(path)).writerows(rows)
        path.write_bytes(text.getvalue().encode())


def load(path):
    if path.suffix == ".xlsx":
        return [[cell or "" for cell in row] for row in openpyxl.load_workbook(path).active.values][
            1:
        ]
    lines = path.read_text("utf-8").splitlines()
    if path.suffix == ".jsonl":
        return [list(json.loads(line).values()) for line in lines]
    return list(csv.reader(lines, delimiter=separator(path)))[1:]


def separator(path):
    return "," if path.suffix == ".csv" else "\t"


def cleaned(tmp_path, kind, heading, values, texts=TEXTS):
    rows = [[value, *pair] for value, pair in zip(values, texts, strict=True)]
    path, out = tmp_path / f"a.{kind}", tmp_path / f"b.{kind}"
    save(path, [[heading, "English", "German"], *rows])
    result = cli("clean", path, "--out", out, "--langs=en-de", "--detector=rules")
    assert result.status == 0, result
    return load(out)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("heading", "keys"),
    [
        ("String ID", ["login.cancel", "signup.cancel", "menu.new", "list.count"]),
        ("Bezeichner", ["IDS_1", "IDS_2", "IDS_3", "IDS_4"]),
        ("id", ["btn1", "btn2", "btn3", "label7"]),
        ("context", ["Login page", "Menu", "Menu", "Menu"]),
        ("key", ["1", "2", "3", "4"]),
        ("Resource ID", ["4001", "4002", "5001", "5002"]),
        ("String ID", ["1", "2", "3", "4"]),
        ("StringID", ["10", "20", "30", "40"]),
        ("ID", ["1", "2", "7", "12"]),
        ("id", ["1001", "1002", "1003", "1004"]),
        ("Msg No", ["4001", "4002", "4010", "5000"]),
        ("Kennung", ["1", "2", "4", "5"]),
        ("Index", ["310", "205", "100", "101"]),
        ("Item", ["100", "101", "101a", "102"]),
        ("uid", [f"9f86d081884c7d6{digit}" for digit in "5a0f"]),
        ("Absatz", ["1.1", "1.2", "2.1", "2.1.1"]),
        ("Part", ["100-01", "100-02", "200-01", "200-02"]),
    ],
)
def test_no_key_is_lost_and_only_a_faulty_cell_is_emptied(tmp_path, kind, heading, keys):
    expected = [[key, *pair] for key, pair in zip(keys, TEXTS, strict=True)]
    expected[-1][-1] = ""
    assert cleaned(tmp_path, kind, heading, keys) == expected


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("id", ["1", "2", "3", "4"]),
        ("id", ["2", "3", "6", "8"]),
        ("Zeile", ["0", "1", "2", "3"]),
        ("rating", ["80", "95", "60", "71"]),
        ("laser", ["1.24", "1.13", "1.07", "1"]),
        ("seen", ["3.1.2024", "4.1.2024", "1/5/24", "2024/01/06"]),
        ("#", ["501", "502", "503", "504"]),
        ("bicleaner", ["0.91", "0,5", "1e-3", "NaN"]),
        ("page", [f"https://example.com/{name}" for name in "abcd"]),
        ("seen", [f"2024-01-0{day}T10:00:00Z" for day in range(1, 5)]),
        ("corpus", ["news", "europarl", "books", "ted"]),
    ],
)
def test_row_numbers_scores_and_origins_are_no_keys(tmp_path, kind, heading, values):
    assert cleaned(tmp_path, kind, heading, values) == [[values[0], *TEXTS[0]]]


@pytest.mark.parametrize("counted", [30, SAMPLE + 30])
def test_ids_that_stop_counting_rows_are_keys(tmp_path, counted):
    ids = [*map(str, range(1, counted + 1)), "1000", "2005", "3010"]
    texts = [*((f"Book {n}", f"Buch {n}") for n in range(counted)), *TEXTS[:3]]
    assert [row[0] for row in cleaned(tmp_path, "csv", "ID", ids, texts)] == ids


@pytest.mark.parametrize(
    ("field", "values", "kept"),
    [
        ("id", [1001, 1002, 1003], 3),
        ("id", ["1001", "1002", "1003"], 3),
        ("meta", [{"file": {"key": key}, "score": 0.5} for key in "abc"], 3),
        ("key", [["login", "cancel"], ["signup", "cancel"], ["menu", "new"]], 3),
        ("meta", [{"url": f"https://example.com/{n}", "row": n} for n in range(3)], 1),
        ("id", ["17", "26[0]", "140"], 1),  # as convert writes the lines of a PO file
    ],
)
def test_jsonl_may_have_numbers_and_nested_keys(tmp_path, field, values, kept):
    rows = [[value, *pair] for value, pair in zip(values, TEXTS, strict=False)]
    save(path := tmp_path / "a.jsonl", [[field, "source", "target"], *rows])
    cli("clean", path, "--out", out := tmp_path / "b.jsonl", "--langs=en-de", "--detector=rules")
    assert load(out) == rows[:kept]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_row_repeated_with_its_key_goes_whole(tmp_path, kind):
    assert cleaned(tmp_path, kind, "key", ["a.b", "a.b"], TEXTS[:2]) == [["a.b", *TEXTS[0]]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "key\ten\tde\na.yes\tYes\tJa\na.new\tNew\n"),
        ("a.jsonl", '{"key": "a.yes", "en": "Yes", "de": "Ja"}\n{"key": "a.new", "en": "New"}\n'),
    ],
)
def test_an_untranslated_row_may_lack_its_last_field(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    result = cli(
        "clean", path, "--out", out := tmp_path / f"b{name}", "--langs=en-de", "--detector=rules"
    )
    assert "1 untranslated" in result.err
    assert out.read_text() == text


@pytest.mark.parametrize("header", ["", "url1\turl2\ten\tde\thash\n"])
def test_a_crawls_hashes_are_no_keys(tmp_path, header):
    pairs = [("I have 3 cats.", "Ich habe 4 Katzen."), *[("It is late.", "Es ist spät.")] * 2]
    rows = [
        f"http://a.example/{n}\thttp://b.example/{n}\t{source}\t{target}\t{n}f3ab9c0d17e5a64\n"
        for n, (source, target) in enumerate(pairs)
    ]
    (crawl := tmp_path / "crawl.tsv").write_text(header + "".join(rows), "utf-8")
    flags = "--langs=en-de", "--columns=3,4", "--detector=rules", f"--out={tmp_path / 'out.tsv'}"
    assert cli("clean", crawl, *flags).status == 0
    assert (tmp_path / "out.tsv").read_text("utf-8") == header + rows[1]
