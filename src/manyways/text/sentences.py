"""Sentences and line breaks: cutting a text without losing a character."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

import regex
import sentencex

from manyways.text.languages import base_language
from manyways.text.words import Span

# Better places to cut come first. Each matches the empty string at the cut.
_CUTS = (
    re.compile(r"(?<=[;:–—]\s)|(?<=[；：])"),
    re.compile(r"(?<=[,،]\s)|(?<=[，、])"),
    re.compile(r"(?<=\s)(?=\S)"),
)
_FIELD_BREAK = re.compile(r"(?<=[\t\r\n\v\f\u2028\u2029])")

_LINE = re.compile(r"[^\r\n]*+(\r\n?|\n|\Z)")
BREAK = re.compile(r"(?<!\s)[^\S\r\n]*+[\r\n]\s*+")  # with the spaces round it
_FULL_LINE = 50  # columns; a line this long may have ended for want of room
_ENDS_SENTENCE = re.compile(r"""[.!?…。！？।؟]["'”’»)」]{0,2}(?:\s|\Z)|[。！？]""")
_CLOSED = re.compile(r"""[.!?:;…。！？：；।؟]["'”’»)」]{0,2}\Z""")
_DANGLING = re.compile(  # English words that no line of its own ends with
    r"\b(?:an?|the|of|to|and|or|with|for|from|by|in|on|at|that|is|are|be|not|your|my|its)\Z", re.I
)
_COLUMNS = re.compile(r"\S(?<![.!?])(?:  |\t)\s*+\S")
# A bullet, a number, an option, or the label of a field.
_ITEM = re.compile(r"[-*+•·▪–—>#|=$\[]|\(?(?:\d{1,3}|[^\W\d])[.)]\s|[\w\ufffc -]{1,20}?\s?[:=]\s")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー、。，]"
_UNSPACED_JOINT = regex.compile(rf"(?<={_UNSPACED})(?={_UNSPACED})(?![、。，ー])")


def split_sentences(line: str, language: str) -> Iterator[str]:
    """Yield sentences, with their spacing, that join up to `line`. Tabs end a sentence too."""
    language = base_language(language)
    for field in _FIELD_BREAK.split(line):
        starts = {
            span["start_index"] for span in sentencex.get_sentence_boundaries(language, field)
        }
        for start, end in itertools.pairwise(sorted({0, *starts, len(field)})):
            yield field[start:end]


def split_to_fit(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halve `text` at the best break near its middle until every piece fits."""
    if len(text) < 2 or fits(text):
        yield text
        return
    cut = _best_cut(text)
    yield from split_to_fit(text[:cut], fits)
    yield from split_to_fit(text[cut:], fits)


def _best_cut(text: str) -> int:
    middle, margin = len(text) // 2, max(len(text) // 5, 1)
    for pattern in _CUTS:
        if cuts := [found.start() for found in pattern.finditer(text, margin, len(text) - margin)]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return middle


def wrapping_breaks(text: str) -> Iterator[Span]:
    """Find the line breaks after which a sentence seems to go on."""
    if "\n" not in text and "\r" not in text:
        return
    lines = list(_LINE.finditer(text))
    texts = [line[0].strip() for line in lines] + [""]
    opening = ""  # the first line of those that belong together
    for at, line in enumerate(lines[:-1]):
        opening = opening or texts[at]
        is_forced = line[0].rstrip("\r\n").endswith(("  ", "\\"))  # as Markdown has it
        if not is_forced and _continues(opening, *texts[at : at + 3]):
            yield line.span(1)
        else:
            opening = ""


def _continues(opening: str, line: str, following: str, third: str) -> bool:
    """Tell whether `following` continues `line`, in the paragraph that starts with `opening`."""
    if not (any(map(str.isalpha, line)) and any(map(str.isalnum, following))):
        return False
    is_dangling = bool(_DANGLING.search(line[-6:]))
    if line[0] == "#" or _COLUMNS.search(following) or (_ITEM.match(following) and not is_dangling):
        return False
    first = following.lstrip("\"'“‘(")[:1]
    if _CLOSED.search(line[-3:]):  # but `e.g.` ends nothing, as the sentence splitter will see
        return line[-1] == "." and first.islower() and line[-3:-2] == "."
    is_full = len(line) + len(regex.findall(_UNSPACED, line)) >= _FULL_LINE
    ends_soon = bool(_ENDS_SENTENCE.search(following))
    if first.isupper() and not (line.isupper() and following.isupper()):
        is_paragraph = ends_soon or len(following) >= _FULL_LINE
        return (is_dangling and line[-1].islower() and " " in line) or (is_full and is_paragraph)
    if is_dangling or is_full or ends_soon or line[-1] in ",、，":
        return True
    is_list = third[:1].islower() and not _ENDS_SENTENCE.search(third) and following.count(" ") < 2
    return first.islower() and opening[0].isupper() and not is_list


def joint(text: str, span: Span) -> str:
    """Return what stands for a break once its lines are joined."""
    around = text[span[0] - 1 : span[0]] + text[span[1] : span[1] + 1]
    return "" if _UNSPACED_JOINT.search(around) else " "


def rewrap(translation: str, source: str) -> str:
    """Break a translation into as many lines as its source has, in about the same proportions."""
    if not (breaks := BREAK.findall(source)):
        return translation
    lengths = list(itertools.accumulate(len(line) + 1 for line in BREAK.split(source)))
    gaps: Sequence[Span] = sorted(
        found.span()
        for found in (*re.finditer(" ", translation), *_UNSPACED_JOINT.finditer(translation))
    )
    pieces, done = [], 0
    for at, separator in enumerate(breaks[: len(gaps)]):
        ideal = len(translation) * lengths[at] / lengths[-1]
        free = gaps[: max(len(gaps) - (len(breaks) - at - 1), 1)]  # the later breaks need gaps too
        _, best = min((abs(end - ideal), index) for index, (_, end) in enumerate(free))
        pieces += [translation[done : gaps[best][0]], separator]
        done, gaps = gaps[best][1], gaps[best + 1 :]
    return "".join([*pieces, translation[done:], *breaks[len(pieces) // 2 :]])
