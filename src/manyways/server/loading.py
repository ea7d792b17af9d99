"""Opening the models and glossaries that the command line names, and saying what each will do."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from manyways.api.translating import Translator
from manyways.errors import InputError
from manyways.formality.markers import markers_for
from manyways.formats.registry import named_languages
from manyways.models.hub import default_model
from manyways.networks.folder import load_any_model
from manyways.networks.hardware import inference_hardware
from manyways.server.catalogue import Options, ServedModel, ServedModels
from manyways.server.settings import ServeSettings
from manyways.server.sharing import shared_translator
from manyways.text.languages import Languages, base_language, matches, parse_languages
from manyways.translation.glossary import Glossary, read_glossary

log = logging.getLogger(__name__)

_WITH_PAIR = re.compile(r"(.+)@([A-Za-z]{2,3}[-:_][-:\w]+)")


def load_catalogue(
    models: Sequence[str],
    glossaries: Sequence[str],
    settings: ServeSettings,
    *,
    langs: str | None = None,
    device: str = "auto",
) -> ServedModels:
    """Open `NAME` or `NAME@en-fr` for each of `models`; `langs` is the pair of those without."""
    loaded: dict[Languages, tuple[str, Translator]] = {}
    for name, pair in map(_name_and_pair, models or [default_model(parse_languages(langs))]):
        opened = load_any_model(name, parse_languages(pair or langs))
        translator = shared_translator(opened, inference_hardware(device))
        if (languages := translator.languages) in loaded:
            raise InputError(
                f"Models {loaded[languages][0]} and {name} both translate {languages}. "
                "Requests choose a model by its pair, so serve one of them on another --port."
            )
        loaded[languages] = name, translator
    terms = _read_glossaries(glossaries, list(loaded))
    served = {
        _serve(translator, terms.get(languages), settings): name
        for languages, (name, translator) in loaded.items()
    }
    if settings.formality and not any(model.formality for model in served):
        raise InputError(
            "--formality needs a model with a formality switch, and none here has one. Teach it: "
            "manyways train CORPUS --formality --from MODEL --out DIR. Or use --set rerank=true."
        )
    for model, name in served.items():
        # Settings that a model refuses should stop the start, not each request.
        list(model.translate(["Hello."], Options(formality=model.formality)))
        log.info(f"{model}: {name}, {_abilities(model)}.")
        if settings.formality and not model.formality:
            log.warning(f"--formality does not apply to {name}, which has no formality switch.")
    return ServedModels(list(served))


def _name_and_pair(text: str) -> tuple[str, str | None]:
    found = None if Path(text).exists() else _WITH_PAIR.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def _serve(translator: Translator, terms: Glossary | None, settings: ServeSettings) -> ServedModel:
    source, target = translator.languages
    able = translator.has_formality or bool(settings.rerank and markers_for(target, source))
    default = settings.formality if able else None
    return ServedModel(translator, settings.for_translator(), able, default, terms)


def _abilities(model: ServedModel) -> str:
    formality = "with formality" if model.takes_formality else "without formality"
    default = f"{model.formality} by default" if model.formality else ""
    glossary = "" if model.glossary is None else "with a glossary"
    return ", ".join(filter(None, [formality, default, glossary]))


def _read_glossaries(names: Sequence[str], served: list[Languages]) -> dict[Languages, Glossary]:
    glossaries: dict[Languages, Glossary] = {}
    for name, pair in map(_name_and_pair, names):
        for languages in _pairs_of_glossary(Path(name), pair, served):
            if languages in glossaries:
                raise InputError(f"{name} is a second glossary for {languages}. Join the two.")
            glossaries[languages] = read_glossary(Path(name), languages)
    return glossaries


def _pairs_of_glossary(path: Path, pair: str | None, served: list[Languages]) -> list[Languages]:
    """German terms in a table without a heading must not end up in French translations."""
    if pair:
        wanted = Languages.parse(pair)
        pairs = [one for one in served if all(map(matches, wanted, one))]
    elif len(served) == 1:
        return served
    elif named := named_languages(path):
        wanted = named
        pairs = [one for one in served if _bases(one) == _bases(named)]
    else:
        raise InputError(
            f"Cannot tell which pair the glossary {path} is for. "
            f"Name it, as in --glossary {path}@{served[0]}."
        )
    if not pairs:
        choices = ", ".join(map(str, served))
        raise InputError(f"The glossary {path} is for {wanted}; the models translate {choices}.")
    return pairs


def _bases(languages: Languages) -> set[str]:
    return set(map(base_language, languages))
