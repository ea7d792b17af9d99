"""A whole training job, from a request to a model folder."""

import logging
import math
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from manyways.errors import InputError, JobError
from manyways.evaluation.likelihood import Likelihood
from manyways.files import remove_partial_files
from manyways.hardware import Hardware, choose_hardware, explaining_lack_of_memory
from manyways.models.architectures import build_network
from manyways.models.folder import (
    CARD,
    TOKENIZER,
    WEIGHTS,
    TranslationModel,
    load_model,
    save_model,
)
from manyways.models.manifest import MANIFEST
from manyways.models.pretrained.files import OWN_NAMES
from manyways.training.adaptation.stages import publish_if_better, reopen_adapter
from manyways.training.card import model_card
from manyways.training.checkpoints import RunFolder, RunRecord, Tally
from manyways.training.choosing import build_objective
from manyways.training.formality.inference import with_inference
from manyways.training.loop import LOG, Trainer
from manyways.training.plan import describe_plan
from manyways.training.presets import expand_preset
from manyways.training.request import Request
from manyways.training.resume import resume_run
from manyways.training.settings import TrainSettings
from manyways.training.start import start_run
from manyways.training.validation import COLLAPSED_KL, Choice, Validator, describe_likelihood

log = logging.getLogger(__name__)

_LOCK = "lock"


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    updates: int
    seconds: float
    development: Likelihood  # of the weights that were kept


def run_training(request: Request, out: Path, resume: bool) -> TrainingResult:
    request = replace(request, values=TrainSettings.validated(expand_preset(request.values)))
    folder = RunFolder(out)
    _check_out(folder, resume)
    go_on = f"Go on with: manyways train --resume --out {shlex.quote(str(out))}"
    advice = "Resume with a smaller data.batch_tokens, or train a smaller model."
    try:
        with _claimed(folder), explaining_lack_of_memory(advice):
            if folder.has_started:
                return _train(resume_run(request, folder), folder)
            if resume and request.corpora:
                log.info(f"{out} holds no run to resume, so one starts now.")
            run = TrainSettings.parse(request.values).run
            record = start_run(request, folder, choose_hardware(run.device, run.precision))
            return _train_new(record, folder)
    except KeyboardInterrupt:
        if folder.has_started:
            log.info(f"Interrupted. The run is saved. {go_on}")
        raise
    except OSError as error:
        kept = f" The last checkpoint is whole. {go_on}" if folder.has_started else ""
        raise JobError(f"Cannot write in {out}: {error.strerror}. Put that right.{kept}") from error


def _check_out(folder: RunFolder, resume: bool) -> None:
    out = folder.out
    if any(path.exists() and not path.is_dir() for path in (folder.path, *folder.path.parents)):
        raise InputError(f"{out} cannot be a model folder: a file is in the way. Change --out.")
    if folder.has_started:
        if not resume:
            held = "a model" if (out / MANIFEST).exists() else "the start of a model"
            raise InputError(f"{out} already holds {held}. Add --resume, or choose another --out.")
    elif (out / MANIFEST).exists():
        raise InputError(
            f"{out} already holds a model, and no run to resume. "
            "Choose another --out, and fine-tune this one with --from."
        )
    else:
        names = (WEIGHTS, TOKENIZER, CARD, LOG, *OWN_NAMES)
        taken = [out / name for name in names if (out / name).exists()]
        if not (folder.path / _LOCK).exists():  # else they are what a killed start left
            taken += folder.path.glob("*")
        if taken:
            raise InputError(f"Training would overwrite {taken[0]}. Choose another --out.")


@contextmanager
def _claimed(folder: RunFolder) -> Iterator[None]:
    """Hold the folder against other processes, and leave nothing of a run that never started."""
    created = not folder.out.exists()
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder.out}. Wait, or change --out.") from None
    try:
        with lock:
            remove_partial_files(folder.out)
            remove_partial_files(folder.path)
            yield
    finally:
        if not folder.has_started:
            shutil.rmtree(folder.path, ignore_errors=True)
            if created:
                with suppress(OSError):
                    folder.out.rmdir()


def _train_new(record: RunRecord, folder: RunFolder) -> TrainingResult:
    """A run that is refused before it has saved an update counts as never started."""
    try:
        return _train(record, folder)
    except InputError:
        if not folder.read("last").tally.update:
            (folder.out / LOG).unlink(missing_ok=True)
            folder.remove_record()
        raise


def _train(record: RunRecord, folder: RunFolder) -> TrainingResult:
    hardware = choose_hardware(record.settings.run.device, record.settings.run.precision)
    return (_adapt if record.origin else _train_native)(record, folder, hardware)


def _trainer(
    model: TranslationModel, record: RunRecord, folder: RunFolder, hardware: Hardware
) -> Trainer:
    settings, tokenizer = record.settings, model.tokenizer
    objective = with_inference(build_objective(settings, tokenizer), settings.formality, tokenizer)
    trainer = Trainer(model, objective, folder, settings, hardware)
    parameters = sum(weight.numel() for weight in model.network.learnt().values())
    log.info(describe_plan(settings, parameters, bool(record.origin)))
    log.info(f"Training on {hardware}, from update {trainer.tally.update:,}.")
    return trainer


def _adapt(record: RunRecord, folder: RunFolder, hardware: Hardware) -> TrainingResult:
    """Publish only at the end, once the result has been judged against the starting point."""
    adapter = reopen_adapter(record)
    trainer = _trainer(adapter.model, record, folder, hardware)
    kept, tally = trainer.run(lambda best: None), trainer.tally
    card = model_card(record, tally, kept, len(trainer.examples))
    del trainer  # with its optimiser's state
    if publish_if_better(adapter.merged(), card, record, folder, hardware):
        _report(kept, tally)
        return TrainingResult(folder.out, tally.update, tally.seconds, kept.likelihood)
    assert record.origin
    start = replace(kept.likelihood, perplexity=record.origin.perplexity)
    return TrainingResult(folder.out, tally.update, tally.seconds, start)


def _train_native(record: RunRecord, folder: RunFolder, hardware: Hardware) -> TrainingResult:
    settings = record.settings
    network, tokenizer = build_network(settings.model), folder.read_tokenizer(record.tagging)
    model = TranslationModel(network, tokenizer, record.languages, record.max_source_tokens)
    trainer = _trainer(model, record, folder, hardware)
    tally = trainer.tally

    def publish(choice: Choice) -> None:
        card = model_card(record, tally, choice, len(trainer.examples))
        save_model(model, folder.out, card, settings.run.storage)

    # A run that went back to before its cool-down is for a while worse than the model it left.
    to_beat = _published_loss(folder, hardware)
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


def _report(kept: Choice, tally: Tally) -> None:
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
