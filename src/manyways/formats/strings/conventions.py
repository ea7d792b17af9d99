"""Values that a locale's conventions decide, and a model would get wrong: `Sun`, `May`, `ltr`.

They come from CLDR.
"""

import re

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from manyways.formats.strings.tree import Node
from manyways.text.languages import Languages

DATE_COPIED = "This pattern of a date has the source's order. Give it that of the language."

_DATE_PATTERN = re.compile(r"%-?[mbB]\W{1,2}%-?[de]\b|%-?[de]\W{1,2}%-?[mbB]\b")


def is_date_pattern(text: str) -> bool:
    """Tell whether a pattern for `strftime` puts a day beside a month."""
    return bool(_DATE_PATTERN.search(text)) and "%Y-%m-%d" not in text


def apply_conventions(root: Node, languages: Languages) -> None:
    """Give each such value of a source's tree its translation."""
    try:
        source, target = (Locale.parse(code, sep="-") for code in languages)
    except (UnknownLocaleError, ValueError):
        return
    if source == target:
        return
    calendars = dict(zip(_calendar_names(source), _calendar_names(target), strict=True))
    for node in root.walk():
        if node.text in ("ltr", "rtl"):
            node.conventional = target.text_direction
        texts = [child for child in node.children if child.is_text]
        if names := calendars.get(tuple(child.text for child in texts)):
            for child, name in zip(texts, names, strict=True):
                child.conventional = name
        if node.key == "number":  # as Rails names them
            signs = {"separator": get_decimal_symbol(target), "delimiter": get_group_symbol(target)}
            for one in node.walk():
                if one.text in (".", ",") and one.key in signs:
                    one.conventional = signs[one.key]


def _calendar_names(locale: Locale) -> list[tuple[str, ...]]:
    """List the months, and the days from Monday and from Sunday, in each width."""
    lists = []
    for width in ("wide", "abbreviated"):
        months, days = locale.months["format"][width], locale.days["format"][width]
        lists.append(tuple(months[number] for number in range(1, 13)))
        lists += [tuple(days[(first + at) % 7] for at in range(7)) for first in (0, 6)]
    return lists
