"""The format strings that an entry's flags declare, and that `msgfmt -c` checks.

A flag says exactly what is a directive, where the translator can only guess: `% d`, `$name`, `~A`.
So directives travel as named placeholders, which also shows in what order they come back.
"""

import re
from collections.abc import Iterable

from manyways.text.syntax.formats import FORMATS, FormatFlag

_NUMBERED = re.compile(r"%(?:\d+[$:]|[^a-z]*\[\d+\]|<[a-z]$)")

REORDERED = "The placeholders must keep the source's order, so they may be in each other's places."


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

    def unmasked(self, remark: str) -> str:
        for mask, directive in self.directives.items():
            remark = remark.replace(mask, directive)
        return remark

    def restore(self, translation: str) -> tuple[str, list[str]] | None:
        """Return a valid format string and any warning, or None if a directive is lost or new."""
        parts = re.split(rf"(\{{{self._stem}\d+\}})", translation)
        words, masks = parts[::2], parts[1::2]
        if sorted(masks) != sorted(self.directives):
            return None
        directives, warnings = self._arranged(masks)
        pairs = zip(words, [*directives, ""], strict=True)
        text = "".join(self._escaped(part) + directive for part, directive in pairs)
        found = [each[0] for each in self._pattern.finditer(text) if each["directive"]]
        return (text, warnings) if found == directives else None

    def _escaped(self, words: str) -> str:
        doubled = self._syntax.doubled
        words = words.replace("%%", "%") if "%" in doubled else words
        return words.translate(str.maketrans({each: 2 * each for each in doubled}))

    def _arranged(self, masks: list[str]) -> tuple[list[str], list[str]]:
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
