"""Past each limit of docs/limits.md, the real command refuses within a cap on memory and time."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import Result, assert_refused

resource = pytest.importorskip("resource", reason="only POSIX can cap a process")

MEMORY = 2**31  # bytes; the CUDA build of torch takes half of it on import
SECONDS = 120  # of processor time in all; far too few to read these inputs to their end

TMX = '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>'
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    '<file source-language="en" target-language="de"><body><trans-unit id="1"><source>'
)


COMMAND_LOOP = """
import json, sys
from tests.support import cli
for line in sys.stdin:
    result = cli(*json.loads(line))
    print(json.dumps([result.status, result.out, result.err]), flush=True)
"""


def set_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.fixture(scope="module")
def capped():
    """Run commands in one capped process, so that its libraries are imported only once."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, root = [sys.executable, "-c", COMMAND_LOOP], Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=root, preexec_fn=set_caps, **pipes) as process:

        def run(*arguments):
            print(json.dumps(list(map(str, arguments))), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer, f"the command died with status {process.wait()}"
            return Result(*json.loads(answer))

        yield run


def write_endless(path, start, repeated):
    """Write 8 GB of text as a few MB of gzip, whose members are read as one stream."""
    member = gzip.compress(repeated.encode() * (2**22 // len(repeated)))
    path.write_bytes(gzip.compress(start.encode()) + member * 2**11)
    return path


@pytest.mark.parametrize(
    ("name", "start", "repeated", "cause"),
    [
        ("line.tsv.gz", "One.\tEins.\n", "word ", "1,000,000 characters"),
        ("line.jsonl.gz", '{"source": "', "word ", "1,000,000 characters"),
        ("cell.csv.gz", 'source,target\nOne.,"', "word\n", "Close each quoted cell"),
        ("row.csv.gz", "source,target\nOne.,", '"word\n",', "5,000,000 characters"),
        ("message.po.gz", 'msgid ""\n', '"word "\n', "1,000,000 characters"),
        ("comments.po.gz", "", "# word\n", "1,000,000 characters"),
        ("segment.tmx.gz", TMX, "word ", "Split it"),
        ("attribute.tmx.gz", TMX + '<ph x="', "word ", "Split it"),
        ("deep.tmx.gz", TMX, "<hi>", "100 deep"),
        ("wide.tmx.gz", TMX, "<ph/>", "500,000"),
        ("deep.xlf.gz", XLIFF, "<g>", "100 deep"),
        ("wide.xlf.gz", XLIFF, "<x/>", "500,000"),
    ],
)
def test_an_endless_corpus_is_refused(capped, tmp_path, name, start, repeated, cause):
    corpus, out = write_endless(tmp_path / name, start, repeated), tmp_path / "out.jsonl"
    result = capped("convert", corpus, out, "--langs=en-de")
    assert_refused(result, name, cause)
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "start", "repeated", "cause"),
    [
        ("line.txt.gz", "", "word ", "1,000,000 characters"),
        ("page.html.gz", "<html><body>", "<p>word</p>\n", "20 MB"),
        ("page.md.gz", "", "A word.\n\n", "5,000,000 characters"),
        ("film.srt.gz", "1\n00:00:01,000 --> 00:00:02,000\n", "A word\n", "5,000,000 characters"),
        ("app.json.gz", "[", '"word",', "50 MB"),
        ("app.yml.gz", "", "- word\n", "50 MB"),
    ],
)
def test_an_endless_text_is_refused(capped, tmp_path, name, start, repeated, cause):
    text, out = write_endless(tmp_path / name, start, repeated), tmp_path / f"de.{name}"
    assert_refused(capped("translate", text, "--out", out), name, cause)
    assert not out.exists()


def test_an_endless_test_set_is_refused(capped, tmp_path):
    corpus = write_endless(tmp_path / "test.tsv.gz", "", "One.\tEins.\n")
    result = capped("evaluate", corpus, "--langs=en-de")
    assert_refused(result, corpus.name, "100,000")


def test_endless_settings_are_refused(capped, tmp_path):
    config = write_endless(tmp_path / "settings.toml.gz", "", "beam = 5\n")
    result = capped("translate", "--config", config)
    assert_refused(result, config.name, "1,000,000 characters")


@pytest.mark.parametrize("name", ["big.xlsx", "big.docx"])
def test_an_office_file_is_refused_by_its_unpacked_size(capped, tmp_path, name):
    with (
        zipfile.ZipFile(path := tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(201):
            part.write(b" " * 10**6)
    command = ["convert", path, "-"] if name == "big.xlsx" else ["translate", path]
    assert_refused(capped(*command, "--langs=en-de"), name, "200 MB")
