import csv
import zipfile

import openpyxl
import pytest

from manyways import InputError, Pair
from manyways.formats import office
from manyways.formats.registry import named_languages, read_pairs, write_pairs
from manyways.text.languages import Languages
from tests.corpus.helpers import EN_DE, content, rejecting, rewritten, saved, texts, trimming

CLEAN = [("Hi, you.", "Hallo; du."), ("None", "NA"), ("two\nlines", "null")]
COMMAS = '"Hi, you.",Hallo; du.\nNone,NA\n"two\nlines",null\n'
SEMICOLONS = 'Hi, you.;"Hallo; du."\nNone;NA\n"two\nlines";null\n'
FORMULAS = [("=1+1", "+1"), ("- Yes.", "@you"), ("'=1", "'tis")]


@pytest.mark.parametrize(
    "text",
    [
        COMMAS,
        SEMICOLONS,
        'en, de, note\n"Hi, you.", "Hallo; du.", x\nNone, NA,\n"two\nlines", null, y\n',
        "\ufeffsep=;\r\n" + SEMICOLONS,
        'en,de\r"Hi, you.",Hallo; du.\r\rNone,NA\r"two\nlines",null\r',
        "Export, March\n\nSOURCE;Target\n;\n" + SEMICOLONS,
        "English,Deutsch\r\n" + COMMAS.replace("NA\n", "NA\r\n\r\n"),
        'no\tde-DE\ten\n1\tHallo; du.\tHi, you.\n2\tNA\tNone\n3\tnull\t"two\nlines"\n',
    ],
)
def test_a_csv_as_people_save_it_equals_the_clean_one(tmp_path, text):
    assert texts(saved(tmp_path / "A.CSV", text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('en,de\na,b\n"open,c\nd,e\n', "a.csv:3: not CSV"),
        ("en,de\nHi, you.,Hallo\n", "a.csv:2: expected 2 fields, found 3"),
        ("Hi, you.;Hallo\n", "sep=;"),
        ("id,en,fr\n1,a,b\n", "names id, en, fr"),
    ],
)
def test_a_doubtful_csv_gets_its_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        texts(saved(tmp_path / "a.csv", text))


@pytest.mark.parametrize("header", ["DE,EN", "ID,DE,EN", "de,en,ID", "Source (de),Target (en)"])
def test_a_header_names_the_languages(tmp_path, header):
    assert named_languages(saved(tmp_path / "a.csv", header + "\n")) == ("de", "en")


@pytest.mark.parametrize(
    "header",
    [
        *("Original text,Localized text", "Default,German", "Master,Translation", "Base,de"),
        *("Default content,Translated content", "defaultMessage,Localisation", "Neutral,de-DE"),
        *("English (Master),German", "Default (en),Localized (de)", "lang_en,lang_de"),
        *("English copy,German copy", "Source,Reference", "src,mt", "From,To", "L1,L2"),
        *("Wording,German", "UI text,de_DE", "Headline,Translation", "Copy,German (Austria)"),
        *("Key,Base,de", "ID,Default value,Localized value", "Reference,Master,German"),
    ],
)
def test_a_header_as_tools_and_people_write_it_is_no_pair(tmp_path, header):
    row = "a.b," * (header.count(",") - 1) + "Open,Öffnen"
    assert texts(saved(tmp_path / "a.csv", f"{header}\n{row}\n")) == [("Open", "Öffnen")]


@pytest.mark.parametrize(
    "row", ["Default,Standard", "Master,Meister", "German,Deutsch", "German,German", "Base,Basis"]
)
def test_a_word_of_headings_may_be_the_first_pair(tmp_path, row):
    assert len(texts(saved(tmp_path / "a.csv", f"{row}\nOpen,Öffnen\n"))) == 2


@pytest.mark.parametrize("first", [("Hello", "Italiano"), ("It is Italian.", "Italian")])
def test_a_language_in_the_first_pair_makes_no_header(tmp_path, first):
    path = saved(tmp_path / "a.csv", f"{','.join(first)}\nOpen,Apri\n")
    assert texts(path, Languages("en", "it"))[0] == first


def test_a_first_pair_that_looks_like_a_header_reads_back(tmp_path):
    write_pairs([Pair("1", "Wording", "German")], path := tmp_path / "a.tsv", EN_DE)
    assert texts(path) == [("Wording", "German")]


def test_words_for_nothing_are_text_even_in_the_first_row(tmp_path):
    pairs = [("NA", "ND"), ("None", "Aucun"), ("zero", "null")]
    path = saved(tmp_path / "a.csv", "\n".join(map(",".join, pairs)))
    assert texts(path, None) == texts(path) == pairs


def test_columns_of_language_codes_are_not_a_header(tmp_path):
    path = saved(tmp_path / "a.csv", "en,de,a,b\nen,de,c,d\n")
    assert texts(path, columns=(3, 4)) == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize("end", ["\r\n", "\n", "\r"])
def test_a_csv_keeps_its_dialect_and_loses_whole_rows(tmp_path, end):
    head = f"\ufeffsep=;{end}en;de;note{end}"
    rows = f'"a\r\nb";c;1{end}"- Yes.";- Ja.;2{end}d;"e;f g";"x\ry"{end}=1;=1;3{end}'
    path = saved(tmp_path / "a.csv", head + rows)
    assert [pair.line for pair in read_pairs(path)] == [3, 5, 6, 8]
    reject, trim = rejecting("a\r\nb"), trimming("e;f g", (0, 3))
    out = rewritten(path, tmp_path / "b.csv", lambda pair: reject(pair) or trim(pair))
    assert content(out) == head + f'"- Yes.";- Ja.;2{end}d;"e;f";"x\ry"{end}\'=1;\'=1;3{end}'


def test_what_looks_like_a_formula_stays_text(tmp_path):
    for name in ("a.csv", "a.xlsx"):
        write_pairs((Pair("1", *pair) for pair in FORMULAS), tmp_path / name)
        assert texts(tmp_path / name) == FORMULAS
    rows = list(csv.reader(content(tmp_path / "a.csv").splitlines()))[1:]
    assert {cell[0] for row in rows for cell in row} == {"'"}
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_every_sheet_with_a_header_is_read(tmp_path, caplog):
    book_of(
        About=[["Made by", "Acme"]],
        Menu=[["Title"], [], [None, "DE", "English"], [None, 2.5, True, "stray"], [None, "Leer"]],
        Help=[["en", "de"], ["None", "NA"]],
    ).save(path := tmp_path / "a.xlsx")
    assert list(read_pairs(path, EN_DE)) == [
        Pair("Menu!4", "TRUE", "2.5"),
        Pair("Menu!5", "", "Leer"),
        Pair("Help!2", "None", "NA"),
    ]
    assert "left out 1 other sheets" in caplog.text


def test_sheets_that_cannot_be_told_apart_are_refused(tmp_path):
    book_of(A=[["a", "b"]], B=[["c", "d"]]).save(path := tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="none of the sheets A, B"):
        texts(path)
    book_of(A=[["en", "de"], ["a", "b"]], B=[["en", "fr"], ["a", "c"]]).save(path)
    assert named_languages(path) is None
    with pytest.raises(InputError, match="differ in language"):
        texts(path, None)


def patched(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def test_a_formula_whose_result_is_empty_is_an_empty_cell(tmp_path):
    book_of(A=[["en", "de"], ["a", "b"], [None, '=""']]).save(path := tmp_path / "a.xlsx")
    assert texts(patched(path, b'<c r="B3"', b'<c r="B3" t="str"')) == [("a", "b")]


def test_a_workbook_with_a_dtd_or_past_the_limit_is_refused(tmp_path, monkeypatch):
    write_pairs([Pair("1", "a", "b")], path := tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="has a DTD"):
        texts(patched(path, b"<worksheet", b"<!DOCTYPE worksheet><worksheet"))
    monkeypatch.setattr(office, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        texts(path)


def test_text_too_long_for_a_cell_is_refused_not_cut(tmp_path):
    with pytest.raises(InputError, match="Pair 7 has over 32,767"):
        write_pairs([Pair("7", "a" * 40_000, "b")], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
