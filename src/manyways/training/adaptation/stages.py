"""What adapting adds to a run: at its start, on reopening it, and at its end."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from manyways.errors import InputError
from manyways.models.hub import lasting_name
from manyways.models.tokenizer import Tagging
from manyways.networks.base import Network
from manyways.networks.folder import TranslationModel, load_model, save_model
from manyways.networks.hardware import Hardware
from manyways.training.adaptation.guard import Standing, measure_standing
from manyways.training.card import unchanged_card
from manyways.training.checkpoints import Origin, RunFolder, RunRecord
from manyways.training.request import TrainRequest
from manyways.training.settings import TrainSettings
from manyways.training.spool import Lesson

if TYPE_CHECKING:
    from manyways.models.pretrained_tokenizer import PretrainedTokenizer
    from manyways.networks.new_letters import Extension
    from manyways.networks.pretrained import PretrainedNetwork
    from manyways.training.adaptation.adapter import Adapter

log = logging.getLogger(__name__)

_LISTED_LETTERS = 60


def extend_vocabulary(base: TranslationModel, lessons: Iterable[Lesson]) -> "Extension":
    """Return the tokenizer of `base` with the letters that `lessons` need."""
    from manyways.training.adaptation.letters import missing_letters  # imports transformers

    letters = missing_letters(cast("PretrainedTokenizer", base.tokenizer), lessons)
    if letters:
        more = " ..." if len(letters) > _LISTED_LETTERS else ""
        log.info(f"Letters added to the vocabulary: {' '.join(letters[:_LISTED_LETTERS])}{more}")
    return _extension(base, letters)


def start_adapting(
    request: TrainRequest,
    base: TranslationModel,
    extension: "Extension",
    tagging: Tagging | None,
    settings: TrainSettings,
    folder: RunFolder,
    hardware: Hardware,
) -> tuple[Network, Origin]:
    """Measure `base`, then give it a new adapter."""
    dev = folder.read_examples("dev")
    start = measure_standing(base, dev, len(request.corpora), hardware, extension)
    log.info(f"Before adapting: development {start}.")
    adapter = _adapter(base, extension, tagging, settings)
    origin = Origin(
        name=lasting_name(str(request.base)),
        digest=adapter.base_digest,
        has_switch=base.tokenizer.tagging is not None,
        letters=extension.letters,
        **start._asdict(),
    )
    return adapter.model.network, origin


def reopen_adapter(record: RunRecord) -> "Adapter":
    assert record.origin
    base = _base(record)
    adapter = _adapter(
        base, _extension(base, record.origin.letters), record.tagging, record.settings
    )
    if adapter.base_digest != record.origin.digest:
        raise InputError(
            f"{record.origin.name} has changed since this run began, and the checkpoints fit only "
            "the old one. Name that with --from, or train into a new folder."
        )
    return adapter


def publish_if_better(
    model: TranslationModel, card: str, record: RunRecord, folder: RunFolder, hardware: Hardware
) -> bool:
    """Write `model` into the folder, or else the starting point. Tell whether it was `model`."""
    origin = record.origin
    assert origin
    start = Standing(origin.perplexity, origin.chrf)
    end = measure_standing(model, folder.read_examples("dev"), len(record.corpora), hardware)
    verdict = f"On the development set, adapting went from {start} to {end}."
    gained_switch = record.settings.formality.enabled and not origin.has_switch
    is_better = end.improves_on(start, gained_switch=gained_switch)
    if is_better or not record.settings.adaptation.guard:
        log.log(logging.INFO if is_better else logging.WARNING, verdict)
        save_model(model, folder.out, f"{card}- {verdict}\n")
        return True
    without = ", without the formality switch" if gained_switch else ""
    log.warning(
        f"{verdict} That is no improvement, so {folder.out} holds {record.base} unchanged"
        f"{without}. Try more data or a lower optimizer.learning_rate. To have the adapted "
        "weights anyway, add --resume --set adaptation.guard=false."
    )
    model.network.to("meta")  # frees its weights, so that two models are never held
    save_model(_base(record), folder.out, unchanged_card(record, verdict))
    return False


def _base(record: RunRecord) -> TranslationModel:
    assert record.origin
    try:
        return load_model(record.origin.name, record.languages)
    except InputError as error:
        raise InputError(f"This run needs the model that it began --from. {error}") from error


def _extension(base: TranslationModel, letters: str) -> "Extension":
    from manyways.networks.new_letters import with_letters

    config = cast("PretrainedNetwork", base.network).model.config
    return with_letters(cast("PretrainedTokenizer", base.tokenizer), config, letters)


def _adapter(
    base: TranslationModel, extension: "Extension", tagging: Tagging | None, settings: TrainSettings
) -> "Adapter":
    from manyways.training.adaptation.adapter import Adapter  # peft imports transformers

    return Adapter(base, extension, tagging, settings)
