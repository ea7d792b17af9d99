"""`load` and `translate_document`."""

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from manyways.atomic import as_private_as, check_writable
from manyways.engines.protocol import Sampling
from manyways.engines.registry import open_engine
from manyways.errors import InputError
from manyways.files import one_or_more, refuse_overwriting, spooled, using_encoding
from manyways.formats.detection import document_format
from manyways.formats.registry import is_string_file
from manyways.text.languages import Register, base_language, parse_languages
from manyways.translation.documents import (
    TranslatedDocument,
    check_languages,
    fill,
    implied_languages,
)
from manyways.translation.finishing import Verifier
from manyways.translation.memory import Memories, Memory, open_memory
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Terms, Translator, glossary_from

log = logging.getLogger(__name__)


def load(
    model: str | Path | None = None, *, langs: str | None = None, device: str = "auto"
) -> Translator:
    """Open a model folder, a Hugging Face name or folder, an LLM server's URL, or `starter`.

    If `langs` is given, the model must translate that pair. Without `model`, take the catalogue's
    best for the pair, which by default is English to German.
    """
    return Translator(open_engine(model, parse_languages(langs), device), _verifier(device))


def _verifier(device: str) -> Verifier:
    """The detector is opened only if a translation is to be verified."""

    @functools.cache
    def detector() -> Callable[..., Any]:
        from manyways.checking.verdict import meaning_findings

        return meaning_findings(device=device)

    def verify(pairs: Sequence[tuple[str, str]]) -> list[str]:
        return [findings[0].message if findings else "" for findings in detector()(pairs)]

    return verify


def translate_document(
    document: str | Path,
    *,
    out: str | Path,
    model: str | Path | Translator | None = None,
    langs: str | None = None,
    device: str = "auto",
    formality: Register | None = None,
    alternatives: int | None = None,
    beam: int | None = None,
    sample: Sampling | None = None,
    seed: int | None = None,
    glossary: Terms | None = None,
    memory: Memories | None = None,
    verify: bool | None = None,
    encoding: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TranslatedDocument:
    """Fill the untranslated units of a file, or translate a document, into `out`.

    `model` is what `load` takes or returns. `langs` defaults to the file's, and then the model's.
    After a `JobError`, the same call goes on from the texts that were finished.
    """
    document, out = Path(document), Path(out)
    kind = document_format(document, out)
    memory = memory if isinstance(memory, Memory) else [*map(Path, one_or_more(memory or []))]
    memories = [] if isinstance(memory, Memory) else memory
    # A string catalogue holds all its languages, and is filled in place.
    refuse_overwriting(out, None if document.suffix == ".xcstrings" else document, *memories)
    refuse_overwriting(out, Path(glossary) if isinstance(glossary, str | Path) else None)
    if is_string_file(document) and out.parent.parent.is_dir():
        out.parent.mkdir(exist_ok=True)  # such as values-de, for a new language
    check_writable(out)
    chosen = TranslateSettings.parse(
        settings or {},
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
        verify=verify,
    )
    if chosen.markup != "auto":
        raise InputError(f"The format of {document} decides its markup. Leave out that setting.")

    with using_encoding(encoding), spooled(document) as path, as_private_as(document, *memories):
        stated = kind.stated(path)
        if wanted := parse_languages(langs):
            check_languages(path, stated, wanted)  # before a model is fetched for nothing
        if isinstance(model, Translator):
            translator = model
        else:
            wanted = wanted or implied_languages(stated)
            translator = load(model, langs=wanted and str(wanted), device=device)
        languages = wanted or translator.languages
        if [*map(base_language, languages)] != [*map(base_language, translator.languages)]:
            raise InputError(f"The model translates {translator.languages}, not {languages}.")
        check_languages(path, stated, languages)
        if not (wanted or implied_languages(stated)):
            log.info(f"Translating {document} as {languages}. For another pair, give --langs.")
        terms, opened = (
            glossary_from(glossary, translator.languages),
            open_memory(memory, languages),
        )
        return fill(kind, path, out, translator, languages, chosen, terms, opened)
