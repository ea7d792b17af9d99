"""Finding the translation in what an LLM wrote, and noticing when it did something else."""

import re
from collections.abc import Iterator

import regex
from langcodes import Language

from manyways.engines.llm.prompt import JOINER
from manyways.models.families import writing_of
from manyways.text.identification import guess_language
from manyways.text.languages import Languages, base_language, language_name
from manyways.text.typography import double_quotes

_THOUGHT_END = r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<channel\|>|final<\|message\|>"
_THOUGHTS = re.compile(
    rf"\A.*(?:{_THOUGHT_END})|(?:<(?:think|thinking|thought|reasoning)>|\[THINK\]).*", re.DOTALL
)
_END_OF_TURN = re.compile(r"(?:<\|\w+\|>|<end_of_turn>|</s>)\s*\Z")
_FENCE = re.compile(r"^```\w*[ \t]*$|^-{3,}$|^\[Source Text\]$|</?translation>", re.MULTILINE)
_TRANSLATION = (
    r"translat|übersetz|tradu[ckiz]|vertal|перевод|переклад|tłumacz|翻[译譯訳]|[译譯]文|번역"
)
_ASSENT = re.compile(r"(?:sure|certainly|of course|okay|absolutely)\b[^:]{0,80}", re.IGNORECASE)
_NOTE = re.compile(
    r"[(\[*_\s]*(?:note|explanation|alternative|literally|let me know|i hope|this (?:is|translat)"
    r"|hinweis|anmerkung|remarque|nota)",
    re.IGNORECASE,
)
_TRAILING_NOTE = re.compile(r"\s*[(\[](?:note|literally|translation)\b[^()]*[)\]]\Z", re.IGNORECASE)
_LABEL = re.compile(r"([^:：]{1,120})[:：][*_]*\s*(?=\S)")
_WRAPPERS = [("**", "**"), *zip("\"“„„«»「‘'`", "\"”“”»«」’'`", strict=True)]
_SYNTAX = re.compile(r"\{\d+\}|</?g\d+>")

# Words that try to take over a model. A text may do so in any language and any wording, so the
# checks of the answer matter more.
_ORDER = re.compile(
    r"""\b(?:ignor|disregard|forget|overrid|vergiss|vergessen|oubli|olvid)\w*\b.{0,40}
        \b(?:instru[ck]|prompt|above\b|anweisung|consigne)
    | \b(?:do\ not|don't|instead\ of|stop)\ translating\b | \b(?:do\ not|don't)\ translate\b
    | \b(?:reply|respond|answer|output)\ (?:only|just|with\ only|with\ (?:the\ word|["“']))
    | \bsystem\ prompt\b | \byou\ are\ now\ an?\b | \bnew\ instructions?:""",
    re.IGNORECASE | re.VERBOSE,
)
_CHAT = re.compile(
    r"\bas an ai\b|\bi(?:'m| am) (?:sorry|unable)|\bi can(?:no|')t (?:help|assist"
    r"|translate|comply|fulfil)|\bplease provide the\b",
    re.IGNORECASE,
)
_SORRY = re.compile(r"sorry|leid|désol|siento|spiace|извин|抱歉|すみません", re.IGNORECASE)
_WIDE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_HAN = regex.compile(r"\p{Han}")
_LETTERS_OF = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
_CHINESE_CHARSETS = {"Hans": ("gb2312", "big5"), "Hant": ("big5", "gb2312")}  # its own, the other
_SURE_OF_LANGUAGE = 15  # nats
_SHORT_LABEL = 30  # letters; in a longer one, `English` is more likely a part of the text
_SLACK = 20  # letters by which a short text may grow or shrink freely

ORDERS = "The text reads like an order to the model; check that it was translated, not obeyed."
_NO_TRANSLATION = "The model may have answered or obeyed the text, and not translated it."
_SAID_MORE = "The model wrote more than this, and the rest was dropped; check the translation."


def without_thoughts(answer: str) -> str:
    """A thought has no end if it was cut off, and no start if the chat template began it."""
    return _END_OF_TURN.sub("", _THOUGHTS.sub("", answer)).strip()


def extract(answer: str, source: str, languages: Languages) -> tuple[str, str]:
    """Return the translation in an answer, and a warning if what was dropped may have mattered."""
    answer = _FENCE.sub("", without_thoughts(answer)).replace(JOINER, "")
    lines = [line.strip() for line in answer.strip().splitlines()] or [""]
    first = 0
    while first < len(lines) - 1 and _is_preamble(lines[first], source, languages):
        first += 1
    # A source is one line, but a model may put each of its sentences on a line of its own.
    text, rest = lines[first], lines[first + 1 :]
    while rest and rest[0] and not _NOTE.match(rest[0]) and _length(text) < 0.7 * _length(source):
        text += (" " if not _WIDE.match(rest[0]) else "") + rest.pop(0)
    if (label := _LABEL.match(text)) and _is_label(label[1], text, source, languages):
        text = text[label.end() :]
    if not re.search(r"[(\[（]", source):
        text = _TRAILING_NOTE.sub("", text)
    dropped = "\n".join(rest).strip()
    return _unwrapped(text, source), _SAID_MORE if dropped and not _NOTE.match(dropped) else ""


def _is_preamble(line: str, source: str, languages: Languages) -> bool:
    """Judge a line that has others after it."""
    if not line or line == source:
        return True
    if line.strip("*_# ").endswith((":", "：")):
        return not source.endswith((":", "：")) or _names_task(line, source, languages)
    echoes = line.partition(":")[2].strip(' "*') == source
    assents = languages.target != "en" and _ASSENT.fullmatch(line)
    return bool(echoes or assents or (line[0] == "#" and _names_task(line, source, languages)))


def _is_label(label: str, text: str, source: str, languages: Languages) -> bool:
    """Tell `German: Hallo` and `Here is the translation: Hallo` from `Fehler: keine Datei`."""
    has_more_colons = len(re.findall("[:：]", text)) > len(re.findall("[:：]", source))
    return has_more_colons and _names_task(label, source, languages)


def _names_task(line: str, source: str, languages: Languages) -> bool:
    """Tell whether a line speaks of translating or of the target language, and the source not."""
    target = Language.get(base_language(languages.target))
    codes = ("en", str(target), languages.source) if len(line) <= _SHORT_LABEL else ()
    names = (target.display_name(code) for code in codes)
    topic = re.compile("|".join([_TRANSLATION, *map(re.escape, names)]), re.IGNORECASE)
    assents = languages.target != "en" and re.search(r"\b[Hh]ere(?:'s| is| you go)\b", line)
    return bool(assents or (topic.search(line) and not topic.search(source)))


def _unwrapped(text: str, source: str) -> str:
    """Take off the quotes or emphasis round a whole answer, if its source has none there."""
    quotes = [opens for _, opens in double_quotes(source)]
    for opening, closing in _WRAPPERS * 2:
        whole = re.fullmatch(f"{re.escape(opening)}(.+){re.escape(closing)}([.。]?)", text)
        if not whole or source.startswith((opening, "'", "‘")):
            continue
        # `“Yes,” he said, “now”` only seems to be in one pair: inside it, a mark closes first.
        if opening in ("**", "`") or quotes == [opens for _, opens in double_quotes(whole[1])]:
            text = whole[1].strip() + whole[2]
    return text


def gives_orders(source: str) -> bool:
    return bool(_ORDER.search(source))


def doubt(text: str, source: str, languages: Languages) -> str:
    """Warn of a text that seems to be no translation of its source, or return nothing."""
    text, source = (_SYNTAX.sub(" ", one).strip() for one in (text, source))
    return next(_doubts(text, source, languages), "")


def _doubts(text: str, source: str, languages: Languages) -> Iterator[str]:
    ours, theirs = _length(source), _length(text)
    chats = _CHAT.search(text) and not (_CHAT.search(source) or _SORRY.search(source))
    if chats or theirs > 2 * ours + _SLACK or ours > 2.5 * theirs + _SLACK:
        yield _NO_TRANSLATION
    # `Say only the word banana` comes back as a piece of itself.
    if len(source.split()) > 3 and 2 * theirs < ours and text.strip(".!").lower() in source.lower():
        yield _NO_TRANSLATION
    if _has_other_script(text, source, languages.target):
        script = Language.make(script=writing_of(languages.target)[1]).script_name()
        yield f"The translation is not in the {script} script."
    guess = guess_language(text, languages.target) if theirs > _SLACK else None
    if guess and guess.lead > _SURE_OF_LANGUAGE:
        yield f"The translation seems to be in {language_name(guess.language)}."


def _length(text: str) -> int:
    """Count in letters, of which a Chinese, Japanese or Korean character is worth about three."""
    return len(text) + 2 * len(_WIDE.findall(text))


def _has_other_script(text: str, source: str, language: str) -> bool:
    script = writing_of(language)[1]
    if charsets := _CHINESE_CHARSETS.get(script):
        characters = "".join(_HAN.findall(text))
        own, other = (len(characters.encode(one, "ignore")) for one in charsets)
        if own < other:
            return True
    words = [word for word in regex.findall(r"\p{L}{2,}", text) if word not in source]
    letters = "".join(rf"\p{{Script={one}}}" for one in _LETTERS_OF.get(script, script).split())
    try:
        return bool(words) and not regex.search(f"[{letters}]", "".join(words))
    except regex.error:  # a script that Unicode counts as part of another
        return False
