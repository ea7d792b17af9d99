"""Files of systems' translations, as users name them."""

import json
from pathlib import Path

from manyways.errors import InputError
from manyways.text.languages import REGISTERS, Register


def two_files(text: str) -> dict[Register, Path] | None:
    """Read `FORMAL,INFORMAL`. A name may hold a comma, so the files that exist decide."""
    if "," not in text or Path(text).exists():
        return None
    for at in (at for at, char in enumerate(text) if char == ","):
        paths = [Path(name.strip()).expanduser() for name in (text[:at], text[at + 1 :])]
        if all(path.exists() and not path.is_dir() for path in paths):
            return dict(zip(REGISTERS, paths, strict=True))
    raise InputError(
        f"{text} is neither one file nor two. Name a system's translations as FILE or as "
        "FORMAL,INFORMAL."
    )


def parse_outputs(lines: list[str], name: str) -> list[list[str]]:
    """Return each line, or the translation and alternatives in each row of `translate`'s JSONL."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not filled or not _jsonl_outputs(filled[0][1]):
        return [[line] for line in lines]
    rows = [(number, _jsonl_outputs(line)) for number, line in filled]
    if bad := [number for number, texts in rows if not texts]:
        raise InputError(f"{name}:{bad[0]}: not a row of translate --format jsonl. Remove it.")
    return [texts for _, texts in rows]


def _jsonl_outputs(line: str) -> list[str]:
    """Return a row's translation and alternatives, or nothing if `line` is not such a row."""
    try:
        row = json.loads(line)
        texts = [row["text"], *(other["text"] for other in row.get("alternatives", ()))]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    return texts if all(isinstance(text, str) for text in texts) else []
