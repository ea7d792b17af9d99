"""Masking: stand-ins for what a model must copy, and putting it all back into its output."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from manyways.engines.protocol import Words
from manyways.text.markup import Escape, Mark, Marked
from manyways.text.prose import takes_next_argument
from manyways.text.syntax.tokens import ALNUM
from manyways.text.truecase import with_capitals
from manyways.text.words import Span, word_spans
from manyways.translation.glossary import Term
from manyways.translation.normalisation import Sentence
from manyways.translation.tags import Alignment, Insertion, place_tags

# A term is left to the model, given in the target language to be copied, or hidden.
TermForm = Literal["source", "target", "stand-in"]
Edit = tuple[int, int, str]  # what replaces a stretch, as it is to be written

_JOINED = re.compile(f"[{ALNUM}_|][{ALNUM}]")
_GAP = re.compile(r"(?<!\s)\s++(?=[.,!?])")
_TOKEN = re.compile(r"\w+|\s+|.")
_KEY_LETTER = re.compile("[0-9A-Za-zÀ-ɏͰ-ӿ]")  # of the scripts that are typed a letter to a key


class Masked(NamedTuple):
    """A sentence with a stand-in for each word that must be copied."""

    text: str
    marks: Sequence[Mark]  # the other marks, which the word alignment will place
    fillers: dict[str, str]  # what each stand-in stands for
    pattern: re.Pattern[str] | None  # of stand-ins
    terms: Sequence[Term]  # those that the translation itself must spell
    guessed: Sequence[str] = ()  # words to be copied that have no stand-in
    hidden_terms: Sequence[tuple[str, str]] = ()  # the stand-in and the spelling of each

    @property
    def shown(self) -> str:
        """The text for the model, without the gap that `Thanks 🙏!` has in place of its emoji."""
        return _GAP.sub("", self.text) if self.marks else self.text

    @property
    def tags(self) -> list[Mark]:
        """The marks that need a word alignment, which are all but the accelerators."""
        return [mark for mark in self.marks if mark.kind != "key"]

    def stand_ins(self, text: str) -> list[re.Match[str]]:
        """Find them in this sentence or its translation, with any that the model made up."""
        if self.pattern is None:
            return []
        ordinary = set(self.pattern.findall(self.text)).difference(self.fillers)
        return [found for found in self.pattern.finditer(text) if found[0] not in ordinary]

    def blank(self, text: str, filling: str = " ") -> str:
        """Overwrite the stand-ins, so that offsets hold."""
        chars = list(text)
        for found in self.stand_ins(text):
            chars[slice(*found.span())] = filling * len(found[0])
        return "".join(chars)

    def words(self, translation: str) -> tuple[Words, Words]:
        """Cut this sentence and its translation into the words that are to be aligned."""
        source, target = (
            Words(text, word_spans(self.blank(text, "x"))) for text in (self.text, translation)
        )
        return source, target

    def is_intact(self, translation: str) -> bool:
        """Tell whether each stand-in comes once, and apart from the words beside it."""
        found = self.stand_ins(translation)
        if sorted(one[0] for one in found) != sorted(self.fillers):
            return False
        return self._run_together(found) <= self._run_together(self.stand_ins(self.text))

    def _run_together(self, stand_ins: Sequence[re.Match[str]]) -> set[str]:
        """Find those that would make another name with the word beside them, as `$USER` and `s`."""

        def is_joined(found: re.Match[str]) -> bool:
            text, filler = found.string, self.fillers[found[0]]
            before, after = text[: found.start()][-1:], text[found.end() : found.end() + 1]
            return bool(_JOINED.match(before + filler[:1]) or _JOINED.match(filler[-1:] + after))

        return {found[0] for found in stand_ins if is_joined(found)}

    def missing_terms(self, translation: str) -> list[Term]:
        wanted = Counter(term.target for term in self.terms)
        return [
            term
            for term in self.terms
            if term.count_in(translation, wanted[term.target]) < wanted[term.target]
        ]

    def renamed(self, translation: str, other: "Masked") -> str:
        """Spell out a translation's hidden terms, and give it the stand-ins of the `other` form."""
        names = dict(self.hidden_terms)
        own = [name for name in self.fillers if name not in names]
        names |= zip(own, other.fillers, strict=False)
        changes = [(one.span(), names.get(one[0], one[0])) for one in self.stand_ins(translation)]
        return Marked(translation).replaced(changes).text

    def by_position(self, text: str) -> list[str]:
        """List the stand-ins of placeholders such as `%s`, which take their values in order."""
        found = (one[0] for one in self.stand_ins(text))
        return [one for one in found if takes_next_argument(self.fillers.get(one, ""))]

    def is_reordered(self, translation: str) -> bool:
        return self.by_position(translation) != self.by_position(self.text)


def maskings(
    sentence: Marked, terms: Sequence[Term], forms: Sequence[str], escape: Escape
) -> Iterator[Masked]:
    """Yield the forms in which to put a sentence to the model, the most natural first.

    A term is left to the model, then given in the target language, and then hidden. Each format
    of stand-in is tried in turn. The last form has no stand-ins, so it can lose none.
    """
    has_words = any(mark.kind == "word" for mark in sentence.marks)
    if terms:
        yield _mask(sentence, terms, "source", forms[0], escape)
    if not all(term.is_kept for term in terms):
        yield _mask(sentence, terms, "target", forms[0], escape)
    if terms or has_words:
        yield from (_mask(sentence, terms, "stand-in", form, escape) for form in forms)
    yield _mask(sentence, terms, "source", None, escape)


def unmask(
    text: str, masked: Masked, alignment: Alignment | None, sentence: Sentence, language: str
) -> str:
    """Give a translation its source's placeholders, tags, accelerators and capitals."""
    for term in masked.terms:  # a model's attention may stray after a word that is not its own
        if alignment and len(spans := term.spans_in(text)) == 1:
            alignment = alignment.with_link(term.span, spans[0])
    tags = place_tags(masked.tags, alignment) if alignment and masked.tags else []
    edits = [(at, at, raw) for at, raw in (*tags, *_place_accelerators(text, masked))]
    letters = with_capitals(text, sentence.capitals(text, alignment), language)
    return _apply_edits(letters, edits + _fill_stand_ins(text, masked), sentence.escape)


def unmask_rewrite(text: str, masked: Masked, escape: Escape) -> str:
    """Apply a rewrite's changes to the original sentence, so that its marks stay put."""
    old, new = _TOKEN.findall(masked.text), _TOKEN.findall(text)
    offsets = list(itertools.accumulate(map(len, old), initial=0))
    # A model keeps neither spacing nor Unicode forms, so a difference in those is no change.
    ours, theirs = (
        [unicodedata.normalize("NFC", one).strip() for one in side] for side in (old, new)
    )
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    unseen = {gap.end() for gap in _GAP.finditer(masked.text) if masked.marks}  # see `shown`
    changes = []
    for kind, start, end, first, last in matcher.get_opcodes():
        if kind != "equal" and any(ours[start:end] + theirs[first:last]):
            stop = end - 1 if start < end and offsets[end] in unseen else end
            changes.append(((offsets[start], offsets[stop]), "".join(new[first:last])))
    text, marks = Marked(masked.text, masked.marks).replaced(changes)
    edits = [(mark.offset, mark.offset, mark.raw) for mark in marks]
    return _apply_edits(text, edits + _fill_stand_ins(text, masked), escape)


def _mask(
    sentence: Marked, terms: Sequence[Term], term_form: TermForm, form: str | None, escape: Escape
) -> Masked:
    words = [mark for mark in sentence.marks if mark.kind == "word"]
    hidden = [((mark.offset, mark.offset + 1), mark.raw) for mark in words]
    changes = [(term.span, term.spelling(sentence.text)) for term in terms if term_form == "target"]
    if changes:  # what a model adds to a word that it copies is more often a slip than grammar
        terms = [term._replace(ending=0) for term in terms]
    unspelt = {term.span: term.spelling(sentence.text) for term in terms if term_form == "stand-in"}
    if unspelt:
        hidden, terms = sorted(hidden + [(span, escape(one)) for span, one in unspelt.items()]), ()
    names = (
        name for name in map((form or "").format, itertools.count()) if name not in sentence.text
    )
    named = [(span, raw, next(names) if form else "") for span, raw in hidden]
    changes = sorted(changes + [(span, name) for span, _, name in named])
    text, marks = sentence.replaced(changes)
    terms = [term._replace(span=_moved(term.span, changes)) for term in terms]
    if form is None:
        asides = [mark._replace(kind="aside") if mark.kind == "word" else mark for mark in marks]
        return Masked(text, asides, {}, None, terms, [mark.raw for mark in words])
    fillers = {name: raw for _, raw, name in named}
    return Masked(
        text,
        [mark for mark in marks if mark.kind != "word"],
        fillers,
        _stand_in_pattern(form) if fillers else None,
        terms,
        hidden_terms=[(name, unspelt[span]) for span, _, name in named if span in unspelt],
    )


def _moved(span: Span, changes: Sequence[tuple[Span, str]]) -> Span:
    start, end = (
        at + sum(len(new) - (last - first) for (first, last), new in changes if last <= at)
        for at in span
    )
    return start, end


def _stand_in_pattern(form: str) -> re.Pattern[str]:
    before, _, after = form.format("\0").partition("\0")
    return re.compile(rf"(?<!\d){re.escape(before)}\d+{re.escape(after)}")


def _fill_stand_ins(text: str, masked: Masked) -> list[Edit]:
    edits = []
    in_order = iter(masked.by_position(masked.text))
    by_position = set(masked.by_position(text))
    for found in masked.stand_ins(text):
        name = next(in_order) if found[0] in by_position else found[0]
        edits.append((*found.span(), masked.fillers[name]))
    return edits


def _apply_edits(letters: Sequence[str], edits: Sequence[Edit], escape: Escape) -> str:
    pieces, done = [], 0
    for start, end, raw in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [escape("".join(letters[done:start])), raw]
        done = max(done, end)
    return "".join(pieces) + escape("".join(letters[done:]))


def _place_accelerators(text: str, masked: Masked) -> list[Insertion]:
    """Keep each accelerator's letter if the translation has it, best at the start of a word."""
    if not (keys := [mark for mark in masked.marks if mark.kind == "key"]):
        return []
    free = [found.start() for found in _KEY_LETTER.finditer(masked.blank(text))]
    insertions = []
    for key in keys:
        letter = masked.text[key.offset : key.offset + 1].lower()

        def cost(at: int, letter: str = letter) -> tuple[bool, bool, bool]:
            char = text[at].lower()
            return char != letter, not char.isascii(), text[at - 1 : at].isalpha()

        if usable := [at for at in free if not text[at].isdigit() or text[at] == letter]:
            free.remove(at := min(usable, key=cost))
            insertions.append((at, key.raw))
        else:  # as Chinese and Japanese menus have it
            ending = re.search(r"(?:\.\.\.|[…:：])?\Z", text)
            insertions.append((ending.start() if ending else 0, f"({key.raw}{letter.upper()})"))
    return insertions
