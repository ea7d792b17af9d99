"""Measure the server's speed, its waits behind the worst requests and its memory, and print JSON.

python benchmarks/serving.py DATA [--model MODEL] [--only speed|waits|memory]... [--set KEY=VALUE]

Each client keeps a connection open and sends one of Tatoeba's sentences at a time to DeepL's
route. Both numbers of clients translate the same sentences, in alternating rounds, and the median
round counts. For waits, one such client runs while others send the largest allowed request of each
kind, and then leave. Memory is read from /metrics, which needs Linux, over sentences that never
repeat.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import queue
import re
import subprocess
import sys
import time
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from common import tatoeba

import manyways

ROUNDS = 3
MEMORY_READINGS = 10
MAX_REQUEST_BYTES = 128 * 1024
PARTS = ("speed", "waits", "memory")
JSON = {"Content-Type": "application/json"}


class Load(NamedTuple):
    sentences_a_second: float
    waits: list[float]  # seconds, for each request
    errors: int


@contextlib.contextmanager
def serving(*options: str) -> Iterator[str]:
    """Run the command on a free port, and yield its address."""
    command = [sys.executable, "-m", "manyways", "serve", "--port=0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            if found := re.match(r"Serving at http://([\d.:]+)", line):
                break
        else:
            sys.exit("The server did not start.")
        with ThreadPoolExecutor(1) as relay:  # a full pipe would stall the server
            relay.submit(sys.stderr.writelines, process.stderr)
            try:
                yield found[1]
            finally:
                process.terminate()


def connect(address: str) -> contextlib.closing[http.client.HTTPConnection]:
    return contextlib.closing(http.client.HTTPConnection(address, timeout=60))


def is_answered(connection: http.client.HTTPConnection, sentence: str) -> bool:
    body = json.dumps({"text": [sentence], "source_lang": "EN", "target_lang": "DE"})
    try:
        connection.request("POST", "/v2/translate", body, JSON)
        response = connection.getresponse()
        answer = json.load(response)
    except (OSError, http.client.HTTPException, ValueError):
        connection.close()  # the next request opens it again
        return False
    return response.status == 200 and bool(answer["translations"][0]["text"])


def load(address: str, sentences: Sequence[str], clients: int) -> Load:
    waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    for sentence in [*sentences, *[None] * clients]:
        waiting.put(sentence)
    waits = []

    def client(_: int) -> int:
        errors = 0
        with connect(address) as connection:
            for sentence in iter(waiting.get, None):
                sent = time.perf_counter()
                errors += not is_answered(connection, sentence)
                waits.append(time.perf_counter() - sent)
        return errors

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        errors = sum(pool.map(client, range(clients)))
    return Load((len(sentences) - errors) / (time.perf_counter() - started), waits, errors)


def summary(rounds: Sequence[Load]) -> dict[str, float]:
    waits = [wait for one in rounds for wait in one.waits]
    return {
        "sentences a second": round(median(one.sentences_a_second for one in rounds), 1),
        "median ms": round(1000 * median(waits)),
        "99th percentile ms": round(1000 * quantiles(waits, n=100, method="inclusive")[-1]),
        "errors": sum(one.errors for one in rounds),
    }


def speed(address: str, sentences: Sequence[str], clients: int) -> dict[str, object]:
    load(address, sentences[: 2 * clients], clients)  # to warm up
    rounds = [[load(address, sentences, count) for count in (1, clients)] for _ in range(ROUNDS)]
    one, many = map(summary, zip(*rounds, strict=True))
    ratio = many["sentences a second"] / one["sentences a second"]
    return {"1 client": one, f"{clients} clients": many, "ratio": round(ratio, 2)}


def worst_requests(sentences: Sequence[str]) -> dict[str, tuple[str, bytes]]:
    """Return the path and body of each kind of request, as large as the server allows."""
    words = re.findall("[a-z]+", " ".join(sentences))
    questions = [one for one in sentences if " you" in one] or sentences

    def cycled(items: Sequence[str], count: int, form: str = "{} ") -> str:
        return "".join(map(form.format, itertools.islice(itertools.cycle(items), count)))

    def deepl(*texts: str, **options: object) -> tuple[str, dict[str, object]]:
        return "/v2/translate", {"text": texts, "source_lang": "EN", "target_lang": "DE"} | options

    def libre(text: str, **options: object) -> tuple[str, dict[str, object]]:
        return "/translate", {"q": text, "source": "en", "target": "de"} | options

    kinds: dict[str, Callable[[int], tuple[str, dict[str, object]]]] = {
        "sentences": lambda n: deepl(cycled(sentences, n)),
        "XML": lambda n: deepl(f"<a>{cycled(sentences, n, '<p>{}</p>')}</a>", tag_handling="xml"),
        "HTML, each word tagged": lambda n: libre(cycled(words, n, "<b>{}</b> "), format="html"),
        "no full stop, ten alternatives": lambda n: libre(cycled(words, n), alternatives=10),
        "long sentences, ten alternatives": lambda n: libre(
            cycled([" ".join(words[at : at + 90]) for at in range(50)], n, "{}.\n"), alternatives=10
        ),
        "split_sentences=0": lambda n: deepl(cycled(sentences, n), split_sentences="0"),
        "tiny texts, language detected": lambda n: deepl(
            *cycled(words, n).split(), source_lang=None
        ),
        "formality": lambda n: deepl(cycled(questions, n), formality="prefer_less"),
    }

    def largest(make: Callable[[int], tuple[str, dict[str, object]]]) -> tuple[str, bytes]:
        def body(count: int) -> bytes:
            return json.dumps(make(count)[1], separators=(",", ":")).encode()

        too_many = 1
        while len(body(too_many)) <= MAX_REQUEST_BYTES:
            too_many *= 2
        count = bisect(range(too_many), MAX_REQUEST_BYTES, key=lambda n: len(body(n))) - 1
        return make(count)[0], body(count)

    return {kind: largest(make) for kind, make in kinds.items()}


def wait_behind(
    address: str, sentences: Sequence[str], request: tuple[str, bytes], senders: int, seconds: float
) -> dict[str, float]:
    waits, errors = [], 0
    with contextlib.ExitStack() as stack:
        for _ in range(senders):
            stack.enter_context(connect(address)).request("POST", *request, JSON)
        end, short = time.perf_counter() + seconds, itertools.cycle(sentences)
        while time.perf_counter() < end:
            time.sleep(0.2)  # so that it arrives while they are being worked on
            one = load(address, [next(short)], 1)
            waits, errors = waits + one.waits, errors + one.errors
    time.sleep(1)
    before = metric(address, "process_cpu_seconds_total")
    time.sleep(1)
    return {
        "median ms": round(1000 * median(waits)),
        "longest ms": round(1000 * max(waits)),
        "errors": errors,
        "cores busy after they left": round(
            metric(address, "process_cpu_seconds_total") - before, 2
        ),
    }


def waits(
    address: str, sentences: Sequence[str], senders: int, seconds: float
) -> dict[str, dict[str, float]]:
    requests = worst_requests(sentences)
    figures = {"nothing": wait_behind(address, sentences, requests["XML"], 0, seconds)}
    for kind, request in requests.items():
        figures[kind] = wait_behind(address, sentences, request, senders, seconds)
    return figures


def metric(address: str, name: str) -> float:
    with connect(address) as connection:
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode()
    return float(re.search(rf"(?m)^{name} (.+)", metrics)[1])


def resident_megabytes(address: str) -> int:
    return round(metric(address, "process_resident_memory_bytes") / 2**20)


def memory(address: str, sentences: Sequence[str], clients: int) -> dict[str, object]:
    ends = [len(sentences) * at // MEMORY_READINGS for at in range(MEMORY_READINGS + 1)]
    megabytes, errors = {0: resident_megabytes(address)}, 0
    for start, end in itertools.pairwise(ends):
        errors += load(address, sentences[start:end], clients).errors
        megabytes[end] = resident_megabytes(address)
    return {"MB after so many requests": megabytes, "errors": errors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--sentences", type=int, default=400, help="in each round, for speed")
    parser.add_argument("--requests", type=int, default=10_000, help="for memory")
    parser.add_argument("--senders", type=int, default=2, help="of each worst request at once")
    parser.add_argument("--seconds", type=float, default=10, help="behind each worst request")
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--set", action="append", default=[], help="a setting of the server")
    arguments = parser.parse_args()

    def sources(name: str, count: int) -> list[str]:
        pairs = manyways.read_corpus(tatoeba(arguments.data, "en-de", name), langs="en-de")
        return list(dict.fromkeys(pair.source for pair in pairs))[:count]

    timed = sources("test.tsv", arguments.sentences)
    varied = sources("train.tsv.gz", arguments.requests)
    settings = (f"--set={setting}" for setting in arguments.set)
    with serving(f"--model={arguments.model}", "--langs=en-de", *settings) as address:
        figures: dict[str, object] = {}
        parts = arguments.only or PARTS
        if "speed" in parts:
            figures |= speed(address, timed, arguments.clients)
        if "memory" in parts:
            figures["memory"] = memory(address, varied, arguments.clients)
        if "waits" in parts:
            figures["waits behind"] = waits(address, timed, arguments.senders, arguments.seconds)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
