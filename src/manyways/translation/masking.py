"""The forms in which a sentence can be put to the model, the most natural first."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from manyways.text.markup import Escape, Mark, Marked
from manyways.text.prose import takes_next_argument
from manyways.text.syntax.tokens import ALNUM
from manyways.translation.glossary import Term

# A term is left to the model, given in the target language to be copied, or hidden.
TermForm = Literal["source", "target", "stand-in"]

_JOINED = re.compile(f"[{ALNUM}_|][{ALNUM}]")


class Masked(NamedTuple):
    """A sentence with a stand-in for each word that must be copied."""

    text: str
    marks: Sequence[Mark]  # the other marks, which attention will place
    fillers: dict[str, str]  # what each stand-in stands for
    pattern: re.Pattern[str] | None  # of stand-ins
    terms: Sequence[Term]  # those that the translation itself must spell
    guessed: Sequence[str] = ()  # words to be copied that have no stand-in

    @property
    def shown(self) -> str:
        """The text for the model, without the gap that `Thanks 🙏!` has in place of its emoji."""
        return re.sub(r"(?<!\s)\s++(?=[.,!?])", "", self.text) if self.marks else self.text

    def stand_ins(self, text: str) -> list[re.Match[str]]:
        """Find them in this sentence or its translation, with any that the model made up."""
        if self.pattern is None:
            return []
        ordinary = set(self.pattern.findall(self.text)).difference(self.fillers)
        return [found for found in self.pattern.finditer(text) if found[0] not in ordinary]

    def blanked(self, text: str, filling: str = " ") -> str:
        """Overwrite the stand-ins, so that offsets hold."""
        chars = list(text)
        for found in self.stand_ins(text):
            chars[slice(*found.span())] = filling * len(found[0])
        return "".join(chars)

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
        return [term for term in self.terms if term.count_in(translation) < wanted[term.target]]

    def by_position(self, text: str) -> list[str]:
        """List the stand-ins of placeholders such as `%s`, which take their values in order."""
        found = (one[0] for one in self.stand_ins(text))
        return [one for one in found if takes_next_argument(self.fillers.get(one, ""))]

    def is_reordered(self, translation: str) -> bool:
        return self.by_position(translation) != self.by_position(self.text)


def maskings(
    sentence: Marked, terms: Sequence[Term], forms: Sequence[str], escape: Escape
) -> Iterator[Masked]:
    """Try the sentence with each form of stand-in, and last with none, which can lose no mark."""
    has_words = any(mark.kind == "word" for mark in sentence.marks)
    if terms:
        yield _masked(sentence, terms, "source", forms[0], escape)
        yield _masked(sentence, terms, "target", forms[0], escape)
    if terms or has_words:
        yield from (_masked(sentence, terms, "stand-in", form, escape) for form in forms)
    yield _masked(sentence, terms, "source", None, escape)


def _masked(
    sentence: Marked, terms: Sequence[Term], term_form: TermForm, form: str | None, escape: Escape
) -> Masked:
    words = [mark for mark in sentence.marks if mark.kind == "word"]
    hidden = [((mark.offset, mark.offset + 1), mark.raw) for mark in words]
    changes = [(term.span, term.target) for term in terms if term_form == "target"]
    if changes:  # what a model adds to a word that it copies is more often a slip than grammar
        terms = [term._replace(ending=0) for term in terms]
    if term_form == "stand-in":
        hidden, terms = sorted(hidden + [(term.span, escape(term.target)) for term in terms]), ()
    if form is None:
        text, marks = sentence.replaced((span, "") for span, _ in hidden)
        asides = [mark._replace(kind="aside") if mark.kind == "word" else mark for mark in marks]
        return Masked(text, asides, {}, None, terms, [mark.raw for mark in words])
    names = (name for name in map(form.format, itertools.count()) if name not in sentence.text)
    named = [(span, raw, next(names)) for span, raw in hidden]
    text, marks = sentence.replaced(sorted(changes + [(span, name) for span, _, name in named]))
    fillers = {name: raw for _, raw, name in named}
    pattern = _pattern(form) if fillers else None
    return Masked(text, [mark for mark in marks if mark.kind != "word"], fillers, pattern, terms)


def _pattern(form: str) -> re.Pattern[str]:
    before, _, after = form.format("\0").partition("\0")
    return re.compile(rf"(?<!\d){re.escape(before)}\d+{re.escape(after)}")
