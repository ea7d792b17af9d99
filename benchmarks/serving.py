"""Measure the server's speed with one client and with many, and its memory, and print JSON.

python benchmarks/serving.py DATA [--model MODEL] [--requests 10000] [--set KEY=VALUE]...

Each client keeps a connection open and sends one of Tatoeba's sentences at a time to DeepL's
route. Both numbers of clients translate the same sentences, in alternating rounds, and the median
round counts. Memory is read from /metrics, which needs Linux, over sentences that never repeat.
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
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from common import tatoeba

import manyways

ROUNDS = 3
MEMORY_READINGS = 10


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
        connection.request("POST", "/v2/translate", body, {"Content-Type": "application/json"})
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


def resident_megabytes(address: str) -> int:
    with connect(address) as connection:
        connection.request("GET", "/metrics")
        metrics = connection.getresponse().read().decode()
    return round(float(re.search(r"(?m)^process_resident_memory_bytes (.+)", metrics)[1]) / 2**20)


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
    parser.add_argument("--set", action="append", default=[], help="a setting of the server")
    arguments = parser.parse_args()

    def sources(name: str, count: int) -> list[str]:
        pairs = manyways.read_corpus(tatoeba(arguments.data, "en-de", name), langs="en-de")
        return list(dict.fromkeys(pair.source for pair in pairs))[:count]

    timed = sources("test.tsv", arguments.sentences)
    varied = sources("train.tsv.gz", arguments.requests)
    settings = (f"--set={setting}" for setting in arguments.set)
    with serving(f"--model={arguments.model}", "--langs=en-de", *settings) as address:
        figures = speed(address, timed, arguments.clients)
        figures["memory"] = memory(address, varied, arguments.clients)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
