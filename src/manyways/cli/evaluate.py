import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options


def evaluate(
    corpus: Annotated[
        Path,
        Argument(
            metavar="CORPUS",
            help=f"{options.CORPUS_HELP}; or a set of formal and informal references.",
        ),
    ],
    langs: options.Langs = None,
    models: Annotated[
        list[str] | None, Option("--model", metavar="MODEL", help="A model to score; repeatable.")
    ] = None,
    hypotheses: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="Translations to score; repeatable. FORMAL,INFORMAL gives one system's two files.",
        ),
    ] = None,
    formality: options.Formality = None,
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    sample: options.Sample = None,
    seed: options.Seed = None,
    output_format: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "text",
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Score models or translations on a test set, and test their differences."""
    from manyways.evaluation.report import as_text
    from manyways.files import STANDARD, writing

    results = manyways.evaluate(
        corpus,
        models=models or [],
        hypotheses=hypotheses or [],
        langs=langs,
        formality=formality,
        alternatives=alternatives,
        beam=beam,
        sample=sample,
        seed=seed,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    with writing(STANDARD) as stream:
        if output_format == "json":
            print(json.dumps({"systems": list(map(asdict, results))}, indent=2), file=stream)
        else:
            print(as_text(results), file=stream)
