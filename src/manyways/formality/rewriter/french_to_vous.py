"""Rewriting French address from tu to vous."""

import itertools
from collections.abc import Iterator

from manyways.formality.rewriter.french_clauses import (
    CLITICS,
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
from manyways.formality.rewriter.french_verbs import (
    is_infinitive,
    is_mostly_verb,
    to_vous,
)
from manyways.formality.rewriter.sentence import Sentence, Token, lemmas, words

_INFORMAL = {"ton": "votre", "ta": "votre", "tes": "vos", "stp": "svp"} | {
    f"tien{feminine}{plural}": f"vôtre{plural}" for feminine in ("", "ne") for plural in ("", "s")
}
_NO_COMMANDS = CLITICS | PREPOSITIONS | LEAD_INS
_REPORTING = words("affirme confie déclare estime explique précise raconte souligne")
_INSTRUCTING = words("appuie choisis clique procède saisis sélectionne")
_FRONTED = words("si afin dans sous lorsque quand depuis allez une ensuite sinon")


def rewrite(sentence: Sentence) -> None:
    for token in sentence.tokens:
        if token.mark == "informal" and token.low in ("tu", "toi", "te", "t'"):
            _subject_to_vous(token, sentence)
    for token in sentence.tokens:
        if token.new is not None or token.kind != "word":
            continue
        is_verb = token.low == "tiens" and token.before.low not in ("les", "des", "aux")
        if token.mark == "informal" and not is_verb and (new := _INFORMAL.get(token.low)):
            token.new = new
        elif _is_command(token, sentence):
            _command_to_vous(token, sentence)
        elif token.mark == "unclear" and to_vous(token.low, "imperative"):
            sentence.doubt(token, "{} was left as it is, but may be a command.")
    for token in sentence.tokens:
        elide(token)


def _subject_to_vous(pronoun: Token, sentence: Sentence) -> None:
    pronoun.new = "vous"
    is_joined = pronoun.head is not None
    verb = next_verb(pronoun)
    if pronoun.low == "t'" and is_joined:
        pronoun.new = "vous-"  # va-t'en
        return
    if pronoun.low == "tu":
        verb = pronoun.head or verb
    elif pronoun.low == "toi" and pronoun.after.low == "qui":
        verb = next_verb(pronoun.after)
        if not to_vous(verb.low, "indicative"):
            return
    elif (
        pronoun.low != "t'"
        or verb.low not in ("as", "es", "étais", "avais", "aurais")
        or pronoun.before.low in SUBJECTS | {"ne"}
    ):
        return  # an object, unlike the spoken "t'as vu ?"
    mood = "indicative" if is_joined else mood_after(pronoun, sentence)
    verb.new = to_vous(verb.low, mood, may_guess=True)
    if verb.new is None:
        sentence.doubt(pronoun)
    elif verb.new:
        for other in _coordinated(verb, mood):
            other.new = to_vous(other.low, mood)


def _coordinated(verb: Token, mood: str) -> Iterator[Token]:
    """Yield the verbs that share a subject tu: "tu ouvres le fichier et le modifies"."""
    is_perfect = verb.low in ("as", "es", "avais", "étais", "aurais")
    for token in verb.following():
        if token.text in ".!?;:" or token.low in SUBJECTS - {"ce", "tu", "qui", "ça", "cela"}:
            return
        head, clitics = before_clitics(token)
        if head.low not in COORDINATORS | {","} or token.kind != "word" or token.is_capital:
            continue
        form = None if token.low in CLITICS | LEAD_INS else to_vous(token.low, mood)
        if not form or token.tail or token.mark or _is_noun(token, form, clitics):
            continue
        is_participle = is_perfect and token.low.endswith(("is", "us")) and not clitics
        if not (is_participle and not token.low.endswith("ais")):
            yield token


def _is_noun(token: Token, form: str, clitics: list[Token]) -> bool:
    """Tell whether a word that could be a verb is rather a noun, perhaps after its article."""
    if is_infinitive(lemmas("fr").get(token.low, "")):
        return False
    if clitics:
        is_plural = token.low.endswith("s")
        articles = {"en", "les"} if is_plural else {"en", "le", "la", "l'", "leur"}
        return len(clitics) == 1 and clitics[0].low in articles
    if token.after.low in DETERMINERS - {"des", "du"}:
        return False
    return token.after.low in ("de", "d'", "du") or not is_mostly_verb(token.low, form)


def _is_command(token: Token, sentence: Sentence) -> bool:
    """The markers know the commonest imperatives. Others show by their place."""
    if token.mark == "informal":
        return True
    form = to_vous(token.low, "imperative")
    if not form or token.is_capital or token.tail or token.low in _NO_COMMANDS:
        return False
    head, clitics = before_clitics(token)
    first = clitics[0] if clitics else token
    if token.head and token.head.low == "double":
        head, first = token.head.before, token.head
    elif token.head or (clitics and first.low not in ("ne", "n'")):
        return False
    shows, is_addressed = sentence.source_shows, bool(sentence.address.informal)
    has_object = token.after.low in DETERMINERS | {"sur", "bonjour"} or bool(clitics)
    if first.is_first:
        is_label = first.before.text in '-–>"«' and first.before.before.kind == "word"
        if is_label or shows("description") or token.after.low in ("de", "du", "d'", "est", "a"):
            return False
        if shows("command") and (token.mark or has_object):
            return True
        is_verb_here = first is not token or not _is_noun(token, form, [])
        may_command = is_addressed or not (sentence.has_source or token.mark)
        return is_verb_here and has_object and may_command
    if head.low not in LEAD_INS | {",", ";", "plaît", "plait"}:
        return False
    is_quoting = token.low in _REPORTING or head.before.text in ('"', "»", "”")
    if head.text == "," and is_quoting and not shows("command"):
        return False  # "…, déclare le maire"
    if token.low == "entre" and not has_object:
        return False
    if first is token and (_is_noun(token, form, []) or (head.low == "mais" and not has_object)):
        return False
    earlier = list(itertools.takewhile(lambda one: one.text not in ".!?;:", token.preceding()))
    for one in earlier:  # the nearest verb or subject is that which this verb goes with
        if one.new and one.new.endswith(("ez", "ites")):
            return True
        if one.low in ("je", "j'", "il", "elle", "on", "qui") and one.before.low != "s'":
            is_listed = any(other.low == "et" for other in token.following())
            return head.text == "," and has_object and is_addressed and not is_listed
    # Without other signs, only a purpose calls for a command: "Si A est vide, renvoie 0" is none.
    is_likely = is_addressed or shows("command") or token.low in _INSTRUCTING
    openers = PREPOSITIONS | _FRONTED if is_likely else {"pour", "afin"}
    if head.text == "," and earlier[-1].low in openers:
        return token.after.kind != "sign" and (
            has_object or not token.low.endswith("is") or token.after.is_capital
        )
    return has_object and is_addressed and head.low not in COORDINATORS


def _command_to_vous(verb: Token, sentence: Sentence) -> None:
    word = verb.low
    if verb.tail in ("en", "y") and word.endswith(("es", "as")):
        word = word[:-1]
    verb.new = to_vous(word, "imperative") or to_vous(word, "indicative")
    if not verb.new and word not in lemmas("fr"):
        verb.new = to_vous(word, "imperative", may_guess=True)
    # Help texts describe a control in the same words: "Affiche la grille."
    is_alone = all(one is verb or one.mark != "informal" for one in sentence.tokens)
    may_describe = verb.is_first and word.endswith("e") and not (sentence.has_source or verb.tail)
    if may_describe and is_alone and verb.mark != "informal":
        sentence.doubt(verb, "{} was taken for a command, but may be none.")
