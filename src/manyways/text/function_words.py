"""Small words that decide what a sentence says: its negation, its question and its speaker."""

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
_SPEAKERS = {  # in the languages that cannot leave the pronoun out
    "en": "I|me|my|mine|myself",
    "de": r"ich|mir|mich|mein\w{0,2}",
    "nl": "ik|mij|me|mijn",
    "fr": "je|[jm](?=['’])|me|moi|mon|ma|mes",
}
_ASKED = ("place", "time", "reason", "person")
_QUESTION_WORDS = {
    "en": ("where", "when", "why", "whom?|whose"),
    "de": ("wo|wohin|woher", "wann", "warum|wieso|weshalb", "we[mnr]|wessen"),
    "nl": ("waar", "wanneer", "waarom", "wie"),
    "fr": ("où", "quand", "pourquoi", "qui"),
    "es": ("a?dónde", "cuándo", "por qué", "quién|quiénes"),
    "pt": ("a?onde", "quando", "por qu[eê]", "quem"),
    "it": ("dove?", "quando", "perché", "chi"),
}


def marked_meanings(text: str, language: str) -> dict[str, bool]:
    """Tell whether a text has each of the meanings whose words are known for its language."""
    patterns = _patterns(base_language(language))
    return {
        meaning: bool(pattern.search(text))
        for meaning, pattern in patterns.items()
        if meaning not in _ASKED or "?" in text
    }


@functools.cache
def _patterns(language: str) -> dict[str, regex.Pattern[str]]:
    words = {
        "negation": _NEGATIONS.get("nb" if language == "no" else language),
        "speaker": _SPEAKERS.get(language),
        **dict(zip(_ASKED, _QUESTION_WORDS.get(language, ()), strict=False)),
    }
    return {name: regex.compile(rf"(?i)\b(?:{one})\b") for name, one in words.items() if one}
