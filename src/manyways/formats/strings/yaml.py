"""YAML, as Rails and Symfony use it. libyaml gives the positions, as it does Ruby its values.

A library that loads and dumps, even ruamel.yaml, changes the layout of many real files.
An alias is copied as an alias and never expanded, so no file can grow by them.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from manyways.formats.strings.format import StringFormat
from manyways.formats.strings.names import as_language
from manyways.formats.strings.tree import CATEGORIES, MAX_NODES, Node, PluralKey, StringFile
from manyways.text.words import Span

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER: Any = yaml.resolver.Resolver()
_PROPERTIES = re.compile(r"(?:[&!]\S*+\s*+)*+")  # an anchor and a tag
_TRAILING_COMMENT = re.compile(r"[ \t]++#[^\r\n]*+")
_COMMENT_LINE = re.compile(r"(?<=[\r\n])[ \t]*+(#[^\r\n]*+)")
_DASH = re.compile(r"(?:\s++|#[^\r\n]*+)*+-")
_BLOCK_HEADER = re.compile(r"[^\r\n]*+\s*?(?P<indent> *+)(?=\S)")
_UNPRINTABLE = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SYMBOL = re.compile(r":[\w\"']\S*")  # Ruby's, which Rails looks up as another key
_RAILS_SETTINGS = {("date", "order"), ("number", "round_mode")}  # words that Rails itself reads


class YamlFile(StringFile):
    is_indented = True

    def parse(self) -> Node:
        self._anchored: dict[str, Node] = {}
        self._inherited = 0
        self._in_flow: set[int] = set()  # where the scalars start that are within brackets
        self._events: Iterator[Any] = yaml.parse(self.text, _LOADER)
        try:
            root = self._document()
        except yaml.MarkedYAMLError as error:
            at = self.start_of_line(error.problem_mark.line + 1) if error.problem_mark else 0
            raise self.malformed(at, "YAML", str(error.problem)) from None
        except yaml.YAMLError:
            found = re.search("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", self.text)
            raise self.malformed(found.start() if found else 0, "YAML", "a control code") from None
        self._find_locale(root)
        return root

    def _document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self._events)
                if root:
                    raise self.error(first.start_mark.index, "a second document. Split the file.")
                root = self._node("", first.start_mark.index, first, 0, False)
        if root is None or root.kind == "null":
            return self.whole([])
        if root.kind not in ("group", "list"):
            raise self.malformed(root.head, "YAML", "expected keys and texts")
        if not root.separator:
            root.start, root.end = 0, len(self.text)
            root.head, root.value = 0, (0, root.end)
        return root

    def _find_locale(self, root: Node) -> None:
        """Rails puts everything under the locale's code, which differs from file to file."""
        codes = [as_language(one.key) for one in root.children if one.kind in ("group", "null")]
        if not codes or not all(codes) or len(codes) < len(root.children):
            return
        if len(codes) > 1:
            raise self.error(root.children[1].head, "a second locale. Give each its own file.")
        self.language, self.locale = codes[0], root.children[0]
        self.locale.key = ""
        for section in self.locale.children:
            for node in section.walk():
                if (section.key, node.key) in _RAILS_SETTINGS:
                    node.kind, node.children = "constant", []

    def _node(self, key: str, head: int, event: Any, depth: int, in_flow: bool) -> Node:
        self.count_node(head, depth)
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                raise self.malformed(start, "YAML", f"no anchor is named {event.anchor}")
            return Node(key, "constant", head, (start, end), alias=event.anchor)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(key, head, event)
            self._in_flow.update([node.value[0]] if in_flow else [])
        else:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(key, "list" if is_list else "group", head, (start, end))
            node.separator = "," if event.flow_style else ""
            self._read_children(node, event, depth)
        if event.anchor:
            node.anchor, self._anchored[event.anchor] = event.anchor, node
        return node

    def _scalar(self, key: str, head: int, event: Any) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if (event.anchor or event.tag) and (found := _PROPERTIES.match(self.text, start, end)):
            start = found.end()
        if event.style in ("|", ">"):  # its end would take in the blank lines after it
            end = start + len(self.text[start:end].rstrip())
            end += len(self.text[end : end + 200]) - len(self.text[end : end + 200].lstrip(" \t"))
        node = Node(key, "text", head, (start, end), event.value)
        kind = _type_of(event.value) if not event.style else "str"
        if event.tag not in (None, "!", "tag:yaml.org,2002:str") or kind != "str":
            node.kind, node.text = "null" if kind == "null" else "constant", ""
        return node

    def _read_children(self, node: Node, start: Any, depth: int) -> None:
        is_flow, children = bool(node.separator), node.children
        # Comments above a first key come before its mapping starts.
        done = node.head if node.kind == "group" else start.start_mark.index
        if node.kind == "list" and (found := _PROPERTIES.match(self.text, done)):
            done = found.end()
        for event in self._events:
            node.end = event.end_mark.index
            if isinstance(event, yaml.CollectionEndEvent):
                break
            head, key, key_end = event.start_mark.index, str(len(children)), event.end_mark.index
            if node.kind == "group":
                if not isinstance(event, yaml.ScalarEvent):
                    raise self.malformed(head, "YAML", "a key must be a plain text")
                key, event = event.value, next(self._events)
            elif not is_flow and (dash := _DASH.match(self.text, done)):
                head = dash.end() - 1
            child = self._node(key, head, event, depth + 1, is_flow)
            child.variable = head, key_end
            if not is_flow:
                self.attach(child, self._comments(done, head))
                if not child.children and (found := _TRAILING_COMMENT.match(self.text, child.end)):
                    child.end = found.end()
            children.append(child)
            done = child.end
        node.end = node.end if is_flow else done
        node.value = node.value[0], node.end
        if node.kind == "group":
            self._finish_mapping(node)

    def _comments(self, start: int, end: int) -> list[Span]:
        return [found.span(1) for found in _COMMENT_LINE.finditer(self.text, start, end)]

    def _finish_mapping(self, node: Node) -> None:
        keys = {child.key for child in node.children}
        if len(keys) > 1 and "other" in keys and keys.issubset(CATEGORIES):
            for child in node.children:
                child.plural = PluralKey("", child.key)
        elif keys == {"other"} and "count" in node.children[0].text:
            node.children[0].plural = PluralKey("", "other")
        for merge in (child for child in node.children if child.key == "<<"):
            for one in merge.walk():
                merged = self._anchored[one.alias] if one.alias else Node("", "null", 0, (0, 0))
                node.inherited |= merged.inherited | {child.key for child in merged.children}
                self._inherited += len(node.inherited)
                if self._inherited > MAX_NODES:
                    raise self.error(
                        merge.head, f"aliases merge in over {MAX_NODES:,} keys. Split the file."
                    )

    def spell(self, text: str, node: Node, is_ascii: bool, markup: str) -> str:
        """Keep the old style if it can hold the text. Double quotes hold any."""
        old, is_flow = self.text[slice(*node.value)], node.value[0] in self._in_flow
        if not (_UNPRINTABLE.search(text) or (is_ascii and not text.isascii())):
            for candidate in self._candidates(text, old):
                if _reads_as(candidate, text, is_flow):
                    return candidate
        if is_ascii:  # JSON's pairs of surrogates are not YAML
            spelled = json.dumps(text, ensure_ascii=False)
            return re.sub(r"[^\0-\x7e]", _escaped, spelled)
        return _UNPRINTABLE.sub(_escaped, json.dumps(text, ensure_ascii=False))

    def _candidates(self, text: str, old: str) -> Iterator[str]:
        if old.startswith(("|", ">")):
            header = _BLOCK_HEADER.match(old)
            if header and header["indent"] and text[:1].strip() and not text.endswith("\n\n"):
                lines = text.removesuffix("\n").replace("\n", "\n\n" if old[0] == ">" else "\n")
                body = [line and header["indent"] + line for line in lines.split("\n")]
                yield self.newline.join([old[0] + "-" * (not text.endswith("\n")), *body])
        elif "\n" not in text and not old.startswith('"'):
            if not old.startswith("'") and _type_of(text) == "str" and len(text) > 1:
                yield text
            if old.startswith("'"):
                yield "'" + text.replace("'", "''") + "'"

    def spell_locale(self, language: str) -> str:
        """Norwegian's `no` would be read as false."""
        return language if _type_of(language) == "str" else f'"{language}"'


def _type_of(plain: str) -> str:
    if _SYMBOL.fullmatch(plain):
        return "symbol"
    return str(_RESOLVER.resolve(yaml.ScalarNode, plain, (True, False))).rpartition(":")[2]


def _escaped(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def _reads_as(candidate: str, text: str, is_flow: bool) -> bool:
    try:
        events = yaml.parse(f"{{k: {candidate}}}" if is_flow else f"k: {candidate}\n", _LOADER)
        return [event.value for event in events if isinstance(event, yaml.ScalarEvent)] == [
            "k",
            text,
        ]
    except yaml.YAMLError:
        return False


FORMAT = StringFormat(YamlFile)
