"""Java's .properties, as `java.util.Properties` reads them, with the quoting of MessageFormat.

The `javaproperties` library keeps a file's lines, but does not say where a value starts in one.
Finding that is the whole of the grammar below.
"""

import re
from functools import cached_property
from pathlib import Path

from manyways.files import UTF8, encoding_of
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

_CONTINUATION = r"\\(?:\r\n?|\n)[ \t\f]*+"
_SPACE = rf"(?:[ \t\f]++|{_CONTINUATION})*+"
_LINE = re.compile(
    rf"""(?P<comment>[\#!][^\r\n]*+)
    | (?=[^ \t\f\r\n])(?P<key>(?:[^\\=: \t\f\r\n]++|{_CONTINUATION}|\\.)*+){_SPACE}
      (?P<sign>[=:]?){_SPACE}(?P<value>(?:[^\\\r\n]++|{_CONTINUATION}|\\.?)*+)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rf"{_CONTINUATION}|\\(?:u(?P<code>[\da-fA-F]{{4}})|(?P<letter>.?))")
_CONTROLS = dict(zip("tnrf", "\t\n\r\f", strict=True))
_SPELLINGS = str.maketrans(
    {"\\": r"\\", **{char: f"\\{letter}" for letter, char in _CONTROLS.items()}}
)
_ARGUMENT = re.compile(r"\{\d++[,}]")
_LONE_APOSTROPHE = re.compile(r"(?<!')'(?!')")
_QUOTED_BRACE = re.compile(r"'[{}](?!\d\}')[^']*+'")


class PropertiesFile(StringFile):
    @classmethod
    def declared_encoding(cls, path: Path, content: bytes) -> str | None:
        """Java itself reads a bundle that is not UTF-8 as ISO-8859-1."""
        is_utf8 = content.decode(UTF8, "ignore").encode() == content
        return None if is_utf8 or encoding_of(path) != UTF8 else "iso-8859-1"

    def parse(self) -> Node:
        entries: list[Node] = []
        comments: list[Span] = []
        for line in _LINE.finditer(self.text):
            if line["comment"]:
                comments.append(line.span())
                continue
            self.count_node(line.start())
            key, text = (self._unescaped(line[part], line.start(part)) for part in ("key", "value"))
            entries.append(Node(key, "text", line.start(), line.span("value"), text))
            if line.end("key") == line.end():
                entries[-1].kind = "null"
            self.attach(entries[-1], comments)
        return self.whole(entries)

    def _unescaped(self, raw: str, offset: int) -> str:
        def character(escape: re.Match[str]) -> str:
            if escape["letter"] == "u":
                at = offset + escape.start()
                raise self.malformed(at, "properties file", r"\u needs four hexadecimal digits")
            letter = escape["letter"] or ""
            return chr(int(escape["code"], 16)) if escape["code"] else _CONTROLS.get(letter, letter)

        return join_surrogates(_ESCAPE.sub(character, raw)) if "\\" in raw else raw

    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        spelled = re.sub("^[ =:]", r"\\\g<0>", text.translate(_SPELLINGS))
        return escape_non_ascii(spelled) if is_ascii else spelled

    def wants_ascii(self, *, is_new: bool) -> bool:
        """Escapes are right for a reader of either encoding, unless the file is clearly UTF-8."""
        is_unicode = self.encoding.startswith("utf") and not (self.bom + self.text).isascii()
        return not is_unicode

    def format_of(self, text: str) -> tuple[str, FormatFlag] | None:
        if ("''" in text or _ARGUMENT.search(text)) and self._is_quoted(text):
            return "java-format", FORMATS["java"]
        return ("java-printf-format", FORMATS["java-printf"]) if has_conversion(text) else None

    def _is_quoted(self, text: str) -> bool:
        return "''" in text or (self._uses_message_format and not _has_lone_apostrophe(text))

    @cached_property
    def _uses_message_format(self) -> bool:
        """Some programs fill in `{0}` by themselves. Then nobody doubles an apostrophe."""
        texts = [node.text for node in self.root.children if _ARGUMENT.search(node.text)]
        return sum("''" in text for text in texts) >= sum(map(_has_lone_apostrophe, texts))


def _has_lone_apostrophe(text: str) -> bool:
    return bool(_LONE_APOSTROPHE.search(_QUOTED_BRACE.sub("", text)))


FORMAT = StringFormat(PropertiesFile)
