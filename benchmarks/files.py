"""Copy string files and documents through `translate`, and print JSON.

python benchmarks/files.py copies FOLDER    # how many of its files come back unchanged
python benchmarks/files.py tenfold          # the processor time of ten times the file

The engine only copies, or changes one word, so this measures the formats and the pipeline.
"""

import argparse
import io
import json
import logging
import time
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import docx
from lxml import etree

import manyways
from manyways.engines.protocol import Candidate, Engine, SourceSegment
from manyways.formats.detection import document_format
from manyways.formats.registry import document_by_name
from manyways.text.languages import Languages

TEXTS, ROUNDS = 150, 3


class Copier(Engine):
    def __init__(self, source: str, target: str, change: Callable[[str], str] = str) -> None:
        self.languages, self._change = Languages(source, target), change

    def translate(
        self, segments: Sequence[SourceSegment], settings: object
    ) -> list[list[Candidate]]:
        return [[Candidate(self._change(segment.text))] for segment in segments]


def content_of(path: Path) -> object:
    """A Word file's parts are compared as canonical XML, since an archive is packed anew."""
    if path.suffix != ".docx":
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: etree.tostring(etree.fromstring(part), method="c14n") if name[-4:] == ".xml" else part
        for name, part in parts.items()
    }


def copies(folder: Path) -> dict[str, Counter[str]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for path in sorted(filter(document_by_name, folder.rglob("*.*"))):
        with TemporaryDirectory() as scratch:
            out = Path(scratch, f"copy{path.suffix}")
            try:
                language = document_format(path, out).stated(path)[0].source or "en"
                model = manyways.Translator(Copier(language, language))
                manyways.translate_document(path, out=out, model=model)
                result = "same" if content_of(out) == content_of(path) else f"changed: {path}"
            except manyways.InputError:
                result = "refused"
        counts[path.suffix][result] += 1
    return counts


def sample_files(count: int) -> dict[str, bytes]:
    texts = dict(enumerate(f"Open file {number} now." for number in range(count)))

    def rows(row: str, head: str = "", tail: str = "") -> str:
        times = (f"{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}" for at in texts)
        filled = (row.format(at, texts[at], second) for at, second in enumerate(times))
        return head + "".join(filled) + tail

    document, word = docx.Document(), io.BytesIO()
    for text in texts.values():
        document.add_paragraph(text).add_run(" Save it.").bold = True
    document.save(word)
    strings = {text: {"comment": "A button"} for text in texts.values()}
    files = {
        "a.json": json.dumps(texts, indent=2),
        "a.yml": rows("  k{0}: {1}\n", "en:\n"),
        "a.xml": rows('  <string name="k{0}">{1}</string>\n', "<resources>\n", "</resources>"),
        "a.strings": rows('"k{0}" = "{1}";\n'),
        "a.xcstrings": json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2),
        "a.properties": rows("k{0}={1}\n"),
        "a.md": rows("{1} *Save* it.\n\n"),
        "a.srt": rows("{0}\n{2},000 --> {2},900\n{1}\n\n"),
        "a.vtt": rows("{2}.000 --> {2}.900\n{1}\n\n", "WEBVTT\n\n"),
    }
    return {name: text.encode() for name, text in files.items()} | {"a.docx": word.getvalue()}


def seconds_for(name: str, content: bytes) -> float:
    engine = Copier("en", "de", lambda text: text.replace("Open", "Öffne"))
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, name)).write_bytes(content)
        started = time.process_time()
        model = manyways.Translator(engine)
        manyways.translate_document(path, out=path.with_stem("de"), model=model)
        return time.process_time() - started


def tenfold() -> dict[str, list[float]]:
    """Give the least time of interleaved rounds for each size, which leaves out start-up."""
    sizes, figures = [sample_files(TEXTS), sample_files(10 * TEXTS)], {}
    for name in sizes[0]:
        rounds = [[seconds_for(name, files[name]) for files in sizes] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        figures[name] = [round(one, 2) for one in (small, large, large / small)]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["copies", "tenfold"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print(json.dumps(copies(arguments.folder) if arguments.benchmark == "copies" else tenfold()))


if __name__ == "__main__":
    main()
