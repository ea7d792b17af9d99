"""Asking an engine for enough candidates to choose a translation and its alternatives."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manyways.engines.torch import Engine, Request
from manyways.models.tokenizer import Tokenizer
from manyways.networks.search import Hypothesis
from manyways.text.languages import Register
from manyways.translation.candidates import Candidate
from manyways.translation.settings import TranslateSettings

_PER_ALTERNATIVE = 3  # candidates from the beam, and as many again from samples
_MAX_HYPOTHESES = 10_000  # held at once
_WIDE_BEAM = 16


class Task(NamedTuple):
    """A sentence, and what the model is to do with it."""

    text: str
    number: int  # its place in the input
    register: Register | None = None
    rewrite: bool = False
    text_number: int = 0  # the place in the input of the text that holds the sentence


Search = Callable[[Sequence[Task], TranslateSettings], Iterator[list[Candidate]]]


def widened(settings: TranslateSettings) -> TranslateSettings:
    """Return the settings of a second try, for the few sentences that had no good candidate."""
    return settings.model_copy(update={"beam": max(settings.beam, _WIDE_BEAM), "sample": None})


def gather(
    engine: Engine, tokenizer: Tokenizer, tasks: Sequence[Task], settings: TranslateSettings
) -> Iterator[list[Candidate]]:
    """Yield each sentence's candidates. Those of the search that was asked for come first."""
    step = _MAX_HYPOTHESES // (settings.beam + 2 * _PER_ALTERNATIVE * settings.alternatives)
    for start in range(0, len(tasks), step):
        requests = [
            # A sample differs each time its sentence comes; alternatives depend on the text alone.
            Request(
                tokenizer.encode_source(task.text, task.register, rewrite=task.rewrite),
                tokenizer.target_prefix(task.register),
                _seed(settings.seed, task.number if settings.sample else task.text),
            )
            for task in tasks[start : start + step]
        ]
        for request, *found in zip(requests, *_searches(engine, requests, settings), strict=True):
            yield [_candidate(one, request, tokenizer) for search in found for one in search]


def _candidate(hypothesis: Hypothesis, request: Request, tokenizer: Tokenizer) -> Candidate:
    tokens, log_prob = hypothesis
    cut_off = len(tokens) >= request.max_length
    has_gap = tokenizer.has_gap(tokens)
    return Candidate(tokenizer.decode(tokens), log_prob, len(tokens), cut_off, has_gap=has_gap)


def _searches(
    engine: Engine, requests: list[Request], settings: TranslateSettings
) -> Iterator[list[list[Hypothesis]]]:
    yield engine.generate(requests, settings)
    if not (extra := _PER_ALTERNATIVE * settings.alternatives):
        return
    if not settings.sample:
        # A search of its own, so that asking for alternatives leaves the translation as it was.
        width = extra if engine.sampling else 2 * extra
        if width > settings.beam:
            yield engine.generate(requests, settings.model_copy(update={"beam": width}))
        if not engine.sampling:
            return
        settings = settings.model_copy(update={"sample": engine.sampling})
    draws = [one._replace(seed=_seed(one.seed, draw)) for one in requests for draw in range(extra)]
    samples = [found[0] for found in engine.generate(draws, settings)]
    yield [samples[start : start + extra] for start in range(0, len(samples), extra)]


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest())
