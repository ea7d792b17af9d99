"""Write the corpus that the starter model is trained on.

python experiments/starter_corpus.py DATA OUT.tsv [--hold-out]

Tatoeba's sentences are short, tidy and mostly about Tom, so a model of them alone drops clauses
and garbles names. Beside each pair as it is, the corpus has some run together, some typed
carelessly, and some with other names or with placeholders.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import manyways
from manyways import Pair
from manyways.corpus.contrastive import read_contrastive
from manyways.formality.markers import markers_for
from manyways.text.languages import REGISTERS, Languages
from manyways.text.sentences import split_sentences

Texts = tuple[str, str]

LANGUAGES = Languages("en", "de")
MARKERS = markers_for("de", "en")
MARK = 0xFDD0  # ten noncharacters
COCOA_REPEATS = 6
RUN_ON, CARELESS, RENAMED, TEMPLATES = 0.3, 0.08, 0.12, 0.08  # as shares of Tatoeba's pairs
JOINTS = [(", ", ", ")] * 3 + [(" ", ", "), (" and ", " und "), (", but ", ", aber ")]
USUAL_NAMES = {"Tom": "Tom", "Mary": "Maria|Mary"}
FILLERS = USUAL_NAMES | {
    "John": "Johannes|John",
    "Boston": "Boston",
    "Australia": "Australien",
    "French": "Französisch",
    "two": "zwei",
    "three": "drei",
    "five": "fünf",
    "ten": "zehn",
    "thirty": "dreißig",
}
# The first is what any placeholder can be turned into, so most examples have it.
PLACEHOLDERS = ["{{{index}}}"] * 12 + ["%s", "%d", "%{place}$s", "{{{word}}}", "{{{{{word}}}}}"]


def cocoa(data: Path, hold_out: bool) -> Iterator[Texts]:
    """Yield both references, sentence by sentence where the sides have equally many."""
    for number, row in enumerate(read_contrastive(data / "cocoa/en-de/train", LANGUAGES)):
        if hold_out and number % 4 == 0:
            continue
        for register in REGISTERS:
            texts = (row.source, row.reference(register))
            sources, targets = (
                [sentence.strip() for sentence in split_sentences(text, language)]
                for text, language in zip(texts, LANGUAGES, strict=True)
            )
            yield from (
                zip(sources, targets, strict=True) if len(sources) == len(targets) else [texts]
            )


class Variations:
    def __init__(self, pairs: list[Texts]) -> None:
        self.random = random.Random(0)
        self.pairs = pairs
        # How words are spelt when they do not begin a sentence.
        self.inside = [
            Counter(word for text in side for word in re.findall(r"(?<=[\w,] )\w+", text))
            for side in zip(*pairs, strict=True)
        ]
        self.names = sorted(
            {
                name
                for source, target in pairs
                for name in re.findall(r"(?<=\w )[A-Z][a-z]{3,}", source)
                if name in target and not self.inside[0][name.lower()]
            }
        )
        self.by_register: dict[str | None, list[Texts]] = {None: [], "formal": [], "informal": []}
        for source, target in pairs:
            address = MARKERS.find(target, source)
            if not (address.unclear or address.plural) and re.fullmatch(r"[^.!?\"]+[.!?]", source):
                self.by_register[address.register].append((source, target))

    def run_on(self) -> Texts:
        """Join two or three pairs whose registers agree."""
        addressed = self.by_register[self.random.choice(["formal", "informal"])]
        parts = [
            self.random.choice(addressed if self.random.random() < 0.35 else self.by_register[None])
            for _ in range(self.random.choice([2, 2, 3]))
        ]
        source, target = parts[0]
        for part in parts[1:]:
            (left, right), (more, mehr) = self.random.choice(JOINTS), self.uncapitalised(part)
            source, target = source[:-1] + left + more, target.rstrip(".!?") + right + mehr
        return self.careless((source, target)) if self.random.random() < 0.3 else (source, target)

    def careless(self, pair: Texts) -> Texts:
        source = self.uncapitalised(pair)[0] if self.random.random() < 0.7 else pair[0]
        return source.rstrip(".!?") or source, pair[1]

    def renamed(self, pair: Texts) -> Texts:
        source, target = pair
        for english, german in USUAL_NAMES.items():
            # Halves of two names make one that can only be copied.
            one, other = self.random.sample(self.names, 2)
            name = self.random.choice([one, one[: len(one) // 2] + other[len(other) // 2 :]])
            if re.search(rf"\b{english}\b", source) and re.search(rf"\b({german})s?\b", target):
                source = re.sub(rf"\b{english}\b", name, source)
                target = re.sub(rf"\b({german})(?=s?\b)", name, target)
        return source, target

    def template(self, pair: Texts) -> Texts:
        """Put a placeholder for each name or number that occurs once on both sides."""
        source, target = pair
        form, index = self.random.choice(PLACEHOLDERS), 0
        for word in re.findall(rf"\b(?:{'|'.join(FILLERS)}|\d+)\b", pair[0]):
            patterns = [rf"\b({one})\b" for one in (word, FILLERS.get(word, word))]
            counts = [len(re.findall(*both)) for both in zip(patterns, pair, strict=True)]
            if counts == [1, 1]:
                name = self.random.choice(["name", "count", "file", "user", "value", "item"])
                # Marked, so that a later number is not looked for inside this placeholder.
                mark = form.format(index=chr(MARK + index), place=chr(MARK + index + 1), word=name)
                source, target = (
                    re.sub(patterns[0], mark, source),
                    re.sub(patterns[1], mark, target),
                )
                index = min(index + 1, 8)
        digits = {MARK + digit: str(digit) for digit in range(10)}
        return source.translate(digits), target.translate(digits)

    def uncapitalised(self, pair: Texts) -> Texts:
        source, target = self._lowered(pair[0], self.inside[0]), pair[1]
        if re.match(r"(Sie|Ihnen|Ihr(e[mnrs]?)?)\b", target):  # only the polite ones keep a capital
            is_polite = any(start == 0 for start, _ in MARKERS.find(target, pair[0]).formal)
            target = target if is_polite else target[0].lower() + target[1:]
        else:
            target = self._lowered(target, self.inside[1])
        return source, target

    @staticmethod
    def _lowered(text: str, inside: Counter[str]) -> str:
        first = re.match(r"\w*", text)[0]
        return text[0].lower() + text[1:] if inside[first.lower()] > inside[first] else text

    def __iter__(self) -> Iterator[Texts]:
        count = len(self.pairs)
        named = [pair for pair in self.pairs if re.search(r"\b(Tom|Mary)\b", pair[0])]
        yield from (self.run_on() for _ in range(round(RUN_ON * count)))
        yield from map(self.careless, self.random.sample(self.pairs, round(CARELESS * count)))
        yield from map(self.renamed, self.random.sample(named, round(RENAMED * count)))
        filled = [pair for pair in self.pairs if self.template(pair) != pair]
        several = [pair for pair in filled if len(FILLERS.keys() & set(pair[0].split())) > 1]
        for _ in range(round(TEMPLATES * count)):
            pair = self.random.choice(self.random.choice([filled, several]))
            yield self.template(self.run_on() if self.random.random() < 0.2 else pair)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and cocoa/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--hold-out", action="store_true", help="leave out a quarter of CoCoA-MT")
    arguments = parser.parse_args()
    read = manyways.read_corpus(arguments.data / "tatoeba/en-de/train.tsv.gz")
    tatoeba = [(pair.source, pair.target) for pair in read]
    spoken = list(cocoa(arguments.data, arguments.hold_out)) * COCOA_REPEATS
    pairs = [*tatoeba, *spoken, *Variations(tatoeba)]
    manyways.write_corpus((Pair(str(at), *pair) for at, pair in enumerate(pairs)), arguments.out)


if __name__ == "__main__":
    main()
