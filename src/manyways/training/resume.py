"""Checking a request against a stored run, and giving that run a new budget."""

import logging
from pathlib import Path

from manyways.errors import InputError
from manyways.models.hub import lasting_name
from manyways.settings import Values
from manyways.training.checkpoints import RunFolder, RunRecord
from manyways.training.choosing import check_resumed_objective
from manyways.training.request import TrainRequest
from manyways.training.settings import TrainSettings

log = logging.getLogger(__name__)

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


def resume_run(request: TrainRequest, folder: RunFolder) -> RunRecord:
    """Check that `request` describes the stored run, and give that run any new budget."""
    record = folder.read_record()
    stored = record.settings.flat()
    _refuse_changes(request, record)
    check_resumed_objective(record.settings, request.values)
    folder.check_data(record)
    if request.corpora:
        log.info("Resuming on the pairs read at the start. Changes to the corpus are not seen.")
    changes = {name: request.values[name] for name in _FREE_ON_RESUME & request.values.keys()}
    budget = {name: request.values.get(name) for name in _BUDGET}
    if any(budget.values()) and any(budget[name] != stored[name] for name in _BUDGET):
        tally = folder.read("last").tally
        spent = {"run.updates": tally.update, "run.minutes": tally.seconds / 60}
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
    update: Values = {"settings": TrainSettings.parse(stored | changes)}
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
