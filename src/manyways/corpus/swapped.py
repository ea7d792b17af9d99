"""Noticing that a corpus which does not name its sides has them the other way round."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from manyways.corpus.formats import named_languages
from manyways.corpus.pair import Pair
from manyways.files import describe
from manyways.text.identification import SAMPLE, other_language
from manyways.text.languages import Languages

log = logging.getLogger(__name__)


def warning_if_swapped(
    pairs: Iterator[Pair], path: Path, languages: Languages | None
) -> Iterator[Pair]:
    """Pass on the pairs read from `path`. Swapped, they would be used backwards."""
    head = list(itertools.islice(pairs, SAMPLE))
    if languages and not named_languages(path):
        sides = [pair.source for pair in head], [pair.target for pair in head]
        if all(map(other_language, sides, languages)) and not any(
            map(other_language, sides, reversed(languages))
        ):
            log.warning(
                f"{describe(path)} seems to be {Languages(*reversed(languages))}, not {languages}. "
                "Head its columns with their languages, or give --columns 2,1."
            )
    yield from itertools.chain(head, pairs)
