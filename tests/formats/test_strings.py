"""String files, through `translate_document`, `check` and the other commands."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import manyways
from manyways.cli.main import main
from manyways.errors import InputError
from manyways.formats.detection import document_format, format_of
from manyways.formats.protocol import Reading
from manyways.formats.strings import tree
from manyways.formats.strings.names import language_of
from manyways.formats.units import Draft, Reject
from manyways.text.languages import Languages
from tests.formats.helpers import speaking
from tests.support import cli

FIXTURES = Path(__file__).parents[1] / "fixtures"

JSON = """{
    "title": "Caf\\u00e9 \\"menu\\"",
    "nav": {"home": "Home", "depth": 3, "tabs": ["First tab", "Second tab"]},
    "files_one": "{{count}} file",
    "files_other": "{{count}} files",

    "last": "See you"
}
"""
ARB = """{
  "@@locale": "en",
  "left": "You have {n, plural, =0{no files} one{# file} other{# files}} left",
  "@left": {"description": "Shown at the top", "placeholders": {"n": {"type": "int"}}}
}"""
YAML = """# Header
---
en:
  # The basics
  shared: &shared
    save: Save it  # a button
    quoted: 'It''s here'
  page:
    <<: *shared
    body: |
      First line
      Second line

    order:
      - :day
    sizes: [1, 2]
    steps:
    - Look
    - name: Leap
      note: "Mind the\\tgap"
  date:
    order: [day, month]
  files:
    one: "%{count} file"
    other: "%{count} files"
"""
ANDROID = """<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <string name="app" translatable="false">Notes</string>
    <!-- A greeting -->
    <string name="hello">Don\\'t go, <b><xliff:g id="who">%1$s</xliff:g></b> &amp; friends</string>
    <string name="html"><![CDATA[Read <i>this</i> now]]></string>
    <string name="alias">@string/hello</string>
    <plurals name="files">
        <item quantity="one">%d file</item>
        <item quantity="other">%d files</item>
    </plurals>
    <string-array name="sizes">
        <item>Small</item>
        <item>@string/app</item>
        <item>"Very  large"</item>
    </string-array>
</resources>
"""
APPLE = """/* A button */
"save" = "Save \\"all\\"";

// Shown while waiting
wait = "Wait for %@\\nplease"; // trailing
"Cancel";
"""
PROPERTIES = """# Header

# A greeting
hello = Don''t go, {0}
long\\ key: First part \\
    and caf\\u00e9
plain Don't stop
"""
XCSTRINGS = """{
  "sourceLanguage" : "en",
  "strings" : {
    "%lld files" : {
      "localizations" : {
        "en" : {
          "variations" : {
            "plural" : {
              "one" : {
                "stringUnit" : {
                  "state" : "translated",
                  "value" : "%lld file"
                }
              },
              "other" : {
                "stringUnit" : {
                  "state" : "new",
                  "value" : "%lld files"
                }
              }
            }
          }
        }
      }
    },
    "Brand" : {
      "shouldTranslate" : false
    },
    "Open" : {

    },
    "Save" : {
      "comment" : "A button",
      "localizations" : {
        "fr" : {
          "stringUnit" : {
            "state" : "translated",
            "value" : "Enregistrer"
          }
        }
      }
    }
  },
  "version" : "1.0"
}"""
SAMPLES = {
    "a.json": JSON,
    "a.arb": ARB,
    "a.yml": YAML,
    "a.xml": ANDROID,
    "a.strings": APPLE,
    "a.properties": PROPERTIES,
    "a.xcstrings": XCSTRINGS,
}


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def fill(source, out, target="de", change=str.upper):
    """Fill `out` through the format alone, with `change` applied to the words."""
    kind = document_format(source, out)
    reading = Reading(source, Languages("en", target))

    def translate(text):
        pieces = re.split(r"(\{+[^{}]*\}+|</?\w+>|%%)", text.text)
        return Draft("".join(one if at % 2 else change(one) for at, one in enumerate(pieces)))

    units = [unit for unit in kind.units(reading) if unit.state == "untranslated"]
    kind.write_edits(reading, out, {unit.id: unit.draft(translate) for unit in units})
    return out.read_bytes().decode(errors="replace")


def filled(folder, name, text, target="de", existing=None):
    out = folder / target / name
    save(out, existing) if existing is not None else out.parent.mkdir()
    return fill(save(folder / "en" / name, text), out, target)


def findings(path, **request):
    verdicts = manyways.check(path, detector="rules", **request)
    return {one.pair.id: (f.reason.value, f.severity) for one in verdicts for f in one.findings}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_a_copy_in_one_language_has_the_same_bytes(tmp_path, name, ending, encoding):
    encoding = "utf-8-sig" if name == "a.xml" and encoding == "utf-16" else encoding
    source = save(tmp_path / name, SAMPLES[name].replace("\n", ending), encoding)
    out = tmp_path / f"copy-{name}"
    manyways.translate_document(source, out=out, model=speaking(lambda text: [text], "en"))
    assert out.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_second_run_changes_nothing_and_check_finds_no_gap(tmp_path, name):
    first = filled(tmp_path, name, SAMPLES[name], "ru")
    source, out = tmp_path / "en" / name, tmp_path / "ru" / name
    before = {path: path.stat().st_mtime_ns for path in out.parent.iterdir()}
    assert fill(source, out, "ru", str.title) == first
    assert {path: path.stat().st_mtime_ns for path in out.parent.iterdir()} == before
    verdicts = list(manyways.check(out, langs="en-ru", detector="rules"))
    assert {verdict.pair.check_only for verdict in verdicts} == {"fuzzy"}
    assert not any("placeholders-or-tags-differ" in verdict.reasons for verdict in verdicts)


def test_json_gets_the_target_languages_plural_keys(tmp_path):
    text = filled(tmp_path, "a.json", JSON, "pl")
    assert list(json.loads(text)) == [
        *("title", "nav", "files_one", "files_few", "files_many", "files_other", "last")
    ]
    assert '"nav": {"home": "HOME", "depth": 3, "tabs": ["FIRST TAB", "SECOND TAB"]},' in text
    assert '    "files_other": "{{count}} FILES",\n\n    "last"' in text
    assert "files_one" not in filled(tmp_path, "a.json", JSON, "ja")
    older = '{"x": "{{count}} cat", "x_plural": "{{count}} cats"}'
    assert list(json.loads(filled(tmp_path, "b.json", older, "ru"))) == ["x_0", "x_1", "x_2"]


@pytest.mark.parametrize(
    ("target", "theirs", "added"),
    [
        ("ja", ["x"], []),
        ("ja", ["x_0"], []),
        ("ja", ["x", "x_plural"], []),
        ("ja", [], ["x"]),
        ("ru", ["x", "x_plural"], ["x_0", "x_1", "x_2"]),
    ],
)
def test_older_plural_keys_that_i18next_finds_are_neither_hidden_nor_stale(
    tmp_path, target, theirs, added
):
    older, existing = '{"x": "{{count}} cat", "x_plural": "{{count}} cats"}', "{{count}}"
    text = filled(tmp_path, "a.json", older, target, json.dumps(dict.fromkeys(theirs, existing)))
    assert sorted(json.loads(text)) == sorted(theirs + added)
    verdicts = manyways.check(tmp_path / target / "a.json", detector="rules")
    assert not {verdict.pair.check_only for verdict in verdicts} & {"missing", "obsolete"}


def test_a_bare_key_stays_the_singular(tmp_path):
    text = filled(tmp_path, "a.json", '{"x": "A cat", "x_other": "{{count}} cats"}')
    assert json.loads(text) == {"x": "A CAT", "x_other": "{{count}} CATS"}


def test_a_locales_conventions_are_not_left_to_the_model(tmp_path):
    source = save(
        tmp_path / "en.yml",
        """en:
  dir: ltr
  switch: "true"
  days: [Sun, Mon, Tue, Wed, Thu, Fri, Sat]
  months: [~, Jan, Feb, Mar, Apr, May, Jun, Jul, Aug, Sep, Oct, Nov, Dec]
  sky: [Sun, Moon]
  number: {format: {separator: ".", delimiter: ","}}
  formats: {short: "%m/%d/%Y", iso: "%Y-%m-%d"}
""",
    )
    done = manyways.translate_document(source, out=tmp_path / "de.yml", model=speaking())
    german = yaml.safe_load((tmp_path / "de.yml").read_bytes())["de"]
    assert (german["days"][0], german["months"][5], german["sky"][0]) == ("So.", "Mai", "SUN")
    assert (german["dir"], german["switch"]) == ("ltr", "true")
    assert german["number"]["format"] == {"separator": ",", "delimiter": "."}
    assert [one.split(": ")[1] for one in done.warnings if "date" in one] == ["key formats.short"]
    assert yaml.safe_load(fill(source, tmp_path / "ar.yml", "ar"))["ar"]["dir"] == "rtl"


def test_arb_keeps_its_metadata_and_translates_whole_sentences(tmp_path):
    content = json.loads(filled(tmp_path, "a.arb", ARB, "cs"))
    assert content == json.loads(ARB) | {
        "@@locale": "cs",
        "left": "{n, plural, =0{YOU HAVE NO FILES LEFT} one{YOU HAVE # FILE LEFT} "
        "few{YOU HAVE # FILES LEFT} many{YOU HAVE # FILES LEFT} other{YOU HAVE # FILES LEFT}}",
    }


def test_several_icu_choices_keep_their_places(tmp_path):
    message = "{a, select, x{He} other{They}} saw {b, plural, one{# cat} other{# cats}}"
    assert json.loads(filled(tmp_path, "a.json", json.dumps({"k": message}), "ja")) == {
        "k": "{a, select, x{HE} other{THEY}} SAW {b, plural, other{# CATS}}"
    }


def test_an_extensions_descriptions_are_not_translated(tmp_path):
    text = '{"hi": {"message": "Hello", "description": "A greeting"}}'
    assert filled(tmp_path, "messages.json", text) == text.replace("Hello", "HELLO")


def test_yaml_gets_its_locale_and_keeps_styles_comments_and_aliases(tmp_path):
    expected = YAML.replace("en:", '"no":').replace("%{count} file", "%{count} FILE")
    for words in ("Save it", "It''s here", "First line", "Second line", "Look", "Leap", "FILEs"):
        expected = expected.replace(words, words.upper())
    assert filled(tmp_path, "a.yml", YAML, "no") == expected.replace(
        "Mind the\\tgap", "MIND THE\\tGAP"
    )


def test_yaml_is_merged_into_a_file_with_other_indentation_and_merged_keys(tmp_path):
    source = (
        "en:\n  a:\n    x: One\n  b:\n    x: Two\n    # Why\n    y:\n      z: Three\n  c: Four\n"
    )
    theirs = "de:\r\n    a: &a\r\n        x: Eins\r\n    b:\r\n        <<: *a\r\n    c:\r\n"
    text = filled(tmp_path, "a.yml", source, existing=theirs)
    assert "        # Why\r\n        y:\r\n" in text
    assert yaml.safe_load(text) == {
        "de": {"a": {"x": "Eins"}, "b": {"x": "Eins", "y": {"z": "THREE"}}, "c": "FOUR"}
    }


@pytest.mark.parametrize(("ours", "theirs"), [("en:\n a: b", "a: c"), ("a: b", "de:\n a: c")])
def test_yaml_under_a_locale_is_not_merged_with_yaml_that_has_none(tmp_path, ours, theirs):
    with pytest.raises(InputError, match="under a locale's code"):
        filled(tmp_path, "a.yml", ours, existing=theirs)


def test_aliases_are_never_expanded(tmp_path):
    levels = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(60))
    assert filled(tmp_path, "a.yml", f"k0: &k0 Laugh\n{levels}") == f"k0: &k0 LAUGH\n{levels}"


def test_android_leaves_out_what_is_not_for_translation(tmp_path):
    text = filled(tmp_path, "strings.xml", ANDROID, "ja")
    assert text.splitlines()[2:] == [
        "    <!-- A greeting -->",
        '    <string name="hello">DON\\\'T GO, <b><xliff:g id="who">%1$s</xliff:g></b> &amp; '
        "FRIENDS</string>",
        '    <string name="html"><![CDATA[READ <i>THIS</i> NOW]]></string>',
        '    <plurals name="files">',
        '        <item quantity="other">%d FILES</item>',
        "    </plurals>",
        '    <string-array name="sizes">',
        "        <item>SMALL</item>",
        "        <item>@string/app</item>",
        "        <item>VERY \\u0020LARGE</item>",
        "    </string-array>",
        "</resources>",
    ]


@pytest.mark.parametrize(
    ("name", "existing"),
    [
        ("a.json", '{"last": "Tschüss"}'),
        ("a.json", '{\n\t"nav": {},\n\t"title": null,\n\t"old": "Tschüss"\n}'),
        ("a.json", "{}"),
        ("a.json", ""),
        ("a.arb", '{"@@locale": "de"}'),
        ("a.yml", "de:\n"),
        ("a.yml", "# Tschüss\n"),
        ("a.yml", "de:\n  files:\n    other: Tschüss"),
        ("a.xml", "<resources/>"),
        ("a.xml", "<resources>\n  <!-- Tschüss -->\n</resources>"),
        ("a.xml", '<resources>\n  <string name="html">Tschüss</string>\n</resources>'),
        ("a.strings", '"Cancel" = "Tschüss";'),
        ("a.properties", "# Tschüss"),
        ("a.properties", "plain=Tschüss\nhello\n"),
    ],
)
def test_only_missing_keys_are_added_to_an_existing_file(tmp_path, name, existing):
    text = filled(tmp_path, name, SAMPLES[name], existing=existing)
    assert text.count("Tschüss") == existing.count("Tschüss")
    assert ("xmlns:xliff" in text) == (name == "a.xml")
    verdicts = manyways.check(tmp_path / "de" / name, detector="rules")
    assert "missing" not in {verdict.pair.check_only for verdict in verdicts}


def test_message_format_doubles_apostrophes_only_where_it_is_used(tmp_path):
    source, out = save(tmp_path / "m.properties", PROPERTIES), tmp_path / "m_fr.properties"
    text = fill(
        source, out, "fr", lambda words: words.replace("go", "l'été").replace("stop", "l'a")
    )
    assert "hello = Don''t l''\\u00E9t\\u00E9, {0}\n" in text
    assert "plain Don't l'a\n" in text


def test_a_latin_1_bundle_keeps_its_bytes(tmp_path):
    source = save(tmp_path / "m.properties", "a=One\nb=Two\n")
    out = save(tmp_path / "m_de.properties", "a=Größe\n", "latin-1")
    fill(source, out, change=lambda _: "Zwölf")
    assert out.read_bytes() == b"a=Gr\xf6\xdfe\nb=Zw\\u00F6lf\n"


def test_a_catalogue_is_filled_in_place_as_xcode_would_write_it(tmp_path):
    path = save(tmp_path / "Localizable.xcstrings", XCSTRINGS)
    text = fill(path, path, "pl")
    content = json.loads(text)
    assert text == json.dumps(content, indent=2, separators=(",", " : "), sort_keys=True)
    strings = content["strings"]
    assert strings["Brand"] == {"shouldTranslate": False}
    assert strings["Open"]["localizations"] == {
        "pl": {"stringUnit": {"state": "needs_review", "value": "OPEN"}}
    }
    assert list(strings["Save"]["localizations"]) == ["fr", "pl"]
    plural = strings["%lld files"]["localizations"]["pl"]["variations"]["plural"]
    assert list(plural) == ["few", "many", "one", "other"]
    assert list(tmp_path.iterdir()) == [path]
    assert findings(path, langs="en-fr")["Open"] == ("missing-key", "error")


def test_a_catalogue_keeps_foundations_attributes_and_copies_no_spoken_phrases(tmp_path):
    phrases = {"localizations": {"en": {"stringSet": {"state": "new", "values": ["Go"]}}}}
    strings = {"Go": phrases, "^[%lld cat](inflect: true) left": {}}
    path = save(tmp_path / "a.xcstrings", json.dumps({"sourceLanguage": "en", "strings": strings}))
    spoken, inflected = json.loads(fill(path, path))["strings"].values()
    assert spoken == phrases
    unit = inflected["localizations"]["de"]["stringUnit"]
    assert unit["value"] == "^[%lld CAT](inflect: true) LEFT"


AWKWARD = st.lists(
    st.sampled_from([*"\"'\\<>&@?%#:=-|[]{}*!, \n\t\r", "]]>", "é", "😀", "yes", "<b>", "\u2028"]),
    min_size=1,
    max_size=6,
).map("".join)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(text=AWKWARD)
def test_any_translation_stays_text(tmp_path_factory, name, text):
    folder = tmp_path_factory.mktemp("awkward")
    source, out = save(folder / name, SAMPLES[name]), folder / f"de{Path(name).suffix}"
    kind, reading = document_format(source, out), Reading(source, Languages("en", "de"))
    kind.write_edits(reading, out, {unit.id: Draft(text) for unit in kind.units(reading)})
    assert {unit.target for unit in kind.units(reading)} == {text}
    if name == "a.yml":
        page = yaml.safe_load(out.read_bytes())["de"]["page"]
        assert [page["save"], page["quoted"], page["body"], page["steps"][0]] == [text] * 4


@pytest.mark.skipif(not shutil.which("aapt2"), reason="aapt2 is not installed")
def test_aapt2_takes_awkward_translations_and_the_record(tmp_path):
    source = save(tmp_path / "res/values/strings.xml", ANDROID)
    out = save(tmp_path / "res/values-de/strings.xml", "")
    kind, reading = document_format(source, out), Reading(source, Languages("en", "de"))
    text = "@a 'b' \"c\" \\ <d> 5% bis 6 % mehr\n"
    kind.write_edits(reading, out, {unit.id: Draft(text) for unit in kind.units(reading)})
    command = ["aapt2", "compile", "--dir", tmp_path / "res", "-o", tmp_path / "out.zip"]
    assert subprocess.run(command, capture_output=True).stderr == b""


def test_a_changed_source_renews_drafts_and_only_flags_peoples_work(tmp_path):
    source = save(tmp_path / "en.json", '{"a": "Open", "b": "Close", "c": "Quit", "d": "Help"}')
    out = tmp_path / "de.json"
    save(out, fill(source, out).replace("CLOSE", "Schließen"))
    fill(source, out)
    save(source, '{"a": "Open it", "b": "Close it", "c": "Quit", "e": "New"}')
    stale, gone = ("stale-key", "warning"), ("stale-key", "error")
    found = findings(out, source=source, settings={"ignore": ["untranslated"]})
    assert found == {"a": stale, "b": stale, "d": gone, "e": ("missing-key", "error")}
    expected = {"a": "OPEN IT", "b": "Schließen", "c": "QUIT", "d": "HELP", "e": "NEW"}
    assert json.loads(fill(source, out)) == expected
    assert findings(out)["b"] == stale


def test_a_key_that_a_person_fills_during_the_run_is_kept(tmp_path):
    source, out = save(tmp_path / "en.json", '{"a": "Open"}'), tmp_path / "de.json"
    kind = document_format(source, out)
    save(out, '{"a": "Öffnen"}')
    kind.write_edits(Reading(source, Languages("en", "de")), out, {"a": Draft("Offen")})
    assert out.read_text("utf-8") == '{"a": "Öffnen"}'


@pytest.mark.parametrize("name", SAMPLES)
def test_a_persons_edit_is_written_as_reviewed(tmp_path, name):
    filled(tmp_path, name, SAMPLES[name])
    out = tmp_path / "de" / name
    kind, reading = format_of(out), Reading(out, Languages("en", "de"))
    first = next(kind.units(reading))
    assert first.needs_review
    kind.write_edits(reading, out, {first.id: Draft("Gut so", is_reviewed=True)})
    assert [(p.id, p.target) for p in manyways.read_corpus(out, langs="en-de")] == [
        (first.id, "Gut so")
    ]
    kind.write_edits(reading, out, {first.id: Reject("Wrong")})
    assert next(kind.units(reading)).needs_review


def test_the_first_version_of_the_record_is_read():
    folder = FIXTURES / "strings-v1"
    units = format_of(folder / "de.json").units(Reading(folder / "de.json"))
    assert [unit.state for unit in units] == [
        *("fuzzy", "already translated", "whose source has changed")
    ]


def test_a_record_names_the_source_but_no_unrelated_file(tmp_path):
    out = tmp_path / "de.json"
    fill(save(tmp_path / "fr.json", '{"a": "Ouvrir"}'), out)
    assert [one.pair.source for one in manyways.check(out, detector="rules")] == ["Ouvrir"]
    save(tmp_path / "keys.json", '{"token": "Secret"}')
    record = tmp_path / ".de.json.manyways"
    save(record, record.read_text("utf-8").replace("fr.json", "keys.json"))
    with pytest.raises(InputError, match="Name its original"):
        manyways.check(out, detector="rules")


def missing(folder, *arguments, **request):
    verdicts = manyways.check(*arguments, detector="rules", **request)
    return {
        (Path(one.file).relative_to(folder).as_posix(), one.pair.id)
        for one in verdicts
        if "missing-key" in one.reasons
    }


def test_a_check_of_folders_misses_no_file(tmp_path):
    for name in ("en/a.json", "en/new.json", "en/admin/a.json"):
        save(tmp_path / name, '{"open": "Open", "shut": "Shut"}')
    save(tmp_path / "en/notes.txt", "No strings")
    save(tmp_path / "de/a.json", '{"open": "Auf", "shut": "Zu"}')
    save(tmp_path / "de/admin/a.json", '{"open": "Auf"}')
    (tmp_path / "fr").mkdir()
    expected = {("de/admin/a.json", "shut"), ("de/new.json", "open"), ("de/new.json", "shut")}
    assert missing(tmp_path, tmp_path / "de", source=tmp_path / "en") == expected
    assert missing(tmp_path, tmp_path, source=tmp_path / "en") == expected
    assert len(missing(tmp_path, tmp_path / "fr", source=tmp_path / "en")) == 6
    assert missing(tmp_path, tmp_path / "de/admin/a.json") == {("de/admin/a.json", "shut")}
    with pytest.raises(InputError, match="no such file"):
        missing(tmp_path, tmp_path / "de/new.json", source=tmp_path / "en")


GUIDE = (Path(__file__).parents[2] / "docs/guides/string-files.md").read_text("utf-8")
SOURCES = {
    "en.json": "en.json",
    "config/locales": "config/locales/mail.en.yml",
    "res/values": "res/values/strings.xml",
    "App/en.lproj": "App/en.lproj/Main.strings",
    "App.xcstrings": "App.xcstrings",
    "l10n/app_en.arb": "l10n/app_en.arb",
    "resources": "resources/messages.properties",
    "locales/en": "locales/en/admin/users.json",
}


@pytest.mark.parametrize("given", SOURCES)
def test_the_guides_commands_fill_a_project_and_notice_a_new_key(tmp_path, monkeypatch, given):
    rows = re.findall(r"`([^`]+ --out [^`]+)` \| `([^`]+)`", GUIDE)
    rows += re.findall(r"translate (.+)\nmanyways check (.+) --baseline", GUIDE)
    [(translate, check)] = [row for row in rows if row[0].split()[0] == given]
    monkeypatch.chdir(tmp_path)
    for module in ("translate", "folders"):
        monkeypatch.setattr(f"manyways.api.{module}.load", lambda *_, **__: speaking())
    source = Path(SOURCES[given])
    save(source, SAMPLES[f"a{source.suffix}"])
    command = ["check", *check.split(), "--detector=rules", "--fail-on=missing-key"]
    assert cli("translate", *translate.split()).status == cli(*command).status == 0
    text = source.read_text("utf-8").replace('"strings" : {', '"strings" : {"New" : {},')
    save(source, re.sub(r'(?<=")(?:last|left|html|save)(?=")|body|plain', "new", text))
    assert cli(*command).status == 1


def test_one_folder_may_hold_the_sources_and_their_translations(tmp_path):
    for name in ("en.yml", "mail.en.yml"):
        save(tmp_path / name, "en:\n  open: Open\n  shut: Shut\n")
        save(tmp_path / name.replace("en", "de"), "de:\n  open: Auf\n")
    expected = {("de.yml", "shut"), ("mail.de.yml", "shut")}
    assert missing(tmp_path, tmp_path, source=tmp_path) == expected
    with pytest.raises(InputError, match="is its own --source"):
        missing(tmp_path, tmp_path / "en.yml", source=tmp_path / "en.yml")


@pytest.mark.parametrize(
    ("name", "codes", "entry", "whole"),
    [
        ("m{}.properties", ("", "_de", "_de_AT", "_en_GB"), "{}=Text\n", "{}"),
        ("app{}.arb", ("_en", "_de", "_de_AT", "_en_GB"), '"{}": "Text",', '{{{} "@a": {{}}}}'),
        (
            "values{}/strings.xml",
            ("", "-de", "-de-rAT", "-en-rGB"),
            '<string name="{}">Text</string>',
            "<resources>{}</resources>",
        ),
    ],
)
def test_a_region_lacks_no_key_that_its_language_has(tmp_path, name, codes, entry, whole):
    names = [name.format(code) for code in codes]
    for one, keys in zip(names, ["abc", "ab", "a", "a"], strict=True):
        save(tmp_path / one, whole.format("".join(map(entry.format, keys))))
    found = missing(tmp_path, tmp_path, source=tmp_path / names[0])
    assert found == {(names[1], "c"), (names[2], "c")}


def test_commands_take_a_source(tmp_path, capsys):
    source = save(tmp_path / "texts.json", '{"a": "Open 3 files", "b": "Close it", "c": "Quit"}')
    german = save(tmp_path / "l/texts.de.json", '{"a": "4 Dateien öffnen", "b": "Schließ es"}')
    save(tmp_path / "l/package.json", '{"name": "app"}')

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), "--source", str(source)])
        return stop.value.code

    assert run("convert", german, tmp_path / "a.tsv") == 0
    assert "Close it\tSchließ es\n" in (tmp_path / "a.tsv").read_text("utf-8")
    assert run("check", german.parent, "--detector", "rules", "--fail-on", "missing") == 1
    assert run("clean", german, "--detector", "rules", "--out", tmp_path / "de.json") == 0
    assert (tmp_path / "de.json").read_text("utf-8") == '{"b": "Schließ es"}'
    assert run("clean", german, "--detector", "rules", "--out", source) == 2
    assert run("convert", german, source) == 2
    with pytest.raises(InputError, match="Name its original with --source"):
        list(manyways.read_corpus(german))


@pytest.mark.parametrize(
    ("path", "other", "language"),
    [
        ("de.json", "en.json", "de"),
        ("l/pt_BR.json", "l/en.json", "pt-BR"),
        ("l/zh-cn.json", "l/en.json", "zh-CN"),
        ("res/values-pt-rBR/strings.xml", "res/values/strings.xml", "pt-BR"),
        ("res/values-b+sr+Latn/strings.xml", "res/values/strings.xml", "sr-Latn"),
        ("res/values-iw/strings.xml", "res/values/strings.xml", "he"),
        ("res/values-night/strings.xml", "res/values/strings.xml", None),
        ("zh-Hans.lproj/Main.strings", "Base.lproj/Main.strings", "zh-Hans"),
        ("app_de.arb", "app_en.arb", "de"),
        ("it/messages_de_CH.properties", "it/messages.properties", "de-CH"),
        ("it/messages.properties", "it/messages_de.properties", None),
        ("devise.pt-BR.yml", "devise.en.yml", "pt-BR"),
        ("de/id.json", "en/id.json", "de"),
        ("sign_in.json", "en.json", None),
        ("main-kab.json", "main.json", "kab"),
        ("main-old.json", "main.json", None),
        ("l/de/admin/users.json", "l/en/admin/users.json", "de"),
    ],
)
def test_names_give_languages(path, other, language):
    assert language_of(Path(path), Path(other)) == language


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{\n"a": "b",\n}', ":2: malformed JSON .a comma before"),
        ("a.json", '{\n"a": "b\n}', ":2: malformed JSON"),
        ("a.json", "[" * 5000, "nested over 100 deep"),
        ("a.xcstrings", '{"strings": []}', "expected sourceLanguage"),
        ("a.xcstrings", '{"sourceLanguage": "en.", "strings": {}}', "expected sourceLanguage"),
        ("a.json", "// Note\n{}", ":1: malformed JSON .JSON has no comments"),
        ("a.yml", "a: b\n c: d\n", ":2: malformed YAML"),
        ("a.yml", "a: b\nc: *d\n", ":2: .*no anchor"),
        ("a.yml", "en:\n a: b\nde:\n a: c\n", ":3: a second locale"),
        ("a.yml", "[" * 200, "nested over 100 deep"),
        ("a.xml", "<resources>\n<string name='a'>b & c</string></resources>", ":2: malformed XML"),
        ("a.xml", "<?xml version='1.0'?><resources>" + "<b>" * 200, "nested over 100 deep"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n', ":2: malformed strings"),
        ("a.strings", "bplist00\0", "is a property list"),
        ("a.properties", "a=b\nc=\\u12\n", ":2: malformed properties"),
    ],
)
def test_a_malformed_file_is_reported_and_nothing_is_written(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        filled(tmp_path, name, text)
    assert not list((tmp_path / "de").iterdir())


def test_limits_hold_for_size_and_for_merged_keys(tmp_path, monkeypatch):
    chain = "".join(f"k{n + 1}: &k{n + 1} {{<<: *k{n}, x{n}: 1}}\n" for n in range(1500))
    with pytest.raises(InputError, match="aliases merge in over"):
        filled(tmp_path, "a.yml", "k0: &k0 {a: b}\n" + chain)
    monkeypatch.setattr(tree, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="Split it"):
        filled(tmp_path, "a.json", JSON, "fr")


def test_duplicate_keys_are_reported_and_the_last_counts(tmp_path, caplog):
    assert filled(tmp_path, "a.properties", "a=One\nb=Two\na=Three\n") == "b=TWO\na=THREE\n"
    assert ":3: duplicate key 'a', which hides the one on line 1" in caplog.text
