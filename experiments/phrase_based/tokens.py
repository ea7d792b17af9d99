"""From text to truecased words and back."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

# A compound, a contraction, a number and a placeholder's stand-in each stay one word.
_TOKEN = re.compile(r"\w+(?:(?:[-']|(?<=\d)[.,:](?=\d))\w+)*|\{\d+\}|\.{2,}|\S")
_ENDS = frozenset(".?!")
_NO_SPACE = re.compile(r" (?=[.,?!:;)\]/…»”])|(?<=[(\[/«¿¡]) ")
_QUOTATION = re.compile(r'([„"]) ([^„“"]*) ([“"])|(“) ([^„“"]*)(”)')


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFC", text).replace("’", "'"))


def detokenize(words: Sequence[str], *, capital: bool) -> str:
    """Give sentences their capitals back: the first only if `capital`."""
    words = list(words)
    for at in _sentence_starts(words)[0 if capital else 1 :]:
        words[at] = words[at][0].upper() + words[at][1:]
    text = _NO_SPACE.sub("", " ".join(words))
    return _QUOTATION.sub(lambda found: "".join(filter(None, found.groups())), text)


def _sentence_starts(words: Sequence[str]) -> list[int]:
    starts, is_due = [], True
    for at, word in enumerate(words):
        if is_due and word[0].isalnum():
            starts.append(at)
        is_due = word in _ENDS or (is_due and not word[0].isalnum())
    return starts


def learn_cases(sentences: Iterable[Sequence[str]]) -> dict[str, str]:
    """Map each word in lower case to its usual form inside a sentence."""
    inside, first = Counter[str](), set[str]()
    for words in sentences:
        starts = [words[at] for at in _sentence_starts(words)]
        inside.update(words)
        inside.subtract(starts)
        first.update(starts)
    rarest_first = reversed((+inside).most_common())
    # A word that only ever starts a sentence keeps the case that it has there.
    forms = itertools.chain(sorted(first), (word for word, _ in rarest_first))
    return {word.lower(): word for word in forms}


def truecase(words: Sequence[str], cases: dict[str, str]) -> list[str]:
    words = list(words)
    for at in _sentence_starts(words):
        words[at] = cases.get(words[at].lower(), words[at])
    return words
