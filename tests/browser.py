"""A real browser for tests. As a script, it fails if none is installed."""

import os
import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright

USUAL = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
]
MISSING = "No Chromium or Chrome was found. Run `make browser`, or set CHROMIUM to the path of one."


def find_chromium(playwright):
    names = [os.environ.get("CHROMIUM"), *USUAL, playwright.chromium.executable_path]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


# Not for the session: while Playwright runs, no other event loop can start in this thread.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if not (path := find_chromium(playwright)):
            (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(MISSING)
        with playwright.chromium.launch(executable_path=path, args=["--disable-gpu"]) as chromium:
            yield chromium


if __name__ == "__main__":
    with sync_playwright() as playwright:
        found = find_chromium(playwright)
    sys.exit(0 if found else 1)
