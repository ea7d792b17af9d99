"""What is not words in any format: addresses, paths, bullets, accelerators, code, names, emoji."""

import re
from collections.abc import Iterator

import regex

from manyways.text.patterns import lazy_pattern
from manyways.text.syntax.tokens import ALNUM, LETTERS, Kind, Token

_URL_CHAR = rf"[{ALNUM}\0!#-'*-/:;=?@\\^_~]"
_URL_REST = rf"(?:{_URL_CHAR}|\({_URL_CHAR}{{0,200}}+\))*(?<=[{ALNUM}\0/=#)])"
_URL = rf"""(?:[a-z][a-z0-9+.-]{{1,20}}+://|www\.|(?:mailto|tel|sms|urn|doi|data|geo|magnet):(?=[\w+?]))
    {_URL_REST}"""
_EMAIL = rf"@?[{ALNUM}\0_.+'-]{{1,64}}+@[{ALNUM}\0-]{{1,63}}+(?:\.[{ALNUM}-]{{1,63}}+)++"
_ADDRESS = lazy_pattern(
    re.compile,
    rf"""<(?:{_URL}|{_EMAIL})> | (?<![{ALNUM}]){_URL}
    | (?<![{ALNUM}\0_.+-])(?!'){_EMAIL}(?::[\w~]{_URL_REST})?""",
    re.VERBOSE,
)

_MARKER = re.compile(
    r"""^[ \t]*+(?P<marker>(?:(?:
          [-–—*+•◦▪▫‣⁃·●○■□►▸➤→✓✔]|>++|\#{1,6}|={1,6}|\*{2,5}|\[[ xX*]\]
        | \(?(?:\d{1,3}|[A-Za-zа-я]|[ivx]{2,5}|[IVX]{2,5})\) | \[\d{1,3}\]
        | (?:\d{1,2}(?:\.\d{1,2})*+|[a-hA-FI]|[ivx]{1,5}|[IVX]{2,5})\.
          (?!\s(?:\w\.|\d|Jan|Feb|März|Apr|Mai\b|Ju[nl]i|Aug|Sep|Okt|Nov|Dez))
        | \d{1,2}(?:\.\d{1,2}){2,5}+(?=\s++[A-Z])
        | \.\.\ [\w-]++::
        )[ \t]++|[①-⒛]\s*+|\[\*\]|[•・]){1,6}+)(?=\S)
    # The cells of a table, and the plural forms of Vue, Laravel and Symfony.
    | (?P<cell>(?:\|++\ ?|^(?=[\[\]]\d))(?:[\[\]]-?\w++,\ ?[\w*]++[\[\]]|\[\d++\])?)(?<=[|\[\] ])
    """,
    re.VERBOSE | re.MULTILINE,
)

_EXTENSIONS = """txt pdf png jpe?g gif svg webp ico csv tsv jsonl? x?html? xml ya?ml toml conf cfg
    ini log zip tar gz exe dll docx? xlsx? pptx? od[tsp] rtf py js ts css md rst sh bat java cpp php
    rb pot? mo xli?f tmx mp[34] wav sql db bak tmp iso deb rpm apk env lock"""
_DOMAINS = """com org net edu gov info biz io dev app ai co eu uk de fr es nl pl ru jp cn ch br ca
    au cz tv example local"""
_PART = rf"\.?[{ALNUM}\0_$~@+#*-]++(?:\.[{ALNUM}\0_*-]++)*+"
_LINKING_WORD = "(?:an?|and|or|to|in|into|on|at|as|is|of|the|for|from|with|und|oder|nach|et|ou)"


def _path(separator: str) -> str:
    """A name goes on after a space if it is in title case, or if more of the path follows."""
    capitalised = rf"(?:(?:and|of)\ (?=[A-Z][a-z]))?(?:[A-Z\d](?!:){_PART}|\(\w++\))"
    title = rf"(?=[A-Z]){_PART}(?:\ {capitalised}){{1,3}}"
    more = rf"\ (?!{_LINKING_WORD}\b){_PART}"
    ending = r"(?<!\.\w{4})(?<!\.\w{3})(?<!\.\w{2})"
    follows = separator if separator != "/" else rf"/(?:{_PART}/)*+[\w-]++\.\w"
    folder = rf"{_PART}{ending}(?:{more}){{1,3}}(?={follows})"
    file = rf"{_PART}{ending}\ (?!{_LINKING_WORD}\b)[{ALNUM}_-]++\.(?:{_any(_EXTENSIONS)})\b"
    name = rf"{folder}|{title}|{file}|{_PART}|\.\.?(?={separator})"
    return rf"(?:{separator}(?:{name}))++(?:{separator})?"


def _any(words: str) -> str:
    return "|".join(words.split())


_WINDOWS, _POSIX = _path(r"\\{1,2}+"), _path("/")
_HEX = "[0-9A-Fa-f]"
_LOCATION = lazy_pattern(
    re.compile,
    rf"""
      (?<=["'“„«])(?:[A-Za-z]:\\|\\\\|~?/(?=[\w.]++/))[^"'“”»\n\1]{{1,260}}+(?=["'“”»])
    | (?<![{ALNUM}\0_\\/.~@+-])(?:
          (?:[A-Za-z]:|\\(?=\\)|\.{{1,2}}|HK[A-Z_]++|\0++(?!\\[nrt])){_WINDOWS} | [A-Z]:\\
        | [{ALNUM}_-]++(?=\\(?![nrt])[\w -]{{1,60}}+[\\.]\w){_WINDOWS}
        | (?<![)\]<>\1])(?:~|\.{{1,2}}|[A-Z]:|\0++(?=/(?:[\w.-]++[/.]\w|\.\w|bin\b|lib\b)))?
          (?=/\.?[{LETTERS}\0_]){_POSIX}
        | (?:[{ALNUM}\0_-]++\.)++(?:{_any(_DOMAINS)})\b(?::\d++)?(?:/{_URL_REST}|/)?(?!\.\w)
        | (?:[{ALNUM}\0_.-]++/)*+(?:\*|[{ALNUM}\0_-]*+)(?:\.[{ALNUM}_-]++)*?
          (?:\.(?:{_any(_EXTENSIONS)})\b)++
        | \*\.\w++ | \.(?:git|bash|zsh|ht|ssh|config|profile)[a-z]*+
        | (?:\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?<!\.000)(?!\.?\d)|localhost)(?::\d++)?(?:/{_URL_REST})?
        | (?:{_HEX}{{1,4}}:){{5,7}}{_HEX}{{1,4}}
        | (?=[\w:]{{0,30}}\d)(?:{_HEX}{{1,4}}:){{1,6}}(?::{_HEX}{{1,4}}){{1,6}}\b | ::1\b
        | \+\d{{1,3}}(?:[ -]\(?\d{{1,8}}\)?){{2,5}}(?<=\d\d)(?<!\b000)            # a telephone
        | (?:(?:1[ -])?(?:\(\d{{3}}\)\ ?|\d{{3}}[.-])\d{{3}}[.-]\d{{4}}
            | (?<!\d[ ,])(?:\(0\d{{1,4}}\)|0\d{{2,4}})(?:[ -]\d{{3,8}}){{1,3}}(?<!\b000))(?![\d-])
        | 10\.\d{{4,9}}/{_URL_REST}                                                # a DOI
        | @[{LETTERS}_][{ALNUM}_]++(?:[./-][{ALNUM}_]++)*+
        | (?<!&)\#(?:[{LETTERS}_][{ALNUM}_]++|\d++(?![.,]\d)[{ALNUM}]*+)
    )""",
    re.VERBOSE,
)

_LONG_TOKEN = re.compile(rf"(?<![{ALNUM}])[{ALNUM}][{ALNUM}+/_-]{{6,}}+=*+")
_UUID = re.compile(rf"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}")
_CHANGE = re.compile(r"(?<=\d)[A-Za-z]|(?<=[A-Za-z])\d|(?<=[a-z])[A-Z](?![a-z]{2})")
_VOWEL = re.compile("[aeiouyAEIOUY]|[^\0-\x7f]")
_RARE = re.compile("q(?!u)|(?<![aeiouy])x|j[cfhqvwxz]|v[cfgpwxz]|w[cjvz]")
_LONGEST_WORD = 70  # letters; German's longest in real use has 63

_KEY = re.compile(
    r"""(?P<appended>[(（][&_~][A-Za-z0-9][)）])
    | (?<![\w&~\\=$%@?])(?<!\w\.)(?P<before>[^\W\d_]*+)(?P<sign>[&_~])(?P<after>[^\W_]++)
      (?![\w&~=@]|\.\w|\(\))""",
    re.VERBOSE,
)
_LABEL_WORDS = 12
# With no dictionary at hand, these tell `user_name` from `Heading ro_ws`.
_IDENTIFIER_PARTS = """api app args auth code config count data date db dir end error file flag get
    group has host id ids index info is item key keys len length level limit line list log max min
    mode model name names no num number object options page password path port root set size start
    string table text time token type url user value version"""
_PARTS = frozenset(_IDENTIFIER_PARTS.split())

_IDENTIFIER = re.compile(
    rf"""
      &lt;/?[\w-]{{1,40}}+/?&gt; | &\#?\w{{1,30}}+; | &&++
    | \\[A-Za-z]++(?=\0) | \\(?:u{_HEX}{{4}}|[nrtN]|[^\w\s])
    | \x1b\[[\d;]*+m | \ufffc | [{{}}] | </?[\w-]{{1,40}}+> | <!--(?s:.){{0,400}}?-->
    | (?<![{ALNUM}_-])(?:
          --[a-z][\w-]*+(?:\[=[\w-]++\]|=[\w\0-]++)? | -[A-Za-z](?![\w-])          # options
        | :[a-z][a-z0-9_+-]{{1,30}}+:(?![{ALNUM}])                                 # :smile:
        | (?<!\+)\+[^\s+\d][^\s+]{{0,80}}+\+(?![{ALNUM}+])                         # AsciiDoc
        | (?<![.:])(?:[A-Za-z_][A-Za-z0-9_]*+(?:\.|::))*+[A-Za-z0-9_]++\(\)
        | (?<![.:])[A-Za-z_]\w*+(?:::[A-Za-z_]\w*+)++
        | (?<!\.)[a-z]{{2,}}+(?:\.[a-z_]{{2,}}+){{2,}}+
        | (?<!\.)(?:[A-Za-z]++\.)*+[{ALNUM}]*+[_~]++[{ALNUM}_~]*+(?:\.[A-Za-z_]++)*+
    )""",
    re.VERBOSE,
)

_MODIFIERS = "Ctrl Control Strg Alt AltGr Shift Umschalt Maj Cmd Command Option Opt Win Meta Fn"
# With none of these, `a/b/c` is more often a choice, as in `cut/copy/paste`.
_FOLDERS = """src lib libs bin usr var opt tmp pkg cmd dist docs api node_modules origin refs assets
    static templates scripts tests utils config"""
_SEGMENT = "[A-Za-z0-9_-]{1,60}+"
_NAME = lazy_pattern(
    re.compile,
    rf"""(?<![{ALNUM}])(?:
      (?:(?i:{_any(_MODIFIERS)})\ ?\+\ ?|(?i:Ctrl|Strg|Cmd)-){{1,4}}
      (?:[A-Z][A-Za-z0-9]*+(?:\ (?:Up|Down|Arrow)\b)?|[a-z0-9]|[^\w\s\0\1])
    | (?<![/_-])(?=(?:{_SEGMENT}/){{0,8}}(?:{_any(_FOLDERS)})\b)(?:{_SEGMENT}/)++(?:{_SEGMENT})?
    | [A-Z]{{1,4}}&[A-Z]{{1,4}}s? | [A-Za-z]++\+\+\d*+ | [A-Z][A-Za-z]*+\+ | [A-GJ]\#    # AT&T, C++
    | (?:[A-Z]++)?\.NET | (?<!\.)[a-z]{{3,}}+\.[a-z][A-Za-z]{{2,}}+                 # theme.inherit
    # YouTube and getUserName, but not McDonald, kWh or the German LehrerInnen.
    | (?![kmdp][A-Z][a-z]?\b)(?:[a-z]++|[A-Z]++[a-z]{{2,}}+)(?:[A-Z][a-z0-9]*+)++(?<!Innen)(?<!erIn)
    | [A-Za-z]{{1,4}}+\d[A-Za-z0-9]*+(?:\.\d++)*+(?!,\d)                            # F5, v1.2
    # A number with separators is left to be written as the target language does.
    | (?<![$£€¥/])(?<!\d[.,:])(?:
          \d{{1,4}}[A-Z] | \d++\+ | \d['′’]\ ?\d\d?(?:["″”]|'')                    # 12B, 5+, 5'11"
        | (?:\d\d?\ )?\d\d?/\d\d?(?![/.,]\d) | (?<![<>=-])[<>≤≥]=?\ ?\d++(?![.,:\ ]\d)%?)
    )(?![{ALNUM}])""",
    re.VERBOSE,
)
_EMOJI = regex.compile(
    r"(?:[\d#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}]"
    r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++"
)


def scan_addresses(text: str) -> Iterator[Token]:
    """Find URLs and e-mail addresses."""
    return _tokens(_ADDRESS, text, "address")


def scan_markers(text: str) -> Iterator[Token]:
    """Find what starts an item, a heading or a quotation, and what parts a table's cells."""
    for found in _MARKER.finditer(text):
        if found[0]:
            yield Token(found.span("marker" if found["marker"] else "cell"), "marker")


def scan_locations(text: str) -> Iterator[Token]:
    """Find paths, files, hosts, telephone numbers, handles and hashtags."""
    return _tokens(_LOCATION, text, "literal")


def scan_opaque_tokens(text: str) -> Iterator[Token]:
    """Find hashes, keys and other runs of letters that no language has."""
    for found in _LONG_TOKEN.finditer(text):
        if _UUID.search(found[0]) or _is_opaque(found[0]):
            yield Token(found.span(), "literal")


def _is_opaque(token: str) -> bool:
    longest = max(re.split("[+/_-]", token), key=len)
    if len(longest) > _LONGEST_WORD:
        return True
    if len(longest) >= 7 and len(_CHANGE.findall(longest)) >= 3:
        return True
    if len(longest) < 24:
        return False
    return len(_VOWEL.findall(longest)) < len(longest) / 7 or len(_RARE.findall(longest)) >= 2


def scan_accelerators(text: str) -> Iterator[Token]:
    """Find what marks a menu item's key, in `C&ontinue`, `_File`, `~Save` or `開く(&O)`."""
    is_label = _is_label(text)
    for found in _KEY.finditer(text):
        if found["appended"]:
            yield Token(found.span(), "key")
        elif _is_key(found, is_label):
            yield Token(found.span("sign"), "key")


def _is_label(text: str) -> bool:
    """Tell whether the text could be a control's label, which has one key."""
    is_sentence = text.endswith((".", "!", "?")) and not text.endswith("...")
    looks_like_one = not next(filter(str.isalpha, text), "").islower() or text.endswith(":")
    is_short = len(text.split(maxsplit=_LABEL_WORDS)) <= _LABEL_WORDS
    return looks_like_one and is_short and not is_sentence and text.count("_") <= 1


def _is_key(word: re.Match[str], is_label: bool) -> bool:
    before, sign, after = word["before"], word["sign"], word["after"]
    text, (start, end) = word.string, word.span()
    if sign == "&":  # but not &amp;, R&D, Tom&Jerry or a sentence's rock&roll
        is_inside = after[0].islower() and (is_label or before.istitle() or len(before) < 3)
        return not text.startswith(";", end) and (not before or is_inside)
    if sign == "~":  # but not ~5 minutes
        return not after[0].isdigit()
    if not before:
        return len(after) <= 4 if after.isupper() else is_label or after[0].isalpha()  # not _POSIX
    if (before + after).isupper():
        return is_label and len(before + after) <= 4  # HT_ML, but not MAX_SIZE
    if not after.isalpha() or (text[start - 1 : start] in "'\"“„«<" and start > 0):
        return False
    if before[0].isupper():
        return after[0].islower() or is_label
    if min(len(before), len(after)) == 1:
        return is_label or (text[0].isupper() and after not in _PARTS)
    is_identifier = (after in _PARTS and len(after) > 2) or after == "id"
    return is_label and not is_identifier and not (before in _PARTS and len(after) > 3)


def scan_identifiers(text: str) -> Iterator[Token]:
    """Find options, entities, escapes and names from code."""
    return _tokens(_IDENTIFIER, text, "literal")


def scan_names(text: str) -> Iterator[Token]:
    """Find what a model cannot spell: shortcuts, `AT&T`, `C++`, `A4`, `YouTube`, `3/4` and `<5`."""
    return _tokens(_NAME, text, "name")


def scan_emoji(text: str) -> Iterator[Token]:
    for found in _EMOJI.finditer(text):
        yield Token(found.span(), "emoji")


def _tokens(pattern: re.Pattern[str], text: str, kind: Kind) -> Iterator[Token]:
    return (Token(found.span(), kind) for found in pattern.finditer(text))
