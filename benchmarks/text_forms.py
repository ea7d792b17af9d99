"""Measure what capitals, title case and typography cost in BLEU, ignoring case, and print JSON.

python benchmarks/text_forms.py DATA [--model MODEL] [--split dev] [--sentences 500]

The sources of Tatoeba's sentences are rewritten into each form. The references stay as they are.
"""

import argparse
import json
import re
import unicodedata
from pathlib import Path

import sacrebleu
from common import tatoeba

import manyways

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def typographic(text: str) -> str:
    return re.sub(r'(?<!\S)"', "“", text).replace('"', "”").replace("'", "’").replace("...", "…")


def invisible(text: str) -> str:
    """Add what copying from a PDF or a web page leaves."""
    text = re.sub(r"(?<=\w{3})(?=\w{3})", "\u00ad", text.replace("fi", "ﬁ").replace("fl", "ﬂ"))
    return "\u200e" + unicodedata.normalize("NFD", text).replace(" ", " \u200b", 1)


FORMS = {
    "ordinary": str,
    "capitals": str.upper,
    "title case": lambda text: re.sub(r"(?<![\w'])\w", lambda first: first[0].upper(), text),
    "typographic": typographic,
    "invisible": invisible,
    "full width": lambda text: text.translate(FULL_WIDTH),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--split", default="test")
    parser.add_argument("--sentences", type=int, default=500)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    options = parser.parse_args()
    lines = tatoeba(options.data, "en-de", f"{options.split}.tsv").read_text("utf-8").splitlines()
    sources, references = zip(
        *(line.split("\t") for line in lines[: options.sentences]), strict=True
    )
    translator = manyways.load(options.model, langs="en-de")
    scores = {}
    for form in options.forms:
        texts = [row.text for row in translator.translate_all(map(FORMS[form], sources))]
        bleu = sacrebleu.corpus_bleu(texts, [references], lowercase=True)
        scores[form] = round(bleu.score, 2)
    print(json.dumps(scores, indent=2))


if __name__ == "__main__":
    main()
