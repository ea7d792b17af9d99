import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from manyways.cli import options

log = logging.getLogger(__name__)


def rerank(
    nbest: Annotated[
        Path, Argument(metavar="NBEST", help="A Moses n-best file; - is standard input.")
    ],
    langs: Annotated[str, Option(metavar="en-de", help="Source and target language.")],
    formality: Annotated[
        Literal["formal", "informal"],
        Option(case_sensitive=False, help="The register to prefer, such as Sie or du."),
    ],
    source: Annotated[
        Path | None, Option(metavar="FILE", help="The text translated, to tell Sie from sie.")
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write.")] = Path("-"),
    output_format: Annotated[
        Literal["text", "nbest"],
        Option("--format", case_sensitive=False, help="The best for each id, or the whole list."),
    ] = "text",
    encoding: options.Encoding = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Choose by formality among the candidates of any translation system."""
    from manyways.api.reranking import rerank_nbest
    from manyways.atomic import as_private_as
    from manyways.files import describe, is_stream, refuse_overwriting, using_encoding, writing

    refuse_overwriting(out, nbest, source)
    settings = options.settings_from(config, assignments)
    rows = rerank_nbest(nbest, langs=langs, formality=formality, source=source, settings=settings)
    live = is_stream(nbest)
    with using_encoding(encoding), as_private_as(nbest), writing(out) as stream:
        for row in rows:
            lines = [row.text] if output_format == "text" else row.lines
            stream.writelines(f"{line}\n" for line in lines)
            if live:
                stream.flush()
            if row.warning:
                log.warning(f"{describe(nbest)}, id {row.id}: {row.warning}")
