"""`ratings sheets` and `ratings table`."""

import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from manyways.atomic import check_writable, real_path, transaction
from manyways.errors import InputError
from manyways.evaluation.hypotheses import parse_outputs
from manyways.evaluation.ratings.reading import MAX_ROWS, read_judgements
from manyways.evaluation.ratings.sheets import write_sheet
from manyways.evaluation.ratings.study import Texts, plan_study, read_key, write_key
from manyways.evaluation.ratings.table import RatingTable, tabulate
from manyways.files import describe, one_or_more, read_lines, using_encoding
from manyways.formats.xlsx.workbook import MAX_CELL
from manyways.formats.xml.output import note_text

log = logging.getLogger(__name__)

_MAX_LINES, _MAX_RATERS = 100_000, 1000
_RATER = regex.compile(r"\w[\w .'\u2019-]{0,59}")  # it names a file; `re` refuses vowel signs


@dataclass(frozen=True)
class RatingSheets:
    """What `rating_sheets` wrote."""

    sheets: dict[str, Path]  # by rater
    key: Path
    sentences: int
    items: int  # the pairs of texts to rate


def rating_sheets(
    systems: Mapping[str, tuple[str | Path, str | Path]],
    out: str | Path,
    *,
    key: str | Path | None = None,
    raters: int | Sequence[str] = 3,
    per_item: int = 3,
    samples: int = 300,
    seed: int = 1,
    encoding: str | None = None,
) -> RatingSheets:
    """Write a blind, shuffled workbook for each rater into the folder `out`, and the key beside it.

    `systems` maps each name to two files: formal and informal translations, or texts and their
    rewrites. `raters` is a number, or their names.
    """
    out, names = Path(out), _rater_names(raters, per_item)
    key = Path(key) if key else _key_beside(out)
    if not systems or samples < 1:
        raise InputError("Give at least one system, and --samples of 1 or more.")
    _check_places(out, key)
    files = {name: (Path(one), Path(other)) for name, (one, other) in systems.items()}
    with using_encoding(encoding):
        outputs = _read_systems(files)
    study = plan_study(outputs, names, samples, per_item, seed)
    items = sum(bool(item.ids) for item in study.items)
    if items >= MAX_ROWS:
        raise InputError(f"A study holds under {MAX_ROWS:,} items, not {items:,}. Lower --samples.")
    sheets = {rater: out / f"{rater}.xlsx" for rater in study.raters}
    out.mkdir(parents=True, exist_ok=True)
    check_writable(key)
    with transaction([key, *sheets.values()], itertools.chain(*files.values())):
        write_key(study, real_path(key))
        for rater, path in sheets.items():
            write_sheet(study, rater, path)
    return RatingSheets(sheets, key, len({item.line for item in study.items}), items)


def rating_table(
    sheets: str | Path | Iterable[str | Path],
    *,
    key: str | Path | None = None,
    partial: bool = False,
    encoding: str | None = None,
) -> RatingTable:
    """Read filled-in sheets, or folders of them, and give each system's mean ratings.

    By default the key is the one beside the first sheet's folder. Each missing, repeated or
    impossible rating is logged with its cell, and then refused unless `partial` is set.
    """
    paths = list(map(Path, one_or_more(sheets)))
    if not paths:
        raise InputError("Name the raters' sheets, or their folder.")
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]}: no such file. Check the path.")
    if not key:
        key = _key_beside(paths[0] if paths[0].is_dir() else paths[0].parent)
        if not key.exists():
            raise InputError(f"There is no {key}. Name the sheets' key with --key.")
    study = read_key(Path(key))
    with using_encoding(encoding):
        table = tabulate(study, read_judgements(paths, study, partial=partial))
    if left_out := len({item.line for item in study.items}) - table.sentences:
        log.warning(
            f"Sentences left out: {left_out:,}. They are those that lack a system's rating, and "
            "the same share of those that needed no rater."
        )
    return table


def _key_beside(folder: Path) -> Path:
    folder = folder if folder.name not in ("", "..") else real_path(folder)
    return folder.parent / f"{folder.name}.key.json"


def _rater_names(raters: int | Sequence[str], per_item: int) -> list[str]:
    count = raters if isinstance(raters, int) else len(raters)
    if isinstance(raters, str) or count > _MAX_RATERS:
        raise InputError(f"Give --raters a number up to {_MAX_RATERS:,}, or a list of names.")
    if not 1 <= per_item <= count:
        raise InputError(
            f"Each item cannot go to {per_item} of {count} raters. "
            "Give more --raters, or a --per-item from 1 to their number."
        )
    if isinstance(raters, int):
        return [f"rater-{number:0{len(str(count))}}" for number in range(1, count + 1)]
    if odd := [name for name in raters if not _RATER.fullmatch(name)]:
        raise InputError(f"The rater {odd[0]!r} cannot name a file. Use letters, digits and -.")
    if len({name.casefold() for name in raters}) < count:
        raise InputError("Two raters have the same name. Give each their own.")
    return list(raters)


def _check_places(out: Path, key: Path) -> None:
    """Old sheets may hold days of work, and are worthless without their key."""
    if out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out} is not an empty folder, and may hold ratings. Give another --out.")
    if key.exists():
        raise InputError(f"{key} exists, and earlier sheets may need it. Give another --key.")
    if real_path(key).is_relative_to(real_path(out)):
        raise InputError(f"Raters could see {key} among their sheets. Give a --key outside {out}.")


def _read_systems(files: Mapping[str, tuple[Path, Path]]) -> dict[str, list[Texts]]:
    texts = {path: _read_texts(path) for path in dict.fromkeys(itertools.chain(*files.values()))}
    # Editors leave empty lines at a file's end.
    ends = {
        path: max((at for at, text in enumerate(lines, 1) if text), default=0)
        for path, lines in texts.items()
    }
    longest = max(ends, key=ends.__getitem__)
    for path, lines in texts.items():
        if not ends[path]:
            raise InputError(f"{describe(path)} holds no text. Give a system's outputs.")
        if len(lines) < ends[longest]:
            raise InputError(
                f"{describe(path)} has {len(lines):,} lines but {describe(longest)} has "
                f"{ends[longest]:,}. Give one text for each sentence, in the same order."
            )
    return {
        name: list(zip(texts[one], texts[other], strict=False))[: ends[longest]]
        for name, (one, other) in files.items()
    }


def _read_texts(path: Path) -> list[str]:
    name, lines = describe(path), list(itertools.islice(read_lines(path), _MAX_LINES + 1))
    if len(lines) > _MAX_LINES:
        raise InputError(f"{name} has over {_MAX_LINES:,} lines. Give a test set's outputs.")
    # A cell cannot hold control characters, so raters see a replacement character.
    texts = [note_text(outputs[0].strip()) for outputs in parse_outputs(lines, name)]
    for number, text in enumerate(texts, 1):
        if len(text) > MAX_CELL:
            raise InputError(
                f"{name}:{number}: a cell holds at most {MAX_CELL:,} characters. "
                "Give one sentence or paragraph on each line."
            )
    if tabbed := [number for number, line in enumerate(lines, 1) if "\t" in line.strip()]:
        log.warning(
            f"{name}:{tabbed[0]}: raters will see this line whole, with its tabs. If they separate "
            "alternatives, give the output of translate --format jsonl."
        )
    return texts
