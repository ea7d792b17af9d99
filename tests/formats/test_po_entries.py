"""Catalogues in the unusual spellings that msgfmt accepts, which is the judge here."""

import gettext
import random
import subprocess

import pytest

import manyways
from tests.formats.helpers import needs_msgfmt, speaking, translated
from tests.support import cli

pytestmark = needs_msgfmt

HEADER = (
    'msgid "" msgstr "Language: de\\nContent-Type: text/plain; " "charset={}\\n"\n'
    '"Plural-Forms: nplurals=2; plural=n != 1;\\n"\n'
)
UTF8 = HEADER.format("UTF-8")
GAP = 'msgid "Save" msgstr ""'
SPELLINGS = {
    "several strings": UTF8 + 'msgid "a" "b"\nmsgstr "c""d"\nmsgid "Sa" "ve"\nmsgstr "" ""\n',
    "several entries": UTF8 + f'msgid"a"msgstr"b" {GAP} msgid "c" msgstr "d"',
    "domains": f'domain "x"\n{UTF8}msgid "a" msgstr "b"\n#, fuzzy\ndomain\n"y" {GAP}\n',
    "a late header": f'msgid "a" msgstr "ä"\n{GAP}\n{HEADER.format("ISO-8859-1")}',
    "no header": f'domain "x" msgid "a" msgstr "b" {GAP}',
    "a line for each token": UTF8 + 'msgid\n"a"\nmsgstr\n\n"b"\nmsgid\n"Save"\nmsgstr\n""\n',
    "joined lines": UTF8 + '# c \\\nmsgid "x"\nmsgid "a\\\nb" msg\\\nstr "c"\nmsgid "Sa\\\nve"\n'
    'msgstr ""\n',
    "escapes": UTF8 + rf'msgid "a" msgstr "\x141 \501 \a\b\f\v\303" "\244\0 b" "\\n" {GAP}',
    "comments behind": UTF8
    + f'msgid "a" msgstr "b #" #, fuzzy\nmsgid "c" msgstr "d" # e\n{GAP} #f',
    "old flags": UTF8 + f'#! fuzzy\nmsgid "a" msgstr "b"\nmsgid "c" msgstr "d"\n#! no-wrap\n{GAP}',
    "two lines of flags": UTF8 + f'msgid "a" msgstr "b"\n#, fuzzy\n#, no-wrap\n{GAP}',
    "obsolete": UTF8 + f'msgid "a" msgstr "b" #~ msgid "c" msgstr\n#~\n#~"d"\n{GAP}\n',
    "other spaces": UTF8 + f'\tmsgid "a"\rmsgstr\v"b"\f{GAP}\r\n',
}
TOKENS = """msgid "a" "b" msgstr "c" msgid "Save" msgstr "" "" msgid "d" msgstr "e" "f"
    msgid "x" msgid_plural "y" msgstr [ 0 ] "" msgstr [ 01 ] "" """


def compiled(path, *flags):
    """With --check and -o, msgfmt wants a header even for a default domain that is not used."""
    flags += () if b"domain" in path.read_bytes() else ("--check",)
    subprocess.run(["msgfmt", *flags, "-o", out := path.with_suffix(".mo"), path], check=True)
    with out.open("rb") as stream:
        return {key: text for key, text in gettext.GNUTranslations(stream)._catalog.items() if key}


def check_round_trip(folder, content):
    (path := folder / "a.po").write_bytes(content.encode("latin-1"))
    translated(folder, "a.po", path.read_bytes(), speaking(lambda _: ["„Los“"]))
    kept = compiled(folder / "out-a.po")
    assert kept == {pair.source: pair.target for pair in manyways.read_corpus(path, langs="en-de")}
    assert compiled(folder / "out-a.po", "--use-fuzzy")["Save"] == "„Los“"
    return kept


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_catalogue_is_read_as_msgfmt_reads_it_and_filled_in_place(tmp_path, name):
    kept = check_round_trip(tmp_path, SPELLINGS[name])
    assert name == "no header" or kept == compiled(tmp_path / "a.po")


@pytest.mark.parametrize("seed", range(10))
def test_spacing_between_tokens_means_nothing(tmp_path, seed):
    choose = random.Random(seed).choice
    spaced = (token + choose(["", " ", "\n", "\r\n", "\\\n", "\n\n"]) for token in TOKENS.split())
    assert check_round_trip(tmp_path, UTF8 + "".join(spaced)) == {"ab": "c", "d": "ef"}
    assert compiled(tmp_path / "out-a.po", "--use-fuzzy")["x", 1] == "„Los“"


def test_clean_marks_only_the_wrong_one_of_the_entries_on_a_line(tmp_path):
    entries = 'msgid "a cat" msgstr "eine Katze" msgid "7 days" msgstr "8 Tage" '
    (path := tmp_path / "a.po").write_text(f'{UTF8}{entries}msgid "a dog" msgstr "ein Hund"')
    assert cli("clean", path, "--detector=rules", "--out", out := tmp_path / "b.po").status == 0
    assert compiled(out) == {"a cat": "eine Katze", "a dog": "ein Hund"}
    assert compiled(out, "--use-fuzzy") == compiled(path)


def test_a_message_names_the_line_and_not_the_row(tmp_path):
    content = UTF8 + 'msgid "a" msgstr "b" msgid "Wait 7 days." msgstr ""\n'
    _, done = translated(tmp_path, "a.po", content, speaking(lambda _: ["Warte 8 Tage."]))
    assert "a.po:3: " in done.warnings[0]


def test_a_note_that_ends_in_a_backslash_does_not_swallow_the_flag(tmp_path):
    model = speaking(lambda _: ["Sichern", "Ablegen unter \\"])
    text, _ = translated(tmp_path, "a.po", UTF8 + GAP, model, alternatives=1)
    assert "unter \\" in text
    assert compiled(tmp_path / "out-a.po") == {}
