"""An invented language pair with a known dictionary, and model-written English-German pairs."""

import itertools
import random

from manyways.divergence.detectors.material import Material
from manyways.divergence.settings import DetectorSettings
from manyways.formats.units import Pair
from manyways.text.languages import Languages

LANGS = "qaa-qab"  # codes for private use, which no rule knows
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _words(consonants, vowels):
    syllables = [c + v for c in consonants for v in vowels]
    return ["".join(two) for two in itertools.product(syllables, repeat=2)]


DICTIONARY = dict(zip(_words("bdgk", "aei"), _words("mnrs", "ouy"), strict=True))


def invented(count, seed=0):
    """Word-for-word pairs. Words go together by topic, as vectors need."""
    generator, words = random.Random(seed), list(DICTIONARY)
    pairs = []
    for _ in range(count):
        topic = generator.randrange(len(words))
        chosen = generator.sample((words * 2)[topic : topic + 24], generator.randint(5, 8))
        pairs.append((" ".join(chosen) + ".", " ".join(map(DICTIONARY.get, chosen)) + "."))
    return pairs


def mismatched(pairs):
    return [(source, pairs[at - 1][1]) for at, (source, _) in enumerate(pairs)]


def as_pairs(texts):
    return [Pair(str(number), *pair) for number, pair in enumerate(texts, 1)]


def material_of(pairs, **settings):
    return Material(Languages("qaa", "qab"), DetectorSettings(**settings), lambda: pairs)


RIGHT = [
    ("The train leaves at noon.", "Der Zug fährt mittags ab."),
    ("My sister is learning to swim.", "Meine Schwester lernt schwimmen."),
    ("Please close the window before you go.", "Bitte schließ das Fenster, bevor du gehst."),
    ("The file could not be saved.", "Die Datei konnte nicht gespeichert werden."),
]
EXTRA = "Unser Nachbar verkauft frische Eier auf dem Markt."
PADDED = ("We are planting apple trees.", f"Wir pflanzen Apfelbäume. {EXTRA}")
UNRELATED = ("The printer has run out of paper.", "Im Sommer wandern wir gern in den Bergen.")
