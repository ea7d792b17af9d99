"""VisibleWords in their inflected forms, and finding terms in any of them."""

import functools
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from manyways.text.languages import base_language
from manyways.text.prose import accelerator_offsets, blank_markup
from manyways.text.words import Span, frequency, word_spans

REMEMBERED_WORDS = 1 << 16
LONGEST_WORD = 64  # letters; anything longer is not looked up
SHORTEST_STEM = 4  # letters; anything shorter is inside too many other words
_COMMON = 1e-5  # share of running text; rarer short words are mostly foreign, or abbreviations
_DICTIONARY_CODES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs", "fil": "tl"}
_COMPOUNDING = {"de", "nl", "af", "sv", "da", "nb", "nn", "no", "is", "fi", "et", "hu"}
_HYPHENS = {"-", "‐", "‑"}

HANGUL = re.compile("[가-힣]")
_ACCENTS = re.compile("[\u0300-\u036f]")
# The particles that German and Dutch verbs leave behind: anmelden, melden Sie sich an.
_PARTICLE = re.compile(
    "(ab|an|auf|aus|bei|ein|fest|fort|frei|herunter|her|hinzu|hin|hoch|mit|nach|um|vor|weiter"
    r"|zuruck|zusammen|zu|aan|af|bij|in|op|terug|toe|uit)(\w{3,}n)"
)


class Dictionary:
    """The base forms of one language's words."""

    def __init__(self, language: str) -> None:
        import simplemma  # few jobs have a glossary
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        base = base_language(language) if language else language
        self._language = base
        self.has_compounds = base in _COMPOUNDING
        self._code = _DICTIONARY_CODES.get(base, base)
        self._simplemma = simplemma if self._code in SUPPORTED_LANGUAGES else None
        self.forms = functools.lru_cache(REMEMBERED_WORDS)(self._forms)
        self._paradigm = functools.lru_cache(REMEMBERED_WORDS)(self._find_paradigm)

    def knows(self, word: str) -> bool:
        return bool(self._simplemma and word and self._simplemma.is_known(word, self._code))

    def lacks(self, word: str) -> bool:
        """Tell whether a word is surely none of the language's, nor a compound of its words."""
        if not self._simplemma or len(word) > LONGEST_WORD or self._is_word(word):
            return False
        cuts = range(3, len(word) - 3) if self.has_compounds else ()
        return not any(
            self._is_word(word[cut:]) and not self._lacks_head(word[:cut]) for cut in cuts
        )

    def _lacks_head(self, head: str) -> bool:
        """The first part of a compound may gain an `s`, lose an `e`, or be a compound itself."""
        spellings = head, head.removesuffix("s"), f"{head}e", f"{head}en"
        return not any(map(self._is_word, spellings)) and (len(head) > 16 or self.lacks(head))

    def _is_word(self, word: str) -> bool:
        """The list of common words is asked first, since it is far quicker to open."""
        is_common = frequency(word, self._language) > (_COMMON if len(word) < 5 else 0)
        return is_common or self.knows(word.lower()) or self.knows(word.capitalize())

    def inflections(self, word: str) -> list[str]:
        """List the other forms of a word. A compound has those of its last part."""
        if not (self._simplemma and word.isalpha() and len(word) <= LONGEST_WORD):
            return []
        cuts = range(3, len(word) - 3) if self.has_compounds else ()
        for cut in (0, *cuts):
            head, tail = word[:cut], word[cut:]
            spelt = tail.capitalize() if word[0].isupper() else tail
            if self.knows(spelt):
                lemma = self._simplemma.lemmatize(spelt, self._code)
                forms = self._paradigm(lemma)
                if found := [one for one in forms if one[0].isupper() == lemma[0].isupper()]:
                    cased = (head + one.lower() if head else _cased(one, word) for one in found)
                    return [one for one in dict.fromkeys(cased) if one != word]
        return []

    def split_particle(self, verb: str) -> tuple[str, str]:
        """Part `anmelden` into `an` and `melden`. A word without a particle gives an empty one."""
        parts = _PARTICLE.fullmatch(verb) if self.has_compounds else None
        return (parts[1], parts[2]) if parts else ("", verb)

    def _find_paradigm(self, lemma: str) -> list[str]:
        """Search only the words that start as the base form does, but for an umlaut or `ge`."""
        lemmas, listing = self._entries
        first, second = lemma[0], lemma[1:2]
        starts = lemma[:2], f"ge{lemma[:2]}", f"{first}\u0308{second}", f"{lemma[:2]}\u0308"
        patterns = (f"\n({re.escape(unicodedata.normalize('NFC', one))}.*)" for one in starts)
        forms = (form for pattern in patterns for form in re.findall(pattern, listing))
        return [form for form in forms if lemmas[form] == lemma]

    @functools.cached_property
    def _entries(self) -> tuple[Mapping[str, str], str]:
        """The base form of each word, and the words as lines, which are quick to search."""
        from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

        lemmas, listing = DEFAULT_DICTIONARY_FACTORY.get_dictionary(self._code), io.StringIO()
        listing.writelines(f"\n{word}" for word in lemmas)
        return lemmas, listing.getvalue()

    def _forms(self, word: str) -> frozenset[str]:
        """Return a word and whatever it may be an inflection of, case-folded."""
        word = unicodedata.normalize("NFC", word)
        forms = {word}
        if not 1 < len(word) <= LONGEST_WORD:
            return frozenset([folded(word)])
        spellings = {word.lower(), word.capitalize() if word.isupper() else word}
        if self._simplemma and (known := list(filter(self.knows, spellings))):
            forms.update(self._simplemma.lemmatize(one, self._code) for one in known)
            if self._code == "en" and word.endswith(("ings", "INGS")):  # a noun, not a verb
                forms = {word, word[:-1]}
        else:  # a new word, such as Webhooks, or a language without a dictionary
            shortest = 2 if HANGUL.match(word) or word[:2].isupper() else SHORTEST_STEM
            forms.update(word[:-cut] for cut in (1, 2, 3) if len(word) - cut >= shortest)
        return frozenset(map(folded, forms))


@functools.cache
def dictionary_of(language: str) -> Dictionary:
    return Dictionary(language)


class VisibleWords(NamedTuple):
    """The words of a text, without its syntax, accelerators and hyphens."""

    words: list[str]
    spans: list[Span]

    @classmethod
    def of_plain(cls, text: str) -> "VisibleWords":
        """For a text whose syntax has been taken out already."""
        spans = [span for span in word_spans(text) if text[slice(*span)] not in _HYPHENS]
        return cls([text[start:end] for start, end in spans], spans)

    @classmethod
    def of(cls, text: str) -> "VisibleWords":
        visible, at = blank_markup(text), range(len(text))
        offsets: Sequence[int] = at
        if skipped := set(accelerator_offsets(text)):
            offsets = [one for one in at if one not in skipped]
            visible = "".join(visible[one] for one in offsets)
        words, spans = cls.of_plain(visible)
        return cls(words, [(offsets[start], offsets[end - 1] + 1) for start, end in spans])


class TermFinder:
    """Finds terms as whole words in any inflection, the longest first."""

    def __init__(
        self,
        terms: Iterable[str],
        dictionary: Dictionary,
        split: Callable[[str], VisibleWords] = VisibleWords.of,
    ) -> None:
        self._dictionary = dictionary
        self._by_first: dict[str, list[tuple[str, list[frozenset[str]]]]] = {}
        for term in terms:
            words = split(term).words
            # A phrase lists its words inflected, as in "boîte noire". One word stands as it is.
            forms = [
                dictionary.forms(word)
                if words[1:] and dictionary.knows(word)
                else frozenset([folded(word)])
                for word in words
            ]
            for first in forms[0] if forms else ():
                self._by_first.setdefault(first, []).append((term, forms))

    def starts_term(self, word: str) -> bool:
        return not self._by_first.keys().isdisjoint(self._dictionary.forms(word))

    def find(self, text: VisibleWords) -> Iterator[tuple[str, Span]]:
        forms, end = list(map(self._dictionary.forms, text.words)), 0
        for at, own in enumerate(forms):
            if at < end or self._by_first.keys().isdisjoint(own):
                continue
            fitting = [
                (len(listed), folded(term) == folded(text.words[at]), term != term.lower(), term)
                for form in own
                for term, listed in self._by_first.get(form, ())
                if at + len(listed) <= len(forms)
                and all(one & forms[at + step] for step, one in enumerate(listed))
                and _has_capitals_of(
                    term.replace("-", ""), "".join(text.words[at : at + len(listed)])
                )
            ]
            if fitting:
                length, _, _, term = max(fitting)
                end = at + length
                yield term, (text.spans[at][0], text.spans[end - 1][1])


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def unaccented(text: str) -> str:
    letters = _ACCENTS.sub("", unicodedata.normalize("NFD", folded(text)))
    return unicodedata.normalize("NFC", letters)


def _has_capitals_of(term: str, found: str) -> bool:
    letters = zip(term.replace(" ", ""), "".join(found.split()), strict=False)
    return all(ours.isupper() for listed, ours in letters if listed.isupper())


def _cased(form: str, like: str) -> str:
    return form[0].upper() + form[1:] if like[0].isupper() else form
