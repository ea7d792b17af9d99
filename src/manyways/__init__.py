"""Clean translation corpora, and train and run models that offer real alternatives.

The names in `__all__` are the public interface; everything else is internal. They are imported
on first use, so that `manyways --help` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from manyways.api.check import check as check
    from manyways.api.check import clean as clean
    from manyways.api.corpora import read_corpus as read_corpus
    from manyways.api.corpora import select as select
    from manyways.api.corpora import write_corpus as write_corpus
    from manyways.api.evaluate import evaluate as evaluate
    from manyways.api.folders import translate_folder as translate_folder
    from manyways.api.models import Scoring as Scoring
    from manyways.api.models import export as export
    from manyways.api.models import score as score
    from manyways.api.models import train as train
    from manyways.api.ratings import RatingSheets as RatingSheets
    from manyways.api.ratings import rating_sheets as rating_sheets
    from manyways.api.ratings import rating_table as rating_table
    from manyways.api.translate import load as load
    from manyways.api.translate import translate_document as translate_document
    from manyways.checking.clean import Cleaning as Cleaning
    from manyways.checking.run import Check as Check
    from manyways.checking.verdict import Verdict as Verdict
    from manyways.corpus.selection import Selection as Selection
    from manyways.errors import InputError as InputError
    from manyways.errors import JobError as JobError
    from manyways.evaluation.ratings.table import RatingTable as RatingTable
    from manyways.evaluation.systems import Evaluation as Evaluation
    from manyways.formats.units import Pair as Pair
    from manyways.rules.findings import Finding as Finding
    from manyways.rules.findings import Reason as Reason
    from manyways.training.run import TrainingResult as TrainingResult
    from manyways.translation.documents import TranslatedDocument as TranslatedDocument
    from manyways.translation.folders import TranslatedFolder as TranslatedFolder
    from manyways.translation.memory import open_memory as open_memory
    from manyways.translation.result import Alternative as Alternative
    from manyways.translation.result import Suggestion as Suggestion
    from manyways.translation.result import Translation as Translation
    from manyways.translation.translator import Translator as Translator

_HOMES = {
    "api.check": ["check", "clean"],
    "api.corpora": ["read_corpus", "select", "write_corpus"],
    "api.evaluate": ["evaluate"],
    "api.folders": ["translate_folder"],
    "api.models": ["Scoring", "export", "score", "train"],
    "api.ratings": ["RatingSheets", "rating_sheets", "rating_table"],
    "api.translate": ["load", "translate_document"],
    "checking.clean": ["Cleaning"],
    "checking.run": ["Check"],
    "checking.verdict": ["Verdict"],
    "corpus.selection": ["Selection"],
    "errors": ["InputError", "JobError"],
    "evaluation.ratings.table": ["RatingTable"],
    "evaluation.systems": ["Evaluation"],
    "formats.units": ["Pair"],
    "rules.findings": ["Finding", "Reason"],
    "training.run": ["TrainingResult"],
    "translation.documents": ["TranslatedDocument"],
    "translation.folders": ["TranslatedFolder"],
    "translation.memory": ["open_memory"],
    "translation.result": ["Alternative", "Suggestion", "Translation"],
    "translation.translator": ["Translator"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
