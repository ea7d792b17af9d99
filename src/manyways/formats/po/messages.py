"""What to translate for each msgstr, and how to make a valid format string of the translation.

An entry's flags say exactly what is a directive, where the translator can only guess: `% d`,
`$name`, `~A`. So directives travel as named placeholders, which also shows in what order they come
back. `msgfmt -c` checks the result.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from manyways.formats.po.header import PluralRule, example_counts
from manyways.formats.units import Draft, SourceText, Translations
from manyways.text.prose import find_placeholders
from manyways.text.syntax.gettext_flags import FORMATS, FormatFlag

REORDERED = "The placeholders must keep the source's order, so they may be in each other's places."

_NUMBERED = re.compile(r"%(?:\d+[$:]|[^a-z]*\[\d+\]|<[a-z]$)")
_NUMBER = re.compile(r"(?<![A-Za-z\d%{])\d+(?:[.,]\d+)*")
_COUNTER = re.compile(r"%.*[diu]$|%L?n$|<PRI|\b(?:n|num|number|count|counter)\b")
_ONE = re.compile(r"(?i)\b(?:one|1)\b(?![.,]\d)|^an?\b")


class Form(NamedTuple):
    """What to translate for one msgstr."""

    message: str
    example: int | None = None  # a count to show the model, so that it inflects the words to suit
    quantity: int | None = None  # a count that it serves


class Message:
    """The texts to translate for one msgstr: first with an example count, if it has one."""

    def __init__(self, form: Form, syntax: FormatFlag | None) -> None:
        # gettext insists on the same line breaks at both ends, so the model is not asked.
        self._before, core, self._after = (
            form.message.partition(form.message.strip())
            if form.message.strip()
            else (form.message, "", "")
        )
        self._string = FormatString(core, syntax)
        self._example, self._counter = str(form.example), ""
        masked = self._string.masked
        self.texts = [SourceText(masked, quantity=form.quantity)]  # best first
        placeholders = _placeholders_of(self._string)
        counter = _counter_in(list(placeholders.values()))
        if counter and form.example is not None and self._example not in _NUMBER.findall(core):
            self._counter = next(mask for mask in placeholders if placeholders[mask] == counter)
            shown = masked.replace(self._counter, self._example, 1)
            self.texts.insert(0, SourceText(shown, quantity=form.quantity))

    def draft(self, translations: Translations) -> Draft | None:
        """Return None if no translation makes a valid format string."""
        for text in self.texts:
            translation, has_example = translations(text), text != self.texts[-1]
            if best := self._restore(translation.text, has_example):
                others = (self._restore(other, has_example) for other in translation.alternatives)
                warnings = (*map(self._string.unmask, translation.warnings), *best[1])
                return Draft(best[0], warnings, tuple(other[0] for other in others if other))
        return None

    def _restore(self, text: str, has_example: bool) -> tuple[str, list[str]] | None:
        if has_example:
            if _NUMBER.findall(text).count(self._example) != 1:
                return None
            text = _NUMBER.sub(lambda n: self._counter if n[0] == self._example else n[0], text)
        restored = self._string.restore(text.strip())
        if restored is None or (self._string.masked and not restored[0]):
            return None
        return self._before + restored[0] + self._after, restored[1]


class FormatString:
    """A message as the translator gets it, and the way back."""

    def __init__(self, message: str, syntax: FormatFlag | None) -> None:
        self._syntax = syntax or FormatFlag("(?!)")
        self._stem = "arg"
        while "{" + self._stem in message:
            self._stem += "x"
        self.directives: dict[str, str] = {}  # by their masks, in order
        escapes = [re.escape(2 * character) for character in self._syntax.doubled]
        self._pattern = re.compile("|".join([*escapes, f"(?P<directive>{self._syntax.directive})"]))
        self.masked = self._pattern.sub(self._mask, message)

    def _mask(self, found: re.Match[str]) -> str:
        if not found["directive"]:
            # The translator carries `%%`, where it might drop a `%` as it would a comma.
            return found[0] if found[0] == "%%" else found[0][0]
        mask = f"{{{self._stem}{len(self.directives) + 1}}}"
        self.directives[mask] = found[0]
        return mask

    def is_unnamed(self, directive: str) -> bool:
        return re.match(self._syntax.unnamed, directive) is not None

    def unmask(self, remark: str) -> str:
        for mask, directive in self.directives.items():
            remark = remark.replace(mask, directive)
        return remark

    def restore(self, translation: str) -> tuple[str, list[str]] | None:
        """Return a valid format string and any warning, or None if a directive is lost or new."""
        parts = re.split(rf"(\{{{self._stem}\d+\}})", translation)
        words, masks = parts[::2], parts[1::2]
        if sorted(masks) != sorted(self.directives):
            return None
        directives, warnings = self._arrange(masks)
        pairs = zip(words, [*directives, ""], strict=True)
        text = "".join(self._escape(part) + directive for part, directive in pairs)
        found = [each[0] for each in self._pattern.finditer(text) if each["directive"]]
        return (text, warnings) if found == directives else None

    def _escape(self, words: str) -> str:
        doubled = self._syntax.doubled
        words = words.replace("%%", "%") if "%" in doubled else words
        return words.translate(str.maketrans({each: 2 * each for each in doubled}))

    def _arrange(self, masks: list[str]) -> tuple[list[str], list[str]]:
        """Spell the directives in their new order, so that each still gets its own argument."""
        spelled, warnings = dict(self.directives), []
        unnamed = [mask for mask, directive in spelled.items() if self.is_unnamed(directive)]
        # In Go's `%[2]d %s`, the second directive takes the argument after the first one's.
        is_mixed = bool(unnamed) and any(map(_NUMBERED.match, spelled.values()))
        unnamed = list(spelled) if is_mixed else unnamed
        if (moved := [mask for mask in masks if mask in unnamed]) != unnamed:
            # A `*` takes an argument of its own.
            has_star = any("*" in spelled[mask] for mask in unnamed)
            if self._syntax.numbering and not (is_mixed or has_star):
                spelled |= {
                    mask: self._syntax.numbered(spelled[mask], number)
                    for number, mask in enumerate(unnamed, 1)
                }
            else:
                spelled |= {new: spelled[old] for new, old in zip(moved, unnamed, strict=True)}
                warnings.append(REORDERED)
        return [spelled[mask] for mask in masks], warnings


def syntax_of(flags: Iterable[str]) -> FormatFlag | None:
    """Return the format of an entry. One with several, such as Qt's two, must satisfy them all."""
    names = {flag.removeprefix("possible-").removesuffix("-format") for flag in flags}
    found = [one for name, one in FORMATS.items() if name in names]
    if len(found) < 2:
        return found[0] if found else None
    return FormatFlag(
        "|".join(one.directive for one in found),
        "".join(dict.fromkeys("".join(one.doubled for one in found))),
        "|".join(one.unnamed for one in found),
        takes_all=any(one.takes_all for one in found),
    )


def plural_sources(
    singular: str, plural: str, rule: PluralRule, syntax: FormatFlag | None
) -> list[Form]:
    forms = []
    for counts in example_counts(rule):
        if 1 in counts and rule.forms > 1:
            form = _singular_form(singular, plural, counts, syntax)
        else:
            form = Form(plural, counts[0] if counts and rule.forms > 2 else None)
        forms.append(form._replace(quantity=counts[0] if counts else None))
    return forms


def _singular_form(
    singular: str, plural: str, counts: tuple[int, ...], syntax: FormatFlag | None
) -> Form:
    """A source such as "One file" does not suit a form that also covers 21, nor every syntax."""
    has, needs = _arguments(singular, syntax), _arguments(plural, syntax)
    if has == needs or (counts == (1,) and _may_omit(has, needs, syntax)):
        return Form(singular)
    if counter := _counter_in(list((Counter(needs) - Counter(has)).elements())):
        reworded = _ONE.sub(lambda _: counter, singular, count=1)
        if _arguments(reworded, syntax) == needs:
            return Form(reworded)
    return Form(plural, counts[:2][-1])


def _arguments(message: str, syntax: FormatFlag | None) -> list[str]:
    """List the directives: the unnamed in their order, then the others sorted."""
    string = FormatString(message, syntax)
    found = list(_placeholders_of(string).values())
    unnamed = list(filter(string.is_unnamed, found))
    return unnamed + sorted(directive for directive in found if directive not in unnamed)


def _may_omit(has: list[str], needs: list[str], syntax: FormatFlag | None) -> bool:
    if syntax is None:
        return True
    if not any(re.match(syntax.unnamed, directive) or "$" in directive[1:] for directive in needs):
        return set(has) <= set(needs) and not (syntax.takes_all and not syntax.doubled)
    return has == needs[: len(has)] and not syntax.takes_all


def _placeholders_of(string: FormatString) -> dict[str, str]:
    """Map what stands in the masked text to what it is in the message."""
    spelled = (string.masked[slice(*found.span)] for found in find_placeholders(string.masked))
    return string.directives or {text: text for text in spelled}


def _counter_in(directives: list[str]) -> str | None:
    """Return the directive that shows the count, if that is plain to see."""
    likely = [each for each in directives if _COUNTER.search(each)] or directives
    return likely[0] if len(likely) == 1 else None
