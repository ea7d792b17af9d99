"""Translating into one register, asked for or not, and checking that each sentence is in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from manyways.engines.protocol import Candidate, Engine
from manyways.errors import InputError
from manyways.formality.markers import Address, Markers, markers_for
from manyways.formality.rewriter import Rewriter, rewriter_for
from manyways.text.languages import REGISTERS, Languages, Register, opposite
from manyways.text.prose import blank_markup
from manyways.translation.candidates import PlainSearch, Search, Task, generate
from manyways.translation.restyler import Restyler, RulesOnly
from manyways.translation.settings import TranslateSettings
from manyways.translation.streams import yield_point

_WIDE_BEAM = 16  # of a second try, for the few sentences that had no good candidate


def translation_search(
    engine: Engine, languages: Languages, settings: TranslateSettings, preferred: Register | None
) -> Search:
    """Pick the search that gives `settings.formality`, or else one register for each text."""
    register, has_switch = settings.formality, engine.capabilities.formality
    markers = markers_for(languages.target, languages.source)
    rewriter = rewriter_for(languages.target, languages.source)
    if register is None:
        if markers and settings.check_formality and (has_switch or settings.rerank is not False):
            return ConsistentRegister(engine, markers, preferred, settings, rewriter)
        return PlainSearch(engine, settings, preferred if has_switch else None)
    may_rerank = markers and settings.rerank is None and engine.capabilities.is_pretrained
    if not (takes_formality(engine, settings.rerank) or may_rerank):
        reranking = "--set rerank=true" if markers else "--format nbest and manyways rerank"
        raise InputError(
            "This model has no formality switch. Teach it one: manyways train CORPUS "
            f"--formality --from MODEL --out DIR. Or pick from its candidates: {reranking}."
        )
    if markers and (settings.check_formality or not has_switch):
        return RequiredRegister(engine, markers, register, settings, rewriter)
    return PlainSearch(engine, settings, register)


def takes_formality(engine: Engine, rerank: bool | None) -> bool:
    """Tell whether a register can be promised: by the model, by a rewriter, or on request."""
    target = engine.languages.target
    if engine.capabilities.formality or (rerank and markers_for(target)):
        return True
    return rerank is None and rewriter_for(target) is not None


def restyling_engine(engine: Engine) -> Engine:
    """A model that cannot rewrite is left out, so that its vocabulary does not limit the rules."""
    target = engine.languages.target
    return RulesOnly(target) if rewriter_for(target) and not engine.capabilities.restyle else engine


def restyling_search(
    engine: Engine, language: str, settings: TranslateSettings, register: Register
) -> Search:
    """Pick the search that rewrites text of the target `language` into a register."""
    can, rewriter = engine.capabilities, rewriter_for(language)
    if rewriter and not can.restyle:
        return Restyler(engine, rewriter.markers, register, (), rewriter)
    if not can.restyle:
        raise InputError(
            "This model has not learnt to rewrite. Teach it: manyways train CORPUS "
            "--formality --rewrites PAIRS --from MODEL --out DIR."
        )
    markers = markers_for(language)
    if markers and can.address_only and settings.check_formality:
        return Restyler(engine, markers, register, (settings, _widen(settings)), rewriter)
    return PlainSearch(engine, settings, register, rewrite=True)


def register_of(pairs: Iterable[tuple[str, str]], languages: Languages) -> Register | None:
    """Return the register of most of these (source, translation) pairs, if any has one.

    Sources that say "you" decide, if any do, since many a label only looks like an imperative.
    """
    if not (markers := markers_for(languages.target, languages.source)):
        return None
    addresses: dict[bool, list[Address]] = {True: [], False: []}
    for pair in pairs:
        source, text = (" ".join(blank_markup(side).split()) for side in pair)
        if (address := markers.find(text, source)).formal or address.informal:
            addresses[markers.source_says_you(source)].append(address)
    return _majority(addresses[True] or addresses[False])


@dataclass
class _Attempt:
    task: Task  # as it was last put to the engine
    candidates: list[Candidate]

    def address(self, markers: Markers, candidate: Candidate | None = None) -> Address:
        """Tell how a candidate, or else the best one, addresses its reader."""
        yield_point()
        return markers.find((candidate or self.candidates[0]).text, self.task.text)


@dataclass(frozen=True)
class RequiredRegister:
    """A search for candidates in `register`.

    The engine is asked for it if it has the switch. What misses is rewritten by rule where the
    language has a rewriter, and what still misses is searched again.
    """

    engine: Engine
    markers: Markers
    register: Register
    settings: TranslateSettings
    rewriter: Rewriter | None = None

    def find(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        asked = [self._tag(task) if self._needs_tag(task) else task for task in tasks]
        attempts = list(map(_Attempt, asked, generate(self.engine, asked, self.settings)))
        if self.engine.capabilities.formality:
            self._retry(list(filter(self._addresses_without_tag, attempts)), self.settings)
        return self.mend(attempts)

    def mend(self, attempts: list[_Attempt]) -> Iterator[list[Candidate]]:
        """Put the candidates into the register, by the cheapest means that works."""
        for attempt in attempts:
            self._rewrite(attempt)
        if self.engine.capabilities.formality:
            wrong = (one for one in attempts if self._is_wrong(one, one.candidates[0]))
            self._retry([one for one in wrong if not one.task.register], self.settings)
        missed = list(filter(self._has_missed, attempts))
        if self.engine.capabilities.restyle:  # this mends far more than a wide beam does
            self._add_restyled(missed)
        else:
            self._retry(missed, _widen(self.settings))
        return map(self._select, attempts)

    def _tag(self, task: Task) -> Task:
        return task._replace(register=self.register) if self.engine.capabilities.formality else task

    def _needs_tag(self, task: Task) -> bool:
        """Most sentences address nobody. Without a tag they come out as they always would."""
        yield_point()
        address_only = self.engine.capabilities.address_only
        return not address_only or self.markers.source_addresses(task.text) is not False

    def _retry(self, attempts: list[_Attempt], settings: TranslateSettings) -> None:
        tasks = [self._tag(attempt.task) for attempt in attempts]
        found = generate(self.engine, tasks, settings)
        for attempt, task, candidates in zip(attempts, tasks, found, strict=True):
            attempt.task, attempt.candidates = task, candidates
            self._rewrite(attempt)

    def _rewrite(self, attempt: _Attempt) -> None:
        """Rewrite each candidate. One that the rules are sure of goes before one they doubt."""
        if not self.rewriter:
            return
        rewritten: dict[str, Candidate] = {}
        for candidate in attempt.candidates:
            # What the model was asked for is trusted, unless it is plainly wrong.
            if not attempt.task.register or self._is_wrong(attempt, candidate):
                yield_point()
                new = self.rewriter.rewrite(candidate.text, self.register, attempt.task.text)
                candidate = candidate._replace(
                    text=new.text, warning=new.warning or candidate.warning
                )
            if candidate.text not in rewritten or not candidate.warning:
                first = rewritten.get(candidate.text, candidate)
                rewritten[candidate.text] = first._replace(warning=candidate.warning)
        is_doubted = next(iter(rewritten.values())).warning != attempt.candidates[0].warning
        attempt.candidates = list(rewritten.values())
        if is_doubted and (sure := [one for one in self._in_register(attempt) if not one.warning]):
            attempt.candidates = list(dict.fromkeys([*sure, *attempt.candidates]))

    def _addresses_without_tag(self, attempt: _Attempt) -> bool:
        """Tell whether a translation addresses its reader, though its source seemed not to."""
        if attempt.task.register:
            return False
        # It is also read without its source, in which an imperative may have gone unnoticed.
        alone = self.markers.find(attempt.candidates[0].text).register
        return attempt.address(self.markers).kind != "nobody" or bool(alone)

    def _has_missed(self, attempt: _Attempt) -> bool:
        return self._is_wrong(attempt, attempt.candidates[0]) and not self._in_register(attempt)

    def _add_restyled(self, attempts: list[_Attempt]) -> None:
        settings = self.settings.model_copy(update={"sample": None, "alternatives": 0})
        restyler = Restyler(self.engine, self.markers, self.register, [settings])
        results = restyler.find([Task(attempt.candidates[0].text) for attempt in attempts])
        for attempt, (restyled,) in zip(attempts, results, strict=True):
            mended = attempt.candidates[0]._replace(text=restyled.text, warning=restyled.warning)
            attempt.candidates = [*attempt.candidates, mended]

    def _select(self, attempt: _Attempt) -> list[Candidate]:
        best, *others = attempt.candidates
        address = attempt.address(self.markers)
        if address.has(opposite(self.register)):
            found = "mixed" if address.kind == "mixed" else opposite(self.register)
            warning = f"No {self.register} translation was found; this one is {found}."
            return self._in_register(attempt) or [best._replace(warning=warning)]
        if address.plural:
            return self._in_register(attempt)
        return [best, *(one for one in others if not self._is_wrong(attempt, one))]

    def _in_register(self, attempt: _Attempt) -> list[Candidate]:
        """Return the candidates in the register, with du before an unprompted ihr."""
        read = [(one, attempt.address(self.markers, one)) for one in attempt.candidates]
        ranked = sorted(read, key=lambda pair: pair[1].plural)
        return [one for one, address in ranked if address.register == self.register]

    def _is_wrong(self, attempt: _Attempt, candidate: Candidate) -> bool:
        return attempt.address(self.markers, candidate).has(opposite(self.register))


@dataclass
class ConsistentRegister:
    """A search that leaves the register to the model, but makes a text's sentences agree on it.

    Only the sentences that disagree are rewritten, or searched again.
    """

    engine: Engine
    markers: Markers
    preferred: Register | None
    settings: TranslateSettings
    rewriter: Rewriter | None = None
    # By text and sentence. A sentence comes again, alone, if it has lost a placeholder or term.
    _settled: dict[int, dict[int, Address]] = field(default_factory=dict)

    def find(self, tasks: Sequence[Task]) -> Iterator[list[Candidate]]:
        attempts = list(map(_Attempt, tasks, generate(self.engine, tasks, self.settings)))
        texts: dict[int, list[_Attempt]] = defaultdict(list)
        for attempt in attempts:
            texts[attempt.task.text_number].append(attempt)
        if texts and self._settled.keys().isdisjoint(texts):  # the last batch is done
            self._settled.clear()
        for task in tasks:
            self._settled.setdefault(task.text_number, {}).pop(task.number, None)
        choices = {
            text: self._registers_to_try(text, sentences) for text, sentences in texts.items()
        }
        self._agree(texts, choices)
        self._record(attempts)
        for text, sentences in texts.items():
            self._drop_mixing_candidates(text, sentences)
        return (attempt.candidates for attempt in attempts)

    def _registers_to_try(self, text: int, sentences: list[_Attempt]) -> Sequence[Register]:
        """Return the registers to try for a text, best first, or none if it may stay as it is."""
        addresses = [attempt.address(self.markers) for attempt in sentences]
        fixed = self.preferred or _majority(self._settled[text].values())
        register = fixed or _majority(addresses)
        if not register or not any(address.has(opposite(register)) for address in addresses):
            return []
        return [register] if fixed else [register, opposite(register)]

    def _agree(
        self, texts: dict[int, list[_Attempt]], choices: dict[int, Sequence[Register]]
    ) -> None:
        """Give each text its first choice, or its second if more sentences can have that."""
        mended = self._mend(texts, {text: one[0] for text, one in choices.items() if one})
        second = {
            text: choices[text][1]
            for text, sentences in mended.items()
            if choices[text][1:] and self._count_misses(sentences, choices[text][0])
        }
        for text, sentences in self._mend(texts, second).items():
            if self._count_misses(sentences, second[text]) < self._count_misses(
                mended[text], choices[text][0]
            ):
                mended[text] = sentences
        for text, sentences in mended.items():
            for old, new in zip(texts[text], sentences, strict=True):
                old.candidates = new.candidates

    def _mend(
        self, texts: dict[int, list[_Attempt]], registers: dict[int, Register]
    ) -> dict[int, list[_Attempt]]:
        """Return copies of the texts that `registers` names, each put into its register."""
        copies = {text: [replace(attempt) for attempt in texts[text]] for text in registers}
        for register in REGISTERS:
            wrong = [
                attempt
                for text, sentences in copies.items()
                for attempt in sentences
                if registers[text] == register
                and attempt.address(self.markers).has(opposite(register))
            ]
            search = RequiredRegister(
                self.engine, self.markers, register, self.settings, self.rewriter
            )
            for attempt, found in zip(wrong, search.mend(wrong), strict=True):
                attempt.candidates = found
        return copies

    def _count_misses(self, sentences: list[_Attempt], register: Register) -> int:
        return sum(attempt.address(self.markers).has(opposite(register)) for attempt in sentences)

    def _record(self, attempts: list[_Attempt]) -> None:
        for attempt in attempts:
            if (address := attempt.address(self.markers)).formal or address.informal:
                self._settled[attempt.task.text_number][attempt.task.number] = address

    def _drop_mixing_candidates(self, text: int, sentences: list[_Attempt]) -> None:
        """Drop those in the other register, lest one be chosen or become an alternative."""
        settled = self._settled[text]
        if not (register := self.preferred or _majority(settled.values())):
            return
        for attempt in sentences:
            if self.preferred or len(settled) > (attempt.task.number in settled):
                best, *others = attempt.candidates
                attempt.candidates = [best] + [
                    other
                    for other in others
                    if not attempt.address(self.markers, other).has(opposite(register))
                ]


def _majority(addresses: Iterable[Address]) -> Register | None:
    """Return the register that more of them have. A tie is formal, which offends nobody."""
    counts = Counter(register for one in addresses for register in REGISTERS if one.has(register))
    return max(REGISTERS, key=counts.__getitem__) if counts else None


def _widen(settings: TranslateSettings) -> TranslateSettings:
    return settings.model_copy(update={"beam": max(settings.beam, _WIDE_BEAM), "sample": None})
