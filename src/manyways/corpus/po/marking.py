"""Marking an entry as needing review."""

from manyways.corpus.po.entries import Entry
from manyways.corpus.splicing import Splicer


def mark_fuzzy(entry: Entry, notes: list[str], lines: Splicer) -> None:
    """Add the notes and the fuzzy flag, each where gettext's order of comments puts it."""
    start = min(field.line for field in entry.fields.values())
    above = {number: line for number, line in entry.comments.items() if number < start}

    def first(*prefixes: str) -> int:
        return next((n for n, line in above.items() if line.lstrip().startswith(prefixes)), start)

    remarks = dict.fromkeys(f"# {' '.join(note.split())}" for note in notes)
    lines.insert(first("#.", "#:", "#,", "#|"), [r for r in remarks if r not in above.values()])
    if entry.is_fuzzy:
        return
    # gettext heeds only an entry's last line of flags.
    if flags := [number for number, line in above.items() if line.lstrip().startswith("#,")]:
        lines.replace(flags[-1], [above[flags[-1]].replace("#,", "#, fuzzy,", 1).rstrip(", ")])
    else:
        lines.insert(first("#|"), ["#, fuzzy"])
