"""Adaptation as a training mode: its checks, its schedule, and a guard against a worse model.

Likelihood alone is too easily raised: a model that merely grows surer of itself gains, while its
translations get worse. So the guard translates the development sources as well.
"""

import logging
import math
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple, cast

import numpy as np
from sacrebleu import CHRF

from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.errors import InputError
from manyways.evaluation.likelihood import Likelihood, measure_likelihood, scoring_batches
from manyways.models.hub import lasting_name
from manyways.models.new_letters import Extension, with_letters
from manyways.models.pretrained_tokenizer import PretrainedTokenizer
from manyways.models.tokenizer import Tokenizer
from manyways.networks.folder import TranslationModel, load_model, save_model
from manyways.networks.hardware import Hardware
from manyways.networks.pretrained import PretrainedNetwork
from manyways.training.adaptation.adapter import Adapter, missing_letters
from manyways.training.checkpoints import Origin, RunRecord, TrainState
from manyways.training.data.examples import Examples
from manyways.training.data.spool import Holdout, Spool
from manyways.training.metrics import BestWeights
from manyways.training.modes import InitialModel, TrainingMode, format_card, report_kept
from manyways.training.plan import Resources, batch_tokens, for_objective
from manyways.training.settings import TrainRequest, TrainSettings
from manyways.translation.settings import TranslateSettings

log = logging.getLogger(__name__)

_SMALL = 1000  # pairs
# T5's weights are ten to a hundred times as large as the other families'.
_RATES = {"lora": {"t5": 1e-3, "other": 3e-4}, "full": {"t5": 3e-4, "other": 3e-5}}
_BATCH_TOKENS = {"cpu": 768, "cuda": 4096}
_MIN_BATCHES = 6  # in an epoch
_EFFICIENCY = {"cpu": 0.5, "cuda": 0.05}  # training's share of the matrix-product rate
_VALIDATIONS = 5  # in a run that is shorter than as many epochs
_LISTED_LETTERS = 60
_SWITCH_ALLOWANCE = 1.0  # chrF that a model may lose, by noise alone, if it has learnt formality


class Adaptation(TrainingMode):
    """Checkpoints hold only what trains, so each start of training opens the base again."""

    # Validating a large model is slow, so few pairs are held out. Their verdict decides whether
    # the result is kept at all, so a small memory gives up a large share.
    holdout = Holdout(size=200, share=0.2, min_sources=21, samples_given=True)

    def open_base(self, request: TrainRequest) -> TranslationModel:
        _check_request(request)
        # A multilingual model has to be told its pair.
        self._base = load_model(request.base, request.languages or request.corpus_languages())
        return self._base

    def plan(self, request: TrainRequest, resources: Resources) -> TrainSettings:
        return _plan(request, resources, cast(PretrainedNetwork, self._base.network))

    def build_tokenizer(self, spool: Spool, settings: TrainSettings) -> Tokenizer:
        letters = missing_letters(cast(PretrainedTokenizer, self._base.tokenizer), spool)
        if letters:
            listed = " ".join(letters[:_LISTED_LETTERS])
            more = " ..." if len(letters) > _LISTED_LETTERS else ""
            log.info(f"Letters added to the vocabulary: {listed}{more}")
        self._extension = extend_vocabulary(self._base, letters)
        return self._extension.tokenizer

    def initialise(
        self, request: TrainRequest, settings: TrainSettings, tokenizer: Tokenizer
    ) -> InitialModel:
        base, extension, dev = self._base, self._extension, self.folder.read_examples("dev")
        start = _score(base, dev, len(request.corpora), self.hardware, extension)
        log.info(f"Before adapting: development {start}.")
        adapter = Adapter(base, extension, tokenizer.tagging, settings)
        origin = Origin(
            name=lasting_name(str(request.base)),
            digest=adapter.base_digest,
            has_switch=base.tokenizer.tagging is not None,
            letters=extension.letters,
            **start._asdict(),
        )
        return InitialModel(adapter.model.network, origin)

    def load(self, record: RunRecord) -> TranslationModel:
        assert record.origin
        self._record, self._origin = record, record.origin
        base = self._reopen_base()
        extension = extend_vocabulary(base, self._origin.letters)
        self._adapter = Adapter(base, extension, record.tagging, record.settings)
        if self._adapter.base_digest != self._origin.digest:
            raise InputError(
                f"{self._origin.name} has changed since this run began, and the checkpoints fit "
                "only the old one. Name that with --from, or train into a new folder."
            )
        return self._adapter.model

    def describe(self, settings: TrainSettings) -> str:
        lora = f"LoRA of rank {settings.adaptation.rank}"
        return f"pretrained, training {lora if settings.adaptation.method == 'lora' else 'it all'}"

    def on_best(self, best: BestWeights, state: TrainState) -> None:
        """Nothing is published before the guard has judged the final model."""

    def publish(self, kept: BestWeights, state: TrainState) -> Likelihood:
        """Write the adapted model if it improves on its base, and else the base."""
        record, origin, out = self._record, self._origin, self.folder.out
        model, start = self._adapter.merge(), DevScores(origin.perplexity, origin.chrf)
        end = _score(model, self.folder.read_examples("dev"), len(record.corpora), self.hardware)
        verdict = f"On the development set, adapting went from {start} to {end}."
        gained_switch = record.settings.formality.enabled and not origin.has_switch
        is_better = end.improves_on(start, gained_switch=gained_switch)
        if is_better or not record.settings.adaptation.guard:
            log.log(logging.INFO if is_better else logging.WARNING, verdict)
            licence = "The licence and the limits of the model that it came from apply to it too."
            facts = [*self.model_card(record, kept, state), licence, verdict]
            save_model(model, out, format_card(record.languages, facts))
            report_kept(kept, state)
            return kept.likelihood
        without = ", without the formality switch" if gained_switch else ""
        log.warning(
            f"{verdict} That is no improvement, so {out} holds {record.base} unchanged"
            f"{without}. Try more data or a lower optimizer.learning_rate. To have the adapted "
            "weights anyway, add --resume --set adaptation.guard=false."
        )
        model.network.to("meta")  # frees its weights, so that two models are never held
        name = PurePath(str(record.base)).name
        facts = [f"An unchanged copy of `{name}`, whose licence applies.", verdict]
        save_model(self._reopen_base(), out, format_card(record.languages, facts))
        return replace(kept.likelihood, perplexity=origin.perplexity)

    def _reopen_base(self) -> TranslationModel:
        try:
            return load_model(self._origin.name, self._record.languages)
        except InputError as error:
            raise InputError(f"This run needs the model that it began --from. {error}") from error


def _check_request(request: TrainRequest) -> None:
    """Refuse settings that do not apply, before anything is downloaded."""
    values, base, settings = request.values, request.base, request.settings
    if settings.model.latent != "none":
        raise InputError(
            f"{base} cannot take latent variables: its decoder was pretrained without a place for "
            "them. Leave --latent out and vary it with --alternatives, or train without --from."
        )
    if settings.run.storage == "int8":
        raise InputError("An adapted model is stored for transformers to read. Drop run.storage.")
    harmless = {"model.dropout": values.get("model.dropout"), "model.latent": "none"}
    harmless["model.arch"] = "transformer"
    for name, value in values.items():
        if name.startswith("model.") and harmless.get(name) != value:
            raise InputError(
                f"{base} has a shape of its own, which fine-tuning cannot change. "
                f"Leave {name} out, or train without --from."
            )
        if name in ("adaptation.rank", "adaptation.alpha") and settings.adaptation.method == "full":
            raise InputError(f"{name} is LoRA's, and adaptation.method is full. Leave one out.")


def _plan(request: TrainRequest, resources: Resources, network: PretrainedNetwork) -> TrainSettings:
    """Pick the settings that were not given, as `plan` does for our own models."""
    given, method = request.values, request.settings.adaptation.method
    if resources.pairs < _SMALL:
        log.warning(
            f"The corpus is small: {resources.pairs:,} pairs can teach some terms and style, and "
            "validate only roughly. Expect little change; a few thousand pairs do much more."
        )
    family = network.model.config.model_type
    rates = _RATES[method]
    picked = {
        "model.dropout": 0.0,
        "data.batch_tokens": _BATCH_TOKENS[resources.device],
        "data.batch_pairs": math.ceil(resources.pairs / _MIN_BATCHES),
        "objective.label_smoothing": 0.0,
        "optimizer.name": "adam",
        "optimizer.learning_rate": rates.get(family, rates["other"]),
        "optimizer.weight_decay": 0.0,
        "run.patience": 3,
        "run.average": 2,
    }
    settings = TrainSettings.parse(picked | given)
    _check_fit(settings, network)
    per_update = batch_tokens(settings, resources)
    epoch = math.ceil(resources.tokens / per_update)
    if minutes := settings.run.minutes:
        operations = 60 * minutes * resources.flops * _EFFICIENCY[resources.device]
        # A frozen weight needs no gradient, which leaves four operations a token of the six.
        cost = (4 if method == "lora" else 6) * network.size
        updates = math.ceil(operations / cost / per_update)
    else:
        updates = settings.run.updates or max(2 * epoch, min(5 * epoch, 200))
        picked["run.updates"] = updates
    picked |= {
        "data.max_length": min(settings.data.max_length, _longest(settings, network)),
        "optimizer.warmup": min(updates // 20, epoch, 200),
        # A small memory is memorised in a few epochs, whatever the budget.
        "run.validate_every": max(min(updates // _VALIDATIONS, epoch, 2000), 5),
    }
    return TrainSettings.parse(picked | for_objective(settings) | given)


def _longest(settings: TrainSettings, network: PretrainedNetwork) -> int:
    objective = settings.objective  # whose samples may outlast their references
    return network.max_tokens - (0 if objective.name == "ml" else objective.overrun)


def _check_fit(settings: TrainSettings, network: PretrainedNetwork) -> None:
    longest = _longest(settings, network)
    if "max_length" in settings.data.model_fields_set and settings.data.max_length > longest:
        raise InputError(f"This model has {longest} positions to train on. Lower data.max_length.")
    if settings.formality.enabled and not network.shares_vocabulary:
        raise InputError(
            "This model has a vocabulary for each language, so it cannot learn tags that both "
            "sides share. Leave --formality out, or choose a model with one vocabulary."
        )


class DevScores(NamedTuple):
    perplexity: float
    chrf: float  # of greedy translations

    def __str__(self) -> str:
        return f"perplexity {self.perplexity:.2f} and chrF {self.chrf:.1f}"

    def improves_on(self, start: "DevScores", *, gained_switch: bool) -> bool:
        bar = start.chrf - (_SWITCH_ALLOWANCE if gained_switch else 0)
        return self.perplexity < start.perplexity and self.chrf >= bar


def _score(
    model: TranslationModel,
    dev: Examples,
    corpora: int,
    hardware: Hardware,
    extension: Extension | None = None,
) -> DevScores:
    """Score the examples of the first `corpora`, since the rest are rewrites.

    A base lacks the letters of the `extension` that `dev` was written in, and gets <unk> for them.
    """
    tokenizer, network = model.tokenizer, model.network.to(hardware.device).eval()
    translations = np.flatnonzero(dev.corpora < corpora)
    sources, targets = (
        [list(map(int, ids)) for ids in side]
        for side in dev.sentences(translations if len(translations) else np.arange(len(dev)))
    )
    references = list(map((extension.tokenizer if extension else tokenizer).decode, targets))
    if extension:
        sources = [extension.source.undone(ids, tokenizer.unknown) for ids in sources]
        targets = [extension.target.undone(ids, tokenizer.unknown) for ids in targets]
    # A base without the switch has no ids for the tags, and does without them.
    if extension and network.shares_vocabulary:
        sources, targets = (
            [[token for token in ids if token < len(tokenizer)] for ids in side]
            for side in (sources, targets)
        )
    tags = tokenizer.target_tags
    batches = scoring_batches(sources, targets, tokenizer)
    likelihood = measure_likelihood(network, batches, hardware, tags=tags)
    requests = [Request(s, t[:tags]) for s, t in zip(sources, targets, strict=True)]
    found = TorchBackend(network, tokenizer, hardware).generate(requests, TranslateSettings(beam=1))
    outputs = [tokenizer.decode(best.tokens) for best, *_ in found]
    chrf = CHRF().corpus_score(outputs, [references])
    return DevScores(likelihood.perplexity, chrf.score)


def extend_vocabulary(base: TranslationModel, letters: str) -> Extension:
    config = cast(PretrainedNetwork, base.network).model.config
    return with_letters(cast(PretrainedTokenizer, base.tokenizer), config, letters)
