"""Concurrent requests. The model is stepped by hand, so order and counts tell what is fair."""

import contextlib
import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import manyways
from manyways.engines import automatic
from manyways.engines import torch as torch_engines
from manyways.errors import InputError
from manyways.server import scheduler
from manyways.text.markup import lexer
from manyways.translation import tags
from manyways.translation.normalisation import Normaliser
from tests.server.serving import assert_error, serving, text_of, until
from tests.support import toy_pairs

SENTENCES = [f"I have {source}" for source, _ in toy_pairs(40)]
QUESTIONS = [f"Do you have {source}" for source, _ in toy_pairs(40)]
UNBROKEN = " ".join(SENTENCES)


only_torch = pytest.mark.parametrize("engine", ["torch"])  # which can pause within a search


class Held:
    """A real engine that notes its work, stops where it is told to, and fails on two texts."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.batches, self.log = [], []  # the texts of each batch; those of each step
        self.stop_at, self.is_stopped = None, False

    def steps(self, requests, settings):
        texts = [self.tokenizer.decode(request.source) for request in requests]
        self.batches.append(texts)
        for finished in self._steps(super().steps(requests, settings)):
            self._note(texts)
            if "refused" in texts:
                raise InputError("This text is refused.")
            if "panic" in texts:
                raise BaseException  # as from a library in Rust
            yield finished

    def attention(self, requests, candidates):
        self._note(["attention"] * len(requests))
        return super().attention(requests, candidates)

    def _note(self, texts):
        self.log.append(texts)
        self.is_stopped = len(self.log) == self.stop_at
        until(lambda: len(self.log) != self.stop_at)

    def run(self, steps=None):
        """Go on to the end, or until it is in the middle of the last of so many steps."""
        self.is_stopped, self.stop_at = False, steps and len(self.log) + steps
        until(lambda: self.is_stopped or not steps)


class HeldTorch(Held, torch_engines.TorchBackend):
    _steps = staticmethod(iter)


class HeldCTranslate2(Held, automatic.ConvertedBackend):
    def __init__(self, model, *arguments):
        super().__init__(model, *arguments)
        self.tokenizer = model.tokenizer

    def _steps(self, steps):
        """One step of waiting, and one for each search, however long the machine takes."""
        yield {}
        yield from filter(None, steps)


@pytest.fixture(params=["auto", "torch"])
def engine(request):
    return request.param


@pytest.fixture
def held(polite_model, monkeypatch, engine):
    """Start a server whose model is busy. `queue` returns once its request is accepted."""
    engines = []
    module, name, backend = {
        "auto": (automatic, "ConvertedBackend", HeldCTranslate2),
        "torch": (torch_engines, "TorchBackend", HeldTorch),
    }[engine]
    monkeypatch.setenv("MANYWAYS_ENGINE", engine)
    monkeypatch.setattr(module, name, lambda *of: engines.append(backend(*of)) or engines[-1])
    # The time for which a test holds the model must not count against anybody.
    monkeypatch.setattr(scheduler, "_SHORT_SECONDS", 1e9)
    monkeypatch.setattr(scheduler, "_STEP_SECONDS", 1e9)
    with contextlib.ExitStack() as stack:

        def start(**settings):
            server = stack.enter_context(serving(polite_model, **settings))
            pool, (model,) = stack.enter_context(ThreadPoolExecutor(20)), engines
            stack.callback(model.run)

            def queue(send, *arguments, **parameters):
                with server.accepting():
                    return pool.submit(send, *arguments, **parameters)

            model.batches, model.log, model.stop_at = [], [], 1
            queue(server.libre, "first")
            until(lambda: model.is_stopped)
            return server, model, queue

        yield start


def steps_with(text, model):
    return [at for at, texts in enumerate(model.log) if text in texts]


def test_waiting_requests_share_a_batch_across_apis_and_options(held):
    server, model, queue = held()
    senders = [server.deepl, server.libre] * 3
    plain = [queue(send, text) for send, text in zip(senders, SENTENCES, strict=False)]
    formal = queue(server.deepl, "Do you have red dog", formality="more", tag_handling="xml")
    informal = queue(server.libre, "Do you have red dog", formality="informal")
    assert server.call("GET", "/health").ok  # the event loop is free meanwhile
    model.run()
    expected = [text_of(one.result()) for one in (*plain, formal, informal)]
    assert [len(batch) for batch in model.batches[:2]] == [1, 8]
    alone = [text_of(server.libre(text)) for text in SENTENCES[:6]]
    assert expected == [*alone, "Haben Sie rot Hund", "Hast du rot Hund"]
    assert server.metric("manyways_queued_characters") == 0


def test_one_bad_request_fails_alone(held):
    server, model, queue = held()
    texts = ["I have old tree", "refused", "panic", "I have green cat"]
    futures = [queue(server.deepl, text) for text in texts]
    model.run()
    first, refused, crashed, last = (future.result() for future in futures)
    assert sorted(model.batches[1]) == sorted(texts)
    assert [text_of(first), text_of(last)] == ["Ich habe alt Baum", "Ich habe grün Katze"]
    assert_error(refused, 400, "This text is refused.")
    assert_error(crashed, 500)


TAGGED = "".join(f"<p>I <b>have</b> {one[7:]}</p>" for one in SENTENCES * 5)
LARGE = {
    "sentences": ("/translate", {"q": ". ".join(SENTENCES * 5)}),
    "no full stop": ("/translate", {"q": UNBROKEN * 5, "alternatives": 10}),
    "html": ("/translate", {"q": TAGGED, "format": "html"}),
    "xml": ("/v2/translate", {"text": f"<a>{TAGGED}</a>", "tag_handling": "xml"}),
    "unsplit": ("/v2/translate", {"text": ". ".join(SENTENCES * 5), "split_sentences": "0"}),
    "tiny texts": ("/v2/translate", {"text": UNBROKEN.split() * 3, "source_lang": None}),
    "formality": ("/v2/translate", {"text": QUESTIONS * 5, "formality": "more"}),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_short_request_passes_large_ones_in_mid_search_and_they_stop_when_left(held, kind):
    server, model, queue = held(batch_characters=500)
    path, parameters = LARGE[kind]
    with server.sending(path, **parameters), server.sending(path, **parameters):
        while len(model.batches) < 2:
            model.run(1)
        short, arrived = queue(server.libre, "old red cat"), len(model.log)
        while not (own := steps_with("old red cat", model)) or own[-1] == len(model.log) - 1:
            model.run(1)
        assert short.result().ok
        assert own == list(range(arrived, arrived + len(own)))
        assert model.log[-1] == model.log[arrived - 1]  # the paused batch goes on
    until(lambda: server.metric("manyways_requests_total", status="499") == 2)
    left = len(model.log)
    model.run()
    assert server.libre(["last"] * 500).ok  # as large, so it would share the time with them
    assert {text for texts in model.log[left:] for text in texts} == {"last"}


def test_every_batch_is_bounded_and_a_text_gets_what_the_translator_gives_it(held, polite_model):
    server, model, queue = held(batch_characters=300)
    translator = manyways.load(polite_model, device="cpu")
    mixed = "? ".join(QUESTIONS) + "?\n" + UNBROKEN[:200]
    futures = [
        queue(server.libre, mixed, alternatives=2),
        queue(server.deepl, TAGGED[:1000].rpartition("<p>")[0], tag_handling="xml"),
        queue(server.libre, QUESTIONS, formality="informal"),
    ]
    model.run()
    varied, tagged, listed = (future.result() for future in futures)
    expected = translator.translate(mixed, alternatives=2)
    assert text_of(varied) == expected.text
    assert varied.json()["alternatives"] == [one.text for one in expected.alternatives]
    xml = translator.translate(TAGGED[:1000].rpartition("<p>")[0], settings={"markup": "xml"})
    assert text_of(tagged) == xml.text
    informal = translator.translate_all(QUESTIONS, formality="informal")
    assert text_of(listed) == [one.text for one in informal]
    assert steps_with("attention", model)
    assert max(map(len, model.log)) <= 30


@only_torch
def test_a_request_is_answered_when_its_own_rows_of_a_batch_are_finished(held):
    server, model, queue = held()
    slow, quick = queue(server.libre, "I have old red dog"), queue(server.libre, "cat")
    while len(model.batches) < 2:
        model.run(1)
    while server.metric("manyways_characters_total") < len("first" + "cat"):
        model.run(1)
    assert (quick.result().ok, slow.done(), len(model.batches[1])) == (True, False, 2)


@only_torch
def test_a_small_request_that_proves_slow_loses_its_place(held, monkeypatch):
    server, model, queue = held()
    model.run(1)  # "first" has now taken some time, and is in the middle of its search
    monkeypatch.setattr(scheduler, "_SHORT_SECONDS", 1e-9)
    later = queue(server.libre, "cat")
    model.run(1)
    assert model.log[-1] == ["cat"]
    model.run()
    assert later.result().ok


def test_short_requests_do_not_starve_a_large_one(held, monkeypatch):
    server, model, queue = held(batch_characters=1)
    large = queue(server.libre, ["old tree", " " * 1000])
    short = [queue(server.libre, ["cat"] * 4) for _ in range(3)]
    monkeypatch.setattr(scheduler, "_STEP_SECONDS", 1e-9)  # what it is owed falls due at once
    model.run()
    assert all(one.result().ok for one in (large, *short))
    assert steps_with("old tree", model)[0] < steps_with("cat", model)[-1]


@pytest.mark.parametrize(
    ("owner", "name", "text"),
    [
        (Normaliser, "parse", ["I have red dog"] * 300),
        (Normaliser, "normalise", "<p>I have red dog</p>" * 300),
        (tags._Placer, "_find_gap", "I have " + "<b></b>" * 300 + " red dog"),
        (lexer.MarkupToken, "_replace", "<b>red</b> " * 300),
    ],
    ids=["texts", "sentences", "tags", "markup"],
)
def test_a_large_request_is_paused_and_dropped_in_its_own_code_too(
    held, monkeypatch, owner, name, text
):
    """It is caught in one of its hundreds of calls for a text, a sentence or a tag."""
    server, model, queue = held()
    monkeypatch.setattr(scheduler, "_SLICE_SECONDS", 0.001)
    function, calls, resume = getattr(owner, name), [], threading.Event()

    large = functools.cache(scheduler._current_job.get)  # the job that calls first

    def noted(*arguments, **options):
        if scheduler._current_job.get() is not large():
            return function(*arguments, **options)
        calls.append(bool(steps_with("cat", model)))
        if len(calls) == 3:
            resume.wait(60)
        elif len(calls) == 4:
            until(lambda: server.metric("manyways_requests_total", status="499"))
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, noted)
    with server.sending("/v2/translate", text=text, tag_handling="html"):
        model.run()
        until(lambda: len(calls) == 3)
        short = queue(server.libre, "cat")
        resume.set()
        assert short.result().ok
        until(lambda: len(calls) == 4)
    assert server.libre(["last", " " * 5000]).ok  # larger, so it would come after the other
    assert calls == [False, False, False, True]


def test_batches_shrink_until_a_step_is_quick(held, monkeypatch):
    server, model, _ = held()
    model.run()
    assert server.libre(SENTENCES * 2).ok
    roomy, model.batches = max(map(len, model.batches)), []
    monkeypatch.setattr(scheduler, "_STEP_SECONDS", 1e-9)
    assert server.libre(SENTENCES * 5).ok
    assert max(map(len, model.batches[1:])) <= 20 < roomy


def test_a_full_queue_gets_429_but_large_requests_never_shut_out_a_short_one(held):
    server, model, queue = held(queue_characters=200)
    model.run(1)
    waiting = [queue(server.libre, SENTENCES[:20])]  # more than the whole queue holds
    for send in (server.deepl, server.libre):
        assert_error(response := send(SENTENCES[:20]), 429, "queue is full")
        assert response.headers["Retry-After"] == "1"
    waiting += [queue(server.libre, "red " * 20) for _ in range(2)]
    assert_error(server.libre("red " * 20), 429)
    model.run()
    assert all(one.result().ok for one in waiting)
    assert server.libre(SENTENCES[:20]).ok


def test_a_client_that_leaves_a_shared_batch_does_not_harm_the_others(held):
    server, model, queue = held()
    with server.sending("/translate", q="I have red dog"):
        staying = queue(server.libre, "I have old tree")
        while len(model.batches) < 2:
            model.run(1)
    until(lambda: server.metric("manyways_requests_total", status="499"))
    model.run()
    assert text_of(staying.result()) == "Ich habe alt Baum"
    assert [len(batch) for batch in model.batches] == [1, 2]


def test_an_accepted_request_may_finish_once_the_server_is_stopping(held):
    server, model, queue = held(shutdown_seconds=600)
    accepted = queue(server.libre, "I have old tree")
    server.uvicorn.should_exit = True
    until(lambda: not server.uvicorn.servers[0].is_serving())
    model.run()
    assert text_of(accepted.result()) == "Ich habe alt Baum"
