import re

import pytest

from manyways.models.pretrained_tokenizer import GAP, LetterGuesser


@pytest.mark.parametrize(
    ("language", "lacking", "text"),
    [
        ("de", "ÄÖÜ", "Öffnen Sie die Änderungsliste: Äpfel, Öltanker, Ältere und Übungen."),
        ("fr", "ÀÂÇÉÊÎœŒëï", "À Noël, ma sœur est naïve. Ça va. Êtes-vous là ? Œuvre, État, Île"),
        ("ro", "ȘȚ", "Știu. Țara mea."),
        ("pl", "łżź", "Może był późno."),
        ("ru", "эщ", "это ещё вещь"),
        ("et", "õ", "Lõuna"),  # which has no word list
    ],
)
def test_each_gap_gets_its_letter(language, lacking, text):
    guesser = LetterGuesser(language, lambda letter: letter not in lacking)
    assert guesser.fill_gaps(re.sub(f"[{lacking}]", GAP, text)) == text


@pytest.mark.parametrize("text", [f"5 {GAP} 3", f"Er sagte {GAP}Nein", f"Rodr{GAP}guez"])
def test_a_gap_that_is_no_letter_of_the_language_stays(text):
    assert LetterGuesser("de", lambda letter: letter not in "ÄÖ").fill_gaps(text) == text
