"""Pairing the keys of a translation with those of its source, and telling each one's state."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from manyways.formats.po.messages import Form
from manyways.formats.strings.conventions import DATE_COPIED, is_date_pattern
from manyways.formats.strings.messages import StringMessage
from manyways.formats.strings.plurals import form_to_translate, source_category
from manyways.formats.strings.record import Filled, Record, digest
from manyways.formats.strings.tree import Node, StringFile, whole_words
from manyways.formats.units import (
    FUZZY,
    OBSOLETE,
    OUTDATED,
    TRANSLATED,
    UNTRANSLATED,
    Draft,
    SourceText,
    Translations,
    Unit,
)
from manyways.text.languages import Languages
from manyways.text.syntax.gettext_flags import FormatFlag
from manyways.text.words import has_letters

OTHER_SHAPE = "in another shape than the source's"  # a state: a list where that has a text, say

_LONGEST_ID = 200


@dataclass(frozen=True, kw_only=True)
class Entry(Unit):
    """A key of the source, of the translation, or of both."""

    original: Node | None
    translation: Node | None
    languages: Languages
    syntax: FormatFlag | None = None
    filled: Filled | None = None  # what the record is to say, if it is not edited
    whole: Hashable = None  # its list or plural, which is of no use with a gap in it

    @property
    def place(self) -> str:
        return f"{self.line}: key {self.id}"

    @property
    def needs_review(self) -> bool:
        return self.state in (FUZZY, OUTDATED) or (self.state == UNTRANSLATED and bool(self.target))

    def texts(self) -> list[SourceText]:
        return [] if self._conventional else self._message.texts()

    def draft(self, translations: Translations) -> Draft:
        if self._conventional:
            return Draft(self._conventional)
        draft = self._message.draft(translations)
        if is_date_pattern(self.source) and self.languages.source != self.languages.target:
            return replace(draft, warnings=(*draft.warnings, DATE_COPIED))
        return draft

    @property
    def _conventional(self) -> str | None:
        return self.original.conventional if self.original else None

    @cached_property
    def _message(self) -> StringMessage:
        form = Form(self.source)
        if self.original and (wanted := self.original.wanted):
            key = wanted.key
            form = form_to_translate(
                key.category, wanted.sources, self.languages, key.is_ordinal, self.syntax
            )
        return StringMessage(form, self.syntax, self.languages)


def children_by_key(node: Node | None) -> dict[str, Node]:
    children = node.children if node else []
    return {child.key: child for child in children if child.kind != "source only"}


def is_vacant(node: Node | None) -> bool:
    """Tell whether a whole entry of the source can take a node's place, with nothing lost."""
    if node is None or node.kind == "null":
        return True
    return node.kind in ("text", "group", "list") and not (node.text or node.children)


def takes_key(source: Node, target: Node, key: str) -> bool:
    """A key that YAML merges in is translated already, and its flow style takes no block."""
    return source.separator == target.separator and key not in target.inherited


class Pairing:
    """Walks both trees. The source's has the target language's plural forms already."""

    def __init__(
        self, source: StringFile, target: StringFile | None, record: Record, languages: Languages
    ) -> None:
        self._source, self._target = source, target
        self._record, self._languages = record, languages
        self._ids = Counter[str]()

    def entries(self) -> list[Entry]:
        theirs = self._target.root if self._target else None
        return list(self._pair(self._source.root, theirs, "", None))

    def _pair(self, ours: Node, theirs: Node | None, name: str, whole: Hashable) -> Iterator[Entry]:
        if not is_vacant(theirs) and theirs and theirs.kind != ours.kind:
            yield from self._unpaired(ours, name, OTHER_SHAPE)
            return
        if ours.is_text:
            yield self._entry(ours, theirs, name, whole)
        others = children_by_key(theirs)
        begun = {_plural_of(one) for one in ours.children if one.key in others}
        for child in children_by_key(ours).values():
            other, inner = others.pop(child.key, None), _child_name(name, ours, child)
            plural, need = _plural_of(child), _need_of(child)
            if other is None and (need == "never" or (need == "rare" and plural in begun)):
                continue
            if other or not theirs or is_vacant(theirs) or takes_key(ours, theirs, child.key):
                part_of = whole or (ours if ours.kind == "list" else plural and (ours, plural))
                yield from self._pair(child, other, inner, part_of)
            else:
                state = TRANSLATED if child.key in theirs.inherited else OTHER_SHAPE
                yield from self._unpaired(child, inner, state)
        keys = {child.key for child in ours.children} if others else set()
        for other in others.values():
            # A translator may give plural forms to what the source says in one way.
            if theirs and not (other.plural and other.plural.stem in keys):
                yield from self._unpaired(other, _child_name(name, theirs, other), OBSOLETE)

    def _unpaired(self, node: Node, name: str, state: str) -> Iterator[Entry]:
        if node.is_text:
            file = self._target if state == OBSOLETE and self._target else self._source
            yield Entry(
                self._unique(name),
                *(("", node.text) if state == OBSOLETE else (node.text, "")),
                state,
                file.line_of(node.head),
                (name,),
                takes_notes=False,
                original=None,
                translation=node if state == OBSOLETE else None,
                languages=self._languages,
                filled=self._record.keys.get(name),
            )
        for child in children_by_key(node).values():
            if _need_of(child) == "always":
                yield from self._unpaired(child, _child_name(name, node, child), state)

    def _entry(self, ours: Node, theirs: Node | None, name: str, whole: Hashable) -> Entry:
        source, unit_id = ours.text, self._unique(name)
        if wanted := ours.wanted:
            key, sources = wanted.key, wanted.sources
            source = sources[
                source_category(key.category, sources, self._languages, key.is_ordinal)
            ]
        state, filled = self._state(unit_id, source, theirs)
        return Entry(
            unit_id,
            source,
            theirs.text if theirs else "",
            state,
            ours.line or self._source.line_of(ours.head),
            (name,),
            ours.notes,
            takes_notes=False,
            original=ours,
            translation=theirs,
            languages=self._languages,
            syntax=self._syntax_of(ours),
            filled=filled,
            whole=whole,
        )

    def _state(self, unit_id: str, source: str, theirs: Node | None) -> tuple[str, Filled | None]:
        # A language may well have no separator where the source has one.
        if theirs is None or theirs.kind != "text" or (not theirs.text and has_letters(source)):
            return UNTRANSLATED, None
        if theirs.state:
            is_new = theirs.state.text == "new" and self._languages.source != self._languages.target
            is_copy = is_new and theirs.text == source
            is_done = theirs.state.text == "translated"
            return UNTRANSLATED if is_copy else TRANSLATED if is_done else FUZZY, None
        now = Filled(digest(source), digest(theirs.text), "person")
        known = self._record.keys.get(unit_id)
        if known is None or known.target != now.target:
            return TRANSLATED, now
        if known.by == "person" and known.source != now.source:
            return OUTDATED, known
        if known.by == "source" or known.source != now.source:  # no person's work would be lost
            return UNTRANSLATED, known
        return FUZZY if known.by == "manyways" or known.flag else TRANSLATED, known

    def _syntax_of(self, node: Node) -> FormatFlag | None:
        text = " ".join(node.wanted.sources.values()) if node.wanted else node.text
        found = self._source.format_of(text)
        return protecting(found and found[1], node.protected)

    def _unique(self, name: str) -> str:
        """A file may have both a key `a.b` and a `b` within `a`."""
        self._ids[name] += 1
        return name if self._ids[name] == 1 else self._unique(f"{name}~{self._ids[name]}")


def protecting(syntax: FormatFlag | None, texts: tuple[str, ...]) -> FormatFlag | None:
    """Make directives of the stretches that are not for translation, so that they are masked."""
    if not texts:
        return syntax
    syntax = syntax or FormatFlag("(?!)")
    return syntax._replace(directive="|".join([*map(whole_words, texts), syntax.directive]))


def _child_name(name: str, parent: Node, child: Node) -> str:
    label = child.key if child.label is None else child.label
    name = f"{name}[{label}]" if parent.kind == "list" else ".".join(filter(None, (name, label)))
    return name if len(name) <= _LONGEST_ID else f"{name[: _LONGEST_ID // 2]}…{digest(name)}"


def _plural_of(node: Node) -> tuple[str, bool] | None:
    return node.plural and (node.plural.stem, node.plural.is_ordinal)


def _need_of(node: Node) -> str:
    forms = (one.wanted.need for one in node.walk() if one.wanted) if node.plural else iter(())
    return next(forms, "always")
