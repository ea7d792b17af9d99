"""The order in which a text is read. Each step sees only what the earlier ones left."""

import re
from collections.abc import Callable, Iterable, Sequence

from manyways.text.syntax import inline, literals
from manyways.text.syntax.placeholders import scan_placeholders
from manyways.text.syntax.tokens import Token, overwrite

# A step is skipped unless the text has one of the signs before it, as most texts have none.
Step = tuple[re.Pattern[str], Callable[[str], Iterable[Token]]]

# A lone `&`, `_` or `~` before a letter is only an accelerator, as in many interface strings.
_MAY_HAVE_MARKUP = re.compile(
    r"[%{<@$#\[*`|\\§^]|''|:[/A-Za-z]|www\.|_[^_]*+_|&[\w.-]++;|~(?:[^A-Za-z]|[ADSads](?![a-z]))"
)
_KEY_SIGN = re.compile("[&_~]")
_MARKUP: list[Step] = [
    (re.compile(r"[%{$<\[#@&\\_~:^]"), scan_placeholders),
    (re.compile("[`|]|]_"), inline.scan_code_and_roles),
    (re.compile("<"), inline.scan_tags),
    (re.compile(r"\["), inline.scan_bbcode),
    (re.compile(r"\[|<<"), inline.scan_links),
    (re.compile(r"@|:\S|www\."), literals.scan_addresses),
    (re.compile("[*_~]|''"), inline.scan_emphasis),
    (re.compile("[§^]"), inline.scan_colour_codes),
]
_UP_TO_KEYS: list[Step] = [
    (re.compile(""), literals.scan_markers),
    (re.compile(r"[\\/@#+]|[.:][\w:]|\d[ )-]++\d|localhost"), literals.scan_locations),
    (re.compile(r"\d|[a-z][A-Z]|\w{24}|-"), literals.scan_opaque_tokens),
    (_KEY_SIGN, literals.scan_accelerators),
]
_AFTER_KEYS: list[Step] = [
    (re.compile(""), literals.scan_identifiers),
    (re.compile(r"[\d&+#/-]|[a-z][A-Z]|\.\w"), literals.scan_names),
    (re.compile(r"[^\0-\x7f]"), literals.scan_emoji),
]


def scan(text: str) -> list[Token]:
    """Find all that is not words, in order. No two tokens overlap."""
    return _outermost(_run(_markup_steps(text) + _UP_TO_KEYS + _AFTER_KEYS, text))


def find_markup(text: str) -> list[Token]:
    """Find placeholders, markup and addresses, in order. A tag may have placeholders inside it."""
    return _run(_MARKUP, text) if _MAY_HAVE_MARKUP.search(text) else []


def find_accelerators(text: str) -> list[Token]:
    """Find what marks a menu item's key, reading no further than that needs."""
    tokens = _run(_markup_steps(text) + _UP_TO_KEYS, text) if _KEY_SIGN.search(text) else []
    return [token for token in tokens if token.kind == "key"]


def _markup_steps(text: str) -> list[Step]:
    return _MARKUP if _MAY_HAVE_MARKUP.search(text) else []


def _run(steps: Sequence[Step], text: str) -> list[Token]:
    tokens: list[Token] = []
    for signs, step in steps:
        if signs.search(text) and (found := list(step(text))):
            tokens += found
            text = overwrite(text, found)
    return sorted(tokens, key=lambda token: (token.span[0], -token.span[1]))


def _outermost(tokens: Iterable[Token]) -> list[Token]:
    kept: list[Token] = []
    for token in tokens:
        if not kept or token.span[0] >= kept[-1].span[1]:
            kept.append(token)
        elif token.span[1] > kept[-1].span[1]:
            kept[-1] = kept[-1]._replace(span=(kept[-1].span[0], token.span[1]))
    return kept
