import functools
import gc
import logging
import os

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

import manyways
from tests.support import TINY_RUN, polite_pairs, toy_pairs, write_tsv

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

# Tiny models gain nothing from threads, and one thread rounds the same way in every process.
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
torch.set_num_threads(1)
os.environ["MANYWAYS_MODEL"] = "starter"  # else the default depends on the hub and its cache
os.environ.pop("MANYWAYS_ENGINE", None)

train_tiny = functools.partial(
    manyways.train, langs="en-de", settings=TINY_RUN | {"model.dropout": 0}
)


def pytest_collection_finish():
    # Else each full garbage collection walks all the objects of torch and transformers.
    gc.freeze()


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "manyways")


@pytest.fixture(scope="session", autouse=True)
def unsynced_writes():
    """The tests write thousands of files, and waiting for the disk matters only in a power cut."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MANYWAYS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def built_once(tmp_path_factory, worker_id):
    """Give the folder that `build` fills, sharing it among pytest's workers."""
    own = tmp_path_factory.getbasetemp()
    root = own if worker_id == "master" else own.parent

    def get(name, build):
        folder, done = root / name / "model", root / name / "done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                folder.parent.mkdir(exist_ok=True)
                build(folder)
                done.touch()
        return folder

    return get


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "toy.tsv", toy_pairs(1500))


@pytest.fixture(scope="session")
def toy_model(toy_corpus, built_once):
    return built_once("toy", lambda out: train_tiny(toy_corpus, out=out, updates=300))


@pytest.fixture(scope="session")
def polite_corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("corpus") / "polite.tsv", polite_pairs(1500))


@pytest.fixture(scope="session")
def polite_model(polite_corpus, built_once):
    return built_once(
        "polite", lambda out: train_tiny(polite_corpus, out=out, updates=500, formality=True)
    )


@pytest.fixture(scope="session")
def tiny_pretrained(tmp_path_factory):
    """From a family's name to the folder of a model with random weights."""
    from tests.pretrained import write_tiny_model  # imports transformers

    root = tmp_path_factory.mktemp("pretrained")
    return functools.cache(lambda family: write_tiny_model(family, root / family))


@pytest.fixture(scope="session")
def starter():
    return manyways.load("starter", device="cpu")
