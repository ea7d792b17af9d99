"""Apple's .strings: lines of `"key" = "text";`, with C's comments.

`plistlib` does not read this old form of property list, and translate-toolkit, which does, is GPL.
"""

import re
from pathlib import Path

from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.strings.format import StringFormat
from manyways.formats.strings.tree import (
    Node,
    StringFile,
    escape_non_ascii,
    has_conversion,
    join_surrogates,
)
from manyways.text.syntax.gettext_flags import FORMATS, FormatFlag
from manyways.text.words import Span

_COMMENT = r"/\*(?:[^*]++|\*(?!/))*+\*/|//[^\r\n]*+"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_WORD = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w$/:.-]++"""
_TOKEN = re.compile(
    rf"""\s*+(?:(?P<comment>{_COMMENT})
    | (?P<key>{_WORD})(?:{_GAP}={_GAP}(?P<value>{_WORD}))?{_GAP};
      (?:[ \t]*+(?=/)(?:{_COMMENT})(?=[ \t]*+(?:[\r\n]|\Z)))?
    | (?P<end>\Z) | (?P<fault>))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:[Uu]([\da-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_SPELLINGS = str.maketrans(
    {"\\": r"\\", '"': r"\"", **{char: f"\\{letter}" for letter, char in _CONTROLS.items()}}
)
# `%#@files@` stands for a plural that is written out elsewhere, and `%arg` for the number in that.
# `^[%lld item](inflect: true)` has Foundation make the words agree.
_ATTRIBUTE = r"\^\[|\]\(\w++: ?[^()]*+\)"
_DIRECTIVES = FORMATS["objc"]._replace(
    directive=rf"%(?:\d+\$)?#@\w+@|%arg\b|{_ATTRIBUTE}|{FORMATS['objc'].directive}",
    unnamed=r"%(?!\d+\$|arg\b)",
)


class AppleFile(StringFile):
    @classmethod
    def declared_encoding(cls, path: Path, content: bytes) -> str | None:
        if content.startswith((b"bplist", b"<?xml")):
            raise InputError(
                f"{describe(path)} is a property list, as a build makes of a strings file. "
                "Give the one in the project."
            )
        return None

    def parse(self) -> Node:
        entries: list[Node] = []
        comments: list[Span] = []
        for token in _TOKEN.finditer(self.text):
            if token["comment"]:
                comments.append(token.span("comment"))
            elif token["key"]:
                self.count_node(token.start("key"))
                entries.append(self._entry(token))
                self.attach(entries[-1], comments)
            elif token["fault"] is not None:
                raise self.malformed(token.end(), "strings file", 'expected "key" = "text";')
        return self.whole(entries)

    def _entry(self, token: re.Match[str]) -> Node:
        """A key alone is its own text."""
        key, head, end = _unquoted(token["key"]), token.start("key"), token.end()
        if token["value"] is None:
            return Node(key, "text", head, (token.end("key"), token.end("key")), key, end=end)
        return Node(key, "text", head, token.span("value"), _unquoted(token["value"]), end=end)

    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        spelled = f'"{text.translate(_SPELLINGS)}"'
        spelled = escape_non_ascii(spelled, "U") if is_ascii else spelled
        return f" = {spelled}" if node.value[0] == node.value[1] else spelled

    def format_of(self, text: str) -> tuple[str, FormatFlag] | None:
        return apple_format(text)


def apple_format(text: str) -> tuple[str, FormatFlag] | None:
    if "#@" in text or "%arg" in text or "^[" in text:
        return "", _DIRECTIVES
    return ("objc-format", _DIRECTIVES) if has_conversion(text) else None


def _unquoted(word: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[3]:
            return _CONTROLS.get(escape[3], escape[3])
        return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))

    return join_surrogates(_ESCAPE.sub(character, word[1:-1])) if word[0] in "\"'" else word


FORMAT = StringFormat(AppleFile)
