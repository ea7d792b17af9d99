"""Markup that is all there but broken: nesting, attributes and ICU messages."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyways.formats.units import Pair
from manyways.rules.findings import Fault, difference
from manyways.rules.literals import gains_language
from manyways.text.languages import Languages
from manyways.text.prose import find_tags
from manyways.text.syntax import Token, find_markup
from manyways.text.words import Span, word_frequencies

_NEEDS_PARENT = re.compile("<(?:li|d[td]|t[rdh]|thead|tbody|option)>")
_ATTRIBUTE = re.compile(
    r"""(?<=\s)(?P<name>[\w:.@-]++)\s*+=\s*+
    (?:\\?"(?P<double>[^"]*?)\\?"|'(?P<single>[^']*+)'|(?P<bare>[^\s<>]+?)(?=\s|/?>))""",
    re.VERBOSE,
)
_QUOTES = "\"'“”„‘’‚«»‹›「」＂"
_LINKS = {"href", "src", "action"}
_CODE_VALUES = {"id", "class", "target", "rel", "type", "role", "for"}  # the rest may be words
_OF_LANGUAGE = {"lang", "xml:lang", "xml-lang", "hreflang", "dir"}
_ABSOLUTE = re.compile(r"[a-z]++:|//|www\.")
_HAS_PLACEHOLDER = re.compile("[%{$]")

_ICU_TYPES = {"plural", "select", "selectordinal", "choice", "number", "date", "time"}
_ICU_TYPES |= {"spellout", "ordinal", "duration"}
_ICU_STYLES = {"short", "medium", "long", "full", "integer", "currency", "percent"}
_ICU_ARGUMENT = re.compile(
    r"\{\s*+(?P<name>[\w.]++)\s*+,\s*+(?P<type>\w++)(?:\s*+,\s*+(?P<style>\w++)\s*+\})?"
)
_ICU_KEY = re.compile(r"(?<![\w=-])(=?[\w-]++)\s*+\{\Z")
_PLURAL_KEY = re.compile(r"zero|one|two|few|many|other|=-?\d++")

_MOST_SOUGHT = 40  # each search is a pass over the other side, so this keeps time linear


def find_bad_nesting(pair: Pair, languages: Languages) -> Fault | None:
    """Find a tag out of place, where both sides have the same tags and the source's are sound."""
    if "</" not in pair.source and "[/" not in pair.source:
        return None
    source, target = _paired_tags(pair.source), _paired_tags(pair.target)
    if sorted(tag.name for tag in source) != sorted(tag.name for tag in target):
        return None
    parents, fault = _nesting(source)
    if fault:
        return None  # a piece of a longer text
    placed, fault = _nesting(target)
    if fault:
        return fault
    for (parent, name), tag in placed.items():
        if (parent, name) not in parents and (_NEEDS_PARENT.match(name) or parent == name == "<a>"):
            place = f"inside {parent}" if parent else "outside its parent"
            return Fault(f"{name} is {place}.", target_spans=(tag.span,))
    return None


def _paired_tags(text: str) -> list[Token]:
    """Find the HTML, XML and BBCode tags of the elements that have an end tag."""
    tags = [
        token
        for token in find_markup(text)
        if (token.kind == "tag" and text[token.span[1] - 2] != "/")
        or (token.kind in ("open", "close") and re.fullmatch(r"\[/?\w++\]", token.name))
    ]
    closed = {tag.name.replace("/", "") for tag in tags if "/" in tag.name}
    return [tag for tag in tags if tag.name.replace("/", "") in closed]


def _nesting(tags: Sequence[Token]) -> tuple[dict[tuple[str, str], Token], Fault | None]:
    """Give the start tags by their parent's name and their own, up to the first fault."""
    placed: dict[tuple[str, str], Token] = {}
    opened: list[Token] = []
    for tag in tags:
        if "/" not in tag.name:
            placed[opened[-1].name if opened else "", tag.name] = tag
            opened.append(tag)
            continue
        start = tag.name.replace("/", "")
        if opened and opened[-1].name == start:
            opened.pop()
        elif any(other.name == start for other in opened):
            message = f"{tag.name} comes before {opened[-1].name} is closed."
            return placed, Fault(message, target_spans=(opened[-1].span, tag.span))
        else:
            return placed, Fault(f"{tag.name} comes before {start}.", target_spans=(tag.span,))
    return placed, Fault(f"{opened[0].name} is not closed.") if opened else None


class _Attribute(NamedTuple):
    span: Span
    tag: str
    name: str
    value: str
    is_mangled: bool  # it has quotation marks that no parser takes for such


def find_changed_attribute(pair: Pair, languages: Languages) -> Fault | None:
    """Find an attribute that is lost, wrongly quoted, or changed though its value is not words."""
    if "=" not in pair.source or not (source := list(_attributes(pair.source))):
        return None
    target = list(_attributes(pair.target))
    mangled = tuple(one.span for one in target if one.is_mangled)
    if mangled and not any(one.is_mangled for one in source):
        message = f"{pair.target[slice(*mangled[0])]} needs a pair of straight quotation marks."
        return Fault(message, target_spans=mangled)
    tags = find_tags(pair.target)
    for lost in source[:_MOST_SOUGHT]:
        ours, theirs = (
            [one for one in side if (one.tag, one.name) == (lost.tag, lost.name)]
            for side in (source, target)
        )
        same_tags = [tag for tag in tags if tag.name == lost.tag]
        if lost.name in _OF_LANGUAGE or lost.value in {one.value for one in theirs}:
            continue
        if len(theirs) < min(len(ours), len(same_tags)):
            bare = (tag.span for tag in same_tags if lost.name not in pair.target[slice(*tag.span)])
            return Fault(f"{lost.tag} lost its {lost.name}.", (lost.span,), tuple(bare))
        values = {one.value for one in ours}
        added = [one for one in theirs if one.value not in values]
        if added and not any(_may_become(lost, one.value, languages) for one in added):
            return difference(pair, [lost.span], [added[0].span])
    return None


def _attributes(text: str) -> Iterator[_Attribute]:
    for tag in find_tags(text):
        for found in _ATTRIBUTE.finditer(text, *tag.span):
            bare = found["bare"] or ""
            value = (bare or found["double"] or found["single"] or "").strip()
            is_mangled = bare != bare.strip(_QUOTES)
            yield _Attribute(found.span(), tag.name, found["name"].lower(), value, is_mangled)


def _may_become(attribute: _Attribute, value: str, languages: Languages) -> bool:
    if _HAS_PLACEHOLDER.search(attribute.value):
        return True  # placeholders are compared by themselves, and may have been given numbers
    if attribute.name in _LINKS:
        old = attribute.value
        is_localised = gains_language(old, value, languages) or _is_reworded(old, value, languages)
        return is_localised or bool(_ABSOLUTE.match(value))
    return attribute.name not in _CODE_VALUES or {*attribute.value.split()} <= {*value.split()}


def _is_reworded(old: str, new: str, languages: Languages) -> bool:
    """Tell whether a page's name, though not a file's, was put in the target's language."""
    if "." in old.rpartition("/")[2]:
        return False
    source, target = map(word_frequencies, languages)
    words = set(re.findall(r"[^\W\d_]+", new.lower())) - set(re.findall(r"[^\W\d_]+", old.lower()))
    return any(target.get(word, 0) > source.get(word, 0) for word in words)


def find_stray_brace(pair: Pair, languages: Languages) -> Fault | None:
    """Find a brace with no partner, as in `{name}}`, where the source's all have one."""
    if "{" not in pair.source or _stray_braces(pair.source):
        return None
    if not (stray := _stray_braces(pair.target)):
        return None
    spans = tuple((at, at + 1) for at in stray)
    return Fault(f"A {pair.target[stray[0]]} has no partner.", target_spans=spans)


def _stray_braces(text: str) -> list[int]:
    stray: list[int] = []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "}" and stray and text[stray[-1]] == "{":
            stray.pop()
        else:
            stray.append(brace.start())
    return stray


def find_translated_keyword(pair: Pair, languages: Languages) -> Fault | None:
    """Find an ICU argument whose type or style, as in `{day, date, short}`, is no longer one."""
    source = {found["name"]: found for found in _ICU_ARGUMENT.finditer(pair.source)}
    for theirs in _ICU_ARGUMENT.finditer(pair.target) if source else ():
        if not (ours := source.get(theirs["name"])):
            continue
        if ours["type"] in _ICU_TYPES and theirs["type"] not in _ICU_TYPES:
            return difference(pair, [ours.span("type")], [theirs.span("type")])
        style = (theirs["style"] or "").lower()
        is_word = style.isalpha() and len(set(style)) > 3  # and no pattern, such as `yyyyMMdd`
        if ours["style"] in _ICU_STYLES and is_word and style not in _ICU_STYLES:
            return difference(pair, [ours.span("style")], [theirs.span("style")])
    return None


class _Choice(NamedTuple):
    """An ICU `plural`, `selectordinal` or `select`."""

    span: Span  # of its name and type
    name: str
    is_plural: bool
    keys: dict[str, Span]


def find_bad_branch(pair: Pair, languages: Languages) -> Fault | None:
    """Find an ICU branch that can never be chosen, or the lack of the one that must be there."""
    if not _ICU_ARGUMENT.search(pair.target):
        return None
    source = _choices(pair.source)
    known = {(choice.name, key) for choice in source for key in choice.keys}
    by_name = {choice.name: choice for choice in source}
    for choice in _choices(pair.target):
        ours = by_name.get(choice.name)
        lost = [span for key, span in ours.keys.items() if key not in choice.keys] if ours else []
        for key, span in choice.keys.items():
            if (choice.name, key) in known:
                continue
            if choice.is_plural and not _PLURAL_KEY.fullmatch(key):
                return Fault(f"{key} is not a plural category.", target_spans=(span,))
            # A language may need more cases than its source, or fewer, but not other ones.
            if lost and not choice.is_plural:
                return difference(pair, [lost[0]], [span])
        if "other" not in choice.keys and (not ours or "other" in ours.keys):
            message = f"The choice by {choice.name} has no branch for other."
            return Fault(message, (ours.keys["other"],) if ours else (), (choice.span,))
    return None


def find_lost_count(pair: Pair, languages: Languages) -> Fault | None:
    """Find an ICU plural that no longer shows its number, which `#` stands for, in any branch."""
    if "#" not in pair.source or "#" in pair.target or not _ICU_ARGUMENT.search(pair.source):
        return None
    names = (choice.name for choice in _choices(pair.source) if choice.is_plural)
    if any(re.search(rf"\{{\s*{name}\s*(?:\}}|,\s*number)", pair.target) for name in {*names}):
        return None
    spans = [token.span for token in find_markup(pair.source) if token.kind == "placeholder"]
    counts = [span for span in spans if pair.source[slice(*span)] == "#"]
    return difference(pair, counts[-1:], []) if counts else None


def _choices(text: str) -> list[_Choice]:
    closed: list[_Choice] = []
    opened: list[_Choice] = []
    for start, end in (token.span for token in find_markup(text) if token.kind == "frame"):
        key = _ICU_KEY.search(text, start, end)
        if key and (head := _ICU_ARGUMENT.match(text, start, end)):
            opened.append(_Choice(head.span(), head["name"], head["type"] != "select", {}))
        if opened and key:
            opened[-1].keys[key[1]] = key.span(1)
        elif opened and text[start] == "}":
            closed.append(opened.pop())
    return closed
