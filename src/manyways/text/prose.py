"""A text without its syntax, and whether what remains is running text."""

from collections.abc import Sequence

import regex

from manyways.text.syntax import Token, find_accelerators, find_markup, overwrite

_BLANKED = ("placeholder", "frame", "tag", "open", "close", "element", "address")
_NUMERIC_ESCAPE = regex.compile(r"&#(?:\d{1,7}|[xX][\da-fA-F]{1,6});|\\u[\da-fA-F]{4}")

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_WORD = regex.compile(
    r"""["“„«¿¡(]?((?:\p{L}\p{M}*+)++(?:['’\-，、。](?:\p{L}\p{M}*+)++)*+)[\p{Term}"”“»)…]*+"""
)
_SENTENCE_END = regex.compile(r"""\p{STerm}["”“»\s]{0,3}$""")
_CODE = regex.compile(r"(?<!\S)--?\p{L}|[=|\\\[{]|\w\(|&&|\.\.\.\S|^lorem ipsum", regex.IGNORECASE)
_MOST_CHARACTERS = 1000  # enough to tell what kind of text it is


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
    # The digits of `&#39;` or `\u2019` are no number.
    tokens += [Token(found.span(), "literal") for found in _NUMERIC_ESCAPE.finditer(text)]
    return overwrite(text, tokens, " ") if tokens else text


def accelerator_offsets(text: str) -> list[int]:
    """Find what only marks a menu item's key in `C&ontinue`, `_File`, `~Save` or `開く(&O)`."""
    return [at for token in find_accelerators(text) for at in range(*token.span)]


def without_accelerator(text: str) -> str:
    if not (offsets := set(accelerator_offsets(text))):
        return text
    return "".join(char for at, char in enumerate(text) if at not in offsets)


def visible_text(text: str) -> str:
    """Return the start of a text as its reader sees it."""
    return without_accelerator(blank_markup(text[:_MOST_CHARACTERS])).strip()


def plain_words(text: str) -> list[str]:
    """Find the words that are only letters, so not `x86`, `a_b` or `/etc/hosts`."""
    return [found[1] for token in text.split() if (found := _WORD.fullmatch(token))]


def count_words(words: Sequence[str]) -> int:
    """Count words, taking three letters for one where a script has no spaces."""
    return sum(max(1, len(_UNSPACED.findall(word)) // 3) for word in words)


def is_prose(text: str) -> bool:
    """Tell a sentence or a phrase from a name, a loanword or code."""
    words = plain_words(text)
    length = count_words(words)
    if len(words) < 0.7 * len(text.split()) or (_CODE.search(text) and length < 12) or not words:
        return False
    is_sentence = bool(_SENTENCE_END.search(text))
    if text.isupper():
        return is_sentence and length >= 4
    if not words[0][0].isupper():  # a command line, or a script without capitals to mark names
        return length >= (3 if is_sentence else 5) and not text.startswith("lorem")
    small = [word for word in words if word.islower()]
    if words[-1][0].isupper() and sum(len(word) > 3 for word in small) < 2:
        # Bank of America, The Lord of the Rings
        return is_sentence and len(small) >= 2 and words[1].islower()
    return len(small) >= (1 if is_sentence else 2)
