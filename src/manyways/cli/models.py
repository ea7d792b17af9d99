"""The commands `models`, `train` and `export`."""

import logging
import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

import manyways
from manyways.cli import options

log = logging.getLogger(__name__)


def models(
    langs: options.Langs = None,
    output_format: Annotated[
        Literal["text", "json"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "text",
) -> None:
    """List each pair's default model, or with --langs all of one pair's. Nothing is downloaded."""
    from manyways.files import STANDARD, writing
    from manyways.models.listing import as_json, as_text
    from manyways.text.languages import parse_languages

    listing = (as_json if output_format == "json" else as_text)(parse_languages(langs))
    with writing(STANDARD) as stream:
        print(listing, file=stream)


class TrainCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `--scores A B` as `--scores A --scores B`, for typer has no such options."""
        spread: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word
            elif option == "--scores" and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)


def train(
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    corpora: Annotated[
        list[Path] | None, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")
    ] = None,
    source: options.Source = None,
    langs: options.Langs = None,
    dev: Annotated[
        Path | None, Option(metavar="CORPUS", help="Pairs to validate on; else some are held out.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Train for this long.")] = None,
    updates: Annotated[int | None, Option(metavar="N", help="Train for this many updates.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="The random seed; 1 by default.")] = None,
    arch: Annotated[
        Literal["transformer", "lstm"] | None,
        Option(case_sensitive=False, help="The architecture; transformer by default."),
    ] = None,
    latent: Annotated[
        Literal["none", "sentence", "word"] | None,
        Option(case_sensitive=False, help="Latent variables; word is the stochastic decoder."),
    ] = None,
    objective: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="ml (the default), scheduled, differentiable, soft-aligned, or module:name.",
        ),
    ] = None,
    curriculum: Annotated[
        Literal["shards", "mixed", "cascaded"] | None,
        Option(case_sensitive=False, help="Order the pairs by --scores."),
    ] = None,
    scores: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="The scores for a curriculum.")
    ] = None,
    formality: Annotated[
        bool, Option("--formality", help="Teach the formality switch. No labels are needed.")
    ] = False,
    rewrites: Annotated[
        Path | None,
        Option(metavar="CORPUS", help="Informal and formal pairs in the target language."),
    ] = None,
    from_model: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Fine-tune this model: a folder, starter or a Hugging Face name.",
        ),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Train a model on your corpus. Whatever you do not set is picked to suit it."""
    result = manyways.train(
        corpora or [],
        out=out,
        source=source,
        langs=langs,
        dev=dev,
        minutes=minutes,
        updates=updates,
        seed=seed,
        arch=arch,
        latent=latent,
        objective=objective,
        curriculum=curriculum,
        scores=scores or [],
        formality=formality,
        rewrites=rewrites,
        from_model=from_model,
        resume=resume,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    if os.environ.get("RANK", "0") != "0":  # under torchrun, only the leader prints
        return
    # A bare `starter` would name the model inside the package.
    folder = "./starter" if result.folder == Path("starter") else shlex.quote(str(result.folder))
    log.info(f"Translate with: manyways translate --model {folder}")


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder or Hugging Face name.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the exported model.")],
    langs: options.Langs = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a model for CTranslate2, a faster engine. translate and serve load it as usual."""

    settings = options.settings_from(config, assignments)
    folder = manyways.export(model, out=out, langs=langs, settings=settings)
    megabytes = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    log.info(f"Wrote {megabytes:,.1f} MB. Use it with: manyways translate --model {folder}")
