import pytest
from playwright.sync_api import expect

from manyways.checking.report.page import histogram, write_page
from manyways.errors import InputError
from manyways.rules.findings import Reason
from tests.browser import browser  # noqa: F401
from tests.checking.summaries import summarise, verdict, warning


@pytest.fixture(scope="module")
def tab(browser):  # noqa: F811
    return browser.new_page(viewport={"width": 360, "height": 800})


@pytest.fixture
def show(tab, tmp_path):
    """Open the page of some verdicts. It must raise no error and ask for nothing but itself."""
    path, events = tmp_path / "report.html", []

    def note(event):
        events.append(getattr(event, "url", event))

    def show(verdicts):
        write_page(summarise(verdicts), path)
        tab.goto(path.as_uri())
        return tab

    kinds = ("request", "pageerror", "console", "dialog")
    for kind in kinds:
        tab.on(kind, note)
    yield show
    for kind in kinds:
        tab.remove_listener(kind, note)
    assert set(events) == {path.as_uri()}


def test_marks_count_code_points_and_each_side_has_its_direction(show):
    page = show(
        [
            verdict(0.1, "😀😀 Tom 5", "Tom عنده 7", file="ar.po", source_spans=((7, 8),)),
            verdict(0.2, "Save!", "Save!", file="ar.po", target_spans=((0, 4),)),
        ]
    )
    expect(page.locator("#list mark")).to_have_text(["5", "Save"])
    sides = page.locator("#list p").evaluate_all("all => all.map(p => `${p.lang} ${p.dir}`)")
    assert sides == ["en ltr", "ar rtl", "en ltr", "ar ltr"]


def test_a_placeholder_stays_whole_in_right_to_left_text(show):
    page = show([verdict(0.1, "%s has 5", "لدى %s 7", file="ar.po")])
    expect(page.locator(".target")).to_have_text("لدى %s 7")
    expect(page.locator(".inline-code")).to_have_text(["%s"])


def test_markup_stays_text_and_long_text_stays_in_the_window(show):
    text = "</script><script>alert(1)</script><!--<img src=x>\"'{{ 1 }}&amp;"
    page = show([verdict(0.1, text, "\0\udcff", id=text, file=text), verdict(0.2, "x" * 9000)])
    expect(page.locator(".source")).to_contain_text([text, "… 8,000 characters …"])
    expect(page.locator(".target").first).to_have_text(r"\x00\udcff")
    expect(page.locator(".place").first).to_have_text(f"{text}:1, unit {text}")
    expect(page.locator(".files button").first).to_have_text(text)
    assert page.evaluate("[document.scripts.length, document.images.length]") == [2, 0]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_filters_and_search_narrow_the_list(show):
    page = show(
        [
            verdict(0.3, "Café au lait", reason=Reason.NUMBERS, source_spans=((0, 4),)),
            verdict(0.1, "Tea", file="ar.po"),
            verdict(0.8, "Water"),
        ]
    )
    sources = page.locator(".source")
    expect(sources).to_have_text(["Tea", "Café au lait"])
    page.get_by_role("button", name="Numbers differ").press("Enter")
    expect(sources).to_have_text(["Café au lait"])
    page.get_by_role("button", name="ar.po").click()
    expect(sources).to_have_text(["Tea"])
    page.get_by_role("button", name="Reset").click()
    page.keyboard.type("/CAFE a")
    expect(sources).to_have_text(["Café au lait"])
    page.get_by_label("Verdict").select_option("passed")
    expect(page.get_by_role("status")).to_have_text("No passed pairs match")
    page.get_by_label("Search").clear()
    expect(sources).to_have_text(["Water"])


def test_errors_come_before_warnings_and_each_finding_has_its_own_marks(show):
    stop = warning("<img src=x> is gone.", source_spans=((6, 7),))
    both = verdict(0.09, "Take 3.", reason=Reason.NUMBERS, more=[stop], source_spans=((5, 6),))
    page = show([verdict(0.6, "Passes"), verdict(0.9, "Go now.", more=[stop]), both])
    expect(page.locator(".source")).to_have_text(["Take 3.", "Go now."])
    expect(page.locator(".finding .tag")).to_have_text(["error", "warning", "warning"])
    expect(page.locator(".finding mark")).to_have_text(["3", "."])
    expect(page.locator(".message").last).to_have_text(stop.message)
    expect(page.locator(".totals b")).to_have_text(["3", "1", "1", "1", "0"])
    page.get_by_role("button", name="Punctuation").click()
    expect(page.get_by_role("status")).to_have_text("2 pairs")
    page.get_by_label("Verdict").select_option("warned")
    expect(page.locator(".source")).to_have_text(["Go now."])


def test_a_large_check_says_what_it_left_out_and_draws_in_steps(show):
    page = show(verdict(number / 20_000) for number in range(20_000))
    expect(page.locator("#left-out")).to_contain_text("lists 4,000 of the 20,000 pairs")
    expect(page.locator("#left-out")).to_contain_text("leaves out 7,000 others")
    expect(page.locator("#status")).to_have_text("3,000 listed, of 10,000 divergent pairs")
    page.locator("#more").press("Enter")
    expect(page.locator("#list li")).to_have_count(200)
    expect(page.locator("#list li").nth(100)).to_be_focused()


@pytest.mark.parametrize(
    ("scores", "title"), [([], "No pairs to check"), ([1.0], "1 pair checked, none divergent")]
)
def test_a_page_without_divergent_pairs_lists_those_that_passed(show, scores, title):
    page = show(map(verdict, scores))
    expect(page.locator("h1")).to_have_text(title)
    expect(page.locator("#list li")).to_have_count(len(scores))
    expect(page.locator("#left-out")).to_have_count(0)


@pytest.mark.parametrize(("passed", "logarithmic"), [(1, False), (73, False), (1000, True)])
def test_the_histogram_holds_every_pair_and_shows_a_single_one(passed, logarithmic):
    chart = histogram(summarise(map(verdict, [0.1] + [1.0] * passed)))
    assert chart.logarithmic == logarithmic
    assert [(bar.pairs, bar.divergent) for bar in chart.bars] == [(1, True), (passed, False)]
    assert all(0.01 < bar.height <= 1 for bar in chart.bars)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="folder that exists"):
        write_page(summarise([]), tmp_path / "missing" / "report.html")
