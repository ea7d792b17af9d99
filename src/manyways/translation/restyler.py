"""Changing how a sentence addresses its reader, and nothing else in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from manyways.engines.protocol import Candidate, Capabilities, Engine, SearchSettings, SourceSegment
from manyways.errors import InputError
from manyways.formality.markers import Address, Markers
from manyways.formality.rewriter import Rewriter, rewriter_for
from manyways.text.diff import partial_rewrites, with_words_of
from manyways.text.languages import Languages, Register, opposite
from manyways.text.prose import blank_markup
from manyways.translation.candidates import Task, generate
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import yield_point

# Letters that are no part of a file's name, a path or an identifier.
_PLAIN_WORD = re.compile(r"(?<![\w/\\@#$`])(?<!\w\.)[^\W\d_]++(?![\w/\\@`]|\.\w)")


@dataclass(frozen=True)
class Restyler:
    """A search that gives one candidate: the sentence in `register`, or else as it was."""

    engine: Engine
    markers: Markers
    register: Register
    tries: Sequence[TranslateSettings]  # each is for the sentences that those before it failed
    rewriter: Rewriter | None = None  # goes first, and leaves the model only what it fails at

    def find(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        addresses = [self.markers.find(task.text) for task in tasks]
        results = [Candidate(task.text) for task in tasks]
        ruled = list(map(self._by_rule, tasks, [None, *tasks]))
        # The model sees only the sentences that may need a change.
        other = opposite(self.register)
        waiting = [at for at, one in enumerate(addresses) if one.has(other) or one.unclear]
        waiting = [at for at in waiting if not ruled[at]]
        for settings in self.tries:
            asked = [self._rewrite_task(tasks[at], addresses[at]) for at in waiting]
            failed = []
            for at, candidates in zip(waiting, generate(self.engine, asked, settings), strict=True):
                if faithful := self._first_faithful(tasks[at].text, candidates):
                    results[at] = faithful
                else:
                    failed.append(at)
            waiting = failed
        for at, (task, address, result) in enumerate(zip(tasks, addresses, results, strict=True)):
            yield [ruled[at] or result._replace(warning=self._warning(task.text, address, result))]

    def _by_rule(self, task: Task, before: Task | None) -> Candidate | None:
        if not self.rewriter:
            return None
        yield_point()
        previous = before.text if before and before.text_number == task.text_number else ""
        new = self.rewriter.rewrite(task.text, self.register, previous=previous)
        return None if new.failed else Candidate(new.text, warning=new.warning)

    def _rewrite_task(self, task: Task, address: Address) -> Task:
        text = _lower_capitals(task.text, address)
        return task._replace(text=text, register=self.register, rewrite=True)

    def _first_faithful(self, original: str, candidates: list[Candidate]) -> Candidate | None:
        """Find a rewrite that is in the register and differs from `original` only in address.

        A small model garbles rare words as it copies them, so some of its changes may be undone.
        """
        markers, register = self.markers, self.register
        fits = not markers.find(original).has(opposite(register))
        for candidate in candidates:
            rewrite = candidate.text.upper() if original.isupper() else candidate.text
            for text, restored in partial_rewrites(original, rewrite):
                yield_point()
                if fits if text == original else markers.is_restyled(original, text, register):
                    warning = _warn_of_restored(original, restored)
                    return candidate._replace(text=text, cut_off=False, warning=warning)
        return None

    def _warning(self, original: str, address: Address, result: Candidate) -> str:
        needed_change = address.has(opposite(self.register))
        if result.text == original:
            failed = f"A sentence could not be made {self.register}, and is left as it was."
            return failed if needed_change else ""
        if needed_change:
            return result.warning
        start, end = address.unclear[0]
        return f"{original[start:end]!r} was taken to address the reader, but may not."


class RulesOnly(Engine):
    """Stands in for a model, so that a language with a rewriter can be restyled without one."""

    name = "rules"
    capabilities = Capabilities(address_only=True)

    def __init__(self, language: str) -> None:
        if not rewriter_for(language):
            raise InputError(
                f"Only German and French can be restyled without a model, and not {language!r}. "
                "Give --model a model that has learnt to rewrite."
            )
        self.languages = Languages(language, language)

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        return [[Candidate(segment.text)] for segment in segments]


def restore_spelling(row: Translation) -> Translation:
    """Give a restyled text its original's spelling of all but the changed words."""
    return replace(row, text=with_words_of(row.text, row.source)) if row.text != row.source else row


def _lower_capitals(text: str, address: Address) -> str:
    """A model cannot read a text in capitals. A polite pronoun, as in German, keeps its first."""
    if not text.isupper() or len(small := text.capitalize()) != len(text):
        return text
    polite = {start for start, _ in (*address.formal, *address.unclear)}
    return "".join(text[at] if at in polite else char for at, char in enumerate(small))


def _warn_of_restored(original: str, restored: list[str]) -> str:
    """A name, placeholder or path needs no change, but another word may be a verb that must."""
    prose = set(_PLAIN_WORD.findall(blank_markup(original)))
    doubtful = [
        repr(part)
        for part in restored
        if (part.islower() or original.isupper()) and prose.intersection(_PLAIN_WORD.findall(part))
    ]
    return f"Check {', '.join(doubtful)}, left unchanged." if doubtful else ""
