"""The settings of a training run, their presets, and the request that carries them.

`plan` picks the settings that the user leaves out.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from manyways.errors import InputError
from manyways.formality.scorers import LabellerSettings
from manyways.formats.registry import named_languages
from manyways.formats.table import Columns
from manyways.models.manifest import ModelSettings
from manyways.networks.base import Storage
from manyways.networks.hardware import Precision
from manyways.plugins import FORMS, is_plugin
from manyways.settings import Settings, Values, Verbatim
from manyways.text.languages import Languages

VALIDATION_SHARE = 0.05  # of the budget, between validations
MIN_VALIDATION_GAP = 100  # updates
KL_RAMP_SHARE = 0.2  # of the budget, over which the weight of the KL rises to 1
_PLATEAU = 3  # validations without improvement that halve the rate

# The names of objectives
BUILT_IN = ("ml", "scheduled", "differentiable", "soft-aligned")
SCHEDULED = ("scheduled", "differentiable")

Schedule = Literal["inverse-sigmoid", "exponential", "linear", "constant"]
CurriculumName = Literal["none", "shards", "mixed", "cascaded"]
Order = Literal["descending", "ascending", "random"]  # random is the control
Floor = Annotated[float, Field(gt=0, le=1)]
RecipeName = Literal[
    "tags", "side-constraint", "select", "style", "rand", "multitask", "ds-tag", "osi", "oti"
]

# Schulz, Aziz and Cohn (2018), and their released code where the paper is silent.
_PAPER: Values = {
    "model.arch": "lstm",
    "model.vocabulary": 50_000,
    "model.width": 256,
    "model.hidden": 1024,  # the paper says 1028, yet 512 for each direction
    "model.attention": 256,
    "model.tie_embeddings": False,
    "model.dropout": 0.5,
    "model.relative_posterior": False,
    "data.max_length": 100,
    "data.batch_pairs": 100,
    "data.batch_tokens": 100 * 100,
    "objective.label_smoothing": 0.0,
    "objective.kl_ramp": 20_000,
    "objective.kl_floor": 0.0,
    "optimizer.name": "adam",
    "optimizer.learning_rate": 3e-4,
    "optimizer.schedule": "plateau",
    "optimizer.warmup": 0,
    "optimizer.weight_decay": 0.0,
    "optimizer.clip": "value",
    "run.initialisation": "random",
    "run.validate_every": 1000,
    "run.patience": 8,
    "run.average": 4,
}

PRESETS: dict[str, Values] = {
    "paper-baseline": _PAPER,
    "paper-sent": _PAPER | {"model.latent": "sentence", "model.latent_size": 256},
    "paper-sdec": _PAPER | {"model.latent": "word", "model.latent_size": 256},
}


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
    initialisation: Literal["corpus", "random"] = "corpus"  # of a new network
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


class OptimizerSettings(Settings):
    name: Literal["muon", "adam"] = "muon"
    learning_rate: float = Field(3e-3, gt=0, le=10)
    momentum: float = Field(0.95, ge=0, lt=1)  # Muon's
    weight_decay: NonNegativeFloat = 0.1  # of matrices
    warmup: NonNegativeInt = 100  # updates
    schedule: Literal["cooldown", "plateau"] = "cooldown"
    cooldown: float = Field(0.5, gt=0, le=1)  # the last share of the budget, falling to 0
    clip: Literal["norm", "value"] = "norm"  # which of the gradient's is limited to 1

    def rate(self, update: int, fraction: float, halvings: int) -> float:
        warm = min((update + 1) / max(self.warmup, 1), 1)
        if self.schedule == "plateau":
            return self.learning_rate * warm / 2**halvings
        return self.learning_rate * warm * min(max(1 - fraction, 0) / self.cooldown, 1)

    def is_cooling(self, fraction: float) -> bool:
        """Tell whether the rate has come to depend on the budget."""
        return self.schedule == "cooldown" and fraction > 1 - self.cooldown

    def halves_after(self, stale_validations: int) -> bool:
        return stale_validations > 0 and stale_validations % _PLATEAU == 0


class ObjectiveSettings(Settings):
    name: Verbatim = Verbatim("ml")
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    kl_ramp: NonNegativeInt | None = None  # updates; None is a share of the budget
    kl_floor: NonNegativeFloat = 0.4  # nats a token that cost nothing; 0 is the paper's loss

    # The model's own words
    gamma: NonNegativeFloat = 0.5  # the scale of the Gumbel noise; 0 takes the likeliest word
    tau: PositiveFloat = 1.0  # the temperature of the softmax that carries the gradient
    straight_through: bool = True  # else the decoder is fed that softmax's mixture of words

    # Scheduled sampling
    schedule: Schedule = "inverse-sigmoid"
    k: PositiveFloat | None = None  # the schedule's parameter; with None, the rate ends near 0.5
    schedule_updates: PositiveInt | None = None  # None is the whole run
    teacher_forcing: float = Field(0.5, ge=0, le=1)  # the constant schedule's rate

    # Soft alignment
    weight: float = Field(0.5, gt=0, le=1)  # of the soft-aligned loss; ML has the rest
    overrun: int = Field(3, ge=0, le=256)  # tokens by which a sample may outlast its reference

    @field_validator("name")
    @classmethod
    def _built_in_or_plugin(cls, name: str) -> str:
        if is_plugin(name):
            return name.strip()
        if (name := name.strip().lower().replace("_", "-")) not in BUILT_IN:
            raise ValueError(f"should be {', '.join(BUILT_IN)}, or your own as {FORMS}")
        return name

    @property
    def follows_budget(self) -> bool:
        return self.name in SCHEDULED and self.schedule != "constant"


class CurriculumSettings(Settings):
    """Lengths are in updates. Those left out are scaled to `course`."""

    name: CurriculumName = "none"
    scores: tuple[Path, ...] = ()
    order: Order = "descending"
    course: float = Field(0.5, gt=0, lt=1)  # the share of the run until the last stage begins

    shards: PositiveInt = 10
    phase: PositiveFloat | None = None  # between one shard's opening and the next
    timing: Literal["exact", "pass"] = "exact"  # whether a shard waits for the end of a pass

    half_life: PositiveFloat | None = None  # of the pool; in a cascade, of the first cut
    floor: Floor | None = None  # the share that is left at the end; None is the paper's
    mix: Literal["ranks", "scores"] = "ranks"  # what `mixed` adds up
    domain_order: Order = "descending"
    domain_half_life: PositiveFloat | None = None
    domain_floor: Floor = 0.5


class Recipe(NamedTuple):
    """A way to teach formality."""

    pairs: Literal["all", "selected", "random"]  # which translation pairs are trained on
    tagged: bool  # whether those carry their labels
    repeats: int  # of each rewrite
    both_sides: bool = False  # whether targets begin with a tag too
    # For use beyond a benchmark, the model also learns to translate without a tag, to ignore a tag
    # that does not apply, and to leave text alone. Its rewrites carry a tag of their own.
    general_use: bool = False

    @property
    def needs_labels(self) -> bool:
        return self.tagged or self.pairs == "selected"


RECIPES: dict[RecipeName, Recipe] = {
    "tags": Recipe("all", tagged=True, repeats=2, general_use=True),
    # Niu, Rao and Carpuat (2018)
    "side-constraint": Recipe("selected", tagged=True, repeats=0),
    "select": Recipe("selected", tagged=True, repeats=12),
    "style": Recipe("selected", tagged=False, repeats=12),
    "rand": Recipe("random", tagged=False, repeats=12),
    # Niu and Carpuat (2020)
    "multitask": Recipe("all", tagged=False, repeats=10, both_sides=True),
    "ds-tag": Recipe("all", tagged=True, repeats=10, both_sides=True),
    "osi": Recipe("all", tagged=False, repeats=10, both_sides=True),
    "oti": Recipe("all", tagged=False, repeats=10, both_sides=True),
}


class FormalitySettings(LabellerSettings):
    enabled: bool = False
    recipe: RecipeName = "tags"
    mine: bool = True  # take siblings in the corpus as rewrites
    repeats: int | None = Field(None, ge=0, le=100)  # None is the recipe's
    pairs_per_rewrite: PositiveInt = 12  # k: how many of each register are selected
    osi_rule: Literal["code", "paper"] = "code"
    oti_weight: float = Field(0.05, ge=0, le=1)

    @property
    def options(self) -> Recipe:
        """The recipe, with any change to its repeats."""
        recipe = RECIPES[self.recipe]
        return recipe if self.repeats is None else recipe._replace(repeats=self.repeats)


class AdaptationSettings(Settings):
    """How a pretrained model is fine-tuned."""

    method: Literal["lora", "full"] = "lora"
    rank: int = Field(16, gt=0, le=1024)
    alpha: int = Field(32, gt=0)  # LoRA's update is scaled by alpha / rank
    guard: bool = True  # hand back the starting point unless the result validates better


class TrainSettings(Settings):
    model: ModelSettings = ModelSettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    data: DataSettings = DataSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    curriculum: CurriculumSettings = CurriculumSettings()
    formality: FormalitySettings = FormalitySettings()
    optimizer: OptimizerSettings = OptimizerSettings()
    run: RunSettings = RunSettings()

    def updated(self, changes: Values) -> Self:
        return self.parse(self.flat() | changes)


@dataclass
class TrainRequest:
    """What the user asked to have trained. Its settings are parsed here, once."""

    corpora: list[Path] = field(default_factory=list)
    dev: Path | None = None
    languages: Languages | None = None
    columns: Columns | None = None
    base: str | None = None  # the model to fine-tune
    values: Values = field(default_factory=dict)  # only the settings that were given
    rewrites: Path | None = None
    settings: TrainSettings = field(init=False)  # `values`, with defaults for the rest

    def __post_init__(self) -> None:
        values = expand_preset(self.values)
        self.settings = TrainSettings.parse(values)
        parsed = self.settings.flat()
        self.values = {name: parsed[name] for name in values}

    def corpus_languages(self) -> Languages | None:
        """Return the languages that the first corpus names, in a header for instance."""
        return named_languages(self.corpora[0]) if self.corpora else None


def expand_preset(values: Values) -> Values:
    """Replace the setting `preset` by its group. Anything given beside it overrides it."""
    rest = dict(values)
    if (name := rest.pop("preset", None)) is None:
        return rest
    if (name := str(name).lower()) not in PRESETS:
        raise InputError(f"Unknown preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name] | rest
