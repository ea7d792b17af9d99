"""French verbs in the forms of tu and vous. The dictionary lists them; rules conjugate them."""

import functools
import re
from typing import NamedTuple

from manyways.formality.rewriter.sentence import lemmas, words
from manyways.text.words import frequency


class Forms(NamedTuple):
    tu: str
    vous: str
    tu_subjunctive: str
    vous_subjunctive: str
    tu_imperative: str
    vous_imperative: str


_IRREGULAR = {
    "être": Forms("es", "êtes", "sois", "soyez", "sois", "soyez"),
    "avoir": Forms("as", "avez", "aies", "ayez", "aie", "ayez"),
    "aller": Forms("vas", "allez", "ailles", "alliez", "va", "allez"),
    "savoir": Forms("sais", "savez", "saches", "sachiez", "sache", "sachez"),
    "pouvoir": Forms("peux", "pouvez", "puisses", "puissiez", "", ""),
    "vouloir": Forms("veux", "voulez", "veuilles", "vouliez", "veuille", "veuillez"),
    "dire": Forms("dis", "dites", "dises", "disiez", "dis", "dites"),
    "redire": Forms("redis", "redites", "redises", "redisiez", "redis", "redites"),
}
# The end of an infinitive, and of the present for tu and vous and the subjunctive for tu.
# The first that fits counts.
_ENDINGS = [
    row.split()
    for row in re.split(
        r",\s+",
        """faire fais faites fasses, prendre prends prenez prennes, venir viens venez viennes,
        tenir tiens tenez tiennes, cevoir çois cevez çoives, devoir dois devez doives,
        mouvoir meus mouvez meuves, voir vois voyez voies, valoir vaux valez vailles,
        asseoir assieds asseyez asseyes, ttre ts ttez ttes, aître ais aissez aisses,
        aitre ais aissez aisses, croître croîs croissez croisses, indre ins ignez ignes,
        soudre sous solvez solves, coudre couds cousez couses, vaincre vaincs vainquez vainques,
        boire bois buvez boives, croire crois croyez croies, crire cris crivez crives,
        rire ris riez ries, traire trais trayez traies, aire ais aisez aises, ire is isez ises,
        suivre suis suivez suives, vivre vis vivez vives, clure clus cluez clues,
        vrir vres vrez vres, ffrir ffres ffrez ffres, cueillir cueilles cueillez cueilles,
        courir cours courez coures, mourir meurs mourez meures, quérir quiers quérez quières,
        dormir dors dormez dormes, asservir asservis asservissez asservisses,
        servir sers servez serves, répartir répartis répartissez répartisses,
        partir pars partez partes, assortir assortis assortissez assortisses,
        sortir sors sortez sortes, sentir sens sentez sentes, mentir mens mentez mentes,
        fuir fuis fuyez fuies, haïr hais haïssez haïsses, ir is issez isses, re s ez es""",
    )
]
_ASPIRATED = re.compile(
    r"h(?:a[iï]|ach|all|alte|amburg|ameau|anch|andic|ant|arc|ardi|aric|asard|ât|au[st]|éros$|eurt"
    r"|iérarch|o(?:bb|ck|nt|rs|t|u)|u(?:it|rl|tte)|ub)|y.|onz|oui$"
)
_COMMON_AS_A_VERB = 1 / 60  # the form for vous, against a word that may be the form for tu


def starts_with_vowel(word: str) -> bool:
    """Tell whether a word before this one is elided."""
    return bool(re.match("[aàâeéèêiîoôuœyh]", word)) and not _ASPIRATED.match(word)


def to_tu(word: str, mood: str) -> str | None:
    """Return the form for tu. `mood` is what the clause calls for, and the form may overrule it."""
    mood = "subjunctive" if word == "ayez" and mood != "imperative" else mood
    for column in (f"vous_{mood}", "vous", "vous_imperative"):
        if column in Forms._fields and (forms := _index(column).get(word)):
            return getattr(forms, column.replace("vous", "tu"))
    if word.endswith("iez"):
        forms = _index("vous_subjunctive").get(word)
        if forms and word in ("fassiez", "puissiez", "sachiez"):
            return forms.tu_subjunctive
        stem = re.sub("c$", "ç", re.sub("g$", "ge", word[:-3]))
        if forms or word in lemmas("fr") or word.endswith(("eriez", "iriez")):
            return f"{stem}ais"
    if word.endswith("rez") and (word in lemmas("fr") or word.endswith(("erez", "irez"))):
        return f"{word[:-2]}as"
    if not word.endswith("ez"):
        return None
    forms = _conjugate(f"{word[:-2]}er")
    return forms.tu_imperative if mood == "imperative" else forms.tu


def to_vous(word: str, mood: str, may_guess: bool = False) -> str | None:
    columns = [f"tu_{mood}"] if mood == "imperative" else [f"tu_{mood}", "tu", "tu_subjunctive"]
    for column in columns:
        if column in Forms._fields and (forms := _index(column).get(word)):
            return getattr(forms, column.replace("tu", "vous", 1))
    if mood == "imperative":
        return f"{word[:-1]}ez" if may_guess and word.endswith("e") else None
    if word.endswith("ais") and (may_guess or is_verb(word)):
        return re.sub("ç$", "c", re.sub("ge$", "g", word[:-3])) + "iez"
    if word.endswith("ras") and (may_guess or is_verb(word)):
        return f"{word[:-2]}ez"
    return f"{word[:-2]}ez" if may_guess and word.endswith("es") else None


def is_verb(word: str) -> bool:
    """Tell whether `word` may be any form of a verb."""
    return lemmas("fr").get(word) in _verbs() or word in _verbs() or word in _index("tu_imperative")


def is_infinitive(word: str) -> bool:
    return word in _verbs() or (word.endswith("er") and word not in lemmas("fr"))


def is_mostly_verb(word: str, form_for_vous: str) -> bool:
    """Tell "clique" and "ouvres" from "table" and "pages", which are verbs too, but seldom."""
    return frequency(form_for_vous, "fr") >= _COMMON_AS_A_VERB * frequency(word, "fr")


def _conjugate(infinitive: str) -> Forms:
    if infinitive in _IRREGULAR:
        return _IRREGULAR[infinitive]
    if infinitive.endswith("er"):
        tu = subjunctive = f"{_stressed(infinitive[:-2])}es"
        vous = f"{infinitive[:-2]}ez"
    else:
        ending, *endings = next(row for row in _ENDINGS if infinitive.endswith(row[0]))
        tu, vous, subjunctive = (infinitive.removesuffix(ending) + one for one in endings)
    plural = f"{subjunctive[:-2] if vous.endswith('tes') else vous[:-2]}iez"
    return Forms(tu, vous, subjunctive, plural, tu[:-1] if tu.endswith("es") else tu, vous)


def _stressed(stem: str) -> str:
    """Return the stem before a silent ending: appelle, achète, préfère, nettoie."""
    if re.search("(?:appel|jet|ouvel|épel|ficel|feuillet)$", stem):
        return stem + stem[-1]
    stem = re.sub("(?<=[aou])y$", "i", stem)
    return re.sub(
        "é(?=(?:[^aeiouéy]|[bcdgtv][rl]|ch|gn|gu|qu)$)|e(?=(?:[^aeiouéyx]|vr)$)", "è", stem
    )


@functools.cache
def _verbs() -> frozenset[str]:
    known = lemmas("fr")
    infinitives = {known[form] for form in known if form.endswith(("ez", "ait"))}
    found = {
        one for one in infinitives if one.endswith(("er", "ir", "haïr", "re")) and one.islower()
    }
    # "Alliez" is nearly always of "aller".
    return frozenset(found - {"allier"}) | words(" ".join(_IRREGULAR))


@functools.cache
def _index(column: str) -> dict[str, Forms]:
    """Map one form of each verb to all its forms. Of two verbs that share it, the commoner wins."""
    return {getattr(forms, column): forms for forms in _paradigms()}


@functools.cache
def _paradigms() -> list[Forms]:
    ranked = sorted(_verbs(), key=lambda infinitive: (frequency(infinitive, "fr"), infinitive))
    return [_conjugate(infinitive) for infinitive in ranked]
