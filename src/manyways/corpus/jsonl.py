"""One JSON object on each line: `{"id", "source", "target"}`, or `"references"` for several."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from manyways.corpus.pair import Pair
from manyways.corpus.table import Columns, find_sides
from manyways.errors import InputError
from manyways.files import describe, read_lines, writing
from manyways.text.languages import Languages

_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")  # JSON escapes can spell these


def read(path: Path, languages: Languages | None, columns: Columns | None) -> Iterator[Pair]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            pair = _pair(json.loads(line), number, languages)
        except InputError as error:
            raise InputError(f"{describe(path)}:{number}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{describe(path)}:{number}: not JSON ({getattr(error, 'msg', error)}). "
                "Put one whole object on each line."
            ) from None
        if any(map(str.strip, (pair.source, *pair.targets))):
            yield pair


def _pair(row: Any, number: int, languages: Languages | None) -> Pair:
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
    return Pair(identifier, texts[0], texts[1], tuple(texts[2:]))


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
