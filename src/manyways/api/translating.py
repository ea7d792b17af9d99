from pathlib import Path

from manyways.hardware import inference_hardware
from manyways.models.folder import STARTER, load_model
from manyways.text.languages import parse_languages
from manyways.translation.result import Alternative, Translation
from manyways.translation.translator import Translator, torch_translator

__all__ = ["Alternative", "Translation", "Translator", "load"]


def load(
    model: str | Path = STARTER, *, langs: str | None = None, device: str = "auto"
) -> Translator:
    """Open a model folder, or the English-German model inside the package.

    If `langs` is given, the model must translate that pair.
    """
    return torch_translator(load_model(model, parse_languages(langs)), inference_hardware(device))
