"""Telling running text from names and code."""

from collections.abc import Sequence

import regex

from manyways.text.placeholders import blank_markup, without_accelerator

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_WORD = regex.compile(
    r"""["“„«¿¡(]?((?:\p{L}\p{M}*+)++(?:['’\-，、。](?:\p{L}\p{M}*+)++)*+)[\p{Term}"”“»)…]*+"""
)
_SENTENCE_END = regex.compile(r"""\p{STerm}["”“»\s]{0,3}$""")
_CODE = regex.compile(r"(?<!\S)--?\p{L}|[=|\\\[{]|\w\(|&&|\.\.\.\S|^lorem ipsum", regex.IGNORECASE)
_MOST_CHARACTERS = 1000  # enough to tell what kind of text it is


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
