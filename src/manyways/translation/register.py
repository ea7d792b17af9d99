"""Translating into one register, and checking that each sentence is in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from manyways.formality.markers import Address, Markers
from manyways.models.tags import Tagging
from manyways.text.registers import Register, opposite
from manyways.translation.candidates import Candidate
from manyways.translation.gathering import Search, Task, widened
from manyways.translation.restyling import restyle
from manyways.translation.settings import TranslateSettings


@dataclass
class _Attempt:
    task: Task  # as it was last put to the model
    candidates: list[Candidate]


@dataclass(frozen=True)
class RegisterControl:
    """Finds candidates in `register`. A model without `tagging` can only be reranked."""

    search: Search
    tagging: Tagging | None
    markers: Markers
    register: Register
    settings: TranslateSettings

    def __call__(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        asked = [self._tagged(task) if self._needs_tag(task) else task for task in tasks]
        attempts = list(map(_Attempt, asked, self.search(asked, self.settings)))
        if self.tagging:
            self._retry(attempts, self._spoke_unasked, self.settings)
        if self.tagging and self.tagging.rewrites:  # this mends far more than a wide beam does
            self._add_restyled([attempt for attempt in attempts if self._missed(attempt)])
        else:
            self._retry(attempts, self._missed, widened(self.settings))
        return map(self._in_register, attempts)

    def _tagged(self, task: Task) -> Task:
        return task._replace(register=self.register) if self.tagging else task

    def _needs_tag(self, task: Task) -> bool:
        """Most sentences address nobody. Without a tag they come out as they always would."""
        by_address = self.tagging and self.tagging.address_only
        return not by_address or self.markers.source_addresses(task.text) is not False

    def _retry(
        self, attempts: list[_Attempt], needs: Callable[[_Attempt], bool], how: TranslateSettings
    ) -> None:
        again = list(filter(needs, attempts))
        tasks = [self._tagged(attempt.task) for attempt in again]
        for attempt, task, candidates in zip(again, tasks, self.search(tasks, how), strict=True):
            attempt.task, attempt.candidates = task, candidates

    def _spoke_unasked(self, attempt: _Attempt) -> bool:
        if attempt.task.register:
            return False
        best = attempt.candidates[0]
        # Read alone too, since a source whose imperative went unnoticed hides the target's.
        alone = self.markers.find(best.text).register
        return bool(alone) or self._address(attempt, best).kind != "nobody"

    def _missed(self, attempt: _Attempt) -> bool:
        return self._is_wrong(attempt, attempt.candidates[0]) and not self._right(attempt)

    def _add_restyled(self, attempts: list[_Attempt]) -> None:
        tasks = [Task(attempt.candidates[0].text, 0) for attempt in attempts]
        settings = self.settings.model_copy(update={"sample": None, "alternatives": 0})
        results = restyle(tasks, self.search, self.markers, self.register, [settings])
        for attempt, (mended, *_) in zip(attempts, results, strict=True):
            best = attempt.candidates[0]
            attempt.candidates.append(best._replace(text=mended.text, warning=mended.warning))

    def _in_register(self, attempt: _Attempt) -> list[Candidate]:
        best, *others = attempt.candidates
        address = self._address(attempt, best)
        if address.has(opposite(self.register)):
            found = "mixed" if address.kind == "mixed" else opposite(self.register)
            warning = f"No {self.register} translation was found; this one is {found}."
            return self._right(attempt) or [best._replace(warning=warning)]
        if address.plural:
            return self._right(attempt)
        return [best, *(one for one in others if not self._is_wrong(attempt, one))]

    def _right(self, attempt: _Attempt) -> list[Candidate]:
        """Return the candidates in the register, with du before an unprompted ihr."""
        read = [(one, self._address(attempt, one)) for one in attempt.candidates]
        ranked = sorted(read, key=lambda pair: pair[1].plural)
        return [one for one, address in ranked if address.register == self.register]

    def _is_wrong(self, attempt: _Attempt, candidate: Candidate) -> bool:
        return self._address(attempt, candidate).has(opposite(self.register))

    def _address(self, attempt: _Attempt, candidate: Candidate) -> Address:
        return self.markers.find(candidate.text, attempt.task.text)
