"""Translating a web page. Whatever is not prose is copied as it is spelled."""

from collections.abc import Iterator
from pathlib import Path

from manyways.errors import InputError
from manyways.files import spellable, writing
from manyways.formats.html.decoding import read_page
from manyways.formats.html.nodes import Node, nodes_of
from manyways.formats.html.passages import Passage, passages_of
from manyways.formats.job import FAILED, Job, Stated
from manyways.formats.store import Text
from manyways.formats.units import PROTECTED

_LOST = "No translation kept the tags, so the passage is left untranslated."


def stated(path: Path) -> list[Stated]:
    """Templates leave `lang="en"` on pages in any language, so it is not relied on."""
    read_page(path)
    return [Stated(None, None)]


def texts(job: Job) -> Iterator[Text]:
    if job.settings.alternatives:
        raise InputError("An HTML file has no place for alternatives. Leave out --alternatives.")
    for passage in _passages(job, read_page(job.path).text):
        if passage.has_prose:
            yield Text(passage.text, "html")
        for node in passage.nodes:
            yield from (Text(each.fragment, "html") for each in node.prose_attributes)


def write(job: Job, out: Path) -> None:
    page = read_page(job.path)
    with writing(out, page.encoding) as stream:
        for passage in _passages(job, page.text):
            stream.write(spellable(_translated(passage, job), page.encoding))


def _passages(job: Job, text: str) -> Iterator[Passage]:
    return passages_of(nodes_of(text, job.languages.source, job.settings), job.settings)


def _translated(passage: Passage, job: Job) -> str:
    spellings = [_respelled(node, job) for node in passage.nodes]
    if not passage.has_prose:
        job.left.update([PROTECTED] * passage.hides_prose)
        return "".join(spellings)
    translation = job.translations[Text(passage.text, "html")]
    if (restored := passage.restore(translation.text, spellings)) is None:
        job.report(passage.line, [_LOST])
        job.left[FAILED] += 1
        return "".join(spellings)
    job.report(passage.line, translation.warnings)
    job.filled += 1
    return restored


def _respelled(node: Node, job: Job) -> str:
    """Return a node as it was, but for a tag's language and the attributes that readers see."""
    values = dict.fromkeys(node.language_attributes, job.languages.target)
    for attribute in node.prose_attributes:
        translation = job.translations[Text(attribute.fragment, "html")]
        values[attribute] = translation.text
        job.report(node.line, translation.warnings)
        job.filled += 1
    tag = node.token.raw
    for attribute in sorted(values, reverse=True):
        tag = attribute.replaced(tag, values[attribute])
    return tag
