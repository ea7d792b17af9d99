"""What the heading of a column, or a key of JSONL, names: a side or a language."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Sequence

from langcodes import Language

from manyways.text.languages import (
    Languages,
    is_code,
    language_name,
    language_of,
    matches,
    names_language,
)

# Words for the two sides. Where a table has several, the earlier one is taken.
_SOURCE = """source src original term msgid input orig
    quelle quell ausgang ausgangs bron origineel oorspronkelijke käll källa kilde originale
    origine originel origen fuente fonte origem partida partenza départ sorgente font sursă
    źródło źródłowy oryginał oryginalny zdroj zdrojový výchozí izvor izvorni izvornik izvirnik
    lähde alkuperäinen forrás eredeti kaynak orijinal lähte originalas oriģināls sumber asli nguồn
    gốc источник оригинал исходный исходник джерело оригінал вихідний източник изходен извор
    πηγή πρωτότυπο המקור מקור المصدر مصدر الأصل الأصلي مبدأ منبع اصلی स्रोत मूल ต้นฉบับ ต้นทาง
    原文 源 原 源文 来源 來源 原始 ソース 翻訳元 원문 원본 소스 출발
    default master base neutral untranslated"""
_TARGET = """target tgt trg translation translated translations msgstr output
    übersetzung uebersetzung übersetzt übersetzter ziel vertaling vertaalde doel översättning
    oversættelse oversettelse mål traduction traduit cible arrivée traducción traducido destino
    llegada tradução traduzido alvo chegada traduzione tradotto destinazione arrivo traducció
    traducere țintă tłumaczenie przekład docelowy cel překlad preklad cílový cieľový cíl prijevod
    prevod ciljni käännös kohde fordítás çeviri hedef tõlge siht vertimas tulkojums terjemahan
    sasaran dịch đích перевод целевой переклад цільовий превод целеви μετάφραση στόχος תרגום
    התרגום יעד الترجمة ترجمة الهدف المترجم ترجمه مقصد अनुवाद लक्ष्य คำแปล ปลายทาง
    译文 譯文 翻译 翻譯 目标 目標 訳文 翻訳 訳 訳語 ターゲット 翻訳先 번역 번역문 대상 도착
    localized localised localization localisation lokalisiert lokalisierung localisé localizado"""
# Words that may stand beside those, as in `Texte source` or `Zieltext`. Alone, they head sources.
_TEXT = """text term segment sentence string word phrase texts terms segments sentences strings
    begriff benennung satz wort texte terme mot texto término termo palabra frase testo termine
    tekst teksti szöveg metin teks bản текст термин термін κείμενο טקסט النص متن पाठ
    文本 术语 術語 用語 テキスト 텍스트 용어"""
_CONTENT = "value content message copy label wording"  # only beside those
_LANGUAGE = """language sprache taal språk sprog langue idioma lengua lingua limba język jazyk jezik
    kieli nyelv dil keel bahasa язык мова език γλώσσα اللغة زبان भाषा 语言 語言 言語 언어"""
# The languages in which a heading may name another, as `Anglais` does.
_SPOKEN = """de fr es it pt nl ru zh zh-Hant ja ko pl cs sv da nb fi tr uk hu ro el bg sk sl hr sr
    ca et lv lt he ar fa hi th vi id"""

# Headings that could be anything in a wider table, but name the sides in one of two columns.
_FIRST = "from before old key prompt front l1 lang1 language1 sentence1 text1"
_SECOND = """to after new value completion back l2 lang2 language2 sentence2 text2
    reference ref referencetranslation hypothesis hyp mt machinetranslation postedit"""

_NOUN = "(?:text|term|segment|sentence|string|value|content|message|copy)s?"
_ROLE = "source|src|original|term|target|tgt|trg|translation|translated|default|master|base"
_NAMED = re.compile(rf"(.+?)[\s_-]+{_NOUN}", re.IGNORECASE)  # Source text
_QUALIFIED = re.compile(r"([^()\[\]]+)[(\[](.+)[)\]]")  # Source (en-US)
_BESIDE_ROLE = re.compile(  # Target DE, text_de, German translation
    rf"(?:{_ROLE}|{_NOUN}|lang)[\s_:.-]+(.+)|(.+?)[\s_:.-]+(?:{_ROLE})", re.IGNORECASE
)
_LINKS = {"de", "di", "d", "du"}  # texto de origen
_JARGON = ("MT", "HT", "ST", "TT")  # machine and human translation, source and target text
_NUMBERING = ("id", "no")  # seldom Indonesian or Norwegian
_LONGEST = 40  # characters; longer cells are sentences


def find_sides(
    labels: Sequence[str], languages: Languages | None, *, has_codes: bool = True
) -> tuple[int, int] | None:
    """Return the places of the labels that name source and target.

    Languages come before roles: beside `en` and `de`, `source` says where a pair came from.
    In a wide table that `has_codes`, or may have, `Source language` heads a column of those.
    """
    labels = list(map(_core_label, labels))
    ranks = [_rank(label, len(labels) == 2 or not has_codes) for label in labels]
    ranked = sorted((rank, at) for at, rank in enumerate(ranks) if rank)
    by_role = [[at for (side, _), at in ranked if side == wanted] for wanted in (0, 1)]
    if languages:
        by_language = [_places(labels, code, languages) for code in languages]
        mixed = [one + other for one, other in zip(by_language, by_role, strict=True)]
    else:  # `English` beside `Translation`
        named = [at for at in language_places(labels) if labels[at].lower() not in _NUMBERING]
        stated = [[at for at in places if not _is_noun(labels[at])] for places in by_role]
        by_language, mixed = [[], []], [one or named * (len(named) == 1) for one in stated]
    options = (sides for way in (by_language, by_role, mixed) for sides in itertools.product(*way))
    return next(((source, target) for source, target in options if source != target), None)


def heads_two_columns(first: str, second: str, languages: Languages | None) -> bool:
    """Tell whether two cells that `find_sides` does not know are a header all the same.

    Whatever stands beside it, `German` or `Translation` is no German text.
    """
    names = ["".join(words_of(label)) for label in (first, second)]
    rank = _rank(_core_label(first), True)
    if (names[0] in _FIRST.split() or (rank and rank[0] == 0)) and names[1] in _SECOND.split():
        return True
    is_label = not (_code(first) or _is_sentence(first) or names[0] == names[1])
    if not (languages and is_label) or matches("en", languages.target):
        return False
    code = _language(label := _core_label(second)) or "und"
    is_english = language_name(code.partition("-")[0]) in label.split()
    is_regional = "-" in code and label.replace("_", "-") == code
    names_target = (is_english or is_regional) and matches(languages.target, code)
    return names_target or names[1] == "translation"


def languages_of(labels: Sequence[str]) -> list[str]:
    """Return the codes of the languages in a row that may or may not be a header."""
    labels = list(map(_core_label, labels))
    # Capitals are codes only beside English: NA and ND are text, though both are codes too.
    has_english = any(matches("en", label) for label in labels)
    if len(labels) > 2 and labels[0].lower() in _NUMBERING:
        del labels[0]
    codes = list(filter(None, map(_language, labels)))
    return list(filter(None, map(_code, labels))) if has_english and len(codes) < 2 else codes


def language_places(header: Sequence[str]) -> list[int]:
    return [
        at
        for at, label in enumerate(map(_core_label, header))
        if label not in _JARGON and (at, label.lower()) != (0, "no") and _code(label)
    ]


def words_of(label: str) -> list[str]:
    """Split `String ID` or `stringId` into words, without case or accents."""
    letters = unicodedata.normalize("NFKD", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if unicodedata.category(c)[0] != "M"))


@functools.cache
def _vocabulary(words: str) -> list[str]:
    return words_of(words)


def _is_sentence(label: str) -> bool:
    return len(label) > _LONGEST or label.endswith((".", "!", "?"))


def _is_noun(label: str) -> bool:
    return "".join(words_of(label)) in _vocabulary(_TEXT)


@functools.lru_cache(maxsize=1024)
def _rank(label: str, with_language: bool) -> tuple[int, int] | None:
    """Return the side that a label names, 0 or 1, and a number that is lower for a surer name."""
    if _is_sentence(label):
        return None
    name = "".join(word for word in words_of(label) if word not in _LINKS)
    nouns = ["", *_vocabulary(_TEXT), *_vocabulary(_CONTENT)]
    for noun in nouns + (_vocabulary(_LANGUAGE) if with_language else []):
        for side, roles in enumerate(map(_vocabulary, (_SOURCE, _TARGET))):
            for role in {name.removeprefix(noun), name.removesuffix(noun)}.intersection(roles):
                return side, roles.index(role) + 1000 * (noun not in nouns)
    return (0, 2000) if _is_noun(label) else None


def _core_label(label: str) -> str:
    """Return `en` for `Source (en)` or `Source EN`, and `Source` for `Source (old)`."""
    if len(label := unicodedata.normalize("NFKC", label).strip().rstrip(":* ")) > _LONGEST:
        return label
    if parts := _QUALIFIED.fullmatch(label):
        name, remark = _without_noun(parts[1].strip()), parts[2].strip()
        if _rank(name, True):
            return (remark not in _JARGON and _code(remark)) or name
        return name if _rank(remark, True) else f"{name} ({remark})"  # English (master)
    if parts := _BESIDE_ROLE.fullmatch(label := _without_noun(label)):
        rest = parts[1] or parts[2]
        is_word = rest.lower() in _NUMBERING or (len(rest) == 2 and rest.istitle())  # My, In
        if rest not in _JARGON and not is_word:
            return _code(rest) or label
    first, _, rest = label.partition(" ")  # Übersetzung DE
    is_code_beside_role = (
        rest.isupper() and rest not in (*_JARGON, "ID", "NO") and _rank(first, True)
    )
    return (_code(rest) or label) if is_code_beside_role else label


def _without_noun(label: str) -> str:
    return named[1] if (named := _NAMED.fullmatch(label)) else label


def _code(label: str) -> str | None:
    return _language(label) or _language(label.lower())


@functools.lru_cache(maxsize=1024)
def _language(label: str) -> str | None:
    """Return the code for `de-AT` or `German`, and also for `Allemand` or `Austrian German`."""
    if len(label) > _LONGEST:
        return None
    if code := language_of(label):
        return code
    try:
        found = Language.find(label)
    except LookupError:
        return None
    if not is_code(code := found.to_tag()):
        return None
    is_variety = "-" in code and language_name(str(found.language)) in label.split()
    return code if is_variety or names_language(label, code, _SPOKEN.split()) else None


def _places(labels: Sequence[str], code: str, languages: Languages) -> list[int]:
    """The exact code is the best match, except a leading `id`."""
    found = [
        at
        for at, label in enumerate(labels)
        if names_language(label, code, languages) or matches(code, _language(label) or "und")
    ]
    plain = [label.lower() for label in labels]
    return sorted(found, key=lambda at: ((at, plain[at]) == (0, "id"), plain[at] != code.lower()))
