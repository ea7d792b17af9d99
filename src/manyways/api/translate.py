"""`load` and `translate_document`."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manyways.atomic import as_private_as, check_writable
from manyways.engines.protocol import Sampling
from manyways.engines.registry import open_engine
from manyways.errors import InputError
from manyways.files import refuse_overwriting, spooled, using_encoding
from manyways.formats.detection import document_format
from manyways.text.languages import Register, base_language, parse_languages
from manyways.translation.documents import (
    TranslatedDocument,
    check_languages,
    fill,
    implied_languages,
)
from manyways.translation.glossary import Glossary, read_glossary
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Translator

log = logging.getLogger(__name__)


def load(
    model: str | Path | None = None, *, langs: str | None = None, device: str = "auto"
) -> Translator:
    """Open a model folder, a Hugging Face name or folder, or `starter`.

    If `langs` is given, the model must translate that pair. Without `model`, English to German is
    `starter`, the model inside the package, and any other pair is its OPUS-MT model.
    """
    return Translator(open_engine(model, parse_languages(langs), device))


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
    glossary: str | Path | Mapping[str, str] | None = None,
    encoding: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TranslatedDocument:
    """Fill the untranslated units of a PO or XLIFF file, or translate an HTML file, into `out`.

    `model` is what `load` takes or returns. `langs` defaults to the file's, and then the model's.
    """
    document, out = Path(document), Path(out)
    kind = document_format(document, out)
    refuse_overwriting(out, document)
    check_writable(out)
    chosen = TranslateSettings.parse(
        settings or {},
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
    )
    if chosen.markup != "auto":
        raise InputError(f"The format of {document} decides its markup. Leave out that setting.")

    with using_encoding(encoding), spooled(document) as path, as_private_as(document):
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
        if isinstance(glossary, str | Path):
            refuse_overwriting(out, Path(glossary))
            terms = read_glossary(Path(glossary), translator.languages)
        else:
            terms = Glossary(glossary or {})
        return fill(kind, path, out, translator, languages, chosen, terms)
