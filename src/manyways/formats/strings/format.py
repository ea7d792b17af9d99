"""A kind of string file as a format: a corpus with its source, or a document to translate."""

import logging
from collections.abc import Container, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.files import (
    BOM,
    STANDARD,
    UTF8,
    describe,
    is_stream,
    refuse_overwriting,
    suffix_of,
    writing,
)
from manyways.formats.protocol import Reading, StatedLanguages
from manyways.formats.strings.conventions import apply_conventions
from manyways.formats.strings.entries import Entry, Pairing
from manyways.formats.strings.names import (
    fallback_of,
    given_source,
    is_absent_translation,
    language_of,
    may_be_source,
    usual_source,
)
from manyways.formats.strings.plurals import counts_by_category, give_target_forms
from manyways.formats.strings.record import Author, Filled, Record, digest, record_path
from manyways.formats.strings.tree import Node, StringFile
from manyways.formats.strings.writer import Writer
from manyways.formats.units import (
    FUZZY,
    MISSING,
    OBSOLETE,
    OUTDATED,
    TRANSLATED,
    UNTRANSLATED,
    Decide,
    Direction,
    Draft,
    Edits,
    Pair,
    Reject,
    Revision,
    Trim,
    Unit,
)
from manyways.text.languages import Languages

log = logging.getLogger(__name__)

_INHERITED = "left to the file without a region"


@dataclass(frozen=True)
class StringFormat:
    """It is given a translation, and finds the source. Bound to an output, it is given the source.

    Then only keys that are untranslated are ever written.
    """

    file: type[StringFile]
    output: Path | None = None

    def into(self, output: Path) -> "StringFormat":
        return replace(self, output=output)

    def source_of(self, path: Path) -> Path:
        """Return a translation's source: as given, or else as recorded, or else the usual one."""
        source = given_source(path)
        if source is None:
            recorded = Record.beside(path).source
            source = recorded if recorded and may_be_source(recorded, path) else usual_source(path)
        if source is None:
            raise InputError(
                f"{describe(path)} holds one language. Name its original with --source, or make "
                "a corpus of both with `convert --source`."
            )
        if real_path(source) == real_path(path):
            raise InputError(f"{path} is its own --source. Give the file that it translates.")
        if len({suffix_of(one).replace(".yaml", ".yml") for one in (source, path)}) > 1:
            raise InputError(f"{source} is not in the format of {path}. Give its own --source.")
        return source

    def stated(self, path: Path) -> list[StatedLanguages]:
        return [self._read(path)[-1]]

    def named_languages(self, path: Path) -> Languages | None:
        (source, target), *others = self.stated(path)
        return Languages(source or "en", target) if target and not others else None

    def units(self, reading: Reading) -> Iterator[Unit]:
        return iter(self.open(reading).entries)

    def read(self, reading: Reading) -> Iterator[Pair]:
        translation = self.open(reading)
        translation.warn_of_duplicates()
        if self.output:
            return (pair for _, pair in translation.pairs(reading) if pair.target)
        return (pair for _, pair in translation.pairs(reading, self._inherited(reading.path)))

    def _inherited(self, path: Path) -> set[str]:
        """List the keys that a regional translation need not have, as its fallback has them."""
        source = self.source_of(path)
        if (fallback := fallback_of(path, source)) is None:
            return set()
        language = language_of(path, source) or ""
        original, other = self.file.read(source), self.file.read_unless_blank(fallback)
        languages = Languages(language_of(source, path) or "en", language)
        entries = TranslatedFile(original, other, Record(), languages, Direction.FORWARD).entries
        return {entry.id for entry in entries if entry.target}

    def write_edits(self, reading: Reading, out: Path, edits: Edits) -> None:
        translation = self.open(reading)
        translation.warn_of_duplicates()
        for entry in translation.entries:
            match edits.get(entry.id):
                # A person may have filled the key while the model was at work.
                case Draft() as draft if not self.output or entry.state == UNTRANSLATED:
                    translation.put(
                        entry, draft.text, "person" if draft.is_reviewed else "manyways"
                    )
                case Reject(note):
                    translation.flag(entry, note)
        translation.write(out, adds_constants=bool(self.output))

    def rewrite(self, reading: Reading, out: Path, decide: Decide) -> None:
        """A rejected key is removed, so that the app shows the source and `translate` fills it."""
        translation = self.open(reading)
        refuse_overwriting(out, translation.record.source)
        for entry, pair in translation.pairs(reading, self._inherited(reading.path)):
            match decide(pair):
                case Reject(note) if self.file.has_states:
                    translation.flag(entry, note)
                case Reject():
                    translation.remove(entry)
                case Trim() as trim:
                    span = translation.direction.translation_span(trim, pair, reading.name)
                    translation.put(entry, entry.target[slice(*span)], "manyways")
                case Revision() as revision:
                    text = translation.direction.orient(revision.apply(pair)).target
                    translation.put(entry, text, "person")
        translation.write(out, adds_constants=False)

    def open(self, reading: Reading) -> "TranslatedFile":
        source, target, stated = self._read(reading.path)
        record = Record.beside(self.output or reading.path)
        record.source = reading.path if self.output else self.source_of(reading.path)
        direction = Direction.FORWARD if self.output else reading.direction(stated)
        wanted = reading.languages or Languages(stated.source or "en", stated.target or "")
        first, second = wanted if direction is Direction.FORWARD else reversed(wanted)
        languages = Languages(
            stated.source or first, stated.target or second or reading.required_languages().target
        )
        if first == second and not stated.target:
            languages = Languages(languages.source, languages.source)
        return TranslatedFile(source, target, record, languages, direction)

    def _read(self, path: Path) -> tuple[StringFile, StringFile | None, StatedLanguages]:
        first, second = (path, self.output) if self.output else (self.source_of(path), path)
        source = self.file.read(first)
        may_be_new = self.output or is_absent_translation(second)
        is_there = not may_be_new or (second != STANDARD and second.is_file())
        target = self.file.read_unless_blank(second) if is_there else None
        if target and target.has_keys and source.is_under_locale != target.is_under_locale:
            rooted, other = (source, target) if source.is_under_locale else (target, source)
            raise InputError(
                f"{rooted.name} has its keys under a locale's code, and {other.name} has not. "
                "Give both the same layout."
            )
        stated = StatedLanguages(
            source.language or language_of(first, second),
            (target and target.language) or language_of(second, first),
        )
        return source, target, stated


class TranslatedFile:
    """A source, its translation if there is one yet, and the changes to be made to that."""

    def __init__(
        self,
        source: StringFile,
        target: StringFile | None,
        record: Record,
        languages: Languages,
        direction: Direction,
    ) -> None:
        self._source, self._target, self._languages = source, target, languages
        self.record, self.direction = record, direction
        give_target_forms(source.root, languages, is_sorted=source.sorts_keys)
        apply_conventions(source.root, languages)
        if source.locale and languages.source != languages.target:
            source.locale.respelled = source.spell_locale(languages.target)
        self.entries = Pairing(source, target, record, languages).entries()
        record.keys = {entry.id: entry.filled for entry in self.entries if entry.filled}
        self._values: dict[Node, str | None] = {}

    def warn_of_duplicates(self) -> None:
        for warning in self._source.duplicates + (self._target.duplicates if self._target else []):
            log.warning(warning)

    def pairs(
        self, reading: Reading, inherited: Container[str] = ()
    ) -> Iterator[tuple[Entry, Pair]]:
        """A key that either file lacks is a pair with an empty side, which is only checked."""
        for entry in self.entries:
            if entry.translation is None and entry.id in inherited:
                reading.skipped[_INHERITED] += 1
                continue
            check_only = entry.state if entry.state in (FUZZY, OUTDATED, OBSOLETE) else None
            if entry.state == UNTRANSLATED:
                is_old_draft = entry.filled and entry.filled.by == "manyways"
                check_only = OUTDATED if is_old_draft else MISSING
            if not (check_only or (entry.state == TRANSLATED and entry.target)):
                reading.skipped[entry.state] += 1
                continue
            ours, theirs = entry.original, entry.translation
            wanted, counts = ours and ours.wanted, {}
            if wanted:
                counts = counts_by_category(self._languages.target, wanted.key.is_ordinal)
            found = self._source.format_of(entry.source)
            pair = Pair(
                entry.id,
                entry.source,
                entry.target,
                line=self._target.line_of(theirs.head) if self._target and theirs else None,
                context=entry.context,
                is_plural_form=bool(wanted),
                plural_counts=counts.get(wanted.key.category, ()) if wanted else (),
                formats=(found[0],) if found and found[0] else None,
                protected=ours.protected if ours else (),
                check_only=check_only,
            )
            yield entry, self.direction.orient(pair)

    def put(self, entry: Entry, text: str, by: Author) -> None:
        theirs = entry.translation
        node = theirs if theirs and theirs.kind == "text" else entry.original
        if node is None:
            return
        self._values[node] = text
        self.record.keys[entry.id] = Filled(digest(entry.source), digest(text), by)
        if node.state:
            states = {"person": "translated", "manyways": "needs_review", "source": "new"}
            self._values[node.state] = states[by]

    def flag(self, entry: Entry, note: str) -> None:
        if entry.translation and entry.translation.state:
            self._values[entry.translation.state] = "needs_review"
        elif entry.filled:
            self.record.keys[entry.id] = entry.filled._replace(flag=note)

    def remove(self, entry: Entry) -> None:
        if entry.translation is None or not entry.target:
            return
        if entry.source and (entry.whole or entry.translation.anchor):
            self.put(entry, entry.source, "source")
        else:
            self._values[entry.translation] = None
            self.record.keys.pop(entry.id, None)

    def write(self, out: Path, *, adds_constants: bool) -> None:
        """Write the translation and its record, each only if it has changed."""
        self._fill_gaps()
        file = self._target or self._source
        is_copy = self._languages.source == self._languages.target
        text = Writer(
            self._source, self._target, self._values, adds_constants=adds_constants, is_copy=is_copy
        ).text()
        self._verify(text, out)
        outputs = [(out, text, UTF8) if out == STANDARD else (out, file.bom + text, file.encoding)]
        if not (file.has_states or is_stream(out)):
            outputs.append((record_path(out), self.record.spelled(out), UTF8))
        with ExitStack() as streams:  # the record is replaced first, so no draft is without it
            for path, content, encoding in outputs:
                # A comment may have a letter that the translation's encoding lacks.
                encoded = content.encode(encoding, "backslashreplace")
                if is_stream(path) or not path.is_file() or not _holds(path, encoded):
                    streams.enter_context(writing(path, encoding)).write(encoded.decode(encoding))

    def _fill_gaps(self) -> None:
        """Copy the source into what a list or a plural that is being written still lacks."""
        begun = {one.whole for one in self.entries if one.whole and one.original in self._values}
        for entry in self.entries:
            if (
                entry.whole in begun
                and entry.original not in self._values
                and not entry.translation
            ):
                self.put(entry, entry.source, "source")

    def _verify(self, text: str, out: Path) -> None:
        """Read the new text again, since two layouts can meet in ways that no parser takes."""
        old = self._target.root.walk() if self._target else ()
        wanted = [node.text for node in old if node.is_text and node not in self._values]
        wanted += [value for node, value in self._values.items() if value and node.kind == "text"]
        try:
            nodes = (self._target or self._source).reread(text.removeprefix(BOM)).root.walk()
            is_whole = {one.strip() for one in wanted} <= {node.text.strip() for node in nodes}
        except InputError:
            is_whole = False
        if not is_whole:
            raise InputError(
                f"{describe(out)} would not read back with its new keys, so nothing was written. "
                f"Give it the layout of {self._source.name}, or write to a new file."
            )


def _holds(path: Path, content: bytes) -> bool:
    """Version control may have converted the line ends."""
    return path.read_bytes().replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")
