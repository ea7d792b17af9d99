"""The text of a translated string file: the old one with changes, or else a copy of the source.

A key that the translation lacks is copied from the source with its comments, after the key that it
follows there, and takes the indentation and line ends of its new place.
"""

from collections.abc import Mapping
from typing import NamedTuple

from manyways.formats.strings.entries import children_by_key, is_vacant, takes_key
from manyways.formats.strings.tree import LINE_END, Node, StringFile


class _Piece(NamedTuple):
    gap: str | None  # None is the usual one of its place
    text: str | None  # None for a node that is left out


class Writer:
    """`values` gives nodes of either tree their new texts. None removes a node of the target."""

    def __init__(
        self,
        source: StringFile,
        target: StringFile | None,
        values: Mapping[Node, str | None],
        *,
        adds_constants: bool,  # the numbers and aliases that the target lacks
        is_copy: bool,  # within one language, so that what is for the source only stays
    ) -> None:
        self._source, self._target, self._values = source, target, values
        self._adds_constants, self._is_copy = adds_constants, is_copy and target is None
        self._is_ascii = (target or source).wants_ascii(is_new=target is None)
        nodes = target.root.walk() if target else ()
        self._anchors = {node.anchor: node.head for node in nodes if node.anchor}
        self._position = 0  # in the target. An alias must come after its anchor.

    def text(self) -> str:
        source, target = self._source, self._target
        file, root = (target, target.root) if target else (source, source.root)
        if target and not is_vacant(root):
            text = self._changed(target, root, source.root)
        else:
            text = self._copied(source.root, is_bare=True)
            text = self._moved(text, source.root, "") if target and text else text
        if text is None:
            text = self._joined(file, root, [], root.start, root.end)
        text = file.text[: root.start] + text + file.text[root.end :]
        return file.finish(text, source)

    def _changed(self, file: StringFile, node: Node, like: Node | None) -> str | None:
        """Return a node of the target. `like` is the source's with the same key."""
        self._position = node.head
        if node in self._values:
            text, markup = self._values[node], self._source.text[slice(*like.value)] if like else ""
            if text is None:
                return None
            before, after = (
                file.text[node.start : node.value[0]],
                file.text[node.value[1] : node.end],
            )
            return before + self._spelled(file, node, text, markup) + after
        if like and is_vacant(node) and any(one.is_text for one in like.walk()):
            is_list_item = file.text.startswith("-", node.head)
            indent = file.indent_at(node.head)
            fits = indent is not None or not (is_list_item or self._spans_lines(like, file))
            if fits and (text := self._copied(like, is_bare=True)):
                before, after = (
                    file.text[node.start : node.head],
                    file.text[node.value[1] : node.end],
                )
                return before + self._moved(text, like, indent) + after
        if not node.children:
            return file.text[node.start : node.end]
        pieces = self._children(file, node, like if like and like.kind == node.kind else None)
        if all(piece.text is None for piece in pieces):
            return None
        return self._joined(file, node, pieces, node.start, node.end)

    def _children(self, file: StringFile, node: Node, like: Node | None) -> list[_Piece]:
        ours, theirs = children_by_key(like), children_by_key(node)
        # Each missing key follows the last one before it that the target has.
        missing: dict[Node | None, list[Node]] = {}
        previous = None
        for key, child in ours.items():
            if key in theirs:
                previous = theirs[key]
            elif like and child.kind != "metadata" and takes_key(like, node, key):
                missing.setdefault(previous, []).append(child)
        first = next((child for child in theirs.values() if child.key in ours), None)
        pieces = []
        for child in node.children:
            if child is first:
                self._position = child.start - 1
                pieces += self._inserted(file, node, missing.pop(None, []))
            like_child = ours.get(child.key) if theirs.get(child.key) is child else None
            pieces.append(_Piece(child.gap, self._changed(file, child, like_child)))
            self._position = child.end
            pieces += self._inserted(file, node, missing.get(child, []))
        return pieces + self._inserted(file, node, missing.get(None, []))

    def _inserted(self, file: StringFile, parent: Node, nodes: list[Node]) -> list[_Piece]:
        pieces = []
        for node in nodes:
            has_text = any(one.is_text for one in node.walk())
            text = self._copied(node) if has_text or self._adds_constants else None
            if text is None and parent.kind == "list":  # the later items would move up
                break
            if text is not None:
                indent = file.indent_at(parent.body[0])
                is_set_off = indent is not None and len(LINE_END.findall(node.gap or "")) > 1
                gap = parent.separator + 2 * file.newline + (indent or "") if is_set_off else None
                pieces.append(_Piece(gap, self._moved(text, node, indent)))
        return pieces

    def _copied(self, node: Node, *, is_bare: bool = False) -> str | None:
        """Return a node of the source in translation, or None if it has none.

        A bare one lacks its comments.
        """
        file = self._source
        start, end = (node.head, node.value[1]) if is_bare else (node.start, node.end)
        if node.kind == "source only" and not self._is_copy:
            return None
        if node.alias and self._anchors.get(node.alias, self._position + 1) > self._position:
            return None
        if node.children:
            pieces = [_Piece(child.gap, self._copied(child)) for child in node.children]
            texts = [
                piece.text
                for child, piece in zip(node.children, pieces, strict=True)
                if any(one.is_text for one in child.walk())
            ]
            if not any(texts or (piece.text for piece in pieces)) and node is not file.root:
                return None
            text = self._joined(file, node, pieces, start, end)
        elif (value := self._values.get(node)) is not None:
            spelled = self._spelled(file, node, value, file.text[slice(*node.value)])
            text = (
                self._stretch(node, start, node.value[0]) + spelled + file.text[node.value[1] : end]
            )
        elif node.is_text:
            return None
        else:
            text = self._stretch(node, start, end)
        if node.anchor:
            self._anchors[node.anchor] = self._position
        return text

    def _spelled(self, file: StringFile, node: Node, text: str, markup: str) -> str:
        if text == node.text:
            return file.text[slice(*node.value)]
        return file.spell(text, node, self._is_ascii, markup)

    def _stretch(self, node: Node, start: int, end: int) -> str:
        """Copy the start of a source's node, with the target's category or locale."""
        text, (first, last) = self._source.text, node.variable
        if node.respelled is None:
            return text[start:end]
        return text[start:first] + node.respelled + text[last:end]

    def _joined(
        self, file: StringFile, node: Node, pieces: list[_Piece], start: int, end: int
    ) -> str:
        if not node.children:
            return file.text[start:end]
        indent = file.indent_at(node.body[0])
        usual = node.separator + (" " if indent is None else file.newline + indent)
        if indent is None and not (node.separator or file.text.startswith("<", node.body[0])):
            usual = file.newline
        is_source = file is self._source
        head = self._stretch(node, start, node.body[0]) if is_source else None
        parts, comments = [head or file.text[start : node.body[0]]], ""
        for gap, text in pieces:
            gap = usual if gap is None else gap
            if text is None:  # a section's heading outlasts the key below it
                comments += gap.rstrip() if gap.strip() and not node.separator else ""
                continue
            gap, comments = comments + gap, ""
            parts += [gap if parts[1:] else "" if node.separator else gap.lstrip(), text]
        return "".join(parts) + file.text[node.body[1] : end]

    def _moved(self, text: str, node: Node, indent: str | None) -> str:
        """Give a text from the source the target's line ends, and the indentation of its place."""
        assert self._target
        first, *rest = LINE_END.split(text)
        old = self._source.indent_at(node.head)
        if self._source.is_indented and old is not None and indent is not None:
            rest = [line and indent + line.removeprefix(old) for line in rest]
        return self._target.newline.join([first, *rest])

    def _spans_lines(self, node: Node, file: StringFile) -> bool:
        """Tell whether a node is laid out by indentation, which YAML's flow style cannot hold."""
        return file.is_indented and bool(node.children) and not node.separator
