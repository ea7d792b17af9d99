"""The format strings that an entry's flags declare, and that `msgfmt -c` checks.

A flag says exactly what is a directive, where the translator can only guess: `% d`, `$name`, `~A`.
So directives travel as named placeholders, which also shows in what order they come back.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Syntax(NamedTuple):
    directive: str
    doubled: str = ""  # characters that stand for themselves only when written twice
    unnamed: str = "(?!)"  # how a directive starts that takes the next argument
    can_number: bool = False  # as `%2$s`
    takes_all: bool = False  # even a singular must use every argument


_PRINTF = Syntax(
    r"%(?:\{\w+\}|(?:\d+\$|\([^)]*\)|<(?!PRI)\w+>)?[-+ #0'I]*(?:\*(?:\d+\$)?|\d+)?"
    r"(?:\.(?:\*(?:\d+\$)?|\d*))?(?:hh|ll|[hlLqjzZt](?=[A-Za-z]))?(?:<PRI\w+>|[A-Za-z@<>]))",
    doubled="%",
    unnamed=r"%(?!\d+\$|[({]|<(?!PRI)|m$)",
)
_NUMBERED = _PRINTF._replace(can_number=True)
_BRACES = Syntax(r"\{(?:[^{}]|\{[^{}]*\})*\}", doubled="{}", unnamed=r"\{[:!}]")
_LISP = Syntax(r"~[-\d,#:@']*[^~]", doubled="~", unnamed="~[^%&\n]")
_SYNTAXES = {
    **dict.fromkeys(("c", "objc", "awk", "perl", "php", "tcl", "javascript"), _NUMBERED),
    **dict.fromkeys(("java-printf", "gcc-internal", "elisp", "librep", "d"), _NUMBERED),
    **dict.fromkeys(("lua", "go"), _PRINTF),
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), _BRACES),
    **dict.fromkeys(("lisp", "scheme"), _LISP),
    **dict.fromkeys(("kde", "kde-kuit", "ycp", "smalltalk"), Syntax(r"%[1-9]\d?")),
    "python": _PRINTF._replace(takes_all=True),
    "ruby": _NUMBERED._replace(takes_all=True),
    "qt": Syntax(r"%L?\d\d?", takes_all=True),
    "qt-plural": Syntax(r"%L?n"),
    "java": Syntax(rf"'[{{}}][^']*'|{_BRACES.directive}", doubled="'"),
    "perl-brace": Syntax(r"\{\w+\}"),
    "sh": Syntax(r"\$(?:\{\w+\}|[A-Za-z_]\w*)"),
}

REORDERED = "The placeholders must keep the source's order, so they may be in each other's places."


def syntax_of(flags: Iterable[str]) -> Syntax | None:
    names = (flag.removeprefix("possible-").removesuffix("-format") for flag in flags)
    return next((_SYNTAXES[name] for name in names if name in _SYNTAXES), None)


class FormatString:
    """A message as the translator gets it, and the way back."""

    def __init__(self, message: str, syntax: Syntax | None) -> None:
        self._syntax = syntax or Syntax("(?!)")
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
        if (moved := [mask for mask in masks if mask in unnamed]) != unnamed:
            # A `*` takes an argument of its own.
            if self._syntax.can_number and not any("*" in spelled[mask] for mask in unnamed):
                spelled |= {
                    mask: f"%{at}${spelled[mask][1:]}" for at, mask in enumerate(unnamed, 1)
                }
            else:
                spelled |= {new: spelled[old] for new, old in zip(moved, unnamed, strict=True)}
                warnings.append(REORDERED)
        return [spelled[mask] for mask in masks], warnings
