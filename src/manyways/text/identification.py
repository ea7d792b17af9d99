"""Telling with py3langid whether a text is in another language than the expected one."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from langcodes import Language

from manyways.batches import batches
from manyways.text.languages import Languages, base_language, language_name

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

SAMPLE = 200  # texts that are enough to tell a file's language

_PASSAGE = 150  # characters; single terms are too short to tell their language
_MOST_BYTES = 192  # of a text; more would only take longer
_NAT = math.log(2)  # in py3langid's scores, which weigh an n-gram by log(1 + count)
_ALIASES = {"nb": "no", "fil": "tl", "cmn": "zh", "kmr": "ku", "gn": "gug", "ki": "kik"}
_TWO_SCRIPTS = {"sr", "uz", "zh"}  # the model knows these in each of their scripts
# Languages that a sentence may not tell apart. One language may be in several families.
_FAMILIES = """
    no nn da sv, is fo, hr bs sr sl, sr mk bg, id ms jv ace, es gl pt an ext, es ca oc an,
    fr oc wa gcf gcr, ht gcf gcr, it vec lij, zh wuu yue, cs sk, ru uk be, ru bg, nl af fy, de lb,
    en pcm, ar ary arz, fa uzs ps sdh, ku sdh, hi mr ne sa gom, bn as, tr az crh, tt ba, kk ky,
    el grc, he hbo, xh zu, st nso, lv ltg, ga gd, tl bcl
"""


class Guess(NamedTuple):
    language: str  # the likeliest
    lead: float  # in nats, over the expected language and its relatives; 0 if it is one of them


@functools.cache
def relatives(code: str) -> frozenset[str]:
    """Return the identifier's names for a language and for those easily taken for it."""
    language = base_language(code)
    language = _ALIASES.get(language, language)
    families = (family.split() for family in _FAMILIES.split(","))
    return frozenset({language}.union(*(family for family in families if language in family)))


def are_close(languages: Languages) -> bool:
    """Tell whether a sentence may be the same in both languages."""
    return not relatives(languages.source).isdisjoint(relatives(languages.target))


def guess_language(text: str, expected: str) -> Guess | None:
    """Give the text's likeliest language, or None if it may well be the `expected` one.

    It is always None if the model does not know that language in its script.
    """
    if not (accepted := _accepted(expected)):
        return None
    start = text[:_MOST_BYTES].encode(errors="ignore")[:_MOST_BYTES].decode(errors="ignore")
    language, score = _identifier().classify(start)
    if language in accepted:
        return None
    lead = score - next(its for other, its in _identifier().rank(start) if other in accepted)
    return Guess(language, lead / _NAT) if lead > 0 else None


def guess_languages(texts: Sequence[str], expected: str) -> list[Guess | None]:
    return [guess_language(text, expected) for text in texts]


def other_language(texts: Sequence[str], expected: str) -> str | None:
    """Name the language of the first texts, if most are clearly not in the expected one."""
    passages = [" ".join(run) for run in batches(texts[:SAMPLE], _PASSAGE, _PASSAGE, len)]
    found = Counter(guess.language for guess in guess_languages(passages, expected) if guess)
    return language_name(found.most_common(1)[0][0]) if 2 * found.total() > len(passages) else None


@functools.cache
def _accepted(code: str) -> frozenset[str]:
    """Return the identifier's answers that fit a language, or none if it cannot judge it."""
    base = base_language(code)
    usual_script = Language.make(base).maximize().script
    if _ALIASES.get(base, base) not in _identifier().labels or (
        base not in _TWO_SCRIPTS and Language.get(code).maximize().script != usual_script
    ):
        return frozenset()
    return relatives(code) | {"zxx"}  # zxx: code, numbers and the like


@functools.cache
def _identifier() -> "LanguageIdentifier":
    # Loading takes most of a second, which a check of short strings alone never pays.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
