"""From what `--model` says to a folder on this machine."""

import re
from pathlib import Path

from manyways.errors import InputError
from manyways.text.languages import Languages, base_language

STARTER = "starter"
OPUS_MT = "Helsinki-NLP/opus-mt"

_STARTER_PAIR = ("en", "de")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FORMER_T5_NAME = re.compile("t5-(small|base|large|3b|11b)")  # from before names had owners


def default_model(languages: Languages | None) -> str:
    """The model inside the package, or else the pair's OPUS-MT model."""
    pair = tuple(map(base_language, languages)) if languages else _STARTER_PAIR
    return STARTER if pair == _STARTER_PAIR else "-".join([OPUS_MT, *pair])


def local_folder(name: str | Path) -> Path | None:
    folder = Path(__file__).with_name(STARTER) if name == STARTER else Path(name)
    return folder if folder.is_dir() else None


def lasting_name(name: str) -> str:
    """A name that means the same model from any working directory."""
    return str(folder.resolve()) if (folder := local_folder(name)) else name


def hub_name(name: str | Path) -> str:
    """Refuse what is surely a mistyped path, which the hub need not hear of."""
    text, path = str(name), Path(name)
    if _FORMER_T5_NAME.fullmatch(text):
        return f"google-t5/{text}"
    if _HUB_NAME.fullmatch(text) and not path.parent.exists():
        return text
    raise InputError(
        f"Model {name} is not a folder. Give the --out of `manyways train`, starter, "
        "or a Hugging Face name such as google-t5/t5-small."
    )
