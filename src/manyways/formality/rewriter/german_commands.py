"""Telling German imperatives from the questions, conditions and labels that look like them."""

from manyways.formality.rewriter.german_clauses import (
    AUXILIARIES,
    LEAD_INS,
    MODALS,
    OBJECT_WORDS,
    PREPOSITIONS,
    Clause,
    is_verbal,
)
from manyways.formality.rewriter.german_verbs import is_usual_imperative, lemma
from manyways.formality.rewriter.sentence import Sentence, Token, lemmas, words

# After a condition these state its result, where other verbs give a command.
_OF_RESULTS = words(
    """erhalten bekommen finden sehen brauchen benötigen verlieren gelangen haben werden erreichen
    sparen riskieren erfahren wissen kennen verstehen erkennen merken bemerken meinen gewinnen
    befinden erzielen vermeiden verhindern profitieren kriegen fühlen lernen erklären stimmen"""
)
_OF_OUTCOMES = words("sein erscheinen erhalten bekommen gelangen verlieren")
_OF_ASIDES = words("sehen verstehen meinen glauben denken")
_BEFORE_A_QUESTION = words("sagen hören schauen entschuldigen verzeihen raten warten erzählen")
_WISHES = words(  # with "haben"
    "angst geduld spaß schönen schönes abend tag nacht wochenende verständnis mitleid"
)
_AFTER_A_COMMAND = (OBJECT_WORDS | PREPOSITIONS | LEAD_INS) | words(
    "dich dir mich mir uns nicht hier dort rechts doppelt sicher daran darauf einfach zuerst alle"
)
# Notes drop "ich" before these: "Hoffe, es geht dir gut."
_WITHOUT_ICH = words("hab habe hoffe glaube wünsche liebe vermisse werde freue brauche")


def is_polite_command(verb: Token, clause: Clause, sentence: Sentence) -> bool:
    """Judge a verb that "Sie" follows: "Klicken Sie"."""
    shows = sentence.source_shows
    rest = [one.low for one in clause.after(verb.after)]
    sequel = next((one for one in clause.later[:1] if one.joint == ","), None)
    is_first = clause.core[:1] == [verb]
    if verb.low == "lassen" and rest[:1] == ["uns"]:
        return True
    if clause.end_mark == "?":
        return (
            is_first
            and verb.low in _BEFORE_A_QUESTION
            and bool(sequel and not sequel.is_subordinate)
        )
    if verb.low == "seien" or "bitte" in (verb.before.low, *rest[:3]):
        return True
    if not is_first or verb.low == "haben":
        is_wish = not _WISHES.isdisjoint(rest[:4]) or (shows("command") and not shows("you"))
        return is_first and is_wish and not (sequel and _is_condition(clause))
    is_pointing = verb.low == "sehen" and sequel and sequel.is_subordinate
    if verb.low in _OF_ASIDES and not (rest or is_pointing):
        return False
    if clause.is_coordinated and verb.before.low != "dann" and clause.follows_command:
        return True
    # After a subordinate clause or "dann", a statement has its verb first too.
    is_introduced = any(one.is_subordinate or one.is_infinitival for one in clause.earlier[-1:])
    may_state = is_introduced or verb.before.low in ("dann", "jetzt", "nun")
    if verb.low in _OF_RESULTS and (may_state or clause.joint):
        return shows("command") and not shows("you")
    if may_state:
        return shows("command") or not shows("you") or clause.follows_command
    is_question = shows("you_asked") and not clause.end_mark
    return shows("command") or not (is_question or _is_condition(clause))


def _is_condition(clause: Clause) -> bool:
    """Tell it by the result that follows: "Klicken Sie hier, (so) wird es geöffnet"."""
    for at, other in enumerate(clause.later):
        first, second, *_ = *other.core, Token(""), Token("")
        if first.low == "so" and is_verbal(second):
            return True
        if not at and other.joint == "," and second and first.low != "seien":
            return lemma(first.low) in MODALS | _OF_OUTCOMES
    return False


def is_bare_command(verb: Token, clause: Clause, sentence: Sentence) -> bool:
    """Judge the first word of a clause, which has an imperative's form but no marker's mark."""
    rest, after = clause.after(verb), verb.after.low
    if verb.low in ("danke", "bitte", "siehe") or not is_verbal(verb):
        return False
    if verb.low == "sei" and not clause.follows_command:
        return False  # the markers know this one, and found it to be reported speech
    if not is_usual_imperative(verb.low):  # the plural, or a rare short form
        commands = (one.verb for one in clause.earlier if one.verb and one.is_command)
        is_alike = any(one.low.endswith("t") == verb.low.endswith("t") for one in commands)
        return is_alike and clause.is_coordinated and after in _AFTER_A_COMMAND - PREPOSITIONS
    if any(part.has("ich") and not part.is_subordinate for part in clause.earlier):
        return False
    if clause.joint and verb.text.istitle():  # after a dash or bracket, mostly a label
        return after in OBJECT_WORDS
    if clause.follows_command:
        return bool(rest) or clause.is_coordinated
    if clause.end_mark == "?" or not rest or verb.low in _WITHOUT_ICH:
        return False
    if any(is_verbal(one) and lemma(one.low) in AUXILIARIES for one in rest[:-1]):
        return False  # "Suche nach Dateien ist langsam"
    if after in ("dich", "dir", "bitte") or verb.before.low == "bitte":
        return True
    is_addressed = bool(sentence.address.informal) or sentence.source_shows("command")
    if clause.joint:
        opening = clause.earlier[0]
        is_introduced = opening.is_infinitival or opening.is_subordinate
        is_introduced = is_introduced and (is_addressed or clause.sentence[0].has("um"))
        has_reader = any(one.verb for one in clause.sentence)
        return is_introduced or (has_reader and after in _AFTER_A_COMMAND)
    if not is_addressed and (clause.end_mark not in (".", "!") or sentence.text.endswith("..")):
        return False  # a program reports its progress so: "Speichere die Datei…"
    is_nominal = lemmas("de").get(verb.text, "").istitle() or f"{verb.low}m" in lemmas("de")
    if not is_nominal and after in _AFTER_A_COMMAND:
        return not sentence.source_shows("first_person")
    if after in OBJECT_WORDS:
        return is_addressed or bool(verb.mark)
    return is_addressed and not is_nominal
