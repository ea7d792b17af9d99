"""SRT and WebVTT subtitles. Each sentence is a unit, however many lines and cues it runs over.

A cue is cut into turns, each of which starts a line, and a turn into fragments, each of which
belongs to one sentence. A translation is shared among its sentence's fragments by their lengths.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.subtitles.breaks import cuts, width
from manyways.formats.subtitles.cues import (
    Cue,
    Glyph,
    glyph_lines,
    is_webvtt,
    read_cues,
    shared_styles,
    shown,
    spell,
    stripped,
    tag_stream,
)
from manyways.formats.tagged import TaggedText, TaggedUnit, changed_text, read_whole, write_changed
from manyways.formats.units import UNTRANSLATED, Edits
from manyways.text.markup.elements import Piece
from manyways.text.markup.lexer import MarkupToken, TokenKind
from manyways.text.sentences import joint, split_sentences
from manyways.text.typography import has_full_width_signs
from manyways.text.words import Span

_LINE = 42  # columns, as most broadcasters ask
_UNSPACED_LINE = 32  # which is 16 Chinese characters
_OVERRUN = 1.2  # by which a line may be too long, to spare a third one
_PAUSE = 3_000  # milliseconds of silence, over which only a lower-case letter continues a sentence
_LONGEST_SENTENCE = 400  # characters; captions without punctuation are cut here
_PUNCTUATED = 0.2  # the least share of turns that end in a full stop, where sentences have them

# A speaker's dash or name, a note of music, or the dots that take up a sentence again.
_LEAD = re.compile(
    r"(?P<speaker>(?:[-–—](?!\d)|>>+)\s*)?(?P<name>[A-Z][A-Z\d .'-]{1,24}:\s+)?"
    r"(?P<music>[♪♫#]+\s*)?(?P<dots>(?:\.\.\.|…)\s*)?"
)
_TAIL = re.compile(r"\s?[♪♫#]+\Z|(?P<dots>\s?(?:\.\.\.|…))\Z")
_SOUND = re.compile(r"\[[^\]]*\]:?|\([^)]*\):?|（[^）]*）")
_ENDED = re.compile(r"""(?:[.!?…。！？؟।♪♫]|--|—)["'”’»«“)\]」』]*\Z""")
# A sentence splitter knows many more, such as `No.` and `Ok.`, but in speech those end a sentence.
_ABBREVIATION = re.compile(r"\b(?:Mrs?|Ms|Dra?|Prof|St|Sra?|Mme|M|Hr|Fr|vs|e\.g|i\.e|z\. ?B)\.\Z")
# Automatic captions time each word, and roll up: a cue shows the last line of the one before.
_TIMED_WORD = re.compile(r"\d\.\d{3}><c>")
_LANGUAGE = re.compile(r"\A\W*WEBVTT.*\r?\n(?:\w.*\n)*?Language: *([\w-]+)")


@dataclass
class _Fragment:
    """The part of a sentence that one cue shows."""

    cue: Cue
    glyphs: list[Glyph]
    lead: list[Glyph] = field(default_factory=list)
    tail: list[Glyph] = field(default_factory=list)
    is_changed: bool = False


class _Turn(NamedTuple):
    cue: Cue
    fragments: list[_Fragment]  # those of an earlier cue, if this one shows them again

    @property
    def is_repeated(self) -> bool:
        return self.fragments[0].cue is not self.cue


def stated(path: Path) -> list[StatedLanguages]:
    list(read_cues(read_whole(path), path))
    return [StatedLanguages(None, None)]


def units(reading: Reading) -> Iterator[TaggedUnit]:
    turns = _turns(read_whole(reading.path), reading)
    for name, sentence, tagged in _tagged_sentences(turns):
        yield TaggedUnit(name, tagged.html, "", UNTRANSLATED, sentence[0].cue.line, tagged=tagged)


def write_edits(reading: Reading, out: Path, edits: Edits) -> None:
    text, (source, target) = read_whole(reading.path), reading.required_languages()
    turns = _turns(text, reading)
    for name, sentence, tagged in list(_tagged_sentences(turns)):
        if translation := changed_text(edits.get(name), tagged):
            _share_out(_glyphs(tagged.read(translation)), sentence, target)
    changes: list[tuple[Span, str]] = []
    if source != target and (header := _LANGUAGE.match(text[:1000])):
        changes.append((header.span(1), target))
    is_web = is_webvtt(text)
    for cue, grouped in itertools.groupby(turns, lambda turn: turn.cue):
        own = list(grouped)
        if any(fragment.is_changed for turn in own for fragment in turn.fragments):
            laid_out = (_lay_out(turn, target, is_alone=len(own) == 1) for turn in own)
            changes.append((cue.span, "\n".join(spell(turn, is_web) for turn in laid_out)))
    write_changed(reading.path, text, changes, out)


def _turns(text: str, reading: Reading) -> list[_Turn]:
    language, is_web = reading.required_languages().source, is_webvtt(text)
    rolls = is_web and bool(_TIMED_WORD.search(text))
    turns: list[_Turn] = []
    last_line = ""
    for cue in read_cues(text, reading.path):
        joined: list[list[Glyph]] = []
        for line in filter(None, glyph_lines(cue, is_web)):
            is_untimed = not any(glyph.is_tag for glyph in line)
            if rolls and turns and not joined and is_untimed and shown(line) == last_line:
                turns.append(_Turn(cue, turns[-1].fragments))
            elif joined and not (rolls or _starts_turn(line, shown(joined[-1]))):
                joined[-1] = _join(joined[-1], line)
            else:
                joined.append(line)
            last_line = shown(line)
        turns += [_Turn(cue, _fragments(glyphs, cue, language)) for glyphs in joined]
    return turns


def _starts_turn(line: Sequence[Glyph], before: str) -> bool:
    text = shown(line)
    is_marked = _lead(text).end() > 0 or any(glyph.text.startswith("<v") for glyph in line)
    is_sound = any(_SOUND.fullmatch(one, _lead(one).end()) for one in (before, text))
    return is_marked or is_sound or _ends_sentence(before, text)


def _lead(text: str) -> re.Match[str]:
    found = _LEAD.match(text)
    assert found
    return found


def _ends_sentence(text: str, following: str) -> bool:
    if text.endswith(("...", "…", "—", "--")):
        return not following[:1].islower()
    return bool(_ENDED.search(text[-8:])) and not _ABBREVIATION.search(text[-8:])


def _join(first: list[Glyph], second: list[Glyph], gap: str | None = None) -> list[Glyph]:
    if gap is None:
        gap = joint(f"{shown(first)[-1:] or ' '}\n{shown(second)[:1]}", (1, 2))
    if not (first and second and gap):
        return first + second
    return [*first, Glyph(gap, shared_styles(first[-1], second[0])), *second]


def _slices(glyphs: Sequence[Glyph], offsets: Sequence[int]) -> list[list[Glyph]]:
    """Cut at these offsets of the shown text. A tag goes with what follows it."""
    starts = [0, *(at + 1 for at, glyph in enumerate(glyphs) if not glyph.is_tag)]
    edges = [0, *(starts[offset] for offset in offsets), len(glyphs)]
    return [list(glyphs[start:end]) for start, end in itertools.pairwise(edges)]


def _fragments(glyphs: list[Glyph], cue: Cue, language: str) -> list[_Fragment]:
    text = shown(glyphs)
    start = _lead(text).end()
    end = tail.start() if (tail := _TAIL.search(text, start)) and not tail["dots"] else len(text)
    lengths = [len(sentence) for sentence in split_sentences(text[start:end], language)]
    inner = list(itertools.accumulate(lengths, initial=start))[1:-1]
    lead, *parts, last = _slices(glyphs, [start, *inner, end])
    turn = [_Fragment(cue, stripped(part)) for part in parts]
    turn[0].lead, turn[-1].tail = lead, last
    return turn


def _tagged_sentences(turns: Sequence[_Turn]) -> Iterator[tuple[str, list[_Fragment], TaggedText]]:
    own = [turn.fragments for turn in turns if not turn.is_repeated]
    for number, sentence in enumerate(_sentences(own)):
        glyphs: list[Glyph] = []
        for fragment in sentence:
            # A style of a whole fragment belongs to its cue, and a lone tag to its place there.
            letters = [glyph for glyph in fragment.glyphs if not glyph.is_tag]
            depth = len(shared_styles(*letters))
            glyphs = _join(glyphs, [Glyph(char, styles[depth:]) for char, styles in letters])
        kinds: dict[str, TokenKind] = {"open": "open", "close": "close"}
        tokens = [
            MarkupToken(kinds.get(kind, "text"), raw, "span", text=raw)
            for kind, raw in tag_stream(stripped(glyphs))
        ]
        if (tagged := TaggedText.of(tokens)).has_prose:
            yield str(number), sentence, tagged


def _sentences(turns: Sequence[Sequence[_Fragment]]) -> Iterator[list[_Fragment]]:
    ended = sum(bool(_ENDED.search(shown(turn[-1].glyphs)[-8:])) for turn in turns)
    is_punctuated = ended >= _PUNCTUATED * len(turns)
    sentence: list[_Fragment] = []
    for turn in turns:
        for fragment in turn:
            is_short = sum(len(one.glyphs) for one in sentence) < _LONGEST_SENTENCE
            if sentence and is_short and _continues(sentence[-1], fragment, is_punctuated):
                _set_dots_aside(sentence[-1])
            elif sentence:
                yield sentence
                sentence = []
            sentence.append(fragment)
    yield from [sentence] * bool(sentence)


def _continues(last: _Fragment, fragment: _Fragment, is_punctuated: bool) -> bool:
    lead, before, text = _lead(shown(fragment.lead)), shown(last.glyphs), shown(fragment.glyphs)
    if not (before and text) or shown(last.tail):
        return False
    is_taken_up = bool(lead["dots"]) and before.endswith(("...", "…"))
    if last.cue is fragment.cue:
        return is_taken_up and lead.end() == len(lead["dots"])
    is_other_voice = _voice(fragment) not in ("", _voice(last))
    if is_other_voice or lead["speaker"] or lead["name"] or lead["music"]:
        return False
    pause = fragment.cue.start - last.cue.end
    is_elsewhere = fragment.cue.start <= last.cue.start or pause > 3 * _PAUSE
    if is_elsewhere or _SOUND.fullmatch(before) or _SOUND.fullmatch(text):
        return False
    if _ends_sentence(before, text):
        return is_taken_up
    is_sign = before.isupper() != text.isupper() and min(len(before), len(text)) > 3  # or a title
    is_open = (is_punctuated or before[-1] in ",、，") and pause <= _PAUSE and not is_sign
    return is_open or text[0].islower()


def _voice(fragment: _Fragment) -> str:
    tags = (glyph.text for glyph in fragment.lead + fragment.glyphs)
    return next((tag for tag in tags if tag.startswith("<v")), "")


def _set_dots_aside(fragment: _Fragment) -> None:
    """Dots at the end of a cue say that its sentence goes on, and are no part of that."""
    if (tail := _TAIL.search(shown(fragment.glyphs))) and tail["dots"] and tail.start():
        fragment.glyphs, dots = _slices(fragment.glyphs, [tail.start()])
        fragment.tail = dots + fragment.tail


def _glyphs(pieces: Sequence[Piece]) -> list[Glyph]:
    glyphs: list[Glyph] = []
    styles: tuple[str, ...] = ()
    for kind, raw, _ in pieces:
        if kind == "text":
            glyphs += (Glyph(char, styles) for char in raw)
        else:
            styles = (*styles, raw) if kind == "open" else styles[:-1]
    return stripped(glyphs)


def _share_out(glyphs: list[Glyph], sentence: Sequence[_Fragment], language: str) -> None:
    shares = [width(shown(fragment.glyphs)) for fragment in sentence]
    parts = _slices(glyphs, cuts(shown(glyphs), shares, language, slack=0.5))
    for at, fragment in enumerate(sentence):
        # With fewer words than cues, a word stays on the screen for several.
        part = stripped(parts[at * len(parts) // len(sentence)])
        if shown(fragment.tail).startswith((".", "…")) and part[1:] and part[-1].text == ",":
            part.pop()  # the dots stand for the pause
        styles = shared_styles(*(glyph for glyph in fragment.glyphs if not glyph.is_tag))
        part = [Glyph(char, styles + inner) for char, inner in part]
        fragment.glyphs, fragment.is_changed = _with_tags(part, fragment.glyphs), True


def _with_tags(new: list[Glyph], old: Sequence[Glyph]) -> list[Glyph]:
    """Put each lone tag before the word that is as far into the new text as it was in the old."""
    starts = [0, *(at + 1 for at, glyph in enumerate(new) if glyph.text == " ")]
    words = list(itertools.accumulate((glyph.text == " " for glyph in old), initial=0))
    for glyph, passed in reversed(list(zip(old, words, strict=False))):
        if glyph.is_tag:
            at = starts[passed * len(starts) // (words[-1] + 1)]
            # A voice or a position that opens a cue stays outside the styles that follow it.
            styles = new[at].styles if at else shared_styles(glyph, new[0])
            new.insert(at, glyph._replace(styles=styles))
    return new


def _lay_out(turn: _Turn, language: str, *, is_alone: bool) -> list[Glyph]:
    """Join a turn's fragments, and break them into even lines."""
    is_unspaced = has_full_width_signs(language)
    glyphs: list[Glyph] = []
    for fragment in turn.fragments:
        gap = "" if is_unspaced and not shown(glyphs)[-1:].isascii() else " "
        glyphs = _join(glyphs, fragment.lead + fragment.glyphs + fragment.tail, gap)
    if turn.is_repeated:
        glyphs = [glyph for glyph in glyphs if not glyph.is_tag]
    text, old_lines = shown(glyphs), turn.cue.lines
    longest = max(width(re.sub(r"<[^<>]*>|\{[^{}]*\}", "", line)) for line in old_lines)
    limit = max(longest if longest > _LINE else 0, _UNSPACED_LINE if is_unspaced else _LINE)
    count = math.ceil(width(text) / limit)
    if count > (max(2, len(old_lines)) if is_alone else 1):
        count = math.ceil(width(text) / (limit * _OVERRUN))
    if count < 2:
        return glyphs
    # The nearer the lines are to being full, the less room there is to choose a good break.
    slack = min(0.7, max(0.15, limit * count / width(text) - 1))
    first, *others = map(stripped, _slices(glyphs, cuts(text, [1] * count, language, slack)))
    for line in others:
        first = _join(first, line, "\n")
    return first
