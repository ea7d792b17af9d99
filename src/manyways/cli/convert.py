import logging
from pathlib import Path
from typing import Annotated

from typer import Argument

from manyways.cli import options

log = logging.getLogger(__name__)


def convert(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[Path, Argument(metavar="OUT", help="The same; its name chooses the format.")],
    langs: options.Langs = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Write a corpus's pairs in another format. Within one format, everything is kept."""
    from manyways.api.corpora import convert_corpus

    count = convert_corpus(
        corpus, out, langs=langs, columns=options.columns_from(columns), encoding=encoding
    )
    log.info(f"Pairs written: {count:,}.")
