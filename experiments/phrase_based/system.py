"""Training the whole system, storing it, and translating text with it."""

import functools
import itertools
import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import load_file, save_file

from manyways.atomic import replace_bytes
from manyways.corpus.aligner import Values
from manyways.corpus.bitext import Bitext, Ids, Sentences
from manyways.corpus.language_model import END, START, EncodedTexts, KneserNey
from manyways.engines.protocol import Candidate, Capabilities, Engine, SearchSettings, SourceSegment
from manyways.errors import InputError
from manyways.formats.registry import read_pairs
from manyways.stored import explain_damage
from manyways.text.languages import Languages

from .decoder import FEATURES, INITIAL_WEIGHTS, ORDER, Decoder
from .phrases import PhraseTable, align, build_table
from .tokens import detokenize, learn_cases, tokenize, truecase
from .tuning import tune

log = logging.getLogger("manyways.phrase_based")

_MANIFEST, _ARRAYS = "system.json", "system.safetensors"
_RESERVED = ["<unknown>", "<start>", "<end>"]  # the ids of the language model
_MAX_WORDS = 100  # of a side in training
_STEM_LENGTH = 6
_TUNING_CANDIDATES = 50


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    langs: str
    weights: list[float]
    words: list[str]  # of both languages, by id
    cases: dict[str, str]  # from a source word in lower case to its usual form


class PhraseBasedEngine(Engine):
    """The search's `beam` is the length of its n-best lists."""

    name = "phrase-based"
    capabilities = Capabilities(is_pretrained=False)

    def __init__(self, manifest: Manifest, table: PhraseTable, targets: Ids) -> None:
        """`targets` are the corpus's translations in a row, each between START and END."""
        self.languages, self._manifest = Languages.parse(manifest.langs), manifest
        self._ids = {word: number for number, word in enumerate(manifest.words)}
        texts = EncodedTexts(targets.astype(np.int64), np.flatnonzero(targets == START))
        # Estimating the language model takes seconds, so only its text is stored.
        language_model = KneserNey(texts, len(self._ids), ORDER)
        self._decoder = Decoder(table, language_model, len(self._ids), np.array(manifest.weights))
        # A test set is translated once for each register.
        self._candidates = functools.lru_cache(maxsize=10_000)(self._find_candidates)

    def nbest(self, weights: Values, text: str, count: int) -> dict[str, Values]:
        """Return up to `count` translations with their features, best first."""
        source = truecase(tokenize(text), self._manifest.cases)
        unknown = list(dict.fromkeys(word for word in source if word not in self._ids))
        size, spellings = len(self._ids), self._manifest.words
        ids = [self._ids.get(word) or size + unknown.index(word) for word in source]
        capital = not next(filter(str.isalpha, text), "").islower()
        found: dict[str, Values] = {}
        for words, features in replace(self._decoder, weights=weights).decode(ids, count):
            spelt = [spellings[word] if word < size else unknown[word - size] for word in words]
            found.setdefault(detokenize(spelt, capital=capital), features)
        return found

    def translate(
        self, segments: Sequence[SourceSegment], settings: SearchSettings
    ) -> list[list[Candidate]]:
        return [list(self._candidates(segment.text, settings.width)) for segment in segments]

    def _find_candidates(self, text: str, count: int) -> list[Candidate]:
        weights = self._decoder.weights
        found = self.nbest(weights, text, count)
        # One length for all, since each one's own would overturn the order that was tuned.
        length = len(tokenize(next(iter(found)))) + 1
        return [Candidate(one, float(values @ weights), length) for one, values in found.items()]

    def nbest_lines(self, number: int, text: str, count: int) -> Iterator[str]:
        """Yield the lines of a Moses n-best list."""
        weights = self._decoder.weights
        for translation, features in self.nbest(weights, text, count).items():
            values = (f"{value:z.4f}" for value in features)
            named = " ".join(
                f"{name}= {' '.join(itertools.islice(values, len(initial)))}"
                for name, initial in FEATURES.items()
            )
            escaped = translation.replace("|", "&#124;")
            yield f"{number} ||| {escaped} ||| {named} ||| {features @ weights:z.4f}\n"


def train(
    out: Path,
    corpora: Path | list[Path],
    dev: Path,
    langs: str,
    tuning_pairs: int = 500,
    tuning_rounds: int = 3,
) -> None:
    """Learn phrases and a language model from `corpora`, and weights from a sample of `dev`."""
    languages = Languages.parse(langs)
    held = list(read_pairs(dev, languages))
    words, cases, bitext = _encode(corpora if isinstance(corpora, list) else [corpora], languages)
    table = build_table(bitext, align(bitext, _stem_ids(words)))
    log.info(f"{len(table.sources):,} phrase pairs from {len(bitext):,} sentence pairs.")
    if not len(table.sources):
        raise InputError("No words of the corpus could be aligned. Give more pairs.")
    marks = np.repeat(bitext.target.starts, 2)[1:-1], np.tile([START, END], len(bitext))
    targets = np.insert(bitext.target.ids, *marks)
    manifest = Manifest(langs=langs, weights=INITIAL_WEIGHTS.tolist(), words=words, cases=cases)
    engine = PhraseBasedEngine(manifest, table, targets)
    translate = functools.partial(engine.nbest, count=_TUNING_CANDIDATES)
    sample = random.Random(0).sample(held, min(tuning_pairs, len(held)))
    manifest.weights = tune(translate, sample, INITIAL_WEIGHTS, tuning_rounds).tolist()
    save_file(table._asdict() | {"corpus": targets}, out / _ARRAYS)
    replace_bytes(out / _MANIFEST, manifest.model_dump_json().encode())


def load(folder: Path) -> PhraseBasedEngine:
    with explain_damage(folder / _MANIFEST) as path:
        manifest = Manifest.model_validate_json(path.read_bytes())
    with explain_damage(folder / _ARRAYS) as path:
        arrays = load_file(path)
        targets = arrays.pop("corpus")
        return PhraseBasedEngine(manifest, PhraseTable(**arrays), targets)


def _encode(corpora: list[Path], languages: Languages) -> tuple[list[str], dict[str, str], Bitext]:
    """Return the words by id, the source's usual cases, and the truecased corpus."""
    pairs = (pair for corpus in corpora for pair in read_pairs(corpus, languages))
    rows = ((tokenize(pair.source), tokenize(text)) for pair in pairs for text in pair.targets)
    fitting = [row for row in rows if all(0 < len(side) <= _MAX_WORDS for side in row)]
    if not fitting:
        raise InputError(f"{corpora[0]} has no pair of 1 to {_MAX_WORDS} words. Give sentences.")
    ids = {word: number for number, word in enumerate(_RESERVED)}
    cases, sides = [], []
    for sentences in zip(*fitting, strict=True):
        cases.append(learn_cases(sentences))
        truecased = (truecase(words, cases[-1]) for words in sentences)
        sides.append([[ids.setdefault(word, len(ids)) for word in words] for words in truecased])
    return list(ids), cases[0], Bitext(*map(Sentences.of, sides))


def _stem_ids(words: list[str]) -> Ids:
    stems: dict[str, int] = {}
    found = [stems.setdefault(word[:_STEM_LENGTH].lower(), len(stems)) for word in words]
    return np.array(found, np.int32)
