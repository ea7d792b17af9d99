"""Truecasing: giving words in capitals or title case the case that they usually have."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import regex

from manyways.text.languages import base_language
from manyways.text.words import Span, frequency, word_frequencies

# The ranks of a word's subwords in a vocabulary that lists the most frequent first.
Ranks = Callable[[str], Sequence[int]]
Context = Literal["capitals", "title", "prose"]

# A contraction is one word. Letters beside a digit or an underscore are part of a code.
_WORD = regex.compile(
    r"(?<![\w'.]\.|[\w%$#@])(\p{LC}[\p{LC}\p{M}]*+)(?:'\p{LC}++)*+(?!\w|\.\p{LC}\.)"
)
_SENTENCE_END = regex.compile(r"(?<!\.)[.!?]\W{0,3}\Z")
_OPENS_SENTENCE = regex.compile(r"""(?:[.!?:]"?\s|(?:^|\s)")\Z""")
_VOWEL = regex.compile(r"(?i)[aeiouy\P{ASCII}]")
_ROMAN = regex.compile(r"(?=..)X{0,3}(?:IX|IV|V?I{0,3})")
_UNIT = regex.compile(r"(?<=\d ?)(?:[kcmµn][gmlLsWVA]|k(?:B|Hz|Wh))\b")
_TURKIC = ("tr", "az")  # whose i keeps its dot
_LONGEST = 40  # letters of a word
_LONGEST_NAME = 3  # words

_MINOR_WORDS = regex.compile(  # which an English title leaves in lower case
    "a|an|the|and|but|or|nor|as|at|by|for|from|in|into|of|off|on|onto|over|per|to|up|via|vs|with"
)
_WORDLIKE_ACRONYMS = regex.compile(
    "US|IT|WHO|UN|AM|PM|ID|AIDS|LED|RAM|SAT|ACT|ICE|PIN|ZIP|CAD|SAP|PET|MAC|SOAP|REST|BASIC|SWIFT"
)
_WORDLIKE_NAMES = regex.compile(
    r"(?i)(?<=\w,? )(?:Bill|Bob|Frank|Grace|Jack|Mark|Pat|Ray|Rob|Rose|Sandy|Smith|Sue|Turkey)\b"
    r"(?! (?:an?|the|my|your|all|as|me|you|him|it|us|them)\b)"  # as a verb
)
_DETERMINER = regex.compile(r"(?i)\b(?:an?|the|this|that|no|my|your|his|her|its|our|their) \Z")
_COMMAND = regex.compile(  # verbs that a product's name often follows
    r"(?:Ask|Download|Install|Launch|Open|Quit|Restart|Run|Start|Try|Update|Use) "
)
_TITLES = ("MR", "MRS", "MS", "DR", "ST")
_SHORTEST_WORDS = regex.compile("A[NST]|B[EY]|[DGNST]O|[HMW]E|I[FNS]|MY|O[FNR]|UP")
_KEYWORDS = regex.compile("TRUE|FALSE|NULL|GET|POST|PUT|README|TODO|ALT|SHIFT|ENTER|TAB|ESC")
_AS_KEYWORD = regex.compile(  # `the SELECT statement`, `used with LIKE.` or `SUM(`
    r"\w++\"? (?:statement|clause|function|command|key|keyword|operator|request|method)s?\b"
    r"|(?<=\b(?:used with|using|keyword|function|operator|type) )\w++(?! \w)|\w++\("
)

# How much rarer, in nats, a word's lower case must be than its capital for it to be a name.
# The vocabulary holds the target language too, whose nouns may have capitals.
_LEAD_OF_A_NAME, _LEAD_IN_A_NAME = 1, -1.6
_SUBWORD_COST = 5.0  # nats
_RARE, _COMMON, _EVERYDAY, _FUNCTION_WORD = 3e-6, 1e-5, 3e-4, 2e-3  # as shares of running text


class Recased(NamedTuple):
    span: Span
    text: str
    is_shouted: bool  # it was in capitals, which its translation should have too


class Truecaser:
    """Needs no data of its own: a model's vocabulary spells each word best in its usual case."""

    def __init__(self, ranks: Ranks, language: str) -> None:
        self._ranks, self._language = ranks, base_language(language)

    def changes(self, sentence: str) -> list[Recased]:
        words = [word for word in _WORD.finditer(sentence) if len(word[0]) <= _LONGEST]
        later = (word[0].islower() or word[0] == "I" for word in words[1:])
        if not words or (all(later) and not words[0][0][1:].isupper()):  # most sentences
            return []
        changes = []
        contexts = self._contexts(sentence, words)
        for at, (word, context) in enumerate(zip(words, contexts, strict=True)):
            opens = at == 0 or _OPENS_SENTENCE.search(_before(word, 3))
            usual = self._usual_case(word, context)
            # A model that has seen no capitals gets none.
            if opens and (
                not word[0].isupper() or self._ranks(word[0][0]) or not self._ranks(usual)
            ):
                usual = word[0][0] + usual[1:]
            if usual != word[0]:
                changes.append(Recased(word.span(), usual, word[0].isupper() and len(word[0]) > 1))
        return changes

    def _contexts(self, sentence: str, words: Sequence[regex.Match[str]]) -> list[Context]:
        """Tell for each word what kind of text it stands in."""
        if is_in_capitals(sentence):
            return ["capitals"] * len(words)
        usual: list[Context] = ["prose"] * len(words)
        if self._is_title(sentence, words):
            usual = ["prose" if is_name else "title" for is_name in self._in_long_names(words)]
        is_word = [word[0].isupper() and self._is_shouted(word) for word in words]
        return [
            "capitals" if word[0].isupper() and sum(is_word[max(at - 2, 0) : at + 3]) > 1 else own
            for at, (word, own) in enumerate(zip(words, usual, strict=True))
        ]

    def _is_title(self, sentence: str, words: Sequence[regex.Match[str]]) -> bool:
        """Capitals alone prove nothing, since `Export to Microsoft Word` has them too."""
        later = [one[0] for one in words[1:] if one[0] != "I" and sentence[one.start() - 1] != "-"]
        capitalised = [word for word in later if not word.islower()]
        small = [word for word in later if word.islower() and not _MINOR_WORDS.fullmatch(word)]
        # Prose that is full of names has few words in lower case too, but no `The` or `Of`.
        minor = sum(bool(_MINOR_WORDS.fullmatch(word.lower())) for word in capitalised)
        if not capitalised or len(small) > min(minor, len(later) // 5):
            return False
        if capitalises_nouns(self._language):
            return len(capitalised) > 3
        ordinary = (word for word in capitalised if word == "A" or not word.isupper())
        if any(
            frequency(word, self._language) > _FUNCTION_WORD and word != "One" for word in ordinary
        ):
            return True
        # A sentence has a verb. Unless that comes first, it has a capital.
        has_verb = _SENTENCE_END.search(sentence) or len(capitalised) > _LONGEST_NAME
        return bool(has_verb) and not (later[0].islower() or _COMMAND.match(sentence))

    def _in_long_names(self, words: Sequence[regex.Match[str]]) -> Iterator[bool]:
        """Find runs such as `Visual Studio Code`, in which each word often has a capital."""

        def may_be_name(word: regex.Match[str]) -> bool:
            is_plain = word[0].istitle() and not word[0].endswith(("ed", "ing", "ly"))
            is_plain = is_plain and frequency(word[0], self._language) < _EVERYDAY
            return word.start() > 0 and is_plain and self._lead(word[1]) > _LEAD_IN_A_NAME

        for may_be, group in itertools.groupby(words, may_be_name):
            run = list(group)
            is_name = may_be and len(run) > 1 and not _DETERMINER.search(_before(run[0], 7))
            yield from [is_name] * len(run)

    def _usual_case(self, word: regex.Match[str], context: Context) -> str:
        written, stem = word[0], word[1]
        ending = self._lower(written[len(stem) :])
        if self._language == "en" and stem == "I":
            return stem + ending
        if len(written) == 1:  # `Plan B` keeps its letter
            is_word = context != "prose" and self._is_common(self._lower(written))
            is_article = written == "A" and regex.match(r" [\w\ufffc]", word.string, pos=word.end())
            keeps = not is_word or (self._language == "en" and not is_article)
            return written if keeps else self._lower(written)
        if stem.isupper() and (len(stem) > 1 or written.isupper()):
            if self._is_acronym(word) if context == "capitals" else not self._is_shouted(word):
                return stem + ending if context == "capitals" else written
        elif context == "prose" or stem[1:] != stem[1:].lower() or stem.islower():
            return written
        lower = self._lower(stem)
        return (stem[0] + lower[1:] if self._is_name(word) else lower) + ending

    def _is_name(self, word: regex.Match[str]) -> bool:
        if self._language == "en" and _WORDLIKE_NAMES.match(word.string, word.start()):
            return not _DETERMINER.search(_before(word, 7))
        lower = self._lower(word[1])
        if not (subwords := len(self._ranks(lower))):
            return True
        if (lead := self._lead(word[1])) > _LEAD_OF_A_NAME:
            return True
        if subwords == 1 or lead < -_SUBWORD_COST:
            return False
        # The vocabulary cannot tell. A model copies a rare word best if that has a capital.
        frequencies = word_frequencies(self._language)
        return frequencies.get(lower.casefold(), 0) < _RARE if frequencies else subwords > 2

    def _is_acronym(self, word: regex.Match[str]) -> bool:
        """Judge a word among others in capitals."""
        stem, lower = word[1], self._lower(word[1])
        if self._language == "en" and _WORDLIKE_ACRONYMS.fullmatch(stem):
            return _before(word, 4).upper() == "THE "
        if stem == "OK":  # a model that is shown `Ok` makes a word of it
            return True
        if self._cost(stem) < min(self._cost(lower), self._cost(stem[0] + lower[1:])):
            return True
        subwords = min(len(self._ranks(form)) for form in (lower, stem[0] + lower[1:]))
        is_unknown = subwords >= max(len(stem) - 1, 3)
        if subwords > 1 and word.string == stem and (known := word_frequencies(self._language)):
            is_unknown = lower.casefold() not in known  # such as the name of a function
        return (
            is_unknown
            or bool(_ROMAN.fullmatch(stem))
            or not (_VOWEL.search(stem) or stem in _TITLES)
        )

    def _is_shouted(self, word: regex.Match[str]) -> bool:
        """Tell an ordinary word in capitals from an acronym or a keyword, in ordinary text."""
        stem, lower = word[1], self._lower(word[1])
        if len(word[0]) == 1 or _ROMAN.fullmatch(stem) or _KEYWORDS.fullmatch(stem):
            return False
        if self._language == "en":
            if _WORDLIKE_ACRONYMS.fullmatch(stem) or _AS_KEYWORD.match(word.string, word.start()):
                return False
            if len(stem) <= 2:
                return word[0] != stem or bool(_SHORTEST_WORDS.fullmatch(stem))
        forms = lower, stem[0] + lower[1:]
        if not _VOWEL.search(stem) or min(map(self._cost, forms)) + 1 > self._cost(stem):
            return False
        if len(stem) <= 3:  # most strings of this length start some word, and so have a subword
            return self._is_common(lower, 3000 if len(stem) == 3 else 800)
        if (subwords := min(len(self._ranks(form)) for form in forms)) == 1:
            return True
        is_familiar = subwords <= len(stem) // 3
        if not (frequencies := word_frequencies(self._language)):
            return is_familiar
        least = 0 if is_familiar else _COMMON if len(stem) > 4 else 1
        return frequencies.get(lower.casefold(), 0) > least

    def _is_common(self, word: str, rank: int = 3000) -> bool:
        return (
            len(ranks := self._ranks(word)) <= 1 + (len(word) == 1)
            and max(ranks, default=rank) < rank
        )

    def _lead(self, word: str) -> float:
        lower = self._lower(word)
        return self._cost(lower) - self._cost(word[0] + lower[1:])

    def _cost(self, word: str) -> float:
        """By Zipf's law, the log of a rank is about a negative log-probability."""
        return sum(math.log(rank + 1) + _SUBWORD_COST for rank in self._ranks(word)) or math.inf

    def _lower(self, word: str) -> str:
        if self._language in _TURKIC:
            word = word.replace("I", "ı")
        return word.replace("İ", "i").lower()


def _before(word: regex.Match[str], length: int) -> str:
    return word.string[max(word.start() - length, 0) : word.start()]


def capitalises_nouns(language: str) -> bool:
    return base_language(language) in ("de", "lb", "gsw")


def is_in_capitals(text: str) -> bool:
    """Units, as in `TAKE 5 mg`, do not count."""
    return regex.sub(r"(?<=\d) ?\p{LC}{1,3}\b|ß", "", text).isupper()


def with_capitals(text: str, spans: Sequence[Span], language: str) -> list[str]:
    """Return what each character becomes, which may be several. Units stay: mW are not MW."""
    letters = list(text)
    for start, end in spans:
        # The capital ẞ keeps Maße apart from Masse.
        special = {"ß": "ẞ", "i": "İ" if base_language(language) in _TURKIC else "I"}
        letters[start:end] = [special.get(char) or char.upper() for char in text[start:end]]
    for unit in _UNIT.finditer(text) if spans else ():
        letters[slice(*unit.span())] = unit[0]
    return letters
