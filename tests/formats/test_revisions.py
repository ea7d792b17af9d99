"""A person's revision goes into every format, with its codes, and nothing else changes."""

import random
from dataclasses import replace

import pytest
from lxml import etree

from manyways.corpus.output import rewrite
from manyways.formats.registry import read_pairs, write_pairs
from manyways.formats.units import Code, Pair, Reject, Revision
from manyways.text.diff import moved_offsets
from manyways.text.languages import Languages

EN_DE = Languages("en", "de")
XLIFF = """<xliff version="1.2"><file source-language="en" target-language="de"><body>
<trans-unit id="1"><source>Open <g id="1">this <g id="2">big</g></g> file<x id="3"/> now</source>
<target state="needs-review-translation">{}</target></trans-unit></body></file></xliff>"""
TMX = """<tmx version="1.4"><header srclang="en"/><body><tu>
<tuv xml:lang="en"><seg><bpt i="1" x="1">&lt;b></bpt>A<ept i="1">&lt;/b></ept> <bpt i="2" x="2"
>&lt;i></bpt>B<ept i="2">&lt;/i></ept></seg></tuv>
<tuv xml:lang="de"><seg><bpt i='1' x='2'>&lt;i></bpt>B<ept i='1'>&lt;/i></ept> A</seg></tuv>
</tu></body></tmx>"""


def read(path):
    return list(read_pairs(path, EN_DE, for_checking=True))


def revised(path, decide):
    out = path.with_stem("out")
    rewrite(path, out, EN_DE, None, decide, for_checking=True)
    return out


def with_target(text, *codes):
    return lambda pair: replace(Revision.of(pair), target=text, target_codes=codes)


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx", ".jsonl", ".tmx", ".po", ".xlf", ""])
def test_only_the_revised_pair_changes(tmp_path, suffix):
    texts = [("One", "Eins"), ("Two", "Drei"), ("Four", "Vier")]
    write_pairs(
        [Pair(source, source, one) for source, one in texts], tmp_path / f"c{suffix}", EN_DE
    )
    new = '=Zwei & <b> "😀"'
    out = revised(
        tmp_path / f"c{suffix}", lambda p: with_target(new)(p) if "T" in p.source else None
    )
    assert [pair.target for pair in read(out)] == ["Eins", new, "Vier"]


def test_codes_go_where_they_are_put_and_markers_stay(tmp_path):
    path, chance = tmp_path / "in.xlf", random.Random(0)
    targets = [
        "Nichts",
        'Öffne <mrk mtype="term">die <g id="1">große</g></mrk><!-- c --> Datei<x id="3"/>',
        '<mrk mtype="x"><g id="1">Öffne <g id="2"><mrk mtype="y">die</mrk></g></g> Datei</mrk>',
    ]
    orders = ["", "<3/>", "<1> </1>", "<2> <3/> <1> </1> </2>", "<3/> <2> </2> <1> </1>"]
    for _ in range(60):
        path.write_text(XLIFF.format(target := chance.choice(targets)), "utf-8")
        text = " ".join(chance.choices(["Öffne", "die", "Datei", "<&>"], k=chance.randint(1, 5)))
        names = chance.choice(orders).split()
        offsets = sorted(chance.choices(range(len(text) + 1), k=len(names)))
        codes = tuple(map(Code, offsets, names))
        [before], [after] = read(path), read(out := revised(path, with_target(text, *codes)))
        assert (after.target, after.target_codes, after.check_only) == (text, codes, None)
        assert (after.source, after.source_codes) == (before.source, before.source_codes)
        for marker in ("<mrk", "<!--"):
            assert out.read_text("utf-8").count(marker) == target.count(marker)


def test_a_marker_keeps_to_its_word(tmp_path):
    (path := tmp_path / "in.xlf").write_text(XLIFF.format("Nun <mrk mtype='term'>Datei</mrk> auf"))
    out = revised(path, with_target("Mach jetzt die Datei auf"))
    assert "Mach jetzt die <mrk mtype='term'>Datei</mrk> auf" in out.read_text()


def test_a_code_copied_from_the_source_gets_a_number_of_its_own(tmp_path):
    (path := tmp_path / "in.tmx").write_text(TMX)
    codes = Code(0, "<2>"), Code(1, "</2>"), Code(2, "<1>"), Code(3, "</1>")
    out = revised(path, with_target("B A", *codes))
    assert [code[:2] for code in read(out)[0].target_codes] == [code[:2] for code in codes]
    assert etree.parse(out).xpath("//tuv[2]//@i") == ["1", "1", "2", "2"]
    assert "<bpt i='1' x='2'>&lt;i></bpt>B" in out.read_text()


@pytest.mark.parametrize(
    ("other", "is_fuzzy"), [(None, True), (Reject("wrong"), True), (Revision("a", "x"), False)]
)
def test_an_entry_is_no_longer_fuzzy_once_all_its_forms_are_revised(tmp_path, other, is_fuzzy):
    entry = '#, fuzzy\nmsgid "a"\nmsgid_plural "b"\nmsgstr[0] "x"\nmsgstr[1] "y"\n'
    (path := tmp_path / "in.po").write_text(entry)
    out = revised(path, lambda pair: with_target("z")(pair) if pair.target == "y" else other)
    assert [(p.target, bool(p.check_only)) for p in read(out)] == [(t, is_fuzzy) for t in "xz"]


def test_moved_offsets_keep_their_order_and_bounds():
    chance = random.Random(0)
    for _ in range(200):
        old, new = ("".join(chance.choices("ab .", k=chance.randint(1, 12))) for _ in range(2))
        moved = moved_offsets(old, new, range(len(old) + 1))
        assert moved == sorted(moved) and (moved[0], moved[-1]) == (0, len(new))
        assert moved_offsets(old, old, range(len(old))) == list(range(len(old)))
