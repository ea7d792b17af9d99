"""A small OpenAI-compatible server on loopback. By default it translates word for word."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GERMAN = {"I": "Ich", "see": "sehe", "the": "das", "red": "rote", "car": "Auto", "and": "und"}
GERMAN |= {"house": "Haus", "book": "Buch", "old": "alte", "Save": "Speichern"}


def prompt_of(body):
    return body["messages"][-1]["content"]


def word_for_word(body):
    text = prompt_of(body).splitlines()[-1]
    return re.sub(r"\w+", lambda word: GERMAN.get(word[0], word[0]), text)


def completion(text, finish_reason="stop", **fields):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice | fields]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self.send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(self.headers)
        self.server.asked.append(body)
        answer = self.server.answer(body)
        if answer is not None:
            self.send(*(completion(answer) if isinstance(answer, str) else answer))

    def send(self, status, content, headers=()):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(content))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def llm_server(answer=word_for_word, models=("tiny",)):
    """`answer` takes a request, and gives a text, (status, content, headers) or None to hang up."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.models, server.asked, server.headers = answer, models, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
