"""The settings of `translate`: the engine's search, the markup, and the pipeline's own."""

from typing import Literal

from pydantic import Field, PositiveFloat

from manyways.engines.protocol import SearchSettings
from manyways.text.languages import Register
from manyways.text.markup.marks import MarkupSettings

Splitting = Literal["all", "punctuation", "none"]


class TranslateSettings(SearchSettings, MarkupSettings):
    formality: Register | None = None
    check_formality: bool = True  # by the target language's markers of address
    # Give a model without the switch what its candidates and a rewriter allow. None: if it is
    # pretrained, or the language has a rewriter.
    rerank: bool | None = None
    margin: PositiveFloat = 5.0  # nats by which an alternative may be less likely than the text
    split: Splitting | None = None  # None: as all, but not where a line only wraps
    warn_unsure: bool = True  # of a sentence that is probably wrong, though no rule finds a fault
    verify: bool = False  # with the detector of `check`, taking another candidate where it objects
    min_match: int = Field(70, ge=50, le=100)  # of a memory's unit, to be a suggestion

    @property
    def splitting(self) -> Splitting:
        return self.split or ("punctuation" if self.markup == "html" else "all")
