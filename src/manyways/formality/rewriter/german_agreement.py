"""Finding whether a German pronoun is a subject, and the verbs that agree with it."""

from collections.abc import Iterator

from manyways.formality.rewriter.german_clauses import (
    ARTICLES,
    AUXILIARIES,
    COORDINATORS,
    FOCUS,
    LEAD_INS,
    MAY_SUBORDINATE,
    MODALS,
    PREPOSITIONS,
    RELATIVES,
    SUBJECTS,
    SUBJUNCTIONS,
    Clause,
    finite,
    is_subject,
    is_verbal,
)
from manyways.formality.rewriter.german_verbs import Person, lemma
from manyways.formality.rewriter.sentence import Token, words

_OTHER_SUBJECTS = SUBJECTS | words("es das dies jemand niemand etwas nichts alles")
_DEGREES = words("viel oft weit gut sehr schnell")  # after "wie"
# Their object is mostly the person: "Dinge, die Sie interessieren".
_OF_FEELING = words("interessieren betreffen stören faszinieren inspirieren ärgern überraschen")


def verbs_of(pronoun: Token, clause: Clause, person: Person) -> list[Token] | None:
    """Return the verbs that agree with a pronoun, the nearest first, or None for an object."""
    at = clause.words.index(pronoun)
    before, after = clause.words[:at], clause.words[at + 1 :]
    may_be_object = person == "Sie"
    if may_be_object and before and before[-1].low in PREPOSITIONS - {"seit", "außer"}:
        return None
    while before and before[-1].low in ("s", "es", "sich", "auch", "nur", "mir", "uns", "denn"):
        before = before[:-1]
    if before and finite(before[-1], person, may_guess=True):
        verb = before[-1]
        if may_be_object and (verb.before.low in ("wir", "sie") or pronoun.after.low == "wir"):
            return None
        return [verb, *_leading(verb, clause, person), *_coordinated(verb, clause, person)]
    is_first = all(one.low in LEAD_INS | FOCUS or one.kind == "code" for one in before)
    if (opener := _opener(before, clause)) is not None:
        between = before[opener + 1 :]
        if may_be_object and _holds_subject(between, before[opener]):
            return None
        verbs = _final_verbs(after, clause, person)
        is_relative = before[opener].low in ("die", "welche") and not opener
        if may_be_object and is_relative and {one.low for one in after[:3]} & _OF_FEELING:
            return None
        is_comparison = before[opener].low in ("als", "wie") and not any(map(is_verbal, after))
        return [] if is_comparison and opener else verbs or (None if may_be_object else [])
    if may_be_object and not before and _continues_infinitive(clause):
        return None
    while after and after[0].low in ("selbst", "allein", "beide", "alle", "zwei", "jedoch", "aber"):
        after = after[1:]
    if after and (forms := finite(after[0], person, may_guess=is_first)):
        # Speech is often written without commas: "ich denke Sie haben recht".
        is_auxiliary = lemma(after[0].low) in AUXILIARIES
        if is_first or not may_be_object or forms.Sie == "sind" or (is_auxiliary and after[1:]):
            return [after[0], *_coordinated(after[0], clause, person)]
    if is_first and not clause.is_infinitival:
        if after and (clause.is_coordinated or clause.joint):
            return _final_verbs(after, clause, person)
        return [] if after else _after_apposition(clause, person)
    if before and before[-1].low in ("als", "wie"):
        return []
    return None if may_be_object else []


def _continues_infinitive(clause: Clause) -> bool:
    """Tell whether a part hangs on the modal before it: "Ich werde kommen und Sie holen"."""
    if not clause.is_coordinated or clause.earlier[0].is_subordinate:
        return False
    *rest, last = clause.earlier[0].words
    verbs = [one for one in clause.words if is_verbal(one)]
    has_modal = any(lemma(one.low) in MODALS for one in rest)
    return has_modal and is_verbal(last) and verbs == clause.words[-1:]


def _opener(before: list[Token], clause: Clause) -> int | None:
    """Find the word that opens the subordinate clause in which the next word stands."""
    for at in reversed(range(len(before))):
        word = before[at].low
        if word in SUBJUNCTIONS or (word in ("lange", "bald") and before[at].before.low == "so"):
            return at
        if is_verbal(before[at]) and before[at].before.low != "wie":
            return None
        leads = all(one.low in LEAD_INS | FOCUS | PREPOSITIONS for one in before[:at])
        is_last = at == len(before) - 1
        if word in MAY_SUBORDINATE and (leads or is_last):
            return at
        if is_last and before[at].before.low == "wie" and word in _DEGREES:
            return at
        if word == "herum" and before[at].before.low in RELATIVES:
            return at
        if word in RELATIVES and is_last and (leads or before[at - 1].is_capital):
            return at
    return None


def _holds_subject(between: list[Token], opener: Token) -> bool:
    if any(one.low in _OTHER_SUBJECTS or one.low == "sie" for one in between):
        return True
    return opener.low in SUBJUNCTIONS | {"da", "damit"} and any(one.is_capital for one in between)


def _after_apposition(clause: Clause, person: Person) -> list[Token]:
    """As in "Sie, Herr Meier, haben recht". With "Sie und ich" the verb stays as it is."""
    later = clause.later
    if len(later) > 1 and later[0].joint == later[1].joint == ",":
        verb, *rest = later[1].words
        if finite(verb, person) and not any(map(is_subject, rest[:1])):
            return [verb]
    return []


def _leading(head: Token, clause: Clause, person: Person) -> Iterator[Token]:
    """Yield the verbs that share a pronoun with a later one: "Kopieren oder verschieben Sie"."""
    if clause.words[0] is head and clause.is_coordinated:
        for other in clause.earlier:
            verb = other.words[-1]
            is_joined = verb.after.low in COORDINATORS | {","}
            is_alone = other.core == [verb] and is_joined and not other.is_coordinated
            if not (is_alone and finite(verb, person)) or (other.joint and verb.text.istitle()):
                return
            yield verb


def _coordinated(head: Token, clause: Clause, person: Person) -> Iterator[Token]:
    """Yield the verbs that share a main clause's subject: "Sie gehen hin und fragen nach"."""
    takes_verb = lemma(head.low) in MODALS | {"haben", "sein", "lassen"}
    if lemma(head.low) in ("wissen", "sehen", "verstehen") and len(clause.core) <= 3:
        return  # an aside
    is_interrupted = False
    for other in clause.later:
        if other.is_subordinate or (other.is_infinitival and not is_verbal(other.words[0])):
            is_interrupted = True
            continue
        verb, *rest = other.core or other.words
        if any(map(is_subject, other.words)):
            return
        if verb.text.istitle() or (
            len(verb.before.before.text) > 1 and not rest and verb.before.before.is_first
        ):
            continue  # a menu: "Suchen und ersetzen"
        if is_interrupted and rest and finite(rest[-1], person):
            continue  # the end of the subordinate clause: "…, was Sie öffnen oder löschen wollen"
        if not finite(verb, person):
            if any(map(is_verbal, other.words[:-1])) and not is_verbal(other.words[-1]):
                return  # a clause with a subject of its own
        elif (is_interrupted and not (other.is_coordinated and rest)) or not _is_listed(other):
            continue
        elif not takes_verb or not all(map(is_verbal, rest)):
            yield verb
            takes_verb, is_interrupted = lemma(verb.low) in AUXILIARIES, False
        elif rest and lemma(verb.low) in MODALS:
            yield verb


def _is_listed(part: Clause) -> bool:
    """Tell whether a part is joined by "und" or "aber", or is an item of a list that ends so."""
    if part.is_coordinated or part.words[0].low in ("aber", "sondern"):
        return True
    return any(one.is_coordinated and not any(map(is_subject, one.words)) for one in part.later[:3])


def _final_verbs(rest: list[Token], clause: Clause, person: Person) -> list[Token]:
    """Find the verbs that end a subordinate clause, and the parts that are coordinated with it."""
    found: list[tuple[Token, Clause]] = []
    for part in (clause, *clause.later):
        tokens = rest if part is clause else part.words
        if part is not clause:
            # After one embedded clause, an article is likelier than a second relative pronoun.
            resumes = part.earlier[0] is not clause and part.words[0].low in RELATIVES
            resumes = resumes or part.is_coordinated
            is_embedded = part.is_infinitival or (part.is_subordinate and (found or not resumes))
            if found and (is_embedded or part.joint[1:] in COORDINATORS):
                break
            if is_embedded:
                continue
            if _is_new_clause(part):
                break
        verb = _final_verb(tokens, person)
        if verb and (not found or part.is_coordinated or (verb is tokens[-1] and _is_listed(part))):
            found.append((verb, part))
        elif tokens and _ends_in_other_verb(tokens[-1]) and not _awaits_modal(part):
            break
    if not found:
        return []
    last, part = found[-1]
    if not (is_verbal(last.before) and lemma(last.low) in AUXILIARIES):
        return [verb for verb, _ in found]
    # One auxiliary may serve them all: "öffnen oder speichern möchten".
    is_shared = part.joint == "oder" or not any(one.is_capital for one in part.words)
    is_shared = is_shared and (
        lemma(last.low) in MODALS or found[0][0].low[:2] in ("ve", "er", "be")
    )
    own = AUXILIARIES
    return [one for one, _ in found if not is_shared or one is last or lemma(one.low) in own]


def _is_new_clause(part: Clause) -> bool:
    core = [one for one in part.core if one.low != "so"]
    if any(map(is_subject, core)) or not core:
        return True
    if is_verbal(core[0]) and not all(map(is_verbal, core)):
        return True
    is_passive = core[-1].low in ("werden", "wurden", "sind", "waren")
    return part.is_coordinated and is_passive and core[0].low in ARTICLES


def _awaits_modal(part: Clause) -> bool:
    return any(one.is_coordinated and lemma(one.words[-1].low) in MODALS for one in part.later[:1])


def _ends_in_other_verb(last: Token) -> bool:
    """A participle may be waiting for an auxiliary in the next part."""
    is_participle = "ge" in last.low[:-3] or last.low.startswith(("be", "ver", "er", "ent"))
    return is_verbal(last) and not is_participle and not last.low.endswith("iert")


def _final_verb(tokens: list[Token], person: Person) -> Token | None:
    # Where a comma is missing, the next clause shows by its subject, and perhaps a verb before it.
    for at, token in enumerate(tokens):
        if at and is_subject(token) and any(map(is_verbal, tokens[:at])):
            tokens = tokens[: at - (at > 1 and is_verbal(tokens[at - 2]))]
            break
    verbs = [one for one in tokens if finite(one, person, may_guess=one is tokens[-1])]
    if not verbs or (is_verbal(verbs[-1].after) and verbs[-1].after is tokens[-1]):
        return None
    if person == "Sie" and len(verbs) > 2 and verbs[-3].low in ("haben", "hätten", "werden"):
        return verbs[-3]  # hätten kommen sollen
    return verbs[-1]
