import json
import os
import random
from concurrent.futures import ThreadPoolExecutor

import polib
import pytest
from lxml import etree

import manyways
from manyways.text.languages import Languages
from manyways.translation.memory import Lookup, Query, index, open_memory
from tests.formats.helpers import translated
from tests.support import assert_refused, cli, write_tsv
from tests.translation.recording import Recording

EN_DE = Languages("en", "de")
SAVED = ("The file was saved in your folder.", "Die Datei wurde in Ihrem Ordner gespeichert.")
RUSSIAN = (
    "Plural-Forms: nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : "
    "n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2);\\n"
)


def ask(folder, pairs, text, langs="en-de", **request):
    memory = write_tsv(folder / "memory.tsv", pairs)
    return manyways.Translator(Recording(langs)).translate(text, memory=memory, **request)


def catalogue(*entries, header="Language: de\\n"):
    """An entry is its source, its translation and perhaps a context."""
    rows = (
        "".join(f'msgctxt "{one}"\n' for one in context) + f'msgid "{source}"\nmsgstr "{target}"\n'
        for source, target, *context in entries
    )
    return f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n{header}"\n' + "".join(
        rows
    )


def filled(folder, content, memory=None, name="a.po", langs="en-de", **request):
    if memory:
        (folder / "memory.po").write_text(memory, encoding="utf-8")
        request["memory"] = folder / "memory.po"
    return translated(folder, name, content, manyways.Translator(Recording(langs)), **request)


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("Open %s now.", "Jetzt %s öffnen.", "  Open {name} now. ", "  Jetzt {name} öffnen. "),
        ("Move {a} to {b}.", "Nach {b} kommt {a}.", "Move {b} to {c}.", "Nach {c} kommt {b}."),
        ("Move %s to %s.", "Nach %2$s kommt %1$s.", "Move {a} to {b}.", "Nach {b} kommt {a}."),
        ("Go <b>home</b>.", "Nach <b>Hause</b>.", "Go <i>home</i>.", "Nach <i>Hause</i>."),
        ("Go <b>home</b>.", "Nach <b>Hause</b>.", "Go **home**.", "Nach **Hause**."),
        ("Go <b>home</b>.", "Nach <b>Hause</b>.", "Go home.", "Nach Hause."),
        ("Go home.", "Nach Hause.", "<p>Go home.</p>", "<p>Nach Hause.</p>"),
        ("Page 2 of 7", "Von 7 die Seite 2", "Page 7 of 30", "Von 30 die Seite 7"),
        ("It is 2.5 m long.", "Es ist 2,5 m lang.", "It is 3.75 m long.", "Es ist 3,75 m lang."),
        (
            "We have 20 users.",
            "Wir haben 20 Nutzer.",
            "We have 1,250 users.",
            "Wir haben 1.250 Nutzer.",
        ),
        ("Close the street", "Straße sperren", "CLOSE THE STREET", "STRAẞE SPERREN"),
        ("Page break", "Seitenumbruch", "Page Break", "Seitenumbruch"),
        ("Page break", "Seitenumbruch", "page break", "Seitenumbruch"),
        ("not found", "nicht gefunden", "Not found", "Nicht gefunden"),
    ],
)
def test_what_is_not_words_is_replaced(tmp_path, source, target, text, expected):
    row = ask(tmp_path, [(source, target)], text)
    assert (row.text, row.origin, row.match) == (expected, "memory", 99)


@pytest.mark.parametrize(
    ("source", "target", "text", "langs"),
    [
        (*SAVED, "The file was not saved in your folder.", "en-de"),
        (*SAVED, "The file was saved in your folder?", "en-de"),
        ("Found 3 file(s).", "3 Dateien gefunden.", "Found 1 file(s).", "en-de"),
        ("Found 3 files.", "Найдено 3 файла.", "Found 5 files.", "en-ru"),
        ("Wait for 2 days.", "Zwei Tage warten.", "Wait for 4 days.", "en-de"),
        ("Add 2 and 2 here.", "Hier 2 und 2 addieren.", "Add 3 and 4 here.", "en-de"),
        ("We start at 12 pm.", "Wir beginnen um 12 Uhr.", "We start at 3 pm.", "en-de"),
        ("Move {a} to {b}.", "Nach {b} kommt {a}.", "Move %s to %d.", "en-de"),
        ("Go home now.", "Jetzt nach Hause.", "Go <b>home</b> now.", "en-de"),
        ("<b>Go</b> home.", "Nach Hause <b>gehen</b>.", "Go <b>home</b>.", "en-de"),
        ("Write to us today.", "Heute an uns schreiben.", "Write to US today.", "en-de"),
        ("NOT FOUND HERE", "HIER NICHT GEFUNDEN", "Not found here", "en-de"),
        ("Use the flag -v here.", "Hier die Option -v nutzen.", "Use the flag -V here.", "en-de"),
        (
            "文件已经保存到你的文件夹。",
            "The file is in your folder.",
            "文件已经复制到你的文件夹。",
            "zh-en",
        ),
    ],
)
def test_any_other_difference_gives_only_a_suggestion(tmp_path, source, target, text, langs):
    row = ask(tmp_path, [(source, target)], text, langs)
    assert (row.origin, row.match) == ("recording", None)
    assert [(one.text, 70 <= one.match < 99) for one in row.suggestions] == [(target, True)]


def test_any_numbers_and_placeholders_come_out_in_their_own_places(tmp_path):
    source, target = "Copy {} of {} from {} to {}", "Nach {3} aus {2} von {1} kopiere {0}"
    old = (4, 9, "{x}", "{y}")
    path = write_tsv(tmp_path / "m.tsv", [(source.format(*old), target.format(*old))])
    lookup, generator = Lookup(open_memory(path, EN_DE), EN_DE, 70), random.Random(0)
    for _ in range(40):
        names = generator.choices(["{x}", "{y}", "%(n)s", "{{ z }}", "{0}"], k=2)
        new = (*generator.choices([2, 4, 9, 49, 300], k=2), *names)
        assert lookup.find(Query(source.format(*new))).reused.text == target.format(*new)


def test_near_matches_go_to_the_engine_and_exact_ones_do_not(tmp_path):
    engine, near = Recording(), "The page was saved in your folder."
    memory = write_tsv(tmp_path / "m.tsv", [SAVED, ("It rains a lot.", "Es regnet viel.")])
    texts = [near, SAVED[0], "", "Nothing like it."]
    rows = list(manyways.Translator(engine).translate_all(texts, memory=memory, context="A toast"))
    assert [(row.source, row.match) for row in rows] == [
        *zip(texts, [None, 100, None, None], strict=True)
    ]
    assert [one.context.examples for one in engine.asked] == [(SAVED,), ()]
    assert {one.context.notes for one in engine.asked} == {("A toast",)}


def test_the_wrong_register_and_a_missing_term_are_only_suggested(tmp_path):
    both = [SAVED, (SAVED[0], "Die Datei wurde in deinem Ordner gespeichert.")]
    for formality, (_, target) in zip(("formal", "informal"), both, strict=True):
        assert ask(tmp_path, both, SAVED[0], formality=formality).text == target
    for request in ({"formality": "informal"}, {"glossary": {"folder": "Verzeichnis"}}):
        row = ask(tmp_path, [SAVED], SAVED[0], **request)
        assert (row.origin, row.suggestions[0].match) == ("recording", 100)
    assert ask(tmp_path, [SAVED], SAVED[0], glossary={"folder": "Ordner"}).origin == "memory"


@pytest.mark.parametrize("wrong", ["Nimm 50 mg %s.", "Nimm 5 mg davon.", "Take 5 mg of %s daily."])
def test_a_unit_with_an_error_is_neither_reused_nor_suggested(tmp_path, wrong):
    source = "Take 5 mg of %s daily."
    row = ask(tmp_path, [(source, wrong)], source)
    assert (row.origin, row.suggestions) == ("recording", ())


def test_the_first_memory_and_then_the_commonest_translation_win(tmp_path):
    first = write_tsv(tmp_path / "a.tsv", [("Save", "Speichern")] * 2 + [("Save", "Sichern")])
    second = write_tsv(tmp_path / "b.tsv", [("Save", "Ablegen")] * 3)
    row = manyways.Translator(Recording()).translate("Save", memory=[first, second])
    assert (row.text, [one.text for one in row.suggestions]) == (
        "Speichern",
        ["Sichern", "Ablegen"],
    )


def test_the_same_context_comes_first_and_a_label_needs_it(tmp_path):
    memory = catalogue(
        ("Open", "Öffnen", "verb"), ("Open", "Offen", "state"), (*SAVED, "toast"),
        *(("Open", "Auf", f"door {number}") for number in range(50)),
    )  # fmt: skip
    wanted = catalogue(("Open", "", "state"), ("Open", "", "shop"), ("Open", ""), (SAVED[0], ""))
    text, done = filled(tmp_path, wanted, memory)
    state, shop, plain, saved = polib.pofile(text)
    assert (state.msgstr, saved.msgstr, done.from_memory) == ("Offen", SAVED[1], 2)
    assert (state.fuzzy, state.tcomment) == (True, "manyways: From the memory (100%).")
    assert all("Suggestion (100%): Open → Auf" in one.tcomment for one in (shop, plain))


def test_a_file_reuses_its_reviewed_translations_in_its_own_register(tmp_path):
    content = catalogue(
        ("You have 3 new messages.", "Du hast 3 neue Nachrichten."),
        ("You have 8 new messages.", ""),
        ("It costs 8 euros.", ""),
        (SAVED[0], ""),
    )
    content += '#, fuzzy\nmsgid "It costs 3 euros."\nmsgstr "Es kostet 3 Euro."\n'
    text, done = filled(tmp_path, content, catalogue(SAVED))
    assert (polib.pofile(text)[1].msgstr, done.from_memory) == ("Du hast 8 neue Nachrichten.", 1)


@pytest.mark.parametrize("shown", ["%d ", "%(n)d / %(all)d ", ""])
def test_each_plural_form_comes_from_its_own(tmp_path, shown):
    forms = [shown + word for word in ("новый файл", "новых файла", "новых файлов")]

    def plural(targets):
        entry = f'#, python-format\nmsgid "{shown}new file"\nmsgid_plural "{shown}new files"\n'
        rows = (f'msgstr[{at}] "{target}"\n' for at, target in enumerate(targets))
        return catalogue(header=f"Language: ru\\n{RUSSIAN}") + entry + "".join(rows)

    text, done = filled(tmp_path, plural([""] * 3), plural(forms), langs="en-ru")
    assert (list(polib.pofile(text)[0].msgstr_plural.values()), done.from_memory) == (forms, 1)


def test_codes_of_tmx_become_those_of_xliff_and_html_and_text_stays_text(tmp_path):
    bold = '<bpt i="1" x="1">&lt;b></bpt>{}<ept i="1">&lt;/b></ept>'
    (memory := tmp_path / "m.tmx").write_text(
        '<tmx version="1.4"><header srclang="en-GB"/><body><tu>'
        f'<tuv xml:lang="en-GB"><seg>Buy {bold.format("salt")} &amp; oil</seg></tuv>'
        f'<tuv xml:lang="de-DE"><seg>{bold.format("Salz")} &amp; Öl kaufen</seg></tuv>'
        "</tu></body></tmx>",
        encoding="utf-8",
    )
    xliff = (
        '<xliff version="1.2"><file source-language="en-US" target-language="de"><body>'
        '<trans-unit id="1"><source>Buy <g id="7">salt</g> &amp; oil</source></trans-unit>'
        "</body></file></xliff>"
    )
    text, _ = translated(tmp_path, "a.xlf", xliff, manyways.Translator(Recording()), memory=memory)
    assert '<g id="7">Salz</g> &amp; Öl kaufen</target>' in text
    assert etree.fromstring(text.encode()).find(".//target").get("state-qualifier") == "exact-match"
    page = '<p>Buy <a href="/s">salt</a> &amp; oil</p>'
    text, _ = translated(tmp_path, "a.html", page, manyways.Translator(Recording()), memory=memory)
    assert text == '<p><a href="/s">Salz</a> &amp; Öl kaufen</p>'


def test_markdown_keeps_its_own_code_and_links(tmp_path):
    memory = catalogue(("Run `a` as [shown](x.md).", "Wie [gezeigt](x.md) `a` ausführen."))
    text, _ = filled(tmp_path, "Run `b` as [shown](y.md).\n", memory, "a.md")
    assert text == "Wie [gezeigt](y.md) `b` ausführen.\n"


@pytest.mark.parametrize(
    ("stated", "wanted", "is_used"),
    [
        ("pt", "pt-BR", True),
        ("pt_BR", "pt", True),
        ("pt_PT", "pt-BR", False),
        ("zh_TW", "zh", False),
    ],
)
def test_a_memory_in_another_variety_is_refused(tmp_path, stated, wanted, is_used):
    path = tmp_path / "m.po"
    path.write_text(catalogue(("File", "Arquivo"), header=f"Language: {stated}\\n"), "utf-8")
    if is_used:
        assert open_memory(path, Languages("en", wanted)).indexes
    else:
        with pytest.raises(manyways.InputError, match="another variety"):
            open_memory(path, Languages("en", wanted))


def test_the_command_names_origins_and_counts_them(tmp_path):
    memory = tmp_path / "m.po"
    memory.write_text(catalogue(SAVED, ("Good night, all.", "Gute Nacht,\\nalle.")), "utf-8")
    (text := tmp_path / "a.txt").write_text(f"{SAVED[0]}\nGood night, all.\nHello.\n", "utf-8")
    flags = ["--model", "starter", "--memory", memory]
    result = cli("translate", text, *flags, "--format", "jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["origin"], row.get("match")) for row in rows[::2]] == [
        ("memory", 100),
        ("starter", None),
    ]
    assert (rows[1]["text"], "Lines: 3, of which 2 from the memory" in result.err) == (
        "Gute Nacht, alle.",
        True,
    )
    assert_refused(cli("translate", text, *flags, "--out", memory), "input too")
    assert_refused(cli("translate", text, *flags, "--memory", tmp_path / "no.tmx"), "no such file")


def test_the_index_is_kept_privately_until_it_or_the_memory_changes(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MANYWAYS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(index, "_WORTH_KEEPING", 0)
    path = write_tsv(tmp_path / "m.tsv", [("Red", "Rot")])

    def look_up():
        caplog.clear()
        found = Lookup(open_memory(path, EN_DE), EN_DE, 70).find(Query("Red"))
        return found.reused.text, "Indexing" in caplog.text

    assert [look_up(), look_up()] == [("Rot", True), ("Rot", False)]
    (stored,) = tmp_path.glob("cache/memories/*/index.sqlite")
    assert os.name == "nt" or not stored.stat().st_mode & 0o077
    stored.write_bytes(stored.read_bytes().replace(b"Rot", b"Tot"))
    assert look_up() == ("Rot", True)
    before = path.stat()
    write_tsv(path, [("Red", "Roh")])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert look_up() == ("Roh", True)
    monkeypatch.setattr(index, "FORMAT_VERSION", 2)
    assert look_up() == ("Roh", True)
    monkeypatch.setenv("MANYWAYS_CACHE", str(path))
    assert (look_up()[0], "cannot be kept" in caplog.text) == ("Roh", True)


def test_threads_share_a_memory(tmp_path):
    pairs = [(f"Room {n} is free.", f"Zimmer {n} ist frei.") for n in range(60)]
    lookup = Lookup(open_memory(write_tsv(tmp_path / "m.tsv", pairs), EN_DE), EN_DE, 70)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda pair: lookup.find(Query(pair[0])).reused, pairs)
    assert [(one.text, one.match) for one in found] == [(target, 100) for _, target in pairs]


def test_a_form_that_serves_no_whole_number_is_not_taken_for_the_singular(tmp_path):
    header = f"Language: ru\\n{RUSSIAN.replace('nplurals=3', 'nplurals=4')}"
    forms = ["%d овца", "%d овцы", "%d овец", "%d овечек"]

    def plural(targets):
        rows = (f'msgstr[{at}] "{target}"\n' for at, target in enumerate(targets))
        return (
            catalogue(header=header) + 'msgid "%d sheep"\nmsgid_plural "%d sheep"\n' + "".join(rows)
        )

    text, _ = filled(tmp_path, plural([""] * 4), plural(forms), langs="en-ru")
    assert list(polib.pofile(text)[0].msgstr_plural.values())[:3] == forms[:3]


def test_a_projects_folder_serves_with_one_notice_of_its_other_languages(tmp_path, caplog):
    for code, text in {"de": "Nicht gefunden", "fr": "Absent", "it": "Assente", "en": ""}.items():
        content = catalogue(("Not found", text), header=f"Language: {code}\\n")
        (tmp_path / f"{code}.po").write_text(content, "utf-8")
    row = manyways.Translator(Recording("en-de")).translate("Not found", memory=tmp_path)
    assert row.text == "Nicht gefunden"
    assert caplog.messages == [f"Files in {tmp_path} that are left out: 2, in en-fr, en-it."]
