"""What the names of string files say: their languages, and where a translation's source is."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from babel.localedata import exists

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.files import STANDARD, read_chunks, split_compression
from manyways.text.languages import standard_code

_REGION = r"(?:[-_][A-Z][a-z]{3}|[-_]han[st])?(?:[-_](?:[A-Za-z]{2}|\d{3}))?"
_CODE = re.compile(rf"[a-z]{{2,3}}{_REGION}")
# At the end of a name, as in `app_de` and `devise.pt-BR`. A word of three letters is too likely.
_ENDING = re.compile(rf"[._-](?=((?:[a-z]{{2}}|fil|ckb){_REGION})$)")
_ANDROID = re.compile(
    r"values(?:-m[cn]c\d+)*-(?:b\+(?P<tag>[\w+]+)|(?P<code>[a-z]{2,3}(?:-r[A-Z]{2})?))(?:-|$)"
)
_FORMER_CODES = {"iw": "he", "in": "id", "ji": "yi"}  # which Android and Java still use
_DEFAULT_FOLDERS = ("values", "Base.lproj")
_STRINGS = re.compile(rb"<(?:string|plurals)\b")
# Where the platform itself looks up what `de-AT` lacks in `de`: Android, Java and Flutter.
_WITH_FALLBACK = (".xml", ".properties", ".arb")
_ENGLISH = ("en", "en-US", "en_US", "en-GB", "en_GB")

_given: ContextVar[tuple[Path, frozenset[Path]] | None] = ContextVar("source", default=None)


def as_language(code: str) -> str | None:
    """Return `pt-BR` for `pt_BR`, and None for a word that is no locale's code."""
    if not _CODE.fullmatch(code):
        return None
    base = re.split("[-_]", code)[0]
    current = _FORMER_CODES.get(base, base)
    return standard_code(current + code[len(base) :]) if exists(current) or base == "tl" else None


def folder_language(path: Path) -> str | None:
    name = path.absolute().parent.name
    if found := _ANDROID.match(name):
        return as_language((found["tag"] or found["code"]).replace("+", "-").replace("-r", "-"))
    return None if name == "in" else as_language(name.removesuffix(".lproj"))


def _name_language(path: Path, other: Path = STANDARD) -> tuple[str, str] | None:
    """Return the code in a file's own name, as it is spelled and as a tag."""
    stem = split_compression(path)[0].stem
    codes = [stem, *(found[1] for found in _ENDING.finditer(stem))]
    if other != STANDARD:  # beside `main.json`, the `kab` of `main-kab.json` is no mere word
        shared = re.escape(_without_code(other).rpartition(".")[0])
        codes += re.findall(rf"^{shared}[._-](.+)", stem)
    if path.suffix != ".properties":  # elsewhere `sign_in` is likelier than Indonesian
        codes = [code for code in codes if code != "in"]
    # `ui_de` is not a language of Germany.
    codes.sort(key=lambda code: not re.fullmatch("[a-z]+(?:[-_][A-Z0-9]\\w*)*", code))
    return next(((code, tag) for code in codes if (tag := as_language(code))), None)


def language_of(path: Path, other: Path = STANDARD) -> str | None:
    """Return a file's language. `other` is its source or its translation.

    What both paths have says nothing, as the name does in `en/id.json` and `de/id.json`.
    """
    named, folder = _name_language(path, other), folder_language(path)
    parent = path.absolute().parent
    if other.name == path.name:
        pairs = zip(real_path(path).parents, real_path(other).parents, strict=False)
        own = next((ours for ours, theirs in pairs if ours.name != theirs.name), parent)
        return folder_language(own / path.name) or folder
    if parent.name.startswith("values") or parent.suffix == ".lproj":
        return folder
    return (folder if other == STANDARD else None) or (named and named[1])


def holds_strings(path: Path) -> bool:
    """Android's `values` also holds colours and sizes, and `donottranslate.xml`."""
    if path.suffix != ".xml":
        return True
    start = next(read_chunks(path), b"")
    return not path.name.startswith("donottranslate") and _STRINGS.search(start) is not None


def is_in_language_folder(path: Path) -> bool:
    return bool(folder_language(path)) or path.absolute().parent.name in _DEFAULT_FOLDERS


@contextmanager
def using_source(source: str | Path | None, corpora: Iterable[str | Path]) -> Iterator[None]:
    """Apply --source to these corpora, which may be folders. None changes nothing."""
    if source is None:
        yield
        return
    if not Path(source).exists():
        raise InputError(f"{source}: no such file. Give --source the original's file or folder.")
    token = _given.set((Path(source), frozenset(real_path(Path(one)) for one in corpora)))
    try:
        yield
    finally:
        _given.reset(token)


def given_source(path: Path) -> Path | None:
    """Return what --source names for a file: in a folder, the one in the same place."""
    if (given := _given.get()) is None:
        return None
    (source, corpora), path = given, real_path(path)
    corpus = next((one for one in (path, *path.parents) if one in corpora), None)
    if corpus is None or not source.is_dir():
        return corpus and source
    tops = _language_folders(path)
    candidates = [source / path.relative_to(top) for top in (corpus, *tops)]
    # The folder may hold both languages, as Rails' `config/locales` does.
    usual = usual_source(path) if language_of(path) != "en" else None
    if usual and usual.is_relative_to(real_path(source)):
        candidates.append(source / usual.relative_to(real_path(source)))
    if corpus == path or not tops:
        candidates.append(source / path.name)
    found = (one for one in candidates if one.is_file() and real_path(one) != path)
    return next(found, source / path.name if corpus == path else None)


def _language_folders(path: Path) -> list[Path]:
    """List those of the folders above a file that are named for a language, the outermost first."""
    return [one for one in reversed(path.absolute().parents) if folder_language(one / path.name)]


def usual_source(path: Path) -> Path | None:
    """Return the English or default file that stands where projects of its kind keep it."""
    candidates = []
    for top in reversed(_language_folders(path)):
        folders = (*_DEFAULT_FOLDERS, "en.lproj") if re.search(r"^values|\.", top.name) else ()
        below = path.absolute().relative_to(top)
        candidates += [top.with_name(name) / below for name in folders or _ENGLISH]
    if not path.is_absolute():
        candidates = [Path(os.path.relpath(one)) for one in candidates]
    if named := _name_language(path):
        before, _, after = path.name.rpartition(named[0] + ".")
        candidates += [path.with_name(f"{before}{code}.{after}") for code in _ENGLISH]
        candidates += [path.with_name(f"{before[:-1]}.{after}")] if before else []
    found = (one for one in candidates if one.is_file() and real_path(one) != real_path(path))
    return next(found, None)


def is_translation(path: Path) -> bool:
    """Tell whether a file that was found in a folder translates what --source names."""
    source = given_source(path)
    if not (source and source.is_file()) or real_path(source) == real_path(path):
        return False
    return bool(language_of(path, source)) and _without_code(path, source) == _without_code(source)


def absent_translations(folder: Path, found: Iterable[Path]) -> Iterator[Path]:
    """Yield the files that a --source folder has, and a language's folder in `folder` lacks."""
    if (given := _given.get()) is None or real_path(folder) not in given[1]:
        return
    source = given[0]
    if not (source.is_dir() and is_in_language_folder(source / "_")):
        return
    names = [one.relative_to(source) for one in source.rglob("[!.]*") if one.is_file()]
    names = [name for name in names if holds_strings(source / name)]
    originals = {path: given_source(path) or source for path in found}
    tops = {path.parents[len(one.relative_to(source).parts) - 1] for path, one in originals.items()}
    for top in tops or [folder] * bool(folder_language(folder / "_")):
        yield from (top / name for name in names if not (top / name).exists())


def is_absent_translation(path: Path) -> bool:
    """A file that is named outright must exist. One that a folder lacks has no keys yet."""
    given = _given.get()
    return bool(given and real_path(path) not in given[1] and is_translation(path))


def fallback_of(path: Path, source: Path) -> Path | None:
    """Return the file in which an app looks for the keys that a regional translation lacks."""
    language, _, region = (language_of(path, source) or "").partition("-")
    # Chinese is in another script from one region to the next.
    if path.suffix not in _WITH_FALLBACK or len(region) not in (2, 3) or language == "zh":
        return None
    if language == (language_of(source, path) or "en"):
        return source
    folder = path.absolute().parent
    if path.suffix == ".xml":
        fallback = folder.with_name(folder.name.replace(f"-r{region}", "")) / path.name
    else:
        fallback = path.with_stem(path.stem[: -len(region) - 1])
    return fallback if fallback.is_file() and real_path(fallback) != real_path(path) else None


def may_be_source(source: Path, path: Path) -> bool:
    """Tell whether a file is near a translation and named like it.

    A record may come from anybody's commit, and must not get another file shown in a report.
    """
    is_near = real_path(source).is_relative_to(real_path(path).parent.parent)
    return is_near and source.is_file() and _without_code(source) == _without_code(path, source)


def _without_code(path: Path, other: Path = STANDARD) -> str:
    named = _name_language(path, other)
    before, _, after = path.name.rpartition(f"{named[0]}.") if named else path.name.rpartition(".")
    return f"{before.rstrip('._-')}.{after}"
