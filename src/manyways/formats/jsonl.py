"""One JSON object on each line: `{"id", "source", "target"}`, or `"references"` for several."""

import functools
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from manyways.errors import InputError
from manyways.files import is_text, read_lines, splicing, writing
from manyways.formats.columns import find_sides, language_places
from manyways.formats.keys import SAMPLE, Column, Fields, Keys
from manyways.formats.protocol import Reading
from manyways.formats.table import Row
from manyways.formats.units import UNTRANSLATED, Decide, Pair, Reject, Revision, Side, Trim
from manyways.text.languages import Languages

_OBJECT = TypeAdapter(dict[str, Any])


class _Record(NamedTuple):
    number: int
    row: dict[str, Any]
    keys: tuple[str, str]  # of source and target, in lower case
    pair: Pair
    others: Fields
    original: Side  # as in a table, the side that comes first
    has_escapes: bool


def named_languages(path: Path) -> Languages | None:
    return None  # the order of an object's keys means nothing


def read(reading: Reading) -> Iterator[Pair]:
    return (record.pair for record in _records(reading))


def sheets(reading: Reading) -> Iterator[tuple[str, Iterator[Row]]]:
    yield reading.name, _rows(reading)


def _rows(reading: Reading) -> Iterator[Row]:
    """Yield the first object's keys as a header, then each object's strings in that order."""
    keys: list[str] = []
    for number, line in enumerate(read_lines(reading.path), 1):
        if not line.strip():
            continue
        try:
            fields = {key.strip().lower(): v for key, v in _OBJECT.validate_json(line).items()}
        except ValidationError:
            raise InputError(
                f"{reading.name}:{number}: not a JSON object. Put one whole object on each line."
            ) from None
        if not keys:
            yield Row(number, keys := list(fields))
        yield Row(
            number, [text if isinstance(text := fields.get(key), str) else "" for key in keys]
        )


def _records(reading: Reading) -> Iterator[_Record]:
    records = _parse_lines(reading)
    sample = list(itertools.islice(records, SAMPLE))
    is_ours = all(
        record.keys == ("source", "target") and isinstance(record.row.get("id"), str)
        for record in sample
    )
    keys = Keys((record.others for record in sample), may_have_line_ids=is_ours)
    for record in itertools.chain(sample, records):
        number, pair, others = record.number, record.pair, record.others
        stays = keys.has_key(others, number) or any(field.is_language for field in others)
        if stays and not (pair.source.strip() and any(map(str.strip, pair.targets))):
            reading.skipped[UNTRANSLATED] += 1
        else:
            yield record._replace(pair=keys.with_context(pair, others, number, record.original))


def _parse_lines(reading: Reading) -> Iterator[_Record]:
    usual = None
    for number, line in enumerate(read_lines(reading.path), 1):
        if not line.strip():
            continue
        try:
            record = _record(line, number, reading.languages, usual)
        except InputError as error:
            raise InputError(f"{reading.name}:{number}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{reading.name}:{number}: not JSON ({getattr(error, 'msg', error)}). "
                "Put one whole object on each line."
            ) from None
        usual = record.keys
        if any(map(str.strip, (record.pair.source, *record.pair.targets))):
            yield record


def _record(
    line: str, number: int, languages: Languages | None, usual: tuple[str, str] | None
) -> _Record:
    """`usual` names the sides of the object above."""
    if not isinstance(row := json.loads(line), dict):
        raise InputError('expected an object. Write each line as {"source": ..., "target": ...}.')
    fields = {key.strip().lower(): value for key, value in row.items()}
    if isinstance(fields.get("translation"), dict):  # as Hugging Face datasets nest them
        fields |= fields.pop("translation")
    references = fields.pop("references", None)
    if isinstance(references, list) and fields.get("target") not in (None, *references):
        references = [fields["target"], *references]
    if references is not None:
        fields["target"] = references
    if usual and usual[0] in fields and not _side_keys(tuple(fields), languages):
        fields[usual[1]] = None  # not translated yet
    if not (keys := _side_keys(tuple(fields), languages)):
        raise InputError(
            f'expected the keys "source" and "target", found {list(row)}. Rename them.'
        )
    source, targets = fields[keys[0]], fields[keys[1]]
    texts = [source, *(targets if targets and isinstance(targets, list) else [targets])]
    texts = ["" if text is None else text for text in texts]  # how data frames write an empty cell
    identifier = str(number if fields.get("id") is None or "id" in keys else fields["id"])
    for text in (*texts, identifier):
        if not isinstance(text, str) or not is_text(text):  # an escape can spell a NUL
            raise InputError(f"expected text, found {json.dumps(text)[:40]}. Give a string.")
    pair = Pair(identifier, texts[0], texts[1], tuple(texts[2:]), line=number)
    described = _other_fields(tuple(fields), keys)
    others = dict(one for name, field in described.items() for one in _filled(field, fields[name]))
    original: Side = "source" if next(key for key in fields if key in keys) == keys[0] else "target"
    return _Record(number, row, keys, pair, others, original, "\\u" in line)


@functools.lru_cache(maxsize=64)
def _other_fields(names: tuple[str, ...], sides: tuple[str, str]) -> dict[str, Column]:
    languages = {names[at] for at in language_places(names)}
    languages = languages - {"id"} if languages.issuperset(sides) else set()
    first = min(map(names.index, sides))
    return {
        name: Column(name, -1 if at < first else 1, name in languages)
        for at, name in enumerate(names)
        if name not in sides
    }


def _filled(field: Column, value: object) -> Iterator[tuple[Column, str]]:
    """A nested object gives a field such as `meta.key` for each of its values."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _filled(Column(f"{field.heading}.{name}", field.place), inner)
    elif isinstance(value, list) and all(isinstance(part, str) for part in value):
        yield from _filled(field, ", ".join(value))
    elif type(value) in (str, int, float) and (text := str(value).strip()):
        yield field, text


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
        for record in _records(reading):
            number, row, (source, target), pair, *_ = record
            match decide(pair):
                case Reject():
                    lines.replace(number, [])
                case Trim() | Revision() as edit:
                    edited = edit.apply(pair)
                    _substitute(row, {source}, pair.source, edited.source)
                    _substitute(row, {target, "references"}, pair.target, edited.target)
                    # An escape may spell what the file's encoding cannot.
                    lines.replace(number, [json.dumps(row, ensure_ascii=record.has_escapes)])


def _substitute(row: dict[str, Any], keys: set[str], old: str, new: str) -> None:
    for key, value in row.items():
        name = key.strip().lower()
        if name == "translation" and isinstance(value, dict):
            _substitute(value, keys, old, new)
        elif name in keys and isinstance(value, list):
            row[key] = [new if text == old else text for text in value] if new else [new]
        elif name in keys and (value == old or (value is None and new and not old)):
            row[key] = new
