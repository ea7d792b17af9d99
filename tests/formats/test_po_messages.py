"""Every format flag of the gettext manual keeps its directives."""

import polib
import pytest

from manyways.formats.po.messages import FormatString, syntax_of
from tests.formats.helpers import assert_compiles, backwards, needs_msgfmt, speaking, translated
from tests.formats.test_po import entry, header

DIRECTIVES = {
    "c": ["%'d", "%-8.3Lf", "%<PRIu64>", "%m", "% d"],
    "objc": ["%@", "%lu"],
    "c++": ["{0:>{1}}", "{2:L}"],
    "python": ["%(a b)s", "%(c)5.2f"],
    "python-brace": ["{a[0]}", "{b:>3}"],
    "java": ["{0,number,#.##}", "{1,date,short}"],
    "java-printf": ["%,d", "%(.2f", "%tY", "%n", "%b"],
    "csharp": ["{0,-4:N2}", "{1}"],
    "javascript": ["%j", "%5d"],
    "scheme": ["~a", "~10,2f"],
    "lisp": ["~5,'0D", "~:R", "~%"],
    "elisp": ["%S", "%-5d"],
    "librep": ["%S", "%d"],
    "rust": ["{a:?}", "{b:>5}"],
    "go": ["%[1]d", "%+[2]v", "%6.2[3]f"],
    "ruby": ["%<a>5.2f", "%{b}"],
    "sh": ["$a", "${b}"],
    "sh-printf": ["%b", "%5d"],
    "awk": ["%c", "%5.2e"],
    "lua": ["%q", "%5d"],
    "object-pascal": ["%1:-8s", "%0:.2m"],
    "modula2": ["%-5s", "%u"],
    "d": ["%,3d", "%(%s, %)"],
    "ocaml": ["%Ld", "%S", "%!"],
    "smalltalk": ["%1", "%2"],
    "qt": ["%L1", "%2"],
    "qt-plural": ["%Ln"],
    "kde": ["%1", "%2"],
    "kde-kuit": ["%1", "%2"],
    "boost": ["%1%", "%|2$+5|", "%3$s"],
    "tcl": ["%ld", "%s"],
    "perl": ["%vd", "%ld"],
    "perl-brace": ["{a}", "{b}"],
    "php": ["%'*10s", "%05d"],
    "gcc-internal": ["%qs", "%wd", "%q+D", "%<", "%>"],
    "gfc-internal": ["%L", "%C", "%ld"],
    "ycp": ["%1", "%2"],
}


def message(name):
    return f"We saw {' and '.join(DIRECTIVES[name])} there"


@pytest.mark.parametrize("name", DIRECTIVES)
def test_each_directive_is_found_whole(name):
    string = FormatString(message(name), syntax_of([f"{name}-format"]))
    assert list(string.directives.values()) == DIRECTIVES[name]
    assert string.restore(string.masked) == (message(name), [])


@needs_msgfmt
@pytest.mark.parametrize("script", [backwards, lambda text: [f"{text} zu 5 %, ~ wie's ist"]])
def test_every_format_compiles(tmp_path, script):
    entries = (f'#, {name}-format\nmsgctxt "{name}"\n{entry(message(name))}' for name in DIRECTIVES)
    _, done = translated(tmp_path, "de.po", header() + "\n".join(entries), speaking(script))
    assert done.filled == len(DIRECTIVES)
    assert_compiles(tmp_path / "out-de.po")


@pytest.mark.parametrize(
    ("flags", "source", "expected"),
    [
        ("go-format", "%5d has %s", "%[2]s has %5[1]d"),
        ("go-format", "%[2]d has %s", "%[2]d has %s"),  # the second follows on from the first
        ("object-pascal-format", "%d has %s", "%1:s has %0:d"),
        ("java-printf-format", "%,d has %tY", "%2$tY has %1$,d"),
        ("java-printf-format", "%d has %<x", "%d has %<x"),
        ("qt-format, qt-plural-format", "%n has %1", "%1 has %n"),
        ("java-format", "{0,choice,0#no cat|1<{0} cats}", "{0,choice,0#cat no|1<cats {0}}"),
    ],
)
def test_a_directive_that_moves_keeps_its_argument(tmp_path, flags, source, expected):
    text, _ = translated(
        tmp_path, "de.po", header() + entry(source, flag=flags), speaking(backwards)
    )
    assert polib.pofile(text)[0].msgstr == expected
