"""Translators whose answers can be foreseen, and a document's way through one."""

import re
import shutil
import subprocess

import pytest

import manyways
from manyways.text.languages import Languages
from tests.translation.scripted import scripted

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def speaking(script=lambda text: [text.upper()], target="de"):
    """By default it answers in capitals, which keeps every word where it was."""
    translator = scripted(script)
    translator.languages = Languages("en", target)
    return translator


def backwards(text):
    return [" ".join(reversed(re.findall(r"\S+", text)))]


def translated(folder, name, content, model=None, encoding="utf-8", **request):
    """Return the output's text, with its own line ends, and the result."""
    path, out = folder / name, folder / f"out-{name}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    done = manyways.translate_document(path, out=out, model=model or speaking(), **request)
    return out.read_bytes().decode(encoding), done


def assert_compiles(path):
    """msgfmt checks a fuzzy entry only if told to use it."""
    command = ["msgfmt", "--check", "--use-fuzzy", "-o", path.with_suffix(".mo"), path]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, (done.stderr, path.read_bytes())
