"""Termbases in TBX, of 2008 (`termEntry`) and of version 3 (`conceptEntry`).

As a corpus, a concept gives one pair, and one more to check for each synonym. Forbidden terms are
no pairs, so only a glossary sees them.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError, SidesError
from manyways.files import read_chunks, spooled
from manyways.formats.protocol import Reading
from manyways.formats.units import ALTERNATIVE, UNTRANSLATED, Decide, Pair
from manyways.formats.xml.output import escape_text, required_languages, write_document
from manyways.formats.xml.pieces import XML_LANG, Element, inherited, line_of, name_of, read_pieces
from manyways.text.languages import Languages, base_language, matches, standard_code

_SAMPLE = 1000  # concepts that are read to learn a termbase's languages
_STATUS_FIELD = re.compile("status|normativeauthori[sz]ation", re.IGNORECASE)
# The standard's values, such as `deprecatedTerm-admn-sts`, and those that people type.
_FORBIDDEN = re.compile(
    r"""deprecated|superseded|forbidden|prohibited|banned|rejected|obsolete|blocked|avoid
    | (?:not|non|n't|dis|un)[\W_]?(?:recommended|allowed|permitted|approved|use)
    | verboten|abgelehnt|veraltet|interdit|déconseillé|prohibid|proibid|vietat|verboden""",
    re.IGNORECASE | re.VERBOSE,
)
_ADMITTED = re.compile("admitted|allowed|permitted|accepted|synonym|erlaubt|admis", re.IGNORECASE)
_PREFERRED = re.compile("preferred|bevorzugt|préféré", re.IGNORECASE)


class TermStatus(IntEnum):
    """Of two terms, the lower one is used."""

    PREFERRED = 0
    UNMARKED = 1
    ADMITTED = 2
    FORBIDDEN = 3

    @classmethod
    def parse(cls, text: str) -> "TermStatus":
        signs = (_FORBIDDEN, cls.FORBIDDEN), (_PREFERRED, cls.PREFERRED), (_ADMITTED, cls.ADMITTED)
        return next((status for sign, status in signs if sign.search(text)), cls.UNMARKED)


class ConceptTerm(NamedTuple):
    text: str
    status: TermStatus


class Concept(NamedTuple):
    """One meaning with its terms in two languages, the best first. Either may have none."""

    id: str
    line: int
    sources: list[ConceptTerm]
    targets: list[ConceptTerm]


def named_languages(path: Path) -> Languages | None:
    codes = _first_codes(path)
    bases = list(dict.fromkeys(map(base_language, codes)))
    return Languages(*codes) if len(codes) == 2 else Languages(*bases) if len(bases) == 2 else None


def concepts(reading: Reading) -> Iterator[Concept]:
    with spooled(reading.path) as path:
        if not (languages := reading.languages or named_languages(path)):
            raise SidesError(
                f"{reading.name} names {', '.join(_first_codes(path)) or 'no languages'}. "
                "Choose source and target with --langs, as en-de or en-US:pt-BR."
            )
        codes: set[str] = set()
        has_source = has_target = False
        for entry in _entries(path):
            sections = _sections(entry)
            codes.update(sections)
            sources, targets = (_terms(sections, code) for code in languages)
            has_source, has_target = has_source or bool(sources), has_target or bool(targets)
            yield Concept(entry.get("id") or str(line_of(entry)), line_of(entry), sources, targets)
    if codes and not (has_source and has_target):
        raise replace(reading, languages=languages).wrong_languages(sorted(codes))


def read(reading: Reading) -> Iterator[Pair]:
    for concept in concepts(reading):
        sources, targets = (
            [term.text for term in terms if term.status is not TermStatus.FORBIDDEN]
            for terms in (concept.sources, concept.targets)
        )
        if not (sources and targets):
            reading.skipped[UNTRANSLATED] += 1
            continue
        yield Pair(concept.id, sources[0], targets[0], line=concept.line)
        synonyms = [(sources[0], one) for one in targets[1:]]
        synonyms += [(one, targets[0]) for one in sources[1:]]
        for number, texts in enumerate(synonyms, 2):
            yield Pair(f"{concept.id}/{number}", *texts, line=concept.line, check_only=ALTERNATIVE)


def rewrite(reading: Reading, out: Path, decide: Decide) -> None:
    raise InputError(f"{out}: a termbase cannot be edited. Write its pairs to a .tsv or .tmx file.")


def write(pairs: Iterable[Pair], path: Path, languages: Languages | None) -> None:
    """Write the form of 2008, which more tools read, with a concept for each pair."""
    codes = required_languages(languages, path)
    head = (
        f'<martif type="TBX" xml:lang="{codes.source}">\n'
        "  <martifHeader><fileDesc><sourceDesc><p>manyways</p></sourceDesc></fileDesc>"
        "</martifHeader>\n"
        "  <text><body>\n"
    )

    def section(code: str, terms: Iterable[str], pair: Pair) -> str:
        groups = "".join(f"<tig><term>{escape_text(term, pair)}</term></tig>" for term in terms)
        return f'      <langSet xml:lang="{code}">{groups}</langSet>\n'

    entries = (
        f'    <termEntry id="c{number}">\n'
        + section(codes.source, [pair.source], pair)
        + section(codes.target, pair.targets, pair)
        + "    </termEntry>\n"
        for number, pair in enumerate(pairs, 1)
    )
    write_document(path, head, entries, "  </body></text>\n</martif>\n")


def _entries(path: Path) -> Iterator[Element]:
    start = next(read_chunks(path), b"").replace(b"\0", b"")  # UTF-16 has those
    root = "martif" if re.search(rb"<(?:\w+:)?martif\b", start) else "tbx"
    for piece in read_pieces(path, root, ["text", "body"]):
        if piece.is_whole("termEntry", "conceptEntry"):
            yield piece.element


def _first_codes(path: Path) -> list[str]:
    """Return the languages of the first concepts, the termbase's own first."""
    own = ""
    codes: dict[str, None] = {}
    for entry in itertools.islice(_entries(path), _SAMPLE):
        own = standard_code(inherited(entry, XML_LANG) or "") or ""
        codes |= dict.fromkeys(_sections(entry))
    return sorted(codes, key=lambda code: not (own and base_language(own) == base_language(code)))


def _sections(entry: Element) -> dict[str, list[Element]]:
    sections: dict[str, list[Element]] = {}
    for section in entry.iterchildren("{*}langSet", "{*}langSec"):
        if code := standard_code(section.get(XML_LANG) or section.get("lang", "")):
            sections.setdefault(code, []).append(section)
    return sections


def _terms(sections: dict[str, list[Element]], wanted: str) -> list[ConceptTerm]:
    """Take the very language wanted, or else those that differ only by naming a region."""
    codes = [code for code in sections if matches(wanted, code) and matches(code, wanted)]
    codes = codes or [code for code in sections if matches(wanted, code) or matches(code, wanted)]
    terms = [
        ConceptTerm(text, _status(group))
        for code in codes
        for section in sections[code]
        for group in section.iterchildren("{*}tig", "{*}ntig", "{*}termSec")
        for term in itertools.islice(group.iter("{*}term"), 1)
        if (text := " ".join("".join(term.itertext()).split()))
    ]
    return sorted(dict.fromkeys(terms), key=lambda term: term.status)


def _status(group: Element) -> TermStatus:
    """A field is named by its `type`, as `<termNote type="...">`, or else by its own element."""
    fields = (one for one in group.iter() if _STATUS_FIELD.search(one.get("type") or name_of(one)))
    return TermStatus.parse(" ".join(field.text or "" for field in fields))
