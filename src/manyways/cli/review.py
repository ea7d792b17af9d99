"""The command `review`."""

import contextlib
import logging
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyways.cli import options
from manyways.cli.check import Detector, Encoder, FitOn, Glossary, Labels, SaveDetector, Threshold
from manyways.errors import InputError, require_extra

log = logging.getLogger(__name__)


def review(
    corpus: Annotated[
        Path, Argument(metavar="CORPUS", help="A file as for check, or a folder of them.")
    ],
    out: Annotated[
        Path, Option(metavar="CORPUS", help="Where Save writes, in the corpus's own format.")
    ],
    source: options.Source = None,
    langs: options.Langs = None,
    detector: Detector = "meaning",
    encoder: Encoder = None,
    threshold: Threshold = None,
    glossary: Glossary = None,
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="Accepted findings, read and added to: OUT.baseline.txt."),
    ] = None,
    model: Annotated[
        str | None,
        Option("--model", metavar="MODEL", help="Suggest its translations for every unit."),
    ] = None,
    memories: Annotated[
        list[Path] | None,
        Option("--memory", metavar="CORPUS", help="Translations to suggest. Repeat for more."),
    ] = None,
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 0,
    fit_on: FitOn = None,
    labels: Labels = None,
    save_detector: SaveDetector = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Accept, edit or drop each finding in a page, and save the corrected corpus."""
    require_extra("Reviewing", "serve", "fastapi", "uvicorn")
    from manyways.checking.request import CheckRequest
    from manyways.review.app import serving
    from manyways.review.journal import Journal
    from manyways.review.project import Project
    from manyways.review.session import Review
    from manyways.review.suggestions import Suggester
    from manyways.server.connections import listen

    request = CheckRequest(
        langs=langs,
        columns=options.columns_from(columns),
        encoding=encoding,
        detector=detector,
        encoder=encoder,
        fit_on=fit_on or [],
        labels=labels,
        save_detector=save_detector,
        threshold=threshold,
        device=device,
        values=options.settings_from(config, assignments),
        glossary=glossary,
        baseline=baseline,
    )
    request.validate()
    if request.settings.cluster.is_used:
        raise InputError("review checks each edit in this process. Leave out the cluster.")
    with listen("127.0.0.1", port) as listener:
        project = Project(corpus, out, source, request)
        command = project.check_command()
        with contextlib.closing(Journal(project.journal)) as journal:
            session = Review(project, request, journal)
            suggester = Suggester(session, model, memories or [], device)
            with (
                contextlib.suppress(KeyboardInterrupt),
                serving(session, suggester, listener, command) as address,
            ):
                log.info(f"Review at {address}\nOnly this address opens it. Ctrl+C stops it.")
                session.work(threading.Event())
            with session.lock:  # a save that is under way ends first
                if session.is_saved:
                    log.info(f"To check what was saved: {command}")
                elif journal.last_step:
                    log.info(f"Decisions are kept in {journal.path}. The same command goes on.")
