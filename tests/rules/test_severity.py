"""Slips of writing, and which faults are sure enough to reject a pair."""

import pytest

import manyways
from manyways.formats.units import Code
from manyways.rules.findings import Reason
from tests.rules.test_rules import find, rows
from tests.translation.scripted import scripted

SOUND = """
    en-fr | Delete it? | Le supprimer\u00a0?
    en:fr-CA | Delete it? | Le supprimer?
    en-es | Delete it? | ¿Borrarlo?
    en-el | Delete it? | Να διαγραφεί;
    en-ar | Delete it? | هل تريد حذفه؟
    en-zh | Delete it? | 要删除吗？
    en-ja | Delete it? | 削除しますか。
    en-hi | The file is empty. | फ़ाइल खाली है।
    en-th | The file is now empty. | ไฟล์ว่างเปล่า
    en-ja | &Open... | 開く...(&O)
    en-de | &Open... | Ö&ffnen…
    en-de | He said "stop." | Er sagte „Halt“.
    en-de | Number | Nr.
    en-de | Try again! | Versuchen Sie es erneut.
    en-de | First, save | a) Speichern
    en-de | Thanks | Danke :)
    en-zh | Size (bytes) | 大小（字节)
    en-de | size (in | Größe (in
    en-de | A 5 inch screen | Ein 5" Bildschirm
    en-fr | We wash. | Nous nous lavons.
    en-de | Women who see the sea | Frauen, die die See sehen
    en-hi | Go slowly | धीरे धीरे चलो
    en-de | Drag & drop | Ziehen und ablegen
    en-de | Research and development | F&E
    en-de | SUM(Complex_number) | SUMME(Komplexe Zahl)
    en-de | See https://a.org/help. | Siehe https://a.org/de/help.
    en-zh | See https://a.org/help. | 见https://a.org/help。
    en-de | Status | Status
    en-de | Pi is 3.142 | Pi ist 3,142
    en-ar | Page %u of %d | صفحة %Iu من %I2d
    en-fa | %s: %.0f | %2$I.0f :%1$s
    en-es | SCHEMA[:PATH] KEY | ESQUEMA[:RUTA] CLAVE
    en-de | Usage: %s [OPTION]... {script} | Aufruf: %s [OPTION]... {Skript}
    en-de | Use one of {ascii,ebcdic,ibm} | Nur ascii, ebcdic oder ibm verwenden
    en-de | Use the `soft' limit (`-S') | Die „weiche“ Grenze verwenden („-S“)
    en-de | It ends with a dot (`.`) here | Es endet hier mit einem Punkt
    en-ja | |FILE|run it from there | |FILE|そこから実行する
    en-de | pushd [-n] [-N] | pushd [-n] [-Anzahl]
    en-cs | At 16 Mbps | Rychlostí 16 Mb/s
    en-el | Empty (not mounted ?) | Άδειο (μη προσαρτημένο ;)
    en-da | %XCannot export %s | %XKan ikke eksportere %s
    en-de | Page_Down | Bild ab
    en-de | and when_clause is: | und die Bedingung ist:
    en-de | A folder cannot be called “..” | Ein Ordner darf nicht »..« heißen
    en-de | Berber (Morocco, Tifinagh phonetic, alt.) | Berberisch (Marokko, phonetisch, alternativ)
    en-de | could not close the file | Die Datei wurde nicht geschlossen.
"""
FAULTY = """
    en-de | Delete it? | Löschen. | warning | punctuation
    en-de | Name: | Name | warning | punctuation
    en-de | Save as... | Speichern unter | warning | punctuation
    en-ja | The file is now empty. | ファイルは空です | warning | punctuation
    en-fr | Delete it? | Le supprimer? | warning | punctuation
    en-es | Delete it? | Borrarlo? | warning | punctuation
    en-el | Delete it? | Να διαγραφεί? | warning | punctuation
    en-ar | Delete it? | هل تريد حذفه? | warning | punctuation
    en-zh | It is empty. | 它是空的. | warning | punctuation
    en-de | Size (in bytes) | Größe (in Bytes | error | punctuation
    en-de | Open "a" now | Öffne „a jetzt | warning | punctuation
    en-de | It is empty. | Sie ist  leer. | warning | spacing
    en-de | It is empty. | Sie ist ist leer. | warning | doubled-word
    en-de | &Save | Speichern | warning | accelerator
    en-de | Save | _Speichern | warning | accelerator
    en-de | &Save file | &Datei &speichern | warning | accelerator
    en-de | https://a.org/help | https://a.com/hlep | warning | placeholders-or-tags-differ
    en-de | Use --force | Erzwingen | warning | placeholders-or-tags-differ
    en-de | Save As | Save As | warning | untranslated-copy
    en-de | Save your changes. | Save your changes. | error | untranslated-copy
    en-de | Call 911 | Wähle den Notruf | warning | numbers-differ
    en-de | Take 5 mg | Nimm etwas | error | numbers-differ
    en-de | Take 5 mg | Nimm 5 | warning | numbers-differ
    en-de | Take 5 mg | Nimm 5 g | error | numbers-differ
    en-de | Rooms 14 and 27 | Zimmer | error | numbers-differ
    en-de | It costs $50 | Es kostet 45 € | warning | numbers-differ
    en-de | It costs $50 | Es kostet 45 $ | error | numbers-differ
    en-de | For example £45 | Zum Beispiel 45 € | warning | numbers-differ
    en-de | It costs £45 | Es kostet 45 € | error | numbers-differ
    en-de | It is 80 degrees | Es sind 27 Grad | warning | numbers-differ
    en-de | 1,500 | 1,5 | warning | numbers-differ
    de-en | 1,500 | 1500 | warning | numbers-differ
    en-de | Pages, e.g. 1–3, 7 | Seiten, z. B. 5–11, 19 | warning | numbers-differ
    en-de | A dose, e.g. 5 mg | Eine Dosis, z. B. 50 mg | error | numbers-differ
    en-de | 20 pages, e.g. 1–3 | 30 Seiten, z. B. 1–3 | error | numbers-differ
    en-ar | calendar:week_start:0 | calendar:week_start:6 | warning | numbers-differ
    en-cs | On the 3rd and 4th level | Na třetí a čtvrté úrovni | warning | numbers-differ
    en-de | On the 3rd level | Auf der 5. Ebene | error | numbers-differ
    en-ar | Page %d | صفحة %Iu | error | placeholders-or-tags-differ
    en-de | {prog} [FILE]... | {Prog} [DATEI]... | error | placeholders-or-tags-differ
    en-de | On {day,date,short} | Am Tag | error | placeholders-or-tags-differ
    en-de | Not in *this* version | Nicht in dieser Version | warning | placeholders-or-tags-differ
    en-de | Not in *this* version | Nicht in *dieser Version | error | placeholders-or-tags-differ
    en-de | At 16 Mbps | Mit 16 MB/s | error | numbers-differ
    en-de | Book_marks | Lesezeichen | warning | accelerator
    en-de | could not close the file | konnte die Datei nicht schließen. | warning | punctuation
"""


@pytest.mark.parametrize("row", rows(SOUND))
def test_a_language_s_customs_are_no_fault(row):
    assert find(*row) == ()


@pytest.mark.parametrize("row", rows(FAULTY))
def test_a_fault_has_its_severity_and_reason(row):
    assert [(one.severity, one.reason) for one in find(*row[:3])] == [row[3:]]


@pytest.mark.parametrize("branches", ["one {# Datei} other {# Dateien}", "one {# Datei} other {#"])
def test_an_unclosed_choice_is_named_as_such(branches):
    source = "{n, plural, one {# file} other {# files}}"
    messages = [one.message for one in find("en-de", source, "{n, plural, " + branches)]
    assert "The choice by n is not closed. A brace is missing or misplaced." in messages


def test_a_copy_is_the_source_s_fault_only_if_it_is_clearly_in_the_other_language():
    texts = "Opening WARC file %s.", "Berkas ini tidak dapat dibuka sekarang."
    assert [find("en-id", text, text)[0].side for text in texts] == ["target", "source"]


def test_a_message_is_one_short_line():
    (finding,) = find("en-de", "Run `" + "make all\n  " * 30 + "install`", "Ausführen")
    assert "\n" not in finding.message and len(finding.message) < 150


def test_spacing_at_an_edge_is_marked_unless_a_wide_mark_has_it():
    (finding,) = find("en-de", "Author: ", "Autor:")
    assert (finding.reason, finding.source_spans) == (Reason.SPACING, ((7, 8),))
    assert find("en-zh", "Author: ", "作者：") == ()


def test_codes_and_protected_text_leave_no_odd_spaces():
    assert find("en-de", "Start Acme", "Acme starten", protected=("Acme",)) == ()
    codes = {"source_codes": (Code(6, "x"),), "target_codes": (Code(4, "x"),)}
    assert find("en-de", "Press ", "Auf  drücken", **codes) == ()


def test_a_warning_hides_no_error():
    found = find("en-de", "Open file now {0}", "Open file now {1}")
    assert Reason.PLACEHOLDERS in [one.reason for one in found if one.severity == "error"]


@pytest.mark.parametrize(
    ("source", "bad", "good"),
    [
        ("Pi is about 3.142.", "Pi ist etwa 3142.", "Pi ist etwa 3,142."),
        ("Is it empty?", "Es ist leer.", "Ist es leer?"),
        ("It is empty.", "Es ist ist leer.", "Es ist leer."),
        ("It is empty.", "Es ist (leer.", "Es ist leer."),
    ],
)
def test_a_candidate_with_a_slip_loses_or_is_warned_of(source, bad, good):
    assert scripted(lambda _: [bad, good]).translate(source).text == good
    assert scripted(lambda _: [bad]).translate(source).warnings


@pytest.mark.parametrize(
    ("name", "form"),
    [("json", '{{"day": "{}", "size": "{} files"}}'), ("properties", "day={}\nsize={} files\n")],
)
def test_cleaning_keeps_a_locales_own_setting(name, form, tmp_path):
    source, target, out = (tmp_path / f"{stem}.{name}" for stem in ("en", "de", "out"))
    source.write_text(form.format(7, 5), encoding="utf-8")
    target.write_text(form.format(1, 6).replace("files", "Dateien"), encoding="utf-8")
    manyways.clean(target, out=out, source=source, langs="en-de", detector="rules")
    kept = out.read_text(encoding="utf-8")
    assert "day" in kept
    assert "size" not in kept


@pytest.mark.parametrize("start", ["©", "Copyright", "Copyright (c)"])
def test_a_copyright_notice_may_stay_as_it_is(start):
    notice = f"{start} 2019 by all of the people who wrote it."
    assert [one.severity for one in find("en-de", notice, notice)] == ["warning"]
