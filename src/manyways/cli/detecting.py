"""The options that `check` and `clean` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Detector = Annotated[
    str,
    Option(
        metavar="NAME|DIR",
        help="meaning, lexical (fast, no download), rules (instant), pairwise, tagger, embedding, "
        "translation, entailment, a saved one, or your own as module:name.",
    ),
]
Encoder = Annotated[
    str | None, Option(metavar="MODEL", help="The encoder of meaning, in place of LaBSE.")
]
Threshold = Annotated[
    float | None, Option(metavar="T", help="A pair that scores below this is divergent: 0.5.")
]
FitOn = Annotated[
    list[Path] | None,
    Option(metavar="CORPUS", help="Fit the detector on this corpus instead; repeatable."),
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="For entailment: source, target, and 1 or 0.")
]
SaveDetector = Annotated[
    Path | None, Option(metavar="DIR", help="Save the fitted detector, for --detector DIR.")
]
