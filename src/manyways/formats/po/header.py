"""The entry with an empty msgid, which describes the rest. It is usually the first."""

import contextlib
import gettext
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from manyways.files import encoding_of, marked_encoding, read_chunks
from manyways.formats.po.entries import Entry, read_entries
from manyways.text.languages import standard_code


class PluralRule(NamedTuple):
    forms: int
    form_of: Callable[[int], int]  # a count


class Header(NamedTuple):
    entry: Entry | None
    encoding: str
    source: str | None
    target: str | None
    plural_rule: PluralRule | None
    singular: str  # the keyword of the plural form that translates msgid: in Arabic, the second


def read_header(path: Path) -> Header:
    encoding = _encoding_of(path)
    entry = _header_entry(path, encoding)
    text = entry.fields["msgstr"].text if entry else ""
    values = {key.lower(): value for key, value in re.findall(r"(?m)^([\w-]+):(.*)", text)}
    source, target = (
        standard_code(values.get(key, "")) for key in ("x-source-language", "language")
    )
    rule = plural_rule(values.get("plural-forms", ""))
    singular = f"msgstr[{rule.form_of(1) if rule else 0}]"
    return Header(entry, encoding, source, target, rule, singular)


def _header_entry(path: Path, encoding: str) -> Entry | None:
    return next((entry for entry in read_entries(path, encoding) if entry.is_header), None)


def _encoding_of(path: Path) -> str:
    """An editor that saves a byte-order mark does not update the header."""
    if marked := marked_encoding(next(read_chunks(path), b"")):
        return marked
    entry = _header_entry(path, "latin-1")  # which reads any bytes
    return encoding_of(path, declared_charset(entry.fields["msgstr"].text) if entry else None)


def declared_charset(header: str) -> str | None:
    """Return None for what names no character set, such as a template's `CHARSET`."""
    found = re.search(r"charset=([\w.:-]+)", header)
    with contextlib.suppress(LookupError, ValueError):
        if found and "msgid".encode(found[1]) == b"msgid":
            return found[1]
    return None


def plural_rule(plural_forms: str) -> PluralRule | None:
    """Return None for what is no rule, such as a template's `plural=EXPRESSION`."""
    forms = re.search(r"\bnplurals\s*=\s*(\d{1,2})\b", plural_forms)
    formula = re.search(r"\bplural\s*=([^;]+)", plural_forms)
    with contextlib.suppress(ValueError, ArithmeticError):
        if forms and formula:
            form_of = gettext.c2py(formula[1].strip())
            if all(0 <= form_of(count) < int(forms[1]) for count in range(1001)):  # as msgfmt does
                return PluralRule(int(forms[1]), form_of)
    return None
