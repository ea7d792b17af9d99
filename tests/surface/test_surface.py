"""A program written against a release keeps working, and the manual says what is offered."""

import re

import pytest

from tests.support import FIXTURES
from tests.surface import offered, reference

PAGES = [reference.DOCS.parent / "README.md", *sorted(reference.DOCS.rglob("*.md"))]


@pytest.fixture(scope="module")
def promised():
    lines = (FIXTURES / "surface.txt").read_text(encoding="utf-8").splitlines()
    return {line for line in lines if not line.startswith("#")}


def test_all_that_was_promised_is_still_offered(promised):
    assert not sorted(promised - set(offered.promises()))


def test_nothing_is_offered_by_accident(promised):
    new = [line for line in offered.promises() if line not in promised]
    assert not new, "To promise these for good, add them to surface.txt:\n" + "\n".join(new)


def test_the_reference_pages_are_those_of_the_code():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make reference`."


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_in_the_manual_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        assert target.exists()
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
