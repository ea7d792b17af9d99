"""Measure the markers of address on German and French, and print JSON. No test set is read.

python benchmarks/markers.py DATA
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from common import tatoeba

from manyways import read_corpus
from manyways.corpus.contrastive import OPEN, read_contrastive
from manyways.files import read_lines
from manyways.formality.markers import Address, Markers, markers_for
from manyways.text.languages import REGISTERS


def cocoa(markers: Markers, folder: Path, with_source: bool) -> dict[str, float]:
    """A reference carries a marker if CoCoA-MT's annotators marked a phrase in it."""
    count: Counter[str] = Counter()
    for domain in ("telephony", "topical_chat"):
        for row in read_contrastive(folder / f"train.{domain}.{folder.name}"):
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
        "cocoa_train_with_source": cocoa(markers, data / "cocoa" / langs, with_source=True),
        "cocoa_train_without_source": cocoa(markers, data / "cocoa" / langs, with_source=False),
        "tatoeba_dev_with_source": shares([markers.find(p.target, p.source) for p in dev]),
        "tatoeba_dev_without_source": shares([markers.find(p.target) for p in dev]),
        "multi30k_val_without_source": shares([markers.find(text) for text in captions]),
        "tatoeba_train": {"pairs": len(train), "processor_seconds": round(seconds, 1)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print(json.dumps({language: measure(data, language) for language in ("de", "fr")}, indent=2))


if __name__ == "__main__":
    main()
