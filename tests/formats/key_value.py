"""A whole format, as small as one can be: lines of `key|source=translation`."""

from manyways.files import read_lines, splicing
from manyways.formats.units import TRANSLATED, UNTRANSLATED, Draft, Unit


def stated(path):
    return []


def units(reading):
    for number, line in enumerate(read_lines(reading.path), 1):
        if "=" in line and not line.startswith("#"):
            key, _, texts = line.partition("|")
            source, _, target = texts.partition("=")
            yield Unit(key, source, target, TRANSLATED if target else UNTRANSLATED, number, (key,))


def write_edits(reading, out, edits):
    with splicing(reading.path, out) as lines:
        for unit in units(reading):
            if edit := edits.get(unit.id):
                target, notes = (
                    (edit.text, edit.notes) if isinstance(edit, Draft) else ("", [edit.note])
                )
                comments = [f"# {note}" for note in notes]
                lines.replace(unit.line, [*comments, f"{unit.id}|{unit.source}={target}"])
