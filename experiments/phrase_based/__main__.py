"""Translate a file with a trained phrase-based system, into a Moses n-best list."""

import argparse
from pathlib import Path

from manyways.errors import InputError
from manyways.files import STANDARD, read_lines, writing

from .system import load


def main() -> None:
    parser = argparse.ArgumentParser(prog="phrase_based", description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a phrase_based:train step")
    parser.add_argument("file", type=Path, nargs="?", default=STANDARD, help="a sentence a line")
    parser.add_argument("--nbest", type=int, default=100, help="the most for each line")
    arguments = parser.parse_args()
    try:
        system = load(arguments.model)
        with writing(STANDARD) as stream:
            for number, line in enumerate(read_lines(arguments.file)):
                stream.writelines(system.nbest_lines(number, line, max(arguments.nbest, 1)))
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
