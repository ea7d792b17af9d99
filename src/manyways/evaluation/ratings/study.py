"""What is rated, on which scales and by whom; and the key, which records it.

The protocol is that of Niu, Rao and Carpuat (2018). A rater sees two texts of one system, such as
its formal and its informal translation of a sentence, and rates how they differ.
"""

import logging
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from manyways.atomic import replace_bytes
from manyways.errors import InputError
from manyways.files import read_lines
from manyways.stored import check_version

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

# Without vowels or digits, no spreadsheet takes an id for a word, a date or a number.
ID_LETTERS, ID_LENGTH = "BCDFGHJKLMNPQRSTVWXZ", 7

Texts = tuple[str, str]


class Scale(NamedTuple):
    name: str
    question: str
    points: tuple[str, ...]  # what each rating means, from 0

    @property
    def top(self) -> int:
        return len(self.points) - 1


FORMALITY = Scale(
    "Formality difference",
    "How much do the two texts differ in formality? It does not matter which is more formal.",
    ("Neither is more formal", "One is somewhat more formal", "One is much more formal"),
)
MEANING = Scale(
    "Meaning preservation",
    "Apart from their formality, do the two texts say the same?",
    (
        "They say different things",
        "Roughly the same: something important differs",
        "Mostly the same: only a minor detail differs",
        "Entirely the same",
    ),
)
SCALES = FORMALITY, MEANING


class Item(BaseModel):
    """Two texts for one line of the test set. Systems that gave the same two share the item."""

    line: int
    systems: list[str] = Field(min_length=1)
    texts: Texts
    ids: dict[str, str] = Field(default_factory=dict)  # of its row on each rater's sheet

    @property
    def is_same(self) -> bool:
        return self.texts[0].split() == self.texts[1].split()

    @property
    def evident_ratings(self) -> tuple[int, int]:
        """Two texts that are the same need no rater. If they are empty, no meaning was kept."""
        return 0, MEANING.top if self.texts[0].strip() else 0


class Key(BaseModel):
    """Ties each row's id to its rater and its systems, which the sheets do not show."""

    format_version: Literal[1]
    systems: list[str] = Field(min_length=1)
    raters: list[str]
    items: list[Item] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        systems: dict[int, list[str]] = defaultdict(list)
        for item in self.items:
            systems[item.line] += item.systems
            if item.is_same == bool(item.ids) or not item.ids.keys() <= set(self.raters):
                raise ValueError("an item has the wrong raters")
        if any(sorted(found) != sorted(self.systems) for found in systems.values()):
            raise ValueError("a line lacks a system")
        return self


def plan_study(
    systems: Mapping[str, Sequence[Texts]],
    raters: Sequence[str],
    samples: int,
    per_item: int,
    seed: int,
) -> Key:
    """Sample the same lines for every system, and deal them to the raters.

    All items of a line go to the same raters, so that a strict rater weighs on every system alike.
    """
    rows = dict(enumerate(zip(*systems.values(), strict=True), 1))
    lines = [line for line, row in rows.items() if any("".join(texts).strip() for texts in row)]
    if len(lines) < samples:
        log.info(f"The files have only {len(lines):,} sentences. All are used.")
    lines = random.Random(seed).sample(lines, min(samples, len(lines)))
    dealt = [_items_of(line, dict(zip(systems, rows[line], strict=True))) for line in lines]
    # Another study gets other ids even with the same seed, so its sheets cannot pass for these.
    generator = random.Random(ascii((seed, list(raters), per_item, [rows[n] for n in lines])))
    load, used = dict.fromkeys(raters, 0), set[str]()
    for items in dealt:
        chosen = sorted(raters, key=lambda rater: (load[rater], generator.random()))[:per_item]
        for item in (item for item in items if not item.is_same):
            for rater in chosen:
                item.ids[rater] = _new_id(generator, used)
                load[rater] += 1
    if not used:
        raise InputError(
            "No system's two texts differ in any sentence, so there is nothing to rate. "
            "Check that each system names two different files."
        )
    return Key(
        format_version=1,
        systems=list(systems),
        raters=[rater for rater in raters if load[rater]],
        items=sorted((item for items in dealt for item in items), key=lambda item: item.line),
    )


def _items_of(line: int, outputs: Mapping[str, Texts]) -> list[Item]:
    items: dict[frozenset[str], Item] = {}
    for system, texts in outputs.items():
        if item := items.get(frozenset(texts)):
            item.systems.append(system)
        else:
            items[frozenset(texts)] = Item(line=line, systems=[system], texts=texts)
    return list(items.values())


def _new_id(generator: random.Random, used: set[str]) -> str:
    while (new := "".join(generator.choices(ID_LETTERS, k=ID_LENGTH))) in used:
        pass
    used.add(new)
    return new


def write_key(key: Key, path: Path) -> None:
    replace_bytes(path, f"{key.model_dump_json(indent=1)}\n".encode())


class _Versioned(BaseModel):
    format_version: int


def read_key(path: Path) -> Key:
    lines = read_lines(path, "utf-8")
    try:
        text = "\n".join(lines)
        version = _Versioned.model_validate_json(text).format_version
        check_version(str(path), version, FORMAT_VERSION)
        return Key.model_validate_json(text)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            f"{path} is not a whole key. Give --key the file that `ratings sheets` wrote. The same "
            "command with a new --out writes it again."
        ) from None
