"""JSON: nested keys and arrays, i18next's plurals, Flutter's ARB and browser extensions.

The standard library reads each string and number. It gives no positions, so the brackets and commas
between those are read here.
"""

import json
import re

from manyways.formats.strings.format import StringFormat
from manyways.formats.strings.names import as_language
from manyways.formats.strings.tree import CATEGORIES, Node, PluralKey, StringFile

_SPACE = re.compile(r"[ \t\r\n]*+")
_PLURAL = re.compile(rf"(?s)(.+?)(_(?:ordinal_)?)({'|'.join(CATEGORIES)})")
_DECODER = json.JSONDecoder()
# Extensions, FormatJS and Transifex put each text in an object, beside notes on it.
_MESSAGES = ("message", "defaultMessage", "string")
_NOTES = ("description", "developer_comment")
_DETAILS = {*_NOTES, "placeholders", "context", "character_limit", "id", "meaning"}


class JsonFile(StringFile):
    is_indented = True

    def parse(self) -> Node:
        root = self.parse_tree()
        members = {child.key: child for child in root.children}
        for key, child in members.items():
            if key == "@@locale" or (key == "locale" and "translations" in members):
                self.language, self.locale = as_language(child.text), child
                child.kind, child.variable = "metadata", child.value
            elif key.startswith("@") or key == "$schema":
                if described := members.get(key[1:]):
                    described.notes = _notes_in(child)
                child.kind, child.children = "metadata", []
        entries = [child for child in root.children if child.kind != "metadata"]
        if all(map(_is_described_message, entries)):
            for entry in entries:
                _set_details_aside(entry)
        for node in root.walk():
            _mark_plurals(node, self.text)
        return root

    def parse_tree(self) -> Node:
        try:
            root = self._value("", start := self._skip(0), start, ())
        except json.JSONDecodeError as error:
            cause = re.sub("( starting)? at$", "", error.msg).lower()
            raise self.malformed(error.pos, "JSON", cause) from None
        if (end := self._skip(root.end)) < len(self.text):
            raise self.malformed(end, "JSON", "more follows its end")
        if root.kind not in ("group", "list"):
            raise self.malformed(start, "JSON", "expected an object of keys and texts")
        return root

    def is_opaque(self, path: tuple[str, ...]) -> bool:
        """Tell whether the value at these keys is only ever copied, so that it need not be read."""
        return False

    def _skip(self, at: int) -> int:
        found = _SPACE.match(self.text, at)
        return found.end() if found else at

    def _value(self, key: str, head: int, start: int, path: tuple[str, ...]) -> Node:
        self.count_node(head, len(path))
        text = self.text
        if text.startswith(("//", "/*"), start):
            raise self.malformed(start, "JSON", "JSON has no comments")
        if not text.startswith(("{", "["), start) or self.is_opaque(path):
            try:
                value, end = _DECODER.raw_decode(text, start)
            except json.JSONDecodeError:
                raise
            except (RecursionError, ValueError):
                raise self.malformed(start, "JSON", "a value is too large") from None
            if isinstance(value, str):
                return Node(key, "text", head, (start, end), value)
            return Node(key, "null" if value is None else "constant", head, (start, end))
        children: list[Node] = []
        is_list, at = text[start] == "[", self._skip(start + 1)
        closing = "]" if is_list else "}"
        while children or not text.startswith(closing, at):
            name, value_start = str(len(children)), at
            if not is_list:
                name, value_start = self._key(at)
            children.append(self._value(name, at, value_start, (*path, name)))
            if text.startswith(closing, at := self._skip(children[-1].end)):
                break
            if not text.startswith(",", at):
                raise self.malformed(children[-1].end, "JSON", f"expected a comma or {closing}")
            if text.startswith(closing, at := self._skip(at + 1)):
                raise self.malformed(children[-1].end, "JSON", f"a comma before {closing}")
        node = Node(key, "list" if is_list else "group", head, (start, at + 1))
        node.children, node.separator = children, ","
        return node

    def _key(self, at: int) -> tuple[str, int]:
        """Return a key, and where its value starts."""
        if not self.text.startswith('"', at):
            is_comment = self.text.startswith("/", at)
            cause = "JSON has no comments" if is_comment else "expected a key in double quotes"
            raise self.malformed(at, "JSON", cause)
        key, end = _DECODER.raw_decode(self.text, at)
        if not self.text.startswith(":", colon := self._skip(end)):
            raise self.malformed(end, "JSON", "expected a colon")
        return key, self._skip(colon + 1)

    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        spelled = json.dumps(text, ensure_ascii=is_ascii)
        return spelled.replace("/", r"\/") if r"\/" in markup.replace(r"\\", "") else spelled

    def spell_locale(self, language: str) -> str:
        is_arb = self.locale and self.locale.key == "@@locale"
        return json.dumps(language.replace("-", "_") if is_arb else language)


def _notes_in(node: Node) -> tuple[str, ...]:
    return tuple(child.text for child in node.children if child.key in _NOTES and child.text)


def _is_described_message(node: Node) -> bool:
    others = [child for child in node.children if child.key not in _DETAILS]
    return len(others) == 1 and others[0].key in _MESSAGES and others[0].kind == "text"


def _set_details_aside(entry: Node) -> None:
    notes = _notes_in(entry)
    for child in entry.children:
        if child.key in _DETAILS:
            child.kind, child.children = "metadata", []
        else:
            child.label, child.notes = "", notes


def _mark_plurals(parent: Node, text: str) -> None:
    """`category_other` alone is no plural, unless its text shows a count."""
    texts = {child.key: child for child in parent.children if child.kind == "text"}

    def mark(node: Node, key: PluralKey) -> None:
        end = text.rindex('"', node.head, node.value[0])
        node.plural, node.variable = key, (end - len(node.key) + len(key.stem), end)

    for name, node in texts.items():
        if found := _PLURAL.fullmatch(name):
            stem, joint, category = found.groups()
            other = texts.get(f"{stem}{joint}other")
            if f"{stem}{joint}one" in texts or (other and "count" in other.text):
                mark(node, PluralKey(stem, category, joint, is_ordinal=joint != "_"))
        elif name.endswith("_plural") and "{{count" in node.text:
            stem = name.removesuffix("_plural")
            if singular := texts.get(stem):
                mark(singular, PluralKey(stem, "one", is_numbered=True))
                mark(node, PluralKey(stem, "other", is_numbered=True))


FORMAT = StringFormat(JsonFile)
