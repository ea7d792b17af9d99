"""`manyways translate`."""

import logging
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options
from manyways.errors import InputError

log = logging.getLogger(__name__)


def translate(
    file: Annotated[
        Path,
        Argument(metavar="[FILE]", help="Text, or a PO, XLIFF or HTML file; - is standard input."),
    ] = Path("-"),
    model: options.Model = None,
    langs: options.Langs = None,
    out: options.Out = Path("-"),
    formality: options.Formality = None,
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    sample: options.Sample = None,
    seed: options.Seed = None,
    glossary: Annotated[
        Path | None, Option(metavar="CORPUS", help="Terms that must come out as they are listed.")
    ] = None,
    output_format: Annotated[
        Literal["text", "jsonl", "nbest"],
        Option("--format", case_sensitive=False, help="In text, tabs separate alternatives."),
    ] = "text",
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Translate text, one line for each line, or a PO, XLIFF or HTML file in its own format."""
    from manyways.atomic import as_private_as
    from manyways.cli.lines import answer_lines
    from manyways.files import refuse_overwriting, using_encoding
    from manyways.formats.kinds import format_of

    refuse_overwriting(out, file, glossary)
    request: dict[str, Any] = {
        "formality": formality,
        "alternatives": alternatives,
        "beam": beam,
        "sample": sample,
        "seed": seed,
        "glossary": glossary,
        "settings": options.settings_from(config, assignments),
    }
    if format_of(file) is None:
        with using_encoding(encoding), as_private_as(file):
            translator = manyways.load(model, langs=langs, device=device)
            activity = f"Translating {translator.languages}"
            answer_lines(translator.translate_all, file, out, output_format, activity, **request)
        return
    if output_format != "text":
        raise InputError(f"{file} is written back in its own format. Leave out --format.")
    done = manyways.translate_document(
        file, out=out, model=model, langs=langs, encoding=encoding, device=device, **request
    )
    log.info(f"Units translated ({done.languages}): {done.filled:,}.")
    if done.left:
        log.info(f"Left: {', '.join(f'{n:,} {cause}' for cause, n in done.left.items())}.")
