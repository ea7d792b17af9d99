"""Clean translation corpora, and train and run models that offer real alternatives.

The names in `__all__` are the public interface; everything else is internal. They are imported
on first use, so that `manyways --help` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from manyways.api.checking import Check, Cleaning, Reason, Verdict, check, clean
    from manyways.api.corpora import Pair, read_corpus, write_corpus
    from manyways.api.evaluating import Evaluation, evaluate
    from manyways.api.exporting import export
    from manyways.api.scoring import Scoring, score
    from manyways.api.selecting import Selection, select
    from manyways.api.training import TrainingResult, train
    from manyways.api.translating import (
        Alternative,
        TranslatedDocument,
        Translation,
        Translator,
        load,
        translate_document,
    )
    from manyways.errors import InputError, JobError

_HOMES = {
    "api.checking": ("Check", "Cleaning", "Reason", "Verdict", "check", "clean"),
    "api.corpora": ("Pair", "read_corpus", "write_corpus"),
    "api.evaluating": ("Evaluation", "evaluate"),
    "api.exporting": ("export",),
    "api.scoring": ("Scoring", "score"),
    "api.selecting": ("Selection", "select"),
    "api.training": ("TrainingResult", "train"),
    "api.translating": (
        "Alternative",
        "TranslatedDocument",
        "Translation",
        "Translator",
        "load",
        "translate_document",
    ),
    "errors": ("InputError", "JobError"),
}

__all__ = [
    "Alternative",
    "Check",
    "Cleaning",
    "Evaluation",
    "InputError",
    "JobError",
    "Pair",
    "Reason",
    "Scoring",
    "Selection",
    "TrainingResult",
    "TranslatedDocument",
    "Translation",
    "Translator",
    "Verdict",
    "check",
    "clean",
    "evaluate",
    "export",
    "load",
    "read_corpus",
    "score",
    "select",
    "train",
    "translate_document",
    "write_corpus",
]


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
