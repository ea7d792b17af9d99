"""Which engine opens a model. `manyways.load` and the server both come through `open_engine`."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from manyways.engines.protocol import Engine
from manyways.errors import InputError
from manyways.models.folder import ExportedModel
from manyways.models.hub import default_model, local_folder
from manyways.models.manifest import ExportedManifest, read_manifest
from manyways.text.languages import Languages

if TYPE_CHECKING:
    from manyways.networks.folder import AnyModel
    from manyways.networks.hardware import Hardware


def _is_exported(name: str | Path) -> bool:
    folder = local_folder(name)
    return folder is not None and isinstance(read_manifest(name, folder), ExportedManifest)


# Each engine's module, and a test of the model's name. The first that passes opens the model,
# through its `load(name, languages, device, workers)`. No other module is imported.
ENGINES: dict[str, Callable[[str | Path], bool]] = {
    "manyways.engines.ctranslate2": _is_exported,
    "manyways.engines.torch": lambda name: True,
}


def open_engine(
    name: str | Path | None, languages: Languages | None, device: str, workers: int = 1
) -> Engine:
    """Without a name, open the default model. `workers` is how many searches may run at once."""
    name = default_model(languages) if name is None else name
    module = next(module for module, opens in ENGINES.items() if opens(name))
    engine: Engine = importlib.import_module(module).load(name, languages, device, workers)
    if engine.languages is None:
        raise InputError(f"Name the languages for the model {name} with --langs, as en-de.")
    return engine


def engine_for(model: "AnyModel", hardware: "Hardware") -> Engine:
    """Run a model that is open already, as it is where its network is also scored."""
    from manyways.engines import ctranslate2, torch

    if isinstance(model, ExportedModel):
        return ctranslate2.exported_engine(model, hardware)
    return torch.torch_engine(model, hardware)
