"""Putting text into the form that a model was trained on, and its translation into the user's."""

import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import regex

from manyways.engines.protocol import Engine
from manyways.rules.findings import Reason
from manyways.text import typography
from manyways.text.languages import Languages
from manyways.text.markup import SLOT, Escape, Mark, Marked, parse
from manyways.text.number_words import NumberWords
from manyways.text.quantities import CURRENCIES, SIGNS, find_quantities, with_local_separators
from manyways.text.sentences import BREAK, joint, rewrap
from manyways.text.syntax.tokens import ALNUM
from manyways.text.truecase import Recased, capitalises_nouns, is_in_capitals
from manyways.text.typography import Change
from manyways.text.words import (
    Span,
    frequency,
    is_native,
    merge_spans,
    overlapping,
    word_frequencies,
    word_spans,
)
from manyways.translation.glossary import Glossary, Term, with_ending_of
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import yield_point
from manyways.translation.tags import Alignment

_AMPERSAND = re.compile(rf"(?<![\w{SLOT}])(\w{{2,}}+|{SLOT}),? (&) (?=\"?(\w{{2,}}+|{SLOT}))")
_ISOLATED = re.compile(f"[\u2066-\u2068]{SLOT}\u2069")  # as Fluent writes its variables
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_ACRONYM = regex.compile(r"\b(?<!\d\s)(?![AP]M\b)\p{Lu}{2,12}\b")  # but no unit, as in `8 GB`
_BRACKETED = re.compile(  # but not `file(s)`
    rf"""\((?:[^()]{{3,}}+|[A-Z]{{2}})\) | (?<!\w)'\w(?:[^']|'\w)*+'
    | (?<![{ALNUM}])"(?![\s,;:!?])[^"]++(?<!\s)"(?![{ALNUM}])""",
    re.VERBOSE,
)
_NOTATION = re.compile(r"\[\d++\]|(?<![\w{.,:])\d++(?:[-–/]\d++)++(?![\w.,:]?\d|\w)")
_NAME = regex.compile(r"(?<=[\w,.] )(?:\p{Lu}')?\p{Lu}\p{Ll}{3,}+\b")
_CAPITALISED = re.compile(r"\b[A-Z]\w++")
_TITLE = regex.compile(r"\p{Lu}\p{Ll}++(?: \p{L}++){1,4}+(?:\.\.\.|:)?")
_ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_LABEL = re.compile(r"\w++(?: \w++)?(\s?:)")
_HALF_DAY = re.compile(r"\s?[ap]\.?m\b", re.IGNORECASE)
_MIN_NAME_LETTERS = 5  # a shorter word may be one of the target language too
_MAJORITY = 0.5


class Sentence(NamedTuple):
    """A sentence as the user wrote it and as the model gets it, with what was taken from it."""

    written: Marked
    plain: Marked  # for the model
    escape: Escape
    quotes: tuple[str, str] = ("", "")  # that stood round all of it
    in_capitals: bool = False
    # If only some words are in capitals: the spelling of each, and which occurrence of it it is.
    shouted: frozenset[tuple[str, int]] = frozenset()
    rare_names: Sequence[str] = ()  # words that lost a capital and may be copied without it
    lost_colon: bool = False

    def capitals(self, translation: str, alignment: Alignment | None) -> Sequence[Span]:
        """Find what must be in capitals. Single words need the `alignment`."""
        if not (self.shouted and alignment):
            return [(0, len(translation))] * self.in_capitals
        source, target, weights = alignment
        columns = [word in self.shouted for word in _number_repeats(source.spellings)]
        shares = np.where(target.is_sign, 0, weights[:, columns].sum(1))
        least = min(shares.max(initial=0), _MAJORITY)
        return [
            span for span, share in zip(target.spans, shares, strict=True) if share >= least > 0
        ]


class Normaliser:
    def __init__(
        self,
        engine: Engine,
        languages: Languages,
        settings: TranslateSettings,
        glossary: Glossary | None,
    ) -> None:
        self._vocabulary, self._languages = engine.vocabulary, languages
        self._settings, self._glossary = settings, glossary
        self._is_pretrained = engine.capabilities.is_pretrained
        # A small model has seen few colons, and makes one sentence of what they part.
        self.splits_labels = not self._is_pretrained and settings.markup != "none"

    def parse(self, text: str) -> Marked:
        """Parse a text and make its letters plain, since that shows where its sentences end."""
        marked = self._parse(text)
        yield_point()
        # A word that is copied only because the model cannot read it is made plain too.
        if self._settings.markup == "auto" and all(_LETTERS.fullmatch(m.raw) for m in marked.marks):
            plain = self._plain_letters(Marked(text)).text
            return marked if plain == text else self._parse(plain)
        return self._plain_letters(marked)

    def normalise(self, written: Marked, escape: Escape) -> Sentence:
        """Give a sentence one line, plain signs and its usual case."""
        breaks = (found.span() for found in BREAK.finditer(written.text))
        plain = _apply(written, [(span, joint(written.text, span)) for span in breaks])
        plain, quotes = _strip_quotes(self._plain_signs(plain))
        label = _LABEL.fullmatch(plain.text) if self.splits_labels else None
        plain = plain.replaced([(label.span(1), "")]) if label else plain
        terms = self.find_terms(plain.text)
        # A term that is listed with capitals is found only with them.
        listed = [term for term in terms if not term.source.islower()]
        recased = self._vocabulary.truecase(plain.text)
        in_capitals = any(one.is_shouted for one in recased) and is_in_capitals(plain.text)
        shouted = frozenset() if in_capitals else _find_shouted(plain.text, recased)
        kept = overlapping([one.span for one in recased], [term.span for term in listed])
        changes = [
            (one.span, one.text) for one, stays in zip(recased, kept, strict=True) if not stays
        ]
        changes += [
            (term.span, with_ending_of(plain.text[slice(*term.span)].title(), term.source))
            for term in listed
            if in_capitals
        ]
        names = [
            plain.text[slice(*span)]
            for span, new in changes
            if self._vocabulary.count_subwords(new) > 1
        ]
        changes += self._spell_ampersands(plain.text)
        plain = self._hide_unknown(_apply(plain, sorted(changes)), escape)
        return Sentence(written, plain, escape, quotes, in_capitals, shouted, names, bool(label))

    def find_terms(self, text: str) -> list[Term]:
        return self._glossary.find(text, self._languages) if self._glossary else []

    def truecase(self, text: str) -> str:
        changes = [(word.span, word.text) for word in self._vocabulary.truecase(text)]
        return Marked(text).replaced(changes).text

    def hide_lost(
        self, sentence: Sentence, translation: str, faults: Mapping[Reason, str]
    ) -> Marked:
        """Make marks of the numbers, acronyms, names and brackets that the `translation` lost."""
        text, language = sentence.plain.text, self._languages.target
        has_odd_number = bool(faults[Reason.NUMBERS])
        spans = [
            quantity.span
            for quantity in (find_quantities(text) if has_odd_number else ())
            if not _HALF_DAY.match(text, quantity.span[1])
            and not (quantity.number in translation and quantity.is_kept(translation, language))
        ]
        spans += [
            found.span()
            for found in _NOTATION.finditer(text)
            if found[0] not in translation and (has_odd_number or _is_merged(found[0], translation))
        ]
        spans += self.lost_acronyms(text, translation) + self.lost_names(text, translation)
        plain = self._hide(sentence.plain, merge_spans(spans), sentence.escape)
        # A model may also copy what stands in quotation marks, and then the rest as well.
        copies_speech = faults[Reason.UNTRANSLATED] and _has_speech(text)
        if copies_speech or _loses_brackets(plain.text, translation):
            return self._brackets_to_tags(plain, sentence)
        return plain

    def lost_acronyms(self, text: str, translation: str) -> list[Span]:
        """Find the acronyms that the model reads as several subwords and failed to copy."""
        theirs = [sorted(acronym) for acronym in _ACRONYM.findall(translation)]  # NATO is OTAN
        if self._is_pretrained and (theirs or not re.search("[a-z]", translation)):
            return []  # such a model knows the acronyms of other languages
        words = NumberWords(translation, self._languages.target)  # `II` may become `Zweiter`
        lost = [
            found.span()
            for found in _ACRONYM.finditer(text)
            if self._vocabulary.count_subwords(found[0]) != 1
            and sorted(found[0]) not in theirs
            and found[0] not in CURRENCIES
            and not (found[0] in _ROMAN and words.has_number(Decimal(_ROMAN.index(found[0]) + 1)))
        ]
        return self._outside_terms(lost, text)

    def lost_names(self, text: str, translation: str) -> list[Span]:
        """Find the names that a small model reads as several subwords and misspelt."""
        source, target = self._languages
        if self._is_pretrained or capitalises_nouns(source):
            return []
        lost = [
            found.span()
            for found in _NAME.finditer(text)
            if found[0][:-1] not in translation  # its ending may be inflected
            and self._vocabulary.count_subwords(found[0]) != 1
            and all(map(word_frequencies, self._languages))
            and not is_native(found[0], self._languages)
        ]
        # `Wien` for `Vienna` is a known word, and a name in another script is no misspelling.
        new = (word for word in _CAPITALISED.findall(translation) if word not in text)
        if not lost or all(frequency(word, target) for word in new):
            return []
        return self._outside_terms(lost, text)

    def in_sentence_case(self, plain: Marked, translation: str) -> Marked:
        """Take the capitals off a label such as `Page Break`, if the model took it for a name."""
        text = plain.text
        is_title = _TITLE.fullmatch(text) and not capitalises_nouns(self._languages.source)
        if not (is_title and self._is_pretrained):  # a small model would break the rare words
            return plain
        words = list(_LETTERS.finditer(text))
        own = [word for word in words if is_native(word[0], self._languages)]
        later = [word for word in own if word.start() and word[0].istitle() and len(word[0]) > 1]
        if not any(word[0] in translation for word in later) or self.find_terms(text):
            return plain
        # A word that the target language uses too suggests a name, as in `Visual Studio`.
        others = (word[0] for word in words if word not in own and word[0].istitle())
        if any(frequency(word, self._languages.target) for word in others):
            return plain
        return _apply(plain, [(word.span(), word[0].lower()) for word in later])

    def typeset(self, translation: str, sentence: Sentence, shown: str) -> str:
        """Undo all but the change of case. The model was `shown` stand-ins for the marks."""
        source, language = sentence.written.text, self._languages.target
        if self._settings.markup != "none":
            whole = shown + ":" * sentence.lost_colon
            translation = typography.with_source_ending(translation, whole)
        translation = with_local_separators(translation, shown, self._languages)
        for name in (name for name in sentence.rare_names if len(name) >= _MIN_NAME_LETTERS):
            translation = re.sub(rf"\b{re.escape(name.lower())}\b", name, translation)
        translation = self._restore_ampersands(translation, source)
        opening, closing = sentence.quotes
        translation = opening * (translation[:1] not in '"„“«「') + translation
        translation += closing * (translation.rstrip(".!?。")[-1:] not in '"“”»」')
        translation = typography.with_quotes(translation, source, language)
        translation = typography.with_punctuation(translation, source, language)
        translation = typography.with_no_break_spaces(translation, shown)
        return translation if self._settings.markup == "html" else rewrap(translation, source)

    def _parse(self, text: str) -> Marked:
        """A name, or a word that the model cannot read, is copied unless the glossary has it."""
        read = functools.partial(
            parse, text, self._settings, language=self._languages.target, pause=yield_point
        )
        if not self._glossary:
            return read(self._knows)
        whole = self._plain_letters(read(lambda _: True, in_glossary=lambda _: True)).text
        yield_point()
        terms = (whole[slice(*term.span)] for term in self.find_terms(whole))
        listed = {term[start:end] for term in terms for start, end in word_spans(term)}

        def is_listed(word: str) -> bool:
            return self._plain_letters(Marked(word)).text in listed

        return read(lambda word: self._knows(word) or is_listed(word), in_glossary=is_listed)

    def _outside_terms(self, spans: Sequence[Span], text: str) -> list[Span]:
        terms = [term.span for term in self.find_terms(text)] if spans else []
        return [span for span, hit in zip(spans, overlapping(spans, terms), strict=True) if not hit]

    def _knows(self, text: str) -> bool:
        """Tell whether the model can read a text once it is normalised."""
        yield_point()
        if self._vocabulary.knows(text):
            return True
        plain = self._plain_signs(self._plain_letters(Marked(SIGNS.sub("", text)))).text
        return self._vocabulary.knows(plain.lower() if plain.isupper() else plain)

    def _plain_letters(self, line: Marked) -> Marked:
        if isolated := {found.start() + 1: found[0] for found in _ISOLATED.finditer(line.text)}:
            marks = [
                mark._replace(raw=isolated[mark.offset].replace(SLOT, mark.raw))
                if mark.kind == "word" and mark.offset in isolated
                else mark
                for mark in line.marks
            ]
            line = Marked(line.text, marks)
        line = _apply(line, typography.plain_letters(line.text, self._languages.source))
        return _apply(line, typography.composed_letters(line.text))

    def _brackets_to_tags(self, plain: Marked, sentence: Sentence) -> Marked:
        """As tags, brackets and quotation marks go round the words that match theirs."""
        pairs = list(_BRACKETED.finditer(plain.text))
        # Among other tags they might cross.
        if not pairs or any(mark.kind in ("open", "close") for mark in plain.marks):
            return plain
        marks, signs = [], []
        for element, pair in enumerate(pairs):
            first, last = pair.start(), pair.end() - 1
            empty = f"{pair[0][0]}x{pair[0][-1]}"
            typeset = typography.with_quotes(empty, sentence.written.text, self._languages.target)
            opening, closing = map(sentence.escape, typeset.split("x"))
            end = last - pair[0].endswith(',"')  # the comma after a speech is not part of it
            marks += [Mark(first, opening, "open", element), Mark(end, closing, "close", element)]
            signs += [((first, first + 1), ""), ((last, last + 1), "")]
        ordered = sorted([*plain.marks, *marks], key=lambda mark: mark.offset)
        return Marked(plain.text, ordered).replaced(signs)

    def _has_subword(self, character: str) -> bool:
        return self._vocabulary.count_subwords(character) > 0

    def _plain_signs(self, marked: Marked) -> Marked:
        changes = typography.plain_punctuation(
            marked.text, self._languages.source, self._has_subword
        )
        return _apply(marked, changes)

    def _spell_ampersands(self, text: str) -> list[Change]:
        if "&" not in text or self._has_subword("&"):
            return []
        word = typography.word_for_and(self._languages.source)
        spans = [found.span(2) for found in _AMPERSAND.finditer(text) if word]
        return [(span, word) for span in self._outside_terms(spans, text)]

    def _restore_ampersands(self, translation: str, source: str) -> str:
        """The sign returns between words that stayed as they were, as in `Marks & Spencer`."""
        for left, _, right in _AMPERSAND.findall(source) if "&" in source else ():
            words = "|".join(re.escape(typography.word_for_and(code)) for code in self._languages)
            pattern = rf"(?i)\b({re.escape(left)},?) (?:{words}) (?={re.escape(right)}\b)"
            translation = re.sub(pattern, r"\1 & ", translation, count=1)
        return translation

    def _hide_unknown(self, plain: Marked, escape: Escape) -> Marked:
        """A sign that the model cannot read is copied, together with its number."""
        text, knows = plain.text, self._vocabulary.knows
        spans = [sign.span() for sign in SIGNS.finditer(text) if not knows(sign[0])]
        if spans:
            quantities = [quantity.span for quantity in find_quantities(text)]
            spans += itertools.compress(quantities, overlapping(quantities, spans))
        if self._glossary and not knows(text):  # a term's word may also stand outside the term
            words = (word for word in _LETTERS.finditer(text) if not self._knows(word[0]))
            spans += (word.span() for word in words)
        return self._hide(plain, merge_spans(spans), escape) if spans else plain

    def _hide(self, plain: Marked, spans: Sequence[Span], escape: Escape) -> Marked:
        """Make word marks of stretches of the text, unless they hold other marks or a term."""
        if self._settings.markup == "none":
            return plain
        source = plain.text
        for start, end in sorted(self._outside_terms(spans, source), reverse=True):
            if any(start < mark.offset + (mark.kind == "key") < end for mark in plain.marks):
                continue
            raw = escape(with_local_separators(plain.text[start:end], source, self._languages))
            at = sum(mark.offset <= start for mark in plain.marks)
            text, marks = plain.replaced([((start, end), SLOT)])
            plain = Marked(text, [*marks[:at], Mark(start, raw, "word"), *marks[at:]])
        return plain


def _is_merged(notation: str, translation: str) -> bool:
    """Tell whether `[1]` lost its brackets, or `5-10` became `5.10`, as only a date may."""
    numbers = re.findall(r"\d+", notation)
    return len(numbers) < 3 and bool(re.search("[.,:]?".join(numbers), translation))


def _has_speech(text: str) -> bool:
    return any(one[0] == '"' and len(one.split()) > 2 for one in _BRACKETED.findall(text))


def _loses_brackets(text: str, translation: str) -> bool:
    pairs = len(_BRACKETED.findall(text))
    return bool(pairs) and (
        pairs > _count_pairs(translation) or typography.has_stray_quote(translation, text)
    )


def _count_pairs(translation: str) -> int:
    """Count the pairs of brackets and quotation marks. An odd bracket spoils them all."""
    quotes = [(span, '"') for span, _ in typography.double_quotes(translation)]
    plain = unicodedata.normalize("NFKC", Marked(translation).replaced(quotes).text)
    plain = re.sub("[‘’‚‹›]", "'", plain)
    return len(_BRACKETED.findall(plain)) if plain.count("(") == plain.count(")") else 0


def _apply(marked: Marked, changes: Sequence[Change]) -> Marked:
    """A word that keeps its length is changed by the letter, so that an accelerator stays put."""

    def split_changes() -> Iterator[Change]:
        for (start, end), text in changes:
            if len(text) == end - start:
                yield from (((at, at + 1), char) for at, char in enumerate(text, start))
            else:
                yield (start, end), text

    return marked.replaced(split_changes()) if changes else marked


def _strip_quotes(plain: Marked) -> tuple[Marked, tuple[str, str]]:
    """Take off the quotation marks at a sentence's ends, which models drop or misplace."""
    quotes = list(typography.double_quotes(plain.text))
    outer = [(span, opens) for span, opens in quotes if span[not opens] in (0, len(plain.text))]
    if not quotes or outer != quotes:
        return plain, ("", "")
    opening, closing = ('"' * any(opens == side for _, opens in outer) for side in (True, False))
    return plain.replaced((span, "") for span, _ in outer), (opening, closing)


def _find_shouted(text: str, recased: Sequence[Recased]) -> frozenset[tuple[str, int]]:
    if not (spans := [word.span for word in recased if word.is_shouted]):
        return frozenset()
    words = word_spans(text)
    numbered = _number_repeats(text[start:end].casefold() for start, end in words)
    return frozenset(
        word for word, hit in zip(numbered, overlapping(words, spans), strict=True) if hit
    )


def _number_repeats(spellings: Iterable[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for spelling in spellings:
        yield spelling, seen[spelling]
        seen[spelling] += 1
