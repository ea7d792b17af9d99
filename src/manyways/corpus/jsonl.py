"""One JSON object on each line: `{"id", "source", "target"}`, or `"references"` for several."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from manyways.corpus.edits import Decide, Reject, Trim
from manyways.corpus.headings import find_sides
from manyways.corpus.pair import Pair
from manyways.corpus.reading import Reading
from manyways.corpus.splicing import splicing
from manyways.errors import InputError
from manyways.files import read_lines, writing
from manyways.text.languages import Languages

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")  # JSON escapes can spell these


class _Record(NamedTuple):
    number: int
    row: dict[str, Any]
    keys: tuple[str, str]  # of source and target, in lower case
    pair: Pair


def named_languages(path: Path) -> Languages | None:
    return None  # the order of an object's keys means nothing


def read(reading: Reading) -> Iterator[Pair]:
    return (record.pair for record in _records(reading))


def _records(reading: Reading) -> Iterator[_Record]:
    for number, line in enumerate(read_lines(reading.path), 1):
        if not line.strip():
            continue
        try:
            record = _record(json.loads(line), number, reading.languages)
        except InputError as error:
            raise InputError(f"{reading.name}:{number}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{reading.name}:{number}: not JSON ({getattr(error, 'msg', error)}). "
                "Put one whole object on each line."
            ) from None
        if any(map(str.strip, (record.pair.source, *record.pair.targets))):
            yield record


def _record(row: Any, number: int, languages: Languages | None) -> _Record:
    if not isinstance(row, dict):
        raise InputError('expected an object. Write each line as {"source": ..., "target": ...}.')
    fields = {key.strip().lower(): value for key, value in row.items()}
    if isinstance(fields.get("translation"), dict):  # as Hugging Face datasets nest them
        fields |= fields.pop("translation")
    references = fields.pop("references", None)
    if isinstance(references, list) and fields.get("target") not in (None, *references):
        references = [fields["target"], *references]
    if references is not None:
        fields["target"] = references
    if not (keys := _side_keys(tuple(fields), languages)):
        raise InputError(
            f'expected the keys "source" and "target", found {list(row)}. Rename them.'
        )
    source, targets = fields[keys[0]], fields[keys[1]]
    texts = [source, *(targets if targets and isinstance(targets, list) else [targets])]
    texts = ["" if text is None else text for text in texts]  # how data frames write an empty cell
    identifier = str(number if fields.get("id") is None or "id" in keys else fields["id"])
    for text in (*texts, identifier):
        if not isinstance(text, str) or _NOT_TEXT.search(text):
            raise InputError(f"expected text, found {json.dumps(text)[:40]}. Give a string.")
    pair = Pair(identifier, texts[0], texts[1], tuple(texts[2:]), line=number)
    return _Record(number, row, keys, pair)


@functools.lru_cache(maxsize=64)
def _side_keys(keys: tuple[str, ...], languages: Languages | None) -> tuple[str, str] | None:
    sides = find_sides(keys, languages)
    return (keys[sides[0]], keys[sides[1]]) if sides else None


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    with writing(path) as stream:
        for pair in pairs:
            row: dict[str, Any] = {"id": pair.id, "source": pair.source, "target": pair.target}
            if pair.other_targets:
                row["references"] = pair.targets
            stream.write(json.dumps(row, ensure_ascii=False) + "\n")


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    with splicing(reading.path, out) as lines:
        for number, row, (source, target), pair in _records(reading):
            match decide(pair):
                case Reject():
                    lines.replace(number, [])
                case Trim() as trim:
                    trimmed = trim.apply(pair)
                    _substitute(row, {source}, pair.source, trimmed.source)
                    _substitute(row, {target, "references"}, pair.target, trimmed.target)
                    # Another key may hold half a surrogate pair, which only an escape can spell.
                    line = json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace")
                    lines.replace(number, [line.decode()])


def _substitute(row: dict[str, Any], keys: set[str], old: str, new: str) -> None:
    for key, value in row.items():
        name = key.strip().lower()
        if name == "translation" and isinstance(value, dict):
            _substitute(value, keys, old, new)
        elif name in keys and isinstance(value, list):
            row[key] = [new if text == old else text for text in value]
        elif name in keys and value == old:
            row[key] = new
