"""Taking a new run from its corpora to its first checkpoint."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from manyways.corpus.formats import named_languages
from manyways.errors import InputError
from manyways.hardware import Hardware
from manyways.models.architectures import build_network
from manyways.models.folder import TranslationModel, load_model
from manyways.text.languages import Languages
from manyways.training.checkpoints import Checkpoint, RunFolder, RunRecord, Tally
from manyways.training.choosing import build_objective, check_objective
from manyways.training.curricula.preparing import check_curriculum, prepare_curriculum
from manyways.training.examples import Examples
from manyways.training.exposure.schedule import announce_scaling
from manyways.training.formality.settings import FormalitySettings
from manyways.training.material import Material
from manyways.training.plan import Situation, plan
from manyways.training.request import Request as Request
from manyways.training.settings import TrainSettings
from manyways.training.validation import Validator

log = logging.getLogger(__name__)

_MIN_SOURCE_LIMIT = 32  # tokens


def start_run(request: Request, folder: RunFolder, hardware: Hardware) -> RunRecord:
    started = time.monotonic()
    base = load_model(request.base) if request.base else None
    languages = _check_request(request, base)
    with ExitStack() as stack:
        known = base.tokenizer.tagging if base else None
        material = Material(request, languages, known, folder, stack)
        spool = material.spool
        flops = hardware.measure_flops() if request.values.get("run.minutes") else 0
        situation = Situation(spool.pairs, spool.bytes, hardware.device.type, flops)
        settings = plan(request.values, situation, base.network.settings if base else None)
        announce_scaling(settings.objective, settings.run)
        untagged = base.tokenizer if base else spool.learn_tokenizer(settings.model.vocabulary)
        tokenizer = untagged.with_tagging(material.tagging)
        settings = TrainSettings.parse(settings.flat() | {"model.vocabulary": len(tokenizer)})
        build_objective(settings, tokenizer)  # a plug-in that fails here leaves no run behind
        material.write(tokenizer, settings)
        settings = prepare_curriculum(settings, material.corpora(), folder)

    limit = max(_source_limit(folder.read_examples("train")), base.max_source_tokens if base else 0)
    with hardware.seeded(settings.run.seed):
        network = build_network(settings.model)
        random = hardware.random_state()
    tally = Tally()
    if base:
        network.load_state_dict(base.network.state_dict())
        model = TranslationModel(network.to(hardware.device), tokenizer, languages, limit)
        tally.first_loss = Validator(model, folder.read_examples("dev"), hardware).score().loss
    tally.seconds = time.monotonic() - started
    if settings.run.minutes and tally.seconds > 60 * settings.run.minutes / 2:
        log.warning(
            f"Preparing the corpus took {tally.seconds / 60:.2g} of the {settings.run.minutes:g} "
            "minutes. To train for longer afterwards, use --resume with more --minutes."
        )
    folder.write_tokenizer(tokenizer)
    folder.write("last", Checkpoint(tally, network.state_dict(), {}, random))
    record = RunRecord(
        corpora=[str(path) for path in request.corpora],
        dev=str(request.dev) if request.dev else None,
        rewrites=str(request.rewrites) if request.rewrites else None,
        base=request.base,
        columns=request.columns,
        languages=languages,
        max_source_tokens=limit,
        tagging=tokenizer.tagging,
        given=request.values,
        settings=settings,
    )
    folder.write_record(record)  # last, because it marks the run as started
    return record


def _check_request(request: Request, base: TranslationModel | None) -> Languages:
    if not (request.corpora or request.rewrites):
        raise InputError("There is no corpus to train on, and no run to resume. Name a corpus.")
    asked = TrainSettings.parse(request.values)
    check_objective(asked)
    check_curriculum(asked, len(request.corpora), request.dev is not None)
    if not asked.formality.enabled and asked.formality != FormalitySettings():
        raise InputError("The formality settings take effect only with --formality. Add it.")
    weights = asked.data.weights
    if weights and len(weights) != len(request.corpora):
        raise InputError(
            f"data.weights has {len(weights)} numbers for {len(request.corpora)} corpora. "
            "Give one for each."
        )
    if base is None:
        TrainSettings.parse({"model.latent": "none"} | request.values)  # refuses a flow without one
        first = request.corpora[0] if request.corpora else Path()
        if not (languages := request.languages or named_languages(first)):
            raise InputError("Name the corpus's languages with --langs, as en-de.")
        return languages
    for name, value in base.network.settings.flat().items():
        if name != "dropout" and request.values.get(f"model.{name}", value) != value:
            raise InputError(
                f"{request.base} has model.{name} = {value}, which fine-tuning cannot change. "
                "Leave that setting out, or train without --from."
            )
    if request.languages not in (None, base.languages):
        log.warning(f"{request.base} was trained on {base.languages}, not {request.languages}.")
    return request.languages or base.languages


def _source_limit(examples: Examples) -> int:
    """A model drops words from a sentence much longer than nearly all that it trained on."""
    return max(int(np.percentile(examples.source_lengths, 99.9)), _MIN_SOURCE_LIMIT)
