"""The commands `ratings sheets` and `ratings table`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import manyways
from manyways.cli import options
from manyways.errors import InputError

ratings = Typer(
    name="ratings",
    help="Have people rate systems for formality and meaning, blind.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

KeyFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The key. By default DIR.key.json, beside the sheets' folder."),
]


@ratings.command()
def sheets(
    systems: Annotated[
        list[str],
        Argument(
            metavar="NAME=FORMAL,INFORMAL",
            help="A system's two files of translations, or a file of texts and their rewrites.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the raters' workbooks.")],
    key: KeyFile = None,
    raters: Annotated[
        str, Option(metavar="N|NAME,...", help="How many raters share the work, or their names.")
    ] = "3",
    per_item: Annotated[int, Option(metavar="N", help="How many of them rate each item.")] = 3,
    samples: Annotated[int, Option(metavar="N", help="How many sentences to draw.")] = 300,
    seed: Annotated[int, Option(metavar="S", help="Another seed draws other sentences.")] = 1,
    encoding: options.Encoding = None,
) -> None:
    """Turn systems' outputs into blind, shuffled spreadsheets, one for each rater."""
    named = dict(map(_system, systems))
    if len(named) < len(systems):
        raise InputError("Two systems have the same name. Give each its own, as NAME=FILE,FILE.")
    names = [name.strip() for name in raters.split(",") if name.strip()]
    written = manyways.rating_sheets(
        named,
        out,
        key=key,
        raters=int(raters) if raters.isdecimal() else names,
        per_item=per_item,
        samples=samples,
        seed=seed,
        encoding=encoding,
    )
    print(
        f"Wrote a sheet for each rater to {out}. Sentences: {written.sentences:,}. "
        f"Items: {written.items:,}. Raters: {len(written.sheets)}, and {per_item} for each item.\n"
        f"Keep {written.key} from the raters. `ratings table` needs it.",
        file=sys.stderr,
    )


def _system(text: str) -> tuple[str, tuple[Path, Path]]:
    """Without a name, a system goes by its files, whose own names may hold `=`."""
    from manyways.evaluation.hypotheses import two_files

    name, _, files = text.partition("=")
    for title, named in ((name.strip() or files, files), (text, text)):
        try:
            paths = two_files(named)
        except InputError:
            continue
        if paths:
            return title, (paths["formal"], paths["informal"])
    raise InputError(
        f"{text} does not name two files that exist. Give a system as NAME=FORMAL,INFORMAL."
    )


@ratings.command()
def table(
    sheets: Annotated[
        list[Path],
        Argument(metavar="SHEET", help="A filled-in .xlsx, .csv or .tsv, or a folder of them."),
    ],
    key: KeyFile = None,
    partial: Annotated[
        bool, Option("--partial", help="Leave out missing and faulty ratings, and go on.")
    ] = False,
    output_format: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "text",
    encoding: options.Encoding = None,
) -> None:
    """Give each system's mean ratings with intervals, and the raters' agreement."""
    from manyways.evaluation.ratings.table import as_text
    from manyways.files import STANDARD, writing

    result = manyways.rating_table(sheets, key=key, partial=partial, encoding=encoding)
    with writing(STANDARD) as stream:
        if output_format == "json":
            print(json.dumps(asdict(result), indent=2, ensure_ascii=False), file=stream)
        else:
            print(as_text(result), file=stream)
