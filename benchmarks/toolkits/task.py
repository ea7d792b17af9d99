"""What every toolkit is given: one network's sizes, and text cut into one set of subwords."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from sacrebleu import corpus_bleu
from sentencepiece import SentencePieceProcessor

import manyways
from manyways.files import read_lines

BEAM, SMOOTHING = 5, 0.1
WATCHED_PAIRS = 20  # for the peers that save a model only when they validate


@dataclass(frozen=True)
class Task:
    folder: Path  # holds `subwords/`, a model of ours that lends its vocabulary
    corpus: Path
    dev: Path
    precision: str
    width: int
    layers: int
    vocabulary: int
    dropout: float
    language: str = "de"  # of the targets; the sources are English
    device: str = "cpu"
    batch_tokens: int = 2048
    batch_sentences: int = 64  # that a peer translates at a time
    untimed: int = 10  # the first updates; twice as many are then timed

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    def sources(self, split: str) -> Path:
        return self.folder / f"{split}.en"

    def targets(self, split: str) -> Path:
        return self.folder / f"{split}.{self.language}"

    @property
    def heads(self) -> int:
        return self.width // 64

    @property
    def dev_pairs(self) -> list[manyways.Pair]:
        return list(manyways.read_corpus(self.dev))

    @property
    def subwords(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(str(self.folder / "subwords" / "tokenizer.model"))

    @property
    def pieces(self) -> list[str]:
        """The vocabulary, without the special symbols that each toolkit adds."""
        subwords = self.subwords
        return [subwords.id_to_piece(index) for index in range(4, subwords.vocab_size())]

    @property
    def tokens_in_a_target(self) -> float:
        """The mean, with the end token."""
        return fmean(len(line.split()) + 1 for line in read_lines(self.targets("train")))

    def write_subwords(self) -> None:
        subwords, dev = self.subwords, self.dev_pairs
        splits = {
            "train": list(manyways.read_corpus(self.corpus)),
            "dev": dev,
            "watched": dev[:WATCHED_PAIRS],
        }
        for name, pairs in splits.items():
            for path, side in ((self.sources(name), "source"), (self.targets(name), "target")):
                cut = subwords.encode([getattr(pair, side) for pair in pairs], out_type=str)
                write_lines(path, list(map(" ".join, cut)))

    def read_output(self, path: Path) -> list[str]:
        return self.subwords.decode([line.split() for line in read_lines(path)])

    def bleu(self, translations: Sequence[str]) -> float:
        return corpus_bleu(translations, [[pair.target for pair in self.dev_pairs]]).score


def write_lines(path: Path, lines: Sequence[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
