"""What an engine does: segments of text go in, and candidate translations come out as text.

A new engine subclasses `Engine` and writes `translate`. Everything else has a default, and the
pipeline does without whatever is not in the engine's `Capabilities`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from manyways.errors import InputError
from manyways.settings import Settings, Verbatim
from manyways.text.languages import Languages, Register
from manyways.text.truecase import Recased
from manyways.text.words import Span

T = TypeVar("T")

Sampling = Literal["latent", "words"]
Matrix = NDArray[np.float64]
# Work that its caller can pause or drop. Each step gives the rows that it finished, by index.
Steps = Iterator[dict[int, T]]

STEP_SECONDS = 0.02  # for which a step waits on work in the background
# How large the work is that a server is stepping, from 0 for the smallest. An engine that works in
# the background keeps the levels apart, so that small work never queues behind large.
work_level: ContextVar[int] = ContextVar("work_level", default=0)
_BYTES_IN_A_TOKEN = 4  # roughly, in most subword vocabularies


class SearchSettings(Settings):
    beam: int = Field(5, ge=1, le=200)
    alternatives: int = Field(0, ge=0, le=100)
    sample: Sampling | None = None
    seed: int | None = Field(None, ge=0)
    temperature: float = Field(1.0, ge=0.01, le=100)  # of word sampling
    latent_temperature: float = Field(0.6, ge=0, le=10)  # scales the priors' deviations
    factor: PositiveInt | None = None  # the one latent factor to sample, counting from 1
    min_p: float = Field(0.02, ge=0, le=1)  # word sampling skips words this far below the best
    batch_tokens: PositiveInt | None = None  # source tokens in a batch, times the beam
    prompt: Verbatim | None = None  # for an LLM: a packaged prompt's name, or a template's path
    concurrency: int = Field(4, ge=1, le=256)  # requests to an LLM's server at once
    timeout: float = Field(120, gt=0, le=86_400)  # seconds for each of them
    retries: int = Field(3, ge=0, le=20)

    @property
    def width(self) -> int:
        """How many candidates a search keeps for each segment."""
        return 1 if self.sample else self.beam


class Context(NamedTuple):
    """What is known of a text beside its words. It guides a translation, and is not translated."""

    notes: tuple[str, ...] = ()  # a key, a developer's comment, or what a request gives as context
    before: str = ""  # the neighbouring text of the source
    after: str = ""
    examples: tuple[tuple[str, str], ...] = ()  # near matches from a memory, the closest first


class SourceSegment(NamedTuple):
    """A sentence with a stand-in such as `{0}` for each placeholder.

    Its tags are left out or, for an engine with `tags`, written as `<g1>…</g1>`.
    """

    text: str
    register: Register | None = None  # given only to an engine with `formality`
    # (source, target). An engine may ignore them, since the pipeline checks and enforces them.
    terms: Sequence[tuple[str, str]] = ()
    rewrite: bool = False  # put `text`, which is in the target language, into the register
    seed: int = 0  # of its sample
    context: Context = Context()  # given only to an engine with `context`
    prefix: str = ""  # with which every candidate starts; given only to an engine with `prefix`
    other_words: bool = False  # each candidate goes on from `prefix` with a different word


class Candidate(NamedTuple):
    """An engine that has no scores gives only the text, and its own order counts."""

    text: str
    log_prob: float = 0.0
    length: int = 0  # in tokens
    cut_off: bool = False  # by the length limit
    has_gap: bool = False  # where the model wanted a character that its vocabulary lacks
    warning: str = ""  # to give if it is chosen

    @property
    def score(self) -> float:
        return self.log_prob / max(self.length, 1)


class Words(NamedTuple):
    """One side of a word alignment."""

    text: str
    spans: list[Span]  # punctuation marks count, and a stand-in is one word

    @property
    def spellings(self) -> list[str]:
        return [self.text[start:end].casefold() for start, end in self.spans]

    @property
    def is_sign(self) -> NDArray[np.bool_]:
        return np.array([not any(map(str.isalnum, word)) for word in self.spellings], dtype=bool)


class Capabilities(NamedTuple):
    sampling: Sampling | None = None  # how it draws samples that a seed repeats
    alignment: bool = False  # it has `align`
    formality: bool = False  # it heeds a segment's register
    restyle: bool = False  # it heeds a segment's `rewrite`
    context: bool = False  # it heeds a segment's context
    prefix: bool = False  # it heeds a segment's prefix
    tags: bool = False  # it keeps a segment's tags round the matching words
    scoring: bool = False  # it has `score`
    address_only: bool = False  # its registers differ only in how they address the reader
    is_pretrained: bool = True  # it learnt from much text, and not only from a user's corpus


class SourceVocabulary:
    """What a model can read. This one reads any text as it is written."""

    stand_ins: Sequence[str] = ("{{{}}}", "X{}")  # formats for placeholder n, best first
    max_tokens = 512  # a longer sentence is cut

    def count_tokens(self, sentence: str) -> int:
        return len(sentence.encode()) // _BYTES_IN_A_TOKEN + 1

    def count_subwords(self, word: str) -> int:
        """Return in how many pieces the model reads a word, or 0 if it has none for a letter."""
        return 1

    def knows(self, text: str) -> bool:
        """Tell whether the model can read every character."""
        return True

    def truecase(self, sentence: str) -> list[Recased]:
        """Return the words that the model reads better in another case."""
        return []


class Engine(ABC):
    languages: Languages
    name = ""  # of the model, as users are told it; never with a key or a password in it
    capabilities = Capabilities()
    vocabulary = SourceVocabulary()
    # For an engine that is slow or may fail, the most texts that should be under way at once.
    max_batch: int | None = None

    @abstractmethod
    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        """Return from one to `settings.width` candidates for each segment, best first."""

    def steps(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> Steps[list[Candidate]]:
        """Do what `translate` does a short step at a time, so that a server can share the time."""
        background = ThreadPoolExecutor(1)
        running = background.submit(self.translate, segments, settings)
        background.shutdown(wait=False)
        yield from wait_in_steps(running)
        yield dict(enumerate(running.result()))

    def check(self, settings: SearchSettings) -> None:
        """Raise InputError if the user's `settings` ask for what the engine cannot do."""
        if settings.factor or settings.sample not in (None, self.capabilities.sampling):
            raise InputError("This model cannot sample in that way. Leave out --sample and factor.")

    def align(self, pairs: Sequence[tuple[Words, Words]]) -> list[Matrix]:
        """For each (source, target), weigh how much each target word owes to each source word."""
        # -> (target words, source words)
        raise NotImplementedError("an engine with the capability of alignment has this")

    def score(self, pairs: Sequence[tuple[SourceSegment, str]]) -> list[float]:
        """Return the log-probability of each text as the translation of its segment."""
        raise NotImplementedError("an engine with the capability of scoring has this")


def wait_in_steps(running: Future[Any]) -> Steps[Any]:
    """Take empty steps until work that cannot be paused is done."""
    while wait([running], STEP_SECONDS).not_done:
        yield {}
