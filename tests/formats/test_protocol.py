"""A new format is one file and one registration, and the built-in ones keep the same contract."""

import json

import pytest

import manyways
from manyways.formats import registry
from manyways.formats.detection import format_of
from manyways.formats.protocol import Format, PairFormat, Reading, Writable
from manyways.formats.strings.format import StringFormat
from manyways.formats.units import FUZZY, TRANSLATED, UNTRANSLATED, Draft, Reject
from tests.corpus.helpers import EN_DE, content, rewritten, saved, trimming
from tests.formats.helpers import speaking, translated
from tests.support import assert_refused, cli

STRINGS = "# Menu\r\nsave|Save=Speichern\r\ncount|5 files=7 Dateien\r\n\r\nquit|Quit now=\r\n"
RULES = ["--langs=en-de", "--detector=rules"]

PO = """#. On the toolbar
msgctxt "save"
msgid "Save"
msgstr "Speichern"

msgid "Quit"
msgstr ""

msgid "Open"
msgstr ""
"""
XLIFF_FILE = '<file source-language="en" target-language="de"><body>{}</body></file>'
XLIFF = "<xliff version='1.2'>{}</xliff>".format(
    "".join(
        XLIFF_FILE.format(f'<trans-unit id="1" resname="save">{unit}</trans-unit>')
        for unit in (
            "<source>Save</source><target>Speichern</target><note>On the toolbar</note>",
            "<source>Quit</source>",
            "<source>Open</source>",
        )
    )
)


@pytest.fixture(params=[".kv", ".ini", ".parquet"])  # unregistered, two of these are refused
def strings(request, tmp_path, monkeypatch):
    entry = registry.Registration("key-value", "tests.formats.key_value", request.param)
    monkeypatch.setattr(registry, "FORMATS", [*registry.FORMATS, entry])
    return saved(tmp_path / f"menu{request.param}", STRINGS)


def test_a_new_format_is_checked_alone_or_in_its_folder(strings):
    for corpus in (strings, strings.parent):
        rows = map(json.loads, cli("check", corpus, *RULES, "--format=jsonl").out.splitlines())
        found = [(row["id"], row["line"], row["divergent"]) for row in rows]
        assert found == [("save", 2, False), ("count", 3, True)]


def test_a_new_format_is_cleaned_in_place(strings):
    out, rejected = strings.with_stem("out"), strings.with_name("rejected.tsv")
    assert cli("clean", strings, *RULES, "--out", out, "--rejected", rejected).status == 0
    lines = content(out).split("\r\n")
    assert lines.pop(2).startswith("# manyways: ")
    assert "\r\n".join(lines) == STRINGS.replace("7 Dateien", "")
    assert content(rejected).splitlines()[1].startswith("5 files\t7 Dateien\t")


def test_a_new_format_is_repaired(strings):
    out = rewritten(strings, strings.with_stem("out"), trimming("7 Dateien", (2, 9)))
    assert content(out) == STRINGS.replace("count|5 files=7 ", "# trimmed\r\ncount|5 files=")


def test_a_new_format_is_converted(strings):
    table, copy = strings.with_name("out.tsv"), strings.with_stem("copy")
    assert "left out 1 untranslated" in cli("convert", strings, table).err
    assert content(table) == "Save\tSpeichern\n5 files\t7 Dateien\n"
    assert (cli("convert", strings, copy).status, content(copy)) == (0, STRINGS)
    assert_refused(cli("convert", table, copy), "cannot be made from pairs")


def test_a_new_format_is_translated(strings):
    model = speaking(lambda _: ["Jetzt beenden", "Sofort verlassen"])
    text, done = translated(strings.parent, strings.name, STRINGS, model, alternatives=1)
    filled = "# manyways: Alternative: Sofort verlassen\r\nquit|Quit now=Jetzt beenden"
    assert text == STRINGS.replace("quit|Quit now=", filled)
    assert (done.filled, done.left) == (1, {TRANSLATED: 2})


def test_a_new_format_is_named_among_the_choices(strings):
    assert_refused(cli("check", strings.with_name("missing.tsv")), f"or {strings.suffix} file,")
    with pytest.raises(manyways.InputError, match="or key-value file"):
        format_of(saved(strings.with_name("a.pptx"), "PK"))


@pytest.mark.parametrize("entry", registry.FORMATS, ids=lambda entry: entry.name)
def test_each_registered_module_offers_what_its_suffixes_need(entry):
    module = entry.load()
    assert isinstance(module, PairFormat) == bool(entry.suffixes)
    assert isinstance(module, Writable | StringFormat) == bool(entry.suffixes)
    assert isinstance(module, Format) or not entry.source_suffixes


@pytest.mark.parametrize(("name", "text"), [("a.po", PO), ("a.xlf", XLIFF)])
def test_units_are_edited_by_their_ids(tmp_path, name, text):
    path, out = saved(tmp_path / name, text), tmp_path / f"out-{name}"
    kind = format_of(path)
    save, quit_, _ = units = list(kind.units(Reading(path, EN_DE)))
    assert (save.context, save.notes) == (("save",), ("On the toolbar",))
    assert [unit.state for unit in units] == [TRANSLATED, UNTRANSLATED, UNTRANSLATED]

    edits = {save.id: Reject("Too long"), quit_.id: Draft("Beenden", notes=("Check this",))}
    kind.write_edits(Reading(path, EN_DE), out, edits)
    assert [(u.target, u.state, sorted(u.notes)) for u in kind.units(Reading(out, EN_DE))] == [
        ("Speichern", FUZZY, ["On the toolbar", "Too long"]),
        ("Beenden", FUZZY, ["Check this"]),
        ("", UNTRANSLATED, []),
    ]
