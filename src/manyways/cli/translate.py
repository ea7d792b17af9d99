"""The commands `translate`, `restyle` and `rerank`."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import manyways
from manyways.cli import options
from manyways.errors import InputError, JobError

log = logging.getLogger(__name__)

_NAMED_FAILURES = 20


def translate(
    file: Annotated[
        Path,
        Argument(
            metavar="[FILE|FOLDER]",
            help="Text, a translation or string file, a document, or a folder of them; "
            "- is standard input.",
        ),
    ] = Path("-"),
    model: options.Model = None,
    langs: options.Langs = None,
    out: Annotated[Path, Option(metavar="FILE|FOLDER", help="Where to write.")] = Path("-"),
    formality: options.Formality = None,
    alternatives: options.Alternatives = None,
    beam: options.Beam = None,
    sample: options.Sample = None,
    seed: options.Seed = None,
    glossary: Annotated[
        Path | None, Option(metavar="CORPUS", help="Terms that must come out as they are listed.")
    ] = None,
    memory: Annotated[
        list[Path] | None,
        Option(metavar="CORPUS", help="Earlier translations to reuse. Repeat it, the best first."),
    ] = None,
    verify: Annotated[
        bool,
        Option("--verify", help="Take another candidate where check's detector finds a fault."),
    ] = False,
    output_format: Annotated[
        Literal["text", "jsonl", "nbest"],
        Option("--format", case_sensitive=False, help="In text, tabs separate alternatives."),
    ] = "text",
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Translate text, one line for each line, or a file or a folder in its own formats."""
    from manyways.atomic import as_private_as
    from manyways.cli.lines import answer_lines
    from manyways.files import is_stream, refuse_overwriting, using_encoding
    from manyways.formats.detection import format_of
    from manyways.text.languages import parse_languages
    from manyways.translation.memory import open_memory
    from manyways.translation.translator import resuming

    request: dict[str, Any] = {
        "formality": formality,
        "alternatives": alternatives,
        "beam": beam,
        "sample": sample,
        "seed": seed,
        "glossary": glossary,
        "memory": (memory := memory or []),
        "verify": verify or None,
        "settings": options.settings_from(config, assignments),
    }
    if not file.is_dir() and format_of(file) is None:
        refuse_overwriting(out, file, glossary, *memory)
        with using_encoding(encoding), as_private_as(file, *memory):
            loaded = manyways.load(model, langs=langs, device=device)
            request["memory"] = open_memory(memory, parse_languages(langs) or loaded.languages)
            with nullcontext(loaded) if is_stream(out) else resuming(loaded, out) as translator:
                activity = f"Translating {translator.languages}"
                answer_lines(
                    translator.translate_all, file, out, output_format, activity, **request
                )
        return
    if output_format != "text":
        raise InputError(f"{file} is written back in its own format. Leave out --format.")
    request |= {"out": out, "model": model, "langs": langs, "encoding": encoding, "device": device}
    if file.is_dir():
        _translate_folder(file, request)
    else:
        log.info("\n".join(manyways.translate_document(file, **request).summary()))


def _translate_folder(folder: Path, request: dict[str, Any]) -> None:
    from manyways.api.folders import translate_folder
    from manyways.files import describe

    done = translate_folder(folder, **request)
    log.info("\n".join(done.summary()))
    if done.failed:
        names = ", ".join(map(describe, list(done.failed)[:_NAMED_FAILURES]))
        more = len(done.failed) - _NAMED_FAILURES
        raise JobError(
            f"Not translated, for the reasons above: {names}{f' and {more:,} more' * (more > 0)}."
        )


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
    lang: Annotated[
        str | None,
        Option(metavar="fr", help="The text's language, de or fr, to use rules and no model."),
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
    from manyways.files import refuse_overwriting, using_encoding
    from manyways.formats.detection import format_of
    from manyways.translation.restyler import RulesOnly

    if model and lang:
        raise InputError("A model restyles its own target language. Give --model or --lang.")
    if format_of(file):
        raise InputError(f"{file} is a document. restyle takes plain text, a segment on each line.")
    refuse_overwriting(out, file)
    request = {"formality": formality, "settings": options.settings_from(config, assignments)}
    with using_encoding(encoding), as_private_as(file):
        if lang:
            translator = manyways.Translator(RulesOnly(lang))
        else:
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
