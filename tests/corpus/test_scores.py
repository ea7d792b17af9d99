import csv
import io
import json
import unicodedata

import pytest

import manyways
from manyways import InputError, Pair
from manyways.corpus.scores import read_scores

ROWS = [
    ['He said "no".', "Er sagte „nein“.", "0.9"],
    ["The café is open.", "Der Zug fährt ab.", "0.25"],
]
PAIRS = [Pair(str(number), source, target) for number, (source, target, _) in enumerate(ROWS)]
PLAIN = "".join("\t".join(row) + "\n" for row in ROWS)


def from_spreadsheet(quoting, separator="\t"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(ROWS)
    return text.getvalue()


def scores(tmp_path, text):
    (path := tmp_path / "scores.tsv").write_bytes(text.encode())
    return [rating.score for _, rating in read_scores(path, PAIRS)]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        from_spreadsheet(csv.QUOTE_MINIMAL),
        from_spreadsheet(csv.QUOTE_ALL),
        PLAIN.replace("\n", "\t\n"),
        PLAIN.replace("\n", "\r"),
        "0.9\r0.25\r",
        PLAIN.replace("\t", " \t "),
        unicodedata.normalize("NFD", PLAIN),
        "\ufeffen\tde\tscore\n\n" + PLAIN.replace("0.", "0,"),
        from_spreadsheet(csv.QUOTE_MINIMAL, ","),
        "en;de;Score\n;;\n" + from_spreadsheet(csv.QUOTE_ALL, ";").replace("0.", "0,"),
        "Scores of 2026\n\nSCORE\ten\tde\tnote\n"
        + "".join(f"{c}\t{a}\t{b}\tok\n" for a, b, c in ROWS),
        "2026\nen\tde\tbicleaner\n" + PLAIN,
        "id,score\n1,0.9\n2,0.25\n",
        "id,score,remark\n1.0,0.9,fine\n2.0,0.25,odd\n",
        "Our scores\nsimilarity\n0,9\n\n0,25\n",
    ],
)
def test_scores_saved_again_by_another_program_are_the_same(tmp_path, text):
    assert scores(tmp_path, text) == [0.9, 0.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN.replace("\t", " "), ":1: expected a score"),
        ("score\tid\nn/a\t1\n0.5\t2\n", ":2: expected a score"),
        ("id\n1\n2\n", "last column holds ids"),
        ("Our scores\nsimilarity;ID\n0,9;1\n0,25;2\n", "last column holds ids"),
        ("1,90\n2,20\n3,70\n", "a row's number and its score"),
        ("id,score\n7,0.25\n6,0.9\n", ":3 has the id 6, where pair 1 is due"),
        (PLAIN.replace("open", "shut"), ":2 was made from another corpus"),
    ],
)
def test_scores_that_cannot_be_used_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        scores(tmp_path, text)


def test_named_rows_must_be_the_pairs_own(tmp_path):
    pairs = [Pair("save", "Save", "Sichern", line=2), Pair("open", "Open", "Öffnen", line=3)]
    (path := tmp_path / "scores.csv").write_text("id,score\nsave,1\nopen,0\n")
    assert [rating.score for _, rating in read_scores(path, pairs)] == [1, 0]
    with pytest.raises(InputError, match="id save, where pair open is due"):
        list(read_scores(path, pairs[::-1]))


def test_a_score_for_an_untranslated_row_with_a_key_is_passed_over(tmp_path):
    rows = [("a.open", "Open", "Öffnen", 0.9), ("a.new", "New", "", 0), ("a.end", "End", "Ende", 1)]
    (corpus := tmp_path / "strings.csv").write_text(
        "key,en,de\n" + "".join(f"{','.join(row[:3])}\n" for row in rows), "utf-8"
    )
    fields = "id", "source", "target", "score"
    lines = (json.dumps(dict(zip(fields, row, strict=True))) + "\n" for row in rows)
    (scores := tmp_path / "scores.jsonl").write_text("".join(lines))
    scored = read_scores(scores, manyways.read_corpus(corpus))
    assert [(pair.id, rating.score) for pair, rating in scored] == [("a.open", 0.9), ("a.end", 1)]
