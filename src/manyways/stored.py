"""Opening files that manyways itself wrote, perhaps in another release."""

import json
from collections.abc import Iterator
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


@contextmanager
def opening_stored(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a file that we wrote into one line."""
    try:
        yield path
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, SafetensorError) as error:
        state = "damaged" if path.exists() else "missing"
        raise InputError(f"{path} is {state}. Copy the folder again, or train anew.") from error
