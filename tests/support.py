"""Tiny real models, toy corpora and the real command line."""

import contextlib
import io
import itertools
import json
import logging
import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import torch

from manyways.cli.main import main
from manyways.models.manifest import ModelSettings
from manyways.models.protocol import Tokens
from manyways.networks.folder import build_network

FIXTURES = Path(__file__).with_name("fixtures")
COMMAND = [sys.executable, "-m", "manyways"]

TINY = {
    "width": 32,
    "heads": 2,
    "feed_forward": 64,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "hidden": 48,
    "attention": 16,
    "latent_size": 8,
}
# fp32, because emulated bf16 would take minutes and real bf16 would differ between machines.
TINY_RUN = {"model": TINY, "run.precision": "fp32", "data.batch_tokens": 512}
TINY_FLAGS = [f"--set=model.{name}={value}" for name, value in TINY.items()]
TINY_FLAGS += ["--set=run.precision=fp32", "--set=data.batch_tokens=512", "--langs=en-de"]

KINDS = list(itertools.product(["transformer", "lstm"], ["none", "sentence", "word"]))

WORDS = {
    "red": "rot",
    "green": "grün",
    "dog": "Hund",
    "cat": "Katze",
    "house": "Haus",
    "tree": "Baum",
    "big": "groß",
    "old": "alt",
}
ASKING = {"informal": "Hast du", "formal": "Haben Sie"}


def tiny_network(arch="transformer", latent="none", seed=0, **settings):
    torch.manual_seed(seed)
    values = {"vocabulary": 20, "dropout": 0} | TINY | settings
    return build_network(ModelSettings(arch=arch, latent=latent, **values)).eval()


def random_tokens(lengths, seed=0):
    generator = torch.Generator().manual_seed(seed)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return Tokens(torch.randint(4, 20, mask.shape, generator=generator) * mask, mask)


def toy_pairs(count, seed=0):
    """Word-for-word translations of two to four different words."""
    generator = random.Random(seed)
    sentences = (generator.sample(list(WORDS), generator.randint(2, 4)) for _ in range(count))
    return [(" ".join(words), " ".join(WORDS[word] for word in words)) for words in sentences]


def polite_pairs(count, seed=0):
    """Toy pairs of which half address the reader, each in both registers."""
    pairs = []
    for number, (source, target) in enumerate(toy_pairs(count, seed)):
        if number % 2:
            pairs.append((f"I have {source}", f"Ich habe {target}"))
        else:
            pairs += [(f"Do you have {source}", f"{verb} {target}") for verb in ASKING.values()]
    return pairs


def write_tsv(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


def read_jsonl(text):
    return [json.loads(line) for line in text.split("\n") if line]


def read_log(folder):
    return read_jsonl((folder / "log.jsonl").read_text(encoding="utf-8"))


def weights_of(folder):
    return (folder / "weights.safetensors").read_bytes()


def flip_a_bit(path):
    """Near the end, where a file of tensors holds numbers and so stays readable."""
    content = bytearray(path.read_bytes())
    content[-12] ^= 1
    path.write_bytes(content)


class Result(NamedTuple):
    status: int
    out: str
    err: str


def cli(*arguments):
    """Run the command in this process, which spares importing torch again."""
    out, err = io.StringIO(), io.StringIO()
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return Result(stop.code or 0, out.getvalue(), err.getvalue())
    finally:
        logging.getLogger("manyways").handlers = []
    raise AssertionError("the command did not exit")


def spawn(*arguments, stdin=b"", **options):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=300, **options)
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def assert_refused(result, *phrases):
    """The last line is the only error, with status 2 and no traceback."""
    assert result.status == 2, result
    assert "Traceback" not in result.err
    message = result.err.splitlines()[-1]
    assert message.startswith("error: ")
    for phrase in phrases:
        assert phrase in message
