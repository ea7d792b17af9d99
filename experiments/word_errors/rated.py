"""Examples that people labelled: DEMETR's minimal pairs, MQM's ratings and MLQE-PE's edits."""

import difflib
import gzip
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from manyways.text.words import Span, marked_spans, word_spans

_DEMETR_KINDS = {
    "negation": "negation",
    "antonym": "opposite",
    "ne_replaced": "name",
    "numbers_replaced": "word",
    "gender": "word",
    "tense": "grammar",
    "addition": "unmatched",
    **dict.fromkeys(
        (f"{part}_removed" for part in ("noun", "verb", "adj_adv", "subj", "ne")), "unmatched"
    ),
}
_OF_MEANING = ("Accuracy", "Terminology", "Non-translation")
_LONGEST = 420  # characters of a rated target


class Example(NamedTuple):
    origin: str  # the set that it was made from
    source: str
    target: str
    wrong: bool | None  # None where the raters found only lesser faults
    kind: str | None = None
    # The wrong words of each side. None where it is not known which they are.
    source_spans: tuple[Span, ...] | None = ()
    target_spans: tuple[Span, ...] | None = ()
    # The target's words that each rater marked, for any reason.
    marks: tuple[tuple[Span, ...], ...] = ()


def is_held_out(key: str) -> bool:
    """Tell whether a source sentence or a document is among the third that is never trained on."""
    return zlib.crc32(key.encode()) % 3 == 0


def read_rows(path: Path) -> list[list[str]]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [line.rstrip("\r\n").split("\t") for line in lines]


def shuffled(rows: list) -> list:
    """The order is fixed, so a small sample is the start of a larger one."""
    random.Random(0).shuffle(rows := list(rows))
    return rows


def changed_words(one: str, other: str) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Return the words of each text that the other lacks."""
    spans = word_spans(one), word_spans(other)
    words = [[t[a:b].lower() for a, b in s] for t, s in zip((one, other), spans, strict=True)]
    changed = [[True] * len(side) for side in words]
    for i, j, size in difflib.SequenceMatcher(None, *words, autojunk=False).get_matching_blocks():
        changed[0][i : i + size] = changed[1][j : j + size] = [False] * size
    return marked_spans(spans[0], changed[0]), marked_spans(spans[1], changed[1])


def demetr(data: Path, held_out: bool) -> Iterator[tuple[str, str, str, str]]:
    """Yield the kind of error, the source, the right translation and the wrong one."""
    for number, _, _, kind, *texts in read_rows(data / "demetr/demetr.tsv.gz")[1:]:
        if is_held_out(number) == held_out:
            yield kind.split("_", 2)[2], *texts


def demetr_examples(data: Path) -> Iterator[Example]:
    rows = [row for row in demetr(data, held_out=False) if row[0] in _DEMETR_KINDS]
    for source, good in dict.fromkeys(row[1:3] for row in rows):
        yield Example("demetr", source, good, False)
    for name, source, good, bad in rows:
        spans = changed_words(good, bad)[1]
        kind, lost = _DEMETR_KINDS[name], name.endswith("removed")
        source_spans = () if name == "addition" else None
        yield Example(
            "demetr", source, bad, True, kind, source_spans, () if lost else spans or None
        )


def _is_held_out_document(name: str) -> bool:
    return is_held_out(name.partition(":")[0])


def mqm(data: Path, pair: str, held_out: bool) -> list[tuple[str, str, list[list[list]]]]:
    """Return each translation with the errors that each of its raters marked."""
    ratings = defaultdict(list)
    for path in sorted(data.glob(f"mqm/*.{pair}.tsv.gz")):
        for _, document, _, _, source, target, errors in read_rows(path)[1:]:
            if _is_held_out_document(document) == held_out:
                ratings[source, target].append(json.loads(errors))
    return shuffled([(*texts, raters) for texts, raters in ratings.items()])


def mqm_examples(data: Path, count: int) -> Iterator[Example]:
    for pair in ("en-de", "zh-en"):
        rows = [row for row in mqm(data, pair, held_out=False) if len(row[1]) <= _LONGEST]
        for source, target, raters in rows[:count]:
            meaning = [[e for e in errors if e[3].startswith(_OF_MEANING)] for errors in raters]
            major = [[e for e in errors if e[4].lower() == "major"] for errors in meaning]
            marks = tuple(_spans(errors, "tgt") for errors in raters)
            if sum(map(bool, major)) > len(raters) / 2:
                errors = [error for errors in major for error in errors]
                spans = _spans(errors, "src") or None, _spans(errors, "tgt") or None
                yield Example("mqm", source, target, True, None, *spans, marks)
            elif sum(map(bool, meaning)) < len(raters) / 2 and not any(major):
                yield Example("mqm", source, target, False, marks=marks)
            else:
                yield Example("mqm", source, target, None, None, None, None, marks)


def mqm_references(data: Path) -> Iterator[tuple[str, str, str]]:
    """Like `post_edits`, for people's translations whose meaning no rater faulted."""
    for path in sorted(data.glob("mqm/ted.*.tsv.gz")):
        for system, document, _, _, source, target, errors in read_rows(path)[1:]:
            is_right = not any(error[3].startswith(_OF_MEANING) for error in json.loads(errors))
            if system.startswith("ref") and is_right and not _is_held_out_document(document):
                yield ("de", source, target) if "en-de" in path.name else ("zh", target, source)


def _spans(errors: list[list], side: str) -> tuple[Span, ...]:
    return tuple((start, end) for where, start, end, *_ in errors if where == side)


def critical_examples(data: Path, count: int) -> Iterator[Example]:
    """Half are errors. The texts stay tokenised, like those of the development set."""
    for language, share in {"de": 1, "cs": 0.1, "ja": 0.08, "zh": 0.1}.items():
        rows = shuffled(read_rows(data / f"mlqe-pe/critical.train.en-{language}.tsv.gz")[1:])
        for label in ("ERR", "NOT"):
            chosen = [row for row in rows if row[2] == label][: round(count * share / 2)]
            for source, target, _ in chosen:
                yield Example("critical", source, target, label == "ERR", None, None, None)


def post_edits(data: Path, count: int) -> Iterator[tuple[str, str, str]]:
    """Yield the other language, the English, and the other side, as people corrected them."""
    for path in sorted(data.glob("mlqe-pe/words.test20.*.tsv")):
        languages = path.name.split(".")[2].split("-")
        for source, _, edited, *_ in shuffled(read_rows(path)[1:])[:count]:
            source, edited = _detokenise(source), _detokenise(edited)
            if languages[0] == "en":
                yield languages[1], source, edited
            else:
                yield languages[0], edited, source


def tagged_examples(data: Path, count: int) -> Iterator[Example]:
    """Machine translations, marked where a person changed them."""
    for path in sorted(data.glob("mlqe-pe/words.test20.*.tsv")):
        for source, target, _, _, tags, _ in shuffled(read_rows(path)[1:])[:count]:
            tokens = [found.span() for found in re.finditer("[^ ]+", target)]
            marks = marked_spans(tokens, (tag == "BAD" for tag in tags.split()))
            yield Example("tagged", _detokenise(source), target, None, None, None, None, (marks,))


def _detokenise(text: str) -> str:
    text = re.sub(
        r"(?<=[\u3000-\u9fff，：；（）]) | (?=[\u3000-\u9fff，：；（）])",
        "",
        " ".join(text.split()),
    )
    return re.sub(r" (?=[.,;:!?)%]|'s\b|n't\b)|(?<=\() ", "", text)
