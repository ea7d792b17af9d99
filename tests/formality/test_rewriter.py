"""Rewriting the address by rule. Every example is model-written."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.formality.rewriter import Rewrite, rewriter_for

# ruff: noqa: E501
# Formal | informal | the English source, if one is given. Each must become the other.
PAIRS = {
    "de": """
Können Sie mir Ihr Ruder leihen? | Kannst du mir dein Ruder leihen?
Ich rufe Sie an und zeige Ihnen den See. | Ich rufe dich an und zeige dir den See.
Wir bitten Sie, sich zu setzen. | Wir bitten dich, dich zu setzen.
Stellen Sie sich ein Boot vor. | Stell dir ein Boot vor.
Beeilen Sie sich! | Beeile dich!
Lassen Sie mich Ihnen helfen. | Lass mich dir helfen.
Nehmen Sie das Seil und öffnen Sie die Luke. | Nimm das Seil und öffne die Luke.
Wenn Sie Zeit haben, rufen Sie mich an. | Wenn du Zeit hast, ruf mich an.
Wenn Sie das Boot, das Sie mögen, kaufen, sparen Sie. | Wenn du das Boot, das du magst, kaufst, sparst du.
Ob Sie das Zelt oder das Boot mieten oder kaufen möchten? | Ob du das Zelt oder das Boot mieten oder kaufen möchtest?
Sie rudern hin und holen Ihr Zelt. | Du ruderst hin und holst dein Zelt. | You row there and get your tent.
Sie können es öffnen und speichern. | Du kannst es öffnen und speichern. | You can open and save it.
Ich weiß, dass die Leute Sie mögen. | Ich weiß, dass die Leute dich mögen.
Ich werde kommen und Sie holen. | Ich werde kommen und dich holen.
Es tut mir leid, dass Sie gingen. | Es tut mir leid, dass du gingst.
Was lesen Sie, wenn Sie hochspringen? | Was liest du, wenn du hochspringst?
Sie haben Ihnen geholfen. | Sie haben dir geholfen. | They helped you.
Wählen Sie Bearbeiten – Suchen und ersetzen… | Wähle Bearbeiten – Suchen und ersetzen…
Wenn Sie auf „Ja, löschen“ klicken, verlieren Sie {0}. | Wenn du auf „Ja, löschen“ klickst, verlierst du {0}.
Geben Sie /home/du/dein.txt ein. | Gib /home/du/dein.txt ein.
<g1>Rudern Sie</g1> heim! | <g1>Rudere</g1> heim! | <g1>Paddle</g1> the boat home!
<g1>Sie</g1> helfen <g2>Ihrem</g2> Sohn. | <g1>Sie</g1> helfen <g2>deinem</g2> Sohn. | <g1>They</g1> help <g2>your</g2> son.
Sagen Sie, was Sie öffnen oder löschen wollen. | Sag, was du öffnen oder löschen willst.
Sie sehen den von Ihnen gewählten See. | Du siehst den von dir gewählten See. | You see the lake you chose.
Ich nehme Sie mit, um Ihnen den See zu zeigen. | Ich nehme dich mit, um dir den See zu zeigen.
Rufen Sie, wenn Sie ins Wasser fallen. | Ruf, wenn du ins Wasser fällst.
Haben Sie einen guten Abend! | Hab einen guten Abend!
Zahl: Der Wert, den Sie runden. | Zahl: Der Wert, den du rundest. | Number: The value you round.
Drücken Sie [Umschalt+F2]. | Drücke [Umschalt+F2]. | Press [Shift+F2].
Doppelklicken Sie auf das Boot. | Doppelklicke auf das Boot. | Double-click the boat.
Haben Sie beide Ihre Ruder? | Habt ihr beide eure Ruder? | Do you both have your oars?
""",
    "fr": """
Pouvez-vous me prêter votre rame et votre canot ? | Peux-tu me prêter ta rame et ton canot ?
Je vous attends avec votre amie, s’il vous plaît. | Je t’attends avec ton amie, s’il te plaît.
Je viens chez vous pour vous aider. | Je viens chez toi pour t'aider.
Asseyez-vous et ne vous inquiétez pas. | Assieds-toi et ne t'inquiète pas.
Vous souvenez-vous de votre propre voiture ? | Te souviens-tu de ta propre voiture ?
Vous êtes-vous amusé ? | T'es-tu amusé ?
Allez-y, mais n'allez pas loin. | Vas-y, mais ne va pas loin.
Allez-vous-en ! | Va-t'en !
Il faut que vous veniez et que vous ayez vos rames. | Il faut que tu viennes et que tu aies tes rames.
Je savais que vous mangiez tard. | Je savais que tu mangeais tard.
Vous achetez le pain et nettoyez la table. | Tu achètes le pain et nettoies la table.
Vous aurez des chaises et des tables. | Tu auras des chaises et des tables.
Pour finir, choisissez un nom, puis cliquez sur OK. | Pour finir, choisis un nom, puis clique sur OK.
C'est vous qui avez la vôtre. | C'est toi qui as la tienne.
Votre rendez-vous est sur un ton grave. | Ton rendez-vous est sur un ton grave.
Choisissez Insertion - Table des marées. | Choisis Insertion - Table des marées. | Choose Insert - Tide Table.
Tenez-en compte. | Tiens-en compte.
"Votre canot fuit", déclare le maire. | "Ton canot fuit", déclare le maire.
Ouvrez le menu pour voir, entre autres, la carte. | Ouvre le menu pour voir, entre autres, la carte.
Vous et votre frère ramez bien. | Toi et ton frère ramez bien.
""",
}
ROWS = [
    (language, *line.split(" | "), None)[:4]
    for language, lines in PAIRS.items()
    for line in lines.strip().splitlines()
]


def rewrite(language, text, register, source=None):
    return rewriter_for(language, "en").rewrite(text, register, source)


@pytest.mark.parametrize(("language", "formal", "informal", "source"), ROWS)
def test_each_register_becomes_the_other(language, formal, informal, source):
    assert rewrite(language, formal, "informal", source) == Rewrite(informal)
    assert rewrite(language, informal, "formal", source) == Rewrite(formal)
    assert rewrite(language, formal, "formal", source) == Rewrite(formal)
    assert rewrite(language, informal, "informal", source) == Rewrite(informal)


@pytest.mark.parametrize(
    ("language", "text", "expected", "source"),
    [
        ("de", "Kopieren oder löschen Sie die Datei.", "Kopiere oder lösche die Datei.", None),
        ("de", "Habt ihr euch verirrt?", "Hast du dich verirrt?", "Are you lost?"),
        ("de", "Ihr seid Freunde.", "Ihr seid Freunde.", "You are friends."),
        ("de", "Wo ist Dein Boot?", "Wo ist dein Boot?", "Where is your boat?"),
        ("de", "Wo ist Dein Boot?", "Wo ist Dein Boot?", None),
        ("fr", "Connaissez-vous le lac", "Connais-tu le lac", "Do you know the lake"),
        ("fr", "Ramez-vous, Nagez-vous ?", "Rames-tu, Nages-tu ?", None),
        ("de", "Habt ihr Zeit?", "Habt ihr Zeit?", None),
        ("fr", "Veuillez ouvrir votre porte.", "Merci d'ouvrir ta porte.", None),
        ("fr", "Vous êtes prêts ?", "Tu es prêt ?", "Are you ready?"),
        ("fr", "Vous êtes prêts ?", "Vous êtes prêts ?", "Are you two ready?"),
    ],
)
def test_changes_that_go_one_way(language, text, expected, source):
    assert rewrite(language, text, "informal", source) == Rewrite(expected)


@pytest.mark.parametrize("register", ["formal", "informal"])
@pytest.mark.parametrize(
    ("language", "text", "source"),
    [
        ("de", "Sie haben ihr Zelt verloren.", "They lost their tent."),
        ("de", "Fügt eine Zeile ein.", None),
        ("de", "Legt fest, ob es taut.", "Specifies whether it thaws. Untick this."),
        ("de", "Suche", None),
        ("de", "Zahl der Boote steigt", None),
        ("de", "Er sei müde und „stehe unter Druck“.", None),
        ("fr", "« Il pleut », lance le guide.", None),
        ("de", "Speichere die Datei...", "Saving the file..."),
        ("de", "Wer das Boot nahm, sei noch unklar.", None),
        ("de", "Der Cirque du Lac kommt.", None),
        ("de", "Die 2. Spalte der Tabelle ist leer.", None),
        ("fr", "Le cessez-le-feu tient, dit López.", None),
        ("fr", "Suez reste ouvert.", None),
        ("fr", "Si la liste est vide, renvoie la valeur nulle.", None),
        ("fr", "Ne coupe pas le mot.", "Keeps the word whole."),
        ("de", "Ich rudere, esse und gehe schlafen.", None),
        ("fr", "Affiche la grille.", "Displays the grid."),
        ("fr", "Il ouvre la porte et ferme la fenêtre.", None),
    ],
)
def test_what_addresses_nobody_is_left_alone(language, text, source, register):
    decomposed = unicodedata.normalize("NFD", text)
    assert rewrite(language, decomposed, register, source) == Rewrite(decomposed)


@pytest.mark.parametrize(
    ("language", "text", "phrase"),
    [
        ("de", "Sie rudern gut.", "'Sie' was taken to address the reader"),
        ("de", "Sie ruderten heim.", "was taken to mean “they”"),
        ("de", "Weil Sie, na ja", "Check"),
        ("fr", "Voici votre {0}.", "Check the gender of 'ton'"),
        ("fr", "Vous êtes prêts ?", "may speak to several people"),
    ],
)
def test_a_guess_is_warned_of(language, text, phrase):
    assert phrase in rewrite(language, text, "informal").warning


@pytest.mark.parametrize(
    ("language", "text"),
    [("fr", "Insère une image."), ("fr", "Ouvre le document."), ("de", "Passt die Breite an.")],
)
def test_what_may_describe_a_control_is_left_with_a_warning(language, text):
    result = rewrite(language, text, "formal")
    assert result.text == text and "may be a command" in result.warning


def test_a_text_past_the_limit_stays_as_it_was():
    text = "Hast du Zeit? " * 1000
    assert rewrite("de", text, "formal") == Rewrite(text, failed=True)


WORDS = sorted({word for row in ROWS for text in row[1:3] for word in text.split()})
TEXTS = st.lists(st.sampled_from([*WORDS, *'-,.("', "und"]) | st.text(max_size=3), max_size=12)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(["de", "fr"]), TEXTS.map(" ".join), st.booleans(), st.booleans())
def test_any_text_comes_out_in_the_register_or_unchanged(language, text, is_formal, has_source):
    register, other = ("formal", "informal") if is_formal else ("informal", "formal")
    rewriter, source = rewriter_for(language, "en"), "Tell them you do." if has_source else None
    result = rewriter.rewrite(text, register, source)
    if result.failed:
        assert result.text == text
    else:
        assert not rewriter.markers.find(result.text, source).has(other)
