"""One msgstr: what to ask the translator, and what to make of its answer."""

import re
from typing import NamedTuple

from manyways.formats.po.directives import FormatString
from manyways.formats.po.plurals import Form, counter_in, placeholders_of
from manyways.formats.store import Store, Text
from manyways.text.syntax.formats import FormatFlag


class Wording(NamedTuple):
    text: str
    warnings: list[str]
    alternatives: list[str]


class Message:
    def __init__(self, form: Form, syntax: FormatFlag | None) -> None:
        # gettext insists on the same line breaks at both ends, so the model is not asked.
        self._before, core, self._after = (
            form.message.partition(form.message.strip())
            if form.message.strip()
            else (form.message, "", "")
        )
        self._string = FormatString(core, syntax)
        self._example, self._counter = str(form.example), ""
        self.texts = [Text(masked := self._string.masked)]  # best first
        placeholders = placeholders_of(self._string)
        counter = counter_in(list(placeholders.values()))
        if counter and form.example is not None and self._example not in _numbers(core):
            self._counter = next(mask for mask in placeholders if placeholders[mask] == counter)
            self.texts.insert(0, Text(masked.replace(self._counter, self._example, 1)))

    def wording(self, translations: Store) -> Wording | None:
        """Return None if no translation makes a valid format string."""
        for text in self.texts:
            translation, has_example = translations[text], text != self.texts[-1]
            if best := self._restored(translation.text, has_example):
                others = (self._restored(o.text, has_example) for o in translation.alternatives)
                warnings = [*map(self._string.unmasked, translation.warnings), *best[1]]
                return Wording(best[0], warnings, [other[0] for other in others if other])
        return None

    def _restored(self, text: str, has_example: bool) -> tuple[str, list[str]] | None:
        if has_example:
            if _numbers(text).count(self._example) != 1:
                return None
            text = _NUMBER.sub(lambda n: self._counter if n[0] == self._example else n[0], text)
        restored = self._string.restore(text.strip())
        if restored is None or (self._string.masked and not restored[0]):
            return None
        return self._before + restored[0] + self._after, restored[1]


_NUMBER = re.compile(r"(?<![A-Za-z\d%{])\d+(?:[.,]\d+)*")


def _numbers(text: str) -> list[str]:
    return _NUMBER.findall(text)
