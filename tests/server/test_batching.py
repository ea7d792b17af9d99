"""Concurrent requests. The model is held in its first batch until the queue is as a test wants."""

import contextlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways.errors import InputError
from manyways.server import pieces
from manyways.translation.settings import TranslateSettings
from tests.server.serving import assert_error, serving, text_of, until
from tests.support import toy_pairs

PAIRS = [(f"I have {source}", f"Ich habe {target}") for source, target in toy_pairs(40)]
SENTENCES = [source for source, _ in PAIRS]


class Held:
    """A real translator that notes its batches, waits for the word, and fails on two texts."""

    def __init__(self):
        self.batches, self.released = [], threading.Event()

    def wrap(self, translator):
        self.translator, self.languages = translator, translator.languages
        return self

    def translate_all(self, texts, **options):
        self.batches.append(texts)
        self.released.wait(60)
        if "refused" in texts:
            raise InputError("This text is refused.")
        if "panic" in texts:
            raise BaseException  # as from a library in Rust
        return self.translator.translate_all(texts, **options)


@pytest.fixture
def held(polite_model):
    """Start a server whose model is busy. `queue` returns once its request is waiting."""
    model = Held()
    with contextlib.ExitStack() as stack:

        def start(**settings):
            server = stack.enter_context(serving(polite_model, wrap=model.wrap, **settings))
            pool = stack.enter_context(ThreadPoolExecutor(20))
            stack.callback(model.released.set)

            def queue(send, *arguments, **parameters):
                before = server.metric("manyways_queued_characters")
                future = pool.submit(send, *arguments, **parameters)
                until(lambda: server.metric("manyways_queued_characters") > before)
                return future

            queue(server.libre, "first")
            until(lambda: model.batches)
            return server, model, queue

        yield start


def test_waiting_requests_share_a_batch_across_apis_but_not_across_options(held):
    server, model, queue = held()
    senders = [server.deepl, server.libre] * 3
    plain = [queue(send, text) for send, text in zip(senders, SENTENCES, strict=False)]
    formal = queue(server.deepl, "Do you have red dog", formality="more")
    informal = queue(server.libre, "Do you have red dog", formality="informal")
    assert server.call("GET", "/health").ok  # the event loop is free meanwhile
    model.released.set()
    expected = [text_of(one.result()) for one in (*plain, formal, informal)]
    assert [len(batch) for batch in model.batches] == [1, 6, 1, 1]
    alone = [text_of(server.libre(text)) for text in SENTENCES[:6]]
    assert expected == [*alone, "Haben Sie rot Hund", "Hast du rot Hund"]
    assert server.metric("manyways_queued_characters") == 0


def test_one_bad_request_fails_alone(held):
    server, model, queue = held()
    texts = ["I have old tree", "refused", "panic", "I have green cat"]
    futures = [queue(server.deepl, text) for text in texts]
    model.released.set()
    first, refused, crashed, last = (future.result() for future in futures)
    assert model.batches[1] == texts
    assert [text_of(first), text_of(last)] == ["Ich habe alt Baum", "Ich habe grün Katze"]
    assert_error(refused, 400, "This text is refused.")
    assert_error(crashed, 500)


@pytest.mark.parametrize(
    ("large", "options"),
    [
        (SENTENCES * 3, {}),
        (". ".join(SENTENCES * 3), {}),
        (
            "<div>" + "".join(f"<p>{one}</p>" for one in SENTENCES * 3) + "</div>",
            {"markup": "html"},
        ),
    ],
    ids=["list", "text", "html"],
)
def test_a_large_request_lets_a_small_one_pass_and_loses_nothing(held, large, options):
    server, model, queue = held(batch_characters=1100, beam=1)
    big = queue(server.libre, large, format=options.get("markup", "text"))
    small = queue(server.libre, "small", formality="formal")
    model.released.set()
    answer = text_of(big.result())
    assert small.result().ok
    assert model.batches.index(["small"]) == 2 < len(model.batches) - 1
    texts = [large] if isinstance(large, str) else large
    whole = [one.text for one in model.translator.translate_all(texts, beam=1, settings=options)]
    assert answer == (whole[0] if isinstance(large, str) else whole)


def test_a_full_queue_gets_429_and_recovers(held):
    server, model, queue = held(queue_characters=100)
    waiting = [queue(server.libre, SENTENCES[:9])]  # more than the whole queue holds
    waiting.append(queue(server.libre, "small"))  # yet it shuts nobody out
    for send in (server.deepl, server.libre):
        assert_error(response := send("red " * 15), 429, "queue is full")
        assert response.headers["Retry-After"] == "1"
    model.released.set()
    assert all(one.result().ok for one in waiting)
    assert server.libre("red " * 15).ok


def test_the_request_of_a_client_that_left_is_dropped(held):
    server, model, queue = held()
    body = json.dumps({"q": "abandoned", "source": "en", "target": "de"})
    head = f"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(server.address) as client:
        queue(client.sendall, (head + body).encode())
    until(lambda: server.metric("manyways_requests_total", status="499"))
    staying = queue(server.libre, "staying")
    model.released.set()
    assert staying.result().ok
    assert model.batches == [["first"], ["staying"]]


def test_alternatives_of_a_text_in_pieces_each_change_one_piece(server, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_CHARACTERS", 1)
    lines = ["Do you have red dog", " " * 1000, "Do you have old cat"]
    answer = server.libre("\n".join(lines), alternatives=2).json()
    best = answer["translatedText"].split("\n")
    changed = [
        [at for at, line in enumerate(other.split("\n")) if line != best[at]]
        for other in answer["alternatives"]
    ]
    assert sorted(changed) == [[0], [2]]


_WHOLE = [
    "<b>One. Two<br>Three.</b>",
    '<a title="One. Two">x</a>',
    "<code>One.\nTwo.</code>",
    '<div translate="no"><p>One.</p><p>Two.</p></div>',
    "https://example.org/a?One.Two",
]


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*_WHOLE, "It rains. ", "\n", "<p>", "&lt;p&gt;", "é😀 "]), max_size=12
    ),
    st.sampled_from(["auto", "html"]),
)
def test_pieces_join_up_and_part_no_element_or_address(parts, markup):
    text = " ".join(parts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_CHARACTERS", 1)
        found = pieces.cut(text, "en", TranslateSettings(markup=markup))
    assert "".join(found) == text
    for whole in _WHOLE:
        assert sum(piece.count(whole) for piece in found) == text.count(whole)
