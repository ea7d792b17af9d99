"""Translating into one register, asked for or not, and checking that each sentence is in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from manyways.formality.markers import Address, Markers
from manyways.models.tokenizer import Tagging
from manyways.text.languages import REGISTERS, Register, opposite
from manyways.text.prose import blank_markup
from manyways.translation.candidates import Candidate
from manyways.translation.gathering import Search, Task, widened
from manyways.translation.restyling import restyle
from manyways.translation.settings import TranslateSettings


@dataclass
class _Attempt:
    task: Task  # as it was last put to the model
    candidates: list[Candidate]


def _prevailing(addresses: Iterable[Address]) -> Register | None:
    """Return the register that more of them have. A tie is formal, which offends nobody."""
    counts = Counter(register for one in addresses for register in REGISTERS if one.has(register))
    return max(REGISTERS, key=counts.__getitem__) if counts else None


def register_of_pairs(pairs: Iterable[tuple[str, str]], markers: Markers) -> Register | None:
    """Sources that say "you" decide, if any do: many a label only looks like an imperative."""
    addresses: dict[bool, list[Address]] = {True: [], False: []}
    for pair in pairs:
        source, text = (" ".join(blank_markup(side).split()) for side in pair)
        if (address := markers.find(text, source)).formal or address.informal:
            addresses[markers.source_says_you(source)].append(address)
    return _prevailing(addresses[True] or addresses[False])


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
        return self.mend(attempts, self._spoke_unasked)

    def mend(
        self, attempts: list[_Attempt], needs_tag: Callable[[_Attempt], bool]
    ) -> Iterator[list[Candidate]]:
        if self.tagging:
            self._retry(attempts, needs_tag, self.settings)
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
            attempt.candidates = [
                *attempt.candidates,
                best._replace(text=mended.text, warning=mended.warning),
            ]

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


@dataclass
class OneRegister:
    """Leaves the register to the model, but has the sentences of each text agree on it.

    Only the sentences that disagree are searched again.
    """

    search: Search
    tagging: Tagging | None
    markers: Markers
    preferred: Register | None
    settings: TranslateSettings
    # By text and sentence. A sentence comes again, alone, if it has lost a placeholder or term.
    _settled: dict[int, dict[int, Address]] = field(default_factory=dict)

    def __call__(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        attempts = list(map(_Attempt, tasks, self.search(tasks, self.settings)))
        texts: dict[int, list[_Attempt]] = defaultdict(list)
        for attempt in attempts:
            texts[attempt.task.text_number].append(attempt)
        if texts and self._settled.keys().isdisjoint(texts):  # the last batch is done
            self._settled.clear()
        for task in tasks:
            self._settled.setdefault(task.text_number, {}).pop(task.number, None)
        choices = {text: self._choices(text, sentences) for text, sentences in texts.items()}
        self._agree(texts, choices)
        self._note(attempts)
        for text, sentences in texts.items():
            self._drop_mixing_candidates(text, sentences)
        return (attempt.candidates for attempt in attempts)

    def _choices(self, text: int, sentences: list[_Attempt]) -> Sequence[Register]:
        """Return the registers to try for a text, best first, or none if it may stay as it is."""
        addresses = [self._address(attempt) for attempt in sentences]
        fixed = self.preferred or _prevailing(self._settled[text].values())
        register = fixed or _prevailing(addresses)
        if not register or not any(address.has(opposite(register)) for address in addresses):
            return []
        return [register] if fixed else [register, opposite(register)]

    def _agree(
        self, texts: dict[int, list[_Attempt]], choices: dict[int, Sequence[Register]]
    ) -> None:
        """Give each text its first choice, or its second if more sentences can have that."""
        mended = self._mended(texts, {text: one[0] for text, one in choices.items() if one})
        second = {
            text: choices[text][1]
            for text, sentences in mended.items()
            if choices[text][1:] and self._misses(sentences, choices[text][0])
        }
        for text, sentences in self._mended(texts, second).items():
            if self._misses(sentences, second[text]) < self._misses(mended[text], choices[text][0]):
                mended[text] = sentences
        for text, sentences in mended.items():
            for old, new in zip(texts[text], sentences, strict=True):
                old.candidates = new.candidates

    def _mended(
        self, texts: dict[int, list[_Attempt]], registers: dict[int, Register]
    ) -> dict[int, list[_Attempt]]:
        """Return copies of the texts that `registers` names, each put into its register."""
        copies = {text: [replace(attempt) for attempt in texts[text]] for text in registers}
        for register in REGISTERS:
            wrong = [
                attempt
                for text, sentences in copies.items()
                for attempt in sentences
                if registers[text] == register and self._address(attempt).has(opposite(register))
            ]
            control = RegisterControl(
                self.search, self.tagging, self.markers, register, self.settings
            )
            for attempt, found in zip(wrong, control.mend(wrong, lambda _: True), strict=True):
                attempt.candidates = found
        return copies

    def _misses(self, sentences: list[_Attempt], register: Register) -> int:
        return sum(self._address(attempt).has(opposite(register)) for attempt in sentences)

    def _note(self, attempts: list[_Attempt]) -> None:
        for attempt in attempts:
            if (address := self._address(attempt)).formal or address.informal:
                self._settled[attempt.task.text_number][attempt.task.number] = address

    def _drop_mixing_candidates(self, text: int, sentences: list[_Attempt]) -> None:
        """A later candidate may yet be chosen, or become an alternative."""
        settled = self._settled[text]
        if not (register := self.preferred or _prevailing(settled.values())):
            return
        for attempt in sentences:
            if self.preferred or len(settled) > (attempt.task.number in settled):
                best, *others = attempt.candidates
                attempt.candidates = [best] + [
                    other
                    for other in others
                    if not self.markers.find(other.text, attempt.task.text).has(opposite(register))
                ]

    def _address(self, attempt: _Attempt) -> Address:
        return self.markers.find(attempt.candidates[0].text, attempt.task.text)
