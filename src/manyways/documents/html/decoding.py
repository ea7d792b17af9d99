"""Reading a page in the encoding that a browser would choose."""

import re
from pathlib import Path
from typing import NamedTuple

import webencodings

from manyways.errors import InputError
from manyways.files import describe, marked_encoding, read_chunks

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
    encoding = marked_encoding(content) or _declared(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _undecodable(path, content[: error.start].count(b"\n"), encoding) from None
    if "\0" in text:  # UTF-16 without its mark
        raise _undecodable(path, text.partition("\0")[0].count("\n"), encoding)
    return Page(text, encoding)


def _read_whole(path: Path) -> bytes:
    content = bytearray()
    for chunk in read_chunks(path):
        content += chunk
        if len(content) > _MAX_BYTES:
            raise InputError(f"{describe(path)} has over {_MAX_BYTES // 10**6} MB. Split the page.")
    return bytes(content)


def _declared(content: bytes) -> str:
    labels = (found[1].decode() for found in _DECLARED.finditer(content) if found[1])
    known = next(filter(None, map(webencodings.lookup, labels)), webencodings.UTF8)
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    is_false = known.name.startswith(("utf-16", "x-user", "replacement"))
    return "utf-8" if is_false else known.codec_info.name


def _undecodable(path: Path, lines_before: int, encoding: str) -> InputError:
    return InputError(
        f"{describe(path)}:{lines_before + 1}: a NUL, or bytes that are not {encoding.upper()}. "
        'Save the page as UTF-8, with <meta charset="utf-8">.'
    )
