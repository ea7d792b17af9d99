"""What a translation must copy from plain text."""

import regex

from manyways.text.placeholders import placeholder_spans
from manyways.text.spans import Span, merge_spans

# Each alternative starts at a boundary or a symbol of its own, which keeps time linear.
_CODE = regex.compile(
    r"""
      %% | (?<!\d\s?)%[-_0^EO]?[A-Za-z](?![a-z])                  # strftime's fields too
    | (?<!\d\s?)%\ [-+\#0]{0,3}+\d*+(?:\.\d++)?l{0,2}+[difeg]\b   # printf's space flag
    | \$\{[^{}\s]{1,80}+\} | \$\(\w{1,60}+\) | \$[A-Za-z_]\w*+\$?
    | &\#?\w{1,30}+; | \\[nrt] | `[^`\n]{1,200}+`
    | <[\w-]{1,40}+> | \ufffc
    | (?<![\w-])--[a-z][\w-]*+(?:\[=[\w-]++\]|=[\w-]++)?          # options
    | (?<![\w-])-[A-Za-z](?![\w-])
    | (?<![\w/.~])(?:~|\.{1,2})?(?:/[\w.-]*\w)++/?                # paths
    | \b[A-Z]:(?:\\[\w.-]*\w)++
    | \b(?=[A-Za-z\d]++_\w)\w++(?:\(\))? | \b\w++\(\)             # identifiers
    | (?<![\w.-])[\w-]++\.(?:com|org|net|txt|pdf|png|jpe?g|svg|csv|json|x?html?|xml|ya?ml|toml
        |conf|ini|log|zip|exe|docx?|xlsx?|py|js|css|md)\b
    """,
    regex.VERBOSE,
)
_EMOJI = regex.compile(
    r"(?:[\d#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}]"
    r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++"
)


def verbatim_spans(text: str) -> tuple[Span, ...]:
    """Find placeholders, addresses, entities, options, paths and names from code."""
    return merge_spans([*placeholder_spans(text), *(one.span() for one in _CODE.finditer(text))])


def emoji_spans(text: str) -> list[Span]:
    return [] if text.isascii() else [found.span() for found in _EMOJI.finditer(text)]
