"""Xcode's string catalogues, which hold every language and mark each text's state.

To fit the files that hold one language, a source is made up: a catalogue in which the target
language has the source's texts.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langcodes import tag_is_valid

from manyways.errors import InputError
from manyways.files import STANDARD, UTF8
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.strings.apple import apple_format
from manyways.formats.strings.format import StringFormat, TranslatedFile
from manyways.formats.strings.json import JsonFile
from manyways.formats.strings.record import Record
from manyways.formats.strings.tree import CATEGORIES, Node, PluralKey, StringFile
from manyways.formats.units import Direction
from manyways.text.languages import Languages, matches
from manyways.text.syntax.gettext_flags import FormatFlag

_Object = dict[str, Any]
_STRUCTURE = {"strings", "localizations", "stringUnit", "value", "variations", "substitutions"}
_CHINESE = {"zh": "zh-Hans", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant"}  # as Xcode names it


class CatalogueFile(JsonFile):
    """Only the texts of the language in view are read."""

    sorts_keys = has_states = True

    def __init__(self, name: str, text: str, encoding: str = UTF8, view: str = "") -> None:
        self._view = view
        super().__init__(name, text, encoding)

    def is_opaque(self, path: tuple[str, ...]) -> bool:
        if len(path) == 4:
            return path[3] != self._view
        return len(path) == 1 and (path != ("strings",) or not self._view)

    def parse(self) -> Node:
        root = self.parse_tree()
        for node in root.walk():
            members = {child.key: child for child in node.children}
            if node.kind == "text" and node.state is None:
                node.kind = "metadata"
            if node.key == "stringUnit" and "value" in members:
                # Without a state there is nothing to write, and the text is taken as reviewed.
                absent = Node("state", "metadata", 0, (0, 0), "translated")
                members["value"].state = members.get("state", absent)
            node.label = "" if node.key in _STRUCTURE else None
        strings = next((child.children for child in root.children if child.key == "strings"), [])
        for entry in strings:
            self._mark(entry)
        return root

    def _mark(self, entry: Node) -> None:
        entry.label, members = None, {child.key: child for child in entry.children}
        flag, comment = members.get("shouldTranslate"), members.get("comment")
        if flag and self.text[slice(*flag.value)] == "false":
            entry.kind, entry.children = "constant", []
        for node in (one for child in entry.children for one in child.walk()):
            node.notes = (comment.text,) if comment else ()
            if node.key in (self._view, "plural"):
                node.label = ""
            for form in node.children if node.key == "plural" else ():
                if form.key in CATEGORIES:
                    form.plural = PluralKey("", form.key)
                    form.variable = form.head + 1, form.head + 1 + len(form.key)

    def reread(self, text: str) -> StringFile:
        return CatalogueFile(self.name, text, view=self._view)

    def format_of(self, text: str) -> tuple[str, FormatFlag] | None:
        return apple_format(text)

    def content(self) -> _Object:
        content = json.loads(self.text)
        try:
            entries = content["strings"].values()
            is_valid = all(isinstance(one.get("localizations", {}), dict) for one in entries)
            if is_valid and tag_is_valid(content["sourceLanguage"]):
                return dict(content)
        except (LookupError, TypeError, AttributeError):
            pass
        raise self.malformed(0, "string catalogue", "expected sourceLanguage, as en, and strings")


@dataclass(frozen=True)
class CatalogueFormat(StringFormat):
    def source_of(self, path: Path) -> Path:
        return path

    def stated(self, path: Path) -> list[StatedLanguages]:
        content = CatalogueFile.read(path).content()
        targets: list[str | None] = [] if self.output else [*_targets(content)]
        return [StatedLanguages(content["sourceLanguage"], code) for code in targets or [None]]

    def open(self, reading: Reading) -> TranslatedFile:
        file = base = CatalogueFile.read(reading.path)
        if self.output and self.output != STANDARD and self.output.is_file():
            base = CatalogueFile.read_unless_blank(self.output) or file
        content, existing = file.content(), base.content()
        languages, direction = self._languages(reading, content["sourceLanguage"], existing)
        made_up = _made_up_source(content, existing, languages)
        source = CatalogueFile(file.name, made_up, view=languages.target)
        source.duplicates = []
        target = CatalogueFile(base.name, base.bom + base.text, base.encoding, languages.target)
        # Messages are to name the lines of the real file.
        lines = {node.key: target.line_of(node.head) for node in _entries(target)}
        for entry in _entries(source):
            for node in entry.walk():
                node.line = lines.get(entry.key)
        return TranslatedFile(source, target, Record(reading.path), languages, direction)

    def _languages(
        self, reading: Reading, source: str, content: _Object
    ) -> tuple[Languages, Direction]:
        targets = _targets(content)
        if reading.languages is None and len(targets) != 1:
            raise InputError(
                f"{reading.name} has translations into {', '.join(targets) or 'no language'}. "
                "Choose a pair with --langs, as en-de."
            )
        first, second = reading.languages or (source, targets[0])
        direction = Direction.FORWARD
        if not self.output and not StatedLanguages(source, None).fit(Languages(first, second)):
            direction, second = reading.direction(StatedLanguages(source, None)), first
        # `pt` is the file's `pt-BR`, if it has no other Portuguese.
        alike = [code for code in targets if matches(second, code)]
        target = alike[0] if len(alike) == 1 else second
        if target not in targets:
            target = source if first == second and self.output else _CHINESE.get(target, target)
        if not self.output and targets and target not in targets:
            raise reading.wrong_languages([source, *targets])
        return Languages(source, target), direction


def _entries(file: CatalogueFile) -> list[Node]:
    return next(child.children for child in file.root.children if child.key == "strings")


def _targets(content: _Object) -> list[str]:
    codes = {code for one in content["strings"].values() for code in one.get("localizations", {})}
    return sorted(codes - {content["sourceLanguage"]})


def _made_up_source(content: _Object, existing: _Object, languages: Languages) -> str:
    """Spell it as Xcode does, with sorted keys, so that new texts land where Xcode puts them."""
    strings = {}
    for key, entry in content["strings"].items():
        theirs = existing["strings"].get(key)
        own = entry.get("localizations", {}).get(languages.source)
        old = (theirs or {}).get("localizations", {})
        # Of the other languages, only their places in the order matter if the target has them.
        texts = dict(entry.get("localizations", {})) if theirs is None else dict.fromkeys(old, 0)
        texts.pop(languages.target, None)
        is_copy = languages.source == languages.target
        # The phrases of an App Shortcut are spoken commands, and each language has its own.
        is_wanted = entry.get("extractionState") != "stale" and "stringSet" not in (own or {})
        if key and is_wanted and (own or not is_copy):
            unit = {"stringUnit": {"state": "new", "value": key}}
            texts[languages.target] = _shaped(own or unit, old.get(languages.target))
        if texts:
            entry = entry | {"localizations": dict(sorted(texts.items()))}
        strings[key] = dict(sorted(entry.items()))
    text = json.dumps({"strings": strings}, indent=2, separators=(",", " : "), ensure_ascii=False)
    return re.sub(r"(?m)^( *)(.*\{)(\},?)$", r"\1\2\n\n\1\3", text)


def _shaped(source: Any, target: Any) -> Any:
    """Vary a source as its translation does. A translator may add a plural, or do without one."""
    if not (isinstance(source, dict) and isinstance(target, dict) and target):
        return source
    if "stringUnit" in target and "variations" in source:
        [cases, *_] = source["variations"].values()
        return _shaped(cases.get("other", next(iter(cases.values()))), target)
    if "stringUnit" in source and "variations" in target:
        source = {
            "variations": {
                kind: dict.fromkeys(cases, source) for kind, cases in target["variations"].items()
            }
        }
    return {key: _shaped(value, target.get(key)) for key, value in source.items()}


FORMAT = CatalogueFormat(CatalogueFile)
