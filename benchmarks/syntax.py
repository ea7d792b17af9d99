"""Measure whether real strings keep their syntax, and whether prose is taken for it. Prints JSON.

python benchmarks/syntax.py DATA [--model MODEL] [--beam N] [--strings N] [--rows N]

The translations are judged by plain patterns of our own and by an XML parser, not by the product's
scanner. The strings that hold a placeholder are taken first, and then a sample of the rest.
"""

import argparse
import gzip
import json
import logging
import random
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import manyways
from manyways.text.syntax import scan

PLACEHOLDER = re.compile(
    r"%[A-Z][A-Z_\d]+%?|%\{\w+\}|%\d|%[sd]\b|\$\(\w+\)|\$\w+\$|\$[A-Z]+|\$\d|#\w+#|#\d"
)
ACCELERATOR = re.compile(r"[_~](?=\w)")

Translate = Callable[[list[str], str], list[manyways.Translation]]  # texts, and their markup


def first_column(path: Path) -> list[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t")[0] for line in lines]


def interface(strings: list[str], count: int, translate: Translate) -> dict[str, object]:
    shuffled = random.Random(0).sample(strings, len(strings))
    with_values = [text for text in shuffled if PLACEHOLDER.search(text)][: count // 2]
    sources = with_values + [text for text in shuffled if not PLACEHOLDER.search(text)]
    rows = translate(sources[:count], "auto")

    def syntax(text: str) -> Counter[str]:
        return Counter(PLACEHOLDER.findall(text) + ACCELERATOR.findall(PLACEHOLDER.sub(" ", text)))

    return {
        "strings": len(rows),
        "placeholders and accelerators": sum(syntax(row.source).total() for row in rows),
        "guessed places": sum("Check the place" in " ".join(row.warnings) for row in rows),
        "faulty": [
            (row.source, row.text) for row in rows if syntax(row.source) != syntax(row.text)
        ],
    }


def elements(xml: str) -> Counter[str] | None:
    try:
        return Counter(node.tag for node in ElementTree.fromstring(f"<r>{xml}</r>").iter())
    except ElementTree.ParseError:
        return None


def tagged(sources: list[str], translate: Translate) -> dict[str, object]:
    rows = translate(sources, "xml")
    faulty = [(row.source, row.text) for row in rows if elements(row.source) != elements(row.text)]
    return {"rows": len(rows), "faulty": faulty}


def prose(lines: list[str]) -> dict[str, object]:
    """Names such as `YouTube` are listed apart: prose has them, and they are rightly copied."""
    found = [(token.kind, line[slice(*token.span)]) for line in lines for token in scan(line)]
    names = Counter(text for kind, text in found if kind == "name")
    others = Counter(text for kind, text in found if kind != "name")
    return {
        "lines": len(lines),
        "not words": dict(others.most_common()),
        "names": dict(names.most_common()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds libreoffice/, salesforce-xml/, ntrex/, ted/")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--beam", type=int, help="by default, as translate has it")
    parser.add_argument("--strings", type=int, default=1000)
    parser.add_argument("--rows", type=int, help="at most so many rows with tags")
    arguments = parser.parse_args()
    logging.getLogger("manyways").setLevel(logging.ERROR)
    data, translator = arguments.data, manyways.load(arguments.model, langs="en-de")
    search = {"beam": arguments.beam} if arguments.beam else {}

    def translate(texts: list[str], markup: str) -> list[manyways.Translation]:
        return list(translator.translate_all(texts, settings={"markup": markup, **search}))

    strings = first_column(data / "libreoffice/ui.en-de.tsv.gz")
    xml = [text for text in first_column(data / "salesforce-xml/en-de.dev.tsv") if "<" in text]
    news = [line for path in sorted(data.glob("ntrex/??.txt")) for line in first_column(path)]
    talks = [line for path in sorted(data.glob("ted/*.tsv.gz")) for line in first_column(path)]
    figures = {
        "interface": interface(strings, arguments.strings, translate),
        "xml": tagged(xml[: arguments.rows], translate),
        "prose": prose(news + talks),
    }
    print(json.dumps(figures, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
