"""All the settings of a training run. `plan` picks the ones that the user leaves out."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from manyways.models.manifest import ModelSettings
from manyways.networks.base import Storage
from manyways.networks.hardware import Precision
from manyways.settings import Settings
from manyways.training.adaptation.settings import AdaptationSettings
from manyways.training.curricula.settings import CurriculumSettings
from manyways.training.formality.settings import FormalitySettings
from manyways.training.objectives import ObjectiveSettings
from manyways.training.optimizer import OptimizerSettings

VALIDATION_SHARE = 0.05  # of the budget, between validations
MIN_VALIDATION_GAP = 100  # updates


class DataSettings(Settings):
    weights: tuple[PositiveFloat, ...] = ()  # each corpus's share of the pairs drawn
    max_length: int = Field(256, ge=2, le=4096)  # in tokens; longer pairs are left out
    dev_size: int = Field(1000, gt=0, le=1_000_000)  # source sentences held out, at most
    batch_tokens: PositiveInt = 2048  # padding included
    batch_pairs: PositiveInt | None = None


class RunSettings(Settings):
    minutes: PositiveFloat | None = None
    updates: PositiveInt | None = None
    seed: int = Field(1, ge=0, lt=2**63)
    validate_every: PositiveInt | None = None  # updates; None is a share of the budget
    patience: NonNegativeInt = 8  # validations without improvement; 0 never stops early
    keep: Literal["best", "last"] = "best"  # the weights; best is by development likelihood
    average: PositiveInt = 4  # best checkpoints
    checkpoint_minutes: PositiveFloat = 2  # besides the checkpoint at each validation
    device: str = "auto"
    precision: Precision = "auto"
    storage: Storage = "fp32"  # of the model's weights

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.minutes and self.updates:
            raise ValueError("give minutes or updates, not both")
        return self


class TrainSettings(Settings):
    model: ModelSettings = ModelSettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    data: DataSettings = DataSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    curriculum: CurriculumSettings = CurriculumSettings()
    formality: FormalitySettings = FormalitySettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    run: RunSettings = RunSettings()
