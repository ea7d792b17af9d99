"""Taking a new run from its corpora to its first checkpoint."""

import logging
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, cast

import numpy as np

from manyways.errors import InputError
from manyways.formats.registry import named_languages, reader_of
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.networks.folder import TranslationModel, build_network, is_pretrained, load_model
from manyways.networks.hardware import Hardware
from manyways.networks.native import NativeNetwork
from manyways.settings import Values
from manyways.text.languages import Languages
from manyways.training.adaptation.planning import HOLDING, check_adaptation, plan_adaptation
from manyways.training.adaptation.stages import extend_vocabulary, start_adapting
from manyways.training.checkpoints import Checkpoint, RunFolder, RunRecord, TrainState
from manyways.training.choosing import build_objective, check_objective
from manyways.training.curricula.preparing import check_curriculum, prepare_curriculum
from manyways.training.examples import Examples
from manyways.training.exposure.schedule import announce_scaling
from manyways.training.formality.settings import FormalitySettings
from manyways.training.material import TrainingData
from manyways.training.plan import Situation, plan
from manyways.training.request import TrainRequest as Request
from manyways.training.settings import TrainSettings
from manyways.training.split import Holding
from manyways.training.validation import Validator

if TYPE_CHECKING:
    from manyways.networks.pretrained import PretrainedNetwork

log = logging.getLogger(__name__)

_MIN_SOURCE_LIMIT = 32  # tokens


def start_run(request: Request, folder: RunFolder, hardware: Hardware) -> RunRecord:
    started = time.monotonic()
    adapting = bool(request.base and is_pretrained(request.base))
    _check_request(request)
    check_adaptation(request.values, request.base, adapting)
    base = _open_base(request, adapting)
    languages = _languages(request, base)
    with ExitStack() as stack:
        known = base.tokenizer.tagging if base else None
        holding = HOLDING if adapting else Holding()
        material = TrainingData(request, languages, known, holding, folder, stack)
        spool = material.spool
        flops = hardware.measure_flops() if request.values.get("run.minutes") else 0
        situation = Situation(spool.pairs, spool.bytes, hardware.device.type, flops)
        settings = _plan(request.values, situation, base)
        announce_scaling(settings.objective, settings.run)
        untagged = base.tokenizer if base else spool.learn_tokenizer(settings.model.vocabulary)
        if extension := extend_vocabulary(base, spool) if base and adapting else None:
            untagged = extension.tokenizer
        tokenizer = untagged.with_tagging(material.tagging)
        settings = TrainSettings.parse(settings.flat() | {"model.vocabulary": len(tokenizer)})
        build_objective(settings, tokenizer)  # a plug-in that fails here leaves no run behind
        material.write(tokenizer, settings)
        settings = prepare_curriculum(settings, material.corpora(), folder)

    limit = max(_source_limit(folder.read_examples("train")), base.max_source_tokens if base else 0)
    tally, origin = TrainState(), None
    with hardware.seeded(settings.run.seed):
        if base and extension:
            network, origin = start_adapting(
                request, base, extension, tokenizer.tagging, settings, folder, hardware
            )
        else:
            network = build_network(settings.model)
        random = hardware.random_state()
    if isinstance(tokenizer, NativeTokenizer):
        folder.write_tokenizer(tokenizer)
    if base and not adapting:
        network.load_learnt(base.network.learnt())
        model = TranslationModel(network.to(hardware.device), tokenizer, languages, limit)
        tally.first_loss = Validator(model, folder.read_examples("dev"), hardware).score().loss
    tally.seconds = time.monotonic() - started
    if settings.run.minutes and tally.seconds > 60 * settings.run.minutes / 2:
        log.warning(
            f"Preparing the corpus took {tally.seconds / 60:.2g} of the {settings.run.minutes:g} "
            "minutes. To train for longer afterwards, use --resume with more --minutes."
        )
    folder.write("last", Checkpoint(tally, network.learnt(), {}, random))
    record = RunRecord(
        format_version=2 if extension and extension.letters else 1,
        corpora=[str(path) for path in request.corpora],
        dev=str(request.dev) if request.dev else None,
        rewrites=str(request.rewrites) if request.rewrites else None,
        base=request.base,
        columns=request.columns,
        languages=languages,
        max_source_tokens=limit,
        tagging=tokenizer.tagging,
        origin=origin,
        given=request.values,
        settings=settings,
        sha256=folder.data_digests(),
    )
    folder.write_record(record)  # last, because it marks the run as started
    return record


def _check_request(request: Request) -> None:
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
    if not request.base:
        TrainSettings.parse({"model.latent": "none"} | request.values)  # refuses a flow without one
    for corpus in request.corpora:  # a mistyped name should not wait for a download
        reader_of(corpus)


def _open_base(request: Request, adapting: bool) -> TranslationModel | None:
    if not request.base:
        return None
    if adapting:  # a multilingual model has to be told its pair
        return load_model(request.base, request.languages or _named_languages(request))
    base = load_model(request.base)
    assert isinstance(base.network, NativeNetwork)
    for name, value in base.network.settings.flat().items():
        if name != "dropout" and request.values.get(f"model.{name}", value) != value:
            raise InputError(
                f"{request.base} has model.{name} = {value}, which fine-tuning cannot change. "
                "Leave that setting out, or train without --from."
            )
    if request.languages not in (None, base.languages):
        log.warning(f"{request.base} was trained on {base.languages}, not {request.languages}.")
    return base


def _languages(request: Request, base: TranslationModel | None) -> Languages:
    languages = request.languages or (base.languages if base else _named_languages(request))
    if not languages:
        raise InputError("Name the corpus's languages with --langs, as en-de.")
    return languages


def _named_languages(request: Request) -> Languages | None:
    return named_languages(request.corpora[0]) if request.corpora else None


def _plan(given: Values, situation: Situation, base: TranslationModel | None) -> TrainSettings:
    if base is None:
        settings = plan(given, situation)
        model = settings.model
        if unused := sorted(given.keys() & {f"model.{name}" for name in model.unused}):
            kind = f"--arch {model.arch} --latent {model.latent}"
            log.warning(f"A model with {kind} has no use for {', '.join(unused)}.")
        return settings
    if isinstance(base.network, NativeNetwork):
        return plan(given, situation, base.network.settings)
    return plan_adaptation(given, situation, cast("PretrainedNetwork", base.network))


def _source_limit(examples: Examples) -> int:
    """A model drops words from a sentence much longer than nearly all that it trained on."""
    return max(int(np.percentile(examples.source_lengths, 99.9)), _MIN_SOURCE_LIMIT)
