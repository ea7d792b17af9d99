"""The commands `translate`, `restyle` and `rerank`."""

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
    from manyways.formats.detection import format_of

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
    from manyways.formats.detection import format_of

    if format_of(file):
        raise InputError(f"{file} is a document. restyle takes plain text, a segment on each line.")
    refuse_overwriting(out, file)
    request = {"formality": formality, "settings": options.settings_from(config, assignments)}
    with using_encoding(encoding), as_private_as(file):
        translator = manyways.load(model or "starter", device=device)
        activity = f"Restyling {translator.languages.target}"
        answer_lines(translator.restyle_all, file, out, output_format, activity, **request)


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
    from manyways.api.rerank import rerank_nbest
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
