"""CTranslate2's searches, which cannot be paused. A long request's last until a test ends them."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from manyways.engines import ctranslate2
from manyways.errors import InputError
from manyways.server import scheduler
from tests.server.serving import assert_error, serving, text_of, until
from tests.support import cli, toy_pairs

EXPORTED = Path(__file__).parents[1] / "fixtures" / "model-v1-exported"
SENTENCES = [f"I have {source}" for source, _ in toy_pairs(200)]


class Searches:
    """Notes every search. It holds those with the word "have", and fails those with "refused"."""

    def __init__(self, monkeypatch):
        self.started, self.held, self.release = [], [], threading.Event()
        backend = ctranslate2.CTranslate2Backend
        create, search, tokenizers = backend.__init__, backend._search, {}

        def created(engine, model, *arguments):
            create(engine, model, *arguments)
            tokenizers[engine] = model.tokenizer

        def noted(engine, batch, settings):
            self.started.append(texts := [tokenizers[engine].decode(one.source) for one in batch])
            if "refused" in texts:
                raise InputError("This text is refused.")
            if any("have" in text for text in texts):
                self.held.append(batch)
                self.release.wait()
            return search(engine, batch, settings)

        monkeypatch.setattr(backend, "__init__", created)
        monkeypatch.setattr(backend, "_search", noted)


@pytest.fixture(params=[1, 2], ids=["one core", "two cores"])
def cores(request, monkeypatch):
    monkeypatch.setattr(ctranslate2, "_count_cores", lambda: request.param)
    return request.param


@pytest.fixture
def searches(monkeypatch):
    # The time for which a test holds a search must not count against anybody.
    monkeypatch.setattr(scheduler, "_SHORT_SECONDS", 1e9)
    yield (noted := Searches(monkeypatch))
    noted.release.set()


@pytest.mark.parametrize("kind", ["converted", "exported"])
def test_a_short_request_runs_beside_long_ones_of_every_size(searches, cores, polite_model, kind):
    model = polite_model if kind == "converted" else EXPORTED
    with serving(model) as server, contextlib.ExitStack() as stack:
        expected = text_of(server.libre("old red cat"))
        # Each is smaller than the last, so each gets to start a batch.
        for padding in (100_000, 30_000, 5000, 1000, 300):
            batches = server.metric("manyways_batch_texts_count")
            stack.enter_context(server.sending("/translate", q=[*SENTENCES[:8], " " * padding]))
            until(lambda before=batches: server.metric("manyways_batch_texts_count") > before)
        until(lambda: len(searches.held) >= 2 * cores)
        assert text_of(server.libre("old red cat")) == expected
        assert len(searches.held) == 2 * cores  # the medium one's, and those of all the long ones


def test_a_short_request_that_proves_slow_holds_up_no_other(
    searches, cores, polite_model, monkeypatch
):
    with serving(polite_model) as server, server.sending("/translate", q=SENTENCES[:2]):
        until(lambda: len(searches.held) == cores)
        # This stands in for the time that would move it up a level.
        monkeypatch.setattr(scheduler._Job, "level", property(lambda job: job.characters > 30))
        assert server.libre("red cat").ok


def test_a_large_models_searches_are_small_and_none_starts_once_its_client_has_left(
    searches, cores, polite_model, monkeypatch
):
    monkeypatch.setattr(ctranslate2, "_SERVED_WORK", 1)  # as if the weights were huge
    with serving(polite_model) as server:
        with server.sending("/translate", q=SENTENCES):
            until(lambda: len(searches.held) == cores)
            with server.sending("/translate", q=SENTENCES[:30]):  # its searches are queued
                until(lambda: server.metric("manyways_batch_texts_count") == 2)
        until(lambda: server.metric("manyways_requests_total", status="499") == 2)
        assert server.libre("cat").ok  # so the scheduler has seen that they left
        searches.release.set()
        assert server.libre(["last", " " * 50_000]).ok  # it would queue behind their searches
    assert len(searches.held) == cores
    for batch in searches.held:
        assert 5 * sum(len(one.source) for one in batch) <= ctranslate2._MIN_SERVED_TOKENS


def test_a_search_that_fails_in_the_background_fails_one_request(searches, polite_model):
    with serving(polite_model) as server, ThreadPoolExecutor() as pool:
        futures = []
        for text in ("I have old tree", "red cat", "refused", "green dog"):
            with server.accepting():
                futures.append(pool.submit(server.libre, text))
            until(lambda: searches.held)
        searches.release.set()
        _, first, refused, last = (future.result() for future in futures)
        alone = [text_of(server.libre(text)) for text in ("red cat", "green dog")]
    assert any("refused" in texts and len(texts) > 1 for texts in searches.started)
    assert [text_of(first), text_of(last)] == alone
    assert_error(refused, 400, "This text is refused.")


def test_a_text_gets_what_the_command_gives_it_whatever_shares_its_search(
    cores, monkeypatch, tmp_path
):
    """The model is unsure of these sentences, so the last bits of its sums can change words."""
    monkeypatch.setattr(ctranslate2, "_SERVED_WORK", 1)
    subjects = ["The committee", "Nobody in the harbour", "Her late uncle's solicitor"]
    rests = ["objected.", "doubts that the invoice was ever sent.", "wants a quieter, older plan."]
    lines = [f"{subject} {rest}" for subject in subjects for rest in rests]
    (tmp_path / "in.txt").write_text("\n".join(lines), encoding="utf-8")
    expected = cli("translate", tmp_path / "in.txt", "--device=cpu").out.splitlines()
    with serving("starter") as server, ThreadPoolExecutor(len(lines)) as pool:
        whole = pool.submit(server.libre, lines)
        assert [text_of(one) for one in pool.map(server.deepl, lines)] == expected
        assert text_of(whole.result()) == expected
