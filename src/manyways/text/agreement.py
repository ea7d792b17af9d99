"""A noun's plural, and the words before it that change with its gender, number and case."""

import functools
import itertools
import re

from manyways.text.languages import base_language
from manyways.text.terms import dictionary_of, unaccented
from manyways.text.words import Span, frequency

# Each group's members stand in for each other. A dictionary does not know them, since they merge
# with prepositions, and it files `mon`, `votre` and `leur` under one word.
_DETERMINERS = {
    "de": "der,die,das,den,dem,des; im,in der,in den; ins,in die,in den; zum,zur,zu den;"
    "vom,von der,von den; am,an der,an den; beim,bei der,bei den;"
    + ";".join(
        ",".join(stem + ending for ending in ("", "e", "en", "em", "er", "es"))
        for stem in ("ein", "kein", "mein", "dein", "sein", "ihr", "unser")
    )
    + "; diese,diesen,diesem,dieser,dieses; jede,jeden,jedem,jeder,jedes",
    "fr": "le,la,l',les; du,de la,de l',des; de,d'; au,à la,à l',aux; un,une; ce,cet,cette,ces;"
    "mon,ma,mes; ton,ta,tes; son,sa,ses; notre,nos; votre,vos; leur,leurs; aucun,aucune;"
    "tous les,toutes les; quel,quelle,quels,quelles",
    "es": "el,la,los,las; del,de la,de los,de las; al,a la,a los,a las; un,una,unos,unas;"
    "este,esta,estos,estas; ese,esa,esos,esas; ningún,ninguna; todos los,todas las",
    "pt": "o,a,os,as; do,da,dos,das; no,na,nos,nas; ao,à,aos,às; pelo,pela,pelos,pelas; um,uma;"
    "este,esta,estes,estas; esse,essa,esses,essas; o seu,a sua,os seus,as suas; seu,sua,seus,suas",
    "it": "il,lo,la,l',i,gli,le; un,uno,una,un'; questo,questa,quest',questi,queste;"
    + ";".join(
        ",".join(stem + ending for ending in ("l", "llo", "lla", "ll'", "i", "gli", "lle"))
        for stem in ("de", "a", "ne", "da", "su")
    ),
    "nl": "de,het; deze,dit; die,dat; ons,onze; elk,elke",
}
_WORD_BEFORE = re.compile(r"(?<![\w-])([^\W\d_]{3,30}) \Z")
_TAKES_EN = re.compile(r"\w{3}(?:ung|heit|keit|schaft|ion|tät|ur|ura|ie)$")  # German nouns
_REACH = 40  # characters before the noun


def plural_of(term: str, language: str) -> str:
    """Return the term itself if its plural is the same, or is not known."""
    base, dictionary = base_language(language), dictionary_of(language)
    words = term.split(" ")
    if base == "de":
        noun = words[-1]
        forms = dictionary.inflections(noun) if noun[0].isupper() else []
        plurals = [one for one in forms if not one.endswith("s") or one.endswith("nis")]
        if f"{noun}s" in forms and noun.endswith(("er", "el")):  # `Nutzern` is a dative
            plurals = [one for one in plurals if not one.endswith("n")] or [noun]
        elif not plurals and not noun.endswith(("en", "lein")):
            plurals = forms
        if not forms and noun[0].isupper() and _TAKES_EN.search(noun):
            plurals = [noun.rstrip("ae") + "en"]
        words[-1] = min(plurals, key=lambda one: (len(one), -frequency(one, base)), default=noun)
    elif base in ("fr", "es", "pt"):
        # The noun and its adjectives, up to a word such as `de`.
        for at, word in enumerate(
            itertools.takewhile(lambda one: len(one) > 3 and "'" not in one, words)
        ):
            stem = unaccented(word[:-2])
            regular = [word + ending for ending in ("s", "x", "es")]
            forms = [one for one in dictionary.inflections(word) if one.endswith(("s", "x"))]
            near = [one for one in forms if unaccented(one).startswith(stem) and len(forms) < 3]
            words[at] = next((one for one in (*regular, *near) if one in forms), word)
    return " ".join(words)


def determiner_before(text: str, at: int, language: str) -> tuple[Span, list[str]] | None:
    """Find the determiner that ends at `at`, with its space, and what might stand in its place."""
    pattern, groups = _determiners(base_language(language))
    if not (found := groups and pattern.search(text, max(at - _REACH, 0), at)):
        return None
    written = found[0]
    others = groups[written.lower().replace("’", "'")]
    if "’" in text:
        others = [one.replace("'", "’") for one in others]
    if written[0].isupper():
        others = [one[0].upper() + one[1:] for one in others]
    return found.span(), [one for one in others if one != written]


def adjective_before(text: str, at: int, language: str) -> tuple[Span, list[str]] | None:
    """Find the word that ends at `at`, if it has forms that differ from it only in their ending."""
    if not (found := _WORD_BEFORE.search(text, max(at - _REACH, 0), at)):
        return None
    word = found[1]
    if word[0].isupper() and found.start():  # a noun or a name
        return None
    forms = [word[0] + one[1:] for one in dictionary_of(language).inflections(word.lower())]
    others = [one for one in forms if one.startswith(word[:-2]) and abs(len(one) - len(word)) < 3]
    others.sort(key=lambda one: (len(one) > len(word) + 1, not one.startswith(word[:-1])))
    return (found.span(1), others) if others else None


@functools.cache
def _determiners(language: str) -> tuple[re.Pattern[str], dict[str, list[str]]]:
    groups: dict[str, list[str]] = {}
    for group in filter(None, _DETERMINERS.get(language, "").split(";")):
        members = [one if one[-1] == "'" else f"{one} " for one in group.strip().split(",")]
        for member in members:
            groups[member] = list(dict.fromkeys(groups.get(member, []) + members))
    spellings = "|".join(groups).replace("'", "['’]")
    return re.compile(rf"(?<![\w-])(?:{spellings})\Z", re.IGNORECASE), groups
