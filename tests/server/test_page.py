"""The page and the API's documentation, in a real browser."""

import os
import re

import pytest
from playwright.sync_api import expect

from manyways.formality.markers import markers_for
from tests.browser import browser  # noqa: F401
from tests.server.serving import KEY, serving, text_of
from tests.support import write_tsv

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
        if not request.url.startswith((opened[-1], "data:", "blob:")):
            faults.append(request.url)

    def on_console(message):
        is_refusal = "Failed to load resource" in message.text
        if message.type in ("warning", "error") and not is_refusal:
            faults.append(message.text)

    def visit(server, path="/"):
        opened.append(server.url)
        tab.goto(f"{server.url}/health")
        tab.evaluate("sessionStorage.clear()")
        tab.goto(server.url + path)
        return tab

    listeners = {"request": on_request, "console": on_console}
    listeners |= dict.fromkeys(["pageerror", "dialog"], lambda fault: faults.append(fault))
    for event in listeners.items():
        tab.on(*event)
    yield visit
    for event in listeners.items():
        tab.remove_listener(*event)
    tab.goto("about:blank")  # or the next test could see this page's requests
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def translated(page, text=None):
    """Return the result once it is that of the source, which may be given a new `text`."""
    if text is not None:
        page.get_by_label("Text to translate").fill(text)
    expect(page.get_by_role("button", name="Copy")).to_be_enabled()
    return page.locator("#translation").input_value()


def put_caret(page, offset):
    page.locator("#translation").evaluate(
        "(area, at) => { area.focus(); area.setSelectionRange(at, at); }", offset
    )


def pick_another(page, source, offset):
    put_caret(page, offset)
    expect(page.locator("#sentence")).to_have_text(source)
    other = page.locator("#wordings [aria-selected=false]").first
    wording = other.get_attribute("value")
    other.click()
    return wording


def test_everything_works_by_keyboard(visit, server):
    page = visit(server)
    translation, marks = page.locator("#translation"), page.locator("#result mark")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(KEY)
    press(page, *["Tab"] * 5)
    page.keyboard.type(QUESTION)
    first = translated(page)
    (other,) = {FORMAL, INFORMAL} - {first}
    expect(page.locator("#wordings button").nth(1)).to_have_text(other)
    expect(marks).to_have_count(0)

    press(page, *["Tab"] * 5, "ArrowDown", "Enter")
    expect(translation).to_have_value(other)
    expect(marks).to_have_text([other.removesuffix(" rot Hund")])
    expect(page.locator("#wordings [aria-selected=true]:focus")).to_have_text(other)
    press(page, "Control+z")
    expect(translation).to_have_value(first)

    press(page, "Escape", "Shift+Tab", "Shift+Tab", "ArrowRight")
    expect(translation).to_have_value(FORMAL)
    press(page, "ArrowRight")
    expect(translation).to_have_value(INFORMAL)
    expect(marks).to_have_text(["Hast du"])
    expect(page.locator("#status")).to_have_text("1 sentence changed.")


def test_picks_and_edits_combine_and_outlast_typing_formality_and_a_reload(visit, starter_server):
    page = visit(starter_server)
    expect(page.locator("#starter")).to_be_visible()
    expect(page.locator("#model")).to_have_text("Model starter")
    happy, hard, asking = "I am very happy.", "This is very difficult.", "Can you help me?"
    source = f"{happy}\n{hard}\n{happy}\n{asking}"
    drafts = translated(page, source).split("\n")
    lines = [pick_another(page, happy, 1), *drafts[1:]]
    lines[1] = pick_another(page, hard, len(lines[0]) + 2)
    lines[3] = "Können Sie mir kurz helfen?"
    page.locator("#translation").fill("\n".join(lines))
    assert translated(page).split("\n") == lines
    assert lines[0] != lines[2] == drafts[0]

    def asks_for_drafts(request):
        return request.url.endswith("/drafts") and "alternatives" not in request.post_data_json

    with page.expect_request(asks_for_drafts) as sent:
        assert translated(page, f"Good morning!\n{source}").split("\n")[1:] == lines
    assert [one["text"] for one in sent.value.post_data_json["sentences"]] == ["Good morning!"]

    page.get_by_label("Informal").check()
    informal = [*lines[:3], "Kannst du mir kurz helfen?"]
    assert translated(page).split("\n")[1:] == informal
    page.reload()
    assert translated(page).split("\n")[1:] == informal
    page.get_by_label("Formal", exact=True).check()
    assert translated(page).split("\n")[1:] == lines


def test_a_text_keeps_to_one_register_though_its_sentences_go_apart(visit, starter_server):
    def registers(lines):
        return {markers_for("de").find(line).register for line in lines} - {None}

    sources = ["Can you help me?", "Can you send me the report?", "I love you.", "Are you tired?"]
    assert len(registers(text_of(starter_server.libre(sources)))) == 2
    page = visit(starter_server)
    assert len(registers(translated(page, "\n".join(sources)).split("\n"))) == 1


def test_another_word_brings_the_rest_of_its_sentence(visit, starter_server):
    page = visit(starter_server)
    draft = translated(page, "I bought {count} new books yesterday.")
    put_caret(page, start := draft.index(" ") + 1)
    press(page, "Alt+ArrowDown")
    expect(offered := page.locator("#words button:focus")).to_be_visible()
    rest = offered.text_content()
    press(page, "Enter")
    assert translated(page) == draft[:start] + rest != draft
    assert rest.count("{count}") == 1

    page.locator("#translation").fill("Gestern")
    expect(page.locator("#warnings")).to_contain_text("{count}")
    expect(page.locator("#result .doubtful")).to_have_text("Gestern")
    press(page, "Control+Enter")
    expect(page.locator("#translation")).to_have_value(re.compile(r"^Gestern .*\{count\}"))
    expect(page.locator("#result .doubtful")).to_have_count(0)


def test_any_typing_in_the_result_is_kept_as_typed_and_can_be_undone(visit, server):
    script = """async () => {
        const { Text } = await import("/static/sentences.js");
        let seed = 1;
        const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
        const shown = (text) => text.layout().map((row) => row.gap + row.text).join("");
        for (let round = 0; round < 200; round++) {
            const text = new Text();
            const gaps = Array.from({ length: 4 }, () => ["", " ", "\\n\\n- "][below(3)]);
            text.setSegments("en de", gaps.map((gap, at) => [gap, at < 3 ? "Same." : "", gap]));
            for (const one of text.real) one.drafts.set("", { text: "Gleich." });
            const first = shown(text);
            for (let step = 0; step < 6; step++) {
                const old = shown(text);
                const start = below(old.length + 1);
                const end = Math.min(start + below(2) * below(15), old.length);
                const typed = ["", "x", "a b\\n"][below(3)];
                text.edit({ start, end, text: typed });
                const wanted = old.slice(0, start) + typed + old.slice(end);
                if (shown(text) !== wanted) return [wanted, shown(text)];
            }
            while (text.undo());
            if (shown(text) !== first) return [first, shown(text)];
        }
    }"""
    assert visit(server).evaluate(script) is None


def test_languages_are_chosen_apart_and_swapped_with_their_texts(visit, server):
    page = visit(server)
    source, target = page.get_by_label("Source language"), page.get_by_label("Target language")
    page.get_by_label("API key").fill(KEY)
    german = translated(page, "I have old tree")
    page.get_by_label("Swap languages").click()
    expect(source).to_have_value("de")
    expect(target).to_have_value("en")
    expect(page.get_by_label("Text to translate")).to_have_value(german)
    expect(page.get_by_text("No formality switch")).to_be_visible()

    target.select_option("pt-BR")
    expect(source).to_have_value("en")
    expect(page.get_by_label("Swap languages")).to_be_disabled()
    target.select_option("de")
    source.select_option("")
    translated(page, "Nous avons un très vieil arbre dans le jardin")
    expect(source.locator(":checked")).to_have_text("French (detected)")


def test_an_error_is_shown_until_it_is_mended_and_the_key_outlasts_a_reload(visit, server):
    page = visit(server)
    page.get_by_label("API key").fill("wrong")
    page.get_by_label("Text to translate").fill("I have old tree")
    expect(page.get_by_role("alert")).to_have_text("The API key is wrong.")
    expect(page.locator("#model")).to_be_hidden()
    page.get_by_label("API key").fill(KEY)
    assert translated(page) == "Ich habe alt Baum"
    expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
    page.reload()
    assert translated(page) == "Ich habe alt Baum"
    expect(page.locator("#starter")).to_be_hidden()


def test_an_older_translation_cannot_be_copied_while_the_server_is_slow(visit, server):
    page = visit(server)
    page.get_by_label("API key").fill(KEY)
    translated(page, "I have old tree")
    page.route("**/page/*", lambda route: None)
    page.evaluate("void (AbortSignal.timeout = () => (self.timer = new AbortController()).signal)")
    with page.expect_request("**/page/split"):
        page.get_by_label("Text to translate").fill("I have red dog" + "\n" * 80)
        expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    expect(page.locator("#progress")).to_be_in_viewport()
    page.locator("#translation").select_text()
    press(page, "ControlOrMeta+c")
    expect(page.locator("#status")).to_contain_text("Not copied")

    page.evaluate("timer.abort()")
    expect(page.get_by_role("alert")).to_contain_text("more than 30 seconds")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.unroute("**/page/*")
    page.get_by_role("button", name="Retry").click()
    assert translated(page).strip() == "Ich habe rot Hund"


def test_a_dropped_file_comes_back_translated(visit, server):
    page = visit(server)
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("Informal").check()
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    with page.expect_download() as download:
        page.evaluate(drop, ["<i>notes.txt", f"{QUESTION}\n"])
    assert download.value.suggested_filename.endswith("notes.de.txt")
    assert download.value.path().read_text(encoding="utf-8") == f"{INFORMAL}\n"
    expect(page.locator("#files b")).to_have_text("<i>notes.txt")
    page.evaluate(drop, ["photo.png", ""])
    expect(page.locator("#files").get_by_role("alert")).to_contain_text("must end in one of")


def test_retry_sends_a_file_again_or_says_that_it_has_changed(visit, server, tmp_path):
    page, path = visit(server), tmp_path / "notes.txt"
    path.write_text(QUESTION)
    expect(page.get_by_label("API key")).to_be_visible()
    page.locator("#file").set_input_files(path)
    files = page.locator("#files")
    expect(files.get_by_role("alert")).to_contain_text("key")
    page.get_by_label("API key").fill(KEY)
    with page.expect_download():
        files.get_by_role("button", name="Retry").press("Enter")
    expect(files.get_by_role("link")).to_be_focused()
    files.get_by_role("button", name="Close").click()
    page.locator("#file").set_input_files(path := path.rename(tmp_path / "notes.json"))
    expect(files.get_by_role("alert")).to_contain_text("JSON")
    path.write_text("{}")
    os.utime(path, (1, 1))
    files.get_by_role("button", name="Retry").click()
    expect(files.get_by_role("alert")).to_contain_text("has changed")


def test_text_stays_text_and_doubts_and_matches_are_marked(visit, polite_model, tmp_path):
    markup = '<img src="x" onerror="alert(1)">'
    memory = write_tsv(tmp_path / "memory.tsv", [("I have old tree", "Ich habe einen alten Baum")])
    with serving(polite_model, formality="informal", beam=1, memories=[memory]) as server:
        page = visit(server)
        expect(page.get_by_label("Informal")).to_be_checked()
        expect(page.get_by_text("Auto", exact=True)).to_be_hidden()
        expect(page.get_by_label("API key")).to_be_hidden()
        blank = "\n\n".join(
            ["", *[" " * 5000] * 4, ""]
        )  # so that the text is sent in several parts
        lines = ["I have old tree", f"Do you have {markup} dog", "7" * 100, "Red dog " * 40]
        text = translated(page, "\n\n".join(lines) + blank + QUESTION)
        assert markup in text
        assert text.endswith(blank + INFORMAL)
        remembered = page.locator("#result [data-label='Memory 100%']")
        expect(remembered).to_have_text("Ich habe einen alten Baum")
        put_caret(page, text.index("7" * 100) + 105)
        expect(page.locator("#warnings")).to_contain_text("too long for this model")
        expect(page.locator("#result .chosen.doubtful")).to_have_count(1)
        put_caret(page, len("Ich habe einen alten Baum") + 4)
        expect(page.locator("#wordings button").first).to_contain_text(markup)
        expect(page.locator("#panel .spinner")).to_have_count(0)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        fits = "(area) => area.scrollHeight <= area.clientHeight"
        assert page.locator("#translation").evaluate(fits)
    page.get_by_label("Formal", exact=True).check()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()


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
        const { changeMarks } = await import("/static/changes.js");
        const { marked } = await import("/static/dom.js");
        const nodes = marked(text, changeMarks(text, other));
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
