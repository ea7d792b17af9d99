"""The page and the API's documentation, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import browser  # noqa: F401
from tests.server.serving import KEY, serving

expect.set_options(timeout=30_000)

QUESTION, FORMAL, INFORMAL = "Do you have red dog", "Haben Sie rot Hund", "Hast du rot Hund"


@pytest.fixture(scope="module")
def tab(browser):  # noqa: F811
    return browser.new_page(viewport={"width": 360, "height": 800})


@pytest.fixture
def visit(tab):
    """Open a server's page. It must ask no other host, raise nothing and break no policy."""
    faults, opened = [], []

    def on_request(request):
        if not request.url.startswith((opened[-1], "data:")):
            faults.append(request.url)

    def on_console(message):
        is_refusal = "Failed to load resource" in message.text
        if message.type in ("warning", "error") and not is_refusal:
            faults.append(message.text)

    def visit(server, path="/"):
        opened.append(server.url)
        tab.goto(server.url + path)
        return tab

    listeners = {"request": on_request, "console": on_console}
    listeners |= dict.fromkeys(["pageerror", "dialog"], lambda fault: faults.append(fault))
    for event in listeners.items():
        tab.on(*event)
    yield visit
    for event in listeners.items():
        tab.remove_listener(*event)
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_everything_works_by_keyboard(visit, server):
    page = visit(server)
    translation, marks = page.locator("#translation"), page.locator("#translation mark")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(KEY)
    press(page, "Tab", "Tab", "Tab")
    page.keyboard.type(QUESTION)
    expect(translation).to_contain_text("rot Hund")
    expect(marks).to_have_count(0)

    first = translation.text_content()
    (other,) = {FORMAL, INFORMAL} - {first}
    expect(page.locator("#alternatives button").first).to_have_text(other)
    press(page, "Tab", "Tab", "Tab", "ArrowDown", "ArrowUp", "Enter")
    expect(translation).to_have_text(other)
    expect(marks).to_have_text([other.removesuffix(" rot Hund")])
    expect(page.locator("#alternatives button:focus")).to_have_text(first)

    press(page, "Shift+Tab", "Shift+Tab", "ArrowRight")
    expect(translation).to_have_text(FORMAL)
    press(page, "ArrowRight")
    expect(translation).to_have_text(INFORMAL)
    expect(marks).to_have_text(["Hast du"])
    expect(page.locator("#status")).to_have_text("Changed: Hast du")

    with page.expect_request("**/translate") as sent:
        press(page, "Shift+Tab", "Shift+Tab", "ArrowDown")
    assert sent.value.post_data_json.items() >= {"source": "fr", "formality": "informal"}.items()
    with page.expect_request(lambda request: '"target":"en"' in (request.post_data or "")) as sent:
        press(page, "ArrowDown")
    assert sent.value.post_data_json["formality"] == ""
    expect(page.get_by_text("no formality switch")).to_be_visible()
    expect(marks).to_have_count(0)


def test_an_error_is_shown_until_it_is_mended(visit, server):
    page = visit(server)
    page.get_by_label("API key").fill("wrong")
    page.get_by_label("Text to translate").fill("I have old tree")
    expect(page.get_by_role("alert")).to_have_text("The API key is wrong.")
    page.get_by_label("API key").fill(KEY)
    expect(page.locator("#translation")).to_have_text("Ich habe alt Baum")
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_text_stays_text_in_the_window_and_warnings_show(visit, polite_model):
    markup = '<img src="x" onerror="alert(1)">'
    with serving(polite_model, formality="informal", beam=1) as server:
        page = visit(server)
        expect(page.get_by_label("Informal")).to_be_checked()
        expect(page.get_by_text("Automatic")).to_be_hidden()
        expect(page.get_by_label("API key")).to_be_hidden()
        page.keyboard.insert_text(f"{markup}\n{QUESTION}\n{'7' * 100}\n{'red dog ' * 40}")
        expect(page.locator("#warnings")).to_contain_text("too long for this model")
        page.get_by_label("Formal", exact=True).check()
        expect(page.locator("#translation mark").first).to_have_text("Haben Sie")
        expect(page.locator("#translation")).to_contain_text(markup)
        expect(page.locator("#alternatives button").first).to_contain_text(markup)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("Informal").check()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.parametrize(
    ("text", "other", "changed"),
    [
        ("Kannst du mir dein Buch geben?", "Können Sie mir Ihr Buch geben?", ["Kannst du", "dein"]),
        ("😀 Geh!", "😀 Gehen Sie!", ["Geh"]),
        ("您好吗", "你好吗", None),
        ("a b", "a x b", []),
    ],
)
def test_only_changed_words_are_marked(visit, server, text, other, changed):
    script = """async ([text, other]) => {
        const { withChangesMarked } = await import("/static/changes.js");
        const nodes = withChangesMarked(text, other);
        return nodes.map((node) => [node.textContent ?? node, node.tagName]);
    }"""
    nodes = visit(server).evaluate(script, [text, other])
    marked = [part for part, tag in nodes if tag]
    assert "".join(part for part, _ in nodes) == text
    assert marked == changed if changed is not None else marked in (["您"], ["您好"])


def test_the_documentation_works_offline_and_its_example_runs(visit, starter_server):
    page = visit(starter_server, "/docs")
    page.locator(".opblock-summary-control", has_text="/v2/translate").click()
    with page.expect_response("**/v2/translate") as answer:
        page.get_by_role("button", name="Execute").click()
    assert "helfen" in answer.value.json()["translations"][0]["text"]
    assert "default-src 'none'" in answer.value.headers["content-security-policy"]
