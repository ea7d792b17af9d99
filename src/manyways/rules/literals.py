"""What a translation copies or adapts, though it is no markup: options, addresses, accelerators."""

import itertools
import re

import regex

from manyways.formats.units import Pair
from manyways.rules.findings import Fault, difference
from manyways.text.languages import Languages, base_language
from manyways.text.syntax import find_accelerators
from manyways.text.syntax.tokens import ALNUM, LETTERS
from manyways.text.words import Span, word_frequencies

_OPTION = re.compile(rf"--(?<![{ALNUM}_-]..)[{LETTERS}][{ALNUM}_]*+(?:-[{ALNUM}]++)*+")
_SHORT_OPTION = re.compile(r"-(?<![^\s\[(\"'`“„«].)[A-Za-z](?![\w'’-])")
_DASH = re.compile(r"[a-z.,]--\s|\s--(?:and|but|or|the|an?|which|that|it|he|she|we|you)\s")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++", re.ASCII)
_SAMPLE_ADDRESS = re.compile(
    r"(?:(?:user|your|my|first)?[._-]?(?:name|e?mail)|user|you|me|some(?:one|body)|example|foo"
    r"|j(?:ohn|ane|oe)|first)(?:[._-]\w++)?@|[^@]++@(?:your|my|domain\.|company\.)",
    re.IGNORECASE,
)
_URL = re.compile(r"(?:https?://|ftp://|www\.)([\w.-]++)[\w/?#=&;:+~@%.,-]*(?<=[\w/])", re.ASCII)
_SAMPLE_HOST = re.compile(r"(?:www\.)?(?:your|my|some|domain|server|host|company)", re.IGNORECASE)
_CALL = re.compile(r"[A-Z\d]\((?![&_~])")  # `SUM(first_number)` has names, and no key
_UNDERSCORED = regex.compile(r"(?<=(\p{L}{2,40}))_(\p{L}{2,40})")
_KEY_SIGN = re.compile("[&_~]")
_KEY = re.compile(r"[&_~](?<![&_~].)(?!#?\w{1,8};)\u200b*+[^\W_]")  # but not `&&` or `&amp;`
_MOST_SOUGHT = 40  # each search is a pass over the other side, so this keeps time linear


def find_changed_option(pair: Pair, languages: Languages) -> Fault | None:
    """Find a command's option that became another, or whose hyphens became a dash.

    One that is only missing is a warning, since the target may say it in words.
    """
    if "-" not in pair.source:
        return None
    missing = []
    for pattern in (_OPTION, _SHORT_OPTION):
        for lost in list(pattern.finditer(pair.source))[:_MOST_SOUGHT]:
            is_dash = pattern is _OPTION and (lost[0][2].isupper() or _DASH.search(pair.source))
            if is_dash or re.search(rf"{lost[0]}(?![{ALNUM}])", pair.target):
                continue
            name = lost[0].lstrip("-")
            mangled = re.finditer(
                rf"(?<![\w-])(?:[-–—−]{{1,2}}|-- )(?i:{name})(?![\w-])", pair.target
            )
            known = set(pattern.findall(pair.source))
            others = itertools.chain(mangled, pattern.finditer(pair.target))
            if added := next((found for found in others if found[0] not in known), None):
                return difference(pair, [lost.span()], [added.span()])
            if pattern is _OPTION:
                missing.append(lost.span())
    return difference(pair, missing, [])._replace(severity="warning") if missing else None


def without_options(text: str) -> str:
    """Overwrite each long option with digits, since its parts are no words of the sentence."""
    return _OPTION.sub(lambda found: "0" * len(found[0]), text) if "--" in text else text


def find_changed_address(pair: Pair, languages: Languages) -> Fault | None:
    """Find an e-mail address that is changed or gone. A sample, as `name@example.org`, may be."""
    if "@" not in pair.source:
        return None
    source, target = pair.source.lower(), pair.target.lower()
    for lost in list(_EMAIL.finditer(pair.source))[:_MOST_SOUGHT]:
        if lost[0].lower() in target or _SAMPLE_ADDRESS.match(lost[0]):
            continue
        addresses = list(_EMAIL.finditer(pair.target))[:_MOST_SOUGHT]
        added = [found for found in addresses if found[0].lower() not in source]
        if not any(gains_language(lost[0], found[0], languages) for found in added):
            return difference(pair, [lost.span()], [found.span() for found in added[:1]])
    return None


def find_changed_url(pair: Pair, languages: Languages) -> Fault | None:
    """Find a URL that is gone, or leads elsewhere than to its page in the target's language."""
    if "://" not in pair.source and "www." not in pair.source:
        return None
    source, target = (
        list(_URL.finditer(text))[:_MOST_SOUGHT] for text in (pair.source, pair.target)
    )
    ours, theirs = ({_page(url) for url in side} for side in (source, target))
    added = [url for url in target if _page(url) not in ours]
    for lost in source:
        if _page(lost) in theirs or (not added and _page(lost) in pair.target.lower()):
            continue
        if added and _SAMPLE_HOST.match(lost[1]):
            continue
        if not any(gains_language(lost[0], url[0], languages) for url in added):
            # Only its owner knows whether another address serves as well.
            fault = difference(pair, [lost.span()], [url.span() for url in added[:1]])
            return fault._replace(severity="warning")
    return None


def _page(url: re.Match[str]) -> str:
    return url.string[url.start(1) : url.end()].lower().removeprefix("www.").rstrip("/")


def gains_language(old: str, new: str, languages: Languages) -> bool:
    """Tell whether an address gained the target language's code, as in `/de/hilfe`."""
    ours, theirs = (set(re.split(r"[\W_]", address.lower())) for address in (old, new))
    return base_language(languages.target) in theirs - ours


def find_odd_accelerator(pair: Pair, languages: Languages) -> Fault | None:
    """Find a label's key, as in `&Save`, that is lost, added or marked twice.

    Each is a warning, since many programs choose a key themselves where a label has none.
    """
    if not (_KEY_SIGN.search(pair.source) or _KEY_SIGN.search(pair.target)):
        return None
    ours, theirs = (
        [key[0][0] for key in _KEY.finditer(text)] for text in (pair.source, pair.target)
    )
    if ours == theirs or _CALL.search(pair.source):
        return None
    source, target = _keys(pair.source, languages), _keys(pair.target, languages)
    if len(source) == 1 and len(ours) == 1 and ours[0] not in theirs:
        message = f"The target lacks the accelerator {pair.source[slice(*source[0])]}."
    elif len(source) == 1 and len(ours) == 1 and theirs.count(ours[0]) > 1 and len(target) > 1:
        message = "The target has more than one accelerator."
    elif target and not ours:
        message = f"The target adds the accelerator {pair.target[slice(*target[0])]}."
    else:
        return None
    return Fault(message, source, target, severity="warning")


def _keys(text: str, languages: Languages) -> tuple[Span, ...]:
    """Find the accelerators, each with its letter."""
    spans = (token.span for token in find_accelerators(text))
    return tuple(
        (start, max(end, start + 2))
        for start, end in spans
        if not _joins_words(text, start, languages)
    )


def _joins_words(text: str, at: int, languages: Languages) -> bool:
    """Tell the underscore of `Page_Down` or `when_clause` from the key of `Book_marks`."""
    if not (parts := _UNDERSCORED.match(text, at)):
        return False
    before, after = parts.groups()
    if after.istitle():
        return True
    known = [word_frequencies(language) for language in languages]
    is_word, is_whole = (
        any(word.casefold() in words for words in known) for word in (after, before + after)
    )
    return before.islower() and is_word and not is_whole and min(len(before), len(after)) > 2
