import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways.formats.units import Code, Pair
from manyways.rules.findings import Reason
from manyways.rules.registry import Rules
from manyways.text.languages import Languages


def find(langs, source, target, **fields):
    return Rules(Languages.parse(langs)).find([Pair("1", source, target, **fields)])[0]


def reasons(*arguments, **fields):
    return [finding.reason for finding in find(*arguments, **fields)]


def blamed(*arguments, **fields):
    """Each finding's reason and side, where no words are marked."""
    found = find(*arguments, **fields)
    assert not any(finding.source_spans or finding.target_spans for finding in found)
    return [(finding.reason, finding.side) for finding in found]


def rows(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().split("\n")]


SOUND_NUMBERS = """
    en-de | It costs 1,000.5 euros. | Es kostet 1.000,5 Euro.
    en-fr | 1,000.50 | 1\u202f000,5
    en-fr | 12,345,678 | 12\u00a0345\u00a0678
    en-de | 25,000 francs | 25’000 Franken
    en-hi | 1,234,567 | 12,34,567
    en-ar | 1,250.5 | ١٬٢٥٠٫٥
    en-ja | Room 305 | ３０５号室
    en-de | 1,500 | 1500
    en-de | 2 to 4 inches | 5 bis 10 cm
    en-fr | about 1 , 000 or 2 . 5 | environ 1000 ou 2,5
    en-de | Pick 1,2,3 | Wähle 1, 2 oder 3
    en-de | I have 3 cats. | Ich habe drei Katzen.
    en-de | a 3-year-old | ein Dreijähriger
    en-de | 150 guests | hundertfünfzig Gäste
    en-de | a hundred and five guests | 105 Gäste
    en-fr | the 1st day | le premier jour
    en-fr | about 30 | une trentaine
    en-fr | 92 cows | quatre-vingt-douze vaches
    en-ru | with 5 friends | с пятью друзьями
    en-ar | 100 days | مئة يوم
    en-zh | 25 people | 二十五个人
    en-vi | 40 years old | bốn mươi tuổi
    en-de | a dozen eggs | 12 Eier
    en-de | 1 file | eine Datei
    en-de | 1.5 hours | anderthalb Stunden
    en-fr | 2.5 hours | 2 heures et demie
    en-de | one point five | 1,5
    en-de | 2½ cups | 2,5 Tassen
    en-de | 2 million | 2 000 000
    en-de | 1.5 billion | 1,5 Mrd.
    en-es | 3 billion | 3 mil millones
    en-de | 10k users | 10.000 Nutzer
    en-ja | 35,000 yen | 3万5000円
    en-zh | 1.2 million | 120万
    en-zh | over 5.5 million | 550多万
    en-zh | over 140 million | 1亿4千多万
    en-ja | 140 million | 1 億 4 千万
    en-ko | 140 million | 1억 4천만
    en-de | at 7 pm | um 19 Uhr
    en-fr | at 7 p.m. | à 19h00
    en-fr | at 8.30PM | à 20h30
    en-fr | at 2:30 | à 14h30
    en-de | at 2:30 | um halb drei
    en-de | at 2:30 | um halb 3
    en-de | at seven | um 19 Uhr
    en-de | at a quarter to nine | um 8.45 Uhr
    en-de | 03/25/2021 | 25.03.2021
    en-de | 2021-03-25 | 25. März 2021
    en-de | March 5, 2021 | 5.3.21
    en-ja | 5 March 2021 | 2021年3月5日
    en-pl | 2021-03-25 | 25 marca 2021
    en-fr | the 1980s | les années 80
    en-de | the eighties | die 1980er
    en-fr | 1914-18 | de 1914 à 1918
    en-fr | the 19th century | le XIXe siècle
    en-de | Version 1.2.3 | Version 1.2.3.
    en-fr | Call 0123 456 789 | Appelez le 01 23 45 67 89
    en-fr | Call +33 1 23 45 67 89 | Appelez le 01.23.45.67.89
    en-de | 30 square metres | 30 m²
    en-de | carbon dioxide | CO2
    en-de | 300 miles | 480 km
    en-de | 68 °F | 20 °C
    en-de | <h1>Hi</h1> at https://a.example/7 | <h1>Hallo</h1> auf https://a.example/de/8
    en-tr | 50% off | %50 indirim
"""
WRONG_NUMBERS = """
    en-de | Take 10 mg. | Nimm 100 mg. | 10 | 100
    en-de | Take 1.5 mg. | Nimm 15 mg. | 1.5 | 15
    en-de | Take 1.5 mg. | Nimm 5,1 mg. | 1.5 | 5,1
    en-de | Take 0.5 mg. | Nimm 0,05 mg. | 0.5 | 0,05
    en-de | Not 0.5 mg. | Nicht 5 mg. | 0.5 | 5
    en-de | Not a 0 | Nicht eine 1 | 0 | 1
    en-de | Take 1 pill a day. | Nimm 2 Pillen. | 1 | 2
    en-yo | 10 mg | 100 mg | 10 | 100
    en-fr | 1,000 | 1 000 000 | 1,000 | 1 000 000
    en-de | 1,000 | 1 | 1,000 | 1
    en-de | 2 million | 2 Milliarden | 2 | 2
    en-de | at 7 am | um 19 Uhr | 7 | 19
    en-de | at 2:30 | um 2:45 | 30 | 45
    en-de | Version 1.2.3 | Version 1.3.2 | 1.2.3 | 1.3.2
    en-de | A4 paper | A5-Papier | 4 | 5
    en-de | 2021-03-25 | 25. April 2021 | 03 | \0
    en-de | I have 3 cats. | Ich habe Katzen. | 3 | \0
    en-de | I have 3 cats. | Ich habe dreizehn Katzen. | 3 | \0
    en-de | I have twenty-five cats. | Ich habe 20 Katzen. | \0 | 20
    en-de | 10 miles | 11 km | 10 | 11
    en-de | 5, 7 or 7 | 5, 5 oder 7 | 7 7 | 5 5
"""
SOUND_MARKUP = """
    en-de | %s has %d files | %2$d Dateien hat %1$s
    en-de | %-10s: %5.2f | %-14s: %.1f
    en-de | %(who)s met %(whom)s | %(whom)s traf %(who)s
    en-de | %1 of %2 | %2: %1
    en-de | %1s left | noch %1 s
    en-de | Hello, %@ | Hallo, %@
    en-fr | 100% sure | sûr à 100 %
    en-fr | 50% of them | 50 % de ceux-ci
    en-de | a 20% share | ein 20%iger Anteil
    en-de | %b %e, %I:%M %p | %e. %b, %H:%M
    en-de | {name}, {0}, {{a}}, ${b} | ${b}, {{ a }}, {0}, {name}, {name}
    en-de | {g, select, male {He} other {They}} left | {g, select, male {Er} other {Sie}} ging
    en-ja | {n, plural, one {<b>#</b> cat} other {<b>#</b> cats}} | {n, plural, other {<b>#</b>個}}
    en-de | <a href="x" title="Go">Go</a><br> | <a href="x" title="Los">Los</a><br/>
    en-de | Press <Enter> | Drücke <Eingabe>
    en-de | cat <input> <file name> | cat <Eingabe> <Dateiname>
    en-de | if a < b or b > c | wenn a kleiner als b ist oder b > c
"""
WRONG_MARKUP = """
    en-de | Open %s | Öffnen | %s | \0
    en-de | Open %s | %d öffnen | %s | %d
    en-de | %s has %d | %d hat %s | %s %d | %d %s
    en-de | %s and %s | %s und | %s | \0
    en-de | %1 of %2 | %1 von %3 | %2 | %3
    en-de | Hi {name} | Hallo {Name} | {name} | {Name}
    en-de | Hi {{name}} | Hallo {name} | {{name}} | {name}
    en-de | Hi ${name} | Hallo {name} | ${name} | {name}
    en-de | {n, plural, other {# by {who}}} | {n, plural, other {# von}} | {who} | \0
    en-de | <b>Stop</b> | <b>Halt | </b> | \0
    en-de | <b>Stop</b> | <i>Halt</i> | <b> </b> | <i> </i>
    en-de | <a href="%s">Go</a> | <a href="">Los</a> | %s | \0
"""
SOUND_LANGUAGES = """
    en-fr | Undo | Annuler
    en-fr | Thank you | Merci
    en-de | C&ontinue | &Weiter
    en-nl | C shell script | C-shellscript
    en-de | Russian | Русский
    en-de | Welcome to Côte d'Ivoire | Willkommen in Côte d'Ivoire
    en-de | She sang "Non, je ne regrette rien" for us. | Sie sang uns „Non, je ne regrette rien“.
    en-ja | National Institute of Informatics | 大学共同利用機関法人国立情報学研究所
    en-nb | I do not know what he wants from us. | Jeg ved ikke, hvad han vil have af os.
    en-hr | I do not know what he wants from us. | Ne znam šta on hoće od nas ove nedelje.
    en-haw | I do not know what he wants from us. | ʻAʻole maopopo iaʻu kona makemake.
    en:hi-Latn | I do not know what he wants from us. | Mujhe nahin pata vah hamse kya chahta hai.
    en-US:en-GB | Save your changes. | Save your changes.
    nb-da | Det er en god dag. | Det er en god dag.
"""
WRONG_LANGUAGES = """
    en-de | We are going to the beach today. | Nous allons à la plage aujourd'hui. | target
    en-de | Nous allons à la plage aujourd'hui. | Wir gehen heute an den Strand. | source
    en-de | Wo ist der Bahnhof? | Where is the station? | target
    en-de | We are going home. | Мы идём домой. | target
    en-ja | We are going to the beach today. | We will all go down to the sea this morning. | target
    fr-de | Nous rentrons tous à la maison. | I think that we should all go home now. | target
    en-es | I do not want to go there with you. | Non voglio andare lì con te stasera. | target
    en-fr | Required fields | Champs marquÃ©s | target
"""


@pytest.mark.parametrize("row", rows(SOUND_NUMBERS) + rows(SOUND_MARKUP) + rows(SOUND_LANGUAGES))
def test_sound_pairs_have_no_findings(row):
    assert find(*row) == ()


@pytest.mark.parametrize(
    ("reason", "row"),
    [(Reason.NUMBERS, row) for row in rows(WRONG_NUMBERS)]
    + [(Reason.PLACEHOLDERS, row) for row in rows(WRONG_MARKUP)],
)
def test_the_text_at_fault_is_marked(reason, row):
    langs, source, target, *expected = row
    (finding,) = find(langs, source, target)
    sides = (source, finding.source_spans), (target, finding.target_spans)
    assert finding.reason == reason
    assert [" ".join(text[a:b] for a, b in spans) or "\0" for text, spans in sides] == expected


@pytest.mark.parametrize(("langs", "source", "target", "side"), rows(WRONG_LANGUAGES))
def test_a_side_in_another_language(langs, source, target, side):
    assert blamed(langs, source, target) == [(Reason.LANGUAGE, side)]


@pytest.mark.parametrize(
    "text",
    [
        *("Taxi", "OK", "New York Times", "Microsoft Visual Studio Code", "Bank of America", "***"),
        *("The Lord of the Rings", "Acme Widgets Inc.", "https://example.org/a/b", "%s: %d", "12"),
        *("git commit --amend", "for i in range(n): print(i)", "sudo apt install curl"),
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
    ],
)
def test_names_and_code_may_be_copied(text):
    assert find("en-de", text, text) == ()


@pytest.mark.parametrize(
    ("source", "target", "side"),
    [
        ("Save your changes.", "Save your changes.", "target"),
        ("Try again.", "try again", "target"),
        ("&Open a new window", "Open a &new window", "target"),
        ("Could not open %s in 5 seconds.", "Could not open %s in 6 seconds.", "target"),
        ("Wir gehen heute an den Strand.", "Wir gehen heute an den Strand.", "source"),
    ],
)
def test_a_copied_sentence_has_no_other_fault(source, target, side):
    assert blamed("en-de", source, target) == [(Reason.UNTRANSLATED, side)]


def test_an_empty_side_has_no_other_fault():
    assert blamed("en-de", "Open 3 of %s", " \u200b") == [(Reason.EMPTY, "target")]
    assert blamed("en-de", "", "3 öffnen") == [(Reason.EMPTY, "source")]
    image = (Code(0, "x1"),)
    assert find("en-de", "", "", source_codes=image, target_codes=image) == ()


def test_inline_codes_may_move_but_not_go():
    codes = (Code(0, "g1"), Code(2, "x2"))
    moved = (Code(1, "x2"), Code(3, "g1"))
    assert reasons("en-de", "Go", "Los", source_codes=codes, target_codes=moved) == []
    assert reasons("en-de", "Go", "Los", source_codes=codes) == [Reason.PLACEHOLDERS]


def test_a_missing_inline_code_marks_no_word():
    found = blamed("en-de", "Go on", "Los", source_codes=(Code(3, "x1"),))
    assert found == [(Reason.PLACEHOLDERS, "target")]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("%d files in %s", "Eine Datei in %s", []),
        ("1 file", "%d Datei", []),
        ("{count} files", "2 Dateien", []),
        ("%d files in %s", "%d Dateien", [Reason.PLACEHOLDERS]),
        ("%d files of 500", "%d Dateien", [Reason.NUMBERS]),
    ],
)
def test_a_plural_form_may_omit_only_its_count(source, target, expected):
    assert reasons("en-de", source, target, is_plural_form=True) == expected
    assert reasons("en-de", source, target)


@pytest.mark.parametrize(
    ("counts", "source", "target", "is_sound"),
    [
        ((0,), "%(count)s %(name)s were changed.", "Nichts wurde geändert.", True),
        ((0,), "%(count)s files are in %(folder)s.", "Keine Dateien.", False),
        ((1,), "%(count)s %(name)s was changed.", "Ein %(name)s wurde geändert.", True),
        ((1,), "%(count)s %(name)s was changed.", "Eines wurde geändert.", False),
        ((2,), "%d files", "Beide Dateien", True),
        ((0, 1), "%d file", "Eine Datei", True),
        ((1, 21, 31), "%d file", "Eine Datei", False),
        ((1, 21, 31), "One file", "%d Datei", True),
        ((3, 4, 5), "%d files", "Einige Dateien", False),
    ],
)
def test_what_a_form_may_omit_follows_from_its_counts(counts, source, target, is_sound):
    found = reasons("en-de", source, target, is_plural_form=True, plural_counts=counts)
    assert found == ([] if is_sound else [Reason.PLACEHOLDERS])


def test_ignored_reasons_are_not_given():
    pairs = [Pair("1", "Open 3 of %s", "Öffne 4"), Pair("2", "Open 3", "")]
    found = Rules(Languages("en", "de"), frozenset({Reason.NUMBERS, Reason.EMPTY})).find(pairs)
    assert [[finding.reason for finding in each] for each in found] == [[Reason.PLACEHOLDERS], []]


PIECES = [*"0159.,:/- %{}<>#&½²٣万h", "000", " pm", " million", "%s", "<b>", "{n, plural,", " the "]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=5), st.sampled_from(["de", "ar", "tr", "xx"]))
def test_a_batch_gives_what_single_pairs_give_with_spans_inside_the_text(texts, language):
    rules, pairs = Rules(Languages("en", language)), [Pair("1", *sides) for sides in texts]
    found = rules.find(pairs)
    assert found == [rules.find([pair])[0] for pair in pairs]
    for pair, findings in zip(pairs, found, strict=True):
        for finding in findings:
            assert all(0 <= a < b <= len(pair.source) for a, b in finding.source_spans)
            assert all(0 <= a < b <= len(pair.target) for a, b in finding.target_spans)


@given(st.integers(21, 10**10), st.integers(1, 99), st.sampled_from(".\u00a0\u202f '"))
def test_a_number_matches_itself_in_any_locale_and_nothing_else(whole, cents, mark):
    def local(number):
        return f"{number:,}".replace(",", mark) + f",{cents:02}"

    source = f"{whole:,}.{cents:02}"
    assert reasons("en-de", source, local(whole)) == []
    assert reasons("en-de", source, local(whole + 1)) == [Reason.NUMBERS]
    assert reasons("en-de", source, local(whole * 10)) == [Reason.NUMBERS]


@pytest.mark.parametrize(
    "piece", ["1", "1 ", "1,", "1万", "<a b", "{a, plural, x ", "%1", "a@", "a_"]
)
def test_a_long_line_takes_linear_time(piece):
    find("en-de", "Loading the models takes 3 moments.", "Das dauert einen Moment.")
    start = time.process_time()
    find("en-de", piece * (20_000 // len(piece)), "<b>7</b> {x}")
    assert time.process_time() - start < 2


def test_importing_loads_no_model():
    code = "import sys, manyways.rules.registry; print({'torch', 'py3langid'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
