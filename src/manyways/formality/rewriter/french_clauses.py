"""What stands round a French verb: its pronouns, their elision, and what sets its mood."""

import re

from manyways.formality.rewriter.french_verbs import starts_with_vowel
from manyways.formality.rewriter.sentence import Sentence, Token, words

CLITICS = words("ne n' me m' te t' se s' le la les l' lui leur y en nous vous")
SUBJECTS = words("je j' tu il elle on ils elles ça cela ceci ce c' qui")
COORDINATORS = words("et ou puis mais ni")
LEAD_INS = COORDINATORS | words("alors donc maintenant ensuite surtout sinon enfin oh eh bon")
PREPOSITIONS = words("à de d' pour avec sans chez sur en par vers contre entre comme après avant")
DETERMINERS = words(
    """le la les l' un une des du ce cet cette ces mon ma mes ton ta tes son sa ses notre nos votre
    vos leur leurs tout tous toutes chaque quelques plusieurs"""
)
_CALLS_FOR_SUBJUNCTIVE = re.compile(
    r"""(?: \b(?:pour|afin|avant|bien|sans|moins|condition|pourvu|attendant|à\sce|quoi|où|qui|soit)
    | \b(?:fau[td]|fall|veu[xlt]|voul|voudr|souhait|aimer|préf[éè]r|exig|attend|dout|crain|regrett
         |suggèr|suggér|propos|recommand|demand|permet|import|suffi|vau[td]
         |adorer|appréci)\w*
         (?:-\w+)?(?:\s(?:pas|plus|vraiment|bien|juste|mieux|donc|aussi|simplement|tellement))*
    | \b(?:content|heureu|ravi|désolé|triste|surpris|étonn|nécessaire|possible|essentiel|dommage
         |temps|peur|besoin|normal|préférable|envie|hâte|bon|génial|drôle|intéressant|super)\w*
    | \bquel(?:le)?s? | \b(?:pense|crois)\spas
    | \bse\sp(?:eut|ourrait) | \bpas\sà\scroire | ^ ) \s*$""",
    re.VERBOSE | re.IGNORECASE,
)


def next_verb(token: Token) -> Token:
    """Return the first word after any object pronouns and "ne"."""
    verb = token.after
    while verb.low in CLITICS:
        verb = verb.after
    return verb


def before_clitics(verb: Token) -> tuple[Token, list[Token]]:
    clitics, token = [], verb.before
    while token.low in CLITICS and not token.head:
        clitics.append(token)
        token = token.before
    return token, clitics[::-1]


def mood_after(subject: Token, sentence: Sentence) -> str:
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


def elide(token: Token) -> None:
    """Fit "te", "ne" and "de" to the word that now follows: t'aide, ne vas, n'allez."""
    word, after = token.new or token.low, token.after
    if token.new is None and after.new is None:
        return
    if re.fullmatch("(?:merci d|[tnmd])[e']", word) and after.kind != "sign" and not token.head:
        fitted = word[:-1] + ("'" if starts_with_vowel(after.new or after.low) else "e")
        token.new = fitted if fitted != token.low else None
