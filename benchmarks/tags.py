"""Measure how often a tag goes round the matching word, and print JSON.

python benchmarks/tags.py DATA [--model MODEL] [--split dev]

The model translates Tatoeba's sentences, and our statistical aligner links their words to the
translations'. Each linked source word is then put in a tag. The aligner errs too, so this is a
measure of agreement.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from common import tatoeba

import manyways
from manyways.corpus.aligner import Aligner
from manyways.corpus.bitext import Vocabulary
from manyways.text.words import word_spans

Texts = tuple[str, str]


def tagged(pairs: list[Texts], corpus: list[Texts]) -> Iterator[Texts]:
    """Yield a source with one word in a tag, and the word that the tag should hold."""
    vocabulary = Vocabulary.learn(corpus)
    aligner = Aligner.fit(vocabulary.encode(corpus), len(vocabulary))
    links, _ = aligner.align(vocabulary.encode(pairs).grid(np.arange(len(pairs))))
    for (source, target), mask in zip(pairs, links.intersection, strict=True):
        for ours, theirs in np.argwhere(mask):
            (start, end), word = (
                word_spans(source)[ours],
                target[slice(*word_spans(target)[theirs])],
            )
            if word.isalpha() and end - start > 2:
                yield f"{source[:start]}<b>{source[start:end]}</b>{source[end:]}", word


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--sentences", type=int, default=200)
    arguments = parser.parse_args()
    training, held = (
        [(p.source, p.target) for p in manyways.read_corpus(tatoeba(arguments.data, "en-de", name))]
        for name in ("train.tsv.gz", f"{arguments.split}.tsv")
    )
    translator = manyways.load(arguments.model, langs="en-de")
    sources = [source for source, _ in held if len(source.split()) > 5][: arguments.sentences]
    pairs = [(row.source, row.text) for row in translator.translate_all(sources, beam=1)]
    lines, words = zip(*tagged(pairs, training[::4]), strict=True)
    rows = translator.translate_all(lines, beam=1)
    inside = [re.findall(r"\w+", re.search("<b>(.*)</b>", row.text)[1]) for row in rows]
    figures = {
        "tags": len(words),
        "hold the word": fmean(word in found for word, found in zip(words, inside, strict=True)),
        "hold it alone": fmean([word] == found for word, found in zip(words, inside, strict=True)),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
