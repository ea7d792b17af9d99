"""The engine of LLMs: it prompts one, finds the translation in its answer, and asks again."""

import itertools
from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from manyways.engines.llm.answers import ORDERS, doubt, extract, gives_orders
from manyways.engines.llm.prompt import Prompt, defused, prompt_for
from manyways.engines.protocol import (
    Candidate,
    Capabilities,
    Engine,
    SearchSettings,
    SourceSegment,
    Steps,
)
from manyways.errors import InputError
from manyways.models.families import writing_of
from manyways.rules.registry import check_candidate
from manyways.text.languages import Languages

_BATCH = 32  # texts; a few for each concurrent request
_RETRY_TEMPERATURE = 0.7
_MOST_SAMPLES = 4  # that stand in for a wide beam
_SPARE_TOKENS = 48  # for a preamble
_REMEMBERED = 10_000  # replies
_EMPTY = "The model gave no translation, so the text was left as it is."


class ChatRequest(NamedTuple):
    prompt: str
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0


class Reply(NamedTuple):
    text: str
    tokens: Sequence[tuple[str, float]] = ()  # with their log-probabilities, if those are known
    cut_off: bool = False


class Chat(Protocol):
    """What runs the model: a server, or transformers."""

    name: str
    has_own_prompt: bool  # it takes the bare text, and no instructions

    def model(self, settings: SearchSettings) -> str:
        """Return the model's own name, for which a server may have to be asked."""

    def steps(self, requests: Sequence[ChatRequest], settings: SearchSettings) -> Steps[Reply]:
        """Answer each request, in any order."""


def require_languages(name: str, languages: Languages | None) -> Languages:
    if languages is None:
        raise InputError(f"Model {name} is an LLM, so it needs a pair. Give --langs, as en-de.")
    return languages


class LLMEngine(Engine):
    """An LLM has no beam. It gives its likeliest answer, and samples where more are wanted."""

    max_batch = _BATCH

    def __init__(self, chat: Chat, languages: Languages) -> None:
        self._chat, self.languages, self.name = chat, languages, chat.name
        heeds = not chat.has_own_prompt
        self.capabilities = Capabilities("words", formality=heeds, context=heeds, tags=True)
        self._prompts: dict[str, Prompt] = {}
        self._replies: dict[ChatRequest, Reply] = {}

    def check(self, settings: SearchSettings) -> None:
        super().check(settings)
        if settings.prompt and self._chat.has_own_prompt:
            raise InputError(
                f"Model {self.name} takes only its own prompt. Leave out that setting."
            )
        if settings.prompt:
            self._prompt(settings.prompt)

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        found = {row: beam for step in self.steps(segments, settings) for row, beam in step.items()}
        return [found[row] for row in range(len(segments))]

    def steps(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        requests = [self._request(segment, settings) for segment in segments]
        replies = yield from self._ask(requests, settings)
        beams = [[self._candidate(*one)] for one in zip(segments, replies, strict=True)]
        retries = [
            (row, requests[row]._replace(temperature=_RETRY_TEMPERATURE, seed=segment.seed + draw))
            for row, segment in enumerate(segments)
            for draw in range(self._count_samples(segment, beams[row][0], settings))
        ]
        replies = yield from self._ask([request for _, request in retries], settings)
        for (row, _), reply in zip(retries, replies, strict=True):
            beams[row].append(self._candidate(segments[row], reply))
        yield {row: _ranked(beam, segments[row]) for row, beam in enumerate(beams)}

    def _prompt(self, name: str) -> Prompt:
        if name not in self._prompts:
            self._prompts[name] = Prompt(name, self.languages)
        return self._prompts[name]

    def _request(self, segment: SourceSegment, settings: SearchSettings) -> ChatRequest:
        prompt = self._prompt(settings.prompt or prompt_for(self._chat.model(settings)))
        text = defused(segment.text) if self._chat.has_own_prompt else prompt.fill(segment)
        # Some scripts take a token or two for each letter of an English source.
        growth = 1 if writing_of(self.languages.target)[1] == "Latn" else 3
        request = ChatRequest(text, _SPARE_TOKENS + growth * len(segment.text.encode()))
        if settings.sample:
            return request._replace(temperature=settings.temperature, seed=segment.seed)
        return request

    def _ask(
        self, requests: Sequence[ChatRequest], settings: SearchSettings
    ) -> Generator[dict[int, list[Candidate]], None, list[Reply]]:
        """Take empty steps until every request has a reply. None is made twice."""
        replies = {one: self._replies[one] for one in requests if one in self._replies}
        new = [one for one in dict.fromkeys(requests) if one not in replies]
        for step in self._chat.steps(new, settings) if new else ():
            for row, reply in step.items():
                replies[new[row]] = self._replies[new[row]] = reply
            yield {}
        if len(self._replies) > _REMEMBERED:
            self._replies = dict(itertools.islice(self._replies.items(), _REMEMBERED // 2, None))
        return [replies[request] for request in requests]

    def _candidate(self, segment: SourceSegment, reply: Reply) -> Candidate:
        text, warning = extract(reply.text, segment.text, self.languages)
        if not text:
            return Candidate(segment.text, warning=_EMPTY)
        log_probs = _log_probs_of(text, reply)
        warning = doubt(text, segment.text, self.languages) or warning
        cut_off = reply.cut_off and reply.text.rstrip().endswith(text)
        return Candidate(text, sum(log_probs), len(log_probs), cut_off, warning=warning)

    def _count_samples(
        self, segment: SourceSegment, first: Candidate, settings: SearchSettings
    ) -> int:
        """A faulty answer gets a second try, and a beam wider than usual some more."""
        _, loop, faults = check_candidate(segment.text, first.text, self.languages)
        is_faulty = bool(first.warning or first.cut_off or loop or any(faults.values()))
        wider = 0 if settings.alternatives else settings.beam - SearchSettings().beam
        return min(max(is_faulty, wider), _MOST_SAMPLES, settings.width - 1)


def _ranked(beam: list[Candidate], segment: SourceSegment) -> list[Candidate]:
    """Drop the doubtful answers if there are others, lest they be chosen for a lesser merit."""
    kept = [one for one in beam if not one.warning] or beam
    if gives_orders(segment.text):
        return [one._replace(warning=f"{one.warning} {ORDERS}".lstrip()) for one in kept]
    return kept


def _log_probs_of(text: str, reply: Reply) -> list[float]:
    """Return those of the tokens that spell `text`, or of all if it cannot be found in them."""
    start = "".join(token for token, _ in reply.tokens).rfind(text)
    ends = itertools.accumulate(len(token) for token, _ in reply.tokens)
    return [
        log_prob
        for (token, log_prob), end in zip(reply.tokens, ends, strict=True)
        if start < 0 or (end > start and end - len(token) < start + len(text))
    ]
