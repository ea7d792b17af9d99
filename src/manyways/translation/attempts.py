"""Putting each sentence to the model until its placeholders and terms come through."""

from collections.abc import Callable, Iterator, Sequence

from manyways.text.languages import Languages
from manyways.text.words import has_letters
from manyways.translation.candidates import Candidate
from manyways.translation.faults import Choice, choose
from manyways.translation.gathering import Task
from manyways.translation.masking import Masked
from manyways.translation.settings import TranslateSettings

Method = Callable[[Sequence[Task]], Iterator[list[Candidate]]]


def best_choices(
    forms: Sequence[Iterator[Masked]],
    tasks: Sequence[Task],
    method: Method,
    languages: Languages,
    settings: TranslateSettings,
) -> list[Choice]:
    """Each round is one batch, of the sentences that still need their next form."""
    choices: dict[int, Choice] = {}
    waiting = {at: next(form) for at, form in enumerate(forms)}
    while waiting:
        asked = {
            at: tasks[at]._replace(text=masked.shown)
            for at, masked in waiting.items()
            if has_letters(masked.blanked(masked.text))
        }
        answers = dict(zip(asked, method(list(asked.values())), strict=True))
        for at, masked in waiting.items():
            candidates = answers.get(at) or [Candidate(masked.text)]  # stand-ins alone are copied
            choice = choose(candidates, masked, languages, settings)
            choices[at] = min(choices.get(at, choice), choice, key=lambda one: one.gravity)
        unsettled = (at for at in waiting if choices[at].needs_another_form)
        waiting = {at: following for at in unsettled if (following := next(forms[at], None))}
    return list(choices.values())
