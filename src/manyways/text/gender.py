"""The gender of a speaker or a listener, which many languages show and English leaves open."""

from collections.abc import Sequence
from typing import NamedTuple

from manyways.text.languages import base_language
from manyways.text.words import frequency

_REACH = 4  # words from the subject or verb, as in `suis pas du tout sûre`
_ARTICLE = 2e-3  # share of running text, from which a word agrees with a noun and not a person


class _Agreement(NamedTuple):
    persons: str  # words of the first or second person, after which a word agrees with them
    endings: str  # masculine/feminine


_AGREEMENTS = {
    "fr": _Agreement(
        "suis es sommes êtes étais étions étiez serai serais seras serons serez sois soyez sens",
        "/e s/es",
    ),
    "es": _Agreement(
        "estoy estás estamos estáis estaba estabas soy eres somos sois siento sientes",
        "o/a os/as or/ora",
    ),
    "pt": _Agreement("estou estás estamos sou és somos eu você fiquei sinto", "o/a os/as or/ora"),
    "it": _Agreement("sono sei siamo siete ero eri sarò sarai sarei sento senti", "o/a i/e"),
    "ru": _Agreement("я ты", "/а"),
    "pl": _Agreement("jestem jesteś", "y/a i/a"),
}


def differ_in_gender(one: Sequence[str], other: Sequence[str], language: str) -> bool:
    """Tell whether two sentences' words are the same, but for one as said by or to a woman."""
    agreement = _AGREEMENTS.get(base_language(language))
    if agreement is None or len(one) != len(other):
        return False
    one, other = ([word.lower() for word in words] for words in (one, other))
    places = [at for at, word in enumerate(one) if word != other[at]]
    if len(places) != 1:
        return False
    (at,) = places
    forms = {one[at], other[at]}
    if set(agreement.persons.split()).isdisjoint(one[max(at - _REACH, 0) : at]):
        return False
    return all(frequency(form, language) < _ARTICLE for form in forms) and any(
        {word, word.removesuffix(masculine) + feminine} == forms
        for masculine, feminine in (pair.split("/") for pair in agreement.endings.split())
        for word in forms
        if word.endswith(masculine)
    )
