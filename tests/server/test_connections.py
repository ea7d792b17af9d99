"""Connections that send no request, or only part of one."""

import contextlib
import socket

import pytest

from manyways.server import connections
from tests.server.serving import serving, until

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
STALLED = {
    "nothing": b"",
    "half a header": HEALTH[:-9],
    "half a second header": HEALTH + HEALTH[:-9],
    "half a body": b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nq=",
    "a body that no route reads": HEALTH[:-2] + b"Content-Length: 9\r\n\r\nq=",
}


@pytest.fixture(scope="module")
def impatient(polite_model):
    with serving(polite_model, idle_seconds=0.3, upload_seconds=0.3) as server:
        yield server


def connected(stack, server, sent):
    client = stack.enter_context(socket.create_connection(server.address, 60))
    client.sendall(sent)
    return client


def read_to_end(client):
    received = b""
    with contextlib.suppress(ConnectionError):
        while part := client.recv(2**16):
            received += part
    return received


def test_stalled_connections_are_closed(impatient):
    with contextlib.ExitStack() as stack:
        clients = [connected(stack, impatient, sent) for sent in STALLED.values()]
        statuses = [read_to_end(client)[9:12] for client in clients]
    assert statuses == [b"", b"", b"200", b"408", b"200"]


def test_a_header_that_trickles_in_does_not_put_off_the_deadline(impatient):
    def is_refused():
        try:
            client.sendall(b"a")
        except ConnectionError:
            return True
        return False

    with contextlib.ExitStack() as stack:
        client = connected(stack, impatient, HEALTH[:-2] + b"X-Slow: ")
        until(is_refused)


def test_a_client_that_reads_no_answers_is_closed(impatient):
    request = b"GET /static/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with contextlib.ExitStack() as stack:
        client = connected(stack, impatient, request * 40)
        assert client.recv(12) == b"HTTP/1.1 200"
        until(lambda: not impatient.uvicorn.server_state.connections)
        assert read_to_end(client).count(b"HTTP/1.1 200") < 39


def test_a_slow_translation_is_not_taken_for_idleness(polite_model):
    class Slow:
        def __init__(self, translator):
            self.languages, self.translator = translator.languages, translator

        def translate_all(self, texts, **options):
            with socket.create_connection(server.address, 60) as later:
                read_to_end(later)  # its deadline comes after that of the request
            return self.translator.translate_all(texts, **options)

    with serving(polite_model, wrap=Slow, idle_seconds=0.3) as server:
        assert server.libre("red dog").ok


@pytest.mark.parametrize("kind", STALLED)
def test_the_longest_idle_make_room_for_others(polite_model, monkeypatch, kind):
    monkeypatch.setattr(connections, "MAX_WAITING", 5)
    patient = serving(polite_model, idle_seconds=600, upload_seconds=600, shutdown_seconds=600)
    with contextlib.ExitStack() as stack, patient as server:  # nor do they delay its end
        for _ in range(20):
            connected(stack, server, STALLED[kind])
        assert server.libre("red dog").ok
        until(lambda: len(server.uvicorn.server_state.connections) <= 5)
