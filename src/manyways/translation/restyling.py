"""Changing how a sentence addresses its reader, and nothing else in it."""

import difflib
import itertools
from collections.abc import Iterator, Sequence

from manyways.formality.markers import Address, Markers
from manyways.text.registers import Register
from manyways.text.words import word_spans
from manyways.translation.candidates import Candidate
from manyways.translation.gathering import Search, Task, widened
from manyways.translation.settings import TranslateSettings

_MAX_UNDONE = 3  # changes taken back from one candidate
_MAX_CHANGES = 12


def restyle(
    tasks: Sequence[Task],
    search: Search,
    markers: Markers,
    register: Register,
    settings: TranslateSettings,
) -> Iterator[list[Candidate]]:
    """Yield one candidate for each sentence. The model sees only those that may need a change."""
    addresses = [markers.find(task.text) for task in tasks]
    results = [Candidate(task.text) for task in tasks]
    waiting = [at for at, one in enumerate(addresses) if _is_wrong(one, register) or one.unclear]
    for attempt in (settings, widened(settings)):
        asked = [tasks[at]._replace(register=register, rewrite=True) for at in waiting]
        failed = []
        for at, candidates in zip(waiting, search(asked, attempt), strict=True):
            if faithful := next(_faithful(tasks[at].text, candidates, markers, register), None):
                results[at] = faithful
            else:
                failed.append(at)
        waiting = failed
    for at, (task, address, result) in enumerate(zip(tasks, addresses, results, strict=True)):
        warning = ""
        if _is_wrong(address, register) and result.text == task.text:
            warning = f"A sentence could not be made {register}, and is left as it was."
        elif not _is_wrong(address, register) and result.text != task.text:
            start, end = address.unclear[0]
            warning = f"{task.text[start:end]!r} was taken to address the reader, but may not."
        results[at] = result._replace(warning=warning)
    return ([result] for result in results)


def _is_wrong(address: Address, register: Register) -> bool:
    return bool(address.informal if register == "formal" else address.formal)


def _faithful(
    original: str, candidates: list[Candidate], markers: Markers, register: Register
) -> Iterator[Candidate]:
    """Yield the rewrites that are in `register` and differ from `original` only in address."""
    for candidate in candidates:
        for text in _with_changes_undone(original, candidate.text):
            fits = text == original or markers.differ_only_in_address(original, text)
            # Undoing every change would pass off a failure as a sentence that needed none.
            if fits and not _is_wrong(markers.find(text), register):
                yield candidate._replace(text=text, cut_off=False)


def _with_changes_undone(original: str, rewrite: str) -> Iterator[str]:
    """Yield `rewrite`, then versions with more and more of its changes taken back.

    A small model garbles rare words as it copies them, and loses unusual spacing.
    """
    old, new = _parts(original), _parts(rewrite)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    stretches = [
        stretch
        for _, start, end, first, last in matcher.get_opcodes()
        for stretch in _word_by_word(old[start:end], new[first:last])
    ]
    changes = [at for at, (was, now) in enumerate(stretches) if _plain(was) != _plain(now)]
    counts = range(min(_MAX_UNDONE, len(changes) - 1) + 1) if len(changes) <= _MAX_CHANGES else ()
    for count in counts or [0]:
        for undone in itertools.combinations(changes, count):
            made = set(changes).difference(undone)
            yield "".join(now if at in made else was for at, (was, now) in enumerate(stretches))


def _parts(text: str) -> list[str]:
    """Cut a text before the spacing that leads each word."""
    ends = [end for _, end in word_spans(text)][:-1]
    return [text[start:end] for start, end in itertools.pairwise([0, *ends, len(text)])]


def _word_by_word(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    return (
        list(zip(old, new, strict=True)) if len(old) == len(new) else [("".join(old), "".join(new))]
    )


def _plain(text: str) -> str:
    """Leave out what the tokenizer does not keep."""
    return " ".join(text.split()).replace("’", "'")
