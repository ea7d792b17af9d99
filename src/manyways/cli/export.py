"""`manyways export`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyways.cli import options

log = logging.getLogger(__name__)


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A model folder or Hugging Face name.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the exported model.")],
    langs: options.Langs = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a model for CTranslate2, a faster engine. translate and serve load it as usual."""
    from manyways.api.exporting import export

    settings = options.settings_from(config, assignments)
    folder = export(model, out=out, langs=langs, settings=settings)
    megabytes = sum(path.stat().st_size for path in folder.rglob("*")) / 1e6
    log.info(f"Wrote {megabytes:,.1f} MB. Use it with: manyways translate --model {folder}")
