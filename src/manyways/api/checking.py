import logging
import math
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from manyways.checking.clean import Cleaner, Cleaning, Outcomes, Outputs, sift, stored_verdicts
from manyways.checking.inputs import Corpus, open_corpora
from manyways.checking.run import Check, open_runner
from manyways.checking.settings import CheckSettings
from manyways.checking.setup import DetectorChoice
from manyways.checking.verdict import Verdict
from manyways.corpus.output import checked_outputs
from manyways.errors import InputError
from manyways.files import is_stream, one_or_more, spooled, using_encoding, with_encoding
from manyways.formats.registry import REPAIRS
from manyways.formats.units import Pair
from manyways.rules.findings import Reason
from manyways.text.languages import parse_languages

__all__ = ["Check", "Cleaning", "Reason", "Verdict", "check", "clean"]

log = logging.getLogger(__name__)

Name = str | Path


def check(
    corpora: Name | Iterable[Name] | Iterable[Pair],
    *,
    langs: str | None = None,
    detector: Name = "meaning",
    encoder: Name | None = None,
    threshold: float | None = None,
    fit_on: Name | Iterable[Name] = (),
    labels: Name | None = None,
    save_detector: Name | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Check:
    """Fit or open a detector, and return the verdicts on files, folders or pairs as a stream."""
    chosen = _settings(settings, threshold, device)
    choice = _choice(detector, chosen, encoder, fit_on, labels, save_detector)
    languages = choice.languages(parse_languages(langs))
    items = [corpora] if isinstance(corpora, str | Path) else list(corpora)
    pairs = [item for item in items if isinstance(item, Pair)]
    paths = [Path(item) for item in items if isinstance(item, str | Path)]
    if len(items) not in (len(pairs), len(paths)):
        raise InputError("Give files and folders, or else manyways.Pair objects.")
    with using_encoding(encoding), ExitStack() as copies:
        if paths:
            opened = open_corpora(paths, languages, columns, copies)
            return Check([_read_later(corpus, encoding) for corpus in opened], choice, copies)
        return Check([Corpus.of_pairs(pairs, languages)], choice, copies)


def clean(
    corpus: Name,
    *,
    out: Name,
    langs: str | None = None,
    detector: Name = "meaning",
    encoder: Name | None = None,
    scores: Name | None = None,
    threshold: float | None = None,
    keep: float | None = None,
    repair: bool = False,
    rejected: Name | None = None,
    scores_out: Name | None = None,
    changes: Name | None = None,
    fit_on: Name | Iterable[Name] = (),
    labels: Name | None = None,
    save_detector: Name | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str | None = None,
    device: str = "auto",
    settings: Mapping[str, Any] | None = None,
) -> Cleaning:
    """Write a corpus without its divergent pairs, or with only the best fraction `keep`."""
    if keep is not None and (threshold is not None or not 0 < keep <= 1):
        raise InputError(
            "Give --keep a fraction above 0 and up to 1, and no --threshold beside it."
        )
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"Give --threshold a number, not {threshold}.")
    is_foreign = scores is not None and not repair  # another tool's scores have their own range
    chosen = _settings(settings, None if is_foreign else threshold, device)
    if threshold is None and "threshold" in chosen.model_fields_set:
        threshold = chosen.threshold
    if is_foreign and (save_detector or chosen.ignore or chosen.cluster.is_used):
        raise InputError(
            "With --scores nothing is checked. Give --save-detector, ignore and cluster to `check`."
        )
    if Path(corpus).is_dir():
        raise InputError(f"{corpus} is a folder. Clean its files one at a time.")
    if is_foreign and detector != "meaning":
        log.warning("With --scores nothing is checked, so --detector has no use without --repair.")
    detector = "rules" if is_foreign else detector
    choice = _choice(detector, chosen, encoder, fit_on, labels, save_detector)
    if repair and not choice.traits.marks_words:
        raise InputError(
            f"Detector {detector} marks no words, so it cannot --repair. "
            "Use meaning, lexical or tagger."
        )
    if repair and changes is None and not is_stream(Path(out)):
        changes = f"{out}{REPAIRS}"
    outputs = Outputs(Path(out), *map(_path, (rejected, scores_out, changes)))
    languages = choice.languages(parse_languages(langs))

    with (
        using_encoding(encoding),
        spooled(Path(corpus)) as path,
        TemporaryDirectory(prefix="manyways-") as folder,
        ExitStack() as stack,
    ):
        opened = Corpus.of_file(path, languages, columns)
        others = filter(None, (_path(scores), choice.labels, *choice.fit_on))
        inputs = [*opened.files, *others]
        stack.enter_context(checked_outputs(inputs, opened.languages, **vars(outputs)))
        with open_runner([opened], choice) as panel:
            if scores is None:
                verdicts = panel.verdicts()
            else:
                verdicts = stored_verdicts(Path(scores), opened, threshold, keep is None)
            sifted = sift(verdicts, opened.size, panel if repair else None)
            outcomes = Outcomes(sifted, Path(folder, "outcomes"), keep)
        return Cleaner(path, languages, columns, opened, outcomes).write(outputs)


def _read_later(corpus: Corpus, encoding: str | None) -> Corpus:
    """The verdicts are a stream, so the files are read again after `check` has returned."""
    return replace(corpus, read=lambda: with_encoding(corpus.read(), encoding))


def _settings(
    values: Mapping[str, Any] | None, threshold: float | None, device: str
) -> CheckSettings:
    flags = {"threshold": threshold, "detector.device": None if device == "auto" else device}
    return CheckSettings.parse(values or {}, **flags)


def _choice(
    detector: Name,
    settings: CheckSettings,
    encoder: Name | None,
    fit_on: Name | Iterable[Name],
    labels: Name | None,
    save_detector: Name | None,
) -> DetectorChoice:
    return DetectorChoice(
        str(detector),
        settings,
        encoder=None if encoder is None else str(encoder),
        fit_on=[Path(corpus) for corpus in one_or_more(fit_on)],
        labels=_path(labels),
        save_to=_path(save_detector),
    )


def _path(name: Name | None) -> Path | None:
    return None if name is None else Path(name)
