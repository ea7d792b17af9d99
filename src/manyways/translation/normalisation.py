"""Putting text into the form that a model was trained on, and its translation into the user's."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from manyways.models.tokenizer import Tokenizer
from manyways.text import typography
from manyways.text.casing import Recased, Truecaser, is_in_capitals
from manyways.text.languages import Languages
from manyways.text.markup import SLOT, Escape, Mark, Marked, parse
from manyways.text.quantities import CURRENCIES, SIGNS, find_quantities, with_local_separators
from manyways.text.sentences import BREAK, joint, rewrapped
from manyways.text.typography import Change
from manyways.text.words import Span, merge_spans, overlapping, word_spans
from manyways.translation.aligning import Alignment
from manyways.translation.glossary import Glossary
from manyways.translation.settings import TranslateSettings

_AMPERSAND = re.compile(rf"(?<![\w{SLOT}])(\w{{2,}}+|{SLOT}),? (&) (?=\"?(\w{{2,}}+|{SLOT}))")
_ISOLATED = re.compile(f"[\u2066-\u2068]{SLOT}\u2069")  # as Fluent writes its variables
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_ACRONYM = regex.compile(r"\b(?<!\d\s)(?![AP]M\b)\p{Lu}{2,12}\b")  # but no unit, as in `8 GB`
_BRACKETED = re.compile(  # but not `file(s)`
    r"""\([^()]{3,}+\) | (?<!\d)"[^"]++" | (?<!\w)'\w(?:[^']|'\w)*+' """, re.VERBOSE
)
_HALF_DAY = re.compile(r"\s?[ap]\.?m\b", re.IGNORECASE)
_MIN_NAME_LETTERS = 5  # a shorter word may be one of the target language too
_MAJORITY = 0.5


class Sentence(NamedTuple):
    written: Marked
    plain: Marked  # for the model
    escape: Escape
    quotes: tuple[str, str] = ("", "")  # that stood round all of it
    in_capitals: bool = False
    # Otherwise its words in capitals: each spelling, and how often that came before.
    shouted: frozenset[tuple[str, int]] = frozenset()
    rare_names: Sequence[str] = ()  # words that lost a capital and may be copied without it

    def capitals(self, translation: str, alignment: Alignment | None) -> Sequence[Span]:
        """Find what must be in capitals. Single words need the `alignment`."""
        if not (self.shouted and alignment):
            return [(0, len(translation))] * self.in_capitals
        source, target, weights = alignment
        columns = [word in self.shouted for word in _numbered(source.spellings)]
        shares = np.where(target.is_sign, 0, weights[:, columns].sum(1))
        least = min(shares.max(initial=0), _MAJORITY)
        return [
            span for span, share in zip(target.spans, shares, strict=True) if share >= least > 0
        ]


class Normaliser:
    def __init__(
        self,
        tokenizer: Tokenizer,
        languages: Languages,
        settings: TranslateSettings,
        glossary: Glossary | None,
    ) -> None:
        self._tokenizer, self._languages = tokenizer, languages
        self._settings, self._glossary = settings, glossary
        self._ranks = functools.lru_cache(maxsize=10_000)(tokenizer.ranks)
        self._truecaser = Truecaser(self._ranks, languages.source)

    def parse(self, text: str) -> Marked:
        """Parse a text and make its letters plain, since that shows where its sentences end."""
        marked = parse(text, self._settings, self._knows)
        # A word that is copied only because the model cannot read it is made plain too.
        if self._settings.markup == "auto" and all(_LETTERS.fullmatch(m.raw) for m in marked.marks):
            plain = self._plain_letters(Marked(text)).text
            return marked if plain == text else parse(plain, self._settings, self._knows)
        return self._plain_letters(marked)

    def sentence(self, written: Marked, escape: Escape) -> Sentence:
        breaks = (found.span() for found in BREAK.finditer(written.text))
        plain = _changed(written, [(span, joint(written.text, span)) for span in breaks])
        plain, quotes = _unquoted(self._plain_signs(plain))
        terms = self._glossary.find(plain.text) if self._glossary else []
        # A term that is listed with capitals is found only with them.
        listed = [term for term in terms if not term.source.islower()]
        recased = self._truecaser.changes(plain.text)
        in_capitals = any(one.is_shouted for one in recased) and is_in_capitals(plain.text)
        shouted = frozenset() if in_capitals else _shouted(plain.text, recased)
        kept = overlapping([one.span for one in recased], [term.span for term in listed])
        changes = [
            (one.span, one.text) for one, stays in zip(recased, kept, strict=True) if not stays
        ]
        changes += [(term.span, term.source) for term in listed if in_capitals]
        names = [plain.text[slice(*span)] for span, new in changes if len(self._ranks(new)) > 1]
        changes += self._ampersands(plain.text, [term.span for term in terms])
        plain = self._without_unknown_signs(_changed(plain, sorted(changes)), escape)
        return Sentence(written, plain, escape, quotes, in_capitals, shouted, names)

    def recased(self, text: str) -> str:
        changes = [(word.span, word.text) for word in self._truecaser.changes(text)]
        return Marked(text).replaced(changes).text

    def with_copies(self, sentence: Sentence, translation: str, has_odd_number: bool) -> Marked:
        """Take from the model the quantities, acronyms and brackets that its `translation` lost."""
        text, language = sentence.plain.text, self._languages.target
        spans = [
            quantity.span
            for quantity in (find_quantities(text) if has_odd_number else ())
            if not _HALF_DAY.match(text, quantity.span[1])
            and not (quantity.number in translation and quantity.is_kept(translation, language))
        ]
        spans += self.lost_acronyms(text, translation)
        plain = self._hidden(sentence.plain, merge_spans(spans), sentence.escape)
        return self._with_brackets_as_tags(plain, sentence, translation)

    def lost_acronyms(self, text: str, translation: str) -> list[Span]:
        """Find those that the model reads in pieces, and did not put together again."""
        theirs = [sorted(acronym) for acronym in _ACRONYM.findall(translation)]  # NATO is OTAN
        if self._tokenizer.is_pretrained and (theirs or not re.search("[a-z]", translation)):
            return []  # such a model knows the acronyms of other languages
        return [
            found.span()
            for found in _ACRONYM.finditer(text)
            if len(self._ranks(found[0])) != 1
            and sorted(found[0]) not in theirs
            and found[0] not in CURRENCIES
        ]

    def typeset(self, translation: str, sentence: Sentence, shown: str) -> str:
        """Undo all but the change of case. The model was `shown` stand-ins for the marks."""
        source, language = sentence.written.text, self._languages.target
        if self._settings.markup != "none":
            translation = typography.with_source_ending(translation, shown)
        for name in (name for name in sentence.rare_names if len(name) >= _MIN_NAME_LETTERS):
            translation = re.sub(rf"\b{re.escape(name.lower())}\b", name, translation)
        translation = self._with_ampersands(translation, source)
        opening, closing = sentence.quotes
        translation = opening * (translation[:1] not in '"„“«「') + translation
        translation += closing * (translation.rstrip(".!?。")[-1:] not in '"“”»」')
        translation = typography.with_quotes(translation, source, language)
        translation = typography.with_punctuation(translation, source, language)
        translation = typography.with_no_break_spaces(translation, shown)
        return translation if self._settings.markup == "html" else rewrapped(translation, source)

    def _knows(self, text: str) -> bool:
        """Tell whether the model can read a text once it is normalised."""
        if self._tokenizer.knows(text):
            return True
        plain = self._plain_signs(self._plain_letters(Marked(SIGNS.sub("", text)))).text
        return self._tokenizer.knows(plain.lower() if plain.isupper() else plain)

    def _plain_letters(self, line: Marked) -> Marked:
        if isolated := {found.start() + 1: found[0] for found in _ISOLATED.finditer(line.text)}:
            marks = [
                mark._replace(raw=isolated[mark.offset].replace(SLOT, mark.raw))
                if mark.kind == "word" and mark.offset in isolated
                else mark
                for mark in line.marks
            ]
            line = Marked(line.text, marks)
        line = _changed(line, typography.plain_letters(line.text, self._languages.source))
        return _changed(line, typography.composed_letters(line.text))

    def _with_brackets_as_tags(self, plain: Marked, sentence: Sentence, translation: str) -> Marked:
        """As tags, brackets and quotation marks go round the words that match theirs."""
        pairs = list(_BRACKETED.finditer(plain.text))
        if not pairs or len(pairs) <= _count_pairs(translation):
            return plain
        if any(mark.kind in ("open", "close") for mark in plain.marks):  # they might cross
            return plain
        marks, signs = [], []
        for element, pair in enumerate(pairs):
            first, last = pair.start(), pair.end() - 1
            empty = f"{pair[0][0]}x{pair[0][-1]}"
            typeset = typography.with_quotes(empty, sentence.written.text, self._languages.target)
            opening, closing = map(sentence.escape, typeset.split("x"))
            marks += [Mark(first, opening, "open", element), Mark(last, closing, "close", element)]
            signs += [((first, first + 1), ""), ((last, last + 1), "")]
        ordered = sorted([*plain.marks, *marks], key=lambda mark: mark.offset)
        return Marked(plain.text, ordered).replaced(signs)

    def _has(self, character: str) -> bool:
        return bool(self._ranks(character))

    def _plain_signs(self, marked: Marked) -> Marked:
        changes = typography.plain_punctuation(marked.text, self._languages.source, self._has)
        return _changed(marked, changes)

    def _ampersands(self, text: str, terms: Sequence[Span]) -> list[Change]:
        if "&" not in text or self._has("&"):
            return []
        word = typography.word_for_and(self._languages.source)
        spans = [found.span(2) for found in _AMPERSAND.finditer(text) if word]
        in_term = overlapping(spans, terms)
        return [(span, word) for span, stays in zip(spans, in_term, strict=True) if not stays]

    def _with_ampersands(self, translation: str, source: str) -> str:
        """The sign returns between words that stayed as they were, as in `Marks & Spencer`."""
        for left, _, right in _AMPERSAND.findall(source) if "&" in source else ():
            words = "|".join(re.escape(typography.word_for_and(code)) for code in self._languages)
            pattern = rf"(?i)\b({re.escape(left)},?) (?:{words}) (?={re.escape(right)}\b)"
            translation = re.sub(pattern, r"\1 & ", translation, count=1)
        return translation

    def _without_unknown_signs(self, plain: Marked, escape: Escape) -> Marked:
        """A sign that the model cannot read is copied, together with its number."""
        signs = [
            one.span() for one in SIGNS.finditer(plain.text) if not self._tokenizer.knows(one[0])
        ]
        if not signs:
            return plain
        quantities = [quantity.span for quantity in find_quantities(plain.text)]
        signs += [
            span
            for span, hit in zip(quantities, overlapping(quantities, signs), strict=True)
            if hit
        ]
        return self._hidden(plain, merge_spans(signs), escape)

    def _hidden(self, plain: Marked, spans: Iterable[Span], escape: Escape) -> Marked:
        """Make word marks of stretches of the text, unless they hold other marks."""
        if self._settings.markup == "none":
            return plain
        for start, end in sorted(spans, reverse=True):
            if any(start < mark.offset + (mark.kind == "key") < end for mark in plain.marks):
                continue
            raw = escape(with_local_separators(plain.text[start:end], self._languages))
            at = sum(mark.offset <= start for mark in plain.marks)
            text, marks = plain.replaced([((start, end), SLOT)])
            plain = Marked(text, [*marks[:at], Mark(start, raw, "word"), *marks[at:]])
        return plain


def _count_pairs(translation: str) -> int:
    """Count the pairs of brackets and quotation marks. An odd bracket spoils them all."""
    quotes = [(span, '"') for span, _ in typography.double_quotes(translation)]
    plain = unicodedata.normalize("NFKC", Marked(translation).replaced(quotes).text)
    plain = re.sub("[‘’‚‹›]", "'", plain)
    return len(_BRACKETED.findall(plain)) if plain.count("(") == plain.count(")") else 0


def _changed(marked: Marked, changes: Sequence[Change]) -> Marked:
    """A word that keeps its length is changed by the letter, so that an accelerator stays put."""

    def finest() -> Iterator[Change]:
        for (start, end), text in changes:
            if len(text) == end - start:
                yield from (((at, at + 1), char) for at, char in enumerate(text, start))
            else:
                yield (start, end), text

    return marked.replaced(finest()) if changes else marked


def _unquoted(plain: Marked) -> tuple[Marked, tuple[str, str]]:
    """Take off the quotation marks at a sentence's ends, which models drop or misplace."""
    quotes = list(typography.double_quotes(plain.text))
    outer = [(span, opens) for span, opens in quotes if span[not opens] in (0, len(plain.text))]
    if not quotes or outer != quotes:
        return plain, ("", "")
    opening, closing = ('"' * any(opens == side for _, opens in outer) for side in (True, False))
    return plain.replaced((span, "") for span, _ in outer), (opening, closing)


def _shouted(text: str, recased: Sequence[Recased]) -> frozenset[tuple[str, int]]:
    if not (spans := [word.span for word in recased if word.is_shouted]):
        return frozenset()
    words = word_spans(text)
    numbered = _numbered(text[start:end].casefold() for start, end in words)
    return frozenset(
        word for word, hit in zip(numbered, overlapping(words, spans), strict=True) if hit
    )


def _numbered(spellings: Iterable[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for spelling in spellings:
        yield spelling, seen[spelling]
        seen[spelling] += 1
