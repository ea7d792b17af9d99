import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options

log = logging.getLogger(__name__)

_END = "Ctrl-Z" if sys.platform == "win32" else "Ctrl-D"


def translate(
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="Text to translate; - is standard input.")
    ] = Path("-"),
    model: Annotated[
        str, Option("--model", metavar="MODEL", help="A model folder, or starter (English-German).")
    ] = "starter",
    langs: options.Langs = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write.")] = Path("-"),
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    sample: options.Sample = None,
    seed: options.Seed = None,
    output_format: Annotated[
        Literal["text", "jsonl", "nbest"],
        Option("--format", case_sensitive=False, help="In text, tabs separate alternatives."),
    ] = "text",
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Translate text, one line for each line."""
    from manyways.files import STANDARD, describe, read_lines, writing
    from manyways.progress import tracked
    from manyways.translation.output import FORMATTERS

    options.refuse_overwriting(file, out)
    settings = options.settings_from(config, assignments)
    translator = manyways.load(model, langs=langs, device=device)
    live = file == STANDARD or not file.is_file()
    rows = translator.translate_all(
        read_lines(file),
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
        settings=settings,
        live=live,
    )
    if file == STANDARD and sys.stdin.isatty():
        log.info(f"Translating {translator.languages}. Type a line and press Enter; {_END} ends.")
    elif not live and sys.stderr.isatty() and not (out == STANDARD and sys.stdout.isatty()):
        rows = tracked(rows, sum(1 for _ in read_lines(file)), "Translating")
    with writing(out) as stream:
        for index, row in enumerate(rows):
            stream.write(FORMATTERS[output_format](index, row))
            if live:
                stream.flush()
            for warning in row.warnings:
                log.warning(f"{describe(file)}:{index + 1}: {warning}")
