from pathlib import Path

from manyways.hardware import inference_hardware
from manyways.models.folder import load_model
from manyways.text.languages import parse_languages
from manyways.translation.result import Alternative, Translation
from manyways.translation.translator import Translator, torch_translator

__all__ = ["Alternative", "Translation", "Translator", "load"]


def load(
    model: str | Path | None = None, *, langs: str | None = None, device: str = "auto"
) -> Translator:
    """Open a model folder, a Hugging Face name or folder, or `starter`.

    If `langs` is given, the model must translate that pair. Without `model`, English to German is
    `starter`, the model inside the package, and any other pair is its OPUS-MT model.
    """
    return torch_translator(load_model(model, parse_languages(langs)), inference_hardware(device))
