"""The way of a document: collect its texts, translate each once, and write it again."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from manyways.documents.job import Format, Job, Stated
from manyways.documents.store import Markup, Store
from manyways.errors import InputError
from manyways.files import describe
from manyways.text.languages import Languages
from manyways.translation.glossary import Glossary
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator


@dataclass(frozen=True)
class TranslatedDocument:
    languages: str
    filled: int  # units: PO entries, XLIFF segments, or passages and attributes of HTML
    left: Mapping[str, int]  # units, by the cause
    warnings: tuple[str, ...]  # each begins with its place in the input


def implied_languages(stated: list[Stated]) -> Languages | None:
    """Return the first pair that a file names. gettext's sources are English by convention."""
    return next((Languages(source or "en", target) for source, target in stated if target), None)


def check_languages(path: Path, stated: list[Stated], languages: Languages) -> None:
    if stated and not any(each.fit(languages) for each in stated):
        raise InputError(
            f"{describe(path)} is to be translated {' and '.join(map(str, stated))}, "
            f"not {languages}. Give its languages with --langs, and a --model for them."
        )


def fill(
    kind: Format,
    path: Path,
    out: Path,
    translator: Translator,
    languages: Languages,
    settings: TranslateSettings,
    glossary: Glossary | None,
) -> TranslatedDocument:
    def translate(texts: Iterable[str], markup: Markup) -> Iterator[Translation]:
        chosen = settings.flat() | {"markup": markup}
        if markup == "xml":  # two styled stretches are not two fields
            chosen["non_splitting_tags"] = ("g",)
        return translator.translate_all(texts, glossary=glossary, settings=chosen)

    translate([], "auto")  # refuses what the model cannot do, even if nothing is to be filled
    with contextlib.closing(Store()) as store:
        job = Job(path, languages, settings, store)
        store.fill(kind.texts(job), translate, f"Translating {languages}")
        kind.write(job, out)
    return TranslatedDocument(str(languages), job.filled, dict(job.left), tuple(job.warnings))
