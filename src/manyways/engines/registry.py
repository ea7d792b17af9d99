"""Which engine opens a model. `manyways.load`, `evaluate` and the server all come through here."""

import importlib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from manyways.engines.pivot import PivotEngine
from manyways.engines.protocol import Engine
from manyways.errors import InputError
from manyways.models.catalogue import Leg, default_route, warn_if_faulty
from manyways.models.families import CONFIG, check_script, is_language_model
from manyways.models.folder import ExportedModel
from manyways.models.hub import fetch, hub_name, local_folder
from manyways.models.manifest import ExportedManifest, read_manifest
from manyways.text.languages import Languages

if TYPE_CHECKING:
    from manyways.networks.folder import AnyModel
    from manyways.networks.hardware import Hardware


def is_url(name: str | Path) -> bool:
    return bool(re.match(r"\s*https?:/", str(name), re.IGNORECASE))


def _is_exported(name: str | Path) -> bool:
    folder = local_folder(name)
    return folder is not None and isinstance(read_manifest(name, folder), ExportedManifest)


def _is_language_model(name: str | Path) -> bool:
    folder = local_folder(name) or fetch(hub_name(name))
    return read_manifest(name, folder) is None and is_language_model(folder / CONFIG)


def is_llm(name: str | Path) -> bool:
    return is_url(name) or _is_language_model(name)


# Each engine's module, and a test of the model's name. The first that passes opens the model,
# through its `load(name, languages, device, workers)`. No other module is imported.
ENGINES: dict[str, Callable[[str | Path], bool]] = {
    "manyways.engines.llm.remote": is_url,
    "manyways.engines.ctranslate2": _is_exported,
    "manyways.engines.llm.local": _is_language_model,
    "manyways.engines.automatic": lambda name: True,
}


def open_engine(
    name: str | Path | None, languages: Languages | None, device: str, workers: int = 1
) -> Engine:
    """Without a name, open the catalogue's choice. `workers` searches may run at once."""
    if name is None:
        return open_route(default_route(languages), device, workers)
    warn_if_faulty(str(name))
    module = next(module for module, opens in ENGINES.items() if opens(name))
    engine: Engine = importlib.import_module(module).load(name, languages, device, workers)
    engine.name = engine.name or str(name)
    if engine.languages is None:
        raise InputError(f"Name the languages for the model {name} with --langs, as en-de.")
    if languages:
        check_script(engine.name, languages.target, engine.languages.target)
    return engine


def open_route(route: list[Leg], device: str, workers: int = 1) -> Engine:
    engines = [open_engine(name, languages, device, workers) for name, languages in route]
    return PivotEngine(*engines) if len(engines) > 1 else engines[0]


def check_servers(names: Iterable[str | Path]) -> None:
    """Call this before opening several models, so that no server gets another's key."""
    if urls := [str(name) for name in names if is_url(name)]:
        from manyways.engines.llm.remote import check_shared_key

        check_shared_key(urls)


def engine_for(model: "AnyModel", hardware: "Hardware") -> Engine:
    """Run a model that is open already, as it is where its network is also scored."""
    from manyways.engines import ctranslate2, torch

    if isinstance(model, ExportedModel):
        return ctranslate2.exported_engine(model, hardware)
    return torch.torch_engine(model, hardware)
