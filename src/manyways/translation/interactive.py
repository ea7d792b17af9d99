"""Translating with a person in the loop: a sentence at a time, with a say in each word.

The caller keeps the text and its choices. So only a sentence that changes is translated again, and
only the one that is looked at costs a search for alternatives.
"""

import bisect
import html
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Indel

from manyways.engines.protocol import Candidate, Context, Engine, SearchSettings, SourceSegment
from manyways.errors import InputError
from manyways.formality.markers import markers_for
from manyways.formats.units import Pair
from manyways.rules.registry import Rules
from manyways.text import typography
from manyways.text.languages import Register, opposite
from manyways.text.markup import Escape, Mark, Marked, escaper, parse
from manyways.text.prose import blank_markup
from manyways.text.words import Span, is_native, merge_spans
from manyways.translation.alternatives import says_the_same
from manyways.translation.candidates import Choice, Task, choose
from manyways.translation.finishing import Finisher
from manyways.translation.glossary import Glossary
from manyways.translation.memory import Lookup, Memory, Query
from manyways.translation.normalisation import Normaliser, Sentence
from manyways.translation.register import register_of, translation_search
from manyways.translation.result import Alternative, Translation
from manyways.translation.segments import LinePart, fix_spacing, split_line
from manyways.translation.settings import TranslateSettings
from manyways.translation.stand_ins import Masked, maskings
from manyways.translation.streams import yield_point
from manyways.translation.translator import Translator, pipeline_for

_OTHER_WORDS = 8
_WORD_MARGIN = 9.0  # nats by which the sentence after another word may be less likely than the best
_LONGEST_RUN = 12  # sentences and gaps that an element joins; past it, their paragraph is one
_WORD = re.compile(r"\w[\w'’-]*")
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_PARAGRAPH = re.compile(r"\S(?:(?:[^\n]|\n(?![ \t\r]*\n))*\S)?")


class Segment(NamedTuple):
    """A sentence, and what stands between it and the one before."""

    gap: str
    source: str  # empty in a text's last segment, which holds only what follows its sentences
    target_gap: str  # the gap as the target language writes it


class Continuation(NamedTuple):
    text: str  # the whole sentence, whose tags may have moved
    rest: str  # what follows the prefix


class _Part(NamedTuple):
    """A sentence or a gap, with the marks that it has within its text."""

    span: Span
    marks: Sequence[Mark]
    is_sentence: bool
    new_gap: str | None  # before a sentence, if the target language spaces it otherwise


class InteractiveTranslator:
    """`prefer` is the register that the rest of the text has, where none is asked for."""

    def __init__(
        self,
        translator: Translator,
        engine: Engine,
        settings: TranslateSettings,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
        prefer: Register | None = None,
    ) -> None:
        self._translator, self._engine, self._languages = translator, engine, engine.languages
        self._settings, self._glossary, self._prefer = settings, glossary, prefer
        self._normaliser = Normaliser(engine, engine.languages, settings, glossary)
        self._lookup = Lookup(
            memory or Memory(), engine.languages, settings.min_match, settings.formality, glossary
        )

    def split(self, text: str) -> list[Segment]:
        """Cut a text into what can be translated alone. Gaps and sources join up to the text."""
        parts = self._parts(text)
        whole = list(self._inseparable(text, parts))
        # A memory's unit may hold several sentences, or the bullet before one.
        lines = _LINE.finditer(text)
        whole += [line.span() for line in lines if self._lookup.find(Query(line[0])).reused]
        gaps = {part.span: part.new_gap for part in parts if part.is_sentence}
        segments, done, was_sentence = [], 0, True
        for start, end in _joined([*gaps, *whole]):
            gap, is_sentence = text[done:start], (start, end) in gaps
            respaced = gaps[start, end] if is_sentence and was_sentence else None
            segments.append(Segment(gap, text[start:end], gap if respaced is None else respaced))
            done, was_sentence = end, is_sentence
        return [*segments, Segment(text[done:], "", text[done:])]

    def translate(self, sentences: Sequence[tuple[str, Context]]) -> list[Translation]:
        """A sentence from the memory has the model's translations as its alternatives."""
        found = [self._lookup.find(Query(source)) for source, _ in sentences]
        needed = [bool(self._settings.alternatives or not one.reused) for one in found]
        asked = [
            (source, context._replace(examples=matches.examples))
            for (source, context), matches in zip(sentences, found, strict=True)
        ]
        pipeline = pipeline_for(self._translator, self._settings, self._glossary, self._prefer)
        drafts, rows = pipeline.run([list(itertools.compress(asked, needed))]), []
        for (reused, suggestions, _), has_draft in zip(found, needed, strict=True):
            row = reused or next(drafts)
            if reused and has_draft:
                draft = next(drafts)
                others = (Alternative(draft.text, draft.score), *draft.alternatives)
                row = replace(row, alternatives=tuple(o for o in others if o.text != row.text))
            rows.append(replace(row, suggestions=suggestions))
        return rows

    def other_words(self, source: str, text: str, prefix: str) -> list[Continuation]:
        """List the ways to go on from `prefix`, a start of `text`, each with another word."""
        written, original = blank_markup(text), blank_markup(source)
        by_word: dict[str, Continuation] = {}
        for other in self._continuations(source, prefix, other_words=True):
            if says_the_same(blank_markup(other.text), written, original, self._languages):
                by_word.setdefault(_first_word(other.rest), other)
        words = _WORD.findall(original.casefold())
        untranslated = {word for word in words if is_native(word, self._languages)}
        unwanted = {"", _first_word(text[len(prefix) :]), *untranslated}
        return [other for word, other in by_word.items() if word not in unwanted][:_OTHER_WORDS]

    def complete(self, source: str, prefix: str) -> list[Continuation]:
        """List the ways to finish a translation that someone has begun, the best first."""
        return self._continuations(source, prefix, other_words=False)

    def restyle(self, source: str, text: str) -> Translation:
        """Put someone's own wording into the register that is asked for. It is never dropped."""
        register = self._settings.formality
        if not register or not self._addresses(source, text, opposite(register)):
            return Translation(source, text, 0.0)
        try:
            return self._translator.restyle(text, formality=register)
        except InputError:  # neither the model nor a rule can rewrite this language
            warning = f"Your wording is {opposite(register)}, and could not be made {register}."
            return Translation(source, text, 0.0, warnings=(warning,))

    def check(self, source: str, text: str) -> list[str]:
        """Say what the rules of `check` find in someone's own wording."""
        (findings,) = Rules(self._languages).find([Pair("", source, text)])
        return [finding.message for finding in findings if finding.message]

    def register(self, source: str, text: str) -> Register | None:
        return register_of([(source, text)], self._languages)

    def codes(self, text: str) -> list[str]:
        """List the tags, placeholders and other stretches that are copied and not translated."""
        return [mark.raw for mark in self._parse(text).marks if mark.kind != "key"]

    def _parse(self, text: str) -> Marked:
        return parse(text, self._settings, lambda _: True)

    def _addresses(self, source: str, text: str, register: Register) -> bool:
        markers = markers_for(self._languages.target, self._languages.source)
        return bool(markers and markers.find(blank_markup(text), source).has(register))

    def _parts(self, text: str) -> list[_Part]:
        settings, escape = self._settings, escaper(text, self._settings.markup)
        line = split_line(
            self._parse(text),
            self._languages.source,
            lambda _: True,
            settings.splitting,
            joins_lines=settings.split is None,
        )
        written = [part.marked.written(escape) for part in line.segments]
        spans = itertools.pairwise(_offsets_in(text, written))
        respaced = fix_spacing(line, self._languages).segments
        gaps = zip(_gaps(line.segments, escape), _gaps(respaced, escape), strict=True)
        new_gaps = (None if old == new else new for old, new in gaps)
        return [
            _Part(span, marked.marks, is_sentence, next(new_gaps) if is_sentence else None)
            for (marked, is_sentence), span in zip(line.segments, spans, strict=True)
        ]

    def _inseparable(self, text: str, parts: Sequence[_Part]) -> Iterator[Span]:
        """Yield a larger whole for each sentence that would be read otherwise if it stood alone.

        It may hold half an element, or a `#` that only the plural round it explains.
        """
        done = 0
        for at, first in enumerate(parts):
            yield_point()
            if first.span[0] < done or not (first.is_sentence and first.marks):
                continue
            start, marks = first.span[0], list[Mark]()
            for last in parts[at : at + _LONGEST_RUN]:
                marks += last.marks
                done = last.span[1]
                alone = self._parse(text[start:done]).marks
                if _is_balanced(marks) and [m.raw for m in alone] == [m.raw for m in marks]:
                    break
            else:
                paragraphs = (found.span() for found in _PARAGRAPH.finditer(text))
                start, done = next(span for span in paragraphs if span[1] > start)
            yield start, done

    def _continuations(self, source: str, prefix: str, *, other_words: bool) -> list[Continuation]:
        """Return the sound translations that start with `prefix`, the likeliest first."""
        normaliser, vocabulary = self._normaliser, self._engine.vocabulary
        sentence = normaliser.normalise(
            normaliser.parse(source), escaper(source, self._settings.markup)
        )
        # The model takes one sentence whole here, which may be longer than those that it knows.
        is_too_long = vocabulary.count_tokens(sentence.plain.text) > 2 * vocabulary.max_tokens
        if is_too_long or sum(part.is_sentence for part in self._parts(source)) != 1:
            return []
        choices = self._search(sentence, sentence.plain, prefix, other_words)
        if choices:  # as the pipeline does, hide the names and numbers that the model loses
            masked, (best, *_), faults, *_ = choices[0]
            plain = normaliser.hide_lost(sentence, masked.blank(best.text), faults.of_rules)
            if plain != sentence.plain:
                choices = self._search(sentence, plain, prefix, other_words) or choices
        settings = self._settings.model_copy(update={"warn_unsure": False})
        finisher = Finisher(self._engine, self._languages, settings, normaliser, None)
        outputs = finisher.finish(choices, [sentence] * len(choices))
        texts = (self._with_prefix(output.options[0].text, prefix) for output in outputs)
        return list(filter(None, texts))

    def _search(
        self, sentence: Sentence, plain: Marked, prefix: str, other_words: bool
    ) -> list[Choice]:
        """Try each form of the sentence, until its placeholders and terms survive."""
        beam = _OTHER_WORDS + 2 if other_words else self._settings.beam
        plain_search = {"beam": beam, "alternatives": 0, "sample": None, "seed": 0}
        settings = self._settings.model_copy(update=plain_search)
        terms, forms = self._normaliser.find_terms(plain.text), self._engine.vocabulary.stand_ins
        without_terms: list[Choice] = []  # the prefix itself may have replaced one
        for masked in maskings(plain, terms, forms, sentence.escape):
            if masked.guessed:
                break
            start = self._mask_prefix(prefix, masked, sentence)
            engine = _Prefixed(self._engine, start, other_words)
            search = translation_search(engine, self._languages, settings, self._prefer)
            (found,) = search.find([Task(masked.shown, terms=masked.terms)])
            least = max(one.log_prob for one in found) - _WORD_MARGIN
            likely = (one for one in found if one.log_prob >= least)
            choices = [choose([one], masked, self._languages, settings) for one in likely]
            whole = [one for one in choices if not (one.faults.placeholders or one.faults.runaway)]
            if sound := [one for one in whole if not one.needs_another_form]:
                return _least_faulty(sound)
            without_terms = without_terms or whole
        return _least_faulty(without_terms)

    def _mask_prefix(self, prefix: str, masked: Masked, sentence: Sentence) -> str:
        """Write the start of a translation as the model would: with stand-ins, and no tags."""
        names: dict[str, list[str]] = {}
        for name, raw in (*masked.fillers.items(), *(("", mark.raw) for mark in masked.marks)):
            names.setdefault(raw, []).append(name)
        if raws := sorted(filter(None, names), key=len, reverse=True):
            # A copied word counts only where it is whole, and not as the start of a longer one.
            whole = (re.escape(raw) + r"(?![a-z])" * raw.isalnum() for raw in raws)
            prefix = re.sub("|".join(whole), lambda one: (names[one[0]] or [one[0]]).pop(0), prefix)
        if sentence.escape("&") != "&":
            prefix = html.unescape(prefix)
        count = self._engine.vocabulary.count_subwords
        signs = typography.plain_punctuation(prefix, self._languages.target, lambda s: count(s) > 0)
        prefix = re.sub(r"\s+", " ", Marked(prefix).replaced(signs).text).lstrip()
        prefix = prefix.lstrip('"„“«「 ') if sentence.quotes[0] else prefix
        return prefix.capitalize() if sentence.in_capitals and not masked.fillers else prefix

    def _with_prefix(self, text: str, prefix: str) -> Continuation | None:
        """Give back the `prefix` as it was written, unless that would lose or double a tag."""
        if text.startswith(prefix):
            return Continuation(text, text[len(prefix) :])
        letters = (at for at, char in enumerate(blank_markup(text)) if char.isalnum())
        places = [-1, *letters, len(text)]
        count = sum(map(str.isalnum, blank_markup(prefix)))
        if count + 1 >= len(places) or _letters(text[: places[count + 1]]) != _letters(prefix):
            return None  # a change of register has reached into it
        # The two have the same letters, and the rest starts between the last of them and the next.
        codes, first, last = self.codes(text), places[count] + 1, places[count + 1]
        for end in range(last, first - 1, -1):
            is_joint = text[:end][-1:].casefold() == prefix[-1:].casefold()
            if is_joint and self.codes(prefix + text[end:]) == codes:
                return Continuation(prefix + text[end:], text[end:])
        return Continuation(text, text[last:])


class _Prefixed(Engine):
    """Makes each translation start with `prefix`, whichever search asks for it."""

    def __init__(self, engine: Engine, prefix: str, other_words: bool) -> None:
        self._engine, self._prefix, self._other_words = engine, prefix, other_words
        self.languages, self.vocabulary = engine.languages, engine.vocabulary
        self.capabilities = engine.capabilities

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        asked = [
            one if one.rewrite else one._replace(prefix=self._prefix, other_words=self._other_words)
            for one in segments
        ]
        return self._engine.translate(asked, settings)


def _least_faulty(choices: Sequence[Choice]) -> list[Choice]:
    least = min((one.faults.severity for one in choices), default=())
    return [one for one in choices if one.faults.severity == least]


def _first_word(text: str) -> str:
    """It is empty if a comma or a full stop comes before any word."""
    found = _WORD.match(blank_markup(text).lstrip(' "„“«\u00a0'))
    return found[0].casefold() if found else ""


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, blank_markup(text))).casefold()


def _is_balanced(marks: Sequence[Mark]) -> bool:
    kinds = Counter(mark.kind for mark in marks)
    return kinds["open"] == kinds["close"]


def _gaps(parts: Sequence[LinePart], escape: Escape) -> Iterator[str]:
    """Yield what stands before each sentence."""
    gap = ""
    for marked, is_sentence in parts:
        if is_sentence:
            yield gap
        gap = "" if is_sentence else gap + marked.written(escape)


def _offsets_in(text: str, parts: Sequence[str]) -> list[int]:
    """Return where the parts start and end in `text`, from which parsing may have strayed."""
    ends = list(itertools.accumulate(map(len, parts), initial=0))
    if (joined := "".join(parts)) == text:
        return ends
    blocks = list(Indel.opcodes(joined, text))
    found = (
        blocks[bisect.bisect_right(blocks, end, key=lambda b: b.src_start) - 1] for end in ends
    )
    return [
        min(block.dest_start + end - block.src_start, block.dest_end)
        for block, end in zip(found, ends, strict=True)
    ]


def _joined(spans: Sequence[Span]) -> list[Span]:
    """Join the spans that overlap, but not those that only touch, as Chinese sentences do."""
    doubled = merge_spans([(2 * start, 2 * end - 1) for start, end in spans if start < end])
    return [(start // 2, (end + 1) // 2) for start, end in doubled]
