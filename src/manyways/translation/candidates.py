"""Candidate translations: asking an engine for them, judging them, and choosing among them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from manyways.engines.protocol import Candidate, Context, Engine, SourceSegment
from manyways.rules.findings import Reason
from manyways.rules.registry import check_candidate
from manyways.text.languages import Languages, Register
from manyways.text.prose import find_placeholders, plain_words
from manyways.text.words import frequency, merge_spans, rough_word_count
from manyways.translation.alternatives import pick_alternatives, says_the_same
from manyways.translation.glossary import Term
from manyways.translation.normalisation import Normaliser
from manyways.translation.settings import TranslateSettings
from manyways.translation.stand_ins import Masked
from manyways.translation.streams import yield_point

_PER_ALTERNATIVE = 3  # candidates from the beam, and as many again from samples
_MAX_CANDIDATES = 10_000  # held at once
_ACRONYM_MARGIN = 1.4  # nats
_CAPITALS = re.compile(r"[A-Z]{2}\w*")
_STUTTER = re.compile(r"([^\W\d_]{3,12})\1+", re.IGNORECASE)
_PADDED = "The translation of a label is much longer than it or a question; it may add something."
_CUT_OFF = "The translation reached its length limit and may be incomplete."
_MADE_UP = "A placeholder or brace was added by the model, and removed; check the sentence."
_REORDERED = "Placeholders without a number were put back in their order; check the sentence."
_STUTTERED = "The model repeated a part of a word, and the repetition was removed."
_UNSPELT = "A character is missing, since the model's vocabulary lacks it."


class Task(NamedTuple):
    """A sentence for the engine, and where in the input it comes from."""

    text: str
    number: int = 0  # of the sentence
    text_number: int = 0  # of the text that holds it
    terms: Sequence[Term] = ()
    register: Register | None = None
    rewrite: bool = False
    context: Context = Context()


class Search(Protocol):
    """A way to get candidates. Those that check the register are in `register`."""

    def find(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        """Yield each task's candidates, best first."""


@dataclass(frozen=True)
class PlainSearch:
    """Takes whatever the engine gives."""

    engine: Engine
    settings: TranslateSettings
    register: Register | None = None
    rewrite: bool = False

    def find(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        asked = [task._replace(register=self.register, rewrite=self.rewrite) for task in tasks]
        return generate(self.engine, asked, self.settings)


class CandidateWarnings(NamedTuple):
    """What is wrong with a candidate. Each is a warning or empty, the most severe first."""

    placeholders: str
    runaway: str
    terms: str
    made_up: str  # a placeholder or brace
    order: str
    of_rules: dict[Reason, str]  # every other reason that the rules may give
    padding: str
    spelling: str
    acronyms: str = ""

    @property
    def warnings(self) -> tuple[str, ...]:
        graver = self.placeholders, self.runaway, self.terms, self.made_up, self.order
        return *graver, *self.of_rules.values(), self.padding, self.spelling, self.acronyms

    @property
    def severity(self) -> tuple[bool, ...]:
        return tuple(map(bool, self.warnings))


class Choice(NamedTuple):
    masked: Masked
    options: list[Candidate]  # the translation, then its alternatives
    faults: CandidateWarnings  # of the translation
    found: Sequence[Candidate] = ()  # all that there were to choose from
    unforced: "Choice | None" = None  # the model's own translation, if that lacked a term
    tagged: Sequence[str] = ()  # the candidates as the engine wrote them, if it placed the tags

    @property
    def needs_another_form(self) -> bool:
        return bool(self.faults.placeholders or self.faults.terms or self.faults.made_up)

    @property
    def severity(self) -> tuple[bool, int, bool]:
        """Compares the choices from different forms of one sentence."""
        missing = self.masked.missing_terms(self.options[0].text)
        return bool(self.faults.placeholders), len(missing), bool(self.faults.made_up)

    def lost_words(self, normaliser: Normaliser) -> Iterator[list[str]]:
        """Yield the acronyms that were lost, and then the names."""
        text = self.masked.blank(self.masked.text)
        for find in (normaliser.lost_acronyms, normaliser.lost_names):
            yield [text[start:end] for start, end in find(text, self.options[0].text)]

    def with_missing(self, acronyms: Sequence[str]) -> "Choice":
        warning = f"{', '.join(acronyms)} is missing." if acronyms else ""
        return self._replace(faults=self.faults._replace(acronyms=warning))


def generate(
    engine: Engine, tasks: Sequence[Task], settings: TranslateSettings
) -> Iterator[list[Candidate]]:
    """Yield enough candidates for each task to choose a translation and its alternatives.

    Those of the search that `settings` ask for come first.
    """
    step = _MAX_CANDIDATES // (settings.beam + 2 * _PER_ALTERNATIVE * settings.alternatives)
    for start in range(0, len(tasks), step):
        segments = [_segment(task, settings) for task in tasks[start : start + step]]
        for searches in zip(*_run_searches(engine, segments, settings), strict=True):
            yield [candidate for found in searches for candidate in found]


def choose(
    candidates: Sequence[Candidate],
    masked: Masked,
    languages: Languages,
    settings: TranslateSettings,
) -> Choice:
    """Take the first candidate of those with the least faults, and alternatives no worse."""
    judged = []
    for candidate in candidates:
        yield_point()
        mended, faults = _judge(candidate, masked, languages)
        judged.append((mended, faults))
        if not (any(faults.warnings) or settings.alternatives):
            break
    best, faults = min(judged, key=lambda pair: pair[1].severity)
    others = [
        other
        for other, theirs in judged
        if not theirs.runaway
        and all(its <= mine for its, mine in zip(theirs.severity, faults.severity, strict=True))
    ]
    source, text = masked.blank(masked.text), masked.blank(best.text)

    def is_sound(other: Candidate) -> bool:
        """Samples are asked for to see what the model does, whatever that is."""
        yield_point()
        return bool(settings.sample) or says_the_same(
            masked.blank(other.text), text, source, languages
        )

    count, margin = settings.alternatives, settings.margin
    others = pick_alternatives(best, others, count, margin, languages.target, is_sound)
    return Choice(masked, [best, *others], faults, candidates)


def translates_acronyms(free: Choice, forced: Choice, count: int) -> bool:
    """Tell whether the model has words of its own for the `count` acronyms that were forced on it.

    A stand-in is easy to copy. Only a model that knows `ID` is about as sure of `Ausweis`.
    """
    ours, theirs = free.options[0], forced.options[0]
    if not count or len(forced.masked.fillers) - len(free.masked.fillers) != count:
        return False
    is_garbled = set(_CAPITALS.findall(ours.text)) - set(_CAPITALS.findall(free.masked.text))
    is_sure = (theirs.score - ours.score) * ours.length <= _ACRONYM_MARGIN
    return is_sure and not is_garbled and free.faults.severity == forced.faults.severity


def list_terms(terms: Sequence[Term]) -> str:
    return ", ".join(dict.fromkeys(f"{term.source!r} as {term.target!r}" for term in terms))


def _segment(task: Task, settings: TranslateSettings) -> SourceSegment:
    terms = [(term.source, term.target) for term in task.terms]
    # A sample differs each time its sentence comes; alternatives depend on the text alone.
    seed = _seed(settings.seed, task.number if settings.sample else task.text)
    return SourceSegment(task.text, task.register, terms, task.rewrite, seed, task.context)


def _run_searches(
    engine: Engine, segments: list[SourceSegment], settings: TranslateSettings
) -> Iterator[list[list[Candidate]]]:
    """Run the search that was asked for, and then for alternatives a wider one and samples."""
    yield engine.translate(segments, settings)
    if not (extra := _PER_ALTERNATIVE * settings.alternatives):
        return
    if not settings.sample:
        sampling = engine.capabilities.sampling
        # A search of its own, so that asking for alternatives leaves the translation as it was.
        width = extra if sampling else 2 * extra
        if width > settings.beam:
            yield engine.translate(segments, settings.model_copy(update={"beam": width}))
        if not sampling:
            return
        settings = settings.model_copy(update={"sample": sampling})
    draws = [one._replace(seed=_seed(one.seed, draw)) for one in segments for draw in range(extra)]
    samples = [found[0] for found in engine.translate(draws, settings)]
    yield [samples[start : start + extra] for start in range(0, len(samples), extra)]


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest())


def _judge(
    candidate: Candidate, masked: Masked, languages: Languages
) -> tuple[Candidate, CandidateWarnings]:
    """Return the candidate without its loops and made-up placeholders, and its faults."""
    text, loop, by_reason = check_candidate(masked.text, candidate.text, languages, masked.blank)
    whole, text = text, _without_stutters(text, masked.text, languages.target)
    made_up = by_reason.pop(Reason.PLACEHOLDERS)
    mended = _without_made_up(text, masked) if made_up else text
    return candidate._replace(text=mended), CandidateWarnings(
        placeholders="" if masked.is_intact(text) else "A placeholder was lost.",
        runaway=loop or (_CUT_OFF if candidate.cut_off else ""),
        terms=_unplaced_warning(masked.missing_terms(text)),
        made_up=made_up if mended == text else _MADE_UP,
        order=_REORDERED if masked.is_reordered(text) else "",
        of_rules=by_reason,
        padding=_PADDED if _is_padded(masked.text, text) else "",
        spelling=_UNSPELT if candidate.has_gap else _STUTTERED if whole != text else "",
    )


def _without_made_up(text: str, masked: Masked) -> str:
    """Remove the placeholders and braces that the source lacks, each with a space beside it."""
    blanked = masked.blank(text, "x")
    spans = [token.span for token in find_placeholders(blanked)]
    spans += [brace.span() for brace in re.finditer("[{}]", blanked)]
    for start, end in reversed(merge_spans(spans)):
        if text[start:end] not in masked.blank(masked.text):
            before, after = text[:start], text[end:]
            text = (before if after[:1].isalnum() else before.rstrip()) + after
    return text.strip()


def _without_stutters(text: str, source: str, language: str) -> str:
    """Mend each word such as `Passwortwort`, which is known only without its repetition."""
    for word in plain_words(text) if _STUTTER.search(text) else ():
        once = _STUTTER.sub(r"\1", word)
        is_odd = frequency(once, language) and not frequency(word, language)
        if is_odd and word.casefold() not in source.casefold():
            text = text.replace(word, once)
    return text


def _is_padded(label: str, text: str) -> bool:
    """Tell whether a word or two came back as a sentence or a question."""
    ours, theirs = plain_words(label), plain_words(text)
    if not 0 < len(ours) == rough_word_count(label) <= 2 or not label[-1].isalpha():
        return False
    if text.endswith(("?", "？")):
        return True
    # `Password` is `Mot de passe`, so it takes a full stop to make two more words too many.
    allowed = 3 if text[-1:] not in ".!?" else 0 if set(ours) <= set(theirs) else len(ours)
    return len(theirs) - len(ours) > allowed


def _unplaced_warning(terms: Sequence[Term]) -> str:
    return f"The glossary's {list_terms(terms)} could not be placed." if terms else ""
