"""A training run, from a request to a model folder.

`_start` takes a new run from its corpora to a checkpoint at update 0, and `_resume` checks a
request against a stored run. Both give a `RunRecord`, from which `_train` does the rest.
"""

import logging
import shlex
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from manyways.atomic import as_private_as
from manyways.errors import InputError, JobError
from manyways.evaluation.likelihood import Likelihood
from manyways.formality.rewrites import rewrite_files
from manyways.formats.registry import files_of, reader_of
from manyways.models.folder import is_pretrained
from manyways.models.hub import lasting_name
from manyways.networks.hardware import choose_hardware, explain_out_of_memory
from manyways.settings import Values
from manyways.stored import check_digests
from manyways.text.languages import Languages
from manyways.training.checkpoints import Checkpoint, RunFolder, RunRecord, TrainState
from manyways.training.curricula.plan import check_curriculum, prepare_curriculum
from manyways.training.data.preparation import TrainingData
from manyways.training.distributed import (
    SINGLE_PROCESS,
    ProcessGroup,
    UpdateRunner,
    explain_lost_ranks,
)
from manyways.training.formality.inference import with_inference
from manyways.training.loop import Trainer, defer_interrupts
from manyways.training.modes import FineTuning, NativeTraining, TrainingMode
from manyways.training.objectives.exposure import announce_scaling
from manyways.training.objectives.registry import (
    build_objective,
    check_objective,
    check_resumed_objective,
)
from manyways.training.plan import Resources, describe_plan
from manyways.training.settings import FormalitySettings, TrainRequest, TrainSettings

log = logging.getLogger(__name__)

_MIN_SOURCE_LIMIT = 32  # tokens
_LESS_MEMORY = "Resume with a smaller data.batch_tokens, or train a smaller model."
_WEIGHT_FILES = ("*.safetensors", "*.bin")
_BUDGET = {"run.minutes", "run.updates"}
_FREE_ON_RESUME = {
    "adaptation.guard",
    "data.batch_tokens",
    "run.checkpoint_minutes",
    "run.device",
    "run.keep",
    "run.patience",
    "run.precision",
}


@dataclass(frozen=True)
class TrainingResult:
    folder: Path
    updates: int
    seconds: float
    development: Likelihood  # of the weights that were kept


def run_training(
    request: TrainRequest, out: Path, resume: bool, group: ProcessGroup = SINGLE_PROCESS
) -> TrainingResult:
    folder = RunFolder(out)
    with explain_lost_ranks("Mend any error that it gave, and start all with --resume."):
        if group.rank:
            return _run_worker(folder, group)
        result = _run_leader(request, folder, resume, group)
        figures = [result.updates, result.seconds, asdict(result.development)]
        group.broadcast(figures, long_wait=True)
        return result


def _run_leader(
    request: TrainRequest, folder: RunFolder, resume: bool, group: ProcessGroup
) -> TrainingResult:
    folder.check_available(resume)
    out = folder.out
    go_on = f"Go on with: manyways train --resume --out {shlex.quote(str(out))}"
    try:
        with folder.lock(), explain_out_of_memory(_LESS_MEMORY), ExitStack() as privacy:
            if folder.has_started:
                record = _resume(request, folder)
                # The inputs may be gone by now, but the record was made as private as they were.
                with as_private_as(folder.record_path, *_input_files(request, record.languages)):
                    return _train(record, folder, group)
            if resume and request.corpora:
                log.info(f"{out} holds no run to resume, so one starts now.")
            record = _start(request, folder, privacy)
            try:
                return _train(record, folder, group)
            except InputError:
                folder.discard_if_untrained()
                raise
    except KeyboardInterrupt:
        if folder.has_started:
            log.info(f"Interrupted. The run is saved. {go_on}")
        raise
    except OSError as error:
        kept = f" The last checkpoint is whole. {go_on}" if folder.has_started else ""
        raise JobError(f"Cannot write in {out}: {error.strerror}. Put that right.{kept}") from error


def _run_worker(folder: RunFolder, group: ProcessGroup) -> TrainingResult:
    record = RunRecord.model_validate(group.broadcast(None, long_wait=True))
    if not folder.has_started:
        raise InputError(
            f"Rank {group.rank} cannot see the run in {folder.out}. "
            "Give an --out that all the machines share."
        )
    # An interrupt reaches every rank, and the leader needs the others until it has saved.
    with defer_interrupts() as interrupt, explain_out_of_memory(_LESS_MEMORY):
        mode = _choose_mode(record.origin is not None, folder, record.settings)
        _step_runner(mode, record, folder.read("last"), group).follow()
    if interrupt.is_set():
        raise KeyboardInterrupt
    updates, seconds, development = group.broadcast(None, long_wait=True)
    return TrainingResult(folder.out, updates, seconds, Likelihood(**development))


def _choose_mode(
    pretrained: bool, folder: RunFolder, settings: TrainSettings, has_base: bool = False
) -> TrainingMode:
    hardware = choose_hardware(settings.run.device, settings.run.precision)
    if pretrained:
        from manyways.training.adaptation.mode import Adaptation  # transformers is slow to load

        return Adaptation(folder, hardware)
    return FineTuning(folder, hardware) if has_base else NativeTraining(folder, hardware)


def _start(request: TrainRequest, folder: RunFolder, privacy: ExitStack) -> RunRecord:
    """Prepare a new run. While `privacy` lasts, new files are as private as the inputs."""
    started = time.monotonic()
    pretrained = bool(request.base and is_pretrained(request.base))
    _check_request(request)
    mode = _choose_mode(pretrained, folder, request.settings, bool(request.base))
    base, hardware = mode.open_base(request), mode.hardware
    languages = request.languages or (base.languages if base else request.corpus_languages())
    if not languages:
        raise InputError("Name the corpus's languages with --langs, as en-de.")

    privacy.enter_context(as_private_as(*_input_files(request, languages)))
    with ExitStack() as stack:
        base_tagging = base.tokenizer.tagging if base else None
        data = TrainingData(request, languages, base_tagging, mode.holdout, folder, stack)
        flops = hardware.measure_flops() if request.settings.run.minutes else 0
        resources = Resources(data.spool.pairs, data.spool.bytes, hardware.device.type, flops)
        settings = mode.plan(request, resources)
        announce_scaling(settings.objective, settings.run)
        tokenizer = mode.build_tokenizer(data.spool, settings).with_tagging(data.tagging)
        settings = settings.updated({"model.vocabulary": len(tokenizer)})
        build_objective(settings, tokenizer)  # a plug-in that fails here leaves no run behind
        data.write(tokenizer, settings)
        settings = prepare_curriculum(settings, data.corpora(), folder)

    with hardware.seeded(settings.run.seed):
        network, origin, first_loss = mode.initialise(request, settings, tokenizer)
        random = hardware.random_state()
    state = TrainState(seconds=time.monotonic() - started, first_loss=first_loss)
    if settings.run.minutes and state.seconds > 60 * settings.run.minutes / 2:
        log.warning(
            f"Preparing the corpus took {state.seconds / 60:.2g} of the {settings.run.minutes:g} "
            "minutes. To train for longer afterwards, use --resume with more --minutes."
        )
    folder.write("last", Checkpoint(state, network.learnt(), {}, random))
    # A model drops words from a sentence much longer than nearly all that it trained on.
    longest = int(np.percentile(folder.read_examples("train").source_lengths, 99.9))
    record = RunRecord(
        corpora=[str(path) for path in request.corpora],
        dev=str(request.dev) if request.dev else None,
        rewrites=str(request.rewrites) if request.rewrites else None,
        base=request.base,
        columns=request.columns,
        languages=languages,
        max_source_tokens=max(longest, _MIN_SOURCE_LIMIT, base.max_source_tokens if base else 0),
        tagging=tokenizer.tagging,
        origin=origin,
        given=request.values,
        settings=settings,
        sha256=folder.data_digests(),
    )
    folder.write_record(record)  # last, because it marks the run as started
    return record


def _input_files(request: TrainRequest, languages: Languages) -> list[Path]:
    """Return the files whose text a model may give away: its corpora, and any base's weights."""
    corpora = filter(None, [*request.corpora, request.dev])
    files = [file for corpus in corpora for file in files_of(corpus, languages)]
    if request.rewrites:
        files += rewrite_files(request.rewrites)
    if request.base:
        files += [file for pattern in _WEIGHT_FILES for file in Path(request.base).glob(pattern)]
    return files


def _check_request(request: TrainRequest) -> None:
    """Refuse what makes no sense, before any corpus is read or model downloaded."""
    if not (request.corpora or request.rewrites):
        raise InputError("There is no corpus to train on, and no run to resume. Name a corpus.")
    settings = request.settings
    check_objective(settings)
    check_curriculum(settings, len(request.corpora), request.dev is not None)
    if not settings.formality.enabled and settings.formality != FormalitySettings():
        raise InputError("The formality settings take effect only with --formality. Add it.")
    weights = settings.data.weights
    if weights and len(weights) != len(request.corpora):
        raise InputError(
            f"data.weights has {len(weights)} numbers for {len(request.corpora)} corpora. "
            "Give one for each."
        )
    if not request.base:
        TrainSettings.parse({"model.latent": "none"} | request.values)  # refuses a flow without one
    for corpus in request.corpora:  # a mistyped name should not wait for a download
        reader_of(corpus)


def _resume(request: TrainRequest, folder: RunFolder) -> RunRecord:
    """Check that `request` describes the stored run, and give that run any new budget."""
    record = folder.read_record()
    stored = record.settings.flat()
    _refuse_changes(request, record)
    check_resumed_objective(record.settings, request.values)
    check_digests(folder.path, record.sha256)
    if request.corpora:
        log.info("Resuming on the pairs read at the start. Changes to the corpus are not seen.")
    changes = {name: request.values[name] for name in _FREE_ON_RESUME & request.values.keys()}
    budget = {name: request.values.get(name) for name in _BUDGET}
    if any(budget.values()) and any(budget[name] != stored[name] for name in _BUDGET):
        state = folder.read("last").state
        spent = {"run.updates": state.update, "run.minutes": state.seconds / 60}
        for name, total in budget.items():
            if total and total <= spent[name]:
                raise InputError(
                    f"The run has already had {spent[name]:g} {name.removeprefix('run.')}. "
                    "With --resume, give a larger total, or none."
                )
        if folder.has("steady"):
            log.info("With a new budget, the run goes back to before its cool-down.")
        folder.rewind()
        changes |= budget
    update: Values = {"settings": record.settings.updated(changes)}
    if record.origin and request.base:  # it may have moved
        update["origin"] = record.origin.model_copy(update={"name": lasting_name(request.base)})
    record = record.model_copy(update=update)
    folder.write_record(record)
    return record


def _refuse_changes(request: TrainRequest, record: RunRecord) -> None:
    def names(paths: list[str] | list[Path]) -> str:
        return ", ".join(Path(path).name for path in paths)  # the folders may have moved

    stored = record.settings.flat()
    # A repeated command is no change, even if its vocabulary was then fitted to the corpus.
    compared = {name for name, value in request.values.items() if value != record.given.get(name)}
    compared -= _BUDGET | _FREE_ON_RESUME
    asked = {name: (request.values[name], stored[name]) for name in sorted(compared)}
    if scores := asked.pop("curriculum.scores", None):
        asked["--scores"] = (names(scores[0]), names(scores[1]) or None)
    if request.corpora:
        asked["the corpus"] = (names(request.corpora), names(record.corpora))
    if request.dev:
        asked["--dev"] = (request.dev.name, record.dev and Path(record.dev).name)
    if request.rewrites:
        before = record.rewrites and Path(record.rewrites).name
        asked["--rewrites"] = (request.rewrites.name, before)
    if request.base:
        asked["--from"] = (Path(request.base).name, record.base and Path(record.base).name)
    if request.columns:
        asked["--columns"] = (request.columns, record.columns)
    if request.languages:
        asked["--langs"] = (request.languages, record.languages)
    for name, (new, old) in asked.items():
        if new != old:
            raise InputError(
                f"The run was started with {name} {old}, not {new}. --resume cannot change that: "
                "leave it out, or fine-tune into a new folder with --from."
            )


def _train(record: RunRecord, folder: RunFolder, group: ProcessGroup) -> TrainingResult:
    """Take a started run from its last checkpoint to a published model."""
    group.broadcast(record.model_dump(mode="json"), long_wait=True)
    settings, checkpoint = record.settings, folder.read("last")
    mode = _choose_mode(record.origin is not None, folder, settings)
    trainer = Trainer(_step_runner(mode, record, checkpoint, group), checkpoint, folder, settings)
    state = trainer.state
    del checkpoint  # a second copy of the weights
    log.info(describe_plan(settings, mode.describe(settings), trainer.model.network.learnt()))
    ranks = f"{group.size} ranks of " if group.size > 1 else ""
    log.info(f"Training on {ranks}{mode.hardware}, from update {state.update:,}.")
    kept = trainer.run(mode.on_best)
    del trainer  # frees the optimiser's state, since publishing may load another model
    return TrainingResult(folder.out, state.update, state.seconds, mode.publish(kept, state))


def _step_runner(
    mode: TrainingMode, record: RunRecord, checkpoint: Checkpoint, group: ProcessGroup
) -> UpdateRunner:
    model, settings = mode.load(record), record.settings
    objective = build_objective(settings, model.tokenizer)
    objective = with_inference(objective, settings.formality, model.tokenizer)
    examples = mode.folder.read_examples("train")
    return UpdateRunner(model, objective, examples, checkpoint, settings, mode.hardware, group)
