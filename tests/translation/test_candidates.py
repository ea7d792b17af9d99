import pytest

from manyways.engines.protocol import Candidate
from manyways.formats.units import Pair
from manyways.rules.numbers import find_lost_number_words
from manyways.rules.repetition import without_loops
from manyways.text.languages import Languages
from manyways.translation.alternatives import pick_alternatives
from manyways.translation.pipeline import vary_one_part
from tests.translation.scripted import scripted

LONG = "We all went to the old house by the river."


def test_alternatives_drop_the_unlikely_and_near_duplicates_and_keep_order():
    best = Candidate("Ich würde heute gern mit ihm sprechen.", -2, 10)
    others = [
        Candidate("ich würde, heute gern mit ihm sprechen!", -2.5, 10),
        Candidate("Ich würde heute gerne mit ihm sprechen.", -2.6, 10),
        Candidate("Ich möchte ihn heute sprechen.", -4, 10),
        Candidate("Ich würde heute gern mit ihm reden.", -3, 10),
        Candidate("Ich möchte ihn heute sprechen …", -4.5, 10),
        Candidate("Ich.", -3, 3),
        Candidate("Heute Käse mit ihm.", -9, 10),
    ]
    assert pick_alternatives(best, others, 5, 5, "de") == [others[3], others[2]]
    assert pick_alternatives(best, others, 1, 5, "de") == [others[3]]


def test_one_letter_is_a_real_difference_in_a_short_sentence():
    other = Candidate("Geht nach Hause!", -2, 5)
    assert pick_alternatives(Candidate("Geh nach Hause!", -1, 5), [other], 1, 5, "de") == [other]


@pytest.mark.parametrize(
    ("language", "sentence", "word", "other", "is_kept"),
    [
        ("fr", "Je suis très {} ce matin, hélas.", "fatigué", "fatiguée", True),
        ("fr-CA", "Nous ne sommes pas du tout {}.", "prêtes", "prêts", True),
        ("fr", "Êtes-vous vraiment {} de ce choix ?", "sûr", "sûre", True),
        ("fr", "J’étais {} toute la semaine.", "absent", "absente", True),
        ("es", "Estoy muy {} esta mañana.", "cansado", "cansada", True),
        ("pt", "Eu estou muito {} esta manhã.", "cansada", "cansado", True),
        ("it", "Siamo {} ieri sera a casa.", "arrivati", "arrivate", True),
        ("ru", "Я вчера очень {} на работе.", "устал", "устала", True),
        ("pl", "Jestem dziś bardzo {}.", "zmęczony", "zmęczona", True),
        ("fr", "La porte du jardin est {}.", "fermée", "fermé", False),
        ("fr", "Je suis dans {} grande maison.", "une", "un", False),
        ("fr", "Je suis très {} ce matin, hélas.", "fatigué", "fatigués", False),
        ("fr", "Je suis très {} ce matin, hélas.", "fatigué", "Fatigué !", False),
        ("de", "Ich bin heute wirklich {} hier.", "gern", "gerne", False),
    ],
)
def test_one_letter_is_a_real_difference_if_it_is_a_persons_gender(
    language, sentence, word, other, is_kept
):
    best, second = (Candidate(sentence.format(one), -1, 10) for one in (word, other))
    assert pick_alternatives(best, [second, second], 5, 5, language) == [second] * is_kept


def test_two_letters_are_a_real_difference_in_a_long_sentence():
    best, other = (
        Candidate(f"Das sagte die {who}" + " immer wieder" * 9, -1, 30)
        for who in ("Lehrer", "Lehrerin")
    )
    assert pick_alternatives(best, [other], 1, 5, "de") == [other]


def test_a_line_varies_where_that_costs_least():
    options = [
        [Candidate("A.", -1, 2), Candidate("B.", -4, 2), Candidate("C.", -9, 2)],
        [Candidate("  ")],
        [Candidate("X.", -1, 2), Candidate("Y.", -2, 2)],
    ]
    assert [(one.text, one.score) for one in vary_one_part(options, 2)] == [
        ("A.  Y.", -0.75),
        ("B.  X.", -1.25),
    ]


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("seldom", "selten selten selten selten", "selten"),
        ("seldom", "Selten, selten, selten.", "Selten."),
        ("seldom", "Seltenenenenenen", "Selten"),
        ("crate 9", "Kiste " + "9" * 30, "Kiste 9"),
        ("I know.", "Ich weiß es, ich weiß es, ich weiß es.", "Ich weiß es."),
        ("No, no, no!", "Nein, nein, nein, nein, nein, nein, nein!", "Nein!"),
    ],
)
def test_loops_are_cut(source, text, expected):
    assert without_loops(text, source) == expected


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("No, no, no!", "Nein, nein, nein!"),
        ("Hahahaha", "Hahahaha"),
        ("It is very good.", "Es ist sehr, sehr gut."),
        ("A billion...", "1 000 000 000......"),
        ("Those who love the sea", "Die, die die See lieben"),
        ("a million", "1000000"),
        ("the existing ones", "die vorhandenen Schifffahrten, die eigenen engen"),
        ("We feed ourselves.", "Nous nous nourrissons."),
    ],
)
def test_real_repetition_stays(source, text):
    assert without_loops(text, source) == text


@pytest.mark.parametrize(
    ("source", "bad", "good", "warning"),
    [
        ("Take 25 pills.", "Nimm 52 Pillen.", "Nimm 25 Pillen.", "25 became 52"),
        ("Take 25 pills.", "Nimm Pillen.", "Nimm 25 Pillen.", "missing: 25"),
        ("Take pills.", "Nimm 25 Pillen.", "Nimm Pillen.", "added: 25"),
        ("It costs 1,250.5 now.", "Es kostet 125.", "Es kostet 1.250,5.", "became"),
        ("Take 2 of %s.", "Nimm 7 von {0}.", "Nimm zwei von {0}.", "2 became 7"),
        ("Open it.", "Öffne {0}.", "Öffne es.", "placeholder or brace was added"),
        ("Open it.", "Öffne %s.", "Öffne es.", "placeholder or brace was added"),
        ("Open it.", "Öffne es}.", "Öffne es.", "brace was added"),
        (LONG, "Wir gingen.", "Wir gingen alle zum alten Haus am Fluss.", "shorter"),
        ("Stop.", "Halt halt halt halt.", "Halt.", "repeated"),
        ("seldom", "selten selten", "selten", "repeated"),
        ("It seldom rains.", "Es regnet selten selten.", "Es regnet selten.", "said twice"),
        ("Password", "Passwortwort", "Kennwort", "part of a word"),
        ("Well, it is not there.", "Nun, it is not there.", "Nun, es fehlt da.", "left in"),
        ("Tom (my friend) ran.", "Tom (my friend) lief.", "Tom (mein Freund) lief.", "left in"),
        ("Page break", "Page break", "Seitenumbruch", "left in its own language"),
        ("It costs $45.", "Es muss 45 Euro kosten.", "Es kostet 45 Dollar.", "unit of $45"),
        ("It is -5 now.", "Es ist 5.", "Es ist minus 5.", "unit of -5"),
        ("Take 5 mg.", "Nimm 5 g.", "Nimm 5 Milligramm.", "unit of 5 mg"),
        ("It has 8 GB.", "Es hat 8 MB.", "Es hat 8 GB.", "unit of 8 GB"),
        ("Error", "Er macht Fehler.", "Fehler", "label is much longer"),
        ("Ok", "Wo denn?", "Okay", "or a question"),
        ("Status", "Status dich!", "Status", "label is much longer"),
    ],
)
def test_a_faulty_candidate_gives_way_or_gets_a_warning(source, bad, good, warning):
    row = scripted(lambda text: [bad, good, bad]).translate(source, alternatives=1)
    assert (row.text, row.warnings, row.alternatives) == (good.format("%s"), (), ())
    (said,) = scripted(lambda text: [bad]).translate(source).warnings
    assert warning in said


def test_a_sentence_that_gains_a_brace_is_put_in_another_form():
    row = scripted(lambda text: [text[5:] + " {{}" * ("{" in text)]).translate("Open %s")
    assert (row.text, row.warnings) == ("%s", ())


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("Open it.", "Öffne {0}.", "Öffne."),
        ("Open it.", "%s Öffne %(name)s es}.", "Öffne es."),
        ("Open %s now.", "Öffne {0} %d jetzt.", "Öffne %s jetzt."),
    ],
)
def test_a_placeholder_that_every_candidate_invents_is_removed(source, answer, expected):
    row = scripted(lambda _: [answer]).translate(source)
    assert row.text == expected and "removed" in row.warnings[0]


@pytest.mark.parametrize(
    ("source", "text", "is_lost"),
    [
        ("I have forty-five books.", "Ich habe vierundvierzig Bücher.", True),
        ("Sixty-seven came.", "Sechzig kamen.", True),
        ("I have forty-five books.", "Ich habe 45 Bücher.", False),
        ("two hundred and forty-five", "zweihundertfünfundvierzig", False),
        ("two hundred and forty-five", "zweihundertvierzig", True),
        ("Nine hundred came.", "Achthundert kamen.", True),
        ("twenty thousand", "zwanzigtausend", False),
        ("in fifteen minutes", "in einer Viertelstunde", False),
    ],
)
def test_a_number_in_words_must_keep_its_value(source, text, is_lost):
    assert bool(find_lost_number_words(Pair("", source, text), Languages("en", "de"))) == is_lost


def test_a_script_without_spaces_is_not_short():
    assert not scripted({LONG: ["我们都去了河边的老房子。"]}).translate(LONG).warnings


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Hotel", "Hotel"),
        ("Password", "Mot de passe"),
        ("Goodbye", "Auf Wiedersehen!"),
        ("They name Barbara.", "Sie ernennen Barbara."),
        ("He works at the Bank of America.", "Er arbeitet bei der Bank of America."),
        ('Play "let it be me" now.', 'Spiel jetzt "let it be me".'),
        ("Never, never do that.", "Tu das niemals, niemals."),
        ("We want to ask questions.", "Wir wollen Fragen fragen."),
        ("Read pages 3-5 of COVID-19.", "Lies die Seiten 3 bis 5 von COVID-19."),
        ("It rose by 5%.", "Es stieg um 5 Prozent."),
    ],
)
def test_what_only_looks_like_a_fault_passes(source, text):
    assert not scripted(lambda _: [text]).translate(source).warnings
