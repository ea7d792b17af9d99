"""Comparing the placeholders, markup and inline codes of a pair's sides."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from manyways.formats.units import Pair
from manyways.rules.findings import Fault, difference
from manyways.text.languages import Languages
from manyways.text.prose import find_placeholders
from manyways.text.syntax import Token, find_markup

_DATE_FORMAT = re.compile(
    r"%[-_0^EO]?[YyHIMBk](?![A-Za-z0-9])|%[-_]?[abml]\W{1,2}%|%[-_]?[de]\W{1,2}%b\b"
)
_COUNT = re.compile(
    r"%(?:\(.*\))?(?:[hljzt]*[dun]|<PRI.*)|.*(?:count|num|total|\bn\b).*", re.IGNORECASE
)
_NUMBERED_WIDTH = re.compile(r"\*\d\d?\$")
_QT = re.compile(r"%[1-9](?![\d$])")
_DOLLARS = re.compile(
    r"\d\s?\$(?!\d)|US\$|USD|d[oó]ll?[aá]|доллар|ドル|美元|달러|دولار|डॉलर", re.IGNORECASE
)
_QUOTE = r"""[`"'“”„‘’‚«»‹›「」『』]\s?"""
_OPENS_SYNTAX = re.compile("[%{}]")
_USAGE_LINE = re.compile(r"%s \[[A-Za-z]++\]\.\.\.")  # as `%s [OPTION]... {script}`
_ALTERNATIVES = re.compile(r"\{[a-z][\w()]*+(?!,(?:number|date|time),)(?:,[a-z]++){2,}+\}")
_MOST_SOUGHT = 40  # each search is a pass over the other side, so this keeps time linear

Leftovers = tuple[list[Token], list[Token]]  # of the source, and of the target


def compare_markup(pair: Pair, languages: Languages) -> Fault | None:
    """Mark the tokens at fault. An inline code is not in the text, so it has no span."""
    source, target = find_markup(pair.source), find_markup(pair.target)
    missing, added = _odd_tokens(pair, source, target) if source or target else ([], [])
    codes = [sorted(code.name for code in side) for side in (pair.source_codes, pair.target_codes)]
    if not (missing or added) and codes[0] == codes[1]:
        return None
    if not (missing or added):
        return Fault("An inline code was changed, dropped or added.")
    if unclosed := next(filter(_is_unclosed, added), None):
        message = (
            f"The choice by {unclosed.name[1:]} is not closed. A brace is missing or misplaced."
        )
        return Fault(message, target_spans=(unclosed.span,))
    fault = difference(pair, [token.span for token in missing], [token.span for token in added])
    return fault._replace(severity="warning") if _is_only_stress(pair, missing, added) else fault


def _is_unclosed(token: Token) -> bool:
    return token.kind == "frame" and bool(re.fullmatch(r"\{[^{}]++", token.name))


def _is_only_stress(pair: Pair, missing: list[Token], added: list[Token]) -> bool:
    """Plain text has `*this*` for stress too, which a language may show in its own way."""
    marks = {pair.source[slice(*token.span)] for token in missing}
    return not added and marks == {"*"} and "*" not in pair.target


def find_made_up_syntax(pair: Pair, languages: Languages) -> Fault | None:
    """Find more placeholders or braces in the target than its source has."""
    if (syntax := _format_syntax(pair.target)) and syntax - _format_syntax(pair.source):
        return Fault("A placeholder or brace was added, which may break the text's formatting.")
    return None


def find_lost_protected(pair: Pair, languages: Languages) -> Fault | None:
    """Text that a file marks as not for translation must survive, as a placeholder must."""
    lost, added = [], []
    for pattern in map(_pattern_of, pair.protected):
        source, target = re.search(pattern, pair.source), re.search(pattern, pair.target)
        if source and not target:
            lost.append(source.span())
        elif target and not source:
            added.append(target.span())
    return difference(pair, lost, added) if lost or added else None


def without_protected(pair: Pair) -> Pair:
    """Blank out the protected text that both sides have: it is right that it is a copy."""
    for text in pair.protected:
        pattern = re.compile(rf"(?<![0-9A-Za-z]){_pattern_of(text)}(?![0-9A-Za-z])")
        if pattern.search(pair.source) and pattern.search(pair.target):
            source, target = (
                pattern.sub(lambda found: " " * len(found[0]), side)
                for side in (pair.source, pair.target)
            )
            pair = replace(pair, source=source, target=target)
    return pair


def _pattern_of(text: str) -> str:
    """An editor may wrap the two sides differently, or add no-break spaces."""
    return r"\s+".join(map(re.escape, text.split()))


def _format_syntax(text: str) -> Counter[str]:
    """Count what a formatting function would act on."""
    if not _OPENS_SYNTAX.search(text):
        return Counter()
    braces = Counter(char for char in text if char in "{}")
    return braces + Counter(found.name for found in find_placeholders(text))


def _odd_tokens(pair: Pair, source: list[Token], target: list[Token]) -> Leftovers:
    missing, added = _odd_placeholders(pair, _placeholders(source), _placeholders(target))
    missing = [token for token in missing if not _is_usage(token, pair.source, pair)]
    added = [token for token in added if not _is_usage(token, pair.target, pair)]
    ours, theirs = _markup(source), _markup(target)
    # A message has as many branches as its language has plural forms.
    has_branches = "|" in pair.source or any(token.kind == "frame" for token in source)
    odd = _absent if has_branches else _surplus
    missing += [*odd(ours, theirs), *_lost_code(pair, source)]
    # Emphasis that a translator adds breaks nothing, nor does the `|FILE|` of `|FILE|read it`.
    added += [
        token
        for token in odd(theirs, ours)
        if token.name.strip("*~") and not (token.name[0] == "|" and token.name in pair.source)
    ]
    return _with_partners(missing, source), _with_partners(added, target)


def _is_usage(token: Token, text: str, pair: Pair) -> bool:
    """Tell the notation of a command's help, which is translated: `{ascii,ibm,mac}`, `[:PATH]`."""
    start, end = token.span
    if text[start] == ":":
        return text[start - 1 : start] == "[" and token.name.isupper() and "[:" in pair.target
    return text[start] == "{" and bool(
        _ALTERNATIVES.fullmatch(text, start, end) or _is_usage_line(pair.source)
    )


@functools.lru_cache(maxsize=1)  # it is asked for each token of a pair
def _is_usage_line(source: str) -> bool:
    return bool(_USAGE_LINE.search(source))


def _placeholders(tokens: Sequence[Token]) -> list[Token]:
    return [one for one in tokens if one.name and one.kind in ("placeholder", "frame")]


def _markup(tokens: Sequence[Token]) -> list[Token]:
    return [one for one in tokens if one.name and one.kind in ("tag", "open", "close", "element")]


def _with_partners(odd: list[Token], tokens: Sequence[Token]) -> list[Token]:
    """Only one end of a link or of emphasis is compared, but both are marked."""
    openings = {token.opening for token in odd} - {None}
    return [*odd, *(token for token in tokens if token.opening in openings)]


def _lost_code(pair: Pair, source: Sequence[Token]) -> list[Token]:
    """Code must be copied. In a program's messages backticks are mere quotes, so any will do."""
    lost = []
    for token in [token for token in source if token.kind == "code"][:_MOST_SOUGHT]:
        code = pair.source[slice(*token.span)].strip("`")
        if len(code) == 1 and not code.isalnum():
            continue  # a sign may be given by its name
        # Placeholders are compared by themselves, and may have been given numbers.
        if "%" not in code and not re.search(f"{_QUOTE}{re.escape(code)}\\s?{_QUOTE}", pair.target):
            lost.append(token)
    return lost


def _odd_placeholders(pair: Pair, source: list[Token], target: list[Token]) -> Leftovers:
    if [_argument(token) for token in source] == [_argument(token) for token in target]:
        return [], []
    if _DATE_FORMAT.search(pair.source) or _DATE_FORMAT.search(pair.target):
        # Each locale picks its own fields for a date.
        source, target = ([p for p in side if p.name[0] != "%"] for side in (source, target))
    if any(token.name[0] == "%" and token.name[1:].isdigit() for token in source + target):
        # Beside Qt's `%1`, the `%2s` of "2s" is no printf conversion.
        source, target = _as_qt(source, pair.source), _as_qt(target, pair.target)
    source, target = _once_each(source), _once_each(target)

    missing, added = _surplus(source, target), _surplus(target, source)
    if not (missing or added):  # the same kinds, so each must take the same argument
        if _NUMBERED_WIDTH.search(pair.target):
            return [], []  # widths take arguments too, which only an entry's format can count
        return _misplaced(source, target), _misplaced(target, source)
    missing = [token for token in missing[:_MOST_SOUGHT] if not _is_kept(token, pair)]
    if pair.is_plural_form and _fits_the_form(pair, missing, added, source, target):
        return [], []
    # What may be prose is marked only as the likely remains of something that is missing.
    return missing, [token for token in added if missing or not token.is_doubtful]


def _argument(token: Token) -> tuple[str, int | None]:
    return token.name, token.position


def _is_kept(token: Token, pair: Pair) -> bool:
    """Give a doubtful token the benefit of the doubt: it was prose, or the target has it."""
    if not token.is_doubtful:
        return False
    if token.name[1:].isdigit() and _DOLLARS.search(pair.target):
        return True
    if token.name[0] == "[" and pair.target.count("[") >= pair.source.count("["):
        return True  # the `[FILENAME]` of a usage line is for its reader, and is translated
    # Laravel's `:Name` is `:name` with a capital.
    flags = re.IGNORECASE if token.name[0] == ":" else re.NOFLAG
    return bool(re.search(rf"{re.escape(token.name)}(?![A-Za-z\d_])", pair.target, flags))


def _as_qt(placeholders: Sequence[Token], text: str) -> list[Token]:
    return [
        Token(qt.span(), "placeholder", qt[0])
        if token.position and (qt := _QT.match(text, token.span[0]))
        else token
        for token in placeholders
    ]


def _once_each(placeholders: Sequence[Token]) -> list[Token]:
    """Drop repeats: a translation may use a named or numbered argument as often as it likes."""
    first: dict[object, Token] = {}
    for token in placeholders:
        is_own = token.is_in_order and token.position is None
        first.setdefault(token.span if is_own else _argument(token), token)
    return list(first.values())


def _fits_the_form(
    pair: Pair, missing: list[Token], added: list[Token], source: list[Token], target: list[Token]
) -> bool:
    """Tell whether a plural form differs from its source only as the counts that it covers allow.

    Any form may add the count. One whose words can say it, being for a single count or for 0 and
    1, may leave it out. The form for 0 may also leave out what is counted: "nothing was changed".
    """
    counts = pair.plural_counts
    added = [token for token in added if not token.is_doubtful]
    if missing and len(counts) > 1 and counts != (0, 1):
        return False
    if counts == (0,) and len(missing) == 2:
        between = pair.source[missing[0].span[1] : missing[1].span[0]]
        missing = missing[:1] if between.isspace() else missing
    odd = missing + added
    likely = {token.name for token in source + target if _COUNT.fullmatch(token.name)}
    return len(odd) == 1 and (not likely or odd[0].name in likely)


def _surplus(ours: Sequence[Token], theirs: Sequence[Token]) -> list[Token]:
    unused = Counter(token.name for token in theirs)
    surplus = []
    for token in ours:
        unused[token.name] -= 1
        if unused[token.name] < 0:
            surplus.append(token)
    return surplus


def _absent(ours: Sequence[Token], theirs: Sequence[Token]) -> list[Token]:
    names = {token.name for token in theirs}
    return [token for token in ours if token.name not in names]


def _misplaced(ours: Sequence[Token], theirs: Sequence[Token]) -> list[Token]:
    arguments = set(map(_argument, theirs))
    return [token for token in ours if _argument(token) not in arguments]
