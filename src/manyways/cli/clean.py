"""The command `clean`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import manyways
from manyways.cli import options
from manyways.cli.check import Detector, Encoder, FitOn, Labels, SaveDetector, Threshold

log = logging.getLogger(__name__)


def clean(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[Path, Option(metavar="CORPUS", help="Where to write; its name is its format.")],
    langs: options.Langs = None,
    detector: Detector = "meaning",
    encoder: Encoder = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier check's JSONL, or one number a line.")
    ] = None,
    threshold: Threshold = None,
    keep: Annotated[
        float | None, Option(metavar="FRACTION", help="Keep the best fraction instead.")
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Trim extra material from pairs whose remainder matches.")
    ] = False,
    rejected: Annotated[
        Path | None, Option(metavar="CORPUS", help="Write the rejected pairs here.")
    ] = None,
    scores_out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the kept pairs' scores here.")
    ] = None,
    changes: Annotated[
        Path | None, Option(metavar="FILE", help="Record repairs here, not in OUT.repairs.jsonl.")
    ] = None,
    fit_on: FitOn = None,
    labels: Labels = None,
    save_detector: SaveDetector = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Write a corpus without its divergent pairs. In PO and XLIFF, mark them for review."""
    done = manyways.clean(
        corpus,
        out=out,
        langs=langs,
        detector=detector,
        encoder=encoder,
        scores=scores,
        threshold=threshold,
        keep=keep,
        repair=repair,
        rejected=rejected,
        scores_out=scores_out,
        changes=changes,
        fit_on=fit_on or [],
        labels=labels,
        save_detector=save_detector,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    fate = "marked for review" if done.only_marked else "rejected"
    log.info(
        f"Pairs: {done.kept + done.rejected:,} read, {done.kept:,} kept, {done.rejected:,} {fate}."
    )
    for reason, count in done.reasons.items():
        log.info(f"  {count:{len(f'{done.rejected:,}')},}  {reason.replace('-', ' ')}")
    if done.emptied:
        log.info(
            f"Emptied: {done.emptied:,} of those rejected. A row with a key or other languages "
            "stays, and loses only its faulty cell."
        )
    if repair:
        record = f"See {done.changes}." if done.changes else "Record them with --changes FILE."
        log.info(f"Repaired: {done.repaired:,} of those kept. {record}")
    if done.skipped:
        log.info(f"Not checked: {', '.join(f'{n:,} {kind}' for kind, n in done.skipped.items())}.")
