"""The registry of file formats, and reading or writing a corpus in the one that its name says."""

import contextlib
import functools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, cast

from manyways.errors import InputError
from manyways.files import is_stream, is_text, split_compression, suffix_of
from manyways.formats import aligned, tsv
from manyways.formats.protocol import Format, HasColumns, PairFormat, Reading, UnitPairs, Writable
from manyways.formats.strings.format import StringFormat
from manyways.formats.strings.names import (
    absent_translations,
    is_absent_translation,
    is_translation,
)
from manyways.formats.table import Columns
from manyways.formats.units import FUZZY, Direction, NoPairsError, Pair, listed
from manyways.text.languages import Languages, is_code, matches

log = logging.getLogger(__name__)

_LISTED_PAIRS = 5  # of languages, in a notice


class Registration(NamedTuple):
    name: str  # for messages
    module: str  # imported when it is needed, as some libraries are slow to load
    suffixes: str = ""  # the usual one first
    source_suffixes: str = ""  # of files that hold no translations, and so are no corpus

    def load(self) -> object:
        """Return the module, or its `FORMAT` where formats share their functions."""
        module = import_module(self.module)
        return getattr(module, "FORMAT", module)


FORMATS = [
    Registration("TSV", "manyways.formats.tsv", ".tsv .tab .txt"),
    Registration("CSV", "manyways.formats.csv", ".csv"),
    Registration("Excel", "manyways.formats.xlsx", ".xlsx"),
    Registration("JSONL", "manyways.formats.jsonl", ".jsonl .ndjson"),
    Registration("TMX", "manyways.formats.tmx", ".tmx"),
    Registration("TBX", "manyways.formats.tbx", ".tbx"),
    Registration("PO", "manyways.formats.po", ".po", source_suffixes=".pot"),
    Registration("XLIFF", "manyways.formats.xliff", ".xlf .xliff .xlf2 .sdlxliff .mqxliff .mxliff"),
    Registration("HTML", "manyways.formats.html", source_suffixes=".html .htm .xhtml"),
    Registration("Markdown", "manyways.formats.markdown", source_suffixes=".md .markdown"),
    Registration("Word", "manyways.formats.docx", source_suffixes=".docx"),
    Registration("SRT", "manyways.formats.subtitles", source_suffixes=".srt"),
    Registration("WebVTT", "manyways.formats.subtitles.webvtt", source_suffixes=".vtt"),
    Registration("JSON", "manyways.formats.strings.json", ".json .arb"),
    Registration("YAML", "manyways.formats.strings.yaml", ".yml .yaml"),
    Registration("Android", "manyways.formats.strings.android", ".xml"),
    Registration("Apple strings", "manyways.formats.strings.apple", ".strings"),
    Registration("xcstrings", "manyways.formats.strings.xcstrings", ".xcstrings"),
    Registration("properties", "manyways.formats.strings.properties", ".properties"),
]

REPAIRS = ".repairs.jsonl"  # ends the name of the record that `clean --repair` writes
# These are refused unless registered. Another extension may be part of a prefix: `corpus.clean`.
_UNSUPPORTED = {".mo", ".ods", ".parquet", ".sdltm", ".xls", ".xlsm"}
_UNSUPPORTED |= {".pdf", ".sdlppx", ".zip"}


def reader_of(path: Path) -> PairFormat:
    """Return the format of a corpus, and refuse a path that names none."""
    if is_stream(path) or _is_absent(path):
        return _by_name(path) or tsv
    if path.exists() and not path.is_dir():
        plain = split_compression(path)[0]
        if is_code(plain.suffix[1:]) and not _by_name(path) and "-" not in plain.suffix:
            raise InputError(f"{path} is one language. {_choices()}: {plain.with_suffix('')}.")
        return _by_name(path) or tsv
    if aligned.files_by_code(path) and not _by_name(path):
        return aligned
    raise InputError(f"{path}: {'is a folder' if path.is_dir() else 'no such file'}. {_choices()}.")


def writer_of(path: Path) -> PairFormat:
    """Return the format that an output's name asks for."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. {_choices()}.")
    return _by_name(path) or (tsv if is_stream(path) else aligned)


def document_by_name(path: Path) -> Format | None:
    """Return the format of a file whose name says that `translate` can fill it."""
    return document_by_suffix(suffix_of(path))


def document_by_suffix(suffix: str) -> Format | None:
    for entry in FORMATS:
        if suffix in f"{entry.suffixes} {entry.source_suffixes}".split():
            return kind if isinstance(kind := entry.load(), Format) else None
    return None


def document_suffixes() -> list[str]:
    """List the extensions of the files that `translate` writes back in their own format."""
    entries = [entry for entry in FORMATS if isinstance(entry.load(), Format)]
    return [one for entry in entries for one in f"{entry.suffixes} {entry.source_suffixes}".split()]


def is_string_file(path: Path) -> bool:
    """Tell whether a name is that of an app's texts by key, whose translation is only added to."""
    return isinstance(_corpus_module(path), StringFormat)


def document_choices() -> str:
    names = [entry.name for entry in FORMATS if isinstance(entry.load(), Format)]
    return f"a {_one_of(names)} file"


def read_pairs(
    path: Path,
    languages: Languages | None = None,
    columns: Columns | None = None,
    skipped: Counter[str] | None = None,
    *,
    for_checking: bool = False,
) -> Iterator[Pair]:
    """Stream a corpus. One without any pair is an error.

    Text that is not a pair is added to `skipped` by its cause, or else told in one notice.
    So are the pairs that are `check_only`, unless they are read `for_checking`.
    """
    empty, reader, reading = True, reader_of(path), Reading(path, languages, columns)
    if columns and not isinstance(reader, HasColumns):
        log.warning(f"{reading.name} is not a table, so --columns does not apply to it.")
    try:
        for pair in reader.read(reading):
            if pair.check_only and not for_checking:
                reading.skipped[pair.check_only] += 1
            else:
                empty = False
                yield pair
    finally:
        if skipped is not None:
            skipped.update(reading.skipped)
    counts = listed(reading.skipped)
    if empty and counts:
        remedy = "Review them first" if reading.skipped[FUZZY] else "Give a translated file"
        raise NoPairsError(f"{reading.name} holds no pairs, only {counts}. {remedy}.")
    if empty:
        raise NoPairsError(f"{reading.name} holds no pairs. Give sources and their translations.")
    if counts and skipped is None:
        log.info(f"{reading.name}: left out {counts}.")


def write_pairs(pairs: Iterable[Pair], path: Path, languages: Languages | None = None) -> int:
    """Write a corpus whole or not at all, and return the number of pairs."""
    count = 0

    def counted() -> Iterator[Pair]:
        nonlocal count
        for pair in pairs:
            count += 1
            if not is_text(pair.source + "".join(pair.targets)):
                raise InputError(f"Pair {pair.id} holds a NUL or half a surrogate pair. Remove it.")
            yield pair

    writer = _corpus_module(path) if isinstance(writer_of(path), UnitPairs) else writer_of(path)
    if not isinstance(writer, Writable):
        raise InputError(f"{path}: this format cannot be made from pairs. Write .xlf or .jsonl.")
    writer.write(counted(), path, languages)
    return count


def named_languages(path: Path) -> Languages | None:
    """Return the languages that a file itself names. A pipe is left unread."""
    return reader_of(path).named_languages(path) if path.is_file() or _is_absent(path) else None


def _is_absent(path: Path) -> bool:
    return not path.exists() and is_string_file(path) and is_absent_translation(path)


def table_header(
    path: Path, languages: Languages | None, columns: Columns | None
) -> tuple[str, ...] | None:
    """Return the cells of a table's header, if it has one. A pipe is left unread."""
    if not path.is_file() or not isinstance(reader := reader_of(path), HasColumns):
        return None
    row = reader.header_row(Reading(path, languages, columns))
    return tuple(row.cells) if row else None


def is_working_file(path: Path) -> bool:
    """Tell whether translators work in this file, so that no unit may be deleted from it."""
    return isinstance(_corpus_module(path), Format)


def marks_rejected(path: Path) -> bool:
    """Tell whether a rejected pair stays in this file, marked as needing review."""
    kind = _corpus_module(path)
    return kind.file.has_states if isinstance(kind, StringFormat) else isinstance(kind, Format)


def source_files(path: Path) -> list[Path]:
    """Return the original that a string file is read with. Other corpora have none."""
    kind = _corpus_module(path)
    is_read = isinstance(kind, StringFormat) and (path.is_file() or _is_absent(path))
    return [cast(StringFormat, kind).source_of(path)] if is_read else []


def files_of(path: Path, languages: Languages | None) -> list[Path]:
    """Return the files that a corpus's name reads, or else would write."""
    if path.is_file() or is_stream(path) or _by_name(path):
        return [path]
    if not split_compression(path)[1]:
        with contextlib.suppress(InputError):
            return aligned.files_read(path, languages)
    return aligned.files_written(path, languages)


def find_corpora(paths: Iterable[Path], languages: Languages | None) -> list[Path]:
    """Put for each folder the corpora in and below it. Other paths stay as they are."""
    corpora = []
    for path in paths:
        if not path.is_dir():
            corpora.append(path)
            continue
        others: list[Languages] = []
        found = set(_corpora_in(path, languages, others))
        absent = absent_translations(path, filter(is_string_file, found))
        found |= {one for one in absent if _is_absent(one) and _may_hold(one, languages, others)}
        if pairs := sorted(set(map(str, others))):
            listed = ", ".join(pairs[:_LISTED_PAIRS]) + ", …" * (len(pairs) > _LISTED_PAIRS)
            log.info(f"Files in {path} that are left out: {len(others):,}, in {listed}.")
        if not found:
            wanted = f" in {languages}" if languages else ""
            raise InputError(
                f"{path} holds no corpus{wanted}. {_choices()} with --langs. "
                "String files in a folder need --source."
            )
        corpora += sorted(found)
    return list(dict.fromkeys(corpora))


def _corpora_in(
    folder: Path, languages: Languages | None, others: list[Languages]
) -> Iterator[Path]:
    """Note in `others` the languages of each file that is passed over for them."""
    for path in folder.iterdir():
        plain, suffix = split_compression(path)[0], suffix_of(path)
        if path.name.startswith((".", "~$")):  # hidden, or Office's lock on an open file
            continue
        if path.is_dir():
            yield from () if path.is_symlink() else _corpora_in(path, languages, others)
        elif is_string_file(path):
            if is_translation(path) and _may_hold(path, languages, others):
                yield path
        elif _corpus_module(path):
            is_record = plain.name.endswith(REPAIRS)
            if (
                suffix not in (".txt", ".tbx")
                and not is_record
                and _may_hold(path, languages, others)
            ):
                yield path
        elif languages and matches(languages.source, suffix[1:]):
            prefix = plain.with_suffix("")
            if any(matches(languages.target, code) for code in aligned.files_by_code(prefix)):
                yield prefix


def _may_hold(path: Path, languages: Languages | None, others: list[Languages]) -> bool:
    """A project's folder has a working file for each language, of which one is wanted."""
    named = named_languages(path) if languages and is_working_file(path) else None
    if named is None or Direction.of(languages, None, named.target):
        return True
    others.append(named)
    return False


def _by_name(path: Path) -> PairFormat | None:
    suffix = suffix_of(path)
    if suffix == ".xlsx" and split_compression(path)[1]:
        raise InputError(f"{path}: a workbook is compressed already. Use a plain .xlsx file.")
    if module := _corpus_module(path):
        return _pair_format(module)
    if any(suffix in entry.source_suffixes.split() for entry in FORMATS):
        raise InputError(f"{path}: a {suffix} file holds no translations. {_choices()}.")
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} is not a supported format. {_choices()}.")
    return None


def _corpus_module(path: Path) -> object | None:
    suffix = suffix_of(path)
    return next((entry.load() for entry in FORMATS if suffix in entry.suffixes.split()), None)


@functools.cache  # so that two files in one format have the same reader
def _pair_format(module: object) -> PairFormat:
    return module if isinstance(module, PairFormat) else UnitPairs(cast(Format, module))


def _choices() -> str:
    entries = [entry for entry in FORMATS if entry.suffixes and ".strings." not in entry.module]
    suffixes = [entry.suffixes.split()[0] for entry in entries]
    return f"Give a {_one_of(suffixes)} file, a string file, or the prefix of two aligned files"


def _one_of(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
