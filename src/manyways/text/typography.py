"""Plain characters for a model to read, and each language's punctuation for people."""

import functools
import unicodedata
from collections.abc import Callable, Iterator

import regex
from babel import Locale, UnknownLocaleError
from babel.lists import format_list
from langcodes import Language

from manyways.text.languages import base_language
from manyways.text.words import Span, rough_word_count

Change = tuple[Span, str]

_NO_BREAK = "\u00a0"
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_FULL_WIDTH_LANGUAGES = {"zh", "ja", "yue", "cmn", "wuu", "lzh"}

# Joiners are spelling in Persian and the scripts of India, and they hold emoji together.
_INVISIBLE = regex.compile(
    r"[\u00ad\u034f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|(?<=^|[\p{Latin}\p{Cyrillic}\p{Greek}\p{Han}\s\d\p{P}])[\u200c\u200d\ufe00-\ufe0f]++"
)
# Ligatures, full-width and half-width forms, and the bold or italic letters of mathematics.
_VARIANT = regex.compile(
    r"[\u0132\u0133\u017f\ufb00-\ufdef\ufe70-\ufefc０-９Ａ-Ｚａ-ｚ\uff66-\uff9f\U0001d400-\U0001d7ff]++"
)
_DECOMPOSED = regex.compile(r"\P{M}\p{M}++|[\u1100-\u11ff]++")
# Not those whose plain forms would be a tag or a placeholder.
_FULL_WIDTH_SIGN = regex.compile(r"(?![＜＞｛｝＼]|％\w)[\uff01-\uff5e\uffe0-\uffe6\u3000]")

_DOUBLE_QUOTE = regex.compile(r'[«„][ \u00a0\u202f]?|[ \u00a0\u202f]?»(?!\w)|["“”‟»「」]')
_TYPOGRAPHIC_QUOTE = regex.compile("[“”„‟«»「」]")
_SINGLE_QUOTE = regex.compile(r"[‘’‚‛‹›]|(?<=\p{Latin})[´`ʼ′](?=\p{Latin})")
_SINGLY_QUOTED = regex.compile(r"(?<!\w)'(?=\S)((?:[^']|(?<=\w)'(?=\w)){1,200}+)'(?!\w)")
_PLAIN_SIGNS = {"…": "...", "‐": "-", "‑": "-", "‒": "-", "−": "-", "⁄": "/"}
_SIGN = regex.compile(rf"[{''.join(_PLAIN_SIGNS)}]| ?[–—―] ?")

_QUOTES = {  # the outer pair, then the inner
    "„“‚‘": "de cs sk sl bg lt et is ka mk hr sr",
    "„”«»": "pl ro",
    "„”»«": "hu",
    "«»“”": "fr es it ca el pt-PT hy eu gl sq",
    "«»„“": "ru uk be",
    "«»‹›": "de-CH de-LI fr-CH fa ar",
    "«»‘’": "no nb nn",
    "””’’": "sv fi he",
    "「」『』": "ja yue zh-Hant",
}
_QUOTES_OF = {code: marks for marks, codes in _QUOTES.items() for code in codes.split()}

_OPEN_END = regex.compile(r"(?:\.\.\.|…++|[:：])\Z")
_FULL_STOP = regex.compile(r"(?<![.!\s])\s?[.!。．！।۔։።]?\Z")
_LABEL_WORDS = 5
_UNBROKEN = regex.compile(r"(?<![\w{}])[\w{}]++(?:[\u00a0\u202f][\w{}]++)++")
_NARROW_SIGN = regex.compile(
    rf"(?<=[{_CJK}][”」）]?) ?([,?!:;]|\.(?![.\w]))(?!\.) ?|(?<!\.)([.?!:])(?=[”」]?\Z)"
)
_WIDE_SIGN = regex.compile(r"([，、。？！：；])\s?")
_NARROW_SIGNS = dict(zip("，、。？！：；", ",,.?!:;", strict=True))
_BEFORE_HIGH_SIGN = regex.compile(r"(?<=[\w)}»]) ?(?=([?!;:])[?!]*+(?:\s|\Z))")


def plain_letters(text: str, language: str) -> list[Change]:
    """List the changes that leave only visible letters, each in its ordinary form."""
    if text.isascii() and text.isprintable():
        return []
    patterns = [_VARIANT] if has_full_width_signs(language) else [_VARIANT, _FULL_WIDTH_SIGN]
    changes = {found.span(): "" for found in _INVISIBLE.finditer(text)}
    for found in (found for pattern in patterns for found in pattern.finditer(text)):
        for one in regex.finditer(r"\X", text, pos=found.start(), endpos=found.end()):
            changes[one.span()] = unicodedata.normalize("NFKC", one[0])
    return _without_overlaps(changes)


def composed_letters(text: str) -> list[Change]:
    if unicodedata.is_normalized("NFC", text):
        return []
    return [
        (one.span(), unicodedata.normalize("NFC", one[0])) for one in _DECOMPOSED.finditer(text)
    ]


def plain_punctuation(text: str, language: str, has: Callable[[str], bool]) -> list[Change]:
    """List the changes to the signs that a model reads best, given the characters it `has`."""
    if has_full_width_signs(language):
        return []
    own = quotation_marks(language)
    marks = own if not has('"') and has(own[0]) and has(own[1]) else '""'
    changes = {span: marks[not opens] for span, opens in double_quotes(text)}
    if not text.isascii() or "`" in text:
        changes |= {found.span(): "'" for found in _SINGLE_QUOTE.finditer(text)}
        for found in _SIGN.finditer(text):
            if (sign := found[0].strip()) in _PLAIN_SIGNS:
                changes[found.span()] = _PLAIN_SIGNS[sign]
            elif not has(sign):
                is_pause = sign != "–" or found[0] != sign
                changes[found.span()] = (" – " if has("–") else " - ") if is_pause else "-"
    return [(span, new) for span, new in _without_overlaps(changes) if text[slice(*span)] != new]


def _without_overlaps(changes: dict[Span, str]) -> list[Change]:
    """Put changes in order. Of two that share a space, the first takes it."""
    ordered: list[Change] = []
    for (start, end), text in sorted(changes.items()):
        start = max(start, ordered[-1][0][1]) if ordered else start
        ordered += [((start, end), text)] * (start < end)
    return ordered


def double_quotes(text: str) -> Iterator[tuple[Span, bool]]:
    """Find the quotation marks, with any space inside them, and tell whether each opens."""
    is_open = False
    for found in _DOUBLE_QUOTE.finditer(text):
        (start, end), mark = found.span(), found[0].strip()
        before, after = text[start - 1 : start], text[end : end + 1]
        if mark == '"' and before.isdigit() and not is_open and after:  # inches
            continue
        if mark in "„「" or not before.strip() or before in "([":
            is_open = bool(after) and (mark != "»" or after.isalnum())
        else:
            is_open = not is_open and (after.isalnum() or after in tuple("{\ufffc"))
        yield found.span(), is_open


def has_stray_quote(translation: str, source: str) -> bool:
    """Tell whether a translation has more quotation marks without a partner than its source."""

    def count(text: str) -> int:
        unclosed = unopened = 0
        for _, opens in double_quotes(text):
            unopened += not (opens or unclosed)
            unclosed = unclosed + 1 if opens else max(unclosed - 1, 0)
        return unclosed + unopened

    return count(translation) > count(source)


@functools.cache
def quotation_marks(language: str) -> str:
    full = Language.get(language).maximize()
    codes = (f"{full.language}-{full.territory}", f"{full.language}-{full.script}", full.language)
    return next((_QUOTES_OF[code] for code in codes if code in _QUOTES_OF), "“”‘’")


def has_full_width_signs(language: str) -> bool:
    """Such a language has no spaces between its sentences either."""
    return base_language(language) in _FULL_WIDTH_LANGUAGES


@functools.cache
def locale_of(language: str) -> Locale | None:
    for code in (language, base_language(language)):
        try:
            return Locale.parse(code, sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return None


@functools.cache
def word_for_and(language: str) -> str:
    locale = locale_of(language)
    return format_list(["", ""], locale=locale).strip(" ,、") if locale else ""


def with_quotes(translation: str, source: str, language: str) -> str:
    """Use the language's own quotation marks, unless the source is content with straight ones."""
    marks = quotation_marks(language)
    pad = _NO_BREAK if base_language(language) == "fr" else ""
    is_foreign = set(_TYPOGRAPHIC_QUOTE.findall(translation)) - set(marks)
    is_typeset = _TYPOGRAPHIC_QUOTE.search(source) or regex.search(rf"[{_CJK}]", translation)
    is_typeset = is_typeset or regex.search("[‘‚‹]", source)
    if is_foreign or (
        '"' in translation and (is_typeset or _TYPOGRAPHIC_QUOTE.search(translation))
    ):
        for (start, end), opens in reversed(list(double_quotes(translation))):
            mark = marks[0] + pad if opens else pad + marks[1]
            translation = translation[:start] + mark + translation[end:]
    if marks[0] in "„«":  # the comma after a speech is not part of it, as it is in English
        translation = regex.sub(r',(["“”]|\s?»)(?= )', r"\1,", translation)
    if regex.search("[‘’‚‹]", source):
        inner = marks[2:] if marks[0] in translation or marks[2] in "‘‚" else marks[:2]
        space = pad if inner[0] == "«" else ""
        translation = _SINGLY_QUOTED.sub(rf"{inner[0]}{space}\1{space}{inner[1]}", translation)
        translation = regex.sub(r"(?<=\p{L})'", "’", translation)
    return translation


def with_punctuation(translation: str, source: str, language: str) -> str:
    """Give a translation the signs of its language, and the spaces that go with them."""
    if "…" in source and "..." not in source:
        translation = translation.replace("...", "…")
    has_cjk = regex.search(rf"[{_CJK}]", translation)
    if has_full_width_signs(language) and has_cjk:
        signs = {narrow: wide for wide, narrow in _NARROW_SIGNS.items()}
        signs[","] = "、" if base_language(language) == "ja" else "，"
        return _NARROW_SIGN.sub(lambda found: signs[found[1] or found[2]], translation)
    if not has_cjk:
        translation = _WIDE_SIGN.sub(lambda sign: f"{_NARROW_SIGNS[sign[1]]} ", translation).strip()
    if base_language(language) == "fr":
        spaced = ":" if language.endswith("CA") else "?!;:"
        translation = _BEFORE_HIGH_SIGN.sub(lambda at: _NO_BREAK * (at[1] in spaced), translation)
        return translation.replace("« ", f"«{_NO_BREAK}").replace(" »", f"{_NO_BREAK}»")
    return translation


def with_source_ending(translation: str, source: str) -> str:
    """Models end everything as a sentence, but `Save` and `Save as…` are labels."""
    if found := _OPEN_END.search(source):
        ending = found[0].replace("：", ":").replace("……", "…")
        if own := _OPEN_END.search(translation.rstrip("。")):
            if (own[0] in ":：") == (ending == ":") and not translation.endswith("。"):
                return translation
            translation = translation[: own.start()].rstrip()
        return _FULL_STOP.sub(ending, translation, count=1)
    is_label = rough_word_count(source) <= _LABEL_WORDS and regex.search(r"[\w}]\Z", source)
    return (_FULL_STOP.sub("", translation, count=1) if is_label else "") or translation


def with_no_break_spaces(translation: str, source: str) -> str:
    """A model reads them as spaces. They return where the words that they tie do, as in `10 km`."""
    for tied in _UNBROKEN.findall(source):
        spaced = regex.escape(" ".join(tied.split()))
        for found in regex.finditer(spaced, translation, regex.IGNORECASE):
            chars = (old if old.isspace() else new for old, new in zip(tied, found[0], strict=True))
            translation = translation[: found.start()] + "".join(chars) + translation[found.end() :]
    return translation
