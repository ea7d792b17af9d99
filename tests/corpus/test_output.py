import os
import tempfile
import threading
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from manyways import InputError, Pair
from manyways.corpus.output import convert, extract
from manyways.files import spooled
from manyways.formats.registry import (
    files_of,
    find_corpora,
    is_working_file,
    named_languages,
    read_pairs,
    table_header,
    write_pairs,
)
from manyways.formats.units import Reject, Trim
from tests.corpus.helpers import (
    EN_DE,
    SAMPLES,
    content,
    rejecting,
    rewritten,
    saved,
    texts,
    trimming,
)
from tests.support import TINY_FLAGS, cli, write_tsv

RICH = ["a.csv", "a.csv.gz", "a.xlsx", "a.tmx", "a.xlf.xz", "a.po"]
DELETING = ["a.tsv", "a.jsonl", "a", "a.csv", "a.xlsx", "a.tmx.gz"]

AWKWARD = ["None", "en", "source", '"', "'", "=", "-", "@", "\\", "\t", "\n", "\r", ";", ",", " "]
AWKWARD += ["<b>", "&amp;", "]]>", "_x000D_", "#N/A", "007", "#~", "sep=", "\u2028", "\x85", "😀"]
TEXT = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
PAIRS = st.lists(st.tuples(TEXT, TEXT.filter(str.strip)), min_size=1, max_size=5)
THREE = [Pair("1", "One.", "Eins. Mehr."), Pair("2", "Two.", "Drei."), Pair("3", "NA", "null")]


@pytest.mark.parametrize("name", RICH)
@settings(max_examples=25)
@given(pairs=PAIRS)
@example(pairs=[(" a", "_x000D_")])
def test_any_text_reads_back_and_survives_a_rewrite(name, pairs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        write_pairs((Pair("same <id>", *pair) for pair in pairs), path, EN_DE)
        assert named_languages(path) == EN_DE
        assert texts(path, None) == pairs
        assert texts(rewritten(path, path.with_name(f"b{name}"), lambda pair: None)) == pairs


@pytest.mark.parametrize("name", DELETING)
@settings(max_examples=10)
@given(fates=st.lists(st.sampled_from(["keep", "reject", "trim"]), max_size=8))
def test_kept_and_rejected_add_up_to_the_input(name, fates):
    fates = ["keep", *fates, "reject"]
    pairs = [(f"{fate} {at}", f"Ziel {at}") for at, fate in enumerate(fates)]
    edits = {"keep": None, "reject": Reject("no"), "trim": Trim((0, 4), (1, 6), "cut")}
    seen = []

    def decide(pair):
        seen.append(pair)
        return edits[pair.source.split()[0]]

    with tempfile.TemporaryDirectory() as folder:
        path, kept, rejected = (Path(folder, start + name) for start in ("", "k", "r"))
        write_pairs((Pair("7", *pair) for pair in pairs), path, EN_DE)
        rewritten(path, kept, decide)
        extract(path, rejected, EN_DE, None, lambda pair: "reject" in pair.source)
        assert seen == list(read_pairs(path, EN_DE))
        assert all(pair.line for pair in seen)
        assert texts(rejected) == [pair for pair in pairs if "reject" in pair[0]]
        assert texts(kept) == [
            ("trim", target[1:]) if "trim" in source else (source, target)
            for source, target in pairs
            if "reject" not in source
        ]


@pytest.mark.parametrize("name", [*DELETING, "a.po", "a.sdlxliff"])
def test_a_rewrite_is_whole_or_absent_and_may_keep_nothing(tmp_path, name):
    write_pairs(THREE, path := tmp_path / name, EN_DE)
    (folder := tmp_path / "out").mkdir()
    with pytest.raises(ZeroDivisionError):
        rewritten(path, folder / name, lambda pair: 1 / 0 if pair.source == "NA" else None)
    assert not list(folder.iterdir())
    with pytest.raises(InputError, match="an input too"):
        rewritten(path, path, rejecting())
    with pytest.raises(InputError, match="no pairs"):
        texts(rewritten(path, folder / name, lambda pair: Reject("no")))


@pytest.mark.parametrize("sample", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_convert_within_a_format_changes_nothing(tmp_path, sample):
    assert convert(sample, out := tmp_path / sample.name, EN_DE, None) == len(texts(sample))
    assert content(out) == content(sample)


def test_another_format_gets_the_survivors_and_the_files_own_languages(tmp_path):
    def decide(pair):
        return rejecting("Wait.")(pair) or trimming("Öffnen.", (0, 6))(pair)

    out = rewritten(SAMPLES / "version1.xlf", tmp_path / "a.tmx", decide, None)
    assert texts(out)[1:] == [("Open it.", "Öffnen")]
    assert named_languages(out) == ("en", "de-DE")


def test_an_extract_of_a_working_file_holds_only_the_wanted_pairs(tmp_path):
    out, skipped = tmp_path / "a.po", Counter()
    extract(SAMPLES / "messages.po", out, None, None, lambda pair: pair.is_plural_form)
    assert (len(texts(out, skipped=skipped)), skipped) == (2, {})


def test_tsv_keeps_every_other_byte(tmp_path):
    text = (
        "\ufeffTitle\r\n\r\nid\tde\ten\tnote\r\nk1\tEins. Mehr.\tOne.\tx\r\nk2\tDrei.\tTwo.\ty\r\n"
    )
    path = saved(tmp_path / "a.tsv", text)
    first = next(read_pairs(path))
    assert (first.id, first.line, first.cells) == ("k1", 4, ("k1", "Eins. Mehr.", "One.", "x"))
    assert table_header(path, EN_DE, None) == ("id", "de", "en", "note")
    out = rewritten(path, tmp_path / "b.tsv", trimming("Eins. Mehr.", (0, 5)))
    assert content(out) == text.replace(" Mehr.", "")


def test_jsonl_keeps_its_other_keys(tmp_path):
    row = '{"translation": {"EN": "One.", "de": "Eins. Mehr."}, "note": "Eins. Mehr."}\n'
    path = saved(tmp_path / "a.jsonl", row)
    out = rewritten(path, tmp_path / "b.jsonl", trimming("Eins. Mehr.", (0, 5)))
    assert content(out) == row.replace(" Mehr.", "", 1)


def test_a_folder_gives_its_corpora_in_the_languages_wanted(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / ".git").mkdir()
    for name in ("b.TSV", "sub/a.tmx.gz", "sub/train", ".git/a.tsv", "~$a.csv", "a.txt", "de.po"):
        write_pairs(THREE, tmp_path / name, EN_DE)
    write_pairs(THREE, tmp_path / "fr.po", EN_DE._replace(target="fr"))
    found = find_corpora([tmp_path, tmp_path / "a.txt"], EN_DE)
    names = ["b.TSV", "de.po", "sub/a.tmx.gz", "sub/train", "a.txt"]
    assert found == [tmp_path / name for name in names]
    assert [path.name for path in found if is_working_file(path)] == ["de.po"]
    assert [path.name for path in files_of(found[3], EN_DE)] == ["train.en", "train.de"]
    assert files_of(tmp_path / "new.gz", EN_DE)[1].name == "new.de.gz"
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="empty holds no corpus"):
        find_corpora([tmp_path / "empty"], None)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_spooled_pipe_can_be_read_twice_and_keeps_its_name(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    threading.Thread(target=saved, args=(pipe, "en,de\na,b\nc\n"), daemon=True).start()
    with spooled(pipe) as copy:
        for _ in range(2):
            with pytest.raises(InputError, match=r"^pipe\.csv:3: "):
                texts(copy)
    assert not copy.exists()


SENTENCES = [
    ("We are planting apple trees behind the house.", "Wir pflanzen hinter dem Haus Apfelbäume."),
    ("The train leaves early in the morning.", "Der Zug fährt früh am Morgen ab."),
    ("She could not find her keys anywhere.", "Sie konnte ihre Schlüssel nirgends finden."),
]
BACKWARDS = [pair[::-1] for pair in SENTENCES]


@pytest.mark.parametrize("command", ["train", "evaluate", "check", "convert"])
@pytest.mark.parametrize(
    ("rows", "warns"), [(BACKWARDS, True), (SENTENCES, False), ([("de", "en"), *BACKWARDS], False)]
)
def test_sides_that_seem_swapped_are_pointed_out(tmp_path, command, rows, warns):
    (output := tmp_path / "output").write_text("Ja.\n" * len(SENTENCES))
    flags = {
        "train": [*TINY_FLAGS, "--updates=1", "--out", tmp_path / "model"],
        "evaluate": ["--langs=en-de", "--hypotheses", output],
        "check": ["--langs=en-de", "--detector=rules"],
        "convert": [tmp_path / "a.tmx", "--langs=en-de"],
    }
    result = cli(command, write_tsv(tmp_path / "a.tsv", rows), *flags[command])
    assert result.status == 0
    assert ("seems to be de-en, not en-de" in result.err) == warns
