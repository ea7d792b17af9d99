"""The engine of encoder-decoder models. It turns text into token ids for a backend, and back."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from manyways.engines.protocol import (
    Candidate,
    Capabilities,
    Engine,
    Matrix,
    Sampling,
    SearchSettings,
    SourceSegment,
    SourceVocabulary,
    Steps,
    Words,
)
from manyways.errors import InputError, JobError
from manyways.models.protocol import Hypothesis, run_to_end
from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages
from manyways.text.truecase import Recased, Truecaser

T = TypeVar("T")
Attention = list[list[float]]  # for each target token, its weight on each source token

# Neither torch on a CPU nor CTranslate2 has a class for this error.
_OUT_OF_MEMORY = re.compile("out of memory|CPUAllocator|ALLOC_FAILED|failed to allocate", re.I)
_BEAM_AFTER_A_WORD = 2  # with which a sentence is finished after each of the other words


class Request(NamedTuple):
    source: list[int]
    prefix: Sequence[int] = ()  # target tokens that every hypothesis starts with
    seed: int = 0

    @property
    def max_length(self) -> int:
        return len(self.prefix) + 3 * len(self.source) + 10


class Backend(Protocol):
    """What runs the network: torch or CTranslate2."""

    @property
    def sampling(self) -> Sampling | None:
        """How to draw alternatives, or None if a draw cannot be repeated."""

    def check(self, settings: SearchSettings) -> None:
        """Raise InputError if the model cannot sample as the user's `settings` ask."""

    def generate(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        """Return each request's beam, best first, or its one sample if `settings.sample` is set."""

    def steps(
        self, requests: Sequence[Request], settings: SearchSettings
    ) -> Steps[list[Hypothesis]]:
        """Do what `generate` does, a short step at a time. Other searches may run in between."""

    def next_tokens(self, request: Request, count: int) -> list[int]:
        """Return the likeliest tokens after the request's prefix, best first."""

    def score(self, requests: Sequence[Request], targets: Sequence[Hypothesis]) -> list[float]:
        """Return the log-probability of one target for each request, given its prefix."""

    def attention(
        self, requests: Sequence[Request], targets: Sequence[Hypothesis]
    ) -> list[Attention]:
        """Return the cross-attention of one target for each request."""


class Seq2SeqEngine(Engine):
    def __init__(
        self,
        backend: Backend,
        tokenizer: Tokenizer,
        languages: Languages,
        max_source_tokens: int,
        name: str = "",
    ) -> None:
        self.backend, self.tokenizer, self.languages = backend, tokenizer, languages
        self.name = name
        self.vocabulary = SubwordVocabulary(tokenizer, languages.source, max_source_tokens)
        tagging = tokenizer.tagging
        self.capabilities = Capabilities(
            sampling=backend.sampling,
            alignment=True,
            prefix=True,
            scoring=hasattr(backend, "score"),
            formality=bool(tagging),
            restyle=bool(tagging and tagging.rewrites),
            address_only=bool(tagging and tagging.address_only),
            is_pretrained=tokenizer.is_pretrained,
        )

    def check(self, settings: SearchSettings) -> None:
        self.backend.check(settings)

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        if any(segment.other_words for segment in segments):
            return run_to_end(self.steps(segments, settings))
        requests = list(map(self._encode, segments))
        return list(
            map(self._decode, segments, requests, self.backend.generate(requests, settings))
        )

    def steps(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        rows = [row for row, segment in enumerate(segments) if not segment.other_words]
        requests = [self._encode(segments[row]) for row in rows]
        for finished in self.backend.steps(requests, settings):
            yield {
                rows[at]: self._decode(segments[rows[at]], requests[at], beam)
                for at, beam in finished.items()
            }
        for row, segment in enumerate(segments):
            if segment.other_words:
                yield from self._other_words(row, segment, settings)

    def score(self, pairs: Sequence[tuple[SourceSegment, str]]) -> list[float]:
        requests = [self._encode(segment._replace(prefix="")) for segment, _ in pairs]
        targets = [
            Hypothesis(self.tokenizer.encode_target(text, segment.register), 0)
            for segment, text in pairs
        ]
        return _force(self.backend.score, requests, targets)

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        """Sum the cross-attention over the tokens of each word."""
        tokenizer = self.tokenizer
        requests = [Request(tokenizer.encode_source(source.text)) for source, _ in pairs]
        targets = [Hypothesis(tokenizer.encode_target(target.text), 0) for _, target in pairs]
        attention = map(np.array, _force(self.backend.attention, requests, targets))
        matrices = []
        for (source, target), by_token in zip(pairs, attention, strict=True):
            rows = _tokens_of_words(target, tokenizer.encode_target, by_token.shape[0])
            columns = _tokens_of_words(source, tokenizer.encode_source, by_token.shape[1])
            matrices.append(rows @ by_token @ columns.T)
        return matrices

    def _other_words(
        self, row: int, segment: SourceSegment, settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        """Finish the sentence after each likely next token. The likeliest word comes first."""
        request, tokenizer = self._encode(segment), self.tokenizer
        given = len(tokenizer.decode(request.prefix))

        def opens_word(token: int) -> bool:
            added = tokenizer.decode([*request.prefix, token])[given:]
            return not (given and segment.prefix[-1].isspace() and added[:1].isalnum())

        likely = self.backend.next_tokens(request, 3 * settings.beam)
        allowed = (one for one in likely if one != tokenizer.end and one not in tokenizer.banned)
        branches = [
            request._replace(prefix=[*request.prefix, token])
            for token in itertools.islice(filter(opens_word, allowed), settings.beam + 2)
        ] or [request]
        narrow = settings.model_copy(update={"beam": _BEAM_AFTER_A_WORD, "sample": None})
        beams: dict[int, list[Hypothesis]] = {}
        for finished in self.backend.steps(branches, narrow):
            beams |= finished
            yield {}
        best = [beams[at][0] for at in range(len(branches))]
        log_probs = _force(self.backend.score, [request] * len(best), best)  # with the token's own
        by_word: dict[str, Candidate] = {}
        for (tokens, _), log_prob in zip(best, log_probs, strict=True):
            (found,) = self._decode(segment, request, [Hypothesis(tokens, log_prob)])
            by_word.setdefault("".join(found.text[len(segment.prefix) :].split()[:1]), found)
        yield {row: list(by_word.values())[: settings.beam]}

    def _encode(self, segment: SourceSegment) -> Request:
        tokenizer, register = self.tokenizer, segment.register
        prefix = tokenizer.target_prefix(register)
        if segment.prefix.strip():
            prefix = tokenizer.encode_target(segment.prefix, register)[:-1]
            if len(prefix) > 3 * self.vocabulary.max_tokens:
                raise InputError("The start of the translation is too long to go on from.")
        source = tokenizer.encode_source(segment.text, register, rewrite=segment.rewrite)
        return Request(source, prefix, segment.seed)

    def _decode(
        self, segment: SourceSegment, request: Request, beam: list[Hypothesis]
    ) -> list[Candidate]:
        """The tokens of a prefix count neither in a candidate's length nor in its probability."""
        given = len(request.prefix)
        return [
            Candidate(
                self._text(segment.prefix, tokens, given),
                log_prob,
                len(tokens) - given,
                cut_off=len(tokens) >= request.max_length,
                has_gap=self.tokenizer.has_gap(tokens[given:]),
            )
            for tokens, log_prob in beam
        ]

    def _text(self, prefix: str, tokens: list[int], given: int) -> str:
        """Keep a prefix as it was written, though the tokenizer may lack some of its letters."""
        whole = self.tokenizer.decode(tokens)
        if not prefix.strip():
            return prefix + whole
        rest = self.tokenizer.decode(tokens[given:])
        is_spaced = whole.removesuffix(rest)[-1:].isspace() and not prefix[-1].isspace()
        return prefix + " " * is_spaced + rest


def check_latents(settings: SearchSettings, factors: int) -> None:
    """Refuse what a model with so many latent `factors` cannot sample."""
    if settings.sample == "latent" and not factors:
        raise InputError(
            "This model has no latent variables to sample. "
            "Use --sample words, or train one with --latent word."
        )
    check_factor(settings.factor, factors)
    samples_latents = settings.sample == "latent" if settings.sample else settings.alternatives
    if settings.factor and not samples_latents:
        raise InputError(
            "Setting factor: it applies only to latent samples. "
            "Use --sample latent, or --alternatives without --sample."
        )


def check_factor(factor: int | None, count: int) -> None:
    if factor is None or factor <= count:
        return
    if count > 1:
        has = f"{count} latent factors. Choose from 1 to {count}"
    else:
        has = "one latent factor" if count else "no latent variables"
        has += f". Train one with --latent word --set model.latent_factors={max(factor, 2)}"
    raise InputError(f"There is no factor {factor} to sample: this model has {has}.")


def halving(search: Callable[[list[int]], Steps[T]], rows: list[int]) -> Steps[T]:
    """Search `rows` as one batch. If memory runs out, search the unfinished ones in halves."""
    done: set[int] = set()
    try:
        for finished in search(rows):
            done.update(finished)
            yield finished
        return
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        if len(rows) == 1:
            raise JobError("Out of memory. Try a smaller beam, or a smaller model.") from error
    # Only here is the error gone, and with it the tensors that its traceback held.
    left = [row for row in rows if row not in done]
    for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
        yield from halving(search, half)


def _force(
    run: Callable[[list[Request], list[Hypothesis]], list[T]],
    requests: Sequence[Request],
    targets: Sequence[Hypothesis],
) -> list[T]:
    """Read given targets in one pass, or in halves if memory runs out."""

    def read(rows: list[int]) -> Steps[T]:
        results = run([requests[row] for row in rows], [targets[row] for row in rows])
        yield dict(zip(rows, results, strict=True))

    return run_to_end(halving(read, list(range(len(requests))))) if requests else []


class SubwordVocabulary(SourceVocabulary):
    def __init__(self, tokenizer: Tokenizer, language: str, max_tokens: int) -> None:
        self.stand_ins, self.max_tokens = tokenizer.stand_ins, max_tokens
        self._tokenizer = tokenizer
        self._ranks = functools.lru_cache(maxsize=10_000)(tokenizer.ranks)
        self._truecaser = Truecaser(self._ranks, language)

    def count_tokens(self, sentence: str) -> int:
        return len(self._tokenizer.encode_source(sentence))

    def count_subwords(self, word: str) -> int:
        return len(self._ranks(word))

    def knows(self, text: str) -> bool:
        return self._tokenizer.knows(text)

    def truecase(self, sentence: str) -> list[Recased]:
        return self._truecaser.changes(sentence)


def _tokens_of_words(words: Words, encode: Callable[[str], list[int]], tokens: int) -> Matrix:
    """(words, tokens). Encoding each prefix of the text finds offsets for any tokenizer."""
    ends = [len(encode(words.text[:end])) - 1 for end in (0, *(end for _, end in words.spans))]
    matrix = np.zeros((len(words.spans), tokens))
    for row, (start, end) in zip(matrix, itertools.pairwise(ends), strict=True):
        row[max(min(start, end - 1), 0) : end] = 1  # two words may share a token
    return matrix
