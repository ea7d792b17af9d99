"""The real hub client against a small hub on loopback. It reads its address once, on import."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from tests.support import assert_refused, cli

NEEDED = ["config.json", "model.safetensors", "source.spm", "target.spm", "vocab.json"]
CHAT = ["chat_template.jinja", "config.json", "model.safetensors", "tokenizer.json"]
UNWANTED = ["pytorch_model.bin", "tf_model.h5", "modeling.py", "onnx/model.safetensors"]
MODELS = {
    "tiny/marian": dict.fromkeys(NEEDED + UNWANTED, b'{"model_type": "marian"}'),
    "tiny/bert": dict.fromkeys(NEEDED, b'{"model_type": "bert"}'),
    "tiny/llm": dict.fromkeys(CHAT, b'{"model_type": "x", "architectures": ["XForCausalLM"]}'),
    "tiny/gguf": {"model-Q4.gguf": b""},
    "tiny/large": dict.fromkeys(NEEDED, b'{"model_type": "marian"}'),
    "tiny/bare": {"config.json": b'{"model_type": "t5"}', "tokenizer.json": b"{}"},
}
REFUSALS = {
    "tiny/absent": (404, "RepoNotFound"),
    "tiny/gated": (403, "GatedRepo"),
    "tiny/blocked": (403, ""),
}
FETCH = """
import sys
from manyways.errors import InputError
from manyways.models.hub import fetch
for name in sys.argv[1:]:
    try:
        print(*sorted(file.name for file in fetch(name, 1000).iterdir()))
    except InputError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = self.path.partition("?")[0].removeprefix("/api/models").split("/")
        name, file = "/".join(parts[1:3]), parts[-1]
        status, code = (200, "") if name in MODELS else REFUSALS.get(name, (404, ""))
        files = MODELS.get(name, {})
        size = 10**9 if name == "tiny/large" else 10
        listing = {"id": name, "siblings": [{"rfilename": path, "size": size} for path in files]}
        body = files.get(file, b"") if "resolve" in parts else json.dumps(listing).encode()
        self.server.asked.append(self.path)
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def fetched(port, home, *names):
    """Return a line for each name: the files that arrived, or the error."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    env |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(
        [sys.executable, "-c", FETCH, *names], env=env, capture_output=True, text=True, timeout=120
    )
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_only_what_is_needed_is_downloaded_and_only_once(hub, tmp_path):
    both = fetched(hub.server_port, tmp_path, "tiny/marian", "tiny/llm")
    assert both == [" ".join(NEEDED), " ".join(CHAT)]
    hub.asked.clear()
    assert fetched(hub.server_port, tmp_path, "tiny/marian") == [" ".join(NEEDED)]
    assert hub.asked == []
    next(tmp_path.rglob("*marian/snapshots/*/model.safetensors")).unlink()  # as after Ctrl-C
    assert fetched(hub.server_port, tmp_path, "tiny/marian") == [" ".join(NEEDED)]


def test_each_refusal_is_one_line_with_its_remedy(hub, tmp_path):
    remedies = {
        "tiny/absent": "Check the spelling",
        "tiny/gated": "Accept its terms",
        "tiny/blocked": "403 Forbidden",
        "tiny/bert": "of the type bert",
        "tiny/bare": "no weights",
        "tiny/gguf": "llama.cpp",
        "tiny/large": "4.0 GB",
    }
    lines = fetched(hub.server_port, tmp_path, *remedies)
    for (name, remedy), line in zip(remedies.items(), lines, strict=True):
        assert name in line and remedy in line
    assert not list(tmp_path.rglob("*.safetensors"))


def test_without_a_network_the_line_says_how_to_work_offline(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        (line,) = fetched(deaf.getsockname()[1], tmp_path, "tiny/marian")
    assert "cannot be reached" in line and "To work offline" in line


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))


@pytest.mark.parametrize("name", ["my-modle", "./models/mine", "/no/such", "a/b/c", "C:\\mine"])
def test_a_mistyped_path_is_not_looked_for_on_the_hub(offline, name):
    assert_refused(cli("translate", "--model", name), "is not a folder")
