"""German object pronouns: whether one is reflexive, and the case that "sich" and "euch" hide."""

import itertools
import re
from collections.abc import Iterator

from manyways.formality.rewriter.german_clauses import (
    ACCUSATIVE_PREPOSITIONS,
    AUXILIARIES,
    DATIVE_PREPOSITIONS,
    MODALS,
    OBJECT_WORDS,
    PREPOSITIONS,
    Clause,
    is_subject,
    is_verbal,
)
from manyways.formality.rewriter.german_verbs import is_verb, lemma
from manyways.formality.rewriter.sentence import Token, learnt_table, words

_READER = words("sie ihnen dich dir euch")
_PRONOUNS = words("ich du sie ihr mich mir dich dir sich euch")
_BEFORE_AN_OBJECT = words("mir dir mich dich sich euch bitte")
_CERTAIN = 10.0


def is_reflexive(pronoun: Token, clause: Clause) -> bool:
    """Tell whether the reader is the subject, spoken or understood, of a pronoun's clause."""
    if re.search("ende[mnrs]?$", pronoun.after.low) and pronoun.after.after.is_capital:
        return False  # "im sich öffnenden Menü"
    if pronoun.before.low == "von" and re.search("(?:te|ene)[mnrs]?$", pronoun.after.low):
        return False  # "die von dir gewählte Datei"
    if clause.verb:
        is_causative = any(lemma(one.low) == "lassen" for one in clause.words)
        return not (is_causative and clause.has("mich", "uns"))  # "Lass mich dir helfen"
    if clause.has("ich", "wir", "er", "man") or _has_finite_verb(clause):
        return False
    is_purpose = False  # "um zu" has the subject of the main clause, and never its object
    for inner, other in itertools.pairwise([clause, *clause.earlier]):
        is_purpose = is_purpose or inner.words[0].low in ("um", "ohne")
        if other.verb:
            return True
        is_relative = other.words[0].low.startswith("d") and other.words[0].low != "dass"
        if other.is_subordinate and is_relative and other is not clause.earlier[-1]:
            continue
        if any(one.mark and one.low in _READER for one in other.words):
            if other.is_infinitival:
                return pronoun.low == "sich"
            # The object of "bitten" or "helfen" is the subject of the infinitive.
            promises = any(lemma(one.low) in ("versprechen", "danken") for one in other.words)
            return clause.is_infinitival and not (promises or is_purpose)
        if any(map(is_subject, other.words)) or _has_finite_verb(other):
            # "Es hilft, sich Ihre Ziele zu notieren"
            is_owned = pronoun.low == "sich" and any(one.mark for one in clause.words)
            is_own = is_owned or pronoun.after.low == "selbst"
            return is_own and clause.is_infinitival and not other.has("ich", "wir", "er", "man")
    return clause.is_infinitival and any(other.verb for other in clause.later[:2])


def _has_finite_verb(clause: Clause) -> bool:
    if clause.is_infinitival:
        return any(is_verbal(one) and lemma(one.low) in AUXILIARIES for one in clause.words[:-3])
    verbs = [one for one in clause.words if is_verbal(one)]
    ends_in_infinitive = verbs == clause.words[-1:] and verbs[0].low.endswith("n")
    return bool(verbs) and (clause.is_subordinate or not clause.joint or not ends_in_infinitive)


def dative_score(pronoun: Token, clause: Clause, reflexive: bool) -> float:
    """Return the log-odds that a pronoun is "dir" rather than "dich"."""
    if pronoun.before.low in ACCUSATIVE_PREPOSITIONS | DATIVE_PREPOSITIONS:
        return _CERTAIN if pronoun.before.low in DATIVE_PREPOSITIONS else -_CERTAIN
    weights = learnt_table("de.dative.tsv")
    return sum(weights.get(one, 0) for one in set(case_features(pronoun, clause, reflexive)))


def case_features(pronoun: Token, clause: Clause, reflexive: bool) -> Iterator[str]:
    """Describe a pronoun's clause to the logistic regression whose weights are in the table."""
    others = [one for one in clause.words if one.low not in _PRONOUNS and one.kind == "word"]
    verbs = [lemma(one.low) for one in others if is_verbal(one)]
    if pronoun.before.low in PREPOSITIONS:
        yield from (f"after {pronoun.before.low} {verb}".strip() for verb in ("", *verbs))
        return
    if verbs and not others[-1].is_capital and is_verb(others[-1].low + verbs[0]):
        verbs[0] = others[-1].low + verbs[0]  # "stell dir vor" is "vorstellen"
    verbs = [verb for verb in verbs if verb not in MODALS | {"haben"}] or verbs
    has_object = any(_starts_object(one) for one in others if one.start > pronoun.start)
    has_object = has_object or pronoun.before.low in ("es", "das", "ihn")
    kind = "reflexive" if reflexive else "object"
    sequel = next((one.words[0].low for one in clause.later[:1] if one.joint == ","), "")
    yield from (kind, f"{kind} {has_object}", f"{kind} then {sequel}")
    for verb in verbs:
        yield from (verb, f"{kind} {verb}", f"{kind} {verb} {has_object}")
        if sequel:
            yield f"{kind} {verb} then"
    yield from (f"{kind} with {one.low}" for one in others if not is_verbal(one))


def _starts_object(token: Token) -> bool:
    if token.low in OBJECT_WORDS:
        return token.before.low not in PREPOSITIONS | {"als", "wie"}
    return token.is_capital and token.before.low in _BEFORE_AN_OBJECT
