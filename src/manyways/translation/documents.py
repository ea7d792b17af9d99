"""The way of a document: collect its texts, translate each once, and write it again."""

import contextlib
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.job import Format, Job, Stated
from manyways.formats.po import drafts as po
from manyways.formats.store import Markup, Store
from manyways.formats.xliff import drafts as xliff
from manyways.formats.xliff.inline import text_of
from manyways.formats.xliff.units import VERSIONS, stated_languages, xliff_pieces
from manyways.formats.xml.pieces import name_of
from manyways.text.languages import Languages, Register, opposite
from manyways.translation.glossary import Glossary
from manyways.translation.result import Translation
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator

log = logging.getLogger(__name__)

_REGISTER_SAMPLE = 10_000  # translations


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
    def translate(
        texts: Iterable[str], markup: Markup, prefer: Register | None = None
    ) -> Iterator[Translation]:
        chosen = settings.flat() | {"markup": markup}
        if markup == "xml":  # two styled stretches are not two fields
            chosen["non_splitting_tags"] = ("g",)
        return translator.translate_all(texts, glossary=glossary, settings=chosen, prefer=prefer)

    translate([], "auto")  # refuses what the model cannot do, even if nothing is to be filled
    with contextlib.closing(Store()) as store:
        job = Job(path, languages, settings, store)
        is_free = settings.formality is None and settings.check_formality
        theirs = _register_in_file(kind, job, translator) if is_free else None
        store.fill(kind.texts(job), partial(translate, prefer=theirs), f"Translating {languages}")
        if is_free and not theirs and (ours := _register_of(store, translator)):
            store.revise(
                lambda one: _register_of([one], translator) == opposite(ours),
                partial(translate, prefer=ours),
                f"Keeping to the {ours} register",
            )
        kind.write(job, out)
    return TranslatedDocument(str(languages), job.filled, dict(job.left), tuple(job.warnings))


def _register_of(rows: Iterable[Translation], translator: Translator) -> Register | None:
    return translator.register_of((row.source, row.text) for row in rows)


def _register_in_file(kind: Format, job: Job, translator: Translator) -> Register | None:
    """Return the register of the translations that a file has. Drafts count only if none other."""
    for are_drafts in (False, True):
        pairs = itertools.islice(_pairs_in_file(kind, job, are_drafts), _REGISTER_SAMPLE)
        if register := translator.register_of(pairs):
            log.info(f"{describe(job.path)} is translated in the {register} register; keeping it.")
            return register
    return None


def _pairs_in_file(kind: Format, job: Job, are_drafts: bool) -> Iterator[tuple[str, str]]:
    if kind is po:
        yield from po.translated(job, are_drafts)
    elif kind is xliff:
        for piece in xliff_pieces(job.path):
            is_unit = piece.is_whole(*VERSIONS)
            if is_unit and Stated(*stated_languages(piece.element)).fit(job.languages):
                for segment in VERSIONS[name_of(piece.element)].segments(piece.element):
                    if segment.target is not None and bool(segment.unfit) == are_drafts:
                        yield text_of(segment.source), text_of(segment.target)
