"""Which files of a folder are translated, and what their translations are called."""

import functools
import glob
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from manyways.atomic import real_path
from manyways.files import STANDARD, describe, split_compression, suffix_of, writing
from manyways.formats.registry import document_by_name, is_string_file
from manyways.formats.strings.names import (
    holds_strings,
    is_in_language_folder,
    language_of,
    usual_source,
)
from manyways.text.languages import Languages, base_language, is_code
from manyways.translation.documents import TranslatedDocument
from manyways.translation.result import FORMATTERS, MEMORY, Translation, tally

log = logging.getLogger(__name__)

TEXT = ".txt"

_FOLDERS_OF_TOOLS = {"node_modules", "__pycache__", "site-packages"}
_TEXTS_FOR_PROGRAMS = re.compile(r"(?i)(?:cmakelists|robots|(?:requirements|constraints).*)\.txt")
_BUNDLE = re.compile(r"(?i)(?:messages|bundle|strings|labels|i18n)\.properties$")
# A language's place in a name: `en`, `en.json`, `en.lproj`, `app_en.arb`, `guide.en-US.md`.
_CODE = re.compile(r"(?:^|(?<=[._-]))[a-z]{2}(?:[-_][A-Z][A-Za-z]{1,3})?(?=\.|$)")


@dataclass
class TranslatedFolder:
    """All paths are those of the input's files."""

    translated: dict[Path, TranslatedDocument] = field(default_factory=dict)
    left: dict[Path, str] = field(default_factory=dict)  # with the cause, which follows a count
    failed: dict[Path, str] = field(default_factory=dict)  # with the error's message

    def summary(self) -> list[str]:
        done = self.translated.values()
        units = [
            sum(getattr(one, name) for one in done) for name in ("filled", "from_memory", "warned")
        ]
        causes = ", ".join(f"{n:,} {cause}" for cause, n in Counter(self.left.values()).items())
        summary = f"Files translated: {len(done):,}. Units: {tally(*units)}."
        return [summary, *[f"Files left: {causes}."] * bool(causes)]


def files_in(folder: Path, out: Path) -> Iterator[Path]:
    """Yield the files in and below `folder`, but not hidden ones, nor those in `out`."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):  # the second is Office's lock on an open file
            continue
        if not path.is_dir():
            yield from [path] * path.is_file()
        elif not (
            path.is_symlink() or path.name in _FOLDERS_OF_TOOLS or real_path(path) == real_path(out)
        ):
            yield from files_in(path, out)


def is_translatable(path: Path) -> bool:
    if suffix_of(path) == TEXT:
        return not _TEXTS_FOR_PROGRAMS.fullmatch(path.name)
    if is_string_file(path) and suffix_of(path) != ".xcstrings":
        return _shows_language(path) and holds_strings(path)
    return document_by_name(path) is not None


def _shows_language(path: Path) -> bool:
    """JSON, YAML and XML hold much else, so only their names or folders tell an app's strings."""
    if language_of(path) or any(map(is_in_language_folder, (path, *path.parents[:2]))):
        return True
    # Java's default bundle has no code.
    bundles = path.parent.glob(f"{glob.escape(path.stem)}_*.properties")
    return bool(_BUNDLE.search(path.name)) or any(language_of(one, path) for one in bundles)


def is_another_language(folder: Path, name: Path, source: str) -> bool:
    """Tell `a.de.md` beside `a.md`, or `de/a.md` beside `en/a.md`, from `it.md` on its own."""
    source, parts = base_language(source), name.parts
    if is_string_file(name):
        path = folder / name
        codes = (language_of(path, usual_source(path) or STANDARD), language_of(path))
        return base_language(next(filter(None, codes), source)) != source

    def respell(code: str, found: re.Match[str]) -> str:
        return code if _is_other(found, source) else found[0]

    for code in (source, ""):
        for at, part in enumerate(_with_codes(name, functools.partial(respell, code))):
            original = folder.joinpath(*parts[:at], re.sub(r"[._-]\.", ".", part), *parts[at + 1 :])
            if part != parts[at] and original.is_file():
                return True
    return False


def _is_other(found: re.Match[str], source: str) -> bool:
    return is_code(found[0]) and base_language(found[0]) != source


def output_name(name: Path, languages: Languages) -> Path:
    """Keep a file's name, but for what stands for the source language, and a template's `.pot`."""
    target = languages.target

    def to_target(found: re.Match[str]) -> str:
        if not is_code(found[0]) or _is_other(found, base_language(languages.source)):
            return found[0]
        is_joined = "_" in found[0] or found.string[: found.start()].endswith("_")
        return target.replace("-", "_") if is_joined else target

    qualifier = re.sub("-(?=[A-Z]{2}$)", "-r", target)
    if not re.fullmatch("[a-z]+(-r[A-Z]{2})?", qualifier):
        qualifier = f"b+{target.replace('-', '+')}"
    defaults = {"values": f"values-{qualifier}", "Base.lproj": f"{target}.lproj"}
    *parents, last = _with_codes(name, to_target)
    if is_string_file(name):
        parents = [defaults.get(part, part) for part in parents]
    plain, compression = split_compression(Path(*parents, last))
    if plain == name and plain.suffix == ".properties":  # Java's default bundle has no code
        return plain.with_stem(f"{plain.stem}_{target.replace('-', '_')}")
    return Path(f"{plain.with_suffix('.po') if suffix_of(plain) == '.pot' else plain}{compression}")


def _with_codes(name: Path, change: Callable[[re.Match[str]], str]) -> list[str]:
    """An extension such as `.po` is no code."""
    plain, compression = split_compression(name)
    parts = [_CODE.sub(change, part) for part in plain.with_suffix("").parts]
    return [*parts[:-1], parts[-1] + plain.suffix + compression]


def make_folders(folder: Path, out: Path, source: Path, target: Path) -> None:
    """Make the folders for `target`, as closed as those that `source` is in."""
    mode = 0o777
    for parent in source.relative_to(folder).parents:
        mode &= (folder / parent).stat().st_mode | 0o700
    out.parent.mkdir(parents=True, exist_ok=True)
    for parent in reversed(target.relative_to(out).parents):
        (out / parent).mkdir(mode, exist_ok=True)


def write_lines(
    rows: Iterator[Translation], path: Path, out: Path, languages: Languages
) -> TranslatedDocument:
    """Write the translation of a plain text, whose units are its lines."""
    filled, from_memory, warned, warnings = 0, 0, 0, list[str]()
    with writing(out) as stream:
        for number, row in enumerate(rows, 1):
            stream.write(FORMATTERS["text"](number, row))
            filled += bool(row.source.strip())
            from_memory += row.origin == MEMORY
            warned += bool(row.warnings)
            for warning in row.warnings:
                warnings.append(f"{describe(path)}:{number}: {warning}")
                log.warning(warnings[-1])
    return TranslatedDocument(str(languages), filled, {}, tuple(warnings), from_memory, warned)
