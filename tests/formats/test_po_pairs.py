import shutil
import subprocess

import polib
import pytest

from manyways import InputError, Pair
from manyways.formats.registry import named_languages, read_pairs, write_pairs
from manyways.formats.units import Reject
from manyways.text.languages import Languages
from tests.corpus.helpers import EN_DE, SAMPLES, content, rewritten, saved, texts, trimming

MESSAGES = SAMPLES / "messages.po"
TEXT = content(MESSAGES)


def test_each_plural_form_is_a_pair_and_the_rest_is_counted(caplog):
    pairs = list(read_pairs(MESSAGES))
    assert pairs == [
        Pair("17", "Turn the left dial.", "Den linken Regler drehen."),
        Pair("26[0]", "%d egg\n", "%d großes Ei\n"),
        Pair("26[1]", "%d eggs\n", "%d große Eier\n"),
    ]
    assert [pair.is_plural_form for pair in pairs] == [False, True, True]
    assert caplog.messages == [f"{MESSAGES}: left out 1 obsolete, 1 fuzzy, 1 untranslated."]


def test_a_pair_has_the_format_flags_of_its_entry(tmp_path):
    flagged = '#, no-wrap, c-format\n#, no-sh-format\nmsgid "%d"\nmsgstr "%d"\n\n'
    pairs = read_pairs(saved(tmp_path / "a.po", flagged + 'msgid "A"\nmsgstr "B"\n'), EN_DE)
    assert [pair.formats for pair in pairs] == [("c-format", "no-sh-format"), ()]


def test_the_formula_says_which_form_is_singular(tmp_path):
    path = saved(tmp_path / "a.po", TEXT.replace("(n != 1)", "(n == 1)"))
    assert [source for source, _ in texts(path)[1:]] == ["%d eggs\n", "%d egg\n"]


def test_every_escape_of_c_is_read_and_survives_a_trim(tmp_path):
    path = saved(tmp_path / "a.po", TEXT.replace("Den linken", r"\033\a\x41\303\244\\101\t"))
    target = "\033\aAä\\101\t Regler drehen."
    assert texts(path)[0][1] == target
    out = rewritten(path, tmp_path / "b.po", trimming(target, (0, 9)))
    assert polib.pofile(out)[0].msgstr == target[:9]


def test_a_byte_order_mark_outweighs_the_declared_character_set(tmp_path):
    path = saved(tmp_path / "a.po", TEXT.replace("UTF-8", "ISO-8859-1"), "utf-8-sig")
    assert texts(path) == texts(MESSAGES)


def test_the_header_names_the_target_language(caplog):
    assert named_languages(MESSAGES) == ("en", "de-DE")
    assert texts(MESSAGES, Languages("de", "en")) == [pair[::-1] for pair in texts(MESSAGES)]
    assert "msgstr is read as the source" in caplog.text
    with pytest.raises(InputError, match="no pairs in en-fr; it holds de-DE"):
        texts(MESSAGES, Languages("en", "fr"))


@pytest.mark.parametrize(("encoding", "ending"), [("UTF-8", "\n"), ("ISO-8859-1", "\r\n")])
def test_a_rejection_adds_a_flag_and_one_note_and_changes_nothing_else(tmp_path, encoding, ending):
    def spelled(text):
        return text.replace("UTF-8", encoding).replace("\n", ending)

    expected = TEXT.replace("#: oven.c:7\n", "# wrong\n#: oven.c:7\n#, fuzzy\n")
    expected = expected.replace("#, c-format", "# wrong\n#, fuzzy, c-format")
    approved = TEXT.replace("#: oven", "# wrong\n#: oven")
    for text in (TEXT, approved):
        path = saved(tmp_path / "a.po", spelled(text), encoding)
        assert texts(path) == texts(MESSAGES)
        out = rewritten(path, tmp_path / "b.po", lambda pair: Reject("wrong"))
        assert out.read_bytes() == spelled(expected).encode(encoding)


def test_a_trim_changes_the_translation_and_asks_for_review(tmp_path):
    out = rewritten(MESSAGES, tmp_path / "a.po", trimming("Den linken Regler drehen.", (4, 17)))
    entry = polib.pofile(out)[0]
    assert (entry.msgstr, entry.fuzzy) == ("linken Regler", True)
    assert entry.tcomment == "Asked the client\ntrimmed"


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_gettext_accepts_what_is_written(tmp_path):
    pairs = [Pair("1", "you", "du", ("Sie",)), Pair("1", "", "leer"), Pair("2", 'a\n"b"', "c\\")]
    write_pairs(pairs, tmp_path / "a.po", EN_DE)
    rewritten(MESSAGES, tmp_path / "b.po", trimming("%d große Eier\n", (3, 8)))
    for name in ("a.po", "b.po"):
        done = subprocess.run(["msgfmt", "-c", name], cwd=tmp_path, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Regler drehen."', '"Regler drehen.', ":20: expected a line like"),
        ('msgstr "Schütteln."', "", ":36: msgid cannot follow msgid"),
        ('"Serve."\nmsgstr ""', '"Serve."', ":36: the last entry has no msgstr"),
        ("UTF-8", "ASCII", ":28: .*not ASCII"),
        ("linken", r"\344", ":19: .*344 does not spell UTF-8"),
    ],
)
def test_a_faulty_catalogue_gets_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        texts(saved(tmp_path / "a.po", TEXT.replace(old, new)))


@pytest.mark.parametrize(
    ("rule", "counts"),
    [
        ("nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;", [(0,), (1,), tuple(range(2, 201))]),
        ("nplurals=3; plural=n%100==1 ? 0 : n>199 ? 1 : 2;", [(1, 101), (200,)]),
        ("nplurals=INTEGER; plural=EXPRESSION;", [(), (), ()]),
    ],
)
def test_a_plural_form_knows_the_counts_that_it_serves(tmp_path, rule, counts):
    path = tmp_path / "counts.po"
    path.write_text(
        f'msgid ""\nmsgstr "Plural-Forms: {rule}\\n"\n\nmsgid "Open"\nmsgstr "o"\n\n'
        'msgid "file"\nmsgid_plural "files"\nmsgstr[0] "a"\nmsgstr[1] "b"\nmsgstr[2] "c"\n'
    )
    plain, *forms = read_pairs(path)
    assert plain.plural_counts == ()
    assert [form.plural_counts for form in forms][: len(counts)] == counts
