"""German clauses, and the verbs in them.

A clause here is what lies between punctuation marks and "und" or "oder", so it may be a fragment.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from manyways.formality.rewriter.german_verbs import Forms, Person, conjugate, guess, is_verb
from manyways.formality.rewriter.sentence import Token, lemmas, words

ACCUSATIVE_PREPOSITIONS = words("für um durch gegen ohne wider")
DATIVE_PREPOSITIONS = words("mit von zu bei nach aus außer seit gegenüber")
PREPOSITIONS = (
    ACCUSATIVE_PREPOSITIONS
    | DATIVE_PREPOSITIONS
    | words("an auf in über unter vor hinter neben zwischen im am vom zum zur beim ins ans")
)
SUBJECTS = words("ich wir er man du")
LEAD_INS = words("aber doch also bitte denn sondern ja nein nun na oh ach okay ok dann jetzt hey")
MODALS = words("können müssen dürfen sollen wollen mögen werden")
AUXILIARIES = MODALS | {"haben", "sein"}
OBJECT_WORDS = words(
    """das den die ein eine einen kein keine keinen etwas nichts es ihn dies diese diesen dieses
    alles was meine meinen mein deine deinen dein seine seinen ihre ihren viel mehr welche"""
)
COORDINATORS = words("und oder bzw beziehungsweise sowie")
SUBJUNCTIONS = words(
    """dass daß wenn ob weil falls bevor sobald solange obwohl nachdem indem sofern soweit sodass
    seitdem ehe sooft obgleich wobei"""
)
# These open a subordinate clause only at its start, and unless the verb comes next.
MAY_SUBORDINATE = words(
    """da damit während bis seit als je was wie wo wann warum wieso weshalb wohin woher wen wem wer
    wessen wieviel wieviele woran worauf woraus worin worüber worum wovon womit wofür wozu wodurch
    wonach wovor welche welcher welches welchen welchem dessen deren"""
)
RELATIVES = words("der die das den dem denen")
FOCUS = words("auch nur selbst erst gerade besonders sogar immer so egal")
ARTICLES = words("die diese alle keine ihre seine meine deine unsere andere viele einige mehrere")
_QUOTES = {"„": '“"', '"': '"', "»": "«", "«": "»", "“": "”", "‚": "‘"}
_LONGEST_LABEL = 10  # tokens
_ABBREVIATIONS = words("bzw usw ggf ca vgl nr dr evtl inkl bspw mr mrs st")


@dataclass(eq=False)
class Clause:
    words: list[Token] = field(default_factory=list)
    joint: str = ""  # what stands before it: a sign, a coordinator, or both; nothing at the start
    sentence: list["Clause"] = field(default_factory=list, repr=False)
    end_mark: str = ""  # of its sentence
    verb: Token | None = None  # once it is found to have the reader as its subject
    is_command: bool = False

    def has(self, *spellings: str) -> bool:
        return any(one.low in spellings for one in self.words)

    def after(self, word: Token) -> list[Token]:
        return [one for one in self.words if one.start > word.start]

    @property
    def follows_command(self) -> bool:
        return any(other.is_command for other in self.earlier)

    @property
    def later(self) -> Sequence["Clause"]:
        return self.sentence[self.sentence.index(self) + 1 :]

    @property
    def earlier(self) -> Sequence["Clause"]:
        return self.sentence[: self.sentence.index(self)][::-1]

    @property
    def is_coordinated(self) -> bool:
        return self.joint.lstrip(",") in COORDINATORS

    @property
    def core(self) -> list[Token]:
        """The words from the first that is no lead-in, such as "aber" or "bitte"."""
        first = next((at for at, one in enumerate(self.words) if one.low not in LEAD_INS), None)
        return [] if first is None else self.words[first:]

    @property
    def is_infinitival(self) -> bool:
        last = self.words[-1]
        joined = "zu" in last.low[2:-4] and is_verb(last.low.replace("zu", "", 1))  # anzumelden
        is_split = last.before.low == "zu" and is_verb(last.low)
        return not last.is_capital and last.low.endswith("n") and (is_split or joined)

    @property
    def is_subordinate(self) -> bool:
        core = [one for one in self.core if one.low not in FOCUS]
        core = core[1:] if core[1:] and core[0].low in PREPOSITIONS else core
        if len(core) < 2 or core[0].low in SUBJUNCTIONS:
            return len(core) > 1
        is_relative = core[0].low in RELATIVES and self.joint == ","
        opens = is_relative or core[0].low in MAY_SUBORDINATE
        verbs = [at for at, one in enumerate(core) if is_verbal(one)]
        return opens and bool(verbs) and verbs == list(range(verbs[0], len(core)))


def split_clauses(tokens: Sequence[Token]) -> list[Clause]:
    clauses: list[Clause] = []
    sentence: list[Clause] = []
    joint: str | None = ""
    _hide_labels(tokens)
    for token in tokens:
        if token.before.text == "," and token.after.low == "du" and conjugate(token.low, "du"):
            token.is_first, token.is_capital = True, False  # a sentence that runs on
        if token.kind == "code":
            pass
        elif token.text in "!?:;" or (token.text in ".…" and not _is_abbreviated(token)):
            for clause in sentence:
                clause.end_mark = token.text
            sentence, joint = [], ""
        elif token.text in ",()–—-":
            joint = "," if sentence else ""
        elif token.low in COORDINATORS:
            joint = f"{',' * (joint == ',')}{token.low}" if sentence else ""
        if token.kind == "code" or (token.kind == "word" and token.low not in COORDINATORS):
            if joint is not None:
                sentence.append(Clause([], joint, sentence))
                clauses.append(sentence[-1])
            sentence[-1].words.append(token)
            joint = None
    return clauses


def _hide_labels(tokens: Sequence[Token]) -> None:
    """A short quotation inside a sentence is a name, whatever it holds: auf „Ja, löschen“."""
    for at, token in enumerate(tokens):
        if token.text in _QUOTES and token.before.kind == "word" and token.before.end < token.start:
            ahead = tokens[at + 1 : at + _LONGEST_LABEL]
            end = next((n for n, one in enumerate(ahead) if one.text in _QUOTES[token.text]), 0)
            if not any(one.mark for one in ahead[:end]):
                for one in ahead[:end]:
                    one.kind = "code"


def _is_abbreviated(stop: Token) -> bool:
    """Tell a stop inside a sentence: "z. B.", "am 3. Mai", "unter Fläche… wählen"."""
    word = stop.before.low
    if stop.text == "…" or "." in (word, stop.after.text):
        return not stop.after.text[:1].isupper()
    return word in _ABBREVIATIONS or (word.isalnum() and len(word) <= 1 + word.isdigit())


def is_verbal(token: Token) -> bool:
    """Tell whether a word is a verb in its place, and no noun or adjective before one."""
    if token.kind != "word" or token.is_capital or not is_verb(token.low):
        return False
    if not token.low.endswith(("e", "en")) or token.is_first:
        return True
    noun = token.after
    while noun.kind == "word" and not noun.is_capital and noun.low.endswith(token.low[-2:]):
        noun = noun.after
    is_noun = noun.kind == "code" or (noun.is_capital and not (noun.mark or noun.low == "sie"))
    is_in_phrase = noun is token.after or token.before.low in PREPOSITIONS | ARTICLES
    if not (is_noun and is_in_phrase):
        return True
    return token.low != "meinen" and f"{token.low.removesuffix('n')}m" not in lemmas("de")


def finite(token: Token, person: Person, may_guess: bool = False) -> Forms | None:
    if token.kind != "word" or token.is_capital or (token.before.low == "zu" and person == "Sie"):
        return None
    if forms := conjugate(token.low, person):
        return forms if is_verbal(token) else None
    return guess(token.low, person) if may_guess else None


def is_subject(token: Token) -> bool:
    """Tell whether a word is a pronoun that cannot be an object, or else one of address."""
    if token.low == "ihr":
        return token.mark == "informal"
    return token.low in SUBJECTS or (token.low == "sie" and bool(token.mark))
