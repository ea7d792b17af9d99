"""A whole training job, from a request to a model folder."""

import logging
import math
import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from manyways.errors import InputError, JobError
from manyways.evaluation.likelihood import Likelihood
from manyways.networks.folder import TranslationModel, build_network, load_model, save_model
from manyways.networks.hardware import Hardware, choose_hardware, explaining_lack_of_memory
from manyways.training.adaptation.stages import publish_if_better, reopen_adapter
from manyways.training.card import model_card
from manyways.training.checkpoints import Checkpoint, RunFolder, RunRecord, TrainState
from manyways.training.choosing import build_objective
from manyways.training.claiming import check_out, claimed
from manyways.training.distributed import ALONE, ProcessGroup, Updater, explaining_lost_ranks
from manyways.training.formality.inference import with_inference
from manyways.training.interrupts import deferred_interrupts
from manyways.training.loop import LOG, Trainer
from manyways.training.plan import describe_plan
from manyways.training.presets import expand_preset
from manyways.training.request import TrainRequest
from manyways.training.resume import resume_run
from manyways.training.settings import TrainSettings
from manyways.training.start import start_run
from manyways.training.validation import COLLAPSED_KL, BestWeights, Validator, describe_likelihood

log = logging.getLogger(__name__)

_LESS_MEMORY = "Resume with a smaller data.batch_tokens, or train a smaller model."


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    updates: int
    seconds: float
    development: Likelihood  # of the weights that were kept


def run_training(
    request: TrainRequest, out: Path, resume: bool, team: ProcessGroup = ALONE
) -> TrainingResult:
    request = replace(request, values=TrainSettings.validated(expand_preset(request.values)))
    folder = RunFolder(out)
    with explaining_lost_ranks("Mend any error that it gave, and start all with --resume."):
        if team.rank:
            return _follow(folder, team)
        result = _lead(request, folder, resume, team)
        team.tell([result.updates, result.seconds, asdict(result.development)], patiently=True)
        return result


def _lead(
    request: TrainRequest, folder: RunFolder, resume: bool, team: ProcessGroup
) -> TrainingResult:
    check_out(folder, resume)
    out = folder.out
    go_on = f"Go on with: manyways train --resume --out {shlex.quote(str(out))}"
    try:
        with claimed(folder), explaining_lack_of_memory(_LESS_MEMORY):
            if folder.has_started:
                return _train(resume_run(request, folder), folder, team)
            if resume and request.corpora:
                log.info(f"{out} holds no run to resume, so one starts now.")
            run = TrainSettings.parse(request.values).run
            record = start_run(request, folder, choose_hardware(run.device, run.precision))
            return _train_new(record, folder, team)
    except KeyboardInterrupt:
        if folder.has_started:
            log.info(f"Interrupted. The run is saved. {go_on}")
        raise
    except OSError as error:
        kept = f" The last checkpoint is whole. {go_on}" if folder.has_started else ""
        raise JobError(f"Cannot write in {out}: {error.strerror}. Put that right.{kept}") from error


def _follow(folder: RunFolder, team: ProcessGroup) -> TrainingResult:
    record = RunRecord.model_validate(team.tell(None, patiently=True))
    if not folder.has_started:
        raise InputError(
            f"Rank {team.rank} cannot see the run in {folder.out}. "
            "Give an --out that all the machines share."
        )
    # An interrupt reaches every rank, and the leader needs the others until it has saved.
    with deferred_interrupts() as interrupt, explaining_lack_of_memory(_LESS_MEMORY):
        model = reopen_adapter(record).model if record.origin else _native(record, folder)
        _updater(model, record, folder, folder.read("last"), team).follow()
    if interrupt.is_set():
        raise KeyboardInterrupt
    updates, seconds, development = team.tell(None, patiently=True)
    return TrainingResult(folder.out, updates, seconds, Likelihood(**development))


def _train_new(record: RunRecord, folder: RunFolder, team: ProcessGroup) -> TrainingResult:
    """A run that is refused before it has saved an update counts as never started."""
    try:
        return _train(record, folder, team)
    except InputError:
        if not folder.read("last").tally.update:
            (folder.out / LOG).unlink(missing_ok=True)
            folder.remove_record()
        raise


def _train(record: RunRecord, folder: RunFolder, team: ProcessGroup) -> TrainingResult:
    team.tell(record.model_dump(mode="json"), patiently=True)
    return (_adapt if record.origin else _train_native)(record, folder, team)


def _native(record: RunRecord, folder: RunFolder) -> TranslationModel:
    network, tokenizer = build_network(record.settings.model), folder.read_tokenizer(record.tagging)
    return TranslationModel(network, tokenizer, record.languages, record.max_source_tokens)


def _updater(
    model: TranslationModel,
    record: RunRecord,
    folder: RunFolder,
    start: Checkpoint,
    team: ProcessGroup,
) -> Updater:
    settings, tokenizer = record.settings, model.tokenizer
    hardware = choose_hardware(settings.run.device, settings.run.precision)
    objective = with_inference(build_objective(settings, tokenizer), settings.formality, tokenizer)
    return Updater(model, objective, folder.read_examples("train"), start, settings, hardware, team)


def _trainer(
    model: TranslationModel, record: RunRecord, folder: RunFolder, team: ProcessGroup
) -> Trainer:
    start = folder.read("last")
    trainer = Trainer(_updater(model, record, folder, start, team), start, folder, record.settings)
    parameters = sum(weight.numel() for weight in model.network.learnt().values())
    log.info(describe_plan(record.settings, parameters, bool(record.origin)))
    ranks = f"{team.size} ranks of " if team.size > 1 else ""
    log.info(f"Training on {ranks}{trainer.hardware}, from update {trainer.tally.update:,}.")
    return trainer


def _adapt(record: RunRecord, folder: RunFolder, team: ProcessGroup) -> TrainingResult:
    """Publish only at the end, once the result has been judged against the starting point."""
    adapter = reopen_adapter(record)
    trainer = _trainer(adapter.model, record, folder, team)
    kept, tally, hardware = trainer.run(lambda best: None), trainer.tally, trainer.hardware
    card = model_card(record, tally, kept, len(trainer.examples))
    del trainer  # with its optimiser's state
    if publish_if_better(adapter.merged(), card, record, folder, hardware):
        _report(kept, tally)
        return TrainingResult(folder.out, tally.update, tally.seconds, kept.likelihood)
    assert record.origin
    start = replace(kept.likelihood, perplexity=record.origin.perplexity)
    return TrainingResult(folder.out, tally.update, tally.seconds, start)


def _train_native(record: RunRecord, folder: RunFolder, team: ProcessGroup) -> TrainingResult:
    model = _native(record, folder)
    trainer = _trainer(model, record, folder, team)
    tally = trainer.tally

    def publish(choice: BestWeights) -> None:
        card = model_card(record, tally, choice, len(trainer.examples))
        save_model(model, folder.out, card, record.settings.run.storage)

    # A run that went back to before its cool-down is for a while worse than the model it left.
    to_beat = _published_loss(folder, trainer.hardware)
    kept = trainer.run(lambda best: publish(best) if best.likelihood.loss < to_beat else None)
    publish(kept)
    _report(kept, tally)
    return TrainingResult(folder.out, tally.update, tally.seconds, kept.likelihood)


def _published_loss(folder: RunFolder, hardware: Hardware) -> float:
    try:
        with hardware.seeded(0):  # building a network draws random numbers
            model = load_model(folder.out)
    except InputError:
        return math.inf
    model.network.to(hardware.device)
    return Validator(model, folder.read_examples("dev"), hardware).score().loss


def _report(kept: BestWeights, tally: TrainState) -> None:
    name, _, likelihood = kept
    log.info(f"Kept {name}: development {describe_likelihood(likelihood)}.")
    if likelihood.kl is not None and likelihood.kl < COLLAPSED_KL:
        log.warning(
            f"The latent variables have collapsed: at a KL of {likelihood.kl:.3f} nats a token, "
            "their samples will hardly differ. Raise objective.kl_floor, or train for longer."
        )
    if tally.first_loss is not None and likelihood.loss > tally.first_loss:
        log.warning(
            f"Fine-tuning raised the development loss from {tally.first_loss:.3f} to "
            f"{likelihood.loss:.3f}. Try a lower optimizer.learning_rate, or more data."
        )
