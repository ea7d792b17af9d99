"""The catalogue of published models, and the choice among them when the user names none."""

import functools
import logging
import os
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from manyways.errors import InputError
from manyways.models.families import writing_of
from manyways.models.hub import HubError, cached, fetch, local_folder, readable_size
from manyways.text.languages import Languages, base_language

log = logging.getLogger(__name__)

MODEL_VARIABLE = "MANYWAYS_MODEL"
MAX_MEGABYTES = 1000  # of a download that the user did not ask for by name
PIVOT = "en"

_DEFAULT_PAIR = Languages("en", "de")
_ANY_PAIR = "Any LLM will try too: --model http://127.0.0.1:8080/v1. `manyways train` makes one."


@dataclass(frozen=True)
class PublishedModel:
    name: str
    sources: tuple[str, ...]
    targets: tuple[str, ...]
    megabytes: int
    licence: str
    source: str  # where its name was read
    prompt: str = ""  # if it is an LLM
    only_by_name: bool = False  # its licence has terms that the user must weigh
    caveat: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({readable_size(self.megabytes)})"

    def covers(self, languages: Languages) -> bool:
        source, target = map(writing_of, languages)
        return source in _writings(self.sources) and target in _writings(self.targets)

    @property
    def is_on_disk(self) -> bool:
        return bool(local_folder(self.name) or cached(self.name))

    @property
    def is_eligible(self) -> bool:
        """Whether it may be the default."""
        return not self.only_by_name and (self.megabytes <= MAX_MEGABYTES or self.is_on_disk)


class Leg(NamedTuple):
    """A model and what it is to translate. A route has one, or two that meet in English."""

    name: str | Path
    languages: Languages | None


@functools.cache
def _writings(codes: tuple[str, ...]) -> frozenset[tuple[str, str]]:
    return frozenset(map(writing_of, codes))


@functools.cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))


@functools.cache
def published_models() -> list[PublishedModel]:
    """List them all, the best first."""
    found = []
    for series in map(dict, _data()["series"]):
        prefix = series.pop("prefix", "")
        models = series.pop("models") if prefix else {series.pop("name"): series.pop("languages")}
        for name, languages in models.items():
            sides = [tuple(side.split()) for side in languages.split(">")]
            found.append(PublishedModel(prefix + name, sides[0], sides[-1], **series))
    return found


def candidates(languages: Languages) -> list[PublishedModel]:
    return [model for model in published_models() if model.covers(languages)]


def warn_if_faulty(name: str) -> None:
    if reason := _data()["avoid"].get(name):
        log.warning(f"Distrust {name}: {reason}. `manyways models` lists better ones.")


def legs_of(languages: Languages) -> list[Languages]:
    """Split a pair at English, unless it has English or needs no second language."""
    source, target = map(base_language, languages)
    if PIVOT in (source, target) or source == target:
        return [languages]
    direct = (model for model in candidates(languages) if model.prompt and model.is_eligible)
    if next(direct, None):
        return [languages]
    return [Languages(languages.source, PIVOT), Languages(PIVOT, languages.target)]


def default_route(languages: Languages | None) -> list[Leg]:
    """Choose the best models that are on disk or small enough, download them, and name them."""
    if name := os.environ.get(MODEL_VARIABLE, "").strip():
        return [Leg(name, languages)]
    languages = languages or _DEFAULT_PAIR
    pairs = legs_of(languages)
    for pair in pairs:  # before anything is downloaded
        if not any(model.is_eligible for model in candidates(pair)):
            raise InputError(no_model_message(languages, pair))
    if len(pairs) > 1:
        log.info(f"Translating {languages} through English.")
    chooser = _Chooser()
    route = [Leg(chooser.choose(pair).name, pair) for pair in pairs]
    return route if len({leg.name for leg in route}) > 1 else [Leg(route[0].name, languages)]


def no_model_message(languages: Languages, missing: Languages) -> str:
    """Name the nearest ways to translate a pair that has no default for the leg `missing`."""
    problem = f"There is no default model for {languages}"
    problem += "." if missing == languages else f", since there is none for {missing}."
    if others := sorted(candidates(languages), key=lambda one: (one.only_by_name, one.megabytes)):
        listed = [f"{one.name} ({readable_size(one.megabytes)}, {one.licence})" for one in others]
        return f"{problem} Name one of these with --model: {', '.join(listed[:3])}. {_ANY_PAIR}"
    bare = Languages(*map(base_language, languages))
    if bare != languages and bare.source != bare.target and candidates(bare):
        return f"{problem} There are models for {bare}, in another script. {_ANY_PAIR}"
    widest = "google/madlad400-3b-mt has 400 languages"
    return f"{problem} Check the codes, or name a model with --model: {widest}. {_ANY_PAIR}"


class _Chooser:
    """Takes the first candidate that can be had. A hub that fails as a whole is not asked again."""

    def __init__(self) -> None:
        self._hub_failure = ""

    def choose(self, languages: Languages) -> PublishedModel:
        failures: dict[str, list[str]] = defaultdict(list)
        larger = []
        for model in candidates(languages):
            if not model.is_eligible:
                larger += [] if model.only_by_name else [model]
            elif reason := self._get(model):
                failures[reason].append(model.name)
            else:
                _announce(model, languages, failures, larger)
                return model
        raise InputError(
            f"Cannot get a model for {languages}: {'; '.join(_explained(failures))}. "
            "Run once with a network, copy the cache that HF_HOME names, or give --model a folder "
            f"or an LLM's server. `manyways models --langs {languages}` lists the choices."
        )

    def _get(self, model: PublishedModel) -> str:
        """Return why the model cannot be had, or nothing once it is on disk."""
        if model.is_on_disk:
            return ""
        if self._hub_failure:
            return self._hub_failure
        try:
            fetch(model.name, MAX_MEGABYTES)
        except HubError as error:
            self._hub_failure = error.reason if error.is_general else ""
            return error.reason
        return ""


def _explained(failures: dict[str, list[str]]) -> Iterator[str]:
    return (f"{', '.join(names)} ({reason})" for reason, names in failures.items())


def _announce(
    model: PublishedModel,
    languages: Languages,
    failures: dict[str, list[str]],
    larger: Sequence[PublishedModel],
) -> None:
    message = f"Using {model.name} for {languages}"
    message += f"; {model.caveat}." if model.caveat else "."
    if failures:
        message += f" Could not get the better {'; '.join(_explained(failures))}."
    if larger:
        message += f" Better, but downloaded only if --model names them: {_listed(larger)}."
    log.log(logging.WARNING if failures or model.caveat else logging.INFO, message)


def _listed(models: Sequence[PublishedModel]) -> str:
    return ", ".join(map(str, models))
