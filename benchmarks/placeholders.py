"""Translate every message of some PO files afresh, and count the placeholders that survive.

python benchmarks/placeholders.py DATA/interchange [--model MODEL] [--langs en-de] [--messages N]

Nothing here uses the product's patterns. The judges are `msgfmt -c` and a plain pattern of our own,
and the files are read and written with polib. Each message is translated by two routes: in its
catalogue, where a flag may declare its format, and as a bare text, where none does.
"""

import argparse
import json
import logging
import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import polib

import manyways

PLACEHOLDER = re.compile(
    r"%%|%(?:\d+\$)?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLjzt])?[a-zA-Z]"
    r"|%\(\w+\)(?:[-#0-9.]*[a-zA-Z])?|%\d|[$%]?\{\{?\w*\}\}?"
)


def placeholders(text: str) -> Counter[str]:
    """`%2$s` is `%s` that has moved, and msgfmt checks that it still takes its own argument."""
    return Counter(re.sub(r"^%\d+\$", "%", found) for found in PLACEHOLDER.findall(text))


def blanked(path: Path, messages: int | None) -> polib.POFile:
    """Return a template of the file's messages. A sample takes those with placeholders first."""
    entries = [entry for entry in polib.pofile(path) if not entry.obsolete]
    if messages:
        random.Random(0).shuffle(entries)
        entries.sort(key=lambda entry: not placeholders(entry.msgid + entry.msgid_plural))
    template = polib.POFile()
    template.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    for entry in entries[:messages]:
        entry.fuzzy, entry.msgstr = False, ""
        entry.msgstr_plural = dict.fromkeys(entry.msgstr_plural, "")
        template.append(entry)
    return template


def pairs_of(entry: polib.POEntry) -> list[tuple[str, str]]:
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    # The form for one may take the plural's count or leave it out.
    forms = entry.msgstr_plural.values()
    like_singular = [placeholders(form) == placeholders(entry.msgid) for form in forms]
    singular = like_singular.index(True) if any(like_singular) and len(forms) > 1 else None
    return [
        (entry.msgid if at == singular else entry.msgid_plural, form)
        for at, form in enumerate(forms)
    ]


def judged(pairs: list[tuple[str, str]], warnings: list[str]) -> dict[str, object]:
    counts = [(placeholders(source), placeholders(target)) for source, target in pairs]
    return {
        "strings": len(pairs),
        "untranslated": sum(bool(source.strip()) and not target for source, target in pairs),
        "placeholders": sum(old.total() for old, _ in counts),
        "intact": sum((old & new).total() for old, new in counts),
        "added": sum((new - old).total() for old, new in counts),
        "warnings_of_a_guessed_place": sum("Check the place" in warning for warning in warnings),
        "faulty": [pair for pair, (old, new) in zip(pairs, counts, strict=True) if old != new],
    }


def msgfmt_errors(path: Path) -> list[str]:
    """Fuzzy entries are checked only with --use-fuzzy."""
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", path.with_suffix(".mo"), path]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    return done.stderr.splitlines() if done.returncode else []


def measure(template: polib.POFile, translator: manyways.Translator) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        path, out = Path(folder, "messages.pot"), Path(folder, "messages.po")
        template.save(str(path))
        done = manyways.translate_document(path, out=out, model=translator)
        pairs = [pair for entry in polib.pofile(out) for pair in pairs_of(entry)]
        as_catalogue = judged(pairs, list(done.warnings)) | {"msgfmt_errors": msgfmt_errors(out)}
    rows = list(translator.translate_all([source for source, _ in pairs if placeholders(source)]))
    warnings = [warning for row in rows for warning in row.warnings]
    as_text = judged([(row.source, row.text) for row in rows], warnings)
    return {"catalogue": as_catalogue, "text": as_text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--langs", default="en-de")
    parser.add_argument("--messages", type=int, help="at most so many from each file")
    arguments = parser.parse_args()
    logging.getLogger("manyways").setLevel(logging.ERROR)
    translator = manyways.load(arguments.model, langs=arguments.langs)
    results = {
        path.name: measure(blanked(path, arguments.messages), translator)
        for path in sorted(arguments.folder.glob("*.po"))
    }
    print(json.dumps(results, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
