"""Measure the markers of address, and print JSON.

python benchmarks/markers.py DATA [--split train]
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from common import tatoeba

from manyways import read_corpus
from manyways.corpus.contrastive import OPEN, Contrast, read_contrastive
from manyways.files import read_lines
from manyways.formality.markers import Address, Markers, markers_for
from manyways.text.languages import REGISTERS

MORE = ("es", "it", "nl", "pt", "pt-PT", "ru")


def cocoa(markers: Markers, rows: list[Contrast], with_source: bool) -> dict[str, float]:
    """A reference carries a marker if CoCoA-MT's annotators marked a phrase in it."""
    count: Counter[str] = Counter()
    for row in rows:
        for register in REGISTERS:
            source = row.source if with_source else None
            label = markers.find(row.reference(register), source).register
            marked = OPEN in getattr(row, register)
            count.update(labelled=label is not None, right=label == register, marked=marked)
            count.update(marked_and_labelled=marked and label is not None)
    return {
        "labelled": count["labelled"],
        "right_among_labelled": round(count["right"] / count["labelled"], 4),
        "carrying_a_marker": count["marked"],
        "labelled_among_those": round(count["marked_and_labelled"] / count["marked"], 4),
    }


def contrasts(data: Path, language: str, split: str) -> list[Contrast]:
    if language in ("de", "fr"):
        return read_contrastive(data / f"cocoa/en-{language}/{split}")
    split = "test" if language == "ru" else split  # it has no other
    return read_contrastive(data / f"cocoa/more/en-{language[:2]}.{split}.tsv")


def labelling(data: Path, language: str, split: str) -> dict[str, object]:
    markers, rows = markers_for(language, "en"), contrasts(data, language, split)
    assert markers is not None
    return {
        "with_source": cocoa(markers, rows, True),
        "without_source": cocoa(markers, rows, False),
    }


def shares(addresses: list[Address]) -> dict[str, float]:
    kinds = Counter(address.kind for address in addresses)
    return {name: round(count / len(addresses), 4) for name, count in kinds.most_common()}


def measure(data: Path, language: str) -> dict[str, object]:
    langs = f"en-{language}"
    markers = markers_for(language, "en")
    assert markers is not None
    dev = list(read_corpus(tatoeba(data, langs, "dev.tsv"), langs=langs))
    train = list(read_corpus(tatoeba(data, langs, "train.tsv.gz"), langs=langs))
    captions = read_lines(data / "multi30k" / f"val.{language}")  # which speak to nobody
    started = time.process_time()
    markers.label([pair.target for pair in train], [pair.source for pair in train])
    seconds = time.process_time() - started
    return {
        "tatoeba_dev_with_source": shares([markers.find(p.target, p.source) for p in dev]),
        "tatoeba_dev_without_source": shares([markers.find(p.target) for p in dev]),
        "multi30k_val_without_source": shares([markers.find(text) for text in captions]),
        "tatoeba_train": {"pairs": len(train), "processor_seconds": round(seconds, 1)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test", help="tune on train")
    arguments = parser.parse_args()
    data, split = arguments.data, arguments.split
    figures = {
        "cocoa": {one: labelling(data, one, split) for one in ("de", "fr", *MORE)},
        "other_text": {one: measure(data, one) for one in ("de", "fr")},
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
