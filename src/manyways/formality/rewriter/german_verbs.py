"""German verbs in the forms of address. The dictionary tells what is a verb; rules conjugate it."""

import functools
import re
from typing import Literal, NamedTuple

from manyways.formality.rewriter.sentence import lemmas, words

Person = Literal["du", "ihr", "Sie"]


class Forms(NamedTuple):
    """One tense of one verb."""

    du: str
    ihr: str
    Sie: str
    imperative: str = ""  # of du, if the tense has one


_IRREGULAR = [
    Forms(*row.split())
    for row in re.split(
        r",\s+",
        """bist seid sind, seist seid seien sei, hast habt haben hab, wirst werdet werden werde,
        kannst könnt können, musst müsst müssen, mußt müßt müssen, darfst dürft dürfen,
        sollst sollt sollen, willst wollt wollen, magst mögt mögen, weißt wisst wissen,
        möchtest möchtet möchten, wärst wärt wären, wärest wäret wären, warst wart waren,
        hättest hättet hätten, würdest würdet würden, wurdest wurdet wurden, tust tut tun tu,
        könntest könntet könnten, müsstest müsstet müssten, dürftest dürftet dürften,
        wüsstest wüsstet wüssten, solltest solltet sollten, bräuchtest bräuchtet bräuchten""",
    )
]
# The strong verbs whose vowel changes with du. Those in i keep it in the imperative.
_STRONG: dict[str, str] = dict(
    re.findall(
        r"(\w+):(\w+)",
        """
    befehlen:befiehlst bergen:birgst blasen:bläst braten:brätst brechen:brichst empfehlen:empfiehlst
    erschrecken:erschrickst essen:isst fahren:fährst fallen:fällst fangen:fängst fechten:fichtst
    flechten:flichtst fressen:frisst geben:gibst gelten:giltst graben:gräbst halten:hältst
    helfen:hilfst laden:lädst lassen:lässt laufen:läufst lesen:liest messen:misst nehmen:nimmst
    raten:rätst saufen:säufst schlafen:schläfst schlagen:schlägst schmelzen:schmilzt sehen:siehst
    sprechen:sprichst stechen:stichst stehlen:stiehlst sterben:stirbst stoßen:stößt tragen:trägst
    treffen:triffst treten:trittst verderben:verdirbst vergessen:vergisst wachsen:wächst
    waschen:wäschst werben:wirbst werfen:wirfst haben:hast werden:wirst tun:tust""",
    )
)
_PREFIX = re.compile(
    """(?:ab|an|auf|aus|auseinander|be|bei|da|dabei|dar|davon|dazu|durch|ein|emp|ent|entgegen|er
    |fehl|fern|fest|fort|frei|ge|gegen|gut|heim|her|herbei|hin|hinter|hoch|inne|kaputt|leid|los|miss
    |mit|nach|nahe|nieder|offen|preis|r?(?:an|auf|aus|ein|um|unter|über)|schwer|stand|statt|teil
    |ver|vor|vorbei|wahr|weg|weh|weiter|wider|wieder|zer|zu|zurecht|zurück|zusammen)*""",
    re.VERBOSE,
)
_SEPARABLE = re.compile(f"(?!ge|.*(?:ge|.zu)$){_PREFIX.pattern}", re.VERBOSE)
_WEAK = words("beantragen beauftragen veranlassen handhaben haushalten")
# Everyday imperatives go without the -e that others have: "Sag", but "Wähle".
_SHORT = words(
    """bleiben bringen denken drehen fahren fangen fragen gehen gucken holen hören kommen
    lassen laufen machen passen probieren rufen sagen schauen schicken schlafen schreiben stehen
    stellen trinken zeigen genießen"""
)
_NO_VERBS = words(
    """einen keinen seinen ihren deinen unseren euren sieben morgen eben oben unten wegen gegen
    allen vielen diesen denen deren dessen ihnen selten offen zusammen gern sondern gestern
    eigenen anderen beiden selbst erst fast meist zunächst sonst längst jetzt nicht mit gut
    recht leicht einst ernst fest zuerst äußerst höchst möglichst eine ein sein seine seit
    lange ob mehr anstelle"""
)


@functools.lru_cache(1 << 14)
def conjugate(word: str, person: Person) -> Forms | None:
    """Return the tense in which `word` is the form for `person`, if it is a known verb's."""
    for forms in _IRREGULAR:
        if getattr(forms, person) == word:
            return forms
    if word in _NO_VERBS or not word.endswith(("n",) if person == "Sie" else ("t",)):
        return None
    for infinitive in _infinitives(word):
        if infinitive != "sein" and getattr(forms := present(infinitive), person) == word:
            return forms
    return _past(word, person)


def imperative(word: str) -> Forms | None:
    """Return the present of the verb of which `word` is du's imperative, with or without -e."""
    if word == "sei":
        return conjugate("seien", "Sie")
    for infinitive in () if word in _NO_VERBS or word == "tut" else _infinitives(word):
        if infinitive == "sein":
            continue
        forms = present(infinitive)
        spellings = {forms.imperative, forms.imperative.removesuffix("e")}
        if forms.imperative[:-1] in infinitive or infinitive.startswith(forms.imperative):
            spellings |= {forms.imperative + "e", infinitive[:-1] + "e" * (infinitive[-2] != "e")}
        if word in spellings or word.replace("ß", "ss") in spellings:
            return forms
    return None


def is_usual_imperative(word: str) -> bool:
    """Tell "wähle", "gib" and "sag" from short forms such as "text", which are seldom verbs."""
    forms = imperative(word)
    return forms is not None and word in (forms.imperative, f"{forms.imperative}e")


def guess(word: str, person: Person) -> Forms | None:
    """Conjugate a word that the dictionary lacks, such as a new loan, as a weak verb."""
    ending = {"du": "e?st", "ihr": "e?t", "Sie": "en|(?<=e[lr])n"}[person]
    found = re.fullmatch(rf"([^\W\d_]{{3,}}?)(?:{ending})", word)
    if not found or word in lemmas("de") or word.capitalize() in lemmas("de"):
        return None
    return present(found[1] + ("n" if found[1].endswith(("el", "er")) else "en"))


def is_verb(word: str) -> bool:
    """Tell whether `word` may be any form of a verb."""
    found = _infinitives(word)
    if not word.endswith(("e", "t", "en")) and lemmas("de").get(word, "") not in ("", *found):
        return False  # "mehr" and "gleich" are imperatives only on paper
    return word not in _NO_VERBS and bool(found)


def lemma(word: str) -> str:
    return next(iter(_infinitives(word)), None) or lemmas("de").get(word, word)


def present(infinitive: str) -> Forms:
    stem = infinitive.removesuffix("n").removesuffix("e")
    e = "e" * bool(re.search(r"(?:[dt]|(?:[^aeiouäöülrhmn]|ch)[mn])$", stem))  # wartest, öffnest
    du = stem + ("t" if stem[-1] in "sßxz" else f"{e}st")
    command = stem if infinitive in _SHORT else f"{stem}e"
    if infinitive.endswith("eln"):
        command = f"{stem[:-2]}le"
    for base, form in () if infinitive in _WEAK else _STRONG.items():
        prefix = infinitive.removesuffix(base)
        if prefix != infinitive and _PREFIX.fullmatch(prefix):
            du = prefix + form
            if "i" in form and "ä" not in form and base != "werden":
                command = du[:-1] if stem[-1] in "sßz" else du[:-2]
            elif base == "tun":
                command = stem
            break
    return Forms(du, f"{stem}{e}t", infinitive, command)


@functools.lru_cache(1 << 14)
def _infinitives(word: str) -> tuple[str, ...]:
    """The dictionary gives one lemma for a form, and that of "leere" or "weißt" may be no verb."""
    stem = re.sub(r"(?:e?st|e?t|e)$", "", word)
    # "Fällst" is of "fallen" far more often than of "fällen".
    guesses = [word.removesuffix(du) + base for base, du in _STRONG.items() if word.endswith(du)]
    guesses += [lemmas("de").get(word, ""), word, f"{word}en", f"{stem}en", f"{stem}n"]
    guesses += [f"{word[:-1]}en"] * word.endswith(("t", "e"))
    return tuple(dict.fromkeys(filter(_is_infinitive, guesses)))


def _is_infinitive(word: str) -> bool:
    if word == "sein" or not re.search(r"..(?:en|e[lr]n)$|tun$", word) or not word.islower():
        return word == "sein"
    forms = present(word)
    stem = word.removesuffix("n").removesuffix("e")
    if word in map(lemmas("de").get, (forms.du, forms.ihr, f"{stem}test", f"{stem}etest")):
        return True
    # The dictionary lacks many forms of separable verbs: "hochspringst".
    cuts = (at for at in range(2, len(word) - 4) if _SEPARABLE.fullmatch(word[:at]))
    return lemmas("de").get(word, word) == word and any(_is_infinitive(word[at:]) for at in cuts)


def _past(word: str, person: Person) -> Forms | None:
    """The preterite and its subjunctive: sagtest, gingst, fandest, kämest."""
    known = lemmas("de")
    endings = {"du": ("est", "st", "t"), "ihr": ("et", "t"), "Sie": ("en",)}[person]
    for stem in (word.removesuffix(ending) for ending in endings if word.endswith(ending)):
        du = stem + ("est" if stem[-1:] in "dtsßz" else "st")
        ihr = stem + ("et" if stem[-1:] in "dt" else "t")
        infinitive = known.get(du) or known.get(f"{stem}est") or ""
        is_present = infinitive in (f"{stem}en", f"{stem}n")
        if is_present or not _is_infinitive(infinitive) or (person == "du" and word[-2] != "s"):
            continue
        # The bare stem is the singular: "ging", or "sagte". That of a participle is no word.
        if f"{stem}en" in known and infinitive in (known.get(stem), known.get(f"{stem}e")):
            return Forms(du, ihr, f"{stem}en")
    return None
