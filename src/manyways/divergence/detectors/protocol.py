"""What every detector offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from manyways.corpus.pair import Texts
from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings
from manyways.text.spans import Span

if TYPE_CHECKING:
    from manyways.alignment.aligner import Floats
    from manyways.divergence.detectors.material import Material


class Assessment(NamedTuple):
    score: float  # higher is closer in meaning
    source_spans: tuple[Span, ...] = ()  # words with no counterpart
    target_spans: tuple[Span, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Traits:
    batch: int = 256  # pairs to assess at once
    max_words: int = 200  # on one side; a longer pair is assessed in pieces
    slow: bool = True  # enough to be worth caching
    marks_words: bool = False
    calibrated: bool = False  # its scores run from 0 to 1, with the line at a half
    knows_corpus_only: bool = True  # it has no words but those of the pairs that it learnt from
    reads_text: bool = True
    options: tuple[str, ...] = ("--fit-on",)  # those that it heeds


class Detector(Protocol):
    """A detector is always built from its state, so a saved one acts as it did when fresh."""

    traits: Traits

    @staticmethod
    def fit(material: "Material") -> State: ...

    def __init__(self, state: State, settings: DetectorSettings) -> None: ...

    def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
        """No text is blank."""


@runtime_checkable
class MatchesWords(Protocol):
    """A detector with a finer guide to repair than its marks."""

    def match_words(self, pair: Texts) -> "Floats":
        """(source words, target words): above 0 where two words correspond."""
