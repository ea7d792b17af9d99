import functools
import logging
import os

import pytest
import torch
from hypothesis import settings

import manyways
from tests.support import TINY_RUN, polite_pairs, toy_pairs, write_tsv

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

# Tiny models gain nothing from threads, and one thread rounds the same way in every process.
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "manyways")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MANYWAYS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy_pairs(1500))


@pytest.fixture(scope="session")
def toy_model(toy_corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("toy") / "model"
    settings = TINY_RUN | {"model.dropout": 0}
    manyways.train(toy_corpus, langs="en-de", out=out, updates=300, settings=settings)
    return out


@pytest.fixture(scope="session")
def polite_corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "polite.tsv", polite_pairs(1500))


@pytest.fixture(scope="session")
def polite_model(polite_corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("polite") / "model"
    settings = TINY_RUN | {"model.dropout": 0}
    manyways.train(
        polite_corpus, langs="en-de", out=out, updates=500, formality=True, settings=settings
    )
    return out


@pytest.fixture(scope="session")
def tiny_pretrained(tmp_path_factory):
    """From a family's name to the folder of a model with random weights."""
    from tests.pretrained import write_tiny_model  # imports transformers

    root = tmp_path_factory.mktemp("pretrained")
    return functools.cache(lambda family: write_tiny_model(family, root / family))


@pytest.fixture(scope="session")
def starter():
    return manyways.load(device="cpu")
