"""A program that follows a release's docs keeps working, and the manual matches the code."""

import re

import pytest

import manyways
from tests.surface import offered, reference

PAGES = [reference.DOCS.parent / name for name in ("README.md", "CHANGELOG.md")]
PAGES += sorted(reference.DOCS.rglob("*.md"))


def test_all_that_was_promised_is_still_offered():
    assert not sorted(offered.promised() - set(offered.lines()))


def test_the_reference_pages_are_those_of_the_code():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make reference`."


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_in_the_manual_leads_somewhere(page):
    without_code = re.sub(r"(`+).+?\1", "", prose_of(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose_of(target).lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_every_flag_in_the_manual_exists():
    flags = {name: {f.name for f in taken} for name, (_, taken) in offered.commands().items()}
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES).replace("\\\n", "")
    used = re.findall(rf"manyways ({'|'.join(flags)}) ([^`#|\n]*)", text)
    assert {command for command, _ in used} == flags.keys()
    for command, rest in used:
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= flags[command], (command, rest)


@pytest.mark.parametrize("name", ["architecture.md", "methods.md", "contributing.md"])
def test_the_code_that_a_page_names_exists(name):
    root = reference.DOCS.parent
    paths = re.findall(r"`((?!run/)\w+/(?:[\w/]+(?:\.py|/))?)`", prose_of(reference.DOCS / name))
    places = root, root / "src" / "manyways"
    assert paths
    assert not [path for path in paths if not any((at / path).exists() for at in places)]


def test_every_python_name_in_the_manual_can_be_imported():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    shown = set(re.findall(r"(?<![\w./-])manyways\.(\w+)\(", text))
    assert shown
    for name in shown | set(manyways.__all__):
        assert getattr(manyways, name).__name__ == name
