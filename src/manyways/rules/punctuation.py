"""Final marks, brackets, quotation marks and spaces, by the customs of the target's language."""

import re
from typing import NamedTuple

import regex

from manyways.formats.units import Pair
from manyways.rules.findings import Fault
from manyways.text.languages import Languages, base_language
from manyways.text.prose import blank_markup
from manyways.text.words import Span, rough_word_count

_STOP, _QUESTION, _EXCLAMATION = "a full stop", "a question mark", "an exclamation mark"
_COLON, _ELLIPSIS = "a colon", "an ellipsis"
_MARKS = {
    _STOP: ".。．｡।॥۔։።។။།",
    _QUESTION: "?？؟፧\u037e",
    _EXCLAMATION: "!！",
    _COLON: ":：፦៖",
    _ELLIPSIS: "…⋯",
}
_KINDS = {mark: kind for kind, marks in _MARKS.items() for mark in marks}
# These match backwards. The first is what may stand after a final mark, as in `"Stop!"</b>`.
_AFTER_MARK = regex.compile(
    r"""(?r)(?:[(（][&_~]\w[)）]|</?\w{1,20}\ ?/?>|\\n|[\s\p{Cf}\p{Pe}\p{Pi}\p{Pf}"'*_`])*+"""
)
_ABBREVIATION = regex.compile(r"(?r)(?:(?<![\w'’])(?:\w{1,4}|\p{Lu}\w{4})|\d)\.")
_QUOTED_MARK = regex.compile(
    r"""(?r)(?<!\S)[\p{Pi}\p{Pf}"'`„]\p{Po}{1,3}[\p{Pi}\p{Pf}"'`]"""
)  # as “..”
_LABEL_WORDS = 4
_WITHOUT_FINAL_MARKS = {"th", "lo", "bo", "dz"}
# Their questions are marked by a particle or inside a word, and may end as statements do.
_ASK_WITHOUT_MARK = {"ja", "hy", "my", "km", *_WITHOUT_FINAL_MARKS}
# A mark that is foreign after a language's own letters, and the one that belongs there.
_OWN_MARKS = {
    "el": {"?": ";"},
    "ja": {".": "。"},
    "zh": {".": "。", "?": "？", "!": "！"},
    **{language: {"?": "؟"} for language in ("ar", "fa", "ur", "ps")},
}
_OWN_LETTER = regex.compile(r"[\p{Greek}\p{Arabic}\p{Han}\p{Hiragana}\p{Katakana}]")
_INVERTED = {"?": "¿", "!": "¡"}

_BRACKET = re.compile(r"[()\[\]（）［］【】「」『』《》]")
_OPENING = dict(zip(")]）］】」』》", "([（［【「『《", strict=True))
_NARROW = str.maketrans("（［", "([")
_NO_BRACKET = re.compile(r"""(?<!\w)[:;]-?[()](?!\w)|["'“„«‘]\s?[()\[\]]\s?["'”“»’]""")
_ITEM = regex.compile(r"(?r)(?<!\S)(?:\d{1,2}|\p{L}|[ivx]{2,4})\.?\)")  # of a list, as `a)`
_QUOTE = re.compile('["“”„‟«»＂]')

_DOUBLED_SPACE = re.compile(r"(?<=\S)  (?=\S)")  # more than two are there to line text up
_WIDE_MARKS = "。．，、：；？！（）「」『』【】"  # each has its space built in


class _Ending(NamedTuple):
    kind: str  # empty where a text has no final mark
    span: Span  # of the mark, or else of the last character


def find_changed_ending(pair: Pair, languages: Languages) -> Fault | None:
    """Find a final mark that is lost, added or of another kind."""
    source, target = map(_ending, (pair.source, pair.target), languages)
    if source.kind == target.kind:
        return None
    reverse = Languages(*languages[::-1])
    lost = _lacks(source, pair.source, target, pair.target, languages)
    if not (lost or _lacks(target, pair.target, source, pair.source, reverse)):
        return None
    if source.kind and target.kind:
        message = f"The source ends in {source.kind}, and the target in {target.kind}."
    else:
        message = f"Only the {'source' if lost else 'target'} ends in {source.kind or target.kind}."
    ours, theirs = ((one.span,) if one.kind else () for one in (source, target))
    return Fault(message, ours, theirs, severity="warning")


def find_lost_question(pair: Pair, languages: Languages) -> Fault | None:
    """Find a question that became a statement."""
    if _ending(pair.source, languages.source).kind != _QUESTION:
        return None
    if _may_ask(pair.target, languages.target):
        return None
    return Fault("The source is a question, and the translation has no question mark.")


def _ending(text: str, language: str) -> _Ending:
    is_plain = text[-1:] in _KINDS or text[-2:].isalnum() or text.endswith((":)", ";)"))
    after = None if is_plain else _AFTER_MARK.match(text)
    end = after.start() if after else len(text)
    if text.endswith("...", 0, end):
        return _Ending(_ELLIPSIS, (end - 3, end))
    mark = text[end - 1 : end]
    is_greek_question = mark == ";" and base_language(language) == "el"
    return _Ending(_QUESTION if is_greek_question else _KINDS.get(mark, ""), (end - 1, end))


def _lacks(ours: _Ending, text: str, theirs: _Ending, other: str, languages: Languages) -> bool:
    """Tell whether the `other` text, in `languages.target`, should have ended as ours does."""
    if ours.kind == _QUESTION:
        return not _may_ask(other, languages.target)
    end = ours.span[1]
    if _QUOTED_MARK.match(text, 0, end + 1):
        return False
    is_label = rough_word_count(text) <= _LABEL_WORDS
    if ours.kind in (_COLON, _ELLIPSIS):
        # A sentence may lead to a list with a full stop, and word order may move the mark.
        has_moved = text[slice(*ours.span)] in other or ours.kind in map(_KINDS.get, other)
        return not has_moved and (is_label or not theirs.kind)
    if theirs.kind or not ours.kind or base_language(languages.target) in _WITHOUT_FINAL_MARKS:
        return False
    if other[slice(*theirs.span)] in (",", ";"):
        return False  # an item of a list, or a sentence that goes on
    if ours.kind == _STOP and other[0].islower() and text[0].isupper():
        return False  # a program's terse message was made a sentence
    if _ABBREVIATION.match(text, 0, end):
        return not (is_label or ")" in text[end:])
    return not (is_label and " " not in text)


def _may_ask(text: str, language: str) -> bool:
    base = base_language(language)
    marks = _MARKS[_QUESTION] + ";" * (base == "el")
    return base in _ASK_WITHOUT_MARK or any(mark in text for mark in marks)


def find_foreign_mark(pair: Pair, languages: Languages) -> Fault | None:
    """Find a final mark that is not written as the target's language writes it."""
    text, language = pair.target, base_language(languages.target)
    if language not in _OWN_MARKS and language not in ("es", "fr"):
        return None
    kind, (start, end) = _ending(text, language)
    if not kind or start < 1:
        return None
    mark, before = text[start:end], text[start - 1]
    if (own := _OWN_MARKS.get(language, {}).get(mark)) and _OWN_LETTER.match(before):
        message = f"This language writes {own} for {mark}"
    elif language == "es" and before.isalpha() and _INVERTED.get(mark, mark) not in text:
        message = f"The {mark} has no opening {_INVERTED[mark]}."
    elif language == "fr" and before.isalpha() and mark in _spaced_in_french(languages.target):
        message = f"French has a no-break space before {kind}."
    else:
        return None
    return Fault(message, target_spans=((start, end),), severity="warning")


def _spaced_in_french(language: str) -> str:
    return ":" if language.upper().endswith(("CA", "CH")) else ":?!"


def find_lone_bracket(pair: Pair, languages: Languages) -> Fault | None:
    """Find a bracket with no partner, where the source's all have one."""
    if not _BRACKET.search(pair.target) or not (lone := _lone_brackets(pair.target)):
        return None
    if _lone_brackets(pair.source):
        return None  # a piece of a longer text
    mark = pair.target[lone[0]]
    if mark in "「」『』" and len(_QUOTE.findall(pair.source)) % 2:
        return None
    # Square brackets face outwards in an interval, and a quotation may go on in the next segment.
    is_sure = mark in "()（）" and "(" in pair.source.translate(_NARROW)
    spans = tuple((at, at + 1) for at in lone)
    return Fault(f"A {mark} has no partner.", (), spans, severity="error" if is_sure else "warning")


def _lone_brackets(text: str) -> list[int]:
    """What looks like a smiley may close a bracket after all, as after the Greek question mark."""
    lone = _unpaired(_NO_BRACKET.sub(lambda found: " " * len(found[0]), text))
    return lone if lone and _unpaired(text) else []


def _unpaired(text: str) -> list[int]:
    opened: dict[str, list[int]] = {}
    lone = []
    for found in _BRACKET.finditer(text):
        waiting = opened.setdefault(_OPENING.get(found[0], found[0]).translate(_NARROW), [])
        if found[0] not in _OPENING:
            waiting.append(found.start())
        elif waiting:
            waiting.pop()
        elif not _ITEM.match(text, max(found.start() - 6, 0), found.end()):
            lone.append(found.start())
    return sorted(lone + [at for waiting in opened.values() for at in waiting])


def find_lone_quote(pair: Pair, languages: Languages) -> Fault | None:
    """Find an odd number of quotation marks, where the source's are in pairs.

    They are only counted, since one that opens a quotation in one language closes it in another.
    """
    if len(_QUOTE.findall(pair.target)) % 2 == 0:
        return None
    source, target = (_quotes(blank_markup(text)) for text in (pair.source, pair.target))
    is_piece = len(source) % 2 or pair.source.count("「") != pair.source.count("」")
    if is_piece or len(target) % 2 == 0 or base_language(languages.target) == "he":
        return None  # Hebrew writes its abbreviations with one
    if not source and (pair.target[target[0][0] - 1].isdigit() or "'" in pair.source):
        return None  # inches, or a quotation in single marks
    return Fault("A quotation mark has no partner.", (), target, severity="warning")


def _quotes(text: str) -> tuple[Span, ...]:
    return tuple(found.span() for found in _QUOTE.finditer(text))


def find_doubled_space(pair: Pair, languages: Languages) -> Fault | None:
    if "  " not in pair.target or "  " in pair.source or pair.target_codes:
        return None  # an inline code is not in the text, so the spaces round it meet
    spans = tuple(found.span() for found in _DOUBLED_SPACE.finditer(pair.target))
    return Fault("A space is doubled.", (), spans, severity="warning") if spans else None


def find_edge_space(pair: Pair, languages: Languages) -> Fault | None:
    """Find spacing at the start or end of only one side, which shows where texts are joined."""
    for place, at in (("start", 0), ("end", -1)):
        source, target = pair.source[at:][:1], pair.target[at:][:1]
        if source.isspace() == target.isspace() or pair.source_codes or pair.target_codes:
            continue
        side, text = ("source", pair.source) if source.isspace() else ("target", pair.target)
        if text[at] == "\n" and pair.formats is not None:
            continue  # gettext rejects that, and it has a rule of its own
        if text[at] != "\n" and (source in _WIDE_MARKS or target in _WIDE_MARKS):
            continue
        if place == "start" and side == "target" and source in ":;?!%":
            continue  # the space that French puts before these
        name = "a line break" if text[at] == "\n" else "a space"
        span = ((at % len(text), at % len(text) + 1),)
        ours, theirs = (span, ()) if side == "source" else ((), span)
        return Fault(
            f"Only the {side} has {name} at its {place}.", ours, theirs, severity="warning"
        )
    return None
