"""A person's edit is written as done, where a machine's draft is marked for review."""

from dataclasses import replace

import pytest

from manyways.formats import po, xliff
from manyways.formats.protocol import Reading
from manyways.formats.units import Revision
from manyways.text.languages import Languages

PO = r"""msgid ""
msgstr "Language: de\nContent-Type: text/plain; charset=UTF-8\n"

# Mine
# manyways: numbers differ (score 0.09)
#, fuzzy, c-format
#| msgid "Open"
msgid "Open %s"
msgstr "Offen %s"
"""
VERSION_1 = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Open <g id="1">this</g> now</source>
<target state="needs-review-translation" state-qualifier="mt-suggestion">Offen <g id="1">das</g> nun</target>
<note from="manyways">manyways: doubtful</note></trans-unit></body></file></xliff>"""  # noqa: E501
VERSION_2 = """<xliff version="2.0" srcLang="en" trgLang="de"><file id="f"><unit id="1">
<notes><note category="manyways">manyways: doubtful</note></notes>
<segment state="initial" subState="manyways:needs-review"><source>Open <pc id="1">this</pc> now</source>
<target>Offen <pc id="1">das</pc> nun</target></segment></unit></file></xliff>"""  # noqa: E501


@pytest.mark.parametrize(
    ("kind", "content", "text", "expected"),
    [
        (po, PO, "%s öffnen", '# Mine\n#, c-format\nmsgid "Open %s"\nmsgstr "%s öffnen"\n'),
        (xliff, VERSION_1, "Öffne das nun & <b>", '"translated">Öffne <g id="1">das'),
        (xliff, VERSION_2, "Öffne das jetzt", 'Öffne <pc id="1">das</pc> jetzt<'),
    ],
    ids=["po", "xliff-1", "xliff-2"],
)
def test_a_reviewed_edit_clears_the_marks_and_keeps_the_codes(
    tmp_path, kind, content, text, expected
):
    path = tmp_path / "file"
    path.write_text(content, "utf-8")
    reading = Reading(path, Languages("en", "de"))
    [before] = kind.units(reading)
    kind.rewrite(reading, path, lambda pair: replace(Revision.of(pair), target=text))
    [after] = kind.units(reading)
    assert (before.needs_review, after.needs_review, after.target) == (True, False, text)
    assert expected in path.read_text("utf-8")
    assert "manyways" not in path.read_text("utf-8")
