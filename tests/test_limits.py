"""Past each limit of docs/limits.md, the real command refuses within a cap on memory and time."""

import gzip
import zipfile

import pytest

from tests.support import assert_refused, spawn

resource = pytest.importorskip("resource", reason="only POSIX can cap a process")

MEMORY = 2**31  # bytes; the CUDA build of torch takes half of it on import
SECONDS = 60  # of processor time; far too few to read these inputs to their end

TMX = '<tmx version="1.4"><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>'
XLIFF = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
    '<file source-language="en" target-language="de"><body><trans-unit id="1"><source>'
)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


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
def test_an_endless_corpus_is_refused(tmp_path, name, start, repeated, cause):
    corpus, out = write_endless(tmp_path / name, start, repeated), tmp_path / "out.jsonl"
    result = spawn("convert", corpus, out, "--langs=en-de", preexec_fn=capped)
    assert_refused(result, name, cause)
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "start", "repeated", "cause"),
    [
        ("line.txt.gz", "", "word ", "1,000,000 characters"),
        ("page.html.gz", "<html><body>", "<p>word</p>\n", "20 MB"),
    ],
)
def test_an_endless_text_is_refused(tmp_path, name, start, repeated, cause):
    text, out = write_endless(tmp_path / name, start, repeated), tmp_path / f"de.{name}"
    assert_refused(spawn("translate", text, "--out", out, preexec_fn=capped), name, cause)
    assert not out.exists()


def test_an_endless_test_set_is_refused(tmp_path):
    corpus = write_endless(tmp_path / "test.tsv.gz", "", "One.\tEins.\n")
    result = spawn("evaluate", corpus, "--langs=en-de", preexec_fn=capped)
    assert_refused(result, corpus.name, "100,000")


def test_endless_settings_are_refused(tmp_path):
    config = write_endless(tmp_path / "settings.toml.gz", "", "beam = 5\n")
    result = spawn("translate", "--config", config, preexec_fn=capped)
    assert_refused(result, config.name, "1,000,000 characters")


def test_a_workbook_is_refused_by_its_unpacked_size(tmp_path):
    with (
        zipfile.ZipFile(path := tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(201):
            part.write(b" " * 10**6)
    result = spawn("convert", path, "-", "--langs=en-de", preexec_fn=capped)
    assert_refused(result, path.name, "200 MB")
