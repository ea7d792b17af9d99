"""From corpora to tokenised training and development examples, in bounded memory.

A corpus may be a pipe, so it is read once, into a spool. What that pass learns sizes the
vocabulary, and a second pass over the spool tokenises.
"""

import heapq
import json
import logging
import random
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.models.tokenizer import Tokenizer
from manyways.training.examples import Example, writing_examples
from manyways.training.settings import DataSettings

log = logging.getLogger(__name__)

_VOCABULARY_SAMPLE = 200_000  # pairs
_SAMPLED_CHARACTERS = 1000  # of a sentence; SentencePiece skips long ones
_DEV_SHARE = 0.05
_MIN_SOURCES_FOR_DEV = 100
# A commoner source would swamp the development set, and a corpus this small could vanish into it.
_MAX_HELD_REPEATS = 20


class Corpus(NamedTuple):
    name: str
    pairs: Iterable[Pair]


class Spool:
    """The training pairs on disk, and what passing them told us."""

    def __init__(self, corpora: list[Corpus], file: TextIO, seed: int) -> None:
        self.names = [corpus.name for corpus in corpora]
        self.sizes = [0] * len(corpora)
        self.pairs = 0
        self.bytes = 0
        self._file = file
        self._sample: list[tuple[str, str]] = []
        self._random = random.Random(seed)
        for number, corpus in enumerate(corpora):
            for row, pair in _usable(corpus):
                for target in filter(str.strip, pair.targets):
                    file.write(json.dumps([number, row, pair.id, pair.source, target]) + "\n")
                    self.sizes[number] += 1
                    self._note(pair.source, target)

    def _note(self, source: str, target: str) -> None:
        self.pairs += 1
        self.bytes += len(source.encode()) + len(target.encode())
        entry = (source[:_SAMPLED_CHARACTERS], target[:_SAMPLED_CHARACTERS])
        if len(self._sample) < _VOCABULARY_SAMPLE:
            self._sample.append(entry)
        elif (place := self._random.randrange(self.pairs)) < _VOCABULARY_SAMPLE:  # a reservoir
            self._sample[place] = entry

    def __iter__(self) -> Iterator[tuple[int, int, Pair]]:
        self._file.seek(0)
        for line in self._file:
            corpus, row, *fields = json.loads(line)
            yield corpus, row, Pair(*fields)

    def learn_tokenizer(self, size: int) -> Tokenizer:
        tokenizer = Tokenizer.learn([text for pair in self._sample for text in pair], size)
        if len(tokenizer) < size:
            log.info(
                f"The vocabulary shrinks from {size:,} to {len(tokenizer):,} to fit the corpus."
            )
        elif len(tokenizer) > size:
            log.info(
                f"The vocabulary grows from {size:,} to {len(tokenizer):,} to fit the alphabet."
            )
        return tokenizer


def _usable(corpus: Corpus) -> Iterator[tuple[int, Pair]]:
    empty = total = 0
    for total, pair in enumerate(corpus.pairs, 1):
        if pair.source.strip() and any(map(str.strip, pair.targets)):
            yield total - 1, pair
        else:
            empty += 1
    if empty == total:
        raise InputError(f"{corpus.name} has no pair with text on both sides. Check its columns.")
    if empty:
        log.warning(f"{corpus.name}: pairs left out for an empty side: {empty:,}.")


def write_examples(
    spool: Spool, dev: Spool | None, tokenizer: Tokenizer, settings: DataSettings, folder: Path
) -> None:
    """Write `train` and `dev` examples into `folder`, holding some out if there is no `dev`."""
    held = set() if dev else _held_out_sources(spool, settings.dev_size)
    trained: Counter[int] = Counter()
    with writing_examples(folder / "train") as training, writing_examples(folder / "dev") as tuning:
        for pair, example in _tokenised(spool, tokenizer, settings.max_length):
            if (
                spool.sizes[example.corpus] > _MAX_HELD_REPEATS
                and _fingerprint(pair.source) in held
            ):
                tuning.add(example)
                continue
            training.add(example)
            trained[example.corpus] += 1
            if not dev and not held and tuning.count < settings.dev_size:
                tuning.add(example)
        for _, example in _tokenised(dev, tokenizer, settings.max_length) if dev else ():
            tuning.add(example)
    starved = [name for number, name in enumerate(spool.names) if not trained[number]]
    if not tuning.count:
        starved += dev.names if dev else ["The development set"]
    if starved:
        raise InputError(
            f"{starved[0]} has no pair left of at most {settings.max_length} tokens a side. "
            "Split it into sentences, or raise data.max_length."
        )
    if held:
        log.info(f"Held out {tuning.count:,} pairs for validation; {training.count:,} remain.")
    elif not dev:
        log.warning(
            "There are too few different sources to hold any out, so validation "
            "uses training pairs and cannot show overfitting. Give --dev to change that."
        )


def _tokenised(spool: Spool, tokenizer: Tokenizer, limit: int) -> Iterator[tuple[Pair, Example]]:
    too_long: Counter[int] = Counter()
    first_ids: dict[int, str] = {}
    for corpus, row, pair in spool:
        source, target = tokenizer.encode_source(pair.source), tokenizer.encode_target(pair.target)
        if max(len(source), len(target)) <= limit:
            yield pair, Example(corpus, row, source, target)
        else:
            too_long[corpus] += 1
            first_ids.setdefault(corpus, pair.id)
    for corpus, count in too_long.items():
        log.warning(
            f"{spool.names[corpus]}: pairs left out as longer than data.max_length ({limit} "
            f"tokens): {count:,}, first at {first_ids[corpus]}."
        )


def _fingerprint(source: str) -> int:
    return zlib.crc32(source.strip().encode())


def _held_out_sources(spool: Spool, size: int) -> set[int]:
    """Choose by source, so that no other translation of a held-out sentence is trained on."""
    capacity = max(round(size / _DEV_SHARE), _MIN_SOURCES_FOR_DEV)
    counts: Counter[int] = Counter()  # of the lowest fingerprints
    for _, _, pair in spool:
        counts[_fingerprint(pair.source)] += 1
        if len(counts) > 2 * capacity:
            counts = Counter(dict(heapq.nsmallest(capacity, counts.items())))
    if len(counts) < _MIN_SOURCES_FOR_DEV:
        return set()
    rare = (source for source, count in counts.items() if count <= _MAX_HELD_REPEATS)
    return set(heapq.nsmallest(min(size, round(_DEV_SHARE * len(counts))), rare))
