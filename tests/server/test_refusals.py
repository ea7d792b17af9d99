"""Bad requests, the key, other sites' pages, and what reaches logs and metrics."""

import http.client
import json
import logging
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.serving import KEY, assert_error, serving, text_of

PATHS = ["/v2/translate", "/translate"]
JSON = {"Content-Type": "application/json"}
NO_KEY = {"Authorization": None}


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("body", "kind", "phrase"),
    [
        (b'{"q": ', "application/json", "not valid JSON"),
        (b'{"q": "\xe9"}', "application/json", "UTF-8"),
        (rb'{"q": "\ud800"}', "application/json", "not valid JSON"),
        (b"[" * 50_000, "application/json", "not valid JSON"),
        (b"[]", "application/json", "JSON object"),
        (b"", "application/json", "is missing"),
        (b"q=%E9", "application/x-www-form-urlencoded", "UTF-8"),
        (b"nonsense", "multipart/form-data; boundary=b", "multipart"),
        (b"nonsense", "multipart/form-data", "multipart"),
    ],
    ids=range(9),
)
def test_a_malformed_body_gets_400(server, path, body, kind, phrase):
    assert_error(server.call("POST", path, {"Content-Type": kind}, data=body), 400, phrase)


def test_a_bad_parameter_is_named(server):
    assert_error(server.deepl([]), 400, "Parameter text")
    assert_error(server.deepl([1]), 400, "Parameter text")
    assert_error(server.deepl("red", formality="most"), 400, "formality", "'prefer_less'")
    assert_error(server.deepl("red", target_lang="Klingon!"), 400, "target language", "en-de")
    assert_error(server.deepl("red", source_lang="XX"), 400, "No model translates xx into de")
    assert_error(server.call("GET", "/v2/languages?type=both"), 400, "Parameter type")
    assert_error(server.libre(""), 400, "Parameter q")
    assert_error(server.libre([]), 400, "Parameter q")
    assert_error(server.libre("red", format="pdf"), 400, "Parameter format")
    assert_error(server.libre("red", alternatives="many"), 400, "Parameter alternatives")
    assert_error(server.libre("red", target="pt", formality="formal"), 400, "no formality switch")
    assert_error(server.call("POST", "/detect"), 400, "Parameter q")


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
_NAMES = """text source_lang target_lang formality tag_handling split_sentences ignore_tags
    q source target format alternatives api_key auth_key"""


@settings(max_examples=60)
@given(
    st.sampled_from(PATHS), st.dictionaries(st.sampled_from(_NAMES.split()), _VALUES, max_size=2)
)
def test_no_parameter_value_fails_the_server(server, path, changes):
    good = {"text": "red", "target_lang": "de", "q": "red", "source": "en", "target": "de"}
    response = server.call("POST", path, JSON, data=json.dumps(good | changes))
    if response.status_code != 200:
        assert_error(response, 400)


def test_unknown_paths_and_methods_are_refused_in_their_apis_form(server):
    for path in ["/v2/nothing", "/v3/nothing", "/nothing", "/translate/?q=red"]:
        assert_error(server.call("POST", path), 404)
    for path in PATHS:
        assert_error(response := server.call("DELETE", path), 405)
        assert response.headers["Allow"] == "POST"


@pytest.mark.parametrize(("path", "field"), [(PATHS[0], "message"), (PATHS[1], "error")])
@pytest.mark.parametrize(
    ("header", "start"),
    [
        (("Content-Length", str(10**10)), b""),
        (("Transfer-Encoding", "chunked"), (b"8000\r\n" + b" " * 0x8000 + b"\r\n") * 5),
    ],
    ids=["declared", "chunked"],
)
def test_413_comes_before_the_body_has_ended(server, path, field, header, start):
    connection = http.client.HTTPConnection(*server.address, timeout=60)
    connection.putrequest("POST", path)
    connection.putheader(*header)
    connection.endheaders(start)
    response = connection.getresponse()
    assert response.status == 413
    assert "131,072 bytes" in json.load(response)[field]
    connection.close()


def test_the_limits_are_exact_and_a_stalled_upload_ends(polite_model):
    with serving(polite_model, max_request_bytes=100, upload_seconds=0.3) as server:
        body = '{"q": "★", "source": "en", "target": "de"}'.encode().ljust(100)
        assert text_of(server.call("POST", "/translate", data=body)) == "★"
        assert_error(server.call("POST", "/translate", data=body + b" "), 413)
        assert_error(server.call("POST", "/v2/translate", params={"text": "a" * 100}), 414)
        with socket.create_connection(server.address, 60) as client:
            client.sendall(
                b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
            )
            assert client.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("path", ["/v2/usage", "/v2/languages", "/v3/languages", "/metrics"])
def test_the_key_guards(server, path):
    for offered in [None, "Bearer", f"Bearer {KEY[:-1]}", f"Basic {KEY}", "DeepL-Auth-Key é"]:
        assert_error(server.call("GET", path, {"Authorization": offered}), 403, "key")
    assert server.call("GET", path, {"Authorization": f"bearer {KEY}"}).ok


def test_translating_needs_the_key_and_health_does_not(server):
    assert_error(server.call("POST", "/v2/translate", NO_KEY), 403, "needs an API key")
    assert_error(server.call("POST", "/detect", NO_KEY, json={"q": "a", "api_key": [KEY]}), 403)
    assert server.call("GET", "/health", NO_KEY).json() == {"status": "ok"}


def test_without_a_key_other_sites_pages_are_kept_out(starter_server, server):
    def status(served, **headers):
        return served.call("GET", "/languages", headers).status_code

    assert status(starter_server, Host="rebound.example:8000") == 403
    for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
        assert status(starter_server, Origin=origin) == 403
    for host in ("localhost:8000", "LOCALHOST", "[::1]:8000", "127.0.0.1"):
        assert status(starter_server, Host=host, Origin=f"http://{host}") == 200
    assert status(starter_server, Origin="chrome-extension://abc") == 200
    response = server.call(
        "GET", "/languages", {"Host": "mt.example", "Origin": "http://a.example"}
    )
    assert response.ok
    assert "Access-Control-Allow-Origin" not in response.headers


def test_named_origins_and_hosts_are_let_in(polite_model):
    with serving(polite_model, origins="https://Cat.example/", hosts=["mt.example"]) as server:
        headers = {"Origin": "https://cat.example", "Host": "mt.example"}
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x"}
        preflight = server.call("OPTIONS", "/translate", headers | asking)
        refusal = server.call("POST", "/translate", headers)
        assert (preflight.status_code, refusal.status_code) == (200, 400)
        for response in (preflight, refusal):  # a page must be able to read errors too
            assert response.headers["Access-Control-Allow-Origin"] == "https://cat.example"


class _Crashing:
    def __init__(self, translator):
        self.languages = translator.languages

    def translate_all(self, texts, **_):
        raise KeyError(texts)


def test_neither_text_nor_key_reaches_logs_metrics_or_headers(polite_model, caplog):
    caplog.set_level(logging.WARNING)
    caplog.set_level(logging.INFO, "manyways")
    private = "Confidential"
    with serving(polite_model, key=KEY, wrap=_Crashing, log_requests=True) as server:
        query = {"q": private, "source": "en", "target": "de", "api_key": KEY}
        responses = [
            server.call("POST", "/translate", params=query),
            server.deepl(f"{private}\r\nSet-Cookie: a=b"),
            server.deepl(f"<{private}", tag_handling="xml"),
            server.deepl("red", target_lang=private),
            server.call("GET", f"/{private}"),
            server.call(private.upper(), "/health/", params=query),
        ]
        assert_error(responses[0], 500, "log says where")
        assert_error(responses[1], 500, "log says where")
        assert server.metric("manyways_requests_total", route="/v2/translate", status="400") == 2
        assert server.metric("manyways_requests_total", route="other") == 2
        seen = caplog.text + server.call("GET", "/metrics").text
    seen += "".join(str(response.headers) for response in responses)
    assert "failed with KeyError" in seen
    assert "/translate 500" in seen
    assert private.lower() not in seen.lower()
    assert KEY not in seen
