"""Which translations are worth their encoding, which is nearly the whole cost of training."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import rated, translations
from .translations import TENSELESS, Translations, prose

# Minimal pairs of each kind, as shares.
_KINDS = {"negation": 0.26, "opposite": 0.17, "grammar": 0.1, "name": 0.05, "word": 0.2}
_KINDS["unmatched"] = 1 - sum(_KINDS.values())
# Languages whose translations stray furthest from English get more examples.
_WEIGHTS = {"ja": 3, "zh": 2.2, "ar": 1.6, "hi": 1.6, "de": 1.8, "fr": 1.6, "ru": 1.2}
_WEIGHTS |= dict.fromkeys(("th", "he", "id", "hu", "fi", "sv", "uk", "vi"), 0.4)


class Family(NamedTuple):
    """An English text with its translations, and perhaps a text that differs by a word."""

    origin: str
    english: str
    translations: dict[str, str]
    kind: str | None = None
    sibling: "Family | None" = None

    def texts(self) -> list[str]:
        more = self.sibling.texts() if self.sibling else []
        return [self.english, *self.translations.values(), *more]


class _Chooser:
    """Takes the languages that are furthest behind their share."""

    def __init__(self, origin: str, texts: Translations, languages: int) -> None:
        self._origin, self._texts, self._languages = origin, texts, languages
        self._counts = Counter[str]()

    def plain(self, count: int, shortest: int, longest: int) -> Iterator[Family]:
        texts = [text for text in self._texts if shortest <= len(text.split()) <= longest]
        rows = [(text, [*self._texts[text]]) for text in rated.shuffled(texts)]
        for text, languages in self._balanced(rows, count):
            yield self._family(text, languages)

    def minimal(self, count: int, has_names: bool) -> Iterator[Family]:
        pairs = translations.minimal_pairs(self._texts, has_names)
        # Long pairs are rarer, and teach more.
        uniform = random.Random(0).uniform
        pairs.sort(key=lambda pair: -min(len(pair.one), 70) * uniform(0.2, 1))
        for kind, share in _KINDS.items():
            rows, changes = [], Counter()
            for pair in (pair for pair in pairs if pair.kind == kind):
                changes[change := frozenset({*pair.one.split()} ^ {*pair.other.split()})] += 1
                common = self._texts[pair.one].keys() & self._texts[pair.other].keys()
                if changes[change] <= (count if kind in ("negation", "grammar") else 12):
                    rows.append((pair, sorted(common - TENSELESS if kind == "grammar" else common)))
            for pair, languages in self._balanced(rows, round(count * share)):
                sibling = self._family(pair.other, languages)
                yield self._family(pair.one, languages)._replace(kind=kind, sibling=sibling)

    def _balanced(self, rows: list, count: int) -> Iterator[tuple]:
        self._counts.clear()  # so that a small sample is the start of a larger one
        waiting: dict[str, list] = {}
        for at, (_, languages) in reversed(list(enumerate(rows))):
            for language in languages:
                waiting.setdefault(language, []).append(at)
        taken: set[int] = set()
        while len(taken) < count and waiting:
            language = min(waiting, key=self._lead)
            if (at := waiting[language].pop()) not in taken:
                taken.add(at)
                chosen = sorted(rows[at][1], key=self._lead)[: self._languages]
                self._counts.update(chosen)
                yield rows[at][0], chosen
            if not waiting[language]:
                del waiting[language]

    def _lead(self, language: str) -> float:
        return self._counts[language] / _WEIGHTS.get(language, 1)

    def _family(self, text: str, languages: list[str]) -> Family:
        choose = random.Random(text).choice
        chosen = {name: prose(choose(self._texts[text][name])) for name in languages}
        english = prose(text)
        kept = {name: one for name, one in chosen.items() if one and one != english}
        return Family(self._origin, english, kept)


def families(data: Path, sources: dict[str, Translations], scale: float) -> list[Family]:
    def some(count: int) -> int:
        return round(count * scale)

    everyday = _Chooser("tatoeba", sources["tatoeba"], 2)
    strings = _Chooser("strings", sources["strings"], 3)
    free = translations.freest(sources["tatoeba"], 9)
    demetr = dict.fromkeys(row[1:3] for row in rated.demetr(data, held_out=False))
    return [
        *(Family("demetr", english, {"": source}) for source, english in demetr),
        *(Family("edited", en, {name: x}) for name, en, x in rated.post_edits(data, some(700))),
        *(Family("talks", en, {name: x}) for name, en, x in rated.mqm_references(data)),
        *everyday.plain(some(2400), 9, 40),
        *strings.plain(some(1100), 5, 30),
        *strings.plain(some(1300), 1, 4),
        *_Chooser("help", sources["help"], 2).plain(some(800), 6, 40),
        *_Chooser("cocoa", sources["cocoa"], 4).plain(some(800), 8, 35),
        *_Chooser("free", free, 2).plain(some(3500), 9, 45),
        *everyday.minimal(some(2600), has_names=True),
        *strings.minimal(some(800), has_names=False),
    ]


def read_sources(data: Path, catalogues: Path) -> dict[str, Translations]:
    return {
        "tatoeba": translations.tatoeba(data),
        "strings": translations.libreoffice(catalogues),
        "help": translations.libreoffice_help(data),
        "cocoa": translations.cocoa(data),
    }


def texts_by_language(
    sources: dict[str, Translations], chosen: list[Family]
) -> dict[str, list[str]]:
    """Gather text in each language, to learn which words follow each other."""
    texts = defaultdict(list)
    for family in chosen:
        texts["en"].append(family.english)
        for language, text in family.translations.items():
            texts[language].append(text)
    for source in sources.values():
        for english, translated in source.items():
            texts["en"].append(english)
            for language, versions in translated.items():
                texts[language].append(versions[0])
    del texts[""]
    limits = {language: 120_000 if language == "en" else 25_000 for language in texts}
    return {name: sorted(some, key=len)[-limits[name] :] for name, some in texts.items()}
