"""Translating into one register, and checking that each sentence is in it."""

from collections.abc import Callable, Iterator, Sequence

from manyways.formality.markers import Markers
from manyways.models.tags import Tagging
from manyways.text.registers import Register, opposite
from manyways.translation.candidates import Candidate
from manyways.translation.gathering import Search, Task, widened
from manyways.translation.restyling import restyle
from manyways.translation.settings import TranslateSettings


class RegisterControl:
    """Finds candidates in `register`. A model without `tagging` can only be reranked."""

    def __init__(
        self,
        search: Search,
        tagging: Tagging | None,
        markers: Markers,
        register: Register,
        settings: TranslateSettings,
    ) -> None:
        self._search, self._tagging, self._markers = search, tagging, markers
        self._register, self._settings = register, settings

    def __call__(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        tagged = [
            task._replace(register=self._register if self._tagging else None) for task in tasks
        ]
        first = [
            asked if self._needs_tag(asked) else task
            for task, asked in zip(tasks, tagged, strict=True)
        ]
        found = list(self._search(first, self._settings))

        def where(condition: Callable[[Task, list[Candidate]], bool]) -> list[int]:
            return [at for at, task in enumerate(first) if condition(task, found[at])]

        def search_again(places: list[int], settings: TranslateSettings) -> None:
            results = self._search([tagged[at] for at in places], settings)
            for at, candidates in zip(places, results, strict=True):
                found[at] = candidates

        if self._tagging:
            search_again(where(self._spoke_unasked), self._settings)
        search_again(where(self._missed), widened(self._settings))
        if self._tagging and self._tagging.rewrites:
            places = where(self._missed)
            for at, mended in zip(
                places, self._restyled([found[at][0] for at in places]), strict=True
            ):
                found[at].append(mended)
        return map(self._in_register, tasks, found)

    def _needs_tag(self, task: Task) -> bool:
        """Most sentences address nobody. Without a tag they come out as they always would."""
        if not (self._tagging and self._tagging.address_only):
            return True
        return self._markers.source_says_you(task.text) is not False

    def _spoke_unasked(self, task: Task, candidates: list[Candidate]) -> bool:
        if task.register:
            return False
        return self._markers.find(candidates[0].text, task.text).kind != "nobody"

    def _missed(self, task: Task, candidates: list[Candidate]) -> bool:
        return self._is_wrong(task, candidates[0]) and not self._right(task, candidates)

    def _is_wrong(self, task: Task, candidate: Candidate) -> bool:
        return self._markers.find(candidate.text, task.text).has(opposite(self._register))

    def _right(self, task: Task, candidates: list[Candidate]) -> list[Candidate]:
        labels = self._markers.label(
            [one.text for one in candidates], [task.text] * len(candidates)
        )
        return [
            one for one, label in zip(candidates, labels, strict=True) if label == self._register
        ]

    def _restyled(self, candidates: list[Candidate]) -> Iterator[Candidate]:
        tasks = [Task(candidate.text, 0) for candidate in candidates]
        settings = self._settings.model_copy(update={"sample": None, "alternatives": 0})
        results = restyle(tasks, self._search, self._markers, self._register, settings)
        for candidate, (best, *_) in zip(candidates, results, strict=True):
            yield candidate._replace(text=best.text)

    def _in_register(self, task: Task, candidates: list[Candidate]) -> list[Candidate]:
        best, *others = candidates
        if not self._is_wrong(task, best):
            return [best, *(one for one in others if not self._is_wrong(task, one))]
        warning = (
            f"No {self._register} translation was found; this one is {opposite(self._register)}."
        )
        return self._right(task, others) or [best._replace(warning=warning)]
