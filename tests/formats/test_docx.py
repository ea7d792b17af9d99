import re
import zipfile

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import manyways
from manyways import InputError
from manyways.formats import docx as word
from manyways.formats import office
from manyways.formats.protocol import Reading
from manyways.formats.units import Draft
from manyways.text.languages import Languages
from tests.formats.helpers import speaking
from tests.formats.shouting import shouting

NAMESPACES = nsdecls("w", "m", "r") + ' xmlns:v="urn:schemas-microsoft-com:vml"'
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, result):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    instruction = f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return mark("begin") + instruction + mark("separate") + run(result) + mark("end")


def saved(folder, content, document=None):
    document = document or docx.Document()
    document.element.body.insert(0, parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))
    document.save(folder / "a.docx")
    return folder / "a.docx"


def translate(path, model=None):
    manyways.translate_document(path, out=path.with_name("b.docx"), model=model or shouting())
    return path.with_name("b.docx")


def part(path, name="document"):
    with zipfile.ZipFile(path) as archive:
        return archive.read(f"word/{name}.xml").decode()


def outline(path):
    """The body's texts and tags, but for those of runs, which may be cut anew."""
    return re.sub(r"</?w:(?:r|t|rPr)\b[^>]*>", "", part(path).partition("<w:body>")[2])


def test_runs_that_look_alike_are_one_text(tmp_path):
    content = (
        run("Tu").replace("<w:r>", '<w:r w:rsidR="00A1">') + '<w:proofErr w:type="spellStart"/>'
    )
    content += run("rn the ", '<w:lang w:val="en-GB"/><w:noProof/>') + run(
        "dial", '<w:kern w:val="2"/>'
    )
    assert [unit.source for unit in word.units(Reading(saved(tmp_path, content)))] == [
        "Turn the dial"
    ]


def test_formatting_follows_its_words_and_the_translation_stays_text(tmp_path):
    path = saved(tmp_path, run("the ") + run("red", "<w:b/>") + run(" car"))
    reading = Reading(path, Languages("en", "fr"))
    (unit,) = word.units(reading)
    assert unit.source == "the <span n=0>red</span n=1> car"
    draft = unit.draft(lambda _: Draft('la &lt;w:p/&gt;\n"voiture"\x0b<span n=0>rouge</span n=1>'))
    word.write_edits(reading, tmp_path / "b.docx", {unit.id: draft})
    runs = docx.Document(tmp_path / "b.docx").paragraphs[0].runs
    assert [(one.text, one.bold) for one in runs] == [
        ('la <w:p/> "voiture" ', None),
        ("rouge", True),
    ]


@pytest.mark.parametrize(
    "middle",
    [
        field("REF here", "keep"),
        field('HYPERLINK "https://a.example"', "«this page»"),
        f'<w:fldSimple w:instr="TITLE">{run("keep")}</w:fldSimple>',
        f'<w:hyperlink w:anchor="a">{run("«this page»", "<w:i/>")}</w:hyperlink>',
        f'<w:bookmarkStart w:id="1" w:name="a"/>{run("«this»")}<w:bookmarkEnd w:id="1"/>',
        f"<w:sdt><w:sdtPr/><w:sdtContent>{run('«this»')}</w:sdtContent></w:sdt>",
        "<m:oMath><m:r><m:t>keep</m:t></m:r></m:oMath>",
        run("«this»") + '<w:r><w:footnoteReference w:id="2"/></w:r>',
        run("«this»") + "<w:r><w:tab/></w:r>" + run("«that»"),
        run("5 m") + run("2", '<w:vertAlign w:val="superscript"/>'),
        run("keep", '<w:rStyle w:val="VerbatimChar"/>'),
        run("«this»") + "<w:r><w:pict><v:textbox><w:txbxContent>"
        f"<w:p>{run('«Stay here»')}</w:p></w:txbxContent></v:textbox></w:pict></w:r>",
    ],
    ids=range(12),
)
def test_what_is_not_prose_survives_in_its_place(tmp_path, middle):
    marked = run("«Look at» ") + middle + run(" «and go»")
    expected = outline(saved(tmp_path, re.sub("«(.*?)»", lambda found: found[1].upper(), marked)))
    assert outline(translate(saved(tmp_path, re.sub("[«»]", "", marked)))) == expected


def test_every_part_is_translated_and_proofed_in_the_target_language(tmp_path):
    document = docx.Document()
    document.add_table(1, 1).cell(0, 0).text = "Go home"
    section = document.sections[0]
    section.header.paragraphs[0].text = section.footer.paragraphs[0].text = "Go home"
    for kind in ("footnote", "endnote"):
        xml = (
            f"<w:{kind}s {NAMESPACES}><w:{kind}><w:p>{run('Go home')}</w:p></w:{kind}></w:{kind}s>"
        )
        notes = Part(
            PackURI(f"/word/{kind}s.xml"), "application/xml", xml.encode(), document.part.package
        )
        document.part.relate_to(notes, f"{RELATIONSHIPS}/{kind}s")
    out = translate(saved(tmp_path, run("Stay", '<w:lang w:val="en-GB"/>'), document))
    for name in ("document", "header1", "footer1", "footnotes", "endnotes"):
        assert "GO HOME" in part(out, name)
    assert {*re.findall('<w:lang w:val="(.*?)"', part(out) + part(out, "styles"))} == {"de-DE"}


def test_a_translation_into_arabic_runs_from_the_right(tmp_path):
    path = saved(tmp_path, '<w:pPr><w:keepNext/><w:jc w:val="both"/></w:pPr>' + run("Go", "<w:b/>"))
    out = translate(path, speaking(lambda _: ["اذهب"], target="ar"))
    assert '<w:keepNext/><w:bidi w:val="1"/><w:jc' in part(out)
    assert docx.Document(out).paragraphs[0].runs[0].font.rtl


def test_a_copy_within_one_language_changes_nothing(tmp_path):
    path = saved(tmp_path, run("Go ") + run("ho", "<w:b/>") + run("me") + field("PAGE", "1"))
    out = translate(path, speaking(lambda text: [text], target="en"))
    assert (part(out), part(out, "styles")) == (part(path), part(path, "styles"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            f'{run("Go ")}<w:ins w:id="1">{run("home")}</w:ins>',
            "tracked changes, the first at “Go home”",
        ),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), r"old \.doc format"),
        (b"Go home", "as a Word document"),
    ],
    ids=range(4),
)
def test_what_cannot_be_translated_is_refused_by_name(tmp_path, content, message):
    path = saved(tmp_path, content if isinstance(content, str) else "")
    if isinstance(content, bytes):
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        translate(path)
    assert not (tmp_path / "b.docx").exists()


@pytest.mark.parametrize(("module", "limit"), [(office, "MAX_UNPACKED"), (word, "MAX_TEXT_BYTES")])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(InputError, match="over 0 MB"):
        translate(saved(tmp_path, run("Go")))
