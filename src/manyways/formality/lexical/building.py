"""Putting a lexical scorer together from what the user gave and what the caller has."""

import itertools
from collections.abc import Sequence

from manyways.errors import InputError
from manyways.files import read_lines
from manyways.formality.lexical.lsa import learn_vectors
from manyways.formality.lexical.paraphrases import project_on_paraphrases
from manyways.formality.lexical.scoring import LexicalScorer, score_words
from manyways.formality.lexical.seeds import (
    Samples,
    Seeds,
    draw_seeds,
    own_neutral_word,
    own_seeds,
    read_seeds,
)
from manyways.formality.lexical.settings import SUGGESTED_ENCODER, LexicalSettings
from manyways.formality.lexical.vector_files import read_vectors
from manyways.formality.lexical.vectors import Vocabulary, WordVectors
from manyways.text.languages import language_name
from manyways.text.registers import REGISTERS


def build_scorer(
    settings: LexicalSettings,
    language: str,
    samples: Samples | None = None,
    corpus: Sequence[str] = (),
    prefix: str = "",
) -> LexicalScorer:
    seeds = choose_seeds(settings, language, samples, prefix)  # before the slow part
    vectors = choose_vectors(settings, [*corpus, *itertools.chain(*samples or ())], prefix)
    return fit_scorer(vectors, seeds, settings, language, prefix)


def fit_scorer(
    vectors: WordVectors, seeds: Seeds, settings: LexicalSettings, language: str, prefix: str = ""
) -> LexicalScorer:
    if settings.paraphrases:
        vectors = project_on_paraphrases(vectors, settings.paraphrases)
    vocabulary = vectors.vocabulary
    formal, informal = _seed_rows(seeds, vocabulary, language, prefix)
    neutral = _neutral_row(settings, vocabulary, language, prefix)
    scores = score_words(vectors, formal, informal, neutral, settings.method)
    return LexicalScorer(vocabulary, scores)


def choose_vectors(
    settings: LexicalSettings, texts: Sequence[str], prefix: str = ""
) -> WordVectors:
    choices = (
        f"one of --set {prefix}vectors=FILE, --set {prefix}encoder={SUGGESTED_ENCODER} "
        f"and --set {prefix}lsa_text=FILE"
    )
    if sum(map(bool, (settings.vectors, settings.encoder, settings.lsa_text))) > 1:
        raise InputError(f"The word vectors have several sources. Give just {choices}.")
    if settings.vectors:
        return read_vectors(settings.vectors, settings.max_words)
    if settings.encoder:
        from manyways.formality.lexical.pretrained import encoder_vectors

        return encoder_vectors(settings.encoder, settings.max_words)
    if not (settings.lsa_text or texts):
        raise InputError(f"The lexical labeller needs word vectors. Give {choices}.")
    lines = read_lines(settings.lsa_text) if settings.lsa_text else texts
    return learn_vectors(lines, settings.max_words)


def choose_seeds(
    settings: LexicalSettings, language: str, samples: Samples | None = None, prefix: str = ""
) -> Seeds:
    """Without files, what the samples show is added to the lists in the package."""
    if settings.formal_seeds and settings.informal_seeds:
        return read_seeds(settings.formal_seeds), read_seeds(settings.informal_seeds)
    if settings.formal_seeds or settings.informal_seeds:
        raise InputError(f"Only one register has seed words. Give {_seed_flags(prefix)}.")
    drawn = draw_seeds(samples) if samples else ([], [])
    own = own_seeds(language) or ([], [])
    formal, informal = drawn[0] + own[0], drawn[1] + own[1]
    if not (formal and informal):
        reason = ", and the samples are too few or too alike to give any" if samples else ""
        raise InputError(
            f"There are no seed words for {language_name(language)}{reason}. Give lists of "
            f"words with {_seed_flags(prefix)}, or sample sentences with "
            f"--set {prefix}formal_text=FILE --set {prefix}informal_text=FILE."
        )
    return formal, informal


def _seed_rows(
    seeds: Seeds, vocabulary: Vocabulary, language: str, prefix: str
) -> tuple[list[int], list[int]]:
    """A word in both lists tells nothing, and is left out."""
    formal, informal = (set(vocabulary.rows(words)) for words in seeds)
    rows = sorted(formal - informal), sorted(informal - formal)
    for register, found in zip(REGISTERS, rows, strict=True):
        if not found:
            raise InputError(
                f"No word that is only among the {register} seeds has a vector. Check that the "
                f"vectors are of {language_name(language)}, or give {_seed_flags(prefix)}."
            )
    return rows


def _neutral_row(
    settings: LexicalSettings, vocabulary: Vocabulary, language: str, prefix: str
) -> int | None:
    word = settings.neutral_word or own_neutral_word(language)
    row = vocabulary.row(word) if word else None
    if settings.neutral_word and row is None:
        raise InputError(
            f"The neutral word {word!r} has no vector. "
            f"Give a commoner one with --set {prefix}neutral_word=WORD."
        )
    return row


def _seed_flags(prefix: str) -> str:
    return f"--set {prefix}formal_seeds=FILE --set {prefix}informal_seeds=FILE"
