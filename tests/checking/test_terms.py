import json

import pytest

import manyways
from manyways import Pair
from manyways.checking.terms import TermChecker
from manyways.errors import InputError
from manyways.formats.registry import read_pairs, write_pairs
from manyways.formats.tbx import TermStatus
from manyways.text.languages import Languages
from manyways.translation.glossary import GlossaryEntry, read_glossary

EN_DE = Languages("en", "de")
TBX_2008 = """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXBasiccoreStructV02.dtd">
<martif type="TBX" xml:lang="en"><martifHeader/><text><body><termEntry id="c1">
<langSet xml:lang="de-DE">
<tig><term>Kennwort</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<tig><term>Geheimwort</term>
<termNote type="administrativeStatus">admittedTerm-admn-sts</termNote></tig>
<ntig><termGrp><term>Passwort</term></termGrp></ntig></langSet>
<langSet xml:lang="en"><tig><term>password</term></tig></langSet>
</termEntry></body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="urn:min" xml:lang="en"><tbxHeader/>
<text><body><conceptEntry id="c1">
<langSec xml:lang="en"><termSec><term>password</term></termSec></langSec>
<langSec xml:lang="fr"><termSec><term>mot de passe</term></termSec></langSec>
<langSec xml:lang="de">
<termSec><term>Kennwort</term>
<min:administrativeStatus>supersededTerm-admn-sts</min:administrativeStatus></termSec>
<termSec><term>Geheimwort</term></termSec>
<termSec><term>Passwort</term><termNote type="usageStatus">preferred</termNote></termSec>
</langSec></conceptEntry></body></text></tbx>"""
ROWS = [("Kennwort", True), ("Passwort", False), ("Geheimwort", False)]
GLOSSARIES = {
    "2008.tbx": TBX_2008,
    "3.tbx": TBX_3,
    "status.tsv": "en\tde\tStatus\npassword\tKennwort\tDo not use\n"
    "password\tGeheimwort\tadmitted\npassword\tPasswort\n",
    "ticked.csv": "en,de,forbidden\npassword,Kennwort,x\npassword,Passwort,no\n"
    "password,Geheimwort,\n",
    "listed.csv": "en,de,Forbidden terms\npassword,Passwort,Parole; Kennwort\n"
    "password,Geheimwort,\n",
    "a.jsonl": "".join(
        json.dumps({"source": "password", "target": term, "forbidden": no}) + "\n"
        for term, no in ROWS
    ),
}


def written(tmp_path, name, text=None):
    (path := tmp_path / name).write_text(text or GLOSSARIES[name], encoding="utf-8")
    return path


def findings(langs, terms, source, target):
    """A translation that starts with ! is forbidden."""
    entries = [
        GlossaryEntry(a, b.lstrip("!"), TermStatus(3 if b[0] == "!" else 1), None) for a, b in terms
    ]
    return TermChecker(entries, Languages.parse(langs), ()).find(Pair("1", source, target))


@pytest.mark.parametrize("name", GLOSSARIES)
def test_each_kind_of_glossary_serves_check_and_translate(tmp_path, name):
    path = written(tmp_path, name)
    words = ["Passwörter", "Geheimwörter", "Codes", "Kennwörter"]
    pairs = [Pair(str(n), f"Show {n} passwords", f"{n} {w} zeigen") for n, w in enumerate(words, 2)]
    verdicts = list(manyways.check(pairs, langs="en-de", detector="rules", glossary=path))
    assert [[(one.reason, one.severity) for one in v.findings] for v in verdicts] == [
        [],
        [],
        [("glossary-term", "warning")],
        [("forbidden-term", "error")],
    ]
    assert [verdict.divergent for verdict in verdicts] == [False, False, False, True]
    assert verdicts[2].findings[0].source_spans == ((7, 16),)
    assert verdicts[3].findings[0].target_spans == ((2, 12),)
    assert [term.target for term in read_glossary(path, EN_DE).find("a password")] == ["Passwort"]


@pytest.mark.parametrize(
    ("langs", "term", "source", "right", "wrong"),
    [
        ("en-de", ("file", "Datei"), "Two files", "Zwei Textdateien", "Zwei Daten"),
        ("en-de", ("file", "Datei"), "F&ile", "Da&tei", "A&kte"),
        ("en-de", ("mouse", "Maus"), "Two mice", "Zwei Mäuse", "Zwei Ratten"),
        ("en-de", ("language", "Sprache"), "Language code", "Sprachcode", "Ländercode"),
        ("en-de", ("log in", "anmelden"), "Logged in", "Angemeldet", "Eingeloggt"),
        ("en-de", ("log in", "anmelden"), "Log in", "Melden Sie sich an", "Loggen Sie sich ein"),
        ("en-de", ("webhook", "Webhook"), "Webhooks", "Webhooks", "Rückrufe"),
        ("en-fr", ("password", "mot de passe"), "Passwords", "Mots de passe", "Codes"),
        ("en-ja", ("delete", "削除する"), "Deleted", "削除しました", "消去しました"),
        ("en-zh", ("file", "文件"), "Open files", "打开文件", "打开档案"),
        ("zh-en", ("文件", "file"), "打开文件", "Open files", "Open documents"),
        ("ko-en", ("파일", "file"), "파일을 열기", "Open files", "Open documents"),
        ("en-ko", ("file", "파일"), "Open the file", "파일을 열기", "문서를 열기"),
    ],
)
def test_terms_count_in_any_form(langs, term, source, right, wrong):
    assert not findings(langs, [term], source, right)
    assert [one.reason for one in findings(langs, [term], source, wrong)] == ["glossary-term"]


@pytest.mark.parametrize(
    "source", ["A profile", "Open %(file)s", '<a href="file">Go</a>', "A file name", "a word"]
)
def test_syntax_and_other_words_are_no_terms(source):
    terms = [("file", "Datei"), ("file name", "Name"), ("Word", "Word")]
    assert not findings("en-de", terms, source, "Ein Name")


@pytest.mark.parametrize(
    ("source", "target", "severities"),
    [
        ("The user", "Des Nutzers", ["error"]),
        ("The user account", "Das Nutzerkonto", ["error"]),
        ("The user account", "Das Benutzerkonto", []),
        ("The customer", "Der Nutzer", ["warning"]),
        ("The directory", "Der Ordner", ["error"]),
        ("The folder", "Der Ordner", []),
        ("A directory or folder", "Ein Verzeichnis oder Ordner", []),
        ("The profile", "Das Profile {File}", []),
        ("The list", "Das File", ["error"]),
    ],
)
def test_a_forbidden_term_is_an_error_where_it_has_the_forbidden_meaning(
    source, target, severities
):
    terms = [("user", "Benutzer"), ("user", "!Nutzer"), ("folder", "Ordner"), ("", "!File")]
    terms += [("directory", "Verzeichnis"), ("directory", "!Ordner")]
    found = findings("en-de", terms, source, target)
    assert [(one.reason, one.severity) for one in found] == [
        ("forbidden-term", severity) for severity in severities
    ]


def test_a_forbidden_term_needs_no_source(tmp_path):
    glossary = written(tmp_path, "terms.csv", "en,de,status\n,Kennwort,forbidden\n")
    corpus = written(tmp_path, "a.tsv", "en\tde\nA key\tEin Kennwort\nA dog\tEin Hund\n")
    verdicts = manyways.check(corpus, detector="rules", glossary=glossary)
    assert [verdict.divergent for verdict in verdicts] == [True, False]


def test_a_glossary_applies_only_to_files_in_its_languages(tmp_path):
    (folder := tmp_path / "project").mkdir()
    written(folder, "de.tsv", "en\tde-AT\nA password\tEin Code\n")
    written(folder, "fr.tsv", "en\tfr\nA password\tUn code\n")
    verdicts = manyways.check(folder, detector="rules", glossary=written(tmp_path, "status.tsv"))
    assert [len(verdict.findings) for verdict in verdicts] == [1, 0]
    verdicts = manyways.check(folder, detector="rules", glossary=written(folder, "3.tbx"))
    assert [len(verdict.findings) for verdict in verdicts] == [1, 1]
    with pytest.raises(InputError, match="does not name its languages"):
        bare = written(tmp_path, "bare.tsv", "password\tPasswort\n")
        manyways.check(folder, detector="rules", glossary=bare)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_termbase_is_a_corpus_of_its_best_terms(tmp_path, encoding):
    (path := tmp_path / "a.tbx").write_text(TBX_2008, encoding=encoding)
    assert list(read_pairs(path)) == [Pair("c1", "password", "Passwort")]


def test_pairs_make_a_termbase(tmp_path):
    write_pairs([Pair("1", "R&D", "F&E", ("<Forschung>",))], tmp_path / "a.tbx", EN_DE)
    pairs = read_pairs(tmp_path / "a.tbx", for_checking=True)
    assert [(pair.source, pair.target) for pair in pairs] == [
        ("R&D", "F&E"),
        ("R&D", "<Forschung>"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TBX_2008[:-30], "malformed XML"),
        (TBX_2008.replace("de-DE", "it"), "it holds en, it"),
        ("<tbx/>", "holds no terms"),
        ("<tmx/>", "expected <tbx>"),
    ],
)
def test_a_termbase_that_cannot_serve_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_glossary(written(tmp_path, "a.tbx", text), EN_DE)


def test_the_parts_of_an_option_are_no_terms(tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,de,forbidden\nfile,Datei,File\n")
    pairs = [
        Pair("1", "Use --post-file here.", "Hier --post-file verwenden."),
        Pair("2", "Use --post-file for a file.", "Hier --post-file verwenden."),
    ]
    verdicts = manyways.check(pairs, langs="en-de", detector="rules", glossary=path)
    assert [[one.source_spans for one in verdict.findings] for verdict in verdicts] == [
        [],
        [((22, 26),)],
    ]
