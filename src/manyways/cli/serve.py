"""The command `serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from manyways.cli import options
from manyways.errors import require_extra

_EXTRA = (
    "fastapi",
    "fastapi_swagger",
    "greenlet",
    "prometheus_client",
    "python_multipart",
    "uvicorn",
)


def serve(
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="MODEL",
            help="A model to serve, or else the default. Repeatable; MODEL@en-fr names its pair.",
        ),
    ] = None,
    langs: options.Langs = None,
    host: Annotated[
        str, Option(metavar="H", help="Where to listen; 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 8000,
    api_key: Annotated[
        str | None,
        Option(metavar="KEY", envvar="MANYWAYS_API_KEY", help="The key that clients must send."),
    ] = None,
    formality: options.Formality = None,
    glossaries: Annotated[
        list[str] | None,
        Option(
            "--glossary",
            metavar="CORPUS",
            help="Terms for every request. With several models, CORPUS@en-fr names its pair.",
        ),
    ] = None,
    memories: Annotated[
        list[Path] | None,
        Option("--memory", metavar="CORPUS", help="Translations to reuse. Repeat for more."),
    ] = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Serve models on a page, and through the APIs of DeepL, LibreTranslate and OPUS-CAT."""
    require_extra("Serving", "serve", *_EXTRA)
    from manyways.engines.registry import check_servers
    from manyways.server.access import Access
    from manyways.server.app import run
    from manyways.server.catalogue import load_catalogue
    from manyways.server.connections import is_loopback, listen
    from manyways.server.service import Service
    from manyways.server.settings import ServeSettings

    settings = ServeSettings.parse(options.settings_from(config, assignments), formality=formality)
    check_servers(models or [])
    with listen(host, port) as listener:
        key = api_key and api_key.strip()  # a secret read from a file ends in a line break
        access = Access(key, is_loopback(listener), settings.origins, settings.hosts)
        catalogue = load_catalogue(
            models or [],
            glossaries or [],
            settings,
            memories=memories or [],
            langs=langs,
            device=device,
        )
        run(Service(catalogue, settings, has_key=key is not None), access, listener)
