"""Whether a sentence denies something, by the words that its language has for that."""

import functools

import regex

from manyways.text.languages import base_language

# Patterns of whole words. Languages that negate by an ending or a prefix have `\w*`.
_NEGATIONS = {
    "en": r"not|no|never|none|nobody|nothing|nowhere|neither|nor|cannot|without|\w+n['’]t",
    "de": r"nicht|nichts|nie|niemals|niemand\w*|nirgend\w+|kein\w*|weder|ohne",
    "nl": r"niet|niets|niks|nooit|niemand|nergens|geen|noch|zonder",
    "sv": r"inte|ej|icke|aldrig|ingen\w*|inget|inga|varken|utan",
    "da": r"ikke|aldrig|ingen\w*|intet|hverken|uden",
    "nb": r"ikke|aldri|ingen\w*|intet|verken|uten",
    "fr": r"ne|n(?=['’])|pas|non|jamais|rien|aucune?|ni|sans",
    "es": r"no|nunca|jamás|nada|nadie|ning[uú]n\w*|ni|tampoco|sin",
    "pt": r"não|nunca|jamais|nada|ninguém|nenhum\w*|nem|sem",
    "it": r"non|mai|niente|nulla|nessun\w*|né|senza",
    "ro": r"nu|n(?=-)|nici\w*|nimic|nimeni|fără",
    "pl": r"nie|nigdy|nic|nikt|żad\w+|ani|bez",
    "ru": r"не|нет|ни|нельзя|никогда|ничего|никто|без",
    "uk": r"не|немає|ні|ніколи|нічого|ніхто|без",
    "fi": r"e[int]|emme|ette|eivät|eikä|älä\w*|älkää|ilman",
    "hu": r"nem|ne|nincs\w*|sem|soha|semmi\w*|senki\w*|nélkül",
    "el": r"δεν?|μην?|όχι|ποτέ|ούτε|χωρίς",
    "id": r"tidak|tak|bukan|jangan|belum|tanpa",
    "vi": r"không|chưa|chẳng|đừng",
    "hi": r"नहीं|न|मत|बिना",
    "ar": r"[وف]?(?:لا|لم|لن|ليس\w*|غير|ب?دون)",
    "zh": r"\w*[不没沒无無未别勿]\w*",
    "ja": r"\w*(?:ない|なかった|ません|なく|ずに)\w*",
    "ko": r"안|\w*[않없못]\w*|아니\w*|아닙\w*|마세요|마십시오",
}


def is_negated(text: str, language: str) -> bool | None:
    """Return None for a language whose negation is not known."""
    pattern = _pattern(base_language(language))
    return pattern and bool(pattern.search(text))


@functools.cache
def _pattern(language: str) -> regex.Pattern[str] | None:
    words = _NEGATIONS.get("nb" if language == "no" else language)
    return regex.compile(rf"\b(?:{words})\b", regex.IGNORECASE) if words else None
