"""Finding forms of address. Every example is model-written."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.formality.markers import Markers, grammar, marked_languages, markers_for
from manyways.formality.markers.grammar import Grammar, described_languages

# Language | what is found | text | English source, if one is given
CASES = """
de | informal | Leihst du mir deinen Füller?
de | informal | Ich danke Dir für Deinen langen Brief.
de | informal | Mach die Gartentür zu.
de | informal | Bitte gieß die Tomaten.
de | informal | Wenn der Wecker kaputt ist, ruf mich an.
de | informal | Rauch nicht im Zelt!
de | informal | Entkerne die Kirschen. | Do not forget to stone the cherries.
de | unclear  | Entkerne die Kirschen.
de | informal | KANNST DU DAS LESEN?
de | formal   | Leihen Sie mir Ihren Füller?
de | formal   | Wie schmeckt Ihnen die Suppe?
de | formal   | Sie haben den Zug verpasst. | You missed the train.
de | nobody   | Sie haben den Zug verpasst. | They missed the train.
de | unclear  | Sie haben den Zug verpasst.
de | nobody   | Sie ist Dachdeckerin.
de | nobody   | Sie kann gut rudern. | You know, she can row well.
de | informal | Sie haben nach deinem Hund gefragt. | They asked about your dog.
de | unclear  | Der Koch rief: „Sie kommen zu spät!“
de | unclear  | Es taut. Sie können losfahren.
de | formal   | Ihr Zelt steht schief. | Your tent is crooked.
de | nobody   | Ihr Zelt steht schief. | Her tent is crooked.
de | unclear  | Ihr Zelt steht schief.
de | formal   | können sie das zelt aufbauen? | can you put up the tent?
de | unclear  | können sie das zelt aufbauen?
de | formal   | KÖNNEN SIE DAS LESEN? | Can you read this?
de | nobody   | Morgen bauen sie ihr Zelt auf.
de | nobody   | Der Koch hilft ihr.
de | nobody   | Ihr ist schwindlig.
de | plural   | Habt ihr das Zelt dabei?
de | plural   | Wann rudert ihr zurück?
de | plural   | Holt die Ruder!
de | plural   | Ist das euer Zelt? | Is this your tent?
de | informal | Habt ihr das Zelt dabei? | Do you two have the tent?
de | nobody   | Danke.
de | nobody   | Schön, dass es taut.
de | nobody   | Meine Tante rudert.
de | nobody   | Klingt vernünftig.
de | nobody   | Rauch stieg aus dem Zelt.
de | nobody   | Ich rudere, esse und gehe schlafen.
de | nobody   | Das Wort „Zelt“ steht im Duden.
de | mixed    | Kannst du mir Ihren Füller leihen?
fr | informal | Tu me prêtes ton stylo ?
fr | informal | Je t’attends au lac.
fr | informal | Arrose les tomates.
fr | informal | Ne le repeins pas.
fr | informal | Allez, dépêche-toi, le lac gèle !
fr | informal | Est-ce ton canot ?
fr | formal   | Deux crêpes, s’il vous plaît.
fr | formal   | Arrosez les tomates.
fr | formal   | Vous ramez bien. | You row well.
fr | unclear  | Vous ramez bien. | You two row well.
fr | unclear  | Je compte sur chacun de vous.
fr | nobody   | Mon rendez-vous chez Lopez est assez tard.
fr | nobody   | Il a répondu sur un ton glacial.
fr | nobody   | Le merle s'est tu.
fr | nobody   | Les crêpes sont faites.
fr | nobody   | Mettons-nous à l'abri.
fr | nobody   | Entre les arbres coule un ruisseau.
es | informal | ¿Puedes cerrar la ventana?
es | informal | Cierra la ventana. | Close the window.
es | formal   | Cierre la ventana. | Close the window.
es | formal   | ¿Es usted el cartero?
es | formal   | ¿Puede cerrar la ventana? | Can you close the window?
es | nobody   | ¿Puede cerrar la ventana? | Can he close the window?
es | unclear  | ¿Puede cerrar la ventana?
es | plural   | ¿Tenéis un remo?
es | nobody   | Las preguntas sobre el té son un chiste.
it | informal | Puoi chiudere la finestra?
it | informal | Sei in ritardo.
it | formal   | Questo è il Suo remo.
it | formal   | Può chiudere la finestra? | Can you close the window?
it | nobody   | Può chiudere la finestra? | Can she close the window?
it | plural   | Avete un remo?
it | nobody   | Il treno parte alle sei.
pt | informal | Podes fechar a janela?
pt | unclear  | Você tem um remo?
pt-BR | informal | Você tem um remo?
pt | formal   | A senhora tem um remo?
pt | nobody   | Um senhor comprou o remo.
pt-PT | formal | Você tem um remo?
pt-PT | formal | Pode fechar a janela? | Can you close the window?
nl | informal | Heb je een roeispaan?
nl | formal   | Is dit uw roeispaan?
nl | plural   | Hebben jullie een tent?
nl | unclear  | Sluit het raam.
nl | nobody   | De trein vertrekt om 14.30 u.
ru | informal | Хочешь чаю?
ru | informal | Закрой окно.
ru | formal   | Закройте окно.
ru | formal   | Это Ваше весло?
ru | unclear  | Вы готовы? | Are you two ready?
ru | nobody   | Мышь сидит в шапке на паркете.
cs | informal | Máš veslo?
cs | informal | Zavři okno.
cs | formal   | Zavřete okno.
cs | formal   | Je to vaše veslo?
cs | nobody   | Ty stromy jsou staré.
cs | nobody   | Náš guláš je pro matku dítěte.
pl | informal | Masz wiosło?
pl | formal   | Czy ma pani wiosło?
pl | plural   | Czy to wasz namiot?
pl | nobody   | Ten pan ma nasz kapelusz.
de | informal | Bearbeite die Datei. | Edit the file.
de | informal | Entkerne die Kirschen. | Stone the cherries.
de | unclear  | Verschlanke {name} jetzt. | Streamline {name} now.
de | nobody   | Datei speichern | Save the file
de | nobody   | Datei nicht speichern | Don't save the file
de | nobody   | Neue Seite drucken | Print a new page
fr | informal | Enregistre le fichier. | Save the file.
fr | unclear  | Aplatis l'image. | Flatten the image.
fr | nobody   | Enregistrer le fichier | Save the file
fr | nobody   | Extraire le fichier | Extract the file
fr | nobody   | Sauvegarde du fichier | Save the file
es | informal | Guarda el archivo. | Save the file.
es | formal   | Guarde el archivo. | Save the file.
es | formal   | Verifique la dirección. | Verify the address.
es | unclear  | Aplane la imagen. | Flatten the image.
es | nobody   | Guardar el archivo | Save the file
es | nobody   | Descarga de archivos | Download files
it | informal | Salva il file. | Save the file.
it | formal   | Salvi il file. | Save the file.
it | unclear  | Ritagli la foto. | Crop the photo.
it | nobody   | Salvare il file | Save the file
it | nobody   | Modifica del file | Edit the file
pt | informal | Guarda o ficheiro. | Save the file.
pt | unclear  | Guarde o arquivo. | Save the file.
pt-PT | formal | Guarde o ficheiro. | Save the file.
pt | unclear  | Recorte a foto. | Crop the photo.
pt | nobody   | Guardar o ficheiro | Save the file
nl | unclear  | Bewerk het bestand. | Edit the file.
ru | informal | Сохрани файл. | Save the file.
ru | unclear  | Обрежь фото. | Crop the photo.
ru | nobody   | Сохранить файл | Save the file
ru | nobody   | Настройки экрана | Configure the screen
cs | informal | Ulož soubor. | Save the file.
cs | unclear  | Ořízni fotku. | Crop the photo.
cs | nobody   | Uložit soubor | Save the file
pl | informal | Zapisz plik. | Save the file.
pl | unclear  | Wykadruj zdjęcie. | Crop the photo.
es | formal   | Es un lago bonito. ¿Qué opina? | It is a fine lake. What do you think?
es | informal | Sí, es un lago bonito. ¿Remas mucho? | Yes, it is a fine lake. Do you row much?
es | formal   | Su remo está roto, y lo arreglan. | Your oar is broken, and they are mending it.
es | informal | Puedes dejar el remo en su sitio. | You can leave your oar in place.
es | nobody   | La policía busca pruebas. | The police are looking for evidence.
it | formal   | È un bel lago. Cosa ne pensa? | It is a fine lake. What do you think?
it | informal | Sì, è un bel lago. Remi spesso? | Yes, it is a fine lake. Do you row often?
it | nobody   | Altri sei remano per Sua Maestà. | Six others row for Her Majesty.
pt-PT | formal | É um belo lago. O que acha? | It is a fine lake. What do you think?
pt | nobody   | O barco deu oito voltas. | The boat did eight laps.
nl | unclear  | Vanaf de dijk zie je het meer. | The lake is visible from the dyke.
nl | formal   | Uw adres, alsjeblieft. | Your address, please.
ru | formal   | Ух ты, вы отлично гребёте! | Wow, you row well!
ru | informal | Ты и твой брат гребёте хорошо. | You and your brother row well.
"""
ROWS = [[cell.strip() for cell in line.split("|")] for line in CASES.strip().splitlines()]
TEXTS = st.lists(
    st.sampled_from([word for row in ROWS for word in row[2].split()]) | st.text(max_size=4),
    max_size=12,
).map(" ".join)


def markers(language: str, source_language: str | None = "en") -> Markers:
    found = markers_for(language, source_language)
    assert found is not None
    return found


@pytest.mark.parametrize("row", ROWS, ids=" ".join)
def test_address_is_found(row: list[str]) -> None:
    language, expected, *texts = row
    assert markers(language).find(*texts).kind == expected


def test_every_language_has_examples() -> None:
    assert marked_languages() == sorted({row[0][:2] for row in ROWS})


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_spans_point_into_the_text_as_given(form: str) -> None:
    text = unicodedata.normalize(form, "Schön! Fährst du über die Brücke zu deiner Tante?")
    spans = markers("de").find(text).informal
    words = [unicodedata.normalize("NFC", text[start:end]) for start, end in spans]
    assert words == ["Fährst", "du", "deiner"]


def test_labels_and_scores_agree() -> None:
    texts = ["Sie rudern gut.", "Du ruderst gut.", "Es taut.", ""]
    sources = ["You row well.", "You row well.", "It thaws.", ""]
    assert markers("de").label(texts, sources) == ["formal", "informal", None, None]
    assert markers("de").score(texts, sources).tolist() == [1, -1, 0, 0]
    assert markers("de").score(texts).tolist() == [0, -1, 0, 0]


@pytest.mark.parametrize("code", ["de-AT", "DE", "de_CH", "deu"])
def test_any_code_of_a_language_finds_its_markers(code: str) -> None:
    assert markers(code, "en-GB").label(["Sie rudern."], ["You row."]) == ["formal"]


@pytest.mark.parametrize("code", ["en", "ja", "", "no such code", "../de"])
def test_other_languages_have_none(code: str) -> None:
    assert markers_for(code) is None


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Is this your oar?", True),
        ("Close the hatch.", True),
        ("Please don’t rock the boat.", True),
        ("If it thaws, call the ferryman.", True),
        ("Upload photos", True),
        ("Varnish the oars.", True),
        ("Defragment {disk} now.", True),
        ("If it thaws, refloat it.", True),
        ("Feed the gulls that are left.", True),
        ("Unfurl the sail that was mended.", True),
        ("Upload failed.", False),
        ("Deleted the file.", False),
        ("Saving the changes…", False),
        ("Opens the hatch.", False),
        ("Suddenly the ice broke.", False),
        ("Under the bridge", False),
        ("Olaf the ferryman is asleep.", False),
        ("Page {page} of {pages}", False),
        ("Printer %s not found", False),
        ("Work is slow in winter.", False),
        ("Do they row?", False),
        ("She took the oar, hit the ice and left.", False),
    ],
)
def test_an_english_source_shows_whether_it_speaks_to_someone(source: str, expected: bool) -> None:
    assert markers("de").source_addresses(source) is expected


def test_a_marked_language_serves_as_a_source() -> None:
    german = markers("de", "fr")
    sources = ["Vous ramez bien.", "Ils rament bien."]
    assert german.label(["Sie rudern gut."] * 2, sources) == ["formal", None]
    assert [german.source_addresses(source) for source in sources] == [True, False]
    spanish = markers("es", "de")
    assert spanish.find("Habla despacio.", "Sprich langsam.").register == "informal"
    assert spanish.find("¿Habla ruso?", "Sprechen Sie Russisch?").register != "informal"


@pytest.mark.parametrize("source_language", [None, "ja"])
def test_a_source_that_cannot_be_read_is_ignored(source_language: str | None) -> None:
    german = markers("de", source_language)
    assert german.source_addresses("漕げますか") is None
    assert german.find("Sie rudern gut.", "漕げますか").kind == "unclear"


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ('word = "{verbs}", mark = "formal"', "no list named verbs"),
        ('word = "u", mark = "formal", when = ["source.yuo"]', "no fact named yuo"),
        ('word = "u", mark = "formal", behind = "a"', "behind"),
    ],
)
def test_a_mistake_in_a_language_file_is_named(rule: str, complaint: str) -> None:
    with pytest.raises(ValueError, match=complaint):
        Grammar.parse(f"rules = [{{ {rule} }}]")


@pytest.mark.parametrize("language", described_languages())
def test_every_pattern_of_a_language_file_compiles(language: str, monkeypatch) -> None:
    monkeypatch.setattr(grammar, "lazy_pattern", lambda compiler, *given: compiler(*given))
    assert grammar.load_grammar.__wrapped__(language).model_fields_set


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(marked_languages()), TEXTS, st.none() | TEXTS)
def test_spans_are_words_and_never_overlap(language: str, text: str, source: str | None) -> None:
    address = markers(language).find(text, source)
    spans = sorted([*address.formal, *address.informal, *address.unclear])
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert all(len(text[start:end].split()) == 1 for start, end in spans)
