"""Contrastive sets as CoCoA-MT lays them out: a file of sources and one for each register.

    STEM.en   STEM.formal.annotated.de   STEM.informal.annotated.de

The language extensions and `.annotated` may each be absent. STEM mostly ends in `en-de`.
"""

import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError
from manyways.files import read_lines, split_compression
from manyways.formats.aligned import files_by_code
from manyways.text.languages import REGISTERS, Languages, base_language, is_code

log = logging.getLogger(__name__)

_REFERENCE = re.compile(r"(.+)\.(?:in)?formal(?:\.annotated)?(?:\.([a-z]{2}(?:[-_][A-Z]{2})?))?")
_PAIR = re.compile(r"(?:^|\.)([a-z]{2})-([a-z]{2})$")
_PUBLISHED_PREFIX = "formality-control."
_SPLITS = {"train", "dev", "test"}


class Domain(NamedTuple):
    """One file of sources with its references."""

    stem: Path
    target: str  # the language extension of the references, if they have one

    def languages(self) -> Languages | None:
        if named := _PAIR.search(self.stem.name):
            return Languages(*named.groups())
        codes = [code for code in _language_files(self.stem) if code != self.target]
        return Languages(codes[0], self.target) if self.target and len(codes) == 1 else None

    def files(self, languages: Languages | None) -> list[Path]:
        """Return the sources, the formal references and the informal ones."""
        named, ending = self.languages() or languages, f".{self.target}" if self.target else ""
        choices = [[f".{named.source}", ""] if named else [""]]
        choices += [[f".{each}.annotated{ending}", f".{each}{ending}"] for each in REGISTERS]
        present = _files_in(self.stem.parent)
        found = []
        for endings in choices:
            names = [self.stem.name + each for each in endings]
            if not (paths := [present[name] for name in names if name in present]):
                raise InputError(
                    f"{self.stem}: a contrastive set needs sources, formal and informal "
                    f"references. Put {' or '.join(names)} beside the others."
                )
            found.append(paths[0])
        return found


def find_domains(path: Path) -> list[Domain]:
    """Find what a file of sources, a folder, or the start of the files' names stands for."""
    if not path.exists() and len(_language_files(path)) > 1:
        return []  # two aligned files
    folder = path if path.is_dir() else path.parent
    found = (_REFERENCE.fullmatch(name) for name in _files_in(folder))
    domains = sorted({Domain(folder / match[1], match[2] or "") for match in found if match})
    return [domain for domain in domains if path.is_dir() or _names(path, domain.stem)]


def read_domains(path: Path, languages: Languages | None) -> Iterator[list[str]]:
    """Yield each source with its two references, one domain after another by name."""
    for domain in _chosen(path, languages):
        files = domain.files(languages)
        log.info(f"Reading {files[0]} with its formal and informal references.")
        for number, lines in enumerate(itertools.zip_longest(*map(read_lines, files)), 1):
            if not any(line and line.strip() for line in lines):
                continue
            if None in lines:
                raise InputError(
                    f"{files[lines.index(None)]} has no line {number}, though the files beside "
                    "it go on. Give each of the three one line for each sentence."
                )
            yield list(lines)


def _chosen(path: Path, wanted: Languages | None) -> list[Domain]:
    named = {domain: domain.languages() for domain in find_domains(path)}
    chosen = {domain: pair for domain, pair in named.items() if _agree(pair, wanted)}
    if not chosen or len(set(chosen.values())) > 1:
        pairs = ", ".join(sorted({str(pair) for pair in named.values() if pair}))
        problem = "" if chosen else f", not {wanted}"
        raise InputError(f"{path} is in {pairs}{problem}. Choose --langs, and a model, to match.")
    splits = sorted({part for domain in chosen for part in domain.stem.name.split(".")} & _SPLITS)
    if len(splits) > 1:
        raise InputError(
            f"{path} holds {' and '.join(splits)} sets. Name one, as {path / splits[0]}."
        )
    return list(chosen)


def _agree(named: Languages | None, wanted: Languages | None) -> bool:
    if named is None or wanted is None:
        return True
    return list(map(base_language, named)) == list(map(base_language, wanted))


def _names(path: Path, stem: Path) -> bool:
    if path.exists():
        return (
            stem.name == split_compression(path)[0].name or path in _language_files(stem).values()
        )
    names = (stem.name, stem.name.removeprefix(_PUBLISHED_PREFIX))
    return any(f"{name}.".startswith(f"{path.name}.") for name in names)


def _language_files(stem: Path) -> dict[str, Path]:
    return {code: path for code, path in files_by_code(stem).items() if is_code(code)}


def _files_in(folder: Path) -> dict[str, Path]:
    """Map each name, without its compression, to its file: plain before compressed."""
    paths = sorted(folder.glob("[!.]*"), reverse=True)
    return {split_compression(path)[0].name: path for path in paths}
