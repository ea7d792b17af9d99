"""Opening files that manyways itself wrote, perhaps in another release."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from manyways.errors import InputError


def read_versioned(path: Path, newest: int) -> dict[str, object]:
    """Read a JSON file of ours, unless a later release wrote it."""
    content = json.loads(path.read_bytes())
    check_version(str(path), content["format_version"], newest)
    return content


def check_version(place: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{place} has format version {found}, and this manyways reads up to {newest}. "
            "Upgrade manyways."
        )


def digest_of(path: Path) -> str:
    """Return a file's SHA-256. In JSON, CRLF counts as LF, since git may convert line ends."""
    with path.open("rb") as file:
        if path.suffix == ".json":
            return hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests_of(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: digest_of(folder / name) for name in sorted(names)}


def check_digests(folder: Path, digests: Mapping[str, str]) -> None:
    """Refuse damage that leaves a file readable, such as a stretch of zeros among the weights."""
    for name, digest in digests.items():
        with explain_damage(folder / name) as path:
            if not path.is_file():
                raise FileNotFoundError(path)
            if digest_of(path) != digest:
                raise InputError(
                    f"{path} is damaged: it does not match the SHA-256 digest that was stored "
                    "with it. Copy the folder again, or train anew."
                )


@contextmanager
def explain_damage(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a file that we wrote into one line."""
    try:
        yield path
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, SafetensorError) as error:
        state = "damaged" if path.exists() else "missing"
        raise InputError(f"{path} is {state}. Copy the folder again, or train anew.") from error
