"""Other formats are refused, by name or content, and prose never is."""

from pathlib import Path

import pytest

from manyways import InputError
from manyways.cli.lines import answer_lines
from manyways.formats import html, po, xliff
from manyways.formats.detection import format_of, refuse_unless_plain
from manyways.formats.strings import android
from tests.formats.helpers import speaking
from tests.support import assert_refused, cli

OTHERS = [
    ("YAML", "en:\n  title: Welcome\n"),
    ("YAML", "# Texts\n---\nlogin_title: Sign in\nlogin_body: |\n  Hello there.\n"),
    ("YAML", "title: Welcome\nerror: It failed\n"),
    ("YAML", 'title: "Welcome"\nbye: "See you"\n'),
    ("Android", '<string name="save">Save</string>\n'),
    ("XML", '<?xml version="1.0"?>\n<!DOCTYPE TS>\n<TS version="2.1"></TS>\n'),
    ("XML", '<root>\n  <data name="a"><value>Save</value></data>\n</root>\n'),
    ("keys and values", "login.title=Sign in\n"),
    ("keys and values", "# Texts\nsave = Save\nlong = One \\\n  more\n"),
    ("keys and values", '[menu]\nsave = "Save"\n'),
    ("keys and values", "-brand = Fox\nhello =\n    Hello, { $name }!\n    .title = Hi\n"),
    ("keys and values", "a = Open the door\nb = Close it\n"),
    ("keys and values", "left = 5 files are left\nsave = Save\n"),
    ("keys and values", '<!-- Menu -->\n<!ENTITY open.label "Open the door">\n'),
    ("keys and values", 'LangString Open ${LANG_ENGLISH} "Open the door"\n'),
    ("keys and values", 'translate german start_a1:\n\n    e "Open the door."\n'),
    ("keys and values", "{\n  open: Open the door\n}\n"),
    ("Apple strings", '/* The\nbutton */\n"save" = "Save";\n'),
    ("JSON", '{\n  "sourceLanguage" : "en"\n}\n'),
    ("ARB", '{"@@locale": "en", "save": "Save"}'),
    ("subtitle", "1\n00:00:01,000 --> 00:00:02,000\nHello.\n"),
    ("subtitle", "WEBVTT\n\n00:01.000 --> 00:02.000\nHello.\n"),
    ("Markdown", "# Use\n\nRun this:\n\n```sh\nmake all\n```\n"),
    ("reStructuredText", "Use\n===\n\n.. code-block:: sh\n\n   make all\n"),
    ("a table", "id,text\n1,Hello\n"),
    ("a table", "menu.save\tSave\nmenu.open\tOpen\nmenu_quit\tQuit\n"),
    ("source code", "#!/bin/sh\necho Hello\n"),
    ("source code", 'import os\n\ndef main():\n    print("Hello")\n'),
    ("source code", 'class A {\n  void a() {\n    say("Hello");\n  }\n}\n'),
]
PROSE = [
    "Tom: Hello.\nMary: Hi.\nSam: Bye.\n",
    "tom: hi\nmary: hello\ntom: bye\n",
    "error: no such file\nwarning: it is empty\nnote: see above\n",
    "a.txt: not found\nb.txt: not found\nc.txt: not found\n",
    "Contents:\n  Name: your name\n  Age: your age\n",
    "Text _size:\nMa_ximum:\n",
    "Ma_ximum:\nMi_nimum:\n",
    "Note: This command is unaware of workspaces.\n",
    "x = 5 is the answer.\n",
    "x = 5 is wrong.\ny = 3 is right.\n",
    "pH = 7 is neutral.\nn=30 patients took part.\nE = mc² is famous.\n",
    "translate this text:\nHello.\n",
    "<b>Stop</b> here.\n<p>Go on.</p>\n",
    "<resources> is the root element.\n",
    "{name} is here.\n{count, plural, one {# file} other {# files}}\n",
    "[1] Read [the letter](letter.md).\n# A heading\n- This is **very** good.\n",
    '"Yes," he said.\n"No," she said.\n',
    "Hello\tGood night\nYes, sir\tNo, sir\nOne,two\tThree\n",
    "We came (all of us);\nwe saw;\nwe left.\nThat was all.\n",
    "msgid is a keyword, and so is msgstr.\n",
    "",
]


@pytest.mark.parametrize(("name", "content"), OTHERS)
def test_another_format_is_known_by_its_content(tmp_path, name, content):
    for encoding, ending in (("utf-8", "\n"), ("utf-16", "\r\n")):
        (path := tmp_path / "download").write_text(content, encoding, newline=ending)
        with pytest.raises(InputError, match=f"download is .*{name}"):
            format_of(path)
    with pytest.raises(InputError, match=f"standard input is .*{name}"):
        refuse_unless_plain(content.splitlines(), Path("-"))


@pytest.mark.parametrize("content", PROSE)
def test_prose_is_plain_text(tmp_path, content):
    for name in ("a.txt", "news.cs", "news.pl", "test.arb"):  # Czech, Polish and Arabic
        (path := tmp_path / name).write_text(content, "utf-8")
        assert format_of(path) is None
    refuse_unless_plain(content.splitlines(), Path("-"))


@pytest.mark.parametrize(
    "name",
    [
        *("a.xml", "a.ftl", "a.ts", "A.ASS", "a.mdx", "a.csv", "a.tsv.gz", "a.py"),
        *("a.dtd", "a.rpy", "a.nsh", "a.hjson", "en_US.lang", "a.wxl", "a.dart"),
    ],
)
def test_another_format_is_refused_by_its_name(tmp_path, name):
    (path := tmp_path / name).touch()
    for command in (["translate"], ["restyle", "--formality=formal"]):
        assert_refused(cli(*command, path), f"{name} is ", "Give plain text")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("messages", '#: a.c:1\nmsgid "Save"\nmsgstr ""\n', po),
        ("job.xml", '<xliff version="1.2">\n</xliff>', xliff),
        ("strings.xml", '<!-- Licence -->\n<resources xmlns:t="t"><string>', android.FORMAT),
        ("index.php", "<html>\n<p>Save</p>\n</html>", html),
    ],
)
def test_a_document_needs_no_header_but_cannot_be_piped(tmp_path, name, content, kind):
    (path := tmp_path / name).write_text(content, "utf-8")
    assert format_of(path) is kind
    with pytest.raises(InputError, match="give its name"):
        refuse_unless_plain(content.splitlines(), Path("-"))


def test_piped_yaml_is_refused_before_any_line_is_written(tmp_path, monkeypatch):
    (path := tmp_path / "input").write_bytes(b"en:\n  title: Welcome\n")
    with path.open(encoding="utf-8") as stream:
        monkeypatch.setattr("sys.stdin", stream)
        result = cli("translate")
    assert_refused(result, "standard input is YAML")
    assert not result.out


@pytest.mark.parametrize(
    ("text", "notices"),
    [
        ("Build the documentation\nsource files.\n" * 2, 1),
        (
            "Am nächsten Morgen fuhren wir alle zusammen mit dem alten\n"
            "Wagen in die Stadt, um dort auf dem Markt ein paar frische\nFische zu kaufen.\n",
            1,
        ),
        ("The Way to the Station\nIt is not far.\n", 0),
        ("Open the file\nfile not found\nSave all files\n", 0),
        ("Do one of these\na) Close the window.\n", 0),
        ("this is one sentence\nand this is another .\n", 0),
    ],
)
def test_wrapped_lines_stay_one_for_one_with_one_notice(tmp_path, caplog, text, notices):
    (path := tmp_path / "a.txt").write_text(text, "utf-8")
    answer_lines(speaking(lambda line: [line]).translate_all, path, tmp_path / "out", "text", "")
    assert (tmp_path / "out").read_text("utf-8") == text
    assert caplog.text.count("seems to be wrapped") == notices
