import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.helpers import assert_compiles, backwards, needs_msgfmt, speaking, translated

TWO_FORMS = "nplurals=2; plural=(n != 1);"


def header(language="de", charset="UTF-8", forms=TWO_FORMS):
    return (
        f'msgid ""\nmsgstr ""\n"Language: {language}\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n"Plural-Forms: {forms}\\n"\n\n'
    )


TEMPLATE = "#, fuzzy\n" + header("", "CHARSET", "nplurals=INTEGER; plural=EXPRESSION;")
LEFT = """\
#  odd   spacing
msgid   "Open"
msgstr ""
  "Auf"
"machen"

#, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Zu"

#, read-only
msgid "Brand"
msgstr ""

#~ msgid "Gone"
#~ msgstr ""

"""


def entry(singular, plural=None, flag=""):
    forms = {"msgid_plural": plural, "msgstr_plural": {0: "", 1: ""}} if plural else {}
    return str(polib.POEntry(msgid=singular, flags=[flag] if flag else [], **forms))


def only_entry(text):
    (found,) = polib.pofile(text)
    return found


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_untranslated_entries_change(tmp_path, ending):
    gap = '#: a.c:1\n#, {}c-format\nmsgctxt "menu"\nmsgid "Save %s"\nmsgstr "{}"\n'
    before, after = (
        (header() + LEFT + gap.format(*values)).replace("\n", ending)
        for values in (("", ""), ("fuzzy, ", "SAVE %s"))
    )
    text, done = translated(tmp_path, "de.po", before)
    assert text == after
    assert done.filled == 1
    assert done.left == {"already translated": 1, "fuzzy": 1, "locked": 1, "obsolete": 1}
    assert translated(tmp_path, "again.po", after)[0] == after


def test_an_empty_entry_that_is_already_fuzzy_is_filled(tmp_path):
    text, _ = translated(tmp_path, "de.po", header() + entry("Save", flag="fuzzy"))
    assert text == header() + '#, fuzzy\nmsgid "Save"\nmsgstr "SAVE"\n'


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", ["ONE FILE", "%d FILES"]),
        ("ja", ["%d FILES"]),
        ("fr", ["%d FILE", "%d FILES"]),  # the first form is also that of 0
        ("ru", ["%d FILE", "%d FILES", "%d FILES"]),  # and here of 21
        ("ar", ["%d FILES", "ONE FILE", *["%d FILES"] * 4]),
    ],
)
def test_a_template_gets_its_language_and_plural_forms(tmp_path, language, forms):
    content = TEMPLATE + entry("One file", "%d files", "c-format")
    text, _ = translated(tmp_path, "app.pot", content, speaking(target=language))
    assert list(only_entry(text).msgstr_plural.values()) == forms
    metadata = polib.pofile(text).metadata
    assert metadata["Language"] == language
    assert metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_each_plural_form_is_inflected_for_a_count_of_its_own(tmp_path):
    script = {"{0} file": ["{0} plik"], "2 files": ["2 pliki"], "5 files": ["5 plików"]}
    model = speaking(lambda text: script.get(text, [text]), "pl")
    content = TEMPLATE + entry("%d file", "%d files", "c-format")
    text, _ = translated(tmp_path, "app.pot", content, model)
    assert list(only_entry(text).msgstr_plural.values()) == ["%d plik", "%d pliki", "%d plików"]


@pytest.mark.parametrize("ending", ["\n", ""])
def test_a_translated_plural_form_stays(tmp_path, ending):
    forms = 'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] ""\nmsgstr[1] "koty"' + ending
    three = "nplurals=3; plural=(n==1 ? 0 : n<5 ? 1 : 2);"
    content = header("pl", forms=three) + forms
    text, _ = translated(tmp_path, "pl.po", content, speaking(target="pl"))
    assert only_entry(text).msgstr_plural == {0: "CAT", 1: "koty", 2: "CATS"}


@pytest.mark.parametrize(
    ("flag", "expected", "warns"),
    [("c-format", "%2$d has %1$s", False), ("python-format", "%s has %d", True)],
)
def test_arguments_that_move_are_numbered_where_the_syntax_can(tmp_path, flag, expected, warns):
    content = header() + entry("%s has %d", flag=flag)
    text, done = translated(tmp_path, "de.po", content, speaking(backwards))
    assert (only_entry(text).msgstr, bool(done.warnings)) == (expected, warns)


def test_a_percent_sign_is_neither_lost_nor_left_bare(tmp_path):
    content = header() + entry("Free space (%d%%) left", flag="c-format")
    text, _ = translated(tmp_path, "de.po", content, speaking(lambda _: ["Frei {0}, in %"]))
    assert only_entry(text).msgstr == "Frei (%d%%), in %%"


def test_a_warning_names_its_line_and_stays_beside_the_entry(tmp_path, caplog):
    model = speaking(lambda text: ["Warte 8 Tage."])
    text, done = translated(tmp_path, "de.po", header() + entry("Wait 7 days."), model)
    (warning,) = done.warnings
    assert warning.startswith(f"{tmp_path / 'de.po'}:7: ")
    assert warning in caplog.text
    assert only_entry(text).tcomment == f"manyways: {warning.partition(':7: ')[2]}"


def test_a_character_set_is_kept_if_it_can_be(tmp_path):
    content = header(charset="ISO-8859-1") + 'msgid "a"\nmsgstr "\\344"\n\n' + entry("Sweet")
    text, _ = translated(tmp_path, "de.po", content, speaking(lambda _: ["Süß"]), "latin-1")
    assert text.startswith(content.removesuffix(entry("Sweet")))
    text, _ = translated(tmp_path, "de.po", content, speaking(lambda _: ["„Süß“"]))
    assert [each.msgstr for each in polib.pofile(text)] == ["ä", "„Süß“"]
    assert "charset=UTF-8" in text


@needs_msgfmt
@pytest.mark.parametrize("head", [TEMPLATE, "", "\ufeff" + header(), header(forms="")])
def test_any_header_ends_up_fit_for_msgfmt(tmp_path, head):
    content = head + entry("%d apple", "%d apples", "c-format")
    translated(tmp_path, "app.po", content, speaking(lambda text: [f"{text} ä"]))
    assert_compiles(tmp_path / "out-app.po")


DIRECTIVES = {
    "c": ["%s", "%d", "% d", "%-8.3lf", "%*d", "%%", "%<PRIu64>", "%m", "%zu"],
    "python": ["%s", "%d", "%%", "%r"],
    "python-brace": ["{a}", "{0}", "{b.c}", "{d:>3}", "{{", "}}"],
    "javascript": ["%s", "%j", "%%"],
    "php": ["%s", "%05d", "%%"],
    "java": ["{0}", "{1,number}", "''"],
    "csharp": ["{0}", "{1,-4:N2}", "{{", "}}"],
    "qt": ["%1", "%L2"],
    "kde": ["%1"],
    "sh": ["$a", "${b}"],
    "perl-brace": ["{a}", "{b}"],
    "lisp": ["~A", "~D", "~%", "~~"],
}
WORDS = ["the", "red file", "is gone.", "\n", "\t", '"a"', "\\", "&Open", "7"]
SCRIPTS = [backwards, lambda text: ["Nichts"], lambda text: [f"{text} 5% it's {{x}} $y ~ %s\n"]]


@st.composite
def entries(draw):
    kind = draw(st.sampled_from(list(DIRECTIVES)))
    message = " ".join(draw(st.lists(st.sampled_from(DIRECTIVES[kind] + WORDS), max_size=7)))
    lead, end = draw(st.sampled_from(["", "\n", " "])), draw(st.sampled_from(["", "\n"]))
    plural = draw(st.sampled_from([None, f"{lead}all {message} x{end}"]))
    return entry(f"{lead}one {message} x{end}", plural, f"{kind}-format")


@needs_msgfmt
@settings(max_examples=30)
@given(st.lists(entries(), max_size=8), st.sampled_from(SCRIPTS), st.sampled_from(["de", "ru"]))
def test_whatever_the_model_says_the_result_compiles(tmp_path_factory, drawn, script, language):
    folder = tmp_path_factory.mktemp("po")
    distinct = (each.replace("msgid ", f'msgctxt "{at}"\nmsgid ') for at, each in enumerate(drawn))
    content = TEMPLATE + "\n".join(distinct)
    _, done = translated(folder, "app.pot", content, speaking(script, language))
    assert_compiles(folder / "out-app.pot")
    assert done.filled == len(drawn) or script is not backwards
