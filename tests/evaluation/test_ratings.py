"""Every rating here is made by a script."""

import csv
import itertools
import json
import random
import zipfile
from collections import Counter
from statistics import fmean

import openpyxl
import pytest

import manyways
from manyways.evaluation.ratings.reading import Judgement
from manyways.evaluation.ratings.study import plan_study, read_key
from manyways.evaluation.ratings.table import measure_agreement, tabulate
from tests.support import FIXTURES, assert_refused, cli

LINES = range(1, 9)
OUTPUTS = {
    "strong": [(f"Würden Sie {n}, bitte; ja?", f'Mach "{n}", ey') for n in LINES],
    "weak": [(f"Nehmen Sie {n}", f"Nehmen Sie {n}" if n % 2 else f"Nimm {n}") for n in LINES],
}
FORMALITY, MEANING, COMMENT = 3, 4, 5


def write_systems(folder, outputs):
    arguments = []
    for name, rows in outputs.items():
        paths = [folder / f"{name}.{side}" for side in "fi"]
        for path, texts in zip(paths, zip(*rows, strict=True), strict=True):
            path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
        arguments.append(f"{name}={paths[0]},{paths[1]}")
    return arguments


def make(folder, *flags, outputs=OUTPUTS, out="sheets"):
    return cli("ratings", "sheets", *write_systems(folder, outputs), "--out", folder / out, *flags)


def rows_of(path):
    return [list(row) for row in openpyxl.load_workbook(path)["Ratings"].values]


def rated(path):
    """The first rater is stricter about the meaning of the strong system."""
    header, *rows = rows_of(path)
    for row in rows:
        is_strong = "Würden" in row[1] + row[2]
        row[FORMALITY:COMMENT] = (2, 1 if path.stem == "rater-1" else 2) if is_strong else (1, 3)
    return [header, *rows]


def save(rows, path, separator=",", encoding="utf-8"):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for number in range(2, len(rows), 2):  # as a filter leaves them
            book.active.row_dimensions[number].hidden = True
        book.save(path)
    else:
        with path.open("w", encoding=encoding, errors="replace", newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    assert make(folder).status == 0
    return folder, [rated(path) for path in sorted((folder / "sheets").iterdir())]


@pytest.fixture
def table(study, tmp_path):
    """Run the command on three sheets, of which the first is changed and saved as asked."""
    folder, (first, *others) = study

    def run(change=lambda rows: rows, *flags, name="a.csv", **options):
        rows = [list(row) for row in first]
        save(change(rows) or rows, tmp_path / name, **options)
        for number, rows in enumerate(others):
            save(rows, tmp_path / f"other{number}.csv")
        return cli("ratings", "table", tmp_path, "--key", folder / "sheets.key.json", *flags)

    return run


def figures(result):
    assert result.status == 0, result
    systems = json.loads(result.out)["systems"]
    return [(s["formality"]["mean"], s["meaning"]["mean"], s["same"]) for s in systems]


EXPECTED = [(2, pytest.approx(5 / 3), 0), (0.5, 3, 4)]


def put(row, column, value):
    return lambda rows: rows[row - 1].__setitem__(column, value)


def test_filled_workbooks_give_each_systems_means_and_the_agreement(tmp_path):
    make(tmp_path)
    for path in (tmp_path / "sheets").iterdir():
        book = openpyxl.load_workbook(path)
        for cells, row in zip(book["Ratings"], rated(path), strict=True):
            cells[FORMALITY].value, cells[MEANING].value = row[FORMALITY:COMMENT]
        book.save(path)
    (tmp_path / "sheets" / "~$rater-1.xlsx").write_bytes(b"Excel's lock")
    result = manyways.rating_table(tmp_path / "sheets")
    assert [(s.formality.mean, s.meaning.mean, s.same) for s in result.systems] == EXPECTED
    assert result.systems[1].formality.p_value < 0.01
    assert (result.formality_agreement.alpha, result.formality_agreement.items) == (1, 12)
    assert result.meaning_agreement.exact == pytest.approx((8 / 3 + 4) / 12)
    lines = cli("ratings", "table", tmp_path / "sheets").out.splitlines()
    assert lines[1].startswith("strong") and "1.67 [" in lines[1]
    assert "rater-1 1.67 over 12 items 1.67 over 12 items" in map(" ".join, map(str.split, lines))


def test_sheets_are_blind_shuffled_and_validated(study):
    folder, sheets = study
    orders = [[frozenset(row[1:3]) for row in rows[1:]] for rows in sheets]
    assert Counter(orders[0]) == Counter(orders[1]) and orders[0] != orders[1]
    assert len({row[0] for rows in sheets for row in rows[1:]}) == 3 * 12
    assert {"Sie" in row[1] for row in sheets[0][1:]} == {True, False}
    path = folder / "sheets" / "rater-1.xlsx"
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"strong" not in content and b"weak" not in content
    book = openpyxl.load_workbook(path)
    assert ("2 = One is much more formal",) in book["Instructions"].values
    rules = book["Ratings"].data_validations.dataValidation
    assert [(str(rule.sqref), rule.formula1, rule.showErrorMessage) for rule in rules] == [
        ("D2:D13", '"0,1,2"', True),
        ("E2:E13", '"0,1,2,3"', True),
    ]


def test_a_text_stays_text(tmp_path):
    texts = ["=1+1", "+49 30", "- Ja.", "@du", "#N/A", "007", "a_x000D_b", "bell\a"]
    make(tmp_path, outputs={"one": [(text, "x") for text in texts]})
    sheet = openpyxl.load_workbook(tmp_path / "sheets" / "rater-1.xlsx")["Ratings"]
    cells = [cell for row in sheet["B2:C9"] for cell in row]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {cell.value for cell in cells} >= {*texts[:6], "bell\ufffd"}


def test_rows_are_tall_enough_for_their_texts_and_may_be_fitted_again(tmp_path):
    lines = {"Ja.": 1, "Wort " * 40 + "!": 4, "語" * 100: 4, "Wort " * 2000 + "!": 27}
    make(tmp_path, outputs={"one": [(text, "x") for text in lines]})
    path = tmp_path / "sheets" / "rater-1.xlsx"
    book = openpyxl.load_workbook(path)
    for number, row in enumerate(rows_of(path)[1:], 2):
        needed = 15 * lines[max(row[1:3], key=len)]
        assert needed <= book["Ratings"].row_dimensions[number].height <= min(1.5 * needed, 409)
    assert all(sheet.row_dimensions[2].height for sheet in book)
    assert {cell.font.size for sheet in book for row in sheet for cell in row} == {11}
    with zipfile.ZipFile(path) as archive:
        assert b"customHeight" not in archive.read("xl/worksheets/sheet2.xml")


def test_a_text_runs_in_the_direction_of_its_script(tmp_path):
    orders = {"PDF أرسل لي الملف.": 2, "תודה רבה!": 2, "Er sagte nur שלום.": 0, "はい。": 0}
    make(tmp_path, outputs={"one": [(text, "1") for text in orders]})
    sheet = openpyxl.load_workbook(tmp_path / "sheets" / "rater-1.xlsx")["Ratings"]
    found = {cell.value: cell.alignment.readingOrder for row in sheet["B2:C5"] for cell in row}
    assert found == orders | {"1": 0}


def test_raters_may_have_names_in_any_script(tmp_path):
    names = ["सीता", "สมศักดิ์", "Zoe\u0308", "O\u2019Neil"]
    assert make(tmp_path, "--raters", ",".join(names)).status == 0
    assert read_key(tmp_path / "sheets.key.json").raters == names


@pytest.mark.parametrize("seed", range(5))
def test_each_item_has_three_raters_who_share_the_work_evenly(seed):
    generator = random.Random(seed)
    systems = {
        name: [(f"{n}a", f"{n}{generator.choice('abc')}") for n in range(90)] for name in "xyz"
    }
    raters = list("ABCDEFG")[: 3 + seed]
    key = plan_study(systems, raters, 60, 3, seed)
    assert key == plan_study(systems, raters, 60, 3, seed)
    assert len({item.line for item in key.items}) == 60
    for item in key.items:
        assert len(item.ids) == (0 if item.is_same else 3)
        assert item.systems == [x for x in systems if systems[x][item.line - 1] == item.texts]
    panels = {(item.line, frozenset(item.ids)) for item in key.items if item.ids}
    assert len(panels) == len(dict(panels))
    loads = Counter(rater for item in key.items for rater in item.ids).values()
    assert len(loads) == len(raters) and max(loads) - min(loads) <= 2


def respelled(spell):
    return lambda rows: [rows[0], *([*r[:3], spell(r[3]), spell(r[4]), r[5]] for r in rows[1:])]


HABITS = {
    "sorted with its header": lambda rows: sorted(rows, key=lambda row: row[2]),
    "reversed columns": lambda rows: [["note", *row[::-1]] for row in rows],
    "without texts": lambda rows: [[row[0], *row[3:5]] for row in rows],
    "title and total": lambda rows: [["My ratings"], [], *rows, [], ["Mean", "", "", 1.7, 1.7]],
    "lower case": lambda rows: [[f" {str(cell or '').lower()} " for cell in row] for row in rows],
    "short headings": lambda rows: [["id", "a", "b", "Formality", "MEANING"], *rows[1:]],
    "a corrected text": put(2, 1, "Something else"),
    "a comment": put(2, COMMENT, 'Odd, "very";\nsee 2'),
    "decimal commas": respelled(lambda rating: f"{rating},0"),
    "stray spaces": respelled(lambda rating: f"\u00a0{rating}\u200b "),
    "wide digits": respelled(lambda rating: chr(0xFF10 + rating)),
    "remarks": respelled(lambda rating: f"{rating} (not sure)"),
}
SAVINGS = [
    {"name": "a.xlsx"},
    {"name": "a.csv"},
    {"name": "a.CSV", "separator": ";", "encoding": "utf-8-sig"},
    {"name": "a.tsv", "separator": "\t", "encoding": "utf-16"},
]


@pytest.mark.parametrize("saving", SAVINGS, ids=lambda saving: saving["name"])
@pytest.mark.parametrize("habit", HABITS)
def test_a_sheet_reads_the_same_however_it_is_filled_and_saved(table, habit, saving):
    result = table(HABITS[habit], "--format=json", **saving)
    assert (figures(result), result.err) == (EXPECTED, "")


def test_sheets_may_be_pasted_together_in_a_code_page_beside_the_blank_ones(study, tmp_path):
    folder, sheets = study
    save([row for rows in sheets for row in rows], tmp_path / "all.csv", ";", "cp1252")
    arguments = "ratings", "table", folder / "sheets", tmp_path / "all.csv", "--format=json"
    assert_refused(cli(*arguments), "--encoding")
    assert figures(cli(*arguments, "--encoding=windows-1252")) == EXPECTED


def test_half_points_count_with_a_warning_and_remarks_are_kept(table):
    result = table(
        lambda rows: rows[1].__setitem__(slice(3, 6), ["1,5", "2?", "hm"]), "--format=json"
    )
    assert "a.csv:D2: '1,5'" in result.err
    (odd,) = [one for one in json.loads(result.out)["ratings"] if one["comment"]]
    assert (odd["formality"], odd["meaning"], odd["comment"]) == (1.5, 2, "hm; 2?")


def swap_ids(rows):
    rows[1][0], rows[2][0] = rows[2][0], rows[1][0]


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        (put(3, MEANING, " "), ["a.csv:E3: no rating of meaning"]),
        *(
            (put(4, FORMALITY, value), [f"a.csv:D4: {value!r} is not a rating"])
            for value in [
                "3",
                "-1",
                "1.2",
                "1,2",
                "1 or 2",
                "1/2",
                "1-2",
                "n/a",
                "nan",
                "1e0",
                "2%",
            ]
        ),
        (lambda rows: [*rows, rows[1]], ["a.csv:D14: repeats the rating in ", "a.csv:D2."]),
        (lambda rows: rows[:4] + rows[5:], ["of rater-1, first in cell A5, is missing"]),
        (put(2, 0, "BBBBBBB"), ["a.csv:A2: the key has no ID 'BBBBBBB'"]),
        (put(2, 0, ""), ["a.csv:A2: the key has no ID ''"]),
        (swap_ids, ["a.csv:A2: this ID belongs to other texts", "a.csv:A3: "]),
        (lambda rows: rows[1].insert(MEANING, 0), ["a.csv:F2: the comment is a bare number"]),
        (respelled(lambda _: ""), ["a.csv: no row is rated"]),
    ],
)
def test_a_problem_is_reported_by_cell_and_left_out_on_request(table, change, phrases):
    result = table(change)
    assert_refused(result, "--partial")
    assert not result.out and all(phrase in result.err for phrase in phrases)
    strong, weak = figures(table(change, "--partial", "--format=json"))
    assert (strong[0], weak) == (2, EXPECTED[1])


def test_a_sentence_that_one_system_lacks_is_left_out_for_all(study, tmp_path):
    folder, (rows, *_) = study
    save([row for row in rows if "Nimm 2" not in row], tmp_path / "a.csv")
    result = manyways.rating_table(tmp_path, key=folder / "sheets.key.json", partial=True)
    assert (result.sentences, result.systems[1].formality.mean) == (7, pytest.approx(3 / 7))
    assert result.formality_agreement.alpha is None


@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_column_that_slipped_against_the_others_is_reported(table, column):
    def slip(rows):
        for row, below in itertools.pairwise(rows[1:]):
            row[column] = below[column]

    result = table(slip)
    assert_refused(result, "--partial")
    assert result.err.count("this ID belongs to other texts") >= 10


@pytest.mark.parametrize("back", ["A", "AB", "ABC"])
def test_missing_sheets_do_not_pull_the_means_towards_the_unrated_sentences(back):
    key = plan_study({"one": [(f"{n}a", f"{n}{'ab'[n % 2]}") for n in range(60)]}, "ABC", 60, 1, 0)
    judgements = [
        Judgement(item, rater, (2, 1), "")
        for item in key.items
        for rater in back
        if rater in item.ids
    ]
    result = tabulate(key, judgements)
    (one,) = result.systems
    assert (result.sentences, one.formality.mean, one.meaning.mean) == (20 * len(back), 1, 2)


@pytest.mark.parametrize("name", ["a.ods", "a.xls", "a-Instructions.csv"])
def test_a_file_that_is_no_sheet_is_skipped_in_a_folder_and_refused_by_name(table, tmp_path, name):
    save([["How to rate"]], tmp_path / name)
    result = table(lambda rows: rows, "--format=json")
    assert figures(result) == EXPECTED and name in result.err
    assert_refused(table(lambda rows: rows, tmp_path / name), name)


def test_files_that_are_not_this_studys_are_refused(study, table, tmp_path):
    folder, _ = study
    headless = table(lambda rows: rows[1:])
    assert_refused(headless, "--partial")
    assert "a.csv has no rows under the headings" in headless.err
    assert "The sheet of rater-1 is missing" in headless.err
    assert_refused(table(put(1, COMMENT, "Meaning")), "a.csv:1: two columns")
    assert_refused(cli("ratings", "table", folder / "sheets", "--partial"), "No sentence is rated")
    assert_refused(cli("ratings", "table", tmp_path), "--key")
    table()
    make(tmp_path, outputs={"strong": OUTPUTS["strong"]})
    other = cli("ratings", "table", tmp_path, "--key", tmp_path / "sheets.key.json")
    assert other.status == 2 and "a.csv:A2: the key has no ID" in other.err
    assert "a.ods as a sheet. Save it as .xlsx" in table(name="a.ods").err


@pytest.mark.parametrize(
    ("flags", "outputs", "phrase"),
    [
        (["--raters=2"], OUTPUTS, "3 of 2 raters"),
        (["--raters=a,b,A"], OUTPUTS, "same name"),
        (["--raters=a,b,../c"], OUTPUTS, "cannot name a file"),
        (["--samples=0"], OUTPUTS, "--samples"),
        (["x=no,such"], OUTPUTS, "two files"),
        ([], OUTPUTS | {"short": OUTPUTS["weak"][1:]}, "short.f has 7 lines"),
        ([], {"same": [("a", "a ")]}, "nothing to rate"),
        ([], {"long": [("a", "b"), ("a" * 40_000, "b")]}, "long.f:2"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, flags, outputs, phrase):
    assert_refused(make(tmp_path, *flags, outputs=outputs), phrase)
    assert not list(tmp_path.glob("sheets*"))


def test_sheets_and_keys_are_never_overwritten_or_kept_together(study, tmp_path):
    folder, _ = study
    assert_refused(make(folder, "--key", tmp_path / "new.json"), "not an empty folder")
    assert_refused(make(folder, "--key", folder / "sheets.key.json", out="new"), "exists")
    assert_refused(make(tmp_path, "--key", tmp_path / "sheets" / "key.json"), "Raters could see")


def test_the_first_version_of_the_key_opens_and_a_damaged_or_later_one_is_refused(tmp_path):
    stored = FIXTURES / "ratings-v1"
    result = manyways.rating_table(stored / "sheets")
    assert [(s.system, s.formality.mean, s.same) for s in result.systems] == [
        ("tags", 1.5, 0),
        ("plain", 0.5, 1),
    ]
    key = json.loads((stored / "sheets.key.json").read_bytes())
    for change, phrase in [({"format_version": 2}, "Upgrade"), ({"systems": ["x"]}, "whole key")]:
        (tmp_path / "key.json").write_text(json.dumps(key | change))
        with pytest.raises(manyways.InputError, match=phrase):
            read_key(tmp_path / "key.json")


def test_alpha_has_its_known_values():
    # Ranks 0.5, 2 and 3.5: observed 2 * 1.5² + 2 * 1.5² = 9, expected 2 * 18 / 3 = 12.
    assert measure_agreement([[0, 1], [1, 2], [2]]).alpha == pytest.approx(0.25)
    assert measure_agreement([[3, 3], [3, 3, 3]]).alpha is None
    generator = random.Random(0)
    guesses = [generator.choices(range(4), k=3) for _ in range(3000)]
    assert measure_agreement(guesses).alpha == pytest.approx(0, abs=0.03)


def test_intervals_cover_the_true_mean_though_a_sentences_raters_agree():
    key = plan_study({"one": [(f"{n}a", f"{n}b") for n in range(60)]}, "ABC", 60, 3, 0)
    generator, found = random.Random(0), []
    for _ in range(40):
        truths = [(generator.randint(0, 2), 3 - (generator.random() < 0.02)) for _ in key.items]
        rows = zip(key.items, truths, strict=True)
        judgements = [Judgement(item, rater, truth, "") for item, truth in rows for rater in "ABC"]
        found += tabulate(key, judgements).systems
    assert fmean(one.formality.low <= 1 <= one.formality.high for one in found) >= 0.85
    assert fmean(one.meaning.low <= 2.98 <= one.meaning.high for one in found) >= 0.85
    width = 2 * 1.96 * (2 / 3 / 60) ** 0.5
    assert fmean(o.formality.high - o.formality.low for o in found) == pytest.approx(width, rel=0.1)
