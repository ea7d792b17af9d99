"""Reading the text that selected pairs should be like: plain text in one language, or a corpus."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from manyways.corpus import aligned, tsv
from manyways.corpus.formats import named_languages, read_pairs, reader_of, table_header
from manyways.corpus.pair import Pair, Side
from manyways.corpus.table import Columns
from manyways.errors import InputError
from manyways.files import describe, read_lines, split_compression
from manyways.selection.likeness import Domain, DomainText
from manyways.selection.sampling import Sample
from manyways.selection.settings import SelectSettings
from manyways.text.identification import other_language
from manyways.text.languages import Languages, is_code, language_name, matches
from manyways.text.wording import has_letters

log = logging.getLogger(__name__)

SIDES: tuple[Side, Side] = ("source", "target")
_FIRST_LINES = 200  # enough to tell what kind of file it is
_LITTLE_TEXT = 2000  # characters
_NAME_THE_SIDE = "Say which side it should match, with --set side=source or --set side=target."


def read_domain(
    path: Path, languages: Languages, columns: Columns | None, settings: SelectSettings
) -> Domain:
    """`path` must bear reading many times. `languages` and `columns` are the corpus's."""
    name = describe(path)
    if _is_plain_text(path, languages):
        samples = _sample_text(path, languages, settings)
    else:
        samples = _sample_corpus(path, languages, columns, settings)
    for side, sample in samples.items():
        if not sample.characters:
            raise InputError(f"{name} has no {side} text. {_NAME_THE_SIDE}")
    if not all(sample.is_whole for sample in samples.values()):
        log.info(f"{name}: using a sample, as max_characters is {settings.max_characters:,}.")
    elif max(sample.characters for sample in samples.values()) < _LITTLE_TEXT:
        log.warning(f"{name} is short, so the ranking is rough. A few hundred sentences do better.")
    codes = dict(zip(SIDES, languages, strict=True))
    return {side: DomainText(sample.texts(), codes[side]) for side, sample in samples.items()}


def _is_plain_text(path: Path, languages: Languages) -> bool:
    """Where the name leaves it open, as `.txt` does, a corpus has a header or tabbed texts."""
    if not path.exists() and not aligned.files_by_code(path):
        raise InputError(f"{path}: no such file. Give --like a text file or a corpus.")
    if path.is_dir() and not aligned.files_by_code(path):
        raise InputError(f"{path} is a folder. Give --like one text file or corpus.")
    if path.is_file() and is_code(_extension(path)):
        return True
    if reader_of(path) is not tsv or _extension(path).lower() in ("tsv", "tab"):
        return False
    with suppress(InputError):
        if table_header(path, languages, None):
            return False
    rows = [sum(map(has_letters, line.split("\t"))) for line in _first_lines(path)]
    return 2 * sum(cells > 1 for cells in rows) <= len(rows)


def _extension(path: Path) -> str:
    return split_compression(path)[0].suffix[1:]


def _lines(path: Path) -> Iterator[str]:
    """Nothing is aligned with plain text, so any kind of line break ends a line."""
    return (part for line in read_lines(path) for part in line.splitlines() if has_letters(part))


def _first_lines(path: Path) -> list[str]:
    return list(itertools.islice(_lines(path), _FIRST_LINES))


def _sample_text(path: Path, languages: Languages, settings: SelectSettings) -> dict[Side, Sample]:
    name, sample = describe(path), Sample(settings.max_characters, settings.seed)
    if settings.side == "both":
        raise InputError(f"{name} is one language. For side=both, give --like a corpus.")
    for line in _lines(path):
        sample.offer(line)
    if not sample.characters:
        raise InputError(f"{name} holds no words. Give --like some sentences, one on each line.")
    if settings.side != "auto":
        return {settings.side: sample}
    return {_side_of_text(path, sample.texts(), languages): sample}


def _side_of_text(path: Path, texts: Sequence[str], languages: Languages) -> Side:
    codes = dict(zip(SIDES, languages, strict=True))
    named = [side for side in SIDES if matches(codes[side], _extension(path))]
    if len(named) == 1:
        return named[0]
    others = {side: other_language(texts, codes[side]) for side in SIDES}
    fitting = [side for side in SIDES if others[side] is None]
    if len(fitting) == 1:
        return fitting[0]
    name, either = describe(path), " or ".join(map(language_name, languages))
    if found := others["source"]:
        raise InputError(f"{name} seems to be {found}, not {either}. {_NAME_THE_SIDE}")
    raise InputError(f"Cannot tell whether {name} is {either}. {_NAME_THE_SIDE}")


def _sample_corpus(
    path: Path, languages: Languages, columns: Columns | None, settings: SelectSettings
) -> dict[Side, Sample]:
    sides = [side for side in SIDES if settings.side in (side, "both", "auto")]
    samples = {side: Sample(settings.max_characters, settings.seed) for side in sides}
    for pair in _pairs(path, languages, columns):
        for side, sample in samples.items():
            sample.offer(getattr(pair, side))
    if settings.side == "auto" and not named_languages(path):
        _refuse_swapped_sides(path, samples, languages)
    return samples


def _pairs(path: Path, languages: Languages, columns: Columns | None) -> Iterator[Pair]:
    """The corpus's `columns` apply only to a table that cannot be read without them."""
    with suppress(InputError):
        next(read_pairs(path, languages, None, Counter()))
        columns = None
    return read_pairs(path, languages, columns)


def _refuse_swapped_sides(path: Path, samples: dict[Side, Sample], languages: Languages) -> None:
    source, target = (
        other_language(samples[side].texts(), code)
        for side, code in zip(SIDES, languages, strict=True)
    )
    if source and target:
        raise InputError(
            f"{describe(path)} seems to be {source} to {target}, not {languages}. Head its "
            "columns with their languages or, if they are right, add --set side=both."
        )
