"""Finding a number that is written in words, by CLDR's spelling rules and some idioms."""

import functools
import itertools
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import FormatOptions, RbnfError

from manyways.text.languages import base_language

# This and the other lists of words here are regular expressions.
CLOCK_WORDS = r"h(?:rs?|s|eures?|oras?)?|uhr|uur|u|o ?' ?clock|giờ|ч|[時时点點시]"

# The powers of ten that a word after a number may stand for.
SCALES = {
    r"[百백]|hundred\b": (2,),
    r"[千천]|(?:thousands?|grand|tausend|tsd|mille|mila|mil|duizend|tusen|tusind|tis|tisíc\w*|tys"
    r"|tysi\w+|mii|bin|ezer|tuhatta|тыс\w*|тис|тисяч\w*|ribu|nghìn|ngàn|ألف|الف|آلاف|هزار)\b"
    r"|ह[जज़]़?ार": (3,),
    r"[万萬만]": (4,),
    r"lakhs?\b|लाख": (5,),
    r"mill?[ijy]?[oóõ]+n\w*|milh[ãõ]\w+|milioane|millió\w*|(?:mio|mill?|mln|mn|млн|juta|triệu)\b"
    r"|мил+ион\w*|мільйон\w*|مليون|ملايين|میلیون|εκατομμ\w+|ล้าน|मिलियन": (6,),
    r"crores?\b|करोड़?": (7,),
    r"[亿億억]": (8,),
    r"mill?[ijy]ar\w*|milliárd\w*|(?:mrd|mld|mds?|bn|млрд|tỷ|tỉ)\b|мил+иард\w*|мільярд\w*"
    r"|مليار\w*|میلیارد|bilh[ãõ]\w+|δισεκατομμ\w+|अरब": (9,),
    r"bill?[ij]?[oó]+n\w*": (9, 12),  # the short scale and the long
    r"trill?i[oó]n\w*|trilh[ãõ]\w+|трлн|триллион\w*|[兆조]": (12,),
}

_ACCENTS = re.compile("[\u0300-\u036f\u064b-\u0655\u00ad]")
_JOINTS = re.compile("[\\s\u00ad\u200b-]+")
_WORD = re.compile(r"\w+")
_RULE_FILES = {"nb": "no", "tl": "fil", "de": "de de_CH", "fr": "fr fr_BE fr_CH", "pt": "pt pt_PT"}
_RULE_FILES |= {"sr": "sr sr_Latn", "zh": "zh zh_Hant"}
# No space need come before a number's word: these join words, or put particles in front.
_JOINED = {"zh", "yue", "ja", "ko", "th", "lo", "km", "my", "ar", "he", "am"}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_MAY_BE_ROMAN = re.compile(r"\b[IVXivx]++(?:e|er|ème|eme)?\b")
_LARGEST = 10**13
_HALVES = {Decimal("0.5"), 6, 30, 50}  # of one, a year or a dozen, an hour, and in per cent
_QUARTERS = {Decimal("0.25"), Decimal("0.75"), 15, 25, 45, 75}


class _Idioms(NamedTuple):
    """What CLDR's rules leave out: beginnings of words, in lower case and without accents."""

    months: str  # twelve, between spaces
    half: str
    quarter: str
    numbers: dict[int, str]


_IDIOMS = {
    "en": _Idioms(
        r"jan feb mar(?:ch|\b) apr may\b jun jul aug sep oct nov dec",
        "half|halves|semi",
        "quarter",
        {
            0: r"no\b|none|not|nil|nul|midnight|negative|positive",
            1: r"an?\b|once|single|per\b|each|every|mono",
            2: r"twice|both|double|dual|pair|couple|twin|bi(?:nary|-)|multiple|more than (?:one|1)",
            3: "thrice|triple",
            8: "octal",
            10: "decimal|decade",
            12: "dozen|noon|midday|midnight",
            14: "fortnight|two weeks",
            15: "fortnight|two weeks",
            16: "hex",
            24: "midnight|(?:a|one|all|per) day|daily|the clock",
            100: "century|fully|complete|entire|total",
        },
    ),
    "de": _Idioms(
        "jan feb marz?|mrz apr mai jun jul aug sep okt nov dez",
        r"\w*halb|halfte",
        r"\w*viertel",
        {
            0: "kein|nicht|ohne|mitternacht|negativ|positiv",
            1: r"ein|pro\b|je",
            2: "beide|doppel|paar|zwo|binar",
            12: "dutzend|mittag|mitternacht",
            14: "zwei wochen",
            24: "mitternacht|um die uhr|taglich",
            100: "jahrhundert|voll",
        },
    ),
    "fr": _Idioms(
        r"janv fevr? mars avr mai\b juin juil aout sept oct nov dec",
        r"demi|moitie|mi-",
        "quart",
        {
            0: r"aucun|pas\b|nul|sans|minuit|negati|positi",
            1: r"seul|unique|par\b|chaque",
            2: "second|double|paire|couple|binaire|recto.verso",
            3: "tiers|triple",
            10: "dizaine|decennie",
            12: "midi|minuit",
            14: "quinzaine|deux semaines|quinze jours",
            24: "minuit|journee",
            100: "siecle|entiere|totale",
        },
    ),
    "es": _Idioms(
        "ene feb mar abr may jun jul ago sept?|set oct nov dic",
        "medi[oa]|mitad",
        "cuarto",
        {0: r"ning|no\b|sin\b|nul", 2: "amb[oa]s|doble|par", 12: "docena|mediodia|medianoche"},
    ),
    "pt": _Idioms(
        "jan fev mar abr mai jun jul ago set out nov dez",
        "mei[oa]|metade",
        "quarto",
        {0: r"nenhum|nao|sem\b|nul", 2: "amb[oa]s|dobro|dupl|par", 12: "duzia|meio-dia|meia-noite"},
    ),
    "it": _Idioms(
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "mezz[oa]|meta",
        "quart",
        {0: "nessun|non|senza|null", 1: "un", 2: "entramb|doppi|paio", 12: "dozzin|mezzog|mezzan"},
    ),
    "nl": _Idioms(
        "jan feb maart|mrt apr mei jun jul aug sep okt nov dec",
        r"\w*hal[fv]|helft",
        "kwart",
        {0: "geen|niet|zonder", 2: "beide|dubbel|paar", 12: "dozijn|middag|middernacht"},
    ),
}


class NumberWords:
    """Looks for numbers among a text's words. An answer is None where it cannot tell."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        self._folded = _fold(text)
        self._language = base_language(language)
        self._idioms = _IDIOMS.get(self._language)

    def has_number(self, value: Decimal) -> bool | None:
        whole, _, decimals = f"{value.normalize():f}".partition(".")
        if all(self.has_whole(int(part)) for part in (whole, decimals) if part):
            return True
        if self._has_idiom(value):
            return None if value in (0, 1) else True  # `a` and `not` are too common to be proof
        if self._idioms:
            return False
        if decimals:
            return None if decimals in ("5", "25", "75") else False
        if spelling_engines(self._language):
            # Articles, negation and dual forms stand for these, in ways that no rule lists.
            return None if value <= 2 else False
        return None if value <= 20 or len(whole.rstrip("0")) == 1 else False

    def has_month(self, month: int) -> bool | None:
        return self._has(self._idioms.months.split()[month - 1]) if self._idioms else None

    def has_minutes(self, minutes: int) -> bool | None:
        """Look for minutes past the hour, before the next, or either side of the half."""
        if any(
            self.has_number(Decimal(n)) for n in {minutes, 60 - minutes, abs(30 - minutes)} - {0}
        ):
            return True
        return None if minutes % 15 == 0 and not self._idioms else False

    def _has(self, beginnings: str) -> bool:
        return re.search(rf"\b(?:{beginnings})", self._folded) is not None

    def _has_idiom(self, value: Decimal) -> bool:
        if not (idioms := self._idioms):
            return False
        part = value - int(value) or value
        if value in idioms.numbers and self._has(idioms.numbers[int(value)]):
            return True
        return (part in _HALVES and self._has(idioms.half)) or (
            part in _QUARTERS and self._has(idioms.quarter)
        )

    def has_whole(self, value: int) -> bool:
        if 0 < value < 40 and _MAY_BE_ROMAN.search(self._text):
            roman = "x" * (value // 10) + _ROMAN_UNITS[value % 10]
            # A lone small letter is no numeral, and `I` is mostly the English pronoun.
            numeral = roman.upper() if len(roman) == 1 else f"(?i:{roman})"
            place = r"(?<=\w )" if roman == "i" else r"\b"
            if re.search(rf"{place}{numeral}(?:e|er|ème|eme)?\b", self._text):
                return True
        if value >= _LARGEST or not self._may_have(value):
            return False
        return any(
            not self._begins_longer(found.start(), value)
            for stems in _stems(self._language, value)
            if all(stem in self._folded for stem in stems)  # far cheaper than making the pattern
            for found in re.finditer(_pattern(stems, self._language), self._folded)
        )

    def _may_have(self, value: int) -> bool:
        """Spelling is slow, so first seek the last two digits, whose spellings stay cached."""
        if value < 100 or value % 100 == 0 or self._language in _JOINED:
            return True
        return any(stems[-1] in self._folded for stems in _stems(self._language, value % 100))

    def _begins_longer(self, at: int, value: int) -> bool:
        longer = _longer_numbers(self._language, value)
        ahead = self._folded[at : at + 40]
        pieces = ahead if self._language in _JOINED else _WORD.findall(ahead)
        return not longer.isdisjoint(itertools.accumulate(pieces))


def _fold(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    # Arabic spells a hundred in two ways, and may join "and" to the next word.
    return unicodedata.normalize("NFC", bare).replace("ماية", "مية").replace(" وع", " و ع")


def _pattern(stems: tuple[str, ...], language: str) -> str:
    """Match the parts of a number, with whatever endings and little words between them."""
    pattern = r"\w{0,3}[\s,-]{0,2}(?:\w{1,3}[\s-])?".join(map(re.escape, stems))
    if language in _JOINED:
        return pattern
    # A short word must end soon, or `ten` would be found in `tension`.
    return rf"(?<!\w){pattern}" + (r"(?!\w{4})" if len("".join(stems)) < 4 else "")


@functools.lru_cache(maxsize=4096)
def _stems(language: str, value: int) -> frozenset[tuple[str, ...]]:
    spellings = _spellings(language, value)
    if value >= 100:  # a hundred, hundertzehn
        ones = {parts[0] for parts in _spellings(language, 1)} | {"ein", "een"}
        spellings |= {parts[1:] for parts in spellings if len(parts) > 1 and parts[0] in ones}
    return frozenset(tuple(map(_stem, parts)) for parts in spellings)


def _stem(word: str) -> str:
    """Drop a last vowel, which inflection changes: `twenties`, `trentaine`, `ثلاث`."""
    if word.endswith(("ون", "ان")) and len(word) > 4:
        return word[:-2]
    return word[:-1] if len(word) > 4 - (word[-1] == "ة") and word[-1] in "aeiouysаеиоьяة" else word


@functools.lru_cache(maxsize=4096)
def _longer_numbers(language: str, value: int) -> frozenset[str]:
    """List numbers that begin as `value` does but are not it: `sixteen`, `six hundred`."""
    if not 0 < value < 100:
        return frozenset()
    own = {"".join(parts) for parts in _spellings(language, value)}
    others = {value + 10, value * 10} if value < 10 else set(range(value + 1, value + 10))
    return frozenset(
        spelling
        for other in others | {value * 100, value * 1000}
        for parts in _spellings(language, other)
        if (spelling := "".join(parts)) and not any(word.startswith(spelling) for word in own)
    )


@functools.lru_cache(maxsize=4096)
def _spellings(language: str, value: int) -> frozenset[tuple[str, ...]]:
    """Spell `value` in every gender and case, as a count, a rank and a year, cut into its parts."""
    texts: set[str] = set()
    for engine in spelling_engines(language):
        names = [name for name in engine.rulesets if name.startswith("spellout")]
        names = [name for name in names if not engine.rulesets[name].is_private]
        for name in names:
            try:
                options = FormatOptions.PRESERVE_SOFT_HYPENS
                texts.add(engine.format_number(value, ruleset_names=[name], options=options).text)
            except (RbnfError, RecursionError):  # not every set of rules covers every number
                continue
    spellings = (tuple(filter(None, map(_fold, _JOINTS.split(text)))) for text in texts)
    return frozenset(filter(None, spellings))


@functools.cache
def spelling_engines(language: str) -> list[RbnfEngine]:
    supported = RbnfEngine.get_supported_languages()
    names = _RULE_FILES.get(language, language).split()
    return [RbnfEngine.for_language(name) for name in names if name in supported]
