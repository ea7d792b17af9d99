"""Rewriting German address among du, ihr and Sie."""

import re

from manyways.formality.rewriter.german_agreement import verbs_of
from manyways.formality.rewriter.german_clauses import (
    MODALS,
    PREPOSITIONS,
    SUBJECTS,
    Clause,
    finite,
    is_subject,
    is_verbal,
    split_clauses,
)
from manyways.formality.rewriter.german_commands import is_bare_command, is_polite_command
from manyways.formality.rewriter.german_objects import dative_score, is_reflexive
from manyways.formality.rewriter.german_verbs import (
    Forms,
    Person,
    conjugate,
    guess,
    imperative,
    is_usual_imperative,
    lemma,
    present,
)
from manyways.formality.rewriter.sentence import Sentence, Token, lemmas, words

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
    | (?i:k?eine[mnr]?|jede[mnr]?|viele|einige|manche|wer|meisten|jene[nr]?|\w+jenigen)
      \s(?:von|unter)\sIhnen
    | Damen\sund\sHerren )""",
    re.VERBOSE,
)
_THEY = re.compile(  # a plural subject and its verb, in a sentence that addresses nobody
    r"""^(?!.*\b(?:Sie|Ihnen|Ihre?[mnrs]?)\b).*?
    \b(?i:die|viele|alle|einige|beide|diese)\s(?:\w+\s)?[A-ZÄÖÜ][\w-]+\s(?:sind|[a-zäöü]\w+en)\b""",
    re.VERBOSE,
)
_ONLY_PLURAL = words("seid wart beide beiden zwei alle allen leute jungs von einander")
_SPOKEN = words("haste biste kannste willste weißte")  # "hast du" in one word
# The log-odds at which a case is sure. Other objects vary more than reflexive ones do.
_SURE_OF_REFLEXIVE, _SURE_OF_OBJECT = 1.1, 3.0


def to_formal(sentence: Sentence) -> None:
    _Change(sentence, "Sie").from_informal()


def to_informal(sentence: Sentence) -> None:
    address = sentence.address
    if address.formal or address.unclear:
        is_several = sentence.source_shows("plural") or _SEVERAL.search(sentence.text)
        _Change(sentence, "ihr" if is_several else "du").from_formal()
    elif address.plural and sentence.has_source:
        # A model's ihr is mostly a guess, but "ihr seid Freunde" and "ihr beide" have no singular.
        has_pronoun = any(one.mark and re.match("ihr$|eu", one.low) for one in sentence.tokens)
        if has_pronoun and _ONLY_PLURAL.isdisjoint(one.low for one in sentence.tokens):
            _Change(sentence, "du").from_informal()
        if sentence.doubts:  # the plural is informal too, and better than a doubt
            sentence.undo()
    # A model writes the "Dein" of letters now and then, which would clash with every other "dein".
    for token in sentence.tokens if sentence.has_source else ():
        if token.mark == "informal" and token.is_capital and token.text.istitle():
            token.new = token.new or token.low


class _Change:
    """The edits that put a sentence into `person`. Subjects go first, as objects depend on them."""

    def __init__(self, sentence: Sentence, person: Person) -> None:
        self.sentence, self.person = sentence, person
        self.clauses = split_clauses(sentence.tokens)
        self.clause_of = {word: clause for clause in self.clauses for word in clause.words}

    def from_formal(self) -> None:
        polite = [one for one in self.clause_of if self._is_polite(one)]
        for token in polite:
            if token.low == "sie":
                self._pronoun(token, "Sie")
            elif token.low == "ihnen":
                token.new = _OBJECTS[self.person][1]
            else:
                self._possessive(token)
            shows = self.sentence.source_shows
            is_mistyped = token.low.startswith("ihr") and shows("her") and not shows("you")
            if is_mistyped or (token.mark == "unclear" and not self.sentence.address.formal):
                why = f"{token.text!r} was taken to address the reader, but may not."
                self.sentence.doubt(token, why)
        for token, clause in self.clause_of.items():
            if polite and token.low == "sich" and is_reflexive(token, clause):
                self._choose_case(token, clause, True)

    def _is_polite(self, token: Token) -> bool:
        """Tell "you" from "they" or "her", where only a capital at the start shows either."""
        if token.mark != "unclear" or not token.low.startswith(("sie", "ihr", "ihn")):
            return token.mark == "formal" and token.low not in ("euer", "eure")
        sentence, rest = self.sentence, self.clause_of[token].after(token)
        is_only_one = not sentence.address.formal
        if token.text.islower() and not sentence.text.islower():
            return False
        if token.low == "sie" and any(one.mark and one.low in ("sie", "ihnen") for one in rest):
            return False  # "Sie haben Ihnen geholfen": the reader would be "sich"
        if sentence.source_shows("third_first"):
            return not token.is_first
        if sentence.has_source:  # it has "you" and "they", and another word stands for one of them
            return is_only_one or bool(re.search(r"\b(?:sie|ihnen|ihre)", sentence.text))
        verb = conjugate(token.after.low, "Sie") if token.low == "sie" else None
        is_past = verb and not verb.imperative and verb.Sie not in ("sind", "hätten", "wissen")
        is_theirs = verb and (
            re.search(r"\bihre?[mnrs]?\b", sentence.text) or _THEY.search(sentence.previous)
        )
        if (is_past or is_theirs) and is_only_one and lemma(token.after.low) not in MODALS:
            sentence.doubt(token, "{} was taken to mean “they”, but may address the reader.")
            return False
        return True

    def from_informal(self) -> None:
        """Change the singular and the plural to Sie, or else the plural to du."""
        marked = [one for one in self.clause_of if one.mark == "informal"]
        may_be_plural = any(re.search("^eu|t$|^seid$", one.low) for one in marked)
        for token, clause in self.clause_of.items():
            if token.low == "du" and token.mark and self.person == "Sie":
                self._pronoun(token, "du")
            elif token.low == "ihr" and (
                token.mark == "informal" or (may_be_plural and _is_plural_subject(token, clause))
            ):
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
            elif marked and self.person == "Sie" and token.kind == "word" and not token.is_capital:
                self._stray_verb(token, clause)

    def _pronoun(self, token: Token, old: Person) -> None:
        clause, before = self.clause_of[token], token.before.low
        verbs = verbs_of(token, clause, old)
        if verbs is None:
            is_predicate = before == "ich" and token.after.low in ("wäre", "bin")
            token.new = self.person if is_predicate else _OBJECTS[self.person][0]
            if _may_be_subject(token, clause):
                self.sentence.doubt(token)
            return
        lacks_verb = not verbs and before not in ("als", "wie")
        if lacks_verb and old == "ihr":
            self.sentence.doubt(token, "{} was left as it is, but may address the reader.")
            return
        token.new, is_command = self.person, False
        for verb in verbs:
            forms = finite(verb, old, may_guess=True)
            assert forms
            if old == "Sie" and verb.after is token and forms.imperative:
                is_command = is_polite_command(verb, clause, self.sentence)
            self._conjugate(verb, forms, is_command and bool(forms.imperative))
            clause.verb = clause.verb or verb
        if is_command:
            token.new = ""
        if lacks_verb and any(map(is_verbal, clause.words)):
            self.sentence.doubt(token)

    def _conjugate(self, verb: Token, forms: Forms, is_command: bool) -> None:
        clause = self.clause_of[verb]
        clause.verb, clause.is_command = verb, is_command
        commands = {"du": forms.imperative, "ihr": forms.ihr, "Sie": f"{forms.Sie} Sie"}
        verb.new = commands[self.person] if is_command else getattr(forms, self.person)

    def _bare_imperative(self, clause: Clause) -> None:
        """The markers know the commonest imperatives. Others show by their place."""
        first = clause.words[0]
        verb = first if first.mark == "informal" else next(iter(clause.core), first)
        is_marked, word = verb.mark == "informal", verb.low
        is_taken = verb.new is not None or (clause.verb and not is_marked)
        if is_taken or verb.kind != "word" or verb.is_capital or word in _SPOKEN:
            return
        forms = imperative(word) if self.person == "Sie" else None
        if not forms and (verb.mark or clause.follows_command):
            forms = conjugate(word, "ihr")
        if not forms and is_marked and word.endswith("e") and word not in lemmas("de"):
            forms = present(f"{word}n")
        if not forms or not forms.imperative or is_subject(verb.after):
            return
        if is_marked or is_bare_command(verb, clause, self.sentence):
            self._conjugate(verb, forms, True)
        elif verb.mark == "unclear":
            self.sentence.doubt(verb, "{} was left as it is, but may be a command.")

    def _stray_verb(self, token: Token, clause: Clause) -> None:
        """Change a form that only du can have, wherever it stands."""
        word = token.low[:-1] if token.low in _SPOKEN else token.low
        forms = conjugate(word, "du") if is_verbal(token) or token.low in _SPOKEN else None
        is_request = token.after.low == "bitte" and not any(map(is_subject, clause.words))
        if is_request and is_usual_imperative(word) and (command := imperative(word)):
            self._conjugate(token, command, True)
        elif forms and (token.mark or not re.search("[sßxz]en$", forms.Sie)):
            self._conjugate(token, forms, False)
            if not any(one.has("du") for one in self.clauses):
                token.new = f"{forms.Sie} Sie"  # speech drops the pronoun: "Kannst gehen."
        elif token.mark == "informal":
            if forms := conjugate(word, "ihr") or guess(word, "du"):
                self._conjugate(token, forms, False)
            self.sentence.doubt(token)

    def _possessive(self, token: Token) -> None:
        if found := _POSSESSIVE.fullmatch(token.low):
            ending = "es" if found[2] == "s" and self.person != "du" else found[2]
            stem = {"du": "dein", "ihr": "eur" if ending else "euer", "Sie": "Ihr"}[self.person]
            token.new = stem + ending

    def _object(self, token: Token, clause: Clause) -> None:
        reflexive = is_reflexive(token, clause)
        if reflexive and self.person == "Sie":
            token.new = "sich"
        elif token.low == "euch":
            self._choose_case(token, clause, reflexive)
        elif self.person == "Sie":
            token.new = _OBJECTS["Sie"][token.low == "dir"]

    def _choose_case(self, token: Token, clause: Clause, reflexive: bool) -> None:
        score = dative_score(token, clause, reflexive)
        token.new = _OBJECTS[self.person][score > 0]
        is_sure = abs(score) >= (_SURE_OF_REFLEXIVE if reflexive else _SURE_OF_OBJECT)
        if not is_sure and self.person != "ihr":
            self.sentence.doubt(token, "Check the case of {}.")


def _is_plural_subject(ihr: Token, clause: Clause) -> bool:
    """The markers leave many an "ihr" open, since it also means "her" and "their"."""
    verbs = [] if clause.has(*SUBJECTS, "sie") else verbs_of(ihr, clause, "ihr")
    return bool(verbs and (verbs[0].mark or ihr.after.mark or not ihr.after.is_capital))


def _may_be_subject(token: Token, clause: Clause) -> bool:
    """An object needs a preposition, an infinitive, or a verb with another subject."""
    if token.before.low in PREPOSITIONS or clause.is_infinitival or clause.is_coordinated:
        return False
    others = [one for one in clause.words if one is not token]
    is_after_noun = token.before.is_capital and clause.is_subordinate
    if is_after_noun or any(is_subject(one) or one.low == "sie" for one in others):
        return False
    singular = (one for one in others if not re.search("e[lr]?n$|^sind$|[^t]e$|^ge", one.low))
    return not any(map(is_verbal, singular))
