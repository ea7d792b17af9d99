"""Rewriting German address among du, ihr and Sie."""

import math
import re
from collections.abc import Iterator

from manyways.formality.rewriter.german_clauses import (
    ACCUSATIVE_PREPOSITIONS,
    DATIVE_PREPOSITIONS,
    LEAD_INS,
    MODALS,
    PREPOSITIONS,
    SUBJECTS,
    Clause,
    finite,
    is_subject,
    is_verbal,
    split_clauses,
    verbs_of,
)
from manyways.formality.rewriter.german_verbs import (
    Forms,
    Person,
    conjugate,
    guess,
    imperative,
    is_usual_imperative,
    is_verb,
    lemma,
    present,
)
from manyways.formality.rewriter.sentence import Sentence, Token, learnt_table, lemmas, words
from manyways.text.languages import Register

_OBJECTS: dict[Person, tuple[str, str]] = {  # accusative, dative
    "du": ("dich", "dir"),
    "ihr": ("euch", "euch"),
    "Sie": ("Sie", "Ihnen"),
}
_POSSESSIVE = re.compile(
    r"(dein|euer|eur|ihr)(e[mnrs]?|s|ige[ns]?|etwegen|etwillen|erseits|esgleichen|)"
)
_SEVERAL = re.compile(
    r"""\b(?: (?:Sie|Ihnen)\s(?:beiden?|zwei|allen?)\b(?!\s(?:\w+e[nr]?\s)?[A-ZÄÖÜ{])
    | (?i:eine[mnr]?|jede[mnr]?|keine[mnr]?|viele|einige|manche|wer|meisten|\w*jene\w*|\w+jenigen)\s(?:von|unter)\sIhnen
    | Damen\sund\sHerren )""",
    re.VERBOSE,
)
# After a condition these state its result, where other verbs give a command.
_OF_RESULTS = words(
    """erhalten bekommen finden sehen brauchen benötigen verlieren gelangen haben werden erreichen
    sparen riskieren erfahren wissen kennen verstehen erkennen merken bemerken meinen gewinnen
    befinden erzielen vermeiden verhindern profitieren kriegen fühlen lernen erklären stimmen"""
)
_BEFORE_A_QUESTION = words("sagen hören schauen entschuldigen verzeihen raten warten erzählen")
_OBJECT_WORDS = words(
    """das den die ein eine einen kein keine keinen etwas nichts es ihn dies diese diesen dieses
    alles was meine meinen mein deine deinen dein seine seinen ihre ihren viel mehr welche"""
)
_AFTER_A_COMMAND = (_OBJECT_WORDS | PREPOSITIONS | LEAD_INS) | words(
    "dich dir mich mir uns nicht hier dort rechts doppelt sicher daran darauf einfach zuerst alle"
)
# Notes drop "ich" before these: "Hoffe, es geht dir gut."
_WITHOUT_ICH = words("hab habe hoffe glaube wünsche liebe vermisse werde freue brauche")
_SPOKEN = words("haste biste kannste willste weißte")  # "hast du" in one word
_SURE_OF_CASE = 0.75


def rewrite(sentence: Sentence, register: Register) -> None:
    address = sentence.address
    if register == "formal":
        _Change(sentence, "Sie").from_informal()
    elif address.formal or address.unclear or (address.plural and sentence.has_source):
        is_several = sentence.source_shows("plural") or _SEVERAL.search(sentence.text)
        _Change(sentence, "ihr" if is_several else "du").from_formal()


class _Change:
    def __init__(self, sentence: Sentence, person: Person) -> None:
        self.sentence, self.person = sentence, person
        self.clauses = split_clauses(sentence.tokens)
        self.clause_of = {word: clause for clause in self.clauses for word in clause.words}
        self.verb_of: dict[Clause, Token] = {}  # where the reader is the subject
        self.commands: set[Token] = set()

    def from_formal(self) -> None:
        marked = [one for one in self.clause_of if self._is_polite(one)]
        for token in marked:
            if token.low == "sie":
                self._pronoun(token, "Sie")
            elif token.low == "ihnen":
                token.new = _OBJECTS[self.person][1]
            else:
                self._possessive(token)
            if token.mark == "unclear" and not self.sentence.address.formal:
                why = f"{token.text!r} was taken to address the reader, but may not."
                self.sentence.doubt(token, why)
        for token, clause in self.clause_of.items():
            is_attribute = re.search("ende[mnrs]?$", token.after.low) and token.after.after.is_capital
            if marked and token.low == "sich" and not is_attribute and self._is_about_reader(token, clause):
                token.new = _OBJECTS[self.person][self._is_dative(token, clause, True)]
        # A model's ihr is mostly a guess, but "ihr seid Freunde" and "ihr beide" have no singular.
        if self.person == "du" and self.sentence.has_source and self.sentence.address.plural:
            stays = words("seid wart beide beiden zwei alle allen leute jungs von einander")
            spellings = {one.low for one in self.clause_of if one.mark or one.low in stays}
            if not marked and stays.isdisjoint(spellings) and any(re.match("ihr$|eu", one) for one in spellings):
                self.from_informal()
                if self.sentence.doubts:  # the plural is informal too, and better than a doubt
                    self.sentence.undo()

    def _is_polite(self, token: Token) -> bool:
        """Tell "you" from "they" or "her", where only a capital at the start shows either."""
        if token.mark != "unclear" or not token.low.startswith(("sie", "ihr", "ihn")):
            return token.mark == "formal" and token.low not in ("euer", "eure")
        sentence, clause = self.sentence, self.clause_of[token]
        if token.text.islower() and not sentence.text.islower():
            return False
        if token.low == "sie" and any(one.mark and one.low in ("sie", "ihnen") for one in clause.words[1:] if one is not token):
            return False  # "Sie haben Ihnen geholfen": the reader would be "sich"
        if sentence.has_source:
            if sentence.source_shows("third_first"):
                return not token.is_first
            # The source has both "you" and "they". This is the one that no other word stands for.
            return not sentence.address.formal or bool(re.search(r"\b(?:sie|ihnen|ihre)", sentence.text))
        verb = conjugate(token.after.low, "Sie") if token.low == "sie" else None
        is_narrative = verb and not verb.imperative and lemma(verb.Sie) not in MODALS | {"wissen"}
        if is_narrative and token.after.low not in ("sind", "hätten") and not sentence.address.formal:
            sentence.doubt(token, "{} was taken to mean “they”, but may address the reader.")
            return False
        return True

    def from_informal(self) -> None:
        """Change the singular and the plural to Sie, or else the plural to du."""
        persons: list[Person] = ["du", "ihr"] if self.person == "Sie" else ["ihr"]
        marked = [one for one in self.clause_of if one.mark == "informal"]
        for person in persons:
            for token in marked:
                if token.low == person:
                    self._pronoun(token, person)
        if any(re.match("eu", one.low) or one.low.endswith(("t", "seid")) for one in marked):
            for token, clause in self.clause_of.items():  # the markers leave many an "ihr" open
                if token.low == "ihr" and token.new is None and self._is_plural_subject(token, clause):
                    self._pronoun(token, "ihr")
        for clause in self.clauses:
            self._bare_imperative(clause)
        for token, clause in self.clause_of.items():
            if token.new is not None:
                continue
            if token.mark == "informal" and token.low in ("dich", "dir", "euch"):
                self._object(token, clause)
            elif token.mark == "informal" and _POSSESSIVE.fullmatch(token.low):
                self._possessive(token)
            elif self.person == "Sie" and self.sentence.address.informal:
                self._stray_verb(token, clause)

    def _is_plural_subject(self, token: Token, clause: Clause) -> bool:
        if any(one.low in SUBJECTS | {"sie"} for one in clause.words):
            return False
        verbs = verbs_of(token, clause, "ihr") or []
        is_plain = any(one.mark for one in (*verbs[:1], token.after))
        return bool(verbs) and (is_plain or not token.after.is_capital)

    def _pronoun(self, token: Token, old: Person) -> None:
        clause = self.clause_of[token]
        verbs = verbs_of(token, clause, old)
        if old == "ihr" and not verbs and token.before.low not in ("als", "wie"):
            self.sentence.doubt(token, "{} was left as it is, but may address the reader.")
            return
        if verbs is None:
            is_predicate = token.before.low == "ich" and token.after.low in ("wäre", "bin")
            token.new = self.person if is_predicate else _OBJECTS[self.person][0]
            if token.before.low != "wir" and self._may_be_subject(token, clause):
                self.sentence.doubt(token)
            return
        token.new = self.person
        is_command = old == "Sie" and bool(verbs) and self._is_command(verbs[0], token, clause)
        for verb in verbs:
            forms = finite(verb, old, may_guess=True)
            assert forms
            self._conjugate(verb, forms, is_command and bool(forms.imperative))
        if verbs:
            self.verb_of.setdefault(clause, verbs[0])
        if is_command:
            token.new = ""
        if not verbs and sum(map(is_verbal, clause.words)) and token.before.low not in ("als", "wie"):
            self.sentence.doubt(token)

    def _may_be_subject(self, token: Token, clause: Clause) -> bool:
        """An object needs a preposition, an infinitive, or a verb with another subject."""
        if token.before.low in PREPOSITIONS or clause.is_infinitival or clause.is_coordinated:
            return False
        others = [one for one in clause.words if one is not token]
        is_after_noun = token.before.is_capital and clause.is_subordinate
        if is_after_noun or any(is_subject(one) or one.low == "sie" for one in others):
            return False
        singular = (one for one in others if not re.search("e[lr]?n$|^sind$|[^t]e$|^ge", one.low))
        return not any(map(is_verbal, singular))

    def _conjugate(self, verb: Token, forms: Forms, is_command: bool) -> None:
        self.verb_of[self.clause_of[verb]] = verb
        verb.new = getattr(forms, self.person)
        if is_command:
            self.commands.add(verb)
            verb.new = {"du": forms.imperative, "ihr": forms.ihr, "Sie": f"{forms.Sie} Sie"}[
                self.person
            ]

    def _is_command(self, verb: Token, pronoun: Token, clause: Clause) -> bool:
        """Tell "Klicken Sie" from a question, a condition or a result, which have the same order."""
        forms, shows = finite(verb, "Sie", may_guess=True), self.sentence.source_shows
        if verb.after is not pronoun or not forms or not forms.imperative:
            return False
        rest = [one.low for one in clause.words[clause.words.index(pronoun) + 1 :]]
        following = clause.later[0] if clause.later else None
        if verb.low == "lassen" and rest[:1] == ["uns"]:
            return True
        if clause.end_mark == "?":
            opens = following and following.joint == "," and not following.is_subordinate
            return bool(opens) and verb.low in _BEFORE_A_QUESTION and clause.core[0] is verb
        if verb.low == "seien" or "bitte" in (verb.before.low, *rest[:3]):
            return True
        if clause.core[0] is not verb:
            return False
        if verb.low == "haben":
            wishes = {"angst", "geduld", "spaß", "schönen", "schönes", "verständnis", "mitleid"}
            return not wishes.isdisjoint([*rest[:3], "gute" in rest and "nacht" in rest and "spaß"])
        is_pointing = verb.low == "sehen" and following and following.is_subordinate
        if not (rest or is_pointing) and verb.low in ("sehen", "verstehen", "meinen", "glauben", "denken"):
            return False
        if clause.is_coordinated and verb.before.low != "dann" and self._follows_command(clause):
            return True
        # After a subordinate clause or "dann", a statement has its verb first too.
        may_state = verb.before.low in ("dann", "jetzt", "nun") or any(
            one.is_subordinate or one.is_infinitival for one in clause.earlier[-1:]
        )
        if may_state or (clause.joint and verb.low in _OF_RESULTS):
            if verb.low in _OF_RESULTS:
                return shows("command") and not shows("you")
            return shows("command") or not shows("you") or self._follows_command(clause)
        if shows("command"):
            return True
        is_condition = following and following.joint == "," and _states_result(following)
        is_condition = is_condition or any(one.words[0].low == "so" for one in clause.later if one.words[1:] and is_verbal(one.words[1]))
        return not is_condition and not (shows("you_asked") and not clause.end_mark)

    def _bare_imperative(self, clause: Clause) -> None:
        """The markers know the commonest imperatives. Others show by their place."""
        core = clause.core
        verb = clause.words[0] if clause.words[0].mark == "informal" or not core else core[0]
        is_taken = verb.new is not None or (clause in self.verb_of and verb.mark != "informal")
        if is_taken or verb.kind != "word" or verb.is_capital or verb.low in _SPOKEN:
            return
        forms = imperative(verb.low) if self.person == "Sie" else None
        is_plural = not forms and (verb.mark == "informal" or self._follows_command(clause))
        forms = conjugate(verb.low, "ihr") if is_plural else forms
        if not forms and verb.mark == "informal" and self.person == "Sie" and verb.low[-1] == "e":
            forms = None if verb.low in lemmas("de") else present(f"{verb.low}n")
        if not forms or not forms.imperative or is_subject(verb.after):
            return
        if verb.mark == "informal" or self._is_unmarked_command(verb, clause):
            self._conjugate(verb, forms, True)
        elif verb.mark == "unclear":
            self.sentence.doubt(verb, "{} was left as it is, but may be a command.")

    def _follows_command(self, clause: Clause) -> bool:
        return any(self.verb_of.get(other) in self.commands for other in clause.earlier)

    def _is_unmarked_command(self, verb: Token, clause: Clause) -> bool:
        sentence, rest = self.sentence, clause.words[clause.words.index(verb) + 1 :]
        if verb.low in ("danke", "bitte", "siehe") or not is_verbal(verb):
            return False
        if not is_usual_imperative(verb.low):  # the plural, or a rare short form
            is_alike = any(one.low.endswith("t") == verb.low.endswith("t") for one in self.commands)
            return is_alike and clause.is_coordinated and verb.after.low in _AFTER_A_COMMAND - PREPOSITIONS
        main = [part for part in clause.earlier if not part.is_subordinate]
        if any(one.low == "ich" for part in main for one in part.words):
            return False
        if clause.joint and verb.text.istitle():  # after a dash or bracket, mostly a label
            return bool(rest) and rest[0].low in _OBJECT_WORDS
        if self._follows_command(clause):
            return bool(rest) or clause.is_coordinated
        if clause.end_mark == "?" or not rest or verb.low in _WITHOUT_ICH:
            return False
        if any(is_verbal(one) and lemma(one.low) in MODALS | {"sein", "haben"} for one in rest[:-1]):
            return False  # "Suche nach Dateien ist langsam"
        if rest[0].low in ("dich", "dir", "bitte") or verb.before.low == "bitte":
            return True
        if clause.joint:
            is_introduced = clause.earlier[0].is_infinitival or clause.earlier[0].is_subordinate
            return is_introduced or (bool(self.verb_of) and rest[0].low in _AFTER_A_COMMAND)
        is_noun = lemmas("de").get(verb.text, "").istitle() or f"{verb.low}m" in lemmas("de")
        if not is_noun and rest[0].low in _AFTER_A_COMMAND:
            return not sentence.has_source or not sentence.source_shows("first_person")
        is_addressed = bool(sentence.address.informal) or sentence.source_shows("command")
        return rest[0].low in _OBJECT_WORDS or (is_addressed and not is_noun)

    def _stray_verb(self, token: Token, clause: Clause) -> None:
        """Change a form that only du can have, wherever it stands."""
        if token.is_capital or token.kind != "word":
            return
        word = token.low[:-1] if token.low in _SPOKEN else token.low
        forms = conjugate(word, "du") if is_verbal(token) or token.low in _SPOKEN else None
        if token.after.low == "bitte" and clause not in self.verb_of and is_usual_imperative(token.low):
            if (command := imperative(token.low)) and not any(map(is_subject, clause.words)):
                self._conjugate(token, command, True)
        elif forms and (token.mark or not re.search("[sßxz]en$", forms.Sie)):
            self._conjugate(token, forms, False)
            if not any(one.low == "du" for one in self.clause_of):
                token.new = f"{forms.Sie} Sie"  # speech drops the pronoun: "Kannst gehen."
        elif token.mark == "informal":
            if forms := conjugate(token.low, "ihr") or guess(token.low, "du"):
                self._conjugate(token, forms, False)
            self.sentence.doubt(token)

    def _possessive(self, token: Token) -> None:
        if found := _POSSESSIVE.fullmatch(token.low):
            ending = "es" if found[2] == "s" and self.person != "du" else found[2]
            stem = {"du": "dein", "ihr": "eur" if ending else "euer", "Sie": "Ihr"}[self.person]
            token.new = stem + ending

    def _object(self, token: Token, clause: Clause) -> None:
        is_reflexive = self._is_about_reader(token, clause)
        if is_reflexive and self.person == "Sie":
            token.new = "sich"
        elif token.low == "euch":
            token.new = _OBJECTS[self.person][self._is_dative(token, clause, is_reflexive)]
        elif self.person == "Sie":
            token.new = _OBJECTS["Sie"][token.low == "dir"]

    def _is_about_reader(self, token: Token, clause: Clause) -> bool:
        """Tell whether the reader is the subject, spoken or understood, of a pronoun's clause."""
        if clause in self.verb_of:
            is_causative = any(lemma(one.low) == "lassen" for one in clause.words)
            return not (is_causative and any(one.low in ("mich", "uns") for one in clause.words))
        if any(one.low in SUBJECTS - {"du"} for one in clause.words) or _has_own_verb(clause):
            return False
        for other in clause.earlier:
            if other in self.verb_of:
                return True
            is_relative = other.words[0].low.startswith("d") and other.words[0].low != "dass"
            if other.is_subordinate and is_relative and other is not clause.earlier[-1]:
                continue
            # The object of "bitten" or "helfen" is the subject of the infinitive.
            if any(one.mark and one.low in ("sie", "ihnen", "dich", "dir", "euch") for one in other.words):
                promises = any(lemma(one.low) in ("versprechen", "danken") for one in other.words)
                return clause.is_infinitival and not promises and not other.is_infinitival or (
                    other.is_infinitival and token.low == "sich"
                )
            if any(map(is_subject, other.words)) or _has_own_verb(other):
                # "Es hilft, sich Ihre Ziele zu notieren"
                is_owned = any(one.mark and one is not token for one in clause.words)
                is_personal = any(one.low in SUBJECTS for one in other.words)
                is_own = token.after.low == "selbst" or (token.low == "sich" and is_owned)
                return is_own and not is_personal and clause.is_infinitival
        return any(other in self.verb_of for other in clause.later[:2]) and clause.is_infinitival

    def _is_dative(self, token: Token, clause: Clause, is_reflexive: bool) -> bool:
        if self.person == "ihr" or token.before.low in ACCUSATIVE_PREPOSITIONS:
            return False
        if token.before.low in DATIVE_PREPOSITIONS:
            return True
        weights = learnt_table("de.dative.tsv")
        score = sum(weights.get(one, 0) for one in case_features(token, clause, is_reflexive))
        if 1 / (1 + math.exp(-abs(score))) < (_SURE_OF_CASE if is_reflexive else 0.95):
            token.new = _OBJECTS[self.person][score > 0]
            self.sentence.doubt(token, "Check the case of {}.")
        return score > 0


def _states_result(clause: Clause) -> bool:
    core = [one for one in clause.core if one.low != "so"]
    is_auxiliary = bool(core) and lemma(core[0].low) in MODALS | {"sein", "erscheinen"}
    is_result = bool(core) and core[0].low in ("erhalten", "bekommen", "gelangen", "verlieren")
    return (is_auxiliary or is_result) and core[0].low != "seien" and len(core) > 1


def _has_own_verb(clause: Clause) -> bool:
    """Tell whether a clause has a finite verb, which an infinitive or a fragment lacks."""
    verbs = [one for one in clause.words if is_verbal(one)]
    if clause.is_infinitival:
        verbs = [one for one in verbs[:-1] if clause.words.index(one) < len(clause.words) - 3]
        return any(lemma(one.low) in MODALS | {"sein", "haben"} for one in verbs)
    if clause.is_subordinate or not clause.joint:
        return bool(verbs)
    return bool(verbs) and not (is_verbal(clause.words[-1]) and len(verbs) == 1 and clause.words[-1].low[-1] == "n")


def case_features(pronoun: Token, clause: Clause, is_reflexive: bool) -> Iterator[str]:
    """Describe a pronoun's clause to the classifier that tells dative from accusative."""
    own = words("ich du sie ihr mich mir dich dir sich euch")
    others = [one for one in clause.words if one.low not in own and one.kind == "word"]
    verbs = [lemma(one.low) for one in others if is_verbal(one)]
    if pronoun.before.low in PREPOSITIONS:
        yield from (f"after {pronoun.before.low} {verb}".strip() for verb in ("", *verbs))
        return
    if others and verbs and not others[-1].is_capital and is_verb(others[-1].low + verbs[0]):
        verbs[0] = others[-1].low + verbs[0]  # "stell dir vor" is "vorstellen"
    verbs = [verb for verb in verbs if verb not in MODALS | {"haben"}] or verbs
    has_object = any(_starts_object(one) for one in others if one.start > pronoun.start)
    has_object = has_object or pronoun.before.low in ("es", "das", "ihn")
    kind = "reflexive" if is_reflexive else "object"
    sequel = clause.later[0].words[0].low if clause.later and clause.later[0].joint == "," else ""
    yield from (kind, f"{kind} {has_object}", f"{kind} then {sequel}")
    for verb in verbs:
        yield from (verb, f"{kind} {verb}", f"{kind} {verb} {has_object}")
        if sequel:
            yield f"{kind} {verb} then"
    yield from {f"{kind} with {one.low}" for one in others if not is_verbal(one)}


def _starts_object(token: Token) -> bool:
    before = token.before
    if token.low in _OBJECT_WORDS:
        return before.low not in PREPOSITIONS | {"als", "wie"}
    return token.is_capital and before.low in ("mir", "dir", "mich", "dich", "sich", "euch", "bitte")
