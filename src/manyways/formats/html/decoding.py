"""Reading a page in the encoding that a browser would choose."""

import re
from pathlib import Path
from typing import NamedTuple

import webencodings

from manyways.errors import InputError
from manyways.files import UTF8, decode, describe, encoding_of, read_chunks, undecodable

_MAX_BYTES = 20_000_000  # a page is held whole
_DECLARED = re.compile(
    rb"""<!--.*?(?:-->|\Z)
    | <(?:meta\s[^<>]*?\bcharset|\?xml\s[^<>]*?\bencoding)\s*=\s*["']?\s*([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


class Page(NamedTuple):
    text: str  # with any byte-order mark
    encoding: str


def read_page(path: Path) -> Page:
    content = _read_whole(path)
    declared = _declared(content)
    text, encoding = (
        "".join(decode([content], describe(path), declared)),
        encoding_of(path, declared),
    )
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise undecodable(path, line, encoding, is_declared=bool(declared))
    return Page(text, encoding)


def _read_whole(path: Path) -> bytes:
    content = bytearray()
    for chunk in read_chunks(path):
        content += chunk
        if len(content) > _MAX_BYTES:
            raise InputError(f"{describe(path)} has over {_MAX_BYTES // 10**6} MB. Split the page.")
    return bytes(content)


def _declared(content: bytes) -> str | None:
    labels = (found[1].decode() for found in _DECLARED.finditer(content) if found[1])
    if not (known := next(filter(None, map(webencodings.lookup, labels)), None)):
        return None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    is_false = known.name.startswith(("utf-16", "x-user", "replacement"))
    return UTF8 if is_false else known.codec_info.name
