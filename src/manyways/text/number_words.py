"""Words for numbers that CLDR's spelling rules leave out. All are regular expressions."""

from typing import NamedTuple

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


class Lexicon(NamedTuple):
    """Beginnings of words, in small letters and without accents."""

    months: str  # twelve, between spaces
    half: str
    quarter: str
    numbers: dict[int, str]


LEXICONS = {
    "en": Lexicon(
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
    "de": Lexicon(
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
    "fr": Lexicon(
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
    "es": Lexicon(
        "ene feb mar abr may jun jul ago sept?|set oct nov dic",
        "medi[oa]|mitad",
        "cuarto",
        {0: r"ning|no\b|sin\b|nul", 2: "amb[oa]s|doble|par", 12: "docena|mediodia|medianoche"},
    ),
    "pt": Lexicon(
        "jan fev mar abr mai jun jul ago set out nov dez",
        "mei[oa]|metade",
        "quarto",
        {0: r"nenhum|nao|sem\b|nul", 2: "amb[oa]s|dobro|dupl|par", 12: "duzia|meio-dia|meia-noite"},
    ),
    "it": Lexicon(
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "mezz[oa]|meta",
        "quart",
        {0: "nessun|non|senza|null", 1: "un", 2: "entramb|doppi|paio", 12: "dozzin|mezzog|mezzan"},
    ),
    "nl": Lexicon(
        "jan feb maart|mrt apr mei jun jul aug sep okt nov dec",
        r"\w*hal[fv]|helft",
        "kwart",
        {0: "geen|niet|zonder", 2: "beide|dubbel|paar", 12: "dozijn|middag|middernacht"},
    ),
}
