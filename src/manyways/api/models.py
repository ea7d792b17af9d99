"""`train`, `score` and `export`."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from manyways.atomic import as_private_as, check_writable
from manyways.errors import InputError
from manyways.files import is_stream, one_or_more, refuse_overwriting, spooled, using_encoding
from manyways.formats.registry import files_of, named_languages
from manyways.formats.strings.names import using_source
from manyways.models.folder import CARD
from manyways.models.hub import local_folder
from manyways.models.manifest import Architecture, Latent
from manyways.networks.folder import load_model
from manyways.networks.hardware import explain_out_of_memory, inference_hardware
from manyways.settings import Values, flatten, given
from manyways.text.languages import Languages, parse_languages
from manyways.training.curricula.noise import (
    NoiseModelTrainer,
    NoiseScorer,
    NoiseSettings,
    check_tuning_only,
)
from manyways.training.distributed import join_process_group
from manyways.training.run import TrainingResult, run_training
from manyways.training.settings import CurriculumName, TrainRequest, TrainSettings


def train(
    corpora: str | Path | Iterable[str | Path] = (),
    *,
    out: str | Path,
    source: str | Path | None = None,
    langs: str | None = None,
    dev: str | Path | None = None,
    minutes: float | None = None,
    updates: int | None = None,
    seed: int | None = None,
    arch: Architecture | None = None,
    latent: Latent | None = None,
    objective: str | None = None,
    curriculum: CurriculumName | None = None,
    scores: str | Path | Iterable[str | Path] = (),
    formality: bool = False,
    rewrites: str | Path | None = None,
    from_model: str | Path | None = None,
    resume: bool = False,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> TrainingResult:
    """Train a model into the folder `out`, picking every setting that is not given.

    `settings` holds nested or dotted names, such as `{"model.width": 256}`.
    """
    values = flatten(settings or {})
    if minutes is not None or updates is not None:  # either replaces a budget in the settings
        values |= {"run.minutes": minutes, "run.updates": updates}
    values |= given({"run.seed": seed, "model.arch": arch, "model.latent": latent})
    values |= given({"objective.name": objective, "curriculum.name": curriculum})
    if device != "auto":
        values["run.device"] = device
    if files := one_or_more(scores):
        values["curriculum.scores"] = files
    if formality or rewrites is not None:
        values["formality.enabled"] = True
    request = TrainRequest(
        corpora=[Path(corpus) for corpus in one_or_more(corpora)],
        dev=None if dev is None else Path(dev),
        languages=parse_languages(langs),
        columns=columns,
        base=None if from_model is None else str(from_model),
        values=given(values),
        rewrites=None if rewrites is None else Path(rewrites),
    )
    with using_encoding(encoding), using_source(source, request.corpora):
        return run_training(request, Path(out), resume, join_process_group())


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scoring:
    """What `score` did. It names the two models, unless they were in a temporary folder."""

    pairs: int
    tuned: str | None
    noisy: str | None


def score(
    corpus: str | Path,
    *,
    out: str | Path,
    source: str | Path | None = None,
    langs: str | None = None,
    model: str | Path | None = None,
    against: str | Path | None = None,
    trusted: str | Path | None = None,
    refine: int = 0,
    domain: str | Path | None = None,
    work: str | Path | None = None,
    minutes: float | None = None,
    updates: int | None = None,
    seed: int | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Scoring:
    """Write each pair's noise score: how much likelier `model` finds it than `against` does.

    With a `trusted` corpus, the models that are not given are trained, in the folder `work`.
    `refine` then retunes that many times on a co-curriculum with the `domain` scores.
    """
    out, values = Path(out), flatten(settings or {})
    if minutes is not None or updates is not None:  # either replaces a budget in the settings
        values |= {"run.minutes": minutes, "run.updates": updates}
    values = given(values | given({"run.seed": seed}))
    _check_models(model, against, trusted, values, work)
    _check_refinement(refine, domain, trusted, values)
    noise_settings = NoiseSettings.of(values)
    if trusted and against:
        check_tuning_only(values, refines=bool(refine))
    run_settings = TrainSettings.parse(noise_settings.noisy)
    hardware = inference_hardware(run_settings.run.device if device == "auto" else device)
    tuned, noisy = (str(name) if name else None for name in (model, against))
    with using_encoding(encoding), using_source(source, [corpus]):
        languages = _languages(langs, Path(corpus), noisy)
    _check_out(out, [Path(name) for name in (corpus, trusted, domain) if name], languages)
    if work is None and not is_stream(out):
        work = out.with_name(f"{out.name}.work")
    with using_encoding(encoding), using_source(source, [corpus]), ExitStack() as stack:

        def readable(name: str | Path) -> Path:
            return stack.enter_context(spooled(Path(name)))

        stack.enter_context(as_private_as(*files_of(Path(corpus), languages)))
        stack.enter_context(explain_out_of_memory("Use --device cpu, or smaller models."))
        limit = run_settings.data.max_length
        scorer = NoiseScorer(readable(corpus), languages, columns, hardware, limit)
        if trusted:
            if not work:
                log.info("The models will not be kept, nor can this resume. --work changes that.")
            folder = Path(work or stack.enter_context(TemporaryDirectory()))
            trainer = NoiseModelTrainer(scorer, readable(trusted), noise_settings, folder)
            tuned, noisy = trainer.build(noisy, refine, readable(domain) if domain else None)
        assert tuned and noisy
        pairs = scorer.write(tuned, noisy, out)
    return Scoring(pairs, None, None) if trusted and not work else Scoring(pairs, tuned, noisy)


def _check_models(
    model: object, against: object, trusted: object, values: Values, work: object
) -> None:
    if trusted and model:
        raise InputError("--trusted trains the model that --model names. Give only one of them.")
    if trusted:
        return
    if not (model and against):
        raise InputError(
            "A noise score compares two models. Give --trusted CORPUS, a few good pairs, to train "
            "them; or name them with --model TUNED --against NOISY."
        )
    for name in [*sorted(values.keys() - {"data.max_length"}), *(["--work"] if work else [])]:
        raise InputError(f"{name} is for training, which only --trusted does. Leave it out.")


def _check_refinement(rounds: int, domain: object, trusted: object, values: Values) -> None:
    if rounds < 0:
        raise InputError(f"--refine counts rounds, so it cannot be {rounds}. Give 0 or more.")
    if rounds and not (domain and trusted):
        raise InputError(
            "--refine needs --trusted CORPUS and --domain FILE. "
            "`manyways select --scores-out` writes the latter."
        )
    if not rounds and (domain or any(name.startswith("curriculum.") for name in values)):
        raise InputError("--domain and the curriculum's settings are for --refine N. Add that.")


def _languages(langs: str | None, corpus: Path, model: str | None) -> Languages:
    languages = parse_languages(langs)
    languages = languages or (load_model(model).languages if model else named_languages(corpus))
    if not languages:
        raise InputError("Name the corpus's languages with --langs, as en-de.")
    return languages


def _check_out(out: Path, inputs: list[Path], languages: Languages) -> None:
    if not is_stream(out):
        check_writable(out)
        refuse_overwriting(out, *(file for one in inputs for file in files_of(one, languages)))


def export(
    model: str | Path,
    *,
    out: str | Path,
    langs: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write `model` for CTranslate2, into the new folder `out`, which `load` opens like any model.

    `langs` is needed only for a Hugging Face model that translates several pairs.
    """
    from manyways.engines.export import ExportSettings, check_exportable, write_exported

    chosen, out = ExportSettings.parse(settings or {}), Path(out)
    if any(out.iterdir()) if out.is_dir() else os.path.lexists(out):
        raise InputError(f"{out} is taken. Delete it, or export to a new folder.")
    loaded = load_model(model, parse_languages(langs))
    check_exportable(str(model), loaded)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_exported(loaded, out.resolve(), _card(model, chosen.quantization), chosen)
    return out


def _card(model: str | Path, quantization: str) -> str:
    """The original's card holds its credits and limits, which travel with the weights."""
    folder = local_folder(model)
    original = f"# {model}\n\nThe licence and the limits of that model apply to this one.\n"
    if folder and (folder / CARD).is_file():
        original = (folder / CARD).read_text("utf-8", "replace")
    return f"{original}\nExported for CTranslate2, with {quantization} weights.\n"
