"""The record beside a translated string file: each key's source, and who filled it.

It holds digests and no dates, a key a line and sorted, so that it merges well in version control.
Its name starts with a dot, since Android's build refuses any other stray file among resources.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.files import UTF8, read_lines
from manyways.stored import check_version

FORMAT_VERSION = 1

# `source` means that the text is a copy, which holds a place in a list or a plural.
Author = Literal["person", "manyways", "source"]


class Filled(NamedTuple):
    source: str  # the digest of the text that was translated
    target: str  # that of the translation. If the file has another, a person has changed it.
    by: Author
    flag: str = ""  # why a person's text needs review


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def record_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.manyways")


@dataclass
class Record:
    source: Path | None = None
    keys: dict[str, Filled] = field(default_factory=dict)

    @classmethod
    def beside(cls, translation: Path) -> Self:
        if not (path := record_path(translation)).is_file():
            return cls()
        text = "\n".join(read_lines(path, UTF8))
        try:
            content = json.loads(text)
            check_version(str(path), content["format_version"], FORMAT_VERSION)
            keys = {key: Filled(**values) for key, values in content["keys"].items()}
            if any(filled.by not in get_args(Author) for filled in keys.values()):
                raise ValueError
            source = content["source"] and Path(os.path.normpath(path.parent / content["source"]))
        except InputError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path}:{getattr(error, 'lineno', 1)}: the record is damaged, perhaps by a merge. "
                "Mend it, or delete it to have every text count as a person's."
            ) from None
        return cls(source, keys)

    def spelled(self, translation: Path) -> str:
        source = None
        # No relative path leads to another drive.
        if self.source and self.source.absolute().drive == translation.absolute().drive:
            relative = os.path.relpath(real_path(self.source), real_path(translation.parent))
            source = Path(relative).as_posix()
        rows = [
            f"    {json.dumps(key)}: "
            + json.dumps({name: value for name, value in filled._asdict().items() if value})
            for key, filled in sorted(self.keys.items())
        ]
        head = f'  "format_version": {FORMAT_VERSION},\n  "source": {json.dumps(source)},\n'
        return "{\n" + head + '  "keys": {\n' + ",\n".join(rows) + "\n  }\n}\n"
