"""Changing how a sentence addresses its reader, and nothing else in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from manyways.formality.markers import Address, Markers
from manyways.text.diff import partly_rewritten, with_words_of
from manyways.text.languages import Register, opposite
from manyways.text.prose import blank_markup
from manyways.translation.candidates import Candidate
from manyways.translation.gathering import Search, Task
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings

# Letters that are no part of a file's name, a path or an identifier.
_PLAIN_WORD = re.compile(r"(?<![\w/\\@#$`])(?<!\w\.)[^\W\d_]++(?![\w/\\@`]|\.\w)")


def restyle(
    tasks: Sequence[Task],
    search: Search,
    markers: Markers,
    register: Register,
    tries: Sequence[TranslateSettings],
) -> Iterator[list[Candidate]]:
    """Yield one candidate for each sentence. The model sees only those that may need a change."""
    other = opposite(register)
    addresses = [markers.find(task.text) for task in tasks]
    results = [Candidate(task.text) for task in tasks]
    waiting = [at for at, one in enumerate(addresses) if one.has(other) or one.unclear]
    for settings in tries:
        asked = [
            tasks[at]._replace(
                text=_in_ordinary_case(tasks[at].text, addresses[at]),
                register=register,
                rewrite=True,
            )
            for at in waiting
        ]
        failed = []
        for at, candidates in zip(waiting, search(asked, settings), strict=True):
            if faithful := next(_faithful(tasks[at].text, candidates, markers, register), None):
                results[at] = faithful
            else:
                failed.append(at)
        waiting = failed
    for task, address, result in zip(tasks, addresses, results, strict=True):
        if address.has(other) and result.text == task.text:
            warning = f"A sentence could not be made {register}, and is left as it was."
        elif not address.has(other) and result.text != task.text:
            start, end = address.unclear[0]
            warning = f"{task.text[start:end]!r} was taken to address the reader, but may not."
        else:
            warning = result.warning if result.text != task.text else ""
        yield [result._replace(warning=warning)]


def as_written(row: Translation) -> Translation:
    """Give a restyled text its original's spelling of all but the changed words."""
    return replace(row, text=with_words_of(row.text, row.source)) if row.text != row.source else row


def _in_ordinary_case(text: str, address: Address) -> str:
    """A model cannot read capitals. It knows a polite pronoun, as in German, by its first one."""
    if not text.isupper() or len(small := text.capitalize()) != len(text):
        return text
    polite = {start for start, _ in (*address.formal, *address.unclear)}
    return "".join(text[at] if at in polite else char for at, char in enumerate(small))


def _faithful(
    original: str, candidates: list[Candidate], markers: Markers, register: Register
) -> Iterator[Candidate]:
    """Yield the rewrites that are in `register` and differ from `original` only in address.

    A small model garbles rare words as it copies them, so some of its changes may be taken back.
    """
    already_fits = not markers.find(original).has(opposite(register))
    for candidate in candidates:
        rewrite = candidate.text.upper() if original.isupper() else candidate.text
        for text, restored in partly_rewritten(original, rewrite):
            if already_fits if text == original else markers.is_restyled(original, text, register):
                warning = _doubts(original, restored)
                yield candidate._replace(text=text, cut_off=False, warning=warning)


def _doubts(original: str, restored: list[str]) -> str:
    """A name, placeholder or path needs no change, but another word may be a verb that must."""
    prose = set(_PLAIN_WORD.findall(blank_markup(original)))
    doubtful = [
        repr(part)
        for part in restored
        if (part.islower() or original.isupper()) and prose.intersection(_PLAIN_WORD.findall(part))
    ]
    return f"Check {', '.join(doubtful)}, left unchanged." if doubtful else ""
