"""A whole training job, from a request to a model folder."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from manyways.errors import InputError, JobError
from manyways.evaluation.likelihood import Likelihood
from manyways.files import remove_partial_files
from manyways.hardware import choose_hardware
from manyways.models.architectures import build_network
from manyways.models.folder import MANIFEST, TranslationModel, save_model
from manyways.training.card import model_card
from manyways.training.checkpoints import RunFolder, RunRecord
from manyways.training.loop import Trainer
from manyways.training.objectives import MaximumLikelihood
from manyways.training.plan import describe_plan
from manyways.training.presets import expand_preset
from manyways.training.settings import TrainSettings
from manyways.training.start import Request, resume_run, start_run
from manyways.training.validation import COLLAPSED_KL, Choice, describe_likelihood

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
    how_to_go_on = f"Go on with: manyways train --resume --out {out}"
    try:
        with _claimed(folder):
            if folder.has_started:
                return _train(resume_run(request, folder), folder)
            if resume and request.corpora:
                log.info(f"{out} holds no run to resume, so one starts now.")
            run = TrainSettings.parse(request.values).run
            record = start_run(request, folder, choose_hardware(run.device, run.precision))
            return _train(record, folder)
    except KeyboardInterrupt:
        if folder.has_started:
            log.info(f"Interrupted. The run is saved. {how_to_go_on}")
        raise
    except OSError as error:
        kept = f" The last checkpoint is whole. {how_to_go_on}" if folder.has_started else ""
        raise JobError(f"Cannot write in {out}: {error.strerror}. Put that right.{kept}") from error


def _check_out(folder: RunFolder, resume: bool) -> None:
    out = folder.out
    if any(path.exists() and not path.is_dir() for path in (folder.path, *folder.path.parents)):
        raise InputError(f"{out} cannot be a model folder: a file is in the way. Change --out.")
    if folder.has_started:
        if not resume:
            raise InputError(f"{out} already holds a model. Add --resume, or choose another --out.")
    elif (out / MANIFEST).exists():
        raise InputError(
            f"{out} already holds a model, and no run to resume. "
            "Choose another --out, and fine-tune this one with --from."
        )
    elif folder.path.exists() and any(folder.path.iterdir()) and not (folder.path / _LOCK).exists():
        raise InputError(f"{folder.path} holds files that are not ours. Choose another --out.")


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


def _train(record: RunRecord, folder: RunFolder) -> TrainingResult:
    settings = record.settings
    hardware = choose_hardware(settings.run.device, settings.run.precision)
    network = build_network(settings.model)
    tokenizer = folder.read_tokenizer()
    model = TranslationModel(network, tokenizer, record.languages, record.max_source_tokens)
    trainer = Trainer(model, MaximumLikelihood(settings.objective), folder, settings, hardware)
    tally = trainer.tally
    log.info(describe_plan(settings, sum(weight.numel() for weight in network.parameters())))
    log.info(f"Training on {hardware}, from update {tally.update:,}.")

    def publish(choice: Choice) -> None:
        card = model_card(record, tally, choice, len(trainer.examples))
        save_model(model, folder.out, card, settings.run.storage)

    name, _, likelihood = trainer.run(publish)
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
    return TrainingResult(folder.out, tally.update, tally.seconds, likelihood)
