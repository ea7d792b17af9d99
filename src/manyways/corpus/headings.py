"""What the heading of a column says: its side, or its language."""

import itertools
import re
from collections.abc import Sequence

from manyways.text.languages import Languages, language_of, matches, names_language

_ROLES = (
    ("source", "src", "original", "term"),
    ("target", "tgt", "trg", "translation", "translated"),
)
_NOUN = "(?:text|term|segment|sentence|string)s?"
_ROLE = "|".join(itertools.chain(*_ROLES))
_NAMED = re.compile(rf"(.+?)[\s_-]+{_NOUN}", re.IGNORECASE)  # Source text
_QUALIFIED = re.compile(r"([^()\[\]]+)[(\[](.+)[)\]]")  # Source (en-US)
_BESIDE_ROLE = re.compile(  # Target DE, text_de, German translation
    rf"(?:{_ROLE}|{_NOUN})[\s_:.-]+(.+)|(.+?)[\s_:.-]+(?:{_ROLE})", re.IGNORECASE
)
_JARGON = ("MT", "HT", "ST", "TT")  # machine and human translation, source and target text
_NUMBERING = ("id", "no")  # seldom Indonesian or Norwegian
_LONGEST = 40  # characters; longer cells are sentences


def find_sides(labels: Sequence[str], languages: Languages | None) -> tuple[int, int] | None:
    """Return the places of the labels that name source and target.

    Languages come before roles: beside `en` and `de`, `source` says where a pair came from.
    """
    if len(labels) == 2:  # in a wider table, `Source language` heads a column of codes
        labels = [re.sub(r"(?i)[ _-]language\s*$", "", label) for label in labels]
    labels = list(map(_gist, labels))
    by_role = [
        [at for role in roles for at, label in enumerate(labels) if label.casefold() == role]
        for roles in _ROLES
    ]
    by_language = [_places(labels, c, languages) for c in languages] if languages else [[], []]
    mixed = [one + other for one, other in zip(by_language, by_role, strict=True)]
    options = (sides for way in (by_language, by_role, mixed) for sides in itertools.product(*way))
    return next(((source, target) for source, target in options if source != target), None)


def languages_of(labels: Sequence[str]) -> list[str]:
    """Return the codes of the languages in a row that may or may not be a header."""
    labels = list(map(_gist, labels))
    # Capitals are codes only beside English: NA and ND are text, though both are codes too.
    has_english = any(matches("en", label) for label in labels)
    if len(labels) > 2 and labels[0].lower() in _NUMBERING:
        del labels[0]
    codes = list(filter(None, map(language_of, labels)))
    return list(filter(None, map(_code, labels))) if has_english and len(codes) < 2 else codes


def language_places(header: Sequence[str]) -> list[int]:
    return [
        at
        for at, label in enumerate(map(_gist, header))
        if label not in _JARGON and (at, label.lower()) != (0, "no") and _code(label)
    ]


def _gist(label: str) -> str:
    """Return `en` for `Source (en)` or `Source EN`, and `Source` for `Source (old)`."""
    if len(label := label.strip()) > _LONGEST:
        return label
    if parts := _QUALIFIED.fullmatch(label):
        name, remark = _unnamed(parts[1].strip()), parts[2].strip()
        if any(name.casefold() in roles for roles in _ROLES):
            return (remark not in _JARGON and _code(remark)) or name
        return f"{name} ({remark})"
    if parts := _BESIDE_ROLE.fullmatch(label := _unnamed(label)):
        rest = parts[1] or parts[2]
        is_word = rest.lower() in _NUMBERING or (len(rest) == 2 and rest.istitle())  # My, In
        if rest not in _JARGON and not is_word:
            return _code(rest) or label
    return label


def _unnamed(label: str) -> str:
    return named[1] if (named := _NAMED.fullmatch(label)) else label


def _code(label: str) -> str | None:
    return language_of(label) or language_of(label.lower())


def _places(labels: Sequence[str], code: str, languages: Languages) -> list[int]:
    """The exact code is the best match, except a leading `id`."""
    found = [at for at, label in enumerate(labels) if names_language(label, code, languages)]
    plain = [label.lower() for label in labels]
    return sorted(found, key=lambda at: ((at, plain[at]) == (0, "id"), plain[at] != code.lower()))
