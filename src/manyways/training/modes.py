"""The ways to get a model: from scratch, by fine-tuning one of ours, or by `adaptation`."""

import logging
import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from manyways.errors import InputError
from manyways.evaluation.likelihood import Likelihood
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tokenizer
from manyways.networks.base import Network
from manyways.networks.folder import TranslationModel, build_network, load_model, save_model
from manyways.networks.hardware import Hardware
from manyways.networks.native import NativeNetwork
from manyways.text.languages import Languages, language_name
from manyways.training.checkpoints import Origin, RunFolder, RunRecord, TrainState
from manyways.training.data.spool import Holdout, Spool
from manyways.training.initialisation import start_from_corpus
from manyways.training.metrics import BestWeights, Validator, describe_likelihood
from manyways.training.plan import Resources, describe_network, describe_plan, plan
from manyways.training.settings import TrainRequest, TrainSettings

log = logging.getLogger(__name__)

_COLLAPSED_KL = 0.02  # nats a token; below it, latent samples hardly differ


class InitialModel(NamedTuple):
    network: Network
    origin: Origin | None = None
    first_loss: float | None = None  # on the development set, before fine-tuning


class TrainingMode(ABC):
    """All that a run does differently for each kind of model, in the order of its calls.

    A new run is prepared by the methods up to `initialise`. Then a fresh instance trains it, as
    it does a resumed run, from `load` on.
    """

    holdout = Holdout()

    def __init__(self, folder: RunFolder, hardware: Hardware) -> None:
        self.folder, self.hardware = folder, hardware

    @abstractmethod
    def open_base(self, request: TrainRequest) -> TranslationModel | None:
        """Refuse settings that do not apply, and load any model to start from."""

    @abstractmethod
    def plan(self, request: TrainRequest, resources: Resources) -> TrainSettings:
        """Pick the settings that the request leaves out."""

    @abstractmethod
    def build_tokenizer(self, spool: Spool, settings: TrainSettings) -> Tokenizer: ...

    @abstractmethod
    def initialise(
        self, request: TrainRequest, settings: TrainSettings, tokenizer: Tokenizer
    ) -> InitialModel:
        """Make the network of update 0. The examples have been written by now."""

    @abstractmethod
    def load(self, record: RunRecord) -> TranslationModel:
        """Build the model that the run's checkpoints fit."""

    @abstractmethod
    def describe(self, settings: TrainSettings) -> str:
        """Say in a phrase what is being trained."""

    @abstractmethod
    def on_best(self, best: BestWeights, state: TrainState) -> None:
        """Called during training, whenever the model is at its best so far."""

    @abstractmethod
    def publish(self, kept: BestWeights, state: TrainState) -> Likelihood:
        """Write the final model into the folder, and return its development likelihood."""

    def model_card(self, record: RunRecord, kept: BestWeights, state: TrainState) -> list[str]:
        """Return the card's facts. They name no folder, because a card travels with the model."""
        names = filter(None, [*record.corpora, record.rewrites])
        corpora = ", ".join(f"`{PurePath(name).name}`" for name in names)
        origin = f"Fine-tuned from `{PurePath(record.base).name}`" if record.base else "Trained"
        examples, minutes = len(self.folder.read_examples("train")), state.seconds / 60
        settings = record.settings
        facts = [
            f"{origin} with manyways on {examples:,} examples from {corpora}.",
            *describe_plan(settings, self.describe(settings), kept.weights).splitlines(),
            f"Weights: {kept.name}, of {state.update:,} updates in {minutes:.1f} minutes.",
            f"Development set: {describe_likelihood(kept.likelihood)}.",
        ]
        if settings.formality.enabled:
            facts.append(f"Takes --formality, taught by the recipe `{settings.formality.recipe}`.")
        return facts


class NativeTraining(TrainingMode):
    """Trains one of our own networks from scratch, and publishes each better model as it comes."""

    def open_base(self, request: TrainRequest) -> TranslationModel | None:
        for name in (name for name in request.values if name.startswith("adaptation.")):
            raise InputError(f"{name} applies only --from a Hugging Face model. Leave it out.")
        return None

    def plan(self, request: TrainRequest, resources: Resources) -> TrainSettings:
        settings = plan(request.values, resources)
        model = settings.model
        if unused := sorted(request.values.keys() & {f"model.{name}" for name in model.unused}):
            kind = f"--arch {model.arch} --latent {model.latent}"
            log.warning(f"A model with {kind} has no use for {', '.join(unused)}.")
        return settings

    def build_tokenizer(self, spool: Spool, settings: TrainSettings) -> Tokenizer:
        return spool.learn_tokenizer(settings.model.vocabulary)

    def initialise(
        self, request: TrainRequest, settings: TrainSettings, tokenizer: Tokenizer
    ) -> InitialModel:
        network = self._new_network(settings, tokenizer)
        if settings.run.initialisation == "corpus":
            start_from_corpus(network, self.folder.read_examples("train"))
        return InitialModel(network)

    def _new_network(self, settings: TrainSettings, tokenizer: Tokenizer) -> NativeNetwork:
        assert isinstance(tokenizer, NativeTokenizer)
        self.folder.write_tokenizer(tokenizer)
        return build_network(settings.model)

    def load(self, record: RunRecord) -> TranslationModel:
        network = build_network(record.settings.model)
        tokenizer = self.folder.read_tokenizer(record.tagging)
        self._record = record
        self._model = TranslationModel(
            network, tokenizer, record.languages, record.max_source_tokens
        )
        return self._model

    def describe(self, settings: TrainSettings) -> str:
        return describe_network(settings.model)

    def on_best(self, best: BestWeights, state: TrainState) -> None:
        # A run that went back to before its cool-down is for a while worse than the model it left.
        if best.likelihood.cost(self._record.settings.objective.kl_floor) < self._earlier_cost:
            self._save(best, state)

    def publish(self, kept: BestWeights, state: TrainState) -> Likelihood:
        self._save(kept, state)
        report_kept(kept, state)
        return kept.likelihood

    def _save(self, best: BestWeights, state: TrainState) -> None:
        record = self._record
        card = format_card(record.languages, self.model_card(record, best, state))
        save_model(self._model, self.folder.out, card, record.settings.run.storage)

    @cached_property
    def _earlier_cost(self) -> float:
        """The development cost of the model that the folder held when training resumed."""
        try:
            with self.hardware.seeded(0):  # building a network draws random numbers
                model = load_model(self.folder.out)
        except InputError:
            return math.inf
        return self._validate(model).cost(self._record.settings.objective.kl_floor)

    def _validate(self, model: TranslationModel) -> Likelihood:
        model.network.to(self.hardware.device)
        return Validator(model, self.folder.read_examples("dev"), self.hardware).score()


class FineTuning(NativeTraining):
    """Starts from the shape, the vocabulary and the weights of one of our own models."""

    def open_base(self, request: TrainRequest) -> TranslationModel:
        super().open_base(request)
        self._base = base = load_model(request.base)
        assert isinstance(base.network, NativeNetwork)
        self._shape = base.network.settings
        for name, value in self._shape.flat().items():
            if name != "dropout" and request.values.get(f"model.{name}", value) != value:
                raise InputError(
                    f"{request.base} has model.{name} = {value}, which fine-tuning cannot change. "
                    "Leave that setting out, or train without --from."
                )
        if request.languages not in (None, base.languages):
            log.warning(f"{request.base} was trained on {base.languages}, not {request.languages}.")
        return base

    def plan(self, request: TrainRequest, resources: Resources) -> TrainSettings:
        return plan(request.values, resources, self._shape)

    def build_tokenizer(self, spool: Spool, settings: TrainSettings) -> Tokenizer:
        return self._base.tokenizer

    def initialise(
        self, request: TrainRequest, settings: TrainSettings, tokenizer: Tokenizer
    ) -> InitialModel:
        network = self._new_network(settings, tokenizer)
        network.load_learnt(self._base.network.learnt())
        model = replace(self._base, network=network, tokenizer=tokenizer)
        return InitialModel(network, first_loss=self._validate(model).loss)


def format_card(languages: Languages, facts: list[str]) -> str:
    source, target = map(language_name, languages)
    return f"# {source} to {target}\n\n" + "".join(f"- {fact}\n" for fact in facts)


def report_kept(kept: BestWeights, state: TrainState) -> None:
    name, _, likelihood = kept
    log.info(f"Kept {name}: development {describe_likelihood(likelihood)}.")
    if likelihood.kl is not None and likelihood.kl < _COLLAPSED_KL:
        log.warning(
            f"The latent variables have collapsed: at a KL of {likelihood.kl:.3f} nats a token, "
            "their samples will hardly differ. Raise objective.kl_floor, or train for longer."
        )
    if state.first_loss is not None and likelihood.loss > state.first_loss:
        log.warning(
            f"Fine-tuning raised the development loss from {state.first_loss:.3f} to "
            f"{likelihood.loss:.3f}. Try a lower optimizer.learning_rate, or more data."
        )
