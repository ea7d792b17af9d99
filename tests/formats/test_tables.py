import csv
import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from manyways import InputError, Pair, read_corpus, write_corpus
from tests.corpus.helpers import content, rejecting, rewritten

CLEAN = [("Hello, you.", "Hallo, du."), ("None", "NA"), ('"Go."', '"Geh", sagte er.')]
ROWS = 'Hello, you.\tHallo, du.\nNone\tNA\n"Go."\t"Geh", sagte er.\n'
SWAPPED = "".join(f"7\t{target}\t{source}\n" for source, target in CLEAN)


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_bytes(text.encode())
    return texts(tmp_path / name, **options)


def texts(path, langs="en-de", **options):
    return [(pair.source, pair.target) for pair in read_corpus(path, langs=langs, **options)]


AWKWARD = ["source", "target", "en", "de", "fr", "German", '"', '""', "\t", "\n", "\r"]
AWKWARD += [";", ",", " ", "\\t", "a", "\u2028"]
TEXT = st.lists(st.sampled_from(AWKWARD), max_size=3).map("".join)
TEXT |= st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
PAIRS = st.lists(st.tuples(TEXT, TEXT).filter(lambda pair: "".join(pair).strip()), min_size=1)


@pytest.mark.parametrize("name", ["a.tsv", "a.jsonl", "a"])
@given(pairs=PAIRS)
@example(pairs=[("source", "target"), ("a", "b")])
@example(pairs=[("title", ""), ("de", "en")])
@example(pairs=[("fr", "it")])
@example(pairs=[("a", "b"), ("de", "en")])
@example(pairs=[('"Yes."', '"Ja."')] * 3)
@example(pairs=[('"a""b"', '"source"')])
def test_what_is_written_reads_back_or_is_refused_whole(name, pairs):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        try:
            write_corpus((Pair("1", *pair) for pair in pairs), path, langs="en-de")
        except InputError:
            assert name != "a.jsonl"
            assert any(char in "\t\n\r" for pair in pairs for char in "".join(pair))
            assert not list(Path(folder).iterdir())
        else:
            assert texts(path) == pairs


@pytest.mark.parametrize("name", ["a.tsv.gz", "a.xz"])
def test_a_compressed_corpus_reads_back_or_is_refused_whole(tmp_path, name):
    with pytest.raises(InputError, match="NUL"):
        write_corpus([Pair("1", "a", "b"), Pair("2", "\0", "b")], tmp_path / name, langs="en-de")
    assert not list(tmp_path.iterdir())
    pairs = [(f"a{text}b", "grün") for text in AWKWARD if not set(text) & set("\t\n")]
    write_corpus((Pair("1", *pair) for pair in pairs), tmp_path / name, langs="en-de")
    assert texts(tmp_path / name) == pairs


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "\n\t\n" + ROWS.replace("\n", "\t\n \n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace("\n", "\r\r\n"),
        "My memory\t\nof March\n\t\n" + ROWS,
        "Source\tTARGET\n" + ROWS,
        "Client\tAcme\nExported\tMonday\nNr.\tde\ten\n" + SWAPPED,
        "Nr.\tZielsprache\tAusgangssprache\n" + SWAPPED,
        "Nr.\tAllemand\tAnglais\n" + SWAPPED,
        "Nr.\tドイツ語\t英語\n" + SWAPPED,
        "Nr.\tAustrian German\tBritish English\n" + SWAPPED,
        "Nr.\tÜbersetzung DE\tQuelle (en)\n" + SWAPPED,
        "My memory\t\n\nEnglish\tGerman (Austria)\n" + ROWS,
        "source\tde\ten\n" + SWAPPED,
        "Nr.\tDeutsch\tEnglisch\n" + SWAPPED,
        "Key\tGerman(de)\tEnglish(en)\n" + SWAPPED,
        "Note (de)\tSource (de-DE)\tTarget [EN]\n" + SWAPPED,
        "Key\tTarget (MT)\tSource (old)\n" + SWAPPED,
        "Notes\tTranslation\tTerm\n" + SWAPPED,
        "Original\ttarget_text\tSource segment\n" + SWAPPED,
        "Nr.\tGerman term\tEnglish term\n" + SWAPPED,
        "Nr.\tGerman translation\tEnglish original\n" + SWAPPED,
        "Source ID\tTarget DE\tSource EN\n" + SWAPPED,
        "No\ttext_de\ttext_en\n" + SWAPPED,
        "My translation\tGerman [de]\tEnglish [en]\n" + SWAPPED,
        "Key\tTranslated text\tOriginal text\n" + SWAPPED,
        "Source language\tTarget language\n" + ROWS,
        "Export\nid\tde-DE\tEN\n" + SWAPPED,
        'source;target\nHello, you.;Hallo, du.\nNone;NA\n"""Go.""";"""Geh"", sagte er."\n',
        'en,de\n"Hello, you.","Hallo, du."\nNone,NA\n"""Go.""","""Geh"", sagte er."\n',
        'Hello, you.\tHallo, du.\nNone\tNA\n"""Go."""\t"""Geh"", sagte er."\n',
        '"Hello, you."\t"Hallo, du."\n"None"\t"NA"\n"""Go."""\t"""Geh"", sagte er."\n',
        '"en"\t"de"\n"Hello, you."\t"Hallo, du."\nNone\tNA\n"""Go."""\t"""Geh"", sagte er."\n',
    ],
)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, text):
    assert read(tmp_path, "A.TSV", text) == CLEAN


HEADERS = """Original,Übersetzung Ausgangstext,Zieltext QUELLE,ZIEL Begriff,Uebersetzung
    Texte_source,Texte_cible Texto_de_origen,Traduccion Testo_originale,Traduzione Fonte,Tradução
    Brontekst,Vertaling Källtext,Måltext Tekst_źródłowy,Tłumaczenie Originál,Překlad
    Lähdeteksti,Käännös Kaynak_metin,Çeviri Исходный_текст,Перевод Πρωτότυπο,Μετάφραση
    النص_الأصلي,الترجمة מקור,תרגום 原文,译文 原文,訳文 源语言,目标语言 원문,번역 मूल,अनुवाद
    Text,Translation English,Translation Original,Deutsch msgid,msgstr sourceText,targetText"""


@pytest.mark.parametrize("header", HEADERS.split())
def test_a_header_may_be_in_the_users_language(tmp_path, header):
    source, target = header.replace("_", " ").split(",")
    for langs in ("en-de", None):
        text = f"{target},{source}\nHund,dog\n"
        assert read(tmp_path, "a.csv", text, langs=langs) == [("dog", "Hund")]


@pytest.mark.parametrize(
    "pair",
    [
        "English (USA),Englisch (USA)",
        "Source,Quelle",
        "Translation,Übersetzung",
        "German,Deutsch",
        "Text,Text",
        "word,Wort",
    ],
)
def test_a_word_that_heads_columns_may_also_be_translated(tmp_path, pair):
    for langs in ("en-de", None):
        assert len(read(tmp_path, "a.csv", f"{pair}\ndog,Hund\n", langs=langs)) == 2


CELLS = [
    ("two\nlines", "zwei\n\nZeilen"),
    ("a\tb", 'ein "Tab"'),
    ("Yes, you.", "Ja.\n"),
    ("a", "b"),
]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [[], [("Original", "Übersetzung")]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_quoted_cells_of_a_tsv_are_read_and_removed_whole(tmp_path, ending, header, quoting):
    def exported(rows):
        lines = []
        for row in header + rows:
            csv.writer(line := io.StringIO(), delimiter="\t", quoting=quoting).writerow(row)
            lines.append(line.getvalue().removesuffix("\r\n") + ending)
        return "".join(lines)

    assert read(tmp_path, "a.tsv", exported(CELLS)) == CELLS
    out = rewritten(tmp_path / "a.tsv", tmp_path / "b.tsv", rejecting("two\nlines", "Yes, you."))
    assert content(out) == exported(CELLS[1::2])


@pytest.mark.parametrize(
    "rows",
    [
        [('"Hello.', "„Hallo."), ('Bye."', "Tschüss.“")],
        [("Hello.", '"Hallo.'), ('Bye."', "Tschüss.")],
        [('"Hello.', 'Hallo."'), ("Bye.", "Tschüss.")],
        [('"Yes, you."', "„Ja, du.“")] * 3,
    ],
)
def test_quotations_in_a_corpus_are_text_even_across_lines(tmp_path, rows):
    assert read(tmp_path, "a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows)) == rows


def test_the_marks_that_excel_puts_round_a_comma_are_not_text(tmp_path):
    text = 'Go\tGeh\nI know it\t"Ich weiß, dass"\n'
    assert read(tmp_path, "a.txt", text)[1] == ("I know it", "Ich weiß, dass")
    (tmp_path / "a.txt").write_text('"Yes, you."\t"Ja, du."\n', "utf-16")
    assert texts(tmp_path / "a.txt") == [("Yes, you.", "Ja, du.")]


def test_a_tsv_quotes_the_cells_that_need_it(tmp_path):
    write_corpus([Pair("1", *pair) for pair in CELLS], tmp_path / "a.tsv")
    assert texts(tmp_path / "a.tsv") == CELLS


def test_a_space_typed_after_every_comma_is_not_text(tmp_path):
    assert read(tmp_path, "a.csv", "dog, Hund\ncat, Katze\n") == [("dog", "Hund"), ("cat", "Katze")]
    assert read(tmp_path, "a.csv", "dog, Hund\ncat,Katze\n")[0] == ("dog", " Hund")


def test_what_may_be_a_title_without_a_header_is_pointed_out(tmp_path, caplog):
    assert read(tmp_path, "a.tsv", "My memory\t\n" + ROWS)[1:] == CLEAN
    assert "a.tsv:1 fills one cell" in caplog.text


@pytest.mark.parametrize(("text", "warns"), [('"Yes, you."\t"Ja, du."\n', True), (ROWS, False)])
def test_quotation_marks_that_excel_may_have_added_are_pointed_out(tmp_path, caplog, text, warns):
    read(tmp_path, "a.tsv", f'Go\tGeh\n{text}"No, me."\t"Nein, ich."\n')
    assert ("a.tsv:2: the quotation marks" in caplog.text, len(caplog.records)) == (warns, warns)


def test_a_table_of_many_languages_needs_two_of_them_chosen(tmp_path):
    table = "key,en,de,fr\nok,Yes,Ja,Oui\n"
    for langs in (None, "en-es"):
        with pytest.raises(InputError, match=r"a.csv:1: .* en, de, fr. Choose two .* --langs"):
            read(tmp_path, "a.csv", table, langs=langs)
    assert read(tmp_path, "a.csv", table, langs=None, columns=(2, 4)) == [("Yes", "Oui")]


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.jsonl", "a.po", "a.tmx", "a.xlsx", "a"])
@pytest.mark.parametrize("text", ["a\0b", "\ud83d"])
def test_what_could_not_be_read_back_is_not_written(tmp_path, name, text):
    with pytest.raises(InputError, match="Pair 7 holds"):
        write_corpus([Pair("7", "Hi", text)], tmp_path / name, langs="en-de")
    assert not list(tmp_path.iterdir())


def test_a_leading_id_is_not_indonesian(tmp_path):
    assert read(tmp_path, "a.tsv", "id\ten\tid\n1\tHi\tHai\n", langs="en-id") == [("Hi", "Hai")]


def test_quoted_dialogue_is_text(tmp_path):
    pair = ('"Hi." "Hello."', '"Tag." "Hallo."')
    assert read(tmp_path, "a.tsv", ("\t".join(pair) + "\n") * 3) == [pair] * 3


def test_columns_pick_from_a_wider_table(tmp_path):
    assert read(tmp_path, "a.tsv", SWAPPED, columns=(3, 2)) == CLEAN


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tb\nSize:\tlarge\tTaille : grande\n", "a.tsv:2: expected 2 fields, found 3"),
        ("a.tsv", "My title\n" + ROWS, "a.tsv:1: .*title"),
        ("a.tsv", SWAPPED, "--columns"),
        ("a.tsv", "a;b\nc;d\n", "semicolons"),
        ("a.tsv", "en\tfr\n" + ROWS, "names en, fr"),
        ("a.tsv", "English\tFrench\n" + ROWS, "names English, French"),
        ("a.tsv", "Anglais\tEspagnol\n" + ROWS, "names Anglais, Espagnol"),
        ("a.tsv", "French\tTranslation\n" + ROWS, "names French, Translation"),
        ("a.tsv", "EN\tFR\n" + ROWS, "names EN, FR"),
        ("a.tsv", "Source (en)\tTarget (fr)\n" + ROWS, "header names .*fr"),
        ("a.tsv", "Client\tAcme\nde\ten\n" + ROWS, "a.tsv:2: .*a header, but row 1"),
        ("a.tsv", "\n\n", "no pairs"),
        ("a.tsv", "de\t\nHallo\t\n", "a.tsv:1: the header has de, but no other column"),
        ("a.tsv", "source\ttarget\n", "no pairs"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n{"source', "a.jsonl:2: not JSON"),
        ("a.jsonl", "[" * 100_000, "a.jsonl:1: not JSON"),
        ("a.jsonl", '["a", "b"]', "expected an object"),
        ("a.jsonl", '{"from": "a", "to": "b"}', "found .'from', 'to'"),
        ("a.jsonl", '{"source": "a", "target": 3}', "expected text"),
        ("a.jsonl", '{"source": "a", "references": []}', "expected text"),
        ("a.jsonl", '{"source": "\\ud800", "target": "b"}', "expected text"),
        ("a.en", "a\n", "is one language"),
        ("a.zip", "a\n", "not a supported format"),
        ("a.xls", "a\n", "not a supported format"),
        ("a.xlsx", "a\n", "as a workbook"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_doubtful_file_gets_its_place_and_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)


@pytest.mark.parametrize(
    "row",
    [
        '{"Source": "a", "TARGET": "b"}',
        '{"de": "b", "en": "a"}',
        '{"translation": {"en": "a", "de": "b"}, "source": "the web"}',
        '{"source": "a", "target": "b", "references": ["c"]}',
        '{"translation": {"en": "a", "de": "b"}}',
    ],
)
def test_jsonl_keys(tmp_path, row):
    assert read(tmp_path, "a.jsonl", f"\n{row}\n\n") == [("a", "b")]


def test_jsonl_keeps_ids_and_references(tmp_path):
    pairs = [Pair("menu/1", "you", "du", ("Sie", "ihr"))]
    write_corpus(pairs, tmp_path / "a.jsonl")
    assert list(read_corpus(tmp_path / "a.jsonl")) == pairs


def test_a_stray_carriage_return_does_not_misalign_two_files(tmp_path):
    (tmp_path / "a.en").write_bytes(b"Open\rthe gate.\nSit down.\n\n\n")
    (tmp_path / "a.FR-ca").write_bytes(b"Ouvrez le portail.\nAsseyez-vous.\n")
    expected = [("Open\rthe gate.", "Ouvrez le portail."), ("Sit down.", "Asseyez-vous.")]
    assert texts(tmp_path / "a", "en-fr") == expected


@pytest.mark.parametrize(("english", "german"), [(5, 2), (2, 3), (0, 1)])
def test_unequal_files_give_both_counts_and_nothing_is_written(tmp_path, english, german):
    (tmp_path / "a.en").write_text("x\n" * english)
    (tmp_path / "a.de").write_text("y\n" * german)
    with pytest.raises(InputError, match=f"has {english} lines but .* has {german}"):
        write_corpus(read_corpus(tmp_path / "a", langs="en-de"), tmp_path / "b", langs="en-de")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.de", "a.en"]
