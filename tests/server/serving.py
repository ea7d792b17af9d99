"""A real server on a free loopback port, in a thread, which spares importing torch again."""

import contextlib
import dataclasses
import json
import socket
import threading
import time
from urllib.parse import urlsplit

import requests
from prometheus_client.parser import text_string_to_metric_families

from manyways.server.access import Access
from manyways.server.app import create_server
from manyways.server.catalogue import ServedModels, load_catalogue
from manyways.server.connections import listen, url_of
from manyways.server.service import Service
from manyways.server.settings import ServeSettings

KEY = "s3cret-key"


@dataclasses.dataclass
class Server:
    url: str
    key: str | None
    uvicorn: object = None

    @property
    def address(self):
        return urlsplit(self.url).hostname, urlsplit(self.url).port

    def call(self, method, path, headers=None, **options):
        key = {"Authorization": f"DeepL-Auth-Key {self.key}"} if self.key else {}
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            headers = key | (headers or {})
            return session.request(method, self.url + path, headers=headers, timeout=60, **options)

    def deepl(self, text, **parameters):
        body = {"text": text, "source_lang": "EN", "target_lang": "DE"} | parameters
        return self.call("POST", "/v2/translate", json=body)

    def libre(self, q, **parameters):
        body = {"q": q, "source": "en", "target": "de"} | parameters
        return self.call("POST", "/translate", json=body)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.call("GET", "/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    @contextlib.contextmanager
    def accepting(self):
        """Wait, at the end of the block, until the request that it sent is in the queue."""
        before = self.metric("manyways_queued_characters")
        yield
        until(lambda: self.metric("manyways_queued_characters") > before)

    @contextlib.contextmanager
    def sending(self, path, **parameters):
        """Send a request, and leave at the end of the block without its answer."""
        languages = {"source": "en", "target": "de", "source_lang": "EN", "target_lang": "DE"}
        body = json.dumps(languages | parameters)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        with socket.create_connection(self.address) as client:
            with self.accepting():
                client.sendall((head + body).encode())
            yield


@contextlib.contextmanager
def serving(*models, key=None, glossaries=(), memories=(), wrap=None, **settings):
    """With `wrap`, each translator is replaced by what it returns."""
    chosen = ServeSettings.parse(settings)
    catalogue = load_catalogue(
        [*map(str, models)], [*map(str, glossaries)], chosen, memories=memories, device="cpu"
    )
    if wrap:
        wrapped = [dataclasses.replace(m, translator=wrap(m.translator)) for m in catalogue.models]
        catalogue = ServedModels(wrapped)
    access = Access(key, True, chosen.origins, chosen.hosts)
    server = create_server(Service(catalogue, chosen, key is not None), access)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Server(url_of(listener), key, server)
        finally:
            server.should_exit = True
            thread.join()


def until(condition):
    deadline = time.monotonic() + 60  # only so that a failure is not a hang
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def text_of(response):
    assert response.status_code == 200, response.text
    body = response.json()
    return body["translations"][0]["text"] if "translations" in body else body["translatedText"]


def assert_error(response, status, *phrases):
    """The body is the one field that this path's API has for errors, and it is a string."""
    field = "message" if urlsplit(response.url).path.startswith(("/v2", "/v3")) else "error"
    assert (response.status_code, list(response.json())) == (status, [field]), response.text
    assert isinstance(message := response.json()[field], str)
    for phrase in phrases:
        assert phrase in message
