"""`translate_folder`."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from manyways.api.translate import load, translate_document
from manyways.atomic import as_private_as, real_path
from manyways.errors import InputError, JobError
from manyways.files import describe, one_or_more, read_lines, using_encoding
from manyways.formats.detection import format_of
from manyways.formats.protocol import HasColumns, PairFormat
from manyways.formats.registry import document_choices, is_string_file, reader_of, table_header
from manyways.formats.strings.names import folder_language, is_in_language_folder
from manyways.formats.units import NoPairsError
from manyways.text.languages import Languages, parse_languages
from manyways.translation import folders
from manyways.translation.documents import TranslatedDocument, implied_languages
from manyways.translation.folders import TranslatedFolder
from manyways.translation.glossary import Glossary
from manyways.translation.memory import Memories, Memory, open_memory
from manyways.translation.resume import journal_of
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import Terms, Translator, glossary_from, pipeline_for, resuming

log = logging.getLogger(__name__)

# Why a file is left. Each follows a count.
_OTHER_FORMAT = "in other formats"
_OTHER_LANGUAGE = "in other languages"
_EXISTS = "whose output exists (delete it to translate again)"
_NO_LANGUAGE = "that name no languages (give --langs)"
_SAME_NAME = "that would keep their names (give --out another folder)"
_SAME_OUTPUT = "whose output is that of another file"


def translate_folder(
    folder: str | Path,
    *,
    out: str | Path,
    model: str | Path | Translator | None = None,
    langs: str | None = None,
    device: str = "auto",
    glossary: Terms | None = None,
    memory: Memories | None = None,
    encoding: str | None = None,
    **options: Any,
) -> TranslatedFolder:
    """Translate the files in and below `folder` into `out`, and go on after any that fails.

    The arguments are those of `translate_document`. An output that exists is not replaced.
    """
    folder, out = Path(folder), Path(out)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    if str(out) == "-" or (out.exists() and not out.is_dir()):
        raise InputError(f"{folder} is a folder, so give --out a folder for its translations.")
    settings = TranslateSettings.parse(options.pop("settings", None) or {}, **options)
    wanted = parse_languages(langs)
    if isinstance(model, Translator):
        wanted = wanted or model.languages
    if not wanted and is_in_language_folder(folder / "_") and (named := folder_language(out / "_")):
        wanted = Languages(folder_language(folder / "_") or "en", named)  # as in `en` to `de`
    memory = memory if isinstance(memory, Memory) else [*one_or_more(memory or [])]
    done = TranslatedFolder()
    with using_encoding(encoding):
        groups = _group_by_languages(folder, out, wanted, done)
        if is_mixed := len(groups) > 1:
            _refuse_unlabelled(glossary, memory, list(groups))
        total = sum(map(len, groups.values())) + len(done.failed)
        for pair, paths in groups.items():
            try:
                # Nothing is loaded for a pair whose files are all done.
                if pair and not (outputs := _outputs(folder, out, paths, pair, done)):
                    continue
                translator = (
                    model
                    if isinstance(model, Translator)
                    else load(model, langs=pair and str(pair), device=device)
                )
                if pair is None:
                    outputs = _outputs(folder, out, paths, translator.languages, done)
                request = _request(translator, pair, settings, glossary, memory, is_mixed=is_mixed)
                for path, target in outputs.items():
                    number = len(done.translated) + len(done.failed) + 1
                    log.info(f"[{number}/{total}] {describe(path)} → {describe(target)}")
                    try:
                        folders.make_folders(folder, out, path, target)
                        done.translated[path] = _translate_file(path, target, translator, request)
                    except (InputError, OSError) as error:
                        _fail(done, [path], error)
            except (
                InputError,
                JobError,
            ) as error:  # of the model, so its other files would fail too
                if not is_mixed and isinstance(error, InputError):
                    raise
                settled = {*done.translated, *done.left, *done.failed}
                _fail(done, [path for path in paths if path not in settled], error)
    if _SAME_NAME in done.left.values() and not (done.translated or done.failed):
        raise InputError(f"Give --out another folder for the translations of {folder}.")
    return done


def _fail(done: TranslatedFolder, paths: list[Path], error: Exception) -> None:
    log.warning(error)
    done.failed |= dict.fromkeys(paths, str(error))


def _group_by_languages(
    folder: Path, out: Path, wanted: Languages | None, done: TranslatedFolder
) -> dict[Languages | None, list[Path]]:
    """A file that names no languages gets those that are wanted, or else those of the others."""
    groups: dict[Languages | None, list[Path]] = defaultdict(list)
    for path in folders.files_in(folder, out):
        try:
            if not folders.is_translatable(path):
                done.left[path] = _OTHER_FORMAT
                continue
            kind = None if is_string_file(path) else format_of(path)
            stated = kind.stated(path) if kind else []
        except InputError as error:
            _fail(done, [path], error)
            continue
        if wanted and stated and not any(each.fit(wanted) for each in stated):
            done.left[path] = _OTHER_LANGUAGE
        else:
            groups[wanted or implied_languages(stated)].append(path)
    if not (groups or done.failed):
        languages = f" in {wanted}" if wanted else ""
        raise InputError(
            f"{folder} has nothing to translate{languages}. "
            f"Give a folder with a {folders.TEXT} file or {document_choices()}."
        )
    if None in groups and len(groups) > 1:
        unnamed = groups.pop(None)
        if len(groups) == 1:
            next(iter(groups.values())).extend(unnamed)
        else:
            done.left |= dict.fromkeys(unnamed, _NO_LANGUAGE)
    return groups


def _outputs(
    folder: Path, out: Path, paths: list[Path], languages: Languages, done: TranslatedFolder
) -> dict[Path, Path]:
    """Name the output of each file that is to be translated."""
    sources: dict[Path, Path] = {}
    for path in sorted(paths):  # so that `a.po` comes before its template
        name = path.relative_to(folder)
        target = out / folders.output_name(name, languages)
        is_bilingual = not is_string_file(path) and isinstance(format_of(path), PairFormat)
        # A string file only gains the keys that it lacks.
        may_exist = journal_of(target).exists() or is_string_file(path)
        if not is_bilingual and folders.is_another_language(folder, name, languages.source):
            done.left[path] = _OTHER_LANGUAGE
        elif real_path(target) == real_path(path) and path.suffix != ".xcstrings":
            done.left[path] = _SAME_NAME
        elif target in sources:
            done.left[path] = _SAME_OUTPUT
        elif target.exists() and not may_exist:
            done.left[path] = _EXISTS
        else:
            sources[target] = path
    return {path: target for target, path in sources.items()}


def _refuse_unlabelled(
    glossary: Terms | None, memory: Memories, pairs: list[Languages | None]
) -> None:
    """A table without a header would be taken for each language in turn."""
    names = [] if isinstance(memory, Memory) else one_or_more(memory)
    paths = map(Path, [*names, *([glossary] if isinstance(glossary, str | Path) else [])])
    unlabelled = [
        str(path)
        for path in paths
        if path.is_file()
        and isinstance(reader_of(path), HasColumns)
        and not any(_has_header(path, pair) for pair in pairs)
    ]
    if unlabelled or isinstance(memory, Memory) or not isinstance(glossary, str | Path | None):
        name = next(iter(unlabelled), "the glossary or memory")
        raise InputError(
            f"The folder's files are in {', '.join(map(str, pairs))}, but {name} does not name "
            "its languages. Choose one pair with --langs."
        )


def _has_header(path: Path, languages: Languages | None) -> bool:
    with suppress(InputError):
        return bool(table_header(path, languages, None))
    return False


class _Request(NamedTuple):
    """What all the files in one pair of languages share."""

    languages: Languages
    settings: Mapping[str, Any]
    glossary: Glossary | None
    memory: Memory


def _request(
    translator: Translator,
    pair: Languages | None,
    settings: TranslateSettings,
    glossary: Terms | None,
    memory: Memories,
    *,
    is_mixed: bool,
) -> _Request:
    languages = pair or translator.languages
    pipeline_for(translator, settings, None)  # refuses once what would fail for every file
    try:
        terms = glossary_from(glossary, translator.languages)
    except NoPairsError as error:
        if not is_mixed:
            raise
        log.info(f"The glossary is left out for {languages}: {error}")
        terms = None
    opened = open_memory(memory, languages, skip_others=is_mixed)
    return _Request(languages, settings.flat(), terms, opened)


def _translate_file(
    path: Path, out: Path, translator: Translator, request: _Request
) -> TranslatedDocument:
    options = request._asdict()
    languages = options.pop("languages")
    if format_of(path):
        return translate_document(path, out=out, model=translator, langs=str(languages), **options)
    with as_private_as(path), resuming(translator, out) as resumed:
        rows = resumed.translate_all(read_lines(path), **options)
        return folders.write_lines(rows, path, out, languages)
