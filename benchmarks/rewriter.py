"""Measure formality by rewriting, for German and French, and print JSON.

python benchmarks/rewriter.py DATA [--model MODEL] [--split train] [--lang fr]
"""

import argparse
import json
import random
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from sacrebleu import corpus_bleu

import manyways
from manyways.corpus.contrastive import Contrast, read_contrastive
from manyways.evaluation.matched import matched_shares, sentence_outcome
from manyways.files import read_lines
from manyways.formality.rewriter import Rewriter, rewriter_for
from manyways.text.languages import REGISTERS, Register, opposite

SAMPLE = 1500
# These pick the sentences, so that the markers under test have no say in that.
YOU = re.compile(r"(?i)\b(you|yours?|yourself|yourselves|please)\b")
NO_COMMAND = re.compile(
    r"(The|This|These|An?|It|They|She|He|Her|Their|[A-Z][a-z]+[^su]s (the|an?|whether))"
    r" [^.:,\"“]*\.?"
)
LOOKALIKE = {
    "de": re.compile(r"(?i)\b(sie|ihnen|ihre?[mnrs]?)\b"),
    "fr": re.compile(r"(?i)\b(ton|rendez-vous|\w+ez|faites|dites)\b"),
}
ADDRESS = {
    "de": re.compile(r"(?<=[\w,] )(Sie|Ihnen|Ihre?[mnrs]?)\b|\b(dich|dir|dein\w*|euch)\b"),
    "fr": re.compile(
        r"(?i)(?<!rendez-)\b(vous|votre|vos|tu|te|toi)\b|\b(?!chez|assez|rendez)\w+ez\b"
    ),
}
SEVERAL = re.compile(r"(?i)\b(you (two|guys|both)|(both|all|any|each|many|some) of you)\b")
SINGULAR = re.compile(r"(?i)\b(du|dich|dir|dein\w*|tu|toi|te|ta|tes)\b")


def score(texts: Sequence[str], rows: Sequence[Contrast], register: Register) -> dict[str, object]:
    pairs = zip(texts, rows, strict=True)
    outcomes = [sentence_outcome(text, row.formal, row.informal) for text, row in pairs]
    (matched,) = matched_shares([{register: outcomes}])
    return {
        "accuracy": matched.accuracy and round(matched.accuracy.share, 3),
        "coverage": round(matched.coverage.share, 3),
        "BLEU": round(corpus_bleu(texts, [[row.reference(register) for row in rows]]).score, 1),
    }


def untaught(translator: manyways.Translator, rows: Sequence[Contrast]) -> dict[str, object]:
    def texts(**settings: object) -> list[str]:
        sources = [row.source for row in rows]
        return [row.text for row in translator.translate_all(sources, settings=settings)]

    plain = texts(check_formality=False)
    return {
        register: {
            "plain": score(plain, rows, register),
            "rewritten": score(texts(formality=register), rows, register),
        }
        for register in REGISTERS
    }


def references(rewriter: Rewriter, rows: Sequence[Contrast]) -> dict[str, float]:
    """Return the share of people's translations that become exactly their other register's."""
    return {
        f"to {register}, {name} the source": fmean(
            rewriter.rewrite(
                row.reference(opposite(register)), register, source and row.source
            ).text
            == row.reference(register)
            for row in rows
        )
        for register in REGISTERS
        for name, source in (("with", True), ("without", None))
    }


def corpora(data: Path, language: str, split: str) -> dict[str, list[tuple[str, str]]]:
    """Return real pairs. Tuning sees every other one, and testing the rest."""
    news = zip(*(read_lines(data / f"ntrex/{one}.txt") for one in ("en", language)), strict=True)
    found = {"news": list(news)}
    for name, pattern in (
        ("news", f"newstest/en-{language}.*"),
        ("LibreOffice", f"libreoffice/*.en-{language}.tsv.gz"),
        ("Tatoeba", f"tatoeba/en-{language}/train.tsv.gz"),
    ):
        lines = (line for path in sorted(data.glob(pattern)) for line in read_lines(path))
        found.setdefault(name, []).extend(tuple(line.split("\t")[:2]) for line in lines)
    return {name: pairs[split == "test" :: 2] for name, pairs in found.items()}


def sample(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return random.Random(0).sample(pairs, min(SAMPLE, len(pairs)))


def neutral_sets(found: dict[str, list[tuple[str, str]]], language: str) -> dict[str, list]:
    """A translator may address the reader where the source does not, so both sides count."""
    found = {
        name: [one for one in found[name] if not ADDRESS[language].search(one[1])]
        for name in ("news", "LibreOffice")
    }
    neutral = {
        name: [
            one for one in found[name] if NO_COMMAND.fullmatch(one[0]) and not YOU.search(one[0])
        ]
        for name in ("news", "LibreOffice")
    }
    third = [one for one in found["news"] if LOOKALIKE[language].search(one[1])]
    third = [one for one in third if not (YOU.search(one[0]) or re.search('["“]', one[0]))]
    return {
        name: sample(pairs) for name, pairs in (neutral | {"news with lookalikes": third}).items()
    }


def left_alone(rewriter: Rewriter, pairs: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Count the texts that address nobody, but are changed for either register."""
    figures = {"texts": len(pairs)}
    for name, has_source in (("with the source", True), ("without", False)):
        changed = unwarned = 0
        for source, text in pairs:
            results = [
                rewriter.rewrite(text, one, source if has_source else None) for one in REGISTERS
            ]
            changed += any(one.text != text for one in results)
            unwarned += any(one.text != text and not one.warning for one in results)
        figures |= {f"changed, {name}": changed, f"changed with no warning, {name}": unwarned}
    return figures


def plurals(rewriter: Rewriter, pairs: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Count the texts that speak to several people, but are put into the singular."""
    several = [one for one in pairs if SEVERAL.search(one[0]) and not SINGULAR.search(one[1])]
    results = (rewriter.rewrite(text, "informal", source).text for source, text in several)
    return {
        "texts": len(several),
        "made singular": sum(bool(SINGULAR.search(one)) for one in results),
    }


def measure(data: Path, language: str, split: str, translator: manyways.Translator) -> dict:
    rows = read_contrastive(data / f"cocoa/en-{language}/{split}")
    rewriter, found = rewriter_for(language, "en"), corpora(data, language, split)
    neutral = neutral_sets(found, language)
    return {
        "untaught": untaught(translator, rows),
        "references rewritten exactly": references(rewriter, rows),
        "no address": {name: left_alone(rewriter, pairs) for name, pairs in neutral.items()},
        "several people": plurals(rewriter, found["Tatoeba"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cocoa/ and the corpora named in `corpora`")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--split", choices=["train", "test"], default="test", help="tune on train")
    parser.add_argument("--lang", choices=["de", "fr"], default="de")
    arguments = parser.parse_args()
    translator = manyways.load(arguments.model, langs=f"en-{arguments.lang}")
    figures = measure(arguments.data, arguments.lang, arguments.split, translator)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
