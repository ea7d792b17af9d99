import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from tests.browser import browser  # noqa: F401
from tests.review.reviews import CODED, corpus, item, rechecked, reviewing, served, statuses
from tests.support import COMMAND

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def window(browser):  # noqa: F811
    return browser.new_context(viewport={"width": 360, "height": 800})


@pytest.fixture
def show(window):
    """Open a review in a tab, which must raise no error and ask no other host for anything."""
    errors = []
    with contextlib.ExitStack() as stack:

        def show(review):
            address, tab = stack.enter_context(served(review)), window.new_page()
            stack.callback(tab.close)
            own = (address.partition("#")[0], "data:")
            tab.on("pageerror", lambda error: errors.append(error))
            tab.on("request", lambda one: one.url.startswith(own) or errors.append(one))
            tab.goto(address)
            expect(tab.locator("#tally")).to_contain_text("open")
            return tab

        yield show
    assert not errors


def test_from_findings_to_a_corrected_file_by_keys_alone(show):
    with reviewing(corpus()) as review:
        tab = show(review)
        expect(tab.locator("#after")).to_contain_text("Hello {name}.")
        tab.keyboard.type("dre")  # with no pause for the server's answers
        expect(tab.get_by_role("textbox", name="Edit the target")).to_be_focused()
        tab.keyboard.press("ArrowLeft")
        tab.keyboard.type(" {nme}")
        expect(tab.locator("#findings")).to_contain_text("{nme}")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_contain_text("keep it all the same")
        for key in ["ArrowLeft"] * 3 + ["a", "Enter", "d"]:
            tab.keyboard.press(key)
        expect(tab.locator("#status")).to_have_text("Dropped")
        tab.keyboard.press("u")
        expect(tab.locator("#status")).to_have_text("Open")
        tab.reload()
        expect(tab.locator("#tally")).to_have_text("1 open · 2 edited · 1 dropped")
        tab.keyboard.press("Shift+A")
        expect(tab.get_by_role("dialog")).to_contain_text("in 1 unit?")
        tab.keyboard.press("Enter")
        expect(tab.locator("#status")).to_have_text("Accepted")
        tab.keyboard.press("s")
        expect(tab.locator("#saved")).to_contain_text("Saved out.tmx")
        review.check_saved()
        expect(tab.locator("#saved")).to_contain_text("No error is left")
        check = rechecked(review)
        assert [one.pair.target for one in check][1:3] == [
            "Laden Sie es 8 Stunden auf.",
            "Hallo {name}.",
        ]
        assert (check.divergent, check.accepted) == (0, 1)


def test_a_code_goes_whole_and_must_come_back(show):
    Path("in.tmx").write_text(CODED)
    with reviewing("in.tmx") as review:
        tab = show(review)
        for key in ["e", "Backspace", "Backspace", "Enter"]:
            tab.keyboard.press(key)
        expect(tab.get_by_role("alert")).to_have_text("Put back </b>.")
        expect(tab.locator("#codes button")).to_have_text(["{user}", "</b>"])
        tab.locator("#codes button").last.click()
        for key in ["Shift+Enter", "Control+,", "Control+a", "Control+x", "Control+v", "Enter"]:
            tab.keyboard.press(key)
        expect(tab.locator("#status")).to_have_text("Edited, with findings")
        pair = review.item(0).pair
        assert pair.target == "Warte 6 Stunden\n"
        assert [code[:2] for code in pair.target_codes] == [(6, "<2>"), (15, "</2>"), (16, "<1/>")]


@pytest.mark.parametrize(("language", "word", "images"), [("ar", "مرحبا", 2), ("de", "Hallo", 0)])
def test_a_placeholder_is_put_in_by_key_and_stays_whole_right_to_left(show, language, word, images):
    pairs = {"1": ("Hello %(first)s %(last)s", "Hello %(first)s ")}
    with reviewing(corpus("in.jsonl", pairs), langs=f"en-{language}") as review:
        tab = show(review)
        tab.keyboard.press("e")
        expect(tab.locator("#codes button")).to_have_text(["%(last)s"])
        tab.keyboard.press("Control+,")
        expect(tab.locator("#codes")).to_be_hidden()
        expect(tab.locator("#editor img")).to_have_count(images)
        tab.keyboard.type(f" {word}\n")
        expect(tab.locator("#status")).to_contain_text("Edited")
        pair = review.item(0).pair
        assert (pair.target, pair.target_codes) == (f"Hello %(first)s %(last)s {word}", ())


def test_markup_stays_text_and_an_edit_keeps_what_it_does_not_touch(show):
    text = " </script><img src=x onerror=alert(1)>\u00a0 😀 عنده 7\n\n"
    with reviewing(corpus("in.jsonl", {text: ("Tom has 5", text)}), langs="en-ar") as review:
        tab = show(review)
        assert tab.locator("#texts .target").text_content() == text
        expect(tab.locator("#texts .target")).to_have_attribute("dir", "rtl")
        assert tab.evaluate("!document.images.length && document.body.scrollWidth <= innerWidth")
        for key in ["?", "d", "Escape", "e", "x", "y", "Backspace", "Enter"]:
            tab.keyboard.press(key)
        expect(tab.locator("#status")).to_contain_text("Edited")
        assert item(review, "Tom has 5").pair.target == f"{text}x"


def test_findings_stream_in_and_two_tabs_agree(show):
    pairs = {str(n): (f"Wait {n} days.", f"Warte {n + 1} Tage.") for n in range(100, 230)}
    with reviewing(corpus("in.tsv", pairs), checks=False) as review:
        one, other = show(review), show(review)
        expect(one.locator("#tally")).to_contain_text("Checked 0 of 130")
        review.check()
        expect(one.get_by_role("listbox").get_by_role("option")).to_have_count(50)
        one.keyboard.press("End")
        one.keyboard.press("d")
        expect(other.locator("#tally")).to_have_text("129 open · 1 dropped")
        other.get_by_label("Decision").select_option("dropped")
        expect(other.locator("#texts")).to_contain_text("229")


def test_the_end_key_reaches_findings_that_the_page_has_yet_to_hear_of(show):
    pairs = {str(n): (f"Wait {n} days.", f"Warte {n + 1} Tage.") for n in range(100, 110)}
    with reviewing(corpus("in.tsv", pairs), checks=False) as review:
        tab = show(review)
        tab.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # so no polling
        review.check()
        tab.keyboard.press("End")
        expect(tab.locator("#texts")).to_contain_text("Wait 109 days.")


def test_only_the_printed_address_lets_in_and_a_kill_loses_nothing():
    command = [*COMMAND, "review", corpus(), "--out=out.tmx", "--detector=rules"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, secret = re.search(
                r"(http://127.0.0.1:\d+/)#(\S+)", process.stderr.readline()
            ).groups()
            next(line for line in process.stderr if "4 to review" in line)
            key, body = (
                {"Authorization": f"Bearer {secret}"},
                {"unit": 0, "step": 0, "action": "drop"},
            )
            strangers = [{}, {"Authorization": "Bearer x"}, key | {"Host": "other.example"}]
            for headers in [*strangers, key | {"Origin": "http://localhost:1"}]:
                for route in ("view", "decide"):
                    assert (
                        requests.post(f"{url}api/{route}", json=body, headers=headers).status_code
                        == 403
                    )
            assert requests.get(f"{url}api/view").status_code == 405
            assert secret not in requests.get(url).text
            assert requests.post(f"{url}api/decide", json={}, headers=key).status_code == 400
            assert requests.post(f"{url}api/decide", json=body, headers=key).ok
        finally:
            process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    with reviewing("in.tmx") as review:
        assert statuses(review) == ["dropped", "open", "open", "open"]
