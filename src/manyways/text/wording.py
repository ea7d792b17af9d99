"""Comparing texts by their words alone."""

import unicodedata


def wording(text: str) -> str:
    """Reduce a text to what is left without case, spacing and punctuation."""
    folded = unicodedata.normalize("NFC", text).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "PZC")


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
