"""Language identification for thousands of texts at once, with py3langid's model."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from langcodes import Language
from numpy.typing import NDArray

from manyways.grouping import batches
from manyways.text.languages import base_language, language_name

SAMPLE = 200  # texts that are enough to tell a file's language

_PASSAGE = 150  # characters; single terms are too short to tell their language
_MOST_BYTES = 192  # of a text; 256 scores of one byte each are all that 16 bits can add up
_STEPS_PER_NAT = 12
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


class _Model(NamedTuple):
    """Naive Bayes over the byte n-grams that an automaton finds."""

    languages: list[str]
    moves: NDArray[np.uint32]  # at rows[state] + byte, the next state
    rows: NDArray[np.int32]
    features: NDArray[np.int32]  # of each state; 0 is none
    scores: NDArray[np.uint8]  # (features, languages)


@functools.cache
def relatives(code: str) -> frozenset[str]:
    """Return the identifier's names for a language and for those easily taken for it."""
    language = base_language(code)
    language = _ALIASES.get(language, language)
    families = (family.split() for family in _FAMILIES.split(","))
    return frozenset({language}.union(*(family for family in families if language in family)))


def guess_languages(texts: Sequence[str], expected: str) -> list[Guess | None]:
    """Give each text's likeliest language, or None if it may well be the `expected` one.

    All are None if the model does not know that language in its script.
    """
    guesses: list[Guess | None] = [None] * len(texts)
    if texts and (columns := _columns(expected)):
        scores = _score(texts)
        leads = (scores.max(axis=1) - scores[:, columns].max(axis=1)) / _STEPS_PER_NAT
        for row in np.flatnonzero(leads):
            guesses[row] = Guess(_model().languages[scores[row].argmax()], float(leads[row]))
    return guesses


def other_language(texts: Sequence[str], expected: str) -> str | None:
    """Name the language of the first texts, if most are clearly not in the expected one."""
    passages = [" ".join(run) for run in batches(texts[:SAMPLE], _PASSAGE, _PASSAGE, len)]
    found = Counter(guess.language for guess in guess_languages(passages, expected) if guess)
    return language_name(found.most_common(1)[0][0]) if 2 * found.total() > len(passages) else None


@functools.cache
def _columns(code: str) -> list[int]:
    languages, base = _model().languages, base_language(code)
    usual_script = Language.make(base).maximize().script
    if _ALIASES.get(base, base) not in languages or (
        base not in _TWO_SCRIPTS and Language.get(code).maximize().script != usual_script
    ):
        return []
    accepted = relatives(code) | {"zxx"}  # zxx: code, numbers and the like
    return [column for column, language in enumerate(languages) if language in accepted]


def _score(texts: Sequence[str]) -> NDArray[np.uint16]:
    """Walk the automaton through all texts in step, which is many times faster than one by one."""
    model = _model()
    encoded = [_encode(text) for text in texts]
    lengths = np.array([len(text) for text in encoded])
    order = np.argsort(-lengths)  # longest first, so the unfinished texts are always a prefix
    unfinished = np.searchsorted(-lengths[order], -np.arange(lengths.max()))
    columns = np.array(encoded)[order].view(np.uint8).reshape(len(texts), -1).T

    states = np.zeros(len(texts), dtype=np.uint32)
    totals = np.zeros((len(texts), len(model.languages)), dtype=np.uint16)
    for column, count in zip(columns, unfinished, strict=False):
        states = model.moves.take(model.rows.take(states[:count]) + column[:count])
        totals[:count] += model.scores.take(model.features.take(states), axis=0)
    return totals[np.argsort(order)]


def _encode(text: str) -> bytes:
    text = unicodedata.normalize("NFC", text[:_MOST_BYTES])
    return (text.lower() if text.isupper() else text).encode(errors="ignore")[:_MOST_BYTES]


@functools.cache
def _model() -> _Model:
    # Loading takes most of a second, which a check of short strings alone never pays.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    source = LanguageIdentifier.from_model_file(MODEL_FILE)
    scores = np.zeros((len(source.nb_ptc) + 1, len(source.nb_classes)), dtype=np.uint8)
    for start in range(0, len(source.nb_ptc), 4096):  # in blocks, to hold no copy in floats
        block = source.nb_ptc[start : start + 4096].astype(np.float32)
        block -= block.min(axis=1, keepdims=True)
        scores[start + 1 : start + 4097] = (block * _STEPS_PER_NAT + 0.5).clip(max=255)
    return _Model(
        list(source.nb_classes),
        np.asarray(source.tk_nextmove),
        np.asarray(source.tk_row, dtype=np.int32) * 256,
        np.asarray(source.tk_output, dtype=np.int32) + 1,
        scores,
    )
