"""Rewriting a workbook loses nothing and shifts nothing."""

import logging
import re
import zipfile
from collections import Counter
from xml.etree.ElementTree import canonicalize

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from manyways import InputError
from manyways.corpus.output import convert
from tests.corpus.helpers import EN_DE, rejecting, rewritten, texts, trimming
from tests.support import cli

TITLE, QUOTED = "Tom's & mine", "'Tom''s & mine'"
ROWS = [
    ["en", "de", "note"],
    ["a", "w", "Seen once."],
    ["b", "x y", "Seen twice."],
    ["c", "z", "Not seen."],
]
SHEET, OTHER, LINKS = (
    "xl/worksheets/sheet1.xml",
    "xl/worksheets/sheet2.xml",
    "xl/_rels/workbook.xml.rels",
)
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode("latin-1") for name in archive.namelist()}


def workbook(folder, build=None, patch=None, rows=ROWS):
    """`build` changes the sheet through openpyxl, and `patch` the text of the saved parts."""
    book = openpyxl.Workbook()
    book.active.title = TITLE
    for row in rows:
        book.active.append(row)
    book.create_sheet("About")["A1"] = "Acme"
    if build:
        build(book.active)
    book.save(path := folder / "a.xlsx")
    parts = parts_of(path)
    if patch:
        patch(parts)
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.encode("latin-1"))
    return path


def after(path, decide):
    return rewritten(path, path.with_name("b.xlsx"), decide)


def sheet_of(path, **options):
    return openpyxl.load_workbook(path, **options)[TITLE]


def rows_of(path):
    return [list(row[:3]) for row in sheet_of(path).values]


def put_cell(parts, address, rest):
    parts[SHEET], count = re.subn(
        f'<c r="{address}".*?</c>', f'<c r="{address}" {rest}</c>', parts[SHEET]
    )
    assert count == 1


def add_part(parts, kind, content):
    parts[f"xl/{kind}.xml"] = content
    link = f'<Relationship Id="{kind}" Type="{KINDS}/{kind}" Target="{kind}.xml"/>'
    parts[LINKS] = parts[LINKS].replace("</Relationships>", f"{link}</Relationships>")
    if kind not in parts["[Content_Types].xml"]:
        media = f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
        entry = f'<Override PartName="/xl/{kind}.xml" ContentType="{media}"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)


def share_strings(parts):
    """Store texts as Excel does: each once, in a table of their own."""
    table = {}

    def shared(found):
        return f't="s"><v>{table.setdefault(found[1], len(table))}</v>'

    for part in (SHEET, OTHER):
        parts[part] = re.sub('t="inlineStr"><is>(.*?)</is>', shared, parts[part])
    items = "".join(f"<si>{item}</si>" for item in table)
    add_part(parts, "sharedStrings", f'<sst xmlns="{MAIN}">{items}</sst>')


def without_addresses(parts):
    parts[SHEET] = re.sub(r' r="\w+"', "", parts[SHEET])


def chart(sheet):
    bars = BarChart()
    bars.add_data(Reference(sheet, 3, 2, 3, 4))
    return bars


def extension(parts):
    rule = (
        '<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}" xmlns:x14="urn:x14">'
        "<x14:dataValidations><x14:sqref>C4</x14:sqref></x14:dataValidations></ext></extLst>"
    )
    parts[SHEET] = parts[SHEET].replace("</worksheet>", f"{rule}</worksheet>")


def pivot_cache(parts):
    source = '<worksheetSource ref="A1:C4" sheet="Tom&apos;s &amp; mine"/>'
    parts["xl/pivotCache/pivotCacheDefinition1.xml"] = f"<cacheSource>{source}</cacheSource>"


def elsewhere(formula):
    return lambda sheet: sheet.parent["About"].cell(1, 2, formula)


BUILT = {
    "formula": lambda sheet: sheet.cell(4, 4, "=LEN(B4)"),
    "validation": lambda sheet: sheet.add_data_validation(DataValidation("whole", sqref="C4")),
    "format": lambda sheet: sheet.conditional_formatting.add("B4", FormulaRule(formula=["1"])),
    "comment": lambda sheet: setattr(sheet["B4"], "comment", Comment("Too long?", "Ann")),
    "link": lambda sheet: setattr(sheet["B4"], "hyperlink", "#About!A1"),
    "merged cells": lambda sheet: sheet.merge_cells("C4:D4"),
    "table": lambda sheet: sheet.add_table(Table(displayName="Pairs", ref="A1:C4")),
    "drawing": lambda sheet: sheet.add_chart(BarChart(), "E4"),
    "chart elsewhere": lambda sheet: sheet.parent["About"].add_chart(chart(sheet)),
    "name": lambda sheet: sheet.parent.defined_names.add(
        DefinedName("last", attr_text=f"{QUOTED}!$A$4")
    ),
    "reference": elsewhere(f"={QUOTED.upper()}!B4"),
    "indirect": elsewhere("=INDIRECT(A2)"),
    "run of sheets": elsewhere("=SUM('Tom''s & mine:About'!D4)"),
}
TIES = {name: {"build": build} for name, build in BUILT.items()}
TIES |= {"extension": {"patch": extension}, "pivot table": {"patch": pivot_cache}}


@pytest.mark.filterwarnings("ignore:Data Validation extension")
@pytest.mark.parametrize("tie", TIES)
def test_rows_that_something_is_tied_to_are_emptied_in_place(tmp_path, caplog, tie):
    caplog.set_level(logging.INFO, "manyways")
    out = after(path := workbook(tmp_path, **TIES[tie]), rejecting("a"))
    assert rows_of(out) == [ROWS[0], [None, None, "Seen once."], *ROWS[2:]]
    assert texts(out) == [("b", "x y"), ("c", "z")]
    assert "emptied in 1 row" in caplog.text
    old, new = parts_of(path), parts_of(out)
    for parts in (old, new):
        parts[SHEET] = re.sub('<row r="2">.*?</row>', "", canonicalize(parts[SHEET]))
        parts["xl/workbook.xml"] = canonicalize(parts["xl/workbook.xml"])
    assert new == old


@pytest.mark.parametrize("patch", [None, share_strings])
def test_a_plain_sheet_loses_its_rows_and_the_rest_keep_their_formats(tmp_path, patch):
    def build(sheet):
        sheet["B4"].font, sheet["XFD20000"].font = Font(bold=True), Font(bold=True)
        sheet.row_dimensions[5].height, sheet.auto_filter.ref = 40, "A2:C5"
        sheet.freeze_panes = "A3"
        sheet.merge_cells("A1:C1")
        elsewhere("=About!A1")(sheet)

    path = workbook(tmp_path, build, patch, [["Title"], *ROWS])
    reject, trim = rejecting("a"), trimming("x y", (0, 1))
    out = after(path, lambda pair: reject(pair) or trim(pair))
    sheet = sheet_of(out)
    assert [[cell.value for cell in row] for row in sheet["A3:C4"]] == [
        ["b", "x", "Seen twice."],
        ROWS[3],
    ]
    assert sheet["B3"].font.bold and sheet["XFD19999"].font.bold
    assert (sheet.row_dimensions[4].height, sheet.auto_filter.ref) == (40, "A2:C4")
    assert parts_of(out)[OTHER] == parts_of(path)[OTHER]


def test_rows_and_cells_need_no_addresses(tmp_path):
    reject, trim = rejecting("a"), trimming("x y", (2, 3))
    out = after(workbook(tmp_path, patch=without_addresses), lambda p: reject(p) or trim(p))
    assert rows_of(out) == [ROWS[0], ["b", "y", "Seen twice."], ROWS[3]]


@pytest.mark.filterwarnings("error")
def test_converting_copies_every_part(tmp_path):
    convert(
        path := workbook(tmp_path, BUILT["drawing"], extension), tmp_path / "b.xlsx", EN_DE, None
    )
    assert parts_of(tmp_path / "b.xlsx") == parts_of(path)


@pytest.mark.parametrize("build", [None, BUILT["formula"]])
def test_removed_text_does_not_linger_in_the_file(tmp_path, build):
    rows = [*ROWS, ["Secret", "Acme"], ["d", "Gut. Secret."]]
    reject, trim = rejecting("Secret"), trimming("Gut. Secret.", (0, 4))
    out = after(workbook(tmp_path, build, share_strings, rows), lambda p: reject(p) or trim(p))
    assert "Secret" not in "".join(parts_of(out).values())
    assert texts(out)[-1] == ("d", "Gut.")
    assert openpyxl.load_workbook(out)["About"]["A1"].value == "Acme"


@pytest.mark.parametrize("patch", [None, share_strings])
def test_a_trimmed_cell_keeps_its_rich_text(tmp_path, patch):
    def build(sheet):
        sheet["B3"] = CellRichText("Ja. Sehr ", TextBlock(InlineFont(b=True), "gut. Und"), " mehr.")

    out = after(workbook(tmp_path, build, patch), trimming("Ja. Sehr gut. Und mehr.", (4, 13)))
    plain, bold = sheet_of(out, rich_text=True)["B3"].value
    assert (plain, bold.text, bold.font.b) == ("Sehr ", "gut.", True)


def filled_down(parts):
    put_cell(parts, "B2", 't="str"><f t="shared" ref="B2:B4" si="0">About!A2</f><v>w</v>')
    put_cell(parts, "B3", 't="str"><f t="shared" si="0"/><v>x y</v>')
    put_cell(parts, "B4", 't="str"><f t="shared" si="0"/><v>z</v>')
    add_part(parts, "calcChain", f'<calcChain xmlns="{MAIN}"><c r="B2" i="1"/></calcChain>')
    parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(' fullCalcOnLoad="1"', "")


def test_formulas_and_their_results_outlive_the_one_that_they_were_filled_from(tmp_path):
    out = after(workbook(tmp_path, patch=filled_down), rejecting("a"))
    assert [row[1] for row in rows_of(out)] == ["de", None, "=About!A3", "=About!A4"]
    assert texts(out) == [("b", "x y"), ("c", "z")]
    package = "".join(name + text for name, text in parts_of(out).items())
    assert "calcChain" not in package and 'fullCalcOnLoad="1"' in package


def test_a_formula_without_a_result_is_no_text_and_stays(tmp_path):
    def failed(parts):
        put_cell(parts, "B6", 't="e"><f>NA()</f><v>#N/A</v>')

    rows = [*ROWS, ["d", "=About!A1"], ["e", "x"], ["f", ArrayFormula("B7", "=A7")]]
    path, skipped = workbook(tmp_path, patch=failed, rows=rows), Counter()
    assert texts(path, skipped=skipped) == [(source, target) for source, target, _ in ROWS[1:]]
    assert skipped["with a formula that has no stored result"] == 3
    assert rows_of(after(path, rejecting(*"abcdef")))[4][:2] == ["d", "=About!A1"]


def test_one_cell_of_an_array_formula_is_refused(tmp_path):
    def spilt(parts):
        put_cell(parts, "B2", 't="str"><f t="array" ref="B2:B4">About!A2:A4</f><v>w</v>')

    with pytest.raises(InputError, match="B3 is part of an array formula"):
        after(workbook(tmp_path, patch=spilt), rejecting("b"))
    assert not (tmp_path / "b.xlsx").exists()


def test_the_heading_of_an_excel_table_is_never_emptied(tmp_path):
    rows = [["Dog", "Hund", "Cat"], *ROWS[1:]]
    path = workbook(tmp_path, BUILT["table"], rows=rows)
    out = rewritten(path, tmp_path / "b.xlsx", rejecting("Dog", "a"), columns=(1, 2))
    assert rows_of(out)[:2] == [rows[0], [None, None, "Seen once."]]


def test_clean_says_that_rows_were_emptied(tmp_path):
    rows = [ROWS[0], ["It costs 12.", "Es kostet 99."], ["Hello.", "Hallo."], ["Yes.", "Ja."]]
    path, out = workbook(tmp_path, BUILT["comment"], rows=rows), tmp_path / "b.xlsx"
    result = cli("clean", path, "--detector=rules", "--out", out)
    assert "emptied in 1 row" in result.err and "because it has comments" in result.err
    assert texts(out) == [("Hello.", "Hallo."), ("Yes.", "Ja.")]
    assert sheet_of(out)["B4"].comment.text == "Too long?"


def test_clean_says_that_a_row_with_a_key_lost_one_cell(tmp_path):
    rows = [
        ["key", "en", "de"],
        ["price", "It costs 12.", "Es kostet 99."],
        ["hi", "Hi.", "Hallo."],
    ]
    path, out = workbook(tmp_path, rows=rows), tmp_path / "b.xlsx"
    assert "cell was emptied in 1 row" in cli("clean", path, "--detector=rules", "--out", out).err
    assert rows_of(out) == [rows[0], ["price", "It costs 12.", None], rows[2]]
