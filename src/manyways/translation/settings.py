"""Settings for searching and for choosing alternatives."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from manyways.text.languages import Register
from manyways.text.markup.marks import MarkupSettings

Sampling = Literal["latent", "words"]

Splitting = Literal["all", "punctuation", "none"]


class TranslateSettings(MarkupSettings):
    beam: int = Field(5, ge=1, le=200)
    alternatives: int = Field(0, ge=0, le=100)
    sample: Sampling | None = None
    seed: int | None = Field(None, ge=0)
    formality: Register | None = None
    check_formality: bool = True  # by the target language's markers of address
    # Give a model without the switch what its candidates allow. None: if it is pretrained.
    rerank: bool | None = None
    temperature: float = Field(1.0, ge=0.01, le=100)  # of word sampling
    latent_temperature: float = Field(0.6, ge=0, le=10)  # scales the priors' deviations
    factor: PositiveInt | None = None  # the one latent factor to sample, counting from 1
    min_p: float = Field(0.02, ge=0, le=1)  # word sampling skips words this far below the best
    margin: PositiveFloat = 5.0  # nats by which an alternative may be less likely than the text
    batch_tokens: PositiveInt | None = None  # source tokens in a batch, times the beam

    split: Splitting | None = None  # None: as all, but not where a line only wraps

    @property
    def splitting(self) -> Splitting:
        return self.split or ("punctuation" if self.markup == "html" else "all")
