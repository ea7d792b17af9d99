import gzip

import pytest

from manyways.translation.result import FORMATTERS, Alternative, Translation
from tests.support import assert_refused, cli, spawn

MOSES = """\
0 ||| Kannst du mir helfen ?  ||| LM0= -20.1 WordPenalty0= -5 ||| -101.5 ||| 0-0 1-1
0 ||| Können S@@ ie mir helfen ?  ||| LM0= -24.3 WordPenalty0= -5 ||| -140.25 ||| 0-0 1-1
1 ||| Es regnet .  ||| LM0= -9 WordPenalty0= -3 ||| -12 ||| 0-0
1 ||| Es regnet , weißt du .  ||| LM0= -30 WordPenalty0= -6 ||| -13 ||| 0-0
"""
FORMAL = "Können S@@ ie mir helfen ?\nEs regnet .\n"


def nbest(*candidates):
    return "".join(f"{at} ||| {text} ||| x= 0 ||| {total}\n" for at, text, total in candidates)


@pytest.fixture
def rerank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, formality="formal", langs="en-de", source=None):
        (tmp_path / "list").write_bytes(text.encode())
        if source is not None:
            (tmp_path / "source").write_text(source, encoding="utf-8")
            flags = (*flags, "--source", "source")
        return cli("rerank", "list", "--langs", langs, "--formality", formality, *flags)

    return run


def test_each_register_is_chosen_with_no_settings(rerank):
    assert rerank(MOSES) == (0, FORMAL, "")
    assert rerank(MOSES, formality="Informal").out == "Kannst du mir helfen ?\nEs regnet .\n"
    assert rerank("\ufeff" + MOSES.replace("\n", "\r\n\r\n")).out == FORMAL
    assert rerank("") == (0, "", "")


def test_compressed_standard_input_is_read():
    flags = "--langs", "en-de", "--formality", "formal"
    assert spawn("rerank", "-", *flags, stdin=gzip.compress(MOSES.encode())) == (0, FORMAL, "")


def test_our_own_lists_come_back_as_translate_would_print_them(rerank):
    rows = [
        Translation("", "Bist du da?", -0.1, (Alternative("Sind Sie ||| da &amp; wach?", -0.9),)),
        Translation("", "", 0.0),
        Translation("", "Es regnet.", -0.9, (Alternative("Es gießt.", -0.8),)),
    ]
    text = "".join(FORMATTERS["nbest"](index, row) for index, row in enumerate(rows))
    assert rerank(text) == (0, "Sind Sie ||| da &amp; wach?\n\nEs regnet.\n", "")


def test_the_nbest_format_adds_a_feature_and_keeps_every_field(rerank):
    marian = "5 ||| Bist du da? ||| 0-0 1-1 ||| F0= -4 ||| -1\n5 ||| Sind Sie da? ||| 0-1 ||| F0= -8 ||| -2\n"  # noqa: E501
    assert rerank(marian, "--format", "nbest", "--set", "weight=3").out.splitlines() == [
        "5 ||| Sind Sie da? ||| 0-1 ||| F0= -8 Formality0= 0.000000 ||| -2.000000",
        "5 ||| Bist du da? ||| 0-0 1-1 ||| F0= -4 Formality0= -2.000000 ||| -7.000000",
    ]
    reordered = rerank(MOSES, "--format", "nbest").out
    assert reordered.count(" ||| 0-0") == 4
    assert rerank(reordered, "--set", "weight=0").out == FORMAL  # the new totals hold the order


def test_a_weight_means_the_same_for_summed_and_normalised_totals(rerank):
    def choice(features, totals, *flags):
        lines = zip(["Bist du da?", "Sind Sie da?"], features, totals, strict=True)
        text = "".join("0 ||| {} ||| {} ||| {}\n".format(*line) for line in lines)
        return [rerank(text, f"--set=weight={weight}", *flags).out for weight in (0.4, 0.6)]

    expected, sums = ["Bist du da?\n", "Sind Sie da?\n"], ["F0= -4", "F0= -8"]
    assert choice(sums, [-1, -2]) == choice(sums, [-4, -8]) == expected
    assert choice(["d: 0 w: -3"] * 2, [-4, -8]) == expected
    assert choice(["x= 0"] * 2, [-4, -8], "--set=normalised=false") == expected


def test_a_miss_gets_a_warning_and_a_neutral_line_none(rerank):
    result = rerank(nbest((0, "Es regnet.", -1), (1, "Bist du da?", -1), (1, "Bist du hier?", -2)))
    assert result.out == "Es regnet.\nBist du da?\n"
    assert result.err == (
        "warning: list, id 1: no candidate is formal, and the chosen one is informal.\n"
    )


def test_ids_may_skip_and_start_anywhere(rerank):
    text = nbest((7, "Eins.", -1), (9, "Drei.", -1))
    assert rerank(text) == (0, "Eins.\n\nDrei.\n", "warning: list, id 8: no candidates.\n")
    assert rerank(text, "--set", "first_id=6").out == "\nEins.\n\nDrei.\n"
    assert rerank(text, source="One.\n\nThree.\n\n") == (0, "Eins.\n\nDrei.\n\n", "")


def test_the_source_settles_lower_cased_pronouns(rerank):
    texts = ["du hast recht .", "das stimmt .", "sie haben recht ."]
    text = nbest(*((at, one, -rank) for at in (1, 2) for rank, one in enumerate(texts)))
    result = rerank(text, source="you are right .\nthey are right .\n")
    assert result.out.splitlines() == [texts[2], texts[1]]


@pytest.mark.parametrize(("source", "count"), [("One.\n", 1), ("One.\nTwo.\n\nFour.\nFive.\n", 5)])
def test_a_source_of_another_length_is_refused_with_both_counts(rerank, source, count):
    assert_refused(rerank(MOSES, source=source), "list has 2 ids", f"source has {count} lines")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("Es regnet.", "4 fields, found 1"),
        ("2 ||| Ja. ||| -1", "4 fields, found 3"),
        ("two ||| Ja. ||| x= 0 ||| -1", "the id 'two'"),
        ("2 ||| Ja. ||| x= 0 ||| -1,5", "total score"),
        ("2 ||| Ja. ||| x= 0 ||| nan", "total score"),
        ("2 ||| Ja ||| nein. ||| x= 0 ||| -1", "not escaped"),
        ("0 ||| Ja. ||| x= 0 ||| -1", "sorted by id"),
        ("99999999999 ||| Ja. ||| x= 0 ||| -1", "skips more than"),
    ],
)
def test_a_malformed_line_is_reported_by_number_and_nothing_is_written(
    rerank, tmp_path, line, phrase
):
    assert_refused(rerank(f"{MOSES}\n{line}\n", "--out", "best.txt"), "list:6:", phrase)
    assert not (tmp_path / "best.txt").exists()


def test_english_is_refused_until_it_has_word_vectors(rerank, tmp_path):
    text = nbest((0, "We buy it .", -0.3), (0, "We purchase it .", -0.4), (0, "We grab it .", -0.5))
    assert_refused(rerank(text, langs="de-en"), "English has no markers", "labeller=lexical")
    vectors = "at 0 1\nbuy 0.1 1\npurchase 1 0.2\ngonna -1 0.1\ngrab -1 0.3\n"
    (tmp_path / "Vectors.txt").write_text(vectors, encoding="utf-8")
    for formality, word in [("formal", "purchase"), ("informal", "grab")]:
        result = rerank(text, "--set=vectors=Vectors.txt", langs="de-en", formality=formality)
        assert result == (0, f"We {word} it .\n", "")


def test_bad_usage_is_refused(rerank):
    assert_refused(rerank(MOSES, "--out", "list"), "is an input too")
    assert_refused(rerank(MOSES, "--set", "weight=-1"), "Setting weight")
    assert_refused(rerank(MOSES, "--set", "wieght=1"), "Did you mean weight?")
