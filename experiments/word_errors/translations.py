"""Right translations to learn from, and the fluent minimal pairs that are found among them."""

import gettext
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from manyways.divergence.prose import Prose
from manyways.text.words import stems, wording

from .rated import is_held_out, read_rows, shuffled

# English text -> language -> translations
Translations = dict[str, dict[str, list[str]]]

OPPOSITES: dict[str, list[str]] = defaultdict(list)
for _pair in Path(__file__).with_name("opposites.txt").read_text(encoding="utf-8").split():
    for _word, _opposite in itertools.permutations(_pair.split("/")):
        OPPOSITES[_word].append(_opposite)

# A word, and those that would change its modality or its tense.
MODALS = {
    "must": ["may", "can", "might"],
    "should": ["may", "might", "can"],
    "can": ["must", "should"],
    "could": ["must", "should"],
    "may": ["must", "should", "will"],
    "might": ["must", "will"],
    "will": ["might", "may", "must", "could"],
}
TENSES = {
    "is": ["was"],
    "are": ["were"],
    "am": ["was"],
    "was": ["is", "will be"],
    "were": ["are", "will be"],
    "will be": ["was"],
    "has been": ["will be"],
    "have been": ["will be"],
}
TENSELESS = {"zh", "vi", "id", "th"}
NEGATIONS = {"not", "never", "no", "nothing", "nobody", "none", "neither", "nor", "without"}
# Translators rightly add and drop these.
FUNCTION_WORDS = set(
    """a about again all already also am an and another any are around as at away back be been being
    both but by did do does doing down each even ever every for from get gets getting go going got
    had has have having he her here hers him his how i if in indeed into is it its just kind let
    like ll lot m made make may me might more much must my now of off oh ok okay on one ones only
    onto or other our out over own please quite re really right s shall she should so some still
    such than that the their them then there these they thing things this those through to too uh
    um up upon us use used using ve very was way we well were what when where whether which while
    who whom whose will with would yeah yet you your can could d t""".split()  # noqa: SIM905
)
_PERSONS = {"i", "you", "he", "we", "they", "my", "your", "his", "our", "me", "him", "us", "them"}
_BESIDE_NEGATION = {"do", "does", "did", "a", "an", "any", "some", "ever"}
_SHORT_FORMS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "'ll": " will",
    "'re": " are",
    "'m": " am",
    "'ve": " have",
}
_SHORT_FORM = re.compile("|".join(_SHORT_FORMS), re.IGNORECASE)
_NEIGHBOURS = 4  # sentences that each is compared with, of those that differ in the same place
_COUNTED = 12_000  # pairs of a language, in which the usual translations are counted
_SYNONYMS_SHARE = 0.08  # of the minimal pairs of two words, that share a translation


class MinimalPair(NamedTuple):
    """Two English texts that differ in a word."""

    kind: str
    one: str
    other: str


def prose(text: str) -> str:
    return " ".join(Prose.of(text).text.split())


def is_held_out_string(text: str) -> bool:
    return is_held_out(wording(prose(text)))


def _grouped(rows: Iterator[tuple[str, str, str]]) -> Translations:
    grouped: Translations = {}
    for language, english, translation in rows:
        grouped.setdefault(english, {}).setdefault(language, []).append(translation)
    return grouped


def tatoeba(data: Path) -> Translations:
    tests = (*data.glob("tatoeba/*/dev.tsv"), *data.glob("tatoeba/*/test.tsv"))
    held_out = {row[0] for path in tests for row in read_rows(path)}
    files = {path: path.parent.name[3:] for path in data.glob("tatoeba/*/train.tsv.gz")}
    files |= {path: path.name[3:5] for path in data.glob("tatoeba-more/*.tsv.gz")}
    return _grouped(
        (language, *row[:2])
        for path, language in sorted(files.items())
        for row in read_rows(path)
        if row[0] not in held_out
    )


def libreoffice(catalogues: Path) -> Translations:
    """Read each `LANGUAGE/LC_MESSAGES/*.mo` under a folder. Translations keep their markup."""
    rows = []
    for path in sorted(catalogues.rglob("*.mo")):
        with path.open("rb") as file:
            messages = gettext.GNUTranslations(file)._catalog
        language = path.parent.parent.name[:2]
        for key, translation in messages.items():
            if isinstance(key, str) and translation != (english := key.rpartition("\x04")[2]):
                rows.append((language, english, translation))
    return _trainable(_grouped(iter(rows)))


def libreoffice_help(data: Path) -> Translations:
    paths = sorted(data.glob("libreoffice/help.*.tsv.gz"))
    rows = ((path.name[8:10], *row[:2]) for path in paths for row in read_rows(path)[::4])
    return _trainable(_grouped(rows))


def _trainable(strings: Translations) -> Translations:
    cleaned = ((prose(english), translations) for english, translations in strings.items())
    return {
        english: translations
        for english, translations in cleaned
        if re.search("[a-z]{2}", english) and not is_held_out(wording(english))
    }


def cocoa(data: Path) -> Translations:
    """Spoken turns, which are long and translated freely."""
    return _grouped(
        (path.name[3:5], row[1], re.sub(r"\[/?F\]", "", row[2 + number % 2]))
        for path in sorted(data.glob("cocoa/more/*.train.tsv"))
        for number, row in enumerate(read_rows(path)[1:])
    )


def freest(translations: Translations, shortest: int) -> Translations:
    """Keep each language's translations that use the fewest of their words' usual translations."""
    by_language, kept = defaultdict(list), []
    for english in sorted(translations, key=len, reverse=True):
        for language, versions in translations[english].items():
            by_language[language] += [(language, english, text) for text in versions[:2]]
    for rows in by_language.values():
        rows = rows[:_COUNTED]
        counter = CountVectorizer(analyzer=stems, binary=True, min_df=3)
        ours, theirs = (counter.fit_transform(row[side] for row in rows) for side in (1, 2))
        dice = (ours.T @ theirs).astype(float).tocoo()
        dice.data *= 2 / (ours.sum(0).A1[dice.row] + theirs.sum(0).A1[dice.col])
        dice, literalness = dice.tocsr(), {}
        best = [dice.max(axis).toarray().ravel() for axis in (1, 0)]
        for row, one, other in zip(rows, ours.tolil().rows, theirs.tolil().rows, strict=True):
            if len(row[1].split()) >= shortest and one and other:
                grid = dice[one][:, other].toarray()
                shares = [grid.max(1) / best[0][one], grid.max(0) / best[1][other]]
                literalness[row] = np.concatenate(shares).mean()
        kept += sorted(literalness, key=literalness.get)[: len(literalness) // 3]
    return _grouped(iter(kept))


def english_words(text: str) -> tuple[str, ...]:
    spelt_out = _SHORT_FORM.sub(
        lambda found: _SHORT_FORMS[found[0].lower()], text.replace("’", "'")
    )
    return tuple(re.findall(r"\w+", spelt_out[:1].lower() + spelt_out[1:]))


def is_content(word: str) -> bool:
    word = word.lower()
    return word.isalpha() and len(word) > 2 and word not in FUNCTION_WORDS and word not in NEGATIONS


def minimal_pairs(translations: Translations, has_names: bool) -> list[MinimalPair]:
    """Two words that often share a translation are synonyms, so their pairs are left out."""
    places, affirmed = defaultdict(list), defaultdict(lambda: ([], []))
    for text in shuffled(translations):
        words = english_words(text if has_names else text.lower())
        if not 2 <= len(words) <= 30:
            continue
        lower = [word.lower() for word in words]
        places[" ".join(lower)].append(("", text))
        for at, word in enumerate(words):
            places[" ".join([*lower[:at], "_", *lower[at + 1 :]])].append((word, text))
            if is_content(word):
                places[" ".join(lower[:at] + lower[at + 1 :])].append((word, text))
        if (count := sum(word in NEGATIONS for word in lower)) < 2:
            rest = [
                w.rstrip("s") for w in lower if w not in {"not", "never", "no"} | _BESIDE_NEGATION
            ]
            affirmed[" ".join(rest)][count].append(text)

    def shared(one: str, other: str) -> list[bool]:
        ours, theirs = translations[one], translations[other]
        return [not {*ours[name]}.isdisjoint(theirs[name]) for name in ours if name in theirs]

    found, seen, same = [], Counter(), Counter()
    for entries in places.values():
        for at, (word, one) in enumerate(entries[:-1]):
            for new, other in entries[at + 1 : at + 1 + _NEIGHBOURS]:
                kind = _kind_of_change(word, new)
                is_deletion = kind == "unmatched"
                if (
                    kind
                    and (is_deletion or _same_length(one, other))
                    and (alike := shared(one, other))
                ):
                    seen[key := frozenset((word, new))] += 1
                    same[key] += any(alike)
                    found.append((key, MinimalPair(kind, one, other)))
    pairs = [pair for key, pair in found if same[key] <= _SYNONYMS_SHARE * seen[key]]
    pairs += [
        MinimalPair("negation", one, other)
        for sides in affirmed.values()
        for one, other in zip(*sides, strict=False)
        if not {one[-1], other[-1]} & {"?"}  # "Isn't it cold?" asks much the same as "Is it cold?"
    ]
    return [pair for pair in pairs if (alike := shared(*pair[1:])) and not any(alike)]


def _same_length(one: str, other: str) -> bool:
    return len(english_words(one)) == len(english_words(other))


def _kind_of_change(word: str, new: str) -> str | None:
    lower = word.lower(), new.lower()
    if lower[0] == lower[1]:
        return None
    if not (word and new):
        return "unmatched"
    if lower[1] in OPPOSITES.get(lower[0], ()):
        return "opposite"
    if any(b in MODALS.get(a, ()) or b in TENSES.get(a, ()) for a, b in (lower, lower[::-1])):
        return "grammar"
    if {*lower} <= _PERSONS:
        return "word"
    if is_content(word) and is_content(new) and lower[0][:4] != lower[1][:4]:
        return "name" if word.istitle() and new.istitle() else "word"
    return None
