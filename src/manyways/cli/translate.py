import functools
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options


def translate(
    file: Annotated[
        Path, Argument(metavar="[FILE]", help="Text to translate; - is standard input.")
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
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Translate text, one line for each line."""
    from manyways.cli.lines import answer_lines

    for source in filter(None, (file, glossary)):
        options.refuse_overwriting(source, out)
    settings = options.settings_from(config, assignments)
    translator = manyways.load(model, langs=langs, device=device)
    answer = functools.partial(
        translator.translate_all,
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
        glossary=glossary,
        settings=settings,
    )
    answer_lines(answer, file, out, output_format, f"Translating {translator.languages}")
