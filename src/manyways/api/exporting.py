"""The public function that exports a model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manyways.errors import InputError, require_extra
from manyways.models.folder import CARD
from manyways.models.hub import local_folder
from manyways.networks.folder import load_model
from manyways.text.languages import parse_languages

__all__ = ["export"]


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
    require_extra("Exporting", "export", "ctranslate2")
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
