import gzip
import re

import polib
import pytest

import manyways
from tests.formats.helpers import speaking, translated
from tests.support import FIXTURES, assert_refused, cli, write_tsv

PO = 'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "Do you have red dog"\nmsgstr ""\n'
XLIFF = (
    '<?xml version="1.0"?><xliff version="1.2"><file source-language="en" target-language="{}">'
    '<body><trans-unit id="1"><source>Do you have red dog</source></trans-unit></body>'
    "</file></xliff>"
)
HTML = "<!DOCTYPE html><p>Do you have red dog</p>"
DOCUMENTS = {"a.po": PO.format("de"), "a.xlf": XLIFF.format("de_AT"), "a.html": HTML}
NO_SWITCH = "--model", FIXTURES / "model-v1-transformer"


def saved(folder, name, content):
    (folder / name).write_text(content, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("name", DOCUMENTS)
def test_formality_applies(tmp_path, name):
    wordings = {"informal": "Hast du einen roten Hund", "formal": "Haben Sie einen roten Hund"}
    request = {"model": speaking(lambda _: list(wordings.values())), "settings": {"rerank": True}}
    for formality, wording in wordings.items():
        text, _ = translated(tmp_path, name, DOCUMENTS[name], formality=formality, **request)
        assert wording in text


BOTH = {
    "Can you come?": ["Kannst du kommen?", "Können Sie kommen?"],
    "Can you go?": ["Kannst du gehen?", "Können Sie gehen?"],
    "Where do you live?": ["Wo wohnen Sie?", "Wo wohnst du?"],
}


def document(name, units):
    """Each unit is a source and its translation, which may be empty."""
    if name == "a.html":
        return "".join(f"<p>{source}</p>" for source, _ in units)
    if name == "a.po":
        return "".join(f'msgid "{source}"\nmsgstr "{target}"\n' for source, target in units)
    body = "".join(
        f'<trans-unit id="{at}"><source>{source}</source><target>{target}</target></trans-unit>'
        for at, (source, target) in enumerate(units)
    )
    return re.sub("<trans-unit.*</trans-unit>", body, XLIFF.format("de"))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_file_gets_one_register(tmp_path, name):
    content = document(name, [(source, "") for source in BOTH])
    text, done = translated(tmp_path, name, content, speaking(BOTH))
    assert (text.count(" du"), "Sie" in text, done.warnings) == (3, False, ())


@pytest.mark.parametrize("name", ["a.po", "a.xlf"])
def test_a_file_with_translations_keeps_their_register(tmp_path, name):
    units = [("Do you see?", "Sehen Sie?"), *((source, "") for source in BOTH)]
    text, _ = translated(tmp_path, name, document(name, units), speaking(BOTH))
    assert (text.count(" Sie"), " du" in text) == (4, False)


def test_drafts_set_the_register_only_if_nothing_else_does(tmp_path):
    drafts = '#, fuzzy\nmsgid "You {}."\nmsgstr "Das tust du."\n'
    content = drafts.format("do") + drafts.format("did") + 'msgid "Where do you live?"\nmsgstr ""\n'
    assert "Wo wohnst du?" in translated(tmp_path, "a.po", content, speaking(BOTH))[0]
    content += 'msgid "Do you see?"\nmsgstr "Sehen Sie?"\n'
    assert "Wo wohnen Sie?" in translated(tmp_path, "a.po", content, speaking(BOTH))[0]


def test_the_command_writes_the_document_and_sums_up(tmp_path):
    content = PO.format("de") + '\nmsgid "Yes"\nmsgstr "Ja"\n'
    result = cli("translate", saved(tmp_path, "a.po", content))
    filled, left = polib.pofile(result.out)
    assert (filled.fuzzy, bool(filled.msgstr), left.fuzzy) == (True, True, False)
    assert result.err.endswith("Units translated (en-de): 1.\nLeft: 1 already translated.\n")


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_glossary_applies(tmp_path, name):
    terms = write_tsv(tmp_path / "terms.tsv", [("dog", "Köter")])
    model = speaking(lambda text: [text])
    text, _ = translated(tmp_path, name, DOCUMENTS[name], model, glossary=terms)
    assert "red Köter" in text


def test_the_glossary_flag_applies_to_text_and_documents(tmp_path):
    terms = write_tsv(tmp_path / "terms.tsv", [("dog", "Köter")])
    for name, content in (("a.txt", "I have a dog."), ("a.html", "<p>I have a dog.</p>")):
        path = saved(tmp_path, name, content)
        assert "Köter" not in cli("translate", path).out
        result = cli("translate", path, "--glossary", terms)
        assert (result.status, "Köter" in result.out, "warning" in result.err) == (0, True, False)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_is_known_by_its_start_and_may_be_compressed(tmp_path, name):
    expected, _ = translated(tmp_path, name, DOCUMENTS[name])
    assert translated(tmp_path, "download", DOCUMENTS[name])[0] == expected
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress(DOCUMENTS[name].encode()))
    manyways.translate_document(packed, out=tmp_path / "out.gz", model=speaking())
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == expected


def test_alternatives_become_notes(tmp_path):
    model = speaking(lambda _: ["Hast du einen roten Hund", "Besitzt du einen rötlichen Köter"])
    text, _ = translated(tmp_path, "a.po", PO.format("de"), model, alternatives=1)
    assert polib.pofile(text)[0].tcomment.endswith("Alternative: Besitzt du einen rötlichen Köter")


@pytest.mark.parametrize(
    ("name", "content", "flags", "phrase"),
    [
        ("a.po", PO.format("fr"), ["--model", "starter"], "not en-fr"),
        ("a.po", PO.format("fr"), ["--langs", "en-de"], "into fr"),
        ("a.xlf", XLIFF.format("fr"), ["--langs", "en-de"], "from en into fr"),
        ("a.po", PO.format("de") + "msgid oops", [], "a.po:6: "),
        ("a.xlf", XLIFF.format("de")[:-9], [], "a.xlf:1: malformed XML"),
        ("a.po", PO.format("de"), ["--format", "jsonl"], "--format"),
        ("a.po", PO.format("de"), ["--set", "markup=none"], "markup"),
        ("a.html", HTML, ["--alternatives", "2"], "--alternatives"),
        ("a.html", HTML, ["--formality=formal", "--set=rerank=false", *NO_SWITCH], "switch"),
        ("a.tmx", "<tmx/>", [], "translation memory"),
        ("a.pptx", "PK", [], "XLIFF"),
        ("en.json5", '{"save": "Save"}', [], "is JSON"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, name, content, flags, phrase):
    out = saved(tmp_path, "out", "earlier work")
    assert_refused(cli("translate", saved(tmp_path, name, content), "--out", out, *flags), phrase)
    assert out.read_text(encoding="utf-8") == "earlier work"


def test_a_document_is_not_restyled_as_lines(tmp_path):
    catalogue = saved(tmp_path, "a.po", PO.format("de"))
    assert_refused(cli("restyle", catalogue, "--formality=formal"), "is a document")


@pytest.mark.parametrize(
    ("name", "out", "phrase"),
    [
        ("a.po", "a.po", "input too"),
        ("a.po", "a.xlf", "same extension"),
        ("b.po", "c.po", "no such"),
    ],
)
def test_wrong_paths_are_refused(tmp_path, name, out, phrase):
    saved(tmp_path, "a.po", PO.format("de"))
    with pytest.raises(manyways.InputError, match=phrase):
        manyways.translate_document(tmp_path / name, out=tmp_path / out, model=speaking())
