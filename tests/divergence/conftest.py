import functools

import pytest

import manyways
from manyways.divergence.detectors import meaning
from tests.divergence.corpora import LANGS, as_pairs, invented, mismatched
from tests.support import write_tsv

SMALL = {
    "embedding": {"width": 48},
    "pairwise": {"width": 16, "grid": 32, "epochs": 1, "sample": 1200},
    "tagger": {"width": 32, "epochs": 5},
    "translation": {"width": 64},
}

open_encoder_once = functools.cache(meaning.Encoder)


@pytest.fixture(autouse=True)
def shared_encoders(monkeypatch):
    """Opening an encoder takes longer than checking a few pairs with it."""
    monkeypatch.setattr(meaning, "Encoder", open_encoder_once)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, built_once):
    """Give the folder of a detector that knows the invented languages."""
    folder, pairs = tmp_path_factory.mktemp("detectors"), invented(60, seed=5)
    rows = [(s, f"{t}\t1") for s, t in pairs] + [(s, f"{t}\t0") for s, t in mismatched(pairs)]
    labels = write_tsv(folder / "labels.tsv", rows)

    def fit(name, out):
        manyways.check(
            as_pairs(invented(8000 if name == "translation" else 3000)),
            langs=LANGS,
            detector=name,
            labels=labels if name == "entailment" else None,
            save_detector=out,
            settings={"detector": SMALL.get(name, {}) | {"precision": "fp32"}},
        )

    return lambda name: built_once(f"detector-{name}", lambda out: fit(name, out))
