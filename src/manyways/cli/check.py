"""The commands `check` and `clean`."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import manyways
from manyways.cli import options

log = logging.getLogger(__name__)

Glossary = Annotated[
    Path | None, Option(metavar="CORPUS", help="Terms that the translations must use.")
]
Detector = Annotated[
    str,
    Option(
        metavar="NAME|DIR",
        help="meaning, lexical (fast, no download), rules (instant), pairwise, tagger, embedding, "
        "translation, entailment, a saved one, or your own as module:name.",
    ),
]
Encoder = Annotated[
    str | None, Option(metavar="MODEL", help="The encoder of meaning, in place of LaBSE.")
]
Threshold = Annotated[
    float | None, Option(metavar="T", help="A pair that scores below this is divergent: 0.5.")
]
FitOn = Annotated[
    list[Path] | None,
    Option(metavar="CORPUS", help="Fit the detector on this corpus instead; repeatable."),
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="For entailment: source, target, and 1 or 0.")
]
SaveDetector = Annotated[
    Path | None, Option(metavar="DIR", help="Save the fitted detector, for --detector DIR.")
]


def check(
    corpora: Annotated[
        list[Path], Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}. Or a folder.")
    ],
    source: options.Source = None,
    langs: options.Langs = None,
    detector: Detector = "meaning",
    encoder: Encoder = None,
    threshold: Threshold = None,
    glossary: Glossary = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Accepted findings, which are not reported.")
    ] = None,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Accept what is found now, and drop stale entries.")
    ] = False,
    output_format: Annotated[
        Literal["text", "jsonl", "tsv", "sarif"],
        Option("--format", case_sensitive=False, help="A summary, a row for each pair, or SARIF."),
    ] = "text",
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with the words marked.")
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="REASONS",
            help="Exit with 1 on any error, or on what is named: numbers,empty, ...",
        ),
    ] = None,
    allow_empty: Annotated[
        bool, Option("--allow-empty", help="Pass files that have no translations yet.")
    ] = False,
    fit_on: FitOn = None,
    labels: Labels = None,
    save_detector: SaveDetector = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Find the pairs that differ in meaning, and the words at fault."""
    from manyways.checking.report.page import check_page_path
    from manyways.files import STANDARD, writing
    from manyways.rules.findings import OF_MEANING, parse_reasons

    failing = parse_reasons(fail_on or [])
    failing_warnings = parse_reasons(fail_on or [], named_only=True)
    if failing and failing <= OF_MEANING and detector.lower() == "rules":
        log.warning("The rules never give the reasons in --fail-on. Choose another --detector.")
    if report:
        check_page_path(report)
    checked = manyways.check(
        corpora,
        source=source,
        langs=langs,
        detector=detector,
        encoder=encoder,
        threshold=threshold,
        glossary=glossary,
        baseline=baseline,
        update_baseline=update_baseline,
        allow_empty=allow_empty,
        fit_on=fit_on or [],
        labels=labels,
        save_detector=save_detector,
        columns=options.columns_from(columns),
        encoding=encoding,
        device=device,
        settings=options.settings_from(config, assignments),
    )
    with checked:
        if output_format == "text":
            checked.print_summary(sys.stdout)
        else:
            with writing(STANDARD) as stream:
                checked.write_rows(stream, output_format)
            warned = f", {checked.warned:,} with warnings only" if checked.warned else ""
            log.info(f"Pairs: {checked.pairs:,} checked, {checked.divergent:,} divergent{warned}.")
    if baseline:
        stale = "dropped as stale" if update_baseline else "stale"
        log.info(f"Baseline {baseline}: {checked.accepted:,} accepted, {checked.stale:,} {stale}.")
    if report:
        checked.write_report(report)
        log.info(f"Report: {report}")
    found = [f"{n:,} {reason}" for reason, n in checked.reasons.items() if reason in failing]
    found += [
        f"{n:,} {reason} (warning)"
        for reason, n in checked.warnings.items()
        if reason in failing_warnings
    ]
    if found:
        log.info(f"Failing on {', '.join(found)}.")
        raise Exit(1)


def clean(
    corpus: Annotated[Path, Argument(metavar="CORPUS", help=f"{options.CORPUS_HELP}.")],
    out: Annotated[Path, Option(metavar="CORPUS", help="Where to write; its name is its format.")],
    source: options.Source = None,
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
        source=source,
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
