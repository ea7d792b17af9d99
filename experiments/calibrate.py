"""Calibrate an encoder for the `meaning` detector, and store the result inside the package.

python experiments/calibrate.py DATA ENCODER
"""

import argparse
import json
import random
from importlib.resources import files
from pathlib import Path

from manyways import read_corpus
from manyways.divergence.calibration import built_in_seeds, calibrate
from manyways.divergence.encoder import Encoder
from manyways.files import read_lines


def seeds(data: Path) -> list[list[tuple[str, str]]]:
    """Everyday sentences, captions and long spoken turns, from training sets only."""
    draw = random.Random(0).sample

    def pairs(path: Path, language: str) -> list[tuple[str, str]]:
        return [(pair.source, pair.target) for pair in read_corpus(path, langs=f"en-{language}")]

    def spoken(language: str) -> list[tuple[str, str]]:
        found = []
        for domain in ("telephony", "topical_chat"):
            stem = data / f"cocoa/en-{language}/train.{domain}.en-{language}"
            sides = (Path(f"{stem}.en"), Path(f"{stem}.formal.{language}"))
            found += zip(*map(read_lines, sides), strict=True)
        return found

    counts = {"de": 150, "fr": 150, "ar": 50, "vi": 50}
    return [
        *(draw(pairs(data / f"tatoeba/en-{x}/train.tsv.gz", x), n) for x, n in counts.items()),
        *(draw(pairs(data / "multi30k/train", x), 50) for x in ("de", "fr", "cs")),
        *(draw(spoken(x), 125) for x in ("de", "fr")),
        *built_in_seeds(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with tatoeba/, multi30k/ and cocoa/")
    parser.add_argument("encoder", help="a name on the model hub")
    arguments = parser.parse_args()

    calibration = calibrate(Encoder(arguments.encoder), seeds(arguments.data), seed=0)
    weights = {name: vector.round(4).tolist() for name, vector in calibration._asdict().items()}
    path = Path(str(files("manyways.divergence"))) / "calibrations.json"
    stored = json.loads(path.read_bytes()) | {arguments.encoder: weights}
    path.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
