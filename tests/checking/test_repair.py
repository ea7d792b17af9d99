import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyways
from manyways.checking.repair import span_scores
from tests.divergence.corpora import ENCODER, EXTRA, LANGS, PADDED, RIGHT, UNRELATED, invented
from tests.support import assert_refused, cli, read_jsonl, write_tsv


def texts(path):
    return [(pair.source, pair.target) for pair in manyways.read_corpus(path)]


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 99))
def test_span_scores_are_those_of_brute_force(rows, columns, seed):
    matches = np.random.default_rng(seed).normal(size=(rows, columns))
    sources, targets = (list(itertools.combinations(range(n + 1), 2)) for n in (rows, columns))
    blocks = [[matches[slice(*i), slice(*j)] for j in targets] for i in sources]
    expected = [[block.max(1).sum() + block.max(0).sum() for block in row] for row in blocks]
    np.testing.assert_allclose(span_scores(matches, sources, targets), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["lexical", "tagger"])
def test_added_sentences_are_trimmed_from_any_edge_and_right_pairs_stay(fitted, tmp_path, name):
    right, extras = invented(80, seed=6), invented(40, seed=7)
    padded = []
    for at, (pair, extra) in enumerate(zip(right, extras, strict=False)):
        side, parts = at % 2, list(pair)
        parts[side] = " ".join([pair[side], extra[side]][:: 1 if at % 4 < 2 else -1])
        padded.append(tuple(parts))
    corpus, out = write_tsv(tmp_path / "in.tsv", padded + right[40:]), tmp_path / "out.tsv"
    done = manyways.clean(corpus, out=out, detector=fitted(name), repair=True)
    changes = read_jsonl(done.changes.read_text(encoding="utf-8"))
    assert len(changes) == done.repaired and all(row["line"] <= 40 for row in changes)
    assert len({*texts(out)} & {*right[:40]}) >= 0.8 * done.repaired >= 16


def test_a_repair_is_recorded_and_an_unrelated_pair_is_beyond_it(tmp_path):
    corpus, out = write_tsv(tmp_path / "in.tsv", [*RIGHT, PADDED, UNRELATED]), tmp_path / "out.tsv"
    result = cli("clean", corpus, "--langs=en-de", "--encoder", ENCODER, "--out", out, "--repair")
    assert "6 read, 5 kept, 1 rejected" in result.err and "Repaired: 1" in result.err
    assert texts(out) == [*RIGHT, (PADDED[0], "Wir pflanzen Apfelbäume.")]
    (change,) = read_jsonl((tmp_path / "out.tsv.repairs.jsonl").read_text(encoding="utf-8"))
    assert change["before"]["target"] == f"{change['after']['target']} {EXTRA}"


def test_a_repair_hides_no_fault_and_cuts_no_abbreviation(tmp_path):
    faulty = [
        ("Take them with water. Take 2 a day.", "Nimm sie mit Wasser. Nimm 20 am Tag."),
        ("Welcome back! You have {count} messages.", "Willkommen zurück! Du hast {n} Nachrichten."),
        ("The file could not be opened: %s", "Die Datei konnte nicht geöffnet werden"),
        ("I am seeing Dr. Smith and his wife in the old town hall.", "Ich gehe zum Doktor."),
    ]
    corpus = write_tsv(tmp_path / "in.tsv", faulty)
    done = manyways.clean(
        corpus, langs="en-de", out=tmp_path / "out.tsv", encoder=ENCODER, repair=True
    )
    assert (done.repaired, done.rejected) == (0, 4)


def test_a_working_files_source_is_never_trimmed(fitted, tmp_path):
    (a, x), (b, y), (c, z) = invented(3, seed=8)
    entries = [(f"{a} {c}", x), (b, f"{y} {z}")]
    corpus, out = tmp_path / "in.po", tmp_path / "out.po"
    corpus.write_text("\n".join(f'msgid "{s}"\nmsgstr "{t}"\n' for s, t in entries))
    done = manyways.clean(corpus, langs=LANGS, out=out, detector=fitted("lexical"), repair=True)
    assert (done.repaired, done.rejected) == (1, 1)
    written = out.read_text()
    assert f'msgid "{a} {c}"' in written and f'msgstr "{y}"' in written
    assert f'removed "{z}"' in written and written.count("fuzzy") == 2


def test_a_detector_that_marks_no_words_cannot_repair(tmp_path):
    corpus = write_tsv(tmp_path / "in.tsv", RIGHT)
    result = cli("clean", corpus, "--out", tmp_path / "o.tsv", "--detector=pairwise", "--repair")
    assert_refused(result, "marks no words", "meaning")
