"""Choosing what to translate for each of a language's plural forms."""

import contextlib
import functools
import re
from collections import Counter
from typing import NamedTuple

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from manyways.formats.po.directives import FormatString
from manyways.formats.po.header import PluralRule, plural_rule
from manyways.text.prose import find_placeholders
from manyways.text.syntax.formats import FormatFlag

_COUNTS = [*range(1, 1001), 0]  # in the order in which they make natural examples
_SIMPLE_RULES = ("nplurals=2; plural=(n != 1);", "nplurals=2; plural=(n > 1);")
_COUNTER = re.compile(r"%.*[diu]$|%L?n$|<PRI|\b(?:n|num|number|count|counter)\b")
_ONE = re.compile(r"(?i)\b(?:one|1)\b(?![.,]\d)|^an?\b")


class Form(NamedTuple):
    """What to translate for one msgstr."""

    message: str
    example: int | None = None  # a count to show the model, so that it inflects the words to suit


def plural_forms_of(language: str) -> str:
    """Return a header's Plural-Forms, without the form that CLDR has just for French millions."""
    forms = _SIMPLE_RULES[0]
    with contextlib.suppress(UnknownLocaleError, ValueError):
        forms = get_plural(language.replace("-", "_")).plural_forms
    same = (rule for rule in _SIMPLE_RULES if _one_or_more(rule) == _one_or_more(forms))
    return next(same, forms)


def _one_or_more(plural_forms: str) -> set[tuple[int, ...]]:
    rule = plural_rule(plural_forms)
    return set(filter(None, _counts_by_form(rule))) if rule else set()


@functools.lru_cache(maxsize=8)
def _counts_by_form(rule: PluralRule) -> list[tuple[int, ...]]:
    return [tuple(n for n in _COUNTS if rule.form_of(n) == form) for form in range(rule.forms)]


def plural_sources(
    singular: str, plural: str, rule: PluralRule, syntax: FormatFlag | None
) -> list[Form]:
    forms = []
    for counts in _counts_by_form(rule):
        if 1 in counts and rule.forms > 1:
            forms.append(_for_one(singular, plural, counts, syntax))
        else:
            forms.append(Form(plural, counts[0] if counts and rule.forms > 2 else None))
    return forms


def _for_one(
    singular: str, plural: str, counts: tuple[int, ...], syntax: FormatFlag | None
) -> Form:
    """ "One file" will not do for a form that also covers 21, nor in every format syntax."""
    has, needs = _arguments(singular, syntax), _arguments(plural, syntax)
    if has == needs or (counts == (1,) and _may_omit(has, needs, syntax)):
        return Form(singular)
    if counter := counter_in(list((Counter(needs) - Counter(has)).elements())):
        reworded = _ONE.sub(lambda _: counter, singular, count=1)
        if _arguments(reworded, syntax) == needs:
            return Form(reworded)
    return Form(plural, counts[:2][-1])


def _arguments(message: str, syntax: FormatFlag | None) -> list[str]:
    """List the directives: the unnamed in their order, then the others sorted."""
    string = FormatString(message, syntax)
    found = list(placeholders_of(string).values())
    unnamed = list(filter(string.is_unnamed, found))
    return unnamed + sorted(directive for directive in found if directive not in unnamed)


def _may_omit(has: list[str], needs: list[str], syntax: FormatFlag | None) -> bool:
    if syntax is None:
        return True
    if not any(re.match(syntax.unnamed, directive) or "$" in directive[1:] for directive in needs):
        return set(has) <= set(needs) and not (syntax.takes_all and not syntax.doubled)
    return has == needs[: len(has)] and not syntax.takes_all


def placeholders_of(string: FormatString) -> dict[str, str]:
    """Map what stands in the masked text to what it is in the message."""
    spelled = (string.masked[slice(*found.span)] for found in find_placeholders(string.masked))
    return string.directives or {text: text for text in spelled}


def counter_in(directives: list[str]) -> str | None:
    """Return the directive that shows the count, if that is plain to see."""
    likely = [each for each in directives if _COUNTER.search(each)] or directives
    return likely[0] if len(likely) == 1 else None
