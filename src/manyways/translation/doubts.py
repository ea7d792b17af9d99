"""Warnings that are no reason to choose another candidate, which is mostly worse."""

import functools
import itertools

import regex

from manyways.engines.protocol import Engine, SourceVocabulary
from manyways.text.languages import Languages
from manyways.text.prose import plain_words
from manyways.text.terms import dictionary_of
from manyways.text.typography import has_stray_quote
from manyways.text.words import frequency, is_native, word_frequencies
from manyways.translation.candidates import Choice
from manyways.translation.normalisation import Sentence
from manyways.translation.tags import Alignment, counterpart

_COPIED = "The text was left as it is; check whether it needs translating."
_MISQUOTED = "Check the quotation marks or brackets, and the words in them."
_UNSURE = "The model is unsure of this translation"

# Doubt is measured in nats for each token. It starts as the model's own surprise at its words.
_TOO_DOUBTFUL = 0.75
# Nothing is known of how a pretrained model learnt, and label smoothing makes one look less sure.
_TOO_DOUBTFUL_IF_PRETRAINED = 0.9
_USUAL_SURPRISE = 0.45  # assumed of an engine that gives no scores
_FOR_A_SUBWORD = 0.06  # for each extra piece of a word that a small model has seldom seen
_FOR_AN_ODD_WORD = 0.25  # in a sentence of up to `_SHORT` words, and less in a longer one
_SHORT = 10
_COMMONEST = 300  # words, most of which a vocabulary that tells anything has whole
_WORD = regex.compile(r"(?<![\w'’])[\p{Latin}\p{Cyrillic}\p{Greek}]{4,64}+(?![\w'’])")


def find_slip(
    choice: Choice, sentence: Sentence, alignment: Alignment | None, languages: Languages
) -> str:
    """Warn of a text that was only copied, and of quotation marks that went astray."""
    masked, options, faults, *_ = choice
    if not any(faults.warnings) and _is_copy(choice, languages):
        return _COPIED
    if not any(sentence.quotes) and has_stray_quote(options[0].text, masked.text):
        return _MISQUOTED
    if alignment and not any(mark.kind in ("open", "close") for mark in sentence.plain.marks):
        # The only tags are brackets and quotation marks, and their words may have been lost.
        edges = [mark.offset for mark in masked.marks if mark.kind in ("open", "close")]
        ends = (len(masked.text[:end].rstrip(".!?")) for end in edges[1::2])
        spans = zip(edges[::2], ends, strict=True)
        return _MISQUOTED * any(counterpart(span, alignment) == (0, 0) for span in spans)
    return ""


def find_doubt(choice: Choice, engine: Engine, languages: Languages) -> str:
    """Warn of a translation that is probably wrong, and name the words that suggest it."""
    masked, best = choice.masked, choice.options[0]
    source, text = masked.blank(masked.text), masked.blank(best.text)
    for term in masked.terms:  # the user vouches for these
        start, end = term.span
        source = source[:start] + " " * (end - start) + source[end:]
        text = text.replace(term.target, " ")
    surprise = -best.score if best.length else _USUAL_SURPRISE
    reasons = _unsure_words(source, text, surprise, engine, languages)
    if reasons is None:
        return ""
    return (
        f"{_UNSURE}; check {', '.join(f'“{one}”' for one in reasons[:3])}."
        if reasons
        else f"{_UNSURE}."
    )


def _unsure_words(
    source: str, text: str, surprise: float, engine: Engine, languages: Languages
) -> list[str] | None:
    """Return None if there is too little doubt, or else the words that added to it."""
    is_pretrained = engine.capabilities.is_pretrained
    limit = _TOO_DOUBTFUL_IF_PRETRAINED if is_pretrained else _TOO_DOUBTFUL
    rare = {} if is_pretrained else _rare_words(source, text, engine, languages)
    doubt = surprise + _FOR_A_SUBWORD * sum(rare.values())
    weight = _FOR_AN_ODD_WORD * min(1, _SHORT / max(len(text.split()), 1))
    words, original = dict.fromkeys(_WORD.findall(text)), set(_WORD.findall(source.lower()))
    # A word with a capital inside a sentence may be part of a name.
    left = [
        word
        for word in words
        if word.lower() in original
        and is_native(word, languages)
        and (word.lower() in source or source.lstrip().startswith(word))
    ]
    new = [
        word
        for word in words
        if word.lower() not in original and not frequency(word, languages.target)
    ]
    doubt += weight * len(left)
    if doubt + weight * len(new) < limit:
        return None
    # The dictionary is slow to open, so it is asked only where it decides.
    made_up = [] if doubt >= limit else list(filter(dictionary_of(languages.target).lacks, new))
    if doubt + weight * len(made_up) < limit:
        return None
    return list(dict.fromkeys([*left, *made_up, *sorted(rare, key=lambda word: -rare[word])]))


def _rare_words(source: str, text: str, engine: Engine, languages: Languages) -> dict[str, int]:
    """Count the extra subwords of each word that was not just copied.

    A vocabulary is learnt from the training text, so it splits the words that were rare there.
    """
    vocabulary = engine.vocabulary
    if not _has_common_words(vocabulary, languages.source):
        return {}
    extra = {
        word: min(map(vocabulary.count_subwords, (word, word.lower()))) - 1
        for word in _WORD.findall(source)
        if word not in text
    }
    return {word: count for word, count in extra.items() if count > 0}


@functools.lru_cache(maxsize=8)
def _has_common_words(vocabulary: SourceVocabulary, language: str) -> bool:
    """One of letters or bytes splits every word, whether the model knows it or not."""
    common = itertools.islice(filter(str.isalpha, word_frequencies(language)), _COMMONEST)
    whole = (1 in map(vocabulary.count_subwords, (word, word.title())) for word in common)
    return sum(whole) >= 0.8 * _COMMONEST


def _is_copy(choice: Choice, languages: Languages) -> bool:
    """Tell whether words that the target language does not use came back as they were.

    They may be a name, and a model that copies has no better candidate, so this is only a warning.
    """
    masked, options = choice.masked, choice.options
    if masked.terms or masked.text.rstrip(".!") != options[0].text.rstrip(".!"):
        return False
    return any(is_native(word, languages) for word in plain_words(masked.blank(masked.text)))
