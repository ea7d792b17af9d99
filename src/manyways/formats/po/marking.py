"""Editing a catalogue: marking an entry as needing review, and replacing a field."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from manyways.files import writing
from manyways.formats.po.entries import Entry, Field, flags_in, read_rows
from manyways.formats.splicer import Splicer


@contextmanager
def editing(path: Path, out: Path, encoding: str) -> Iterator[Splicer]:
    """Copy a catalogue, with the changes that are made to its rows meanwhile."""
    with writing(out, encoding) as stream:
        yield (rows := Splicer(read_rows(path, encoding), stream))
        rows.finish()


def replace_field(field: Field, new: Sequence[str], rows: Splicer) -> None:
    rows.replace(field.row, new, field.row_count)


def mark_fuzzy(entry: Entry, notes: list[str], rows: Splicer) -> None:
    """Add the notes and the fuzzy flag, each where gettext's order of comments puts it."""
    start = min(field.row for field in entry.fields.values())
    above = {row: comment for row, comment in entry.comments.items() if row < start}

    def first(*prefixes: str) -> int:
        return next((row for row, text in above.items() if text.startswith(prefixes)), start)

    flags = [row for row, comment in above.items() if flags_in(comment) is not None]
    remarks = [one for one in dict.fromkeys(map(_remark, notes)) if one not in above.values()]
    rows.insert(min([first("#.", "#:", "#|"), *flags]), remarks)
    if not flags:
        rows.insert(first("#|"), ["#, fuzzy"])
    # msgfmt heeds only an entry's last line of flags.
    elif "fuzzy" not in (last := flags_in(above[flags[-1]]) or []):
        rest = above[flags[-1]].removeprefix("#~").lstrip()[2:]
        rows.replace(flags[-1], [f"#, fuzzy,{rest}" if last else "#, fuzzy"])


def _remark(note: str) -> str:
    """A final backslash would join the next line to the comment."""
    text = " ".join(note.split())
    return f"# {text}." if text.endswith("\\") else f"# {text}"
