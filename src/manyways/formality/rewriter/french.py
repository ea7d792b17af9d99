"""Rewriting French address between tu and vous."""

import functools
import itertools
import re
from collections.abc import Iterator

from manyways.formality.rewriter.french_verbs import (
    is_infinitive,
    is_mostly_verb,
    is_verb,
    starts_with_vowel,
    to_tu,
    to_vous,
)
from manyways.formality.rewriter.sentence import Sentence, Token, learnt_table, lemmas, words
from manyways.text.languages import Register

_CLITICS = words("ne n' me m' te t' se s' le la les l' lui leur y en nous vous")
_SUBJECTS = words("je j' tu il elle on ils elles ça cela ceci ce c' qui")
_COORDINATORS = words("et ou puis mais ni")
_LEAD_INS = _COORDINATORS | words("alors donc maintenant ensuite surtout sinon enfin oh eh bon")
_PREPOSITIONS = words("à de d' pour avec sans chez sur en par vers contre entre comme après avant")
_DETERMINERS = words(
    """le la les l' un une des du ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre
    vos leur leurs tout tous toutes chaque quelques plusieurs"""
)
_QUESTION_WORDS = words("que qu' où comment pourquoi quand combien quoi qui être aussi")
_ADVERBS = words(
    """pas plus jamais très trop si bien déjà vraiment toujours encore donc aussi assez tellement
    peut être - un peu actuellement maintenant tu vous"""
)
# Adjectives that have one form for both genders, and so do not show their noun's.
_EPICENE = words(
    """propre jeune pauvre même brave superbe magnifique formidable véritable simple double triple
    drôle sale stupide terrible vaste riche faible large super très plus tout deuxième troisième
    quatrième cinquième fidèle célèbre modeste sympathique merveilleusement"""
)
_CALLS_FOR_SUBJUNCTIVE = re.compile(
    r"""(?: \b(?:pour|afin|avant|bien|sans|moins|condition|pourvu|attendant|à\sce|quoi|où|qui|soit)
    | \b(?:fau[td]|fall|veu[xlt]|voul|voudr|souhait|aimer|préf[éè]r|exig|attend|dout|crain|regrett
         |suggèr|suggér|propos|recommand|demand|permet|import|suffi|vau[td]|adorer|appréci)\w*
         (?:-\w+)?(?:\s(?:pas|plus|vraiment|bien|juste|mieux|donc|aussi|simplement|tellement))*
    | \b(?:content|heureu|ravi|désolé|triste|surpris|étonn|nécessaire|possible|essentiel|dommage
         |temps|peur|besoin|normal|préférable|envie|hâte|bon|génial|drôle|intéressant|super)\w*
    | \bquel(?:le)?s? | \b(?:pense|crois)\spas | \bse\sp(?:eut|ourrait) | \bpas\sà\scroire | ^ ) \s*$""",
    re.VERBOSE | re.IGNORECASE,
)
_NO_COMMANDS = _CLITICS | _PREPOSITIONS | _LEAD_INS
_FRONTED = words("si afin dans sous lorsque quand depuis allez une ensuite sinon")
_DESCRIBING = words(
    "active affiche ajoute applique crée dessine indique insère ouvre remplace supprime exporte"
)
_SURE_OF_GENDER = 0.85


def rewrite(sentence: Sentence, register: Register) -> None:
    address = sentence.address
    if register == "formal":
        _to_vous(sentence)
    elif address.formal:
        _to_tu(sentence)
    elif address.unclear and not sentence.has_source:
        for token in sentence.tokens:
            if token.mark and token.low == "vous":
                sentence.doubt(token, "{} was taken to mean several people, and left.")


def _to_tu(sentence: Sentence) -> None:
    mood = ""  # of the last verb, which a coordinated one shares
    for token in sentence.tokens:
        word = token.low
        if token.text in ".!?;:":
            mood = ""
        if _is_go_to(token):
            token.new, token.after.after.new = "rends", "toi"
        elif word in ("faites", "dites") and mood and token.before.low in _COORDINATORS | {","}:
            mood = _verb_to_tu(token, mood, sentence)
        elif token.mark != "formal" or token.new is not None:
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
        _elide(token)


def _is_go_to(token: Token) -> bool:
    """Tell the command "Rendez-vous sur le site" from the noun."""
    place = token.after.after.after.low
    opens = token.is_first or token.before.low in _LEAD_INS | {","}
    return (token.low, token.tail) == ("rendez", "vous") and opens and place in ("sur", "dans")


def _next_verb(token: Token) -> Token:
    """Return the first word after any object pronouns and "ne"."""
    verb = token.after
    while verb.low in _CLITICS:
        verb = verb.after
    return verb


def _before_clitics(verb: Token) -> tuple[Token, list[Token]]:
    clitics, token = [], verb.before
    while token.low in _CLITICS and not token.head:
        clitics.append(token)
        token = token.before
    return token, clitics[::-1]


def _is_vous_form(token: Token) -> bool:
    return bool(token.mark) and (token.low.endswith("ez") or token.low.endswith(("êtes", "ites")))


def _is_inverted(verb: Token) -> bool:
    """Tell "Souvenez-vous" from "Vous souvenez-vous ?" and "Avez-vous"."""
    if verb.tail != "vous":
        return False
    head, clitics = _before_clitics(verb)
    if clitics or head.low in _QUESTION_WORDS or verb.low in ("êtes", "avez", "pouvez", "voulez"):
        return True
    has_imperative = to_tu(verb.low, "imperative") != to_tu(verb.low, "indicative") or not (
        verb.low.endswith(("iez", "rez")) or verb.low in ("savez", "voyez", "devez")
    )
    end_mark = next((one.text for one in verb.following() if one.text in ".!?"), "")
    return end_mark == "?" or not has_imperative


def _vous(token: Token, sentence: Sentence) -> None:
    before, verb = token.before, _next_verb(token)
    if token.head:
        if _has_compound_subject(token.head):
            return
        token.new = "tu" if _is_inverted(token.head) else "toi"
        if token.new == "toi" and token.tail in ("en", "y"):
            token.new, token.after.new, token.after.after.new = f"t'{token.tail}", "", ""
    elif token.tail == "même":
        token.new = "toi"
    elif _is_vous_form(verb):
        is_object = before.low in ("ne", "vous", "qui") and not before.head
        is_object = is_object and (before.low != "qui" or before.before.low == "vous")
        token.new = "te" if is_object or _is_inverted(verb) else "tu"
        if _has_compound_subject(verb):
            token.new = "vous"
    elif before.low in _PREPOSITIONS and before.low != "en":
        token.new = "te" if _is_bare_infinitive(token, verb) and before.low != "avec" else "toi"
    elif verb.low in ("voici", "voilà") or before.low in _SUBJECTS | {"ne"} and verb.kind == "word":
        token.new = "te"
    elif verb.kind == "word" and verb.low not in _PREPOSITIONS | _COORDINATORS and is_verb(verb.low):
        token.new = "te"
    else:
        token.new = "toi"
        is_alone = not verb or verb.kind == "sign" or verb.low in _COORDINATORS | _SUBJECTS
        if not is_alone and verb.low not in _PREPOSITIONS | _ADVERBS | _DETERMINERS | _QUESTION_WORDS:
            sentence.doubt(token)


def _is_bare_infinitive(pronoun: Token, verb: Token) -> bool:
    """After a preposition: "pour vous le dire", but "pour vous le dîner est prêt"."""
    if pronoun.before.low in ("de", "d'", "pour", "à", "sans", "par", "après"):
        return is_infinitive(verb.low) or verb.low in ("bien", "mieux")
    return False


def _has_compound_subject(verb: Token) -> bool:
    """In "vous et votre frère avez" the verb stays plural."""
    for token in verb.preceding():
        if token.low in ("vous", "toi") and "et" in (token.after.low, token.before.low):
            is_subject = token.after.low == "et" or token.after is verb or token.after.low == "vous"
            return is_subject and token.before.low not in _PREPOSITIONS and not token.head and (token.low == "toi" or token.after.low == "et")
        if token.text in ".!?;:" or _is_vous_form(token) or token.low in _SUBJECTS | {"que"}:
            return False
    return False


def _verb_to_tu(verb: Token, last_mood: str, sentence: Sentence) -> str:
    head, clitics = _before_clitics(verb)
    if _has_compound_subject(verb):
        return last_mood
    subject = next((one for one in clitics if one.new == "tu"), None)
    if subject or head.low == "qui" or _is_inverted(verb):
        mood = _mood_after(subject, sentence) if subject else "indicative"
    elif last_mood and _continues(head, verb):
        mood = last_mood
    elif verb.low in ("êtes", "avez", "pouvez", "devez", "voulez", "savez"):
        mood = "indicative"
        verb.new = to_tu(verb.low, mood)
        sentence.doubt(verb)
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
    if head.low in _COORDINATORS and head.before.text != ",":
        return True
    if head.low not in _COORDINATORS | {","}:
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


def _mood_after(subject: Token, sentence: Sentence) -> str:
    que = subject.before
    if que.low == "quoique":
        return "subjunctive"
    if que.low not in ("que", "qu'"):
        return "indicative"
    start = max(0, que.start - 60)
    lead = sentence.text[start : que.start].replace("’", "'")
    if re.search(r"(?i)(?:est-ce|\bce|parce)\s*$", lead) and not re.search(r"à ce\s*$", lead):
        return "indicative"
    if que.before.low in ("et", "ou"):  # it repeats an earlier conjunction
        earlier = (one for one in que.preceding() if one.low in ("que", "qu'"))
        que = next(earlier, que)
        lead = sentence.text[max(0, que.start - 60) : que.start] or "."
    return "subjunctive" if _CALLS_FOR_SUBJUNCTIVE.search(lead) else "indicative"


def _singular_predicate(verb: Token, sentence: Sentence) -> None:
    """A model often makes "vous êtes prêts" of one person."""
    word = next((one for one in verb.following() if one.low not in _ADVERBS), verb)
    if word.low in ("des", "les", "tous", "toutes", "nombreux"):
        sentence.doubt(word, "Check {}: the sentence may speak to several people.")
    elif word.low.endswith("s") and word.low not in _DETERMINERS and not word.is_capital:
        known = lemmas("fr")
        is_invariable = word.low.endswith(("pris", "mis", "assis", "quis", "clus"))
        if word.low[:-1] in known and known.get(word.low, word.low) != word.low and not is_invariable:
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
        while noun.low in _EPICENE and noun.after.kind == "word" and noun.after.low not in _PREPOSITIONS:
            noun = noun.after
        share = feminine_share(compound(noun)) if noun.kind == "word" else 0.5
        token.new = "ta" if share > 0.5 else "ton"
        if max(share, 1 - share) < _SURE_OF_GENDER:
            sentence.doubt(token, "Check the gender of {}.")


def compound(noun: Token) -> str:
    return f"{noun.low}-{noun.tail}" if noun.tail else noun.low


def feminine_share(noun: str) -> float:
    """Tell how likely a noun is feminine: by the table, or by the nouns there that end like it."""
    genders = learnt_table("fr.feminine.tsv")
    first, _, last = noun.partition("-")
    for known in (noun, last if first in ("sous", "demi", "mini", "vice", "co") else first):
        if known in genders:
            return genders[known]
    endings = _ending_counts()
    counts = (endings.get(first[-length:], (0, 0)) for length in (5, 4, 3, 2, 1))
    feminine, total = next((pair for pair in counts if pair[1] >= 4), (0, 4))
    return (feminine + 0.3) / (total + 0.6)


@functools.cache
def _ending_counts() -> dict[str, tuple[float, int]]:
    counts: dict[str, tuple[float, int]] = {}
    for noun, share in learnt_table("fr.feminine.tsv").items():
        for ending in {noun[-length:] for length in range(1, 6)}:
            feminine, total = counts.get(ending, (0, 0))
            counts[ending] = feminine + share, total + 1
    return counts


def _elide(token: Token) -> None:
    """Fit "te", "ne" and "de" to the word that now follows: t'aide, ne vas, n'allez."""
    word, after = token.new or token.low, token.after
    if token.new is None and after.new is None:
        return
    if re.fullmatch("(?:merci d|[tnmd])[e']|le", word) and after.kind != "sign":
        if not token.head and (word != "le" or after.low.startswith(("va", "all"))):
            fitted = word[:-1] + ("'" if starts_with_vowel(after.new or after.low) else "e")
            token.new = fitted if fitted != token.low else None


def _to_vous(sentence: Sentence) -> None:
    for token in sentence.tokens:
        if token.mark == "informal" and token.low in ("tu", "toi", "te", "t'"):
            _subject_to_vous(token, sentence)
    for token in sentence.tokens:
        if token.new is not None or token.kind != "word":
            continue
        if token.mark == "informal" and (new := _INFORMAL.get(token.low)):
            token.new = new
        elif _is_command(token, sentence):
            _command_to_vous(token, sentence)
        elif token.mark == "unclear" and to_vous(token.low, "imperative"):
            sentence.doubt(token, "{} was left as it is, but may be a command.")
    for token in sentence.tokens:
        _elide(token)


_INFORMAL = {"ton": "votre", "ta": "votre", "tes": "vos", "stp": "svp"} | {
    f"tien{feminine}{plural}": f"vôtre{plural}" for feminine in ("", "ne") for plural in ("", "s")
}


def _subject_to_vous(pronoun: Token, sentence: Sentence) -> None:
    pronoun.new = "vous"
    is_joined = pronoun.head is not None
    verb = _next_verb(pronoun)
    if pronoun.low == "t'" and is_joined:
        pronoun.new = "vous-"  # va-t'en
        return
    if pronoun.low == "tu":
        verb = pronoun.head or verb
    elif pronoun.low == "toi" and pronoun.after.low == "qui":
        verb = _next_verb(pronoun.after)
        if not to_vous(verb.low, "indicative"):
            return
    elif pronoun.low != "t'" or verb.low not in ("as", "es", "étais", "avais", "aurais"):
        return
    elif pronoun.before.low in _SUBJECTS | {"ne"}:  # or else it is spoken for "tu": t'as vu ?
        return
    mood = "indicative" if is_joined else _mood_after(pronoun, sentence)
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
        if token.text in ".!?;:" or token.low in _SUBJECTS - {"ce", "tu", "qui", "ça", "cela"}:
            return
        head, clitics = _before_clitics(token)
        if head.low not in _COORDINATORS | {","} or token.kind != "word" or token.is_capital:
            continue
        form = None if token.low in _CLITICS | _LEAD_INS else to_vous(token.low, mood)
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
    if token.after.low in _DETERMINERS - {"des", "du"}:
        return False
    return token.after.low in ("de", "d'", "du") or not is_mostly_verb(token.low, form)


def _is_command(token: Token, sentence: Sentence) -> bool:
    """The markers know the commonest imperatives. Others show by their place."""
    if token.mark == "informal":
        return True
    form = to_vous(token.low, "imperative")
    if not form or token.is_capital or token.tail or token.low in _NO_COMMANDS:
        return False
    head, clitics = _before_clitics(token)
    first = clitics[0] if clitics else token
    if token.head and token.head.low == "double":
        head, first = token.head.before, token.head
    elif token.head or (clitics and first.low not in ("ne", "n'")):
        return False
    shows, is_addressed = sentence.source_shows, bool(sentence.address.informal)
    has_object = token.after.low in _DETERMINERS | {"sur", "bonjour"} or bool(clitics)
    if first.is_first:
        if shows("description") or token.after.low in ("de", "du", "d'", "est", "a"):
            return False
        if shows("command") and (token.mark or has_object):
            return True
        is_verb_here = first is not token or not _is_noun(token, form, [])
        return is_verb_here and has_object and (is_addressed or not sentence.has_source)
    if head.low not in _LEAD_INS | {",", ";", "plaît", "plait"}:
        return False
    if first is token and (_is_noun(token, form, []) or head.low == "mais" and not has_object):
        return False
    earlier = list(itertools.takewhile(lambda one: one.text not in ".!?;:", token.preceding()))
    for one in earlier:  # the nearest verb or subject is that which this verb goes with
        if one.new and one.new.endswith(("ez", "ites")):
            return True
        if one.low in ("je", "j'", "il", "elle", "on", "qui") and one.before.low != "s'":
            is_listed = any(other.low == "et" for other in token.following())
            return head.text == "," and has_object and is_addressed and not is_listed
    if head.text == "," and earlier[-1].low in _PREPOSITIONS | _FRONTED:
        return token.after.kind != "sign" and (has_object or not token.low.endswith("is") or token.after.is_capital)
    return has_object and is_addressed and head.low not in _COORDINATORS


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
    if may_describe and is_alone and (word in _DESCRIBING or verb.mark != "informal"):
        sentence.doubt(verb, "{} was taken for a command, but may be none.")
