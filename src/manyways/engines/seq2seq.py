"""The engine of encoder-decoder models. It turns text into token ids for a backend, and back."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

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
from manyways.models.tokenizer import Tokenizer
from manyways.networks.search import Hypothesis
from manyways.text.languages import Languages
from manyways.text.truecase import Recased, Truecaser

Attention = list[list[float]]  # for each target token, its weight on each source token

LACK_OF_MEMORY = "Try a smaller beam, or --set batch_tokens=512."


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

    def attention(
        self, requests: Sequence[Request], targets: Sequence[Hypothesis]
    ) -> list[Attention]:
        """Return the cross-attention of one target for each request."""


class Seq2SeqEngine(Engine):
    def __init__(
        self, backend: Backend, tokenizer: Tokenizer, languages: Languages, max_source_tokens: int
    ) -> None:
        self.backend, self.tokenizer, self.languages = backend, tokenizer, languages
        self.vocabulary = SubwordVocabulary(tokenizer, languages.source, max_source_tokens)
        tagging = tokenizer.tagging
        self.capabilities = Capabilities(
            sampling=backend.sampling,
            alignment=True,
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
        requests = list(map(self._encode, segments))
        return list(map(self._decode, requests, self.backend.generate(requests, settings)))

    def steps(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        requests = list(map(self._encode, segments))
        for finished in self.backend.steps(requests, settings):
            yield {row: self._decode(requests[row], beam) for row, beam in finished.items()}

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        """Sum the cross-attention over the tokens of each word."""
        tokenizer = self.tokenizer
        requests = [Request(tokenizer.encode_source(source.text)) for source, _ in pairs]
        targets = [Hypothesis(tokenizer.encode_target(target.text), 0) for _, target in pairs]
        attention = map(np.array, self.backend.attention(requests, targets))
        matrices = []
        for (source, target), by_token in zip(pairs, attention, strict=True):
            rows = _tokens_of_words(target, tokenizer.encode_target, by_token.shape[0])
            columns = _tokens_of_words(source, tokenizer.encode_source, by_token.shape[1])
            matrices.append(rows @ by_token @ columns.T)
        return matrices

    def _encode(self, segment: SourceSegment) -> Request:
        return Request(
            self.tokenizer.encode_source(segment.text, segment.register, rewrite=segment.rewrite),
            self.tokenizer.target_prefix(segment.register),
            segment.seed,
        )

    def _decode(self, request: Request, beam: list[Hypothesis]) -> list[Candidate]:
        return [
            Candidate(
                self.tokenizer.decode(tokens),
                log_prob,
                len(tokens),
                cut_off=len(tokens) >= request.max_length,
                has_gap=self.tokenizer.has_gap(tokens),
            )
            for tokens, log_prob in beam
        ]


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
