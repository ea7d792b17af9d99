"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

if TYPE_CHECKING:
    from manyways.settings import Values

CORPUS_HELP = (
    "A .tsv, .csv, .xlsx, .jsonl, .tmx, .xlf, .sdlxliff or .po file, a string file, "
    "the prefix of two aligned files, or - for TSV"
)

Langs = Annotated[
    str | None, Option(metavar="en-de", help="Source and target language; en-US:pt-BR for regions.")
]
Source = Annotated[
    Path | None,
    Option(metavar="FILE", help="The original of a string file, as en.json is of de.json."),
]
Columns = Annotated[
    str | None, Option(metavar="3,4", help="The source and target columns of a table.")
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Of text files that are not UTF-8 and have no byte-order mark, as windows-1252.",
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="A model folder or Hugging Face name. By default starter, or OPUS-MT for --langs.",
    ),
]
Out = Annotated[Path, Option(metavar="FILE", help="Where to write.")]
Alternatives = Annotated[
    int | None, Option(metavar="N", help="Give up to N other translations that really differ.")
]
Beam = Annotated[int | None, Option(metavar="K", help="The beam's width: 5, or 1 for greedy.")]
Sample = Annotated[
    Literal["latent", "words"] | None,
    Option(case_sensitive=False, help="Sample latent variables or words, without a beam."),
]
Formality = Annotated[
    Literal["formal", "informal"] | None,
    Option(case_sensitive=False, help="The register to translate into, such as Sie or du."),
]
Seed = Annotated[int | None, Option(metavar="S", help="Make sampling repeatable.")]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 and so on.")]
Config = Annotated[Path | None, Option(metavar="FILE.toml", help="A file of further settings.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="One further setting; overrides --config."),
]


def settings_from(config: Path | None, assignments: list[str] | None) -> "Values":
    from manyways.settings import parse_assignments, read_settings

    return (read_settings(config) if config else {}) | parse_assignments(assignments or [])


def columns_from(text: str | None) -> tuple[int, int] | None:
    from manyways.formats.table import parse_columns

    return None if text is None else parse_columns(text)
