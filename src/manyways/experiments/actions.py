"""What a step can do. An action is a function that writes into `out`, the step's own folder."""

import functools
import inspect
import json
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

import manyways
from manyways.atomic import replace_bytes
from manyways.checking.settings import CheckSettings
from manyways.corpus.domain import SelectSettings
from manyways.engines.protocol import Engine
from manyways.errors import InputError
from manyways.experiments.measures import MEASURES
from manyways.experiments.results import Run, Training
from manyways.experiments.table import check_known, describe_error
from manyways.experiments.trial import Decoder, DecodeSettings, Trial
from manyways.files import read_lines, writing
from manyways.formats.registry import write_pairs
from manyways.formats.units import Pair
from manyways.networks.folder import load_any_model
from manyways.networks.hardware import choose_hardware, inference_hardware
from manyways.plugins import Plugin, is_plugin
from manyways.settings import Values, given
from manyways.text.languages import Languages, Register
from manyways.training.checkpoints import LOG
from manyways.training.objectives.registry import check_objective
from manyways.training.settings import TrainSettings, expand_preset

RUN = "run.json"  # in the folder of a `measure` step
_TRAINING = "training.json"  # in the folder of a `train` step
_CURVE_POINTS = 40

ACTIONS = {
    "train": f"{__name__}:train",
    "check": f"{__name__}:check",
    "clean": "manyways:clean",
    "select": "manyways:select",
    "score": "manyways:score",
    "join": f"{__name__}:join",
    "measure": f"{__name__}:measure",
}
# For these, `out` is a file.
OUTS = {"clean": "{out}/corpus.jsonl", "select": "{out}/corpus.jsonl", "score": "{out}/scores.txt"}


def prepare_call(action: str, arguments: Values) -> Callable[[], object]:
    """Find an action and check its arguments against its signature, without running it."""
    function = _find(action)
    try:
        checked = _signature_model(function).model_validate(arguments)
    except ValidationError as error:
        raise InputError(describe_error(error)) from None
    if function is train:
        _check_training(arguments)
    elif function is measure:
        DecodeSettings.parse(arguments["decode"])
        if engine := arguments.get("engine"):
            _engine_opener(str(engine))
    elif function in (check, manyways.clean):
        CheckSettings.parse(arguments.get("settings", {}))
    elif function is manyways.select:
        SelectSettings.parse(arguments.get("settings", {}))
    if isinstance(langs := arguments.get("langs"), str):
        Languages.parse(langs)
    return functools.partial(function, **{name: getattr(checked, name) for name in arguments})


@functools.cache
def _signature_model(function: Callable[..., object]) -> type[BaseModel]:
    parameters = inspect.signature(function).parameters.values()
    hints = get_type_hints(function)
    fields: dict[str, Any] = {
        one.name: (hints.get(one.name, Any), ... if one.default is one.empty else one.default)
        for one in parameters
        if one.kind is not one.VAR_KEYWORD
    }
    config = ConfigDict(
        extra="allow" if len(fields) < len(parameters) else "forbid", arbitrary_types_allowed=True
    )
    return create_model("Arguments", __config__=config, **fields)


def _check_training(arguments: Values) -> None:
    named = {"model.arch": "arch", "model.latent": "latent", "objective.name": "objective"}
    flags = {setting: arguments.get(name) for setting, name in named.items()}
    check_objective(TrainSettings.parse(expand_preset(arguments["settings"]) | given(flags)))


def _find(action: str) -> Callable[..., object]:
    if not is_plugin(action):
        check_known(action, ACTIONS, "unknown action")
        return pkgutil.resolve_name(ACTIONS[action])
    plugin = Plugin.parse(action)
    if plugin.options:
        raise InputError(f"{plugin} has arguments in brackets. Give them as keys of the step.")
    function = plugin.load()
    if not inspect.isfunction(function):
        raise InputError(f"{action} is not a function. Name one that takes `out`.")
    return function


def _engine_opener(name: str) -> Callable[[Path], Engine]:
    plugin = Plugin.parse(name)
    function = plugin.load()
    plugin.check_call(function, "model")

    def open_engine(model: Path) -> Engine:
        if not isinstance(engine := function(model, **plugin.options), Engine):
            raise InputError(f"{plugin} returned {type(engine).__name__}. Return an Engine.")
        return engine

    return open_engine


@functools.wraps(manyways.train, assigned=("__annotations__",))
def train(**arguments: Any) -> None:
    arguments["resume"] = True
    result = manyways.train(**arguments)
    run = TrainSettings.parse(expand_preset(arguments["settings"])).run
    rows = [json.loads(line) for line in read_lines(result.folder / LOG)]
    curve = [(row["update"], row["dev_loss"]) for row in rows if "dev_loss" in row]
    record = Training(
        hardware=str(choose_hardware(run.device, run.precision)),
        updates=result.updates,
        tokens=rows[-1]["tokens"],
        seconds=round(result.seconds, 1),
        curve=curve[:: -(len(curve) // _CURVE_POINTS + 1)][::-1],  # always with the last
    )
    replace_bytes(result.folder / _TRAINING, record.model_dump_json().encode())


def check(
    out: Path,
    corpus: Path,
    langs: str,
    detector: str = "meaning",
    encoder: str | None = None,
    settings: Values | None = None,
) -> None:
    """Write `scores.jsonl`."""
    checked = manyways.check(
        corpus, langs=langs, detector=detector, encoder=encoder, settings=settings
    )
    with writing(out / "scores.jsonl") as stream:
        checked.write_rows(stream, "jsonl")


def join(out: Path, sources: Path, references: Path) -> None:
    """Write `corpus.jsonl` from aligned files. The name of `references` may hold `*`."""
    files = sorted(references.parent.glob(references.name))
    if not files:
        raise InputError(f"{references}: no such file. Check the path.")
    texts, *translations = (list(read_lines(file)) for file in (sources, *files))
    for file, lines in zip(files, translations, strict=True):
        if len(lines) != len(texts):
            raise InputError(
                f"{sources} has {len(texts)} lines but {file} has {len(lines)}. "
                "Give one reference for each line."
            )
    rows = enumerate(zip(texts, *translations, strict=True), 1)
    pairs = (Pair(str(number), row[0], row[1], row[2:]) for number, row in rows)
    write_pairs(pairs, out / "corpus.jsonl")


def measure(
    out: Path,
    *,
    model: str | None,
    decode: Values,
    corpus: Path,
    langs: str,
    restyle: Register | None,
    measures: list[str],
    examples: list[str],
    curves: bool,
    device: str,
    engine: str | None = None,
) -> None:
    """Write a run's figures, and its outputs for the user to read."""
    decoder, run, languages = None, Run(), Languages.parse(langs)
    if model is not None and engine is not None:
        outside = _engine_opener(engine)(Path(model))
        decoder = Decoder(outside, inference_hardware("cpu"), DecodeSettings.parse(decode))
    elif model is not None:
        hardware = inference_hardware(device)
        loaded = load_any_model(model, None if restyle else languages)
        decoder = Decoder(loaded, hardware, DecodeSettings.parse(decode))
        run.hardware = str(hardware)
        if (record := Path(model, _TRAINING)).exists():
            run.training = Training.model_validate_json(record.read_bytes())
            run.training.curve = run.training.curve if curves else None
    trial = Trial(corpus, languages, decoder, restyle)
    run.sentences = len(trial.sources)
    run.figures = {name: MEASURES[name].figure(trial) for name in measures}
    shown = [trial.decode(examples, register) for register in list(trial.decoded) or [None]]
    for example, *outputs in zip(examples, *shown, strict=True):
        run.examples[example] = list(dict.fromkeys(text for texts in outputs for text in texts))
    for register, rows in trial.decoded.items():
        with writing(out / f"{register or 'outputs'}.txt") as stream:
            stream.writelines("\t".join(texts) + "\n" for texts in rows)
    replace_bytes(out / RUN, run.model_dump_json().encode())
