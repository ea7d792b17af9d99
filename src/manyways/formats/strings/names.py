"""What the names of string files say: their languages, and where a translation's source is."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from babel.localedata import exists

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.files import STANDARD, split_compression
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


def _name_language(path: Path) -> tuple[str, str] | None:
    """Return the code in a file's own name, as it is spelled and as a tag."""
    stem = split_compression(path)[0].stem
    codes = [stem, *(found[1] for found in _ENDING.finditer(stem))]
    if path.suffix != ".properties":  # elsewhere `sign_in` is likelier than Indonesian
        codes = [code for code in codes if code != "in"]
    # `ui_de` is not a language of Germany.
    codes.sort(key=lambda code: not re.fullmatch("[a-z]+(?:[-_][A-Z0-9]\\w*)*", code))
    return next(((code, tag) for code in codes if (tag := as_language(code))), None)


def language_of(path: Path, other: Path = STANDARD) -> str | None:
    """Return a file's language. `other` is its source or its translation.

    What both paths have says nothing, as the name does in `en/id.json` and `de/id.json`.
    """
    named, folder = _name_language(path), folder_language(path)
    parent = path.absolute().parent
    if other.name == path.name or parent.name.startswith("values") or parent.suffix == ".lproj":
        return folder
    return (folder if other == STANDARD else None) or (named and named[1])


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
    """Return what --source names for a file: in a folder, the file of the same name."""
    if (given := _given.get()) is None:
        return None
    (source, corpora), path = given, real_path(path)
    corpus = next((one for one in (path, *path.parents) if one in corpora), None)
    if corpus is None or not source.is_dir():
        return corpus and source
    below = source / path.relative_to(corpus)
    return below if below.is_file() else source / path.name


def usual_source(path: Path) -> Path | None:
    """Return the English or default file that stands where projects of its kind keep it."""
    folder, candidates = path.parent if path.parent.name else path.absolute().parent, []
    if folder_language(path):
        folders = (*_DEFAULT_FOLDERS, "en.lproj") if re.search(r"^values|\.", folder.name) else ()
        candidates += [folder.with_name(name) / path.name for name in folders or _ENGLISH]
    if named := _name_language(path):
        before, _, after = path.name.rpartition(named[0] + ".")
        candidates += [path.with_name(f"{before}{code}.{after}") for code in _ENGLISH]
        candidates += [path.with_name(f"{before[:-1]}.{after}")] if before else []
    return next((one for one in candidates if one.is_file() and not one.samefile(path)), None)


def is_translation(path: Path) -> bool:
    """Tell whether a file that was found in a folder translates what --source names."""
    source = given_source(path)
    if not (source and source.is_file()) or source.samefile(path):
        return False
    return bool(language_of(path, source)) and _without_code(path) == _without_code(source)


def may_be_source(source: Path, path: Path) -> bool:
    """Tell whether a file is near a translation and named like it.

    A record may come from anybody's commit, and must not get another file shown in a report.
    """
    is_near = real_path(source).is_relative_to(real_path(path).parent.parent)
    return is_near and source.is_file() and _without_code(source) == _without_code(path)


def _without_code(path: Path) -> str:
    named = _name_language(path)
    before, _, after = path.name.rpartition(f"{named[0]}.") if named else path.name.rpartition(".")
    return f"{before.rstrip('._-')}.{after}"
