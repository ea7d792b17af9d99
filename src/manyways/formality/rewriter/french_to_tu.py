"""Rewriting French address from vous to tu."""

from manyways.formality.rewriter.french_clauses import (
    COORDINATORS,
    DETERMINERS,
    LEAD_INS,
    PREPOSITIONS,
    SUBJECTS,
    before_clitics,
    elide,
    mood_after,
    next_verb,
)
from manyways.formality.rewriter.french_gender import compound, feminine_share
from manyways.formality.rewriter.french_verbs import (
    is_infinitive,
    is_verb,
    starts_with_vowel,
    to_tu,
)
from manyways.formality.rewriter.sentence import Sentence, Token, lemmas, words

_QUESTION_WORDS = words("que qu' où comment pourquoi quand combien quoi qui être aussi")
_ADVERBS = words(
    """pas plus jamais très trop si bien déjà vraiment toujours encore donc aussi assez tellement
    peut être - un peu actuellement maintenant tu vous"""
)
# Adjectives that have one form for both genders, and so do not show their noun's.
_EPICENE = words(
    """propre jeune pauvre même brave superbe magnifique formidable véritable simple double triple
    drôle sale stupide terrible vaste riche faible large super très plus tout deuxième troisième
    quatrième cinquième fidèle célèbre modeste sympathique merveilleusement proche
    sincère énorme"""
)
_BEFORE_AN_OBJECT = SUBJECTS | words("ne quelqu'un personne rien")
_SURE_OF_GENDER = 0.85


def rewrite(sentence: Sentence) -> None:
    if not sentence.address.formal:
        for token in () if sentence.has_source else sentence.tokens:
            if token.mark and token.low == "vous":
                sentence.doubt(token, "{} was taken to mean several people, and left.")
        return
    mood = ""  # of the last verb, which a coordinated one shares
    for token in sentence.tokens:
        word = token.low
        if token.text in ".!?;:":
            mood = ""
        if _is_go_to(token):
            token.new, token.after.after.new = "rends", "toi"
        elif word in ("faites", "dites") and mood and token.before.low in COORDINATORS | {","}:
            mood = _verb_to_tu(token, mood, sentence)
        elif token.mark != "formal" or token.new is not None or _is_name(token):
            continue
        elif word == "vous":
            _vous(token, sentence)
        elif word in ("votre", "vos", "vôtre", "vôtres"):
            _possessive(token, sentence)
        elif word == "svp":
            token.new = "stp"
        elif word == "veuillez":  # "veuille" is not said, and this takes the same infinitives
            token.new = "merci de"
        else:
            mood = _verb_to_tu(token, mood, sentence)
    for token in sentence.tokens:
        elide(token)


def _is_go_to(token: Token) -> bool:
    """Tell the command "Rendez-vous sur le site" from the noun."""
    place = token.after.after.after.low
    opens = token.is_first or token.before.low in LEAD_INS | {","}
    return (token.low, token.tail) == ("rendez", "vous") and opens and place in ("sur", "dans")


def _is_name(token: Token) -> bool:
    """A word in -ez that the dictionary lacks is a verb only with an object: "Uploadez le tout"."""
    is_unknown = token.text.istitle() and token.low.endswith("ez") and token.low not in lemmas("fr")
    return is_unknown and not token.tail and token.after.low not in DETERMINERS | {"sur", "ici"}


def _is_vous_form(token: Token) -> bool:
    return bool(token.mark) and (token.low.endswith("ez") or token.low.endswith(("êtes", "ites")))


def _is_inverted(verb: Token, sentence: Sentence) -> bool:
    """Tell "Souvenez-vous" from "Vous souvenez-vous ?" and "Avez-vous"."""
    if verb.tail != "vous":
        return False
    head, clitics = before_clitics(verb)
    if clitics or head.low in _QUESTION_WORDS or verb.low in ("êtes", "avez", "pouvez", "voulez"):
        return True
    has_imperative = to_tu(verb.low, "imperative") != to_tu(verb.low, "indicative") or not (
        verb.low.endswith(("iez", "rez")) or verb.low in ("savez", "voyez", "devez")
    )
    end_mark = next((one.text for one in verb.following() if one.text in ".!?"), "")
    is_asked = sentence.source_shows("you_asked") and not sentence.source_shows("command")
    return end_mark == "?" or is_asked or not has_imperative


def _vous(token: Token, sentence: Sentence) -> None:
    before, verb = token.before, next_verb(token)
    if token.head:
        if _has_compound_subject(token.head):
            return
        token.new = "tu" if _is_inverted(token.head, sentence) else "toi"
        if token.new == "toi" and token.tail in ("en", "y"):
            token.new, token.after.new, token.after.after.new = f"t'{token.tail}", "", ""
    elif token.tail == "même":
        token.new = "toi"
    elif _is_vous_form(verb):
        is_object = before.low in ("ne", "vous", "qui") and not before.head
        is_object = is_object and (before.low != "qui" or before.before.low == "vous")
        token.new = "te" if is_object or _is_inverted(verb, sentence) else "tu"
        if _has_compound_subject(verb):
            token.new = "vous"
    elif before.low in PREPOSITIONS and before.low != "en":
        token.new = "te" if _is_bare_infinitive(token, verb) and before.low != "avec" else "toi"
    elif verb.kind == "word" and (before.low in _BEFORE_AN_OBJECT or _takes_object(verb.low)):
        token.new = "te"
    else:
        token.new = "toi"
        is_alone = not verb or verb.kind == "sign" or verb.low in COORDINATORS | SUBJECTS
        if not is_alone and verb.low not in PREPOSITIONS | _ADVERBS | DETERMINERS | _QUESTION_WORDS:
            sentence.doubt(token)


def _takes_object(word: str) -> bool:
    return word in ("voici", "voilà") or (is_verb(word) and word not in PREPOSITIONS | COORDINATORS)


def _is_bare_infinitive(pronoun: Token, verb: Token) -> bool:
    """After a preposition: "pour vous le dire", but "pour vous le dîner est prêt"."""
    if pronoun.before.low in ("de", "d'", "pour", "à", "sans", "par", "après"):
        return is_infinitive(verb.low) or verb.low in ("bien", "mieux")
    return False


def _has_compound_subject(verb: Token) -> bool:
    """In "vous et votre frère avez" the verb stays plural."""
    for token in verb.preceding():
        if token.low in ("vous", "toi") and "et" in (token.after.low, token.before.low):
            is_last = token.low == "toi" and (token.after is verb or token.after.low == "vous")
            is_object = token.before.low in PREPOSITIONS or token.head
            return (is_last or token.after.low == "et") and not is_object
        if token.text in ".!?;:" or _is_vous_form(token) or token.low in SUBJECTS | {"que"}:
            return False
    return False


def _verb_to_tu(verb: Token, last_mood: str, sentence: Sentence) -> str:
    head, clitics = before_clitics(verb)
    if _has_compound_subject(verb):
        return last_mood
    subject = next((one for one in clitics if one.new == "tu"), None)
    if subject or head.low == "qui" or _is_inverted(verb, sentence):
        mood = mood_after(subject, sentence) if subject else "indicative"
    elif last_mood and _continues(head, verb):
        mood = last_mood
    elif verb.low in ("êtes", "avez", "pouvez", "devez", "voulez", "savez"):
        mood = "indicative"
        verb.new = to_tu(verb.low, mood)
        sentence.doubt(verb)  # it has no imperative, and no subject was found
    else:
        mood = "imperative"
    verb.new = to_tu(verb.low, mood)
    if not verb.new:
        return last_mood
    if mood == "imperative" and verb.tail in ("en", "y") and not verb.new.endswith("s"):
        verb.new += "s"  # vas-y, profites-en
    if lemmas("fr").get(verb.low) in ("être", "sembler") or verb.low in ("êtes", "soyez"):
        _singular_predicate(verb, sentence)
    return mood


def _continues(head: Token, verb: Token) -> bool:
    """Tell whether a verb without a subject has that of the verb before it, and is no command."""
    if verb.tail:
        return False
    if head.low in COORDINATORS and head.before.text != ",":
        return True
    if head.low not in COORDINATORS | {","}:
        return False
    # After a comma, a condition is followed by a command, and a main clause by more of itself.
    for token in verb.preceding():
        if token.text in ".!?;:":
            break
        if token.new == "tu" and token.before.low in ("si", "quand", "lorsque", "que", "où"):
            return False
        if token.new == "tu" and token.after.low in ("savez", "voyez", "pouvez", "devez"):
            return False
    return head.text == "," and any(one.low == "et" for one in verb.following())


def _singular_predicate(verb: Token, sentence: Sentence) -> None:
    """A model often makes "vous êtes prêts" of one person."""
    word = next((one for one in verb.following() if one.low not in _ADVERBS), verb)
    if word.low in ("des", "les", "tous", "toutes", "nombreux"):
        sentence.doubt(word, "Check {}: the sentence may speak to several people.")
    elif word.low.endswith("s") and word.low not in DETERMINERS and not word.is_capital:
        known = lemmas("fr")
        is_invariable = word.low.endswith(("pris", "mis", "assis", "quis", "clus"))
        if (
            word.low[:-1] in known
            and known.get(word.low, word.low) != word.low
            and not is_invariable
        ):
            word.new = word.low[:-1]
            if not sentence.has_source:
                sentence.doubt(word, "Check {}: the sentence may speak to several people.")


def _possessive(token: Token, sentence: Sentence) -> None:
    if token.low == "vos":
        token.new = "tes"
    elif token.low == "vôtres":
        token.new = "tiens"
        sentence.doubt(token, "Check the gender of {}.")
    elif token.low == "vôtre":
        token.new = "tienne" if token.before.low == "la" else "tien"
    else:
        following = (one for one in token.following() if one.text not in '«“"*_')
        noun = next(following, token)
        if starts_with_vowel(noun.low):
            token.new = "ton"
            return
        while (
            noun.low in _EPICENE
            and noun.after.kind == "word"
            and noun.after.low not in PREPOSITIONS
        ):
            noun = noun.after
        share = feminine_share(compound(noun)) if noun.kind == "word" else 0.5
        token.new = "ta" if share > 0.5 else "ton"
        if max(share, 1 - share) < _SURE_OF_GENDER:
            sentence.doubt(token, "Check the gender of {}.")
