"""The first entry of a catalogue, which describes the rest."""

import contextlib
import gettext
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from manyways.corpus.po.entries import Entry, encoding_of, read_entries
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
    encoding = encoding_of(path)
    first = next(read_entries(path, encoding), None)
    entry = first if first and first.is_header else None
    text = entry.fields["msgstr"].text if entry else ""
    values = {key.lower(): value for key, value in re.findall(r"(?m)^([\w-]+):(.*)", text)}
    source, target = (
        standard_code(values.get(key, "")) for key in ("x-source-language", "language")
    )
    rule = plural_rule(values.get("plural-forms", ""))
    singular = f"msgstr[{rule.form_of(1) if rule else 0}]"
    return Header(entry, encoding, source, target, rule, singular)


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
