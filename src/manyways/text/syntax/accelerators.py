"""What marks a menu item's key, in `C&ontinue`, `_File`, `~Save` or `開く(&O)`."""

import re
from collections.abc import Iterator

from manyways.text.syntax.tokens import Token

_KEY = re.compile(
    r"""(?P<appended>[(（][&_~][A-Za-z0-9][)）])
    | (?<![\w&~\\=$%@?])(?<!\w\.)(?P<before>[^\W\d_]*+)(?P<sign>[&_~])(?P<after>[^\W_]++)
      (?![\w&~=@]|\.\w|\(\))""",
    re.VERBOSE,
)
_LABEL_WORDS = 12
# With no dictionary at hand, these tell `user_name` from `Heading ro_ws`.
_IDENTIFIER_PARTS = """api app args auth code config count data date db dir end error file flag get
    group has host id ids index info is item key keys len length level limit line list log max min
    mode model name names no num number object options page password path port root set size start
    string table text time token type url user value version"""
_PARTS = frozenset(_IDENTIFIER_PARTS.split())


def find_accelerators(text: str) -> Iterator[Token]:
    if "&" not in text and "_" not in text and "~" not in text:
        return
    is_label = _is_label(text)
    for found in _KEY.finditer(text):
        if found["appended"]:
            yield Token(found.span(), "key")
        elif _is_key(found, is_label):
            yield Token(found.span("sign"), "key")


def _is_label(text: str) -> bool:
    """Tell whether the text could be a control's label, which has one key."""
    is_sentence = text.endswith((".", "!", "?")) and not text.endswith("...")
    looks_like_one = not next(filter(str.isalpha, text), "").islower() or text.endswith(":")
    is_short = len(text.split(maxsplit=_LABEL_WORDS)) <= _LABEL_WORDS
    return looks_like_one and is_short and not is_sentence and text.count("_") <= 1


def _is_key(word: re.Match[str], is_label: bool) -> bool:
    before, sign, after = word["before"], word["sign"], word["after"]
    text, (start, end) = word.string, word.span()
    if sign == "&":  # but not &amp;, R&D, Tom&Jerry or a sentence's rock&roll
        is_inside = after[0].islower() and (is_label or before.istitle() or len(before) < 3)
        return not text.startswith(";", end) and (not before or is_inside)
    if sign == "~":  # but not ~5 minutes
        return not after[0].isdigit()
    if not before:
        return len(after) <= 4 if after.isupper() else is_label or after[0].isalpha()  # not _POSIX
    if (before + after).isupper():
        return is_label and len(before + after) <= 4  # HT_ML, but not MAX_SIZE
    if not after.isalpha() or (text[start - 1 : start] in "'\"“„«<" and start > 0):
        return False
    if before[0].isupper():
        return after[0].islower() or is_label
    if min(len(before), len(after)) == 1:
        return is_label or (text[0].isupper() and after not in _PARTS)
    is_identifier = (after in _PARTS and len(after) > 2) or after == "id"
    return is_label and not is_identifier and not (before in _PARTS and len(after) > 3)
