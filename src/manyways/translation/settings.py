"""The settings of `translate`: the engine's search, the markup, and the pipeline's own."""

from typing import Literal

from pydantic import PositiveFloat

from manyways.engines.protocol import SearchSettings
from manyways.text.languages import Register
from manyways.text.markup.marks import MarkupSettings

Splitting = Literal["all", "punctuation", "none"]


class TranslateSettings(SearchSettings, MarkupSettings):
    formality: Register | None = None
    check_formality: bool = True  # by the target language's markers of address
    # Give a model without the switch what its candidates allow. None: if it is pretrained.
    rerank: bool | None = None
    margin: PositiveFloat = 5.0  # nats by which an alternative may be less likely than the text
    split: Splitting | None = None  # None: as all, but not where a line only wraps

    @property
    def splitting(self) -> Splitting:
        return self.split or ("punctuation" if self.markup == "html" else "all")
