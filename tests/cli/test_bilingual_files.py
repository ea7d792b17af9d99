"""What `check` and `clean` make of drafts, variants, inline codes and protected text."""

import io
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

import manyways
from manyways.corpus.scores import read_score_columns
from tests.formats.helpers import speaking
from tests.formats.test_xliff import END_NO, NO, segment, studio, unit, version1, version2
from tests.support import assert_refused, cli, read_jsonl

RULES = ["--langs=en-de", "--detector=rules"]
DONE = ("The door is open.", "Die Tür ist offen.")
DRAFT = ("The window is shut.", "Das Fenster ist zu.")
WRONG = ("Take 3 tablets.", "Nimm 8 Tabletten.")
ROWS = [(DRAFT, True), (DONE, False), (WRONG, True)]
HEADER = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'


def catalogue(rows):
    flags = {True: "#, fuzzy\n", False: ""}
    return HEADER + "".join(f'{flags[f]}msgid "{s}"\nmsgstr "{t}"\n\n' for (s, t), f in rows)


def xliff1(rows, draft="needs-adaptation"):
    states = {True: draft, False: "final"}
    targets = ((s, f'<target state="{states[f]}">{t}</target>') for (s, t), f in rows)
    return version1("\n".join(unit(*sides) for sides in targets))


def xliff2(rows):
    states = {True: ' state="initial"', False: ' state="final"'}
    sides = ((f"<source>{s}</source><target>{t}</target>", states[f]) for (s, t), f in rows)
    return version2("\n".join(segment(*each) for each in sides))


def sdlxliff(rows):
    return studio(*((s, t, ' conf="Draft"' if f else ' conf="Translated"') for (s, t), f in rows))


WORKING_FILES = {
    "a.po": catalogue(ROWS),
    "a.xlf": xliff1(ROWS),
    "guessed.xlf": xliff1(ROWS, "needs-translation"),
    "a.xlf2": xliff2(ROWS),
    "a.sdlxliff": sdlxliff(ROWS),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=WORKING_FILES)
def working(request):
    return saved(request.param, WORKING_FILES[request.param])


def saved(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def content(name):
    return Path(name).read_text(encoding="utf-8")


def texts(name):
    return [(pair.source, pair.target) for pair in manyways.read_corpus(name, langs="en-de")]


def verdicts(name, langs="en-de"):
    return list(manyways.check(name, langs=langs, detector="rules"))


def memory(*units):
    """Each unit is a list of codes and texts."""
    body = "\n".join(
        "<tu>" + "".join(f'<tuv xml:lang="{c}"><seg>{t}</seg></tuv>' for c, t in each) + "</tu>"
        for each in units
    )
    return saved("a.tmx", f'<tmx><header srclang="en"/><body>\n{body}</body></tmx>')


def variants(name):
    units = etree.parse(name).iter("tu")
    return [each.xpath("tuv/@xml:lang") for each in units]


def test_drafts_are_checked_but_never_pass_for_finished_pairs(working):
    assert [each.divergent for each in verdicts(working)] == [False, False, True]
    assert cli("check", working, *RULES, "--fail-on=numbers").status == 1
    cli("convert", working, "converted.tsv")
    result = cli("clean", working, *RULES, "--out=o.tmx", "--rejected=r.tsv", "--scores-out=s.txt")
    assert texts(working) == texts("converted.tsv") == texts("o.tmx") == [DONE]
    assert texts("r.tsv") == [WRONG] and content("s.txt").split() == ["1.0"]
    assert "o.tmx leaves out 1 " in result.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.po", catalogue([((WRONG[0], ""), False)])),
        ("a.xlf", version1(unit(WRONG[0]))),
        ("a.xlf2", version2(segment(f"<source>{WRONG[0]}</source>"))),
        ("a.sdlxliff", studio((WRONG[0], "", ""))),
    ],
    ids=range(4),
)
def test_what_translate_filled_is_checked(name, text):
    model = speaking(lambda _: [WRONG[1]])
    manyways.translate_document(saved(name, text), out=f"out-{name}", model=model)
    result = cli("check", f"out-{name}", *RULES)
    assert "numbers differ" in result.out and "1 fuzzy" in result.out


def test_a_target_that_starts_as_a_copy_is_untranslated_and_no_fault():
    rows = [((DRAFT[0], DRAFT[0]), True), (DONE, False)]
    for text in (xliff1(rows, "new"), xliff2(rows)):
        assert "Not checked: 1 untranslated" in cli("check", saved("a.xlf", text), *RULES).out


def test_a_detector_learns_nothing_from_drafts():
    rows = [((f"Open door {n}.", f"Öffne Tür {n}."), n >= 7) for n in range(300)]
    result = cli("check", saved("a.po", catalogue(rows)), "--detector=lexical")
    assert_refused(result, "Found 7 different pairs")


def test_cleaning_again_renews_the_note(working):
    cli("clean", working, *RULES, "--out", f"1-{working}")
    cli("clean", f"1-{working}", *RULES, "--out", f"2-{working}")
    assert content(f"1-{working}") == content(f"2-{working}") != content(working)
    cli("clean", f"2-{working}", "--scores", saved("s", "1\n1\n0.25"), "--out", f"3-{working}")
    (error,) = (
        found for one in manyways.check(working, detector="rules") for found in one.findings
    )
    before, after = f"numbers differ (score 0.09): {error.message}", "low score (score 0.25)"
    assert content(f"3-{working}") == content(f"1-{working}").replace(before, after)


def test_a_draft_keeps_the_state_that_says_what_it_needs():
    cli("clean", saved("a.xlf", xliff1(ROWS)), *RULES, "--out=b.xlf")
    assert content("b.xlf").count('state="needs-adaptation"') == 2


@pytest.mark.parametrize("row_format", ["jsonl", "tsv"])
def test_the_rows_of_a_check_serve_clean(working, row_format):
    saved("s", cli("check", working, *RULES, "--format", row_format).out)
    done = manyways.clean(working, out=f"out-{working}", scores="s")
    assert (done.kept, done.rejected) == (2, 1)


def test_the_rows_of_a_check_serve_training(working):
    saved("s", cli("check", working, *RULES, "--format=jsonl").out)
    assert read_score_columns([Path("s")], manyways.read_corpus(working)).tolist() == [[1]]


@pytest.mark.parametrize(
    "scores", ["0.1", f'{{"source": "{DONE[0]}", "score": 0.1, "format_version": 1}}']
)
def test_scores_that_pass_over_the_drafts_serve_clean(working, scores):
    done = manyways.clean(working, out=f"o-{working}", scores=saved("s", scores), rejected="r.tsv")
    assert (done.kept, done.rejected, sum(done.skipped.values())) == (0, 1, 2)
    assert texts("r.tsv") == [DONE] and content(f"o-{working}").count("low score") == 1


PRICE, RIGHT, FALSE = "It costs 12 euros.", "Es kostet 12 Euro.", "Es kostet 99 Euro."


@pytest.mark.parametrize("langs", ["en-de", "de-en", None])
def test_every_variant_is_checked_and_only_the_faulty_one_goes(langs):
    name = memory(
        [("en", PRICE), ("de-DE", RIGHT), ("de-CH", FALSE)],
        [("en", PRICE), ("de-DE", FALSE), ("de-CH", RIGHT)],
        [("en", PRICE), ("de-DE", FALSE), ("de-CH", FALSE)],
        [("en", DONE[0]), ("de-DE", DONE[1]), ("de-CH", DONE[1])],
    )
    found = verdicts(name, langs)
    assert [each.divergent for each in found] == [0, 1, 1, 0, 1, 1, 0, 0]
    assert len({each.pair.id for each in found}) == 8
    manyways.clean(name, langs=langs, detector="rules", out="o.tmx", rejected="r.tmx")
    assert variants("o.tmx") == [["en", "de-DE"], ["en", "de-CH"], ["en", "de-DE", "de-CH"]]
    assert variants("r.tmx") == variants(name)[:3]


def test_a_further_source_goes_only_if_its_translation_is_sound():
    other = "It costs 55 euros."
    name = memory(
        [("en", PRICE), ("en-GB", other), ("de", RIGHT)],
        [("en", PRICE), ("en-GB", PRICE), ("de", FALSE)],
    )
    cli("clean", name, *RULES, "--out=o.tmx")
    assert variants("o.tmx") == [["en", "de"], ["en", "en-GB"]]


def test_the_summaries_count_each_code():
    name = memory([("en", PRICE), ("de-DE", RIGHT), ("DE-ch", FALSE)])
    out = cli("check", name, *RULES, "--report=r.html").out
    assert "en:de-CH: 1 checked, 1 divergent" in out and "en:de-DE: 1 checked, 0 divergent" in out
    assert "de-CH  Es kostet" in out and "en → de-CH" in content("r.html")
    assert "en:de-CH: 1 read, 1 rejected" in cli("clean", name, *RULES, "--out=o.tmx").err
    assert texts(name) == [(PRICE, RIGHT)]


def _grouped(kind):
    """Two units of three pairs each, and one of a single pair."""
    if kind == "po":
        forms = "".join(f'msgstr[{n}] "t{n}"\n' for n in range(3))
        entries = "".join(f'msgid "{s}"\nmsgid_plural "{s}s"\n{forms}\n' for s in "ab")
        return saved("a.po", f'{HEADER}{entries}msgid "c"\nmsgstr "t"\n')
    if kind == "tmx":
        targets = [(f"de-{region}", region) for region in ("DE", "AT", "CH")]
        return memory(*([("en", s), *targets] for s in "ab"), [("en", "c"), ("de", "t")])
    marks = "".join(f'<mrk mtype="seg" mid="{n}">#{n}</mrk>' for n in range(3))
    sides = f"<seg-source>{marks}</seg-source><target>{marks}</target>"
    units = [unit(s, sides.replace("#", s)) for s in "ab"]
    return saved("a.xlf", version1("".join([*units, unit("c", "<target>t</target>")])))


@pytest.mark.parametrize("kind", ["po", "xlf", "tmx"])
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kept=st.lists(st.booleans(), min_size=6, max_size=6), converts=st.booleans())
def test_the_scores_written_are_those_of_the_output(kind, kept, converts):
    scores = saved("s", "\n".join(str(int(each)) for each in [*kept, True]))
    out = "o.tsv" if converts else f"o.{kind}"
    manyways.clean(_grouped(kind), langs="en-de", scores=scores, out=out, scores_out="o.jsonl")
    pairs = manyways.read_corpus(out, langs="en-de")
    assert read_score_columns([Path("o.jsonl")], pairs).tolist() == [[1]] * len(texts(out))
    assert len(read_jsonl(content("o.jsonl"))) == len(texts(out))


def shown(name, **options):
    checked = manyways.check(name, langs="en-de", detector="rules", **options)
    checked.print_summary(stream := io.StringIO())
    return stream.getvalue()


BOLD = '<bpt i="1">&lt;b&gt;</bpt>{}<ept i="1">&lt;/b&gt;</ept>'


@pytest.mark.parametrize(
    ("source", "target", "marks"),
    [
        (f"Press {BOLD.format('Save')} now.", "Speichern drücken.", ["<b>", "</b>"]),
        (f'{BOLD.format("Hi")} <ph x="1">{{user}}</ph>', BOLD.format("Hallo"), ["{user}"]),
        ('Hi <ph x="1">{a}</ph>', 'Hallo <ph x="2">{b}</ph>', ["{a}", "{b}"]),
        ('Hi <ph x="1">{a}</ph>', 'Hallo <ph x="2">{a}</ph>', ["<1/>", "<2/>"]),
        ("Stop.", 'Halt.<ph x="1"/>', ["<1/>"]),
        (BOLD.format("3 days"), BOLD.format("8 Tage"), ["3", "8"]),
        (BOLD.format("Go on ") * 99 + '<ph x="1">!</ph>', BOLD.format("Weiter ") * 99, ["!"]),
    ],
    ids=range(7),
)
def test_the_odd_code_is_what_is_marked(source, target, marks):
    out = shown(memory([("en", source), ("de", target)]))
    assert re.findall(r"\[\[(.*?)\]\]", out) == marks


def test_codes_stand_in_place_with_the_markup_that_xliff_keeps_for_them():
    data = '<originalData><data id="s">[i]</data><data id="e">[/i]</data></originalData>'
    italic = '<pc id="1" dataRefStart="s" dataRefEnd="e">{}</pc>'.format
    sides = f'<source>{italic("Hi")}, <ph id="2" disp="NAME"/>!</source><target>{italic("Hallo")}!'
    name = saved("a.xlf", version2(f"<unit>{data}<segment>{sides}</target></segment></unit>"))
    assert "[i]Hi[/i], [[NAME]]!" in shown(name) and "[i]Hallo[/i]!" in shown(name)


MOTTO = "We are open to all the people who want to learn with us"
KEPT, FREE = ('<mrk id="1" translate="no">{}</mrk>', '<mrk id="1" translate="yes">{}</mrk>')


@pytest.mark.parametrize(
    ("outer", "sides", "reasons"),
    [
        ("", [(KEPT.format(MOTTO), KEPT.format(MOTTO))], [()]),
        ("", [(f"Say {KEPT.format(MOTTO)}", f"Sag {MOTTO}")], [()]),
        ("", [(f"Say {NO}hi", f"Sag {NO}hi"), (MOTTO + END_NO, MOTTO + END_NO)], [(), ()]),
        ("", [(f"Say {NO}hi", f"Sag {NO}hi"), (f"all{END_NO}", f"alle{END_NO}")], [(), ("tags",)]),
        ("", [(f"{MOTTO} {KEPT.format('ls')}",) * 2], [("copy",)]),
        (' translate="no"', [(f"{MOTTO} {FREE.format('red')}", f"{MOTTO} rot")], [()]),
        (' translate="no"', [(MOTTO, MOTTO), (FREE.format("3 days"), "8 Tage")], [("numbers",)]),
    ],
    ids=range(7),
)
def test_protected_text_must_be_a_copy_and_other_text_must_not(outer, sides, reasons):
    segments = (f"<segment><source>{s}</source><target>{t}</target></segment>" for s, t in sides)
    name = saved("a.xlf", version2(f'<unit id="u"{outer}>{"".join(segments)}</unit>'))
    for langs in ("en-de", "de-en"):
        found = [" ".join(each.reasons) for each in verdicts(name, langs)]
        assert [tuple(re.findall("tags|copy|numbers", each)) for each in found] == reasons
        assert [bool(each) for each in found] == [bool(each) for each in reasons]
