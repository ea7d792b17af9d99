"""Views of a text's syntax, for those who want only its words or only one kind of token."""

from manyways.text.syntax import Token, find_markup, scan
from manyways.text.syntax.tokens import overwritten

_BLANKED = ("placeholder", "frame", "tag", "open", "close", "element", "address")


def find_placeholders(text: str) -> list[Token]:
    """Find, in order, the placeholders that a translation must have too."""
    tokens = find_markup(text)
    return [token for token in tokens if token.name and token.kind in ("placeholder", "frame")]


def takes_next_argument(text: str) -> bool:
    """Tell whether the text holds a placeholder such as `%s`, which must not pass another."""
    return any(token.is_in_order for token in find_markup(text))


def find_tags(text: str) -> list[Token]:
    """Find HTML and XML tags, but not words in angle brackets such as `<Enter>`."""
    return [token for token in find_markup(text) if token.kind == "tag"] if "<" in text else []


def blank_markup(text: str) -> str:
    """Turn placeholders, markup, URLs and e-mail addresses into spaces, so that offsets hold."""
    tokens = [
        token
        for token in find_markup(text)
        # If `$1` is a price after all, its number counts.
        if token.kind in _BLANKED and not (token.is_doubtful and token.name[1:].isdigit())
    ]
    return overwritten(text, tokens, " ") if tokens else text


def accelerator_offsets(text: str) -> list[int]:
    """Find what only marks a menu item's key in `C&ontinue`, `_File`, `~Save` or `開く(&O)`."""
    if "&" not in text and "_" not in text and "~" not in text:
        return []
    return [at for token in scan(text) if token.kind == "key" for at in range(*token.span)]


def without_accelerator(text: str) -> str:
    if not (offsets := set(accelerator_offsets(text))):
        return text
    return "".join(char for at, char in enumerate(text) if at not in offsets)
