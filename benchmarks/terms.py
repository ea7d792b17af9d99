"""Measure how often a glossary's terms are used, and what they do to BLEU, and print JSON.

python benchmarks/terms.py DATA [--model MODEL] [--lines N]

Each line of Dinu et al.'s (2019) news is translated without its terms and with them. A term is
`used` if the translation holds its letters in any case, which misses `Häuser` for `Haus`.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

from sacrebleu import corpus_bleu

import manyways


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds terms/")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--lines", type=int, help="a sample of each file; all by default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="where to write the translations, as JSONL")
    arguments = parser.parse_args()
    translator = manyways.load(arguments.model, langs="en-de")
    figures, written = {}, []
    for path in sorted((arguments.data / "terms").glob("*.tsv")):
        lines = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
        lines = random.Random(arguments.seed).sample(lines, arguments.lines or len(lines))
        sources, references, listed = zip(*lines, strict=True)
        glossaries = [dict(json.loads(terms)) for terms in listed]
        runs = {
            "without": list(translator.translate_all(sources)),
            "with": [
                translator.translate(source, glossary=terms)
                for source, terms in zip(sources, glossaries, strict=True)
            ],
        }
        for name, rows in runs.items():
            figures[f"{path.stem} {name}"] = {
                "BLEU": corpus_bleu([row.text for row in rows], [references]).score,
                "used": fmean(
                    target.casefold() in row.text.casefold()
                    for row, terms in zip(rows, glossaries, strict=True)
                    for target in terms.values()
                ),
                "warned": fmean(bool(row.warnings) for row in rows),
            }
        for terms, free, row in zip(glossaries, *runs.values(), strict=True):
            shown = {"source": row.source, "terms": terms, "without": free.text, "with": row.text}
            written.append(json.dumps(shown | {"warnings": row.warnings}, ensure_ascii=False))
    if arguments.out:
        arguments.out.write_text("\n".join(written) + "\n", "utf-8")
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
