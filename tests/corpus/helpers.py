"""Short ways to read and rewrite corpora."""

from pathlib import Path

from manyways.corpus.output import rewrite
from manyways.formats.registry import read_pairs
from manyways.formats.units import Reject, Trim
from manyways.text.languages import Languages

SAMPLES = Path(__file__).parents[1] / "fixtures" / "corpora"
EN_DE = Languages("en", "de")


def saved(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return path


def content(path):
    return path.read_bytes().decode()


def texts(path, languages=EN_DE, **options):
    return [(pair.source, pair.target) for pair in read_pairs(path, languages, **options)]


def rewritten(path, out, decide, languages=EN_DE, columns=None):
    rewrite(path, out, languages, columns, decide)
    return out


def rejecting(*sources, side="target"):
    return lambda pair: Reject("numbers differ", side) if pair.source in sources else None


def trimming(target, span):
    def decide(pair):
        return Trim((0, len(pair.source)), span, "trimmed") if pair.target == target else None

    return decide
