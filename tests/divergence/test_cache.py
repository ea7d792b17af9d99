import itertools
import sys

import pytest

import manyways
from manyways.divergence.detectors.neural import Embedding
from tests.divergence.corpora import as_pairs, invented

PAIRS = invented(100, seed=4)


@pytest.fixture
def asked(monkeypatch, tmp_path, fitted):
    """The pairs that reach the detector, with a cache that starts empty."""
    fitted("embedding")
    monkeypatch.setenv("MANYWAYS_CACHE", str(tmp_path))
    seen, assess = [], Embedding.assess
    monkeypatch.setattr(Embedding, "assess", lambda self, p: seen.extend(p) or assess(self, p))
    return seen


def check(pairs, detector, **settings):
    return manyways.check(as_pairs(pairs), detector=detector, settings=settings)


def test_an_interrupted_or_second_run_scores_only_what_is_new(fitted, asked):
    begun = list(itertools.islice(check(PAIRS, fitted("embedding")), 10))
    assert len(asked) < len(PAIRS)
    whole = list(check(PAIRS, fitted("embedding")))
    assert whole == list(check(PAIRS, fitted("embedding")))
    assert whole[:10] == begun and asked == PAIRS


def test_detectors_do_not_share_answers(fitted, asked):
    assert check(PAIRS, fitted("tagger")).pairs == check(PAIRS, fitted("embedding")).pairs
    assert asked == PAIRS


def test_the_cache_holds_no_text_and_can_be_switched_off(fitted, asked, tmp_path):
    list(check(PAIRS, fitted("embedding"), cache=False))
    assert not list(tmp_path.iterdir())
    list(check(PAIRS, fitted("embedding")))
    assert PAIRS[0][0].encode() not in (tmp_path / "detectors.sqlite").read_bytes()


def test_a_damaged_cache_costs_one_warning(fitted, asked, tmp_path, caplog):
    (tmp_path / "detectors.sqlite").write_bytes(b"not a database" * 100)
    assert check(PAIRS, fitted("embedding")).pairs == len(PAIRS)
    assert caplog.text.count("without the cache") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
@pytest.mark.parametrize("is_there", [False, True])
def test_only_its_owner_can_read_the_cache(fitted, asked, tmp_path, is_there):
    cache = tmp_path / "detectors.sqlite"
    if is_there:
        cache.touch(0o644)
    list(check(PAIRS[:3], fitted("embedding")))
    assert cache.stat().st_size and not cache.stat().st_mode & 0o077
