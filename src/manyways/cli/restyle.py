"""`manyways restyle`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options


def restyle(
    formality: Annotated[
        Literal["formal", "informal"],
        Option(case_sensitive=False, help="The register to rewrite into."),
    ],
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="Text in the target language; - is standard input.")
    ] = Path("-"),
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="A model folder. By default starter.")
    ] = None,
    out: options.Out = Path("-"),
    output_format: Annotated[
        Literal["text", "jsonl"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "text",
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Rewrite text into the other register. Neutral sentences stay as they are."""
    from manyways.atomic import as_private_as
    from manyways.cli.lines import answer_lines
    from manyways.errors import InputError
    from manyways.files import refuse_overwriting, using_encoding
    from manyways.formats.kinds import format_of

    if format_of(file):
        raise InputError(f"{file} is a document. restyle takes plain text, a segment on each line.")
    refuse_overwriting(out, file)
    request = {"formality": formality, "settings": options.settings_from(config, assignments)}
    with using_encoding(encoding), as_private_as(file):
        translator = manyways.load(model, device=device)
        activity = f"Restyling {translator.languages.target}"
        answer_lines(translator.restyle_all, file, out, output_format, activity, **request)
